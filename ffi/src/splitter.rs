//! Splitters, and splitting what is at hand.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use fragmenta::settings;

use crate::error::{Error, HeldError, Status, free, guard, make, need};
use crate::{Buffer, Bytes, Content, Context, Fragments, Pairs, Release, Text, errno};

/// A way to split, with its options.
pub struct Splitter(pub(crate) settings::AnySplitter);

/// The splitter `segments`, `delimiter`, `lines`, `text`, `frames`, `json`, `xml`, `csv` or `archive`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_splitter_new(
    kind: Text,
    options: Pairs,
    out: Option<&mut MaybeUninit<Box<Splitter>>>,
) -> Status {
    make(out, || {
        let splitter = options.set(settings::AnySplitter::new(kind.text("kind")?)?)?;
        splitter.check()?;
        Ok(Splitter(splitter))
    })
}

/// Takes a bad line that starts at `offset`. Returns 0 to go on, or an `errno` to fail. The calls of one split come in
/// order, and the arguments live until each returns.
pub type RejectFn = Option<extern "C" fn(context: *mut c_void, line: Bytes, offset: u64, error: &Error) -> c_int>;

/// Makes a `json` splitter take its input as JSON Lines, hand each bad line to `reject`, and go on.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_splitter_rejects(
    splitter: Option<&mut Splitter>,
    reject: RejectFn,
    context: *mut c_void,
    release: Release,
) -> Status {
    let context = Context::new(context, release);
    guard(|| {
        let reject = need(reject, "reject")?;
        Ok(need(splitter, "splitter")?.0.rejects(move |bad| {
            Ok(errno(reject(context.get(), bad.bytes.into(), bad.offset, &HeldError::new(bad.error).view))?)
        })?)
    })
}

/// Writes the size of some UTF-8, such as its number of tokens, to `size`. Returns 0, or an `errno` to fail.
pub type MeasureFn = Option<extern "C" fn(context: *mut c_void, text: Bytes, size: &mut u64) -> c_int>;

/// Makes a `text` splitter measure `max_size` and `overlap` with a function. It is called a few times for each chunk.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_splitter_measure(
    splitter: Option<&mut Splitter>,
    measure: MeasureFn,
    context: *mut c_void,
    release: Release,
) -> Status {
    let context = Context::new(context, release);
    guard(|| {
        let measure = need(measure, "measure")?;
        let size = move |text: &str| {
            let mut size = 0;
            errno(measure(context.get(), text.as_bytes().into(), &mut size))?;
            Ok(size)
        };
        Ok(need(splitter, "splitter")?.0.change("measure", |text: fragmenta::Text| text.measure_with(size))?)
    })
}

/// Splits content that is at hand.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_split(
    splitter: Option<&Splitter>,
    content: Option<&Content>,
    out: Option<&mut MaybeUninit<Box<Fragments>>>,
) -> Status {
    make(out, || Ok(Fragments(need(splitter, "splitter")?.0.split(&need(content, "content")?.0)?)))
}

/// Splits bytes in memory that need no label. It saves making content, which matters for many small messages.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_split_buffer(
    splitter: Option<&Splitter>,
    bytes: Buffer,
    out: Option<&mut MaybeUninit<Box<Fragments>>>,
) -> Status {
    make(out, || Ok(Fragments(need(splitter, "splitter")?.0.split(&bytes.keep()?.into())?)))
}

/// Frees a splitter. Its streams, feeders and fragments stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_splitter_free(splitter: Option<Box<Splitter>>) {
    free(splitter);
}
