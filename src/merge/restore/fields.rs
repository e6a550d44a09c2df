//! The numbers and byte strings of stored forms. Reading never allocates by a length that it has only been told.

use bytes::{Buf, Bytes};

/// Unsigned LEB128.
pub(crate) fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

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
