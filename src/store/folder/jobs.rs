//! Cuts a stream into jobs that each write some parts, and keeps the gaps between them.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::index::{Entry, State};
use super::manifest::{GAPS, Manifest, Naming, is_extension};
use super::part;
use super::part::Hashing;
use super::write::Writer;
use crate::attributes::Attributes;
use crate::content::decode::Compression;
use crate::content::{Encoding, Label};
use crate::error::Result;
use crate::fragment::{Edit, Format, Fragment, Fragments, GapSharing, Gaps, Origin, Shape, SplitOptions, Table};
use crate::output::Staging;
use crate::split::Tally;
use crate::threads::pipeline::{FILE_COST, JOB_BYTES};

/// A file of the manifest, which is made only if it has something to hold.
pub(super) struct ManifestFile<'a> {
    staging: &'a Staging,
    name: &'static str,
    out: Option<BufWriter<Hashing<File>>>,
}

impl<'a> ManifestFile<'a> {
    pub fn new(staging: &'a Staging, name: &'static str) -> Self {
        Self { staging, name, out: None }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let out = match &mut self.out {
            _ if bytes.is_empty() => return Ok(()),
            Some(out) => out,
            None => self
                .out
                .insert(BufWriter::with_capacity(64 << 10, Hashing::new(self.staging.create_trusted(self.name)?))),
        };
        out.write_all(bytes).map_err(|error| self.staging.add_path(self.name, error))
    }

    /// Removes what has been written.
    pub fn discard(&mut self) -> Result<()> {
        let Some(out) = self.out.take() else { return Ok(()) };
        drop(out.into_parts());
        std::fs::remove_file(self.staging.path().join(self.name))
            .map_err(|error| self.staging.add_path(self.name, error))
    }

    /// Gives the checksum.
    pub fn finish(self) -> Result<u64> {
        let Some(out) = self.out else { return Ok(super::manifest::checksum(&[])) };
        let hashed = out.into_inner().map_err(|error| self.staging.add_path(self.name, error.into_error()))?;
        let checksum = hashed.checksum();
        self.staging.close(self.name, hashed.out).map(|()| checksum)
    }
}

/// Cuts the stream into jobs, and writes the gaps.
pub(super) struct Planner<'a> {
    writer: &'a Writer,
    tally: &'a mut Tally,
    gaps: ManifestFile<'a>,
    /// The stretch under way, and how many of its fragments are in jobs.
    stretch: Option<(Fragments, usize)>,
    /// What the first fragment says of the whole folder.
    first: Option<(Origin, Naming)>,
    count: u64,
    /// The bytes of gap since the last body.
    open_gap: u64,
    gap_bytes: u64,
    /// Whether gaps are written. They are not if a filter left them out, or loose fragments prove not to be one set.
    keeps_gaps: bool,
    /// The count that the last loose fragment gave.
    last_count: Option<u64>,
    has_edits: bool,
}

/// Parts for one thread to write.
pub(super) struct Job {
    fragments: Fragments,
    entries: Vec<Entry>,
    first_index: u64,
    naming: Naming,
}

impl<'a> Planner<'a> {
    pub fn new(writer: &'a Writer, staging: &'a Staging, tally: &'a mut Tally) -> Self {
        Self {
            writer,
            tally,
            gaps: ManifestFile::new(staging, GAPS),
            stretch: None,
            first: None,
            count: 0,
            open_gap: 0,
            gap_bytes: 0,
            keeps_gaps: true,
            last_count: None,
            has_edits: false,
        }
    }

    pub fn finish(mut self, index_checksum: u64) -> Result<Manifest> {
        let nothing = || (Origin::new(&Label::default(), Format::Bytes), self.writer.naming(None));
        let (mut origin, naming) = self.first.take().unwrap_or_else(nothing);
        if naming.extension.is_none() && origin.format != Format::Archive {
            if self.last_count != Some(self.count) {
                self.leave_gaps_out()?;
            }
            // Of loose fragments, this says whether the folder has their gaps.
            origin.has_gaps = self.keeps_gaps;
            if !self.keeps_gaps {
                origin.encoding = Encoding::Unchanged;
            }
        }
        let (count, has_edits, lacks_gaps) = (self.count, self.has_edits, !self.keeps_gaps && self.gap_bytes > 0);
        self.tally.summary.gaps = if self.keeps_gaps { self.gap_bytes } else { 0 };
        Ok(Manifest {
            origin,
            count,
            naming,
            index_checksum,
            gaps_checksum: self.gaps.finish()?,
            lacks_gaps,
            has_edits,
        })
    }

    fn leave_gaps_out(&mut self) -> Result<()> {
        self.keeps_gaps = false;
        self.gaps.discard()
    }

    /// The next job, and the bytes that it counts for.
    pub fn next_job(&mut self) -> Result<Option<(Job, u64)>> {
        loop {
            match self.stretch.take() {
                Some((stretch, start)) if start < stretch.len() => return self.plan(stretch, start).map(Some),
                Some((stretch, _)) => {
                    stretch.table().map_or(Ok(()), |table| self.pass_gap(&table.bytes[table.gap(table.len())]))?
                }
                None => {
                    let Some(stretch) = self.tally.next_stretch()? else { return Ok(None) };
                    self.writer.options.check_file_count(self.count + stretch.len() as u64)?;
                    if self.count == 0 {
                        let (origin, _) = self.first.insert(self.describe(&stretch));
                        self.keeps_gaps = origin.options.gaps != GapSharing::Nowhere;
                    }
                    self.stretch = Some((stretch, 0));
                }
            }
        }
    }

    fn describe(&self, stretch: &Fragments) -> (Origin, Naming) {
        if let Some(table) = stretch.table() {
            return (table.origin.clone(), self.writer.naming(Some(extension(table).into())));
        }
        let first = stretch.get(0).expect("only a table may be empty");
        let origin = Origin {
            identifier: first.set().clone(),
            encoding: first.encoding(),
            options: first.options().clone(),
            has_gaps: first.gaps().is_some(),
            ..Origin::new(&Label::default(), first.format())
        };
        (origin, self.writer.naming(None))
    }

    fn plan(&mut self, stretch: Fragments, start: usize) -> Result<(Job, u64)> {
        let end = stretch.job_end(start, (JOB_BYTES / FILE_COST) as usize, JOB_BYTES);
        let fragments = stretch.slice(start..end);
        let entries: Vec<_> = match stretch.table() {
            Some(table) => (start..end).map(|row| self.row_entry(table, row)).collect::<Result<_>>()?,
            None => fragments
                .iter()
                .zip(self.count..)
                .map(|(fragment, position)| self.loose_entry(&fragment, position))
                .collect::<Result<_>>()?,
        };
        let bytes = entries.iter().map(|entry| entry.size() + FILE_COST).sum();
        let (_, naming) = self.first.clone().expect("the first stretch has set it");
        let job = Job { fragments, entries, first_index: self.count, naming };
        self.count += (end - start) as u64;
        self.stretch = Some((stretch, end));
        Ok((job, bytes))
    }

    fn row_entry(&mut self, table: &Table, row: usize) -> Result<Entry> {
        self.pass_gap(&table.bytes[table.gap(row)])?;
        let (body, wrapper, Origin { format, options, .. }) =
            (&table.bytes[table.body(row)], table.wrapper(row), &table.origin);
        // An attribute that follows from the gap is stored with its part, where the gap is not.
        let has_own_attributes =
            !self.keeps_gaps && format.rules().attribute_in_gap(&table.bytes[table.gap(row)], wrapper).is_some();
        Ok(Entry {
            gap: std::mem::take(&mut self.open_gap),
            length: body.len() as u64,
            items: table.rows.item_counts.get(row).map_or(1, |&items| items),
            shape: Shape::of(*format, options, wrapper, body),
            wrapper: table.rows.wrapper(row).cloned().unwrap_or_default(),
            loose: has_own_attributes.then(|| (extension(table).into(), table.attributes(row))),
            ..Entry::default()
        })
    }

    /// `position` is the fragment's number in the folder.
    fn loose_entry(&mut self, fragment: &Fragment, position: u64) -> Result<Entry> {
        fragment.check_edit()?;
        let (origin, _) = self.first.as_mut().expect("the first stretch has set it");
        if fragment.format() != origin.format || *fragment.options() != origin.options {
            (origin.format, origin.options, origin.has_gaps) = (Format::Bytes, SplitOptions::NONE, false);
        }
        let is_next = origin.has_gaps && fragment.index() == position && *fragment.set() == origin.identifier;
        // The gaps of an archive are its folders and links, which are wanted beside any of its files.
        if origin.format != Format::Archive && !(is_next && fragment.gaps().is_some()) {
            self.leave_gaps_out()?;
        }
        let Gaps { before, after } = fragment.gaps().unwrap_or_default();
        self.pass_gap(&before)?;
        let gap = std::mem::take(&mut self.open_gap);
        self.pass_gap(&after)?;
        let state = match fragment.edit() {
            None => State::AsSplit,
            Some(Edit::Replaced(_)) => State::Edited,
            Some(Edit::Skipped) => State::Skipped,
        };
        (self.last_count, self.has_edits) = (fragment.count(), self.has_edits || state != State::AsSplit);
        let parts = fragment.parts();
        let of_format = || fragment.format().rules().extension(fragment.wrapper(), None);
        let extension =
            parts.attributes.get(Attributes::FILENAME).and_then(extension_of).unwrap_or_else(of_format).into();
        Ok(Entry {
            gap,
            length: fragment.body().len() as u64,
            items: 1,
            shape: fragment.shape(),
            wrapper: parts.frame.as_ref().map(|frame| frame.wrapper.clone()).unwrap_or_default(),
            loose: Some((extension, parts.attributes.clone())),
            state,
            checksum: 0,
        })
    }

    fn pass_gap(&mut self, gap: &[u8]) -> Result<()> {
        self.open_gap += gap.len() as u64;
        self.gap_bytes += gap.len() as u64;
        if self.keeps_gaps { self.gaps.append(gap) } else { Ok(()) }
    }
}

impl Job {
    pub fn write(mut self, staging: &Staging) -> Result<Vec<Entry>> {
        for ((index, entry), slices) in (self.first_index..).zip(&mut self.entries).zip(self.fragments.slices()) {
            crate::interrupt::check()?;
            let name = self.naming.name(index, entry.extension());
            let file = staging.create_trusted(&name)?;
            let written = part::write(&file, slices, self.naming.compression);
            crate::content::check_mapped(slices[1])?;
            entry.checksum = written.map_err(|error| staging.add_path(&name, error))?;
            staging.close(name, file)?;
        }
        Ok(self.entries)
    }
}

fn extension_of(name: &str) -> Option<&str> {
    Path::new(name).extension()?.to_str().filter(|extension| is_extension(extension))
}

/// The source's extension, less that of its compression, where the parts are of the same kind as the source.
fn extension(table: &Table) -> &str {
    let name = table.origin.inherited.get(Attributes::FILENAME).unwrap_or_default();
    table.origin.format.rules().extension(table.wrapper(0), extension_of(Compression::split_suffix(name).0))
}
