//! What a format provides so that its records can be read.

use bytes::Bytes;

use crate::content::Label;
use crate::fragment::{Format, Origin, Rows, Table};

/// A table of records that no splitter has found.
pub(crate) fn table_of(bytes: Bytes, base: u64, first_index: u64, rows: Rows) -> Table {
    let origin = Origin::new(&Label::default(), Format::Bytes);
    Table { origin, bytes, base, first_index, count: None, restorable: false, rows }
}
