//! Matches end tags with start tags, checks that attributes are unique, and notes which prefixes each element needs.
//!
//! The code here handles any event. Nearly all events are simple enough for `hot_loop`, which is tried first.

use super::hot_loop::{HotLoop, SLOTS, Tables, hash, slot};
use super::names::{LONGEST_KEY, Names, key, word};
use crate::format::xml::exact::chars::{is_space, space_len};
use crate::format::xml::exact::doctype::LONGEST_NAMESPACE;
use crate::format::xml::exact::scope::{XML_NAMESPACE, XMLNS_NAMESPACE};
use crate::simd::Isa;

/// An attribute whose name finds no free slot in this many probes is left to the exact scanner.
const MOST_PROBES: usize = 8;

#[derive(Clone, Copy, Default)]
pub(crate) struct Element {
    /// The place after its `<`.
    pub name: u32,
    pub name_len: u32,
    /// `u32::MAX` if it does not end in the chunk.
    pub end: u32,
    /// The number of the first element after its end. While it is open, that of its parent.
    pub next: u32,
    /// A bit for each prefix that is used in it and not declared.
    pub needs: u64,
    /// A bit for each prefix that its start tag declares. The default namespace has one too.
    pub declares: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct State {
    /// The number of elements so far, and that of the innermost open one.
    pub count: usize,
    pub open: usize,
    /// The place of the last start tag, plus `epoch`.
    pub tag: u32,
    /// The total length of the chunks before this one. Offsets in the table of attributes include it, so they only
    /// grow, and the table need not be cleared.
    pub epoch: u32,
}

impl State {
    #[inline(always)]
    pub fn start(&mut self, elements: &mut [Element], at: u32, len: usize, needs: u64) -> Option<()> {
        let (name_len, next) = (len as u32, self.open as u32);
        *elements.get_mut(self.count)? = Element { name: at, name_len, end: u32::MAX, next, needs, declares: 0 };
        *self = Self { count: self.count + 1, open: self.count, tag: self.epoch + at, ..*self };
        Some(())
    }

    #[inline(always)]
    pub fn end(&mut self, elements: &mut [Element], end: u32) -> Option<()> {
        let element = elements.get_mut(self.open).filter(|_| self.open > 0)?;
        (self.open, element.end, element.next) = (element.next as usize, end, self.count as u32);
        if element.needs != 0 {
            element.needs &= !element.declares;
            elements[self.open].needs |= element.needs;
        }
        Some(())
    }
}

pub(super) struct Nesting {
    /// It never shrinks, and `state.count` says how many are in use.
    elements: Vec<Element>,
    state: State,
    next_epoch: u32,
    tables: Tables,
}

/// The bytes of the chunk, and the mask of where names end.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub bytes: &'a [u8],
    pub name_ends: &'a [u8],
}

impl<'a> Text<'a> {
    /// The name at `at`, up to any colon.
    fn part(self, at: usize) -> &'a [u8] {
        let mut end = at;
        loop {
            match word(self.name_ends, end / 8) >> (end % 8) {
                0 => end += 56,
                ends => return &self.bytes[at..end + ends.trailing_zeros() as usize],
            }
        }
    }
}

impl Nesting {
    pub fn new() -> Self {
        let tables = Tables { attributes: [0; _], prefixes: Names::default() };
        Self { elements: vec![Element::default()], state: State::default(), next_epoch: 0, tables }
    }

    #[inline]
    pub fn elements(&self) -> &[Element] {
        &self.elements[..self.state.count]
    }

    pub fn prefixes(&self) -> &Names {
        &self.tables.prefixes
    }

    pub fn run(&mut self, isa: Isa, text: Text, mut events: &[u32], unverified: &mut Vec<u32>) {
        if self.next_epoch.checked_add(text.bytes.len() as u32).is_none() {
            (self.next_epoch, self.tables.attributes) = (0, [0; _]);
        }
        self.state = State { count: 1, open: 0, tag: self.next_epoch, epoch: self.next_epoch };
        self.next_epoch += text.bytes.len() as u32;
        self.tables.prefixes.clear();
        while let Self { elements, state, tables, .. } = self
            && let left @ [at, later @ ..] = isa.run(HotLoop { text, events, state, elements, tables })
        {
            events = later;
            if state.count == elements.len() {
                elements.resize(state.count + left.len().min(state.count), Element::default());
                events = left;
                continue;
            }
            let is_good = match text.bytes[*at as usize] {
                b'/' => self.end(text.bytes, *at),
                _ => self.name(text, *at as usize),
            };
            if !is_good {
                unverified.push(*at);
            }
        }
    }

    /// Handles the `/` of an end tag or an empty element. Returns false if the exact scanner must check it.
    fn end(&mut self, bytes: &[u8], at: u32) -> bool {
        let (Element { name, name_len, .. }, after) = (self.elements[self.state.open], &bytes[at as usize + 1..]);
        let name = if after.starts_with(b">") { &[] } else { &bytes[name as usize..][..name_len as usize] };
        let rest = after.strip_prefix(name).and_then(|rest| rest[space_len(rest)..].strip_prefix(b">"));
        let end = rest.map_or(at + 1, |rest| (bytes.len() - rest.len()) as u32);
        self.state.end(&mut self.elements, end).is_none() || rest.is_some()
    }

    /// Handles the name of a start tag or an attribute. Returns false if the exact scanner must check it.
    fn name(&mut self, text: Text, at: usize) -> bool {
        let (bytes, first) = (text.bytes, text.part(at));
        let local = if bytes[at + first.len()] == b':' { at + first.len() + 1 } else { at };
        let end = local + text.part(local).len();
        let is_tag = bytes[at - 1] == b'<';
        let is_unique = is_tag || self.insert_attribute(text, local);
        if is_tag {
            self.state.start(&mut self.elements, at as u32, end - at, 0);
        }
        let (element, prefixes) = (&mut self.elements[self.state.open], &mut self.tables.prefixes);
        let mut bit = |at, len| Some(1u64 << prefixes.number((len <= LONGEST_KEY).then(|| key(bytes, at, len))?, 64)?);
        let is_known = if first == b"xmlns" && !is_tag {
            let prefix = &bytes[if local == at { end } else { local }..end];
            let bit = bit(end - prefix.len(), prefix.len()).filter(|_| is_good_declaration(prefix, &bytes[end..]));
            bit.map(|bit| element.declares |= bit).is_some()
        } else {
            local == at || (first != b"xmlns" && bit(at, first.len()).map(|bit| element.needs |= bit).is_some())
        };
        is_unique && is_known && bytes[end] != b':'
    }

    /// Adds an attribute to the table. Returns false if the tag may have it twice: `a:x` and `b:x` may be the same,
    /// but `x` and `a:x` are not.
    fn insert_attribute(&mut self, text: Text, local: usize) -> bool {
        let name = |at: usize| (text.part(at), text.bytes[at - 1] == b':');
        let (table, State { tag, epoch, .. }, own) = (&mut self.tables.attributes, self.state, name(local));
        let mut slots = (slot(hash(text.bytes, local, own.0.len()))..).take(MOST_PROBES).map(|slot| slot % SLOTS);
        let slot = slots.find(|&slot| table[slot] <= tag || name((table[slot] - epoch) as usize) == own);
        slot.filter(|&slot| table[slot] <= tag).map(|slot| table[slot] = epoch + local as u32).is_some()
    }
}

/// `rest` follows the attribute's name.
fn is_good_declaration(prefix: &[u8], rest: &[u8]) -> bool {
    let uri = || {
        let rest = &rest[..rest.len().min(LONGEST_NAMESPACE)];
        let (&quote, value) = rest[rest.iter().position(|&byte| byte != b'=' && !is_space(byte))?..].split_first()?;
        memchr::memchr2(quote, b'&', value).filter(|&end| value[end] == quote).map(|end| &value[..end])
    };
    !matches!(prefix, b"xml" | b"xmlns")
        && uri()
            .is_some_and(|uri| uri != XML_NAMESPACE && uri != XMLNS_NAMESPACE && (prefix.is_empty() || !uri.is_empty()))
}
