//! The grammar of tags, as logic and long additions on the masks of a stride.
//!
//! No tag has a `<` in it, so outside comments, CDATA and processing instructions each `<` starts one. The guess is
//! that the next `>` ends it, and that values have the kind of quote that was last used. A stride that shows the guess
//! to be wrong has its quotes walked one by one.

use crate::simd::{Bits, Carry, Planes, STRIDE, Simd, ones};

/// What the grammar of tags carries from one stride to the next.
pub(super) struct Tags<B> {
    pub in_tag: Carry,
    in_value: Carry,
    /// All ones while the guess is that values are in single quotes.
    single_quoted: B,
    in_attribute_name: Carry,
    before_equals: Carry,
    after_equals: Carry,
    // These are masks of the stride before.
    last_end_slash: B,
    last_empty_slash: B,
    last_name: B,
    last_colon: B,
    last_closing_quote: B,
    last_equals: B,
}

pub(super) struct Found<B> {
    /// From after each `<` to its `>`.
    pub tags: B,
    pub close: B,
    pub names: B,
    pub events: B,
    pub bad: B,
}

/// The parts of tags, as the given `>` and quotes delimit them.
///
/// ```text
/// bytes    x<a b="1">y>
/// first    ..1.........
/// inside   ..1111111...    the carry of an addition runs from `first` to the next `>`
/// close    .........1..
/// quotes   ......1.1...
/// values   ......11....
/// ```
struct Parts<B> {
    inside: B,
    close: B,
    quotes: B,
    /// From each opening quote to before its closing one.
    values: B,
}

impl<B: Bits> Tags<B> {
    #[inline(always)]
    pub fn new(none: B) -> Self {
        Self {
            in_tag: 0,
            in_value: 0,
            single_quoted: none,
            in_attribute_name: 0,
            before_equals: 0,
            after_equals: 0,
            last_end_slash: none,
            last_empty_slash: none,
            last_name: none,
            last_colon: none,
            last_closing_quote: none,
            last_equals: none,
        }
    }

    #[inline(always)]
    fn delimit(&mut self, first: B, gt: B, quotes: B) -> Parts<B> {
        let sum = (first & !gt).add_to(!gt, &mut self.in_tag);
        let inside = !(gt | sum);
        let quotes = quotes & inside;
        Parts { inside, close: sum & gt, quotes, values: quotes.prefix_xor(&mut self.in_value) }
    }

    #[inline(always)]
    fn parts<S: Simd<Bits = B>>(&mut self, simd: S, planes: &Planes<B>, stride: &[u8; STRIDE], first: B) -> Parts<B> {
        let (gt, double, single) = (planes.is(b'>'), planes.is(b'"'), planes.is(b'\''));
        // The guess is wrong if a `>` falls inside a value, or the other kind of quote outside one.
        let (before, any_quote) = ((self.in_tag, self.in_value), double | single);
        let parts = self.delimit(first, gt, double ^ (any_quote & self.single_quoted));
        if !((parts.close & parts.values) | (any_quote & parts.inside & !(parts.values | parts.quotes))).any() {
            return parts;
        }
        (self.in_tag, self.in_value) = before;
        let mut quote = if self.single_quoted.any() { b'\'' } else { b'"' };
        let marks = (first | gt | any_quote).words();
        let delimiters = simd.bits(walk(stride, marks, first.words(), (before.0 != 0, before.1 != 0), &mut quote));
        self.single_quoted = simd.splat(if quote == b'"' { 0 } else { u64::MAX });
        self.delimit(first, gt & delimiters, any_quote & delimiters)
    }

    /// `first` marks the byte after each `<`. An end tag's grammar is taken to be that of a start tag.
    #[inline(always)]
    pub fn check<S: Simd<Bits = B>>(
        &mut self,
        simd: S,
        planes: &Planes<B>,
        stride: &[u8; STRIDE],
        first: B,
    ) -> Found<B> {
        let Parts { inside, close, quotes, values } = self.parts(simd, planes, stride, first);
        let bare = inside & !(values | quotes);
        let (letter, colon) = (name_start(planes), planes.is(b':'));
        let name = bare & (letter | colon | planes.digit() | planes.is(b'-') | planes.is(b'.'));
        let (space, equals, slash) = (bare & planes.whitespace(), bare & planes.is(b'='), bare & planes.is(b'/'));
        let mut bad = (inside & planes.is(b'<')) | (bare ^ (name | space | equals | slash));

        // Each name starts with a letter, also after a colon. `/` ends a tag or starts it, and no name touches a value.
        //
        //   bytes       <a b="1" c ="2"/></a>
        //   element     .1.................1.
        //   attribute   ...1.....1...........
        let (end_slash, empty_slash) = (slash & first, slash & !first);
        let after_end_slash = end_slash.advance(&mut self.last_end_slash);
        let element = (first ^ end_slash) | after_end_slash;
        let starts = name & !name.advance(&mut self.last_name);
        let attribute = starts & !element;
        bad = bad | ((element | starts | (colon & bare).advance(&mut self.last_colon)) & !letter);
        bad = bad | (empty_slash.advance(&mut self.last_empty_slash) & !close);
        bad = bad | ((quotes & !values).advance(&mut self.last_closing_quote) & name);

        // An `=` must stand exactly after each attribute's name, and an opening quote after each `=`, spaces aside.
        //
        //   bytes        <a b="1" c ="2"/>
        //   due_equals   ....1......1.....
        //   due_quote    .....1......1....
        let mut due_equals = attribute.add_to(name, &mut self.in_attribute_name) & !name;
        let mut due_quote = equals.advance(&mut self.last_equals);
        if self.before_equals | self.after_equals != 0 || ((due_equals | due_quote) & space).any() {
            due_equals = due_equals.skip(space, &mut self.before_equals);
            due_quote = due_quote.skip(space, &mut self.after_equals);
        }
        bad = bad | (due_equals ^ equals) | (due_quote ^ (quotes & values));
        Found { tags: inside | close, close, names: name & !colon, events: (starts & !after_end_slash) | slash, bad }
    }
}

/// The letters, `_`, and the bytes from 128 up.
#[inline(always)]
fn name_start<B: Bits>(planes: &Planes<B>) -> B {
    let [b0, b1, b2, b3, b4, _, b6, b7] = planes.0;
    let past_z = b4 & b3 & (b2 | (b1 & b0));
    b7 | (b6 & !past_z & (b4 | !planes.low(0))) | planes.is(b'_')
}

/// Marks the `>` that end tags and the quotes that delimit values. `quote` is the last that opened one.
#[inline(never)]
fn walk(stride: &[u8; STRIDE], marks: [u64; 4], first: [u64; 4], state: (bool, bool), quote: &mut u8) -> [u64; 4] {
    let (mut in_tag, mut in_value) = state;
    let mut delimiters = [0; 4];
    for word in 0..4 {
        for bit in ones(marks[word]) {
            let byte = stride[64 * word + bit];
            if !in_tag || first[word] >> bit & 1 == 1 {
                in_tag |= first[word] >> bit & 1 == 1;
            } else if !in_value || byte == *quote {
                delimiters[word] |= 1 << bit;
                if byte == b'>' {
                    in_tag = false;
                } else {
                    (in_value, *quote) = (!in_value, byte);
                }
            }
        }
    }
    delimiters
}
