//! Finds the blocks of a bzip2 stream, and makes a file of each, so that the library can decode it alone.
//!
//! ```text
//! "BZh9"   BLOCK_MARK crc data   BLOCK_MARK crc data   END_MARK combined-crc padding
//! ```
//!
//! Blocks do not say how long they are, and start on any bit. So a block is taken to end at the next mark. The 48 bits
//! of a mark can also occur by chance inside a block. The piece before them then fails to decode.

use std::sync::LazyLock;

use super::blocks::{Boundary, Cut, Piece};

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
/// A mark and the checksum after it.
const HEADER_BITS: usize = 48 + 32;
/// No block is longer: it has at most 900,000 symbols, of at most 20 bits each, and some tables.
const LONGEST_BLOCK: usize = 3 << 20;

/// A place in a stream where a mark is due.
#[derive(Clone, Copy, Debug)]
pub(super) struct AtMark {
    /// The digit in the stream's header, which gives the size of its blocks.
    pub level: u8,
    /// How many bits of the current byte belong to the block before.
    pub bit: u8,
    /// The combined checksum of the blocks so far, unless the stream was entered in the middle.
    pub crc: Option<u32>,
}

/// `len` bits from bit `at` on, the first of them highest. `len` is at most 56.
fn bits(bytes: &[u8], at: usize, len: usize) -> Option<u64> {
    let covering = bytes.get(at / 8..(at + len).div_ceil(8))?;
    let word = covering.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    Some(word >> (8 * covering.len() - at % 8 - len) & ((1 << len) - 1))
}

/// The first bit from `from` on at which either mark starts.
pub(super) fn find_mark(bytes: &[u8], from: usize) -> Option<usize> {
    /// Whether a pair of bytes occurs in a mark, at any shift.
    static IN_A_MARK: LazyLock<Vec<bool>> = LazyLock::new(|| {
        let mut pairs = vec![false; 1 << 16];
        for shift in 0..=32 {
            pairs[usize::from((BLOCK_MARK >> shift) as u16)] = true;
            pairs[usize::from((END_MARK >> shift) as u16)] = true;
        }
        pairs
    });
    // A mark that starts up to 32 bits before a pair covers all of it, so one pair in every four bytes is enough.
    let (in_a_mark, pairs) = (&IN_A_MARK[..1 << 16], (from.div_ceil(8)..bytes.len().saturating_sub(1)).step_by(4));
    pairs
        .filter(|&at| in_a_mark[usize::from(u16::from_be_bytes([bytes[at], bytes[at + 1]]))])
        .flat_map(|at| (8 * at).saturating_sub(31).max(from)..=8 * at)
        .find(|&bit| matches!(bits(bytes, bit, 48), Some(BLOCK_MARK | END_MARK)))
}

/// The checksum after a mark: that of its block, or the combined one of the stream that it ends.
pub(super) fn stated_crc(at: AtMark, bytes: &[u8]) -> u32 {
    bits(bytes, usize::from(at.bit) + 48, 32).unwrap_or(0) as u32
}

pub(super) fn starts_block(at: AtMark, bytes: &[u8]) -> bool {
    bits(bytes, at.bit.into(), 48) == Some(BLOCK_MARK)
}

pub(super) fn cut_header(bytes: &[u8]) -> Cut {
    match *bytes {
        [b'B', b'Z', b'h', level @ b'1'..=b'9', ..] => {
            Cut::skip(4, Boundary::Bzip2(AtMark { level, bit: 0, crc: Some(0) }))
        }
        [_, _, _, _, ..] => Cut::Impossible,
        _ => Cut::NeedMore,
    }
}

/// Cuts off the block, or the end of the stream, that `bytes` start with. No mark before bit `searched` ends it.
pub(super) fn cut(at: AtMark, bytes: &[u8], searched: &mut usize) -> Cut {
    let start = usize::from(at.bit);
    let Some((mark, crc)) = bits(bytes, start, 48).zip(bits(bytes, start + 48, 32)) else { return Cut::NeedMore };
    let crc = crc as u32;
    if mark == END_MARK && at.crc.is_none_or(|combined| combined == crc) {
        return Cut::skip((start + HEADER_BITS).div_ceil(8), Boundary::BetweenMembers);
    }
    if mark != BLOCK_MARK {
        return Cut::Impossible;
    }
    let from = (start + HEADER_BITS).max(*searched);
    let Some(end) = find_mark(&bytes[..bytes.len().min(LONGEST_BLOCK)], from) else {
        *searched = from.max((8 * bytes.len()).saturating_sub(47));
        return if bytes.len() < LONGEST_BLOCK { Cut::NeedMore } else { Cut::Impossible };
    };
    let next = AtMark { bit: (end % 8) as u8, crc: at.crc.map(|combined| combined.rotate_left(1) ^ crc), ..at };
    let file = Some(file_of_block(at.level, bytes, start, end, crc));
    Cut::Piece(Piece { len: end / 8, file, decoded_len: None, next: Boundary::Bzip2(next) })
}

/// A stream with the one block that lies between two bits. Its combined checksum is that block's.
fn file_of_block(level: u8, bytes: &[u8], start: usize, end: usize, crc: u32) -> Vec<u8> {
    let (whole_bytes, odd_bits) = ((end - start) / 8, (end - start) % 8);
    let mut file = Vec::with_capacity(whole_bytes + 16);
    file.extend([b'B', b'Z', b'h', level]);
    let pairs = bytes[..whole_bytes].iter().zip(&bytes[1..]);
    file.extend(pairs.map(|(&high, &low)| (u16::from_be_bytes([high, low]) >> (8 - start)) as u8));
    let odd = bits(bytes, end - odd_bits, odd_bits).expect("a mark follows these bits");
    let tail = u128::from(odd) << HEADER_BITS | u128::from(END_MARK) << 32 | u128::from(crc);
    let tail_bits = odd_bits + HEADER_BITS;
    file.extend(&(tail << (128 - tail_bits)).to_be_bytes()[..tail_bits.div_ceil(8)]);
    file
}

/// A decoder in the state that it would have at `at`, had it read the stream from its start. Where `at` is inside a
/// byte, the decoder has also taken that byte, `current`.
///
/// The library can only start at a stream's header. So it is given a stream that starts with a tiny block, made to have
/// the combined checksum of the real blocks and to end on the same bit of a byte as they do.
#[cfg(feature = "bzip2")]
pub(super) fn resume(at: AtMark, current: u8) -> ::bzip2::Decompress {
    use std::io::Read;

    let ends_alike = |filler: usize| {
        let data = with_checksum((0..filler).map(|at| (at * at) as u8).collect(), at.crc.unwrap_or(0));
        let mut stream = Vec::new();
        ::bzip2::bufread::BzEncoder::new(&data[..], ::bzip2::Compression::fast()).read_to_end(&mut stream).ok()?;
        let end = find_mark(&stream, 8 * stream.len() - HEADER_BITS - 7)?;
        (end % 8 == usize::from(at.bit)).then_some((stream, end, data.len()))
    };
    let (mut stream, end, data_len) = (0..).find_map(ends_alike).expect("one length in eight ends on any given bit");
    stream[3] = at.level;
    let own_bits = 0xFF >> at.bit;
    stream[end / 8] = stream[end / 8] & !own_bits | current & own_bits;
    let mut decoder = ::bzip2::Decompress::new(false);
    // If this fails for lack of memory, so does the next call.
    let _ = decoder.decompress(&stream[..end.div_ceil(8)], &mut vec![0; data_len + 1]);
    decoder
}

/// Appends the four bytes that give `data` this checksum. bzip2's CRC-32 takes the highest bit first.
#[cfg(feature = "bzip2")]
fn with_checksum(mut data: Vec<u8>, crc: u32) -> Vec<u8> {
    const POLYNOMIAL: u32 = 0x04C1_1DB7;
    let forward = |state: u32, _| if state >> 31 == 1 { state << 1 ^ POLYNOMIAL } else { state << 1 };
    let backward = |state: u32, _| if state & 1 == 1 { (state ^ POLYNOMIAL) >> 1 | 1 << 31 } else { state >> 1 };
    let state = data.iter().fold(u32::MAX, |state, &byte| (0..8).fold(state ^ u32::from(byte) << 24, forward));
    data.extend((state ^ (0..32).fold(!crc, backward)).to_be_bytes());
    data
}
