//! A format that holds each fragment as an entry.

use std::fmt::Debug;

use bytes::Bytes;

use super::Fragment;
use crate::error::Result;

/// A format that holds each fragment as an entry, such as tar. See [`MergeOptions::container`](crate::MergeOptions).
pub trait Container: Debug + Send + Sync {
    /// Gives `out` the container's bytes, in order. A skipped fragment gets no entry.
    ///
    /// # Errors
    /// If a fragment cannot be an entry, or `out` fails.
    fn write(&self, fragments: &[Fragment], out: &mut dyn FnMut(Bytes) -> Result<()>) -> Result<()>;

    /// The `mime.type` of the result.
    fn mime_type(&self) -> &str;

    /// What the result's `filename` gets after a dot.
    fn extension(&self) -> &str;

    /// The most bytes that `fragment` takes as an entry.
    fn size_bound(&self, fragment: &Fragment) -> u64;

    /// The most bytes that the container takes beside its entries.
    fn trailer_bound(&self) -> u64;
}
