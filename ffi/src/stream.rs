//! Streams and feeders: fragments as they come, in flat memory.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use fragmenta::folder::{FolderIter, Writer};
use fragmenta::settings::MergeSettings;

use crate::error::{Result, Status, free, give, guard, make, misuse, need};
use crate::{
    Fragments, Label, Output, OwnedPairs, Pairs, Source, Splitter, Summary, Text, array, labelled, summarize, take,
};

/// Fragments, each as soon as it is complete. A call that writes or counts them uses the stream up.
pub struct Stream(pub(crate) Option<Flow>);

pub(crate) enum Flow {
    Split(fragmenta::Stream),
    Folder(Box<FolderIter>),
    Listed(fragmenta::Fragments),
}

fn flow(stream: Option<&mut Stream>) -> Result<Flow> {
    need(stream, "stream")?.0.take().ok_or_else(|| misuse("stream is used up"))
}

fn feed(stream: Option<&mut Stream>) -> Result<fragmenta::Stream> {
    Ok(match flow(stream)? {
        Flow::Split(stream) => stream.into(),
        Flow::Folder(parts) => fragmenta::Stream::loose(parts),
        Flow::Listed(fragments) => fragments.into(),
    })
}

fn handle(next: Option<fragmenta::Result<fragmenta::Fragments>>) -> Result<Option<Box<Fragments>>> {
    Ok(next.transpose()?.map(|fragments| Box::new(Fragments(fragments))))
}

fn progress(position: u64, notes: Vec<fragmenta::Message>) -> OwnedPairs {
    Summary::default().one("position", position).each("note", notes).into()
}

fn summary(found: fragmenta::Summary) -> Summary {
    Summary::default()
        .one("text", &found)
        .one("fragments", found.fragments)
        .one("bytes", found.bytes)
        .one("smallest", found.smallest)
        .one("largest", found.largest)
        .one("scanned", found.scanned)
        .one("read", found.read)
        .each("note", found.notes)
}

/// Splits a source of any size.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_new(
    splitter: Option<&Splitter>,
    source: Option<&mut Source>,
    out: Option<&mut MaybeUninit<Box<Stream>>>,
) -> Status {
    make(out, || Ok(Stream(Some(Flow::Split(need(splitter, "splitter")?.0.stream(take(source)?)?)))))
}

/// Fragments that are at hand, for the calls that write a stream.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_from_fragments(
    fragments: Option<&Fragments>,
    out: Option<&mut MaybeUninit<Box<Stream>>>,
) -> Status {
    make(out, || Ok(Stream(Some(Flow::Listed(need(fragments, "fragments")?.0.clone())))))
}

/// The next fragments, at least one, or NULL at the end. Bad input is an error after the fragments that come before it.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_next(
    stream: Option<&mut Stream>,
    out: Option<&mut MaybeUninit<Option<Box<Fragments>>>>,
) -> Status {
    give(out, || {
        handle(match need(stream, "stream")?.0.as_mut().ok_or_else(|| misuse("stream is used up"))? {
            Flow::Split(stream) => stream.next_many(),
            Flow::Folder(parts) => parts.next().map(|part| part.map(|part| [part].into_iter().collect())),
            Flow::Listed(rest) if rest.is_empty() => None,
            Flow::Listed(rest) => Some(Ok(std::mem::replace(rest, rest.slice(..0)))),
        })
    })
}

/// Of a splitter's stream: the `position` that it has scanned to, and each `note` that a person should be told.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_progress(
    stream: Option<&Stream>,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || match &need(stream, "stream")?.0 {
        Some(Flow::Split(stream)) => Ok(progress(stream.position(), stream.notes())),
        _ => Err(misuse("stream is used up, or not a splitter's")),
    })
}

/// Checks and counts, and writes nothing. The summary has `text`, `fragments`, `bytes`, `smallest`, `largest`,
/// `scanned`, `read` and each `note`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_dry_run(
    stream: Option<&mut Stream>,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || Ok(self::summary(feed(stream)?.dry_run()?)))
}

/// Writes a file for each fragment, and a manifest, in a folder that appears whole or not at all. The summary is that
/// of a dry run.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_write_folder(
    stream: Option<&mut Stream>,
    folder: Text,
    folder_options: Pairs,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        Ok(self::summary(folder_options.set(Writer::new(folder.path("folder")?))?.write(feed(stream)?)?))
    })
}

/// Writes a line for each fragment. `style` is `lines`; `raw`, in which a JSON string is its text; or `ranges`. The
/// summary is that of a dry run.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_print(
    stream: Option<&mut Stream>,
    style: Text,
    output: Output,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        let print: fn(fragmenta::Stream, &mut (dyn std::io::Write + Send)) -> _ = match style.text("style")? {
            "lines" => |feed, out| feed.print(out),
            "raw" => |feed, out| feed.print_raw(out),
            "ranges" => |feed, out| feed.print_ranges(out),
            _ => return Err(fragmenta::Error::option("style", "must be one of lines, raw, ranges").into()),
        };
        let mut feed = feed(stream)?;
        output.fill(feed.provenance().into(), |out| print(feed, out)).map(self::summary)
    })
}

/// Writes each fragment as an entry of an archive. The options are a merge's, and `format` is needed.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_write_archive(
    stream: Option<&mut Stream>,
    options: Pairs,
    output: Output,
) -> Status {
    guard(|| {
        let writer = options.set(MergeSettings::default())?.archive()?;
        let writer = writer.ok_or_else(|| fragmenta::Error::option("format", "must be tar, zip or flowfile"))?;
        let fragments: Box<dyn Iterator<Item = _>> = match flow(stream)? {
            Flow::Split(stream) => Box::new(stream),
            Flow::Folder(parts) => parts,
            Flow::Listed(fragments) => Box::new(fragments.into_iter().map(Ok)),
        };
        let mut fragments = fragments.peekable();
        let inputs = fragments.peek().into_iter().flatten().map(|first| first.provenance()).collect();
        output.fill(inputs, |out| writer.write(fragments, out))
    })
}

/// Frees a stream. Its fragments stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_free(stream: Option<Box<Stream>>) {
    free(stream);
}

/// Splits bytes that arrive in pieces. It does no I/O, so it suits sockets and event loops.
pub struct Feeder(fragmenta::Feeder);

/// A feeder that has had no bytes yet.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_feeder_new(
    splitter: Option<&Splitter>,
    label: Option<&Label>,
    out: Option<&mut MaybeUninit<Box<Feeder>>>,
) -> Status {
    make(out, || Ok(Feeder(labelled!(need(splitter, "splitter")?.0.feeder()?, label))))
}

/// Copies the next bytes in. Follow it with `fragmenta_feeder_next`.
///
/// # Safety
/// `data` has `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_feeder_feed(feeder: Option<&mut Feeder>, data: *const c_void, len: usize) -> Status {
    guard(|| {
        // SAFETY: the caller's promise.
        need(feeder, "feeder")?.0.feed(unsafe { array(data.cast(), len, "data") }?);
        Ok(())
    })
}

/// Says that there are no more bytes. `fragmenta_feeder_next` then gives the last fragments, or the error of input that
/// is cut off.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_feeder_finish(feeder: Option<&mut Feeder>) -> Status {
    guard(|| need(feeder, "feeder").map(|feeder| _ = feeder.0.finish()))
}

/// The next fragments, at least one, or NULL once the bytes so far complete no more.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_feeder_next(
    feeder: Option<&mut Feeder>,
    out: Option<&mut MaybeUninit<Option<Box<Fragments>>>>,
) -> Status {
    give(out, || handle(need(feeder, "feeder")?.0.next_many()))
}

/// As `fragmenta_stream_progress`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_feeder_progress(
    feeder: Option<&Feeder>,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || need(feeder, "feeder").map(|feeder| progress(feeder.0.position(), feeder.0.notes())))
}

/// Frees a feeder. Its fragments stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_feeder_free(feeder: Option<Box<Feeder>>) {
    free(feeder);
}
