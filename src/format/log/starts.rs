//! Tells the lines that start a log entry from those that go on with one, such as a stack trace.
//!
//! A line that the pattern does not match, and that is no part of a trace, starts an entry too. It then becomes a bad
//! record, so that a wrong pattern cannot hide lines.

use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;
use regex_automata::meta::Regex;

use super::grok::Grok;
use crate::format::lines::Matcher;
use crate::split::scanner::Newline;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The lines that open a stack trace, or a section of one, in Java, .NET, JavaScript, Python, Go, PHP, Ruby or Rust.
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x-u) \A (?:
        Caused\ by: | Suppressed: | Exception\ in\ thread | ---\ End\ of
        | Traceback\ \( | During\ handling\ of | The\ above\ exception
        | panic:\  | goroutine\ \d+\ \[ | [Ss]tack\ (?:back)?trace: | thread\ '[\ -~]*\ panicked\ at | [!-~]+\.rb:\d+:in\x20
        | (?: (?:[A-Za-z_][\w$]*\.)+ [A-Z][\w$]* | [\w$.]* (?:Exception|Error|Warning|Interrupt|Exit|Iteration) ) (?: :\ | :?[\r\n] | \z )
    )",
    )
});

/// A call in a trace.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?x-u) \A (?: \s+ (?:at|from)\  | at\ [\w$<>./]+ \ ?\( | \s* \.\.\.\ \d+\x20 | \#\d+\x20 )")
});

/// The lines of Go and Rust that are part of a trace, but would not open one.
static DETAIL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x-u) \A (?: [\w./*()\[\]-]+ \( [\ -~]* \) \s* \z | created\ by\  | exit\ status\  | \[signal\  | note:\ [\ -~]* RUST_BACKTRACE )",
    )
});

/// The line below the frames of Python, which names the exception.
static PYTHON_EXCEPTION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\A[\w.]+(?:: |\s*\z)"));

/// Where a line starts.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub offset: u64,
    /// The number of the line, from 1.
    pub line: u64,
}

/// The part of an entry that the last line was in.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// There is no entry yet.
    Nothing,
    FirstLine,
    /// The message of an exception, which may have several lines.
    Message,
    Frames,
    PythonFrames,
}

/// Is given each line in turn.
pub(super) struct Starts {
    grok: Arc<Grok>,
    record_start: Option<Box<Matcher>>,
    /// Whether `record_start` has matched a line. Until then, the usual rules hold.
    has_matched_start: bool,
    exception: Finder<'static>,
    part: Part,
    /// Lines that belong to an exception's message only if frames follow them.
    undecided: Vec<Position>,
    /// Lines that were taken as part of an entry, and have turned out to be entries of their own. They are in order.
    pub late_starts: Vec<Position>,
}

impl Starts {
    pub fn new(grok: Arc<Grok>) -> Self {
        let record_start = grok.record_start.clone().map(|start| Matcher::new(start, Newline::Any));
        let (exception, undecided, late_starts) = (Finder::new("Exception: "), Vec::new(), Vec::new());
        Self { grok, record_start, has_matched_start: false, exception, part: Part::Nothing, undecided, late_starts }
    }

    pub fn is_start(&mut self, line: &[u8], position: Position) -> bool {
        let is_marked = self.record_start.as_mut().is_some_and(|matcher| matcher.begins_record(line));
        self.has_matched_start |= is_marked;
        let is_start = match self.has_matched_start {
            true => is_marked,
            false => !line.trim_ascii().is_empty() && (self.part == Part::Nothing || !self.goes_on(line, position)),
        };
        if is_start {
            self.end_message();
            self.part = if self.exception.find(line).is_some() { Part::Message } else { Part::FirstLine };
        }
        is_start
    }

    /// No frames can follow the undecided lines any more.
    pub fn end_message(&mut self) {
        self.late_starts.append(&mut self.undecided);
    }

    /// Whether a line that is not blank belongs to the entry above it.
    fn goes_on(&mut self, line: &[u8], position: Position) -> bool {
        let is_indented = line[0].is_ascii_whitespace();
        let is_frame = (is_indented || b"a.#".contains(&line[0])) && FRAME.is_match(line);
        let is_heading = !is_indented && HEADING.is_match(line);
        if is_indented || is_frame || is_heading {
            if self.grok.matches_start(line) || unpadded(line).is_some_and(|line| self.grok.matches_start(line)) {
                return false;
            } else if is_frame && self.part != Part::PythonFrames {
                self.undecided.clear();
                self.part = Part::Frames;
            } else if is_heading {
                // Rust's message stands between `panicked at` and `stack backtrace:`.
                if line[1..].starts_with(b"tack ") {
                    self.undecided.clear();
                }
                self.end_message();
                self.part = if line.starts_with(b"Traceback") { Part::PythonFrames } else { Part::Message };
            }
            return true;
        }
        if self.part == Part::FirstLine || self.grok.matches(line) {
            return false;
        }
        match self.part {
            _ if DETAIL.is_match(line) => self.undecided.clear(),
            Part::PythonFrames if PYTHON_EXCEPTION.is_match(line) => self.part = Part::Frames,
            Part::Message => self.undecided.push(position),
            _ => return false,
        }
        true
    }
}

/// The line without its spaces, if they may only align a number or a level, as in ` INFO`.
fn unpadded(line: &[u8]) -> Option<&[u8]> {
    let rest = &line[line.iter().position(|&byte| byte != b' ').filter(|&spaces| spaces > 0)?..];
    matches!(rest, [b'0'..=b'9', ..] | [b'A'..=b'Z', b'A'..=b'Z', ..]).then_some(rest)
}
