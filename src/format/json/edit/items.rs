//! Takes the wrapper off an edited JSON fragment, by its structure.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use bytes::Bytes;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::format::json::minify::minified;
use crate::format::json::text::has_value_over_lines;
use crate::format::json::walk::{Child, Cursor, children};
use crate::format::json::{Json, text};
use crate::fragment::shape::Shape;
use crate::fragment::{Parent, Syntax, Wrapper};
use crate::merge::edit::{decoded, emptied, misfit, to_check};

/// The bytes that take the place of the old body. They are empty where a batch has no items left.
pub(super) fn items_of(whole: Bytes, shape: Shape, wrapper: &Wrapper) -> Result<Bytes> {
    if whole.is_empty() {
        return Err(emptied());
    }
    let json = Json::new().multiple(true).allow_nan(wrapper.syntax == Syntax::JsonWithNan).max_item(u64::MAX);
    let values = json.split(&to_check(whole))?;
    let (text, mut ranges) = (decoded(&values), values.ranges());
    let first = ranges.next().ok_or_else(emptied)?;
    let all = text.slice(first.start as usize..ranges.next_back().map_or(first.end, |last| last.end) as usize);
    if values.len() > 1 && !(wrapper.batched && wrapper.parent == Parent::None) {
        return Err(misfit(format!("it has {} values, where one is expected", values.len())));
    }
    if !wrapper.prefix.is_empty() {
        return unwrap(&all, wrapper);
    }
    if wrapper.parent == Parent::None && !shape.spans_lines() && has_value_over_lines(&all) {
        let lines: Vec<_> = values.bodies().map(minified).collect::<Result<_>>()?;
        return Ok(lines.join(&b'\n').into());
    }
    Ok(all)
}

/// Walks the wrapper, with a stand-in for the body, and the edited value side by side down to the items.
fn unwrap(text: &Bytes, wrapper: &Wrapper) -> Result<Bytes> {
    let is_run = wrapper.batched;
    let stand_in: &[u8] = if is_run && wrapper.parent == Parent::Object { b"\"\":0" } else { b"0" };
    let model = [&wrapper.prefix, stand_in, &wrapper.suffix].concat();
    let (hole, hole_end) = (wrapper.prefix.len(), wrapper.prefix.len() + stand_in.len());
    let mut model_at = model.iter().position(|byte| matches!(byte, b'[' | b'{')).ok_or_else(changed)?;
    let mut value = 0..text.len();
    loop {
        if text.get(value.start) != model.get(model_at) {
            let kind = if model.get(model_at) == Some(&b'[') { "an array" } else { "an object" };
            return Err(misfit(format!("{kind} is expected around its items")));
        }
        let expected: Vec<_> = children(&model, model_at).collect();
        let place = expected.iter().position(|child| child.range.end > hole).ok_or_else(changed)?;
        let is_innermost = expected[place].range.end == hole_end;
        if is_innermost && expected.len() == 1 && is_run {
            let inner = text.get(value.start + 1..value.end - 1).ok_or_else(changed)?;
            return Ok(text.slice_ref(inner.trim_ascii()));
        }
        let found: Vec<_> = children(text, value.start).collect();
        let rest = without_siblings(&found, &expected[..place], &expected[place + 1..])?;
        if is_innermost && is_run {
            // A tool that sorts keys may have put siblings between the items.
            let run = |places: &[usize]| &text[found[places[0]].range.start..found[places[places.len() - 1]].range.end];
            return Ok(rest.chunk_by(|one, next| one + 1 == *next).map(run).collect::<Vec<_>>().join(&b',').into());
        }
        value = match rest[..] {
            [only] if name(&found[only]) == name(&expected[place]) => found[only].value_range(),
            _ => return Err(changed()),
        };
        if is_innermost {
            return Ok(text.slice(value));
        }
        model_at = expected[place].value_range().start;
    }
}

fn changed() -> Error {
    misfit("the document around its items has changed").with_hint("only the items can be edited, not their envelope")
}

/// The places in `found` that are left once each sibling has met its equal, in any order of keys. Among children with
/// one key, or with none, those `before` the items come first and those `after` them last.
fn without_siblings<'a>(found: &'a [Child<'a>], before: &[Child<'a>], after: &[Child<'a>]) -> Result<Vec<usize>> {
    let mut by_key = HashMap::<_, VecDeque<_>>::new();
    found.iter().enumerate().for_each(|(place, child)| by_key.entry(name(child)).or_default().push_back(place));
    let mut meet = |sibling: &Child<'a>, take: fn(&mut VecDeque<usize>) -> Option<usize>| {
        let place = by_key.get_mut(&name(sibling)).and_then(take);
        place.is_some_and(|place| same_text(sibling.value, found[place].value))
    };
    if !(before.iter().all(|sibling| meet(sibling, VecDeque::pop_front))
        && after.iter().rev().all(|sibling| meet(sibling, VecDeque::pop_back)))
    {
        return Err(changed());
    }
    let mut rest: Vec<_> = by_key.into_values().flatten().collect();
    rest.sort_unstable();
    Ok(rest)
}

fn same_text(one: &[u8], other: &[u8]) -> bool {
    let parsed = || serde_json::from_slice(one).ok().zip(serde_json::from_slice(other).ok());
    tokens(one).eq(tokens(other)) || parsed().is_some_and(|(one, other)| same_value(&one, &other))
}

/// Tools write `1.0` as `1`.
fn same_value(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same_value(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, one)| other.get(key).is_some_and(|other| same_value(one, other)))
        }
        _ => one == other,
    }
}

fn name<'a>(child: &Child<'a>) -> Option<Cow<'a, str>> {
    text::unquote(child.key?)
}

fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    Cursor { text, at: 0 }.map(|token| &text[token])
}
