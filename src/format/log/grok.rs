//! Takes a log entry apart with a Grok pattern.
//!
//! The `grok` crate has the usual patterns and the syntax. They are expanded here, so that fields keep their order.

use std::collections::HashMap;
use std::sync::OnceLock;

use grok::parser::{GrokComponent, grok_split};

use super::regex::{Regex, compile};
use crate::error::{Error, Result, message};
use crate::value::number::Decimal;
use crate::value::text::one_line_end;
use crate::value::{Fields, Value, bad_record};

/// The field with the lines that follow an entry's first, under NiFi's name.
const STACK_TRACE: &str = "stackTrace";
/// What the groups of `%{NAME:field}` are called in the regex, before their numbers.
const GROUP: &str = "grok__";
const LONGEST_REGEX: usize = 1 << 20;
const MAX_NESTING: usize = 50;

pub(crate) struct Grok {
    anywhere: Regex,
    /// Only an indented line needs it, so it is compiled then.
    at_start: OnceLock<Option<Regex>>,
    fields: Vec<Field>,
}

struct Field {
    name: String,
    /// The first of these that takes part gives the value.
    groups: Vec<usize>,
    is_number: bool,
}

struct Expansion<'a> {
    definitions: HashMap<&'a str, &'a str>,
    regex: String,
    /// Each field's name, and whether it is a number.
    captures: Vec<(&'a str, bool)>,
}

fn bad_pattern(problem: impl std::fmt::Display) -> Error {
    Error::option("grok", problem.to_string())
}

fn is_match(regex: &Regex, line: &[u8]) -> bool {
    regex.is_match(String::from_utf8_lossy(line).trim_end_matches(['\r', '\n'])).unwrap_or(false)
}

impl<'a> Expansion<'a> {
    fn expand(&mut self, pattern: &'a str, depth: usize) -> Result<()> {
        if depth > MAX_NESTING || self.regex.len() > LONGEST_REGEX {
            return Err(bad_pattern("a pattern is defined by itself, or is too large"));
        }
        for component in grok_split(pattern) {
            match component {
                GrokComponent::RegularExpression { string, .. } => self.regex += string,
                GrokComponent::PatternError(_) => {
                    return Err(bad_pattern(format_args!("expected %{{NAME}} or %{{NAME:field}} in {pattern}")));
                }
                GrokComponent::GrokPattern { name, alias, extract, definition, .. } => {
                    if !["", "int", "long", "float", "double", "string"].contains(&extract) {
                        return Err(bad_pattern(format_args!(
                            "the type of {alias} must be int or float, not {extract}"
                        )));
                    }
                    self.definitions.extend((!definition.is_empty()).then_some((name, definition)));
                    let unknown = || {
                        bad_pattern(format_args!("there is no pattern {name}"))
                            .with_hint(message!("define it with `grok_patterns`"))
                    };
                    let definition = *self.definitions.get(name).ok_or_else(unknown)?;
                    if alias.is_empty() {
                        self.regex += "(?:";
                    } else {
                        self.regex += &format!("(?<{GROUP}{}>", self.captures.len());
                        self.captures.push((alias, !["", "string"].contains(&extract)));
                    }
                    self.expand(definition, depth + 1)?;
                    self.regex += ")";
                }
            }
        }
        Ok(())
    }
}

impl Grok {
    pub fn new(pattern: &str, own: &[(String, String)]) -> Result<Self> {
        let own = own.iter().map(|(name, definition)| (name.as_str(), definition.as_str()));
        let definitions = grok::patterns().iter().copied().chain(own).collect();
        let mut expansion = Expansion { definitions, regex: String::new(), captures: Vec::new() };
        expansion.expand(pattern, 0)?;
        let anywhere = compile(&expansion.regex).map_err(bad_pattern)?;
        let mut fields: Vec<Field> = Vec::new();
        for (group, name) in anywhere.capture_names().enumerate().filter_map(|(group, name)| Some((group, name?))) {
            let capture =
                name.strip_prefix(GROUP).and_then(|number| expansion.captures.get(number.parse::<usize>().ok()?));
            let (name, is_number) = capture.copied().unwrap_or((name, false));
            match fields.iter_mut().find(|field| field.name == name) {
                Some(field) => field.groups.push(group),
                None => fields.push(Field { name: name.into(), groups: vec![group], is_number }),
            }
        }
        if fields.is_empty() {
            return Err(bad_pattern("the pattern names no field").with_hint("name one as in %{LOGLEVEL:level}"));
        } else if fields.iter().any(|field| field.name == STACK_TRACE) {
            return Err(bad_pattern(format_args!(
                "the field {STACK_TRACE} is taken by the lines that follow an entry"
            )));
        }
        Ok(Self { anywhere, at_start: OnceLock::new(), fields })
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str()).chain([STACK_TRACE])
    }

    pub(crate) fn matches(&self, line: &[u8]) -> bool {
        is_match(&self.anywhere, line)
    }

    pub(crate) fn matches_start(&self, line: &[u8]) -> bool {
        let at_start = self.at_start.get_or_init(|| compile(&format!(r"\A(?:{})", self.anywhere.as_str())).ok());
        is_match(at_start.as_ref().unwrap_or(&self.anywhere), line)
    }

    pub(crate) fn read<'a>(&'a self, entry: &'a str, mut fields: Fields<'a>) -> Result<Value<'a>> {
        let (line, trace) = entry.split_once(['\r', '\n']).unwrap_or((entry, ""));
        let captures = match self.anywhere.captures(line) {
            Ok(Some(captures)) => captures,
            Ok(None) => {
                return Err(bad_record(format!("the Grok pattern does not match {}", Value::text_of(line).shown())));
            }
            Err(error) => return Err(bad_record(format!("the Grok pattern is too slow for this line: {error}"))),
        };
        for Field { name, groups, is_number } in &self.fields {
            let mut texts = groups.iter().filter_map(|&group| captures.get(group)).map(|found| found.as_str());
            let value = |text: &'a str| match is_number.then(|| Decimal::parse(text)) {
                None => Ok(Value::text_of(text)),
                Some(Some(number)) => Ok(Value::Number(number.spelled().into())),
                Some(None) => Err(bad_record(format!("{name} is {text:?}, which is not a number"))),
            };
            let first = texts.next().map_or(Ok(Value::Null), value)?;
            // A name that has captured twice keeps both.
            let later: Vec<_> = texts.map(value).collect::<Result<_>>()?;
            let all = if later.is_empty() { first } else { Value::Array([vec![first], later].concat()) };
            fields.push((name.into(), all));
        }
        let trace = trace.trim_start_matches(['\r', '\n']).trim_ascii_end();
        let trace = if trace.is_empty() { Value::Null } else { Value::Text(one_line_end(trace)) };
        fields.push((STACK_TRACE.into(), trace));
        Ok(Value::Record(fields))
    }
}
