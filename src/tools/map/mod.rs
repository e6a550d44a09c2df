//! Splits a source, changes each fragment and restores the document, in one pass and in flat memory.
//!
//! ```text
//! the caller's thread   scans, and cuts the fragments into jobs              jobs.rs
//! all cores             call the function or the command, check the edits    change.rs, command.rs
//! one more thread       puts the results between the gaps in order, and writes
//! ```

mod change;
mod command;
mod jobs;

use std::fmt;
use std::io::Write;

pub use self::change::{Change, Changes};
pub use self::command::MapCommand;
use self::jobs::Plan;
use crate::content::Source;
use crate::error::{Message, Result};
use crate::fragment::{Fragment, Fragments};
use crate::split::{Splitter, SplitterOf, Stream, Summary};

/// What `map` did. It prints as `40 fragments: 38 edited, 1 removed`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mapped {
    /// The number of fragments in the source.
    pub fragments: u64,
    /// How many were given other bytes than they had.
    pub edited: u64,
    /// How many were skipped.
    pub removed: u64,
    /// What a person should be told about the content, such as a title above a CSV header.
    pub notes: Vec<Message>,
}

impl fmt::Display for Mapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fragments, edited, removed, .. } = self;
        write!(f, "{fragments} fragment{}: {edited} edited, {removed} removed", if *fragments == 1 { "" } else { "s" })
    }
}

impl<F> SplitterOf<F>
where
    Self: Splitter,
{
    /// Writes `source` to `target`, with each fragment changed by `function` and every other byte kept. It takes one
    /// pass, and memory for a few megabytes or the largest fragments. The function runs on all cores, in any order.
    ///
    /// ```
    /// use fragmenta::{Change, Content, Json};
    ///
    /// let source = Content::from(r#"{"v": 1.10, "users": [{"ssn": "123"}, {"ssn": null}]}"#);
    /// let mut redacted = Vec::new();
    /// Json::new().path("$..ssn")?.map(source, &mut redacted, |ssn| {
    ///     Ok(if ssn.body() == b"null" { Change::Skip } else { r#""***""#.into() })
    /// })?;
    /// assert_eq!(redacted, br#"{"v": 1.10, "users": [{"ssn": "***"}, {}]}"#);
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    ///
    /// For a file that appears whole or not at all, write to an [`OutputFile`](crate::OutputFile).
    ///
    /// # Errors
    /// If the source is broken, the function fails, an edit does not fit, or writing fails. The error of a function or
    /// an edit has the fragment's place in the source. Some of the output may have been written by then.
    pub fn map<C: Into<Change>>(
        &self,
        source: impl Into<Source>,
        target: impl Write + Send,
        function: impl Fn(&Fragment) -> Result<C> + Sync,
    ) -> Result<Mapped> {
        Mapper::new(self, source.into())?.run(target, function)
    }
}

macro_rules! map_method {
    ($($splitter:ty),*) => {$(
        impl $splitter {
            /// As [`SplitterOf::map`], with its errors.
            pub fn map<C: Into<Change>>(
                &self,
                source: impl Into<Source>,
                target: impl Write + Send,
                function: impl Fn(&Fragment) -> Result<C> + Sync,
            ) -> Result<Mapped> {
                Mapper::new(self, source.into())?.run(target, function)
            }
        }
    )*};
}
map_method!(dyn Splitter);
#[cfg(feature = "archive")]
map_method!(crate::format::archive::Archive);

/// One run of `map`, in the ways that the command and the bindings need.
#[derive(Debug)]
pub struct Mapper {
    stream: Stream,
}

impl Mapper {
    /// Opens the stream.
    ///
    /// # Errors
    /// If an option is bad.
    pub fn new(splitter: &dyn Splitter, source: Source) -> Result<Self> {
        let of = |stream| Self { stream };
        // Any other stream hands its gaps over in pieces, so that none has to be held.
        #[cfg(feature = "archive")]
        if (splitter as &dyn std::any::Any).is::<crate::format::archive::Archive>() {
            return splitter.to_restorable().stream(source).map(of);
        }
        splitter.stream(source).map(of)
    }

    /// As [`Stream::on_progress`].
    #[must_use]
    pub fn on_progress(self, progress: impl FnMut(&Summary) + Send + 'static) -> Self {
        Self { stream: self.stream.on_progress(progress) }
    }

    /// As [`SplitterOf::map`], with its errors.
    pub fn run<C: Into<Change>>(
        self,
        mut target: impl Write + Send,
        function: impl Fn(&Fragment) -> Result<C> + Sync,
    ) -> Result<Mapped> {
        let on_workers = |fragments: &Fragments, changes: &mut Changes| {
            changes.list.reserve(fragments.len());
            fragments.try_lend_each(|fragment| function(fragment).map(|change| changes.push(change.into())))
        };
        jobs::run(self, &mut target, Plan::OnWorkers(&on_workers))
    }

    /// [`run`](Self::run), for a function that must stay on the caller's thread. It is given some fragments at a time,
    /// in order, and adds one change for each.
    pub fn run_in_order(
        self,
        mut target: impl Write + Send,
        mut function: impl FnMut(&Fragments, &mut Changes) -> Result<()>,
    ) -> Result<Mapped> {
        jobs::run(self, &mut target, Plan::InOrder(&mut function))
    }

    /// [`run`](Self::run), with a process for each fragment.
    pub fn run_command(self, mut target: impl Write + Send, command: &MapCommand) -> Result<Mapped> {
        jobs::run(self, &mut target, Plan::Command(command))
    }
}
