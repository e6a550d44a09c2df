//! The options of [`Json`].

use std::sync::Arc;

use super::driver::Plan;
use super::options::{Common, at_least_one, item_options, splitter_methods};
use crate::content::Content;
use crate::error::Result;
use crate::fragment::Format;
use crate::scan::json::{JsonScanner, Path, Rules, Selection, Wrappers};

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
#[derive(Clone, Debug)]
pub struct Json {
    path: Option<Arc<Path>>,
    rules: Rules,
    common: Common,
}

impl Default for Json {
    fn default() -> Self {
        let rules = Rules { validate: true, allow_nan: false, allow_empty: false, max_depth: 1024 };
        Self { path: None, rules, common: Common::default() }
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
        self.path = Some(Arc::new(Path::parse("path", path)?));
        Ok(self)
    }

    /// Makes an item of each top-level value, even an array, unless there is a path; and allows empty input.
    #[must_use]
    pub fn multiple(mut self, multiple: bool) -> Self {
        self.rules.allow_empty = multiple;
        self
    }

    /// Accepts `NaN`, `Infinity` and `-Infinity`, as Python writes them.
    #[must_use]
    pub fn allow_nan(mut self, allow_nan: bool) -> Self {
        self.rules.allow_nan = allow_nan;
        self
    }

    /// With `false`, for trusted input, only quotes and brackets are checked.
    #[must_use]
    pub fn validate(mut self, validate: bool) -> Self {
        self.rules.validate = validate;
        self
    }

    /// Refuses deeper nesting. The default is 1,024.
    #[must_use]
    pub fn max_depth(mut self, levels: usize) -> Self {
        self.rules.max_depth = levels;
        self
    }

    item_options!();
    splitter_methods!();

    pub(super) fn prepare(&self, _: Option<&Content>) -> Result<Plan> {
        at_least_one("max_depth", self.rules.max_depth as u64)?;
        let selection = match &self.path {
            Some(path) => Selection::Path(path.clone()),
            None if self.rules.allow_empty => Selection::TopLevel,
            None => Selection::Natural,
        };
        let wrappers = if self.common.is_batched() { Wrappers::Batches } else { Wrappers::Bare };
        Plan::new(JsonScanner::new(self.common.isa()?, self.rules, selection, wrappers), Format::Json, &self.common)
    }
}
