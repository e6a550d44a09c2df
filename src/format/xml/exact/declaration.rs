//! The XML declaration: what it says, and whether that agrees with the byte order mark.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::chars::{Charset, quoted};
use super::cursor::Cursor;
use crate::error::{Error, ErrorKind, Result};

/// The byte order mark that a document had in its source.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mark {
    #[default]
    None,
    Utf8,
    Utf16,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Declaration {
    pub charset: Charset,
    pub is_standalone: bool,
}

impl Declaration {
    pub fn read(mut cursor: Cursor, mark: Mark) -> Result<Self> {
        cursor.expect("<?xml")?;
        let version = field(&mut cursor, "version")?.ok_or_else(|| cursor.expected("version=\"1.0\""))?;
        if !matches!(version.rest, [b'1', b'.', minor @ ..] if !minor.is_empty() && minor.iter().all(u8::is_ascii_digit))
        {
            return Err(version.error("expected the version 1.0"));
        }
        let charset = field(&mut cursor, "encoding")?.map_or(Ok(Charset::Utf8), |label| charset(label, mark))?;
        let is_standalone = match field(&mut cursor, "standalone")? {
            None | Some(Cursor { rest: b"no", .. }) => false,
            Some(Cursor { rest: b"yes", .. }) => true,
            Some(other) => return Err(other.error("expected 'yes' or 'no'")),
        };
        cursor.eat_space();
        cursor.expect("?>")?;
        Ok(Self { charset, is_standalone })
    }

    /// A declaration with the same meaning, for text that is UTF-8.
    pub fn for_utf8(self) -> &'static [u8] {
        if self.is_standalone { b"<?xml version=\"1.0\" standalone=\"yes\"?>" } else { b"<?xml version=\"1.0\"?>" }
    }
}

/// Whether an encoding's name is one of those of UTF-16.
pub(crate) fn is_utf16(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"UTF16") || [Some(UTF_16LE), Some(UTF_16BE)].contains(&Encoding::for_label(name))
}

fn field<'a>(cursor: &mut Cursor<'a>, name: &str) -> Result<Option<Cursor<'a>>> {
    let mut ahead = *cursor;
    if !(ahead.eat_space() && ahead.eat(name)) {
        return Ok(None);
    }
    *cursor = ahead;
    cursor.equals()?;
    cursor.literal().map(Some)
}

fn charset(label: Cursor, mark: Mark) -> Result<Charset> {
    let name = label.rest;
    if !name.first().is_some_and(u8::is_ascii_alphabetic)
        || !name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
    {
        return Err(label.error("expected the name of an encoding"));
    }
    let contradiction = |fact| {
        let problem = format!("the declaration says {}, but the document {fact}", quoted(name));
        Err(label.error(problem).with_hint("correct the declaration, or take its encoding out"))
    };
    match (mark, Charset::named(name)) {
        (Mark::Utf16, _) if is_utf16(name) => Ok(Charset::Utf8),
        (Mark::Utf16, _) => contradiction("has the byte order mark of UTF-16"),
        (Mark::Utf8, Some(charset @ Charset::Utf8)) | (Mark::None, Some(charset)) => Ok(charset),
        (Mark::Utf8, _) => contradiction("has the byte order mark of UTF-8"),
        (Mark::None, None) if is_utf16(name) => contradiction("is not UTF-16"),
        (Mark::None, None) => {
            let problem = format!("the encoding {} is unsupported", quoted(name));
            Err(Error::new(ErrorKind::Unsupported, problem).at(label.at).with_hint("convert the document to UTF-8"))
        }
    }
}
