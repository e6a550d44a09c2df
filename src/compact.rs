//! Joins many small files into few, none over a size.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

#[cfg(feature = "archive")]
use crate::archive::{ArchiveWriter, Files};
use crate::content::Source;
use crate::decode::{Decoder, Decoding};
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::folder::{Staging, Writer};
use crate::fragment::Format;
use crate::interrupt;
use crate::merge::{Framing, Joiner};
use crate::split::Oversize;

/// What a document may grow by when it is joined: a comma and a line end.
const DOCUMENT_SLACK: u64 = 3;

#[derive(Clone, Debug)]
enum Joining {
    Framed(Framing),
    Documents(Format),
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
/// let compacted = Compactor::new(24).format(Format::Csv).write(&hours, &folder::Writer::new(&days))?;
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
    pub fn format(self, format: Format) -> Self {
        if format == Format::Bytes {
            self.framing(Framing::new())
        } else {
            Self { joining: Joining::Documents(format), ..self }
        }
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
    /// If a maximum is 0, a file cannot be read or joined, the folder's place is taken, or writing fails.
    pub fn write(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>, writer: &Writer) -> Result<Compacted> {
        if self.max_size == 0 || self.max_entries == 0 {
            return Err(Error::option(
                if self.max_size == 0 { "max_size" } else { "max_entries" },
                "must be at least 1",
            ));
        }
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        match &self.joining {
            Joining::Framed(framing) => {
                let len = |part: &Option<bytes::Bytes>| part.as_ref().map_or(0, |part| part.len() as u64);
                let sizes = measure(&paths, |path| Ok(fs::metadata(path)?.len()))?;
                let plan = self.plan(&sizes, len(&framing.header) + len(&framing.footer), len(&framing.demarcator));
                let join = |range, out: &File| join(Joiner::framed(framing.clone(), out), &paths[range]);
                self.fill(plan, &paths, &common_extension(&paths), writer, join)
            }
            Joining::Documents(format) => {
                Joiner::new(*format, io::sink())?;
                let plan = self.plan(&measure(&paths, decoded_size)?, DOCUMENT_SLACK, DOCUMENT_SLACK);
                let join = |range, out: &File| join(Joiner::new(*format, out)?, &paths[range]);
                // Rows keep their delimiter, so their files keep the name that tells it.
                let is_tsv = *format == Format::Csv && common_extension(&paths) == "tsv";
                self.fill(plan, &paths, if is_tsv { "tsv" } else { format.name() }, writer, join)
            }
            #[cfg(feature = "record")]
            Joining::Avro => {
                let plan = self.plan(&measure(&paths, decoded_size)?, 0, 0);
                let join = |range: Range<usize>, out: &File| {
                    crate::record::merge_avro(paths[range].iter().map(Source::open), out).map(|_| Vec::new())
                };
                self.fill(plan, &paths, "avro", writer, join)
            }
            #[cfg(feature = "archive")]
            Joining::Archive(archive) => {
                use crate::merge::Container;
                let files = Files::find(&paths)?;
                let plan = self.plan(&files.most_bytes(archive)?, archive.trailer_bound(), 0);
                let join = |range, out: &File| archive.write_files(&files.slice(range), out).map(|()| Vec::new());
                self.fill(plan, &files.paths(), archive.extension(), writer, join)
            }
        }
    }

    /// The inputs of each output, last first.
    fn plan(&self, sizes: &[u64], fixed: u64, spacing: u64) -> Vec<Range<usize>> {
        let (mut plan, mut filled) = (Vec::<Range<usize>>::new(), 0_u64);
        for (position, &size) in sizes.iter().enumerate() {
            filled = filled.saturating_add(spacing).saturating_add(size);
            match plan.last_mut() {
                Some(open) if filled <= self.max_size && (open.len() as u64) < self.max_entries => open.end += 1,
                _ => {
                    plan.push(position..position + 1);
                    filled = size.saturating_add(fixed);
                }
            }
        }
        plan.reverse();
        plan
    }

    fn fill(
        &self,
        mut plan: Vec<Range<usize>>,
        paths: &[PathBuf],
        extension: &str,
        writer: &Writer,
        join: impl Fn(Range<usize>, &File) -> Result<Vec<String>>,
    ) -> Result<Compacted> {
        let staging = Staging::begin(writer)?;
        let digits = paths.len().max(999_999).ilog10() as usize + 1;
        let mut done = Compacted { inputs: paths.len() as u64, ..Compacted::default() };
        while let Some(inputs) = plan.pop() {
            let name = Path::new(&format!("part-{:0digits$}", done.outputs)).with_extension(extension);
            let file = staging.create(&name)?;
            let notes = join(inputs.clone(), &file).map_err(|error| staging.blame(&name, error))?;
            let size = file.metadata()?.len();
            if size > self.max_size && inputs.len() > 1 {
                // The sizes were off: a file has grown, XML gained declarations, or Avro changed its codec.
                drop(file);
                fs::remove_file(staging.path().join(name))?;
                let middle = inputs.start.midpoint(inputs.end);
                plan.extend([middle..inputs.end, inputs.start..middle]);
                continue;
            }
            if size > self.max_size && self.oversize == Oversize::Error {
                let problem = format!("takes {size} bytes on its own, over max_size, {}", self.max_size);
                return Err(Error::new(ErrorKind::Limit, problem).in_file(&paths[inputs.start]));
            }
            (done.outputs, done.bytes) = (done.outputs + 1, done.bytes + size);
            done.oversize += u64::from(size > self.max_size);
            done.notes.extend(notes);
        }
        staging.commit_tree().map(|()| done)
    }
}

fn join(mut joiner: Joiner<&File>, paths: &[PathBuf]) -> Result<Vec<String>> {
    paths.iter().try_for_each(|path| joiner.add(Source::open(path)?))?;
    let notes = joiner.notes().to_vec();
    joiner.finish().map(|_| notes)
}

fn measure(paths: &[PathBuf], size: impl Fn(&Path) -> Result<u64>) -> Result<Vec<u64>> {
    let one = |path: &PathBuf| {
        interrupt::check()?;
        // A pipe can be neither measured nor read again.
        if fs::metadata(path)?.is_file() {
            size(path)
        } else {
            Err(Error::new(ErrorKind::Unsupported, "is not a file"))
        }
    };
    paths.iter().map(|path| one(path).in_file(path)).collect()
}

fn decoded_size(path: &Path) -> Result<u64> {
    let (mut file, mut start) = (File::open(path)?, Vec::new());
    file.by_ref().take(16).read_to_end(&mut start)?;
    if Decoding::Text.applies_to(&start, true) == Some(false) {
        return Ok(file.metadata()?.len());
    }
    Ok(io::copy(&mut Decoder::new(start.chain(file), Decoding::Text), &mut io::sink())?)
}

/// The extension that all of `paths` have, or none.
fn common_extension(paths: &[PathBuf]) -> String {
    let first = paths.first().and_then(|path| path.extension());
    first.filter(|_| paths.iter().all(|path| path.extension() == first)).unwrap_or_default().to_string_lossy().into()
}
