//! Folders of fragments, and joining, compacting and extracting whole files.

use std::mem::MaybeUninit;
use std::path::Path;

use fragmenta::folder::Writer;
use fragmenta::settings::{CompactorSettings, FolderSettings, JoinSettings};

use crate::error::{Result, Status, guard, make, misuse, need};
use crate::{
    Origin, Output, OwnedPairs, Pairs, Source, Splitter, Stream, Summary, Text, array, summarize, take, take_all,
};

/// The fragments of a folder that fragmenta wrote, each checked against the manifest. The summary has `count`, `size`,
/// `format` and `identifier`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_folder_stream(
    folder: Text,
    options: Pairs,
    out: Option<&mut MaybeUninit<Box<Stream>>>,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    make(out, || {
        let folder = options.set(FolderSettings::default())?.open(folder.path("folder")?)?;
        let stream = Stream::from(Origin::Folder(folder.fragments().into()));
        let found = Summary::default().one("count", folder.count()).one("size", folder.size());
        let found = found.one("format", folder.format().name()).one("identifier", folder.identifier());
        summary.map(|summary| summary.write(found.into()));
        Ok(stream)
    })
}

/// Writes the content that was split into a folder, in flat memory.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_folder_merge(folder: Text, options: Pairs, output: Output) -> Status {
    guard(|| {
        let path = folder.path("folder")?;
        let folder = options.set(FolderSettings::default())?.open(path)?;
        output.fill(folder.inputs(), |out| folder.merge_to(out).map(drop))
    })
}

/// Joins whole documents into one, by the options of a join: a `format` or a framing is needed. An archive's entries
/// are named by the sources' attributes. The summary has each `note`.
///
/// # Safety
/// `sources` has `len` handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_join_sources(
    sources: *const *mut Source,
    len: usize,
    options: Pairs,
    output: Output,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        let settings = options.set(JoinSettings::default())?;
        // SAFETY: the caller's promise.
        let sources: Vec<_> = unsafe { take_all(sources, len) }?;
        let inputs = sources.iter().map(fragmenta::Source::provenance).collect();
        let notes = output.fill(inputs, |out| settings.join(sources.into_iter().map(Ok), out))?;
        Ok(Summary::default().each("note", notes))
    })
}

/// # Safety
/// As for [`array`].
unsafe fn inputs<'a>(paths: *const Text<'a>, len: usize) -> Result<Vec<&'a Path>> {
    // SAFETY: the caller's promise.
    unsafe { array(paths, len, "paths") }?.iter().map(|path| path.path("a path")).collect()
}

/// As `fragmenta_join_sources`, for files that are opened one by one. An archive takes folders too, and keeps paths,
/// modes and times.
///
/// # Safety
/// `paths` has `len` paths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_join_files(
    paths: *const Text,
    len: usize,
    options: Pairs,
    output: Output,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        // SAFETY: the caller's promise.
        let (paths, settings) = (unsafe { inputs(paths, len) }?, options.set(JoinSettings::default())?);
        let files = settings.files(paths)?;
        let open = |path: &Path, map| fragmenta::Source::open_with(path, map);
        let notes = output.fill(files.inputs(), |out| files.write(open, out))?;
        Ok(Summary::default().each("note", notes))
    })
}

/// Joins many files into few of at most `max_size`, in a new folder. The summary has `inputs`, `outputs`, `bytes`,
/// `oversize` and each `note`.
///
/// # Safety
/// `paths` has `len` paths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_compact(
    paths: *const Text,
    len: usize,
    options: Pairs,
    folder: Text,
    folder_options: Pairs,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        // SAFETY: the caller's promise.
        let (paths, folder) = (unsafe { inputs(paths, len) }?, folder.path("folder")?);
        let writer = folder_options.set(Writer::new(folder))?;
        let done = options.set(CompactorSettings::default())?.build()?.write(&paths, &writer)?;
        let summary = Summary::default().one("inputs", done.inputs).one("outputs", done.outputs);
        Ok(summary.one("bytes", done.bytes).one("oversize", done.oversize).each("note", done.notes))
    })
}

/// Makes an archive's tree in a new or empty folder, and never writes outside it. `splitter` is an `archive`. Unless
/// `folder_options` is NULL, the folder also gets a manifest, by which a later call with `force` knows it. The summary
/// has `files`, `bytes`, `folders`, `links`, `metadata_not_set` and each `skipped_link`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_extract(
    splitter: Option<&Splitter>,
    source: Option<&mut Source>,
    folder: Text,
    folder_options: Pairs,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        let archive = need(splitter, "splitter")?.0.as_archive().ok_or_else(|| misuse("splitter is not an archive"))?;
        let folder = folder.path("folder")?;
        let made = if folder_options.is_null() {
            archive.extract(take(source)?, folder)?
        } else {
            archive.extract_with(take(source)?, &folder_options.set(Writer::new(folder))?)?
        };
        let summary = Summary::default().one("files", made.files).one("bytes", made.bytes).one("folders", made.folders);
        Ok(summary
            .one("links", made.links)
            .one("metadata_not_set", made.metadata_not_set)
            .each("skipped_link", made.skipped_links))
    })
}
