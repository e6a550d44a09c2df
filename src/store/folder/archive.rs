//! What archives need of folders.

use super::Writer;
use crate::content::Source;
use crate::error::Result;
use crate::format::archive::{Archive, Extracted};

impl Archive {
    /// [`extract`](Self::extract), into the folder of `writer`: it appears whole or not at all, even if the process is
    /// killed, and has a manifest by which a later run with `force` knows it, unless an entry has that file's name.
    ///
    /// # Errors
    /// As for [`extract`](Self::extract), or if the folder's place is taken.
    pub fn extract_with(&self, source: impl Into<Source>, writer: &Writer) -> Result<Extracted> {
        let source = source.into();
        let staging = writer.begin_results(&source.provenance().into())?;
        let extracted = self.extract_as(source, staging.path(), writer.path())?;
        staging.commit_tree().map(|()| extracted)
    }
}
