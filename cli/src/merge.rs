//! `fragmenta merge`.

use std::io::Write;

use fragmenta::archive::{ArchiveFormat, ArchiveWriter, Files};
use fragmenta::folder::{self, Folder};
use fragmenta::record::merge_avro;
use fragmenta::{Error, ErrorKind, Format, Joiner, OutputOptions, Result};

use crate::args::{Given, MergeArgs, MergeFormat};
use crate::progress::Progress;
use crate::{input, output, signals};

pub(crate) fn run(args: MergeArgs) -> Result<()> {
    if let ([path], None) = (&args.inputs[..], args.format)
        && !input::is_stdin(path)
        && path.metadata().map_err(|error| Error::from(error).in_file(path))?.is_dir()
    {
        let folder = Folder::open(path)?.edited(args.edited).skip_missing(args.skip_missing);
        let folder = folder.framing(args.framing()).threads(args.threads);
        return write_file(&args, Some(folder.size()), |out| folder.merge_to(out));
    }
    folder::refuse_manifests(&args.inputs)?;
    if args.edited || args.skip_missing {
        return Err(usage("--edited and --skip-missing are for one folder of fragments, with no --format"));
    }
    match (args.format, args.framing().is_given()) {
        (None, false) => Err(usage("joining files needs --format, or --header, --demarcator or --footer")
            .with_hint("--format concat joins the bytes as they are; to restore a split, name its folder")),
        (None | Some(MergeFormat::Documents(Format::Bytes)), true) => join(&args, None),
        (Some(_), true) => Err(usage("--header, --demarcator and --footer go only with --format concat")),
        (Some(MergeFormat::Documents(format)), false) => join(&args, Some(format)),
        (Some(MergeFormat::Archive(format)), false) => pack(&args, format),
        (Some(MergeFormat::Avro), false) => write_file(&args, None, |out| {
            merge_avro(args.inputs.iter().map(|path| input::open(path, !args.no_map)), out).map(drop)
        }),
    }
}

fn usage(problem: &str) -> Error {
    Error::new(ErrorKind::InvalidOption, problem)
}

/// Joins documents of one format or, with none, bytes under the framing.
fn join(args: &MergeArgs, format: Option<Format>) -> Result<()> {
    let mut notes = Vec::new();
    write_file(args, args.inputs.iter().map(|path| input::size(path)).sum(), |out| {
        let mut joiner = match format {
            Some(format) => Joiner::new(format, out)?,
            None => Joiner::framed(args.framing(), out),
        };
        args.inputs.iter().try_for_each(|path| joiner.add(input::open(path, !args.no_map)?))?;
        notes = joiner.notes().to_vec();
        joiner.finish().map(drop)
    })?;
    output::note(notes);
    Ok(())
}

fn pack(args: &MergeArgs, format: ArchiveFormat) -> Result<()> {
    // Before the output is there, so that it is not packed into itself.
    let files = Files::find(&args.inputs)?;
    let writer = archive_writer(args, format)?;
    write_file(args, None, |out| writer.write_files(&files, out))
}

fn archive_writer(args: &MergeArgs, format: ArchiveFormat) -> Result<ArchiveWriter> {
    ArchiveWriter::new(format).keep_path(true).threads(args.threads).try_given(args.level, ArchiveWriter::level)
}

/// Lets `fill` write to the output file, which appears whole or not at all, or else to standard output.
fn write_file(
    args: &MergeArgs,
    size: Option<u64>,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let Some(path) = args.output.as_ref().filter(|path| path.as_os_str() != "-") else {
        return fill(&mut Progress::new(size, true).watch(output::stdout()?)).map_err(output::blame("stdout"));
    };
    signals::defer();
    let options = OutputOptions::new().replace(args.folder.force).sync(args.folder.sync);
    let mut file = options.mode(input::mode(&args.inputs, path)).create(path)?;
    fill(&mut Progress::new(size, false).watch(&mut file)).map_err(output::blame(path))?;
    file.commit()
}
