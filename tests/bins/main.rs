//! The bin packer, compaction, and files as attributes.

#[path = "../support/mod.rs"]
mod support;

mod attribute_file;
mod compact;
mod packer;
