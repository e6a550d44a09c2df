//! How a function is given its arguments.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use smallvec::smallvec;

use self::Body::{Each, Filter, Whole};
use super::evaluate::{Evaluator, Given, Nodes, Scope, Values, to_decimal};
use super::settings::{Setting, SettingKind};
use super::{Argument, Expression};
use crate::error::{Error, Result};
use crate::value::{Value, bad_record};

#[derive(Debug)]
pub(super) struct Function {
    pub name: &'static str,
    /// As the manual gives them. They say how many arguments there are, and which are settings.
    pub parameters: &'static str,
    body: Body,
}

#[derive(Debug)]
pub(super) enum Body {
    /// Maps each value of the first argument that is not null.
    Each(fn(&Value, &Others) -> Result<Value<'static>>),
    /// Is true if it holds for any value of the first argument.
    Filter(fn(Option<&str>, &Others) -> Result<bool>),
    /// Evaluates its own arguments.
    Whole(for<'r> fn(&mut Call<'_, 'r>) -> Result<Values<'r>>),
}

pub(super) const fn function(name: &'static str, parameters: &'static str, body: Body) -> Function {
    Function { name, parameters, body }
}

impl Function {
    pub fn takes(&self, arguments: usize) -> bool {
        let listed = self.parameters.split(", ").count();
        match self.parameters {
            "name, value, ..." => arguments > 0 && arguments.is_multiple_of(2),
            repeated if repeated.ends_with("...") => arguments >= listed - 1,
            fixed => (listed - fixed.matches('?').count()..=listed).contains(&arguments),
        }
    }

    pub fn setting(&self, position: usize) -> Option<SettingKind> {
        Some(match self.parameters.split(", ").nth(position)? {
            "regex" => SettingKind::Regex,
            "whole regex" => SettingKind::WholeRegex,
            "date pattern" => SettingKind::DatePattern,
            "zone?" => SettingKind::Zone,
            "charset" => SettingKind::Charset,
            "algorithm" => SettingKind::Algorithm,
            _ => return None,
        })
    }

    pub fn is_filter(&self) -> bool {
        matches!(self.body, Filter(_))
    }

    /// Whether it gives a value for each value of its first argument.
    pub fn maps_each_value(&self) -> bool {
        matches!(self.body, Each(_)) || matches!(self.name, "replaceNull" | "fieldName" | "text" | "xml")
    }

    /// Whether it is there to make up for fields that are missing.
    pub fn takes_alternatives(&self) -> bool {
        matches!(self.name, "coalesce" | "replaceNull")
    }

    pub fn call<'r>(&self, evaluator: &mut Evaluator<'r>, of: &'r [Argument], scope: Scope) -> Result<Values<'r>> {
        let mut call = Call { evaluator, arguments: of, scope };
        let named = |error: Error| bad_record(format!("{}: {}", self.name, error.message()));
        match self.body {
            Whole(body) => body(&mut call),
            Each(body) => {
                let (mut values, others) = (call.values(0)?, call.others(self)?);
                if self.name != "escapeJson" {
                    values = call.evaluator.contents(values);
                }
                for value in values.iter_mut().filter(|value| !value.is_null()) {
                    *value = Cow::Owned(body(value, &others).map_err(named)?);
                }
                Ok(values)
            }
            Filter(body) => {
                let (values, others) = (call.values(0)?, call.others(self)?);
                let values = call.evaluator.contents(values);
                let mut holds = values.is_empty() && body(None, &others)?;
                for value in values {
                    holds |= body(value.text().as_deref(), &others).map_err(named)?;
                }
                one(Value::Bool(holds))
            }
        }
    }
}

pub(super) struct Call<'e, 'r> {
    pub evaluator: &'e mut Evaluator<'r>,
    pub arguments: &'r [Argument],
    pub scope: Scope,
}

impl<'r> Call<'_, 'r> {
    pub fn values(&mut self, position: usize) -> Result<Values<'r>> {
        self.evaluator.evaluate(&self.arguments[position].expression, self.scope)
    }

    pub fn first(&mut self, position: usize) -> Result<Given<'r>> {
        self.evaluator.first(&self.arguments[position].expression, self.scope)
    }

    /// The values of all the arguments from `position` on.
    pub fn all(&mut self, position: usize) -> Result<impl Iterator<Item = Given<'r>> + use<'r>> {
        let lists: Result<Vec<_>> = (position..self.arguments.len()).map(|position| self.values(position)).collect();
        Ok(lists?.into_iter().flatten())
    }

    pub fn texts(&mut self, position: usize) -> Result<Vec<String>> {
        let values = self.all(position)?.collect();
        Ok(self.evaluator.contents(values).iter().filter_map(|value| value.text().map(Cow::into_owned)).collect())
    }

    /// The nodes of the first argument, if it is a path.
    pub fn nodes(&mut self) -> Result<Option<Nodes>> {
        let Expression::Path(path) = &self.arguments[0].expression else { return Ok(None) };
        let nodes = self.evaluator.select(path, self.scope)?;
        Ok(Some(nodes.into_iter().filter(|&node| self.evaluator.nodes[node].value.is_some()).collect()))
    }

    fn others(&mut self, function: &Function) -> Result<Others<'r>> {
        let mut others = Others::default();
        for (position, argument) in self.arguments.iter().enumerate().skip(1) {
            let value = self.first(position).map(|value| self.evaluator.content(value))?;
            others.settings[position - 1] = if let Expression::Literal(_) = argument.expression {
                argument.setting.as_ref().map(Cow::Borrowed)
            } else {
                function.setting(position).map(|kind| Setting::new(kind, &text(&value))).transpose()?.map(Cow::Owned)
            };
            others.values[position - 1] = value;
        }
        Ok(others)
    }
}

/// The arguments after the first, each as its first value that is not null.
#[derive(Default)]
pub(super) struct Others<'r> {
    pub values: [Given<'r>; 2],
    pub settings: [Option<Cow<'r, Setting>>; 2],
}

impl Others<'_> {
    pub fn has(&self, position: usize) -> bool {
        !self.values[position - 1].is_null()
    }

    pub fn text(&self, position: usize) -> Cow<'_, str> {
        text(&self.values[position - 1])
    }

    pub fn integer(&self, position: usize) -> Result<i64> {
        let value = &self.values[position - 1];
        let plain = value.text().and_then(|text| text.parse().ok());
        plain.or_else(|| to_decimal(value)?.to_integer()?.try_into().ok()).ok_or_else(|| not(value, "an integer"))
    }

    pub fn zone(&self) -> TimeZone {
        if let Some(Setting::Zone(zone)) = self.settings[1].as_deref() { zone.clone() } else { TimeZone::UTC }
    }
}

pub(super) fn text<'v>(value: &'v Value) -> Cow<'v, str> {
    value.text().unwrap_or_default()
}

pub(super) fn one(value: Value<'_>) -> Result<Values<'_>> {
    Ok(smallvec![Cow::Owned(value)])
}

pub(super) fn not(value: &Value, expected: &str) -> Error {
    bad_record(format!("{} is not {expected}", value.shown()))
}
