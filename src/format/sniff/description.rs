//! What a format says about the start of a file.

use crate::error::{Error, Message, message};
use crate::fragment::Format;

/// The part of an [`inspect::Report`](crate::inspect::Report) that depends on the format.
#[derive(Default)]
pub(crate) struct Description {
    pub format: Format,
    /// The format in words, such as `JSON Lines`.
    pub words: String,
    /// `None` if the content is not text.
    pub encoding: Option<String>,
    /// What repeats, with the best choice first.
    pub groups: Vec<Group>,
    pub table: Option<Table>,
    /// Whether the file is cut by partitioning its records, as no splitter takes it.
    pub needs_partition: bool,
    pub notes: Vec<Message>,
    pub problem: Option<Error>,
    /// The splitter's options that pick the first group. A switch has no value.
    pub options: Vec<(&'static str, Option<String>)>,
}

impl Description {
    /// Warns that the best group was chosen from the start of one large document.
    pub fn note_unread_part(&mut self) {
        self.notes.push(message!("a larger list may lie past what was read; `all` reads on"));
    }

    pub fn new(format: Format, words: impl Into<String>) -> Self {
        Self { format, words: words.into(), ..Self::default() }
    }
}

/// Items of one kind, counted as far as the source was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// A JSONPath for [`Json::path`](crate::Json::path), an element's name, `rows` or `lines`.
    pub name: String,
    /// The number of complete items.
    pub count: u64,
    /// Their size together.
    pub bytes: u64,
    /// The size of the largest.
    pub largest: u64,
}

/// The shape of a CSV file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Table {
    /// The byte between fields.
    pub delimiter: u8,
    /// The byte around fields that need it.
    pub quote: Option<u8>,
    /// A backslash, if the rows line up better with it.
    pub escape: Option<u8>,
    /// The rows above the header.
    pub title_rows: u64,
    /// The names in the header.
    pub columns: Vec<String>,
}

impl Group {
    pub(crate) fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub(crate) fn add(&mut self, item: &[u8]) {
        self.add_all(1, item.len() as u64, item.len() as u64);
    }

    pub(crate) fn add_all(&mut self, count: u64, bytes: u64, largest: u64) {
        (self.count, self.bytes, self.largest) = (self.count + count, self.bytes + bytes, self.largest.max(largest));
    }

    /// The group with the greatest rank is the best to split at: it repeats, and it has the most bytes.
    pub(crate) fn rank(&self) -> (bool, u64) {
        (self.count > 1, self.bytes)
    }
}
