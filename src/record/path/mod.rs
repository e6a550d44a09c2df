//! RecordPath, NiFi's language for picking and computing values from a record.

mod call;
mod dates;
mod evaluate;
mod functions;
mod markup;
mod needs;
mod parse;
mod settings;
mod zones;

use std::ops::RangeInclusive;

use self::call::Function;
pub(super) use self::evaluate::{Evaluator, Subject, is_true};
use self::settings::Setting;
use crate::error::Result;
use crate::value::{Value, json};

/// A compiled RecordPath. A bare name is short for `/name`.
///
/// ```
/// let day = fragmenta::record::RecordPath::new("substringBefore(/time, 'T')")?;
/// assert_eq!(day.evaluate(r#"{"time": "2024-09-03T11:52:24Z"}"#)?, [r#""2024-09-03""#]);
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RecordPath {
    expression: Expression,
    /// The text of each path that some record has to match. Those of one `coalesce` count as one.
    required: Vec<String>,
}

#[derive(Clone, Debug)]
enum Expression {
    Literal(Value<'static>),
    Path(Path),
    Compare(Box<[Expression; 2]>, Operator),
    /// `and` or `or`, of two or more tests.
    Logic(Box<Logic>),
    Call(&'static Function, Vec<Argument>),
}

#[derive(Clone, Debug)]
struct Logic {
    /// The value of a test that settles the whole: true for `or`, and false for `and`.
    settling: bool,
    tests: Vec<Expression>,
    /// The bits of the required paths in the tests.
    bits: u64,
}

#[derive(Clone, Debug)]
struct Argument {
    expression: Expression,
    /// A literal regex, date pattern or the like, made ready once.
    setting: Option<Setting>,
}

#[derive(Clone, Debug)]
struct Path {
    is_absolute: bool,
    steps: Vec<Step>,
    /// Its bit among those that are required, or 0.
    bit: u64,
}

#[derive(Clone, Debug)]
enum Step {
    Parent,
    Child(String),
    Children,
    /// `None` is `//*`.
    Descendants(Option<String>),
    Keys(Vec<String>),
    Indexes(Vec<RangeInclusive<i64>>),
    Elements,
    Predicate(Expression),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl RecordPath {
    /// Compiles an expression.
    ///
    /// # Errors
    /// If it is not a RecordPath. The message points at the place.
    pub fn new(expression: &str) -> Result<Self> {
        parse::compile(expression)
    }

    /// The values that the path gives for a record, which is JSON text as they are. For trying a path out.
    ///
    /// # Errors
    /// If `record` is not JSON, or a function cannot take the value that it is given.
    pub fn evaluate(&self, record: &str) -> Result<Vec<String>> {
        let record = json::parse(record)?;
        let values = Evaluator::new(&record, false).values(self)?;
        Ok(values.iter().map(|value| json::to_text(value)).collect())
    }

    /// The names, if the path is nothing but a chain of them.
    pub(super) fn names(&self) -> Option<Vec<String>> {
        let Expression::Path(path) = &self.expression else { return None };
        path.steps.iter().map(|step| if let Step::Child(name) = step { Some(name.clone()) } else { None }).collect()
    }

    /// The paths within the expression that have no bit in `matched`.
    pub(super) fn unmatched(&self, matched: u64) -> impl Iterator<Item = &str> {
        self.required.iter().enumerate().filter(move |(bit, _)| matched >> bit & 1 == 0).map(|(_, path)| &**path)
    }

    #[inline]
    pub(super) fn is_matched(&self, matched: u64) -> bool {
        matched.trailing_ones() as usize >= self.required.len()
    }
}
