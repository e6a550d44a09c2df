//! Lets the exact scanner skip the elements and the text that an index shows to be well-formed.

use std::ops::Range;

use super::Parser;
use super::chars::{is_space, space_len};
use crate::error::Result;
use crate::format::xml::fast::{Element, Index};
use crate::format::xml::select::target::Target;
use crate::format::xml::select::wrappers::Start;
use crate::simd::ones;
use crate::split::scanner::{Items, Window};

/// What to do with a well-formed element.
enum Role {
    Item,
    /// It is inside an item, or holds none.
    Skipped,
    /// It may hold items.
    Ancestor,
    /// The exact scanner must read its start tag.
    Unknown,
}

/// How far the exact scanner has come in an index, and what it has looked up on the way.
#[derive(Default)]
pub(crate) struct Progress {
    /// The number of the next element.
    element: usize,
    /// No element from the next one up to this number has the wanted name.
    wanted: usize,
    /// No element from the next one up to this number gets attributes from the DOCTYPE.
    defaulted: usize,
    /// The ends of the elements that this skip has entered.
    open: Vec<u32>,
    /// The document and the namespace scope for which the fields below were looked up.
    context: (u64, u64),
    /// The prefixes that are known to be declared.
    bound: u64,
    has_plain_entities: Option<bool>,
    /// The prefixes that the last item declared, and the bindings that those hide.
    declares: u64,
    hidden: Vec<usize>,
}

impl Progress {
    pub fn restart(&mut self) {
        *self = Self { element: 1, open: std::mem::take(&mut self.open), ..Self::default() };
    }
}

/// Moves `cursor` to the first of `numbers` that `is_wanted`, and returns whether there is one. It never moves back, so
/// that nested elements are not searched again.
#[inline]
fn seek(cursor: &mut usize, numbers: Range<usize>, is_wanted: impl Fn(usize) -> bool) -> bool {
    let from = numbers.start.max(*cursor);
    *cursor = (from..numbers.end).find(|&number| is_wanted(number)).unwrap_or(numbers.end.max(from));
    *cursor < numbers.end
}

impl Parser {
    #[inline]
    pub fn may_skip(&self) -> bool {
        self.lexer.section.is_some() || (self.tree.depth() > 0 && self.lexer.is_idle())
    }

    /// Whether an index reaches past the current position, and what it assumed is true there.
    #[inline]
    pub fn can_use(&self, index: &Index) -> bool {
        let at = self.lexer.at.saturating_sub(index.base) as usize;
        at < index.len
            && index.assumptions.charset == self.doctype.charset()
            && index.opening.is_none_or(|(section, stop)| at > stop || self.lexer.section == Some(section))
    }

    /// Skips ahead within the open section or element, up to something that the exact scanner must read.
    pub fn skip(&mut self, index: &mut Index, window: Window, items: &mut Items) -> Result<()> {
        let Some(at) = self.lexer.at.checked_sub(index.base).map(|at| at as usize) else { return Ok(()) };
        if self.lexer.section.is_some() {
            if let Some((_, stop)) = index.opening.filter(|&(_, stop)| at < stop) {
                self.lexer.at = index.base + stop.min(index.last_cut(window.from(self.lexer.at), at)) as u64;
            }
            return Ok(());
        }
        let verified_end = self.verified_end(index, at as u32);
        let mut progress = std::mem::take(&mut index.progress);
        progress.open.clear();
        let outcome = self.take_elements(index, &mut progress, verified_end, window, items);
        index.progress = progress;
        outcome
    }

    /// The place up to which the elements from `at` on are well-formed in this document, if their prefixes are declared.
    fn verified_end(&self, index: &mut Index, at: u32) -> u32 {
        let (progress, entities) = (&mut index.progress, &index.references.entities);
        let context = (self.generation, self.tree.scope.identity(self.tree.scope.len()));
        if progress.context != context {
            progress.context = context;
            (progress.bound, progress.has_plain_entities, progress.declares) = (0, None, 0);
            progress.hidden.clear();
        }
        let next = |places: &[u32]| places.get(places.partition_point(|&place| place < at)).copied();
        let is_plain = |entity| entities.with(entity, |name| self.doctype.is_plain_text(name));
        let reference = next(&index.references.places)
            .filter(|_| !*progress.has_plain_entities.get_or_insert_with(|| (0..entities.len()).all(is_plain)));
        next(&index.unverified).into_iter().chain(reference).fold(index.len as u32, u32::min)
    }

    fn take_elements(
        &mut self,
        index: &Index,
        progress: &mut Progress,
        verified_end: u32,
        window: Window,
        items: &mut Items,
    ) -> Result<()> {
        let (base, elements) = (index.base, index.elements());
        let name = |element: Element| &window.from(base + u64::from(element.name))[..element.name_len as usize];
        while self.lexer.at < index.end() {
            let (at, rest) = ((self.lexer.at - base) as usize, window.from(self.lexer.at));
            // Whitespace is all that a run of items may have between them.
            let start = if self.wrappers.is_in_run && self.item.is_none() {
                at + space_len(&rest[..index.len - at])
            } else {
                index.text_end(rest, at)
            };
            self.lexer.at = base + start as u64;
            if let Some(end) = progress.open.pop_if(|_| rest[start - at..].starts_with(b"</")) {
                self.tree.close();
                self.wrappers.leave(items);
                self.lexer.at = base + u64::from(end);
                continue;
            }
            while elements.get(progress.element).is_some_and(|element| element.name as usize <= start) {
                progress.element += 1;
            }
            let Some(&element) = elements.get(progress.element) else { break };
            let (numbers, depth) = (progress.element..element.next as usize, self.tree.depth());
            let range = self.lexer.at..base + u64::from(element.end);
            let is_defaulted = |number| self.doctype.attributes.contains_key(name(elements[number]));
            let is_verified = element.name as usize == start + 1
                && element.end <= verified_end
                // An element is never more levels deep than it has elements.
                && numbers.end - numbers.start <= self.max_depth - depth
                && range.end - range.start <= items.max_item
                && (element.needs & !progress.bound == 0 || self.look_up(element.needs, index, progress))
                && (self.doctype.attributes.is_empty() || !seek(&mut progress.defaulted, numbers.clone(), is_defaulted));
            if !is_verified {
                break;
            }
            match self.role(element, numbers, &mut progress.wanted, |number| name(elements[number])) {
                Role::Item => {
                    if element.declares != progress.declares {
                        self.find_hidden(element.declares, index, progress);
                    }
                    let item = Start { offset: range.start, depth, hidden: &progress.hidden };
                    self.wrappers.begin_item(window, item, &self.tree, items)?;
                    if self.sample.is_some() {
                        self.sample = None;
                    }
                    let last = self.take_siblings(element, index, progress, verified_end, window, items);
                    (self.lexer.at, progress.element) = (base + u64::from(last.end), last.next as usize);
                    continue;
                }
                Role::Skipped if self.item.is_none() => self.wrappers.end_run(items),
                Role::Skipped => {}
                Role::Ancestor => {
                    self.lexer.at = base + index.content_start(element) as u64;
                    self.tree.open(name(element));
                    self.wrappers.enter(window.get(range.start..self.lexer.at), items);
                    progress.open.push(element.end);
                    progress.element += 1;
                    continue;
                }
                Role::Unknown => break,
            }
            (self.lexer.at, progress.element) = (range.end, element.next as usize);
        }
        Ok(())
    }

    /// Makes items of `last` and of the siblings that follow it in the same wrapper, with only whitespace between.
    /// Returns the last of them.
    #[inline(never)]
    fn take_siblings(
        &mut self,
        mut last: Element,
        index: &Index,
        progress: &Progress,
        verified_end: u32,
        window: Window,
        items: &mut Items,
    ) -> Element {
        let (elements, start) = (index.elements(), last.name - 1);
        let bytes = |from: u32, to: u32| window.get(index.base + u64::from(from)..index.base + u64::from(to));
        // If each sibling would need a check of its size or its default attributes, only `last` is taken.
        let is_limited = items.max_item < u64::from(verified_end - start) || !self.doctype.attributes.is_empty();
        let (verified_end, room) = (if is_limited { 0 } else { verified_end }, self.max_depth - self.tree.depth());
        let first_name = bytes(last.name, last.name + last.name_len);
        loop {
            self.wrappers.end_item(index.base + u64::from(last.name - 1)..index.base + u64::from(last.end), items);
            match elements.get(last.next as usize) {
                Some(&next)
                    if next.end <= verified_end
                        && next.name > last.end
                        && bytes(last.end, next.name - 1).iter().all(|&byte| is_space(byte))
                        && (next.needs & !progress.bound) | (next.declares ^ last.declares) == 0
                        && (next.next - last.next) as usize <= room
                        && match &self.target {
                            Target::Depth(_) => true,
                            Target::Element(_) => bytes(next.name, next.name + next.name_len) == first_name,
                        } =>
                {
                    last = next;
                }
                _ => return last,
            }
        }
    }

    /// Returns whether all of these prefixes are declared.
    fn look_up(&self, needs: u64, index: &Index, progress: &mut Progress) -> bool {
        let is_bound = |&number: &usize| index.prefixes().with(number, |prefix| self.tree.scope.uri(prefix).is_some());
        for number in ones(needs & !progress.bound).take_while(is_bound) {
            progress.bound |= 1 << number;
        }
        needs & !progress.bound == 0
    }

    fn find_hidden(&self, declares: u64, index: &Index, progress: &mut Progress) {
        let binding = |number| index.prefixes().with(number, |prefix| self.tree.scope.binding(prefix));
        progress.declares = declares;
        progress.hidden.clear();
        progress.hidden.extend(ones(declares).filter_map(binding));
        progress.hidden.sort_unstable();
    }

    /// `numbers` are those of the element and of the elements in it.
    #[inline]
    fn role<'a>(
        &self,
        element: Element,
        numbers: Range<usize>,
        wanted: &mut usize,
        name: impl Fn(usize) -> &'a [u8],
    ) -> Role {
        let (declares, inner) = (element.declares != 0, numbers.start + 1..numbers.end);
        let may_hold_items = match &self.target {
            _ if self.item.is_some() => return Role::Skipped,
            Target::Depth(depth) if *depth == self.tree.depth() => return Role::Item,
            Target::Depth(_) => !inner.is_empty(),
            Target::Element(pattern) if declares && pattern.has_uri() && pattern.may_match(name(numbers.start)) => {
                return Role::Unknown;
            }
            Target::Element(pattern) if pattern.matches(name(numbers.start), &self.tree.scope) => return Role::Item,
            Target::Element(pattern) => seek(wanted, inner, |number| pattern.may_match(name(number))),
        };
        match &self.sample {
            Some(sample) if !(sample.is_complete() && sample.has_children) => Role::Unknown,
            _ if !may_hold_items => Role::Skipped,
            _ if declares => Role::Unknown,
            _ => Role::Ancestor,
        }
    }
}
