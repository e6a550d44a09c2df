//! Opens what the user names as input.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use fragmenta::{Result, Source};

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// A file, or standard input for `-`.
pub(crate) fn open(path: &Path, map: bool) -> Result<Source> {
    match (is_stdin(path), map) {
        (true, true) => Ok(Source::stdin()?.with_name("stdin")),
        (true, false) => Ok(Source::reader(stdin()?).with_name("stdin")),
        (false, true) => Source::open(path),
        (false, false) => Source::read(path),
    }
}

/// Standard input, without the buffer.
fn stdin() -> io::Result<File> {
    crate::output::duplicate(io::stdin())
}

fn metadata(path: &Path) -> Option<Metadata> {
    if is_stdin(path) { stdin().and_then(|file| file.metadata()) } else { path.metadata() }.ok()
}

/// The size of the input, where it is a file.
pub(crate) fn size(path: &Path) -> Option<u64> {
    metadata(path).filter(Metadata::is_file).map(|metadata| metadata.len())
}

/// Permissions for `output` that let nobody read it who could not read all of `inputs`.
pub(crate) fn mode(inputs: impl IntoIterator<Item = impl AsRef<Path>>, output: &Path) -> u32 {
    let known = inputs.into_iter().filter_map(|path| metadata(path.as_ref()));
    known.map(|input| fragmenta::Provenance::of(&input)).collect::<fragmenta::Provenance>().mode_at(output)
}

/// A shell's `>` or `>>` can make the output one of the inputs, which would then be read while it is written. `packs`
/// says that all that is in a folder is input.
#[cfg(unix)]
pub(crate) fn refuse_as_output(inputs: &[PathBuf], packs: bool, out: &File) -> Result<()> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    let own = out.metadata()?;
    // A new file has no name yet.
    if !own.is_file() || own.nlink() == 0 {
        return Ok(());
    }
    let place = || Path::new("/dev/fd").join(out.as_raw_fd().to_string()).canonicalize().ok();
    let packs_it = |folder: &Path| {
        packs && place().zip(folder.canonicalize().ok()).is_some_and(|(place, folder)| place.starts_with(folder))
    };
    let holds_it = |path: &&PathBuf| {
        let is_same = |input: &Metadata| (input.dev(), input.ino()) == (own.dev(), own.ino());
        metadata(path).is_some_and(|input| if input.is_dir() { packs_it(path) } else { is_same(&input) })
    };
    inputs.iter().find(holds_it).map_or(Ok(()), |path| {
        let error = fragmenta::Error::new(fragmenta::ErrorKind::InvalidOption, "the output is among the inputs");
        Err(error.in_file(path).with_hint("write elsewhere, or name the output with -o, which is made only at the end"))
    })
}

#[cfg(not(unix))]
pub(crate) fn refuse_as_output(_: &[PathBuf], _: bool, _: &File) -> Result<()> {
    Ok(())
}
