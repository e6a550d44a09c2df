//! Joins fragments or whole documents under one wrapper, by what their format provides.

use bytes::Bytes;

use super::edit::misfit;
use super::splice::{Place, Splicer, name_fragment};
use crate::content::Source;
use crate::error::{Error, Result, message};
use crate::fragment::{Fragment, Part, Replacement, Shape, Table, Wrapper};
use crate::split::Stream;

/// What one format makes of the documents.
pub(crate) trait Documents: Send {
    /// Begins a document.
    fn open(&mut self, source: Source, out: &mut Vec<Bytes>) -> Result<Stream>;

    /// Takes the next stretch of it. The last has the count.
    fn take(&mut self, table: &Table, out: &mut Vec<Bytes>) -> Result<()>;

    /// Whether the document that has just ended lacked what its format leads one to expect.
    fn was_empty(&self) -> bool {
        false
    }

    /// What would follow the documents so far.
    fn closing(&self) -> Result<Vec<Bytes>>;
}

/// From a table's first body to its last, with the gap before them unless that begins the document.
pub(crate) fn items(table: &Table) -> Bytes {
    let Some(last) = table.len().checked_sub(1) else { return Bytes::new() };
    table.bytes.slice(if table.first_index == 0 { table.body(0).start } else { 0 }..table.body(last).end)
}

/// One document of the fragments' format. `None` means that their bytes go end to end.
pub(super) fn in_own_format(fragments: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
    let kept: std::borrow::Cow<[Fragment]> = if fragments.iter().any(Fragment::is_skipped) {
        fragments.iter().filter(|fragment| !fragment.is_skipped()).cloned().collect()
    } else {
        fragments.into()
    };
    let Some(first) = kept.first() else { return Ok(None) };
    match kept.iter().find(|fragment| fragment.format() != first.format()) {
        None => first.format().rules().join(&kept),
        Some(_) if !kept.iter().any(Fragment::needs_gaps) => Ok(None),
        Some(other) => {
            Err(cannot_join(other, format!("it is {}, and the first {}", other.format().name(), first.format().name())))
        }
    }
}

pub(crate) fn cannot_join(fragment: &Fragment, problem: impl Into<String>) -> Error {
    let hint =
        message!("join such fragments apart, or give a `header`, `demarcator` or `footer` to join them as they are");
    name_fragment(fragment.index(), "", misfit(problem.into()).with_hint(hint))
}

/// The body of a fragment, or of its edit once that is checked.
pub(crate) fn checked_body(fragment: &Fragment) -> Result<Bytes> {
    let Some(edit) = fragment.replacement() else { return Ok(fragment.original_body_bytes()) };
    match fragment.format().rules().unwrap(edit, fragment.options()) {
        Ok(Part::Edited { body, .. } | Part::Unchanged(body)) => Ok(body),
        Ok(Part::Skipped) => Ok(Bytes::new()),
        Err(error) => Err(name_fragment(fragment.index(), "edited ", error)),
    }
}

/// Joins fragments as if they had been neighbours in one source, so that their editor mends and checks the seams.
///
/// `seam` gives the gap before the fragment at a position, and the shape that its body would have had there. `closing`
/// is the last gap.
pub(crate) fn as_neighbours(
    fragments: &[Fragment],
    seam: impl Fn(usize, &Fragment) -> (Bytes, Shape),
    closing: Bytes,
) -> Result<Vec<Bytes>> {
    let first = &fragments[0];
    let (rules, options) = (first.format().rules(), first.options());
    let mut splicer = Splicer::joining(rules.editor(options), Vec::new());
    for (position, fragment) in fragments.iter().enumerate() {
        let (wrapper, (gap, shape)) = (fragment.wrapper(), seam(position, fragment));
        let part = if fragment.edit().is_none() && wrapper == first.wrapper() && shape == fragment.shape() {
            Ok(Part::Unchanged(fragment.body_bytes()))
        } else {
            rules.unwrap(Replacement { whole: fragment.to_bytes(), shape, wrapper, item: None }, options)
        };
        splicer.push(Place { index: fragment.index(), offset: fragment.offset() }, gap, wrapper, part)?;
    }
    splicer.finish(closing)?;
    Ok(splicer.sink)
}

/// What a format provides so that the items of many documents can go into the first one, in the place of its own.
pub(crate) trait Envelopes: Send {
    /// A restorable stream of single items.
    fn open(&self, source: Source) -> Result<Stream>;

    /// Refuses a gap between two items that leaves their parent.
    fn check_between(&self, gap: &[u8]) -> Result<()>;

    /// What goes before a document's first item, unless it is the first document. `opening` is all that comes before
    /// that item, and `first_opening` the same of the first document.
    fn separator(&mut self, wrapper: &Wrapper, opening: &[u8], first_opening: &[u8]) -> Result<Bytes>;

    /// Refuses a document whose bytes before and after its items say something else than the first one's.
    fn difference(&self, first: [&[u8]; 2], other: [&[u8]; 2]) -> Result<()>;

    /// The first document's bytes, as the output starts with them.
    fn start(&self, opening: Bytes) -> Bytes {
        opening
    }
}

/// The first document that has items, with those of each other added to them.
pub(crate) struct OneEnvelope<E> {
    format: E,
    /// What the first document with items has before them and after them.
    first: [Option<Bytes>; 2],
    /// What the current document has before its items, if it has any.
    opening: Option<Bytes>,
    /// The first document without items, which is the result if no other has any.
    fallback: Option<Bytes>,
}

impl<E> OneEnvelope<E> {
    pub fn new(format: E) -> Self {
        Self { format, first: [None, None], opening: None, fallback: None }
    }
}

impl<E: Envelopes> Documents for OneEnvelope<E> {
    fn open(&mut self, source: Source, _: &mut Vec<Bytes>) -> Result<Stream> {
        self.opening = None;
        self.format.open(source)
    }

    fn take(&mut self, table: &Table, out: &mut Vec<Bytes>) -> Result<()> {
        let gap = |row| Bytes::copy_from_slice(&table.bytes[table.gap(row)]);
        if table.len() == 0 {
            self.fallback.get_or_insert_with(|| gap(0));
            return Ok(());
        }
        if table.first_index == 0 {
            let opening = self.opening.insert(gap(0));
            let is_first = self.first[0].is_none();
            let first_opening = self.first[0].get_or_insert_with(|| opening.clone());
            let separator = self.format.separator(table.wrapper(0), opening, first_opening)?;
            out.push(if is_first { self.format.start(opening.clone()) } else { separator });
        }
        for row in usize::from(table.first_index == 0)..table.len() {
            self.format.check_between(&table.bytes[table.gap(row)])?;
        }
        out.push(items(table));
        if let (Some(_), Some(opening), [Some(first_opening), first_closing]) =
            (table.count, &self.opening, &mut self.first)
        {
            let closing = gap(table.len());
            self.format.difference(
                [first_opening, first_closing.get_or_insert_with(|| closing.clone())],
                [opening, &closing],
            )?;
        }
        Ok(())
    }

    fn was_empty(&self) -> bool {
        self.opening.is_none()
    }

    fn closing(&self) -> Result<Vec<Bytes>> {
        let whole = || self.fallback.clone().map(|whole| self.format.start(whole));
        let closing = self.first[1].clone().or_else(whole);
        Ok(vec![closing.ok_or_else(|| misfit("there is no document to take the envelope from"))?])
    }
}
