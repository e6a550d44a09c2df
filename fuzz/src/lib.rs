//! What the fuzz targets check. Each module is one target: `check` takes an input, and `seeds` gives some to start from.

#[path = "../../tests/support/mod.rs"]
mod support;

mod choices;
mod samples;

pub mod archive;
pub mod avro;
pub mod c_calls;
pub mod csv;
pub mod decode;
pub mod edits;
pub mod frames;
pub mod json;
pub mod json_path;
pub mod lines;
pub mod manifest;
pub mod map;
pub mod pieces;
pub mod plan;
pub mod record_path;
pub mod records;
pub mod tables;
pub mod text;
pub mod wire;
pub mod xml;

pub use samples::sow;

/// Makes a program of the module of this name.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(init: $crate::sow($crate::$name::seeds), |data: &[u8]| $crate::$name::check(data));
    };
}
