//! Joins many small files into few, none over a size.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::join::{JoinOptions, Joiner};
use crate::content::{Inputs, Source};
use crate::error::{Error, ErrorKind, InFile, Message, Result, message};
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveWriter;
#[cfg(feature = "archive")]
use crate::format::archive::Files;
use crate::fragment::Format;
use crate::interrupt;
use crate::merge::Framing;
use crate::split::{Oversize, at_least_one};
use crate::store::folder::{Writer, refuse_manifests};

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
    map: bool,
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
    pub notes: Vec<Message>,
}

impl Compactor {
    /// Concatenates into files of at most `max_size` bytes, framing and headers included.
    pub fn new(max_size: u64) -> Self {
        Self {
            max_size,
            max_entries: u64::MAX,
            oversize: Oversize::Allow,
            joining: Joining::Framed(Framing::new()),
            map: true,
        }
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

    /// Whether large inputs are mapped, as they are by default.
    #[must_use]
    pub fn map(self, map: bool) -> Self {
        Self { map, ..self }
    }

    /// Writes `part-000000` and so on into the folder of `writer`, which appears whole or not at all.
    ///
    /// # Errors
    /// If a maximum is 0, a file is a manifest's or cannot be read or joined, the folder's place is taken, or writing fails.
    pub fn write(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>, writer: &Writer) -> Result<Compacted> {
        at_least_one("max_size", self.max_size)?;
        at_least_one("max_entries", self.max_entries)?;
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
                let join = |range, out: &File| self.join(Joiner::new(JoinOptions::clone(options), out)?, &paths[range]);
                // Rows keep their delimiter, so their files keep the name that tells it.
                let is_tsv = options.format == Format::Csv && common_extension(&paths) == "tsv";
                self.fill(&paths, if is_tsv { "tsv" } else { options.format.name() }, writer, join)
            }
            #[cfg(feature = "record")]
            Joining::Avro => {
                file_sizes(&paths)?;
                self.fill(&paths, "avro", writer, |range, out| self.join_avro(&paths[range], out))
            }
            #[cfg(feature = "archive")]
            Joining::Archive(archive) => {
                use crate::fragment::Container;
                let (files, archive) = (Files::find(&paths)?, &archive.clone().map(self.map));
                let sizes = files.most_bytes(archive)?;
                self.fill(&files.paths(), archive.extension(), writer, |range, mut out| {
                    let mut taken = self.fitting(&sizes[range.clone()], archive.trailer_bound(), 0);
                    loop {
                        archive.write_files(&files.slice(range.start..range.start + taken), out)?;
                        if taken == 1 || out.stream_position()? <= self.max_size {
                            return Ok((taken, Vec::new()));
                        }
                        // A file has grown since it was measured.
                        taken /= 2;
                        cut(out, 0)?;
                    }
                })
            }
        }
    }

    fn concatenate(&self, paths: &[PathBuf], framing: &Framing, writer: &Writer) -> Result<Compacted> {
        let sizes = file_sizes(paths)?;
        self.fill(paths, &common_extension(paths), writer, |range, out| {
            let fitting = self.fitting(&sizes[range.clone()], framing.fixed_size(), framing.spacing());
            self.join(Joiner::framed(framing.clone(), out), &paths[range][..fitting])
        })
    }

    /// How many inputs of these sizes go in one output, from the first on.
    fn fitting(&self, sizes: &[u64], fixed: u64, spacing: u64) -> usize {
        let mut filled = fixed;
        let fits = |size: &&u64| {
            filled = filled.saturating_add(**size).saturating_add(spacing);
            filled - spacing <= self.max_size
        };
        sizes.iter().take_while(fits).count().max(1)
    }

    /// Only joining tells what a document adds, as it shares a wrapper and may be compressed. So the one that proves
    /// too much is cut off again.
    fn join(&self, mut joiner: Joiner<&File>, paths: &[PathBuf]) -> Result<Joined> {
        let (mut taken, mut notes, mut end) = (0, 0, (0, Vec::new()));
        for path in paths {
            joiner.add(Source::open_with(path, self.map)?)?;
            let (len, closing) = joiner.ending()?;
            let size = len + closing.len() as u64;
            if taken == 0 || size <= self.max_size {
                (taken, notes, end) = (taken + 1, joiner.notes().len(), (len, closing));
            }
            if size > self.max_size {
                break;
            }
        }
        let notes = joiner.notes()[..notes].to_vec();
        cut(joiner.finish()?, end.0)?.write_all(&end.1)?;
        Ok((taken, notes))
    }

    /// As [`join`](Self::join). A container has no closing, so it may end after any input.
    #[cfg(feature = "record")]
    fn join_avro(&self, paths: &[PathBuf], mut out: &File) -> Result<Joined> {
        let (mut ends, mut paths, written) = (Vec::new(), paths.iter(), out);
        let sources = std::iter::from_fn(|| match out.stream_position() {
            Ok(end) => {
                ends.push(end);
                paths.next().filter(|_| end <= self.max_size).map(|path| Source::open_with(path, self.map))
            }
            Err(error) => Some(Err(error.into())),
        });
        crate::record::merge_avro(sources, written)?;
        let taken = ends.partition_point(|&end| end <= self.max_size).max(2) - 1;
        cut(written, ends[taken])?;
        Ok((taken, Vec::new()))
    }

    /// `join` writes the first of some inputs, and as many more as fit.
    fn fill(
        &self,
        paths: &[PathBuf],
        extension: &str,
        writer: &Writer,
        join: impl Fn(Range<usize>, &File) -> Result<Joined>,
    ) -> Result<Compacted> {
        let staging = writer.begin_results(&Inputs::of_paths(paths))?;
        let digits = paths.len().max(999_999).ilog10() as usize + 1;
        let mut done = Compacted { inputs: paths.len() as u64, ..Compacted::default() };
        let mut start = 0;
        while start < paths.len() {
            let most = self.max_entries.min((paths.len() - start) as u64) as usize;
            let name = Path::new(&format!("part-{:0digits$}", done.outputs)).with_extension(extension);
            let file = staging.create(&name)?;
            let (taken, notes) = join(start..start + most, &file).map_err(|error| staging.add_path(&name, error))?;
            let size = file.metadata()?.len();
            staging.close(&name, file)?;
            if size > self.max_size && self.oversize == Oversize::Error {
                let problem = message!("takes {} bytes on its own, over `max_size`, {}", size, self.max_size);
                return Err(Error::new(ErrorKind::Limit, problem).in_file(&paths[start]));
            }
            (start, done.outputs, done.bytes) = (start + taken, done.outputs + 1, done.bytes + size);
            done.oversize += u64::from(size > self.max_size);
            done.notes.extend(notes);
        }
        staging.commit_tree().map(|()| done)
    }
}

/// How many inputs went into an output, and the notes on them.
type Joined = (usize, Vec<Message>);

/// Takes back all but the first `len` bytes that were written.
fn cut(mut file: &File, len: u64) -> io::Result<&File> {
    file.set_len(len)?;
    file.seek(SeekFrom::Start(len)).map(|_| file)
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
