//! Runs a partitioning: settles the formats, infers what the writer needs, and takes the records to their groups.

mod infer;
mod prepare;
mod route;
mod unmatched;

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use self::prepare::Rewrite;
use super::format::{RecordFormat, extension};
use super::formats;
use super::input::Input;
use super::options::{BadRecords, Partition};
use super::summary::{PartitionSummary, Partitioned};
use super::write::{Disk, Queue, RejectSink, Store};
use crate::content::decode::Compression;
use crate::content::{Rereadable, Source};
use crate::error::{Error, Result};
use crate::format::avro::{Schema, Shape};
use crate::fragment::{Fragment, Table};
use crate::output::OutputOptions;
use crate::store::folder::Writer;
use crate::threads::{thread_count, try_in_order};
use crate::value::write::{Copier, CopyStyle, Frames};

const SCHEMA_ATTRIBUTE: &str = "avro.schema";
const MOST_ROWS_PER_JOB: usize = 1 << 13;

impl Partition {
    /// Gives the outputs as fragments, which are all in memory.
    ///
    /// # Errors
    /// If an option is bad, the input is broken or passes a limit, a path matches no record, or a record is bad and
    /// there are no [`rejects`](Self::rejects).
    pub fn split(&self, source: impl Into<Source>) -> Result<Partitioned> {
        let (from, source) = (self.check()?, source.into());
        let provenance = source.provenance();
        let (summary, mut bodies) = self.run(from, source, None, None)?;
        let listing = &summary.listing;
        let fragments = listing.entries.iter().enumerate().map(|(index, entry)| {
            Fragment::from_attributes(std::mem::take(&mut bodies[entry.serial]), listing.attributes(index), 0)
                .map(|fragment| fragment.with_provenance(provenance))
        });
        Ok(Partitioned { fragments: fragments.collect::<Result<_>>()?, summary })
    }

    /// Writes a new folder as Hive lays it out: `state=NY/part-000000.csv`. It appears whole or not at all. Memory and
    /// open files do not grow with the input. Of `folder`'s options, `threads` does not apply and `compress` is refused.
    ///
    /// # Errors
    /// As [`split`](Self::split), and if the folder's place is taken or writing fails.
    pub fn write(&self, source: impl Into<Source>, folder: &Writer) -> Result<PartitionSummary> {
        let (from, source) = (self.check()?, source.into());
        let disk = Disk::new_folder(folder, &source.provenance().into())?;
        Ok(self.run(from, source, Some(disk), None)?.0)
    }

    /// Adds files to a Hive layout that other runs may be adding to, each with a [`prefix`](Self::prefix) of its own.
    /// The same input gives the same files, and each appears whole, so to run again changes nothing.
    ///
    /// # Errors
    /// As [`split`](Self::split), and if writing fails or one of the files, or that of the
    /// rejects, is there with other bytes.
    pub fn append(&self, source: impl Into<Source>, folder: impl AsRef<Path>) -> Result<PartitionSummary> {
        let (from, source) = (self.check()?, source.into());
        let disk = Disk::shared_folder(folder.as_ref(), &self.prefix, &source.provenance().into())?;
        Ok(self.run(from, source, Some(disk), None)?.0)
    }

    /// Writes all the records to `target` as one document, in flat memory. The default format is JSON Lines.
    ///
    /// # Errors
    /// As [`split`](Self::split), and if writing fails or an option asks for several outputs.
    pub fn convert(&self, source: impl Into<Source>, mut target: impl Write + Send) -> Result<PartitionSummary> {
        let several =
            [("by", !self.keys.is_empty()), ("batch", self.batch < u64::MAX), ("max_size", self.max_size < u64::MAX)];
        if let Some((option, _)) = several.into_iter().find(|&(_, is_given)| is_given) {
            return Err(Error::option(option, "makes several outputs, and a conversion has one"));
        }
        let options = self.clone().to(self.to.unwrap_or(RecordFormat::JsonLines));
        Ok(options.run(self.check()?, source.into(), None, Some(&mut target))?.0)
    }

    /// As [`convert`](Self::convert), into a file that appears whole or not at all. Unless options say otherwise, its
    /// name gives the format and the compression, as in `orders.csv.gz`.
    ///
    /// # Errors
    /// As [`convert`](Self::convert), and if the file cannot be made.
    pub fn convert_to_file(
        &self,
        source: impl Into<Source>,
        path: impl AsRef<Path>,
        options: OutputOptions,
    ) -> Result<PartitionSummary> {
        let (source, path) = (source.into(), path.as_ref());
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let to = self.to.or_else(|| RecordFormat::named(&extension(Some(&name))?));
        let named = Self { to, compress: self.compress.or_else(|| Compression::split_suffix(&name).1), ..self.clone() };
        options.create_from(path, &source.provenance().into())?.fill(|file| named.convert(source, file))
    }

    fn run(
        &self,
        from: Option<RecordFormat>,
        source: Source,
        disk: Option<Disk>,
        stream: Option<&mut (dyn Write + Send)>,
    ) -> Result<(PartitionSummary, Vec<Bytes>)> {
        let mut rejects = RejectSink::new(&self.rejects, source.label(), disk.as_ref())?;
        let (from, source) = RecordFormat::of(source, from, self)?;
        let schema = self.schema_for(from, &source)?;
        let is_same = self.to.is_none_or(|to| to == from || (to.is_json() && from.is_json()));
        let open = |source| Input::open(self, from, source);
        let mut shape = Shape::default();
        let input = match self.to.filter(|_| !is_same && schema.is_none()) {
            Some(to @ (RecordFormat::Csv | RecordFormat::Avro))
                if (from, to) != (RecordFormat::Log, RecordFormat::Csv) =>
            {
                let input = Rereadable::new(source, disk.as_ref().map(Disk::scratch))?;
                let first_pass = open(input.source())?;
                if first_pass.records.field_names().is_none() || to == RecordFormat::Avro {
                    shape = infer::shape(self, first_pass, to)?;
                }
                open(input.source())?
            }
            _ => open(source)?,
        };
        if let (Some(names), Some(RecordFormat::Csv)) = (input.records.field_names(), self.to) {
            shape = Shape::of_names(names.iter().map(String::as_str));
        }
        let rewrite = if is_same && schema.is_none() {
            let Copier { frames, respell } = input.records.copier(match self.to {
                None => CopyStyle::AsFound,
                Some(RecordFormat::JsonLines) => CopyStyle::Lines,
                Some(_) => CopyStyle::Standard,
            });
            (Rewrite::Copy(respell), frames)
        } else {
            let writer = formats::writer(from, self.to.unwrap_or(input.format), schema, &shape)?;
            let frames = Frames::Fixed(writer.frame().into());
            (Rewrite::Write(writer), frames)
        };
        let queue = match (&disk, stream) {
            (Some(disk), _) => Some(Queue::new(Store::Files(disk), None)),
            (_, Some(stream)) => Some(Queue::new(Store::Stream(Mutex::new(stream)), self.compress)),
            _ => None,
        };
        let (mut summary, bodies) = route::route(self, input, rewrite, queue.as_ref(), rejects.as_mut())?;
        drop(queue);
        if let Some(disk) = disk {
            // Rejects in the folder appear with it, and any others only once it has.
            let are_inside = matches!(&self.rejects, BadRecords::File(path, _) if disk.staged(path).is_some());
            rejects.take_if(|_| are_inside).map(RejectSink::commit).transpose()?;
            disk.commit(&summary.listing)?;
        }
        summary.rejects = rejects.map(RejectSink::commit).transpose()?.unwrap_or_default();
        Ok((summary, bodies))
    }

    /// The schema that records must fit. It also refuses a conversion that there is no writer for.
    fn schema_for(&self, from: RecordFormat, source: &Source) -> Result<Option<Arc<Schema>>> {
        let to = self.to.unwrap_or(from);
        if matches!(to, RecordFormat::Xml | RecordFormat::Log) {
            let writers = "choose csv, json, jsonl or avro";
            return match (to == from, &self.schema) {
                (true, None) => Ok(None),
                (true, Some(_)) => {
                    Err(Error::option("to", format_args!("{} cannot follow a schema: {writers}", to.name())))
                }
                (false, _) => {
                    Err(Error::option("to", format_args!("only {0} can be written as {0}: {writers}", to.name())))
                }
            };
        }
        match (&self.schema, source.label().attributes.get(SCHEMA_ATTRIBUTE)) {
            (None, Some(text)) => Ok(Some(
                Schema::parse(text)
                    .map_err(|error| {
                        Error::new(crate::ErrorKind::InvalidOption, format!("{SCHEMA_ATTRIBUTE}: {}", error.message()))
                    })?
                    .into(),
            )),
            (given, _) => Ok(given.clone()),
        }
    }
}

/// Has `work` done for stretches of the table's rows on all cores, and `commit` for each of them in order.
fn for_rows<W: Default + Send>(
    options: &Partition,
    table: &Table,
    work: impl Fn(Range<usize>, &mut W) -> Result<()> + Sync,
    mut commit: impl FnMut(Range<usize>, &mut W) -> Result<()> + Send,
) -> Result<()> {
    let (ends, mut cuts) = (table.rows.bodies.ends(), vec![0]);
    while let Some(&start) = cuts.last().filter(|&&start| start < ends.len()) {
        let within = ends[start..].partition_point(|&end| end - ends[start] <= options.tuning.chunk.into());
        cuts.push(start + within.min(MOST_ROWS_PER_JOB));
    }
    let outcome = try_in_order(
        thread_count(options.threads),
        cuts.len() - 1,
        |job, workspace| work(cuts[job]..cuts[job + 1], workspace),
        |job, workspace| commit(cuts[job]..cuts[job + 1], workspace),
    );
    crate::check_mapped(&table.bytes).and(outcome)
}
