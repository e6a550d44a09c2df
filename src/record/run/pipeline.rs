//! What any thread does with a record of one input: reads it, finds its key, and gives it its final form.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::pass::Pass;
use super::plan::Plan;
use crate::content::release_pages;
use crate::error::{Error, ErrorKind, Result};
use crate::format::avro::AvroWriter;
use crate::fragment::Table;
use crate::record::format::RecordFormat;
use crate::record::formats;
use crate::record::key::{KeyFinder, Keys};
use crate::record::options::Partition;
use crate::record::parents::LastParents;
use crate::record::selection::Selection;
use crate::simd::Isa;
use crate::value::Wanted;
use crate::value::parents::Parents;
use crate::value::read::RecordReader;
use crate::value::shape::{Detail, RecordShape};
use crate::value::tape::{NAME_FIELD, Node, Syntax, Tape};

/// Each form of a longer record leaves memory as soon as the next has been made of it.
const HUGE_RECORD: usize = 4 << 20;

pub(in crate::record) struct Pipeline {
    options: Arc<Partition>,
    plan: Arc<Plan>,
    /// Each thread reads with a fork of this.
    reader: Box<dyn RecordReader>,
    selection: Selection,
    parents: Option<Arc<Parents>>,
    finder: Option<(Box<dyn KeyFinder>, Isa)>,
    /// Whether a record's own name becomes its first field.
    shows_names: bool,
    /// Whether that name would be lost otherwise. If not, a field that the record has under `#name` is what is meant.
    has_named_records: bool,
    /// Whether each record is added to its thread's shape.
    observes: Option<Detail>,
    /// Fits the records to the schema, unless the writer does that itself.
    fitter: Option<AvroWriter>,
    /// Whether the writer needs fields, so that a record which is not an object must become one.
    needs_objects: bool,
}

/// What one thread keeps from record to record, and what it has found in its last job.
#[derive(Default)]
pub(in crate::record) struct Scratch {
    reader: Option<Box<dyn RecordReader>>,
    tape: Tape,
    computed: Tape,
    parents: LastParents,
    buffer: Vec<u8>,
    shape: RecordShape,
    has_grown: bool,
    pub keys: Keys,
    /// For each path, the bits of its paths that have matched.
    pub matched: Vec<u64>,
    pub bad: VecDeque<(usize, Error)>,
    /// The rows that `where` leaves out.
    pub left_out: VecDeque<usize>,
}

impl Scratch {
    /// The shape of this thread's records, if it has grown since the last call.
    pub fn new_shape(&mut self) -> Option<&RecordShape> {
        std::mem::take(&mut self.has_grown).then_some(&self.shape)
    }
}

impl Pipeline {
    fn new(pass: &Pass, mut wanted: Wanted, needs_keys: bool) -> Self {
        let (options, plan, records) = (pass.options.clone(), pass.plan.clone(), &pass.input.records);
        let selection =
            Selection::new(options.clone(), needs_keys, pass.input.format == RecordFormat::Xml, &mut wanted);
        let shows_names = match &plan.schema {
            Some(schema) => schema.has_field(NAME_FIELD),
            None => records.has_named_records(),
        };
        let (reader, needs_objects) = (records.reader(wanted), plan.detail.is_some());
        Self {
            options,
            plan,
            reader,
            selection,
            parents: pass.input.parents.clone(),
            finder: None,
            shows_names,
            has_named_records: records.has_named_records(),
            observes: None,
            fitter: None,
            needs_objects,
        }
    }

    /// For records that keep their bytes, and need only their keys.
    pub fn for_copying(pass: &Pass) -> Result<Self> {
        let names =
            pass.options.keys.iter().map(|key| if let [name] = key.names.as_deref()? { Some(&**name) } else { None });
        let finder = names
            .collect::<Option<Vec<_>>>()
            .filter(|_| pass.options.tests.is_empty())
            .and_then(|names| pass.input.records.key_finder(&names));
        let isa = pass.options.tuning.isa.map_or_else(Isa::chosen, Ok)?;
        Ok(Self { finder: finder.map(|finder| (finder, isa)), ..Self::new(pass, Wanted::Only(Vec::new()), true) })
    }

    /// For a writer that needs the `wanted` values. With `fits` it takes care of a schema itself.
    pub fn for_writing(pass: &Pass, wanted: Wanted, fits: bool) -> Result<Self> {
        let fitter = formats::fitter(pass)?.filter(|_| !fits);
        let wanted = fitter.as_ref().map_or(wanted, crate::value::write::RecordWriter::wanted);
        let mut pipeline = Self::new(pass, wanted, true);
        pipeline.needs_objects |= !fits && pass.plan.to == RecordFormat::Csv;
        Ok(Self { observes: pass.plan.detail.filter(|_| pass.seen.is_some()), fitter, ..pipeline })
    }

    /// For the first pass.
    pub fn for_shape(pass: &Pass) -> Self {
        // A record whose key cannot be computed is not written, so it has no say in the shape.
        let keys_can_fail = pass.options.keys.iter().any(|key| key.names.is_none());
        let wanted = if pass.plan.detail == Some(Detail::Names) && !keys_can_fail && pass.options.tests.is_empty() {
            Wanted::Names
        } else {
            Wanted::All
        };
        Self { observes: pass.plan.detail, ..Self::new(pass, wanted, keys_can_fail) }
    }

    fn begin_job(&self, scratch: &mut Scratch) {
        scratch.keys.bytes.clear();
        scratch.keys.ends.clear();
        scratch.bad.clear();
        scratch.left_out.clear();
        scratch.matched.resize(self.options.paths().count(), 0);
    }

    /// Finds the keys of `rows`.
    pub fn find_keys(&self, table: &Table, mut rows: Range<usize>, scratch: &mut Scratch) {
        self.begin_job(scratch);
        loop {
            if let Some((finder, isa)) = &self.finder {
                let next = finder.find(*isa, table, rows.clone(), &mut scratch.keys);
                if std::mem::replace(&mut rows.start, next) < next {
                    scratch.matched.fill(1);
                }
            }
            let Some(row) = rows.next() else { return };
            if let Err(error) = self.read(table, row, scratch) {
                scratch.bad.push_back((row, error));
            }
            scratch.keys.ends.push(scratch.keys.bytes.len());
        }
    }

    /// Adds `rows` to the thread's shape.
    pub fn find_shape(&self, table: &Table, rows: Range<usize>, scratch: &mut Scratch) {
        self.begin_job(scratch);
        let mut has_first = false;
        for row in rows {
            let is_known = has_first
                && self.observes == Some(Detail::Names)
                && !self.reader.may_add_fields(&table.bytes[table.body(row)]);
            if !is_known {
                has_first |=
                    self.read(table, row, scratch).is_ok_and(|is_kept| is_kept && self.observe(scratch).is_ok());
            }
        }
    }

    /// Finds the key of each of `rows`, and calls `write` with the row, its values and its original bytes.
    #[inline(always)]
    pub fn write_each(
        &self,
        table: &Table,
        rows: Range<usize>,
        scratch: &mut Scratch,
        mut write: impl FnMut(usize, Node, &[u8]) -> Result<()>,
    ) {
        self.begin_job(scratch);
        for row in rows {
            let original = &table.bytes[table.body(row)];
            let written = match self.read(table, row, scratch) {
                Ok(true) => self
                    .observe(scratch)
                    .and_then(|()| self.finish(original, scratch))
                    .and_then(|()| write(row, scratch.tape.root(), original)),
                other => other.map(drop),
            };
            if original.len() > HUGE_RECORD {
                scratch.tape = Tape::default();
            }
            if let Err(error) = written {
                scratch.bad.push_back((row, error));
            }
            scratch.keys.ends.push(scratch.keys.bytes.len());
        }
    }

    /// Puts a record on the tape, and appends its key. Says whether the record is kept.
    #[inline]
    fn read(&self, table: &Table, row: usize, scratch: &mut Scratch) -> Result<bool> {
        let Scratch { reader, tape, computed, parents, keys, matched, left_out, .. } = scratch;
        let reader = reader.get_or_insert_with(|| self.reader.fork());
        reader.read(table, row, tape)?;
        if tape.text.len() > i32::MAX as usize {
            return Err(Error::new(ErrorKind::Limit, "the record's values have more than 2 GiB"));
        } else if tape.text.len() > HUGE_RECORD {
            release_pages(&table.bytes[table.body(row)]);
        }
        if let Some(all) = &self.parents {
            parents.update(all, &mut **reader, table, row)?;
        }
        let is_kept = self.selection.apply(tape, &parents.list, computed, &mut keys.bytes, matched)?;
        if !is_kept {
            left_out.push_back(row);
        }
        Ok(is_kept)
    }

    /// The steps up to the record's part in the shape, which are the same in both passes.
    #[inline]
    fn observe(&self, scratch: &mut Scratch) -> Result<()> {
        let tape = &mut scratch.tape;
        if let Some(flaw) = tape.flaw.take() {
            return Err(flaw);
        } else if self.shows_names && (self.has_named_records || tape.root().field(NAME_FIELD).is_none()) {
            tape.show_name();
        }
        if self.needs_objects && self.fitter.is_none() {
            tape.make_object();
        }
        if let Some(detail) = self.observes {
            scratch.has_grown |= scratch.shape.add(tape, detail);
        }
        Ok(())
    }

    /// Gives the record the shape or the schema of them all.
    #[inline]
    fn finish(&self, original: &[u8], scratch: &mut Scratch) -> Result<()> {
        let (tape, shape) = (&mut scratch.tape, self.plan.shape.as_deref());
        if tape.syntax == Syntax::Elements {
            if shape.is_some_and(RecordShape::has_several_names) {
                tape.show_name();
            }
            tape.arrange(shape.map(|shape| &shape.root))?;
        }
        if let Some(fitter) = &self.fitter {
            fitter.fit(tape, original, &mut scratch.buffer)?;
            if self.needs_objects {
                tape.make_object();
            }
        }
        Ok(())
    }
}
