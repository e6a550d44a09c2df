//! Which characters XML allows, in text and in names, and how the encodings that keep ASCII spell them.

use encoding_rs::{EUC_JP, Encoding, SHIFT_JIS, UTF_8};

/// A family of encodings. Bytes are never converted, so all that matters is where a character ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Charset {
    #[default]
    Utf8,
    Ascii,
    Latin1,
    /// Any other encoding in which each byte below 128 is ASCII. The rest count as letters.
    Extended(&'static Encoding),
    /// A byte above 128 starts a pair, whose second byte may look like ASCII.
    Paired(&'static Encoding),
    /// The same, but for the katakana, which are single bytes.
    ShiftJis,
}

pub(crate) enum Decoded {
    Char(char, usize),
    Bad,
    /// The bytes end inside the character, or before it.
    Cut,
}

/// Stands for a character that is not looked up.
const SOME_LETTER: char = 'é';

impl Charset {
    /// The family of the encoding that a declaration names.
    pub fn named(label: &[u8]) -> Option<Self> {
        let is_any = |names: &[&str]| names.iter().any(|name| label.eq_ignore_ascii_case(name.as_bytes()));
        Some(match Encoding::for_label(label)? {
            // The web's labels make windows-1252 of these two.
            _ if is_any(&["US-ASCII", "ASCII"]) => Self::Ascii,
            _ if is_any(&["ISO-8859-1", "latin1"]) => Self::Latin1,
            encoding if encoding == UTF_8 => Self::Utf8,
            encoding if encoding == SHIFT_JIS => Self::ShiftJis,
            encoding if encoding.is_single_byte() || encoding == EUC_JP => Self::Extended(encoding),
            encoding if encoding.is_ascii_compatible() => Self::Paired(encoding),
            _ => return None,
        })
    }

    /// The character that `bytes` start with.
    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Decoded {
        match (self, bytes) {
            (_, []) => Decoded::Cut,
            (_, &[byte @ ..0x80, ..]) | (Self::Latin1, &[byte, ..]) => Decoded::Char(byte.into(), 1),
            (Self::Utf8, _) => decode_utf8(bytes),
            (Self::Ascii, _) => Decoded::Bad,
            (Self::Extended(_), _) | (_, [0x80, ..]) | (Self::ShiftJis, [0xA1..=0xDF, ..]) => {
                Decoded::Char(SOME_LETTER, 1)
            }
            (_, [_]) => Decoded::Cut,
            (_, [_, b'0'..=b'9' | 0x40.., ..]) => Decoded::Char(SOME_LETTER, 2),
            _ => Decoded::Bad,
        }
    }

    /// Whether a character surely starts with `byte`, whatever comes before it.
    #[inline]
    pub fn is_start(self, byte: u8) -> bool {
        match self {
            Self::Utf8 => byte & 0xC0 != 0x80,
            Self::Paired(_) | Self::ShiftJis => byte < 0x40 && !byte.is_ascii_digit(),
            _ => true,
        }
    }

    /// Adds `char` to `text`, or a name that stands for it if the encoding lacks it.
    pub fn encode(self, char: char, text: &mut Vec<u8>) {
        let encoding = match (self, u8::try_from(char)) {
            (_, Ok(byte @ ..0x80)) | (Self::Latin1, Ok(byte)) => return text.push(byte),
            (Self::Ascii | Self::Latin1, _) => None,
            (Self::Utf8, _) => Some(UTF_8),
            (Self::ShiftJis, _) => Some(SHIFT_JIS),
            (Self::Extended(encoding) | Self::Paired(encoding), _) => Some(encoding),
        };
        let mut utf8 = [0; 4];
        let utf8 = &*char.encode_utf8(&mut utf8);
        match encoding.map(|encoding| encoding.encode(utf8)) {
            Some((bytes, _, false)) => text.extend(&*bytes),
            _ => text.extend(format!("_x{:X}_", u32::from(char)).as_bytes()),
        }
    }

    /// The length of the run of allowed characters that `bytes` start with, up to the first of `stops`.
    #[inline]
    pub fn run_len(self, bytes: &[u8], stops: [u8; 3]) -> usize {
        const BLOCK: usize = 32;
        let is_plain = |byte: u8| {
            ((byte.cast_signed() >= 0x20) | is_space(byte))
                & (byte != stops[0])
                & (byte != stops[1])
                & (byte != stops[2])
        };
        let mut at = 0;
        loop {
            let block_end = at + BLOCK;
            while at < block_end {
                match bytes.get(at) {
                    Some(&byte) if is_plain(byte) => at += 1,
                    Some(0x80..) => match self.decode(&bytes[at..]) {
                        Decoded::Char(char, len) if is_allowed(char) => at += len,
                        _ => return at,
                    },
                    _ => return at,
                }
            }
            // With no early exit, this compiles to vector code.
            while bytes[at..]
                .first_chunk::<BLOCK>()
                .is_some_and(|block| block.iter().fold(true, |all, &byte| all & is_plain(byte)))
            {
                at += BLOCK;
            }
        }
    }
}

#[inline]
fn decode_utf8(bytes: &[u8]) -> Decoded {
    let (len, smallest) = match bytes[0] {
        0xC2..=0xDF => (2, 0x80),
        0xE0..=0xEF => (3, 0x800),
        0xF0..=0xF4 => (4, 0x1_0000),
        _ => return Decoded::Bad,
    };
    let mut code = u32::from(bytes[0] & (0x7F >> len));
    for at in 1..len {
        match bytes.get(at) {
            Some(&byte @ 0x80..0xC0) => code = code << 6 | u32::from(byte & 0x3F),
            Some(_) => return Decoded::Bad,
            None => return Decoded::Cut,
        }
    }
    char::from_u32(code).filter(|_| code >= smallest).map_or(Decoded::Bad, |char| Decoded::Char(char, len))
}

#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    (byte == b' ') | (byte == b'\n') | (byte == b'\t') | (byte == b'\r')
}

/// The length of the whitespace that `bytes` start with.
#[inline]
pub(crate) fn space_len(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| is_space(byte)).count()
}

#[inline]
pub(crate) fn is_allowed(char: char) -> bool {
    matches!(char, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

/// Whether a name may start with `char`. The colon is left out, as namespaces give it a meaning of its own.
#[inline]
pub(crate) fn is_name_start(char: char) -> bool {
    if char.is_ascii() {
        return char.is_ascii_alphabetic() | (char == '_');
    }
    matches!(char,
        '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}' | '\u{F8}'..='\u{2FF}' | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}'
        | '\u{200C}'..='\u{200D}' | '\u{2070}'..='\u{218F}' | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}'
        | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}' | '\u{10000}'..='\u{EFFFF}')
}

#[inline]
pub(crate) fn is_name_char(char: char) -> bool {
    is_name_start(char)
        || matches!(char, '-' | '.' | '0'..='9' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}' | '\u{2040}')
}

/// Bytes of the input for a message, in quotes and cut short.
pub(crate) fn quoted(bytes: &[u8]) -> String {
    const LONGEST: usize = 80;
    let more = if bytes.len() > LONGEST { "..." } else { "" };
    format!("'{}{more}'", String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)]))
}
