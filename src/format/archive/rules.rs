//! What the files of an archive need once they are split.

use std::sync::Arc;

use crate::error::Result;
use crate::fragment::{Container, FormatRules, Fragment};

pub(crate) struct ArchiveRules;

impl FormatRules for ArchiveRules {
    fn name(&self) -> &'static str {
        "archive"
    }

    #[cfg(feature = "archive")]
    fn container(&self, entry: &Fragment) -> Result<Option<Arc<dyn Container>>> {
        Ok(Some(Arc::new(super::archive::ArchiveWriter::restoring(entry)?)))
    }

    #[cfg(not(feature = "archive"))]
    fn container(&self, entry: &Fragment) -> Result<Option<Arc<dyn Container>>> {
        let problem = format!("fragment {} is an archive's entry, and needs the feature `archive`", entry.index());
        Err(crate::error::Error::new(crate::error::ErrorKind::Unsupported, problem))
    }
}
