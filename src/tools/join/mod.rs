//! Joins whole documents of one format under one wrapper.

mod options;

use std::fmt;
use std::io::Write;

use bytes::Bytes;

use crate::content::Source;
use crate::error::{Error, Message, Result};
use crate::format::segments::Segments;
use crate::fragment::Table;
use crate::merge::join::Documents;
use crate::merge::{Framer, Framing};
use crate::output::{Gather, Sink};
use crate::split::Stream;
pub use crate::tools::join::options::JoinOptions;

/// Joins documents that need not come from one split, in flat memory: JSON into one array, XML under one root, CSV
/// under one header, or any bytes under a [`Framing`]. JSON, XML and CSV are decoded and checked as they pass.
///
/// ```
/// use fragmenta::{Content, Format, Joiner};
///
/// let mut joiner = Joiner::new(Format::Csv, Vec::new())?;
/// joiner.add(Content::from("id,name\n1,Ann"))?;
/// joiner.add(Content::from("id,name\n2,Bo\n"))?;
/// assert_eq!(joiner.finish()?, b"id,name\n1,Ann\n2,Bo\n");
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub struct Joiner<W> {
    documents: Box<dyn Documents>,
    out: Gather<W>,
    /// The bytes that `out` has been given.
    written: u64,
    notes: Vec<Message>,
    failure: Option<Error>,
}

impl<W: Write> Joiner<W> {
    /// Joins [`Json`](crate::Format::Json), [`Xml`](crate::Format::Xml) or [`Csv`](crate::Format::Csv), or concatenates [`Bytes`](crate::Format::Bytes).
    ///
    /// # Errors
    /// For any other format, or an option that is not the format's.
    pub fn new(options: impl Into<JoinOptions>, writer: W) -> Result<Self> {
        Ok(Self::of(options.into().documents()?, writer))
    }

    /// Joins the bytes as they are, under a framing.
    pub fn framed(framing: Framing, writer: W) -> Self {
        Self::of(Box::new(framing.framer()), writer)
    }

    fn of(documents: Box<dyn Documents>, writer: W) -> Self {
        Self { documents, out: Gather::new(writer), written: 0, notes: Vec::new(), failure: None }
    }

    /// Adds a document.
    ///
    /// # Errors
    /// If it is broken or disagrees with those before it, or writing fails. Every later call then fails too.
    pub fn add(&mut self, source: impl Into<Source>) -> Result<()> {
        if self.failure.is_none() {
            self.failure = self.copy(source.into()).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn copy(&mut self, source: Source) -> Result<()> {
        let (label, mut ready) = (source.label().clone(), Vec::new());
        let name = label.path.as_ref().map(|path| format!("{}: ", path.display())).unwrap_or_default();
        let mut stream = self.documents.open(source, &mut ready)?;
        while let Some(table) = stream.next_table().transpose()? {
            let taken = self.documents.take(&table, &mut ready).map_err(|error| label.add_path(error));
            let written = taken.and_then(|()| self.write(&mut ready));
            crate::check_mapped(&table.bytes).map_err(|error| label.add_path(error)).and(written)?;
        }
        self.notes.extend(
            self.documents
                .was_empty()
                .then(|| format!("{name}the input is empty or has no items, and adds nothing").into()),
        );
        self.notes.extend(stream.notes().into_iter().map(|note| Message::from(&name) + note));
        Ok(())
    }

    fn write(&mut self, ready: &mut Vec<Bytes>) -> Result<()> {
        self.written += ready.iter().map(|bytes| bytes.len() as u64).sum::<u64>();
        ready.drain(..).try_for_each(|bytes| self.out.put(bytes))?;
        self.out.release()
    }

    /// The length of the output so far, and what would close it now.
    pub(crate) fn ending(&self) -> Result<(u64, Vec<u8>)> {
        Ok((self.written, self.documents.closing()?.concat()))
    }

    /// What a person should be told about the documents so far, such as a title above a CSV header.
    pub fn notes(&self) -> &[Message] {
        &self.notes
    }

    /// Closes the wrapper and flushes. Without this call the output is incomplete.
    ///
    /// # Errors
    /// If writing fails, an earlier call has failed, or no XML was added.
    pub fn finish(mut self) -> Result<W> {
        self.failure.take().map_or(Ok(()), Err)?;
        self.write(&mut self.documents.closing()?)?;
        self.out.finish()
    }
}

impl<W> fmt::Debug for Joiner<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Joiner").finish_non_exhaustive()
    }
}

impl Documents for Framer {
    fn open(&mut self, source: Source, out: &mut Vec<Bytes>) -> Result<Stream> {
        out.push(self.before_next());
        Segments::new(1 << 20).stream(source)
    }

    fn take(&mut self, table: &Table, out: &mut Vec<Bytes>) -> Result<()> {
        out.push(table.bytes.clone());
        Ok(())
    }

    fn closing(&self) -> Result<Vec<Bytes>> {
        Ok(Framer::closing(self).collect())
    }
}
