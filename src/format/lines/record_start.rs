//! Finds the lines at which multi-line records begin.

use std::ops::Range;
use std::sync::Arc;

use regex_automata::meta::{Cache, Regex};
use regex_automata::util::syntax;
use regex_automata::{Input, meta};

use crate::error::{Error, Result};
use crate::simd::Offsets;
use crate::split::scanner::line_ends::{LineEnds, Newline};
use crate::split::scanner::{Scout, Window};

/// A regular expression that is searched for in each line, without its end. Lines need not be UTF-8.
#[derive(Clone, Debug)]
pub(crate) struct RecordStart {
    regex: Arc<Regex>,
    pub pattern: bytes::Bytes,
}

impl RecordStart {
    pub fn new(pattern: &str) -> Result<Self> {
        let mut builder = Regex::builder();
        builder.syntax(syntax::Config::new().utf8(false)).configure(meta::Config::new().utf8_empty(false));
        builder.build(pattern).map(|regex| Self { regex: Arc::new(regex), pattern: pattern.to_owned().into() }).map_err(
            |error| match error.syntax_error() {
                Some(syntax) => Error::option("record_start", syntax.to_string()),
                None => Error::option("record_start", "the regular expression is too large"),
            },
        )
    }
}

/// The regular expression with a cache of its own, for one thread.
pub(crate) struct Matcher {
    start: RecordStart,
    newline: Newline,
    cache: Cache,
}

impl Matcher {
    pub fn new(start: RecordStart, newline: Newline) -> Box<Self> {
        Box::new(Self { cache: start.regex.create_cache(), start, newline })
    }

    pub fn fresh(&self) -> Box<Self> {
        Self::new(self.start.clone(), self.newline)
    }

    #[inline]
    pub fn begins_record(&mut self, line: &[u8]) -> bool {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let text = line.strip_suffix(b"\r").filter(|_| self.newline == Newline::Any).unwrap_or(line);
        self.start.regex.search_half_with(&mut self.cache, &Input::new(text).earliest(true)).is_some()
    }
}

/// The lines of one chunk. Finding them needs no state, so a scout's work always counts.
pub(crate) struct ChunkLines {
    pub(super) line_ends: LineEnds,
    pub(super) matcher: Option<Box<Matcher>>,
    /// The starts of the lines that begin a record, of those that lie between two of the chunk's line ends.
    pub(super) record_starts: Offsets,
}

impl ChunkLines {
    #[inline]
    pub(super) fn new(line_ends: LineEnds, matcher: Option<Box<Matcher>>) -> Self {
        Self { line_ends, matcher, record_starts: Offsets::default() }
    }

    pub(super) fn fresh(&self) -> Self {
        Self::new(self.line_ends.fresh(), self.matcher.as_deref().map(Matcher::fresh))
    }
}

impl Scout for ChunkLines {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        self.line_ends.scan(window, chunk);
        let Some(matcher) = &mut self.matcher else { return };
        self.record_starts.truncate(0);
        let bytes = window.from(self.line_ends.searched.start);
        for line in self.line_ends.ends.as_slice().windows(2) {
            if matcher.begins_record(&bytes[line[0] as usize..line[1] as usize]) {
                self.record_starts.push(line[0]);
            }
        }
    }
}
