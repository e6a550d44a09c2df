//! Merging fragments that are at hand, and what any merge gives.

use std::mem::MaybeUninit;
use std::sync::OnceLock;

use fragmenta::settings::MergeSettings;

use crate::error::{Status, free, give, guard, make, need};
use crate::{Bytes, Content, Fragments, Output, OwnedPairs, Pairs};

/// Merged content, as a list of slices of the fragments' own bytes.
pub struct Merged {
    pub(crate) inner: fragmenta::Merged,
    slices: OnceLock<Vec<Bytes>>,
}

impl From<fragmenta::Merged> for Merged {
    fn from(inner: fragmenta::Merged) -> Self {
        Self { inner, slices: OnceLock::new() }
    }
}

/// Merges one complete set, given in any order. Without options, the fragments of a split are restored, with their
/// edits and skips, and fragments made by hand are concatenated.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merge(
    fragments: Option<&Fragments>,
    options: Pairs,
    out: Option<&mut MaybeUninit<Box<Merged>>>,
) -> Status {
    make(out, || Ok(options.set(MergeSettings::default())?.build()?.merge(&need(fragments, "fragments")?.0)?.into()))
}

/// Joins any whole fragments, of any sets, in the order given. The options are a merge's.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_join(
    fragments: Option<&Fragments>,
    options: Pairs,
    out: Option<&mut MaybeUninit<Box<Merged>>>,
) -> Status {
    make(out, || Ok(options.set(MergeSettings::default())?.build()?.join(&need(fragments, "fragments")?.0)?.into()))
}

/// The content as `len` slices, none of them empty, as `writev` takes them. They live as long as `merged`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merged_slices(
    merged: Option<&Merged>,
    out: Option<&mut MaybeUninit<*const Bytes>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    give(out, || {
        let Merged { inner, slices } = need(merged, "merged")?;
        let slices = slices.get_or_init(|| inner.slices().iter().map(|slice| slice[..].into()).collect());
        need(len, "len")?.write(slices.len());
        Ok(slices.as_ptr())
    })
}

/// The length of the content.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merged_len(merged: Option<&Merged>, out: Option<&mut MaybeUninit<usize>>) -> Status {
    give(out, || Ok(need(merged, "merged")?.inner.len()))
}

/// The content in one piece. It is copied only if it has several slices.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merged_to_content(
    merged: Option<&Merged>,
    out: Option<&mut MaybeUninit<Box<Content>>>,
) -> Status {
    make(out, || {
        let merged = &need(merged, "merged")?.inner;
        let bytes = merged.to_bytes();
        fragmenta::internal::check_all_mapped(merged.slices().iter().map(|slice| &slice[..]))?;
        Ok(Content(bytes.into()))
    })
}

/// Writes the content.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merged_write(merged: Option<&Merged>, output: Output) -> Status {
    guard(|| {
        need(merged, "merged").and_then(|merged| output.fill(merged.inner.inputs(), |out| merged.inner.write_to(out)))
    })
}

/// The attributes that the merge keeps, with `merge.count` and others of its own.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merged_attributes(
    merged: Option<&Merged>,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || Ok(need(merged, "merged")?.inner.attributes().iter().collect()))
}

/// The fragments that were merged, in order.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merged_fragments(
    merged: Option<&Merged>,
    out: Option<&mut MaybeUninit<Box<Fragments>>>,
) -> Status {
    make(out, || Ok(Fragments(need(merged, "merged")?.inner.fragments().collect())))
}

/// Frees a merge, other than one that an outcome holds.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_merged_free(merged: Option<Box<Merged>>) {
    free(merged);
}
