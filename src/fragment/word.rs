//! A fragment as one machine word, so that one compare-and-swap can publish it. The index tells the row.

use std::sync::Arc;

use super::{Fragment, Parts, Repr, Table};

/// Set in the word of a table's row.
const ROW: usize = 1;

impl Fragment {
    /// The address of the fragment's table or parts. It is far from 0.
    #[inline]
    pub(crate) fn as_word(&self) -> *mut () {
        match &self.0 {
            Repr::Row(table, _) => Arc::as_ptr(table).cast_mut().cast::<()>().map_addr(|address| address | ROW),
            Repr::Own(parts) => Arc::as_ptr(parts).cast_mut().cast(),
        }
    }

    /// Takes over the reference of a fragment that was forgotten.
    ///
    /// # Safety
    /// `word` is [`as_word`](Self::as_word) of a fragment with this index, whose reference is still alive. At most one
    /// of the fragments made from that reference is dropped.
    #[inline]
    pub(crate) unsafe fn from_word(word: *mut (), index: u64) -> Self {
        if word.addr() & ROW == 0 {
            // SAFETY: without the mark, the word is the address of an `Arc<Parts>` that the caller hands over.
            return Self(Repr::Own(unsafe { Arc::from_raw(word.cast::<Parts>()) }));
        }
        // SAFETY: with the mark, it is that of an `Arc<Table>`.
        let table = unsafe { Arc::from_raw(word.map_addr(|address| address & !ROW).cast::<Table>()) };
        let row = (index - table.first_index) as usize;
        Self(Repr::Row(table, row))
    }
}
