//! The formats. Each has one folder, which holds all that the crate knows of it.

#[cfg(feature = "archive")]
pub mod archive;
#[cfg(feature = "record")]
pub(crate) mod avro;
pub(crate) mod csv;
pub(crate) mod delimiter;
pub(crate) mod json;
pub(crate) mod lines;
#[cfg(feature = "record")]
pub(crate) mod log;
pub(crate) mod segments;
pub(crate) mod xml;
