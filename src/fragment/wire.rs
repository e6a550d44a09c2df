//! The numbers, byte strings and wrappers of stored forms. Reading never allocates by a length that it was only told.

use bytes::{Buf, Bytes};

use super::{Parent, Syntax, Wrapper};
pub(crate) use crate::varint::put_number;

pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

pub(crate) fn take_byte(input: &mut Bytes) -> Option<u8> {
    input.try_get_u8().ok()
}

pub(crate) fn take_number(input: &mut Bytes) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = take_byte(input)?;
        number |= u64::from(byte & 0x7F).checked_mul(1 << shift)?;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

pub(crate) fn take_bytes(input: &mut Bytes) -> Option<Bytes> {
    let len = usize::try_from(take_number(input)?).ok().filter(|&len| len <= input.len())?;
    Some(input.split_to(len))
}

pub(crate) fn take_text(input: &mut Bytes) -> Option<String> {
    String::from_utf8(take_bytes(input)?.to_vec()).ok()
}

impl Wrapper {
    pub(crate) fn write_wire(&self, out: &mut Vec<u8>) {
        let Self { prefix, insertion, suffix, parent, batched, syntax } = self;
        for bytes in [prefix, insertion, suffix] {
            put_bytes(out, bytes);
        }
        out.push(match parent {
            Parent::None => 0,
            Parent::Array => 1,
            Parent::Object => 2,
        });
        out.push(u8::from(*batched));
        match *syntax {
            Syntax::Standard => out.push(0),
            Syntax::JsonWithNan => out.push(1),
            Syntax::Csv { delimiter, quote, escape } => {
                out.extend([2, delimiter]);
                put_bytes(out, quote.as_slice());
                put_bytes(out, escape.as_slice());
            }
            Syntax::HeaderPrefix(len) => {
                out.push(3);
                put_number(out, len);
            }
        }
    }

    pub(crate) fn read_wire(input: &mut Bytes) -> Option<Self> {
        let (prefix, insertion, suffix) = (take_bytes(input)?, take_bytes(input)?, take_bytes(input)?);
        let parent = *[Parent::None, Parent::Array, Parent::Object].get(usize::from(take_byte(input)?))?;
        let batched = take_byte(input).filter(|&byte| byte < 2)? == 1;
        let optional = |input: &mut Bytes| Some(take_bytes(input).filter(|bytes| bytes.len() < 2)?.first().copied());
        let syntax = match take_byte(input)? {
            0 => Syntax::Standard,
            1 => Syntax::JsonWithNan,
            2 => Syntax::Csv { delimiter: take_byte(input)?, quote: optional(input)?, escape: optional(input)? },
            3 => Syntax::HeaderPrefix(take_number(input).filter(|&len| len <= prefix.len() as u64)?),
            _ => return None,
        };
        Some(Self { prefix, insertion, suffix, parent, batched, syntax })
    }
}
