//! The grammar of RFC 9535 JSONPath. A query that parses is also well-typed.

use super::filter::{Filter, Operand, Pattern};
use super::name::Name;
use crate::format::json::exact::tokens::{Scalar, classify_scalar};

/// Parsing and evaluating both recurse.
const MOST_NESTED: usize = 64;
/// The largest integer that every JSON reader holds exactly.
const LARGEST_INDEX: u64 = (1 << 53) - 1;

/// The segments after `$` or `@`.
#[derive(Debug)]
pub(crate) struct Query(pub Vec<Segment>);

#[derive(Debug)]
pub(crate) struct Segment {
    /// Whether it applies at any depth: `..`.
    pub descends: bool,
    pub selectors: Vec<Selector>,
}

#[derive(Debug)]
pub(crate) enum Selector {
    Name(Name),
    Index(i64),
    Slice { start: Option<i64>, end: Option<i64>, step: Option<i64> },
    Any,
    Filter(Filter),
}

impl Query {
    /// Returns the query, whether a filter in it looks at the root, and its distinct names.
    /// The error says what was expected, and where.
    pub fn parse(text: &str) -> Result<(Self, bool, Vec<String>), String> {
        let mut parser = Parser { rest: text, depth: 0, looks_at_root: false, names: Vec::new() };
        let query = parser.expect("$", "'$', which every path starts with,").and_then(|()| parser.segments());
        match query.and_then(|query| if parser.rest.is_empty() { Ok(query) } else { Err("'.' or '['") }) {
            Ok(query) => Ok((query, parser.looks_at_root, parser.names)),
            Err(wanted) if parser.rest.is_empty() => Err(format!("expected {wanted} at the end")),
            Err(wanted) => Err(format!("expected {wanted} at {:?}", parser.rest)),
        }
    }

    /// Whether it has only names and indexes, and so picks one value at most.
    fn is_singular(&self) -> bool {
        let is_singular = |selectors: &[Selector]| matches!(selectors, [Selector::Name(_) | Selector::Index(_)]);
        self.0.iter().all(|segment| !segment.descends && is_singular(&segment.selectors))
    }
}

/// The error is what was expected.
type Parsed<T> = Result<T, &'static str>;

/// A query, a literal or a function call, before it is known whether an operator follows.
enum Term {
    Query(Query),
    Value(Operand),
    Test(Filter),
}

impl Term {
    fn into_value(self) -> Parsed<Operand> {
        match self {
            Self::Query(query) if query.is_singular() => Ok(Operand::Only(query)),
            Self::Value(operand) => Ok(operand),
            _ => Err("a single value to end"),
        }
    }

    fn into_test(self) -> Parsed<Filter> {
        match self {
            Self::Query(query) => Ok(Filter::Exists(query)),
            Self::Test(test) => Ok(test),
            Self::Value(_) => Err("a comparison"),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    looks_at_root: bool,
    names: Vec<String>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, word: &str, wanted: &'static str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { Err(wanted) }
    }

    /// The letters that come next, as far as they fit.
    fn peek(&self, fits: impl Fn(char) -> bool) -> &'a str {
        &self.rest[..self.rest.find(|letter| !fits(letter)).unwrap_or(self.rest.len())]
    }

    fn spaced(&mut self) -> &mut Self {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
        self
    }

    /// One or more of something, with whitespace allowed around each.
    fn list<T>(&mut self, separator: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self.spaced())?];
        while self.spaced().eat(separator) {
            items.push(item(self.spaced())?);
        }
        Ok(items)
    }

    fn segments(&mut self) -> Parsed<Query> {
        let mut segments = Vec::new();
        loop {
            let before = self.rest;
            let descends = self.spaced().eat("..");
            let selectors = if self.eat("[") {
                let selectors = self.list(",", Self::selector)?;
                self.expect("]", "']'").map(|()| selectors)?
            } else if descends || self.eat(".") {
                vec![self.shorthand()?]
            } else {
                self.rest = before;
                return Ok(Query(segments));
            };
            segments.push(Segment { descends, selectors });
        }
    }

    fn name(&mut self, text: String) -> Selector {
        let number = self.names.iter().position(|known| *known == text).unwrap_or(self.names.len());
        if number == self.names.len() {
            self.names.push(text.clone());
        }
        Selector::Name(Name::new(text, number))
    }

    fn shorthand(&mut self) -> Parsed<Selector> {
        let name = self.peek(|letter| letter.is_ascii_alphanumeric() || letter == '_' || !letter.is_ascii());
        if name.starts_with(|first: char| !first.is_ascii_digit()) && self.eat(name) {
            return Ok(self.name(name.into()));
        }
        self.expect("*", "a name or '*'").map(|()| Selector::Any)
    }

    fn selector(&mut self) -> Parsed<Selector> {
        if self.eat("*") {
            return Ok(Selector::Any);
        } else if self.eat("?") {
            return self.filter().map(Selector::Filter);
        } else if self.rest.starts_with(['\'', '"']) {
            return self.string().map(|name| self.name(name));
        }
        let start = self.integer()?;
        if !self.spaced().eat(":") {
            return start.map(Selector::Index).ok_or("a name in quotes, an index, a slice, '*' or '?'");
        }
        let end = self.spaced().integer()?;
        let step = if self.spaced().eat(":") { self.spaced().integer()? } else { None };
        Ok(Selector::Slice { start, end, step })
    }

    fn integer(&mut self) -> Parsed<Option<i64>> {
        let written = self.peek(|letter| letter.is_ascii_digit() || letter == '-');
        match written.parse::<i64>() {
            _ if written.is_empty() => Ok(None),
            Ok(number)
                if number.unsigned_abs() <= LARGEST_INDEX && number.to_string() == written && self.eat(written) =>
            {
                Ok(Some(number))
            }
            _ => Err("an integer below 2^53, with no leading zero"),
        }
    }

    /// It has JSON's escapes, but may be in single quotes, and may not have half a surrogate pair.
    fn string(&mut self) -> Parsed<String> {
        const WANTED: &str = "a string with valid escapes and its closing quote";
        let (mut letters, mut json) = (self.rest.chars(), String::from('"'));
        let quote = letters.next();
        loop {
            match letters.next().ok_or(WANTED)? {
                letter if Some(letter) == quote => break,
                '"' => json.push_str("\\\""),
                '\\' => match letters.next().ok_or(WANTED)? {
                    other @ ('\'' | '"') if Some(other) != quote => return Err(WANTED),
                    '\'' => json.push('\''),
                    escaped => json.extend(['\\', escaped]),
                },
                letter => json.push(letter),
            }
        }
        let text = serde_json::from_str(&(json + "\"")).map_err(|_| WANTED)?;
        self.rest = letters.as_str();
        Ok(text)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        let parsed = if self.depth > MOST_NESTED { Err("no more than 64 nested brackets") } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    fn filter(&mut self) -> Parsed<Filter> {
        fn joined(mut tests: Vec<Filter>, join: fn(Vec<Filter>) -> Filter) -> Filter {
            if tests.len() == 1 { tests.remove(0) } else { join(tests) }
        }
        let conjunction = |parser: &mut Self| Ok(joined(parser.list("&&", Self::test)?, Filter::All));
        self.nested(|parser| Ok(joined(parser.list("||", conjunction)?, Filter::Any)))
    }

    fn test(&mut self) -> Parsed<Filter> {
        let is_negated = self.eat("!");
        let test = if self.spaced().eat("(") {
            let inner = self.filter()?;
            self.expect(")", "')'").map(|()| inner)?
        } else {
            let left = self.term()?;
            let operator =
                ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|word| !is_negated && self.spaced().eat(word));
            match operator {
                Some(operator) => Filter::comparison(left.into_value()?, operator, self.spaced().term()?.into_value()?),
                None => left.into_test()?,
            }
        };
        Ok(if is_negated { Filter::Not(Box::new(test)) } else { test })
    }

    fn term(&mut self) -> Parsed<Term> {
        self.looks_at_root |= self.rest.starts_with('$');
        if self.eat("@") || self.eat("$") {
            return self.segments().map(Term::Query);
        }
        let word = self.peek(|letter| letter.is_ascii_alphanumeric() || "_+-.".contains(letter));
        let literal = if self.rest.starts_with(['\'', '"']) {
            serde_json::Value::from(self.string()?).to_string()
        } else if self.eat(&format!("{word}(")) {
            let call =
                self.nested(|parser| parser.list(",", Self::term)).and_then(|arguments| call(word, arguments))?;
            return self.expect(")", "')'").map(|()| call);
        } else if classify_scalar(word.as_bytes(), false) == Scalar::Valid && self.eat(word) {
            word.into()
        } else {
            return Err("'@', a literal or a function");
        };
        Ok(Term::Value(Operand::literal(&literal)))
    }
}

fn call(function: &str, mut arguments: Vec<Term>) -> Parsed<Term> {
    Ok(match (function, arguments.pop(), arguments.pop(), arguments.is_empty()) {
        ("length", Some(value), None, _) => Term::Value(Operand::Length(Box::new(value.into_value()?))),
        ("count", Some(Term::Query(query)), None, _) => Term::Value(Operand::Count(query)),
        ("value", Some(Term::Query(query)), None, _) => Term::Value(Operand::Only(query)),
        ("match" | "search", Some(pattern), Some(text), true) => {
            let pattern = Pattern::new(pattern.into_value()?, function == "match");
            let pattern = pattern.ok_or("a regular expression that compiles to at most 128 MiB to end")?;
            Term::Test(Filter::Matches(text.into_value()?, pattern))
        }
        _ => return Err("length(value), count(query), value(query), match(text, regex) or search(text, regex) to end"),
    })
}
