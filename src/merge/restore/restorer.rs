//! Takes gaps and fragments in order, and gives the content that they were cut from.

use bytes::Bytes;

use super::sink::Sink;
use crate::attributes::Attributes;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Edit, Encoding, Format, Fragment, Wrapper};

/// What became of a fragment.
#[derive(Clone, Debug)]
pub(crate) enum Part {
    /// The body as it was split, without its wrapper.
    Unchanged(Bytes),
    /// The whole new fragment, and the [`line_end`] of the body that it replaces.
    Replaced {
        whole: Bytes,
        line_end: &'static [u8],
    },
    Skipped,
}

/// The line end that closes `bytes`, or nothing.
pub(crate) fn line_end(bytes: &[u8]) -> &'static [u8] {
    match bytes {
        [.., b'\r', b'\n'] => b"\r\n",
        [.., b'\n'] => b"\n",
        [.., b'\r'] => b"\r",
        _ => b"",
    }
}

/// Restores one set, in flat memory.
pub(crate) struct Restorer<S> {
    format: Format,
    encoding: Encoding,
    sink: S,
}

impl<S: Sink> Restorer<S> {
    pub fn new(format: Format, encoding: Encoding, sink: S) -> Self {
        Self { format, encoding, sink }
    }

    /// Adds the next fragment, with the whole gap before it. `index` is for errors.
    pub fn push(&mut self, index: u64, gap: Bytes, wrapper: &Wrapper, part: Part) -> Result<()> {
        self.put(gap)?;
        match part {
            Part::Unchanged(body) => self.put(body),
            Part::Replaced { whole, .. } if self.format == Format::Bytes && wrapper.len() == 0 => self.put(whole),
            _ => Err(Error::new(ErrorKind::Unsupported, format!("fragment {index} is edited"))),
        }
    }

    /// Adds the gap after the last fragment.
    pub fn finish(mut self, gap: Bytes) -> Result<S> {
        self.put(gap)?;
        Ok(self.sink)
    }

    fn put(&mut self, bytes: Bytes) -> Result<()> {
        let unit = match self.encoding {
            Encoding::Unchanged => return self.sink.put(bytes),
            Encoding::Utf16Le => u16::to_le_bytes,
            Encoding::Utf16Be => u16::to_be_bytes,
        };
        let text = str::from_utf8(&bytes).map_err(|_| Error::new(ErrorKind::Merge, "not UTF-8"))?;
        self.sink.put(text.encode_utf16().flat_map(unit).collect())
    }
}

/// The content of restorable rows, in as few slices as their tables allow.
pub(super) fn spans(rows: &[Fragment]) -> impl Iterator<Item = Bytes> {
    let follows = |a: &Fragment, b: &Fragment| {
        a.row()
            .zip(b.row())
            .is_some_and(|((one, row), (other, next))| std::sync::Arc::ptr_eq(one, other) && row + 1 == next)
    };
    rows.chunk_by(follows).filter_map(|run| {
        let (table, first) = run[0].row()?;
        let next = first + run.len();
        let end = if next == table.len() { table.bytes.len() } else { table.gap(next).start };
        Some(table.bytes.slice(table.gap(first).start..end)).filter(|span| !span.is_empty())
    })
}

pub(super) fn restore(fragments: &[Fragment]) -> Result<Vec<Bytes>> {
    let first = fragments[0].parts().frame.clone().unwrap_or_default();
    let mut restorer = Restorer::new(first.format, first.encoding, Vec::new());
    let mut after = Bytes::new();
    for fragment in fragments {
        let parts = fragment.parts();
        let frame = parts.frame.clone().unwrap_or_default();
        if frame.gaps.is_none() && parts.attributes.get(Attributes::FORMAT).is_some() {
            return Err(Error::new(ErrorKind::Merge, format!("fragment {} came without its gaps", parts.index)));
        }
        let gaps = frame.gaps.unwrap_or_default();
        let part = match frame.edit {
            None => Part::Unchanged(parts.body.clone()),
            Some(Edit::Replaced(whole)) => Part::Replaced { whole, line_end: line_end(&parts.body) },
            Some(Edit::Skipped) => Part::Skipped,
        };
        restorer.push(parts.index, gaps.before, &frame.wrapper, part)?;
        after = gaps.after;
    }
    restorer.finish(after)
}
