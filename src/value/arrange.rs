//! Turns elements, which a tape lists as they stand in their document, into objects and arrays.
//!
//! ```text
//! <o id="1"><t>a</t><p>3</p></o>    by itself:                    {"id":"1","t":"a","p":"3"}
//!                                   where other records repeat t
//!                                   and give p an attribute:      {"id":"1","t":["a"],"p":{"value":"3"}}
//! ```

use foldhash::HashMap;

use super::changed;
use super::shape::{Field, Fields, Shape};
use super::tape::{Entry, Kind, Node, Role, Span, Tape};
use crate::error::Result;
use crate::simd::short;

/// Up to this many children are compared with each other, and more are looked up.
const FEW: usize = 24;
const HUGE: usize = 1 << 18;

impl Tape {
    /// Gives the record the settled `shape` of all the records or, with none, the shape that it has by itself.
    pub fn arrange(&mut self, shape: Option<&Shape>) -> Result<()> {
        let (mut out, mut children) = (std::mem::take(&mut self.spare_entries), std::mem::take(&mut self.stack));
        out.clear();
        children.clear();
        let mut arranger = Arranger { out, children, names: Vec::new(), names_start: self.text.len() };
        let outcome = arranger.object(self.root(), shape.and_then(|shape| shape.fields.as_deref()), false);
        self.text.extend_from_slice(&arranger.names);
        self.spare_entries = std::mem::replace(&mut self.entries, arranger.out);
        self.stack = arranger.children;
        // A record that has its final shape is not arranged back, so a huge one need not be in memory twice.
        if shape.is_some() && self.spare_entries.len() > HUGE {
            (self.spare_entries, self.stack) = Default::default();
        }
        outcome.ok_or_else(changed)
    }

    /// Undoes [`arrange`](Self::arrange) with no shape.
    pub fn undo_arrange(&mut self) {
        std::mem::swap(&mut self.entries, &mut self.spare_entries);
    }
}

impl Node<'_> {
    /// For an element on a tape that has been arranged: its local name within its own start tag.
    pub fn name_in_source(self) -> Span {
        let Entry { name, text, .. } = *self.entry();
        let is_same = |entry: &&Entry| entry.role == Role::Element && entry.text == text;
        let is_renamed = self.name().iter().any(|byte| b":{".contains(byte));
        if is_renamed { self.tape.spare_entries.iter().find(is_same).map_or(name, |entry| entry.name) } else { name }
    }
}

/// The methods return `None` if the record does not have the shape.
struct Arranger {
    out: Vec<Entry>,
    /// For each child of the open elements, its field's position in the high half and its own on the tape in the low.
    children: Vec<u64>,
    /// The names that are not on the tape yet, and where they will be.
    names: Vec<u8>,
    names_start: usize,
}

impl Arranger {
    fn add_name(&mut self, name: &str) -> Span {
        let start = self.names_start + self.names.len();
        self.names.extend_from_slice(name.as_bytes());
        Span::of(start..start + name.len())
    }

    #[inline(always)]
    fn open(&mut self, entry: Entry) -> usize {
        self.out.push(entry);
        self.out.len() - 1
    }

    #[inline(always)]
    fn close(&mut self, at: usize) {
        self.out[at].size = (self.out.len() - at) as u32;
    }

    /// One element, or one item of a list that a path has picked.
    #[inline(always)]
    fn element(&mut self, node: Node, shape: Option<&Shape>) -> Option<()> {
        let entry = *node.entry();
        match (entry.kind, shape.map(|shape| shape.fields.as_deref())) {
            (Kind::Record, None) => self.object(node, None, false)?,
            (Kind::Markup, None) if entry.size > 1 => self.object(node, None, false)?,
            (Kind::Record, Some(Some(fields))) => self.object(node, Some(fields), true)?,
            (Kind::Record, Some(None)) if entry.role == Role::Element || entry.text.len > 0 => {
                self.out.push(Entry { kind: Kind::Markup, size: 1, ..entry });
            }
            (Kind::Record | Kind::Array, _) => {
                self.out.extend_from_slice(&node.tape.entries[node.at..][..entry.size as usize]);
            }
            (Kind::Null, _) | (_, None | Some(None)) => self.out.push(Entry { size: 1, ..entry }),
            (_, Some(Some(fields))) => self.text_as_object(node, fields)?,
        }
        Some(())
    }

    fn text_as_object(&mut self, node: Node, fields: &Fields) -> Option<()> {
        let entry = *node.entry();
        if fields.list.iter().any(Field::takes_text) {
            let at = self.open(Entry { kind: Kind::Record, ..entry });
            self.content(entry.kind, entry.text, fields);
            self.close(at);
        } else {
            node.text().trim_ascii().is_empty().then(|| self.out.push(Entry { kind: Kind::Null, size: 1, ..entry }))?;
        }
        Some(())
    }

    fn content(&mut self, kind: Kind, text: Span, fields: &Fields) {
        if let Some(field) = fields.list.iter().rfind(|field| field.takes_text()) {
            let name = self.add_name(&field.name);
            self.out.push(Entry::new(kind, name, text));
        }
    }

    /// With `may_be_markup`, children that the shape lacks are taken as markup within the element's text.
    fn object(&mut self, node: Node, settled: Option<&Fields>, may_be_markup: bool) -> Option<()> {
        let (start, object) = (self.children.len(), self.open(*node.entry()));
        let mut own_fields = None;
        if settled.is_none() && !self.list_by_name(node) {
            self.children.truncate(start);
            own_fields = Some(Fields::of_element(node));
        }
        let (named, mut is_markup) = (settled.or(own_fields.as_ref()), false);
        if let Some(fields) = named {
            let mut next = 0;
            for child in node.children() {
                match (fields.place(child, next), child.entry().role) {
                    (Some(place), _) => {
                        self.children.push((place as u64) << 32 | child.at as u64);
                        next = place + 1;
                    }
                    (None, Role::Content) if child.text().trim_ascii().is_empty() => {}
                    (None, Role::Element) if may_be_markup => is_markup = true,
                    (None, _) => return None,
                }
            }
        }
        if !self.children[start..].is_sorted() {
            self.children[start..].sort_unstable();
        }
        let (mut first, end) = (start, self.children.len());
        while first < end {
            let place = self.children[first] >> 32;
            let count = self.children[first..end].iter().take_while(|&&child| child >> 32 == place).count();
            let field = named.map(|fields| &fields.list[place as usize]);
            let at = self.out.len();
            self.field(node.tape, first..first + count, field.filter(|_| settled.is_some()).map(|field| &field.shape))?;
            if let Some(field) =
                field.filter(|field| field.name.len() != field.id.local.len() || field.id.role == Role::Content)
                && at < self.out.len()
            {
                self.out[at].name = self.add_name(&field.name);
            }
            first += count;
        }
        if let (Some(fields), true) = (named, is_markup) {
            fields.list.iter().any(Field::takes_text).then_some(())?;
            self.content(Kind::Markup, node.entry().text, fields);
        }
        self.children.truncate(start);
        self.close(object);
        Some(())
    }

    /// Makes one field of the children that are listed in `group`.
    #[inline(always)]
    fn field(&mut self, tape: &Tape, group: std::ops::Range<usize>, shape: Option<&Shape>) -> Option<()> {
        let first = tape.node(self.children[group.start] as u32 as usize);
        let items = match shape {
            Some(Shape { repeats: true, items, .. }) => items.as_deref(),
            Some(_) if group.len() > 1 => return None,
            None if group.len() > 1 => None,
            None if first.entry().role == Role::Content && first.text().trim_ascii().is_empty() => return Some(()),
            _ => return self.element(first, shape),
        };
        if first.entry().role == Role::Named && first.kind() == Kind::Null {
            return self.element(first, None);
        }
        let array = self.open(Entry { kind: Kind::Array, ..*first.entry() });
        for child in group {
            match tape.node(self.children[child] as u32 as usize) {
                list if list.kind() == Kind::Array => list.children().try_for_each(|item| self.element(item, items))?,
                child => self.element(child, items)?,
            }
        }
        self.close(array);
        Some(())
    }

    /// Lists an element's children by the first that has their local name. Returns false if two of them share that
    /// name and are still different fields.
    fn list_by_name(&mut self, node: Node) -> bool {
        let mut firsts = HashMap::default();
        for (number, child) in node.children().enumerate() {
            let among_first =
                node.children().take(number.min(FEW)).find(|other| short::equal(other.name(), child.name()));
            let first = match among_first {
                None if number >= FEW => *firsts.entry(child.name()).or_insert(child),
                first => first.unwrap_or(child),
            };
            let uri = |node: Node<'_>| node.namespace().map(|[_, uri]| uri.to_vec());
            let is_same_namespace = first.entry().namespace == child.entry().namespace || uri(first) == uri(child);
            if first.entry().role != child.entry().role || !is_same_namespace {
                return false;
            }
            self.children.push((first.at as u64) << 32 | child.at as u64);
        }
        true
    }
}
