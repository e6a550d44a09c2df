//! Checks strings, UTF-8, numbers, literals and the order of tokens.
//!
//! Nothing here knows the open containers. Instead, the tokens between two brackets show which kind they are in: a colon
//! means an object, and a comma that leads to no colon means an array. That kind is recorded with each bracket.
//!
//! The work goes in passes over a block, each small enough to keep its carries in registers.

use super::keys::{KeyPattern, Keys, Tokens};
use super::masks::{BlockMasks, BracketBits, Masks};
use super::scalars::{Exponents, Numbers, are_literals};
use super::strings::{escaped, find_insides};
use super::{BLOCK, BLOCK_STRIDES, Block, BlockMask, Mask, Text};
use crate::format::json::exact::tokens::RECORD_SEPARATOR;
use crate::format::json::scanner::Rules;
use crate::simd::{Bits, Carry, Kernel, Planes, STRIDE, Simd, Utf8Carry, apart, ones};

/// The masks of one block that one pass leaves for the next.
#[derive(Default)]
pub(super) struct Scratch {
    planes: [[Mask; 8]; BLOCK_STRIDES],
    quotes: BlockMask,
    insides: BlockMask,
    scalars: BlockMask,
    scalar_starts: BlockMask,
    literals: BlockMask,
    exponent_marks: BlockMask,
    unseparated: BlockMask,
    strings: BlockMask,
    blanks: BlockMask,
    colons: BlockMask,
    /// The starts of strings, numbers and literals.
    values: BlockMask,
    /// Where a brace or a comma should have led to a colon, were it in an object.
    keyless: BlockMask,
    bracket_bits: BracketBits,
    /// Whether the last block that had a backslash had a `\u`.
    has_unicode_escape: bool,
}

/// What each pass carries from one stride to the next.
struct Carries<B> {
    /// Whether the last word of the block before has a backslash, and whether it has a byte beyond ASCII.
    spills: [u64; 2],
    escapes: EscapeCarry<B>,
    utf8: Utf8Carry<B>,
    in_string: Carry,
    previous_scalar: B,
    grammar: GrammarCarry,
    kinds: KindCarry,
    numbers: Numbers<B>,
    exponents: Exponents<B>,
}

/// Two masks of the stride before: the backslashes that escape, and the `u` of each `\u`.
#[derive(Clone, Copy)]
struct EscapeCarry<B> {
    escaping: B,
    previous_u: B,
}

/// Whether the search for the next token goes on into the next stride, for each thing that it can start from.
#[derive(Clone, Copy, Default)]
struct GrammarCarry {
    after_open: Carry,
    after_separator: Carry,
    after_key: Carry,
}

/// Whether the tokens since the last bracket have shown that they are in an object, or in an array.
#[derive(Clone, Copy, Default)]
struct KindCarry {
    object: Carry,
    array: Carry,
}

impl<B: Bits> Carries<B> {
    #[inline(always)]
    fn new(none: B) -> Self {
        Self {
            spills: [0; 2],
            escapes: EscapeCarry { escaping: none, previous_u: none },
            utf8: Utf8Carry::new(none),
            in_string: 0,
            previous_scalar: none,
            grammar: GrammarCarry::default(),
            kinds: KindCarry::default(),
            numbers: Numbers::new(none),
            exponents: Exponents::new(none),
        }
    }
}

pub(super) struct Validated<'a> {
    pub text: &'a Text<'a>,
    pub masks: &'a mut Masks,
    pub scratch: &'a mut Scratch,
    pub rules: Rules,
    pub keys: &'a mut Keys,
    pub patterns: &'a [KeyPattern],
}

impl Kernel for Validated<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        if self.text.bytes.len() < STRIDE {
            self.check::<S, true>(simd)
        } else {
            apart!(simd, self.check::<S, false>(simd))
        }
    }
}

impl Validated<'_> {
    /// With `ONE_STRIDE` the passes have no loop, so those that always run are quicker in one function.
    #[inline(always)]
    fn check<S: Simd, const ONE_STRIDE: bool>(self, simd: S) -> bool {
        let Self { text, masks, scratch, rules: Rules { allow_nan, is_sequence, .. }, keys, patterns } = self;
        let mut carries = Carries::new(simd.splat(0));
        let has_short_escapes = patterns.iter().any(KeyPattern::has_short_escape);
        for number in 0..if ONE_STRIDE { 1 } else { text.blocks() } {
            let (block, places) = (text.block(number), &mut masks.blocks[number].0);
            let block = if ONE_STRIDE { Block { whole: &block.whole[..0], strides: 1, ..block } } else { block };
            let [backslashes, non_ascii] =
                apart!(simd, unless ONE_STRIDE, scratch.transpose(simd, block, &mut carries.spills));
            if is_sequence {
                masks.record_separators += apart!(simd, scratch.blank_record_separators(simd, block));
            }
            let mut is_valid =
                backslashes == 0 || apart!(simd, scratch.escapes(simd, backslashes, &mut carries.escapes));
            is_valid &= non_ascii == 0 || apart!(simd, scratch.utf8(simd, non_ascii, &mut carries.utf8));
            carries.in_string = find_insides(simd, block, &scratch.quotes, &mut scratch.insides, carries.in_string);
            is_valid &=
                apart!(simd, unless ONE_STRIDE, scratch.tokens(simd, block, places, &mut carries.previous_scalar));
            is_valid &= apart!(simd, unless ONE_STRIDE, scratch.grammar(simd, block, places, &mut carries.grammar, &mut masks.unseparated));
            is_valid &= apart!(simd, unless ONE_STRIDE, scratch.kinds(simd, block, places, &mut carries.kinds));
            let Some((literals, has_exponents)) =
                apart!(simd, unless ONE_STRIDE, scratch.numbers(simd, block, &mut carries.numbers, allow_nan))
            else {
                return false;
            };
            if has_exponents || !carries.exponents.is_idle() {
                is_valid &= apart!(simd, scratch.exponents(simd, block, &mut carries.exponents));
            }
            if literals != 0 {
                is_valid &=
                    apart!(simd, are_literals(text.bytes, number * BLOCK, literals, &mut scratch.literals, allow_nan));
            }
            if !is_valid {
                return false;
            }
            if !patterns.is_empty() {
                // A backslash in the block's last word may have its `u` in the next block.
                let may_spell_name =
                    backslashes != 0 && (has_short_escapes || scratch.has_unicode_escape || carries.spills[0] != 0);
                apart!(simd, scratch.keys(simd, (number, block), patterns, may_spell_name, keys));
            }
            apart!(simd, unless ONE_STRIDE, masks.pack(simd, number, block, &scratch.bracket_bits));
        }
        let (object, array) = (carries.kinds.object == 1, carries.kinds.array == 1);
        masks.ends_in_object = (object || array).then_some(object);
        carries.in_string == 0 && !(object && array)
    }
}

/// The passes. Those that return a `bool` say whether all is well. Each works on a copy of its carries, which would
/// otherwise be written back at every stride.
impl Scratch {
    #[inline(always)]
    fn planes<S: Simd>(&self, simd: S, stride: usize) -> Planes<S::Bits> {
        let mut planes = [simd.splat(0); 8];
        for (plane, &stored) in planes.iter_mut().zip(&self.planes[stride % BLOCK_STRIDES]) {
            *plane = simd.bits(stored);
        }
        Planes(planes)
    }

    /// Transposes the bytes into planes, and finds the quotes. Returns two sets of strides, as bits: those that an
    /// escape may touch, and those that a character beyond ASCII may touch. Other strides skip those checks.
    #[inline(always)]
    fn transpose<S: Simd>(&mut self, simd: S, block: Block, spills: &mut [u64; 2]) -> [u64; 2] {
        let mut found = [0_u64; 2];
        for stride in block.strides() {
            block.read_ahead(simd, stride, 0..2);
            let planes = simd.planes(block.stride(stride));
            for (stored, plane) in self.planes[stride].iter_mut().zip(planes.0) {
                *stored = plane.words();
            }
            self.quotes[stride] = planes.is(b'"').words();
            found[0] |= u64::from(planes.is(b'\\').occupied_words()) << (4 * stride);
            found[1] |= u64::from(planes.0[7].occupied_words()) << (4 * stride);
        }
        // Either can spill into the next word. Each four words then make one bit, for their stride.
        for (found, spills) in found.iter_mut().zip(spills) {
            let words = *found | *found << 1 | std::mem::replace(spills, *found >> 63);
            let pairs = words | words >> 1;
            *found = simd.extract(pairs | pairs >> 2, 0x1111_1111_1111_1111) & ((1 << block.strides) - 1);
        }
        found
    }

    /// Turns each record separator (0x1E) into a line feed (0x0A) by clearing two of its bits. Returns their number.
    #[inline(always)]
    fn blank_record_separators<S: Simd>(&mut self, simd: S, block: Block) -> usize {
        let mut count = 0;
        for stride in block.strides() {
            let bytes = self.planes(simd, stride);
            let separator = bytes.is(RECORD_SEPARATOR);
            for plane in [2, 4] {
                self.planes[stride][plane] = (bytes.0[plane] & !separator).words();
            }
            count += separator.words().iter().map(|word| word.count_ones() as usize).sum::<usize>();
        }
        count
    }

    #[inline(always)]
    fn utf8<S: Simd>(&self, simd: S, strides: u64, carried: &mut Utf8Carry<S::Bits>) -> bool {
        let mut faults = simd.splat(0);
        for stride in ones(strides) {
            faults = faults | self.planes(simd, stride).bad_utf8(carried);
        }
        !faults.any()
    }

    /// Checks each escape, and takes the escaped quotes out of `quotes`.
    ///
    /// ```text
    /// bytes     "\"\u00e9\n"
    /// escaped   ..1.1.....1.
    /// digits    .....1111...
    /// ```
    #[inline(always)]
    fn escapes<S: Simd>(&mut self, simd: S, strides: u64, carried: &mut EscapeCarry<S::Bits>) -> bool {
        let (EscapeCarry { mut escaping, mut previous_u }, mut faults) = (*carried, simd.splat(0));
        let mut any_u = simd.splat(0);
        for stride in ones(strides).map(|stride| stride % BLOCK_STRIDES) {
            let bytes = self.planes(simd, stride);
            let (backslash, quote) = (bytes.is(b'\\'), simd.bits(self.quotes[stride]));
            let escaped = escaped(simd, backslash, &mut escaping);
            self.quotes[stride] = (quote & !escaped).words();
            let u = escaped & bytes.is(b'u');
            any_u = any_u | u;
            let before = std::mem::replace(&mut previous_u, u);
            let digits = u.shifted(before, 1) | u.shifted(before, 2) | u.shifted(before, 3) | u.shifted(before, 4);
            let letter = bytes.is(b'b') | bytes.is(b'f') | bytes.is(b'n') | bytes.is(b'r') | bytes.is(b't');
            let is_known = letter | u | backslash | quote | bytes.is(b'/');
            faults = faults | (escaped & !is_known) | (digits & !bytes.hex_digit());
        }
        (*carried, self.has_unicode_escape) = (EscapeCarry { escaping, previous_u }, any_u.any());
        !faults.any()
    }

    /// Sorts the bytes into tokens. Whatever is nothing else is part of a scalar: a number or a literal.
    ///
    /// ```text
    /// bytes     {"a": 12,"b":true}
    /// string    .111.....111......
    /// scalar    ......11.....1111.
    /// values    .1....1..1...1....
    /// ```
    #[inline(always)]
    fn tokens<S: Simd>(&mut self, simd: S, block: Block, places: &mut BlockMasks, carried: &mut S::Bits) -> bool {
        let (mut previous_scalar, mut faults) = (*carried, simd.splat(0));
        for stride in block.strides() {
            block.read_ahead(simd, stride, 2..3);
            let bytes = self.planes(simd, stride);
            let (quote, inside) = (simd.bits(self.quotes[stride]), simd.bits(self.insides[stride]));
            let string = inside | quote;
            faults = faults | (string & bytes.control());
            let blank = bytes.whitespace() & !string;
            let bracket = any_bracket(&bytes) & !string;
            let (comma, colon) = (bytes.is(b',') & !string, bytes.is(b':') & !string);
            let scalar = !(string | blank | bracket | comma | colon);
            let scalar_start = scalar & !scalar.advance(&mut previous_scalar);
            (self.scalars[stride], self.scalar_starts[stride]) = (scalar.words(), scalar_start.words());
            (self.strings[stride], self.blanks[stride]) = (string.words(), blank.words());
            (places.brackets[stride], places.commas[stride]) = (bracket.words(), comma.words());
            (self.colons[stride], self.values[stride]) = (colon.words(), (scalar_start | (inside & quote)).words());
        }
        *carried = previous_scalar;
        !faults.any()
    }

    /// Checks which token follows which, and counts the values that have no separator before them.
    ///
    /// A value must follow each separator, no separator may follow an opening bracket, and a colon must follow a key.
    ///
    /// ```text
    /// bytes       {"a": [1, 2],"b":3}
    /// first       .1.....1...........    the token after each opening bracket
    /// next        ......1...1..1...1.    the token after each comma and colon
    /// after_key   ....1.....1.....1..    the same after a brace or a comma, but passing over strings
    /// keyless     ..........1........    no colon is there, so that comma is in an array
    /// ```
    #[inline(always)]
    fn grammar<S: Simd>(
        &mut self,
        simd: S,
        block: Block,
        places: &BlockMasks,
        carried: &mut GrammarCarry,
        count: &mut usize,
    ) -> bool {
        let mut carry = *carried;
        let (mut faults, mut any_unseparated) = (simd.splat(0), simd.splat(0));
        for stride in block.strides() {
            let Planes([_, opens, _, _, _, is_brace, ..]) = self.planes(simd, stride);
            let (blank, string) = (simd.bits(self.blanks[stride]), simd.bits(self.strings[stride]));
            let (comma, colon) = (simd.bits(places.commas[stride]), simd.bits(self.colons[stride]));
            let bracket = simd.bits(places.brackets[stride]);
            let (open, separator) = (bracket & opens, comma | colon);
            let value = simd.bits(self.values[stride]) | open;

            let first = open.next_after(blank, &mut carry.after_open);
            let next = separator.next_after(blank, &mut carry.after_separator);
            let after_key = (comma | (open & is_brace)).next_after(blank | string, &mut carry.after_key);
            faults = faults | (first & separator) | (next & !value) | (colon & !after_key);

            let closes_empty = first & bracket & !opens;
            self.keyless[stride] = (after_key & !(colon | closes_empty)).words();
            let unseparated = value & !(first | next);
            self.unseparated[stride] = unseparated.words();
            any_unseparated = any_unseparated | unseparated;
        }
        if any_unseparated.any() {
            let words = self.unseparated[block.strides()].as_flattened();
            *count += words.iter().map(|word| word.count_ones() as usize).sum::<usize>();
        }
        *carried = carry;
        !faults.any()
    }

    /// Works out which kind of container the tokens before each bracket are in. An addition carries each sign of an
    /// object or an array forward to the next bracket. A bracket that gets both kinds is a fault.
    ///
    /// ```text
    /// bytes              {"a":[1,2],"b":3}
    /// object_signs       1...1.........1..
    /// array_signs        .....1..1........
    /// bracket & object   .....1..........1
    /// bracket & array    .........1.......
    /// ```
    #[inline(always)]
    fn kinds<S: Simd>(&mut self, simd: S, block: Block, places: &BlockMasks, carried: &mut KindCarry) -> bool {
        let (mut carry, mut faults) = (*carried, simd.splat(0));
        for stride in block.strides() {
            let Planes([_, opens, _, _, _, is_brace, ..]) = self.planes(simd, stride);
            let (bracket, keyless) = (simd.bits(places.brackets[stride]), simd.bits(self.keyless[stride]));
            let (open, close) = (bracket & opens, bracket & !opens);
            let object_signs = (open & is_brace) | simd.bits(self.colons[stride]);
            let array_signs = (open & !is_brace) | (keyless & !bracket);
            let object = object_signs.add_to(object_signs | !bracket, &mut carry.object) | (close & is_brace);
            let array = array_signs.add_to(array_signs | !bracket, &mut carry.array) | (close & !is_brace) | keyless;
            faults = faults | (bracket & object & array);
            (self.bracket_bits.opens[stride], self.bracket_bits.objects[stride]) = (opens.words(), object.words());
        }
        *carried = carry;
        !faults.any()
    }

    #[inline(always)]
    fn keys<S: Simd>(
        &self,
        simd: S,
        block: (usize, Block),
        patterns: &[KeyPattern],
        has_escapes: bool,
        keys: &mut Keys,
    ) {
        keys.mark(
            simd,
            block,
            patterns,
            has_escapes,
            #[inline(always)]
            |stride| Tokens {
                bytes: self.planes(simd, stride),
                quotes: simd.bits(self.quotes[stride]),
                insides: simd.bits(self.insides[stride]),
                colons_and_blanks: simd.bits(self.colons[stride]) | simd.bits(self.blanks[stride]),
            },
        );
    }

    /// Checks the numbers. If they pass, returns the words in which a literal starts, and whether there may be exponents.
    #[inline(always)]
    fn numbers<S: Simd>(
        &mut self,
        simd: S,
        block: Block,
        carried: &mut Numbers<S::Bits>,
        allow_nan: bool,
    ) -> Option<(u64, bool)> {
        let (mut numbers, mut faults, mut exponent_marks, mut literal_words) =
            (*carried, simd.splat(0), simd.splat(0), 0);
        let may_be_infinity = simd.splat(if allow_nan { u64::MAX } else { 0 });
        for stride in block.strides() {
            let (scalar, start) = (simd.bits(self.scalars[stride]), simd.bits(self.scalar_starts[stride]));
            let found = numbers.check(&self.planes(simd, stride), scalar, start, may_be_infinity);
            (faults, exponent_marks) = (faults | found.faults, exponent_marks | found.exponent_marks);
            (self.literals[stride], self.exponent_marks[stride]) =
                (found.literal_starts.words(), found.exponent_marks.words());
            literal_words |= u64::from(found.literal_starts.occupied_words()) << (4 * stride);
        }
        *carried = numbers;
        (!faults.any()).then_some((literal_words, exponent_marks.any()))
    }

    #[inline(always)]
    fn exponents<S: Simd>(&self, simd: S, block: Block, carried: &mut Exponents<S::Bits>) -> bool {
        let (mut exponents, mut faults) = (*carried, simd.splat(0));
        for stride in block.strides() {
            let (scalar, marks) = (simd.bits(self.scalars[stride]), simd.bits(self.exponent_marks[stride]));
            if marks.any() || !exponents.is_idle() {
                faults = faults | exponents.check(&self.planes(simd, stride), scalar, marks);
            }
        }
        *carried = exponents;
        !faults.any()
    }
}

/// `[`, `]`, `{` and `}`. Among them, bit 1 is set in those that open, and bit 5 in the braces.
#[inline(always)]
fn any_bracket<B: Bits>(bytes: &Planes<B>) -> B {
    let [b0, b1, b2, b3, b4, _, b6, b7] = bytes.0;
    (b6 & !b7) & (b4 & b3) & (b0 & (b1 ^ b2))
}
