//! Evaluates a JSONPath filter on the text of a value, without parsing it into a tree.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::name::Name;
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

/// A value that a filter looks at. Plain text is one, and the fast scanner has another that finds members by its index.
pub(crate) trait Node<'a>: Copy {
    fn text(&self) -> &'a [u8];

    /// The value of a member. If the key is repeated, the last one counts.
    fn member(&self, name: &Name) -> Option<Self>;

    fn children(&self) -> impl Iterator<Item = Self>;
}

impl<'a> Node<'a> for &'a [u8] {
    fn text(&self) -> &'a [u8] {
        self
    }

    fn member(&self, name: &Name) -> Option<Self> {
        name.find(self)
    }

    fn children(&self) -> impl Iterator<Item = Self> {
        children(self, 0).map(|child| child.value)
    }
}

#[derive(Debug)]
pub(crate) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Exists(Query),
    /// Holds if comparing the operands gives one of these orderings.
    Compares(Operand, Orderings, Operand),
    Matches(Operand, Pattern),
}

/// Which of less, equal and greater an operator accepts.
#[derive(Debug)]
pub(crate) struct Orderings([bool; 3]);

impl Orderings {
    #[inline(always)]
    fn has(&self, order: Ordering) -> bool {
        self.0[(order as i8 + 1) as usize]
    }
}

#[derive(Debug)]
pub(crate) enum Operand {
    Literal(Value<'static>),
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

#[derive(Debug)]
pub(crate) enum Value<'a> {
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
        let comparison =
            Self::Compares(left, Orderings([Less, Equal, Greater].map(|order| orders.contains(&order))), right);
        if operator == "!=" { Self::Not(Box::new(comparison)) } else { comparison }
    }

    /// It is inlined into a search, which is compiled for the processor's instruction set.
    #[inline(always)]
    pub fn accepts<'a>(&self, json: &impl Node<'a>) -> Evaluated<bool> {
        Ok(match self {
            Self::Any(tests) => any_gives(tests, json, true)?,
            Self::All(tests) => !any_gives(tests, json, false)?,
            Self::Not(test) => any_gives(std::slice::from_ref(test), json, false)?,
            Self::Exists(query) => pick(query, json)?.0 > 0,
            Self::Compares(left, orders, right) => {
                let order = match (left, right) {
                    (Operand::Only(query), Operand::Literal(literal)) => match pick(query, json)? {
                        (1, only) => order_to_literal(only, literal)?,
                        _ => None,
                    },
                    _ => order(left.value(json)?, right.value(json)?, 0)?,
                };
                order.is_some_and(|order| orders.has(order))
            }
            Self::Matches(text, pattern) => pattern.matches(text, json)?,
        })
    }
}

/// Whether any of the tests gives the `wanted` answer. The tests after the first that does are not evaluated.
#[inline(never)]
fn any_gives<'a>(tests: &[Filter], json: &impl Node<'a>, wanted: bool) -> Evaluated<bool> {
    for test in tests {
        if test.accepts(json)? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Operand {
    /// `json` is a string, a number, `true`, `false` or `null`.
    pub fn literal(json: &str) -> Self {
        Self::Literal(match Value::of(json.as_bytes()) {
            Value::Number(float, integer) => Value::Number(float, integer),
            Value::Text(text) => Value::Text(text.into_owned().into()),
            Value::Other(b"true") => Value::Other(b"true"),
            Value::Other(b"false") => Value::Other(b"false"),
            _ => Value::Other(b"null"),
        })
    }

    fn value<'a, 'b: 'a>(&'a self, json: &impl Node<'b>) -> Evaluated<Value<'a>> {
        let number = |count: usize| Value::Number(count as f64, None);
        Ok(match self {
            Self::Literal(literal) => literal.borrowed(),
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
                Self::Fixed(compile(literal.borrowed(), is_anchored, LARGEST_LITERAL_REGEX).ok()?)
            }
            _ => Self::FromValue { source, is_anchored },
        })
    }

    #[inline(never)]
    fn matches<'a>(&self, text: &Operand, json: &impl Node<'a>) -> Evaluated<bool> {
        let Value::Text(text) = text.value(json)? else { return Ok(false) };
        let matches = |regex: &Option<Regex>| regex.as_ref().is_some_and(|regex| regex.is_match(&*text));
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
    #[inline(always)]
    fn borrowed(&self) -> Value<'_> {
        match *self {
            Self::Nothing => Value::Nothing,
            Self::Number(float, integer) => Value::Number(float, integer),
            Self::Text(ref text) => Value::Text(Cow::Borrowed(text)),
            Self::Other(json) => Value::Other(json),
        }
    }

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
        [_, inner @ .., _] if inner.iter().all(|&byte| byte != b'\\') => inner.into(),
        _ => unquote(string).unwrap_or_default().into_owned().into_bytes().into(),
    }
}

/// [`order`] for the commonest comparison, which mostly needs no [`Value`] to be made.
#[inline(always)]
fn order_to_literal(json: &[u8], literal: &Value) -> Evaluated<Option<Ordering>> {
    match (json, literal) {
        ([b'"', text @ .., _], Value::Text(wanted)) if text.iter().all(|&byte| byte != b'\\') => {
            return Ok(Some(text.iter().cmp(wanted.iter())));
        }
        // A short integer is exact as a float, so it is ordered rightly even against one that is not.
        (_, Value::Number(wanted, _)) => {
            if let Some(number) = short_number(json) {
                return Ok(number.partial_cmp(wanted));
            }
        }
        _ => {}
    }
    order(Value::of(json), literal.borrowed(), 0)
}

/// Reads a number of up to 15 bytes with no exponent. Its digits and its power of ten are both exact as floats, so
/// their quotient is rounded correctly.
#[inline(always)]
fn short_number(json: &[u8]) -> Option<f64> {
    let (unsigned, sign) = json.strip_prefix(b"-").map_or((json, 1.0), |unsigned| (unsigned, -1.0));
    let (mut digits, mut scale) = (0_i64, 0_i64);
    for &byte in (1..=15).contains(&unsigned.len()).then_some(unsigned)? {
        match byte {
            b'0'..=b'9' => (digits, scale) = (10 * digits + i64::from(byte - b'0'), 10 * scale),
            b'.' => scale = 1,
            _ => return None,
        }
    }
    Some(sign * if scale == 0 { digits as f64 } else { digits as f64 / scale as f64 })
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
#[inline(always)]
fn pick<'a>(query: &Query, json: &impl Node<'a>) -> Evaluated<(usize, &'a [u8])> {
    // Most queries are only names.
    let (mut segments, mut json) = (&query.0[..], *json);
    while let [Segment { descends: false, selectors }, later @ ..] = segments
        && let [Selector::Name(name)] = &selectors[..]
    {
        let Some(member) = json.member(name) else { return Ok((0, &[])) };
        (segments, json) = (later, member);
    }
    if segments.is_empty() { Ok((1, json.text())) } else { pick_all(segments, json) }
}

fn pick_all<'a>(segments: &[Segment], json: impl Node<'a>) -> Evaluated<(usize, &'a [u8])> {
    let mut picked = (0, json.text());
    follow(segments, json, 0, &mut picked).map(|()| picked)
}

fn follow<'a, N: Node<'a>>(
    segments: &[Segment],
    json: N,
    depth: usize,
    picked: &mut (usize, &'a [u8]),
) -> Evaluated<()> {
    let Some((segment, later)) = segments.split_first() else {
        *picked = (picked.0 + 1, json.text());
        return Ok(());
    };
    let (depth, values) = (deeper(depth)?, || json.children());
    let mut take = |value| follow(later, value, depth, picked);
    for selector in &segment.selectors {
        // The length is counted only where an index needs it.
        let from_start = |index: i64| if index < 0 { index + values().count() as i64 } else { index };
        match selector {
            Selector::Name(name) => json.member(name).map_or(Ok(()), &mut take),
            Selector::Any => values().try_for_each(&mut take),
            Selector::Filter(filter) => values().try_for_each(|value| {
                if any_gives(std::slice::from_ref(filter), &value, true)? { take(value) } else { Ok(()) }
            }),
            _ if !json.text().starts_with(b"[") => Ok(()),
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
