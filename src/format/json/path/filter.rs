//! Evaluates a JSONPath filter on the text of a value, without parsing it into a tree.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::query::{Query, Segment, Selector};
use crate::format::json::text::unquote;
use crate::format::json::walk::children;

/// `..` and the comparison of containers recurse, and read each level again.
const DEEPEST: usize = 128;
/// The most memory for a compiled regex. A repeated Unicode class takes much: `\p{L}{1,255}` is over 10 MB.
const LARGEST_LITERAL_REGEX: usize = 128 << 20;
const LARGEST_REGEX_FROM_INPUT: usize = 10 << 20;

/// The error says why the filter cannot be evaluated on a value.
type Evaluated<T> = Result<T, &'static str>;

#[derive(Debug)]
pub(crate) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Exists(Query),
    /// Holds if comparing the operands gives one of these orderings: `<=` is `[Less, Equal]`.
    Compares(Operand, &'static [Ordering], Operand),
    Matches(Operand, Pattern),
}

#[derive(Debug)]
pub(crate) enum Operand {
    /// As JSON.
    Literal(String),
    /// What a query picks, if that is one value.
    Only(Query),
    Count(Query),
    Length(Box<Operand>),
}

#[derive(Debug)]
pub(crate) enum Pattern {
    /// `None` is no regex, and matches nothing.
    Fixed(Option<Regex>),
    FromValue {
        source: Operand,
        is_anchored: bool,
    },
}

enum Value<'a> {
    Nothing,
    /// An integer is also kept exactly, since identifiers pass 2^53.
    Number(f64, Option<i128>),
    Text(Cow<'a, [u8]>),
    /// An array, an object or a literal.
    Other(&'a [u8]),
}

impl Filter {
    pub fn comparison(left: Operand, operator: &str, right: Operand) -> Self {
        use Ordering::{Equal, Greater, Less};
        let orders: &[_] = match operator {
            "<" => &[Less],
            "<=" => &[Less, Equal],
            ">" => &[Greater],
            ">=" => &[Greater, Equal],
            _ => &[Equal],
        };
        let comparison = Self::Compares(left, orders, right);
        if operator == "!=" { Self::Not(Box::new(comparison)) } else { comparison }
    }

    pub fn accepts(&self, json: &[u8]) -> Evaluated<bool> {
        let any_gives = |tests: &[Self], wanted| {
            tests.iter().try_fold(false, |found, test| Ok::<_, &str>(found || test.accepts(json)? == wanted))
        };
        Ok(match self {
            Self::Any(tests) => any_gives(tests, true)?,
            Self::All(tests) => !any_gives(tests, false)?,
            Self::Not(test) => !test.accepts(json)?,
            Self::Exists(query) => pick(query, json)?.0 > 0,
            Self::Compares(left, orders, right) => {
                order(left.value(json)?, right.value(json)?, 0)?.is_some_and(|order| orders.contains(&order))
            }
            Self::Matches(text, pattern) => {
                matches!(text.value(json)?, Value::Text(text) if pattern.matches(&text, json)?)
            }
        })
    }
}

impl Operand {
    fn value<'a>(&'a self, json: &'a [u8]) -> Evaluated<Value<'a>> {
        let number = |count: usize| Value::Number(count as f64, None);
        Ok(match self {
            Self::Literal(literal) => Value::of(literal.as_bytes()),
            Self::Only(query) => match pick(query, json)? {
                (1, only) => Value::of(only),
                _ => Value::Nothing,
            },
            Self::Count(query) => number(pick(query, json)?.0),
            Self::Length(operand) => match operand.value(json)? {
                Value::Text(text) => number(String::from_utf8_lossy(&text).chars().count()),
                Value::Other(container @ [b'[' | b'{', ..]) => number(children(container, 0).count()),
                _ => Value::Nothing,
            },
        })
    }
}

impl Pattern {
    /// `match` is anchored at both ends, and `search` is not. Returns `None` for a literal regex that is too large.
    pub fn new(source: Operand, is_anchored: bool) -> Option<Self> {
        Some(match &source {
            Operand::Literal(literal) => {
                Self::Fixed(compile(Value::of(literal.as_bytes()), is_anchored, LARGEST_LITERAL_REGEX).ok()?)
            }
            _ => Self::FromValue { source, is_anchored },
        })
    }

    fn matches(&self, text: &[u8], json: &[u8]) -> Evaluated<bool> {
        let matches = |regex: &Option<Regex>| regex.as_ref().is_some_and(|regex| regex.is_match(text));
        Ok(match self {
            Self::Fixed(regex) => matches(regex),
            Self::FromValue { source, is_anchored } => {
                matches(&compile(source.value(json)?, *is_anchored, LARGEST_REGEX_FROM_INPUT)?)
            }
        })
    }
}

/// Returns `None` for what is not a regex, which by RFC 9535 matches nothing. One that is too large is an error.
fn compile(source: Value, is_anchored: bool, max_size: usize) -> Evaluated<Option<Regex>> {
    let Value::Text(source) = source else { return Ok(None) };
    // It is parsed alone first, as `a)|(b` would close the group and lose its anchors.
    let Some(source) = str::from_utf8(&source).ok().filter(|source| syntax::parse(source).is_ok()) else {
        return Ok(None);
    };
    let (start, end) = if is_anchored { ("^", "$") } else { ("", "") };
    // In I-Regexp a dot matches neither LF nor CR, which is what `R` asks for.
    let regex = Regex::builder()
        .configure(Regex::config().nfa_size_limit(Some(max_size)))
        .build(&format!("(?R){start}(?:{source}){end}"));
    regex.map(Some).map_err(|_| "its regular expression is too large")
}

impl<'a> Value<'a> {
    fn of(json: &'a [u8]) -> Self {
        match json {
            [b'"', ..] => Self::Text(text(json)),
            [b'[' | b'{' | b't' | b'f' | b'n', ..] => Self::Other(json),
            _ => match str::from_utf8(json).map(|written| (written.parse(), written.parse().ok())) {
                Ok((Ok(number), integer)) => Self::Number(number, integer),
                _ => Self::Other(json),
            },
        }
    }
}

/// The text of a string that is given with its quotes.
fn text(string: &[u8]) -> Cow<'_, [u8]> {
    match string {
        [_, inner @ .., _] if !inner.contains(&b'\\') => inner.into(),
        _ => unquote(string).unwrap_or_default().into_owned().into_bytes().into(),
    }
}

/// Only numbers and strings have an order. Other values are equal, or have none.
fn order(left: Value, right: Value, depth: usize) -> Evaluated<Option<Ordering>> {
    Ok(match (left, right) {
        (Value::Nothing, Value::Nothing) => Some(Ordering::Equal),
        (Value::Number(_, Some(left)), Value::Number(_, Some(right))) => Some(left.cmp(&right)),
        (Value::Number(left, _), Value::Number(right, _)) => left.partial_cmp(&right),
        (Value::Text(left), Value::Text(right)) => Some(left.cmp(&right)),
        (Value::Other(left), Value::Other(right)) => are_equal(left, right, depth)?.then_some(Ordering::Equal),
        _ => None,
    })
}

fn are_equal<'a>(left: &'a [u8], right: &'a [u8], depth: usize) -> Evaluated<bool> {
    if !matches!((left, right), ([b'[', ..], [b'[', ..]) | ([b'{', ..], [b'{', ..])) {
        return Ok(left == right);
    }
    let by_place = |container: &'a [u8]| -> BTreeMap<_, _> {
        let place = |index: usize, key: Option<&'a [u8]>| key.map(text).ok_or(index);
        children(container, 0).enumerate().map(|(index, child)| (place(index, child.key), child.value)).collect()
    };
    let (left, right, depth) = (by_place(left), by_place(right), deeper(depth)?);
    left.values().zip(right.values()).try_fold(left.keys().eq(right.keys()), |so_far, (left, right)| {
        Ok(so_far && order(Value::of(left), Value::of(right), depth)? == Some(Ordering::Equal))
    })
}

fn deeper(depth: usize) -> Evaluated<usize> {
    if depth < DEEPEST { Ok(depth + 1) } else { Err("it has more than 128 levels") }
}

/// The number of values that a query picks, and one of them.
fn pick<'a>(query: &Query, json: &'a [u8]) -> Evaluated<(usize, &'a [u8])> {
    let mut picked = (0, json);
    follow(&query.0, json, 0, &mut picked).map(|()| picked)
}

fn follow<'a>(segments: &[Segment], json: &'a [u8], depth: usize, picked: &mut (usize, &'a [u8])) -> Evaluated<()> {
    let Some((segment, later)) = segments.split_first() else {
        *picked = (picked.0 + 1, json);
        return Ok(());
    };
    let (depth, values) = (deeper(depth)?, || children(json, 0).map(|child| child.value));
    let mut take = |value| follow(later, value, depth, picked);
    for selector in &segment.selectors {
        // The length is counted only where an index needs it.
        let from_start = |index: i64| if index < 0 { index + values().count() as i64 } else { index };
        match selector {
            Selector::Name(name) => name.find(json).map_or(Ok(()), &mut take),
            Selector::Any => values().try_for_each(&mut take),
            Selector::Filter(filter) => {
                values().try_for_each(|value| if filter.accepts(value)? { take(value) } else { Ok(()) })
            }
            _ if !json.starts_with(b"[") => Ok(()),
            &Selector::Index(index) => {
                usize::try_from(from_start(index)).ok().and_then(|index| values().nth(index)).map_or(Ok(()), &mut take)
            }
            &Selector::Slice { start, end, step } => {
                let (last, step) = (from_start(-1), step.unwrap_or(1));
                let (start, end) = (start.map(from_start), end.map(from_start));
                let (first, end) = match step {
                    0.. => (start.unwrap_or(0).max(0), end.unwrap_or(i64::MAX)),
                    _ => (start.unwrap_or(last).min(last), end.unwrap_or(-1)),
                };
                let is_within =
                    |index: i64| if step > 0 { first <= index && index < end } else { end < index && index <= first };
                let is_picked = |index: i64| is_within(index) && (index - first).checked_rem(step) == Some(0);
                values().zip(0..).filter(|&(_, index)| is_picked(index)).try_for_each(|(value, _)| take(value))
            }
        }?;
    }
    if segment.descends { values().try_for_each(|value| follow(segments, value, depth, picked)) } else { Ok(()) }
}
