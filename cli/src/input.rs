//! Opens what the user names as input.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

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

pub(crate) fn metadata(path: &Path) -> Option<Metadata> {
    if is_stdin(path) { stdin().and_then(|file| file.metadata()) } else { path.metadata() }.ok()
}

/// The size of the input, where it is a file.
pub(crate) fn size(path: &Path) -> Option<u64> {
    metadata(path).filter(Metadata::is_file).map(|metadata| metadata.len())
}

/// Permissions for `output` that let nobody read it who could not read all of `inputs`.
pub(crate) fn mode(inputs: impl IntoIterator<Item = impl AsRef<Path>>, output: &Path) -> u32 {
    let known = inputs.into_iter().filter_map(|path| metadata(path.as_ref()));
    known.fold(0o666, |mode, input| mode & fragmenta::folder::mode_like(&input, output))
}
