//! The third stage: matches tags, and sees to it that attributes are unique and prefixes declared.

use super::Element;
use super::lexical::Masks;
use super::names::{Key, LONGEST_KEY, Names, hash, key, key_of};
use super::needs::{DECLARES, DOUBT, FIRST_PREFIX, HOLDS_WANTED, IS_WANTED};
use crate::scan::xml::chars::{Charset, space_len};
use crate::scan::xml::cursor::Cursor;
use crate::scan::xml::doctype::LONGEST_NAMESPACE;
use crate::scan::xml::scope::{XML_NAMESPACE, XMLNS_NAMESPACE};
use crate::simd::{Kernel, Offsets, STRIDE, Simd};

const XMLNS: Key = key_of(b"xmlns");
const SLOT_BITS: u32 = 10;
const SLOTS: usize = 1 << SLOT_BITS;
/// Beyond this many, names are too many or chosen to collide.
const MOST_PROBES: usize = 8;

#[derive(Default)]
pub(super) struct Nesting {
    /// The first stands for what is around the survey. Those that do not end in it have the `end` `u32::MAX`.
    pub elements: Vec<Element>,
    pub height: usize,
    pub prefixes: Names,
    /// For each open element that declares namespaces, the bits of their prefixes.
    declared: Vec<u64>,
    events: Offsets,
}

pub(super) struct Match<'a> {
    pub bytes: &'a [u8],
    pub len: usize,
    pub masks: &'a Masks,
    /// In order.
    pub doubts: &'a [(u32, u64)],
    pub wanted: &'a [u8],
    pub nesting: &'a mut Nesting,
}

impl Kernel for Match<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let Self { bytes, len, masks, mut doubts, wanted, nesting } = self;
        let Nesting { elements, height, prefixes, declared, events } = nesting;
        elements.clear();
        elements.push(Element::default());
        prefixes.clear();
        declared.clear();
        let text = Text { bytes, names: masks.names.as_flattened().as_flattened() };
        // A hash table of the places of attributes' local names. Those before the current tag count as empty.
        let mut attributes = [0; SLOTS];
        let mut pass =
            Pass { text, elements: std::mem::take(elements), open: 0, tag: 0, needs: 0, depth: 0, height: 0 };
        for (group, words) in masks.events[..len / STRIDE].as_flattened().chunks(64).enumerate() {
            events.truncate(0);
            events.extend(4096 * group as u32, words);
            let mut events = events.as_slice();
            while let Some(&last) = events.last() {
                let doubt = doubts.first().filter(|doubt| doubt.0 < last);
                let sure = doubt.map_or(events.len(), |doubt| events.iter().take_while(|&&at| at <= doubt.0).count());
                for &at in &events[..sure] {
                    pass.take(at as usize, wanted, prefixes, declared, &mut attributes);
                }
                events = &events[sure..];
                if let Some((_, need)) = doubt {
                    pass.needs |= need;
                    doubts = &doubts[1..];
                }
            }
        }
        (*elements, *height) = (pass.elements, pass.height);
    }
}

#[derive(Clone, Copy)]
struct Text<'a> {
    bytes: &'a [u8],
    names: &'a [u8],
}

impl Text<'_> {
    fn is_name(self, at: usize) -> bool {
        self.names[at / 8] >> (at % 8) & 1 == 1
    }

    /// The length of the name at `at`, up to any colon.
    #[inline(always)]
    fn part_len(self, at: usize) -> usize {
        const SURE_BITS: usize = 56;
        let run = |at: usize| {
            let word = u64::from_le_bytes(self.names[at / 8..at / 8 + 8].try_into().expect("a word"));
            (word >> (at % 8)).trailing_ones() as usize
        };
        let (mut passed, mut len) = (0, run(at));
        while len > SURE_BITS {
            passed += SURE_BITS;
            len = run(at + passed);
        }
        passed + len
    }
}

struct Pass<'a> {
    text: Text<'a>,
    elements: Vec<Element>,
    /// The number of the innermost open element, the place of the last start tag, and that element's needs so far.
    open: usize,
    tag: u32,
    needs: u64,
    depth: usize,
    height: usize,
}

impl Pass<'_> {
    #[inline(always)]
    fn take(
        &mut self,
        at: usize,
        wanted: &[u8],
        prefixes: &mut Names,
        declared: &mut Vec<u64>,
        attributes: &mut [u32; SLOTS],
    ) {
        let bytes = self.text.bytes;
        let [before, first, second] = bytes[at - 1..at + 2].try_into().expect("three bytes");
        if first == b'/' {
            return self.close(at, second == b'>', declared);
        }
        let (mut local, mut len, mut needs) = (at, self.text.part_len(at), 0);
        if bytes[at + len] == b':' {
            let (prefix, prefix_len) = (key(bytes, at, len), len);
            local += len + 1;
            len = self.text.part_len(local);
            needs = match prefix {
                _ if len == 0 || bytes[local] <= b'9' || bytes[local + len] == b':' => DOUBT,
                XMLNS if before == b'<' || &bytes[local..local + len] == b"xml" || key(bytes, local, len) == XMLNS => {
                    DOUBT
                }
                XMLNS => {
                    declare(&bytes[local + len..], bit(prefixes, key(bytes, local, len), len), self.needs, declared)
                }
                _ => bit(prefixes, prefix, prefix_len),
            };
        }
        if before == b'<' {
            if len == wanted.len() && bytes[local..local + len].iter().eq(wanted) {
                needs |= IS_WANTED | HOLDS_WANTED;
            }
            self.tag = at as u32 - 1;
            let (name_len, next) = ((local + len - at) as u32, self.open as u32);
            self.open = self.elements.len();
            self.elements.push(Element { start: self.tag, end: u32::MAX, name_len, next, needs: self.needs });
            (self.needs, self.depth) = (needs, self.depth + 1);
            self.height = self.height.max(self.depth);
        } else {
            self.needs |= needs;
            let name = key(bytes, local, len);
            if name == XMLNS && local == at {
                self.needs |= declare(&bytes[at + len..], 0, self.needs, declared);
            }
            let slot = (hash(name) >> (64 - SLOT_BITS)) as usize;
            if attributes[slot] <= self.tag {
                attributes[slot] = local as u32;
            } else {
                self.needs |= probe(self.text, attributes, slot, self.tag, local);
            }
        }
    }

    /// Takes the `/` at `at`.
    #[inline(always)]
    fn close(&mut self, at: usize, is_empty: bool, declared: &mut Vec<u64>) {
        if self.open == 0 {
            return;
        }
        let (bytes, count) = (self.text.bytes, self.elements.len());
        let element = &mut self.elements[self.open];
        let mut end = at + 2;
        if !is_empty {
            let (name, len) = (element.start as usize + 1, element.name_len as usize);
            end += len;
            if !(len <= LONGEST_KEY && key(bytes, name, len) == key(bytes, at + 1, len) && bytes[end - 1] == b'>') {
                match end_tag_len(&bytes[at + 1..], &bytes[name..name + len]) {
                    Some(len) => end = at + 1 + len,
                    None => (end, self.needs) = (at, self.needs | DOUBT),
                }
            }
        }
        if self.needs & DECLARES != 0 {
            self.needs &= !declared.pop().unwrap_or(0);
        }
        let (parent, parent_needs) = (element.next as usize, element.needs);
        (element.end, element.next, element.needs) = (end as u32, count as u32, self.needs);
        (self.open, self.depth) = (parent, self.depth - 1);
        self.needs = parent_needs | (self.needs & !(IS_WANTED | DECLARES));
    }
}

/// The need of a prefix.
#[inline(always)]
fn bit(prefixes: &mut Names, prefix: Key, len: usize) -> u64 {
    let number = if len <= LONGEST_KEY { prefixes.number(prefix, (64 - FIRST_PREFIX) as usize) } else { None };
    number.map_or(DOUBT, |number| 1 << FIRST_PREFIX << number)
}

/// The length of `name` and of the end tag's close after it, if `rest` starts with those.
#[inline(never)]
fn end_tag_len(rest: &[u8], name: &[u8]) -> Option<usize> {
    let close = name.len() + space_len(rest.strip_prefix(name)?);
    (rest.get(close) == Some(&b'>')).then_some(close + 1)
}

/// Takes a namespace declaration, from after its name. `prefix` is its bit, or 0 for the default namespace.
#[inline(never)]
fn declare(rest: &[u8], prefix: u64, needs: u64, declared: &mut Vec<u64>) -> u64 {
    let mut cursor = Cursor::new(&rest[..rest.len().min(LONGEST_NAMESPACE)], 0, Charset::Utf8);
    let uri = cursor.equals().and_then(|()| cursor.quote()).ok().and_then(|quote| {
        memchr::memchr2(quote, b'&', cursor.rest)
            .filter(|&end| cursor.rest[end] == quote)
            .map(|end| &cursor.rest[..end])
    });
    if uri.is_none_or(|uri| uri == XML_NAMESPACE || uri == XMLNS_NAMESPACE || (uri.is_empty() && prefix != 0)) {
        return DOUBT;
    }
    match declared.last_mut() {
        Some(bits) if needs & DECLARES != 0 => *bits |= prefix & !DOUBT,
        _ => declared.push(prefix & !DOUBT),
    }
    DECLARES
}

/// Enters an attribute whose slot is taken. Two with one local name are in doubt, unless just one has a prefix.
#[inline(never)]
fn probe(text: Text, attributes: &mut [u32; SLOTS], slot: usize, tag: u32, local: usize) -> u64 {
    let has_prefix = |at: usize| text.bytes[at - 1] == b':';
    let name = &text.bytes[local..local + text.part_len(local)];
    for slot in (slot..slot + MOST_PROBES).map(|slot| slot % SLOTS) {
        if attributes[slot] <= tag {
            attributes[slot] = local as u32;
            return 0;
        }
        let other = attributes[slot] as usize;
        if has_prefix(other) == has_prefix(local)
            && text.bytes[other..].starts_with(name)
            && !text.is_name(other + name.len())
        {
            break;
        }
    }
    DOUBT
}
