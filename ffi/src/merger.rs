//! The defragmenter, the bin packer, document merge and the reassembler, behind one handle.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use fragmenta::settings::{BinPackerSettings, DefragmenterSettings};
use fragmenta::{BinPacker, Defragmenter, DocumentMerger, DocumentOptions, OutputOptions, Placed, Reassembler};

use crate::error::{Failure, Result, Status, free, give, make, misuse, need};
use crate::{
    Answer, Buffer, Content, Context, Fragment, Fragments, Outcome, OutcomeKind, OwnedPairs, Pairs, Release, Summary,
    Text, link,
};

/// Collects fragments as they come, from any number of threads. Its answers are lists of outcomes, NULL for none.
pub struct Merger(Kind);

enum Kind {
    Sets(Box<Defragmenter>),
    Bins(Box<Mutex<BinPacker>>),
    Documents(Box<DocumentMerger>),
    File(Box<Reassembler>),
}

impl Kind {
    fn push(&self, fragment: fragmenta::Fragment) -> Result<Vec<Answer>> {
        Ok(match self {
            Self::Sets(sets) => answers(Answer::of_push(sets.push(fragment))),
            Self::Bins(bins) => answers(lock(bins).push(fragment)),
            Self::Documents(documents) => answers(documents.push(fragment)),
            Self::File(file) => answers(match file.push(&fragment)? {
                Placed::Pending => None,
                Placed::Retry => Some(Answer::bare(OutcomeKind::FRAGMENTA_RETRY)),
                Placed::Complete => Some(Answer::bare(OutcomeKind::FRAGMENTA_COMPLETE)),
                Placed::Rejected(rejected) => Some(rejected.into()),
            }),
        })
    }

    fn defragmenter(&self) -> Result<&Defragmenter> {
        match self {
            Self::Sets(sets) => Ok(sets),
            _ => Err(misuse("only a call for a defragmenter")),
        }
    }

    fn refusal(&self) -> Failure {
        misuse(if matches!(self, Self::Bins(_)) {
            "not a call for a bin packer"
        } else {
            "not a call for a reassembler"
        })
    }
}

fn lock(bins: &Mutex<BinPacker>) -> MutexGuard<'_, BinPacker> {
    bins.lock().expect("an earlier call on this bin packer failed")
}

fn answers(all: impl IntoIterator<Item = impl Into<Answer>>) -> Vec<Answer> {
    all.into_iter().map(Into::into).collect()
}

fn answer(
    merger: Option<&Merger>,
    out: Option<&mut MaybeUninit<*mut Outcome>>,
    work: impl FnOnce(&Kind) -> Result<Vec<Answer>>,
) -> Status {
    give(out, || work(&need(merger, "merger")?.0).map(link))
}

/// Says yes or no of a fragment, which is lent for the call. It must not call its own merger.
pub type TestFn = Option<extern "C" fn(context: *mut c_void, fragment: &Fragment) -> bool>;

fn test(test: TestFn, context: Context) -> Option<impl Fn(&fragmenta::Fragment) -> bool> {
    test.map(|test| move |fragment: &fragmenta::Fragment| test(context.get(), &Fragment(fragment.clone())))
}

/// Takes fragments of many sets in any order, and merges each set once it is complete. No push waits for another.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_defragmenter_new(options: Pairs, out: Option<&mut MaybeUninit<Box<Merger>>>) -> Status {
    make(out, || Ok(Merger(Kind::Sets(options.set(DefragmenterSettings::default())?.build()?.into()))))
}

/// Joins fragments of any sets into bins. `ends_bin` may be NULL; the option `ending` says where a fragment that passes
/// it goes.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_bin_packer_new(
    options: Pairs,
    ends_bin: TestFn,
    context: *mut c_void,
    release: Release,
    out: Option<&mut MaybeUninit<Box<Merger>>>,
) -> Status {
    let ends_bin = test(ends_bin, Context::new(context, release));
    make(out, || {
        let settings = options.set(BinPackerSettings::default())?;
        let options = ends_bin.into_iter().fold(settings.options()?, |all, test| all.end_when(test, settings.ending()));
        Ok(Merger(Kind::Bins(Mutex::new(options.build()?).into())))
    })
}

/// Splices derived fragments into their JSON document. `include` may be NULL; those that fail it are left out, and
/// count as arrived.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_document_merger_new(
    options: Pairs,
    include: TestFn,
    context: *mut c_void,
    release: Release,
    out: Option<&mut MaybeUninit<Box<Merger>>>,
) -> Status {
    let include = test(include, Context::new(context, release));
    make(out, || {
        let options = include.into_iter().fold(options.set(DocumentOptions::new())?, DocumentOptions::include);
        Ok(Merger(Kind::Documents(options.build()?.into())))
    })
}

/// Puts one set of segments together in a file, and keeps none in memory. Freeing it before the set is complete leaves
/// no file. `segment_size` is for fragments made by hand, and otherwise 0. The options are those of
/// `fragmenta_to_file`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_reassembler_new(
    path: Text,
    segment_size: u64,
    options: Pairs,
    out: Option<&mut MaybeUninit<Box<Merger>>>,
) -> Status {
    make(out, || {
        let file = Reassembler::create_with(path.path("path")?, options.set(OutputOptions::new())?)?;
        Ok(Merger(Kind::File(if segment_size == 0 { file } else { file.segment_size(segment_size)? }.into())))
    })
}

/// Adds a fragment. The caller keeps its handle.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_push(
    merger: Option<&Merger>,
    fragment: Option<&Fragment>,
    out: Option<&mut MaybeUninit<*mut Outcome>>,
) -> Status {
    answer(merger, out, |kind| kind.push(need(fragment, "fragment")?.0.clone()))
}

/// Adds each fragment in turn, and does not report retries. It costs less than single pushes.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_push_many(
    merger: Option<&Merger>,
    fragments: Option<&Fragments>,
    out: Option<&mut MaybeUninit<*mut Outcome>>,
) -> Status {
    answer(merger, out, |kind| {
        let fragments = &need(fragments, "fragments")?.0;
        if let Kind::Sets(sets) = kind {
            return Ok(sets.push_many(fragments).into_iter().filter_map(Answer::of_push).collect());
        }
        let mut all = Vec::new();
        for fragment in fragments {
            all.extend(kind.push(fragment)?.into_iter().filter(|answer| !answer.is_retry()));
        }
        Ok(all)
    })
}

/// Closes the sets that will have reached the `timeout` in `ahead` milliseconds: 0 for now. A bin packer releases the
/// bins that have both minimums, or will have reached `max_age`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_expire(
    merger: Option<&Merger>,
    ahead: u32,
    out: Option<&mut MaybeUninit<*mut Outcome>>,
) -> Status {
    answer(merger, out, |kind| {
        let now = Instant::now() + Duration::from_millis(ahead.into());
        match kind {
            Kind::Sets(sets) => Ok(answers(sets.expire(now))),
            Kind::Bins(bins) => Ok(answers(lock(bins).poll(now))),
            Kind::Documents(documents) => Ok(answers(documents.expire(now))),
            Kind::File(_) => Err(kind.refusal()),
        }
    })
}

/// Closes the oldest set of a defragmenter or a document merger.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_evict(
    merger: Option<&Merger>,
    out: Option<&mut MaybeUninit<*mut Outcome>>,
) -> Status {
    answer(merger, out, |kind| match kind {
        Kind::Sets(sets) => Ok(answers(sets.evict())),
        Kind::Documents(documents) => Ok(answers(documents.evict())),
        _ => Err(kind.refusal()),
    })
}

/// Closes all sets or bins, oldest first.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_drain(
    merger: Option<&Merger>,
    out: Option<&mut MaybeUninit<*mut Outcome>>,
) -> Status {
    answer(merger, out, |kind| match kind {
        Kind::Sets(sets) => Ok(answers(sets.drain())),
        Kind::Bins(bins) => Ok(answers(lock(bins).drain())),
        Kind::Documents(documents) => Ok(answers(documents.drain())),
        Kind::File(_) => Err(kind.refusal()),
    })
}

/// What an open set still lacks, as one `FRAGMENTA_PENDING` outcome, or NULL if no such set is open. A reassembler has
/// one set, and takes NULL for `identifier`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_missing(
    merger: Option<&Merger>,
    identifier: Text,
    out: Option<&mut MaybeUninit<*mut Outcome>>,
) -> Status {
    answer(merger, out, |kind| {
        let identifier = if matches!(kind, Kind::File(_)) { "" } else { identifier.text("identifier")? };
        let missing = match kind {
            Kind::Sets(sets) => sets.missing(identifier),
            Kind::Documents(documents) => documents.missing(identifier),
            Kind::File(file) => (!file.is_complete()).then(|| file.missing()),
            Kind::Bins(_) => return Err(kind.refusal()),
        };
        Ok(answers(missing.map(|missing| Answer::pending(identifier, &missing))))
    })
}

/// An `identifier` for each open set of a defragmenter or a document merger, oldest first.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_identifiers(
    merger: Option<&Merger>,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || {
        let identifiers = match &need(merger, "merger")?.0 {
            Kind::Sets(sets) => sets.identifiers(),
            Kind::Documents(documents) => documents.identifiers(),
            kind => return Err(kind.refusal()),
        };
        Ok(Summary::default().each("identifier", identifiers).into())
    })
}

/// The bytes that a defragmenter's open sets hold, with their gaps, wrappers and attributes.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_held_bytes(merger: Option<&Merger>, out: Option<&mut MaybeUninit<u64>>) -> Status {
    give(out, || Ok(need(merger, "merger")?.0.defragmenter()?.held_bytes()))
}

/// A defragmenter's open sets and the identifiers of its merged ones, in a form that every later release can resume.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_checkpoint(
    merger: Option<&Merger>,
    out: Option<&mut MaybeUninit<Box<Content>>>,
) -> Status {
    make(out, || Ok(Content(need(merger, "merger")?.0.defragmenter()?.checkpoint()?.into())))
}

/// Gives a checkpoint back to a defragmenter, whole, even past its limits. There are outcomes only if it knows some of
/// the sets already, or another thread was merging one while the checkpoint was made.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_resume(
    merger: Option<&Merger>,
    checkpoint: Buffer,
    out: Option<&mut MaybeUninit<*mut Outcome>>,
) -> Status {
    answer(merger, out, |kind| {
        Ok(kind.defragmenter()?.resume(checkpoint.keep()?)?.into_iter().filter_map(Answer::of_push).collect())
    })
}

/// Frees a merger, with the fragments that it still holds. Drain it first to get them back.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merger_free(merger: Option<Box<Merger>>) {
    free(merger);
}
