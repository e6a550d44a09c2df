//! Takes the plain scan over the elements and the text that a survey vouches for.

use super::chars::{Charset, space_len};
use super::cursor::Name;
use super::document::Document;
use super::survey::needs::{DOUBT, ENTITIES, FIRST_PREFIX, HOLDS_WANTED, IS_WANTED};
use super::survey::{Element, Rules, Settled, Survey};
use super::target::Target;
use super::wrappers::Start;
use crate::error::Result;
use crate::scan::{Items, Window};
use crate::simd::ones;

/// What to do with a well-formed element.
enum Role {
    Item,
    /// It is inside an item, or holds none.
    Passed,
    /// It may hold items.
    Ancestor,
    /// Its start tag is for the plain scan.
    Plain,
}

impl Document {
    pub fn rules(&self) -> Rules {
        let wanted = if let Target::Element(pattern) = &self.target { pattern.local().into() } else { Vec::new() };
        Rules { charset: self.doctype.charset(), wanted }
    }

    /// A survey knows of no bytes that only look like ASCII, and of no attributes that the DOCTYPE adds.
    #[inline]
    pub fn can_be_surveyed(&self) -> bool {
        !matches!(self.doctype.charset(), Charset::Paired(_) | Charset::ShiftJis) && self.doctype.attributes.is_empty()
    }

    #[inline]
    pub fn may_leap(&self) -> bool {
        self.tree.depth() > 0 && self.lexer.is_idle() && self.can_be_surveyed()
    }

    /// Goes on within the open element, up to something that the plain scan must take.
    pub fn leap(&mut self, survey: &mut Survey, window: Window, items: &mut Items) -> Result<()> {
        let base = survey.base;
        let context = (self.generation, self.tree.scope.identity(self.tree.scope.len()));
        if survey.settled.context != context {
            survey.settled = Settled { context, met: HOLDS_WANTED | IS_WANTED, unmet: DOUBT, ..Settled::default() };
        }
        // The end of the innermost open element, if that was opened here.
        let mut parent_end = None;
        while (base..survey.end()).contains(&self.lexer.at) {
            let (at, rest) = ((self.lexer.at - base) as usize, window.from(self.lexer.at));
            // Whitespace is all that a run of items may have between them.
            let start = if self.wrappers.is_in_run && self.item.is_none() {
                at + space_len(&rest[..survey.len - at])
            } else {
                survey.text_end(rest, at)
            };
            self.lexer.at = base + start as u64;
            if let Some(end) = parent_end.take_if(|_| rest[start - at..].starts_with(b"</")) {
                self.tree.close();
                self.wrappers.leave(items);
                self.lexer.at = end;
                continue;
            }
            while survey.elements().get(survey.next).is_some_and(|element| (element.start as usize) < start) {
                survey.next += 1;
            }
            let Some(&element) = survey.elements().get(survey.next) else { break };
            let (depth, room) = (self.tree.depth(), self.max_depth - self.tree.depth());
            let is_sure = element.start as usize == start
                && element.end as usize <= survey.len
                // It has no more levels than elements.
&& element.next as usize - survey.next <= room
                && u64::from(element.end - element.start) <= items.max_item
                && (element.needs & !survey.settled.met == 0 || self.meets(element.needs, survey));
            if !is_sure {
                break;
            }
            let range = self.lexer.at..base + u64::from(element.end);
            let bytes = window.get(range.clone());
            match self.role(element, element.next as usize == survey.next + 1, bytes) {
                Role::Item => {
                    if element.declares != survey.settled.declares {
                        self.find_hidden(element.declares, survey);
                    }
                    let item = Start { offset: range.start, depth, hidden: &survey.settled.hidden };
                    self.wrappers.begin_item(window, item, &self.tree, items)?;
                    self.wrappers.end_item(range.clone(), items);
                    if self.census.is_some() {
                        self.census = None;
                    }
                }
                Role::Passed if self.item.is_none() => self.wrappers.end_run(items),
                Role::Passed => {}
                Role::Ancestor => {
                    let tag = &bytes[..survey.start_tag_len(start)];
                    self.tree.open(&tag[1..=element.name_len as usize]);
                    self.wrappers.enter(tag, items);
                    (self.lexer.at, parent_end) = (range.start + tag.len() as u64, Some(range.end));
                    continue;
                }
                Role::Plain => break,
            }
            (self.lexer.at, survey.next) = (range.end, element.next as usize);
        }
        Ok(())
    }

    /// Looks up the prefixes and the entities that an element needs.
    fn meets(&self, needs: u64, survey: &mut Survey) -> bool {
        for need in ones(needs & !(survey.settled.met | survey.settled.unmet)) {
            let is_met = if 1 << need == ENTITIES {
                (0..survey.entities.len())
                    .all(|entity| survey.entities.with(entity, |name| self.doctype.is_plain_text(name)))
            } else {
                survey.prefixes().with(need - FIRST_PREFIX as usize, |prefix| self.tree.scope.uri(prefix).is_some())
            };
            *(if is_met { &mut survey.settled.met } else { &mut survey.settled.unmet }) |= 1 << need;
        }
        needs & survey.settled.unmet == 0
    }

    fn find_hidden(&self, declares: u64, survey: &mut Survey) {
        let binding = |number| survey.prefixes().with(number, |prefix| self.tree.scope.binding(prefix));
        let mut hidden: Vec<_> = ones(declares >> FIRST_PREFIX).filter_map(binding).collect();
        hidden.sort_unstable();
        (survey.settled.declares, survey.settled.hidden) = (declares, hidden);
    }

    #[inline]
    fn role(&self, element: Element, is_leaf: bool, bytes: &[u8]) -> Role {
        if self.item.is_some() {
            return Role::Passed;
        }
        let declares = element.declares != 0;
        let is_item = match &self.target {
            Target::Depth(wanted) => *wanted == self.tree.depth(),
            Target::Element(_) if element.needs & IS_WANTED == 0 => false,
            Target::Element(pattern) if declares && pattern.has_uri() => return Role::Plain,
            Target::Element(pattern) => {
                pattern.is_local() || pattern.matches(Name::of(&bytes[1..=element.name_len as usize]), &self.tree.scope)
            }
        };
        if !is_item {
            let holds_none =
                is_leaf || (matches!(self.target, Target::Element(_)) && element.needs & HOLDS_WANTED == 0);
            return match &self.census {
                Some(census) if !(census.is_complete() && census.has_children) => Role::Plain,
                _ if holds_none => Role::Passed,
                _ if declares => Role::Plain,
                _ => Role::Ancestor,
            };
        }
        Role::Item
    }
}
