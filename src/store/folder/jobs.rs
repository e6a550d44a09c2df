//! Cuts a stream into jobs that each write some parts, and keeps the gaps between them.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use bytes::Bytes;

use super::index::Entry;
use super::manifest::{GAPS, Manifest, Naming, is_extension};
use super::part;
use super::part::Hashing;
use super::write::Writer;
use crate::attributes::Attributes;
use crate::content::Label;
use crate::content::decode::Compression;
use crate::error::Result;
use crate::fragment::{Format, Fragment, Fragments, Gaps, Origin, Shape, Table};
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
    /// Settled by the first fragment.
    first: Option<(Origin, Naming)>,
    count: u64,
    /// The bytes of gap since the last body.
    open_gap: u64,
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
        }
    }

    pub fn finish(self, index_checksum: u64) -> Result<Manifest> {
        let nothing = || (Origin::new(&Label::default(), Format::Bytes), self.writer.naming(None));
        let (origin, naming) = self.first.unwrap_or_else(nothing);
        Ok(Manifest { origin, count: self.count, naming, index_checksum, gaps_checksum: self.gaps.finish()? })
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
                        self.first = Some(self.describe(&stretch));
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
        let format = if first.format() == Format::Archive { Format::Archive } else { Format::Bytes };
        let (identifier, has_gaps) = (first.set().clone(), archive_gaps(&first).is_some());
        (Origin { identifier, has_gaps, ..Origin::new(&Label::default(), format) }, self.writer.naming(None))
    }

    fn plan(&mut self, stretch: Fragments, start: usize) -> Result<(Job, u64)> {
        let end = stretch.job_end(start, (JOB_BYTES / FILE_COST) as usize, JOB_BYTES);
        let fragments = stretch.slice(start..end);
        let entries: Vec<_> = match stretch.table() {
            Some(table) => (start..end).map(|row| self.row_entry(table, row)).collect::<Result<_>>()?,
            None => fragments.iter().map(|fragment| self.loose_entry(&fragment)).collect::<Result<_>>()?,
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
        let body = &table.bytes[table.body(row)];
        Ok(Entry {
            gap: std::mem::take(&mut self.open_gap),
            length: body.len() as u64,
            items: table.rows.item_counts.get(row).map_or(1, |&items| items),
            shape: Shape::of(table.origin.format, table.wrapper(row), body),
            wrapper: table.rows.wrapper(row).cloned().unwrap_or_default(),
            loose: None,
            checksum: 0,
        })
    }

    fn loose_entry(&mut self, fragment: &Fragment) -> Result<Entry> {
        let Gaps { before, after } = archive_gaps(fragment).unwrap_or_default();
        self.pass_gap(&before)?;
        let gap = std::mem::take(&mut self.open_gap);
        self.pass_gap(&after)?;
        let attributes = fragment.parts().attributes.clone();
        let extension = attributes.get(Attributes::FILENAME).and_then(extension_of).unwrap_or("bin").into();
        Ok(Entry {
            gap,
            length: fragment.len() as u64,
            items: 1,
            loose: Some((extension, attributes)),
            ..Entry::default()
        })
    }

    fn pass_gap(&mut self, gap: &[u8]) -> Result<()> {
        self.open_gap += gap.len() as u64;
        self.gaps.append(gap)
    }
}

impl Job {
    pub fn write(mut self, staging: &Staging) -> Result<Vec<Entry>> {
        for ((index, entry), slices) in (self.first_index..).zip(&mut self.entries).zip(self.fragments.slices()) {
            crate::interrupt::check()?;
            let name = self.naming.name(index, entry.extension());
            let file = staging.create_trusted(&name)?;
            let written = part::write(&file, slices, self.naming.compression);
            crate::check_mapped(slices[1])?;
            entry.checksum = written.map_err(|error| staging.add_path(&name, error))?;
            staging.close(name, file)?;
        }
        Ok(self.entries)
    }
}

/// The folders and links around a file of an archive.
fn archive_gaps(fragment: &Fragment) -> Option<Gaps<Bytes>> {
    fragment.parts().frame.as_ref().filter(|frame| frame.format == Format::Archive)?.gaps.clone()
}

fn extension_of(name: &str) -> Option<&str> {
    Path::new(name).extension()?.to_str().filter(|extension| is_extension(extension))
}

/// The source's extension, less that of its compression, where the parts are of the same kind as the source.
fn extension(table: &Table) -> &str {
    let name = table.origin.inherited.get(Attributes::FILENAME).unwrap_or_default();
    table.origin.format.rules().extension(table.wrapper(0), extension_of(Compression::split_suffix(name).0))
}
