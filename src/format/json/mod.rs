//! The options of [`Json`].

pub(crate) mod describe;
pub(crate) mod edit;
mod envelope;
mod exact;
mod fast;
pub(crate) mod join;
mod message;
pub(crate) mod minify;
mod path;
mod print;
#[cfg(feature = "record")]
pub(crate) mod records;
mod rejects;
mod resume;
pub(super) mod rules;
mod scanner;
mod select;
pub(crate) mod text;
pub(crate) mod walk;

use std::fmt;
use std::sync::Arc;

use self::path::Path;
pub use self::rejects::BadLine;
use self::rejects::{RejectSink, RejectingScanner};
use self::scanner::{JsonScanner, Rules};
use self::select::{Selection, Wrappers};
use crate::content::Content;
use crate::error::{Error, Result, message};
use crate::fragment::{Format, GapSharing, SplitOptions};
use crate::options::{Options, Table, Text, options};
use crate::split::driver::Setup;
use crate::split::options::{Common, at_least_one};
use crate::split::plan::Resumable;
use crate::split::scanner::Items;
use crate::split::{ByName, FindsItems, Scanned, SplitterOf, read_twice, scan_message, text_options};

/// Splits JSON and JSON Lines, and validates all of the input on the way.
///
/// With no path, a root array gives its elements, and anything else gives each top-level value.
///
/// ```
/// let content = r#"{"orders": [{"total": 1.10}, {"total": 2}, null]}"#.into();
/// let orders = fragmenta::Json::new().path("$.orders")?.batch(2).split(&content)?;
/// assert!(orders.iter().map(|batch| batch.to_bytes()).eq([r#"[{"total": 1.10}, {"total": 2}]"#, "[null]"]));
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub type Json = SplitterOf<JsonOptions>;

/// The options that only [`Json`] has.
#[derive(Clone, Debug)]
pub struct JsonOptions {
    path: Option<Arc<Path>>,
    rules: Rules,
    envelope: bool,
    omit: Vec<Arc<Path>>,
    rejects: Option<Rejects>,
    /// Whether the caller judges the number of bad lines, so that all of them may be bad.
    may_reject_all: bool,
}

impl FindsItems for JsonOptions {}

#[derive(Clone)]
struct Rejects(RejectSink);

impl fmt::Debug for Rejects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Rejects")
    }
}

impl Default for JsonOptions {
    fn default() -> Self {
        let rules = Rules {
            validate: true,
            allow_nan: false,
            allow_empty: false,
            multiple: false,
            allow_unmatched: false,
            is_sequence: false,
            max_depth: 1024,
        };
        Self { path: None, rules, envelope: false, omit: Vec::new(), rejects: None, may_reject_all: false }
    }
}

impl Json {
    /// One fragment for each element of a root array, or else for each top-level value.
    pub fn new() -> Self {
        Self::default()
    }

    /// Picks the items by a JSONPath (RFC 9535), applied to each top-level value. A path of names and indexes gives
    /// the elements of the array that it ends at, or else the one value there. Any other path gives its outermost
    /// matches, in document order.
    ///
    /// # Errors
    /// If the path is invalid, or cannot be followed in one pass.
    pub fn path(mut self, path: &str) -> Result<Self> {
        self.options.path = Some(Arc::new(Path::parse("path", path)?));
        Ok(self)
    }

    /// Makes an item of each top-level value, even an array, unless there is a path. It also allows empty input, and a
    /// path that starts with a filter on several top-level values.
    #[must_use]
    pub fn multiple(mut self, multiple: bool) -> Self {
        (self.options.rules.multiple, self.options.rules.allow_empty) = (multiple, multiple);
        self
    }

    /// Allows a name or an index of the path to match nothing in the whole input. Without this that is an error, since a
    /// misspelt name would otherwise leave a field unredacted.
    #[must_use]
    pub fn allow_unmatched(mut self, allow_unmatched: bool) -> Self {
        self.options.rules.allow_unmatched = allow_unmatched;
        self
    }

    /// Takes each top-level value as a line of JSON Lines. Unlike `multiple`, it still refuses a leading filter.
    #[cfg(feature = "record")]
    pub(crate) fn of_lines(self) -> Self {
        if self.options.path.is_some() { self.may_be_empty() } else { self.multiple(true) }
    }

    /// Allows empty input, and changes nothing else.
    pub(crate) fn may_be_empty(mut self) -> Self {
        self.options.rules.allow_empty = true;
        self
    }

    /// Accepts `NaN`, `Infinity` and `-Infinity`, as Python writes them.
    #[must_use]
    pub fn allow_nan(mut self, allow_nan: bool) -> Self {
        self.options.rules.allow_nan = allow_nan;
        self
    }

    /// With `false`, for trusted input, only quotes and brackets are checked.
    #[must_use]
    pub fn validate(mut self, validate: bool) -> Self {
        self.options.rules.validate = validate;
        self
    }

    /// Refuses deeper nesting. The default is 1,024.
    #[must_use]
    pub fn max_depth(mut self, levels: usize) -> Self {
        self.options.rules.max_depth = levels;
        self
    }

    /// Wraps each fragment in the whole document around the items, so that each part of a GeoJSON file is a
    /// FeatureCollection. It reads the source twice, so it refuses a reader and a feeder.
    #[must_use]
    pub fn envelope(mut self, envelope: bool) -> Self {
        self.options.envelope = envelope;
        self
    }

    /// Leaves the matches of a path out of the envelope. Each call adds one.
    ///
    /// # Errors
    /// As for [`path`](Self::path).
    pub fn omit(mut self, path: &str) -> Result<Self> {
        self.options.omit.push(Arc::new(Path::parse("omit", path)?));
        Ok(self)
    }

    /// Takes the input as JSON Lines, hands each bad line to `sink`, and goes on. The line is then a gap.
    /// The calls come in order, from any thread, and an error from one ends the split.
    #[must_use]
    pub fn rejects(mut self, sink: impl Fn(BadLine) -> Result<()> + Send + Sync + 'static) -> Self {
        self.options.rejects = Some(Rejects(Arc::new(sink)));
        self
    }

    fn selection(&self) -> Selection {
        match &self.options.path {
            Some(path) => Selection::Path(path.clone()),
            None if self.options.rules.multiple || self.options.rejects.is_some() => Selection::TopLevel,
            None => Selection::Natural,
        }
    }

    fn setup_with(&self, selection: Selection, wrappers: Wrappers, common: &Common) -> Result<Setup> {
        let (isa, is_uniform) = (common.isa()?, self.options.path.as_ref().is_none_or(|path| path.is_definite()));
        let setup = match self.options.rejects.clone() {
            None => Setup::new(JsonScanner::new(isa, self.options.rules, selection, wrappers), Format::Json, common),
            Some(Rejects(sink)) => Setup::new(
                RejectingScanner::new(isa, self.options.rules, selection, wrappers, sink)
                    .may_reject_all(self.options.may_reject_all),
                Format::Json,
                common,
            ),
        };
        Ok(Setup { is_uniform, options: self.remembered()?, ..setup? })
    }
}

impl Scanned for Json {
    #[inline]
    fn remembered(&self) -> Result<SplitOptions> {
        let leaves_data_out =
            !self.options.omit.is_empty() || self.options.path.as_ref().is_some_and(|path| path.has_filter());
        if leaves_data_out && !self.common.restorable {
            return Ok(SplitOptions { gaps: GapSharing::Nowhere, ..SplitOptions::NONE });
        }
        Ok(self.common.remembered())
    }

    fn resumable(&self) -> Option<&dyn Resumable> {
        self.can_resume().then_some(self)
    }

    fn setup(&self, content: Option<&Content>) -> Result<Setup> {
        at_least_one("max_depth", self.options.rules.max_depth as u64)?;
        if !self.options.envelope {
            if !self.options.omit.is_empty() {
                return Err(Error::option("omit", message!("needs `envelope`")));
            }
            let wrappers = if self.common.is_batched() { Wrappers::Batches } else { Wrappers::Bare };
            return self.setup_with(self.selection(), wrappers, &self.common);
        }
        if self.options.rejects.is_some() {
            return Err(Error::option("envelope", message!("cannot be combined with `rejects`")));
        }
        self.common.check()?;
        let content = content.ok_or_else(|| read_twice("envelope"))?;
        let batch = if self.common.is_batched() { self.common.batch } else { Some(1) };
        self.setup_with(self.selection(), envelope::wrappers(self, content)?, &Common { batch, ..self.common.clone() })
    }

    #[inline]
    fn scan_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        let JsonOptions { rules, envelope: false, rejects: None, .. } = self.options else { return None };
        if rules.max_depth == 0 || !self.options.omit.is_empty() {
            return None;
        }
        let isa = self.common.isa().ok()?;
        if self.options.path.is_none() && message::scan_containers(isa, rules, bytes, items).is_some() {
            return Some(());
        }
        let scanner = JsonScanner::new(isa, rules, self.selection(), Wrappers::Bare);
        scan_message(scanner.without_search(), bytes, items)
    }
}

impl Options for Json {
    fn table() -> Table<Self> {
        options!(|json: Self| {
            /// The JSONPath of the items. By default they are a root array's elements, or else each top-level value.
            path: Text [positional(), label("JSONPATH")];
            /// Make an item of every top-level value, arrays too. The input may then be empty.
            multiple: bool;
            /// Wrap each fragment in the whole document around the items.
            envelope: bool;
            /// Leave the matches of this path out of the envelope.
            omit: Text [repeated(), label("JSONPATH"), rare()];
            /// Accept a path with a name that occurs nowhere in the input, where that is otherwise an error.
            allow_unmatched: bool [rare()];
            /// Accept NaN, Infinity and -Infinity, as Python writes them.
            allow_nan: bool [rare()];
            /// Check all of the syntax. Without it, for trusted input, only quotes and brackets are checked.
            validate: bool = true [rare()];
            /// Refuse deeper nesting.
            max_depth: usize = 1024 [rare(), under("Limits")];
        })
        .and(text_options())
    }
}

impl ByName for Json {
    const SUMMARY: &str = "A JSON array's elements, JSON Lines, or the matches of a path";
    const EXAMPLES: &[&str] = &[
        "dump.json `path=$.orders` `batch=1000`",
        "map.geojson `path=$.features` `envelope` `omit=$.bbox` `max_size=50MB`",
    ];

    fn unconfigured() -> Self {
        Self::new()
    }
}
