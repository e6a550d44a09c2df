//! `fragmenta split`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fragmenta::folder::Writer;
use fragmenta::settings::{self, Settings};
use fragmenta::{Error, ErrorKind, Result, Source};

use crate::args::{ByFormat, SplitArgs};

use crate::progress::Progress;
use crate::spelling::with_flags;
use crate::{input, output};

pub(crate) fn run(command: ByFormat<SplitArgs>) -> Result<()> {
    let splitter = command.splitter(&command.args.input.resources)?;
    match &*command.format {
        "json" => json(&command, splitter),
        "archive" => archive(&command, splitter),
        _ => command.args.deliver(&splitter, command.args.input.open(&command.args.file)?, false).map(drop),
    }
}

fn json(command: &ByFormat<SplitArgs>, mut json: settings::AnySplitter) -> Result<()> {
    let (split, raw) = (&command.args, command.extra("raw") == Some(true));
    let source = split.input.open(&split.file)?;
    let Some(path) = command.extra::<PathBuf>("rejects") else {
        let is_plain = !["path", "multiple", "batch", "max_size"].into_iter().any(|flag| command.options.has(flag));
        if split.deliver(&json, source, raw)? == 1 && is_plain && !split.print && !split.ranges {
            output::note(["to split an array inside the document, give --path; `fragmenta inspect` lists them"]);
        }
        return Ok(());
    };
    if split.output.as_ref().is_some_and(|folder| resolved(&path).starts_with(resolved(folder))) {
        let error = Error::option("rejects", "cannot be in the output folder, which holds only the parts");
        return Err(error.with_hint("name a file beside the folder"));
    }
    let rejects = split.folder.file(&path, &source.provenance().into())?;
    // This handle stays open until the commit, since closing it first could swallow the error of a lost write.
    let kept = Arc::new(rejects.file().try_clone()?);
    let file = kept.clone();
    json.rejects(move |reject| {
        (&*file).write_all(reject.to_json_line().as_bytes()).map_err(|error| Error::from(error).in_file(&path))
    })?;
    let outcome = split.deliver(&json, source, raw);
    // A closed pipe or a later fault must not lose the lines that were set aside before it.
    match &outcome {
        Err(error) if error.kind() == ErrorKind::Interrupted => {}
        Err(error) if !output::is_closed_pipe(error) && kept.metadata()?.len() == 0 => {}
        _ => rejects.commit()?,
    }
    outcome.map(drop)
}

/// A path that need not exist, with the links in the rest of it followed.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let found = path.ancestors().find_map(|up| Some(up.canonicalize().ok()?.join(path.strip_prefix(up).ok()?)));
    found.unwrap_or(path)
}

fn archive(command: &ByFormat<SplitArgs>, mut splitter: settings::AnySplitter) -> Result<()> {
    let (split, keep_path) = (&command.args, command.extra("keep_path") == Some(true));
    splitter.set("restorable", split.output.is_some().to_string())?;
    split.folder.max_files.iter().try_for_each(|files| splitter.set("max_files", files.to_string()))?;
    let source = split.input.open(&split.file)?;
    let (true, Some(folder), Some(archive)) = (keep_path, &split.output, splitter.as_archive()) else {
        return split.deliver(&splitter, source, false).map(drop);
    };
    let extracted = archive.extract_with(source, &split.folder.writer(folder))?;
    output::tell(format_args!("{} files, {} folders, {} links", extracted.files, extracted.folders, extracted.links));
    output::note(
        extracted.skipped_links.iter().map(|link| format!("left out the link {link:?}, which could lead outside")),
    );
    if extracted.metadata_not_set > 0 {
        output::note([format!("the file system refused to set {} times or permissions", extracted.metadata_not_set)]);
    }
    Ok(())
}

impl SplitArgs {
    /// Gives the number of fragments.
    fn deliver(&self, splitter: &settings::AnySplitter, source: Source, raw: bool) -> Result<u64> {
        let threads = self.input.resources.threads;
        let progress = Progress::new(input::size(&self.file), self.print || self.ranges);
        let inputs = source.provenance().into();
        let feed = splitter
            .stream(source)?
            .on_progress(move |so_far| progress.show(so_far.read, || format!("{} fragments", so_far.fragments)));
        if let Some(folder) = &self.output {
            let writer = self.folder.writer(folder).threads(threads);
            let mut summary = self.compress.into_iter().fold(writer, Writer::compress).write(feed)?;
            with_flags(&mut summary.notes);
            output::tell(&summary);
            return Ok(summary.fragments);
        }
        let summary = output::stdout(&inputs)?.fill(|out| match (self.print, self.ranges) {
            (true, _) if raw => feed.print_raw(out),
            (true, _) => feed.print(out),
            (_, true) => feed.print_ranges(out),
            _ => feed.dry_run().and_then(|mut summary| {
                with_flags(&mut summary.notes);
                writeln!(out, "{summary}")?;
                Ok(summary)
            }),
        })?;
        if self.print || self.ranges {
            output::note(summary.notes);
        }
        Ok(summary.fragments)
    }
}
