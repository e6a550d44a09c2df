//! Partitioning records, and finding out what a source holds.

use std::mem::MaybeUninit;

use fragmenta::folder::Writer;
use fragmenta::inspect::Report;
use fragmenta::record::{self, Partition, Sources};

use crate::error::{Status, give, make};
use crate::output::Output;
use crate::{Fragments, OwnedPairs, Pairs, Source, Summary, Text, summarize, take, take_all};

fn describe(done: &record::PartitionSummary) -> Summary {
    let summary = Summary::default()
        .one("text", done)
        .one("records_in", done.records_in)
        .one("records_out", done.records_out)
        .one("rejected", done.rejected)
        .one("left_out", done.left_out)
        .one("partitions", done.partitions)
        .one("outputs", done.outputs)
        .one("format", done.format.name())
        .bytes("rejects", &done.rejects[..])
        .each("dialect", &done.dialect)
        .each("reason", &done.reasons)
        .each("unmatched", &done.unmatched)
        .each("note", &done.notes);
    done.files().fold(summary, |summary, (path, attributes)| {
        let summary = summary.bytes("file", path.into_os_string().into_encoded_bytes());
        attributes.iter().fold(summary, |summary, (name, value)| summary.bytes(format!("file.{name}"), value))
    })
}

/// Groups records by the options `by`, into fragments that are all in memory. The summary has `text`, `records_in`,
/// `records_out`, `rejected`, `left_out`, `partitions`, `outputs`, `format`, `rejects`, for CSV `dialect`, and each
/// `reason`, `unmatched` and `note`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_partition(
    source: Option<&mut Source>,
    options: Pairs,
    out: Option<&mut MaybeUninit<Box<Fragments>>>,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    make(out, || {
        let done = options.set(Partition::new())?.split(take(source)?)?;
        summary.map(|summary| summary.write(describe(&done.summary).into()));
        Ok(Fragments(done.fragments))
    })
}

/// As `fragmenta_partition`, in flat memory, into a new folder as Hive lays it out. The summary also has each `file`,
/// followed by its attributes as `file.NAME`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_partition_write(
    source: Option<&mut Source>,
    options: Pairs,
    folder: Text,
    folder_options: Pairs,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        let writer = folder_options.set(Writer::new(folder.path("folder")?))?;
        Ok(describe(&options.set(Partition::new())?.write(take(source)?, &writer)?))
    })
}

/// As `fragmenta_partition_write`, into a layout that other runs may be adding to, each with a `prefix` of its own.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_partition_append(
    source: Option<&mut Source>,
    options: Pairs,
    folder: Text,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || Ok(describe(&options.set(Partition::new())?.append(take(source)?, folder.path("folder")?)?)))
}

/// As `fragmenta_partition_write`, for the records of several sources.
///
/// # Safety
/// `sources` has `len` handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_partition_sources(
    sources: *const *mut Source,
    len: usize,
    options: Pairs,
    folder: Text,
    folder_options: Pairs,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        let (partition, writer) =
            (options.set(Partition::new())?, folder_options.set(Writer::new(folder.path("folder")?))?);
        // SAFETY: the caller's promise.
        Ok(describe(&partition.write(unsafe { take_all::<Sources>(sources, len) }?, &writer)?))
    })
}

/// Writes the records of the sources as one document, in flat memory, by the options of `fragmenta_partition`. A
/// file's name gives the format and the compression, as in `orders.csv.gz`. Otherwise the default is JSON Lines.
///
/// # Safety
/// `sources` has `len` handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_convert(
    sources: *const *mut Source,
    len: usize,
    options: Pairs,
    output: Output,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        // SAFETY: the caller's promise.
        let (conversion, sources) = (options.set(Partition::new())?, unsafe { take_all::<Sources>(sources, len) }?);
        Ok(describe(&match output.file()? {
            Some((path, options)) => conversion.convert_to_file(sources, path, options)?,
            None => output.fill(sources.inputs(), |out| conversion.convert(sources, out))?,
        }))
    })
}

/// Reads the start of a source, and gives the splitter to use as `format`, the report as `text` and as `json`, and a
/// `command` that splits it.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_inspect(source: Option<&mut Source>, out: Option<&mut MaybeUninit<OwnedPairs>>) -> Status {
    give(out, || Ok(report_pairs(&Report::of(take(source)?)?)))
}

/// As `fragmenta_inspect`, but it reads all of the source.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_inspect_all(
    source: Option<&mut Source>,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || Ok(report_pairs(&Report::of_all(take(source)?)?)))
}

fn report_pairs(report: &Report) -> OwnedPairs {
    let summary = Summary::default().one("format", report.format.name()).one("text", report);
    summary.one("json", report.to_json()).one("command", report.command()).into()
}
