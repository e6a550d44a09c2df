//! Takes gaps and fragments in order, and gives the content that they were cut from, with its edits and skips.

use bytes::Bytes;

use crate::content::Encoding;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Editor, Format, Part, Wrapper};
use crate::interrupt;
use crate::output::Sink;

/// The most UTF-8 that is encoded in one step.
const ENCODING_STEP: usize = 256 << 10;

/// Restores one set, in flat memory.
pub(crate) struct Restorer<S> {
    editor: Box<dyn Editor>,
    encoding: Encoding,
    /// What the editor has given, and the sink has not taken yet.
    ready: Vec<Bytes>,
    sink: S,
}

impl<S: Sink> Restorer<S> {
    pub fn new(format: Format, encoding: Encoding, sink: S) -> Self {
        Self { editor: format.rules().editor(), encoding, ready: Vec::new(), sink }
    }

    /// Shows the gaps ahead of the fragments. Edits need that, and nothing else does.
    pub fn preview(&mut self, mut gaps: impl Iterator<Item = Bytes>) {
        self.editor.preview(&mut gaps);
    }

    /// As [`Editor::reads_every_gap`].
    pub fn reads_every_gap(&self) -> bool {
        self.editor.reads_every_gap()
    }

    /// Adds the next fragment, with the whole gap before it. `index` is for errors.
    pub fn push(&mut self, index: u64, gap: Bytes, wrapper: &Wrapper, part: Part) -> Result<()> {
        let is_edited = !matches!(part, Part::Unchanged(_));
        if is_edited {
            interrupt::check()?;
        }
        self.editor.push(gap, wrapper, part, &mut self.ready).map_err(|error| blame(index, is_edited, error))?;
        self.pass_on().map_err(|error| blame(index, is_edited, error))
    }

    /// Adds the gap after the last fragment.
    pub fn finish(mut self, gap: Bytes) -> Result<S> {
        self.editor.finish(gap, &mut self.ready);
        self.pass_on()?;
        Ok(self.sink)
    }

    fn pass_on(&mut self) -> Result<()> {
        self.ready.drain(..).try_for_each(|bytes| match self.encoding {
            Encoding::Unchanged => self.sink.put(bytes),
            Encoding::Utf16Le => put_utf16(&bytes, u16::to_le_bytes, &mut self.sink),
            Encoding::Utf16Be => put_utf16(&bytes, u16::to_be_bytes, &mut self.sink),
        })
    }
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

/// Names the fragment. The place of a syntax error is within the edited fragment.
fn blame(index: u64, is_edited: bool, error: Error) -> Error {
    if matches!(error.kind(), ErrorKind::Io | ErrorKind::Interrupted) {
        return error;
    }
    let edited = if is_edited { "edited " } else { "" };
    let mut named = Error::new(ErrorKind::Merge, format!("{edited}fragment {index}: {}", error.message()));
    if let Some(offset) = error.offset() {
        named = named.at(offset);
    }
    if let Some((line, column)) = error.line().zip(error.column()) {
        named = named.on_line(line, column);
    }
    // A splitter's hints are about its options, which cannot be changed here.
    match error.hint() {
        Some(hint) if error.kind() == ErrorKind::Merge => named.with_hint(hint),
        _ => named,
    }
}
