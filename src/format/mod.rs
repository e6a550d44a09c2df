//! The formats. Each has one folder, which holds all that the crate knows of it.

#[cfg(feature = "archive")]
pub mod archive;
pub(crate) mod csv;
pub(crate) mod delimiter;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod segments;
pub(crate) mod xml;
