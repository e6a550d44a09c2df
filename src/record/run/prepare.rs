//! What any thread can work out for some records: their keys, and their new bytes.

use std::collections::VecDeque;
use std::ops::Range;

use crate::error::Error;
use crate::fragment::Table;
use crate::record::format::RecordFormat;
use crate::record::input::{Input, copy_rows};
use crate::record::key::{Key, KeyFinder, Keys};
use crate::simd::Isa;
use crate::value::Wanted;
use crate::value::read::RecordReader;
use crate::value::write::{RecordWriter, Respell};

/// What is done to each record on its way to an output.
pub(super) enum Rewrite {
    Copy(Option<Respell>),
    /// The record's values are written anew.
    Write(Box<dyn RecordWriter>),
}

pub(super) struct Preparer<'a> {
    keys: &'a [Key],
    rewrite: Rewrite,
    reader: Box<dyn RecordReader>,
    is_xml: bool,
    finder: Option<Box<dyn KeyFinder>>,
    isa: Isa,
}

#[derive(Default)]
pub(super) struct Prepared {
    pub keys: Keys,
    /// The records whose bytes are not those of the input.
    pub records: Vec<u8>,
    /// For each row that has new bytes, where those end. It is empty if all the rows keep theirs.
    pub ends: Vec<Option<usize>>,
    pub bad: VecDeque<(usize, Error)>,
    /// For each key, the bits of its paths that have matched.
    pub matched: Vec<u64>,
    copy: Vec<u8>,
}

impl<'a> Preparer<'a> {
    pub fn new(keys: &'a [Key], input: &Input, rewrite: Rewrite, isa: Isa) -> Self {
        let (mut wanted, is_copied) = match &rewrite {
            Rewrite::Write(writer) => (writer.wanted(), false),
            Rewrite::Copy(_) => (Wanted::Only(Vec::new()), true),
        };
        keys.iter().for_each(|key| key.path.want(&mut wanted));
        let names = keys.iter().map(|key| if let [name] = key.names.as_deref()? { Some(&**name) } else { None });
        let finder =
            names.collect::<Option<Vec<_>>>().filter(|_| is_copied).and_then(|names| input.records.key_finder(&names));
        let reader = input.records.reader(wanted, is_copied);
        Self { keys, rewrite, reader, is_xml: input.format == RecordFormat::Xml, finder, isa }
    }

    pub fn prepare(&self, table: &Table, rows: Range<usize>, prepared: &mut Prepared) {
        prepared.keys.bytes.clear();
        prepared.keys.ends.clear();
        prepared.records.clear();
        prepared.ends.clear();
        prepared.matched.resize(self.keys.len(), 0);
        let mut rest = rows.clone();
        while let Some(finder) = self.finder.as_ref().filter(|_| !rest.is_empty()) {
            let next = finder.find(self.isa, table, rest.clone(), &mut prepared.keys);
            if next > rest.start {
                prepared.matched.fill(1);
            }
            rest.start = rest.end.min(next + 1);
            self.read(table, next..rest.start, prepared);
        }
        self.read(table, rest, prepared);
        if let Rewrite::Copy(Some(respell)) = &self.rewrite {
            let Prepared { records, ends, .. } = prepared;
            ends.extend(rows.map(|row| respell(&table.bytes[table.body(row)], records).then_some(records.len())));
        }
    }

    fn read(&self, table: &Table, rows: Range<usize>, prepared: &mut Prepared) {
        if rows.is_empty() {
            return;
        }
        let Prepared { keys, records, ends, bad, matched, copy } = prepared;
        let (bytes_of, mut spare) = (copy_rows(table, &rows, copy), Vec::new());
        for row in rows {
            let written =
                self.reader.read(bytes_of(row), table.wrapper(row), std::mem::take(&mut spare)).and_then(|record| {
                    for (key, matched) in self.keys.iter().zip(&mut *matched) {
                        *matched |= key.encode(&record, self.is_xml, &mut keys.bytes)?;
                    }
                    if let Rewrite::Write(writer) = &self.rewrite {
                        writer.write(&record, records)?;
                    }
                    spare = record.into_spare();
                    Ok(())
                });
            keys.ends.push(keys.bytes.len());
            if let Rewrite::Write(_) = self.rewrite {
                ends.push(Some(records.len()));
            }
            if let Err(error) = written {
                bad.push_back((row, error));
            }
        }
    }
}
