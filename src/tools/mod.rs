//! Whole jobs, which are made of the modules before this one.

pub(crate) mod attribute_file;
pub(crate) mod compact;
pub(crate) mod document;
pub mod inspect;
pub(crate) mod join;
pub(crate) mod map;
mod print;
pub mod settings;
