//! [`Feeder`]: a stream whose bytes the caller supplies.

use std::fmt;

use super::driver::Setup;
use super::options::Common;
use super::scan::Scan;
use super::stream::{Pending, Producer};
use crate::content::decode::Decoding;
use crate::content::{Label, label_setters};
use crate::error::{Error, ErrorKind, Message, Result};
use crate::fragment::{Format, Fragment, Fragments, ItemFinder};

/// A producer that is given its bytes. It has no next stretch while it waits for more of them.
pub(crate) trait FedProducer: Producer {
    fn feed(&mut self, bytes: &[u8]);

    fn finish(&mut self);

    fn label_mut(&mut self) -> &mut Label;
}

pub(crate) fn fed_after_finish() -> Error {
    Error::new(ErrorKind::InvalidOption, "this feeder is finished, and takes no more bytes")
}

/// Splits bytes that arrive in pieces. It does no I/O, so it suits sockets and async code.
///
/// It is an iterator over the fragments that are complete, and gives `None` when it needs more bytes. Bad input gives
/// the fragments before it, and then its error at each `feed` and `finish`.
///
/// ```
/// let mut feeder = fragmenta::Lines::new().feeder()?;
/// assert_eq!(feeder.feed(b"one\ntw").count(), 1);
/// assert_eq!(feeder.feed(b"o").count(), 0);
/// assert_eq!(feeder.finish().next().unwrap()?.body(), b"two");
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub struct Feeder {
    producer: Box<dyn FedProducer>,
    pending: Pending,
}

impl Feeder {
    pub(crate) fn new(producer: impl FedProducer + 'static) -> Self {
        Self { producer: Box::new(producer), pending: Pending::default() }
    }

    label_setters!();

    fn label_mut(&mut self) -> &mut Label {
        self.producer.label_mut()
    }

    /// Copies the next bytes in. Iterate over the result for the fragments that they complete.
    pub fn feed(&mut self, bytes: &[u8]) -> &mut Self {
        self.producer.feed(bytes);
        self
    }

    /// Says that there are no more bytes. Iterate over the result for the last fragments, or the error of input that
    /// is cut off.
    pub fn finish(&mut self) -> &mut Self {
        self.producer.finish();
        self
    }

    /// Many fragments at once, which costs less than one at a time. Never empty.
    pub fn next_many(&mut self) -> Option<Result<Fragments>> {
        self.pending.next_many(&mut *self.producer)
    }

    /// What a person should be told about the content so far, such as a title above a CSV header.
    pub fn notes(&self) -> Vec<Message> {
        self.producer.notes()
    }

    /// Once it has ended: the whole content, if it was restorable and had no items.
    #[doc(hidden)]
    pub fn without_items(&self) -> Option<Fragments> {
        self.pending.without_items.clone()
    }

    /// The number of bytes that have been scanned, after decoding.
    pub fn position(&self) -> u64 {
        self.producer.position()
    }
}

/// Finds the items in bytes that are decoded already, on the caller's thread and with no limit on their size.
pub(crate) fn item_finder(setup: Setup) -> Box<dyn ItemFinder> {
    let common = Common { threads: 1, max_item: u64::MAX, ..setup.common };
    // The bytes are not a source, so an error in them needs no line, and no format that would count lines.
    let setup = Setup { common, format: Format::Bytes, decoding: Decoding::Nothing, ..setup };
    Box::new(Feeder::new(Scan::new(setup, Label::default())))
}

impl ItemFinder for Feeder {
    fn feed(&mut self, bytes: &[u8]) {
        Self::feed(self, bytes);
    }

    fn finish(&mut self) {
        Self::finish(self);
    }

    fn next_many(&mut self) -> Option<Result<Fragments>> {
        Self::next_many(self)
    }
}

impl Iterator for Feeder {
    type Item = Result<Fragment>;

    #[inline]
    fn next(&mut self) -> Option<Result<Fragment>> {
        self.pending.next(&mut *self.producer)
    }
}

impl fmt::Debug for Feeder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feeder").field("position", &self.position()).finish_non_exhaustive()
    }
}
