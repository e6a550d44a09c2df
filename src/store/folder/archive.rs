//! What archives need of folders.

use std::path::Path;

use super::{Staging, Writer};
use crate::content::Source;
use crate::error::Result;
use crate::format::archive::{Archive, Extracted, Files};

impl Archive {
    /// [`extract`](Self::extract), into the folder of `writer`: it appears whole or not at all, even if the process is
    /// killed, and has a manifest by which a later run with `force` knows it, unless an entry has that file's name.
    ///
    /// # Errors
    /// As for [`extract`](Self::extract), or if the folder's place is taken.
    pub fn extract_with(&self, source: impl Into<Source>, writer: &Writer) -> Result<Extracted> {
        let source = source.into();
        let staging = Staging::begin(&writer.of_results(source.provenance())?)?;
        let extracted = self.extract_as(source, staging.path(), &writer.path)?;
        staging.commit_tree().map(|()| extracted)
    }
}

impl Files {
    /// [`mode_like`](super::mode_like), for an archive of all these files.
    pub fn mode_for(&self, destination: impl AsRef<Path>) -> u32 {
        crate::Provenance::of_paths(self.paths()).mode_at(destination.as_ref())
    }
}
