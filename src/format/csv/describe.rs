//! Tells a table from other text, and describes its dialect and its columns.

use super::Csv;
use crate::error::{Result, message};
use crate::format::sniff::{Describer, Description, Group, Head, Table};
use crate::fragment::Format;

pub(crate) struct CsvDescriber;

impl Describer for CsvDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        let is_table = head.is_named(&["csv", "tsv", "psv"]) || Trial::best(&head.start()?)?.looks_like_a_table();
        Ok(is_table.then_some("csv"))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let mut best = Trial::best(head)?;
        if let ragged @ 1.. = best.ragged_rows() {
            best.found.notes.push(format!("rows with more or fewer fields than the header: {ragged}").into());
        }
        let is_number = |name: &String| name.bytes().any(|byte| byte.is_ascii_digit()) && name.parse::<f64>().is_ok();
        if best.columns().iter().any(is_number) {
            best.found
                .notes
                .push(message!("the header has numbers in it; if it is a row of data, add `header_rows=0`"));
        }
        Ok(Description { encoding: Some(head.encoding(None)), ..best.found })
    }
}

/// The text as one set of options reads it.
struct Trial {
    found: Description,
    rows_as_wide_as_header: u64,
}

impl Trial {
    /// Reads with the default options, or with a backslash as the escape if more rows then line up.
    fn best(head: &Head) -> Result<Self> {
        let plain = Self::of(head, &Csv::new())?;
        if head.text().contains(&b'\\') && (plain.found.problem.is_some() || plain.ragged_rows() > 0) {
            let mut escaped = Self::of(head, &Csv::new().escape(b'\\'))?;
            if escaped.found.problem.is_none() && escaped.rows_as_wide_as_header > plain.rows_as_wide_as_header {
                escaped.found.options = vec![("escape", Some(r"\\".into()))];
                return Ok(escaped);
            }
        }
        Ok(plain)
    }

    fn of(head: &Head, splitter: &Csv) -> Result<Self> {
        let (splitter, slot) = splitter.observed();
        let (mut feeder, mut rows, mut rows_as_wide_as_header) = (splitter.feeder()?, Group::named("rows"), 0);
        let problem = head.scan(&mut feeder, |found| {
            let Some(layout) = slot.get() else { return };
            let width = |row: &[u8]| layout.dialect.fields(row).count();
            let columns = width(&layout.header);
            for row in found.bodies() {
                rows.add(row);
                rows_as_wide_as_header += u64::from(width(row) == columns);
            }
        })?;
        let table = slot.get().map(|layout| {
            let dialect = layout.dialect;
            let name = |field| String::from_utf8_lossy(&dialect.unquote(field)).into_owned();
            Table {
                delimiter: dialect.delimiter,
                quote: dialect.quote,
                escape: dialect.escape,
                title_rows: layout.title_rows,
                columns: dialect.fields(&layout.header).map(name).collect(),
            }
        });
        let (groups, notes) = (vec![rows], feeder.notes());
        let found = Description { groups, table, notes, problem, ..Description::new(Format::Csv, "CSV") };
        Ok(Self { found, rows_as_wide_as_header })
    }

    fn columns(&self) -> &[String] {
        self.found.table.as_ref().map_or(&[], |table| &table.columns)
    }

    fn ragged_rows(&self) -> u64 {
        self.found.groups[0].count - self.rows_as_wide_as_header
    }

    /// Nearly all rows must line up. Two columns with a sentence in them are a log whose times have a decimal comma.
    fn looks_like_a_table(&self) -> bool {
        let has_sentence = self.columns().iter().any(|name| name.split(' ').count() > 3);
        self.columns().len() > 1 + usize::from(has_sentence) && self.rows_as_wide_as_header > 9 * self.ragged_rows()
    }
}
