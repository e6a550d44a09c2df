//! Prints JSON fragments as JSON Lines.

use std::ops::Range;

use bytes::Bytes;

use super::minify::minify;
use super::rules::is_json_lines;
use super::{Json, text};
use crate::fragment::{PrintStyle, Table, Wrapper, push_line};

pub(super) struct Printer(pub PrintStyle);

impl Printer {
    pub fn print(&self, table: &Table, rows: Range<usize>, text: &mut Vec<u8>) {
        let is_bare = |wrapper: &Wrapper| wrapper.len() == 0 && !wrapper.batched;
        if !self.0.raw && table.rows.runs.len() <= 1 && table.rows.runs.iter().all(|run| is_bare(&run.wrapper)) {
            return self.push_bare_json(table, rows, text);
        }
        for row in rows {
            let (wrapper, body) = (table.wrapper(row), &table.bytes[table.body(row)]);
            if is_json_lines(wrapper) {
                self.push_values(table.bytes.slice_ref(body), text);
            } else if wrapper.len() == 0 {
                self.push_json(&[body], text);
            } else {
                self.push_json(&wrapper.around(body), text);
            }
        }
    }

    /// One search for a line end serves all the items up to it, which in a minified document is all of them.
    fn push_bare_json(&self, table: &Table, rows: Range<usize>, text: &mut Vec<u8>) {
        let bytes = &table.bytes[..table.body(rows.end - 1).end];
        let line_end_from = |start| memchr::memchr2(b'\n', b'\r', &bytes[start..]).map_or(usize::MAX, |at| start + at);
        let mut line_end = line_end_from(table.body(rows.start).start);
        for body in rows.map(|row| table.body(row)) {
            if line_end < body.start {
                line_end = line_end_from(body.start);
            }
            if line_end < body.end {
                minify(self.0.isa, &bytes[body], text);
            } else {
                text.extend_from_slice(&bytes[body]);
            }
            text.push(b'\n');
        }
    }

    #[inline]
    fn push_json(&self, slices: &[&[u8]], text: &mut Vec<u8>) {
        if let [string @ [b'"', ..]] = slices
            && self.0.raw
            && let Some(string) = text::unquote(string)
        {
            push_line(&[string.as_bytes()], text);
        } else if slices.iter().any(|slice| memchr::memchr2(b'\n', b'\r', slice).is_some()) {
            slices.iter().for_each(|slice| minify(self.0.isa, slice, text));
            text.push(b'\n');
        } else {
            push_line(slices, text);
        }
    }

    /// A batch of top-level values is not one value, so each gets a line.
    fn push_values(&self, batch: Bytes, text: &mut Vec<u8>) {
        let splitter = Json::new().multiple(true).validate(false).max_depth(usize::MAX).max_item(u64::MAX).threads(1);
        match splitter.split(&batch.clone().into()) {
            Ok(values) => values.bodies().for_each(|value| self.push_json(&[value], text)),
            // The file has changed since the scan.
            Err(_) => push_line(&[&batch], text),
        }
    }
}
