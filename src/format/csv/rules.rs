//! What CSV rows need once they are split.

use std::ops::Range;

use bytes::Bytes;

use super::edit::{self, CsvRows};
use crate::error::Result;
use crate::format::lines::edit::{Headed, RowSyntax, join_overhead};
use crate::fragment::{
    Editor, FormatRules, Fragment, OldBody, Part, PrintStyle, Replacement, SplitOptions, Table, Wrapper, is_long_line,
    push_line,
};
use crate::split::scanner::UTF8_MARK;

pub(crate) struct CsvRules;

impl FormatRules for CsvRules {
    fn name(&self) -> &'static str {
        "csv"
    }

    fn mime_type(&self, _: &Wrapper) -> Option<&'static str> {
        Some("text/csv")
    }

    /// RowSyntax keep their delimiter, so their files keep an extension that tells it.
    fn extension<'a>(&self, _: &Wrapper, of_source: Option<&'a str>) -> &'a str {
        let tells_delimiter = |own: &&str| ["tsv", "tab", "psv"].iter().any(|known| own.eq_ignore_ascii_case(known));
        of_source.filter(tells_delimiter).unwrap_or("csv")
    }

    fn has_lines(&self) -> bool {
        true
    }

    /// Only the first fragment is printed with its header, so that the output is one table.
    fn print<'t>(&self, table: &'t Table, rows: Range<usize>, _: PrintStyle, text: &mut Vec<u8>) -> &'t [u8] {
        for row in rows.clone() {
            let header = if table.first_index == 0 && row == 0 { &table.wrapper(row).prefix[..] } else { &[] };
            match &table.bytes[table.body(row)] {
                body if header.is_empty() && row + 1 == rows.end && is_long_line(body) => return body,
                body => push_line(&[header, body], text),
            }
        }
        &[]
    }

    /// The header and blank rows are separators. A title is not.
    fn is_separator(&self, gap: &[u8], wrapper: &Wrapper) -> bool {
        let (dialect, header) = (edit::dialect_of(wrapper), CsvRows::header(wrapper));
        let gap = gap.strip_prefix(UTF8_MARK).unwrap_or(gap);
        let (before, after) =
            memchr::memmem::find(gap, &header).map_or((gap, &[][..]), |at| (&gap[..at], &gap[at + header.len()..]));
        let is_blank =
            |&byte: &u8| byte.is_ascii_whitespace() || byte == dialect.delimiter || Some(byte) == dialect.quote;
        before.iter().chain(after).all(is_blank)
    }

    fn unwrap(&self, edit: Replacement, options: &SplitOptions) -> Result<Part> {
        edit::unwrap(edit, options)
    }

    fn join(&'static self, fragments: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        super::join::rows(fragments).map(Some)
    }

    fn join_overhead(&self, fragment: &Fragment) -> usize {
        join_overhead(fragment)
    }

    fn mistake_in(&self, whole: &[u8], wrapper: &Wrapper, old_body: OldBody) -> Option<&'static str> {
        match old_body {
            OldBody::Kept(rows) => edit::starts_with_old_row(whole, wrapper, rows)
                .then_some("its rows without their header; an edit keeps the header"),
            OldBody::Lost { items_if_alone, .. } => edit::seems_headless(whole, wrapper, items_if_alone?).then_some(
                "fewer rows and none of its column names, so they seem to be without their header; keep at least one name",
            ),
        }
    }

    fn editor(&'static self, options: &SplitOptions) -> Box<dyn Editor> {
        Box::new(Headed::new(CsvRows { skips_empty: options.has(edit::SKIPS_EMPTY) }, options))
    }
}
