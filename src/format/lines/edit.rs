//! Edits of lines and rows, under a header that each fragment repeats and the content has once.

use bytes::{Buf, Bytes};

use super::Lines;
use crate::error::Result;
use crate::fragment::shape::{Shape, line_end, starts_as_utf16};
use crate::fragment::{Editor, Part, Syntax, Wrapper};
use crate::merge::edit::{decoded, emptied, misfit, quoted, to_check};
use crate::split::scanner::UTF8_MARK;

/// What tells lines and CSV apart.
pub(crate) trait Rows: Default + Send {
    /// Whether a line's own end can be in the gap after it.
    const CAN_BE_TRIMMED: bool;

    /// The header of `wrapper`, as the first gap has it.
    fn header(wrapper: &Wrapper) -> Bytes;

    /// The header and the body of an edited fragment. `is_first` is for the first that is not skipped.
    fn parse(&mut self, whole: Bytes, shape: Shape, is_first: bool, wrapper: &Wrapper) -> Result<(Bytes, Bytes)>;

    /// How `header` differs from `agreed` in more than its spelling.
    fn difference(header: &[u8], agreed: &[u8], wrapper: &Wrapper) -> Option<String>;
}

#[derive(Default)]
pub(crate) struct Headed<R> {
    rows: R,
    /// The header of the first fragment that was not skipped, which every other must have too.
    agreed: Option<Bytes>,
    is_header_changed: bool,
    /// The gaps up to that fragment. The first has the source's header.
    held: Vec<Bytes>,
    /// Whether the last line's own end is gone or given already, should the next gap begin with it.
    drops_line_end: bool,
}

impl<R: Rows> Headed<R> {
    fn take_gap(&mut self, mut gap: Bytes, out: &mut Vec<Bytes>) {
        if std::mem::take(&mut self.drops_line_end) {
            gap.advance(if gap.starts_with(b"\r\n") { 2 } else { line_end(&gap[..gap.len().min(1)]).len() });
        }
        if self.agreed.is_some() {
            out.push(gap);
        } else if !gap.is_empty() {
            self.held.push(gap);
        }
    }

    /// `edited` is `None` for the header as it was split.
    fn agree(&mut self, edited: Option<Bytes>, wrapper: &Wrapper, out: &mut Vec<Bytes>) -> Result<()> {
        if edited.is_none() && self.agreed.is_some() && !self.is_header_changed {
            return Ok(());
        }
        let original = R::header(wrapper);
        let header = edited.unwrap_or_else(|| original.clone());
        if let Some(agreed) = &self.agreed {
            return R::difference(&header, agreed, wrapper).map_or(Ok(()), |difference| {
                Err(misfit(format!("its header differs from that of the fragments before it: {difference}"))
                    .with_hint("an edited fragment keeps its header; a change to the header must be in every fragment"))
            });
        }
        self.is_header_changed = R::difference(&header, &original, wrapper).is_some();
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

impl<R: Rows> Editor for Headed<R> {
    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        self.take_gap(gap, out);
        match part {
            Part::Unchanged(body) => {
                self.agree(None, wrapper, out)?;
                out.push(body);
            }
            Part::Edited { whole, shape } => {
                let (header, body) = self.rows.parse(whole, shape, self.agreed.is_none(), wrapper)?;
                self.agree(Some(header), wrapper, out)?;
                let is_closed = body.is_empty() || !line_end(&body).is_empty();
                self.drops_line_end = is_closed && shape.line_end().is_empty();
                let lost = match (line_end(&body), shape.line_end()) {
                    // A tool that drops a final newline leaves the CR of a CRLF.
                    (b"\r", [.., b'\n']) => &b"\n"[..],
                    _ if is_closed => b"",
                    (_, end) => end,
                };
                out.extend([body, lost.into()]);
            }
            Part::Skipped => self.drops_line_end = R::CAN_BE_TRIMMED,
        }
        Ok(())
    }

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) {
        self.take_gap(gap, out);
        out.append(&mut self.held);
    }
}

#[derive(Default)]
pub(crate) struct TextLines {
    /// The number of header lines in the first edited fragment, where a prefix marks them.
    marked_lines: Option<usize>,
}

impl TextLines {
    /// Only the first fragment tells how many lines a prefix marks, since a later body may start with such a line.
    fn header_lines(&mut self, whole: &[u8], is_first: bool, wrapper: &Wrapper) -> Result<usize> {
        let (header, original) = (&wrapper.prefix[..], lines(&wrapper.prefix).count());
        let Syntax::HeaderPrefix(len) = wrapper.syntax else { return Ok(original) };
        let (kept, rest) = whole.strip_prefix(header).map_or((0, whole), |rest| (original, rest));
        if !is_first {
            return Ok(self.marked_lines.unwrap_or(original).max(kept));
        }
        match kept + lines(rest).take_while(|line| line.starts_with(&header[..len as usize])).count() {
            0 if !whole.is_empty() => Err(misfit("it has no header lines")),
            found => Ok(*self.marked_lines.insert(found.max(1))),
        }
    }
}

impl Rows for TextLines {
    const CAN_BE_TRIMMED: bool = true;

    fn header(wrapper: &Wrapper) -> Bytes {
        wrapper.prefix.clone()
    }

    fn parse(&mut self, mut whole: Bytes, shape: Shape, is_first: bool, wrapper: &Wrapper) -> Result<(Bytes, Bytes)> {
        let prefix = &wrapper.prefix;
        let begins_with_own_mark = if prefix.is_empty() { shape.is_marked() } else { whole.starts_with(prefix) };
        if !begins_with_own_mark {
            if starts_as_utf16(&whole) {
                whole = decoded(&Lines::new().batch(u64::MAX).split(&to_check(whole))?);
            }
            whole.advance(if whole.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 });
        }
        let wanted = self.header_lines(&whole, is_first, wrapper)?;
        let (found, len) = lines(&whole).take(wanted).fold((0, 0), |(found, len), line| (found + 1, len + line.len()));
        match found {
            _ if found == wanted => Ok((whole.split_to(len), whole)),
            0 => Err(emptied()),
            _ => Err(misfit(format!("it has {found} of {wanted} header lines"))),
        }
    }

    fn difference(header: &[u8], agreed: &[u8], _: &Wrapper) -> Option<String> {
        let text = |line: &[u8]| line[..line.len() - line_end(line).len()].to_vec();
        let pairs = lines(header).map(text).zip(lines(agreed).map(text));
        let Some((number, (line, other))) = (1..).zip(pairs).find(|(_, (line, other))| line != other) else {
            let [count, expected] = [header, agreed].map(|header| lines(header).count());
            return (count != expected).then(|| format!("it has {count} lines, not {expected}"));
        };
        Some(format!("line {number} is {}, not {}", quoted(&line), quoted(&other)))
    }
}

/// The lines of `text`, with their ends.
fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', text);
        let len = end.map_or(text.len(), |at| at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 });
        text.split_off(..len).filter(|line| !line.is_empty())
    })
}
