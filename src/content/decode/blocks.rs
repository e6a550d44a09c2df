//! Cuts compressed bytes into pieces that can be decoded alone. It does no I/O and decodes nothing.
//!
//! | format | a piece | how its end is found |
//! |---|---|---|
//! | bzip2 | a block | a guess: the next mark |
//! | xz | a block | exactly, from the sizes of its chunks |
//! | gzip, zstd | one or more members | a guess: the next signature |
//!
//! Each piece comes as a whole file of its format. If that file decodes without a fault, the guess was right.

use memchr::memmem;

use super::serial::padding_len;
use super::{Compression, bzip2, xz};

/// How often a piece that fails is tried again up to a later mark, before it is taken to be damaged.
pub(super) const MOST_FALSE_MARKS: usize = 4;

/// A place in compressed input at which decoding can start, with what a decoder must know there.
#[derive(Clone, Copy, Debug)]
pub(super) enum Boundary {
    BetweenMembers,
    Bzip2(bzip2::AtMark),
    Xz(xz::BetweenBlocks),
}

pub(super) enum Cut {
    Piece(Piece),
    NeedMore,
    /// What comes next is damaged, or too large for a piece.
    Impossible,
}

impl Cut {
    pub fn skip(len: usize, next: Boundary) -> Self {
        Self::Piece(Piece { len, file: None, decoded_len: Some(0), next })
    }
}

pub(super) struct Piece {
    /// The bytes of input up to the next boundary.
    pub len: usize,
    /// `None` for headers, trailers and padding, which have been checked and hold no data.
    pub file: Option<Vec<u8>>,
    pub decoded_len: Option<usize>,
    pub next: Boundary,
}

pub(super) struct Cutter {
    compression: Compression,
    pub boundary: Boundary,
    /// The most bytes that a piece may decode to.
    most_decoded: usize,
    /// Where the search for the piece's end goes on: a bit for bzip2, and otherwise a byte.
    searched: usize,
    xz_block: Option<xz::BlockWalk>,
}

impl Cutter {
    pub fn new(compression: Compression, boundary: Boundary, most_decoded: usize) -> Self {
        Self { compression, boundary, most_decoded, searched: 0, xz_block: None }
    }

    /// Makes the next piece longer than one that did not decode, which had `len` bytes and ended at `next`.
    pub fn past(mut self, len: usize, next: Boundary) -> Self {
        self.searched = if let Boundary::Bzip2(at) = next { 8 * len + usize::from(at.bit) + 1 } else { len + 1 };
        self
    }

    /// Cuts a piece off `bytes`, which start at the boundary. After [`Cut::NeedMore`], call it again with more of them.
    /// Members of gzip and zstd are put together until they have `target` bytes.
    pub fn cut(&mut self, bytes: &[u8], has_ended: bool, target: usize) -> Cut {
        let cut = match (self.boundary, self.compression) {
            _ if bytes.is_empty() => Cut::NeedMore,
            (Boundary::Bzip2(at), _) => bzip2::cut(at, bytes, &mut self.searched),
            (Boundary::Xz(at), _) => xz::cut(at, bytes, &mut self.xz_block, self.most_decoded),
            _ if padding_len(bytes) > 0 => Cut::skip(padding_len(bytes), Boundary::BetweenMembers),
            (_, Compression::Bzip2) => bzip2::cut_header(bytes),
            (_, Compression::Xz) => xz::cut_header(bytes),
            (_, Compression::Gzip | Compression::Zstd) => self.cut_members(bytes, has_ended, target),
        };
        match cut {
            Cut::Piece(ref piece) => *self = Self::new(self.compression, piece.next, self.most_decoded),
            Cut::NeedMore if has_ended => return Cut::Impossible,
            Cut::NeedMore | Cut::Impossible => {}
        }
        cut
    }

    fn cut_members(&mut self, bytes: &[u8], has_ended: bool, target: usize) -> Cut {
        let from = self.searched.max(target).max(1);
        let len = match find_member(self.compression, bytes, from) {
            Some(next) => next,
            None if has_ended && self.searched <= bytes.len() => bytes.len(),
            None => {
                self.searched = self.searched.max(bytes.len().saturating_sub(3));
                return if bytes.len() > self.most_decoded { Cut::Impossible } else { Cut::NeedMore };
            }
        };
        Cut::Piece(Piece { len, file: Some(bytes[..len].into()), decoded_len: None, next: Boundary::BetweenMembers })
    }
}

/// The first place from `from` on where a member of gzip or zstd may start.
pub(super) fn find_member(compression: Compression, bytes: &[u8], from: usize) -> Option<usize> {
    const RESERVED_FLAGS: u8 = 0xE0;
    let rest = bytes.get(from..)?;
    let found = if compression == Compression::Gzip {
        let has_valid_flags = |at: &usize| rest.get(at + 3).is_some_and(|flags| flags & RESERVED_FLAGS == 0);
        memmem::find_iter(rest, b"\x1F\x8B\x08").find(has_valid_flags)
    } else {
        memmem::find(rest, b"\x28\xB5\x2F\xFD")
    };
    Some(from + found?)
}
