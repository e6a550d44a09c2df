//! Runs a plan into its destination, and once more if the plan's shape was a guess that a later record broke.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::pass::Pass;
use super::plan::Plan;
use super::{infer, route};
use crate::content::Inputs;
use crate::error::{Error, ErrorKind, Message, Result, message};
use crate::output::{OutputFile, OutputOptions};
use crate::record::options::{BadRecords, Partition};
use crate::record::sources::{SourceList, Sources};
use crate::record::summary::PartitionSummary;
use crate::record::write::{Disk, Queue, RejectSink, Store, is_stream};
use crate::store::folder::Writer;

pub(super) enum Destination<'a> {
    Memory,
    NewFolder(&'a Writer),
    SharedFolder(&'a Path),
    File(&'a Path, OutputOptions),
    Stream(&'a mut (dyn Write + Send)),
}

/// What one attempt writes to. Dropping it leaves nothing behind.
struct Outputs {
    disk: Option<Disk>,
    file: Option<OutputFile>,
    rejects: Option<RejectSink>,
}

impl Destination<'_> {
    fn begin(&self, options: &Partition, inputs: &Inputs, sources: &SourceList) -> Result<Outputs> {
        let (disk, file) = match *self {
            Self::NewFolder(writer) => (Some(Disk::new_folder(writer, inputs)?), None),
            Self::SharedFolder(folder) => (Some(Disk::shared_folder(folder, &options.prefix, inputs)?), None),
            Self::File(path, options) => (None, Some(options.create_from(path, inputs)?)),
            Self::Memory | Self::Stream(_) => (None, None),
        };
        Ok(Outputs { rejects: RejectSink::new(&options.rejects, inputs, sources, disk.as_ref())?, disk, file })
    }

    /// Whether what has been written can be thrown away.
    fn can_restart(&self, options: &Partition) -> bool {
        let can_restart_rejects = !matches!(&options.rejects, BadRecords::File(path, _) if is_stream(path));
        can_restart_rejects
            && !matches!(self, Self::Stream(_))
            && !matches!(self, Self::File(path, _) if is_stream(path))
    }
}

/// Gives the summary and, where the destination is memory, the outputs' bytes by serial number.
pub(super) fn run(
    options: Partition,
    sources: Sources,
    mut destination: Destination,
) -> Result<(PartitionSummary, Vec<Bytes>)> {
    let (sources, options) = (Arc::new(SourceList::new(&options, sources)?), Arc::new(options));
    let inputs = sources.inputs();
    let mut outputs = destination.begin(&options, &inputs, &sources)?;
    // A copy of a pipe goes where the output goes, since that is where there is room for as much.
    let scratch = match destination {
        Destination::File(path, _) if !is_stream(path) => std::path::absolute(path)?.parent().map(Path::to_owned),
        _ => outputs.disk.as_ref().and_then(|disk| disk.scratch().parent()).map(Path::to_owned),
    };
    let mut plan = Plan::new(&options, &sources, scratch.as_deref())?;
    plan.find_shape(&options, &sources, scratch.as_deref(), destination.can_restart(&options))?;
    loop {
        let mut pass = Pass::new(&options, &sources, &plan, outputs.rejects.take(), false)?;
        let store = match (&outputs.disk, &mut outputs.file, &mut destination) {
            (Some(disk), ..) => Some(Store::Files(disk)),
            (_, Some(file), _) => Some(Store::Stream(Mutex::new(file))),
            (.., Destination::Stream(stream)) => Some(Store::Stream(Mutex::new(&mut **stream))),
            _ => None,
        };
        let mut failed_table = None;
        let outcome = match store {
            #[cfg(feature = "arrow")]
            store if plan.to == crate::record::RecordFormat::Parquet => {
                crate::record::table::write(&mut pass, store, &mut failed_table)
            }
            store => {
                let queue = store.map(|store| Queue::new(store, options.compress));
                route::route(&mut pass, queue.as_ref(), &|_| Ok(()), &mut failed_table)
            }
        };
        outputs.rejects = pass.rejects.take();
        if let Some(mut shape) = pass.seen.take().filter(|_| pass.is_outgrown) {
            // The records so far have been seen, so the same pass goes on to find the rest of the shape.
            drop(outputs);
            infer::find_shape(&mut pass, failed_table, u64::MAX, &mut shape)?;
            plan.set_shape(&shape)?;
            outputs = destination.begin(&options, &inputs, &sources)?;
            continue;
        }
        drop((pass, sources));
        return match (outcome, destination) {
            (Ok((summary, bodies)), _) => Ok((outputs.commit(&options, summary)?, bodies)),
            // The reader has had enough, which is no reason to lose the bad records that came before.
            (Err(error), _) if error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) => {
                outputs.rejects.map(RejectSink::commit).transpose().and(Err(error))
            }
            (Err(error), Destination::File(path, _)) if error.kind() == ErrorKind::Io => Err(error.in_file(path)),
            (Err(error), _) => Err(error),
        };
    }
}

impl Outputs {
    fn commit(mut self, options: &Partition, mut summary: PartitionSummary) -> Result<PartitionSummary> {
        if let Some(rejects) = &mut self.rejects {
            rejects.finish()?;
        }
        if let Err(error) = judge_rejects(options, &summary) {
            return self.rejects.map(RejectSink::commit_alone).transpose().and(Err(error));
        }
        if let Some(disk) = self.disk {
            // Rejects in the folder appear with it, and any others only once it has.
            self.rejects.take_if(|rejects| rejects.is_staged()).map(RejectSink::commit).transpose()?;
            disk.commit(&summary.listing)?;
        }
        self.file.map(OutputFile::commit).transpose()?;
        summary.rejects = self.rejects.map(RejectSink::commit).transpose()?.unwrap_or_default();
        Ok(summary)
    }
}

/// Fails a run that has rejected every record, or too many.
pub(in crate::record) fn judge_rejects(options: &Partition, summary: &PartitionSummary) -> Result<()> {
    let PartitionSummary { records_in, rejected, .. } = *summary;
    let (kind, problem) = if rejected == 0 || options.is_piece {
        return Ok(());
    } else if rejected > options.max_rejects {
        let most = options.max_rejects;
        (
            ErrorKind::Limit,
            message!(
                "{} of {} records were rejected, which is more than `max_rejects`, {}",
                rejected,
                records_in,
                most
            ),
        )
    } else if rejected == records_in {
        (ErrorKind::Format, Message::from(format!("every record was rejected, {rejected} in all")))
    } else {
        return Ok(());
    };
    let first = summary.reasons.first().map(ToString::to_string).unwrap_or_default();
    Err(Error::new(kind, problem).with_hint(format!("the first was {}", first.lines().next().unwrap_or_default())))
}
