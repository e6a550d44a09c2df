//! What a format provides so that its records can be written.

use std::sync::Arc;

use super::Wanted;
use super::tape::Node;
use crate::error::Result;
use crate::fragment::{Table, Wrapper};

/// Writes records anew from their values.
pub(crate) trait RecordWriter: Send + Sync {
    fn frame(&self) -> Frame;

    /// Appends the record, or part of it and an error. `original` is its bytes in the input.
    fn write(&self, record: Node, original: &[u8], out: &mut Written) -> Result<()>;

    /// What it needs of a record's values.
    fn wanted(&self) -> Wanted {
        Wanted::All
    }
}

/// The new bytes of some records.
#[derive(Default)]
pub(crate) struct Written {
    pub bytes: Vec<u8>,
    /// The cells that were kept from running as formulas.
    pub formulas: u64,
}

/// Which form of their own format copied records get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CopyStyle {
    /// That of the input.
    AsFound,
    /// The usual one, such as commas for CSV and one array for JSON.
    Standard,
    /// One record on each line.
    Lines,
}

/// Appends a record's new bytes and returns true, or returns false if the old ones will do.
pub(crate) type Respell = Box<dyn Fn(&[u8], &mut Written) -> bool + Send + Sync>;

/// Writes records in their own format, without reading their values.
pub(crate) struct Copier {
    pub frames: Frames,
    pub respell: Option<Respell>,
}

impl From<Frame> for Copier {
    fn from(frame: Frame) -> Self {
        Self { frames: Frames::Fixed(frame.into()), respell: None }
    }
}

/// What makes records a document: `head`, `open`, the records with `separator` between them, `close` and `tail`.
#[derive(Debug, Default)]
pub(crate) struct Frame {
    pub head: Vec<u8>,
    /// With `close`, the XML ancestors below the root, which may change within a document.
    pub open: Vec<u8>,
    pub separator: &'static [u8],
    /// Follows a record that has no line end.
    pub line_end: &'static [u8],
    pub close: Vec<u8>,
    pub tail: Vec<u8>,
    pub blocks: Option<Blocks>,
    /// Whether a record is a whole document.
    pub is_single: bool,
    /// The cells of `head` that were kept from running as formulas.
    pub formulas: u64,
}

/// For a format that keeps its records in counted blocks, as Avro does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocks {
    /// The most that a block adds to its records.
    pub overhead: usize,
    /// Makes a block of the `count` records in `out` from `start` on. `head` is that of the frame.
    pub close: fn(out: &mut Vec<u8>, start: usize, count: u64, head: &[u8]),
}

impl Frame {
    pub fn lines(header: &[u8]) -> Self {
        let line_end = [&b"\r\n"[..], b"\r"].into_iter().find(|end| header.ends_with(end)).unwrap_or(b"\n");
        Self { head: header.into(), line_end, ..Self::default() }
    }

    #[inline]
    pub fn ending(&self, record: &[u8]) -> &'static [u8] {
        if matches!(record.last(), Some(b'\n' | b'\r')) { b"" } else { self.line_end }
    }
}

/// The frame for each record of a source.
pub(crate) enum Frames {
    Fixed(Arc<Frame>),
    /// `make` gives the frame for a wrapper. `frame` is the one for `wrapper`, which was seen last.
    ByWrapper {
        make: fn(&Wrapper) -> Frame,
        wrapper: Arc<Wrapper>,
        frame: Arc<Frame>,
    },
}

impl Frames {
    pub fn by_wrapper(make: fn(&Wrapper) -> Frame) -> Self {
        Self::ByWrapper { make, wrapper: Arc::default(), frame: make(&Wrapper::NONE).into() }
    }

    /// The frame that was given last.
    pub fn last(&self) -> &Arc<Frame> {
        let (Self::Fixed(frame) | Self::ByWrapper { frame, .. }) = self;
        frame
    }

    #[inline]
    pub fn of(&mut self, table: &Table, row: usize) -> &Arc<Frame> {
        match self {
            Self::Fixed(frame) => frame,
            Self::ByWrapper { make, wrapper: last, frame } => {
                if let Some(wrapper) = table.rows.wrapper(row).filter(|wrapper| !Arc::ptr_eq(wrapper, last)) {
                    if wrapper != last {
                        *frame = make(wrapper).into();
                    }
                    *last = wrapper.clone();
                }
                frame
            }
        }
    }
}
