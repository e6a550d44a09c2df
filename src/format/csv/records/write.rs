//! Writes rows of CSV as RFC 4180 has them, but for their line ends.

use std::ops::Range;

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use super::columns::is_null;
use crate::error::Result;
use crate::format::csv::dialect::Dialect;
use crate::simd::short;
use crate::value::tape::{Kind, Node};
use crate::value::write::{Frame, RecordWriter, Written};
use crate::value::{SOLE_FIELD, Wanted, changed};

pub(crate) struct CsvWriter {
    columns: Vec<String>,
    places: HashMap<Vec<u8>, usize>,
    guards_formulas: bool,
}

impl CsvWriter {
    pub fn new(mut columns: Vec<String>, guards_formulas: bool) -> Self {
        if columns.is_empty() {
            columns.push(SOLE_FIELD.into());
        }
        Self { places: columns.iter().map(|name| name.clone().into()).zip(0..).collect(), columns, guards_formulas }
    }
}

impl RecordWriter for CsvWriter {
    fn frame(&self) -> Frame {
        let mut header = Written::default();
        let mut row = Row::new(&mut header, self.guards_formulas);
        self.columns.iter().for_each(|name| row.text(name.as_bytes(), 0..name.len()));
        row.end();
        Frame { formulas: header.formulas, ..Frame::lines(&header.bytes) }
    }

    /// A cell holds a nested value as JSON text.
    fn wanted(&self) -> Wanted {
        Wanted::Flat(Vec::new())
    }

    fn write(&self, record: Node, _: &[u8], out: &mut Written) -> Result<()> {
        let mut cells: SmallVec<[_; 32]> = smallvec![None; self.columns.len()];
        let mut next = 0;
        for field in record.children() {
            if !matches!(self.columns.get(next), Some(name) if short::equal(name.as_bytes(), field.name())) {
                next = *self.places.get(field.name()).ok_or_else(changed)?;
            }
            cells[next] = Some(field);
            next += 1;
        }
        let mut row = Row::new(out, self.guards_formulas);
        for &cell in &cells {
            match cell.filter(|cell| cell.kind() != Kind::Null) {
                None => row.null(),
                Some(cell) if cell.is_nested() => {
                    let json = cell.text_or_json();
                    row.text(&json, 0..json.len());
                }
                Some(cell) => row.text(&cell.tape.text, cell.entry().text.range()),
            }
        }
        row.end();
        Ok(())
    }
}

/// Writes a row of another dialect. Its text may be in any encoding.
pub(super) fn write_with_commas(dialect: Dialect, written: &[u8], guards_formulas: bool, out: &mut Written) {
    let mut row = Row::new(out, guards_formulas);
    for field in dialect.fields(written) {
        match dialect.unquote(field) {
            _ if is_null(dialect, field) => row.null(),
            text => row.text(&text, 0..text.len()),
        }
    }
    row.end();
}

/// A row that is being written. Null is nothing, and empty text is `""`.
struct Row<'a> {
    out: &'a mut Written,
    start: usize,
    cells: usize,
    guards_formulas: bool,
}

impl<'a> Row<'a> {
    fn new(out: &'a mut Written, guards_formulas: bool) -> Self {
        Self { start: out.bytes.len(), out, cells: 0, guards_formulas }
    }

    #[inline(always)]
    fn null(&mut self) {
        self.out.bytes.push(b',');
        self.cells += 1;
    }

    #[inline(always)]
    fn text(&mut self, bytes: &[u8], cell: Range<usize>) {
        let (text, out) = (&bytes[cell.clone()], &mut self.out.bytes);
        let may_be_formula = matches!(text, [b'=' | b'+' | b'-' | b'@' | ..=b' ', ..]);
        let is_guarded = may_be_formula && self.guards_formulas && is_formula(text);
        self.out.formulas += u64::from(is_guarded);
        // A reader may take a space after a comma as padding.
        if matches!(text, [] | [b' ', ..]) || short::find(bytes, cell.clone(), [b',', b'"', b'\r', b'\n'], 0) < cell.end
        {
            write_quoted(text, is_guarded, out);
        } else {
            out.extend(is_guarded.then_some(b'\''));
            short::append(bytes, cell, out);
        }
        self.null();
    }

    #[inline(always)]
    fn end(self) {
        let (out, start) = (&mut self.out.bytes, self.start);
        out.pop();
        // One column has no commas to show that another character is not the delimiter, and an empty line is no row.
        let has_other_delimiter = || out[start..].iter().any(|byte| b";\t|".contains(byte));
        if self.cells == 1 && out.get(start).is_none_or(|&first| first != b'"' && has_other_delimiter()) {
            out.insert(start, b'"');
            out.push(b'"');
        }
        out.push(b'\n');
    }
}

/// Whether a spreadsheet would run the text: it starts with `=`, or with `+`, `-` or `@` and then calls a function, as
/// `@SUM(A1)` does, or a program, as `-cmd|'/c calc'!A0` does. So `-3.5`, `@ada` and `+1 (555) 0100` are left alone.
fn is_formula(text: &[u8]) -> bool {
    let rest = match text.trim_ascii_start() {
        [b'=', ..] => return true,
        [b'+' | b'-' | b'@', rest @ ..] => rest,
        _ => return false,
    };
    let (mut is_in_name, mut has_bar) = (false, false);
    for &byte in rest {
        match byte {
            b'(' if is_in_name => return true,
            b'!' if has_bar => return true,
            b'|' => has_bar = true,
            _ => {}
        }
        is_in_name =
            byte.is_ascii_alphabetic() || byte >= 0x80 || (is_in_name && matches!(byte, b'0'..=b'9' | b'.' | b'_'));
    }
    false
}

fn write_quoted(text: &[u8], is_guarded: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if is_guarded { b"\"'" } else { b"\"" });
    for piece in text.chunks(64 << 10) {
        let start = out.len();
        out.resize(start + 2 * piece.len(), b'"');
        // Nested JSON is dense with quotes, so this takes no branch for them: a doubled one is there already.
        let (room, mut at) = (&mut out[start..], 0);
        for &byte in piece {
            room[at] = byte;
            at += 1 + usize::from(byte == b'"');
        }
        out.truncate(start + at);
    }
    out.push(b'"');
}
