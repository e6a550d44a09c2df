//! Merges a folder. Other threads read the parts and check their edits, and the caller's thread writes them.

use std::fmt;
use std::io::Write;
use std::ops::Range;

use bytes::Bytes;

use super::gaps::{GapFile, STEP};
use super::read::{Folder, Found, Listed, body};
use crate::attributes::Attributes;
use crate::content::check_mapped;
use crate::error::{Error, ErrorKind, Result, message};
use crate::fragment::{Format, Origin, Part, Replacement};
use crate::merge::edit::unwrap_all;
use crate::merge::splice::{Place, Splicer};
use crate::output::{Gather, Sink};
use crate::threads::pipeline;
use crate::threads::pipeline::{FILE_COST, JOB_BYTES};

/// What merging a folder found. It prints as `40 parts: 38 edited, 1 missing`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MergedParts {
    /// The number of parts that the manifest lists.
    pub parts: u64,
    /// How many have changed since they were written.
    pub edited: u64,
    /// How many are gone, and were skipped.
    pub missing: u64,
}

impl MergedParts {
    fn add(&mut self, found: &Found, differs: bool) {
        self.parts += 1;
        self.edited += u64::from(differs && matches!(found, Found::Edited(_)));
        self.missing += u64::from(differs && matches!(found, Found::Skipped));
    }
}

impl fmt::Display for MergedParts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { parts, edited, missing } = self;
        write!(f, "{parts} part{}: {edited} edited, {missing} missing", if *parts == 1 { "" } else { "s" })
    }
}

/// Parts that one thread has read, and for each whether it differs from the manifest.
type Loaded = Vec<(Listed, Found, bool)>;

impl Folder {
    /// Writes the content that was split, in memory that does not grow with it. An archive comes back with the same
    /// entries, and not the same bytes.
    ///
    /// # Errors
    /// If a part is missing, or changed and not [`edited`](Self::edited), or an edit does not fit, or the folder lacks
    /// the gaps, or writing fails.
    pub fn merge_to(&self, out: impl Write + Send) -> Result<MergedParts> {
        if self.framing.is_given() {
            self.join(Gather::new(out))
        } else if self.format() == Format::Archive && self.count() > 0 {
            self.restore_archive(out)
        } else {
            self.restore(Gather::new(out))
        }
    }

    fn join(&self, mut sink: Gather<impl Write>) -> Result<MergedParts> {
        let mut framer = self.framing.framer();
        let parts = self.for_each_job(
            |_| (),
            |loaded, ()| {
                for (_, found, _) in loaded {
                    if let Found::Unchanged(whole) | Found::Edited(whole) = found {
                        sink.put(framer.before_next())?;
                        sink.put_shared(whole)?;
                    }
                }
                Ok(())
            },
        )?;
        framer.closing().try_for_each(|bytes| sink.put(bytes))?;
        sink.finish().map(|_| parts.0)
    }

    #[cfg(feature = "archive")]
    fn restore_archive(&self, out: impl Write + Send) -> Result<MergedParts> {
        let mut parts = MergedParts { parts: self.count(), ..MergedParts::default() };
        let counted = self.fragments().zip(self.start.clone()).map(|(fragment, listed)| {
            if let (Ok(fragment), super::index::State::AsSplit) = (&fragment, listed.entry.state) {
                parts.missing += u64::from(fragment.is_skipped());
                parts.edited += u64::from(fragment.edit().is_some() && !fragment.is_skipped());
            }
            fragment
        });
        crate::format::archive::restore(counted, out).map(|()| parts)
    }

    #[cfg(not(feature = "archive"))]
    fn restore_archive(&self, _: impl Write) -> Result<MergedParts> {
        Err(Error::new(ErrorKind::Unsupported, "this build has no archive feature"))
    }

    fn restore(&self, sink: Gather<impl Write>) -> Result<MergedParts> {
        let Origin { format, encoding, ref options, .. } = self.manifest.origin;
        self.require_gaps()?;
        let mut splicer = if self.edited || self.skip_missing || self.manifest.has_edits {
            Splicer::new(format.rules().editor(options), encoding, sink)
        } else {
            Splicer::unedited(encoding, sink)
        };
        let unwrap = |loaded: &Loaded| {
            let edits = loaded.iter().filter_map(|(Listed { entry, .. }, found, _)| {
                let Found::Edited(whole) = found else { return None };
                Some(Replacement { whole: whole.clone(), shape: entry.shape, wrapper: &entry.wrapper, item: None })
            });
            unwrap_all(format, options, edits.collect())
        };
        let (mut gaps, mut released) = (self.gaps.clone(), 0);
        let splice = |loaded: &Loaded, edits: Vec<Result<Part>>| {
            let mut edits = edits.into_iter();
            for (Listed { index, offset, gap, entry }, found, _) in loaded {
                let part = match found {
                    Found::Unchanged(whole) => Ok(Part::Unchanged(body(entry, whole))),
                    Found::Edited(_) => edits.next().expect("each edit has a result"),
                    Found::Skipped => Ok(Part::Skipped),
                };
                let end = all_but_the_end(&mut gaps, gap.clone(), &mut splicer)?;
                splicer.push(Place { index: *index, offset: *offset }, end, &entry.wrapper, part)?;
                // A slice that waits in the sink keeps its whole stretch of the gaps in memory.
                if gap.end - released >= STEP {
                    splicer.sink.release()?;
                    released = gap.end;
                }
            }
            Ok(())
        };
        let spliced = self.for_each_job(unwrap, splice).and_then(|(parts, last_gap)| {
            let end = all_but_the_end(&mut gaps, last_gap, &mut splicer)?;
            splicer.finish(end).map(|()| parts)
        });
        let culprit = splicer.culprit.and_then(|place| self.start.clone().nth(place.index as usize));
        match (spliced, culprit) {
            (Err(error), Some(part)) => Err(error.in_file(self.part_path(part.index, &part.entry))),
            (spliced, _) => spliced.and_then(|parts| splicer.sink.finish().and_then(|_| gaps.check()).map(|()| parts)),
        }
    }

    fn require_gaps(&self) -> Result<()> {
        let needs_gaps =
            |listed: Listed| listed.entry.loose.is_some_and(|(_, own)| own.get(Attributes::FORMAT).is_some());
        let is_loose_without_gaps = self.manifest.naming.extension.is_none() && !self.manifest.origin.has_gaps;
        if !(self.manifest.lacks_gaps || (is_loose_without_gaps && self.start.clone().any(needs_gaps))) {
            return Ok(());
        }
        let hint = message!(
            "split with `restorable` and write all the fragments in order; \
             or join these under a `header`, a `demarcator` or a `footer`"
        );
        let error = Error::new(ErrorKind::Merge, "these fragments were written without their gaps");
        Err(error.in_file(&self.path).with_hint(hint))
    }

    /// Reads some parts at a time and has `prepare` look at them, on all cores. Then `take` gets them in order. Gives
    /// the counts and the last gap.
    fn for_each_job<T: Send>(
        &self,
        prepare: impl Fn(&Loaded) -> T + Sync,
        mut take: impl FnMut(&Loaded, T) -> Result<()>,
    ) -> Result<(MergedParts, Range<u64>)> {
        let (mut cursor, mut parts) = (self.start.clone(), MergedParts::default());
        let next = || {
            let (mut job, mut bytes) = (Vec::new(), 0_u64);
            while bytes < JOB_BYTES
                && let Some(listed) = cursor.next()
            {
                bytes = bytes
                    .saturating_add(listed.entry.size())
                    .saturating_add(listed.entry.gap.min(JOB_BYTES) + FILE_COST);
                job.push(listed);
            }
            Ok((!job.is_empty()).then_some((job, bytes)))
        };
        let work = |job: Vec<Listed>| {
            let load = |listed| self.load(&listed).map(|(found, differs)| (listed, found, differs));
            let loaded = job.into_iter().map(load).collect::<Result<Loaded>>()?;
            Ok((prepare(&loaded), loaded))
        };
        let commit = |(prepared, loaded): (T, Loaded)| {
            let taken = take(&loaded, prepared);
            for (_, found, differs) in &loaded {
                parts.add(found, *differs);
                if let Found::Unchanged(whole) | Found::Edited(whole) = found {
                    check_mapped(whole)?;
                }
            }
            taken
        };
        pipeline::run(self.threads, pipeline::MOST_BYTES, next, work, commit)?;
        Ok((parts, cursor.gaps))
    }
}

/// Passes a long gap on in pieces, none of which stays in memory, and gives the last piece.
fn all_but_the_end(gaps: &mut GapFile, mut gap: Range<u64>, splicer: &mut Splicer<impl Sink>) -> Result<Bytes> {
    while gap.end - gap.start > STEP {
        splicer.push_gap(&gaps.read(gap.start..gap.start + STEP)?)?;
        gap.start += STEP;
    }
    gaps.read(gap)
}
