//! What any thread can work out for some records: their keys, and their new bytes.

use std::collections::VecDeque;
use std::ops::Range;

use super::plain_keys::{Places, PlainKeys};
use crate::error::Error;
use crate::fragment::Table;
use crate::record::key::Key;
use crate::record::read::{Reader, Syntax};
use crate::record::write::Rewrite;
use crate::simd::Isa;
use crate::value::Wanted;

pub(super) struct Preparer<'a> {
    keys: &'a [Key],
    rewrite: &'a Rewrite,
    reader: Reader,
    is_xml: bool,
    /// The shortcut, where there is one.
    places: Option<Places>,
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
        let mut wanted = rewrite.wanted().unwrap_or(Wanted::Only(Vec::new()));
        keys.iter().for_each(|key| key.path.want(&mut wanted));
        let reader = Reader::new(syntax, wanted, rewrite.wanted().is_none());
        let places = Places::new(syntax, keys, rewrite);
        Self { keys, rewrite, reader, is_xml: matches!(syntax, Syntax::Xml), places, isa }
    }

    pub fn prepare(&self, table: &Table, mut rows: Range<usize>, prepared: &mut Prepared) {
        let Prepared { keys, records, ends, bad, matched } = prepared;
        keys.clear();
        records.clear();
        ends.clear();
        matched.resize(self.keys.len(), matches!(self.places, Some(Places::Columns(..))).into());
        let mut spare = Vec::new();
        loop {
            if let Some(places) = &self.places {
                let next = self.isa.run(PlainKeys { places, table, rows: rows.clone(), keys, ends });
                if std::mem::replace(&mut rows.start, next) < next {
                    matched.fill(1);
                }
            }
            let Some(row) = rows.next() else { return };
            let written = self.reader.read(table, row, std::mem::take(&mut spare)).and_then(|record| {
                for (key, matched) in self.keys.iter().zip(&mut *matched) {
                    *matched |= key.encode(&record, self.is_xml, keys)?;
                }
                let is_new = self.rewrite.apply(&record, &table.bytes[table.body(row)], records)?;
                spare = record.into_spare();
                Ok(is_new)
            });
            ends.push((keys.len(), (*written.as_ref().unwrap_or(&true)).then_some(records.len())));
            if let Err(error) = written {
                bad.push_back((row, error));
            }
        }
    }
}
