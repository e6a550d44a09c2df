//! The mergers, which hold fragments between calls. Their fronts are in `_mergers.py`.
//!
//! Ctrl-C does not stop a merge here: its fragments have left the merger, and would be lost.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use fragmenta::settings::{BinPackerSettings, DefragmenterSettings};
use fragmenta::{DocumentOptions, DocumentOutcome, Ending, Error, Format, OutputOptions, Placed, Pushed, Released};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyRange};

use crate::buffer;
use crate::call::{Options, configure, without_gil};
use crate::error::{self, OrRaise};
use crate::fragment::{Fragment, unwrap_all};
use crate::io::call_back;
use crate::merged::{Merged, Partial, PartialDocument};
use crate::plan::to_ranges;

type Outcomes<'py> = PyResult<Vec<Bound<'py, PyAny>>>;
type Missing<'py> = PyResult<Option<Vec<Bound<'py, PyRange>>>>;

/// The moment that is `seconds` from now, which may be in the past.
fn moment(seconds: f64) -> PyResult<Instant> {
    let shift = if seconds < 0.0 { Instant::checked_sub } else { Instant::checked_add };
    let moment = Duration::try_from_secs_f64(seconds.abs()).ok().and_then(|span| shift(&Instant::now(), span));
    moment.ok_or_else(|| Error::option("now", "must be a time of time.monotonic()")).or_raise()
}

/// What `push` would have returned or raised for each answer, less each `None`.
fn outcomes(py: Python<'_>, answers: Vec<Pushed>) -> Outcomes<'_> {
    let outcome = |pushed| match pushed {
        Pushed::Pending | Pushed::Retry => None,
        Pushed::Merged(merged) => Some(Merged(merged).into_bound_py_any(py)),
        Pushed::Rejected(rejected) => Some(error::rejected(py, rejected)),
        Pushed::Failed(unmerged) => Some(error::unmerged(py, unmerged)),
    };
    answers.into_iter().filter_map(outcome).collect()
}

/// Merging only gathers slices, unless it writes an archive.
fn writes_archives(options: &Options) -> bool {
    options.iter().any(|(name, value)| name == "format" && value != b"concat")
}

/// Which of `n` mergers a set belongs to. It is the same on every platform and in every release.
#[pyfunction]
pub(crate) fn route(identifier: &str, n: u64) -> PyResult<u64> {
    let n = NonZero::new(n).ok_or_else(|| Error::option("n", "must be at least 1")).or_raise()?;
    Ok(fragmenta::route(identifier, n))
}

#[pyclass(frozen, module = "fragmenta._native")]
pub(crate) struct Defragmenter {
    /// Boxed, as it is aligned to cache lines and Python's objects are not.
    inner: Box<fragmenta::Defragmenter>,
    writes_archives: bool,
}

#[pymethods]
impl Defragmenter {
    #[new]
    fn new(options: Options) -> PyResult<Self> {
        let inner = configure(DefragmenterSettings::default(), &options)?.build().or_raise()?.into();
        Ok(Self { inner, writes_archives: writes_archives(&options) })
    }

    fn push(&self, py: Python<'_>, fragment: &Fragment) -> PyResult<Option<Merged>> {
        let is_long = self.writes_archives || fragment.0.format() == Format::Archive;
        let push = || self.inner.push(fragment.0.clone());
        match if is_long { py.detach(push) } else { push() } {
            Pushed::Pending | Pushed::Retry => Ok(None),
            Pushed::Merged(merged) => Ok(Some(Merged(merged))),
            Pushed::Rejected(rejected) => Err(PyErr::from_value(error::rejected(py, rejected)?)),
            Pushed::Failed(unmerged) => Err(PyErr::from_value(error::unmerged(py, unmerged)?)),
        }
    }

    #[pyo3(signature = (fragments: "Iterable[Fragment]"))]
    fn push_many<'py>(&self, fragments: &Bound<'py, PyAny>) -> Outcomes<'py> {
        let (py, fragments) = (fragments.py(), unwrap_all(fragments)?);
        outcomes(py, py.detach(|| self.inner.push_many(fragments)))
    }

    fn held_bytes(&self) -> u64 {
        self.inner.held_bytes()
    }

    fn checkpoint<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        buffer::concatenate(py, &[&py.detach(|| self.inner.checkpoint()).or_raise()?])
    }

    #[pyo3(signature = (checkpoint: "Buffer"))]
    fn resume<'py>(&self, checkpoint: &Bound<'py, PyAny>) -> Outcomes<'py> {
        let (py, checkpoint) = (checkpoint.py(), buffer::keep(checkpoint)?);
        outcomes(py, py.detach(|| self.inner.resume(checkpoint)).or_raise()?)
    }

    fn missing<'py>(&self, py: Python<'py>, identifier: &str) -> Missing<'py> {
        self.inner.missing(identifier).map(|missing| to_ranges(py, &missing)).transpose()
    }

    fn identifiers(&self) -> Vec<String> {
        self.inner.identifiers()
    }

    fn expire(&self, ahead: f64) -> PyResult<Vec<Partial>> {
        Ok(self.inner.expire(moment(ahead)?).into_iter().map(Partial).collect())
    }

    fn evict(&self) -> Option<Partial> {
        self.inner.evict().map(Partial)
    }

    fn drain(&self) -> Vec<Partial> {
        self.inner.drain().into_iter().map(Partial).collect()
    }
}

#[pyclass(frozen, module = "fragmenta._native")]
pub(crate) struct Reassembler(fragmenta::Reassembler);

#[pymethods]
impl Reassembler {
    #[new]
    fn new(path: PathBuf, segment_size: Option<u64>, options: Options) -> PyResult<Self> {
        let file = fragmenta::Reassembler::create_with(path, configure(OutputOptions::new(), &options)?).or_raise()?;
        segment_size.into_iter().try_fold(file, fragmenta::Reassembler::segment_size).map(Self).or_raise()
    }

    fn push(&self, py: Python<'_>, fragment: &Fragment) -> PyResult<bool> {
        match without_gil(py, || self.0.push(&fragment.0))? {
            Placed::Rejected(rejected) => Err(PyErr::from_value(error::rejected(py, rejected)?)),
            placed => Ok(matches!(placed, Placed::Complete)),
        }
    }

    fn missing<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyRange>>> {
        to_ranges(py, &py.detach(|| self.0.missing()))
    }

    fn is_complete(&self, py: Python<'_>) -> bool {
        py.detach(|| self.0.is_complete())
    }
}

#[pyclass(frozen, module = "fragmenta._native")]
pub(crate) struct BinPacker {
    inner: Mutex<fragmenta::BinPacker>,
    ending: Ending,
    writes_archives: bool,
}

impl BinPacker {
    fn with<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut fragmenta::BinPacker) -> T + Send) -> T {
        let work = || work(&mut self.inner.lock().unwrap_or_else(PoisonError::into_inner));
        if self.writes_archives { py.detach(work) } else { work() }
    }
}

fn bins(py: Python<'_>, released: Vec<Released>) -> Outcomes<'_> {
    let outcome = |bin| match bin {
        Ok(merged) => Merged(merged).into_bound_py_any(py),
        Err(unmerged) => error::unmerged(py, unmerged),
    };
    released.into_iter().map(outcome).collect()
}

#[pymethods]
impl BinPacker {
    #[new]
    fn new(options: Options) -> PyResult<Self> {
        let settings = configure(BinPackerSettings::default(), &options)?;
        let inner = settings.options().and_then(|options| options.build()).or_raise()?.into();
        Ok(Self { inner, ending: settings.ending(), writes_archives: writes_archives(&options) })
    }

    fn push<'py>(&self, py: Python<'py>, fragment: &Fragment, ends: bool, ahead: f64) -> Outcomes<'py> {
        let (fragment, now) = (fragment.0.clone(), moment(ahead)?);
        let push = |packer: &mut fragmenta::BinPacker| match ends {
            true => packer.push_ending(fragment, Some(self.ending), now),
            false => packer.push_at(fragment, now),
        };
        bins(py, self.with(py, push))
    }

    fn poll<'py>(&self, py: Python<'py>, ahead: f64) -> Outcomes<'py> {
        let now = moment(ahead)?;
        bins(py, self.with(py, |packer| packer.poll(now)))
    }

    fn drain<'py>(&self, py: Python<'py>) -> Outcomes<'py> {
        bins(py, self.with(py, fragmenta::BinPacker::drain))
    }

    fn open_bins(&self, py: Python<'_>) -> usize {
        self.with(py, |packer| packer.len())
    }
}

#[pyclass(frozen, module = "fragmenta._native")]
pub(crate) struct DocumentMerger(Box<fragmenta::DocumentMerger>);

fn documents(py: Python<'_>, work: impl FnOnce() -> Vec<DocumentOutcome> + Send) -> Outcomes<'_> {
    let outcome = |outcome| match outcome {
        DocumentOutcome::Merged(merged) => Merged(merged).into_bound_py_any(py),
        DocumentOutcome::Partial(partial) => PartialDocument(partial).into_bound_py_any(py),
        DocumentOutcome::Failed(unmerged) => error::unmerged(py, unmerged),
        DocumentOutcome::Rejected(rejected) => error::rejected(py, rejected),
    };
    py.detach(work).into_iter().map(outcome).collect()
}

#[pymethods]
impl DocumentMerger {
    #[new]
    fn new(options: Options, include: Option<Py<PyAny>>) -> PyResult<Self> {
        let with_test = |options: DocumentOptions, test: Py<PyAny>| {
            // The front's test catches what the caller's raises.
            options.include(move |one| {
                call_back(|py| test.call1(py, (Fragment(one.clone()),))?.is_truthy(py)).unwrap_or(false)
            })
        };
        include
            .into_iter()
            .fold(configure(DocumentOptions::new(), &options)?, with_test)
            .build()
            .map(|merger| Self(merger.into()))
            .or_raise()
    }

    fn push<'py>(&self, py: Python<'py>, fragment: &Fragment) -> Outcomes<'py> {
        documents(py, || self.0.push(fragment.0.clone()))
    }

    fn missing<'py>(&self, py: Python<'py>, identifier: &str) -> Missing<'py> {
        self.0.missing(identifier).map(|missing| to_ranges(py, &missing)).transpose()
    }

    fn identifiers(&self) -> Vec<String> {
        self.0.identifiers()
    }

    fn expire<'py>(&self, py: Python<'py>, ahead: f64) -> Outcomes<'py> {
        let now = moment(ahead)?;
        documents(py, || self.0.expire(now))
    }

    fn evict<'py>(&self, py: Python<'py>) -> Outcomes<'py> {
        documents(py, || self.0.evict().into_iter().collect())
    }

    fn drain<'py>(&self, py: Python<'py>) -> Outcomes<'py> {
        documents(py, || self.0.drain())
    }
}
