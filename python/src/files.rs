//! Folders, archives and whole files. Their fronts are in `_files.py`.

use std::path::{Path, PathBuf};

use fragmenta::OutputOptions;
use fragmenta::archive;
use fragmenta::folder::{self, Writer};
use fragmenta::inspect::Report;
use fragmenta::internal::Inputs;
use fragmenta::settings::{CompactorSettings, FolderSettings, JoinSettings, MergeSettings};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{Options, configure, without_gil};
use crate::error::{self, OrRaise};
use crate::fragment::{Fragment, unwrap};
use crate::fragments::Fragments;
use crate::io::{pull, write_to};
use crate::source::{self, Input, Label, as_path};
use crate::splitter::{fields, summary};
use crate::stream::{Producer, Stream};

#[pyclass(frozen, module = "fragmenta._native")]
pub(crate) struct Folder(folder::Folder);

#[pymethods]
impl Folder {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, options: Options) -> PyResult<Self> {
        let settings = configure(FolderSettings::default(), &options)?;
        without_gil(py, || settings.open(&path)).map(Self)
    }

    /// The count, the size, the format and the identifier.
    fn describe(&self) -> (u64, u64, &'static str, &str) {
        (self.0.count(), self.0.size(), self.0.format().name(), self.0.identifier())
    }

    fn stream(&self) -> Stream {
        Stream::new(Producer::Folder(self.0.fragments().into()))
    }

    #[pyo3(signature = (target: "Target"))]
    fn merge(&self, target: &Bound<'_, PyAny>) -> PyResult<(u64, u64, u64)> {
        let merged = write_to(target, self.0.inputs(), |out| self.0.merge_to(out))?;
        Ok((merged.parts, merged.edited, merged.missing))
    }
}

#[pyfunction]
#[pyo3(signature = (fragments: "Iterable[Fragment]", folder, options) -> "dict[str, Any]")]
pub(crate) fn write_folder<'py>(
    fragments: &Bound<'py, PyAny>,
    folder: PathBuf,
    options: Options,
) -> PyResult<Bound<'py, PyDict>> {
    let writer = configure(Writer::new(folder), &options)?;
    let stream = match fragments.cast::<Stream>() {
        Ok(stream) => {
            // A refusal must leave the stream as it is, for another try.
            writer.check().or_raise()?;
            stream.try_borrow_mut().ok().and_then(|mut stream| stream.take_whole())
        }
        Err(_) => None,
    };
    let feed = match (stream, fragments.cast::<Fragments>()) {
        (Some(stream), _) => stream,
        (_, Ok(split)) => fragmenta::Fragments::clone(&split.get().0).into(),
        _ => fragmenta::Stream::loose(pull(fragments, unwrap)?),
    };
    summary(fragments.py(), &without_gil(fragments.py(), || writer.write(feed))?)
}

#[pyfunction]
#[pyo3(signature = (fragments: "Iterable[Fragment]", target: "Target", options))]
pub(crate) fn write_archive(fragments: &Bound<'_, PyAny>, target: &Bound<'_, PyAny>, options: Options) -> PyResult<()> {
    let settings = configure(MergeSettings::default(), &options)?;
    let (writer, mut fragments) = (settings.archive().or_raise()?, fragmenta::Stream::loose(pull(fragments, unwrap)?));
    if writer.is_none() && options.iter().any(|(name, _)| name == "format") {
        return Err(fragmenta::Error::option("format", "must be an archive's")).or_raise();
    }
    // A file that cannot be made must not take a fragment from the caller's iterator.
    if let Some(path) = as_path(target)?.filter(|path| !path.exists() || path.is_dir()) {
        OutputOptions::new().create(path).or_raise()?;
    }
    write_to(target, fragments.inputs(), |out| match writer {
        Some(writer) => writer.write(fragments, out),
        None => archive::restore(fragments, out),
    })
}

#[pyfunction]
#[pyo3(signature = (sources: "list[Source]", target: "Target", options, map))]
pub(crate) fn join_files(
    sources: Vec<Bound<'_, PyAny>>,
    target: &Bound<'_, PyAny>,
    options: Options,
    map: bool,
) -> PyResult<Vec<String>> {
    Ok(crate::error::notes(&join(sources, target, options, map)?))
}

fn join(
    sources: Vec<Bound<'_, PyAny>>,
    target: &Bound<'_, PyAny>,
    options: Options,
    map: bool,
) -> PyResult<Vec<fragmenta::Message>> {
    let settings = configure(JoinSettings::default(), &options)?;
    let paths: Vec<_> = sources.iter().filter_map(|source| as_path(source).transpose()).collect::<PyResult<_>>()?;
    if paths.len() == sources.len() {
        let files = without_gil(target.py(), || settings.files(paths))?;
        let open = |path: &Path, map| fragmenta::Source::open_with(path, map);
        return write_to(target, files.inputs(), |out| files.write(open, out));
    }
    folder::refuse_manifests(&paths).or_raise()?;
    let inputs: Vec<_> = sources.iter().map(Input::new).collect::<PyResult<_>>()?;
    let sources = inputs.into_iter().map(|input| input.open(map));
    write_to(target, Inputs::of_paths(&paths), |out| settings.join(sources, out))
}

#[pyfunction]
#[pyo3(signature = (paths, folder, options, folder_options) -> "dict[str, Any]")]
pub(crate) fn compact(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    folder: PathBuf,
    options: Options,
    folder_options: Options,
) -> PyResult<Bound<'_, PyDict>> {
    let compactor = configure(CompactorSettings::default(), &options)?.build().or_raise()?;
    let writer = configure(Writer::new(folder), &folder_options)?;
    let compacted = without_gil(py, || compactor.write(&paths, &writer))?;
    Ok(fields!(py, compacted => inputs outputs bytes oversize, notes = crate::error::notes(&compacted.notes)))
}

/// The report as text and as JSON, and the problem that was found.
#[pyfunction]
#[pyo3(signature = (source: "Source", all))]
pub(crate) fn inspect<'py>(
    source: &Bound<'py, PyAny>,
    all: bool,
) -> PyResult<(String, String, Option<Bound<'py, PyAny>>)> {
    let (py, source) = (source.py(), source::open(source, Label::default(), true)?);
    let report = without_gil(py, || if all { Report::of_all(source) } else { Report::of(source) })?;
    Ok((report.to_string(), report.to_json().to_string(), report.problem.map(|problem| error::value(py, &problem))))
}

#[pyclass(frozen, module = "fragmenta._native")]
pub(crate) struct AttributeFile(fragmenta::AttributeFile);

#[pymethods]
impl AttributeFile {
    #[new]
    fn new(name: String, path: PathBuf, named_by: Option<String>, options: Options) -> PyResult<Self> {
        let file = match named_by {
            Some(attribute) => fragmenta::AttributeFile::named_by(name, attribute, path),
            None => fragmenta::AttributeFile::new(name, path),
        };
        configure(file, &options).map(Self)
    }

    fn apply(&self, py: Python<'_>, fragment: &Fragment) -> PyResult<Fragment> {
        without_gil(py, || self.0.apply(fragment.0.clone()).map_err(|(error, _)| error)).map(Fragment)
    }
}
