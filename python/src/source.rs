//! What Python gives to be split. Its type alone says what it is.

use std::collections::BTreeMap;
use std::path::PathBuf;

use fragmenta::{Content, Source};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::buffer;
use crate::call::without_gil;
use crate::fragment::Fragment;
use crate::io::Reader;
use crate::plan::RangeSource;

pub(crate) type Attributes = BTreeMap<String, String>;

/// What a caller says of a source, for its fragments and its errors.
#[derive(Default)]
pub(crate) struct Label {
    pub attributes: Option<Attributes>,
    pub identifier: Option<String>,
    pub name: Option<PathBuf>,
}

/// Gives a label to anything that has the library's three setters.
macro_rules! labelled {
    ($thing:expr, $label:expr) => {{
        let (mut thing, label): (_, $crate::source::Label) = ($thing, $label);
        if let Some(attributes) = label.attributes {
            thing = thing.with_attributes(attributes);
        }
        if let Some(identifier) = label.identifier {
            thing = thing.with_identifier(&identifier);
        }
        if let Some(name) = label.name {
            thing = thing.with_name(name);
        }
        thing
    }};
}
pub(crate) use labelled;

pub(crate) enum Input {
    Content(Content),
    Path(PathBuf),
    /// With its name, if it has one.
    File(Reader, Option<PathBuf>),
    Ranges(Source),
}

impl Input {
    #[inline]
    pub fn new(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        if source.is_exact_instance_of::<PyBytes>() {
            Ok(Self::Content(buffer::borrow(source)?.into()))
        } else if let Ok(fragment) = source.cast::<Fragment>() {
            Ok(Self::Content(fragment.get().to_content()?))
        } else if let Ok(ranges) = source.cast::<RangeSource>() {
            Ok(Self::Ranges((&ranges.get().0).into()))
        } else if buffer::is_buffer(source) && !source.is_instance_of::<PyString>() {
            Ok(Self::Content(buffer::borrow(source)?.into()))
        } else if let Some(path) = as_path(source)? {
            Ok(Self::Path(path))
        } else if let Some(reader) = Reader::new(source)? {
            Ok(Self::File(reader, source.getattr_opt("name")?.and_then(|name| as_path(&name).ok().flatten())))
        } else {
            let found = source.get_type().name()?;
            Err(PyTypeError::new_err(format!(
                "a source is a path, a bytes-like object, a binary file or an iterable of bytes, not {found}"
            )))
        }
    }

    /// It may wait, as for a FIFO, so call it without the GIL.
    pub fn open(self, map: bool) -> fragmenta::Result<Source> {
        let source = match self {
            Self::Content(content) => content.into(),
            Self::Path(path) => Source::open_with(path, map)?,
            Self::File(reader, name) => labelled!(Source::reader(reader), Label { name, ..Label::default() }),
            Self::Ranges(source) => source,
        };
        Ok(source.with_map(map))
    }
}

pub(crate) fn open(source: &Bound<'_, PyAny>, label: Label, map: bool) -> PyResult<Source> {
    let input = Input::new(source)?;
    without_gil(source.py(), || Ok(labelled!(input.open(map)?, label)))
}

pub(crate) fn as_path(object: &Bound<'_, PyAny>) -> PyResult<Option<PathBuf>> {
    let is_path = object.is_instance_of::<PyString>() || object.hasattr(pyo3::intern!(object.py(), "__fspath__"))?;
    is_path.then(|| object.extract()).transpose()
}
