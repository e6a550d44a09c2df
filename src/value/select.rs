//! Makes a record of some fields of another, without copying their text.

use super::tape::{Entry, Kind, Node, Role, Span, Syntax, Tape};
use crate::simd::short;

/// Where a field of the new record comes from.
#[derive(Clone, Copy)]
pub(crate) enum Pick<'a> {
    /// The value at the end of this chain of names.
    Chain(&'a [String]),
    /// The next of the values that have been computed.
    Computed,
}

impl Tape {
    /// Replaces the record by one with these fields. `computed` has the computed values, one after another. `found` is
    /// called with the position of each chain that leads to a value.
    #[inline]
    pub fn select<'a>(
        &mut self,
        fields: impl Iterator<Item = (&'a str, Pick<'a>)>,
        computed: &Self,
        mut found: impl FnMut(usize),
    ) {
        let mut out = std::mem::take(&mut self.spare_entries);
        out.clear();
        out.push(Entry::new(Kind::Record, Span::EMPTY, Span::EMPTY));
        let (shift, mut next_computed) = (self.add_text(&computed.text).start, 0);
        for (position, (name, pick)) in fields.enumerate() {
            let (name, first) = (self.add_text(name.as_bytes()), out.len());
            match pick {
                Pick::Chain(names) => self.root().follow(names, &mut |node| {
                    let at = out.len();
                    out.extend_from_slice(&self.entries[node.at..][..node.entry().size as usize]);
                    out[at] = Entry { name, role: Role::Named, namespace: 0, ..out[at] };
                }),
                Pick::Computed => {
                    let entries = &computed.entries[next_computed..][..computed.entries[next_computed].size as usize];
                    let moved = |span: Span| Span { start: span.start.wrapping_add(shift), ..span };
                    out.extend(entries.iter().map(|entry| Entry {
                        name: moved(entry.name),
                        text: moved(entry.text),
                        ..*entry
                    }));
                    out[first].name = name;
                    next_computed += entries.len();
                }
            }
            if out.len() == first {
                out.push(Entry::new(Kind::Null, name, Span::EMPTY));
            } else if let Pick::Chain(_) = pick {
                found(position);
            }
        }
        self.spare_entries = std::mem::replace(&mut self.entries, out);
        self.close(0);
        self.name = None;
    }
}

impl<'t> Node<'t> {
    /// Visits what a chain of names leads to. In XML that may be several elements, which are not yet an array.
    pub fn follow(self, names: &[String], visit: &mut impl FnMut(Node<'t>)) {
        let Some((name, rest)) = names.split_first() else { return visit(self) };
        let Some(fields) = self.mixed_parts().or((self.kind() == Kind::Record).then_some(self)) else { return };
        let named = fields.children().filter(|child| short::equal(child.name(), name.as_bytes()));
        // Of fields that share a local name, an element and one in the record's own namespace keep it as it is.
        let rank = |child: &Node| (child.entry().role == Role::Attribute, child.entry().namespace);
        if self.tape.syntax != Syntax::Elements {
            named.take(1).for_each(|child| child.follow(rest, visit));
        } else if let Some(best) = named.clone().map(|child| rank(&child)).min() {
            named.filter(|child| rank(child) == best).for_each(|child| child.follow(rest, visit));
        }
    }
}
