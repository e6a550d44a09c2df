//! The third stage: matches tags, and sees to it that attributes are unique and prefixes declared.
//!
//! Its loop is bound by its instructions, so what is rare stays out of line and takes no part of `Pass` by reference.

use super::Element;
use super::lexical::Masks;
use super::names::{Key, LONGEST_KEY, Names, key, key_of, word};
use super::needs::{DOUBT, FIRST_PREFIX, HOLDS_WANTED, IS_WANTED};
use crate::scan::xml::chars::{is_space, space_len};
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
    /// Only grows, so that it need not be cleared. The first stands for what is around the survey.
    pub elements: Vec<Element>,
    pub count: usize,
    pub prefixes: Names,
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
        let Self { bytes, len, masks, mut doubts, wanted, nesting: Nesting { elements, count, prefixes, events } } =
            self;
        prefixes.clear();
        let text = Text { bytes, names: masks.names.as_flattened().as_flattened() };
        let mut pass = Pass { count: 1, open: 0, tag: 0, needs: 0 };
        // A hash table of the places of attributes' local names. Those before the current tag count as empty.
        let mut attributes = [0; SLOTS];
        *count = 0;
        for (group, words) in masks.events[..len / STRIDE].as_flattened().chunks(64).enumerate() {
            events.truncate(0);
            events.extend(4096 * group as u32, words);
            let mut events = events.as_slice();
            elements.resize(elements.len().max(pass.count + events.len()), Element::default());
            let elements = elements.as_mut_slice();
            while let Some(&last) = events.last() {
                let doubt = doubts.first().filter(|doubt| doubt.0 < last);
                let sure = doubt.map_or(events.len(), |doubt| events.iter().take_while(|&&at| at <= doubt.0).count());
                for &at in &events[..sure] {
                    pass.take(text, at, wanted, elements, prefixes, &mut attributes);
                }
                events = &events[sure..];
                if let Some((_, need)) = doubt {
                    pass.needs |= need;
                    doubts = &doubts[1..];
                }
            }
            *count = pass.count;
        }
    }
}

#[derive(Clone, Copy)]
struct Text<'a> {
    bytes: &'a [u8],
    names: &'a [u8],
}

impl Text<'_> {
    /// A load of the mask gives this many bits, wherever it starts.
    const SURE_BITS: usize = 56;

    #[inline(always)]
    fn ones_from(self, at: usize) -> usize {
        (word(self.names, at / 8) >> (at % 8)).trailing_ones() as usize
    }

    /// The length of the name at `at`, up to any colon.
    #[inline(always)]
    fn part_len(self, at: usize) -> usize {
        let len = self.ones_from(at);
        if len < Self::SURE_BITS { len } else { long_part_len(self.names, at) as usize }
    }
}

#[cold]
#[inline(never)]
fn long_part_len(names: &[u8], at: usize) -> u32 {
    let text = Text { bytes: &[], names };
    let mut end = at;
    while text.ones_from(end) >= Text::SURE_BITS {
        end += Text::SURE_BITS;
    }
    (end - at + text.ones_from(end)) as u32
}

struct Pass {
    /// The number of elements so far, and that of the innermost open one.
    count: usize,
    open: usize,
    /// The place of the last start tag.
    tag: u32,
    /// The open element's so far.
    needs: u64,
}

impl Pass {
    #[inline(always)]
    fn take(
        &mut self,
        text: Text,
        at: u32,
        wanted: &[u8],
        elements: &mut [Element],
        prefixes: &mut Names,
        attributes: &mut [u32; SLOTS],
    ) {
        let (bytes, before) = (text.bytes, at.wrapping_sub(1));
        let near = &bytes[before as usize..before as usize + 2 + 2 * LONGEST_KEY + 1];
        let (at, is_tag) = (before as usize + 1, near[0] == b'<');
        if near[1] == b'/' {
            return self.close(bytes, at, near, elements);
        }
        let (mut local, mut len, mut needs) = (at, text.part_len(at), 0);
        let mut start = word(near, 1);
        if bytes[at + len] == b':' {
            let (prefix, prefix_len) = (key(near, 1, len), len);
            local += len + 1;
            (len, start) = (text.part_len(local), word(bytes, local));
            needs = match prefix {
                _ if len == 0 || start as u8 <= b'9' || bytes[local + len] == b':' => DOUBT,
                XMLNS if is_tag => DOUBT,
                XMLNS => declare(&bytes[local..], len, prefixes, &mut elements[self.open]),
                _ => bit(prefixes, prefix, prefix_len),
            };
        }
        if is_tag {
            if len == wanted.len() && is_named(bytes, local, wanted) {
                needs |= IS_WANTED | HOLDS_WANTED;
            }
            let (name_len, next) = ((local + len - at) as u32, self.open as u32);
            elements[self.count] =
                Element { start: before, end: u32::MAX, name_len, next, needs: self.needs, declares: 0 };
            *self = Self { count: self.count + 1, open: self.count, tag: before, needs };
            return;
        }
        // A short name above zeros, or a long one's two ends.
        let end = if len <= 8 {
            start.wrapping_shl(64 - 8 * len as u32)
        } else {
            word(bytes, local + len - 8) ^ start.rotate_left(5)
        };
        if end == (XMLNS as u64) << 24 && local == at && len == 5 {
            needs = declare(&bytes[at + len..], 0, prefixes, &mut elements[self.open]);
        }
        let slot = ((end ^ end >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize;
        if attributes[slot] <= self.tag {
            attributes[slot] = local as u32;
        } else {
            needs |= probe(bytes, text.names, attributes, slot, self.tag, local);
        }
        self.needs |= needs;
    }

    /// Takes the `/` at `at`. `near` starts one byte before it.
    #[inline(always)]
    fn close(&mut self, bytes: &[u8], at: usize, near: &[u8], elements: &mut [Element]) {
        if self.open == 0 {
            return;
        }
        let element = &mut elements[self.open];
        let mut end = at + 2;
        if near[2] != b'>' {
            let (name, len) = (element.start as usize + 1, element.name_len as usize);
            end += len;
            let is_same = if len <= LONGEST_KEY {
                key(bytes, name, len) == key(near, 2, len) && near[2 + len] == b'>'
            } else {
                let same_at = |from| key(bytes, name + from, LONGEST_KEY) == key(near, 2 + from, LONGEST_KEY);
                len <= 2 * LONGEST_KEY && same_at(0) && same_at(len - LONGEST_KEY) && near[2 + len] == b'>'
            };
            if !is_same {
                match end_tag_len(&bytes[at + 1..], &bytes[name..name + len]) {
                    Some(len) => end = at + 1 + len,
                    None => (end, self.needs) = (at, self.needs | DOUBT),
                }
            }
        }
        let (parent, parent_needs, needs) = (element.next as usize, element.needs, self.needs & !element.declares);
        (element.end, element.next, element.needs) = (end as u32, self.count as u32, needs);
        (self.open, self.needs) = (parent, parent_needs | (needs & !IS_WANTED));
    }
}

#[inline(never)]
fn is_named(bytes: &[u8], at: usize, name: &[u8]) -> bool {
    bytes[at..].iter().zip(name).all(|(a, b)| a == b)
}

/// The need of a prefix.
#[inline(always)]
fn bit(prefixes: &mut Names, prefix: Key, len: usize) -> u64 {
    let number = if len <= LONGEST_KEY { prefixes.number(prefix, (64 - FIRST_PREFIX) as usize) } else { None };
    number.map_or(DOUBT, |number| 1 << FIRST_PREFIX << number)
}

/// The length of `name` and of the end tag's close after it, if `rest` starts with those.
#[cold]
#[inline(never)]
fn end_tag_len(rest: &[u8], name: &[u8]) -> Option<usize> {
    let close = name.len() + space_len(rest.strip_prefix(name)?);
    (rest.get(close) == Some(&b'>')).then_some(close + 1)
}

/// Takes a namespace declaration. `rest` starts with its prefix, of `len` bytes. Gives any doubt.
#[cold]
#[inline(never)]
fn declare(rest: &[u8], len: usize, prefixes: &mut Names, element: &mut Element) -> u64 {
    let uri = || {
        let rest = rest[..rest.len().min(LONGEST_NAMESPACE)].get(len..)?;
        let (&quote, value) = rest[rest.iter().position(|&byte| byte != b'=' && !is_space(byte))?..].split_first()?;
        memchr::memchr2(quote, b'&', value).filter(|&end| value[end] == quote).map(|end| &value[..end])
    };
    let is_good =
        uri().is_some_and(|uri| uri != XML_NAMESPACE && uri != XMLNS_NAMESPACE && (len == 0 || !uri.is_empty()));
    let bit = if is_good && !matches!(&rest[..len], b"xml" | b"xmlns") {
        bit(prefixes, key(rest, 0, len), len)
    } else {
        DOUBT
    };
    element.declares |= bit & !DOUBT;
    bit & DOUBT
}

/// Enters an attribute whose slot is taken. Two with one local name are in doubt, unless just one has a prefix.
#[cold]
#[inline(never)]
fn probe(bytes: &[u8], names: &[u8], attributes: &mut [u32; SLOTS], slot: usize, tag: u32, local: usize) -> u64 {
    let (has_prefix, is_name) = (|at: usize| bytes[at - 1] == b':', |at: usize| names[at / 8] >> (at % 8) & 1 == 1);
    let name = &bytes[local..local + Text { bytes, names }.part_len(local)];
    for slot in (slot..slot + MOST_PROBES).map(|slot| slot % SLOTS) {
        let other = attributes[slot] as usize;
        if other <= tag as usize {
            attributes[slot] = local as u32;
            return 0;
        }
        if has_prefix(other) == has_prefix(local) && bytes[other..].starts_with(name) && !is_name(other + name.len()) {
            break;
        }
    }
    DOUBT
}
