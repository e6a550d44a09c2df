//! Cuts a stream into jobs, has them changed on all cores, and writes the results in order.

use std::io::Write;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};
use std::thread;

use bytes::Bytes;

use super::change::{self, Change, Changes};
use super::command::Buffers;
use super::{MapCommand, Mapped, Mapper};
use crate::content::check_unchanged;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Fragment, Fragments, Origin, Part, Table};
use crate::merge::splice::Splicer;
use crate::output::Gather;
use crate::split::{Locator, Tally};
use crate::threads::pipeline::{self, JOB_BYTES};
use crate::threads::thread_count;

/// A job of a function has at most this many fragments, so that their results stay in the cache.
const MOST_FRAGMENTS: usize = 2048;
/// What a fragment counts for in a job besides its bytes, which is about what is kept for it.
const FRAGMENT_COST: u64 = 256;

type Target<'a> = &'a mut (dyn Write + Send);

/// What changes the fragments, and where it runs. A function adds one change for each fragment, until it fails.
pub(super) enum Plan<'a> {
    OnWorkers(&'a (dyn Fn(&Fragments, &mut Changes) -> Result<()> + Sync)),
    InOrder(&'a mut dyn FnMut(&Fragments, &mut Changes) -> Result<()>),
    Command(&'a MapCommand),
}

/// Fragments as the stream gave them.
struct Stretch {
    fragments: Fragments,
    locator: Locator,
}

/// Some fragments of a stretch. The last job of a table also has the gap that ends it.
struct Job {
    stretch: Arc<Stretch>,
    rows: Range<usize>,
    changes: Vec<Change>,
}

impl Job {
    fn fragments(&self) -> Fragments {
        self.stretch.fragments.slice(self.rows.clone())
    }

    fn change(&mut self, function: impl FnOnce(&Fragments, &mut Changes) -> Result<()>) -> Result<()> {
        let (fragments, mut changes) = (self.fragments(), Changes::default());
        let changed = function(&fragments, &mut changes);
        self.changes = changes.list;
        match (changed, fragments.get(self.changes.len())) {
            // An error that names a file is about that file.
            (Err(error), Some(at)) if error.kind() != ErrorKind::Interrupted && error.path().is_none() => {
                let error = error.with_place_in_message("the fragment").prefixed(format!("fragment {}: ", at.index()));
                Err(self.stretch.locator.place(error, at.offset()))
            }
            (Ok(()), _) if self.changes.len() != fragments.len() => {
                Err(Error::new(ErrorKind::Merge, "the function did not give one change for each fragment"))
            }
            (changed, _) => changed,
        }
    }
}

struct Jobs {
    tally: Tally,
    /// The stretch under way, and the first of its rows that is in no job yet.
    current: Option<(Arc<Stretch>, usize)>,
}

impl Jobs {
    fn fetch(&mut self) -> Result<()> {
        if self.current.is_none()
            && let Some(fragments) = self.tally.next_stretch()?
        {
            let locator = fragments.table().map(|table| self.tally.stream.producer.locator(table)).unwrap_or_default();
            self.current = Some((Arc::new(Stretch { fragments, locator }), 0));
        }
        Ok(())
    }

    /// The next job of at most `most` fragments, and the bytes that it holds.
    fn next(&mut self, most: usize) -> Result<Option<(Job, u64)>> {
        self.fetch()?;
        let Some((stretch, start)) = self.current.take() else { return Ok(None) };
        let all = &stretch.fragments;
        let end = if start < all.len() { all.job_end(start, most, JOB_BYTES) } else { start };
        let bytes = match all.table() {
            Some(table) if end == all.len() => (table.bytes.len() - table.gap(start).start) as u64,
            Some(table) => (table.gap(end).start - table.gap(start).start) as u64,
            None => all.slice(start..end).sizes().sum(),
        };
        self.current = (end < all.len()).then(|| (stretch.clone(), end));
        Ok(Some((Job { stretch, rows: start..end, changes: Vec::new() }, bytes + (end - start) as u64 * FRAGMENT_COST)))
    }

    /// Has each job changed as `plan` says. `check` then looks at it on any thread, and `commit` takes that in order.
    fn run<T: Send>(
        &mut self,
        plan: Plan,
        check: impl Fn(&mut Job) -> Result<T> + Sync,
        commit: &mut dyn FnMut((Job, T)) -> Result<()>,
    ) -> Result<()> {
        let (on_workers, mut in_order, command) = match plan {
            Plan::OnWorkers(function) => (Some(function), None, None),
            Plan::InOrder(function) => (None, Some(function), None),
            Plan::Command(command) => (None, None, Some(command)),
        };
        let threads = command.map_or(self.tally.stream.threads, |command| command.jobs);
        let next = || {
            let Some((mut job, bytes)) = self.next(if command.is_some() { 1 } else { MOST_FRAGMENTS })? else {
                return Ok(None);
            };
            if let Some(function) = &mut in_order {
                job.change(function)?;
            }
            // A command is worth a thread however small its fragment is.
            Ok(Some((job, if command.is_some() { bytes.max(JOB_BYTES) } else { bytes })))
        };
        // One failure ends all the commands, even if an earlier one is still at work.
        let (failure, buffers) = (OnceLock::<Error>::new(), Buffers::default());
        let work = |mut job: Job| {
            let changed = match (on_workers, command) {
                (Some(function), _) => job.change(function),
                (_, Some(command)) => job.change(|fragments, changes| {
                    let run = |fragment: &Fragment| command.run(fragment, &buffers, || failure.get().is_some());
                    fragments.try_lend_each(|fragment| run(fragment).map(|change| changes.push(change)))
                }),
                _ => Ok(()),
            };
            let checked = changed.and_then(|()| check(&mut job));
            match job.stretch.fragments.slice(job.rows.clone()).check_mapped().and(checked) {
                Ok(checked) => Ok((job, checked)),
                Err(error) if command.is_some() => Err(failure.get_or_init(|| error).clone()),
                Err(error) => Err(error),
            }
        };
        pipeline::run(threads, pipeline::MOST_BYTES, next, work, commit)
    }
}

/// Runs `consume` on another thread, with the items that `produce` hands over. If both fail, the consumer's error
/// is about an earlier item, so that is the one to give.
fn beside<T: Send>(
    produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()>,
    consume: impl FnOnce(Receiver<T>) -> Result<()> + Send,
) -> Result<()> {
    thread::scope(|scope| {
        let (sender, items) = mpsc::sync_channel(2);
        let consumer = thread::Builder::new().spawn_scoped(scope, || consume(items))?;
        let produced =
            produce(&mut |item| sender.send(item).map_err(|_| Error::new(ErrorKind::Io, "the writer has stopped")));
        drop(sender);
        consumer.join().unwrap_or_else(|panic| resume_unwind(panic)).and(produced)
    })
}

pub(super) fn run(Mapper { stream }: Mapper, target: Target, plan: Plan) -> Result<Mapped> {
    let (mut jobs, mut mapped) = (Jobs { tally: Tally::new(stream), current: None }, Mapped::default());
    jobs.fetch()?;
    let first = jobs.current.as_ref().and_then(|(first, _)| first.fragments.table());
    match first.map(|table| table.origin.clone()) {
        Some(origin) => map_rows(&mut jobs, &origin, target, plan, &mut mapped)?,
        None => map_entries(&mut jobs, target, plan, &mut mapped)?,
    }
    let summary = jobs.tally.finish();
    Ok(Mapped { fragments: summary.fragments, notes: summary.notes, ..mapped })
}

/// For a stream of tables, which tile their source.
fn map_rows(jobs: &mut Jobs, origin: &Origin, target: Target, plan: Plan, mapped: &mut Mapped) -> Result<()> {
    let mut splicer = Splicer::new(origin.format.rules().editor(&origin.options), origin.encoding, Gather::new(target));
    let at_source =
        |error: Error, locator: &Locator, offset| locator.place(error.with_place_in_message("its new bytes"), offset);
    let check = |job: &mut Job| {
        let (changes, table) = (std::mem::take(&mut job.changes), table_of(&job.stretch));
        change::check(table, job.rows.start, &job.fragments(), changes)
            .map_err(|(row, error)| at_source(error, &job.stretch.locator, table.rows.bodies.start(row)))
    };
    // An edit may prove wrong only when the fragment after it comes, so the last two stretches with rows are kept.
    let mut recent = Vec::<Arc<Stretch>>::new();
    let mut commit = |(Job { stretch, rows, .. }, parts)| {
        if rows.start == 0 && (recent.is_empty() || !rows.is_empty()) {
            recent.drain(..recent.len().saturating_sub(usize::from(splicer.checks_neighbours())));
            recent.push(stretch.clone());
        }
        let spliced = splice(table_of(&stretch), rows, parts, &mut splicer, mapped);
        stretch.fragments.check_mapped().and(spliced)
    };
    // Writing takes about as long as scanning does, so it gets a thread. Beside commands it stays on this one, which a
    // signal interrupts even in a write, so that they can be ended.
    let stream = &jobs.tally.stream;
    let is_small = stream.source_len().is_some_and(|len| len < JOB_BYTES);
    let spliced = if is_small || matches!(plan, Plan::Command(_)) || thread_count(stream.threads) == 1 {
        jobs.run(plan, check, &mut commit)
    } else {
        beside(|send| jobs.run(plan, check, send), |results| results.into_iter().try_for_each(commit))
    };
    let spliced = spliced.and_then(|()| splicer.finish(Bytes::new()));
    if let (Err(error), Some(culprit)) = (&spliced, splicer.culprit) {
        let stretch = recent.iter().rfind(|stretch| stretch.locator.starts_by(culprit.offset)).unwrap_or(&recent[0]);
        return Err(at_source(error.clone(), &stretch.locator, culprit.offset));
    }
    spliced.and_then(|()| splicer.sink.finish())?;
    // The stream has looked for a change to its file, but that was before the last jobs had read it.
    check_unchanged(recent.iter().map(|stretch| &table_of(stretch).bytes[..]))
}

fn table_of(stretch: &Stretch) -> &Table {
    stretch.fragments.table().expect("a stream that starts with a table has only tables")
}

fn splice(
    table: &Table,
    rows: Range<usize>,
    parts: Vec<Option<Part>>,
    splicer: &mut Splicer<Gather<Target>>,
    mapped: &mut Mapped,
) -> Result<()> {
    let mut unchanged = rows.start;
    for (row, part) in rows.clone().zip(parts) {
        let Some(part) = part else { continue };
        *if matches!(part, Part::Skipped) { &mut mapped.removed } else { &mut mapped.edited } += 1;
        splicer.push_rows(table, unchanged..row)?;
        splicer.push_row(table, row, Ok(part))?;
        unchanged = row + 1;
    }
    splicer.push_rows(table, unchanged..rows.end)?;
    if rows.end == table.len() {
        splicer.push_gap(&table.bytes[table.gap(rows.end)])?;
    }
    splicer.catch_up()?;
    splicer.sink.write_waiting()
}

/// For the files of an archive. Its writer asks for each next file, so it gets a thread.
#[cfg(feature = "archive")]
fn map_entries(jobs: &mut Jobs, target: Target, plan: Plan, mapped: &mut Mapped) -> Result<()> {
    let check = |job: &mut Job| {
        let changes = std::mem::take(&mut job.changes).into_iter().zip(job.fragments());
        let apply = |(change, file): (Change, Fragment)| {
            let changed = change.applied_to(&file)?;
            Ok(if changed.is_skipped() || changed.replacement().is_some() { changed } else { file })
        };
        changes.map(apply).collect::<Result<Vec<_>>>()
    };
    let produce = |send: &mut dyn FnMut(Result<Fragment>) -> Result<()>| {
        let outcome = jobs.run(plan, check, &mut |(_, files)| {
            files.into_iter().try_for_each(|file| {
                mapped.removed += u64::from(file.is_skipped());
                mapped.edited += u64::from(file.replacement().is_some());
                send(Ok(file))
            })
        });
        // Otherwise the writer would only say that a file is missing.
        outcome.or_else(|error| send(Err(error)))
    };
    beside(produce, |files| crate::format::archive::restore(files, target))
}

#[cfg(not(feature = "archive"))]
fn map_entries(_: &mut Jobs, _: Target, _: Plan, _: &mut Mapped) -> Result<()> {
    Err(Error::new(ErrorKind::Unsupported, "the fragments of this splitter cannot be restored"))
}
