//! Takes the wrapper off an edited JSON fragment, by its structure.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use bytes::Bytes;

use super::same_value;
use crate::error::{Error, Result};
use crate::format::json::minify::minified;
use crate::format::json::rules::is_sequence;
use crate::format::json::text::has_value_over_lines;
use crate::format::json::walk::{Child, children};
use crate::format::json::{Json, text};
use crate::fragment::{Fragments, Parent, Part, Replacement, Syntax, Wrapper};
use crate::merge::edit::{decoded, emptied, misfit, threads_for, to_check};

/// Checks an edit. The part's body is empty where a batch has no items left.
pub(crate) fn unwrap(edit: Replacement) -> Result<Part> {
    let Replacement { whole, shape, wrapper, item } = &edit;
    let must_be_one_line = wrapper.parent == Parent::None && !shape.is_flagged();
    if let Some(item) = item.clone().filter(|_| wrapper.prefix.is_empty())
        && !(must_be_one_line && has_value_over_lines(&whole[item.clone()]))
    {
        return Ok(edit.with_body(whole.slice(item)));
    }
    let values = values_of(whole.clone(), wrapper, threads_for(whole))?;
    let (text, mut ranges) = (decoded(&values), values.ranges());
    let first = ranges.next().ok_or_else(emptied)?;
    let all = text.slice(first.start as usize..ranges.next_back().map_or(first.end, |last| last.end) as usize);
    if values.len() > 1 && !(wrapper.batched && wrapper.parent == Parent::None) {
        return Err(misfit(format!("it has {} values, where one is expected", values.len())));
    }
    Ok(edit.with_body(if is_sequence(wrapper) {
        // Most tools write plain lines, so each value gets its record separator anew.
        let spelled =
            |value| if must_be_one_line && has_value_over_lines(value) { minified(value) } else { Ok(value.to_vec()) };
        values.bodies().map(spelled).collect::<Result<Vec<_>>>()?.join(&b"\n\x1E"[..]).into()
    } else if !wrapper.prefix.is_empty() {
        inside_wrapper(&all, wrapper)?
    } else if must_be_one_line && has_value_over_lines(&all) {
        values.bodies().map(minified).collect::<Result<Vec<_>>>()?.join(&b'\n').into()
    } else {
        all
    }))
}

pub(crate) fn check_in_bulk(edits: Bytes, wrapper: &Wrapper) -> Result<Fragments> {
    values_of(edits, wrapper, 1)
}

/// The top-level values of text in the syntax of the source.
fn values_of(text: Bytes, wrapper: &Wrapper, threads: usize) -> Result<Fragments> {
    let json = Json::new().multiple(true).allow_nan(wrapper.syntax == Syntax::JsonWithNan);
    json.max_item(u64::MAX).threads(threads).split(&to_check(text))
}

/// Walks the wrapper, with a stand-in for the body, and the edited value side by side down to the items.
fn inside_wrapper(text: &Bytes, wrapper: &Wrapper) -> Result<Bytes> {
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
        place.is_some_and(|place| same_value(sibling.value, found[place].value))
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

fn name<'a>(child: &Child<'a>) -> Option<Cow<'a, str>> {
    text::unquote(child.key?)
}
