//! The arguments that are made ready before use: regexes, date patterns, zones, character sets and hash algorithms.

use std::fmt::Write;

use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use sha2::Digest;

use super::dates::DatePattern;
use super::zones;
use crate::error::Result;
use crate::format::log::regex::{Regex, compile, from_java};
use crate::value::bad_record;

#[derive(Clone, Copy, Debug)]
pub(super) enum SettingKind {
    Regex,
    WholeRegex,
    DatePattern,
    Zone,
    Charset,
    Algorithm,
}

#[derive(Clone, Debug)]
pub(super) enum Setting {
    Regex(Box<Regex>),
    DatePattern(DatePattern),
    Zone(TimeZone),
    Charset(Charset),
    Algorithm(fn(&[u8]) -> String),
}

impl Setting {
    pub fn new(kind: SettingKind, text: &str) -> Result<Self> {
        let regex = |text: &str| compile(text).map_err(|error| bad_record(format!("bad regex: {error}")));
        Ok(match kind {
            SettingKind::Regex => Self::Regex(regex(&from_java(text))?.into()),
            SettingKind::WholeRegex => {
                let text = from_java(text);
                Self::Regex(regex(&text).and_then(|_| regex(&format!(r"\A(?:{text})\z")))?.into())
            }
            SettingKind::DatePattern => Self::DatePattern(DatePattern::new(text)?),
            SettingKind::Zone => Self::Zone(zones::named(text)?),
            SettingKind::Charset => Self::Charset(Charset::new(text)?),
            SettingKind::Algorithm => Self::Algorithm(match &*text.to_ascii_uppercase().replace('-', "") {
                "MD5" => hex_digest::<md5::Md5>,
                "SHA" | "SHA1" => hex_digest::<sha1::Sha1>,
                "SHA224" => hex_digest::<sha2::Sha224>,
                "SHA256" => hex_digest::<sha2::Sha256>,
                "SHA384" => hex_digest::<sha2::Sha384>,
                "SHA512" => hex_digest::<sha2::Sha512>,
                "SHA512/224" => hex_digest::<sha2::Sha512_224>,
                "SHA512/256" => hex_digest::<sha2::Sha512_256>,
                _ => return Err(bad_record("expected MD5, SHA-1, SHA-224, SHA-256, SHA-384 or SHA-512")),
            }),
        })
    }
}

fn hex_digest<D: Digest>(bytes: &[u8]) -> String {
    D::digest(bytes).iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// Java's names. The web's table, which encoding_rs follows, has no ISO-8859-1 or ASCII, and a UTF-16 of its own.
#[derive(Clone, Copy, Debug)]
pub(super) enum Charset {
    /// The characters up to this one, each as a byte.
    UpTo(u8),
    /// Big-endian, with a byte order mark.
    Utf16,
    Other(&'static Encoding),
}

impl Charset {
    fn new(name: &str) -> Result<Self> {
        match &*name.to_ascii_uppercase() {
            "ISO-8859-1" | "LATIN1" => Some(Self::UpTo(0xFF)),
            "US-ASCII" | "ASCII" => Some(Self::UpTo(0x7F)),
            "UTF-16" => Some(Self::Utf16),
            _ => Encoding::for_label_no_replacement(name.as_bytes()).map(Self::Other),
        }
        .ok_or_else(|| bad_record(format!("there is no character set {name:?}")))
    }

    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let (text, has_errors) = match self {
            Self::UpTo(last) => (encoding_rs::mem::decode_latin1(bytes), bytes.iter().any(|&byte| byte > last)),
            Self::Utf16 => Some(encoding_rs::UTF_16BE.decode(bytes)).map(|(text, _, has_errors)| (text, has_errors))?,
            Self::Other(encoding) => encoding.decode_without_bom_handling(bytes),
        };
        (!has_errors).then(|| text.into())
    }

    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let units = text.encode_utf16();
        match self {
            Self::UpTo(last) => text.chars().map(|c| u8::try_from(c).ok().filter(|&byte| byte <= last)).collect(),
            Self::Utf16 => Some([0xFEFF].into_iter().chain(units).flat_map(u16::to_be_bytes).collect()),
            Self::Other(e) if e == encoding_rs::UTF_16BE => Some(units.flat_map(u16::to_be_bytes).collect()),
            Self::Other(e) if e == encoding_rs::UTF_16LE => Some(units.flat_map(u16::to_le_bytes).collect()),
            Self::Other(encoding) => {
                let (bytes, _, has_errors) = encoding.encode(text);
                (!has_errors).then(|| bytes.into())
            }
        }
    }
}
