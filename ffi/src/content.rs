//! What is split: content that is at hand, and sources that are passed once.

use std::ffi::{c_char, c_int, c_void};
use std::io::{self, Read};
use std::mem::MaybeUninit;

use crate::descriptor::{CloseOnDrop, closable, duplicate};
use crate::error::{Result, Status, free, make, misuse, need};
use crate::{Buffer, Bytes, Context, Pairs, Release, Text, array, errno};

/// What input is called, and what its fragments inherit. The label and each of its members may be NULL.
#[repr(C)]
pub struct Label<'a> {
    /// The file name that errors mention.
    pub name: Text<'a>,
    /// The fragments' identifier. By default it is a random UUID.
    pub identifier: Text<'a>,
    /// Attributes for the fragments.
    pub attributes: Pairs<'a>,
}

/// Content, sources and feeders have the same setters, and no trait for them.
macro_rules! labelled {
    ($input:expr, $label:expr) => {{
        let mut input = $input;
        if let Some($crate::Label { name, identifier, attributes }) = $label {
            if let Some(name) = name.given() {
                input = input.with_name(name.path("name")?);
            }
            if let Some(identifier) = identifier.given() {
                input = input.with_identifier(identifier.text("identifier")?);
            }
            input = input.with_attributes(attributes.attributes()?.iter());
        }
        input
    }};
}
pub(crate) use labelled;

/// Bytes that are at hand: a mapped file, a buffer, or the result of a call.
pub struct Content(pub(crate) fragmenta::Content);

/// Maps a file, unless it is small or `map` is false. Then it is read.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_content_open(
    path: Text,
    map: bool,
    label: Option<&Label>,
    out: Option<&mut MaybeUninit<Box<Content>>>,
) -> Status {
    make(out, || Ok(Content(open(path, map, label)?.into_content()?)))
}

/// Content in memory.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_content_new(
    bytes: Buffer,
    label: Option<&Label>,
    out: Option<&mut MaybeUninit<Box<Content>>>,
) -> Status {
    make(out, || Ok(Content(labelled!(fragmenta::Content::from(bytes.keep()?), label))))
}

/// The bytes. NULL has none.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_content_bytes(content: Option<&Content>) -> Bytes {
    content.map_or(&b""[..], |content| &content.0).into()
}

/// Frees content. Its fragments stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_content_free(content: Option<Box<Content>>) {
    free(content);
}

/// Input of any size. The first call that reads it uses it up, and it must still be freed.
pub struct Source {
    unused: Option<fragmenta::Source>,
    /// Of a descriptor. A stream takes it over.
    pub(crate) guard: Option<CloseOnDrop>,
}

impl From<fragmenta::Source> for Source {
    fn from(source: fragmenta::Source) -> Self {
        Self { unused: Some(source), guard: None }
    }
}

pub(crate) fn take(source: Option<&mut Source>) -> Result<fragmenta::Source> {
    need(source, "source")?.unused.take().ok_or_else(|| misuse("source is used up"))
}

/// # Safety
/// `sources` has `len` handles.
pub(crate) unsafe fn take_all<C: FromIterator<fragmenta::Source>>(
    sources: *const *mut Source,
    len: usize,
) -> Result<C> {
    // SAFETY: the caller's promise. Each handle is borrowed alone, so one that is there twice is found used up.
    unsafe { array(sources, len, "sources")?.iter().map(|source| take(source.as_mut())) }.collect()
}

fn open(path: Text, map: bool, label: Option<&Label>) -> Result<fragmenta::Source> {
    let path = path.path("path")?;
    Ok(labelled!(fragmenta::Source::open_with(path, map)?, label))
}

/// A file or a FIFO. A large file is mapped, unless `map` is false.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_source_open(
    path: Text,
    map: bool,
    label: Option<&Label>,
    out: Option<&mut MaybeUninit<Box<Source>>>,
) -> Status {
    make(out, || Ok(open(path, map, label)?.into()))
}

/// Content as a source, with its label.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_source_from_content(
    content: Option<&Content>,
    out: Option<&mut MaybeUninit<Box<Source>>>,
) -> Status {
    make(out, || Ok(fragmenta::Source::from(&need(content, "content")?.0).into()))
}

/// Reads a duplicate of a blocking file descriptor, from where it stands. The caller may close its own at once.
/// A stream may read a few megabytes ahead. Once it is freed, nothing more is read and the duplicate is closed.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_source_from_descriptor(
    descriptor: c_int,
    label: Option<&Label>,
    out: Option<&mut MaybeUninit<Box<Source>>>,
) -> Status {
    make(out, || {
        let (reader, guard) = closable(duplicate(descriptor)?);
        Ok(Source { unused: Some(labelled!(fragmenta::Source::reader(reader), label)), guard: Some(guard) })
    })
}

/// Puts up to `capacity` bytes in `buffer`, and their number in `len`: 0 at the end. Returns 0, or an `errno` to fail.
/// The calls come one at a time. A thread that reads ahead may make one more after its stream is freed, so `context`
/// must stay until it is released.
pub type ReadFn =
    Option<extern "C" fn(context: *mut c_void, buffer: *mut c_char, capacity: usize, len: &mut usize) -> c_int>;

struct Reader(extern "C" fn(*mut c_void, *mut c_char, usize, &mut usize) -> c_int, Context);

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut len = 0;
        errno(self.0(self.1.get(), buffer.as_mut_ptr().cast(), buffer.len(), &mut len))?;
        if len <= buffer.len() { Ok(len) } else { Err(io::Error::other("the callback read more than the capacity")) }
    }
}

/// Reads through a callback.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_source_from_callback(
    read: ReadFn,
    context: *mut c_void,
    release: Release,
    label: Option<&Label>,
    out: Option<&mut MaybeUninit<Box<Source>>>,
) -> Status {
    let context = Context::new(context, release);
    make(out, || Ok(labelled!(fragmenta::Source::reader(Reader(need(read, "read")?, context)), label).into()))
}

/// Frees a source. A stream that was made of it stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_source_free(source: Option<Box<Source>>) {
    free(source);
}
