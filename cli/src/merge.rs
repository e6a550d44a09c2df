//! `fragmenta merge`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use fragmenta::archive::{ArchiveFormat, ArchiveWriter, Files};
use fragmenta::folder::{self, Folder, Reserving};
use fragmenta::record::merge_avro;
use fragmenta::{Compactor, Error, ErrorKind, Format, Joiner, Result};

use crate::args::{Given, MergeArgs, MergeFormat};
use crate::progress::Progress;
use crate::{input, output};

pub(crate) fn run(args: MergeArgs) -> Result<()> {
    if let ([path], None, None) = (&args.inputs[..], args.format, args.max_size)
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
    let format = match (args.format, args.framing().is_given()) {
        (None, false) => {
            let hint = "--format concat joins the bytes as they are; to restore a split, name its folder";
            return Err(usage("joining files needs --format, or --header, --demarcator or --footer").with_hint(hint));
        }
        (None | Some(MergeFormat::Documents(Format::Bytes)), true) => None,
        (Some(_), true) => return Err(usage("--header, --demarcator and --footer go only with --format concat")),
        (format, false) => format,
    };
    match (args.max_size.zip(args.output.as_deref()), format) {
        (Some((max_size, folder)), _) => compact(&args, format, max_size, folder),
        (None, None) => join(&args, None),
        (None, Some(MergeFormat::Documents(format))) => join(&args, Some(format)),
        (None, Some(MergeFormat::Archive(format))) => pack(&args, format),
        (None, Some(MergeFormat::Avro)) => write_file(&args, None, |out| {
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
    write_with_mode(args, None, |path| files.mode_for(path), |out| writer.write_files(&files, out))
}

fn compact(args: &MergeArgs, format: Option<MergeFormat>, max_size: u64, folder: &Path) -> Result<()> {
    let compactor = Compactor::new(max_size)
        .given(args.max_entries, Compactor::max_entries)
        .given(args.oversize, Compactor::oversize);
    let mut writer = args.folder.writer(folder, &args.inputs).threads(args.threads);
    let compactor = match format {
        None => compactor.framing(args.framing()),
        Some(MergeFormat::Documents(format)) => compactor.format(format),
        Some(MergeFormat::Archive(format)) => {
            writer = writer.mode(Files::find(&args.inputs)?.mode_for(folder));
            compactor.archive(archive_writer(args, format)?)
        }
        Some(MergeFormat::Avro) => compactor.avro(),
    };
    let compacted = compactor.write(&args.inputs, &writer)?;
    output::tell(format_args!("{} files joined into {}", compacted.inputs, compacted.outputs));
    output::note((compacted.oversize > 0).then(|| format!("{} of them are over --max-size", compacted.oversize)));
    output::note(compacted.notes);
    Ok(())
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
    write_with_mode(args, size, |path| input::mode(&args.inputs, path), fill)
}

fn write_with_mode(
    args: &MergeArgs,
    size: Option<u64>,
    mode: impl FnOnce(&Path) -> u32,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let Some(path) = args.output.as_ref().filter(|path| path.as_os_str() != "-") else {
        refuse_inputs_as_output(args, &output::duplicate(io::stdout())?)?;
        return fill(&mut Progress::new(size, true).watch(output::stdout()?)).map_err(output::blame("stdout"));
    };
    let file = args.folder.file(path, mode(path))?;
    refuse_inputs_as_output(args, file.file())?;
    fill(&mut Progress::new(size, false).watch(Reserving::new(file.file()))).map_err(output::blame(path))?;
    file.commit()
}

/// A shell's `>` or `>>` can make the output one of the inputs, which would then be read while it is written.
#[cfg(unix)]
fn refuse_inputs_as_output(args: &MergeArgs, out: &File) -> Result<()> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    let own = out.metadata()?;
    // A new file has no name yet.
    if !own.is_file() || own.nlink() == 0 {
        return Ok(());
    }
    let place = || Path::new("/dev/fd").join(out.as_raw_fd().to_string()).canonicalize().ok();
    let packs_it = |folder: &Path| {
        matches!(args.format, Some(MergeFormat::Archive(_)))
            && args.output.as_ref().is_none_or(|path| path.as_os_str() == "-" || path.starts_with("/dev"))
            && place().zip(folder.canonicalize().ok()).is_some_and(|(place, folder)| place.starts_with(folder))
    };
    let holds_it = |path: &&std::path::PathBuf| {
        let is_same = |input: &std::fs::Metadata| (input.dev(), input.ino()) == (own.dev(), own.ino());
        input::metadata(path).is_some_and(|input| if input.is_dir() { packs_it(path) } else { is_same(&input) })
    };
    args.inputs.iter().find(holds_it).map_or(Ok(()), |path| {
        let hint = "write elsewhere, or name the output with -o, which replaces it only at the end";
        Err(usage("the output is among the inputs").in_file(path).with_hint(hint))
    })
}

#[cfg(not(unix))]
fn refuse_inputs_as_output(_: &MergeArgs, _: &File) -> Result<()> {
    Ok(())
}
