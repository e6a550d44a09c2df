//! The characters that give a CSV file its shape, and the fields of one row.

use std::borrow::Cow;

/// The special bytes. They differ from each other, and none is CR or LF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub delimiter: u8,
    /// Opens only at a field's start. Doubled inside quotes, it is text.
    pub quote: Option<u8>,
    /// Makes the next byte text, inside quotes or outside.
    pub escape: Option<u8>,
    /// Whether spaces at a field's start are padding, as in `1, "Doe, Jan", Oslo`. A quote may then open after them.
    pub skips_spaces: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { delimiter: b',', quote: Some(b'"'), escape: None, skips_spaces: false }
    }
}

impl Dialect {
    /// Whether a field starts after `byte`, where that is neither quoted nor escaped.
    #[inline(always)]
    pub(super) fn separates(self, byte: u8) -> bool {
        byte == self.delimiter || is_line_end(byte)
    }

    /// The fields of one row as they are written, quotes included. The row's line end, if it has one, is left out.
    #[inline]
    pub fn fields(self, row: &[u8]) -> Fields<'_> {
        let row = self.without_last(self.without_last(row, b'\n'), b'\r');
        Fields { dialect: self, rest: Some(row) }
    }

    /// This dialect, skipping spaces if they follow every delimiter in the first row of `header`. A delimiter that ends
    /// the row does not count.
    pub fn fitted_to(self, header: &[u8]) -> Self {
        let (spaced, mut skips_spaces) = (Self { skips_spaces: self.delimiter != b' ', ..self }, false);
        for (number, field) in spaced.fields(header).enumerate() {
            if number > 0 && !field.first().is_some_and(|&byte| is_line_end(byte)) {
                let start = offset_in(header, field);
                match header[start - 1] {
                    b' ' => skips_spaces = spaced.skips_spaces,
                    _ if is_blank_line(&header[start..]) => {}
                    _ => return Self { skips_spaces: false, ..self },
                }
            }
            if spaced.unquoted_part(field).iter().any(|&byte| is_line_end(byte)) {
                break;
            }
        }
        Self { skips_spaces, ..self }
    }

    /// What follows a field's closing quote, or all of a field that is not quoted.
    #[inline(always)]
    pub(super) fn unquoted_part(self, field: &[u8]) -> &[u8] {
        &field[self.quoted_len(field).unwrap_or(field.len())..]
    }

    /// The text of a field. It is copied only if it has an escape, a doubled quote or spaces after its closing quote.
    #[inline]
    pub fn unquote(self, field: &[u8]) -> Cow<'_, [u8]> {
        let is_escape = |byte: &u8| Some(*byte) == self.escape;
        match field {
            [first, inner @ ..] if Some(*first) == self.quote => match inner.split_last() {
                Some((last, text)) if last == first && !text.iter().any(|byte| byte == first || is_escape(byte)) => {
                    Cow::Borrowed(text)
                }
                _ => Cow::Owned(self.rewrite(inner, true)),
            },
            _ if self.escape.is_some() && field.iter().any(is_escape) => Cow::Owned(self.rewrite(field, false)),
            _ => Cow::Borrowed(field),
        }
    }

    #[inline]
    pub(super) fn has_text(self, field: &[u8]) -> bool {
        !self.unquote(field).trim_ascii().is_empty()
    }

    /// Whether no field has text, which is how spreadsheets save a blank row.
    #[inline]
    pub(super) fn is_empty_row(self, row: &[u8]) -> bool {
        let is_special = |byte: u8| byte == self.delimiter || [self.quote, self.escape].contains(&Some(byte));
        row.iter().all(|&byte| byte <= b' ' || is_special(byte)) && !self.fields(row).any(|field| self.has_text(field))
    }

    fn rewrite(self, written: &[u8], mut is_quoted: bool) -> Vec<u8> {
        let mut text = Vec::with_capacity(written.len());
        let mut bytes = written.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            if Some(byte) == self.escape {
                // Databases write these four characters as letters.
                text.push(match bytes.next().unwrap_or(byte) {
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    b'0' => 0,
                    escaped => escaped,
                });
            } else if is_quoted && Some(byte) == self.quote && bytes.next_if_eq(&byte).is_none() {
                if bytes.clone().all(|byte| byte == b' ') {
                    break;
                }
                is_quoted = false;
            } else {
                text.push(byte);
            }
        }
        text
    }

    /// The length of the quoted part that `bytes` start with, which may be 0. `None` if it is never closed.
    #[inline(always)]
    pub(super) fn quoted_len(self, bytes: &[u8]) -> Option<usize> {
        let mut len = 0;
        while let Some(quote) = self.quote.filter(|quote| bytes.get(len) == Some(quote)) {
            len = self.find(quote, bytes, len + 1)? + 1;
        }
        Some(len)
    }

    /// The first `wanted` at or after `from` that is not escaped.
    #[inline(always)]
    fn find(self, wanted: u8, bytes: &[u8], mut from: usize) -> Option<usize> {
        loop {
            from += find_either(wanted, self.escape.unwrap_or(wanted), bytes.get(from..)?)?;
            if bytes[from] == wanted {
                return Some(from);
            }
            from += 2;
        }
    }

    /// `row` without its last byte, if that is `unwanted` and is not escaped.
    #[inline]
    fn without_last(self, row: &[u8], unwanted: u8) -> &[u8] {
        let escapes = |before: &[u8]| before.iter().rev().take_while(|&&byte| Some(byte) == self.escape).count();
        row.strip_suffix(&[unwanted]).filter(|before| escapes(before) % 2 == 0).unwrap_or(row)
    }
}

/// Where `part`, which is a slice of `whole`, starts in it.
#[inline]
pub(super) fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

#[inline]
pub(super) fn without_leading_spaces(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| byte == b' ').count()..]
}

#[inline(always)]
fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

#[inline]
pub(super) fn is_blank_line(line: &[u8]) -> bool {
    line.first().is_none_or(|&byte| is_line_end(byte))
}

/// Like `memchr2`, but eight bytes at a time: most fields are too short for a vector search to pay off.
#[inline(always)]
fn find_either(first: u8, second: u8, bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let (words, rest) = bytes.as_chunks::<8>();
    for (number, word) in words.iter().enumerate() {
        // Subtracting 1 sets the top bit of a byte that was 0. The borrow can also mark a later byte, but only the first
        // mark is used.
        let mark = |byte: u8| {
            let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            differences.wrapping_sub(ONES) & !differences
        };
        let marks = (mark(first) | mark(second)) & (ONES << 7);
        if marks != 0 {
            return Some(8 * number + marks.trailing_zeros() as usize / 8);
        }
    }
    rest.iter().position(|&byte| byte == first || byte == second).map(|at| 8 * words.len() + at)
}

/// See [`Dialect::fields`]. A row has at least one.
#[derive(Clone, Debug)]
pub(crate) struct Fields<'a> {
    dialect: Dialect,
    rest: Option<&'a [u8]>,
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (dialect, rest) = (self.dialect, self.rest?);
        let rest = if dialect.skips_spaces { without_leading_spaces(rest) } else { rest };
        let end = dialect.quoted_len(rest).and_then(|from| dialect.find(dialect.delimiter, rest, from));
        self.rest = end.map(|end| &rest[end + 1..]);
        Some(&rest[..end.unwrap_or(rest.len())])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(dialect: Dialect, row: &[u8]) -> Vec<Vec<u8>> {
        dialect.fields(row).map(|field| dialect.unquote(field).into_owned()).collect()
    }

    #[test]
    fn the_fields_of_every_short_row_are_those_of_the_csv_crate() {
        let bits: [&[u8]; 4] = [b",", b"\"", b"x", b"longer text"];
        let rows: Vec<Vec<u8>> = (0..1usize << 14)
            .map(|number| (0..7).flat_map(|place| bits[number >> (2 * place) & 3]).chain(b"\r\n").copied().collect())
            .filter(|row: &Vec<u8>| {
                let dialect = Dialect::default();
                dialect.fields(row).all(|field| dialect.quoted_len(field).is_some())
            })
            .collect();
        let table = rows.concat();
        let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&table[..]);
        let records: Vec<_> = reader.into_byte_records().map(Result::unwrap).collect();
        assert!(rows.len() > 10_000 && records.len() == rows.len());
        for (row, record) in rows.iter().zip(records) {
            assert_eq!(record, texts(Dialect::default(), row));
        }
    }

    #[test]
    fn an_escape_makes_text_of_any_byte() {
        let dialect = Dialect { escape: Some(b'\\'), ..Dialect::default() };
        assert_eq!(texts(dialect, b"a\\,b,\"c\\\",\\\\\",\\\"d,e\\\n"), [&b"a,b"[..], b"c\",\\", b"\"d", b"e\n"]);
        assert_eq!(texts(dialect, b"a\\\\\r\n"), [b"a\\"]);
    }
}
