//! A source of which any range can be read.

use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;
use std::{fmt, fs};

use bytes::{Buf, Bytes};

use crate::content::{Content, Label, Source, SourceKind, label_setters};
use crate::error::{Error, ErrorKind, InFile, Result};

/// How much is asked for at a time when the source is passed from start to end.
const REQUEST: u64 = 16 << 20;

/// What is planned, and then read range by range: a file, content, or a store that gives ranges of bytes.
#[derive(Clone)]
pub struct RangeSource {
    len: u64,
    version: String,
    pub(super) label: Label,
    access: Access,
}

#[derive(Clone)]
enum Access {
    Content(Content, Option<PathBuf>),
    Ranges(Arc<dyn Fn(Range<u64>) -> io::Result<Bytes> + Send + Sync>),
}

impl RangeSource {
    /// Maps a file. Its version is the time of its last change.
    ///
    /// # Errors
    /// If it cannot be read, or is not a regular file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let version = len_and_version(path)?.1;
        let content = Content::open(path)?;
        let (len, label) = (content.len() as u64, content.label.clone());
        Ok(Self { len, version, label, access: Access::Content(content, Some(std::path::absolute(path)?)) })
    }

    /// A source of `len` bytes, of which `read` gives any range. `version` is text that changes whenever the bytes do,
    /// such as an ETag or a time.
    pub fn new(
        len: u64,
        version: impl Into<String>,
        read: impl Fn(Range<u64>) -> io::Result<Bytes> + Send + Sync + 'static,
    ) -> Self {
        Self { len, version: version.into(), label: Label::default(), access: Access::Ranges(Arc::new(read)) }
    }

    label_setters!();

    fn label_mut(&mut self) -> &mut Label {
        &mut self.label
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn version(&self) -> &str {
        &self.version
    }

    pub(super) fn content(&self) -> Option<&Content> {
        if let Access::Content(content, _) = &self.access { Some(content) } else { None }
    }

    /// The part of `range` that is within the source.
    pub(super) fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let Range { start, end } = range.start.min(self.len)..range.end.min(self.len);
        let bytes = match &self.access {
            _ if start == end => Bytes::new(),
            Access::Content(content, _) => content.passing(start as usize..end as usize),
            Access::Ranges(read) => read(start..end)?,
        };
        let len = bytes.len() as u64;
        if len == end - start { Ok(bytes) } else { Err(changed(format!("its range {start}..{end} gave {len} bytes"))) }
    }

    /// Fails unless the source has this size and version.
    pub(super) fn expect(&self, len: u64, version: &str) -> Result<()> {
        compare((len, version), (self.len, &self.version))
    }

    /// Runs `work`, and names the source in its error. If a file changes meanwhile, that is the error.
    pub(super) fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = match &self.access {
            Access::Content(content, None) => content.guarded(work),
            Access::Content(content, Some(path)) => {
                let outcome = content.guarded(work);
                let (len, version) = len_and_version(path)?;
                compare((self.len, &self.version), (len, &version)).and(outcome)
            }
            Access::Ranges(_) => work(),
        };
        outcome.map_err(|error| self.label.add_path(error))
    }
}

fn len_and_version(path: &Path) -> Result<(u64, String)> {
    let metadata = fs::metadata(path).in_file(path)?;
    if !metadata.is_file() {
        return Err(Error::new(ErrorKind::Unsupported, "only a regular file can be read in ranges").in_file(path));
    }
    let seconds = |time: std::time::Duration| format!("{}.{:09}", time.as_secs(), time.subsec_nanos());
    let modified = metadata.modified().in_file(path)?.duration_since(UNIX_EPOCH);
    Ok((metadata.len(), modified.map_or_else(|earlier| format!("-{}", seconds(earlier.duration())), seconds)))
}

fn compare(then: (u64, &str), now: (u64, &str)) -> Result<()> {
    if then.0 != now.0 {
        return Err(changed(format!("it had {} bytes, and has {}", then.0, now.0)));
    }
    if then.1 == now.1 { Ok(()) } else { Err(changed(format!("its version was {:?}, and is {:?}", then.1, now.1))) }
}

#[cold]
fn changed(how: String) -> Error {
    Error::new(ErrorKind::Io, format!("the source has changed: {how}")).with_hint("plan it again")
}

/// Content has no version, so only its size is checked.
impl From<Content> for RangeSource {
    fn from(content: Content) -> Self {
        let (len, label) = (content.len() as u64, content.label.clone());
        Self { len, version: String::new(), label, access: Access::Content(content, None) }
    }
}

/// The whole source, to stream.
impl From<&RangeSource> for Source {
    fn from(source: &RangeSource) -> Self {
        let label = source.label.clone();
        match source.content().cloned() {
            Some(mut content) => {
                content.label = label;
                content.into()
            }
            None => Self(SourceKind::Reader(
                Box::new(SequentialReader { source: source.clone(), next: 0, left: Bytes::new() }),
                label,
            )),
        }
    }
}

struct SequentialReader {
    source: RangeSource,
    next: u64,
    left: Bytes,
}

impl Read for SequentialReader {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.left.is_empty() {
            self.left = self.source.read(self.next..self.next.saturating_add(REQUEST))?;
            self.next += self.left.len() as u64;
        }
        (&mut self.left).reader().read(output)
    }
}

impl fmt::Debug for RangeSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RangeSource").field("len", &self.len).field("path", &self.label.path).finish_non_exhaustive()
    }
}
