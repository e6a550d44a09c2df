//! Tells a table from other text, and describes its dialect and its columns.

use super::Csv;
use crate::error::{Message, Result, message};
use crate::format::sniff::{Describer, Description, Group, Head, Table};
use crate::fragment::Format;

pub(crate) struct CsvDescriber;

impl Describer for CsvDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        if head.is_named(&["csv", "tsv", "psv"]) {
            return Ok(Some("csv"));
        }
        // The detector would wait for more rows than the start may have.
        let start = head.start()?.into_whole();
        let mut trial = Trial::best(&start, &Csv::new().header_rows(1))?;
        if trial.found.table.is_none() {
            // The title or the delimiter is in doubt, which is for the reader of the table to report.
            trial = Trial::of(&start, &Csv::new().header_rows(1).skip_rows(1))?;
        }
        Ok(trial.looks_like_a_table().then_some("csv"))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let mut best = Trial::best(head, &Csv::new())?;
        let notes = table_notes(best.columns(), best.ragged_rows(), best.found.groups[0].count);
        best.found.notes.extend(notes);
        Ok(Description { encoding: Some(head.encoding(None)), ..best.found })
    }
}

/// What a person should know of a table with these `columns`, of whose first `rows` some are `ragged`.
pub(super) fn table_notes(columns: &[String], ragged: u64, rows: u64) -> Vec<Message> {
    let mut notes = Vec::new();
    if ragged > 0 {
        notes.push(format!("rows with more or fewer fields than the header: {ragged} of the first {rows}").into());
    }
    if columns.iter().any(|name| name.bytes().any(|byte| byte.is_ascii_digit()) && name.parse::<f64>().is_ok()) {
        notes.push(message!("the header has numbers in it; if it is a row of data, add `header_rows=0`"));
    }
    notes
}

/// The text as one set of options reads it.
struct Trial {
    found: Description,
    rows_as_wide_as_header: u64,
    rows_of_one_cell: u64,
}

impl Trial {
    /// Reads as `splitter` does. If the rows do not line up, it tries a backslash as the escape, and then no quoting.
    fn best(head: &Head, splitter: &Csv) -> Result<Self> {
        let plain = Self::of(head, splitter)?;
        if head.text().contains(&b'\\') && (plain.found.problem.is_some() || plain.ragged_rows() > 0) {
            let mut escaped = Self::of(head, &splitter.clone().escape(b'\\'))?;
            if escaped.found.problem.is_none() && escaped.rows_as_wide_as_header > plain.rows_as_wide_as_header {
                escaped.found.options = vec![("escape", Some(r"\\".into()))];
                return Ok(escaped);
            }
        }
        // A quote that is never closed more likely shows that the file is cut off.
        if plain.found.problem.as_ref().is_some_and(super::exact::is_about_stray_text) {
            let mut unquoted = Self::of(head, &splitter.clone().quote(None))?;
            if unquoted.found.problem.is_none() && unquoted.ragged_rows() == 0 {
                unquoted.found.options = vec![("quote", Some(String::new()))];
                return Ok(unquoted);
            }
        }
        Ok(plain)
    }

    fn of(head: &Head, splitter: &Csv) -> Result<Self> {
        let (splitter, slot) = splitter.observed();
        let (mut feeder, mut rows) = (splitter.feeder()?, Group::named("rows"));
        let (mut rows_as_wide_as_header, mut rows_of_one_cell) = (0, 0);
        let problem = head.scan(&mut feeder, |found| {
            let Some(layout) = slot.get() else { return };
            let columns = layout.dialect.fields(&layout.header).count();
            for row in found.bodies() {
                let cells = layout.dialect.fields(row).count();
                rows.add(row);
                rows_as_wide_as_header += u64::from(cells == columns);
                rows_of_one_cell += u64::from(cells == 1);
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
        Ok(Self { found, rows_as_wide_as_header, rows_of_one_cell })
    }

    fn columns(&self) -> &[String] {
        self.found.table.as_ref().map_or(&[], |table| &table.columns)
    }

    fn ragged_rows(&self) -> u64 {
        self.found.groups[0].count - self.rows_as_wide_as_header
    }

    /// Nearly all rows must line up. Under a header of plain names, it is enough that half of them have a delimiter.
    fn looks_like_a_table(&self) -> bool {
        let columns = self.columns();
        // Two columns with a sentence in them are a log whose times have a decimal comma.
        let has_sentence = columns.iter().any(|name| name.split(' ').count() > 3);
        let lines_up =
            columns.len() > 1 + usize::from(has_sentence) && self.rows_as_wide_as_header > 9 * self.ragged_rows();
        let is_plain =
            |name: &String| name.chars().all(|c| !c.is_ascii() || c.is_ascii_alphanumeric() || " _-.#/%".contains(c));
        let has_names =
            !has_sentence && columns.iter().all(is_plain) && columns.iter().filter(|name| !name.is_empty()).count() > 1;
        lines_up || (has_names && 2 * self.rows_of_one_cell <= self.found.groups[0].count)
    }
}
