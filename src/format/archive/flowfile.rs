//! How NiFi's packages store a FlowFile's attributes.
//!
//! In v2 a record is a count, that many names and values, a 64-bit size and the content. v3 puts a signature before
//! each record. v1 is a tar of a Java properties file in XML, and the content.

use std::fmt::Write;

use bytes::BufMut;

use super::ArchiveFormat;
use super::entry::text_of;
use crate::attributes::Attributes;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Format, Fragment};

pub(super) const V3_MAGIC: &[u8] = b"NiFiFF3";
pub(super) const V1_ATTRIBUTES: &str = "flowfile.attributes";
pub(super) const V1_CONTENT: &str = "flowfile.content";

/// Goes before stored attributes that would be mistaken for the fragment's own.
const PACKAGED: &str = "packaged.";
const OWN: [&str; 6] = [
    Attributes::IDENTIFIER,
    Attributes::INDEX,
    Attributes::COUNT,
    Attributes::FORMAT,
    ArchiveFormat::ATTRIBUTE,
    "uuid",
];

/// Lays stored attributes over inherited ones.
pub(super) fn lay_over(stored: &Attributes, attributes: &mut Attributes) {
    attributes.extend(
        stored
            .iter()
            .map(|(name, value)| (if OWN.contains(&name) { format!("{PACKAGED}{name}") } else { name.into() }, value)),
    );
}

/// The attributes that a FlowFile package stores for `fragment`: all that it has.
///
/// A fragment that came out of a package has the identifier, index and count of that split, and those that were stored
/// as `packaged.fragment.index` and so on. Here the stored ones have their names back, ready for
/// [`Fragment::from_attributes`].
pub fn packaged_attributes(fragment: &Fragment) -> Attributes {
    let mut attributes = fragment.attributes();
    let format = attributes.get(ArchiveFormat::ATTRIBUTE).and_then(ArchiveFormat::named);
    if fragment.format() == Format::Archive && format.is_some_and(ArchiveFormat::is_flowfile) {
        for name in OWN {
            attributes.remove(name);
            let stored = attributes.remove(&format!("{PACKAGED}{name}"));
            attributes.extend(stored.map(|value| (name, value)));
        }
    }
    attributes
}

/// A v2 record's header, read a field at a time so that no field is read twice as more bytes arrive.
#[derive(Default)]
pub(super) struct HeaderReader {
    /// The bytes that have been read.
    pub len: usize,
    pairs_left: Option<usize>,
    pub attributes: Attributes,
}

impl HeaderReader {
    /// Goes on in `header`, and gives the content's size, or else how many bytes it needs at least.
    pub fn read(&mut self, header: &[u8]) -> Result<u64, usize> {
        loop {
            let mut fields = Fields { bytes: header, at: self.len };
            self.pairs_left = Some(match self.pairs_left {
                None => fields.length()?,
                Some(0) => {
                    let size = fields.number(8)?;
                    self.len = fields.at;
                    return Ok(size);
                }
                Some(left) => {
                    let (name, value) = (fields.text()?, fields.text()?);
                    self.attributes.insert(text_of(name), text_of(value));
                    left - 1
                }
            });
            self.len = fields.at;
        }
    }
}

struct Fields<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Fields<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8], usize> {
        let start = self.at;
        self.at = start.saturating_add(len);
        self.bytes.get(start..self.at).ok_or(self.at)
    }

    fn number(&mut self, len: usize) -> Result<u64, usize> {
        Ok(self.take(len)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn length(&mut self) -> Result<usize, usize> {
        let short = self.number(2)?;
        Ok(if short == u64::from(u16::MAX) { self.number(4)? } else { short } as usize)
    }

    fn text(&mut self) -> Result<&'a [u8], usize> {
        let len = self.length()?;
        self.take(len)
    }
}

/// The longest header that is read or written.
pub(super) const LONGEST_HEADER: usize = 64 << 20;

pub(super) fn too_long() -> Error {
    Error::new(ErrorKind::Limit, "the attributes of a FlowFile are over the limit of 64 MiB")
}

/// Writes what comes before the content in a v2 record.
pub(super) fn write_header(attributes: &Attributes, size: usize, out: &mut Vec<u8>) -> Result<()> {
    fn put_length(length: usize, out: &mut Vec<u8>) {
        out.put_u16(length.min(u16::MAX.into()) as u16);
        if length >= u16::MAX.into() {
            out.put_u32(length as u32);
        }
    }
    let start = out.len();
    put_length(attributes.len(), out);
    for text in attributes.iter().flat_map(|(name, value)| [name, value]) {
        put_length(text.len(), out);
        out.put_slice(text.as_bytes());
    }
    out.put_u64(size as u64);
    if out.len() - start + V3_MAGIC.len() > LONGEST_HEADER {
        return Err(too_long());
    }
    Ok(())
}

/// The attributes in v1's properties file.
pub(super) fn read_properties(xml: &[u8]) -> Result<Attributes, String> {
    let xml = str::from_utf8(xml).map_err(|error| error.to_string())?;
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(xml, options).map_err(|error| error.to_string())?;
    let entries = document.root_element().children().filter(|node| node.has_tag_name("entry"));
    entries
        .map(|entry| Ok((entry.attribute("key").ok_or("an entry has no key")?, entry.text().unwrap_or_default())))
        .collect()
}

/// v1's properties file.
pub(super) fn write_properties(attributes: &Attributes) -> Result<String> {
    let mut xml = String::from(concat!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n",
        "<!DOCTYPE properties SYSTEM \"http://java.sun.com/dtd/properties.dtd\">\n<properties>\n"
    ));
    for (name, value) in attributes.iter() {
        for (before, text) in [("<entry key=\"", name), ("\">", value)] {
            xml.push_str(before);
            for character in text.chars() {
                match character {
                    '\t' | '\n' | '\r' | '"' | '&' | '<' | '>' => _ = write!(xml, "&#{};", u32::from(character)),
                    '\0'..' ' | '\u{fffe}' | '\u{ffff}' => {
                        let problem = format!("the attribute {name:?} has {character:?}, which XML cannot hold");
                        return Err(Error::new(ErrorKind::Unsupported, problem).with_hint("use flowfile-v3"));
                    }
                    _ => xml.push(character),
                }
            }
        }
        xml.push_str("</entry>\n");
    }
    Ok(xml + "</properties>\n")
}
