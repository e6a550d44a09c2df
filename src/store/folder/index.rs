//! `_manifest.index`: one record for each part. `docs/folders.md` has the layout.

use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::manifest::is_extension;
use crate::attributes::Attributes;
use crate::fragment::wire::{put_bytes, put_number, take_number, take_text};
use crate::fragment::{Shape, Wrapper, flags_of};

const SHAPE: u8 = 0b1111;
const NEW_WRAPPER: u8 = 1 << 4;
const LOOSE: u8 = 1 << 5;
/// Only version 2 has these two.
const EDITED: u8 = 1 << 6;
const SKIPPED: u8 = 1 << 7;

/// What the manifest knows of one part.
#[derive(Debug, Default)]
pub(super) struct Entry {
    /// The length of the gap before the body.
    pub gap: u64,
    /// The length of the body or, unless `state` is `AsSplit`, of the whole part.
    pub length: u64,
    pub items: u64,
    /// What an edit must know of the body that it replaces.
    pub shape: Shape,
    pub wrapper: Arc<Wrapper>,
    /// The extension and the attributes of a fragment that has its own.
    pub loose: Option<(String, Attributes)>,
    pub state: State,
    /// Of the whole fragment, before compression.
    pub checksum: u64,
}

/// What had been done to a fragment when its part was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    AsSplit,
    Edited,
    Skipped,
}

impl Entry {
    /// The part's own extension.
    pub fn extension(&self) -> Option<&str> {
        self.loose.as_ref().map(|(extension, _)| extension.as_str())
    }

    /// The length of the whole fragment.
    pub fn size(&self) -> u64 {
        self.length.saturating_add(if self.state == State::AsSplit { self.wrapper.len() as u64 } else { 0 })
    }
}

#[derive(Default)]
pub(super) struct Encoder {
    wrapper: Arc<Wrapper>,
}

impl Encoder {
    pub fn encode(&mut self, entry: Entry, out: &mut Vec<u8>) {
        let is_new = entry.wrapper != self.wrapper;
        let flags = flags_of([
            (NEW_WRAPPER, is_new),
            (LOOSE, entry.loose.is_some()),
            (EDITED, entry.state == State::Edited),
            (SKIPPED, entry.state == State::Skipped),
        ]);
        out.push(entry.shape.to_byte() | flags);
        [entry.gap, entry.length, entry.items].into_iter().for_each(|number| put_number(out, number));
        out.extend(entry.checksum.to_le_bytes());
        if is_new {
            entry.wrapper.write_wire(out);
        }
        self.wrapper = entry.wrapper;
        if let Some((extension, attributes)) = entry.loose {
            put_bytes(out, extension.as_bytes());
            put_number(out, attributes.len() as u64);
            attributes.iter().flat_map(<[_; 2]>::from).for_each(|text| put_bytes(out, text.as_bytes()));
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Decoder {
    rest: Bytes,
    wrapper: Arc<Wrapper>,
}

impl Decoder {
    pub fn new(index: Bytes) -> Self {
        Self { rest: index, wrapper: Arc::default() }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// `None` where the record is cut off or not one.
    pub fn decode(&mut self) -> Option<Entry> {
        let rest = &mut self.rest;
        let flags = rest.try_get_u8().ok()?;
        let state = match flags & (EDITED | SKIPPED) {
            0 => State::AsSplit,
            EDITED => State::Edited,
            SKIPPED => State::Skipped,
            _ => return None,
        };
        let (gap, length, items) = (take_number(rest)?, take_number(rest)?, take_number(rest)?);
        let checksum = rest.try_get_u64_le().ok()?;
        if flags & NEW_WRAPPER != 0 {
            self.wrapper = Wrapper::read_wire(rest)?.into();
        }
        let mut loose = None;
        if flags & LOOSE != 0 {
            let (extension, count) = (take_text(rest).filter(|text| is_extension(text))?, take_number(rest)?);
            loose = Some((extension, (0..count).map(|_| take_text(rest).zip(take_text(rest))).collect::<Option<_>>()?));
        }
        let shape = Shape::from_byte(flags & SHAPE)?;
        Some(Entry { gap, length, items, shape, wrapper: self.wrapper.clone(), loose, state, checksum })
    }
}
