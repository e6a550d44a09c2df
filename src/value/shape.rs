//! The one shape of all the records: the fields that they have, and the kinds of value that are in each.
//!
//! A shape only ever grows, and two shapes merge, so any number of threads or machines can each find part of it.
//! [`Shape::settled`] then makes the choices that writers need.

use foldhash::HashMap;
use serde_json::{Value as Json, json};

use super::number::Number;
use super::tape::{Kind, NAME_FIELD, Node, Role, Syntax, Tape, as_str};
use super::time::Moment;
use super::{MAX_DEPTH, SOLE_FIELD};
use crate::simd::short;

/// A nested object with more names than this, over all records, has data for names, and becomes a map.
const MOST_NESTED_FIELDS: usize = 500;

/// How much of the records a writer must know before it writes the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    /// The names of a record's own fields.
    Names,
    /// Also what is a list, and what is an object.
    Structure,
    /// Also the kinds of scalar.
    Kinds,
    /// Also the numbers, booleans, dates and times that the text of CSV and XML spells.
    Types,
}

/// The bits of [`Shape::scalars`].
pub(crate) mod seen {
    pub const BOOL: u16 = 1;
    pub const INTEGER: u16 = 1 << 1;
    /// An integer of 64 bits that a double would round.
    pub const WIDE_INTEGER: u16 = 1 << 2;
    pub const FLOAT: u16 = 1 << 3;
    /// A number that neither of those types holds.
    pub const WIDE_NUMBER: u16 = 1 << 4;
    pub const TEXT: u16 = 1 << 5;
    pub const BYTES: u16 = 1 << 6;
    pub const DATE: u16 = 1 << 7;
    pub const TIME: u16 = 1 << 8;
    pub const LOCAL_TIMESTAMP: u16 = 1 << 9;
    pub const INSTANT: u16 = 1 << 10;
    /// Goes with any value of CSV or XML, where it was spelled as text.
    pub const UNTYPED: u16 = 1 << 11;
    /// An element that has nothing but white space.
    pub const BLANK: u16 = 1 << 12;
    /// An element that has text mixed with elements.
    pub const MARKUP: u16 = 1 << 13;
    /// Only in a shape that is settled for types: values that share no type.
    pub const MIXED: u16 = 1 << 14;
    /// Text such as `2E3`, which may as well be a code. It is a float only in a column that has other floats.
    pub const CODE_OR_FLOAT: u16 = 1 << 15;
}

/// What has been seen in one place of the records.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shape {
    pub scalars: u16,
    /// Whether an element is there more than once in some parent. Once settled, `items` is then the element's shape.
    pub repeats: bool,
    pub items: Option<Box<Shape>>,
    pub fields: Option<Box<Fields>>,
    /// The values of a map. A shape has these or `fields`, and never both.
    pub values: Option<Box<Shape>>,
}

/// The fields of an object, in order of first appearance.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fields {
    pub list: Vec<Field>,
    /// The position of each field, by its [`key`].
    places: HashMap<Box<[u8]>, usize>,
    /// The number of objects that have been added.
    visits: u64,
}

impl PartialEq for Fields {
    fn eq(&self, other: &Self) -> bool {
        let is_same =
            |(own, other): (&Field, &Field)| own.name == other.name && own.id == other.id && own.shape == other.shape;
        self.list.len() == other.list.len() && self.list.iter().zip(&other.list).all(is_same)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// The name that is written. It differs from `id.local` only once it is settled, and only if another has that.
    pub name: String,
    pub id: Identity,
    pub shape: Shape,
    /// The last of the [visits](Fields::visits) that had this field.
    last_visit: u64,
}

/// What tells a field from its siblings.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Identity {
    pub local: String,
    pub role: Role,
    /// The prefix that it had first, and the URI. Only the URI counts.
    pub namespace: Option<[String; 2]>,
}

impl Identity {
    fn named(name: &str, role: Role) -> Self {
        Self { local: name.into(), role, namespace: None }
    }

    fn of(node: Node) -> Self {
        let namespace = node.namespace().map(|parts| parts.map(|part| as_str(part).into()));
        Self { local: as_str(node.name()).into(), role: node.entry().role, namespace }
    }

    #[inline(always)]
    fn is(&self, node: Node) -> bool {
        short::equal(self.local.as_bytes(), node.name())
            && self.role == node.entry().role
            && match (&self.namespace, node.entry().namespace) {
                (None, own) => own == 0,
                (Some([_, uri]), _) => node.namespace().is_some_and(|[_, own]| own == uri.as_bytes()),
            }
    }

    fn key(&self) -> Vec<u8> {
        key(self.local.as_bytes(), self.role, self.namespace.as_ref().map(|[_, uri]| uri.as_bytes()))
    }
}

/// An identity as bytes. A plain name is its own key, and the bytes that mark the others are not in UTF-8.
fn key(local: &[u8], role: Role, uri: Option<&[u8]>) -> Vec<u8> {
    let role: &[u8] = match role {
        Role::Named | Role::Element => b"",
        Role::Attribute => b"\xFD",
        Role::Content => b"\xFE",
    };
    [local, role, uri.map_or(b"", |_| b"\xFF"), uri.unwrap_or_default()].concat()
}

impl Fields {
    /// The position of a node's field. `next` is the one after that of the node before, where it most likely is.
    #[inline(always)]
    pub fn place(&self, node: Node, next: usize) -> Option<usize> {
        match self.list.get(next) {
            Some(field) if field.id.is(node) => Some(next),
            _ => self.look_up(node, next),
        }
    }

    fn look_up(&self, node: Node, next: usize) -> Option<usize> {
        let near = [next.wrapping_sub(1), next + 1];
        near.into_iter().find(|&place| self.list.get(place).is_some_and(|field| field.id.is(node))).or_else(|| {
            match (node.entry().role, node.namespace()) {
                (Role::Named | Role::Element, None) => self.places.get(node.name()).copied(),
                (role, namespace) => self.places.get(&*key(node.name(), role, namespace.map(|[_, uri]| uri))).copied(),
            }
        })
    }

    /// The position of a field, which is added if it is new.
    fn place_or_add(&mut self, id: Identity) -> usize {
        *self.places.entry(id.key().into()).or_insert_with(|| {
            self.list.push(Field { name: id.local.clone(), id, shape: Shape::default(), last_visit: 0 });
            self.list.len() - 1
        })
    }

    fn reindex(&mut self) {
        self.places = self.list.iter().zip(0..).map(|(field, place)| (field.id.key().into(), place)).collect();
    }

    /// The fields of one element, with their final names and no shapes.
    pub(super) fn of_element(element: Node) -> Self {
        let mut fields = Self::default();
        element.children().for_each(|child| _ = fields.place_or_add(Identity::of(child)));
        fields.name_apart();
        fields
    }

    /// Renames the fields that share a local name: an element's text becomes `#text`, an attribute beside a child gets
    /// `@`, and names that differ only in namespace keep their prefixes.
    fn name_apart(&mut self) {
        let count_names = |list: &[Field]| {
            let mut counts = HashMap::<String, usize>::default();
            list.iter().for_each(|field| *counts.entry(field.name.clone()).or_default() += 1);
            counts
        };
        let steps: [fn(&Field) -> Option<String>; 4] = [
            |field| (field.id.role == Role::Content).then(|| "#text".into()),
            |field| match &field.id.namespace {
                Some([prefix, _]) if !prefix.is_empty() => Some(format!("{prefix}:{}", field.name)),
                _ => None,
            },
            |field| (field.id.role == Role::Attribute).then(|| format!("@{}", field.name)),
            |field| field.id.namespace.as_ref().map(|[_, uri]| format!("{{{uri}}}{}", field.name)),
        ];
        for rename in steps {
            let counts = count_names(&self.list);
            if counts.len() == self.list.len() {
                return;
            }
            for field in self.list.iter_mut().filter(|field| counts[&field.name] > 1) {
                field.name = rename(field).unwrap_or_else(|| field.name.clone());
            }
        }
    }
}

/// The shape of some records.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RecordShape {
    pub root: Shape,
    /// The names of the records' own elements, up to the second.
    element_names: Vec<Vec<u8>>,
}

/// One record's way through a shape.
struct Visit {
    detail: Detail,
    syntax: Syntax,
    has_grown: bool,
}

impl RecordShape {
    /// That of records with these fields, and no values.
    pub fn of_names(names: &[String]) -> Self {
        let mut fields = Fields::default();
        names.iter().for_each(|name| _ = fields.place_or_add(Identity::named(name, Role::Named)));
        Self { root: Shape { fields: Some(fields.into()), ..Shape::default() }, element_names: Vec::new() }
    }

    /// Takes in a record, which must be an object. Returns whether the shape has grown.
    #[inline]
    pub fn add(&mut self, tape: &Tape, detail: Detail) -> bool {
        let mut visit = Visit { detail, syntax: tape.syntax, has_grown: false };
        if let (Syntax::Elements, Some(name)) = (tape.syntax, tape.name) {
            visit.has_grown = self.add_element_name(tape.slice(name));
        }
        self.root.add_fields(tape.root(), usize::MAX, &mut visit);
        visit.has_grown
    }

    fn add_element_name(&mut self, name: &[u8]) -> bool {
        let is_new = !self.has_several_names() && self.element_names.iter().all(|known| !short::equal(known, name));
        self.element_names.extend(is_new.then(|| name.to_vec()));
        is_new
    }

    /// Whether the records are elements of several names, so that each is written with its own.
    pub fn has_several_names(&self) -> bool {
        self.element_names.len() > 1
    }

    /// Takes in the shape of the records that follow.
    pub fn merge(&mut self, later: &Self) {
        later.element_names.iter().for_each(|name| _ = self.add_element_name(name));
        self.root.merge(&later.root, usize::MAX);
    }

    /// The names of the records' own fields.
    pub fn field_names(&self) -> Vec<String> {
        self.root.fields.iter().flat_map(|fields| &fields.list).map(|field| field.name.clone()).collect()
    }

    /// The shape that the records are written in. It has nothing beyond `detail`, so two shapes give the same output if
    /// they settle the same.
    pub fn settled(&self, detail: Detail, syntax: Syntax) -> Self {
        let mut settled = self.clone();
        let fields = settled.root.fields.get_or_insert_default();
        if self.has_several_names() && !fields.places.contains_key(NAME_FIELD.as_bytes()) {
            let place = fields.place_or_add(Identity::named(NAME_FIELD, Role::Named));
            fields.list[place].shape.scalars = seen::TEXT;
            fields.list.rotate_right(1);
        }
        if syntax == Syntax::Elements {
            settled.root.settle_children();
        }
        settled.root.settle_scalars(detail);
        settled.root.scalars = 0;
        settled
    }

    /// The shape as text, for another process. Its places are listed depth first, so the JSON is flat.
    pub fn to_text(&self) -> String {
        let mut places = Vec::new();
        self.root.list_places(&mut places);
        json!([self.element_names.iter().map(|name| as_str(name)).collect::<Vec<_>>(), places]).to_string()
    }

    pub fn from_text(text: &str) -> Option<Self> {
        let (names, places): (Vec<String>, Vec<Place>) = serde_json::from_str(text).ok()?;
        let root = Shape::from_places(&mut places.into_iter(), 0)?;
        Some(Self { root, element_names: names.into_iter().map(String::into_bytes).collect() })
    }
}

/// A shape's scalars, whether it repeats, has items and has values, and its fields' identities.
type Place = (u16, bool, bool, bool, Option<Vec<(String, usize, Option<[String; 2]>)>>);

impl Shape {
    #[inline(always)]
    fn add(&mut self, node: Node, visit: &mut Visit) {
        let scalar = match node.kind() {
            Kind::Null => return,
            Kind::Array | Kind::LongArray => return self.add_items(node, visit),
            Kind::Record if visit.syntax == Syntax::Elements => return self.add_fields(node, usize::MAX, visit),
            Kind::Record => return self.add_fields(node, MOST_NESTED_FIELDS, visit),
            Kind::Text if visit.syntax == Syntax::Typed => seen::TEXT,
            Kind::Text if self.scalars & seen::TEXT != 0 => seen::UNTYPED,
            Kind::Text => seen::UNTYPED | untyped(node.text(), visit),
            Kind::Markup => seen::UNTYPED | seen::TEXT | seen::MARKUP,
            Kind::Bool => seen::BOOL,
            Kind::Number => valid_number(node),
            Kind::NotFinite => seen::FLOAT,
            Kind::Bytes => seen::BYTES,
            Kind::Instant if Moment::parse(node.text()).is_some() => seen::INSTANT,
            Kind::Instant => seen::TEXT,
        };
        if self.scalars & scalar != scalar {
            (self.scalars, visit.has_grown) = (self.scalars | scalar, true);
        }
    }

    fn add_items(&mut self, array: Node, visit: &mut Visit) {
        let syntax = visit.syntax;
        if syntax != Syntax::Elements {
            visit.has_grown |= self.items.is_none();
            let shape = self.items.get_or_insert_default();
            return array.for_items(|item| shape.add(item, visit));
        }
        // A path has picked these from elements, so they are one element that repeats. A list within it is left alone.
        visit.has_grown |= !std::mem::replace(&mut self.repeats, true);
        array.for_items(|item| {
            visit.syntax = if item.is_array() { Syntax::Text } else { syntax };
            self.add(item, visit);
        });
        visit.syntax = syntax;
    }

    /// The object becomes a map once it has more than `most` names.
    fn add_fields(&mut self, record: Node, most: usize, visit: &mut Visit) {
        if let Some(values) = &mut self.values {
            return record.children().for_each(|field| values.add(field, visit));
        }
        visit.has_grown |= self.fields.is_none();
        let fields = self.fields.get_or_insert_default();
        fields.visits += 1;
        let mut next = 0;
        for child in record.children() {
            let place = match fields.place(child, next) {
                Some(place) => place,
                None if fields.list.len() >= most => {
                    self.make_map();
                    visit.has_grown = true;
                    return self.add_fields(record, most, visit);
                }
                None => {
                    visit.has_grown = true;
                    fields.place_or_add(Identity::of(child))
                }
            };
            let field = &mut fields.list[place];
            if std::mem::replace(&mut field.last_visit, fields.visits) == fields.visits && !field.shape.repeats {
                (field.shape.repeats, visit.has_grown) = (visit.syntax == Syntax::Elements, true);
            }
            if visit.detail > Detail::Names {
                field.shape.add(child, visit);
            }
            next = place + 1;
        }
    }

    /// Makes the object a map, and gives the shape of its values.
    fn make_map(&mut self) -> &mut Self {
        let values = self.values.get_or_insert_default();
        for field in self.fields.take().iter().flat_map(|fields| &fields.list) {
            values.merge(&field.shape, MOST_NESTED_FIELDS);
        }
        values
    }

    fn merge(&mut self, later: &Self, most: usize) {
        self.scalars |= later.scalars;
        self.repeats |= later.repeats;
        if let Some(items) = &later.items {
            self.items.get_or_insert_default().merge(items, MOST_NESTED_FIELDS);
        }
        if let Some(values) = &later.values {
            self.make_map().merge(values, MOST_NESTED_FIELDS);
        }
        let Some(more) = &later.fields else { return };
        let fields = self.fields.get_or_insert_default();
        for field in &more.list {
            let place = fields.place_or_add(field.id.clone());
            fields.list[place].shape.merge(&field.shape, MOST_NESTED_FIELDS);
        }
        let is_element = || fields.list.iter().any(|field| field.id.role != Role::Named);
        if self.values.is_some() || (fields.list.len() > most && !is_element()) {
            self.make_map();
        }
    }

    /// The number of fields at all levels.
    pub fn field_count(&self) -> usize {
        let own = self.fields.iter().flat_map(|fields| &fields.list).map(|field| 1 + field.shape.field_count());
        own.chain([&self.items, &self.values].into_iter().flatten().map(|inner| inner.field_count())).sum()
    }

    /// Gives an element one form in all records.
    fn settle_element(&mut self) {
        if let Some(fields) = &mut self.fields {
            let has_markup = |field: &Field| field.id.role == Role::Content && field.shape.scalars & seen::MARKUP != 0;
            // Where text is mixed with elements even once, elements alone are such text too: `<t><i>All</i></t>`.
            if self.scalars & seen::MARKUP != 0 || fields.list.iter().any(has_markup) {
                fields.list.retain(|field| field.id.role != Role::Element);
                fields.reindex();
                self.scalars |= seen::UNTYPED | seen::TEXT | seen::MARKUP;
            }
            if fields.list.is_empty() && self.scalars & seen::MARKUP != 0 {
                self.fields = None;
            } else if self.scalars != 0 {
                let named = fields.list.iter().position(Field::takes_text);
                let place = named.unwrap_or_else(|| fields.place_or_add(Identity::named(SOLE_FIELD, Role::Content)));
                fields.list[place].shape.scalars |= std::mem::take(&mut self.scalars);
            }
        }
        self.settle_children();
        if std::mem::take(&mut self.repeats) {
            *self = Self { repeats: true, items: Some(std::mem::take(self).into()), ..Self::default() };
        }
    }

    fn settle_children(&mut self) {
        let Some(fields) = &mut self.fields else { return };
        // White space that is all the text that an element ever has is only its indentation.
        let is_blank = |field: &Field| field.shape.scalars & !(seen::UNTYPED | seen::BLANK) == 0;
        fields.list.retain(|field| field.id.role != Role::Content || !is_blank(field));
        fields.reindex();
        fields.list.iter_mut().for_each(|field| field.shape.settle_element());
        fields.name_apart();
    }

    /// Reduces `scalars` to what a writer makes of them. For types that is one bit.
    fn settle_scalars(&mut self, detail: Detail) {
        use seen::*;
        let nested = [self.items.is_some(), self.fields.is_some(), self.values.is_some()];
        let nested = nested.into_iter().filter(|&is_seen| is_seen).count();
        let is_text = self.scalars & UNTYPED != 0;
        let mut kinds = self.scalars & !(UNTYPED | BLANK | MARKUP | CODE_OR_FLOAT);
        if self.scalars & (CODE_OR_FLOAT | FLOAT) == CODE_OR_FLOAT {
            kinds |= TEXT;
        }
        if self.scalars & BLANK != 0 || (kinds == 0 && nested == 0) || (is_text && detail == Detail::Kinds) {
            kinds |= TEXT;
        }
        if kinds & (FLOAT | WIDE_INTEGER) != 0 {
            kinds &= !INTEGER;
        }
        self.scalars = match (detail, kinds.count_ones() as usize + nested) {
            (Detail::Names | Detail::Structure, _) => 0,
            (Detail::Kinds, _) => kinds,
            (Detail::Types, 1) if kinds == WIDE_INTEGER => INTEGER,
            (Detail::Types, 1) if kinds != WIDE_NUMBER => kinds,
            (Detail::Types, _) if is_text && nested == 0 => TEXT,
            (Detail::Types, _) => MIXED,
        };
        let fields = self.fields.iter_mut().flat_map(|fields| &mut fields.list).map(|field| &mut field.shape);
        for inner in fields.chain(self.items.as_deref_mut()).chain(self.values.as_deref_mut()) {
            inner.settle_scalars(detail);
        }
    }

    fn inner(&self) -> impl Iterator<Item = &Self> {
        let fields = self.fields.iter().flat_map(|fields| &fields.list).map(|field| &field.shape);
        self.items.as_deref().into_iter().chain(self.values.as_deref()).chain(fields)
    }

    fn list_places(&self, places: &mut Vec<Json>) {
        let id = |field: &Field| json!([field.id.local, field.id.role as usize, field.id.namespace]);
        let fields = self.fields.as_ref().map(|fields| fields.list.iter().map(id).collect::<Vec<_>>());
        places.push(json!([self.scalars, self.repeats, self.items.is_some(), self.values.is_some(), fields]));
        self.inner().for_each(|inner| inner.list_places(places));
    }

    fn from_places(places: &mut impl Iterator<Item = Place>, depth: usize) -> Option<Self> {
        let (scalars, repeats, has_items, has_values, ids) = places.next().filter(|_| depth <= MAX_DEPTH + 2)?;
        let mut shape = Self { scalars, repeats, ..Self::default() };
        for (is_there, inner) in [(has_items, &mut shape.items), (has_values, &mut shape.values)] {
            if is_there {
                *inner = Some(Self::from_places(places, depth + 1)?.into());
            }
        }
        if let Some(ids) = ids {
            let fields = shape.fields.insert(Box::default());
            for (local, role, namespace) in ids {
                let role = *[Role::Named, Role::Element, Role::Attribute, Role::Content].get(role)?;
                let place = fields.place_or_add(Identity { local, role, namespace });
                fields.list[place].shape = Self::from_places(places, depth + 1)?;
            }
        }
        Some(shape)
    }
}

impl Field {
    /// Whether this is where the text goes of an element that has nothing else.
    pub(super) fn takes_text(&self) -> bool {
        self.id.role == Role::Content || (self.id.role == Role::Named && self.id.local == SOLE_FIELD)
    }
}

/// A number that is known to be well spelled. With up to 15 characters and no exponent, it fits whatever its digits are.
#[inline(always)]
fn valid_number(node: Node) -> u16 {
    let range = node.entry().text.range();
    let has = |found: usize| found < range.end;
    if range.len() > 15 || has(short::find(&node.tape.text, range.clone(), [b'e', b'E'], 0)) {
        return number(node.text()).unwrap_or(seen::WIDE_NUMBER);
    }
    if has(short::find(&node.tape.text, range.clone(), [b'.'], 0)) { seen::FLOAT } else { seen::INTEGER }
}

#[inline(always)]
fn number(text: &[u8]) -> Option<u16> {
    Some(match Number::parse(text)? {
        Number::Integer(integer) if integer.unsigned_abs() > 1 << 53 => seen::WIDE_INTEGER,
        Number::Integer(_) => seen::INTEGER,
        Number::Float(_) => seen::FLOAT,
    })
}

/// What a cell of CSV or a text of XML spells. Empty text is null in a column that is not text, so it says nothing.
#[inline]
fn untyped(text: &[u8], visit: &Visit) -> u16 {
    match text {
        [] => 0,
        [..=b' ', ..] if visit.syntax == Syntax::Elements && text.trim_ascii().is_empty() => seen::BLANK,
        _ if visit.detail < Detail::Types => seen::TEXT,
        [b'0'..=b'9', _, b':', ..] | [b'0'..=b'9', _, _, b'0'..=b'9', b'-', ..] => match Moment::parse(text) {
            Some(Moment::Date(_)) => seen::DATE,
            Some(Moment::Time(_)) => seen::TIME,
            Some(Moment::Local(_)) => seen::LOCAL_TIMESTAMP,
            Some(Moment::Instant(_)) => seen::INSTANT,
            None => seen::TEXT,
        },
        [b'0'..=b'9' | b'-', ..] => match number(text) {
            // Programs print a float with a point or a signed exponent, as in `2.0E3` and `2e+03`.
            Some(seen::FLOAT) if text.iter().all(u8::is_ascii_alphanumeric) => seen::CODE_OR_FLOAT,
            other => other.unwrap_or(seen::TEXT),
        },
        b"true" | b"false" | b"TRUE" | b"FALSE" | b"True" | b"False" => seen::BOOL,
        _ => seen::TEXT,
    }
}
