//! Makes the Parquet files of a partitioning.
//!
//! An open Parquet file holds a row group and a footer in memory, so thousands cannot be open at once. The records are
//! therefore first grouped as JSON Lines, in one temporary file, and each group then becomes its files in one go.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;

use super::parquet::{ParquetFile, ROW_GROUP_MEMORY, stored_size};
use super::{Columns, Layout};
use crate::error::{Error, ErrorKind, Result, message};
use crate::record::key::{self, Key};
use crate::record::options::Partition;
use crate::record::run::Plan;
use crate::record::write::{Disk, Entry, Listing, Numbers, Spool, gives_back};
use crate::split::Oversize;
use crate::threads::{thread_count, try_in_order};
use crate::value::column_type::ColumnType;
use crate::value::tape::{Syntax, Tape};
use crate::value::{Wanted, bad_record, json};

/// Each file that is being written holds a row group.
const MOST_OPEN_FILES: usize = 3;

/// The keys whose columns are left out of the files, because their folders name them.
#[derive(Default)]
pub(super) struct Omitted(Vec<(usize, String)>);

impl Omitted {
    /// Those are the keys that are nothing but a scalar column of their own name, unless no other column would be left.
    pub fn new(options: &Partition, plan: &Plan) -> Result<Self> {
        refuse_hidden_columns(options, plan)?;
        let Layout { columns, are_fields: true, .. } = Layout::of(plan) else { return Ok(Self::default()) };
        let is_scalar = |column: &ColumnType| {
            !matches!(column, ColumnType::Json | ColumnType::List(_) | ColumnType::Map(_) | ColumnType::Struct(_))
        };
        let keys = options.keys.iter().enumerate().filter(|(_, key)| {
            is_own_column(key, options) && columns.iter().any(|(name, column)| *name == key.name && is_scalar(column))
        });
        let keys: Vec<_> = keys.map(|(place, key)| (place, key.name.clone())).collect();
        Ok(if options.keep_keys || keys.len() == columns.len() { Self::default() } else { Self(keys) })
    }

    /// Refuses a record whose value would be lost with its column.
    #[inline]
    pub fn check(&self, key: &[u8]) -> Result<()> {
        for (place, name) in &self.0 {
            if let Some(text) =
                key::values(key).nth(*place).and_then(|value| value.text).filter(|text| !gives_back(name, text))
            {
                let problem = format!(
                    "{name} is {} for a folder's name to give it back",
                    if text.is_empty() { "empty text, too short" } else { "too long" }
                );
                return Err(bad_record(problem).with_hint(message!("`keep_keys` keeps the column in the files")));
            }
        }
        Ok(())
    }
}

/// Whether a key has the very values of the column of its name, if there is one.
fn is_own_column(key: &Key, options: &Partition) -> bool {
    let selected = options.selected.iter().find(|field| field.name == key.name);
    let source = selected.map_or(Some(std::slice::from_ref(&key.name)), |field| field.names.as_deref());
    key.names.as_deref().is_some_and(|names| Some(names) == source)
        || selected.is_some_and(|field| field.text == key.text)
}

/// Readers of a Hive layout take a column from the folder that names it, so that must not stand for other values.
fn refuse_hidden_columns(options: &Partition, plan: &Plan) -> Result<()> {
    let columns = Layout::of(plan).columns;
    let hides = |key: &&Key| !is_own_column(key, options) && columns.iter().any(|(name, _)| *name == key.name);
    let Some(Key { name, .. }) = options.keys.iter().find(hides).filter(|_| !options.keep_keys) else { return Ok(()) };
    let error = Error::option("by", format!("the folders would hide the column {name}, which has other values"));
    Err(error.with_hint(message!("give the key another name, or set `keep_keys` to write both under this one")))
}

/// Writes each output in `listing` as one or more Parquet files, and lists those instead. The outputs' lines are in
/// `spool`, or else in `bodies`, which then gets the files.
pub(super) fn write_parts(
    (options, plan): (&Partition, &Plan),
    omitted: Omitted,
    listing: &mut Listing,
    spool: Option<(&Disk, &Spool)>,
    bodies: &mut Vec<Bytes>,
) -> Result<()> {
    let layout = Arc::new(Layout::of(plan).without(omitted.0.into_iter().map(|(_, name)| name).collect()));
    let (parts, lines) = (std::mem::take(&mut listing.entries), std::mem::take(bodies));
    let threads = thread_count(options.threads);
    // Under a cap, a file's number depends on how many files came before it.
    let is_capped = options.max_size < u64::MAX;
    let files_at_once = if is_capped || parts.len() < 2 * threads { 1 } else { threads.min(MOST_OPEN_FILES) };
    let writer =
        PartWriter { options, layout, listing, disk: spool.map(|(disk, _)| disk), threads: threads / files_at_once };
    let batches_of = |part: &Entry| match spool {
        Some((_, spool)) => writer.batches(spool.extents(part.serial).into_iter().map(|extent| spool.read(extent))),
        None => writer.batches([Ok(lines[part.serial].clone())].into_iter()),
    };
    let mut files = Vec::new();
    if is_capped {
        let mut numbers = Numbers::default();
        for part in &parts {
            writer.write_capped(part, batches_of(part), &mut numbers, &mut files)?;
        }
    } else {
        let write = |part: usize, body: &mut Bytes| {
            let mut file = writer.create(&parts[part])?;
            batches_of(&parts[part]).try_for_each(|batch| file.push(batch?))?;
            writer.close(file).map(|done| *body = done)
        };
        try_in_order(files_at_once, parts.len(), write, |part, body| {
            files.push((parts[part].clone(), std::mem::take(body)));
            Ok(())
        })?;
    }
    bodies.resize(files.len(), Bytes::new());
    for (entry, body) in files {
        bodies[entry.serial] = body;
        listing.entries.push(entry);
    }
    Ok(())
}

struct PartWriter<'a> {
    options: &'a Partition,
    layout: Arc<Layout>,
    listing: &'a Listing,
    disk: Option<&'a Disk>,
    /// The threads for one file.
    threads: usize,
}

enum Output<'a> {
    Memory(Vec<u8>),
    File(File, String, &'a Disk),
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Memory(body) => body.write(bytes),
            Self::File(file, name, disk) => file.write(bytes).map_err(|error| disk.add_path(name, error).into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

impl<'a> PartWriter<'a> {
    fn create(&self, entry: &Entry) -> Result<ParquetFile<Output<'a>>> {
        let output = match self.disk {
            Some(disk) => disk.create(self.listing, entry).map(|(file, name)| Output::File(file, name, disk))?,
            None => Output::Memory(Vec::new()),
        };
        ParquetFile::new(output, &self.layout, self.options, self.threads)
    }

    /// Gives the file's bytes, if it is in memory.
    fn close(&self, file: ParquetFile<Output>) -> Result<Bytes> {
        match file.finish()? {
            Output::Memory(body) => Ok(body.into()),
            Output::File(file, name, disk) => disk.close(&name, file).map(|()| Bytes::new()),
        }
    }

    /// The batches for some pieces of JSON Lines, each of which has whole lines.
    fn batches<'b>(&'b self, mut pieces: impl Iterator<Item = Result<Bytes>> + 'b) -> Batches<'b> {
        let ((size, at_once), overhead) = (self.layout.batching(self.options), self.layout.record_overhead());
        let (mut piece, mut ready) = (Bytes::new(), VecDeque::new());
        // The lines of the next batch, as slices of pieces.
        let mut next_job = move || -> Result<Vec<Bytes>> {
            let (mut job, mut weight) = (Vec::new(), 0);
            while weight < size {
                if piece.is_empty() {
                    let Some(next) = pieces.next() else { break };
                    piece = next?;
                }
                let mut ends =
                    memchr::memchr_iter(b'\n', &piece).zip(1..).map(|(end, lines)| (end + 1, end + lines * overhead));
                let (len, added) =
                    ends.by_ref().take_while(|&(_, added)| weight + added < size).last().unwrap_or_default();
                let is_all = len == piece.len();
                job.push(piece.split_to(if is_all {
                    len
                } else {
                    memchr::memchr(b'\n', &piece[len..]).map_or(piece.len(), |end| len + end + 1)
                }));
                weight = if is_all { weight + added } else { size };
            }
            Ok(job)
        };
        let mut fill = move |ready: &mut VecDeque<RecordBatch>| {
            crate::interrupt::check()?;
            let mut jobs = (0..at_once.min(4 * self.threads)).map(|_| next_job()).collect::<Result<Vec<_>>>()?;
            jobs.retain(|job| !job.is_empty());
            let build = |job: usize, batch: &mut Option<_>| self.batch(&jobs[job]).map(|built| *batch = Some(built));
            try_in_order(self.threads, jobs.len(), build, |_, batch| {
                ready.extend(batch.take());
                Ok(())
            })
        };
        Box::new(std::iter::from_fn(move || match ready.is_empty().then(|| fill(&mut ready)) {
            Some(Err(error)) => Some(Err(error)),
            _ => ready.pop_front().map(Ok),
        }))
    }

    fn batch(&self, pieces: &[Bytes]) -> Result<RecordBatch> {
        let (mut columns, mut tape) = (Columns::new(self.layout.clone()), Tape::default());
        for piece in pieces {
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', piece) {
                tape.start(Syntax::Typed);
                json::read(&piece[start..=end], &Wanted::All, &mut tape)?;
                columns.push(tape.root())?;
                start = end + 1;
            }
        }
        columns.finish()
    }

    /// Writes one part as files of at most `max_size`. A row group's size is known only once it is encoded, so each is
    /// sized by the one before it, and made again with fewer rows if it does not fit.
    fn write_capped(
        &self,
        part: &Entry,
        mut batches: Batches,
        numbers: &mut Numbers,
        files: &mut Vec<(Entry, Bytes)>,
    ) -> Result<()> {
        let cap = self.options.max_size;
        let empty_size = ParquetFile::new(Vec::new(), &self.layout, self.options, 1)?.finish()?.len() as u64 + 32;
        let (mut waiting, mut bytes_per_row) = (VecDeque::<RecordBatch>::new(), 1.0);
        let mut top_up = |waiting: &mut VecDeque<RecordBatch>, rows: usize| {
            let (mut held, mut memory) = waiting
                .iter()
                .fold((0, 0), |(held, memory), batch| (held + batch.num_rows(), memory + memory_of(batch)));
            while held < rows.max(1)
                && memory < ROW_GROUP_MEMORY
                && let Some(batch) = batches.next().transpose()?
            {
                (held, memory) = (held + batch.num_rows(), memory + memory_of(&batch));
                waiting.push_back(batch);
            }
            Ok::<_, Error>(held.min(rows))
        };
        while top_up(&mut waiting, 1)? > 0 {
            let mut entry = numbers.next_after(self.listing, part, files.len())?;
            let (mut file, mut size) = (self.create(&entry)?, empty_size);
            // A row group that is a small part of the file is not worth its footer.
            while entry.records == 0 || size < cap - cap / 8 {
                let room = cap.saturating_sub(size);
                let rows = top_up(
                    &mut waiting,
                    ((0.97 * room as f64 / bytes_per_row) as usize).max(usize::from(entry.records == 0)),
                )?;
                if rows == 0 {
                    break;
                }
                let chunks = file.row_group_of(first_rows(&waiting, rows))?;
                let added = stored_size(&chunks);
                bytes_per_row = added as f64 / rows as f64;
                if added > room && (rows > 1 || entry.records > 0) {
                    continue;
                } else if added > room && self.options.oversize == Oversize::Error {
                    let problem = message!(
                        "a record needs a Parquet file of about {} bytes, over `max_size` {}",
                        size + added,
                        cap
                    );
                    let hint =
                        message!("raise `max_size`, or give such records an output of their own with `oversize=allow`");
                    return Err(Error::new(ErrorKind::Limit, problem).with_hint(hint));
                }
                file.append(chunks)?;
                (size, entry.records) = (size + added, entry.records + rows as u64);
                drop_rows(&mut waiting, rows);
            }
            files.push((entry, self.close(file)?));
        }
        Ok(())
    }
}

fn memory_of(batch: &RecordBatch) -> usize {
    batch.get_array_memory_size()
}

fn first_rows(batches: &VecDeque<RecordBatch>, mut rows: usize) -> Vec<RecordBatch> {
    let mut first = Vec::new();
    for batch in batches {
        let len = rows.min(batch.num_rows());
        first.extend((len > 0).then(|| batch.slice(0, len)));
        rows -= len;
    }
    first
}

fn drop_rows(batches: &mut VecDeque<RecordBatch>, mut rows: usize) {
    while rows > 0
        && let Some(batch) = batches.pop_front()
    {
        if rows < batch.num_rows() {
            batches.push_front(batch.slice(rows, batch.num_rows() - rows));
        }
        rows = rows.saturating_sub(batch.num_rows());
    }
}
