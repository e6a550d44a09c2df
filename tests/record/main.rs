//! Record paths, readers, writers and partitioning.

#![cfg(feature = "record")]

mod paths;
#[path = "../support/mod.rs"]
mod support;
