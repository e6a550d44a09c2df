//! Leads the fragments of a set that is at hand through the splicer.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::edit::unwrap_all;
use super::splice::{Place, Splicer};
use crate::content::Encoding;
use crate::error::{Error, ErrorKind, Result, message};
use crate::fragment::{Format, Fragment, Gaps, Part, Table};
use crate::output::Sink;
use crate::threads::pipeline::{self, JOB_BYTES};

/// What an edit counts for in a job, besides its bytes.
const EDIT_COST: u64 = 256;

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

/// Whether each row starts where the one before it ended, as those of two sources with one identifier need not.
#[inline]
pub(super) fn are_adjacent(rows: &[Fragment]) -> bool {
    rows.windows(2).all(|pair| match (pair[0].row(), pair[1].row()) {
        (Some((table, _)), Some((same, _))) if Arc::ptr_eq(table, same) => true,
        (Some((table, row)), Some((other, next))) => {
            let end = table.base + gap_after(table, &(row..row + 1)).end as u64;
            end == other.base + other.gap(next).start as u64
        }
        _ => false,
    })
}

/// The content of a complete set that is in order. Its edits are checked on all cores.
pub(super) fn restore(fragments: &[Fragment]) -> Result<Vec<Bytes>> {
    let model = fragments.iter().find(|fragment| fragment.format() != Format::Bytes).unwrap_or(&fragments[0]);
    // A format that is restored as a container has no gaps to put other bytes between.
    if model.format().rules().container(model)?.is_some() {
        let problem = format!("fragment {} is an archive's entry, and an earlier one is not", model.index());
        return Err(Error::new(ErrorKind::Merge, problem));
    }
    let has_changes = fragments.iter().any(|fragment| fragment.edit().is_some());
    let mut replay = Replay::new(model, has_changes, Vec::new());
    let mut rest = fragments;
    let next = || {
        let (mut len, mut bytes) = (0, 0);
        while len < rest.len() && bytes < JOB_BYTES {
            bytes += rest[len].edit().map_or(0, |_| rest[len].len() as u64 + EDIT_COST);
            len += 1;
        }
        Ok(rest.split_off(..len).filter(|job| !job.is_empty()).map(|job| (job, bytes)))
    };
    let work = |job| Ok((job, unwrap_edits(model, job)));
    let commit = |(job, edits): (&[Fragment], Vec<_>)| {
        let mut edits = edits.into_iter();
        for run in runs(job) {
            replay.push(run, if run[0].edit().is_some() { edits.next().flatten() } else { None })?;
        }
        Ok(())
    };
    pipeline::run(0, pipeline::MOST_BYTES, next, work, commit)?;
    replay.finish()
}

/// For each fragment that is edited or skipped, the checked edit if it has new bytes.
fn unwrap_edits(model: &Fragment, fragments: &[Fragment]) -> Vec<Option<Result<Part>>> {
    let changed = fragments.iter().filter(|fragment| fragment.edit().is_some());
    let replacements: Vec<_> = changed.map(Fragment::replacement).collect();
    let has_bytes: Vec<_> = replacements.iter().map(Option::is_some).collect();
    let mut parts =
        unwrap_all(model.format(), model.options(), replacements.into_iter().flatten().collect()).into_iter();
    has_bytes.into_iter().map(|has_bytes| if has_bytes { parts.next() } else { None }).collect()
}

/// Gives a splicer the fragments of one set in order, and checks that they are what one source was cut into.
pub(super) struct Replay<S> {
    pub splicer: Splicer<S>,
    format: Format,
    needs_gaps: bool,
    /// Where the last body ended in the source, if that is known.
    end: Option<u64>,
    last_gap: Bytes,
}

impl<S: Sink> Replay<S> {
    /// `model` is any fragment of the set.
    pub fn new(model: &Fragment, has_changes: bool, sink: S) -> Self {
        let (format, encoding) = (model.format(), model.encoding());
        let splicer = if has_changes {
            Splicer::new(format.rules().editor(model.options()), encoding, sink)
        } else {
            Splicer::unedited(encoding, sink)
        };
        let needs_gaps = encoding != Encoding::Unchanged || model.needs_gaps();
        Self { splicer, format, needs_gaps, end: None, last_gap: Bytes::new() }
    }

    /// Adds rows that follow each other in one table, or else one fragment with its checked edit.
    pub fn push(&mut self, run: &[Fragment], edit: Option<Result<Part>>) -> Result<()> {
        let fragment = &run[0];
        let (index, format) = (fragment.index(), fragment.format());
        if format != self.format && format != Format::Bytes {
            let (own, other) = (format.name(), self.format.name());
            return Err(Error::new(ErrorKind::Merge, format!("fragment {index} is {own}, and an earlier one {other}")));
        }
        if let Some((table, first)) = fragment.row().filter(|(table, _)| table.restorable) {
            let rows = first..first + run.len();
            let [before, after] = [table.gap(first), gap_after(table, &rows)].map(|gap| table.bytes.slice(gap));
            let len = table.body(rows.end - 1).end - table.body(first).start;
            self.follow(Place { index, offset: fragment.offset() }, Some(Gaps { before, after }), Some(len))?;
            return self.splicer.push_rows(table, rows);
        }
        fragment.check_edit()?;
        self.check_gaps(fragment)?;
        let place = Place { index, offset: fragment.offset() };
        let gap = self.follow(place, fragment.gaps(), fragment.old_body().map(<[u8]>::len))?;
        let part = match edit {
            Some(edit) => edit,
            None if fragment.is_skipped() => Ok(Part::Skipped),
            None => Ok(Part::Unchanged(fragment.original_body_bytes())),
        };
        self.splicer.push(place, gap, fragment.wrapper(), part)
    }

    /// Checks that a body of `len` bytes comes right after the last one, and gives the gap between them.
    fn follow(&mut self, place: Place, gaps: Option<Gaps<Bytes>>, len: Option<usize>) -> Result<Bytes> {
        let Place { index, offset } = place;
        let expected = self.end.zip(gaps.as_ref()).map(|(end, gaps)| end + gaps.before.len() as u64);
        if !self.last_gap.is_empty() || expected.is_some_and(|expected| expected != offset) {
            let problem = format!("fragment {index} did not come right after the one before it in their source");
            return Err(Error::new(ErrorKind::Merge, problem).with_hint("give each source an identifier of its own"));
        }
        self.end = len.filter(|_| gaps.is_some()).map(|len| offset + len as u64);
        let Gaps { before, after } = gaps.unwrap_or_default();
        self.last_gap = after;
        Ok(before)
    }

    /// Fails for a fragment that this set cannot be restored with, whatever its place.
    fn check_gaps(&self, fragment: &Fragment) -> Result<()> {
        let has_gaps = fragment.row().map_or_else(|| fragment.gaps().is_some(), |(table, _)| table.restorable);
        if has_gaps || !(self.needs_gaps || fragment.needs_gaps()) {
            Ok(())
        } else {
            Err(without_gaps(fragment.index()))
        }
    }

    pub fn finish(mut self) -> Result<S> {
        self.splicer.finish(self.last_gap)?;
        Ok(self.splicer.sink)
    }
}

fn without_gaps(index: u64) -> Error {
    let hint = message!(
        "split with `restorable`, send fragments with pack(), change them with replace() and leave their count alone; \
         or give a `header`, `demarcator` or `footer` to join them as they are"
    );
    let problem = message!(
        "fragment {} came without its gaps, so the content cannot be restored; is its splitter `restorable`?",
        index
    );
    Error::new(ErrorKind::Merge, problem).with_hint(hint)
}
