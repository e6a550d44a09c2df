//! Packs a fragment into messages of a limited size. `fragment/piece.rs` says what a piece is.

use std::sync::Arc;

use bytes::Bytes;
use twox_hash::XxHash3_64;

use crate::attributes::Attributes;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Container, Format, FormatRules, Fragment, Frame, Parts, Piece, Unpack};

pub(super) const PIECE: Format = Format::new(&PieceRules);

struct PieceRules;

impl FormatRules for PieceRules {
    fn name(&self) -> &'static str {
        "piece"
    }

    fn container(&self, piece: &Fragment) -> Result<Option<Arc<dyn Container>>> {
        Err(only_a_piece(piece))
    }

    fn join(&'static self, pieces: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        Err(only_a_piece(&pieces[0]))
    }

    fn unpack_pieces(&self) -> Option<Unpack> {
        Some(Fragment::unpack)
    }
}

fn only_a_piece(piece: &Fragment) -> Error {
    let problem = format!("fragment {} is only a piece of one that was packed as several messages", piece.index());
    Error::new(ErrorKind::Merge, problem).with_hint("push the pieces, unedited, to a Defragmenter")
}

impl Fragment {
    /// [`pack`](Self::pack) for a queue that limits the size of a message. It gives that one message if it fits, and
    /// otherwise several of at most `limit` bytes.
    ///
    /// Each of those unpacks to a *piece*: a fragment of the format `piece`, with this one's identifier, index and
    /// count. A [`Defragmenter`](crate::Defragmenter) takes pieces like any other fragment, and puts them together.
    ///
    /// ```
    /// use fragmenta::{Defragmenter, Fragment};
    ///
    /// let messages = Fragment::new(vec![7; 5000], "a", 0).with_count(1).pack_within(1000)?;
    /// assert!(messages.iter().all(|message| message.len() <= 1000));
    ///
    /// let (merger, mut merged) = (Defragmenter::new(), None);
    /// for message in messages {
    ///     merged = merger.push(Fragment::unpack(message)?).merged()?;
    /// }
    /// assert_eq!(merged.unwrap().len(), 5000);
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `limit` leaves no room beside what every piece has, which is about 70 bytes and the identifier. If this is a
    /// piece already, and does not fit. Otherwise as for `pack`.
    pub fn pack_within(&self, limit: usize) -> Result<Vec<Bytes>> {
        let message = self.pack()?;
        if message.len() <= limit {
            return Ok(vec![message]);
        }
        if self.piece().is_some() {
            let problem = format!("is less than the {} bytes of a piece, which cannot be cut again", message.len());
            return Err(Error::option("limit", problem));
        }
        let overhead = self.pack_piece(vec![0; Piece::HEADER_LEN])?.len();
        let Some(room) = limit.checked_sub(overhead).filter(|&room| room > 0) else {
            let least = message.len().min(overhead + 1);
            return Err(Error::option("limit", format!("must be at least {least} bytes for this fragment")));
        };
        let slices = message.chunks(room);
        let first = Piece {
            message: XxHash3_64::oneshot_with_seed(room as u64, &message),
            number: 0,
            count: slices.len() as u64,
            digest: Piece::digest_of(self),
        };
        (0..).zip(slices).map(|(number, slice)| self.pack_piece(Piece { number, ..first }.body(slice))).collect()
    }

    fn pack_piece(&self, body: Vec<u8>) -> Result<Bytes> {
        let piece = Parts {
            identifier: self.set().clone(),
            index: self.index(),
            count: self.count(),
            body: body.into(),
            attributes: Attributes::new(),
            frame: Some(Box::new(Frame { format: PIECE, ..Frame::default() })),
            provenance: self.provenance(),
        };
        Self::from(piece).pack()
    }
}
