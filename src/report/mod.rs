//! Runs a split to its end, and says what it found: a summary, the fragments themselves, or their ranges.
//!
//! ```
//! use fragmenta::report::Feed;
//!
//! let stream = fragmenta::Delimiter::new(",").stream(fragmenta::Content::from("a,b"))?;
//! let mut printed = Vec::new();
//! let summary = Feed::from(stream).print(&mut printed)?;
//! assert_eq!((printed.as_slice(), summary.fragments), (&b"a\nb\n"[..], 2));
//! # Ok::<(), fragmenta::Error>(())
//! ```

mod feed;
mod minify;
mod print;
mod summary;

pub use self::feed::Feed;
pub(crate) use self::feed::stretch_end;
#[cfg(feature = "record")]
pub(crate) use self::minify::minify;
pub use self::summary::Summary;
