//! The lines of JSON Lines that do not parse, from when the splitter reports them until their turn among the records.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::Error;
use crate::record::summary::MOST_REASONS;
use crate::split::Json;

#[derive(Default)]
pub(in crate::record) struct BadLines {
    bytes: Vec<u8>,
    /// Each line's offset in the source, and its length.
    lines: VecDeque<(u64, usize)>,
    taken: usize,
    /// The errors of the first few.
    errors: VecDeque<Error>,
}

impl BadLines {
    /// The next line, if it starts before `offset`, and perhaps its error.
    pub fn next_before(&mut self, offset: u64) -> Option<(&[u8], Option<Error>)> {
        let &(_, len) = self.lines.front().filter(|(start, _)| *start < offset)?;
        self.lines.pop_front();
        self.taken += len;
        Some((&self.bytes[self.taken - len..self.taken], self.errors.pop_front()))
    }
}

#[derive(Clone, Default)]
pub(super) struct Inbox(Arc<Mutex<BadLines>>);

impl Inbox {
    /// The splitter, with its bad lines sent here.
    pub fn connect(&self, json: Json) -> Json {
        let inbox = self.clone();
        json.rejects(move |reject| {
            inbox.with(|bad| {
                bad.bytes.extend_from_slice(reject.bytes);
                bad.lines.push_back((reject.offset, reject.bytes.len()));
                bad.errors.extend(Some(reject.error).filter(|_| bad.lines.len() <= MOST_REASONS));
            });
            Ok(())
        })
    }

    pub fn is_empty(&self) -> bool {
        self.with(|bad| bad.lines.is_empty())
    }

    pub fn take(&self) -> BadLines {
        self.with(std::mem::take)
    }

    fn with<T>(&self, work: impl FnOnce(&mut BadLines) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
