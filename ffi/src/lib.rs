//! The C interface of fragmenta. It converts arguments and errors, and holds no logic.
//!
//! `include/fragmenta.h` is generated from the items here, so their docs are written for C. The rules that every call
//! follows stand once, in `cbindgen.toml`. An argument's type says what those rules promise of it: `Option<&T>` is a
//! handle that is lent, `Option<Box<T>>` one that is given back, and `MaybeUninit` the place of a result.

#![allow(non_camel_case_types, reason = "variants have their names in C")]

mod arguments;
mod descriptor;
mod error;
mod output;
mod pairs;

mod content;
mod fragment;
mod fragments;

mod plan;
mod planning;
mod splitter;
mod stream;
mod table;

mod map;
mod merged;
mod merger;
mod outcome;

mod files;
mod records;

pub use crate::arguments::*;
pub use crate::content::*;
pub use crate::error::*;
pub use crate::files::*;
pub use crate::fragment::*;
pub use crate::fragments::*;
pub use crate::map::*;
pub use crate::merged::*;
pub use crate::merger::*;
pub use crate::outcome::*;
pub use crate::output::*;
pub use crate::pairs::*;
pub use crate::plan::*;
pub use crate::planning::*;
pub use crate::records::*;
pub use crate::splitter::*;
pub use crate::stream::*;

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::num::NonZero;

/// The library's version, such as `0.1.0`. The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Which of `n` workers, from 0, takes the set with this identifier. It is the same in every language and release.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_route(identifier: Text, n: u64, out: Option<&mut MaybeUninit<u64>>) -> Status {
    give(out, || Ok(fragmenta::route(identifier.text("identifier")?, NonZero::new(n).ok_or_else(|| misuse("n is 0"))?)))
}

/// Calls `work`. Meanwhile, long calls on this thread ask `should_stop` every few milliseconds, and fail with
/// `FRAGMENTA_INTERRUPTED` once it says yes.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_interruptible(
    should_stop: Option<extern "C" fn(context: *mut c_void) -> bool>,
    work: Option<extern "C" fn(context: *mut c_void)>,
    context: *mut c_void,
) -> Status {
    guard(|| {
        let (should_stop, work) = (need(should_stop, "should_stop")?, need(work, "work")?);
        fragmenta::interruptible(move || should_stop(context), || work(context));
        Ok(())
    })
}
