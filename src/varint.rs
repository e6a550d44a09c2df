//! Unsigned LEB128, in which the stored forms, Avro and xz all write their numbers.

/// Appends seven bits in each byte, the lowest first. Every byte but the last has its top bit set.
#[inline]
pub(crate) fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
