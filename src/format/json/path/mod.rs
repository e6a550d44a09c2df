//! The part of JSONPath that can be followed in one pass.

pub(super) mod filter;
mod name;
mod query;

use std::fmt;

use self::filter::Filter;
pub(super) use self::name::Name;
use self::query::{Query, Segment, Selector};
use super::exact::tokens::string_is;
use super::fast::keys::KeyPattern;
use crate::error::{Error, Result};
use crate::simd::ones;

/// A set of steps is one word, with a bit to spare for a match.
const MOST_STEPS: usize = 63;

#[derive(Debug, Default)]
pub(crate) struct Path {
    text: String,
    pub(crate) steps: Vec<Step>,
    /// The distinct names of the steps and their filters, unless the fast scanner cannot search for them.
    pub(crate) patterns: Option<Vec<KeyPattern>>,
}

#[derive(Debug)]
pub(crate) struct Step {
    /// Whether it applies at any depth: `..`.
    pub descends: bool,
    pub test: Test,
}

#[derive(Debug)]
pub(crate) enum Test {
    /// One name, or a list such as `['a','b']`.
    Names(Vec<Name>),
    Index(u64),
    Slice {
        start: u64,
        end: u64,
        step: u64,
    },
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
    pub fn names(&self) -> &[Name] {
        if let Self::Names(names) = self { names } else { &[] }
    }

    pub fn needs_index(&self) -> bool {
        matches!(self, Self::Index(_) | Self::Slice { .. })
    }

    /// A filter gives false here, as it needs the value.
    #[inline]
    pub fn accepts(&self, place: Place) -> bool {
        match (self, place) {
            (Self::Any, _) => true,
            (Self::Names(names), Place::Key(key)) => names.iter().any(|name| string_is(key, &name.text)),
            (&Self::Index(wanted), Place::Index(index)) => index == wanted,
            (&Self::Slice { start, end, step }, Place::Index(index)) => {
                (start..end).contains(&index) && (index - start).checked_rem(step) == Some(0)
            }
            _ => false,
        }
    }
}

impl Path {
    /// `option` is the name that an error gives.
    pub fn parse(option: &str, text: &str) -> Result<Self> {
        let refuse = |problem: String| Error::option(option, format!("{text:?} {problem}"));
        let (query, looks_at_root, names) = Query::parse(text).map_err(|error| {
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
        let patterns = KeyPattern::for_names(&names).filter(|_| !steps.is_empty());
        Ok(Self { text: text.into(), steps, patterns })
    }

    pub fn has_filter(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.test, Test::Filter(_)))
    }

    /// The set of the steps for which `is_wanted` holds, as bits.
    pub fn steps_where(&self, is_wanted: impl Fn(&Step) -> bool) -> u64 {
        self.steps.iter().rev().fold(0, |bits, step| bits << 1 | u64::from(is_wanted(step)))
    }

    /// The steps of a child, given those of its container, before filters add theirs. Both are sets of bits.
    #[inline]
    pub fn steps_of_child(&self, steps: u64, place: Place) -> u64 {
        ones(steps).fold(0, |next, number| {
            let step = &self.steps[number];
            next | (u64::from(step.descends) | u64::from(step.test.accepts(place)) << 1) << number
        })
    }

    /// Whether it has only names and indexes.
    pub fn is_definite(&self) -> bool {
        self.leading_steps() == self.steps.len()
    }

    /// The number of names and indexes that the path starts with.
    pub(crate) fn leading_steps(&self) -> usize {
        let picks_one = |step: &&Step| step.test.names().len() == 1 || matches!(step.test, Test::Index(_));
        self.steps.iter().take_while(|step| !step.descends && picks_one(step)).count()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The step of a path that picks the member `name`.
pub(super) fn step_to(name: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || letter == '_';
    if name.starts_with(|first: char| !first.is_ascii_digit()) && name.chars().all(is_plain) {
        format!(".{name}")
    } else {
        format!("[{}]", serde_json::Value::from(name))
    }
}

/// The error names what cannot be followed in one pass.
fn step(Segment { descends, selectors }: Segment) -> Result<Step, &'static str> {
    let (mut names, mut others) = (Vec::new(), Vec::new());
    for selector in selectors {
        match selector {
            Selector::Name(name) => names.push(name),
            other => others.push(other),
        }
    }
    if !others.is_empty() && names.len() + others.len() > 1 {
        return Err("a list of selectors that are not all names");
    }
    let forward = |number: Option<i64>, absent, refusal| number.map_or(Ok(absent), u64::try_from).map_err(|_| refusal);
    let from_the_end = "a slice that counts from the end";
    let test = match others.pop() {
        None | Some(Selector::Name(_)) => Test::Names(names),
        Some(Selector::Index(index)) => Test::Index(forward(Some(index), 0, "a negative index")?),
        Some(Selector::Slice { start, end, step }) => Test::Slice {
            start: forward(start, 0, from_the_end)?,
            end: forward(end, u64::MAX, from_the_end)?,
            step: forward(step, 1, "a backward slice")?,
        },
        Some(Selector::Any) => Test::Any,
        Some(Selector::Filter(filter)) => Test::Filter(filter),
    };
    Ok(Step { descends, test })
}
