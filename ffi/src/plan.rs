//! Plans: ranges of one source that workers split alone. A range travels as its JSON.

use std::ffi::{CString, c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;

use fragmenta::SourceRange;

use crate::error::{Status, free, give, guard, make, misuse, need};
use crate::{Content, Context, FRAGMENTA_UNKNOWN, Fragments, Range, Release, Splitter, Text, array, c_string, errno};

/// What is planned, and then read range by range.
pub struct RangeSource(pub(crate) fragmenta::RangeSource);

/// Maps a file. Its version is the time of its last change.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_range_source_open(path: Text, out: Option<&mut MaybeUninit<Box<RangeSource>>>) -> Status {
    make(out, || Ok(RangeSource(fragmenta::RangeSource::open(path.path("path")?)?)))
}

/// Content as a source of ranges, with its label.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_range_source_from_content(
    content: Option<&Content>,
    out: Option<&mut MaybeUninit<Box<RangeSource>>>,
) -> Status {
    make(out, || Ok(RangeSource(need(content, "content")?.0.clone().into())))
}

/// Puts exactly the `len` bytes from `offset` on in `buffer`. Returns 0, or an `errno` to fail. Calls may overlap.
pub type ReadAtFn = Option<extern "C" fn(context: *mut c_void, offset: u64, buffer: *mut c_char, len: usize) -> c_int>;

/// A store of `len` bytes that gives any range. `version` changes whenever the bytes do, as an ETag does.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_range_source_from_callback(
    len: u64,
    version: Text,
    read: ReadAtFn,
    context: *mut c_void,
    release: Release,
    out: Option<&mut MaybeUninit<Box<RangeSource>>>,
) -> Status {
    let context = Context::new(context, release);
    make(out, || {
        let read = need(read, "read")?;
        Ok(RangeSource(fragmenta::RangeSource::new(len, version.text("version")?, move |range| {
            let mut bytes = vec![0; usize::try_from(range.end - range.start).map_err(io::Error::other)?];
            errno(read(context.get(), range.start, bytes.as_mut_ptr().cast(), bytes.len()))?;
            Ok(bytes.into())
        })))
    })
}

/// Frees a source of ranges.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_range_source_free(source: Option<Box<RangeSource>>) {
    free(source);
}

/// Ranges that tile a source, cut at the boundaries of items.
pub struct Plan {
    ranges: Vec<SourceRange>,
    texts: Vec<CString>,
}

impl From<Vec<SourceRange>> for Plan {
    fn from(ranges: Vec<SourceRange>) -> Self {
        Self { texts: texts(&ranges), ranges }
    }
}

fn texts(ranges: &[SourceRange]) -> Vec<CString> {
    ranges.iter().map(|range| c_string(range.to_json())).collect()
}

/// One range of a plan.
#[repr(C)]
pub struct RangeInfo {
    /// All that a worker needs, as one line of JSON. It lives until the plan is numbered or freed.
    pub json: *const c_char,
    /// The bytes of the source that a worker reads.
    pub bytes: Range,
    /// The indexes of its fragments. Both ends are `FRAGMENTA_UNKNOWN` for a whole source, and before counting.
    pub indexes: Range,
    /// Whether it waits for `fragmenta_plan_number`.
    pub needs_count: bool,
    /// Whether it is the only range, as for a small or a compressed source. A large one is better streamed.
    pub is_whole: bool,
}

/// Cuts a source into ranges of about `size` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_plan_new(
    splitter: Option<&Splitter>,
    source: Option<&RangeSource>,
    size: u64,
    out: Option<&mut MaybeUninit<Box<Plan>>>,
) -> Status {
    make(out, || Ok(need(splitter, "splitter")?.0.plan(&need(source, "source")?.0, size)?.into()))
}

/// The number of ranges. NULL has none.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_plan_len(plan: Option<&Plan>) -> usize {
    plan.map_or(0, |plan| plan.ranges.len())
}

/// The range at `position`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_plan_get(
    plan: Option<&Plan>,
    position: usize,
    out: Option<&mut MaybeUninit<RangeInfo>>,
) -> Status {
    give(out, || {
        let Plan { ranges, texts } = need(plan, "plan")?;
        let range = ranges.get(position).ok_or_else(|| misuse(format!("there are only {} ranges", ranges.len())))?;
        Ok(RangeInfo {
            json: texts[position].as_ptr(),
            bytes: range.bytes().into(),
            indexes: range.indexes().unwrap_or(FRAGMENTA_UNKNOWN..FRAGMENTA_UNKNOWN).into(),
            needs_count: range.needs_count(),
            is_whole: range.is_whole(),
        })
    })
}

/// Gives the ranges their indexes, from what `fragmenta_count_range` found in each.
///
/// # Safety
/// `counts` has `len` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_plan_number(plan: Option<&mut Plan>, counts: *const u64, len: usize) -> Status {
    guard(|| {
        let plan = need(plan, "plan")?;
        // SAFETY: the caller's promise.
        SourceRange::number(&mut plan.ranges, unsafe { array(counts, len, "counts") }?)?;
        plan.texts = texts(&plan.ranges);
        Ok(())
    })
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_plan_free(plan: Option<Box<Plan>>) {
    free(plan);
}

/// The number of fragments in the range with this JSON.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_count_range(
    splitter: Option<&Splitter>,
    source: Option<&RangeSource>,
    range: Text,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    give(out, || {
        let range = SourceRange::from_json(range.text("range")?)?;
        Ok(need(splitter, "splitter")?.0.count_range(&need(source, "source")?.0, &range)?)
    })
}

/// The fragments that a split of the whole source has in the range with this JSON. Only that range is read. The
/// splitter must have the options of the one that made the plan.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_split_range(
    splitter: Option<&Splitter>,
    source: Option<&RangeSource>,
    range: Text,
    out: Option<&mut MaybeUninit<Box<Fragments>>>,
) -> Status {
    make(out, || {
        let range = SourceRange::from_json(range.text("range")?)?;
        Ok(Fragments(need(splitter, "splitter")?.0.split_range(&need(source, "source")?.0, &range)?))
    })
}
