//! Makes the wrappers of `envelope`: the document around the items, from a first pass over it.
//!
//! The pass leaves a skeleton, in which one placeholder takes the place of each run of items. That is valid JSON, so the
//! paths in `omit` are found in it by the same scanner.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::Json;
use super::path::Path;
use super::select::{Selection, Wrappers};
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result, message};
use crate::fragment::{Parent, Table, Wrapper};
use crate::split::options::{Common, Oversize};
use crate::split::scanner::UTF8_MARK;
use crate::split::{Stream, whole};

/// The first pass takes the items in batches this big, as it only wants what is between them.
const PASSING_BATCH: u64 = 1 << 20;
/// Each run of items gets a copy of the envelope. The copies may take this much, and `BYTES_PER_INPUT_BYTE` more, so
/// that a small input cannot fill memory with them.
const FREE_BYTES: u64 = 64 << 20;
const BYTES_PER_INPUT_BYTE: u64 = 256;

#[derive(Default)]
struct Skeleton {
    text: Vec<u8>,
    slots: Vec<Slot>,
}

struct Slot {
    /// Where its run starts in the source.
    offset: u64,
    placeholder: Range<usize>,
    /// What its items would have without an envelope.
    plain: Wrapper,
}

pub(super) fn wrappers(json: &Json, content: &Content) -> Result<Wrappers> {
    let mut skeleton = Skeleton::of(json, content)?;
    for path in &json.options.omit {
        skeleton = skeleton.omitting(json, path).map_err(|error| content.label.add_path(error))?;
    }
    skeleton.check_copies().map_err(|error| content.label.add_path(error))?;
    // Runs come in order, and those that share a slot share its wrapper.
    let last = Mutex::new(None);
    Ok(Wrappers::Custom(Arc::new(move |offset| {
        let slot = skeleton.slots.partition_point(|slot| slot.offset <= offset).checked_sub(1)?;
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(known, _)| *known != slot);
        Some(Arc::clone(&last.get_or_insert_with(|| (slot, Arc::new(skeleton.around(slot)))).1))
    })))
}

impl Skeleton {
    fn of(json: &Json, content: &Content) -> Result<Self> {
        let common = Common {
            batch: None,
            parts: None,
            max_size: Some(PASSING_BATCH),
            oversize: Oversize::Allow,
            restorable: false,
            ..json.common.clone()
        };
        // Were the path misspelt, the whole input would be copied as the envelope before the error came.
        let unbatched = Common { max_size: None, ..common.clone() };
        Stream::scanning(json.setup_with(json.selection(), Wrappers::Bare, &unbatched)?, content.into())
            .next()
            .transpose()?;
        let mut stream =
            Stream::scanning(json.setup_with(json.selection(), Wrappers::Batches, &common)?, content.into());
        let mut skeleton = Self::default();
        while let Some(table) = stream.next_table().transpose()? {
            for row in 0..=table.len() {
                skeleton.text.extend_from_slice(&table.bytes[table.gap(row)]);
                if skeleton.text.len() as u64 > common.max_item {
                    let problem = message!("the envelope is longer than `max_item`, {} bytes", common.max_item);
                    return Err(content.label.add_path(Error::limit(table.base + table.gap(row).end as u64, problem)));
                }
                if row < table.len() {
                    skeleton.add_slot(table.rows.bodies.start(row), table.wrapper(row));
                }
            }
        }
        let setup = json.setup_with(Selection::TopLevel, Wrappers::Bare, &Common::default())?;
        if skeleton.slots.iter().any(|slot| slot.plain.parent == Parent::None) {
            // Nothing is around a top-level value.
            skeleton.slots.clear();
        } else if let documents @ 2.. = whole::split::<Table>(setup, &skeleton.content())?.len() {
            let problem = message!("`envelope` is unsupported for several documents, and the input has {}", documents);
            return Err(content.label.add_path(Error::new(ErrorKind::Unsupported, problem)));
        }
        Ok(skeleton)
    }

    fn check_copies(&self) -> Result<()> {
        let (runs, len) = (self.slots.len() as u64, self.text.len() as u64);
        let input = self.slots.last().map_or(0, |last| last.offset).max(len);
        if runs.saturating_mul(len) <= FREE_BYTES + BYTES_PER_INPUT_BYTE * input {
            return Ok(());
        }
        let problem = format!(
            "the items lie in {runs} places, and an envelope of {len} bytes for each would be over \
             {BYTES_PER_INPUT_BYTE} times the size of the input"
        );
        Err(Error::new(ErrorKind::Limit, problem).with_hint("split at a path nearer to the root, or omit more"))
    }

    fn content(&self) -> Content {
        self.text.clone().into()
    }

    /// Adds a placeholder, unless the items follow those of the last.
    fn add_slot(&mut self, offset: u64, plain: &Wrapper) {
        if let Some(last) = self.slots.last()
            && matches!(self.text[last.placeholder.end..].trim_ascii(), b"," | b"")
        {
            return self.text.truncate(last.placeholder.end);
        }
        let start = self.text.len();
        self.text.extend_from_slice(if plain.parent == Parent::Object { b"\"\":[]" } else { b"[]" });
        self.slots.push(Slot { offset, placeholder: start..self.text.len(), plain: plain.clone() });
    }

    fn omitting(self, json: &Json, path: &Arc<Path>) -> Result<Self> {
        let one_by_one = Common { batch: Some(1), ..Common::default() };
        let setup = json.setup_with(Selection::Matches(path.clone()), Wrappers::Batches, &one_by_one)?;
        let matches: Table = whole::split(setup, &self.content()).map_err(|error| {
            let hint = error.hint().filter(|_| path.is_definite()).unwrap_or(error.message());
            Error::new(error.kind(), message!("`omit`: {} leads to nothing in the envelope", path)).with_hint(hint)
        })?;
        let (mut kept, mut slots, mut from) = (Self::default(), self.slots.iter().peekable(), 0);
        let end = self.text.len()..self.text.len();
        for omitted in (0..matches.len()).map(|row| matches.body(row)).chain([end]) {
            while let Some(slot) = slots.next_if(|slot| slot.placeholder.start < omitted.end) {
                if slot.placeholder.start > omitted.start {
                    return Err(Error::option("omit", format!("{path} holds the items themselves")));
                }
                kept.text.extend_from_slice(&self.text[from..slot.placeholder.start]);
                kept.add_slot(slot.offset, &slot.plain);
                from = slot.placeholder.end;
            }
            if from <= omitted.start {
                from = copy_without(&self.text, from, omitted, &mut kept.text);
            }
        }
        Ok(kept)
    }

    fn around(&self, slot: usize) -> Wrapper {
        let start = if self.text.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 };
        let (mut text, mut from, mut items_at) = (Vec::new(), start, 0);
        for (number, Slot { placeholder, .. }) in self.slots.iter().enumerate() {
            if number == slot {
                text.extend_from_slice(&self.text[from..placeholder.end]);
                (items_at, from) = (text.len() - placeholder.len(), placeholder.end);
            } else {
                from = copy_without(&self.text, from, placeholder.clone(), &mut text);
            }
        }
        text.extend_from_slice(&self.text[from..]);
        let Slot { placeholder, plain, .. } = &self.slots[slot];
        let text = bytes::Bytes::from(text);
        Wrapper { prefix: text.slice(..items_at), suffix: text.slice(items_at + placeholder.len()..), ..plain.clone() }
    }
}

/// Copies `text` from `from` up to a member or an element, and gives where to go on so that it is left out with one
/// of its commas. An empty range leaves nothing out.
fn copy_without(text: &[u8], from: usize, omitted: Range<usize>, out: &mut Vec<u8>) -> usize {
    out.extend_from_slice(&text[from..omitted.start]);
    if let Some(next) = text[omitted.end..].trim_ascii_start().strip_prefix(b",") {
        return text.len() - next.trim_ascii_start().len();
    }
    if let Some(before) = out.trim_ascii_end().strip_suffix(b",").filter(|_| !omitted.is_empty()) {
        out.truncate(before.len());
    }
    omitted.end
}
