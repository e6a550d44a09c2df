//! Streams and feeders: fragments as they come, in flat memory.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use fragmenta::folder::{FolderIter, Writer};
use fragmenta::settings::MergeSettings;

use crate::descriptor::CloseOnDrop;
use crate::error::{Result, Status, free, give, guard, make, misuse, need};
use crate::{
    Fragments, Label, Output, OwnedPairs, Pairs, Source, Splitter, Summary, Text, array, labelled, summarize, take,
};

/// Fragments, each as soon as it is complete. A call that writes or counts them uses the stream up.
pub struct Stream {
    /// `None` once it is used up.
    origin: Option<Origin>,
    failure: FirstError,
    _guard: Option<CloseOnDrop>,
}

pub(crate) enum Origin {
    Split(fragmenta::Stream),
    Folder(Box<FolderIter>),
    Listed(fragmenta::Fragments),
}

impl From<Origin> for Stream {
    fn from(origin: Origin) -> Self {
        Self { origin: Some(origin), failure: FirstError::default(), _guard: None }
    }
}

/// Rust's iterators end after an error. In C that would look like success, so the error is given again.
#[derive(Default)]
struct FirstError(Option<fragmenta::Error>);

impl FirstError {
    fn check(&self) -> Result<()> {
        self.0.clone().map_or(Ok(()), |error| Err(error.into()))
    }

    fn next(
        &mut self,
        next: impl FnOnce() -> Option<fragmenta::Result<fragmenta::Fragments>>,
    ) -> Result<Option<Box<Fragments>>> {
        if self.0.is_none() {
            match next().transpose() {
                Ok(fragments) => return Ok(fragments.map(|fragments| Box::new(Fragments(fragments)))),
                Err(error) => self.0 = Some(error),
            }
        }
        self.check().map(|()| None)
    }
}

fn use_up(stream: Option<&mut Stream>) -> Result<Origin> {
    let stream = need(stream, "stream")?;
    stream.failure.check()?;
    stream.origin.take().ok_or_else(|| misuse("stream is used up"))
}

fn feed(stream: Option<&mut Stream>) -> Result<fragmenta::Stream> {
    Ok(match use_up(stream)? {
        Origin::Split(stream) => stream,
        Origin::Folder(parts) => fragmenta::Stream::loose(parts),
        Origin::Listed(fragments) => fragments.into(),
    })
}

pub(crate) fn of_splitter(stream: Option<&Stream>) -> Result<&fragmenta::Stream> {
    match &need(stream, "stream")?.origin {
        Some(Origin::Split(stream)) => Ok(stream),
        _ => Err(misuse("stream is used up, or not a splitter's")),
    }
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
        .one("gaps", found.gaps)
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
    make(out, || {
        let (splitter, source) = (need(splitter, "splitter")?, need(source, "source")?);
        let stream = splitter.0.stream(take(Some(source))?)?;
        Ok(Stream { _guard: source.guard.take(), ..Origin::Split(stream).into() })
    })
}

/// Fragments that are at hand, for the calls that write a stream.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_from_fragments(
    fragments: Option<&Fragments>,
    out: Option<&mut MaybeUninit<Box<Stream>>>,
) -> Status {
    make(out, || Ok(Origin::Listed(need(fragments, "fragments")?.0.clone()).into()))
}

/// The next fragments, at least one, or NULL at the end. Bad input is an error after the fragments that come before it.
/// Every later call that takes fragments from the stream gives that error again.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_next(
    stream: Option<&mut Stream>,
    out: Option<&mut MaybeUninit<Option<Box<Fragments>>>>,
) -> Status {
    give(out, || {
        let Stream { origin, failure, .. } = need(stream, "stream")?;
        let origin = origin.as_mut().ok_or_else(|| misuse("stream is used up"))?;
        failure.next(|| match origin {
            Origin::Split(stream) => stream.next_many(),
            Origin::Folder(parts) => parts.next().map(|part| part.map(|part| [part].into_iter().collect())),
            Origin::Listed(rest) if rest.is_empty() => None,
            Origin::Listed(rest) => Some(Ok(std::mem::replace(rest, rest.slice(..0)))),
        })
    })
}

/// Of a splitter's stream: the `position` that it has scanned to, and each `note` that a person should be told.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_progress(
    stream: Option<&Stream>,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || of_splitter(stream).map(|stream| progress(stream.position(), stream.notes())))
}

/// The number of bytes that a splitter's stream has scanned, after decoding.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_position(stream: Option<&Stream>, out: Option<&mut MaybeUninit<u64>>) -> Status {
    give(out, || Ok(of_splitter(stream)?.position()))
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
        output.fill(feed.inputs(), |out| print(feed, out)).map(self::summary)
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
        let fragments: Box<dyn Iterator<Item = _> + Send> = match use_up(stream)? {
            Origin::Split(stream) => Box::new(stream),
            Origin::Folder(parts) => parts,
            Origin::Listed(fragments) => Box::new(fragments.into_iter().map(Ok)),
        };
        let mut fragments = fragmenta::Stream::loose(fragments);
        output.fill(fragments.inputs(), |out| writer.write(fragments, out))
    })
}

/// Frees a stream. Its fragments stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_stream_free(stream: Option<Box<Stream>>) {
    free(stream);
}

/// Splits bytes that arrive in pieces. It does no I/O, so it suits sockets and event loops.
pub struct Feeder(fragmenta::Feeder, FirstError);

/// A feeder that has had no bytes yet.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_feeder_new(
    splitter: Option<&Splitter>,
    label: Option<&Label>,
    out: Option<&mut MaybeUninit<Box<Feeder>>>,
) -> Status {
    make(out, || Ok(Feeder(labelled!(need(splitter, "splitter")?.0.feeder()?, label), FirstError::default())))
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

/// The next fragments, at least one, or NULL once the bytes so far complete no more. After an error, every
/// later call gives that error again.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_feeder_next(
    feeder: Option<&mut Feeder>,
    out: Option<&mut MaybeUninit<Option<Box<Fragments>>>>,
) -> Status {
    give(out, || {
        let Feeder(feeder, failure) = need(feeder, "feeder")?;
        failure.next(|| feeder.next_many())
    })
}

/// The number of bytes that have been scanned, after decoding.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_feeder_position(feeder: Option<&Feeder>, out: Option<&mut MaybeUninit<u64>>) -> Status {
    give(out, || Ok(need(feeder, "feeder")?.0.position()))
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
