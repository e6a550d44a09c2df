//! Checks that fragments are exactly one set, and merges them.

use std::ops::Range;
use std::sync::Arc;

use super::merged::Merged;
use super::options::MergeOptions;
use crate::error::{Error, ErrorKind, Result, message};
use crate::fragment::{Fragment, Fragments, Table};

/// Merges one complete set, given in any order. Fragments of a split are restored, with their edits and skips.
/// Fragments made by hand are concatenated.
///
/// ```
/// let parts = fragmenta::Delimiter::new(", ").split(&"a, b, c".into())?;
/// assert_eq!(fragmenta::merge(&parts)?.to_bytes(), "a, b, c");
/// assert_eq!(fragmenta::merge(parts.iter().rev())?.to_bytes(), "a, b, c");
/// # Ok::<(), fragmenta::Error>(())
/// ```
///
/// # Errors
/// If a fragment is missing, doubled, of another set or without its gaps, or if an edit does not fit its place.
pub fn merge<Kind>(fragments: impl FragmentSet<Kind>) -> Result<Merged> {
    MergeOptions::new().merge(fragments)
}

/// What [`merge`] takes: [`Fragments`], a vector, array, slice or iterator of [`Fragment`], or an iterator of results,
/// such as a restorable stream. `Kind` is inferred.
pub trait FragmentSet<Kind> {
    /// The fragments, in any order.
    ///
    /// # Errors
    /// The first error of an iterator of results.
    fn into_fragments(self) -> Result<Fragments>;
}

impl FragmentSet<Fragments> for Fragments {
    fn into_fragments(self) -> Result<Fragments> {
        Ok(self)
    }
}

impl FragmentSet<Fragments> for &Fragments {
    fn into_fragments(self) -> Result<Fragments> {
        Ok(self.clone())
    }
}

impl FragmentSet<Fragments> for Vec<Fragment> {
    fn into_fragments(self) -> Result<Fragments> {
        Ok(self.into_iter().collect())
    }
}

impl<const N: usize> FragmentSet<Fragments> for [Fragment; N] {
    fn into_fragments(self) -> Result<Fragments> {
        Ok(self.into_iter().collect())
    }
}

impl<T: AsRef<[Fragment]> + ?Sized> FragmentSet<&[Fragment]> for &T {
    fn into_fragments(self) -> Result<Fragments> {
        Ok(self.as_ref().iter().cloned().collect())
    }
}

impl<I: Iterator<Item = Fragment>> FragmentSet<Fragment> for I {
    fn into_fragments(self) -> Result<Fragments> {
        Ok(self.collect())
    }
}

impl<I: Iterator<Item = Result<Fragment, E>>, E: Into<Error>> FragmentSet<Result<Fragment, E>> for I {
    fn into_fragments(self) -> Result<Fragments> {
        self.collect::<Result<_, E>>().map_err(Into::into)
    }
}

pub(super) fn merge_set(fragments: Fragments, options: &MergeOptions) -> Result<Merged> {
    let is_whole = |table: &&Arc<Table>| table.restorable && table.base == 0 && table.count == Some(table.len() as u64);
    if let Some(table) = fragments.table().filter(is_whole).cloned() {
        return Merged::of_table(&table, fragments, options);
    }
    let mut fragments: Vec<_> = fragments.into_iter().collect();
    fragments.sort_unstable_by_key(Fragment::index);
    check_complete(&fragments)?;
    Merged::of_set(fragments, options).map_err(|(error, _)| error)
}

/// Takes fragments in order of index.
fn check_complete(fragments: &[Fragment]) -> Result<()> {
    let refuse = |problem: String| Error::new(ErrorKind::Merge, problem);
    let (Some(first), Some(last)) = (fragments.first(), fragments.last()) else {
        return Err(refuse("there are no fragments to merge".into())
            .with_hint("a split that found no items is restored from its Fragments as a whole"));
    };
    if let Some(other) = fragments.iter().find(|fragment| fragment.set() != first.set()) {
        let sets = [first, other].map(Fragment::identifier);
        return Err(refuse(format!("the fragments are of different sets: {:?} and {:?}", sets[0], sets[1]))
            .with_hint("a Defragmenter sorts the fragments of many sets"));
    }
    let mut counts = fragments.iter().filter_map(|fragment| Some((fragment.index(), fragment.count()?)));
    let count = counts.next().map(|(_, count)| count);
    if let Some(count) = count {
        if let Some((index, other)) = counts.find(|&(_, other)| other != count) {
            return Err(refuse(format!("fragment {index} has the count {other}, but an earlier one has {count}")));
        }
        if last.index() >= count {
            return Err(refuse(format!("fragment {} is outside its set of {count}", last.index())));
        }
    }
    if let Some(pair) = fragments.windows(2).find(|pair| pair[0].index() == pair[1].index()) {
        return Err(refuse(format!("fragment {} is there twice", pair[0].index())));
    }
    let Some(count) = count else {
        return Err(refuse(format!("no fragment has the count, so more may follow fragment {}", last.index()))
            .with_hint(message!("of a stream only the last fragment has it, and only with `restorable`")));
    };
    if fragments.len() as u64 == count {
        return Ok(());
    }
    let starts = std::iter::once(0).chain(fragments.iter().map(|fragment| fragment.index() + 1));
    let ends = fragments.iter().map(Fragment::index).chain([count]);
    let holes = starts.zip(ends).map(|(start, end)| start..end).filter(|hole| !hole.is_empty());
    let missing = count - fragments.len() as u64;
    let verb = if missing == 1 { "is" } else { "are" };
    Err(refuse(format!("{missing} of {count} fragments {verb} missing: {}", list(holes))))
}

fn list(mut ranges: impl Iterator<Item = Range<u64>>) -> String {
    let show =
        |Range { start, end }| if start + 1 == end { format!("{start}") } else { format!("{start}-{}", end - 1) };
    let mut shown: Vec<_> = ranges.by_ref().take(10).map(show).collect();
    shown.extend(ranges.next().map(|_| "...".into()));
    shown.join(", ")
}
