//! `fragmenta split`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::slice;

use fragmenta::folder::Writer;
use fragmenta::settings::{self, Settings};
use fragmenta::{Error, ErrorKind, Result};

use crate::args::{ArchiveArgs, JsonArgs, SplitArgs, Splitter};
use crate::options::Flags;
use crate::progress::Progress;
use crate::spelling::with_flags;
use crate::{input, output};

pub(crate) fn run(splitter: Splitter) -> Result<()> {
    match splitter {
        Splitter::Segments(args) => args.run("segments"),
        Splitter::Delimiter(args) => args.run("delimiter"),
        Splitter::Lines(args) => args.run("lines"),
        Splitter::Json(args) => json(args),
        Splitter::Xml(args) => args.run("xml"),
        Splitter::Csv(args) => args.run("csv"),
        Splitter::Archive(args) => archive(args),
    }
}

fn json(JsonArgs { split, rejects, raw }: JsonArgs) -> Result<()> {
    let mut json = split.splitter("json")?;
    let Some(path) = rejects else {
        let is_plain = !["path", "multiple", "batch", "max-size"].into_iter().any(|flag| split.options.has(flag));
        if split.deliver(&json, raw)? == 1 && is_plain && !split.print && !split.ranges {
            output::note(["to split an array inside the document, give --path; `fragmenta inspect` lists them"]);
        }
        return Ok(());
    };
    if path.is_file() && path.canonicalize().ok() == split.file.canonicalize().ok() {
        return Err(Error::new(ErrorKind::InvalidOption, "--rejects would replace the input").in_file(path));
    }
    if split.output.as_ref().is_some_and(|folder| resolved(&path).starts_with(resolved(folder))) {
        let error = Error::option("rejects", "cannot be in the output folder, which holds only the parts");
        return Err(error.with_hint("name a file beside the folder"));
    }
    let rejects = split.folder.file(&path, input::mode([&split.file], &path))?;
    let file = rejects.file().try_clone()?;
    json.rejects(move |reject| {
        (&file).write_all(reject.to_json_line().as_bytes()).map_err(|error| Error::from(error).in_file(&path))
    })?;
    split.deliver(&json, raw)?;
    rejects.commit()
}

/// A path that need not exist, with the links in the rest of it followed.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let found = path.ancestors().find_map(|up| Some(up.canonicalize().ok()?.join(path.strip_prefix(up).ok()?)));
    found.unwrap_or(path)
}

fn archive(ArchiveArgs { split, keep_path }: ArchiveArgs) -> Result<()> {
    let mut splitter = split.splitter("archive")?;
    splitter.set("restorable", split.output.is_some().to_string())?;
    split.folder.max_files.iter().try_for_each(|files| splitter.set("max_files", files.to_string()))?;
    let (true, Some(folder), Some(archive)) = (keep_path, &split.output, splitter.as_archive()) else {
        return split.deliver(&splitter, false).map(drop);
    };
    let extracted =
        archive.extract_with(split.input.open(&split.file)?, &split.folder.writer_like(folder, &split.file))?;
    output::tell(format_args!("{} files, {} folders, {} links", extracted.files, extracted.folders, extracted.links));
    output::note(
        extracted.skipped_links.iter().map(|link| format!("left out the link {link:?}, which could lead outside")),
    );
    Ok(())
}

impl<T: Flags> SplitArgs<T> {
    fn run(&self, kind: &str) -> Result<()> {
        self.deliver(&self.splitter(kind)?, false).map(drop)
    }

    fn splitter(&self, kind: &str) -> Result<settings::AnySplitter> {
        self.input.resources.configure(settings::AnySplitter::new(kind)?, &self.options)
    }

    /// Gives the number of fragments.
    fn deliver(&self, splitter: &settings::AnySplitter, raw: bool) -> Result<u64> {
        let threads = self.input.resources.threads;
        let progress = Progress::new(input::size(&self.file), self.print || self.ranges);
        let feed = splitter
            .stream(self.input.open(&self.file)?)?
            .on_progress(move |so_far| progress.show(so_far.read, || format!("{} fragments", so_far.fragments)));
        if let Some(folder) = &self.output {
            let writer = self.folder.writer_like(folder, &self.file).threads(threads);
            let mut summary = self.compress.into_iter().fold(writer, Writer::compress).write(feed)?;
            with_flags(&mut summary.notes);
            output::tell(&summary);
            return Ok(summary.fragments);
        }
        input::refuse_as_output(slice::from_ref(&self.file), false, &output::duplicate(io::stdout())?)?;
        let mut out = output::stdout()?;
        let summary = match (self.print, self.ranges) {
            (true, _) if raw => feed.print_raw(out),
            (true, _) => feed.print(out),
            (_, true) => feed.print_ranges(out),
            _ => feed.dry_run().and_then(|mut summary| {
                with_flags(&mut summary.notes);
                writeln!(out, "{summary}")?;
                Ok(summary)
            }),
        };
        let summary = summary.map_err(output::blame("stdout"))?;
        if self.print || self.ranges {
            output::note(summary.notes);
        }
        Ok(summary.fragments)
    }
}
