//! What a format provides so that whole documents of it can be joined under one wrapper.

use bytes::Bytes;

use crate::content::Source;
use crate::error::Result;
use crate::fragment::Table;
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
