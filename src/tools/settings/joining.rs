//! Joining whole files, by options.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{MergeFormat, MergeSettings};
use crate::content::Inputs;
use crate::error::{Error, Message, Result};
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveWriter;
#[cfg(feature = "archive")]
use crate::format::archive::Files;
use crate::options::{Options, Settings, Table, Value, map};
use crate::store::folder::refuse_manifests;
use crate::{Csv, Format, JoinOptions, Joiner, Json, Source, Xml};

/// How whole files are joined: the options of [`MergeSettings`] and of [`JoinOptions`], and `map`.
#[derive(Clone, Debug, Default)]
pub struct JoinSettings {
    pub(super) merge: MergeSettings,
    /// Those of `JoinOptions`, which wait for the format.
    reading: Vec<(&'static str, Vec<u8>)>,
    pub(super) no_map: bool,
}

impl Options for JoinSettings {
    fn table() -> Table<Self> {
        fn deferred<S: Options + Default>(table: Table<S>) -> Table<JoinSettings> {
            table.set_by(|mut join: JoinSettings, value: Value| {
                // The splitter is not known yet, but a bad value is an error at once.
                S::default().set(value.name, value.bytes)?;
                join.reading.push((value.name, value.bytes.into()));
                Ok(join)
            })
        }
        let json = Json::table().only(&["path", "multiple", "allow_nan"]).under("JSON input");
        let xml = Xml::table().only(&["element"]).under("XML input");
        let csv = Csv::table().only(&["header_rows", "skip_rows", "delimiter", "quote", "escape"]).under("CSV input");
        let limits = Json::table().only(&["max_depth", "max_item"]);
        let merge = MergeSettings::table().within(|join: &mut Self| &mut join.merge);
        merge
            .and(deferred(json))
            .and(deferred(xml))
            .and(deferred(csv))
            .and(deferred(limits))
            .and(map(|join, map| Self { no_map: !map, ..join }))
    }
}

impl JoinSettings {
    /// The format, once it is known to go with the other options.
    pub(super) fn format(&self) -> Result<Option<MergeFormat>> {
        match (self.merge.format()?, self.reading.first()) {
            (format @ Some(MergeFormat::Documents(_)), _) | (format, None) => Ok(format),
            (_, Some((name, _))) => Err(Error::option(name, "is only for joining json, xml or csv")),
        }
    }

    /// Files are joined only in a way that is asked for: two JSON documents end to end are seldom what is meant.
    pub(super) fn file_format(&self) -> Result<MergeFormat> {
        self.format()?.or(self.merge.framing.is_given().then_some(MergeFormat::Concat)).ok_or_else(|| {
            Error::option("format", "is needed to join files, or else a header, a demarcator or a footer")
                .with_hint("concat joins the bytes as they are; to restore a split, merge its folder")
        })
    }

    pub(super) fn documents(&self, format: Format) -> Result<JoinOptions> {
        let mut reading = self.reading.iter();
        reading.try_fold(JoinOptions::new(format), |options, (name, bytes)| options.with_option(name, bytes))
    }

    /// Finds the files to join. An archive takes folders too, and keeps paths, modes and times. Call it before the
    /// output is made, so that an archive is not packed into itself.
    ///
    /// # Errors
    /// If there is neither a format nor a framing, a path belongs to a manifest, or a folder cannot be read.
    pub fn files(&self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<FileJoin<'_>> {
        let paths: Vec<PathBuf> = paths.into_iter().map(Into::into).collect();
        refuse_manifests(&paths)?;
        self.file_format()?;
        Ok(FileJoin {
            settings: self,
            #[cfg(feature = "archive")]
            tree: self.merge.archive()?.map(|writer| Files::find(&paths).map(|files| (writer, files))).transpose()?,
            paths,
        })
    }

    /// Joins whole sources into `out`, and returns what a person should be told. An archive's entries are named by the
    /// sources' attributes.
    ///
    /// # Errors
    /// If there is neither a format nor a framing, a source is broken or disagrees with the others, or writing fails.
    pub fn join(
        &self,
        sources: impl IntoIterator<Item = Result<Source>>,
        out: impl Write + Send,
    ) -> Result<Vec<Message>> {
        let format = self.file_format()?;
        #[cfg(feature = "archive")]
        if let Some(writer) = self.merge.archive()? {
            let entries = sources.into_iter().zip(0..).map(|(source, index)| {
                let content = source?.into_content()?;
                Ok(crate::Fragment::new(content.bytes().clone(), "", index)
                    .with_attributes(content.attributes().iter()))
            });
            return writer.write(entries, out).map(|()| Vec::new());
        }
        let mut joiner = match format {
            MergeFormat::Documents(format) => Joiner::new(self.documents(format)?, out)?,
            #[cfg(feature = "record")]
            MergeFormat::Avro => return crate::record::merge_avro(sources, out).map(|_| Vec::new()),
            _ => Joiner::framed(self.merge.framing.clone(), out),
        };
        sources.into_iter().try_for_each(|source| joiner.add(source?))?;
        let notes = joiner.notes().to_vec();
        joiner.finish().map(|_| notes)
    }
}

/// Files that are to be joined, from [`JoinSettings::files`].
#[derive(Debug)]
pub struct FileJoin<'a> {
    settings: &'a JoinSettings,
    paths: Vec<PathBuf>,
    #[cfg(feature = "archive")]
    tree: Option<(ArchiveWriter, Files)>,
}

impl FileJoin<'_> {
    #[doc(hidden)]
    pub fn inputs(&self) -> Inputs {
        #[cfg(feature = "archive")]
        if let Some((_, files)) = &self.tree {
            return Inputs::of_paths(files.paths());
        }
        Inputs::of_paths(&self.paths)
    }

    /// As [`JoinSettings::join`], with its errors. Unless the files go into an archive, `open` opens each in turn. It is
    /// given the option `map`.
    pub fn write(&self, open: impl Fn(&Path, bool) -> Result<Source>, out: impl Write + Send) -> Result<Vec<Message>> {
        #[cfg(feature = "archive")]
        if let Some((writer, files)) = &self.tree {
            return writer.clone().map(!self.settings.no_map).write_files(files, out).map(|()| Vec::new());
        }
        self.settings.join(self.paths.iter().map(|path| open(path, !self.settings.no_map)), out)
    }
}
