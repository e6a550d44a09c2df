//! Rows of CSV as RFC 4180 has them, but for their line ends.

use std::borrow::Cow;

use crate::format::csv::dialect::Dialect;

/// Null is nothing, and empty text is `""`.
#[inline]
pub(super) fn write_row<'t>(cells: impl Iterator<Item = Option<Cow<'t, [u8]>>>, out: &mut Vec<u8>) {
    let (start, mut count) = (out.len(), 0);
    for cell in cells {
        match cell {
            Some(text) if text.is_empty() || has_any(&text, b",\"\r\n") => write_quoted(&text, out),
            Some(text) => out.extend_from_slice(&text),
            None => {}
        }
        out.push(b',');
        count += 1;
    }
    out.pop();
    // One column has no commas to show that another character is not the delimiter, and an empty line is no row.
    if count == 1 && out.get(start).is_none_or(|&first| first != b'"' && has_any(&out[start..], b";\t|")) {
        out.insert(start, b'"');
        out.push(b'"');
    }
    out.push(b'\n');
}

/// Writes a row of another dialect. Its text may be in any encoding.
pub(super) fn write_with_commas(dialect: Dialect, row: &[u8], out: &mut Vec<u8>) {
    write_row(dialect.fields(row).map(|field| (!field.is_empty()).then(|| dialect.unquote(field))), out);
}

#[inline(always)]
fn has_any<const N: usize>(text: &[u8], bytes: &[u8; N]) -> bool {
    text.iter().fold(false, |has, byte| has | bytes.iter().fold(false, |is, wanted| is | (byte == wanted)))
}

fn write_quoted(text: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + 2 * text.len() + 2, b'"');
    // Nested JSON is dense with quotes, so this takes no branch for them: a doubled one is there already.
    let (room, mut at) = (&mut out[start..], 1);
    for &byte in text {
        room[at] = byte;
        at += 1 + usize::from(byte == b'"');
    }
    out.truncate(start + at + 1);
}
