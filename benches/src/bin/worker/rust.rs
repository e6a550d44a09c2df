//! The actions, through the Rust interface.

use std::hint::black_box;
use std::io::Write;

use fragmenta::folder::Writer;
use fragmenta::record::Partition;
use fragmenta::settings::{AnySplitter, BinPackerSettings, CompactorSettings, FolderSettings, JoinSettings, Settings};
use fragmenta::{
    Bytes, Content, Defragmenter, Fragment, Fragments, OutputOptions, Pushed, RangeSource, Released, Result, Source,
    merge,
};

use crate::{Job, Options, counted, ends, files, merged, serve, sized};

const PIECE: usize = 64 << 10;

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
    let Job { source, output, options, .. } = job;
    let splitter = || set(AnySplitter::new(&job.kind)?, &job.settings);
    match &*job.action {
        "join" => join(job),
        "merge" => {
            let settings = set(FolderSettings::default(), options)?;
            serve_ok(|| fill(job, |out| settings.open(source)?.merge_to(out)), written)
        }
        "partition" => {
            let partition = set(Partition::new(), options)?;
            serve_ok(|| partition.write(Source::open(source)?, &Writer::new(output)), written)
        }
        "read" | "plan" | "write" | "print" | "extract" => split_file(job, &splitter()?),
        _ => split_bytes(job, &splitter()?),
    }
}

fn split_file(job: &Job, splitter: &AnySplitter) -> Result<()> {
    let Job { source, output, .. } = job;
    let is_mapped = job.option("map") != Some("false");
    let stream = || splitter.stream(if is_mapped { Source::open(source) } else { Source::read(source) }?);
    match &*job.action {
        "read" => serve_ok(|| visit(stream()?), counted),
        "plan" => serve_ok(|| Ok(splitter.plan(&RangeSource::open(source)?, 16 << 20)?.len()), counted),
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
        "bin" => {
            let settings = set(BinPackerSettings::default(), &job.options)?;
            serve_ok(|| pack_bins(fragments, &settings), sized)
        }
        other => panic!("no action {other}"),
    }
}
