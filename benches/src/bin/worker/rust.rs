//! The actions, through the Rust interface.

use std::hint::black_box;
use std::io::{BufWriter, Write};

use fragmenta::folder::Writer;
use fragmenta::inspect::Report;
use fragmenta::record::Partition;
use fragmenta::settings::{AnySplitter, BinPackerSettings, CompactorSettings, FolderSettings, JoinSettings, Settings};
use fragmenta::{
    Bytes, Content, Defragmenter, DocumentMerger, DocumentOutcome, Fragment, Fragments, OutputOptions, Pushed,
    RangeSource, Reassembler, Released, Restorer, Result, Source, merge,
};
use tokio_util::bytes::BytesMut;
use tokio_util::codec::Decoder;

use crate::{Job, Options, counted, ends, files, merged, serve, sized};

const PIECE: usize = 64 << 10;
/// The size of a plan's ranges.
const BLOCK: u64 = 16 << 20;

fn set<T: Settings>(mut holder: T, options: &Options) -> Result<T> {
    options.iter().try_for_each(|(name, value)| holder.set(name, value))?;
    Ok(holder)
}

/// Work that may fail, which ends the worker.
fn serve_ok<T>(mut work: impl FnMut() -> Result<T>, answer: impl Fn(T) -> String) -> Result<()> {
    serve(|| work().unwrap(), answer);
    Ok(())
}

/// `race.py` digests the files.
fn written<T>(_: T) -> String {
    String::new()
}

/// A file that appears whole or not at all, as in the other interfaces.
fn fill<T>(job: &Job, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>) -> Result<()> {
    OutputOptions::new().create(&job.output)?.fill(|file| write(file)).map(drop)
}

fn visit(mut stream: fragmenta::Stream) -> Result<usize> {
    std::iter::from_fn(|| stream.next_many()).map(|many| Ok(many?.len())).sum()
}

fn feed(mut feeder: fragmenta::Feeder, bytes: &[u8]) -> Result<usize> {
    let taken = |feeder: &mut fragmenta::Feeder| -> Result<usize> {
        std::iter::from_fn(|| feeder.next_many()).map(|many| Ok(many?.len())).sum()
    };
    Ok(bytes.chunks(PIECE).map(|piece| taken(feeder.feed(piece))).sum::<Result<usize>>()? + taken(feeder.finish())?)
}

/// Drives a feeder as Tokio's `FramedRead` does.
fn decode(mut feeder: fragmenta::Feeder, bytes: &[u8]) -> Result<usize> {
    let (mut buffer, mut count) = (BytesMut::new(), 0);
    for piece in bytes.chunks(PIECE) {
        buffer.extend_from_slice(piece);
        while feeder.decode(&mut buffer)?.is_some() {
            count += 1;
        }
    }
    while feeder.decode_eof(&mut buffer)?.is_some() {
        count += 1;
    }
    Ok(count)
}

fn plan_by_tasks(splitter: &AnySplitter, source: &RangeSource) -> Result<usize> {
    let mut planning = splitter.planning(source, BLOCK)?;
    while !planning.is_done() {
        for task in planning.tasks() {
            planning.submit(&splitter.run_task(source, &task)?)?;
        }
    }
    Ok(planning.finish()?.len())
}

/// Pushes each pair of fragments in reverse, so that every other one has to wait.
fn restore_to(out: impl Write, fragments: &Fragments) -> Result<()> {
    let mut restorer = Restorer::new(BufWriter::with_capacity(PIECE, out));
    for position in 0..fragments.len() {
        restorer.push(fragments.get(position ^ 1).or_else(|| fragments.get(position)).unwrap())?;
    }
    restorer.finish().map(drop)
}

fn reassemble(job: &Job, fragments: &Fragments) -> Result<()> {
    let file = Reassembler::create(&job.output)?;
    fragments.iter().rev().try_for_each(|segment| file.push(&segment).map(drop))
}

/// Gives a checkpoint of `open`, which lacks only `last`, to a new defragmenter, and completes the set there.
fn resume(open: &Defragmenter, last: Fragment) -> Result<fragmenta::Merged> {
    let merger = Defragmenter::new();
    merger.resume(open.checkpoint()?)?;
    let Pushed::Merged(whole) = merger.push(last) else { panic!("the set is not complete") };
    Ok(whole)
}

/// Makes a set of each record, which starts `{"id":7,`: the record itself, and a caption for it.
fn captioned(records: &Fragments) -> Vec<Fragment> {
    let set = |record: Fragment| {
        let (name, body) = (record.index().to_string(), record.body_bytes());
        let id = String::from_utf8_lossy(&body[6..memchr::memchr(b',', &body).unwrap()]).into_owned();
        let caption = Fragment::new("A heron", &*name, 1).with_attributes([("container.id", id)]);
        [Fragment::new(body, &*name, 0).with_count(2), caption]
    };
    records.iter().flat_map(set).collect()
}

fn merge_documents(fragments: &[Fragment]) -> usize {
    let merger = DocumentMerger::new();
    let len = |outcome| match outcome {
        DocumentOutcome::Merged(document) => document.len(),
        other => panic!("{other:?}"),
    };
    fragments.iter().flat_map(|fragment| merger.push(fragment.clone())).map(len).sum()
}

fn defragment(fragments: &Fragments) -> Result<Bytes> {
    let merger = Defragmenter::new();
    match fragments.iter().rev().map(|fragment| merger.push(fragment)).fold(None, |_, pushed| Some(pushed)) {
        Some(Pushed::Merged(whole)) => Ok(whole.to_bytes()),
        other => panic!("{other:?}"),
    }
}

fn pack_bins(fragments: &Fragments, settings: &BinPackerSettings) -> Result<usize> {
    let len = |bins: Vec<Released>| bins.into_iter().map(|bin| bin.unwrap().len()).sum::<usize>();
    let mut packer = settings.options()?.build()?;
    Ok(fragments.iter().map(|fragment| len(packer.push(fragment))).sum::<usize>() + len(packer.drain()))
}

fn join(job: &Job) -> Result<()> {
    let (parts, output) = (files::parts(&job.source), &job.output);
    if job.option("max_size").is_some() {
        let compactor = set(CompactorSettings::default(), &job.options)?.build()?;
        return serve_ok(|| compactor.write(&parts, &Writer::new(output)), written);
    }
    let settings = set(JoinSettings::default(), &job.options)?;
    serve_ok(|| fill(job, |out| settings.files(&parts)?.write(|path, _| Source::open(path), out)), written)
}

pub fn run(job: &Job) -> Result<()> {
    let Job { source, options, .. } = job;
    let splitter = || set(AnySplitter::new(&job.kind)?, &job.settings);
    match &*job.action {
        "join" => join(job),
        "merge" => {
            let settings = set(FolderSettings::default(), options)?;
            serve_ok(|| fill(job, |out| settings.open(source)?.merge_to(out)), written)
        }
        "inspect" => {
            let inspect = if job.option("all").is_some() { Report::of_all } else { Report::of };
            serve_ok(|| Ok(inspect(Source::open(source)?)?.to_string()), merged)
        }
        "partition" | "convert" | "records" => read_records(job, &set(Partition::new(), options)?),
        "read" | "plan" | "planning" | "map" | "write" | "print" | "extract" => split_file(job, &splitter()?),
        _ => split_bytes(job, &splitter()?),
    }
}

fn read_records(job: &Job, partition: &Partition) -> Result<()> {
    let source = || Source::open(&job.source);
    match &*job.action {
        "partition" => serve_ok(|| partition.write(source()?, &Writer::new(&job.output)), written),
        "convert" => serve_ok(|| partition.convert_to_file(source()?, &job.output, OutputOptions::new()), written),
        _ => serve_ok(
            || Ok(partition.records(source()?)?.map(|batch| batch.unwrap()).collect::<Vec<_>>()),
            |batches| counted(batches.iter().map(|batch| batch.num_rows()).sum()),
        ),
    }
}

fn split_file(job: &Job, splitter: &AnySplitter) -> Result<()> {
    let Job { source, output, .. } = job;
    let is_mapped = job.option("map") != Some("false");
    let stream = || splitter.stream(if is_mapped { Source::open(source) } else { Source::read(source) }?);
    match &*job.action {
        "read" => serve_ok(|| visit(stream()?), counted),
        "plan" => serve_ok(|| Ok(splitter.plan(&RangeSource::open(source)?, BLOCK)?.len()), counted),
        "planning" => serve_ok(|| plan_by_tasks(splitter, &RangeSource::open(source)?), counted),
        "map" => {
            let text: &'static str = job.option("set").unwrap().to_owned().leak();
            serve_ok(|| fill(job, |out| splitter.map(Source::open(source)?, out, |_| Ok(text))), written)
        }
        "print" => serve_ok(|| fill(job, |out| stream()?.print(out)), written),
        "extract" => serve_ok(|| splitter.as_archive().unwrap().extract(Source::open(source)?, output), written),
        _ => {
            let writer = set(Writer::new(output), &job.options)?;
            serve_ok(|| writer.write(stream()?), written)
        }
    }
}

fn split_bytes(job: &Job, splitter: &AnySplitter) -> Result<()> {
    let bytes = job.bytes();
    let content = || Content::from(Bytes::from_static(black_box(bytes)));
    match &*job.action {
        "split" => serve_ok(|| splitter.split(&content()), |found| ends(found.ranges().map(|range| range.end))),
        "stream" => serve_ok(|| visit(splitter.stream(content().into())?), counted),
        "items" => serve_ok(|| Ok(splitter.items(black_box(bytes))?.map(black_box).count()), counted),
        "iterate" => serve_ok(|| splitter.stream(content().into())?.map(|one| Ok(black_box(one?).len())).sum(), sized),
        "feed" => serve_ok(|| feed(splitter.feeder()?, bytes), counted),
        "await" => serve_ok(|| decode(splitter.feeder()?, bytes), counted),
        _ => put_together(job, &splitter.split(&content())?),
    }
}

fn put_together(job: &Job, fragments: &Fragments) -> Result<()> {
    let year = memchr::memmem::Finder::new("2024");
    let edited = |fragment: Fragment| {
        let mut bytes = fragment.slices().concat();
        year.find(&bytes).into_iter().for_each(|at| bytes[at + 3] = b'5');
        fragment.replace(bytes)
    };
    match &*job.action {
        "restore" => serve_ok(|| Ok(merge(fragments.iter().rev())?.to_bytes()), merged),
        "edit" => serve_ok(|| Ok(merge(fragments.iter().map(edited))?.to_bytes()), merged),
        "defragment" => serve_ok(|| defragment(fragments), merged),
        "pack" => serve_ok(|| fragments.iter().map(|one| Ok(Fragment::unpack(one.pack()?)?.len())).sum(), sized),
        "restorer" => serve_ok(|| fill(job, |out| restore_to(out, fragments)), written),
        "reassemble" => serve_ok(|| reassemble(job, fragments), written),
        "checkpoint" => {
            let open = Defragmenter::new();
            fragments.iter().skip(1).for_each(|fragment| drop(open.push(fragment)));
            serve_ok(|| Ok(resume(&open, fragments.get(0).unwrap())?.to_bytes()), merged)
        }
        "documents" => {
            let sets = captioned(fragments);
            serve_ok(|| Ok(merge_documents(&sets)), sized)
        }
        "bin" => {
            let settings = set(BinPackerSettings::default(), &job.options)?;
            serve_ok(|| pack_bins(fragments, &settings), sized)
        }
        other => panic!("no action {other}"),
    }
}
