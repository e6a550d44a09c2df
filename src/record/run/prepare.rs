//! What any thread can work out for some records: their keys, and their new bytes.

use std::collections::VecDeque;
use std::ops::Range;

use super::cells::{KeyColumns, PlainKeys};
use crate::error::Error;
use crate::fragment::Table;
use crate::record::key::Key;
use crate::record::read::{Reader, Syntax};
use crate::record::value::{Value, Wanted};
use crate::record::write::Rewrite;
use crate::simd::Isa;

pub(super) struct Preparer<'a> {
    keys: &'a [Key],
    rewrite: &'a Rewrite,
    reader: Reader,
    is_xml: bool,
    /// The shortcut, where there is one.
    columns: Option<KeyColumns>,
    isa: Isa,
}

#[derive(Default)]
pub(super) struct Prepared {
    pub keys: Vec<u8>,
    /// The records whose bytes are not those of the input.
    pub records: Vec<u8>,
    /// For each row, where its key ends and, if it has new bytes, where those do.
    pub ends: Vec<(usize, Option<usize>)>,
    pub bad: VecDeque<(usize, Error)>,
    /// For each key, the bits of its paths that have matched.
    pub matched: Vec<u64>,
}

impl<'a> Preparer<'a> {
    pub fn new(keys: &'a [Key], syntax: &Syntax, rewrite: &'a Rewrite, isa: Isa) -> Self {
        let mut wanted = if rewrite.needs_values() { Wanted::All } else { Wanted::Only(Vec::new()) };
        keys.iter().for_each(|key| key.path.want(&mut wanted));
        let reader = Reader::new(syntax, wanted, !rewrite.needs_values());
        let columns = KeyColumns::new(syntax, keys).filter(|_| matches!(rewrite, Rewrite::Nothing));
        Self { keys, rewrite, reader, is_xml: matches!(syntax, Syntax::Xml), columns, isa }
    }

    pub fn prepare(&self, table: &Table, mut rows: Range<usize>, prepared: &mut Prepared) {
        let Prepared { keys, records, ends, bad, matched } = prepared;
        keys.clear();
        records.clear();
        ends.clear();
        matched.resize(self.keys.len(), self.columns.is_some().into());
        let mut spare = Vec::new();
        loop {
            if let Some(columns) = &self.columns {
                rows.start = self.isa.run(PlainKeys { columns, table, rows: rows.clone(), keys, ends });
            }
            let Some(row) = rows.next() else { return };
            let written = self.reader.read(table, row, std::mem::take(&mut spare)).and_then(|record| {
                for (key, matched) in self.keys.iter().zip(&mut *matched) {
                    *matched |= key.encode(&record, self.is_xml, keys)?;
                }
                let is_new = self.rewrite.apply(&record, &table.bytes[table.body(row)], records)?;
                if let Value::Record(mut fields) = record {
                    fields.clear();
                    spare = fields;
                }
                Ok(is_new)
            });
            ends.push((keys.len(), (*written.as_ref().unwrap_or(&true)).then_some(records.len())));
            if let Err(error) = written {
                bad.push_back((row, error));
            }
        }
    }
}
