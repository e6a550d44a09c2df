//! Records: paths into them, and partitioning. The front of `Partition` is in `_partition.py`.

use std::path::PathBuf;

use fragmenta::folder::Writer;
use fragmenta::record::{self, PartitionSummary, Sources};
use fragmenta::{OutputOptions, Source};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use crate::call::{Options, configure, without_gil};
use crate::error::{self, OrRaise};
use crate::fragment::to_map;
use crate::fragments::Fragments;
use crate::io::write_to;
use crate::source::{self, Attributes, Label, as_path, labelled};
use crate::splitter::fields;

/// A compiled RecordPath, for trying one out.
#[pyclass(frozen, module = "fragmenta")]
pub(crate) struct RecordPath {
    path: record::RecordPath,
    /// The text that it was compiled from.
    #[pyo3(get)]
    expression: String,
}

#[pymethods]
impl RecordPath {
    #[new]
    fn new(expression: String) -> PyResult<Self> {
        Ok(Self { path: record::RecordPath::new(&expression).or_raise()?, expression })
    }

    /// The values that the path gives for a record. The record and each value are JSON text.
    fn evaluate(&self, py: Python<'_>, record: &str) -> PyResult<Vec<String>> {
        without_gil(py, || self.path.evaluate(record))
    }

    fn __getnewargs__(&self) -> (&str,) {
        (&self.expression,)
    }

    fn __repr__(&self) -> String {
        format!("RecordPath({:?})", self.expression)
    }
}

#[pyclass(frozen, module = "fragmenta._native")]
pub(crate) struct Partition(record::Partition);

pub(crate) fn summary<'py>(py: Python<'py>, summary: &PartitionSummary) -> PyResult<Bound<'py, PyDict>> {
    let files = PyDict::new(py);
    summary.files().try_for_each(|(path, attributes)| files.set_item(path.as_os_str(), to_map(&attributes)))?;
    let reasons: Vec<_> = summary.reasons.iter().map(|reason| error::value(py, reason)).collect();
    let (format, rejects) = (summary.format.name(), PyBytes::new(py, &summary.rejects));
    Ok(
        fields!(py, summary => records_in records_out rejected left_out partitions outputs unmatched unmatched_paths dialect, notes = crate::error::notes(&summary.notes),
        format = format, rejects = rejects, reasons = reasons, files = files),
    )
}

/// One source, or a list of them. The files in a list are opened one at a time.
fn sources(
    given: &Bound<'_, PyAny>,
    attributes: Option<Attributes>,
    identifier: Option<String>,
    map: bool,
) -> PyResult<Sources> {
    let label = move || Label { attributes: attributes.clone(), identifier: identifier.clone(), name: None };
    if !given.is_instance_of::<PyList>() && !given.is_instance_of::<PyTuple>() {
        return Ok(source::open(given, label(), map)?.into());
    }
    given.try_iter()?.try_fold(Sources::new(), |sources, item| {
        let (item, label) = (item?, label.clone());
        Ok(match as_path(&item)? {
            Some(path) => sources.with_file(path, move |path| Ok(labelled!(Source::open_with(path, map)?, label()))),
            None => sources.with(source::open(&item, label(), map)?),
        })
    })
}

#[pymethods]
impl Partition {
    #[new]
    fn new(options: Options) -> PyResult<Self> {
        let partition = configure(record::Partition::new(), &options)?;
        partition.check().map(|_| Self(partition)).or_raise()
    }

    #[pyo3(signature = (source: "Source | Sequence[Source]", attributes, identifier, map) -> "tuple[Fragments, dict[str, Any]]")]
    fn split<'py>(
        &self,
        source: &Bound<'py, PyAny>,
        attributes: Option<Attributes>,
        identifier: Option<String>,
        map: bool,
    ) -> PyResult<(Fragments, Bound<'py, PyDict>)> {
        let (py, source) = (source.py(), sources(source, attributes, identifier, map)?);
        let done = without_gil(py, || self.0.split(source))?;
        Ok((done.fragments.into(), summary(py, &done.summary)?))
    }

    /// Without `options` for a new folder, it appends.
    #[pyo3(signature = (source: "Source | Sequence[Source]", folder, options, attributes, map) -> "dict[str, Any]")]
    fn write<'py>(
        &self,
        source: &Bound<'py, PyAny>,
        folder: PathBuf,
        options: Option<Options>,
        attributes: Option<Attributes>,
        map: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let writer = options.map(|options| configure(Writer::new(&folder), &options)).transpose()?;
        let (py, source) = (source.py(), sources(source, attributes, None, map)?);
        let done = without_gil(py, || match writer {
            Some(writer) => self.0.write(source, &writer),
            None => self.0.append(source, folder),
        });
        summary(py, &done?)
    }

    #[pyo3(signature = (source: "Source | Sequence[Source]", target: "Target", attributes, map) -> "dict[str, Any]")]
    fn convert<'py>(
        &self,
        source: &Bound<'py, PyAny>,
        target: &Bound<'py, PyAny>,
        attributes: Option<Attributes>,
        map: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, sources) = (source.py(), sources(source, attributes, None, map)?);
        let done = match as_path(target)? {
            Some(path) => without_gil(py, || self.0.convert_to_file(sources, path, OutputOptions::new().replace(true))),
            None => write_to(target, sources.inputs(), |out| self.0.convert(sources, out)),
        };
        summary(py, &done?)
    }

    #[pyo3(signature = (source: "Source") -> "dict[str, Any]")]
    fn find_reading<'py>(&self, source: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
        let (py, source) = (source.py(), source::open(source, Label::default(), true)?);
        let reading = without_gil(py, || self.0.find_reading(source))?;
        let options = PyDict::new(py);
        reading.options.iter().try_for_each(|(name, value)| options.set_item(name, PyBytes::new(py, value)))?;
        let (from, to, head) = (reading.from.name(), reading.to.name(), PyBytes::new(py, &reading.head));
        Ok(fields!(py, reading => can_be_cut needs_shape, from_ = from, to = to, options = options, head = head))
    }

    #[pyo3(signature = (source: "Source | Sequence[Source]", attributes, map))]
    fn find_shape(
        &self,
        source: &Bound<'_, PyAny>,
        attributes: Option<Attributes>,
        map: bool,
    ) -> PyResult<Option<String>> {
        let sources = sources(source, attributes, None, map)?;
        without_gil(source.py(), || self.0.find_shape(sources))
    }

    #[pyo3(signature = (source: "Source | Sequence[Source]", attributes, map))]
    fn records(
        &self,
        source: &Bound<'_, PyAny>,
        attributes: Option<Attributes>,
        map: bool,
    ) -> PyResult<crate::table::Records> {
        let sources = sources(source, attributes, None, map)?;
        without_gil(source.py(), || self.0.records(sources)).map(Into::into)
    }
}
