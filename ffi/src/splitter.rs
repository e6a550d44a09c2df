//! Splitters, and splitting what is at hand.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use fragmenta::settings;

use crate::error::{Error, HeldError, Status, free, guard, make, need};
use crate::{Buffer, Bytes, Content, Context, Fragments, Pairs, Release, Text, errno};

/// A way to split, with its options.
pub struct Splitter(pub(crate) settings::AnySplitter);

/// The splitter `segments`, `delimiter`, `lines`, `json`, `xml`, `csv` or `archive`.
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
