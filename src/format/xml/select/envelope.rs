//! A document without its items, which a first pass records so that each fragment can be wrapped in it.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use crate::error::{Error, Result, message};
use crate::split::scanner::Window;

/// Where a run of items was taken out of `text`.
struct Hole {
    at: usize,
    document: Range<usize>,
}

/// What the first pass leaves for the second.
#[derive(Clone, Default)]
pub(crate) struct Recording(Arc<Mutex<(Vec<u8>, Vec<Hole>)>>);

impl Recording {
    pub fn envelopes(&self) -> Envelopes {
        let (text, holes) = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        Envelopes { text: text.into(), holes: holes.into_iter() }
    }
}

pub(crate) struct Envelopes {
    text: Bytes,
    holes: std::vec::IntoIter<Hole>,
}

impl Envelopes {
    /// What goes before and after the next run, which starts at `offset`.
    pub(crate) fn next(&mut self, offset: u64) -> Result<(Bytes, Bytes)> {
        let hole =
            self.holes.next().ok_or_else(|| Error::format(offset, "the input changed between its two readings"))?;
        Ok((self.text.slice(hole.document.start..hole.at), self.text.slice(hole.at..hole.document.end)))
    }
}

pub(crate) struct Recorder {
    recording: Recording,
    text: Vec<u8>,
    holes: Vec<Hole>,
    /// The number of holes in the documents that have ended.
    closed_holes: usize,
    document_start: usize,
    /// The content before this has been copied or passed over.
    pub(crate) passed: u64,
    limit: u64,
}

impl Recorder {
    /// A recorder that refuses to hold more than `limit` bytes.
    pub fn new(recording: Recording, limit: u64) -> Self {
        Self { recording, text: Vec::new(), holes: Vec::new(), closed_holes: 0, document_start: 0, passed: 0, limit }
    }

    fn copy(&mut self, window: Window, until: u64) -> Result<()> {
        if self.text.len() as u64 + (until - self.passed) > self.limit {
            let problem = message!("the envelope is longer than `max_item`, {} bytes", self.limit);
            return Err(Error::limit(self.passed, problem)
                .with_hint(message!("without `envelope`, a batch gets only its ancestors")));
        }
        self.text.extend(window.get(self.passed..until));
        self.passed = until;
        Ok(())
    }

    /// Puts `text` in the place of the content up to `until`.
    pub(crate) fn replace(&mut self, until: u64, text: &[u8]) {
        self.text.extend(text);
        self.passed = until;
    }

    pub(crate) fn begin_run(&mut self, window: Window, offset: u64) -> Result<()> {
        self.copy(window, offset)?;
        self.holes.push(Hole { at: self.text.len(), document: self.document_start..self.document_start });
        Ok(())
    }

    pub(crate) fn end_document(&mut self, window: Window, offset: u64) -> Result<()> {
        if self.holes.len() == self.closed_holes {
            self.text.truncate(self.document_start);
            self.passed = offset;
        } else {
            self.copy(window, offset)?;
        }
        for hole in &mut self.holes[self.closed_holes..] {
            hole.document.end = self.text.len();
        }
        self.closed_holes = self.holes.len();
        self.document_start = self.text.len();
        Ok(())
    }

    pub(crate) fn finish(&mut self) {
        let recorded = (std::mem::take(&mut self.text), std::mem::take(&mut self.holes));
        *self.recording.0.lock().unwrap_or_else(PoisonError::into_inner) = recorded;
    }
}
