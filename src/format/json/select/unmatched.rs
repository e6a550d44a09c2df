//! Notices the names of a path that match nothing. They are usually misspelt, and an edit by that path would do nothing.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::error::{Error, message};
use crate::format::json::describe::array_paths;
use crate::format::json::exact::tokens::string_is;
use crate::format::json::path::{Name, Path, Place, Test};
use crate::format::json::text::unquote;
use crate::format::json::walk::{children, top_level_values};
use crate::simd::ones;

const MOST_ARRAYS_LISTED: usize = 8;
const MOST_NAMES_LISTED: usize = 20;
/// The search for names to list recurses, and reads each level again.
const DEEPEST_LISTED: usize = 32;

/// The names after a wildcard, a filter or `..`, and those in a list, that no key has had so far.
#[derive(Clone, Default)]
pub(crate) struct MissingNames {
    /// The number of each one's step, and its position in that step's list.
    names: SmallVec<[(usize, usize); 2]>,
    /// The steps that have any of them, as bits.
    pub steps: u64,
    /// The steps that have been applied to an object. If there was none to look in, a missing name is no error.
    pub tried: u64,
}

impl MissingNames {
    pub fn of(path: &Path) -> Self {
        let mut missing = Self::default();
        for (number, step) in path.steps.iter().enumerate().skip(path.leading_steps()) {
            for position in 0..step.test.names().len() {
                missing.names.push((number, position));
                missing.steps |= 1 << number;
            }
        }
        missing
    }

    /// Notes a key, given with its quotes, in an object to which `steps` apply.
    pub fn note_key(&mut self, path: &Path, steps: u64, key: &[u8]) {
        self.remove(path, |step, name| steps >> step & 1 == 1 && string_is(key, &name.text));
    }

    /// Notes what a search has found: for each name, the steps that applied to an object which has it.
    pub fn note_names(&mut self, path: &Path, steps_by_name: &[u64]) {
        self.remove(path, |step, name| steps_by_name[name.number] >> step & 1 == 1);
    }

    /// Notes the keys inside an item. With `..`, only the outermost match is an item, and it may hide the others.
    pub fn note_item(&mut self, path: &Path, item: &[u8]) {
        if matches!(item.last(), Some(b']' | b'}')) && path.steps.iter().any(|step| step.descends) {
            self.remove(path, |_, name| name.occurs_in(item));
        }
    }

    fn remove(&mut self, path: &Path, is_found: impl Fn(usize, &Name) -> bool) {
        self.names.retain(|&mut (step, position)| !is_found(step, &path.steps[step].test.names()[position]));
        self.steps = self.names.iter().fold(0, |steps, (step, _)| steps | 1 << step);
    }

    /// The error at the `end` of the input, if there is one. `head` is the start of the input.
    pub fn error(&self, path: &Path, head: &[u8], end: u64) -> Option<Error> {
        let &(step, position) = self.names.iter().find(|(step, _)| self.tried >> step & 1 == 1)?;
        let wanted = &path.steps[step].test.names()[position].text;
        let mut keys = BTreeSet::new();
        for value in top_level_values(head) {
            collect_keys(path, step, value, 1, 0, &mut keys);
        }
        let mut names: Vec<_> = keys.into_iter().filter_map(unquote).collect();
        names.sort_by_cached_key(|name| letters_not_shared(name, wanted));
        names.dedup();
        let listed: Vec<_> =
            names.iter().take(MOST_NAMES_LISTED).map(|name| format!("{:?}", format!("{name:.60}"))).collect();
        let others = match (listed.is_empty(), names.len() > listed.len() || end > head.len() as u64) {
            (true, _) => String::new(),
            (false, true) => format!("; among the names there are {}", listed.join(", ")),
            (false, false) => format!("; the names there are {}", listed.join(", ")),
        };
        let error = Error::format(end, format!("no object has the name {wanted:?} of the path {path}{others}"));
        Some(error.with_hint(message!("if the name may be absent, set `allow_unmatched`")))
    }
}

/// Adds the keys of the objects in `value` to which the step `wanted` applies. Every value is taken to pass a filter.
fn collect_keys<'a>(
    path: &Path,
    wanted: usize,
    value: &'a [u8],
    steps: u64,
    depth: usize,
    keys: &mut BTreeSet<&'a [u8]>,
) {
    if steps == 0 || depth > DEEPEST_LISTED {
        return;
    }
    for (index, child) in (0..).zip(children(value, 0)) {
        keys.extend(child.key.filter(|_| steps >> wanted & 1 == 1));
        let filters = ones(steps).filter(|&step| matches!(path.steps[step].test, Test::Filter(_)));
        let next = path.steps_of_child(steps, child.key.map_or(Place::Index(index), Place::Key));
        let next = filters.fold(next, |next, step| next | 2 << step);
        collect_keys(path, wanted, child.value, next & ((2 << wanted) - 1), depth + 1, keys);
    }
}

/// A rough distance between two names, which puts the right spelling of a misspelt name first.
fn letters_not_shared(one: &str, other: &str) -> u32 {
    let mut balance = [0_i32; 256];
    for (name, sign) in [(one, 1), (other, -1)] {
        for byte in name.bytes() {
            balance[usize::from(byte.to_ascii_lowercase())] += sign;
        }
    }
    balance.iter().map(|count| count.unsigned_abs()).sum()
}

/// The error for a path whose leading names and indexes lead nowhere. It lists the arrays in `head`, the input's start.
#[cold]
pub(super) fn absent_path(path: &Path, head: &[u8], end: u64) -> Error {
    let first_value = top_level_values(head).next().unwrap_or_default();
    let listed: Vec<_> = array_paths(first_value).take(MOST_ARRAYS_LISTED).collect();
    let hint = if listed.is_empty() {
        "the input starts with no array to split; $.* gives the members of an object".into()
    } else {
        format!("there are arrays at {}", listed.join(", "))
    };
    Error::format(end, format!("the path {path} leads to nothing in the input")).with_hint(hint)
}
