//! The memory that a fragment keeps alive.

use std::sync::Arc;

use bytes::Bytes;

use super::{Edit, Fragment, Gaps, Repr};

impl Fragment {
    /// A copy that shares no memory with the source, with its gaps, wrapper and edit.
    ///
    /// A fragment keeps its whole source alive, or the buffer of a stream that it was read into. Detach one that is
    /// going to wait long after the others have gone.
    ///
    /// ```
    /// let lines = fragmenta::Lines::new().split(&"keep\n".repeat(100_000).into())?;
    /// let first = lines.get(0).unwrap().detach()?;
    /// drop(lines); // This frees the 500 kB.
    /// assert_eq!(first.body(), b"keep\n");
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    ///
    /// # Errors
    /// If its source is a mapped file that has been truncated.
    pub fn detach(&self) -> crate::error::Result<Self> {
        let mut parts = self.parts().into_owned();
        let mut shared = vec![&mut parts.body];
        if let Some(frame) = &mut parts.frame {
            let wrapper = Arc::make_mut(&mut frame.wrapper);
            shared.extend([&mut wrapper.prefix, &mut wrapper.insertion, &mut wrapper.suffix]);
            shared.push(&mut frame.options.pattern);
            if let Some(Gaps { before, after }) = &mut frame.gaps {
                shared.extend([before, after]);
            }
            if let Some(Edit::Replaced(bytes)) = &mut frame.edit {
                shared.push(bytes);
            }
        }
        for bytes in shared {
            let copy = Bytes::copy_from_slice(bytes);
            crate::content::check_mapped(bytes)?;
            *bytes = copy;
        }
        Ok(parts.into())
    }

    /// The bytes that are the fragment's own: its body, wrapper, gaps, edit, and the attributes that are stored with it.
    pub(crate) fn held_len(&self) -> u64 {
        let gaps = self.gaps().map_or(0, |gaps| gaps.before.len() + gaps.after.len());
        let edit = if self.edit().is_some() { self.body().len() } else { 0 };
        let attributes = match &self.0 {
            Repr::Row(..) => 0,
            Repr::Own(parts) => parts.attributes.iter().map(|(name, value)| name.len() + value.len()).sum(),
        };
        (self.original_body().len() + self.wrapper().len() + gaps + edit + attributes) as u64
    }
}
