//! What is settled before the first record is written: whether records are copied, and their schema or their shape.

use std::path::Path;
use std::sync::Arc;

use super::infer;
use super::pass::Pass;
use crate::error::{Error, ErrorKind, Result};
use crate::format::avro::Schema;
use crate::record::format::RecordFormat::{self, Avro, Csv, Log, Parquet, Xml};
use crate::record::options::Partition;
use crate::record::sources::SourceList;
use crate::value::shape::{Detail, RecordShape};
use crate::value::tape::Syntax;
use crate::value::write::CopyStyle;

const SCHEMA_ATTRIBUTE: &str = "avro.schema";

#[derive(Clone)]
pub(in crate::record) struct Plan {
    /// Where no option gives it, JSON may turn out to be JSON Lines once it is read.
    pub to: RecordFormat,
    /// The schema that the records must fit.
    pub schema: Option<Arc<Schema>>,
    /// The schema that all the inputs are stored in, where that gives a table its columns.
    pub stored_schema: Option<Arc<Schema>>,
    /// Whether all the inputs keep their records' bytes.
    copies_all: bool,
    /// The names of the selected fields, if the records are made of those.
    pub selected: Option<Vec<String>>,
    /// How much must be known of all the records before the first is written, if anything.
    pub detail: Option<Detail>,
    syntax: Syntax,
    /// That knowledge, settled.
    pub shape: Option<Arc<RecordShape>>,
    /// Where `shape` comes from the first records only: their shape before it was settled.
    pub sample: Option<RecordShape>,
}

impl Plan {
    /// The plan, but for the shape. A pipe that must be looked at first is copied into `scratch`.
    pub fn new(options: &Partition, sources: &SourceList, scratch: Option<&Path>) -> Result<Self> {
        let to = options.to.unwrap_or(sources.0[0].format);
        let schema = schema_for(options, sources, to)?;
        let has_xml = !sources.all(|format| format != Xml);
        if has_xml && schema.is_none() && !sources.all(|format| format == Xml) {
            let error =
                Error::new(ErrorKind::Unsupported, "XML cannot be given one shape with inputs of other formats");
            return Err(error.with_hint("convert the XML by itself first, or give a schema"));
        }
        let syntax = if has_xml { Syntax::Elements } else { Syntax::Typed };
        if options.parent_needs().is_some() {
            sources.make_rereadable(scratch)?;
        }
        let selects = !options.selected.is_empty();
        let mut plan = Self {
            to,
            schema,
            selected: options.selected_names(),
            stored_schema: None,
            copies_all: false,
            detail: None,
            syntax,
            shape: None,
            sample: None,
        };
        if plan.schema.is_some() {
            return Ok(plan);
        }
        // The formats of the inputs at hand then say nothing about the records that are written.
        let is_rewritten = selects || options.is_mixed;
        plan.copies_all = !is_rewritten && sources.all(|format| format == to || (format.is_json() && to.is_json()));
        if plan.copies_all && sources.0.len() > 1 && matches!(to, Csv | Avro) {
            sources.make_rereadable(scratch)?;
            let head =
                |input: &super::Input| Some(input.records.copier(plan.style(options, to)).frames.last().head.clone());
            plan.copies_all = sources.common(options, head)?.is_some();
        }
        if to == Parquet && !is_rewritten && sources.all(|format| format == Avro) {
            sources.make_rereadable(scratch)?;
            let schema = |input: &super::Input| Schema::parse(input.records.avro_schema()?).ok();
            plan.stored_schema = sources.common(options, schema)?.map(Arc::new);
        }
        plan.detail = match to {
            Parquet => plan.stored_schema.is_none().then_some(Detail::Types),
            _ if plan.copies_all => None,
            Avro if !is_rewritten && sources.all(|format| format == Csv) => Some(Detail::Names),
            Avro => Some(Detail::Kinds),
            _ if has_xml => Some(Detail::Structure),
            // The selection or the pattern has the names.
            Csv if selects || sources.all(|format| format == Log) => None,
            Csv => Some(Detail::Names),
            _ => None,
        };
        Ok(plan)
    }

    /// Finds the shape, if one is needed. With `may_guess` it is taken from the first records, and has to be checked.
    pub fn find_shape(
        &mut self,
        options: &Arc<Partition>,
        sources: &Arc<SourceList>,
        scratch: Option<&Path>,
        may_guess: bool,
    ) -> Result<()> {
        if self.detail.is_none() {
            return Ok(());
        } else if let Some(given) = &options.shape {
            return self.set_shape(given);
        }
        sources.make_rereadable(scratch)?;
        if self.to == Csv
            && sources.all(|format| format == Avro)
            && let Some(names) = sources.common(options, |input| input.records.field_names())?
        {
            return self.set_shape(&RecordShape::of_names(&names));
        }
        let (mut pass, mut shape) = (Pass::new(options, sources, self, None, true)?, RecordShape::default());
        let limit = if may_guess { u64::from(options.tuning.window) / 4 } else { u64::MAX };
        let is_whole = infer::find_shape(&mut pass, None, limit, &mut shape)?;
        self.set_shape(&shape)?;
        self.sample = (!is_whole).then_some(shape);
        Ok(())
    }

    pub fn set_shape(&mut self, found: &RecordShape) -> Result<()> {
        infer::check_size(self, found)?;
        (self.shape, self.sample) = (Some(self.settle(found).into()), None);
        Ok(())
    }

    pub fn settle(&self, found: &RecordShape) -> RecordShape {
        found.settled(self.detail.unwrap_or(Detail::Names), self.syntax)
    }

    /// Whether an input of this format keeps its records' bytes.
    pub fn copies(&self, format: RecordFormat) -> bool {
        self.copies_all || (self.schema.is_none() && self.selected.is_none() && format.is_json() && self.to.is_json())
    }

    /// The form that copied records get. `to` is the outputs' format, now that the first input is open.
    pub fn style(&self, options: &Partition, to: RecordFormat) -> CopyStyle {
        match to {
            RecordFormat::JsonLines => CopyStyle::Lines,
            Csv if options.to.is_none() => CopyStyle::AsFound,
            _ => CopyStyle::Standard,
        }
    }
}

/// The schema that records must fit. It also refuses a conversion that there is no writer for.
fn schema_for(options: &Partition, sources: &SourceList, to: RecordFormat) -> Result<Option<Arc<Schema>>> {
    if to == Parquet && cfg!(not(feature = "arrow")) {
        return Err(Error::option("to", "parquet needs the cargo feature arrow"));
    } else if matches!(to, Xml | Log) {
        let problem = match (sources.all(|format| format == to), &options.schema) {
            (true, None) if options.selected.is_empty() => return Ok(None),
            (true, None) => format!("selected fields cannot be written as {}", to.name()),
            (true, Some(_)) => format!("{} cannot follow a schema", to.name()),
            (false, _) => format!("only {0} can be written as {0}", to.name()),
        };
        return Err(Error::option("to", format!("{problem}: choose csv, json, jsonl, avro or parquet")));
    }
    match (&options.schema, sources.0[0].label.attributes.get(SCHEMA_ATTRIBUTE)) {
        (None, Some(text)) => {
            let refused =
                |error: Error| Error::new(ErrorKind::InvalidOption, format!("{SCHEMA_ATTRIBUTE}: {}", error.message()));
            Ok(Some(Schema::parse_strictly(text).map_err(refused)?.into()))
        }
        (given, _) => Ok(given.clone()),
    }
}
