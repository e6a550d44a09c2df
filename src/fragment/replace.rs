//! Replacing and skipping a fragment.

use bytes::Bytes;

use super::{Edit, Format, Fragment, Replacement, Shape, Wrapper};
use crate::error::{Error, ErrorKind, Result};

/// An edit that is valid, but cannot be what was meant. Most were given to the wrong call, and would drop or double a
/// header. Only the old body shows them, so they are noticed at once, before the fragment travels without it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mistake {
    BodyForWhole,
    WholeForBody,
    /// What the format says that the fragment was given.
    OfFormat(&'static str),
}

/// What is known of the body that an edit replaces.
#[derive(Clone, Copy)]
pub(crate) enum OldBody<'a> {
    Kept(&'a [u8]),
    /// The edit has overwritten it, as in a folder.
    Lost {
        shape: Shape,
        /// Its number of items, if there is no other fragment to compare the edit with.
        items_if_alone: Option<u64>,
    },
}

impl Mistake {
    /// The mistake, if `whole` is exactly the old body where that has a wrapper.
    pub fn in_whole(whole: &[u8], wrapper: &Wrapper, old_body: &[u8]) -> Option<Self> {
        (has_opening(wrapper) && whole == old_body).then_some(Self::BodyForWhole)
    }

    /// The mistake, if `body` is exactly the old body with its wrapper.
    pub fn in_body(body: &[u8], wrapper: &Wrapper, old_body: &[u8]) -> Option<Self> {
        (has_opening(wrapper) && wrapper.makes(body, old_body)).then_some(Self::WholeForBody)
    }

    /// The mistake that the format finds in a whole edit, if any.
    #[inline]
    pub fn of_format(format: Format, whole: &[u8], wrapper: &Wrapper, old_body: OldBody) -> Option<Self> {
        has_opening(wrapper).then(|| format.rules().mistake_in(whole, wrapper, old_body))?.map(Self::OfFormat)
    }

    pub fn error(self, index: u64) -> Error {
        let problem = match self {
            Self::BodyForWhole => {
                "its own body without its header or wrapper; in a program, a body goes to replace_body"
            }
            Self::OfFormat(given) => given,
            Self::WholeForBody => "the whole of itself in place of its body; a whole fragment goes to replace",
        };
        Error::new(ErrorKind::Merge, format!("fragment {index} was given {problem}"))
    }
}

/// The line end that closes a batch of JSON Lines is a wrapper too, but it makes no difference to an edit.
fn has_opening(wrapper: &Wrapper) -> bool {
    !(wrapper.prefix.is_empty() && wrapper.insertion.is_empty())
}

impl Fragment {
    /// This fragment with other bytes, given whole: with the wrapper, if it has one. Merging puts them in its place.
    ///
    /// If they are exactly the old body, and lack its wrapper, then merging, packing and writing the result all fail.
    #[must_use]
    pub fn replace(&self, bytes: impl Into<Bytes>) -> Self {
        let whole = bytes.into();
        let mistake = self.old_body().and_then(|old| Mistake::in_whole(&whole, self.wrapper(), old));
        self.edited(Edit::Replaced(whole), mistake)
    }

    /// This fragment with another body, in the same wrapper.
    ///
    /// If the new body is exactly the old whole fragment, then merging, packing and writing the result all fail.
    ///
    /// ```
    /// let rows = fragmenta::Csv::new().split(&"id,name\n1,Ann\n".into())?;
    /// let row = rows.get(0).unwrap().replace_body("1,Anna\n");
    /// assert_eq!(row.to_bytes(), "id,name\n1,Anna\n");
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    #[must_use]
    pub fn replace_body(&self, bytes: impl Into<Bytes>) -> Self {
        let (body, wrapper) = (bytes.into(), self.wrapper());
        let mistake = self.old_body().and_then(|old| Mistake::in_body(&body, wrapper, old));
        let whole = if wrapper.len() == 0 { body } else { self.format().rules().wrap(&body, wrapper) };
        self.edited(Edit::Replaced(whole), mistake)
    }

    /// This fragment as one that counts as arrived and adds nothing. A restored document stays valid without it.
    #[must_use]
    pub fn skip(&self) -> Self {
        self.edited(Edit::Skipped, None)
    }

    fn edited(&self, edit: Edit, mistake: Option<Mistake>) -> Self {
        let mistake = match (&edit, self.old_body()) {
            (Edit::Replaced(whole), Some(old)) => {
                mistake.or_else(|| Mistake::of_format(self.format(), whole, self.wrapper(), OldBody::Kept(old)))
            }
            _ => mistake,
        };
        self.clone().changed(|parts| {
            let frame = parts.frame.get_or_insert_default();
            (frame.edit, frame.mistake) = (Some(edit), mistake);
        })
    }

    /// Fails if the last edit was given to the wrong one of `replace` and `replace_body`. A binding calls it at once.
    #[doc(hidden)]
    #[inline]
    pub fn check_edit(&self) -> Result<()> {
        match self.frame().and_then(|frame| frame.mistake) {
            Some(mistake) => Err(mistake.error(self.index())),
            None => Ok(()),
        }
    }

    /// The body before any edit, unless the edit was stored without it.
    pub(crate) fn old_body(&self) -> Option<&[u8]> {
        self.frame().is_none_or(|frame| frame.lost_body.is_none()).then(|| self.original_body())
    }

    /// The shape of the body before any edit.
    pub(crate) fn shape(&self) -> Shape {
        let measure = || Shape::of(self.format(), self.options(), self.wrapper(), self.original_body());
        self.frame().and_then(|frame| frame.lost_body).unwrap_or_else(measure)
    }

    /// The edit to check, unless there is none or it changes no byte.
    pub(crate) fn replacement(&self) -> Option<Replacement<'_>> {
        let (Edit::Replaced(whole), wrapper) = (self.edit()?, self.wrapper()) else { return None };
        let is_same = self.old_body().is_some_and(|old| wrapper.makes(whole, old));
        (!is_same).then(|| Replacement { whole: whole.clone(), shape: self.shape(), wrapper, item: None })
    }
}
