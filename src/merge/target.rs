//! Where the restorer of a binding writes: to a file that appears whole, or to any writer.

use std::io::{self, BufWriter, IoSlice, Write};
use std::path::PathBuf;

use super::Restorer;
use crate::content::{Inputs, Provenance};
use crate::error::{InFile, Result};
use crate::fragment::{Fragment, Fragments};
use crate::output::{OutputFile, OutputOptions};

const BUFFER: usize = 128 << 10;

/// The writer of a [`Restorer`] whose kind is chosen at run time.
pub enum RestorerTarget {
    /// A file is made only when the first fragment shows who may read it. It may replace that fragment's source.
    Path(PathBuf, OutputOptions),
    /// The file, once it is made.
    File(PathBuf, Box<BufWriter<OutputFile>>),
    /// A writer of the caller's.
    Writer(Box<dyn Write + Send>),
}

impl RestorerTarget {
    fn open(&mut self, source: Provenance) -> Result<()> {
        if let Self::Path(path, options) = self {
            let file = options.create_from(&path, &Inputs::from(source).replaceable())?.compressed_as_named();
            *self = Self::File(std::mem::take(path), Box::new(BufWriter::with_capacity(BUFFER, file)));
        }
        Ok(())
    }

    fn with_writer<T>(&mut self, work: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
        match self {
            Self::Path(..) => Err(io::Error::other("the file has not been made")),
            Self::File(path, file) => work(file).map_err(|error| match error.kind() {
                io::ErrorKind::Interrupted => error,
                _ => crate::error::Error::from(error).in_file(&*path).into(),
            }),
            Self::Writer(writer) => work(writer),
        }
    }
}

impl Write for RestorerTarget {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with_writer(|writer| writer.write(bytes))
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.with_writer(|writer| writer.write_vectored(slices))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with_writer(|writer| writer.flush())
    }
}

#[doc(hidden)]
impl Restorer<RestorerTarget> {
    /// [`push`](Self::push), which first makes the file if this is the first fragment.
    pub fn push_to_target(&mut self, fragment: Fragment) -> Result<()> {
        self.unused_writer().map_or(Ok(()), |target| target.open(fragment.provenance()))?;
        self.push(fragment)
    }

    /// Finishes, and gives a file its name. `without_items` is what the stream's method of that name gives.
    pub fn commit(mut self, without_items: Option<Fragments>) -> Result<()> {
        let source = without_items.as_ref().and_then(Fragments::table).map(|table| table.origin.provenance);
        self.unused_writer().map_or(Ok(()), |target| target.open(source.unwrap_or_default()))?;
        match self.finish_or(without_items)? {
            RestorerTarget::File(path, file) => {
                file.into_inner().map_err(|error| error.into_error()).in_file(path)?.commit()
            }
            _ => Ok(()),
        }
    }
}
