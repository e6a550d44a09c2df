//! Edits of lines and rows, under a header that each fragment repeats and the content has once.

use bytes::{Buf, Bytes};

use super::Lines;
use crate::error::Result;
use crate::fragment::shape::{Shape, line_end, starts_as_utf16};
use crate::fragment::{Editor, Fragment, Part, Resplitter, SplitOptions, Syntax, Wrapper, flags_of};
use crate::merge::edit::{decoded, emptied, misfit, quoted, to_check};
use crate::merge::join::as_neighbours;
use crate::split::scanner::{Newline, UTF8_MARK};
use crate::split::{Scanned, item_finder};

const TRIMS: u8 = 1;
const ONLY_LF_ENDS_LINES: u8 = 1 << 1;
const HAS_RECORD_START: u8 = 1 << 2;

pub(super) fn flags(trim: bool, newline: Newline, has_record_start: bool) -> u8 {
    flags_of([(TRIMS, trim), (ONLY_LF_ENDS_LINES, newline == Newline::Lf), (HAS_RECORD_START, has_record_start)])
}

/// What tells lines and CSV apart.
pub(crate) trait RowSyntax: Send {
    /// Whether a line's own end can be in the gap after it.
    const CAN_BE_TRIMMED: bool;

    /// The header of `wrapper`, as the first gap has it.
    fn header(wrapper: &Wrapper) -> Bytes;

    /// The header and the body of an edit, where `unwrap` has left them in one piece. `is_first` is for the first
    /// fragment that is not skipped.
    fn parse(&mut self, whole: Bytes, _shape: Shape, _is_first: bool, _wrapper: &Wrapper) -> Result<(Bytes, Bytes)> {
        Ok((Bytes::new(), whole))
    }

    /// Whether a CR on its own ends a line.
    fn ends_at_cr(&self) -> bool {
        true
    }

    /// What splits rows that stand under `header`.
    fn resplitter(&self, header: &[u8], wrapper: &Wrapper) -> Result<Resplitter>;

    /// How `header` differs from `agreed` in more than its spelling.
    fn difference(&self, header: &[u8], agreed: &[u8], wrapper: &Wrapper) -> Option<String>;
}

pub(crate) struct Headed<R> {
    rows: R,
    knows_options: bool,
    /// The header of the first fragment that was not skipped, which every other must have too.
    agreed: Option<Bytes>,
    is_header_changed: bool,
    /// The gaps up to that fragment. The first has the source's header.
    held: Vec<Bytes>,
    /// Whether the last line's own end is gone or given already, should the next gap begin with it.
    drops_line_end: bool,
}

impl<R: RowSyntax> Headed<R> {
    pub fn new(rows: R, options: &SplitOptions) -> Self {
        let knows_options = options.flags.is_some();
        Self { rows, knows_options, agreed: None, is_header_changed: false, held: Vec::new(), drops_line_end: false }
    }

    fn take_gap(&mut self, mut gap: Bytes, out: &mut Vec<Bytes>) {
        if std::mem::take(&mut self.drops_line_end) {
            gap.advance(if gap.starts_with(b"\r\n") { 2 } else { line_end(&gap[..gap.len().min(1)]).len() });
        }
        if self.agreed.is_some() {
            out.push(gap);
        } else if !gap.is_empty() {
            // A copy, since a slice would keep its whole table in memory while every fragment is skipped.
            self.held.push(Bytes::copy_from_slice(&gap));
        }
    }

    /// `edited` is `None` for the header as it was split.
    fn agree(&mut self, edited: Option<Bytes>, wrapper: &Wrapper, out: &mut Vec<Bytes>) -> Result<()> {
        if self.agreed.is_some() && (edited == self.agreed || (edited.is_none() && !self.is_header_changed)) {
            return Ok(());
        }
        let original = R::header(wrapper);
        let header = edited.unwrap_or_else(|| original.clone());
        if let Some(agreed) = &self.agreed {
            return self.rows.difference(&header, agreed, wrapper).map_or(Ok(()), |difference| {
                Err(misfit(format!("its header differs from that of the fragments before it: {difference}"))
                    .with_hint("an edited fragment keeps its header; a change to the header must be in every fragment"))
            });
        }
        self.is_header_changed = self.rows.difference(&header, &original, wrapper).is_some();
        let mut held = std::mem::take(&mut self.held).into_iter();
        if self.is_header_changed {
            let first = held.next().unwrap_or_default();
            let at =
                memchr::memmem::rfind(&first, &original).ok_or_else(|| misfit("the source's header is missing"))?;
            let closing = if line_end(&header).is_empty() { line_end(&original) } else { b"" };
            out.extend([first.slice(..at), header.clone(), closing.into(), first.slice(at + original.len()..)]);
        }
        out.extend(held);
        self.agreed = Some(header);
        Ok(())
    }
}

impl<R: RowSyntax> Editor for Headed<R> {
    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        self.take_gap(gap, out);
        match part {
            Part::Unchanged(body) => {
                self.agree(None, wrapper, out)?;
                out.push(body);
            }
            Part::Edited { body, header, shape } => {
                let (header, body) = match header {
                    Some(header) => (header, body),
                    None => self.rows.parse(body, shape, self.agreed.is_none(), wrapper)?,
                };
                self.agree(Some(header), wrapper, out)?;
                let ends_in_cr = body.ends_with(b"\r");
                let is_closed = body.is_empty() || body.ends_with(b"\n") || (ends_in_cr && self.rows.ends_at_cr());
                self.drops_line_end = is_closed && shape.line_end().is_empty();
                let lost: &[u8] = match shape.line_end() {
                    // A tool that drops a final newline leaves the CR of a CRLF.
                    [.., b'\n'] if ends_in_cr => b"\n",
                    _ if is_closed => b"",
                    end => end,
                };
                out.push(if lost.is_empty() { body } else { [&body, lost].concat().into() });
            }
            Part::Skipped => self.drops_line_end = R::CAN_BE_TRIMMED,
        }
        Ok(())
    }

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) -> Result<()> {
        self.take_gap(gap, out);
        out.append(&mut self.held);
        Ok(())
    }

    fn has_resplitter(&self) -> bool {
        self.knows_options
    }

    fn resplitter(&self, wrapper: &Wrapper) -> Result<Option<Resplitter>> {
        self.agreed.as_ref().map(|header| self.rows.resplitter(header, wrapper)).transpose()
    }
}

/// The rows under the first fragment's header. A row that lacks its line end gets one, unless it is the last.
pub(crate) fn join(fragments: &[Fragment]) -> Result<Vec<Bytes>> {
    let first = &fragments[0];
    let own_ends = [first.shape().line_end(), line_end(&first.wrapper().prefix)];
    let usual_end = own_ends.into_iter().find(|end| !end.is_empty()).unwrap_or(b"\n");
    let seam = |position: usize, fragment: &Fragment| {
        let (gap, shape) =
            (if position == 0 { first.wrapper().prefix.clone() } else { Bytes::new() }, fragment.shape());
        let is_open = shape.line_end().is_empty() && position + 1 < fragments.len();
        (gap, if is_open { shape.with_line_end(usual_end) } else { shape })
    };
    as_neighbours(fragments, seam, Bytes::new())
}

/// The most bytes that [`join`] adds for a fragment.
pub(crate) fn join_overhead(fragment: &Fragment) -> usize {
    if fragment.body().ends_with(b"\n") { 0 } else { b"\r\n".len() }
}

pub(crate) struct TextLines {
    options: SplitOptions,
    /// The number of header lines in the first edited fragment, where a prefix marks them.
    marked_lines: Option<usize>,
}

impl TextLines {
    pub fn new(options: &SplitOptions) -> Self {
        Self { options: options.clone(), marked_lines: None }
    }

    /// The lines of `text`, with their ends.
    fn lines<'a>(&self, mut text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let other_end = if self.ends_at_cr() { b'\r' } else { b'\n' };
        std::iter::from_fn(move || {
            let end = memchr::memchr2(b'\n', other_end, text);
            let len = end.map_or(text.len(), |at| at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 });
            text.split_off(..len).filter(|line| !line.is_empty())
        })
    }

    /// Only the first fragment tells how many lines a prefix marks, since a later body may start with such a line.
    fn header_lines(&mut self, whole: &[u8], is_first: bool, wrapper: &Wrapper) -> Result<usize> {
        let (header, original) = (&wrapper.prefix[..], self.lines(&wrapper.prefix).count());
        let Syntax::HeaderPrefix(len) = wrapper.syntax else { return Ok(original) };
        let (kept, rest) = whole.strip_prefix(header).map_or((0, whole), |rest| (original, rest));
        if !is_first {
            return Ok(self.marked_lines.unwrap_or(original).max(kept));
        }
        match kept + self.lines(rest).take_while(|line| line.starts_with(&header[..len as usize])).count() {
            0 if !whole.is_empty() => Err(misfit("it has no header lines")),
            found => Ok(*self.marked_lines.insert(found.max(1))),
        }
    }
}

impl RowSyntax for TextLines {
    const CAN_BE_TRIMMED: bool = true;

    fn header(wrapper: &Wrapper) -> Bytes {
        wrapper.prefix.clone()
    }

    fn parse(&mut self, mut whole: Bytes, shape: Shape, is_first: bool, wrapper: &Wrapper) -> Result<(Bytes, Bytes)> {
        let prefix = &wrapper.prefix;
        // Under a header that ends in CR, a body that starts with LF would pass for the rest of a CRLF.
        if shape.is_flagged() && prefix.ends_with(b"\r") && whole.starts_with(prefix) {
            return Ok((whole.split_to(prefix.len()), whole));
        }
        let begins_with_own_mark = if prefix.is_empty() { shape.is_marked() } else { whole.starts_with(prefix) };
        if !begins_with_own_mark {
            if starts_as_utf16(&whole) {
                whole = decoded(&Lines::new().batch(u64::MAX).split(&to_check(whole))?);
            }
            whole.advance(if whole.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 });
        }
        let wanted = self.header_lines(&whole, is_first, wrapper)?;
        let (found, len) =
            self.lines(&whole).take(wanted).fold((0, 0), |(found, len), line| (found + 1, len + line.len()));
        match found {
            _ if found == wanted => Ok((whole.split_to(len), whole)),
            0 => Err(emptied()),
            _ => Err(misfit(format!("it has {found} of {wanted} header lines"))),
        }
    }

    fn ends_at_cr(&self) -> bool {
        !self.options.has(ONLY_LF_ENDS_LINES)
    }

    fn resplitter(&self, header: &[u8], wrapper: &Wrapper) -> Result<Resplitter> {
        let newline = if self.ends_at_cr() { Newline::Any } else { Newline::Lf };
        let mut lines = Lines::new().newline(newline).trim(self.options.has(TRIMS));
        if self.options.has(HAS_RECORD_START) {
            lines = lines.record_start(&String::from_utf8_lossy(&self.options.pattern))?;
        }
        lines = match wrapper.syntax {
            Syntax::HeaderPrefix(len @ 1..) if header.starts_with(&wrapper.prefix[..len as usize]) => {
                lines.header_prefix(&wrapper.prefix[..len as usize])
            }
            _ => lines.header_lines(self.lines(header).count() as u64),
        };
        Ok(Resplitter { items: item_finder(lines.setup(None)?), lead: None, starts_at_item: !self.options.has(TRIMS) })
    }

    fn difference(&self, header: &[u8], agreed: &[u8], _: &Wrapper) -> Option<String> {
        let text = |line: &[u8]| line[..line.len() - line_end(line).len()].to_vec();
        let pairs = self.lines(header).map(text).zip(self.lines(agreed).map(text));
        let Some((number, (line, other))) = (1..).zip(pairs).find(|(_, (line, other))| line != other) else {
            let [count, expected] = [header, agreed].map(|header| self.lines(header).count());
            return (count != expected).then(|| format!("it has {count} lines, not {expected}"));
        };
        Some(format!("line {number} is {}, not {}", quoted(&line), quoted(&other)))
    }
}
