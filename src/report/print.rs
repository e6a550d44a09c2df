//! Writes fragments, or their ranges, one after another. Threads lay out the text, and it leaves in order.

use std::io::Write;
use std::ops::{ControlFlow, Range};

use super::compact::compact;
use super::feed::{Feed, stretch_end};
use super::summary::Summary;
use crate::error::Result;
use crate::fragment::{Format, Fragments, Parent, json_text};
use crate::split::{parallel, thread_count};

/// The text of one share should stay in the second-level cache until it is written.
const SHARE_BYTES: u64 = 256 << 10;
const SHARE_ROWS: usize = 16 << 10;

impl Feed {
    /// Writes each fragment and a newline, unless it ends in one. A JSON item that spans lines loses the whitespace
    /// between its tokens, so the output is JSON Lines.
    ///
    /// # Errors
    /// If the content is broken, after the fragments before the fault are written, or if reading or writing fails.
    pub fn print(self, out: impl Write + Send) -> Result<Summary> {
        self.write_with(out, |fragments, rows, text| lay_out(fragments, rows, false, text))
    }

    /// As [`print`](Self::print), but a JSON string is written as its text.
    ///
    /// # Errors
    /// As for `print`.
    pub fn print_raw(self, out: impl Write + Send) -> Result<Summary> {
        self.write_with(out, |fragments, rows, text| lay_out(fragments, rows, true, text))
    }

    /// Writes a line such as `{"index":0,"offset":1,"length":9}` for each body.
    ///
    /// # Errors
    /// As for [`print`](Self::print).
    pub fn print_ranges(self, out: impl Write + Send) -> Result<Summary> {
        self.write_with(out, lay_out_ranges)
    }

    fn write_with(
        self,
        mut out: impl Write + Send,
        lay_out: impl Fn(&Fragments, Range<usize>, &mut Vec<u8>) + Sync,
    ) -> Result<Summary> {
        let threads = thread_count(self.threads);
        let mut texts = vec![Vec::new(); 2 * threads];
        self.for_each(|fragments| {
            let ends = std::iter::successors(Some(0), |&start| {
                (start < fragments.len()).then(|| stretch_end(fragments, start, SHARE_ROWS, SHARE_BYTES))
            });
            let ends: Vec<usize> = ends.collect();
            let (shares, mut outcome) = (ends.len() - 1, Ok(()));
            let work = |share: usize, text: &mut &mut Vec<u8>| {
                text.clear();
                lay_out(fragments, ends[share]..ends[share + 1], text);
            };
            let commit = |_, text: &mut &mut Vec<u8>| {
                outcome = out.write_all(text);
                if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            parallel::in_order(threads.min(shares / 2), shares, texts.iter_mut().collect(), work, commit);
            // Whoever reads a live pipe should not wait for the next stretch.
            Ok(outcome.and_then(|()| out.flush())?)
        })
    }
}

fn lay_out(fragments: &Fragments, rows: Range<usize>, raw: bool, text: &mut Vec<u8>) {
    let json = fragments.table().filter(|table| table.origin.format == Format::Json);
    for (row, slices) in rows.clone().zip(fragments.slice(rows).slices()) {
        let start = text.len();
        let spans_lines =
            || slices.iter().any(|slice| !slice.is_empty() && memchr::memchr2(b'\n', b'\r', slice).is_some());
        match (json.map(|table| table.wrapper(row)), slices[1]) {
            (Some(wrapper), [b'"', ..])
                if raw && !wrapper.batched && wrapper.len() == 0 && push_unquoted(slices[1], text) => {}
            (Some(wrapper), values) if wrapper.batched && wrapper.parent == Parent::None => {
                push_each_value(values, text);
            }
            (Some(_), _) if spans_lines() => slices.iter().for_each(|slice| compact(slice, text)),
            _ => slices.iter().filter(|slice| !slice.is_empty()).for_each(|slice| text.extend_from_slice(slice)),
        }
        if !text[start..].ends_with(b"\n") {
            text.push(b'\n');
        }
    }
}

fn push_unquoted(string: &[u8], text: &mut Vec<u8>) -> bool {
    json_text::unquote(string).map(|string| text.extend_from_slice(string.as_bytes())).is_some()
}

/// Appends top-level values, each on a line of its own.
fn push_each_value(values: &[u8], text: &mut Vec<u8>) {
    text.extend_from_slice(values);
}

fn lay_out_ranges(fragments: &Fragments, rows: Range<usize>, text: &mut Vec<u8>) {
    let share = fragments.slice(rows);
    let first = share.get(0).map_or(0, |fragment| fragment.index());
    for (index, body) in (first..).zip(share.ranges()) {
        for (key, number) in
            [("{\"index\":", index), (",\"offset\":", body.start), (",\"length\":", body.end - body.start)]
        {
            text.extend_from_slice(key.as_bytes());
            serde_json::to_writer(&mut *text, &number).expect("a vector takes any number");
        }
        text.extend_from_slice(b"}\n");
    }
}
