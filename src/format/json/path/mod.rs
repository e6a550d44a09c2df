//! The part of JSONPath that can be followed in one pass.

pub(super) mod filter;
mod name;
mod query;

use std::fmt;

use self::filter::Filter;
use self::query::{Query, Segment, Selector};
use super::exact::tokens::string_is;
use crate::error::{Error, Result};

/// A set of steps is one word, with a bit to spare for a match.
const MOST_STEPS: usize = 63;

#[derive(Debug, Default)]
pub(crate) struct Path {
    text: String,
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug)]
pub(crate) struct Step {
    /// Whether it applies at any depth: `..`.
    pub descends: bool,
    pub test: Test,
}

#[derive(Debug)]
pub(crate) enum Test {
    Name(String),
    Index(u64),
    Slice { start: u64, end: u64, step: u64 },
    Any,
    Filter(Filter),
}

/// What a value is to its container.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// With its quotes.
    Key(&'a [u8]),
    Index(u64),
}

impl Test {
    /// A filter gives false here, as it needs the value.
    #[inline]
    pub fn accepts(&self, place: Place) -> bool {
        match (self, place) {
            (Self::Any, _) => true,
            (Self::Name(name), Place::Key(key)) => string_is(key, name),
            (&Self::Index(wanted), Place::Index(index)) => index == wanted,
            (&Self::Slice { start, end, step }, Place::Index(index)) => {
                (start..end).contains(&index) && (index - start).checked_rem(step) == Some(0)
            }
            _ => false,
        }
    }
}

impl Path {
    /// The last step's filter, if there is no other and it judges the values of one level.
    pub(crate) fn last_filter(&self) -> Option<&Filter> {
        let (Step { test: Test::Filter(filter), descends: false, .. }, before) = self.steps.split_last()? else {
            return None;
        };
        before.iter().all(|step| !step.descends && !matches!(step.test, Test::Filter(_))).then_some(filter)
    }

    /// `option` is the name that an error gives.
    pub fn parse(option: &str, text: &str) -> Result<Self> {
        let refuse = |problem: String| Error::option(option, format!("{text:?} {problem}"));
        let (query, looks_at_root) = Query::parse(text).map_err(|error| {
            refuse(format!("is not a JSONPath: {error}"))
                .with_hint("a path looks like $.orders, $.*.items[0] or $['odd key']")
        })?;
        let steps: Result<Vec<_>, _> = if looks_at_root {
            Err("a filter that looks at the root")
        } else {
            query.0.into_iter().map(step).collect()
        };
        let steps = steps.map_err(|what| refuse(format!("has {what}, which is unsupported")))?;
        if steps.len() > MOST_STEPS {
            return Err(refuse(format!("has more than {MOST_STEPS} steps")));
        }
        Ok(Self { text: text.into(), steps })
    }

    pub fn has_filter(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.test, Test::Filter(_)))
    }

    /// Whether it has only names and indexes.
    pub fn is_definite(&self) -> bool {
        self.leading_steps() == self.steps.len()
    }

    /// The number of names and indexes that the path starts with.
    pub(crate) fn leading_steps(&self) -> usize {
        self.steps
            .iter()
            .take_while(|step| !step.descends && matches!(step.test, Test::Name(_) | Test::Index(_)))
            .count()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The error names what cannot be followed in one pass.
fn step(Segment { descends, selectors }: Segment) -> Result<Step, &'static str> {
    let [selector] = selectors.try_into().map_err(|_| "a list of selectors")?;
    let forward = |number: Option<i64>, absent, refusal| number.map_or(Ok(absent), u64::try_from).map_err(|_| refusal);
    let from_the_end = "a slice that counts from the end";
    let test = match selector {
        Selector::Name(name) => Test::Name(name.text),
        Selector::Index(index) => Test::Index(forward(Some(index), 0, "a negative index")?),
        Selector::Slice { start, end, step } => Test::Slice {
            start: forward(start, 0, from_the_end)?,
            end: forward(end, u64::MAX, from_the_end)?,
            step: forward(step, 1, "a backward slice")?,
        },
        Selector::Any => Test::Any,
        Selector::Filter(filter) => Test::Filter(filter),
    };
    Ok(Step { descends, test })
}
