//! Takes gaps and fragments in order, and gives the content that they were cut from, with its edits and skips.
//!
//! Every way of restoring ends here: `merge`, the defragmenter, a `Restorer`, a folder and `map`.

use std::ops::Range;

use bytes::{Bytes, BytesMut};

use super::resplit::{Refusal, ResplitCheck};
use crate::content::Encoding;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Editor, Part, Table, Verbatim, Wrapper};
use crate::interrupt;
use crate::output::Sink;

/// The most UTF-8 that is encoded in one step.
const ENCODING_STEP: usize = 256 << 10;
/// The editor is asked to let go of a gap that comes in pieces, once it is this long.
const LONG_GAP: usize = 4 << 20;

/// Which fragment an error is about.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub index: u64,
    /// Of its body in the source.
    pub offset: u64,
}

/// Restores one set, in flat memory.
pub(crate) struct Splicer<S> {
    editor: Box<dyn Editor>,
    check: Check,
    encoding: Encoding,
    /// The start of the next gap, and the length at which the editor is next asked to take some of it.
    open_gap: BytesMut,
    long_gap: usize,
    /// What the editor has given, and the sink has not taken yet.
    ready: Vec<Bytes>,
    /// The fragment that the last error was about. An edit may prove wrong only when a later fragment comes.
    pub culprit: Option<Place>,
    /// Whether the fragments were never neighbours, so that an unchanged one can be at fault too.
    is_join: bool,
    pub sink: S,
}

enum Check {
    /// No body has come yet. These are the content so far, and the last fragment that was skipped.
    Waiting(Vec<Bytes>, Option<Place>),
    Running(Box<ResplitCheck>),
    Off,
}

impl<S: Sink> Splicer<S> {
    pub fn new(editor: Box<dyn Editor>, encoding: Encoding, sink: S) -> Self {
        Self {
            check: if editor.has_resplitter() { Check::Waiting(Vec::new(), None) } else { Check::Off },
            editor,
            encoding,
            open_gap: BytesMut::new(),
            long_gap: LONG_GAP,
            ready: Vec::new(),
            culprit: None,
            is_join: false,
            sink,
        }
    }

    /// For a set in which nothing is edited or skipped.
    pub fn unedited(encoding: Encoding, sink: S) -> Self {
        Self::new(Box::new(Verbatim), encoding, sink)
    }

    /// For fragments from anywhere, with gaps that the caller makes up.
    pub fn joining(editor: Box<dyn Editor>, sink: S) -> Self {
        Self { is_join: true, ..Self::new(editor, Encoding::Unchanged, sink) }
    }

    /// Adds the next fragment, with the gap before it. `part` is an error if the edit has failed its own check.
    #[inline]
    pub fn push(&mut self, place: Place, gap: Bytes, wrapper: &Wrapper, part: Result<Part>) -> Result<()> {
        let part = part.map_err(|error| self.blame(place, "edited ", error))?;
        let (is_edited, is_skipped) = (matches!(part, Part::Edited { .. }), matches!(part, Part::Skipped));
        let kind = if is_edited && !self.is_join { "edited " } else { "" };
        let gap = self.close_gap(gap);
        let pushed = self.editor.push(gap, wrapper, part, &mut self.ready);
        pushed.map_err(|error| self.blame(place, kind, error))?;
        if !matches!(self.check, Check::Off) {
            self.check_fragment(place, wrapper, is_edited, is_skipped)?;
        }
        self.pass_on().map_err(|error| self.blame(place, kind, error))
    }

    /// Adds unchanged rows with their gaps, in as few slices as the editor allows.
    pub fn push_rows(&mut self, table: &Table, rows: Range<usize>) -> Result<()> {
        let mut start = rows.start;
        while start < rows.end {
            // The last row goes alone, as what follows may depend on it.
            let end = if self.editor.reads_every_gap() { start + 1 } else { (start + 1).max(rows.end - 1) };
            let bodies = table.bytes.slice(table.body(start).start..table.body(end - 1).end);
            self.push_row(table, start, Ok(Part::Unchanged(bodies)))?;
            start = end;
        }
        Ok(())
    }

    /// Adds what has become of a row, with the gap before it.
    #[inline]
    pub fn push_row(&mut self, table: &Table, row: usize, part: Result<Part>) -> Result<()> {
        let place = Place { index: table.first_index + row as u64, offset: table.rows.bodies.start(row) };
        self.push(place, table.bytes.slice(table.gap(row)), table.wrapper(row), part)
    }

    /// Adds a piece of the gap before the next fragment, or before the end.
    pub fn push_gap(&mut self, piece: &[u8]) -> Result<()> {
        for piece in piece.chunks(LONG_GAP) {
            self.open_gap.extend_from_slice(piece);
            if self.open_gap.len() < self.long_gap {
                continue;
            }
            let mut gap = std::mem::take(&mut self.open_gap).freeze();
            let tail = gap.split_off(gap.len() - unfinished_character(&gap, self.encoding));
            self.editor.pass(&mut gap, &mut self.ready)?;
            // Asking again only when the rest has doubled keeps the time linear for an editor that takes nothing.
            self.long_gap = LONG_GAP.max(2 * gap.len());
            self.open_gap = BytesMut::from(&gap[..]);
            self.open_gap.extend_from_slice(&tail);
            self.check_gaps(self.ready.len())?;
            self.pass_on()?;
        }
        Ok(())
    }

    /// Whether an error can be about an earlier fragment than the one that is pushed.
    pub fn checks_neighbours(&self) -> bool {
        !matches!(self.check, Check::Off)
    }

    /// Brings the check of the content up to date, so that an error comes as early as it can.
    pub fn catch_up(&mut self) -> Result<()> {
        self.run_check(|check, _| check.scan())
    }

    /// Adds the gap after the last fragment.
    pub fn finish(&mut self, gap: Bytes) -> Result<()> {
        let gap = self.close_gap(gap);
        self.editor.finish(gap, &mut self.ready)?;
        self.check_gaps(self.ready.len())?;
        self.run_check(|check, _| check.finish())?;
        self.pass_on()
    }

    #[inline]
    fn close_gap(&mut self, end: Bytes) -> Bytes {
        if self.open_gap.is_empty() {
            return end;
        }
        self.long_gap = LONG_GAP;
        self.open_gap.extend_from_slice(&end);
        std::mem::take(&mut self.open_gap).freeze()
    }

    fn check_fragment(&mut self, place: Place, wrapper: &Wrapper, is_edited: bool, is_skipped: bool) -> Result<()> {
        self.check_gaps(self.ready.len().saturating_sub(usize::from(!is_skipped)))?;
        if is_edited || is_skipped || self.is_join {
            match &mut self.check {
                Check::Waiting(_, last_change) => *last_change = Some(place),
                Check::Running(check) => check.note_change(place),
                Check::Off => {}
            }
        }
        if is_skipped {
            return Ok(());
        }
        if let Check::Waiting(lead, last_change) = &self.check {
            self.check = match self.editor.resplitter(wrapper)? {
                Some(resplitter) => Check::Running(Box::new(ResplitCheck::new(resplitter, lead, *last_change))),
                None => Check::Off,
            };
        }
        self.run_check(|check, ready| check.body(place, is_edited, ready.last().map_or(&[], |body| body)))
    }

    /// Gives the check the first `count` of the slices that are ready.
    fn check_gaps(&mut self, count: usize) -> Result<()> {
        if let Check::Waiting(lead, _) = &mut self.check {
            lead.extend(self.ready[..count].iter().filter(|gap| !gap.is_empty()).cloned());
        }
        self.run_check(|check, ready| ready[..count].iter().try_for_each(|gap| check.gap(gap)))
    }

    #[inline]
    fn run_check(&mut self, step: impl FnOnce(&mut ResplitCheck, &[Bytes]) -> Result<(), Refusal>) -> Result<()> {
        let Check::Running(check) = &mut self.check else { return Ok(()) };
        match step(check, &self.ready) {
            Ok(()) => Ok(()),
            Err((error, Some(culprit))) => Err(self.blame(culprit, if self.is_join { "" } else { "edited " }, error)),
            Err((error, None)) if error.kind() == ErrorKind::Interrupted => Err(error),
            // The fragments were not the items of their source to begin with, as one that is made by hand need not be.
            Err((_, None)) => {
                self.check = Check::Off;
                Ok(())
            }
        }
    }

    #[inline]
    fn pass_on(&mut self) -> Result<()> {
        self.ready.drain(..).try_for_each(|bytes| match self.encoding {
            Encoding::Unchanged => self.sink.put(bytes),
            Encoding::Utf16Le => put_utf16(&bytes, u16::to_le_bytes, &mut self.sink),
            Encoding::Utf16Be => put_utf16(&bytes, u16::to_be_bytes, &mut self.sink),
        })
    }

    #[cold]
    fn blame(&mut self, place: Place, kind: &str, error: Error) -> Error {
        if !matches!(error.kind(), ErrorKind::Io | ErrorKind::Interrupted) {
            self.culprit = Some(place);
        }
        name_fragment(place.index, kind, error)
    }
}

/// The number of bytes at the end of `text` that must wait for the rest of their character before it is encoded.
fn unfinished_character(text: &[u8], encoding: Encoding) -> usize {
    let last_start = text.iter().rev().take(4).position(|&byte| byte & 0xC0 != 0x80);
    last_start.filter(|_| encoding != Encoding::Unchanged).map_or(0, |continuations| continuations + 1)
}

fn put_utf16(mut utf8: &[u8], unit: impl Fn(u16) -> [u8; 2], sink: &mut impl Sink) -> Result<()> {
    while !utf8.is_empty() {
        interrupt::check()?;
        let cut = utf8.iter().skip(ENCODING_STEP).take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count();
        let (step, rest) = utf8.split_at(utf8.len().min(ENCODING_STEP + cut));
        // A copy, since a `str` must stay valid and mapped bytes may change.
        let text = String::from_utf8(step.to_vec())
            .map_err(|_| Error::new(ErrorKind::Merge, "it is not UTF-8, so it cannot go back into UTF-16"))?;
        let mut encoded = Vec::with_capacity(2 * text.len());
        text.encode_utf16().for_each(|code| encoded.extend_from_slice(&unit(code)));
        sink.put(encoded.into())?;
        utf8 = rest;
    }
    Ok(())
}

/// Names the fragment in an error. The place of a syntax error is within the edited fragment.
pub(crate) fn name_fragment(index: u64, kind: &str, error: Error) -> Error {
    if matches!(error.kind(), ErrorKind::Io | ErrorKind::Interrupted) {
        return error;
    }
    // A splitter's hints are about its options, which cannot be changed here.
    let error = if error.kind() == ErrorKind::Merge { error } else { error.without_hint() };
    error.with_kind(ErrorKind::Merge).prefixed(format!("{kind}fragment {index}: "))
}
