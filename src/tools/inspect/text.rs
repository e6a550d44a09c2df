//! Tells a table from other text, and counts rows or lines.

use super::head::Head;
use super::{Findings, Group, Table};
use crate::error::{Result, message};
use crate::format::csv::Csv;
use crate::format::lines::Lines;
use crate::fragment::Format;

/// The text, as one dialect has it.
struct Reading {
    found: Findings,
    rows_as_wide_as_header: u64,
}

pub(super) fn table(head: &Head) -> Result<Option<Findings>> {
    let mut best = Reading::of(head, &Csv::new())?;
    if head.text().contains(&b'\\') && (best.found.problem.is_some() || best.ragged_rows() > 0) {
        let mut escaped = Reading::of(head, &Csv::new().escape(b'\\'))?;
        if escaped.found.problem.is_none() && escaped.rows_as_wide_as_header > best.rows_as_wide_as_header {
            escaped.found.options = vec![("escape", Some(r"\\".into()))];
            best = escaped;
        }
    }
    if !head.is_named(&["csv", "tsv", "psv"]) && !best.looks_like_a_table() {
        return Ok(None);
    }
    if let ragged @ 1.. = best.ragged_rows() {
        best.found.notes.push(format!("rows with more or fewer fields than the header: {ragged}").into());
    }
    if best.columns().iter().any(|name| name.bytes().any(|byte| byte.is_ascii_digit()) && name.parse::<f64>().is_ok()) {
        best.found.notes.push(message!("the header has numbers in it; if it is a row of data, add `header_rows=0`"));
    }
    Ok(Some(best.found))
}

impl Reading {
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
        let (description, groups, notes) = ("CSV".into(), vec![rows], feeder.notes());
        let found = Findings { format: Format::Csv, description, groups, table, notes, problem, ..Findings::default() };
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

pub(super) fn lines(head: &Head) -> Result<Findings> {
    let mut lines = Group::named("lines");
    let problem = head.scan(&mut Lines::new().feeder()?, |found| found.bodies().for_each(|line| lines.add(line)))?;
    Ok(Findings {
        format: Format::Lines,
        description: "text".into(),
        groups: vec![lines],
        problem,
        ..Findings::default()
    })
}
