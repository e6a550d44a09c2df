//! Evaluates compiled paths on one record.

use std::borrow::Cow;
use std::cmp::Ordering;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use smallvec::{SmallVec, smallvec};

use super::{Expression, Logic, Operator, Path, RecordPath, Step};
use crate::error::Result;
use crate::value::number::{Decimal, Number};
use crate::value::parents::Parent;
use crate::value::tape::{Syntax, Tape};
use crate::value::{SOLE_FIELD, Value, bad_record, number};

static NULL: Value = Value::Null;

/// A value that an expression gives: a part of the record, or one that was computed.
pub(in crate::record) type Given<'r> = Cow<'r, Value<'r>>;

/// What an expression gives, which is mostly one value.
pub(in crate::record) type Values<'r> = SmallVec<[Given<'r>; 1]>;

/// Places in [`Evaluator::nodes`].
pub(super) type Nodes = SmallVec<[usize; 2]>;

/// A place in the record that a step has reached.
#[derive(Clone, Copy)]
pub(super) struct Node<'r> {
    /// `None` for a child or a key that is not there.
    pub value: Option<&'r Value<'r>>,
    /// An array's elements have the array's name and parent.
    pub name: Option<&'r str>,
    parent: Option<usize>,
}

/// The nodes that absolute and relative paths start from.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    pub root: usize,
    pub current: usize,
}

/// A record as paths see it.
#[derive(Clone, Copy)]
pub(in crate::record) struct Subject<'r> {
    pub record: &'r Value<'r>,
    /// The tape that it was read from, which knows its name and its source.
    pub tape: &'r Tape,
    /// What encloses it, the nearest first.
    pub parents: &'r [Parent],
}

pub(in crate::record) struct Evaluator<'r> {
    pub(super) nodes: SmallVec<[Node<'r>; 4]>,
    /// XML cannot tell one element from a list of one.
    singles_are_lists: bool,
    /// The record and its parents with the tapes that they were read from, if any.
    pub(super) subject: Option<Subject<'r>>,
    /// The bits of the required paths that have found something.
    pub matched: u64,
}

impl<'r> Evaluator<'r> {
    pub fn new(record: &'r Value<'r>, singles_are_lists: bool) -> Self {
        let mut nodes = SmallVec::new();
        nodes.push(Node { value: Some(record), name: None, parent: None });
        Self { nodes, singles_are_lists, subject: None, matched: 0 }
    }

    /// `matched` has the bits of the paths that earlier records have matched.
    pub fn of(subject: Subject<'r>, matched: u64) -> Self {
        let Subject { record, tape, parents } = subject;
        let mut evaluator =
            Self { subject: Some(subject), matched, ..Self::new(record, tape.syntax == Syntax::Elements) };
        evaluator.nodes[0].name = tape.name.and_then(|name| str::from_utf8(tape.slice(name)).ok());
        for (below, Parent { name, fields, .. }) in parents.iter().enumerate() {
            let parent = evaluator.add(Node { value: Some(fields), name: name.as_deref(), parent: None });
            evaluator.nodes[below].parent = Some(parent);
        }
        evaluator
    }

    pub fn values(&mut self, path: &'r RecordPath) -> Result<Values<'r>> {
        self.evaluate(&path.expression, Scope::default())
    }

    pub(super) fn evaluate(&mut self, expression: &'r Expression, scope: Scope) -> Result<Values<'r>> {
        Ok(match expression {
            Expression::Literal(value) => smallvec![Cow::Borrowed(value)],
            Expression::Path(path) => {
                let nodes = self.select(path, scope)?;
                nodes.into_iter().map(|node| Cow::Borrowed(self.nodes[node].value.unwrap_or(&NULL).written())).collect()
            }
            Expression::Call(function, arguments) => function.call(self, arguments, scope)?,
            Expression::Logic(logic) => smallvec![Cow::Owned(Value::Bool(self.holds(logic, scope)?))],
            Expression::Compare(sides, operator) => {
                let left = self.evaluate(&sides[0], scope)?;
                let right = match self.singles_are_lists {
                    true => self.evaluate(&sides[1], scope)?,
                    false => smallvec![self.first(&sides[1], scope)?],
                };
                let (left, right) = (self.contents(left), self.contents(right));
                let holds = right.iter().any(|right| left.iter().any(|left| operator.holds(left, right)));
                smallvec![Cow::Owned(Value::Bool(holds))]
            }
        })
    }

    fn holds(&mut self, logic: &'r Logic, scope: Scope) -> Result<bool> {
        let mut tests = logic.tests.iter();
        while let Some(test) = tests.next() {
            if is_true(&self.evaluate(test, scope)?)? == logic.settling {
                // The other tests have no say, but their paths must not seem to be typos for lack of a try.
                if self.matched & logic.bits != logic.bits {
                    tests.for_each(|test| drop(self.evaluate(test, scope)));
                }
                return Ok(logic.settling);
            }
        }
        Ok(!logic.settling)
    }

    /// The values for a comparison or a function of text. In XML they must not depend on whether an element happens to
    /// repeat or to have attributes in this record, so `/t = 'a'` holds for `<t lang="en">a</t><t>b</t>` too.
    #[inline]
    pub(super) fn contents(&self, values: Values<'r>) -> Values<'r> {
        if !self.singles_are_lists {
            return values;
        }
        let mut contents = Values::new();
        for value in values {
            match value {
                Cow::Borrowed(Value::Array(repeated)) => {
                    contents.extend(repeated.iter().map(|element| self.content(Cow::Borrowed(element))));
                }
                single => contents.push(self.content(single)),
            }
        }
        contents
    }

    /// The text of an XML element that has attributes. Any other value stays as it is.
    pub(super) fn content(&self, value: Given<'r>) -> Given<'r> {
        match value {
            Cow::Borrowed(element) if self.singles_are_lists => {
                Cow::Borrowed(element.written().field(SOLE_FIELD).unwrap_or(element).written())
            }
            other => other,
        }
    }

    /// The first value that is not null, or else null.
    pub(super) fn first(&mut self, expression: &'r Expression, scope: Scope) -> Result<Given<'r>> {
        if let Expression::Literal(value) = expression {
            return Ok(Cow::Borrowed(value));
        }
        Ok(self.evaluate(expression, scope)?.into_iter().find(|value| !value.is_null()).unwrap_or_default())
    }

    pub(super) fn select(&mut self, path: &'r Path, scope: Scope) -> Result<Nodes> {
        let mut reached: Nodes = smallvec![if path.is_absolute { scope.root } else { scope.current }];
        for step in &path.steps {
            let mut next = Nodes::new();
            for node in reached {
                self.step(step, Scope { current: node, ..scope }, &mut next)?;
            }
            // Many ways lead to one parent or descendant, and repeated steps would multiply them.
            if matches!(step, Step::Parent | Step::Descendants(_)) {
                let mut seen = foldhash::HashSet::default();
                next.retain(|&mut node| seen.insert(self.nodes[node].value.map(std::ptr::from_ref)));
            }
            reached = next;
        }
        if reached.iter().any(|&node| self.nodes[node].value.is_some()) {
            self.matched |= path.bit;
        }
        Ok(if self.singles_are_lists && (reached.len() > 1 || path.is_plural()) {
            self.each_element(reached)
        } else {
            reached
        })
    }

    /// In XML, puts the elements that repeat in the place of their lists, so that a result is never a list of lists.
    pub(super) fn each_element(&mut self, nodes: Nodes) -> Nodes {
        if self.singles_are_lists { nodes.into_iter().flat_map(|node| self.spread(node)).collect() } else { nodes }
    }

    fn add(&mut self, node: Node<'r>) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn child(&mut self, parent: usize, name: &'r str, value: Option<&'r Value<'r>>) -> usize {
        self.add(Node { value, name: Some(name), parent: Some(parent) })
    }

    fn step(&mut self, step: &'r Step, scope: Scope, out: &mut Nodes) -> Result<()> {
        let (at, node) = (scope.current, self.nodes[scope.current]);
        let value = node.value.unwrap_or(&NULL);
        let elements = match value {
            Value::Array(items) => &items[..],
            _ if self.singles_are_lists && node.value.is_some() => std::slice::from_ref(value),
            _ => &[],
        };
        match step {
            Step::Parent => out.extend(node.parent),
            // An element that repeats is no array in its document, so a step goes into each.
            Step::Child(_) | Step::Children | Step::Keys(_) | Step::Predicate(_)
                if self.singles_are_lists && matches!(value, Value::Array(_)) =>
            {
                for current in self.spread(at) {
                    self.step(step, Scope { current, ..scope }, out)?;
                }
            }
            // An element's text is its `value` in the records where it has attributes, so that name works in all.
            Step::Child(name) if self.singles_are_lists && name == SOLE_FIELD && matches!(value, Value::Text(_)) => {
                out.push(self.child(at, name, Some(value)));
            }
            Step::Child(name) => out.push(self.child(at, name, value.field(name))),
            Step::Keys(names) => out.extend(names.iter().map(|name| self.child(at, name, value.field(name)))),
            Step::Elements if !elements.is_empty() => {
                out.extend(elements.iter().map(|item| self.add(Node { value: Some(item), ..node })));
            }
            Step::Children | Step::Elements => {
                if let Value::Record(fields) = value.parts() {
                    out.extend(fields.iter().map(|(name, value)| self.child(at, name, Some(value))));
                }
            }
            Step::Indexes(ranges) => {
                let len = elements.len() as i64;
                let from_start = |index: i64| if index < 0 { index + len } else { index };
                for range in ranges {
                    let indexes = from_start(*range.start()).max(0)..=from_start(*range.end()).min(len - 1);
                    out.extend(indexes.map(|index| self.add(Node { value: Some(&elements[index as usize]), ..node })));
                }
            }
            Step::Descendants(name) => self.descend(at, name.as_deref(), out),
            Step::Predicate(test) => {
                if self.evaluate(test, scope)?.iter().any(|verdict| **verdict == Value::Bool(true)) {
                    out.push(at);
                }
            }
        }
        Ok(())
    }

    /// The elements of an array, or else the node itself.
    pub(super) fn spread(&mut self, at: usize) -> Nodes {
        let node = self.nodes[at];
        let Some(Value::Array(items)) = node.value else { return smallvec![at] };
        items.iter().map(|item| self.add(Node { value: Some(item), ..node })).collect()
    }

    fn descend(&mut self, at: usize, wanted: Option<&str>, out: &mut Nodes) {
        match self.nodes[at].value.map(Value::parts) {
            Some(Value::Array(_)) => self.spread(at).into_iter().for_each(|element| self.descend(element, wanted, out)),
            Some(Value::Record(fields)) => {
                for (name, value) in fields {
                    let child = self.child(at, name, Some(value));
                    out.extend(wanted.is_none_or(|wanted| wanted == name).then_some(child));
                    self.descend(child, wanted, out);
                }
            }
            _ => {}
        }
    }
}

/// Whether any of a test's values is true. The text of CSV and XML may spell it, and null is false.
pub(in crate::record) fn is_true(values: &[Cow<Value>]) -> Result<bool> {
    values.iter().try_fold(false, |any, value| match &**value {
        Value::Bool(truth) => Ok(any || *truth),
        Value::Null => Ok(any),
        Value::Text(text) if text.eq_ignore_ascii_case("true") => Ok(true),
        Value::Text(text) if text.eq_ignore_ascii_case("false") => Ok(any),
        other => Err(bad_record(format!("a test gives {}, which is neither true nor false", other.shown()))
            .with_hint("compare it, as in /state = 'NY' or count(/items[*]) > 0")),
    })
}

impl Operator {
    fn holds(self, left: &Value, right: &Value) -> bool {
        if left.is_null() || right.is_null() {
            return false;
        }
        match self {
            Self::Equal => equal(left, right),
            Self::NotEqual => !equal(left, right),
            Self::Less => order(left, right).is_some_and(Ordering::is_lt),
            Self::LessOrEqual => order(left, right).is_some_and(Ordering::is_le),
            Self::Greater => order(left, right).is_some_and(Ordering::is_gt),
            Self::GreaterOrEqual => order(left, right).is_some_and(Ordering::is_ge),
        }
    }
}

fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(number), Value::Text(text)) | (Value::Text(text), Value::Number(number)) => {
            // `19.90` is an amount, and `02134` a code that only looks like a number.
            let is_amount = text.contains('.') && Number::parse(text.as_bytes()).is_some();
            number == text
                || number::canonical(number) == if is_amount { number::canonical(text) } else { text.clone() }
        }
        (Value::Text(_), _) | (_, Value::Text(_)) => left.text() == right.text(),
        _ => left.canonical() == right.canonical(),
    }
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Instant(left), Value::Instant(right)) => Some(left.cmp(right)),
        _ => match [left, right].map(to_short_number) {
            [Some(left), Some(right)] => left.partial_cmp(&right),
            _ => match [left, right].map(to_utc_clock) {
                [Some(left), Some(right)] => Some(left.cmp(&right)),
                _ => Some(to_decimal(left)?.compare(&to_decimal(right)?)),
            },
        },
    }
}

/// What a clock in UTC shows at a date, or at text in ISO 8601, which is in UTC unless it has an offset.
pub(super) fn to_utc_clock(value: &Value) -> Option<DateTime> {
    match value {
        Value::Instant(instant) => Some(TimeZone::UTC.to_datetime(*instant)),
        // Without its hyphens, a date is a number. The customary 9999-12-31 is past the last `Timestamp`.
        Value::Text(text) if text.as_bytes().get(4) == Some(&b'-') => text
            .parse()
            .map(|instant| TimeZone::UTC.to_datetime(instant))
            .or_else(|_| text.trim_end_matches('Z').parse())
            .ok(),
        _ => None,
    }
}

/// A number of up to 15 digits. Doubles keep those apart and in order.
fn to_short_number(value: &Value) -> Option<f64> {
    let (Value::Number(text) | Value::Text(text)) = value else { return None };
    (text.len() <= 15 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-')))
        .then(|| text.parse().ok())?
}

/// Numeric text counts, and a date is its milliseconds since 1970.
pub(super) fn to_decimal(value: &Value) -> Option<Decimal> {
    match value {
        Value::Number(text) | Value::Text(text) => Decimal::parse(text),
        Value::Instant(instant) => Decimal::parse(&instant.as_millisecond().to_string()),
        _ => None,
    }
}
