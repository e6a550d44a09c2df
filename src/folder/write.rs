//! Writes a split as a folder. The caller's thread scans and keeps the manifest, and other threads write the parts.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::compression::Compression;
use super::index::{Encoder, Entry};
use super::manifest::{GAPS, Head, INDEX, Manifest, Naming, is_extension};
use super::part::{self, Summing};
use super::pipeline::{self, FILE_COST, JOB_BYTES};
use super::staging::Staging;
use crate::attributes::Attributes;
use crate::content::Label;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Format, Fragments, Origin, Parent, Table};
use crate::merge::line_end;
use crate::report::{Feed, Summary, stretch_end};
use crate::split::thread_count;

/// Writes one file for each fragment, in names that sort in order, and a manifest. The folder appears whole or not at
/// all, and memory does not grow with the number of parts.
#[derive(Clone, Debug)]
pub struct Writer {
    pub(super) path: PathBuf,
    pub(super) force: bool,
    pub(super) sync: bool,
    max_files: u64,
    mode: Option<u32>,
    compress: Option<Compression>,
    threads: usize,
}

impl Writer {
    /// A writer of the folder `path`, which must be absent or empty.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            force: false,
            sync: false,
            max_files: 1_000_000,
            mode: None,
            compress: None,
            threads: 0,
        }
    }

    /// Replaces a folder that holds nothing but fragmenta's own files. It stays until the new one is whole.
    #[must_use]
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Waits until everything is on the disk before the folder gets its name.
    #[must_use]
    pub fn sync(mut self, sync: bool) -> Self {
        self.sync = sync;
        self
    }

    /// Refuses to write more parts than this. The default is 1,000,000.
    #[must_use]
    pub fn max_files(mut self, files: u64) -> Self {
        self.max_files = files;
        self
    }

    /// The Unix permissions of the files, less the umask. By default those of a stream's file are
    /// [matched](super::mode_like).
    #[must_use]
    pub fn mode(mut self, mode: u32) -> Self {
        self.mode = Some(mode);
        self
    }

    /// Compresses each part.
    #[must_use]
    pub fn compress(mut self, compression: Compression) -> Self {
        self.compress = Some(compression);
        self
    }

    /// The most threads to write with. The default, 0, is the available cores.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Writes the folder. A stream need not be `restorable`: its gaps are written as they pass.
    ///
    /// # Errors
    /// If the folder's place is taken, the content is broken, there are more than `max_files` fragments, or writing
    /// fails. Nothing is left behind then.
    pub fn write(&self, fragments: impl Into<Feed>) -> Result<Summary> {
        let feed = fragments.into();
        let staging = Staging::begin(self)?;
        let (mut index, mut encoder, mut record) = (Ledger::new(&staging, INDEX), Encoder::default(), Vec::new());
        let mut planner = Planner {
            writer: self,
            feed,
            gaps: Ledger::new(&staging, GAPS),
            stretch: None,
            first: None,
            count: 0,
            open_gap: 0,
        };
        let commit = |entries: Vec<Entry>| {
            record.clear();
            entries.into_iter().for_each(|entry| encoder.encode(entry, &mut record));
            index.append(&record)
        };
        pipeline::run(thread_count(self.threads), || planner.next_job(), |job| job.write(&staging), commit)?;
        let Planner { feed, gaps, first, count, .. } = planner;
        let (origin, naming) =
            first.unwrap_or_else(|| (Origin::new(&Label::default(), Format::Bytes), self.naming(None)));
        let (index_checksum, gaps_checksum) = (index.finish()?, gaps.finish()?);
        staging.commit(&Head::Parts(Manifest { origin, count, naming, index_checksum, gaps_checksum }))?;
        Ok(feed.finish())
    }

    fn naming(&self, extension: Option<String>) -> Naming {
        let digits = self.max_files.saturating_sub(1).max(999_999).ilog10() as usize + 1;
        Naming { digits, extension, compression: self.compress }
    }

    pub(super) fn file_mode(&self) -> u32 {
        self.mode.unwrap_or(0o666)
    }

    /// Whoever may read the files may enter the folder.
    pub(super) fn folder_mode(&self) -> u32 {
        0o700 | self.file_mode() | (self.file_mode() & 0o044) >> 2
    }

    pub(super) fn check_files(&self, files: u64) -> Result<()> {
        if files <= self.max_files {
            return Ok(());
        }
        let error = Error::new(ErrorKind::Limit, format!("this makes more than max_files, {} files", self.max_files));
        Err(error
            .in_file(&self.path)
            .with_hint("put several items in each with --batch or --max-size, or raise --max-files"))
    }
}

/// A file of the manifest, which is made only if it has something to hold.
struct Ledger<'a> {
    staging: &'a Staging,
    name: &'static str,
    out: Option<BufWriter<Summing<File>>>,
}

impl<'a> Ledger<'a> {
    fn new(staging: &'a Staging, name: &'static str) -> Self {
        Self { staging, name, out: None }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let out = match &mut self.out {
            _ if bytes.is_empty() => return Ok(()),
            Some(out) => out,
            None => {
                self.out.insert(BufWriter::with_capacity(64 << 10, Summing::new(self.staging.create_own(self.name)?)))
            }
        };
        out.write_all(bytes).map_err(|error| self.staging.blame(self.name, error))
    }

    /// Gives the checksum.
    fn finish(self) -> Result<u64> {
        let Some(mut out) = self.out else { return Ok(super::manifest::checksum(&[])) };
        out.flush().map_err(|error| self.staging.blame(self.name, error))?;
        Ok(out.get_ref().checksum())
    }
}

/// Cuts the feed into jobs, and writes the gaps.
struct Planner<'a> {
    writer: &'a Writer,
    feed: Feed,
    gaps: Ledger<'a>,
    /// The stretch under way, and how many of its fragments are in jobs.
    stretch: Option<(Fragments, usize)>,
    /// Settled by the first fragment.
    first: Option<(Origin, Naming)>,
    count: u64,
    /// The bytes of gap since the last body.
    open_gap: u64,
}

/// Parts for one thread to write.
struct Job {
    fragments: Fragments,
    entries: Vec<Entry>,
    first_index: u64,
    naming: Naming,
}

impl Planner<'_> {
    fn next_job(&mut self) -> Result<Option<(Job, u64)>> {
        loop {
            match self.stretch.take() {
                Some((stretch, start)) if start < stretch.len() => return self.plan(stretch, start).map(Some),
                Some((stretch, _)) => stretch.table().map_or(Ok(()), |table| self.pass_gap(table, table.len()))?,
                None => {
                    let Some(stretch) = self.feed.next_stretch()? else { return Ok(None) };
                    self.writer.check_files(self.count + stretch.len() as u64)?;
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
        (Origin { identifier: first.set().clone(), ..Origin::new(&Label::default(), format) }, self.writer.naming(None))
    }

    fn plan(&mut self, stretch: Fragments, start: usize) -> Result<(Job, u64)> {
        let end = stretch_end(&stretch, start, (JOB_BYTES / FILE_COST) as usize, JOB_BYTES);
        let fragments = stretch.slice(start..end);
        let entries: Vec<_> = match stretch.table() {
            Some(table) => (start..end).map(|row| self.row_entry(table, row)).collect::<Result<_>>()?,
            None => fragments.iter().map(|fragment| loose_entry(fragment.len(), fragment.attributes())).collect(),
        };
        let bytes = entries.iter().map(|entry| entry.size() + FILE_COST).sum();
        let (_, naming) = self.first.clone().expect("the first stretch has set it");
        let job = Job { fragments, entries, first_index: self.count, naming };
        self.count += (end - start) as u64;
        self.stretch = Some((stretch, end));
        Ok((job, bytes))
    }

    fn row_entry(&mut self, table: &Table, row: usize) -> Result<Entry> {
        self.pass_gap(table, row)?;
        let body = &table.bytes[table.body(row)];
        Ok(Entry {
            gap: std::mem::take(&mut self.open_gap),
            length: body.len() as u64,
            items: table.rows.item_counts.get(row).map_or(1, |&items| items),
            line_end: line_end(body),
            wrapper: table.rows.wrapper(row).cloned().unwrap_or_default(),
            loose: None,
            checksum: 0,
        })
    }

    fn pass_gap(&mut self, table: &Table, row: usize) -> Result<()> {
        let gap = &table.bytes[table.gap(row)];
        self.open_gap += gap.len() as u64;
        self.gaps.append(gap)
    }
}

impl Job {
    fn write(mut self, staging: &Staging) -> Result<Vec<Entry>> {
        for ((index, entry), slices) in (self.first_index..).zip(&mut self.entries).zip(self.fragments.slices()) {
            let name = self.naming.name(index, entry.extension());
            let written = part::write(&staging.create_own(&name)?, slices, self.naming.compression);
            entry.checksum = written.map_err(|error| staging.blame(name, error))?;
        }
        Ok(self.entries)
    }
}

fn loose_entry(length: usize, mut attributes: Attributes) -> Entry {
    for derived in [Attributes::IDENTIFIER, Attributes::INDEX, Attributes::COUNT] {
        attributes.remove(derived);
    }
    let extension = attributes.get(Attributes::FILENAME).and_then(extension_of).unwrap_or("bin").into();
    Entry { length: length as u64, items: 1, loose: Some((extension, attributes)), ..Entry::default() }
}

fn extension_of(name: &str) -> Option<&str> {
    Path::new(name).extension()?.to_str().filter(|extension| is_extension(extension))
}

/// The source's extension, less that of its compression, where the parts are of the same kind as the source.
fn extension(table: &Table) -> &str {
    let name = table.origin.inherited.get(Attributes::FILENAME).unwrap_or_default();
    let decoded = [".gz", ".zst", ".bz2", ".xz"].iter().find_map(|suffix| name.strip_suffix(suffix));
    let own = extension_of(decoded.unwrap_or(name));
    let wrapper = table.wrapper(0);
    match table.origin.format {
        Format::Json if wrapper.batched && wrapper.parent == Parent::None => "jsonl",
        Format::Json => "json",
        Format::Xml => "xml",
        Format::Csv => {
            own.filter(|own| ["tsv", "tab", "psv"].iter().any(|known| own.eq_ignore_ascii_case(known))).unwrap_or("csv")
        }
        Format::Lines | Format::Delimiter => own.filter(|own| own.parse::<u64>().is_err()).unwrap_or("txt"),
        _ => "bin",
    }
}
