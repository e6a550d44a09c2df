//! Archives: reading, extracting, writing, and NiFi's vectors.

#![cfg(feature = "archive")]

#[path = "../support/mod.rs"]
mod support;

mod common;
#[cfg(unix)]
mod extract;
mod nifi;
mod read;
mod write;
