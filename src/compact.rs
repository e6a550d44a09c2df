//! Joins many small files into few, none over a size.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

#[cfg(feature = "archive")]
use crate::archive::{ArchiveWriter, Files};
use crate::content::Source;
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::folder::{Staging, Writer, refuse_manifests};
use crate::fragment::Format;
use crate::interrupt;
use crate::merge::{Framing, JoinOptions, Joiner};
use crate::split::Oversize;

#[derive(Clone, Debug)]
enum Joining {
    Framed(Framing),
    Documents(Box<JoinOptions>),
    #[cfg(feature = "archive")]
    Archive(ArchiveWriter),
    #[cfg(feature = "record")]
    Avro,
}

/// Joins many files into few. No file is cut, and their order is kept.
///
/// ```
/// use fragmenta::{Compactor, Format, folder};
///
/// # let scratch = tempfile::tempdir()?;
/// let hours: Vec<_> = (0..3).map(|hour| scratch.path().join(format!("{hour}.csv"))).collect();
/// hours.iter().try_for_each(|path| std::fs::write(path, "id\n1234\n"))?;
///
/// let days = scratch.path().join("days");
/// let compacted = Compactor::new(13).format(Format::Csv).write(&hours, &folder::Writer::new(&days))?;
/// assert_eq!(compacted.outputs, 2);
/// assert_eq!(std::fs::read(days.join("part-000000.csv"))?, b"id\n1234\n1234\n");
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Compactor {
    max_size: u64,
    max_entries: u64,
    oversize: Oversize,
    joining: Joining,
}

/// What a [`Compactor`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compacted {
    /// The number of files that were read.
    pub inputs: u64,
    /// The number of files that were written.
    pub outputs: u64,
    /// The bytes in them.
    pub bytes: u64,
    /// How many of them are over the cap, each with one input that is too big.
    pub oversize: u64,
    /// What a person should be told, such as a title above a CSV header.
    pub notes: Vec<String>,
}

impl Compactor {
    /// Concatenates into files of at most `max_size` bytes, framing and headers included.
    pub fn new(max_size: u64) -> Self {
        Self { max_size, max_entries: u64::MAX, oversize: Oversize::Allow, joining: Joining::Framed(Framing::new()) }
    }

    /// Joins JSON, XML or CSV under one wrapper for each output, as a [`Joiner`] does.
    #[must_use]
    pub fn format(self, options: impl Into<JoinOptions>) -> Self {
        Self { joining: Joining::Documents(Box::new(options.into())), ..self }
    }

    /// Concatenates under this framing.
    #[must_use]
    pub fn framing(self, framing: Framing) -> Self {
        Self { joining: Joining::Framed(framing), ..self }
    }

    /// Makes archives, and takes the folders among the paths with all that is in them. A zip is filled as if nothing
    /// would compress.
    #[cfg(feature = "archive")]
    #[must_use]
    pub fn archive(self, writer: ArchiveWriter) -> Self {
        Self { joining: Joining::Archive(writer), ..self }
    }

    /// Joins Avro containers of one schema, as [`merge_avro`](crate::record::merge_avro) does.
    #[cfg(feature = "record")]
    #[must_use]
    pub fn avro(self) -> Self {
        Self { joining: Joining::Avro, ..self }
    }

    /// The most inputs in one output.
    #[must_use]
    pub fn max_entries(self, max_entries: u64) -> Self {
        Self { max_entries, ..self }
    }

    /// What to do with a file that is too big on its own. By default it gets an output to itself, over the cap.
    #[must_use]
    pub fn oversize(self, oversize: Oversize) -> Self {
        Self { oversize, ..self }
    }

    /// Writes `part-000000` and so on into the folder of `writer`, which appears whole or not at all.
    ///
    /// # Errors
    /// If a maximum is 0, a file is a manifest's or cannot be read or joined, the folder's place is taken, or writing fails.
    pub fn write(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>, writer: &Writer) -> Result<Compacted> {
        if self.max_size == 0 || self.max_entries == 0 {
            return Err(Error::option(
                if self.max_size == 0 { "max_size" } else { "max_entries" },
                "must be at least 1",
            ));
        }
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        refuse_manifests(&paths)?;
        match &self.joining {
            Joining::Framed(framing) => self.concatenate(&paths, framing, writer),
            Joining::Documents(options) => {
                options.check()?;
                if options.format == Format::Bytes {
                    return self.concatenate(&paths, &Framing::new(), writer);
                }
                file_sizes(&paths)?;
                let fitting = |range| {
                    self.rehearse(&paths[range], |sources, meter| {
                        let mut joiner = Joiner::new(JoinOptions::clone(options), meter)?;
                        for source in sources {
                            joiner.add(source?)?;
                            meter.check(joiner.size()?)?;
                        }
                        Ok(())
                    })
                };
                let join = |range, out: &File| join(Joiner::new(JoinOptions::clone(options), out)?, &paths[range]);
                // Rows keep their delimiter, so their files keep the name that tells it.
                let is_tsv = options.format == Format::Csv && common_extension(&paths) == "tsv";
                self.fill(&paths, if is_tsv { "tsv" } else { options.format.name() }, writer, fitting, join)
            }
            #[cfg(feature = "record")]
            Joining::Avro => {
                use crate::record::merge_avro;
                file_sizes(&paths)?;
                let fitting =
                    |range| self.rehearse(&paths[range], |sources, meter| merge_avro(sources, meter).map(drop));
                let join = |range: Range<usize>, out: &File| {
                    merge_avro(paths[range].iter().map(Source::open), out).map(|_| Vec::new())
                };
                self.fill(&paths, "avro", writer, fitting, join)
            }
            #[cfg(feature = "archive")]
            Joining::Archive(archive) => {
                use crate::output::Container;
                let files = Files::find(&paths)?;
                let sizes = files.most_bytes(archive)?;
                let fitting = |range| Ok(self.add_up(&sizes[range], archive.trailer_bound(), 0));
                let join = |range, out: &File| archive.write_files(&files.slice(range), out).map(|()| Vec::new());
                self.fill(&files.paths(), archive.extension(), writer, fitting, join)
            }
        }
    }

    fn concatenate(&self, paths: &[PathBuf], framing: &Framing, writer: &Writer) -> Result<Compacted> {
        let sizes = file_sizes(paths)?;
        let fitting = |range| Ok(self.add_up(&sizes[range], framing.fixed_size(), framing.spacing()));
        let join = |range, out: &File| join(Joiner::framed(framing.clone(), out), &paths[range]);
        self.fill(paths, &common_extension(paths), writer, fitting, join)
    }

    /// How many inputs of these sizes fit in one output, from the first on.
    fn add_up(&self, sizes: &[u64], fixed: u64, spacing: u64) -> usize {
        let mut filled = fixed;
        let fits = |size: &&u64| {
            filled = filled.saturating_add(**size).saturating_add(spacing);
            filled - spacing <= self.max_size
        };
        sizes.iter().take_while(fits).count()
    }

    /// How many of `paths` fit in one output, from the first on. Only joining them tells, as they share a wrapper and
    /// may be compressed, so `join` does that into a meter.
    fn rehearse(
        &self,
        paths: &[PathBuf],
        join: impl FnOnce(&mut dyn Iterator<Item = Result<Source>>, &Meter) -> Result<()>,
    ) -> Result<usize> {
        let (meter, mut opened) = (Meter { cap: self.max_size, ..Meter::default() }, 0);
        let outcome = join(&mut paths.iter().inspect(|_| opened += 1).map(Source::open), &meter);
        if meter.is_over.get() { Ok(opened - 1) } else { outcome.map(|()| opened) }
    }

    /// `fitting` tells how many of some inputs fit in an output, and `join` writes them.
    fn fill(
        &self,
        paths: &[PathBuf],
        extension: &str,
        writer: &Writer,
        fitting: impl Fn(Range<usize>) -> Result<usize>,
        join: impl Fn(Range<usize>, &File) -> Result<Vec<String>>,
    ) -> Result<Compacted> {
        let staging = Staging::begin(&writer.like(paths))?;
        let digits = paths.len().max(999_999).ilog10() as usize + 1;
        let mut done = Compacted { inputs: paths.len() as u64, ..Compacted::default() };
        let mut start = 0;
        while start < paths.len() {
            let most = self.max_entries.min((paths.len() - start) as u64) as usize;
            let mut len = if most > 1 { fitting(start..start + most)?.max(1) } else { 1 };
            let name = Path::new(&format!("part-{:0digits$}", done.outputs)).with_extension(extension);
            let mut file = staging.create(&name)?;
            let (size, notes) = loop {
                let notes = join(start..start + len, &file).map_err(|error| staging.blame(&name, error))?;
                let size = file.stream_position()?;
                if size <= self.max_size || len == 1 {
                    break (size, notes);
                }
                // A file has grown since it was measured.
                len /= 2;
                file.set_len(0).and_then(|()| file.rewind()).map_err(|error| staging.blame(&name, error))?;
            };
            if size > self.max_size && self.oversize == Oversize::Error {
                let problem = format!("takes {size} bytes on its own, over max_size, {}", self.max_size);
                return Err(Error::new(ErrorKind::Limit, problem).in_file(&paths[start]));
            }
            (start, done.outputs, done.bytes) = (start + len, done.outputs + 1, done.bytes + size);
            done.oversize += u64::from(size > self.max_size);
            done.notes.extend(notes);
        }
        staging.commit_tree().map(|()| done)
    }
}

/// Counts what it is given, and fails once that is over the cap.
#[derive(Default)]
struct Meter {
    cap: u64,
    written: Cell<u64>,
    is_over: Cell<bool>,
}

impl Meter {
    fn check(&self, size: u64) -> io::Result<()> {
        self.is_over.set(size > self.cap);
        if size > self.cap { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    }
}

impl Write for &Meter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.written.update(|written| written + bytes.len() as u64);
        self.check(self.written.get()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn join(mut joiner: Joiner<&File>, paths: &[PathBuf]) -> Result<Vec<String>> {
    paths.iter().try_for_each(|path| joiner.add(Source::open(path)?))?;
    let notes = joiner.notes().to_vec();
    joiner.finish().map(|_| notes)
}

/// Refuses a pipe, which can be neither measured nor read again.
fn file_sizes(paths: &[PathBuf]) -> Result<Vec<u64>> {
    let size = |path: &PathBuf| {
        interrupt::check()?;
        let metadata = fs::metadata(path)?;
        if metadata.is_file() { Ok(metadata.len()) } else { Err(Error::new(ErrorKind::Unsupported, "is not a file")) }
    };
    paths.iter().map(|path| size(path).in_file(path)).collect()
}

/// The extension that all of `paths` have, or none.
fn common_extension(paths: &[PathBuf]) -> String {
    let first = paths.first().and_then(|path| path.extension());
    first.filter(|_| paths.iter().all(|path| path.extension() == first)).unwrap_or_default().to_string_lossy().into()
}
