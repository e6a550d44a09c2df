//! Compiles a RecordPath. An error shows the expression with a mark under the place.

use std::fmt::Display;

use super::settings::Setting;
use super::{Argument, Expression, Logic, Operator, Path, RecordPath, Step, functions};
use crate::error::{Error, ErrorKind, Result};
use crate::value::Value;
use crate::value::number::Decimal;

const MAX_NESTING: usize = 50;
/// These end a name that has no quotes.
const PUNCTUATION: &str = "/[]()'\",=<>!*";
const OPERATORS: [(&str, Operator); 6] = [
    ("!=", Operator::NotEqual),
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
];

pub(super) fn compile(text: &str) -> Result<RecordPath> {
    let name = text.trim();
    if !name.is_empty() && ![".", ".."].contains(&name) && !name.contains(|c| PUNCTUATION.contains(c)) {
        let path = Path { is_absolute: true, steps: vec![Step::Child(name.into())], bit: 1 };
        return Ok(RecordPath { expression: Expression::Path(path), required: vec![format!("/{name}")] });
    }
    let mut parser = Parser { text, at: 0, nesting: 0, required: Vec::new(), requirement: Requirement::Each };
    let expression = parser.expression()?;
    if !parser.rest().is_empty() {
        let error = parser.error(parser.at, "expected an operator or the end");
        return Err(error.with_hint("a name with spaces or punctuation goes in quotes, as in /'unit price'"));
    }
    Ok(RecordPath { expression, required: parser.required })
}

/// Whether the paths that are being read must match some record.
#[derive(Clone, Copy)]
enum Requirement {
    Each,
    /// One of those that share this place in `required`.
    Any(usize),
    None,
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    nesting: usize,
    required: Vec<String>,
    requirement: Requirement,
}

impl<'a> Parser<'a> {
    fn error(&self, at: usize, problem: impl Display) -> Error {
        let column = self.text[..at].chars().count();
        let message = format!("{problem}, at character {} of the path\n  {}\n  {:column$}^", column + 1, self.text, "");
        Error::new(ErrorKind::InvalidOption, message)
    }

    /// The text from the next token on.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token);
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    fn expect(&mut self, token: &str, expected: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.error(self.at, format_args!("expected {expected}"))) }
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let word = &rest[..rest.find(|c| !belongs(c)).unwrap_or(rest.len())];
        self.at += word.len();
        word
    }

    fn word(&mut self) -> &'a str {
        self.take_while(|c| !c.is_whitespace() && !PUNCTUATION.contains(c))
    }

    /// A quoted string, if one is next. A backslash that escapes nothing stays, for regexes.
    fn string(&mut self) -> Result<Option<String>> {
        let mut characters = self.rest().chars();
        let Some(quote @ ('\'' | '"')) = characters.next() else { return Ok(None) };
        let mut string = String::new();
        loop {
            match characters.next().ok_or_else(|| self.error(self.at, "this quote is never closed"))? {
                '\\' => match characters.next() {
                    Some('n') => string.push('\n'),
                    Some('r') => string.push('\r'),
                    Some('t') => string.push('\t'),
                    Some(escaped @ ('\\' | '\'' | '"')) => string.push(escaped),
                    other => string.extend(Some('\\').into_iter().chain(other)),
                },
                character if character == quote => break,
                character => string.push(character),
            }
        }
        self.at = self.text.len() - characters.as_str().len();
        Ok(Some(string))
    }

    fn expression(&mut self) -> Result<Expression> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(self.error(self.at, format_args!("more than {MAX_NESTING} levels of brackets")));
        }
        let expression = self.logic("or", |parser| parser.logic("and", Self::comparison))?;
        self.nesting -= 1;
        Ok(expression)
    }

    /// One or more of what `test` reads, with `word` between them.
    fn logic(&mut self, word: &str, test: fn(&mut Self) -> Result<Expression>) -> Result<Expression> {
        let (first_bit, mut tests) = (self.required.len(), vec![test(self)?]);
        loop {
            let before = self.at;
            if !self.word().eq_ignore_ascii_case(word) {
                self.at = before;
                break;
            }
            tests.push(test(self)?);
        }
        let bits = (first_bit..self.required.len()).fold(0, |bits, bit| bits | 1 << bit);
        Ok(match <[Expression; 1]>::try_from(tests) {
            Ok([only]) => only,
            Err(tests) => Expression::Logic(Box::new(Logic { settling: word == "or", tests, bits })),
        })
    }

    fn comparison(&mut self) -> Result<Expression> {
        let (left_at, mut expression) = self.operand()?;
        if let Some(&(_, operator)) = OPERATORS.iter().find(|(token, _)| self.eat(token)) {
            let (right_at, right) = self.operand()?;
            for (at, side) in [(left_at, &expression), (right_at, &right)] {
                if let Expression::Literal(literal @ Value::Text(text)) = side
                    && !matches!(operator, Operator::Equal | Operator::NotEqual)
                    && Decimal::parse(text).is_none()
                    && super::evaluate::to_utc_clock(literal).is_none()
                {
                    let error = self.error(at, "only numbers and dates have an order");
                    return Err(error.with_hint("write a date as '2024-01-31', or read it with toDate()"));
                }
            }
            expression = Expression::Compare(Box::new([expression, right]), operator);
        }
        Ok(expression)
    }

    /// The operand, and where it starts.
    fn operand(&mut self) -> Result<(usize, Expression)> {
        let (rest, start) = (self.rest(), self.at);
        if let Some(string) = self.string()? {
            return Ok((start, Expression::Literal(Value::text_of(string))));
        }
        if rest.starts_with(['/', '.']) {
            return Ok((start, Expression::Path(self.path()?)));
        }
        if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")", "')'").map(|()| (start, inner));
        }
        let word = self.word();
        let operand = match word {
            "" => return Err(self.error(start, "expected a path, a function, a number or a quoted string")),
            _ if self.eat("(") => self.call(start, word)?,
            "true" | "false" => Expression::Literal(Value::Bool(word == "true")),
            _ => match Decimal::parse(word) {
                Some(number) if word.contains('.') && number.to_integer().is_some() => {
                    Expression::Literal(Value::Number(format!("{}.0", number.spelled()).into()))
                }
                Some(number) => Expression::Literal(Value::Number(number.spelled().into())),
                None => {
                    let hint = format!("write /{word} for a field, or '{word}' for text");
                    return Err(self.error(start, "expected a path or a quoted string").with_hint(hint));
                }
            },
        };
        Ok((start, operand))
    }

    fn call(&mut self, start: usize, name: &str) -> Result<Expression> {
        let Some(function) = functions::named(name) else {
            let hint = format!("the functions are {}", functions::names());
            return Err(self.error(start, format_args!("there is no function {name}")).with_hint(hint));
        };
        let outer = self.requirement;
        if function.takes_alternatives() && matches!(outer, Requirement::Each) {
            self.requirement = Requirement::Any(self.required.len());
        }
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",", "',' or ')'")?;
            }
            self.rest();
            let (at, expression) = (self.at, self.expression()?);
            let setting = match (function.setting(arguments.len()), &expression) {
                (Some(kind), Expression::Literal(value)) => {
                    let setting = Setting::new(kind, &value.text().unwrap_or_default());
                    Some(setting.map_err(|error| self.error(at, error.message()))?)
                }
                _ => None,
            };
            arguments.push(Argument { expression, setting });
        }
        self.requirement = outer;
        if !function.takes(arguments.len()) {
            return Err(self.error(start, format_args!("expected {name}({})", function.parameters)));
        }
        Ok(Expression::Call(function, arguments))
    }

    fn path(&mut self) -> Result<Path> {
        let (start, is_absolute) = (self.at, self.rest().starts_with('/'));
        let mut steps = Vec::new();
        if self.eat("..") {
            steps.push(Step::Parent);
        } else {
            self.eat(".");
        }
        loop {
            if self.eat("//") {
                steps.push(Step::Descendants(if self.eat("*") { None } else { Some(self.name()?) }));
            } else if self.eat("/") {
                let (is_root, is_quoted) = (self.at == start + 1, self.rest().starts_with(['\'', '"']));
                match self.eat("*").then_some(Step::Children).map_or_else(|| self.name().map(Step::Child), Ok) {
                    Ok(Step::Child(name)) if !is_quoted && name == "." => {}
                    Ok(Step::Child(name)) if !is_quoted && name == ".." => steps.push(Step::Parent),
                    Err(_) if is_root && !is_quoted => {}
                    step => steps.push(step?),
                }
            } else if self.eat("[") {
                steps.push(self.selector()?);
            } else {
                break;
            }
        }
        let text = self.text[start..self.at].trim_end();
        let place = match self.requirement {
            Requirement::Each => self.required.len(),
            Requirement::Any(place) => place,
            Requirement::None => usize::MAX,
        };
        let bit = u32::try_from(place).ok().and_then(|place| 1u64.checked_shl(place)).unwrap_or(0);
        match self.required.get_mut(place) {
            Some(others) => *others = format!("{others} or {text}"),
            None if bit != 0 => self.required.push(text.into()),
            None => {}
        }
        Ok(Path { is_absolute, steps, bit })
    }

    fn name(&mut self) -> Result<String> {
        let name = self.string()?.or_else(|| Some(self.word().to_owned()).filter(|word| !word.is_empty()));
        name.ok_or_else(|| self.error(self.at, "expected a field's name or '*'"))
    }

    /// What follows a `[`, with the `]`.
    fn selector(&mut self) -> Result<Step> {
        let start = self.at;
        if self.eat("*") {
            return self.expect("]", "']'").map(|()| Step::Elements);
        }
        if let Some(keys) = self.list(|parser| parser.string().ok()?) {
            return Ok(Step::Keys(keys));
        }
        self.at = start;
        let range = |parser: &mut Self| {
            let first = parser.index()?;
            Some(first..=if parser.eat("..") { parser.index()? } else { first })
        };
        if let Some(ranges) = self.list(range) {
            return Ok(Step::Indexes(ranges));
        }
        if self.rest().is_empty() {
            return Err(self.error(start - 1, "this bracket is never closed"));
        }
        self.at = start;
        let outer = std::mem::replace(&mut self.requirement, Requirement::None);
        let test = self.expression()?;
        self.requirement = outer;
        if !matches!(&test, Expression::Compare(..) | Expression::Logic(_))
            && !matches!(&test, Expression::Call(f, _) if f.is_filter())
        {
            return Err(self.error(start, "expected indexes, quoted keys, a comparison or a filter function"));
        }
        self.expect("]", "']'").map(|()| Step::Predicate(test))
    }

    /// Items between commas, if nothing else comes before the `]`.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        self.eat("]").then_some(items)
    }

    fn index(&mut self) -> Option<i64> {
        self.take_while(|c| c.is_ascii_digit() || c == '-').parse().ok()
    }
}
