//! Opens what the user names as input.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use fragmenta::internal::Inputs;
use fragmenta::{Result, Source};

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// A file, or standard input for `-`.
pub(crate) fn open(path: &Path, map: bool) -> Result<Source> {
    if is_stdin(path) { Ok(Source::stdin_with(map)?.with_name("stdin")) } else { Source::open_with(path, map) }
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

/// `inputs`, and standard input if it is among `paths`.
pub(crate) fn with_stdin(inputs: Inputs, paths: &[PathBuf]) -> Result<Inputs> {
    if !paths.iter().any(|path| is_stdin(path)) {
        return Ok(inputs);
    }
    // A source that is not mapped reads nothing until it is asked to.
    Ok(inputs.with(Source::stdin_with(false)?.provenance()))
}
