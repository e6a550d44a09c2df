//! Takes a log entry apart with a Grok pattern.
//!
//! The `grok` crate has the usual patterns. They are expanded here, so that fields keep their order and may have any name.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use fancy_regex::Captures;

use super::regex::{Regex, compile, from_java};
use crate::error::{Error, Result, message};
use crate::format::lines::RecordStart;
use crate::value::number::Decimal;
use crate::value::text::one_line_end;
use crate::value::{Fields, Value, bad_record};

/// The field with the lines that follow an entry's first, under NiFi's name.
const STACK_TRACE: &str = "stackTrace";
/// What the groups of `%{NAME:field}` are called in the regex, before their numbers.
const GROUP: &str = "grok__";
const LONGEST_REGEX: usize = 1 << 20;
/// A crash or a rotation leaves a run of these before the next line.
const HOLE: char = '\0';
const MAX_NESTING: usize = 50;
/// The levels of `java.util.logging` that NiFi adds to `LOGLEVEL`.
const JAVA_LEVELS: &str = "FINE(?:R|ST)?|CONFIG";

pub(crate) struct Grok {
    anywhere: Regex,
    /// Only an indented line needs it, so it is compiled then.
    at_start: OnceLock<Option<Regex>>,
    fields: Vec<Field>,
    /// With this, an entry runs to the next line that it matches, and the pattern is applied to all of the entry.
    pub(super) record_start: Option<RecordStart>,
}

/// `%{NAME:field:type=definition}`, of which only the name is needed.
struct Reference<'a> {
    name: &'a str,
    field: &'a str,
    is_number: bool,
    definition: Option<&'a str>,
}

impl<'a> Reference<'a> {
    /// Takes the text after `%{`, and gives what follows the reference too.
    fn parse(text: &'a str) -> Result<(Self, &'a str)> {
        let malformed = || bad_pattern(format_args!("expected %{{NAME}} or %{{NAME:field}} at %{{{text}"));
        let (inside, rest) = text.split_once('}').filter(|(inside, _)| !inside.contains('{')).ok_or_else(malformed)?;
        let (head, definition) = inside.split_once('=').map_or((inside, None), |(head, tail)| (head, Some(tail)));
        let (name, field, kind) = match head.split(':').collect::<Vec<_>>()[..] {
            [name] => (name, "", "string"),
            [name, field] if !field.is_empty() => (name, field, "string"),
            [name, field, kind] => (name, field, kind),
            _ => return Err(malformed()),
        };
        if !["int", "long", "float", "double", "string"].contains(&kind) {
            return Err(bad_pattern(format_args!("the type of {field} must be int or float, not {kind}")));
        }
        Ok((Self { name, field, is_number: kind != "string", definition }, rest))
    }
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

fn with_range(captures: Captures<'_, str>) -> Option<(Captures<'_, str>, Range<usize>)> {
    let range = captures.get(0)?.range();
    Some((captures, range))
}

fn is_match(regex: &Regex, line: &[u8]) -> bool {
    regex
        .is_match(String::from_utf8_lossy(line).trim_start_matches(HOLE).trim_end_matches(['\r', '\n']))
        .unwrap_or(false)
}

impl<'a> Expansion<'a> {
    fn expand(&mut self, pattern: &'a str, depth: usize) -> Result<()> {
        if depth > MAX_NESTING || self.regex.len() > LONGEST_REGEX {
            return Err(bad_pattern("a pattern is defined by itself, or is too large"));
        }
        let mut rest = pattern;
        while let Some((before, after)) = rest.split_once("%{") {
            let (Reference { name, field, is_number, definition }, after) = Reference::parse(after)?;
            rest = after;
            self.definitions.extend(definition.map(|definition| (name, definition)));
            let unknown = || {
                bad_pattern(format_args!("there is no pattern {name}"))
                    .with_hint(message!("define it with `grok_patterns`"))
            };
            let definition = *self.definitions.get(name).ok_or_else(unknown)?;
            self.regex += before;
            if field.is_empty() {
                self.regex += "(?:";
            } else {
                self.regex += &format!("(?<{GROUP}{}>", self.captures.len());
                self.captures.push((field, is_number));
            }
            self.expand(definition, depth + 1)?;
            self.regex += ")";
        }
        self.regex += rest;
        Ok(())
    }
}

impl Grok {
    pub fn new(pattern: &str, own: &[(String, String)], record_start: Option<RecordStart>) -> Result<Self> {
        let mut definitions: HashMap<&str, &str> = grok::patterns().iter().copied().collect();
        let levels = format!("{JAVA_LEVELS}|{}", definitions["LOGLEVEL"]);
        let own: Vec<_> = own.iter().map(|(name, definition)| (name.as_str(), from_java(definition))).collect();
        definitions.insert("LOGLEVEL", &levels);
        definitions.extend(own.iter().map(|(name, definition)| (*name, definition.as_str())));
        // In an entry of several lines, a dot matches a line end too.
        let (pattern, flags) = (from_java(pattern), if record_start.is_some() { "(?sm)" } else { "" });
        let mut expansion = Expansion { definitions, regex: flags.into(), captures: Vec::new() };
        expansion.expand(&pattern, 0)?;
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
        Ok(Self { anywhere, at_start: OnceLock::new(), fields, record_start })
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
        let entry = entry.trim_start_matches(HOLE);
        let (line, trace) = entry.split_once(['\r', '\n']).unwrap_or((entry, ""));
        let searched = if self.record_start.is_some() { entry.trim_end_matches(['\r', '\n']) } else { line };
        let (captures, matched) = match self.anywhere.captures(searched).map(|found| found.and_then(with_range)) {
            Ok(Some((captures, matched))) if matched.start <= line.len() => (captures, matched),
            Ok(_) => {
                return Err(bad_record(format!("the Grok pattern does not match {}", Value::text_of(line).shown()))
                    .with_hint(message!(
                        "`record_start` joins the lines of an entry, and `rejects` sets bad records aside"
                    )));
            }
            Err(error) => return Err(bad_record(format!("the Grok pattern is too slow for this line: {error}"))),
        };
        for Field { name, groups, is_number } in &self.fields {
            let mut texts = groups.iter().filter_map(|&group| captures.get(group)).map(|found| found.as_str());
            let value = |text: &'a str| match is_number.then(|| Decimal::parse(text)) {
                None => Ok(Value::Text(one_line_end(text))),
                Some(Some(number)) => Ok(Value::Number(number.spelled().into())),
                Some(None) => Err(bad_record(format!("{name} is {text:?}, which is not a number"))),
            };
            let first = texts.next().map_or(Ok(Value::Null), value)?;
            // A name that has captured twice keeps both.
            let later: Vec<_> = texts.map(value).collect::<Result<_>>()?;
            let all = if later.is_empty() { first } else { Value::Array([vec![first], later].concat()) };
            fields.push((name.into(), all));
        }
        // The lines that the pattern has not reached are kept too.
        let trace = if matched.end > line.len() { &entry[matched.end..] } else { trace };
        let trace = trace.trim_start_matches(['\r', '\n']).trim_ascii_end();
        let trace = if trace.is_empty() { Value::Null } else { Value::Text(one_line_end(trace)) };
        fields.push((STACK_TRACE.into(), trace));
        Ok(Value::Record(fields))
    }
}
