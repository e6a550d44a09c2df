//! What CSV rows need once they are split.

use std::ops::Range;

use super::edit::CsvRows;
use crate::format::lines::edit::Headed;
use crate::fragment::{Editor, FormatRules, PrintStyle, Table, Wrapper, push_line};

pub(crate) struct CsvRules;

impl FormatRules for CsvRules {
    fn name(&self) -> &'static str {
        "csv"
    }

    fn mime_type(&self, _: &Wrapper) -> Option<&'static str> {
        Some("text/csv")
    }

    /// Rows keep their delimiter, so their files keep an extension that tells it.
    fn extension<'a>(&self, _: &Wrapper, of_source: Option<&'a str>) -> &'a str {
        let tells_delimiter = |own: &&str| ["tsv", "tab", "psv"].iter().any(|known| own.eq_ignore_ascii_case(known));
        of_source.filter(tells_delimiter).unwrap_or("csv")
    }

    fn has_lines(&self) -> bool {
        true
    }

    /// Only the first fragment is printed with its header, so that the output is one table.
    fn print(&self, table: &Table, rows: Range<usize>, _: PrintStyle, text: &mut Vec<u8>) {
        for row in rows {
            let header = if table.first_index == 0 && row == 0 { &table.wrapper(row).prefix[..] } else { &[] };
            push_line(&[header, &table.bytes[table.body(row)]], text);
        }
    }

    fn editor(&self) -> Box<dyn Editor> {
        Box::<Headed<CsvRows>>::default()
    }
}
