//! One array, of the elements of each root array and of each other top-level value.

use bytes::Bytes;

use super::Json;
use crate::content::Source;
use crate::error::Result;
use crate::fragment::{Parent, Table};
use crate::merge::join::{Documents, items};
use crate::split::Stream;

#[derive(Default)]
pub(crate) struct OneArray {
    splitter: Json,
    is_open: bool,
    /// Whether the current document has shown a value, if only an empty array.
    has_value: bool,
}

impl OneArray {
    pub fn new(splitter: Json) -> Self {
        // An empty file is JSON Lines with no lines.
        Self { splitter: splitter.may_be_empty().restorable(true), ..Self::default() }
    }

    fn separator(&mut self) -> Bytes {
        Bytes::from_static(if std::mem::replace(&mut self.is_open, true) { b"," } else { b"[" })
    }
}

impl Documents for OneArray {
    fn open(&mut self, source: Source, _: &mut Vec<Bytes>) -> Result<Stream> {
        self.has_value = false;
        self.splitter.stream(source)
    }

    fn take(&mut self, table: &Table, out: &mut Vec<Bytes>) -> Result<()> {
        self.has_value |= table.len() > 0 || table.bytes.contains(&b'[');
        if table.len() > 0 && table.wrapper(0).parent == Parent::Array {
            out.extend((table.first_index == 0).then(|| self.separator()));
            out.push(items(table));
            return Ok(());
        }
        let mut values = Vec::with_capacity(table.bytes.len() + table.len());
        for row in 0..table.len() {
            values.extend_from_slice(&self.separator());
            values.extend_from_slice(&table.bytes[table.body(row)]);
        }
        out.push(values.into());
        Ok(())
    }

    fn was_empty(&self) -> bool {
        !self.has_value
    }

    fn closing(&self) -> Result<Vec<Bytes>> {
        Ok(vec![Bytes::from_static(if self.is_open { b"]\n" } else { b"[]\n" })])
    }
}
