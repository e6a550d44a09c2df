//! What leaves a merger, of whichever kind, as one linked list.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use fragmenta::{Attributes, DocumentOutcome, Partial, PartialDocument, Pushed, Rejected, Released, Unmerged};

use crate::error::{Error, HeldError, Result, Status, free, give, make, misuse, need};
use crate::{Bytes, FRAGMENTA_UNKNOWN, Fragments, Merged, OwnedPairs, Range, c_string};

/// What an outcome is. The numbers never change.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutcomeKind {
    /// A complete set or a bin, in `merged`.
    FRAGMENTA_MERGED = 0,
    /// A set that was closed early: `fragments`, `missing` and `reason`. A document has `merged` too.
    FRAGMENTA_PARTIAL = 1,
    /// A fragment that was not taken, alone in `fragments`, with the `reason`.
    FRAGMENTA_REJECTED = 2,
    /// A set or a bin that could not be merged: all its `fragments`, and the `error`.
    FRAGMENTA_FAILED = 3,
    /// The same fragment had come before, and nothing has changed.
    FRAGMENTA_RETRY = 4,
    /// A reassembler's file is whole, and has its name.
    FRAGMENTA_COMPLETE = 5,
    /// A set that is still open, with what is `missing`.
    FRAGMENTA_PENDING = 6,
}

/// One answer of a merger. It owns all that it points to, and what does not apply is NULL or empty. Only the library
/// makes one, and later releases may add members at its end.
#[repr(C)]
pub struct Outcome {
    /// The next answer to the same call, or NULL.
    pub next: *const Outcome,
    /// What this is.
    pub kind: OutcomeKind,
    /// The identifier of the set, or of a bin's first fragment.
    pub identifier: Bytes,
    /// The size of a defragmenter's partial set, or `FRAGMENTA_UNKNOWN`.
    pub count: u64,
    /// The content.
    pub merged: *const Merged,
    /// The fragments that are handed back.
    pub fragments: *const Fragments,
    /// Fragments that a late count put outside their set. Any set may have some, and they are not in `merged`.
    pub strays: *const Fragments,
    /// The indexes that have not arrived.
    pub missing: *const Range,
    /// The number of ranges in `missing`.
    pub missing_len: usize,
    /// Why a fragment was rejected, such as `conflict`, or a set was closed, such as `TIMEOUT`.
    pub reason: *const c_char,
    /// What stood in the way.
    pub error: *const Error,
}

/// What an [`Outcome`] points into.
#[derive(Default)]
pub(crate) struct Parts {
    identifier: String,
    merged: Option<Merged>,
    fragments: Option<Fragments>,
    strays: Option<Fragments>,
    missing: Vec<Range>,
    reason: Option<CString>,
    error: Option<HeldError>,
    partial: Option<Partial>,
    attributes: Attributes,
}

pub(crate) struct Answer(OutcomeKind, Parts);

/// C sees only the first member.
#[repr(C)]
struct Node {
    view: MaybeUninit<Outcome>,
    parts: Parts,
}

fn list(fragments: &[fragmenta::Fragment]) -> Option<Fragments> {
    (!fragments.is_empty()).then(|| Fragments(fragments.iter().cloned().collect()))
}

fn ranges(missing: &[std::ops::Range<u64>]) -> Vec<Range> {
    missing.iter().cloned().map(Range::from).collect()
}

impl Answer {
    pub fn bare(kind: OutcomeKind) -> Self {
        Self(kind, Parts::default())
    }

    pub fn is_retry(&self) -> bool {
        self.0 == OutcomeKind::FRAGMENTA_RETRY
    }

    pub fn pending(identifier: &str, missing: &[std::ops::Range<u64>]) -> Self {
        let parts = Parts { identifier: identifier.into(), missing: ranges(missing), ..Parts::default() };
        Self(OutcomeKind::FRAGMENTA_PENDING, parts)
    }

    pub fn of_push(pushed: Pushed) -> Option<Self> {
        match pushed {
            Pushed::Pending => None,
            Pushed::Retry => Some(Self::bare(OutcomeKind::FRAGMENTA_RETRY)),
            Pushed::Merged(merged) => Some(merged.into()),
            Pushed::Rejected(rejected) => Some(rejected.into()),
            Pushed::Failed(unmerged) => Some(unmerged.into()),
        }
    }
}

impl From<fragmenta::Merged> for Answer {
    fn from(merged: fragmenta::Merged) -> Self {
        let (identifier, strays) = (merged.identifier().into(), list(merged.strays()));
        Self(
            OutcomeKind::FRAGMENTA_MERGED,
            Parts { identifier, strays, merged: Some(merged.into()), ..Parts::default() },
        )
    }
}

impl From<Partial> for Answer {
    fn from(partial: Partial) -> Self {
        let parts = Parts {
            identifier: partial.identifier.clone(),
            fragments: list(&partial.fragments),
            strays: list(&partial.strays),
            missing: ranges(&partial.missing),
            reason: Some(c_string(partial.reason.name())),
            partial: Some(partial),
            ..Parts::default()
        };
        Self(OutcomeKind::FRAGMENTA_PARTIAL, parts)
    }
}

impl From<PartialDocument> for Answer {
    fn from(partial: PartialDocument) -> Self {
        let parts = Parts {
            fragments: Some(Fragments(partial.document.fragments().collect())),
            missing: ranges(&partial.missing),
            reason: Some(c_string(partial.reason.name())),
            ..Self::from(partial.document).1
        };
        Self(OutcomeKind::FRAGMENTA_PARTIAL, parts)
    }
}

impl From<Rejected> for Answer {
    fn from(rejected: Rejected) -> Self {
        let parts = Parts {
            identifier: rejected.fragment.identifier().into(),
            reason: Some(c_string(rejected.reason.name())),
            attributes: rejected.fragment.attributes(),
            fragments: list(&[rejected.fragment]),
            ..Parts::default()
        };
        Self(OutcomeKind::FRAGMENTA_REJECTED, parts)
    }
}

impl From<Unmerged> for Answer {
    fn from(unmerged: Unmerged) -> Self {
        let first = unmerged.fragments.iter().chain(&unmerged.strays).next();
        let parts = Parts {
            identifier: first.map_or("", fragmenta::Fragment::identifier).into(),
            fragments: list(&unmerged.fragments),
            strays: list(&unmerged.strays),
            reason: unmerged.reason.map(|reason| c_string(reason.name())),
            attributes: unmerged.attributes(),
            error: Some(HeldError::new(unmerged.error)),
            ..Parts::default()
        };
        Self(OutcomeKind::FRAGMENTA_FAILED, parts)
    }
}

impl From<Released> for Answer {
    fn from(released: Released) -> Self {
        released.map_or_else(Self::from, Self::from)
    }
}

impl From<DocumentOutcome> for Answer {
    fn from(outcome: DocumentOutcome) -> Self {
        match outcome {
            DocumentOutcome::Merged(merged) => merged.into(),
            DocumentOutcome::Partial(partial) => partial.into(),
            DocumentOutcome::Failed(unmerged) => unmerged.into(),
            DocumentOutcome::Rejected(rejected) => rejected.into(),
        }
    }
}

/// Links answers in their order. Without any, the list is null.
pub(crate) fn link(answers: Vec<Answer>) -> *mut Outcome {
    fn address<T>(value: Option<&T>) -> *const T {
        value.map_or(ptr::null(), ptr::from_ref)
    }
    answers.into_iter().rfold(ptr::null_mut(), |next, Answer(kind, parts)| {
        let node = Box::into_raw(Box::new(Node { view: MaybeUninit::uninit(), parts }));
        // SAFETY: the node was just made, and the two borrows are of different members. It never moves.
        let (view, parts) = unsafe { (&mut (*node).view, &(*node).parts) };
        view.write(Outcome {
            next,
            kind,
            identifier: parts.identifier.as_bytes().into(),
            count: parts.partial.as_ref().and_then(|partial| partial.count).unwrap_or(FRAGMENTA_UNKNOWN),
            merged: address(parts.merged.as_ref()),
            fragments: address(parts.fragments.as_ref()),
            strays: address(parts.strays.as_ref()),
            missing: if parts.missing.is_empty() { ptr::null() } else { parts.missing.as_ptr() },
            missing_len: parts.missing.len(),
            reason: parts.reason.as_ref().map_or(ptr::null(), |reason| reason.as_ptr()),
            error: address(parts.error.as_ref().map(|error| &error.view)),
        });
        node.cast()
    })
}

/// # Safety
/// `outcome` is null, or one that [`link`] made and that stays for `'a`.
unsafe fn parts<'a>(outcome: *const Outcome) -> Result<&'a Parts> {
    // SAFETY: each such outcome is the first member of a node.
    Ok(&need(unsafe { outcome.cast::<Node>().as_ref() }, "outcome")?.parts)
}

/// The attributes of the merge, the partial set, the failure or the rejected fragment.
///
/// # Safety
/// `outcome` is the library's own, and not a copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_outcome_attributes(
    outcome: *const Outcome,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || {
        // SAFETY: the caller's promise.
        let attributes = match unsafe { parts(outcome) }? {
            Parts { merged: Some(merged), .. } => merged.inner.attributes(),
            Parts { partial: Some(partial), .. } => partial.attributes(),
            Parts { attributes, .. } => attributes.clone(),
        };
        Ok(attributes.iter().collect())
    })
}

/// Joins what had arrived of a defragmenter's partial set, under its framing. Nothing in the bytes marks the holes.
///
/// # Safety
/// `outcome` is the library's own, and not a copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_outcome_join(
    outcome: *const Outcome,
    out: Option<&mut MaybeUninit<Box<Merged>>>,
) -> Status {
    make(out, || {
        // SAFETY: the caller's promise.
        let partial = unsafe { parts(outcome) }?.partial.as_ref();
        Ok(partial.ok_or_else(|| misuse("outcome is not a defragmenter's partial set"))?.join()?.into())
    })
}

/// Frees an outcome and all that follow it.
///
/// # Safety
/// `outcome` is the first that a call gave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_outcome_free(mut outcome: *mut Outcome) {
    while !outcome.is_null() {
        // SAFETY: `link` made each outcome in the list as the first member of a boxed node, and filled it in.
        let (next, node) = unsafe { ((*outcome).next, Box::from_raw(outcome.cast::<Node>())) };
        free(node);
        outcome = next.cast_mut();
    }
}
