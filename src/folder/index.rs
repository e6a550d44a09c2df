//! `_manifest.index`: one record for each part. `docs/folders.md` has the layout.

use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::manifest::is_extension;
use crate::attributes::Attributes;
use crate::fragment::{Parent, Wrapper};

const LINE_ENDS: [&[u8]; 4] = [b"", b"\n", b"\r", b"\r\n"];
const PARENTS: [Parent; 3] = [Parent::None, Parent::Array, Parent::Object];

const LINE_END: u8 = 0b11;
const NEW_WRAPPER: u8 = 1 << 2;
const LOOSE: u8 = 1 << 3;

/// What the manifest knows of one part.
#[derive(Debug, Default)]
pub(super) struct Entry {
    /// The length of the gap before the body.
    pub gap: u64,
    /// The length of the body.
    pub length: u64,
    pub items: u64,
    /// How the body ended, which an edit may lose.
    pub line_end: &'static [u8],
    pub wrapper: Arc<Wrapper>,
    /// The extension and the attributes of a fragment that has its own.
    pub loose: Option<(String, Attributes)>,
    /// Of the whole fragment, before compression.
    pub checksum: u64,
}

impl Entry {
    /// The part's own extension.
    pub fn extension(&self) -> Option<&str> {
        self.loose.as_ref().map(|(extension, _)| extension.as_str())
    }

    /// The length of the whole fragment.
    pub fn size(&self) -> u64 {
        self.length.saturating_add(self.wrapper.len() as u64)
    }
}

#[derive(Default)]
pub(super) struct Encoder {
    wrapper: Arc<Wrapper>,
}

impl Encoder {
    pub fn encode(&mut self, entry: Entry, out: &mut Vec<u8>) {
        let is_new = entry.wrapper != self.wrapper;
        let line_end = LINE_ENDS.iter().position(|&end| end == entry.line_end).unwrap_or(0) as u8;
        out.push(line_end | if is_new { NEW_WRAPPER } else { 0 } | if entry.loose.is_some() { LOOSE } else { 0 });
        [entry.gap, entry.length, entry.items].into_iter().for_each(|number| put_number(number, out));
        out.extend(entry.checksum.to_le_bytes());
        if is_new {
            let Wrapper { prefix, insertion, suffix, parent, batched, .. } = &*entry.wrapper;
            out.extend([PARENTS.iter().position(|known| known == parent).unwrap_or(0) as u8, u8::from(*batched)]);
            [prefix, insertion, suffix].into_iter().for_each(|bytes| put_bytes(bytes, out));
        }
        self.wrapper = entry.wrapper;
        if let Some((extension, attributes)) = entry.loose {
            put_bytes(extension.as_bytes(), out);
            put_number(attributes.len() as u64, out);
            attributes.iter().flat_map(<[_; 2]>::from).for_each(|text| put_bytes(text.as_bytes(), out));
        }
    }
}

fn put_number(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put_number(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

#[derive(Clone, Debug)]
pub(super) struct Decoder {
    rest: Bytes,
    wrapper: Arc<Wrapper>,
}

impl Decoder {
    pub fn new(index: Bytes) -> Self {
        Self { rest: index, wrapper: Arc::default() }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// `None` where the record is cut off or not one.
    pub fn decode(&mut self) -> Option<Entry> {
        let flags = self.rest.try_get_u8().ok().filter(|flags| flags & !(LINE_END | NEW_WRAPPER | LOOSE) == 0)?;
        let (gap, length, items) = (self.number()?, self.number()?, self.number()?);
        let checksum = self.rest.try_get_u64_le().ok()?;
        if flags & NEW_WRAPPER != 0 {
            let parent = *PARENTS.get(usize::from(self.rest.try_get_u8().ok()?))?;
            let batched = self.rest.try_get_u8().ok()? != 0;
            let (prefix, insertion, suffix) = (self.bytes()?, self.bytes()?, self.bytes()?);
            self.wrapper = Arc::new(Wrapper { prefix, insertion, suffix, parent, batched, ..Wrapper::NONE });
        }
        let mut loose = None;
        if flags & LOOSE != 0 {
            let (extension, count) = (self.text().filter(|text| is_extension(text))?, self.number()?);
            loose = Some((extension, (0..count).map(|_| self.text().zip(self.text())).collect::<Option<_>>()?));
        }
        let line_end = LINE_ENDS[usize::from(flags & LINE_END)];
        Some(Entry { gap, length, items, line_end, wrapper: self.wrapper.clone(), loose, checksum })
    }

    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.rest.try_get_u8().ok()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn bytes(&mut self) -> Option<Bytes> {
        let len = usize::try_from(self.number()?).ok().filter(|&len| len <= self.rest.len())?;
        Some(self.rest.split_to(len))
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?.into()).ok()
    }
}
