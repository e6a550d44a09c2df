//! Merges a folder. Other threads read and check the parts, and the caller's thread writes them.

use std::io::Write;

use bytes::Bytes;

use super::read::{Folder, Found, Listed, body};
use crate::attributes::Attributes;
use crate::check_mapped;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Part;
use crate::merge::Restorer;
use crate::output::{Gather, Sink};
use crate::threads::pipeline;
use crate::threads::pipeline::{FILE_COST, JOB_BYTES};

impl Folder {
    /// Writes the content that was split, in memory that does not grow with it. An archive comes back with the same
    /// entries, and not the same bytes.
    ///
    /// # Errors
    /// If a part is missing, or changed and not [`edited`](Self::edited), or an edit does not fit, or writing fails.
    pub fn merge_to(&self, out: impl Write + Send) -> Result<()> {
        if self.framing.is_given() {
            self.join(Gather::new(out))?;
        } else if self.format() == crate::Format::Archive && self.count() > 0 {
            #[cfg(feature = "archive")]
            crate::format::archive::restore(self.fragments(), out)?;
            #[cfg(not(feature = "archive"))]
            return Err(Error::new(ErrorKind::Unsupported, "this build has no archive feature"));
        } else {
            self.restore(Gather::new(out))?;
        }
        check_mapped(&self.start.gaps)
    }

    fn join(&self, mut sink: Gather<impl Write>) -> Result<()> {
        let mut framer = self.framing.framer();
        self.for_each(|_, found| {
            let (Found::Unchanged(whole) | Found::Changed(whole)) = found else { return Ok(()) };
            sink.put(framer.before_next())?;
            sink.put_shared(whole)
        })?;
        framer.closing().try_for_each(|bytes| sink.put(bytes))?;
        sink.finish().map(drop)
    }

    fn restore(&self, sink: Gather<impl Write>) -> Result<()> {
        let mut restorer = Restorer::new(self.format(), self.manifest.origin.encoding, sink);
        if self.edited {
            let mut cursor = self.start.clone();
            let next_gap = || cursor.next().map_or_else(|| cursor.gaps.clone(), |listed| listed.gap);
            restorer.preview(std::iter::repeat_with(next_gap).take(self.count() as usize + 1));
        }
        let last_gap = self.for_each(|Listed { index, gap, entry }, found| {
            if entry.loose.as_ref().is_some_and(|(_, own)| own.get(Attributes::FORMAT).is_some()) {
                let error = Error::new(ErrorKind::Merge, "these fragments were written without their gaps");
                return Err(error.in_file(&self.path).with_hint("join them under a header, a demarcator or a footer"));
            }
            let part = match found {
                Found::Unchanged(whole) => Part::Unchanged(body(&entry, whole)),
                Found::Changed(whole) => Part::Edited { whole: whole.clone(), shape: entry.shape },
                Found::Missing => Part::Skipped,
            };
            restorer.push(index, gap, &entry.wrapper, part).map_err(|error| match error.kind() {
                ErrorKind::Io | ErrorKind::Interrupted => error,
                _ => error.in_file(self.part_path(index, &entry)),
            })
        })?;
        restorer.finish(last_gap)?.finish().map(drop)
    }

    /// Gives `take` each part in order, and returns the last gap.
    fn for_each(&self, mut take: impl FnMut(Listed, &Found) -> Result<()>) -> Result<Bytes> {
        let mut cursor = self.start.clone();
        let next = || {
            let (mut job, mut bytes) = (Vec::new(), 0_u64);
            while bytes < JOB_BYTES
                && let Some(listed) = cursor.next()
            {
                bytes = bytes.saturating_add(listed.entry.size()).saturating_add(FILE_COST);
                job.push(listed);
            }
            Ok((!job.is_empty()).then_some((job, bytes)))
        };
        let work = |job: Vec<Listed>| job.into_iter().map(|listed| Ok((self.load(&listed)?, listed))).collect();
        let commit = |loaded: Vec<(Found, Listed)>| {
            loaded.into_iter().try_for_each(|(found, listed)| {
                let taken = take(listed, &found);
                match found {
                    Found::Unchanged(whole) | Found::Changed(whole) => check_mapped(&whole).and(taken),
                    Found::Missing => taken,
                }
            })
        };
        pipeline::run(self.threads, pipeline::MOST_BYTES, next, work, commit)?;
        Ok(cursor.gaps)
    }
}
