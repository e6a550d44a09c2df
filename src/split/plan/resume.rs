//! Starts a scan in the middle of a source.
//!
//! All that a scanner knows at the start of an item can be said in a few bytes, which are called the context: for JSON
//! the open brackets with their keys, as in `{"orders":[`; for XML the prolog and the open tags; for CSV the dialect and
//! the header. From an offset and its context, a fresh scanner finds what a scan of the whole source finds from there.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::other_fragments;
use super::rows::Row;
use crate::content::decode::Decoding;
use crate::error::{ErrorKind, Result};
use crate::fragment::{Rows, Wrapper};
use crate::split::driver::Setup;
use crate::split::whole;

/// The start of an item, with its context.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Checkpoint {
    pub offset: u64,
    pub context: Bytes,
}

/// A format whose scan can start at any item. Stored ranges hold contexts, so their form must never change.
pub(crate) trait Resumable {
    /// A scan from an item that has this context or, with none, from the start of the source.
    fn resume(&self, context: Option<&Bytes>) -> Result<Resumed>;

    /// The first place in `bytes` that looks like the start of an item with this context. It is only a guess.
    fn guess_item_start(&self, _context: &[u8], _bytes: &[u8]) -> Option<usize> {
        Some(0)
    }

    /// Bytes that show a scanner that an item has ended, and that start no other item.
    fn terminator(&self) -> &[u8] {
        b""
    }
}

/// A scan that is ready to start.
pub(crate) struct Resumed {
    pub setup: Setup,
    /// What the scanner reads before the source's bytes. It holds no item.
    pub prefix: Bytes,
    /// The items' wrapper, where the scanner does not find it in the prefix.
    pub wrapper: Option<Arc<Wrapper>>,
    pub tracker: Box<dyn ContextTracker>,
}

/// Works out the context while a scan goes on. It sees only bytes that the scanner has validated.
pub(crate) trait ContextTracker {
    /// Takes the next bytes that are outside items, the prefix included. A gap may come in several pieces.
    fn pass_gap(&mut self, _gap: &[u8]) {}

    /// Is told that an item has been passed.
    fn pass_item(&mut self) {}

    /// The context of an item that starts here, and has this wrapper.
    fn context(&self, wrapper: Option<&Arc<Wrapper>>) -> Vec<u8>;
}

impl Resumed {
    /// For a format whose context is the very text to scan first.
    pub fn after_text(setup: Setup, context: Option<&Bytes>, tracker: impl ContextTracker + 'static) -> Self {
        Self { setup, prefix: context.cloned().unwrap_or_default(), wrapper: None, tracker: Box::new(tracker) }
    }

    /// For a format whose scanner needs no state between items, so that the context is just the wrapper.
    pub fn with_wrapper(setup: Setup, context: Option<&Bytes>) -> Result<Self> {
        struct WrapperOnly;

        impl ContextTracker for WrapperOnly {
            fn context(&self, wrapper: Option<&Arc<Wrapper>>) -> Vec<u8> {
                let mut context = Vec::new();
                if let Some(wrapper) = wrapper {
                    wrapper.write_wire(&mut context);
                }
                context
            }
        }

        let read = |context: &Bytes| Wrapper::read_wire(&mut context.clone()).map(Arc::new).ok_or_else(other_fragments);
        let wrapper = context.filter(|context| !context.is_empty()).map(read).transpose()?;
        Ok(Self { wrapper, ..Self::after_text(setup, None, WrapperOnly) })
    }
}

impl Checkpoint {
    pub fn resume(&self, format: &dyn Resumable) -> Result<Resumed> {
        let mut resumed = format.resume(Some(&self.context))?;
        resumed.setup.decoding = Decoding::Nothing;

        Ok(resumed)
    }

    /// The rows of a range whose first body starts here. `is_last` says that the range ends with the source.
    pub fn rows(&self, format: &dyn Resumable, place: &Range<u64>, bytes: &[u8], is_last: bool) -> Result<Rows> {
        let Resumed { setup, prefix, wrapper, .. } = self.resume(format)?;
        let (bodies, terminator) = (&bytes[(self.offset - place.start) as usize..], format.terminator());
        let text = [&prefix[..], bodies, if is_last { b"" } else { terminator }].concat();
        let within = prefix.len() as u64..(prefix.len() + bodies.len()) as u64;
        // The text stops in the middle of its document, so an error at its end is to be expected.
        let (found, outcome) = whole::rows_until_error(setup, wrapper, &text);
        match outcome {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) if error.offset().is_none_or(|offset| offset < within.end) => return Err(other_fragments()),
            _ => {}
        }
        let Some(&end) = found.bodies.ends().last() else { return Err(other_fragments()) };
        if found.bodies.start(0) != within.start || !(is_last || end == within.end) {
            return Err(other_fragments());
        }
        let mut rows = Rows::default();
        rows.bodies.expect(found.bodies.len());
        Row::all(&found).for_each(|row| row.moved(within.start, self.offset).add_to(&mut rows));
        Ok(rows)
    }
}
