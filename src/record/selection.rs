//! Applies the paths of `where`, `by` and `select` to a record, in that order. They all see it as it was read.

use std::borrow::Cow;
use std::sync::Arc;

use super::key::Key;
use super::options::Partition;
use super::path::{Subject, is_true};
use crate::error::Result;
use crate::value::parents::{Parent, ParentNeeds};
use crate::value::select::Pick;
use crate::value::tape::{Kind, Span, Syntax, Tape};
use crate::value::{SOLE_FIELD, Value, Wanted};

impl Partition {
    /// All the paths. Lists of their matches are in this order.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Key> + Clone {
        self.keys.iter().chain(&self.selected).chain(&self.tests)
    }

    /// What the paths look at above the record, if anything.
    pub(super) fn parent_needs(&self) -> Option<ParentNeeds> {
        let mut needs = ParentNeeds { levels: 0, fields: Wanted::Only(Vec::new()) };
        self.paths().for_each(|key| key.path.want_parents(&mut needs));
        (needs.levels > 0).then_some(needs)
    }

    pub(super) fn selected_names(&self) -> Option<Vec<String>> {
        (!self.selected.is_empty()).then(|| self.selected.iter().map(|field| field.name.clone()).collect())
    }
}

pub(super) struct Selection {
    options: Arc<Partition>,
    needs_keys: bool,
    /// For each selected field, whether it is a chain of names that can be followed on the tape.
    is_chain: Vec<bool>,
    /// The fields that the other paths look at, if there are any such paths.
    evaluated: Option<Wanted>,
}

impl Selection {
    /// Changes `wanted`, which is what the writer needs of a record, to what the reader must give.
    pub fn new(options: Arc<Partition>, needs_keys: bool, is_xml: bool, wanted: &mut Wanted) -> Self {
        // Which field of XML has a name such as `@id` depends on its siblings.
        let is_plain = |name: &String| !is_xml || (name != SOLE_FIELD && !name.contains(['@', ':', '{', '#']));
        let is_chain =
            |field: &Key| field.names.as_ref().is_some_and(|names| !names.is_empty() && names.iter().all(is_plain));
        let is_chain: Vec<bool> = options.selected.iter().map(is_chain).collect();
        if !options.selected.is_empty() {
            *wanted = Wanted::Only(Vec::new());
        }
        let (keys, mut evaluated) = (options.keys.iter().filter(|_| needs_keys), None);
        let computed =
            options.selected.iter().zip(&is_chain).filter(|(_, is_chain)| !**is_chain).map(|(field, _)| field);
        for key in keys.clone().chain(computed).chain(&options.tests) {
            key.path.want(evaluated.get_or_insert(Wanted::Only(Vec::new())));
        }
        keys.chain(&options.selected).chain(&options.tests).for_each(|key| key.path.want(wanted));
        Self { options, needs_keys, is_chain, evaluated }
    }

    /// Says whether the record on `tape` is kept. If so it appends the record's key to `key`, and leaves the selected
    /// fields on the tape. `computed` is room to work in.
    #[inline]
    pub fn apply(
        &self,
        tape: &mut Tape,
        parents: &[Parent],
        computed: &mut Tape,
        key: &mut Vec<u8>,
        matched: &mut [u64],
    ) -> Result<bool> {
        let mut is_kept = true;
        if let Some(wanted) = &self.evaluated {
            // Paths see a record as it is by itself, whatever the others have.
            let is_xml = tape.syntax == Syntax::Elements;
            if is_xml {
                tape.arrange(None)?;
            }
            is_kept =
                self.evaluate(Subject { record: &tape.to_value(wanted)?, tape, parents }, computed, key, matched)?;
            if is_xml {
                tape.undo_arrange();
            }
        }
        let (selected, matched) = (&self.options.selected, &mut matched[self.options.keys.len()..]);
        let picks = selected.iter().zip(&self.is_chain).map(|(field, &is_chain)| match &field.names {
            Some(names) if is_chain => (&*field.name, Pick::Chain(names)),
            _ => (&*field.name, Pick::Computed),
        });
        if !is_kept {
            for ((_, pick), matched) in picks.zip(matched) {
                if let (Pick::Chain(names), 0) = (pick, *matched) {
                    tape.root().follow(names, &mut |_| *matched = 1);
                }
            }
        } else if !selected.is_empty() {
            tape.select(picks, computed, |position| matched[position] = 1);
        }
        Ok(is_kept)
    }

    fn evaluate(&self, subject: Subject, computed: &mut Tape, key: &mut Vec<u8>, matched: &mut [u64]) -> Result<bool> {
        let Partition { keys, selected, tests, .. } = &*self.options;
        let (of_keys, rest) = matched.split_at_mut(keys.len());
        let (of_selected, of_tests) = rest.split_at_mut(selected.len());
        let mut is_kept = true;
        for (test, matched) in tests.iter().zip(of_tests) {
            if is_kept {
                is_kept = test.evaluate(subject, matched, is_true)?;
            } else {
                try_to_match(test, subject, matched);
            }
        }
        for (own, matched) in keys.iter().zip(of_keys).filter(|_| self.needs_keys) {
            if is_kept { own.encode(subject, matched, key)? } else { try_to_match(own, subject, matched) }
        }
        computed.start(Syntax::Typed);
        for ((field, matched), _) in
            selected.iter().zip(of_selected).zip(&self.is_chain).filter(|(_, is_chain)| !**is_chain)
        {
            if is_kept {
                field.evaluate(subject, matched, |values| {
                    push_field(values, field.path.is_plural(), computed);
                    Ok(())
                })?;
            } else {
                try_to_match(field, subject, matched);
            }
        }
        Ok(is_kept)
    }
}

/// A path is no typo if only the records that are left out have its field.
#[inline]
fn try_to_match(key: &Key, subject: Subject, matched: &mut u64) {
    if !key.path.is_matched(*matched) {
        let _ = key.evaluate(subject, matched, |_| Ok(()));
    }
}

/// A path that may give several values always gives an array, so that all the records have one shape.
fn push_field(values: &[Cow<Value>], is_plural: bool, tape: &mut Tape) {
    match values {
        [] if !is_plural => tape.push_value(Span::EMPTY, &Value::Null),
        [value] if !is_plural => tape.push_value(Span::EMPTY, value),
        _ => {
            let array = tape.push(Kind::Array, Span::EMPTY, Span::EMPTY);
            values.iter().for_each(|value| tape.push_value(Span::EMPTY, value));
            tape.close(array);
        }
    }
}
