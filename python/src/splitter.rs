//! The methods that every splitter has.

use std::path::PathBuf;

use fragmenta::Summary;
use fragmenta::folder::Writer;
use fragmenta::internal::{Inputs, Mapper};
use fragmenta::settings;
use fragmenta::{Compression, Error};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString};

use crate::buffer;
use crate::call::{Options, SMALL_INPUT, configure, without_gil};
use crate::error::{self, OrRaise};
use crate::fragments::Fragments;
use crate::io::{call_back, write_to};
use crate::plan::{Planning, RangeSource, SourceRange};
use crate::source::{self, Attributes, Input, Label, labelled};
use crate::stream::{Feeder, Producer, Stream};

/// The compiled base of `fragmenta.Splitter`.
#[pyclass(frozen, subclass, module = "fragmenta._native")]
pub(crate) struct Splitter(settings::AnySplitter);

/// A dict of some fields of a struct, from which Python makes its own type.
macro_rules! fields {
    ($py:expr, $from:expr => $($name:ident)* $(, $other:ident = $value:expr)*) => {{
        let dict = pyo3::types::PyDict::new($py);
        $(dict.set_item(stringify!($name), &$from.$name)?;)*
        $(dict.set_item(stringify!($other), $value)?;)*
        dict
    }};
}
pub(crate) use fields;

pub(crate) fn summary<'py>(py: Python<'py>, summary: &Summary) -> PyResult<Bound<'py, PyDict>> {
    Ok(
        fields!(py, summary => fragments records bytes smallest largest gaps scanned read, notes = crate::error::notes(&summary.notes), seconds = summary.elapsed.as_secs_f64()),
    )
}

#[pymethods]
impl Splitter {
    #[new]
    fn new(kind: &str, options: Options, rejects: Option<Py<PyAny>>, measure: Option<Py<PyAny>>) -> PyResult<Self> {
        let mut splitter = configure(settings::AnySplitter::new(kind).or_raise()?, &options)?;
        if let Some(rejects) = rejects {
            let sink = move |line: fragmenta::BadLine| {
                let (error, offset, bytes) = (&line.error, line.offset, line.bytes);
                Ok(call_back(|py| {
                    rejects.call1(py, (error::value(py, error), offset, PyBytes::new(py, bytes))).map(drop)
                })?)
            };
            splitter.rejects(sink).or_raise()?;
        }
        if let Some(measure) = measure {
            let size = move |text: &str| Ok(call_back(|py| measure.bind(py).call1((text,))?.extract())?);
            splitter.change("measure", |text: fragmenta::Text| text.measure_with(size)).or_raise()?;
        }
        splitter.check().map(|()| Self(splitter)).or_raise()
    }

    /// Splits all of a source. A `str` or a `PathLike` is a path, and a bytes-like object is content, which is not
    /// copied. A binary file object is read to its end.
    ///
    /// The fragments inherit `attributes`, and get `identifier` or else a random UUID. With `map=False` a file is read
    /// into memory, and not mapped.
    #[pyo3(signature = (source: "Source", *, attributes = None, identifier = None, map = true))]
    fn split(
        &self,
        source: &Bound<'_, PyAny>,
        attributes: Option<Attributes>,
        identifier: Option<String>,
        map: bool,
    ) -> PyResult<Fragments> {
        // For a small message, the general way would take a tenth of the time.
        if let (Ok(bytes), None, None) = (source.cast_exact::<PyBytes>(), &attributes, &identifier)
            && self.is_small(bytes.as_bytes())
        {
            return self.0.split(&buffer::share(bytes).into()).map(Fragments).or_raise();
        }
        let label = Label { attributes, identifier, name: None };
        let fragments = match Input::new(source)? {
            Input::Content(content) if self.is_small(&content) => self.0.split(&labelled!(content, label)).or_raise(),
            input => without_gil(source.py(), || self.0.split(&labelled!(input.open(map)?.into_content()?, label))),
        };
        fragments.map(Fragments::from)
    }

    /// Splits a source of any size in flat memory, and yields each fragment once it is complete. The arguments are
    /// those of `split`. To merge the fragments back, the splitter must be `restorable`.
    #[pyo3(signature = (source: "Source", *, attributes = None, identifier = None, map = true))]
    fn stream(
        &self,
        source: &Bound<'_, PyAny>,
        attributes: Option<Attributes>,
        identifier: Option<String>,
        map: bool,
    ) -> PyResult<Stream> {
        let label = Label { attributes, identifier, name: None };
        let producer = match Input::new(source)? {
            Input::Content(content) if self.is_small(&content) => {
                Producer::Small(self.0.stream(labelled!(content, label).into()).or_raise()?)
            }
            // A zip cannot be fed.
            Input::File(reader, name) if self.0.as_archive().is_none() => {
                Producer::File(labelled!(self.0.feeder().or_raise()?, Label { name, ..label }), Some(reader))
            }
            input => Producer::Stream(without_gil(source.py(), || self.0.stream(labelled!(input.open(map)?, label)))?),
        };
        Ok(Stream::new(producer))
    }

    /// Splits bytes that the caller feeds in pieces. `name` is the file name that errors mention.
    #[pyo3(signature = (*, attributes = None, identifier = None, name = None))]
    fn feeder(
        &self,
        attributes: Option<Attributes>,
        identifier: Option<String>,
        name: Option<PathBuf>,
    ) -> PyResult<Feeder> {
        Ok(Feeder(labelled!(self.0.feeder().or_raise()?, Label { attributes, identifier, name }).into()))
    }

    /// Cuts a source into ranges of about `size` bytes, which workers split alone with `split_range`. A source that is
    /// small, compressed or UTF-16 is one range.
    #[pyo3(signature = (source: "RangeSource | StrPath | Buffer", size: "Size"))]
    fn plan(&self, source: &Bound<'_, PyAny>, size: &Bound<'_, PyAny>) -> PyResult<Vec<SourceRange>> {
        let (py, source, size) = (source.py(), RangeSource::of(source)?, parse_size(size)?);
        Ok(without_gil(py, || self.0.plan(&source, size))?.into_iter().map(SourceRange).collect())
    }

    /// Starts a plan that many workers make together, each by scanning blocks of `size` bytes. It reads nothing.
    #[pyo3(signature = (source: "RangeSource | StrPath | Buffer", size: "Size"))]
    fn planning(&self, source: &Bound<'_, PyAny>, size: &Bound<'_, PyAny>) -> PyResult<Planning> {
        self.0.planning(&RangeSource::of(source)?, parse_size(size)?).map(Planning).or_raise()
    }

    /// Does one of a `Planning`'s tasks, and gives its summary. Broken input raises here.
    #[pyo3(signature = (source: "RangeSource | StrPath | Buffer", task))]
    fn run_task<'py>(&self, source: &Bound<'py, PyAny>, task: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        let (py, source) = (source.py(), RangeSource::of(source)?);
        Ok(PyBytes::new(py, &without_gil(py, || self.0.run_task(&source, task))?))
    }

    /// The number of fragments in one range of a plan, for `SourceRange.number`.
    #[pyo3(signature = (source: "RangeSource | StrPath | Buffer", range))]
    fn count_range(&self, source: &Bound<'_, PyAny>, range: &SourceRange) -> PyResult<u64> {
        let (py, source) = (source.py(), RangeSource::of(source)?);
        without_gil(py, || self.0.count_range(&source, &range.0))
    }

    /// The fragments that a split of the whole source has in one range of a plan. It reads only that range.
    #[pyo3(signature = (source: "RangeSource | StrPath | Buffer", range))]
    fn split_range(&self, source: &Bound<'_, PyAny>, range: &SourceRange) -> PyResult<Fragments> {
        let (py, source) = (source.py(), RangeSource::of(source)?);
        without_gil(py, || self.0.split_range(&source, &range.0)).map(Fragments::from)
    }

    #[pyo3(signature = (text) -> "list[str]")]
    fn _chunks<'py>(&self, text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
        crate::text::chunks(&self.0, text)
    }

    #[pyo3(signature = (source: "Source", map) -> "dict[str, Any]")]
    fn _dry_run<'py>(&self, source: &Bound<'py, PyAny>, map: bool) -> PyResult<Bound<'py, PyDict>> {
        let (py, source) = (source.py(), source::open(source, Label::default(), map)?);
        summary(py, &without_gil(py, || self.0.stream(source)?.dry_run())?)
    }

    #[pyo3(signature = (source: "Source", target: "Target", style, map) -> "dict[str, Any]")]
    fn _print<'py>(
        &self,
        source: &Bound<'py, PyAny>,
        target: &Bound<'py, PyAny>,
        style: &str,
        map: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let source = source::open(source, Label::default(), map)?;
        let inputs = source.provenance().into();
        let printed = write_to(target, inputs, |out| match (style, self.0.stream(source)?) {
            ("lines", feed) => feed.print(out),
            ("raw", feed) => feed.print_raw(out),
            ("ranges", feed) => feed.print_ranges(out),
            _ => Err(Error::option("style", format_args!("must be one of lines, raw, ranges, not {style:?}"))),
        });
        summary(target.py(), &printed?)
    }

    #[pyo3(signature = (source: "Source", target: "Target", function, attributes, map) -> "dict[str, Any]")]
    fn _map<'py>(
        &self,
        source: &Bound<'py, PyAny>,
        target: &Bound<'py, PyAny>,
        function: Py<PyAny>,
        attributes: Option<Attributes>,
        map: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let source = source::open(source, Label { attributes, ..Label::default() }, map)?;
        let inputs = Inputs::from(source.provenance()).replaceable();
        let mapped = write_to(target, inputs, |out| {
            Mapper::new(&*self.0, source)?.run_in_order(out, |fragments, changes| {
                Ok(call_back(|py| crate::map::call_on_each(function.bind(py), fragments, changes))?)
            })
        })?;
        Ok(fields!(target.py(), mapped => fragments edited removed, notes = error::notes(&mapped.notes)))
    }

    #[pyo3(signature = (source: "Source", folder, options, attributes, identifier, map) -> "dict[str, Any]")]
    fn _write<'py>(
        &self,
        source: &Bound<'py, PyAny>,
        folder: PathBuf,
        options: Options,
        attributes: Option<Attributes>,
        identifier: Option<String>,
        map: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        // A folder gets the gaps of any other stream as they pass.
        let archive = self.0.as_archive().map(|_| self.0.to_restorable());
        let (writer, splitter) = (configure(Writer::new(folder), &options)?, archive.as_deref().unwrap_or(&*self.0));
        let (py, source) = (source.py(), source::open(source, Label { attributes, identifier, name: None }, map)?);
        summary(py, &without_gil(py, || writer.write(splitter.stream(source)?))?)
    }

    #[pyo3(signature = (source: "Source", folder, options, map) -> "dict[str, Any]")]
    fn _extract<'py>(
        &self,
        source: &Bound<'py, PyAny>,
        folder: PathBuf,
        options: Options,
        map: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let archive = self.0.as_archive().ok_or_else(|| Error::option("extract", "is for archives")).or_raise()?;
        let writer = configure(Writer::new(folder), &options)?;
        let (py, source) = (source.py(), source::open(source, Label::default(), map)?);
        let extracted = without_gil(py, || archive.extract_with(source, &writer))?;
        Ok(fields!(py, extracted => files bytes folders links skipped_links metadata_not_set))
    }
}

impl Splitter {
    /// What is compressed may be long however small it is.
    #[inline]
    fn is_small(&self, content: &[u8]) -> bool {
        content.len() < SMALL_INPUT && self.0.as_archive().is_none() && Compression::of(content).is_none()
    }
}

/// A number of bytes: `10MB` is decimal, and `10MiB` and `10M` are binary.
#[pyfunction]
#[pyo3(signature = (size: "Size"))]
pub(crate) fn parse_size(size: &Bound<'_, PyAny>) -> PyResult<u64> {
    fragmenta::parse_size(size.str()?.to_str()?).or_raise()
}
