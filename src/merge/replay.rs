//! Leads the fragments of a set that is at hand through the restorer.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::restorer::Restorer;
use crate::attributes::Attributes;
use crate::content::Encoding;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::shape::Shape;
use crate::fragment::{Edit, Format, Fragment, Part, Table};

/// Rows that follow each other in one table, or else one fragment.
fn runs(fragments: &[Fragment]) -> impl Iterator<Item = &[Fragment]> {
    fragments.chunk_by(|one, other| match (one.row(), other.row()) {
        (Some((table, row)), Some((same, next))) => Arc::ptr_eq(table, same) && table.restorable && row + 1 == next,
        _ => false,
    })
}

/// The gap that closes the table, if `rows` reach it.
fn gap_after(table: &Table, rows: &Range<usize>) -> Range<usize> {
    let gap = table.gap(rows.end);
    if rows.end == table.len() { gap } else { gap.start..gap.start }
}

/// The content of restorable rows, in as few slices as their tables allow.
pub(super) fn spans(rows: &[Fragment]) -> Vec<Bytes> {
    let span = |run: &[Fragment]| {
        let (table, first) = run[0].row()?;
        Some(table.bytes.slice(table.gap(first).start..gap_after(table, &(first..first + run.len())).end))
    };
    runs(rows).filter_map(span).filter(|span| !span.is_empty()).collect()
}

/// The content of a complete set that is in order.
pub(super) fn restore(fragments: &[Fragment]) -> Result<Vec<Bytes>> {
    let split = fragments.iter().find(|fragment| fragment.format() != Format::Bytes).map(Fragment::parts);
    let frame = split.as_ref().and_then(|parts| parts.frame.as_deref());
    let (format, encoding) = frame.map_or_else(Default::default, |frame| (frame.format, frame.encoding));
    let needs_gaps = encoding != Encoding::Unchanged
        || split.as_ref().is_some_and(|parts| parts.attributes.get(Attributes::FORMAT).is_some());
    // A format that is restored as a container has no gaps to put other bytes between.
    if let Some(entry) = fragments.iter().find(|fragment| fragment.format() == format)
        && format.rules().container(entry)?.is_some()
    {
        let problem = format!("fragment {} is an archive's entry, and an earlier one is not", entry.index());
        return Err(Error::new(ErrorKind::Merge, problem));
    }
    let mut restorer = Restorer::new(format, encoding, Vec::new());
    let joins_rows = !restorer.reads_every_gap() || fragments.iter().all(|fragment| fragment.edit().is_none());
    if fragments.iter().any(|fragment| matches!(fragment.edit(), Some(Edit::Replaced(_)))) {
        restorer.preview(fragments.iter().filter_map(Fragment::gaps).flat_map(|gaps| [gaps.before, gaps.after]));
    }
    let mut last_gap = Bytes::new();
    for run in runs(fragments).flat_map(|run| run.chunks(if joins_rows { run.len() } else { 1 })) {
        let fragment = &run[0];
        if ![format, Format::Bytes].contains(&fragment.format()) {
            let (index, own, other) = (fragment.index(), fragment.format().name(), format.name());
            return Err(Error::new(ErrorKind::Merge, format!("fragment {index} is {own}, and an earlier one {other}")));
        }
        if let Some((table, first)) = fragment.row().filter(|(table, _)| table.restorable) {
            // The last row goes alone, as what follows may depend on it.
            let last = first + run.len() - 1;
            for rows in [first..last, last..last + 1].into_iter().filter(|rows| !rows.is_empty()) {
                let bodies = table.bytes.slice(table.body(rows.start).start..table.body(rows.end - 1).end);
                let (index, gap) = (table.first_index + rows.start as u64, table.bytes.slice(table.gap(rows.start)));
                restorer.push(index, gap, table.wrapper(rows.start), Part::Unchanged(bodies))?;
                last_gap = table.bytes.slice(gap_after(table, &rows));
            }
            continue;
        }
        let parts = fragment.parts();
        let gaps = match parts.frame.as_ref().and_then(|frame| frame.gaps.clone()) {
            None if needs_gaps || parts.attributes.get(Attributes::FORMAT).is_some() => {
                return Err(without_gaps(parts.index));
            }
            gaps => gaps.unwrap_or_default(),
        };
        let part = match fragment.edit() {
            None => Part::Unchanged(parts.body.clone()),
            Some(Edit::Replaced(whole)) => {
                Part::Edited { whole: whole.clone(), shape: Shape::of(format, fragment.wrapper(), &parts.body) }
            }
            Some(Edit::Skipped) => Part::Skipped,
        };
        restorer.push(parts.index, gaps.before, fragment.wrapper(), part)?;
        last_gap = gaps.after;
    }
    restorer.finish(last_gap)
}

fn without_gaps(index: u64) -> Error {
    let hint = "send fragments with pack() and change them with replace(), and make a stream restorable; \
                or give a header, demarcator or footer to join them as they are";
    Error::new(ErrorKind::Merge, format!("fragment {index} came without its gaps, so the content cannot be restored"))
        .with_hint(hint)
}
