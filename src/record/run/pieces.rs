//! What is settled for a whole input before its pieces are partitioned apart, as on a cluster.

use std::sync::Arc;

use super::infer;
use super::pass::Pass;
use super::plan::Plan;
use crate::content::Source;
use crate::error::Result;
use crate::record::format::RecordFormat;
use crate::record::key::Key;
use crate::record::options::Partition;
use crate::record::sources::{SourceList, Sources};
use crate::value::shape::RecordShape;

/// How one input is read. See [`Partition::find_reading`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reading {
    /// The input's format.
    pub from: RecordFormat,
    /// The outputs' format.
    pub to: RecordFormat,
    /// What has been detected, as the options that a piece needs to be read alike. For CSV that is the dialect. For JSON
    /// whose records have names, it is the `path` of the records in the splitter's batches.
    pub options: Vec<(&'static str, Vec<u8>)>,
    /// Whether a piece can be read without the rest. It cannot where a path goes above the record, or where the text has
    /// to be decoded before it is cut.
    pub can_be_cut: bool,
    /// Whether [`Partition::find_shape`] has anything to find.
    pub needs_shape: bool,
    /// What copied records stand under: a CSV header, or an Avro schema. Inputs that differ in this are
    /// [mixed](Partition::is_mixed).
    pub head: Vec<u8>,
}

impl Partition {
    /// Reads the start of a source, and says how all of it would be read. A piece that guessed for itself could guess
    /// otherwise.
    ///
    /// # Errors
    /// As [`split`](Self::split), as far as the first records show.
    pub fn find_reading(&self, source: impl Into<Source>) -> Result<Reading> {
        let options = self.clone().named_by_template()?;
        let sources = SourceList::new(&options, source.into().into())?;
        // No pass is made for the parents, since no path is evaluated.
        let selected = options.selected.iter().map(|field| Key::new("select", &field.name, "/"));
        let options =
            Self { keys: Vec::new(), tests: Vec::new(), selected: selected.collect::<Result<_>>()?, ..options };
        let (plan, mut input) = (Plan::new(&options, &sources, None)?, sources.open(&options, 0)?);
        while input.may_be_misread() && input.next_table()?.is_some() {}
        let to = options.to.unwrap_or(input.format);
        Ok(Reading {
            from: sources.0[0].format,
            to,
            options: input.records.piece_options(),
            can_be_cut: self.parent_needs().is_none()
                && self.encoding.is_none_or(|encoding| encoding == encoding_rs::UTF_8),
            needs_shape: plan.detail.is_some(),
            head: input.records.copier(plan.style(&options, to)).frames.last().head.clone(),
        })
    }

    /// The shape of the records as text, if the outputs depend on it. Where one input is partitioned in pieces, find
    /// this for each piece, and give them all to each piece's run with [`shape`](Self::shape), in order.
    ///
    /// # Errors
    /// As [`split`](Self::split). A bad record is passed over.
    pub fn find_shape(&self, sources: impl Into<Sources>) -> Result<Option<String>> {
        let options = Arc::new(self.clone().named_by_template()?);
        let sources = Arc::new(SourceList::new(self, sources.into())?);
        let (plan, mut shape) = (Plan::new(&options, &sources, None)?, RecordShape::default());
        if plan.detail.is_none() {
            return Ok(None);
        }
        infer::find_shape(&mut Pass::new(&options, &sources, &plan, None, true)?, None, u64::MAX, &mut shape)?;
        Ok(Some(shape.to_text()))
    }
}
