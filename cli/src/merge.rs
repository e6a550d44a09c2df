//! `fragmenta merge`.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use fragmenta::folder;
use fragmenta::internal::Inputs;
use fragmenta::settings::{CompactorSettings, FolderSettings, JoinSettings};
use fragmenta::{Error, ErrorKind, Result};

use crate::args::MergeArgs;
use crate::progress::Progress;
use crate::{input, output};

pub(crate) fn run(args: MergeArgs) -> Result<()> {
    let MergeArgs { inputs, options, resources, .. } = &args;
    if let ([path], false) = (&inputs[..], options.has("format") || options.has("max_size"))
        && !input::is_stdin(path)
        && path.metadata().map_err(|error| Error::from(error).in_file(path))?.is_dir()
    {
        let folder = resources.configure_opening(FolderSettings::default(), options)?.open(path)?;
        let parts = write_file(&args, Some(folder.size()), &folder.inputs(), |out| folder.merge_to(out))?;
        if options.has("edited") || options.has("skip_missing") {
            output::tell(format_args!("{parts}"));
        }
        return Ok(());
    }
    folder::refuse_manifests(inputs)?;
    if !matches!(options.get("format"), Some(b"tar" | b"zip" | b"flowfile" | b"flowfile-v3"))
        && let Some(folder) = inputs.iter().find(|path| path.is_dir())
    {
        let hint =
            "to restore a split, give its folder alone and no --format; to join its files, name them: FOLDER/part-*";
        return Err(Error::new(ErrorKind::Unsupported, "is a folder, and not a file").in_file(folder).with_hint(hint));
    }
    if options.has("edited") || options.has("skip_missing") {
        return Err(Error::new(
            ErrorKind::InvalidOption,
            "--edited and --skip-missing are for one folder of fragments",
        ));
    }
    match args.output.as_deref().filter(|_| options.has("max_size")) {
        Some(folder) => compact(&args, folder),
        None => join(&args),
    }
}

fn join(args: &MergeArgs) -> Result<()> {
    let settings = args.resources.configure_opening(JoinSettings::default(), &args.options)?;
    let files = settings.files(&args.inputs)?;
    let is_binary = !matches!(args.options.get("format"), None | Some(b"concat" | b"json" | b"xml" | b"csv"));
    if is_binary && args.output.is_none() && io::stdout().is_terminal() {
        return Err(
            Error::option("format", "is binary, and would garble the terminal").with_hint("name a file with -o")
        );
    }
    let size = args.inputs.iter().map(|path| input::size(path)).sum();
    let inputs = input::with_stdin(files.inputs(), &args.inputs)?;
    let notes = write_file(args, size, &inputs, |out| files.write(input::open, out))?;
    output::note(notes);
    Ok(())
}

fn compact(args: &MergeArgs, folder: &Path) -> Result<()> {
    let settings = args.resources.configure_opening(CompactorSettings::default(), &args.options)?;
    settings.require_format()?;
    let writer = args.folder.writer(folder).threads(args.resources.threads);
    let compacted = settings.build()?.write(&args.inputs, &writer)?;
    output::tell(format_args!("{} files joined into {}", compacted.inputs, compacted.outputs));
    output::note((compacted.oversize > 0).then(|| format!("{} of them are over --max-size", compacted.oversize)));
    output::note(compacted.notes);
    Ok(())
}

/// Lets `fill` write to the output file, which appears whole or not at all, or else to standard output.
fn write_file<T>(
    args: &MergeArgs,
    size: Option<u64>,
    inputs: &Inputs,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    let path = args.output.as_ref().filter(|path| path.as_os_str() != "-");
    let file = path.map_or_else(|| output::stdout(inputs), |path| args.folder.file(path, inputs))?;
    file.compressed_as_named().fill(|file| fill(&mut Progress::new(size, path.is_none()).watch(file)))
}
