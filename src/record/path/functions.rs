//! RecordPath's functions. Most are applied to each value of their first argument, and give null for null.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use jiff::{Timestamp, ZonedDateTime};
use sha1::Digest;
use smallvec::smallvec;
use uuid::Uuid;

use super::call::Body::{Each, Filter, Whole};
use super::call::{Call, Function, Others, function, not, one, text};
use super::evaluate::{Given, Scope, Values, to_decimal};
use super::settings::Setting;
use crate::error::Result;
use crate::value::{Value, bad_record, json};

const WIDEST_PADDING: i64 = 1 << 20;

static FUNCTIONS: [Function; 47] = [
    function("contains", "text, part", Filter(|s, o| Ok(s.is_some_and(|s| o.has(1) && s.contains(&*o.text(1)))))),
    function("startsWith", "text, part", Filter(|s, o| Ok(s.is_some_and(|s| o.has(1) && s.starts_with(&*o.text(1)))))),
    function("endsWith", "text, part", Filter(|s, o| Ok(s.is_some_and(|s| o.has(1) && s.ends_with(&*o.text(1)))))),
    function("containsRegex", "text, regex", Filter(is_match)),
    function("matchesRegex", "text, whole regex", Filter(is_match)),
    function("isEmpty", "text", Filter(|s, _| Ok(s.is_none_or(str::is_empty)))),
    function("isBlank", "text", Filter(|s, _| Ok(s.is_none_or(|s| s.trim().is_empty())))),
    function("not", "test", Filter(|s, _| Ok(!s.is_some_and(|s| s.eq_ignore_ascii_case("true"))))),
    function("substring", "text, from, to", Each(substring)),
    function("substringBefore", "text, part", Each(|v, o| cut(v, o, |s, x| Some(s.split_once(x)?.0)))),
    function("substringBeforeLast", "text, part", Each(|v, o| cut(v, o, |s, x| Some(s.rsplit_once(x)?.0)))),
    function("substringAfter", "text, part", Each(|v, o| cut(v, o, |s, x| Some(s.split_once(x)?.1)))),
    function("substringAfterLast", "text, part", Each(|v, o| cut(v, o, |s, x| Some(s.rsplit_once(x)?.1)))),
    function("replace", "text, part, with", Each(replace)),
    function("replaceRegex", "text, regex, with", Each(replace_regex)),
    function("concat", "value, ...", Whole(|call| one(Value::text_of(call.texts(0)?.concat())))),
    function("join", "separator, value, ...", Whole(join)),
    function("trim", "text", Each(|v, _| owned(text(v).trim()))),
    function("toUpperCase", "text", Each(|v, _| owned(text(v).to_uppercase()))),
    function("toLowerCase", "text", Each(|v, _| owned(text(v).to_lowercase()))),
    function("padLeft", "text, width, padding?", Each(|v, o| owned(padding(v, o)? + &text(v)))),
    function("padRight", "text, width, padding?", Each(|v, o| owned(text(v).into_owned() + &padding(v, o)?))),
    function("toDate", "text, date pattern, zone?", Each(to_date)),
    function("format", "date, date pattern, zone?", Each(format_date)),
    function("toString", "value, charset", Each(to_string)),
    function("toBytes", "text, charset", Each(to_bytes)),
    function("toNumber", "value", Each(to_number)),
    function("base64Encode", "value", Each(|v, _| owned(BASE64.encode(bytes(v))))),
    function("base64Decode", "value", Each(base64_decode)),
    function("escapeJson", "value", Each(|v, _| owned(json::to_text(v)))),
    function("unescapeJson", "text, to record?, recursive?", Each(|v, _| Ok(json::parse(&text(v))?.into_owned()))),
    function("hash", "text, algorithm", Each(hash)),
    function("uuid5", "text, namespace?", Each(uuid5)),
    function("coalesce", "value, ...", Whole(coalesce)),
    function("replaceNull", "value, with", Whole(replace_null)),
    function("count", "path", Whole(count)),
    function("fieldName", "path", Whole(field_name)),
    function("text", "path", Whole(super::markup::text)),
    function("xml", "path", Whole(super::markup::xml)),
    function("anchored", "root, path", Whole(anchored)),
    function("arrayOf", "value, ...", Whole(|call| one(Value::Array(call.all(0)?.map(Cow::into_owned).collect())))),
    function("mapOf", "name, value, ...", Whole(|call| pairs(call, |v| v.text().map(|s| s.into_owned().into())))),
    function("recordOf", "name, value, ...", Whole(|call| pairs(call, |_| None))),
    function("add", "number, number", Each(|v, o| arithmetic(v, o, i128::checked_add, |a, b| a + b))),
    function("subtract", "number, number", Each(|v, o| arithmetic(v, o, i128::checked_sub, |a, b| a - b))),
    function("multiply", "number, number", Each(|v, o| arithmetic(v, o, i128::checked_mul, |a, b| a * b))),
    function("divide", "number, number", Each(|v, o| arithmetic(v, o, i128::checked_div, |a, b| a / b))),
];

pub(super) fn names() -> String {
    FUNCTIONS.iter().map(|function| function.name).collect::<Vec<_>>().join(", ")
}

pub(super) fn named(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

/// The second argument's setting, which `Function::setting` has made of this kind.
macro_rules! setting {
    ($others:expr, $kind:ident) => {
        match $others.settings[0].as_deref() {
            Some(Setting::$kind(setting)) => setting,
            _ => unreachable!("the function's parameters name this setting"),
        }
    };
}

fn bytes(value: &Value) -> Vec<u8> {
    if let Value::Bytes(bytes) = value { bytes.to_vec() } else { text(value).into_owned().into() }
}

fn owned(text: impl Into<String>) -> Result<Value<'static>> {
    Ok(Value::text_of(text.into()))
}

fn is_match(text: Option<&str>, others: &Others) -> Result<bool> {
    let Some(text) = text else { return Ok(false) };
    setting!(others, Regex).is_match(text).map_err(|error| bad_record(error.to_string()))
}

fn substring(value: &Value, others: &Others) -> Result<Value<'static>> {
    let text = text(value);
    let place = |index: i64| (if index < 0 { index + 1 + text.chars().count() as i64 } else { index }).max(0) as usize;
    owned(text.chars().take(place(others.integer(2)?)).skip(place(others.integer(1)?)).collect::<String>())
}

fn cut(value: &Value, others: &Others, pick: for<'s> fn(&'s str, &str) -> Option<&'s str>) -> Result<Value<'static>> {
    let (text, part) = (text(value), others.text(1));
    owned(pick(&text, &part).filter(|_| !part.is_empty()).unwrap_or(&text))
}

fn replace(value: &Value, others: &Others) -> Result<Value<'static>> {
    owned(if others.has(1) { text(value).replace(&*others.text(1), &others.text(2)) } else { text(value).into() })
}

fn replace_regex(value: &Value, others: &Others) -> Result<Value<'static>> {
    // Java's `$1x` is group 1 and then an x, and its `\$` is a dollar sign.
    let (regex, with, mut template) = (setting!(others, Regex), others.text(2), String::new());
    let no_group = || bad_record(format!("{with:?} names a group that the regex lacks"));
    let mut characters = with.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('$') => template += "$$",
                Some(escaped) => template.push(escaped),
                None => return Err(bad_record(format!("{with:?} ends in a backslash that escapes nothing"))),
            },
            '$' if characters.next_if_eq(&'{').is_some() => {
                let name: String = std::iter::from_fn(|| characters.next_if(|&c| c != '}')).collect();
                characters
                    .next()
                    .filter(|_| regex.capture_names().any(|own| own == Some(&name)))
                    .ok_or_else(no_group)?;
                template += &format!("${{{name}}}");
            }
            '$' if characters.peek().is_some_and(char::is_ascii_digit) => {
                // Its number is as many digits as name a group.
                let mut group = None;
                while let Some(more) = characters.peek().and_then(|digit| digit.to_digit(10))
                    && let Some(longer) =
                        Some(10 * group.unwrap_or(0) + more as usize).filter(|&n| n < regex.captures_len())
                {
                    group = characters.next().and(Some(longer));
                }
                let group = group.ok_or_else(no_group)?;
                template += &format!("${{{group}}}");
            }
            '$' => return Err(bad_record(format!("{with:?} has a $ with no group after it; write \\$ for the sign"))),
            _ => template.push(character),
        }
    }
    owned(regex.try_replacen(&text(value), 0, &template).map_err(|e| bad_record(e.to_string()))?)
}

fn join<'r>(call: &mut Call<'_, 'r>) -> Result<Values<'r>> {
    let (separator, values) = (call.first(0)?, call.all(1)?.collect());
    let values = call.evaluator.contents(values);
    let items =
        values.iter().flat_map(|v| if let Value::Array(items) = &**v { items } else { std::slice::from_ref(&**v) });
    one(Value::text_of(items.filter_map(Value::text).collect::<Vec<_>>().join(&text(&separator))))
}

fn padding(value: &Value, others: &Others) -> Result<String> {
    let width = others.integer(1)?;
    if width > WIDEST_PADDING {
        return Err(bad_record(format!("a width of {width} is over the limit of {WIDEST_PADDING}")));
    }
    let pad = Some(others.text(2)).filter(|pad| !pad.is_empty()).unwrap_or("_".into());
    Ok(pad.chars().cycle().take((width.max(0) as usize).saturating_sub(text(value).chars().count())).collect())
}

fn to_date(value: &Value, others: &Others) -> Result<Value<'static>> {
    if let Value::Instant(instant) = value {
        return Ok(Value::Instant(*instant));
    }
    let pattern = setting!(others, DatePattern);
    let instant = pattern.parse(&text(value), &others.zone());
    instant.map(Value::Instant).ok_or_else(|| not(value, &format!("a date like {}", pattern.text)))
}

fn format_date(value: &Value, others: &Others) -> Result<Value<'static>> {
    let zone = others.zone();
    let from_number = |text: &str| Timestamp::from_millisecond(text.parse().ok()?).ok();
    let instant = match value {
        Value::Instant(instant) => Some(*instant),
        Value::Number(text) => from_number(text),
        // A zone's name, as in `2024-01-31T10:00[Europe/Paris]`, counts where there is no offset.
        Value::Text(text) if text.ends_with(']') => {
            text.parse().ok().or_else(|| Some(text.parse::<ZonedDateTime>().ok()?.timestamp()))
        }
        Value::Text(text) => {
            text.parse().ok().or_else(|| zone.to_timestamp(text.parse().ok()?).ok()).or_else(|| from_number(text))
        }
        _ => None,
    };
    owned(setting!(others, DatePattern).format(instant.ok_or_else(|| not(value, "a date; see toDate"))?, &zone))
}

fn to_string(value: &Value, others: &Others) -> Result<Value<'static>> {
    let Value::Bytes(bytes) = value else { return owned(text(value)) };
    owned(setting!(others, Charset).decode(bytes).ok_or_else(|| not(value, &others.text(1)))?)
}

fn to_bytes(value: &Value, others: &Others) -> Result<Value<'static>> {
    let bytes = setting!(others, Charset).encode(&text(value));
    Ok(Value::Bytes(bytes.ok_or_else(|| not(value, &format!("within {}", others.text(1))))?.into()))
}

fn to_number(value: &Value, _: &Others) -> Result<Value<'static>> {
    let number = to_decimal(value).ok_or_else(|| not(value, "a number"))?;
    // A point makes arithmetic on it fractional.
    let keeps_point = !matches!(value, Value::Instant(_)) && text(value).contains('.') && number.to_integer().is_some();
    Ok(Value::Number((number.spelled() + if keeps_point { ".0" } else { "" }).into()))
}

fn base64_decode(value: &Value, _: &Others) -> Result<Value<'static>> {
    let decoded = BASE64.decode(bytes(value)).map_err(|_| not(value, "Base64"))?;
    match (value, String::from_utf8(decoded)) {
        (Value::Text(_), Ok(text)) => owned(text),
        (_, Ok(text)) => Ok(Value::Bytes(text.into_bytes().into())),
        (_, Err(error)) => Ok(Value::Bytes(error.into_bytes().into())),
    }
}

fn hash(value: &Value, others: &Others) -> Result<Value<'static>> {
    owned(setting!(others, Algorithm)(&bytes(value)))
}

fn uuid5(value: &Value, others: &Others) -> Result<Value<'static>> {
    let given = others.has(1).then(|| Uuid::parse_str(&others.text(1))).transpose();
    let namespace = given.map_err(|_| not(&others.values[0], "a UUID"))?.unwrap_or(Uuid::nil());
    let digest = sha1::Sha1::new().chain_update(namespace.as_bytes()).chain_update(bytes(value)).finalize();
    owned(uuid::Builder::from_sha1_bytes(std::array::from_fn(|at| digest[at])).into_uuid().to_string())
}

fn coalesce<'r>(call: &mut Call<'_, 'r>) -> Result<Values<'r>> {
    let mut firsts = (0..call.arguments.len()).map(|position| call.first(position));
    Ok(smallvec![
        firsts.find(|first| !first.as_ref().is_ok_and(|value| value.is_null())).transpose()?.unwrap_or_default()
    ])
}

fn replace_null<'r>(call: &mut Call<'_, 'r>) -> Result<Values<'r>> {
    let (mut values, with) = (call.values(0)?, call.first(1)?);
    values.resize(values.len().max(1), Given::default());
    Ok(values.into_iter().map(|value| if value.is_null() { with.clone() } else { value }).collect())
}

fn count<'r>(call: &mut Call<'_, 'r>) -> Result<Values<'r>> {
    let count = match call.nodes()? {
        Some(nodes) => call.evaluator.each_element(nodes).len(),
        None => call.values(0)?.len(),
    };
    one(Value::integer(count as i64))
}

fn field_name<'r>(call: &mut Call<'_, 'r>) -> Result<Values<'r>> {
    let names = call.nodes()?.into_iter().flatten().filter_map(|node| call.evaluator.nodes[node].name);
    Ok(names.map(|name| Cow::Owned(Value::text_of(name))).collect())
}

fn anchored<'r>(call: &mut Call<'_, 'r>) -> Result<Values<'r>> {
    let mut values = Values::new();
    for node in call.nodes()?.ok_or_else(|| bad_record("anchored: the root must be a path"))? {
        for root in call.evaluator.spread(node) {
            values.extend(call.evaluator.evaluate(&call.arguments[1].expression, Scope { root, current: root })?);
        }
    }
    Ok(values)
}

/// A record of alternating names and values. `as_text` may turn a value into text.
fn pairs<'r>(call: &mut Call<'_, 'r>, as_text: fn(&Value) -> Option<Cow<'static, str>>) -> Result<Values<'r>> {
    let mut fields = Vec::new();
    for position in (0..call.arguments.len()).step_by(2) {
        let (name, value) = (call.first(position)?, call.first(position + 1)?);
        fields.push((text(&name).into_owned().into(), as_text(&value).map_or_else(|| value.into_owned(), Value::Text)));
    }
    one(Value::Record(fields))
}

fn arithmetic(
    left: &Value,
    others: &Others,
    whole: fn(i128, i128) -> Option<i128>,
    fractional: fn(f64, f64) -> f64,
) -> Result<Value<'static>> {
    if !others.has(1) {
        return Ok(Value::Null);
    }
    let (left, right) = (to_number(left, others)?, to_number(&others.values[0], others)?);
    let (left, right) = (text(&left), text(&right));
    let result = match (left.parse(), right.parse()) {
        (Ok(left), Ok(right)) => whole(left, right).map(|integer| integer.to_string()),
        _ => {
            let result = left.parse().ok().zip(right.parse().ok()).map(|(left, right)| fractional(left, right));
            result.filter(|result| result.is_finite()).map(|result| format!("{result:?}"))
        }
    };
    result.map(|text| Value::Number(text.into())).ok_or_else(|| bad_record(format!("no result for {left} and {right}")))
}
