//! RecordPath, NiFi's language for picking and computing values from a record.

mod call;
mod dates;
mod evaluate;
mod functions;
mod markup;
mod parse;
mod settings;
mod zones;

use std::ops::RangeInclusive;

use self::call::Function;
pub(super) use self::evaluate::Evaluator;
use self::settings::Setting;
use crate::error::Result;
use crate::value::{Value, Wanted, json};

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
    Call(&'static Function, Vec<Argument>),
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

    /// Adds the record's own fields that the path can look at.
    pub(super) fn want(&self, wanted: &mut Wanted) {
        self.expression.want(true, wanted);
    }

    /// The names, if the path is nothing but a chain of them.
    pub(super) fn names(&self) -> Option<Vec<String>> {
        let Expression::Path(path) = &self.expression else { return None };
        path.steps.iter().map(|step| if let Step::Child(name) = step { Some(name.clone()) } else { None }).collect()
    }

    /// A path within the expression that has no bit in `matched`.
    pub(super) fn unmatched(&self, matched: u64) -> Option<&str> {
        self.required.get(matched.trailing_ones() as usize).map(String::as_str)
    }
}

impl Expression {
    /// `at_root` says whether a relative path may start from the record itself.
    fn want(&self, at_root: bool, wanted: &mut Wanted) {
        match self {
            Self::Literal(_) => {}
            Self::Compare(sides, _) => sides.iter().for_each(|side| side.want(at_root, wanted)),
            Self::Call(_, arguments) => arguments.iter().for_each(|argument| argument.expression.want(at_root, wanted)),
            Self::Path(path) => {
                match path.steps.first() {
                    _ if !at_root && !path.is_absolute => {}
                    Some(Step::Child(name)) => wanted.add(name),
                    _ => *wanted = Wanted::All,
                }
                for step in &path.steps {
                    match step {
                        Step::Parent => *wanted = Wanted::All,
                        Step::Predicate(test) => test.want(false, wanted),
                        _ => {}
                    }
                }
            }
        }
    }
}
