//! The inputs of a run: any number of files and pipes, each of which may be passed more than once.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::format::RecordFormat;
use super::input::Input;
use super::options::Partition;
use super::{formats, parents};
use crate::content::{Inputs, Label, Rereadable, Source, SourceKind};
use crate::error::{Error, ErrorKind, Result};
use crate::value::parents::Parents;

type Open = Box<dyn Fn(&Path) -> Result<Source> + Send + Sync>;

/// The inputs of a [`Partition`], in order. One [`Source`] or [`Content`](crate::Content) converts into this.
///
/// ```
/// use fragmenta::Content;
/// use fragmenta::record::{Partition, RecordFormat, Sources};
///
/// let sources = Sources::new().with(Content::from("x,y\n1,a\n")).with(Content::from("y;z\nb;c\n"));
/// let mut table = Vec::new();
/// Partition::new().to(RecordFormat::Csv).convert(sources, &mut table)?;
/// assert_eq!(table, b"x,y,z\n1,a,\n,b,c\n");
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Default)]
pub struct Sources(Vec<Given>);

enum Given {
    Open(Source),
    File(PathBuf, Open),
}

impl Sources {
    /// No inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source.
    #[must_use]
    pub fn with(mut self, source: impl Into<Source>) -> Self {
        self.0.push(Given::Open(source.into()));
        self
    }

    /// Adds a file, which `open` opens each time that it is read. So there may be more files than can be open at once.
    #[must_use]
    pub fn with_file(
        mut self,
        path: impl Into<PathBuf>,
        open: impl Fn(&Path) -> Result<Source> + Send + Sync + 'static,
    ) -> Self {
        self.0.push(Given::File(path.into(), Box::new(open)));
        self
    }

    /// The files among them, which an output must not replace or be more readable than.
    pub fn inputs(&self) -> Inputs {
        let paths = self.0.iter().filter_map(|given| if let Given::File(path, _) = given { Some(path) } else { None });
        let open = self.0.iter().filter_map(|given| if let Given::Open(source) = given { Some(source) } else { None });
        open.map(Source::provenance).fold(Inputs::of_paths(paths), Inputs::with)
    }
}

impl<T: Into<Source>> From<T> for Sources {
    fn from(source: T) -> Self {
        Self::new().with(source)
    }
}

impl FromIterator<Source> for Sources {
    fn from_iter<I: IntoIterator<Item = Source>>(sources: I) -> Self {
        sources.into_iter().fold(Self::new(), Self::with)
    }
}

impl fmt::Debug for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sources").field("len", &self.0.len()).finish()
    }
}

/// The inputs, with the format of each. There is at least one.
pub(super) struct SourceList(pub Vec<Listed>, Mutex<FoundParents>);

/// The parents of the input that was opened last, by its index, for the next pass over it.
type FoundParents = Option<(usize, Option<Arc<Parents>>)>;

pub(super) struct Listed {
    pub format: RecordFormat,
    pub label: Label,
    access: Mutex<Access>,
}

enum Access {
    /// A pipe, until it is taken. Its text has been decoded, and so has that of its `Copy`.
    Once(Option<Source>),
    Copy(Rereadable),
    Again(Rereadable),
    Reopen(PathBuf, Open),
}

impl SourceList {
    pub fn new(options: &Partition, sources: Sources) -> Result<Self> {
        let implied = options.check()?;
        let is_alone = sources.0.len() == 1;
        let list = |given| {
            crate::interrupt::check()?;
            let (source, file) = match given {
                Given::Open(source) => (source, None),
                Given::File(path, open) => (open(&path)?, Some((path, open))),
            };
            let label = source.label().clone();
            let sniff = |source| RecordFormat::of(formats::decoded(options, source)?, implied, options);
            let (format, access) = match (&source.0, file) {
                (SourceKind::Reader(..), _) => {
                    sniff(source).map(|(format, pipe)| (format, Access::Once(Some(pipe))))?
                }
                (_, Some((path, open))) if !is_alone => (sniff(source)?.0, Access::Reopen(path, open)),
                _ => {
                    let file = Rereadable::new(source, None)?;
                    (sniff(file.source())?.0, Access::Again(file))
                }
            };
            Ok(Listed { format, label, access: access.into() })
        };
        let listed = sources.0.into_iter().map(list).collect::<Result<Vec<_>>>()?;
        if listed.is_empty() {
            Err(Error::new(ErrorKind::InvalidOption, "there is no input"))
        } else {
            Ok(Self(listed, Mutex::default()))
        }
    }

    /// Copies each pipe to a temporary file, in `scratch` if that is given.
    pub fn make_rereadable(&self, scratch: Option<&Path>) -> Result<()> {
        for listed in &self.0 {
            let access = &mut *listed.access.lock().unwrap_or_else(PoisonError::into_inner);
            if let Access::Once(pipe) = access
                && let Some(pipe) = pipe.take()
            {
                *access = Access::Copy(Rereadable::new(pipe, scratch)?);
            }
        }
        Ok(())
    }

    /// Starts to read the input at `index`.
    pub fn open(&self, options: &Partition, index: usize) -> Result<Input> {
        let open = || Input::open(options, self.0[index].format, self.source(options, index)?);
        let Some(needs) = options.parent_needs() else { return open() };
        let found = &mut *self.1.lock().unwrap_or_else(PoisonError::into_inner);
        if found.as_ref().is_none_or(|(own, _)| *own != index) {
            let parents = parents::find(open()?, self.source(options, index)?, needs, options.max_item)?;
            *found = Some((index, parents.map(Arc::new)));
        }
        let mut input = open()?;
        input.parents = found.as_ref().and_then(|(_, parents)| parents.clone());
        Ok(input)
    }

    fn source(&self, options: &Partition, index: usize) -> Result<Source> {
        Ok(match &mut *self.0[index].access.lock().unwrap_or_else(PoisonError::into_inner) {
            Access::Once(pipe) => {
                let used_up = || Error::new(ErrorKind::Unsupported, "the input is a pipe, and has been read already");
                pipe.take().ok_or_else(|| self.0[index].label.add_path(used_up()))?
            }
            Access::Copy(copy) => copy.source(),
            Access::Again(file) => formats::decoded(options, file.source())?,
            Access::Reopen(path, open) => formats::decoded(options, open(path)?)?,
        })
    }

    /// What `look` finds at the start of each input, if that is the same for all. They must be rereadable.
    pub fn common<T: PartialEq>(&self, options: &Partition, look: impl Fn(&Input) -> Option<T>) -> Result<Option<T>> {
        let first = look(&self.open(options, 0)?);
        for index in 1..self.0.len() {
            if first.is_none() || look(&self.open(options, index)?) != first {
                return Ok(None);
            }
        }
        Ok(first)
    }

    pub fn inputs(&self) -> Inputs {
        self.0.iter().map(|listed| listed.label.provenance).collect()
    }

    pub fn all(&self, test: impl Fn(RecordFormat) -> bool) -> bool {
        self.0.iter().all(|listed| test(listed.format))
    }
}
