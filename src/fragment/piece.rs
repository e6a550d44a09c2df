//! The pieces of a fragment that is too large for one message.
//!
//! `pack_within` packs such a fragment as usual, and cuts that message into pieces. Each piece is a fragment itself,
//! with the same identifier, index and count. Its body is a header of four numbers and a slice of the message.

use std::hash::Hasher;

use bytes::{Buf, BufMut, Bytes};
use twox_hash::XxHash3_64;

use super::Fragment;
use crate::error::{Error, ErrorKind, Result};

/// What turns the joined pieces into their fragment.
pub(crate) type Unpack = fn(Bytes) -> Result<Fragment>;

/// The header of a piece.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    /// A hash of the message and of the way that it was cut, which the pieces that belong together share.
    pub message: u64,
    /// From 0.
    pub number: u64,
    /// At least 2.
    pub count: u64,
    /// [`digest_of`](Self::digest_of) the whole fragment.
    pub digest: u64,
}

impl Fragment {
    /// The fragment's header, if it is a piece.
    #[inline]
    pub(crate) fn piece(&self) -> Option<Piece> {
        self.frame().filter(|frame| frame.edit.is_none())?.format.rules().unpack_pieces()?;
        Piece::read(self.body())
    }
}

impl Piece {
    pub const HEADER_LEN: usize = 4 * size_of::<u64>();

    fn read(body: &[u8]) -> Option<Self> {
        let mut header = body.get(..Self::HEADER_LEN)?;
        let [message, number, count, digest] = [(); 4].map(|()| header.get_u64_le());
        (number < count && count >= 2).then_some(Self { message, number, count, digest })
    }

    /// The body of the piece that has this header and this slice of the message.
    pub fn body(&self, slice: &[u8]) -> Vec<u8> {
        let mut body = Vec::with_capacity(Self::HEADER_LEN + slice.len());
        for number in [self.message, self.number, self.count, self.digest] {
            body.put_u64_le(number);
        }
        body.extend_from_slice(slice);
        body
    }

    /// A number that tells this piece from all others of its set. Those of one message are consecutive.
    pub fn key(&self) -> u64 {
        self.message.wrapping_add(self.number)
    }

    /// A hash of a fragment's bytes, which is the same for each of its pieces. It tells a retry from a conflict where a
    /// fragment comes both whole and in pieces.
    pub fn digest_of(fragment: &Fragment) -> u64 {
        if let Some(piece) = fragment.piece() {
            return piece.digest;
        }
        let mut hasher = XxHash3_64::with_seed(fragment.is_skipped().into());
        fragment.slices().iter().for_each(|slice| hasher.write(slice));
        hasher.finish()
    }

    /// The fragment that `pieces` make. `one` is any of them.
    pub fn assemble(one: &Fragment, pieces: &[Fragment]) -> Result<Fragment> {
        let mut pieces: Vec<_> = pieces.iter().collect();
        pieces.sort_by_key(|piece| piece.piece().map(|piece| piece.number));
        let slices: Vec<_> = pieces.iter().map(|piece| &piece.body()[Self::HEADER_LEN..]).collect();
        let unpack = one.format().rules().unpack_pieces().expect("only pieces are assembled");
        let cause = match unpack(slices.concat().into()) {
            Ok(whole) if whole.piece().is_none() && has_same_place(&whole, one) => return Ok(whole),
            Ok(_) => "they hold another fragment".into(),
            Err(error) => error.message().to_owned(),
        };
        Err(Error::new(
            ErrorKind::Merge,
            format!("the pieces of fragment {} do not fit together: {cause}", one.index()),
        ))
    }
}

fn has_same_place(whole: &Fragment, piece: &Fragment) -> bool {
    let agree_on_count = whole.count().is_none() || whole.count() == piece.count();
    whole.identifier() == piece.identifier() && whole.index() == piece.index() && agree_on_count
}
