//! What a function of `map` makes of a fragment, and the checking of that.

use bytes::{Bytes, BytesMut};

use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Edit, Fragment, Fragments, Mistake, OldBody, Part, Replacement, Shape, Table, Wrapper};
use crate::merge::edit::unwrap_all;
use crate::merge::splice::name_fragment;

/// What becomes of a fragment in [`map`](crate::SplitterOf::map). Bytes, text and fragments convert into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Change {
    /// It stays as it is.
    Keep,
    /// As [`Fragment::skip`].
    Skip,
    /// As [`Fragment::replace`].
    Replace(Bytes),
    /// As [`Fragment::replace_body`].
    ReplaceBody(Bytes),
    /// The fragment itself, or what `replace`, `replace_body` or `skip` made of it.
    Fragment(Fragment),
}

macro_rules! change_from {
    ($($bytes:ty),*) => {$(
        impl From<$bytes> for Change {
            fn from(whole: $bytes) -> Self {
                Self::Replace(whole.into())
            }
        }
    )*};
}
change_from!(Bytes, Vec<u8>, String, &'static [u8], &'static str);

impl From<Fragment> for Change {
    fn from(fragment: Fragment) -> Self {
        Self::Fragment(fragment)
    }
}

/// The changes to some fragments, in their order.
#[derive(Default)]
pub struct Changes {
    pub(super) list: Vec<Change>,
    /// Short copies share an allocation.
    arena: BytesMut,
}

impl Changes {
    const ARENA: usize = 64 << 10;

    /// Adds the change to the next fragment.
    #[inline]
    pub fn push(&mut self, change: Change) {
        self.list.push(change);
    }

    /// Replaces the next fragment by a copy of `whole`.
    #[inline]
    pub fn push_copy(&mut self, whole: &[u8]) {
        if self.arena.capacity() < whole.len() {
            self.arena = BytesMut::with_capacity(Self::ARENA.max(whole.len()));
        }
        self.arena.extend_from_slice(whole);
        self.list.push(Change::Replace(self.arena.split().freeze()));
    }
}

impl Change {
    /// The fragment with this change.
    pub(super) fn applied_to(self, fragment: &Fragment) -> Result<Fragment> {
        let changed = match self {
            Self::Keep => fragment.clone(),
            Self::Skip => fragment.skip(),
            Self::Replace(whole) => fragment.replace(whole),
            Self::ReplaceBody(body) => fragment.replace_body(body),
            Self::Fragment(own) if own.index() == fragment.index() && own.set() == fragment.set() => own,
            Self::Fragment(_) => {
                let problem = format!("for fragment {}, the function gave another fragment", fragment.index());
                return Err(Error::new(ErrorKind::Merge, problem).with_hint("give that one's bytes, or use replace"));
            }
        };
        changed.check_edit().map(|()| changed)
    }
}

/// What has become of each row, with the edits checked. `None` stands for an unchanged row. An error comes with its row.
pub(super) fn check(
    table: &Table,
    first_row: usize,
    fragments: &Fragments,
    changes: Vec<Change>,
) -> Result<Vec<Option<Part>>, (usize, Error)> {
    let (format, options) = (table.origin.format, &table.origin.options);
    let (mut parts, mut edited, mut edits) = (Vec::with_capacity(changes.len()), Vec::new(), Vec::new());
    let mut wrapped = LastWrapped::default();
    for (position, change) in changes.into_iter().enumerate() {
        let row = first_row + position;
        let (wrapper, old) = (table.wrapper(row), &table.bytes[table.body(row)]);
        let refuse = |mistake: Option<Mistake>| {
            mistake.map_or(Ok(()), |mistake| Err((row, mistake.error(table.first_index + row as u64))))
        };
        let edit = match change {
            Change::Keep => None,
            Change::Skip => Some(Edit::Skipped),
            Change::Replace(whole) => {
                refuse(Mistake::in_whole(&whole, wrapper, old)).map(|()| Some(Edit::Replaced(whole)))?
            }
            Change::ReplaceBody(body) => {
                refuse(Mistake::in_body(&body, wrapper, old))?;
                Some(Edit::Replaced(wrapped.whole_of(body, table, wrapper)))
            }
            own @ Change::Fragment(_) => {
                let fragment = fragments.get(position).expect("there is one change for each fragment");
                own.applied_to(&fragment).map_err(|error| (row, error))?.edit().cloned()
            }
        };
        parts.push(matches!(edit, Some(Edit::Skipped)).then_some(Part::Skipped));
        if let Some(Edit::Replaced(whole)) = edit
            && !wrapper.makes(&whole, old)
        {
            refuse(Mistake::of_format(format, &whole, wrapper, OldBody::Kept(old)))?;
            edits.push(Replacement { whole, shape: Shape::of(format, options, wrapper, old), wrapper, item: None });
            edited.push(position);
        }
    }
    for (position, part) in edited.into_iter().zip(unwrap_all(format, options, edits)) {
        let row = first_row + position;
        let named = |error| (row, name_fragment(table.first_index + row as u64, "edited ", error));
        parts[position] = Some(part.map_err(named)?);
    }
    Ok(parts)
}

/// The last body that was put in a wrapper, since one text for all items would be wrapped again for each.
#[derive(Default)]
struct LastWrapped<'a>(Option<(Bytes, &'a Wrapper, Bytes)>);

impl<'a> LastWrapped<'a> {
    #[inline]
    fn whole_of(&mut self, body: Bytes, table: &Table, wrapper: &'a Wrapper) -> Bytes {
        match &self.0 {
            _ if wrapper.len() == 0 => body,
            Some((last, same, whole)) if std::ptr::eq(*same, wrapper) && std::ptr::eq(&**last, &*body) => whole.clone(),
            _ => {
                let whole = table.origin.format.rules().wrap(&body, wrapper);
                self.0 = Some((body, wrapper, whole.clone()));
                whole
            }
        }
    }
}
