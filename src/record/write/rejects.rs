//! Sets bad records aside as they were, in a document of the input's format, and keeps the reason for each.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::disk::Disk;
use super::part::Part;
use crate::content::{Inputs, Source};
use crate::error::{Error, InFile, Result};
use crate::output::{OutputFile, OutputOptions};
use crate::record::options::BadRecords;
use crate::record::sources::SourceList;
use crate::store::folder::refuse_manifests;
use crate::value::write::Frame;

const BUFFERED: usize = 64 << 10;
/// The reasons that a summary shows.
pub(in crate::record) const SHOWN_REASONS: usize = 10;

pub(in crate::record) struct RejectSink {
    records: Target,
    part: Option<Part>,
    /// The file beside that of the records, with a line for each of them.
    reasons_file: Option<Target>,
    /// For files within a new folder: where each is made, and where it is meant to be.
    staged: Vec<(PathBuf, PathBuf)>,
    /// Whether a reason says which input it is about.
    names_files: bool,
    /// All of them if the records are kept in memory, and else the first few.
    pub reasons: Vec<Error>,
    pub count: u64,
}

enum Target {
    Memory(Vec<u8>),
    File(BufWriter<OutputFile>, PathBuf),
    /// The file of an earlier try: those of its bytes that this run has not yet repeated.
    Earlier(Bytes, PathBuf),
}

fn other_rejects(path: &Path) -> Error {
    let error = Error::from(io::Error::new(io::ErrorKind::AlreadyExists, "exists already, with other rejects"));
    error.in_file(path).with_hint("give each run that adds to a folder a file of its own for rejects")
}

/// Whether `path` is a device, a pipe or an open descriptor, and not a file of its own.
pub(in crate::record) fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file())
        || ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|own| path.starts_with(own))
}

impl RejectSink {
    /// `None` where a bad record is an error.
    pub fn new(
        rejects: &BadRecords,
        inputs: &Inputs,
        sources: &SourceList,
        disk: Option<&Disk>,
    ) -> Result<Option<Self>> {
        let mut staged = Vec::new();
        let (records, reasons_file) = match rejects {
            BadRecords::Fail => return Ok(None),
            BadRecords::Keep => (Target::Memory(Vec::new()), None),
            BadRecords::File(path, options) => {
                let mut create = |path: PathBuf| {
                    staged.extend(disk.and_then(|disk| Some((disk.staged(&path)?, path.clone()))));
                    Target::create(path, *options, (inputs, !sources.0[0].label.no_map), disk)
                };
                let mut beside = path.clone().into_os_string();
                beside.push(".reasons");
                (create(path.clone())?, (!is_stream(path)).then(|| create(beside.into())).transpose()?)
            }
        };
        let names_files = sources.0.len() > 1;
        Ok(Some(Self { records, part: None, reasons_file, staged, names_files, reasons: Vec::new(), count: 0 }))
    }

    /// Whether the files are within a new folder, and so appear with it.
    pub fn is_staged(&self) -> bool {
        !self.staged.is_empty()
    }

    pub fn push(&mut self, frame: &Arc<Frame>, record: &[u8], reason: Error) -> Result<()> {
        self.count += 1;
        if let Some(file) = &mut self.reasons_file {
            let [line, column, offset] = [reason.line(), reason.column(), reason.offset()].map(serde_json::Value::from);
            let error = serde_json::Value::from(reason.message());
            let name =
                reason.path().filter(|_| self.names_files).map(|path| serde_json::Value::from(path.to_string_lossy()));
            let name = name.map(|name| format!("\"file\":{name},")).unwrap_or_default();
            let text = format!("{{{name}\"line\":{line},\"column\":{column},\"offset\":{offset},\"error\":{error}}}\n");
            file.write(text.as_bytes())?;
        }
        if self.reasons.len() < SHOWN_REASONS || matches!(self.records, Target::Memory(_)) {
            self.reasons.push(reason);
        }
        if self.part.as_ref().is_some_and(|part| !part.accepts(frame)) {
            self.end_document()?;
        }
        let part = self.part.get_or_insert_with(|| Part::new(frame));
        part.push(frame, record);
        let full = (part.buffer.len() >= BUFFERED).then(|| part.take(Vec::new()));
        full.map_or(Ok(()), |bytes| self.records.write(&bytes))
    }

    fn end_document(&mut self) -> Result<()> {
        self.part.take().map_or(Ok(()), |part| self.records.write(&part.finish()))
    }

    /// Says where the reasons are that a summary leaves out.
    pub fn note(&self) -> Option<String> {
        let (Target::File(_, path) | Target::Earlier(_, path)) = self.reasons_file.as_ref()? else { return None };
        (self.count > SHOWN_REASONS as u64).then(|| format!("{} has the reason for each reject", path.display()))
    }

    /// Writes all that is left.
    pub fn finish(&mut self) -> Result<()> {
        self.end_document()?;
        [&mut self.records].into_iter().chain(&mut self.reasons_file).try_for_each(Target::finish)
    }

    /// Gives the files their names, or else gives the rejects.
    pub fn commit(mut self) -> Result<Bytes> {
        self.finish()?;
        self.reasons_file.map(Target::commit).transpose()?;
        self.records.commit()
    }

    /// The same for a run that has failed, so that a new folder does not appear. Files within it are put there anyway.
    pub fn commit_alone(mut self) -> Result<()> {
        let staged = std::mem::take(&mut self.staged);
        self.commit()?;
        for (made, path) in staged {
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(made, &path)).in_file(&path)?;
        }
        Ok(())
    }
}

impl Target {
    fn create(
        path: PathBuf,
        options: OutputOptions,
        (inputs, map): (&Inputs, bool),
        disk: Option<&Disk>,
    ) -> Result<Self> {
        let staged = disk.and_then(|disk| disk.staged(&path));
        if staged.is_some() && refuse_manifests([&path]).is_err() {
            return Err(Error::option("rejects", "would take the place of the folder's manifest").in_file(path));
        }
        let (made, options) = staged.as_ref().map_or((&path, options), |staged| (staged, options.replace(false)));
        made.parent().map_or(Ok(()), fs::create_dir_all).in_file(&path)?;
        match options.create_from(made, inputs) {
            Err(error) if error.io_error().is_some() && disk.is_some_and(Disk::is_shared) && path.is_file() => {
                Ok(Self::Earlier(Source::open_with(&path, map)?.into_content()?.bytes, path))
            }
            file => Ok(Self::File(BufWriter::with_capacity(BUFFERED, file?), path)),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Memory(kept) => kept.extend_from_slice(bytes),
            Self::File(file, path) => file.write_all(bytes).in_file(path)?,
            Self::Earlier(rest, _) if rest.starts_with(bytes) => rest.advance(bytes.len()),
            Self::Earlier(_, path) => return Err(other_rejects(path)),
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        match self {
            Self::File(file, path) => file.flush().in_file(path),
            Self::Earlier(rest, path) if !rest.is_empty() => Err(other_rejects(path)),
            _ => Ok(()),
        }
    }

    fn commit(self) -> Result<Bytes> {
        match self {
            Self::Memory(kept) => Ok(kept.into()),
            Self::File(file, _) => file.into_parts().0.commit().map(|()| Bytes::new()),
            Self::Earlier(..) => Ok(Bytes::new()),
        }
    }
}
