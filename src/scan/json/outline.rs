//! Validates a stretch of JSON on bit planes, 256 bytes at a time, and records its brackets and commas.
//!
//! The stretch starts and ends just after a value, at any depth. Nothing here knows the open containers. Instead, the
//! tokens between two brackets show which kind they are in: a colon means an object, and a comma that leads to no
//! colon means an array. That kind is recorded with each bracket, and [`nesting`](super::nesting) checks it.
//!
//! The work goes in passes over a block, each small enough to keep its carries in registers.

use std::cell::Cell;

use super::Rules;
use super::tokens::{self, Scalar, ends_scalar};
use crate::simd::{Aligned, Bits, Carry, Isa, Kernel, Planes, STRIDE, Simd, Utf8Carry, ones};

pub(super) const BLOCK_STRIDES: usize = 16;
pub(super) const BLOCK: usize = BLOCK_STRIDES * STRIDE;

type Mask = [u64; 4];
type BlockMask = [Mask; BLOCK_STRIDES];

/// What [`Outline::make`] leaves for the in-order scan.
#[derive(Default)]
pub(super) struct Marks {
    /// A bit for each byte, in whole blocks.
    pub brackets: Vec<BlockMask>,
    pub commas: Vec<BlockMask>,
    /// A bit for each bracket: whether it opens.
    pub opens: Vec<u8>,
    /// A bit for each bracket: whether the tokens before it are in an object or, unvalidated, whether it is a brace.
    pub in_object: Vec<u8>,
    pub bracket_count: usize,
    /// For each stride, the number of brackets up to its end.
    pub brackets_through: Vec<[u32; BLOCK_STRIDES]>,
    /// Whether the tokens after the last bracket are in an object, if they show it.
    pub ends_in_object: Option<bool>,
    /// The values with no comma, colon or opening bracket before them, which only the top level allows.
    pub unseparated: usize,
}

/// What passes between the passes over a block.
#[derive(Default)]
struct Scratch {
    planes: [[Mask; 8]; BLOCK_STRIDES],
    escaped: BlockMask,
    scalars: BlockMask,
    scalar_starts: BlockMask,
    literals: BlockMask,
    unseparated: BlockMask,
    opens: BlockMask,
    objects: BlockMask,
    strings: BlockMask,
    blanks: BlockMask,
    colons: BlockMask,
    /// The starts of strings, numbers and literals.
    values: BlockMask,
    /// Where a brace or a comma should have led to a colon, were it in an object.
    keyless: BlockMask,
}

#[derive(Default)]
struct Buffers {
    marks: Marks,
    scratch: Aligned<Scratch>,
}

thread_local! {
    /// Setting the buffers up takes longer than a small input does, so a thread keeps one set.
    static SPARE: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

#[derive(Default)]
pub(super) struct Outline(Option<Box<Buffers>>);

impl Outline {
    /// Gives whether the stretch is valid, as far as that shows without the open containers.
    pub fn make(&mut self, isa: Isa, bytes: &[u8], rules: Rules) -> bool {
        let buffers = self.0.get_or_insert_with(|| SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default());
        if rules.validate {
            isa.run(Make::<true> { bytes, buffers, allow_nan: rules.allow_nan })
        } else {
            isa.run(Make::<false> { bytes, buffers, allow_nan: rules.allow_nan })
        }
    }

    pub fn marks(&self) -> Option<&Marks> {
        self.0.as_ref().map(|buffers| &buffers.marks)
    }
}

impl Drop for Outline {
    fn drop(&mut self) {
        if let Some(buffers) = self.0.take() {
            let _ = SPARE.try_with(|spare| spare.set(Some(buffers)));
        }
    }
}

struct Make<'a, const VALIDATE: bool> {
    bytes: &'a [u8],
    buffers: &'a mut Buffers,
    allow_nan: bool,
}

impl<const VALIDATE: bool> Kernel for Make<'_, VALIDATE> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let Self { bytes, buffers: Buffers { marks, scratch: Aligned(scratch) }, allow_nan } = self;
        let (whole, rest) = bytes.as_chunks::<STRIDE>();
        // A comma after the stretch makes every check that waits for the next token come due.
        let mut last = [b' '; STRIDE];
        last[..rest.len()].copy_from_slice(rest);
        last[rest.len()] = b',';

        let blocks = whole.len() / BLOCK_STRIDES + 1;
        marks.prepare(blocks);
        let mut passes = Passes::<S, VALIDATE>::new(simd);
        for block in 0..blocks {
            let whole = &whole[block * BLOCK_STRIDES..whole.len().min((block + 1) * BLOCK_STRIDES)];
            let strides = BLOCK_STRIDES.min(whole.len() + 1);
            let (backslashes, non_ascii) = passes.transpose(whole, &last, strides, scratch);
            passes.escapes(backslashes, scratch);
            if VALIDATE {
                passes.utf8(non_ascii, scratch);
                passes.tokens(strides, scratch, &mut marks.brackets[block], &mut marks.commas[block]);
                marks.unseparated += passes.grammar(strides, scratch, &marks.brackets[block], &marks.commas[block]);
                passes.kinds(strides, scratch, &marks.brackets[block]);
                let literals = passes.numbers(strides, scratch, allow_nan);
                if !are_literals(bytes, block * BLOCK, literals, scratch, allow_nan) {
                    return false;
                }
            } else {
                passes.structure(strides, scratch, &mut marks.brackets[block], &mut marks.commas[block]);
            }
            marks.pack_brackets(simd, block, strides, scratch);
        }
        marks.commas.as_flattened_mut().as_flattened_mut()[bytes.len() / 64] &= !(1 << (bytes.len() % 64));
        let (object, array) = (passes.object_sign == 1, passes.array_sign == 1);
        marks.ends_in_object = (object || array).then_some(object);
        !(passes.faults.any() || passes.in_string == 1 || (object && array))
    }
}

impl Marks {
    fn prepare(&mut self, blocks: usize) {
        if self.brackets.len() < blocks {
            self.brackets.resize(blocks, BlockMask::default());
            self.commas.resize(blocks, BlockMask::default());
            self.brackets_through.resize(blocks, Default::default());
            // Room for any number of brackets, and for reading and writing whole words at the end.
            self.opens.resize(blocks * BLOCK / 8 + 16, 0);
            self.in_object.resize(blocks * BLOCK / 8 + 16, 0);
        }
        (self.bracket_count, self.unseparated) = (0, 0);
    }

    /// Appends the two bits of each bracket in a block.
    #[inline(always)]
    fn pack_brackets<S: Simd>(&mut self, simd: S, block: usize, strides: usize, scratch: &Scratch) {
        let mut count = self.bracket_count;
        let len = self.opens.len();
        let mut opens = BitWriter::new(&mut self.opens, count);
        let mut objects = BitWriter::new(&mut self.in_object[..len], count);
        let (block_brackets, through) = (&self.brackets[block], &mut self.brackets_through[block]);
        for stride in 0..strides {
            let (brackets, open, object) = (&block_brackets[stride], &scratch.opens[stride], &scratch.objects[stride]);
            let (mut packed_opens, mut packed_objects, mut packed) = (0_u64, 0_u64, 0);
            for word in 0..4 {
                packed_opens |= simd.extract(open[word], brackets[word]).wrapping_shl(packed);
                packed_objects |= simd.extract(object[word], brackets[word]).wrapping_shl(packed);
                packed += brackets[word].count_ones();
            }
            through[stride] = count as u32 + packed;
            if packed <= BitWriter::MOST {
                opens.write(count, packed_opens, packed);
                objects.write(count, packed_objects, packed);
                count += packed as usize;
                continue;
            }
            for half in 0..8 {
                let brackets = brackets[half / 2] & (0xFFFF_FFFF << (half % 2 * 32));
                opens.write(count, simd.extract(open[half / 2], brackets), brackets.count_ones());
                objects.write(count, simd.extract(object[half / 2], brackets), brackets.count_ones());
                count += brackets.count_ones() as usize;
            }
        }
        self.bracket_count = count;
    }
}

/// Appends to a string of bits, without a branch.
struct BitWriter<'a> {
    bytes: &'a mut [u8],
    /// The bits of the last byte, which is not full.
    partial: u64,
}

impl<'a> BitWriter<'a> {
    const MOST: u32 = 56;

    #[inline(always)]
    fn new(bytes: &'a mut [u8], len: usize) -> Self {
        Self { partial: u64::from(bytes[len / 8]) & ((1 << (len % 8)) - 1), bytes }
    }

    #[inline(always)]
    fn write(&mut self, len: usize, bits: u64, count: u32) {
        let word = self.partial | bits << (len % 8);
        self.bytes[len / 8..][..8].copy_from_slice(&word.to_le_bytes());
        self.partial = word >> ((len as u32 % 8 + count) & 56);
    }
}

/// What each pass carries from one stride to the next. A field of masks is that mask for the stride before.
struct Passes<S: Simd, const VALIDATE: bool> {
    simd: S,
    faults: S::Bits,
    /// The backslashes and the bytes that are not ASCII, where they can reach into the next stride.
    reaching: [S::Bits; 2],
    utf8: Utf8Carry<S::Bits>,
    escape: [S::Bits; 3],
    backslash_run: Carry,
    in_string: Carry,
    scalar: S::Bits,
    token_skips: [Carry; 3],
    object_sign: Carry,
    array_sign: Carry,
    number: [S::Bits; 6],
    fraction: Carry,
    exponent: Carry,
}

impl<S: Simd, const VALIDATE: bool> Passes<S, VALIDATE> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let none = simd.splat(0);
        Self {
            simd,
            faults: none,
            reaching: [none; 2],
            utf8: Utf8Carry([none; 5]),
            escape: [none; 3],
            backslash_run: 0,
            in_string: 0,
            scalar: none,
            token_skips: [0; 3],
            object_sign: 0,
            array_sign: 0,
            number: [none; 6],
            fraction: 0,
            exponent: 0,
        }
    }

    #[inline(always)]
    fn planes(&self, scratch: &Scratch, stride: usize) -> Planes<S::Bits> {
        let (simd, [a, b, c, d, e, f, g, h]) = (self.simd, scratch.planes[stride % BLOCK_STRIDES]);
        Planes([
            simd.bits(a),
            simd.bits(b),
            simd.bits(c),
            simd.bits(d),
            simd.bits(e),
            simd.bits(f),
            simd.bits(g),
            simd.bits(h),
        ])
    }

    /// Gives the strides that an escape touches, and those that a character beyond ASCII touches, as bits.
    #[inline(always)]
    fn transpose(
        &mut self,
        whole: &[[u8; STRIDE]],
        last: &[u8; STRIDE],
        strides: usize,
        scratch: &mut Scratch,
    ) -> (u64, u64) {
        let simd = self.simd;
        let last_five = simd.bits([0, 0, 0, 0x1F << 59]);
        let (mut backslashes, mut non_ascii) = (0, 0);
        for stride in 0..strides {
            let bytes = whole.get(stride).unwrap_or(last);
            for line in 0..4 {
                simd.prefetch(bytes, BLOCK + 64 * line);
            }
            let planes = simd.planes(bytes);
            for (stored, plane) in scratch.planes[stride].iter_mut().zip(planes.0) {
                *stored = plane.words();
            }
            scratch.escaped[stride] = [0; 4];
            let (backslash, high) = (planes.is(b'\\'), planes.0[7]);
            backslashes |= u64::from((backslash | self.reaching[0]).any()) << stride;
            non_ascii |= u64::from((high | self.reaching[1]).any()) << stride;
            self.reaching = [backslash & last_five, high & last_five];
        }
        (backslashes, non_ascii)
    }

    #[inline(always)]
    fn utf8(&mut self, strides: u64, scratch: &Scratch) {
        for stride in ones(strides) {
            self.faults = self.faults | self.planes(scratch, stride).bad_utf8(&mut self.utf8);
        }
    }

    #[inline(always)]
    fn escapes(&mut self, strides: u64, scratch: &mut Scratch) {
        let even = self.simd.splat(0x5555_5555_5555_5555);
        for stride in ones(strides) {
            let bytes = self.planes(scratch, stride);
            let [previous_backslash, previous_escaping, previous_u] = &mut self.escape;
            // In a run of backslashes, those at an even distance from its start escape the next byte.
            let backslash = bytes.is(b'\\');
            let run_starts = backslash & !backslash.advance(previous_backslash);
            let in_odd_run = (run_starts & even).add_to(backslash, &mut self.backslash_run);
            let escaped = (backslash & (in_odd_run ^ even)).advance(previous_escaping);
            scratch.escaped[stride % BLOCK_STRIDES] = escaped.words();
            if VALIDATE {
                let u = escaped & bytes.is(b'u');
                let before = std::mem::replace(previous_u, u);
                let digits = u.shifted(before, 1) | u.shifted(before, 2) | u.shifted(before, 3) | u.shifted(before, 4);
                let letter = bytes.is(b'b') | bytes.is(b'f') | bytes.is(b'n') | bytes.is(b'r') | bytes.is(b't');
                let is_known = letter | u | backslash | bytes.is(b'"') | bytes.is(b'/');
                self.faults = self.faults | (escaped & !is_known) | (digits & !bytes.hex_digit());
            }
        }
    }

    /// Gives the strings with both their quotes, and the opening quotes.
    #[inline(always)]
    fn strings(&mut self, bytes: &Planes<S::Bits>, escaped: Mask) -> (S::Bits, S::Bits) {
        let quotes = bytes.is(b'"') & !self.simd.bits(escaped);
        let inside = quotes.prefix_xor(&mut self.in_string);
        (inside | quotes, inside & quotes)
    }

    /// All that the unvalidated scan needs.
    #[inline(always)]
    fn structure(&mut self, strides: usize, scratch: &mut Scratch, brackets: &mut BlockMask, commas: &mut BlockMask) {
        for stride in 0..strides {
            let bytes = self.planes(scratch, stride);
            let (string, _) = self.strings(&bytes, scratch.escaped[stride]);
            // The plain reader lets a backslash outside strings escape nothing.
            self.faults = self.faults | (bytes.is(b'\\') & !string);
            brackets[stride] = (any_bracket(&bytes) & !string).words();
            commas[stride] = (bytes.is(b',') & !string).words();
            (scratch.opens[stride], scratch.objects[stride]) = (bytes.0[1].words(), bytes.0[5].words());
        }
    }

    /// Sorts the bytes into tokens.
    #[inline(always)]
    fn tokens(&mut self, strides: usize, scratch: &mut Scratch, brackets: &mut BlockMask, commas: &mut BlockMask) {
        for stride in 0..strides {
            let bytes = self.planes(scratch, stride);
            let (string, string_start) = self.strings(&bytes, scratch.escaped[stride]);
            self.faults = self.faults | (string & bytes.control());
            let blank = bytes.whitespace() & !string;
            let bracket = any_bracket(&bytes) & !string;
            let (comma, colon) = (bytes.is(b',') & !string, bytes.is(b':') & !string);
            let scalar = !(string | blank | bracket | comma | colon);
            let scalar_start = scalar & !scalar.advance(&mut self.scalar);
            (scratch.scalars[stride], scratch.scalar_starts[stride]) = (scalar.words(), scalar_start.words());
            (scratch.strings[stride], scratch.blanks[stride]) = (string.words(), blank.words());
            (brackets[stride], commas[stride], scratch.colons[stride]) =
                (bracket.words(), comma.words(), colon.words());
            scratch.values[stride] = (scalar_start | string_start).words();
        }
    }

    /// Checks which token follows which. Gives the number of unseparated values.
    #[inline(always)]
    fn grammar(&mut self, strides: usize, scratch: &mut Scratch, brackets: &BlockMask, commas: &BlockMask) -> usize {
        let simd = self.simd;
        let mut any_unseparated = simd.splat(0);
        for stride in 0..strides {
            let Planes([_, opens, _, _, _, is_brace, ..]) = self.planes(scratch, stride);
            let (blank, string) = (simd.bits(scratch.blanks[stride]), simd.bits(scratch.strings[stride]));
            let (comma, colon) = (simd.bits(commas[stride]), simd.bits(scratch.colons[stride]));
            let bracket = simd.bits(brackets[stride]);
            let (open, separator) = (bracket & opens, comma | colon);
            let value = simd.bits(scratch.values[stride]) | open;

            let [to_first, to_next, to_colon] = &mut self.token_skips;
            let first = open.next_after(blank, to_first);
            let next = separator.next_after(blank, to_next);
            // From a brace or a comma, a key leads to its colon.
            let after_key = (comma | (open & is_brace)).next_after(blank | string, to_colon);
            self.faults = self.faults | (first & separator) | (next & !value) | (colon & !after_key);

            let closes_empty = first & bracket & !opens;
            scratch.keyless[stride] = (after_key & !(colon | closes_empty)).words();
            let unseparated = value & !(first | next);
            scratch.unseparated[stride] = unseparated.words();
            any_unseparated = any_unseparated | unseparated;
        }
        let counted = if any_unseparated.any() { strides } else { 0 };
        scratch.unseparated[..counted].as_flattened().iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Carries the signs of an object and of an array to the next bracket, where they must not meet.
    #[inline(always)]
    fn kinds(&mut self, strides: usize, scratch: &mut Scratch, brackets: &BlockMask) {
        let simd = self.simd;
        for (stride, &bracket) in brackets[..strides].iter().enumerate() {
            let Planes([_, opens, _, _, _, is_brace, ..]) = self.planes(scratch, stride);
            let (bracket, keyless) = (simd.bits(bracket), simd.bits(scratch.keyless[stride]));
            let (open, close) = (bracket & opens, bracket & !opens);
            let object_signs = (open & is_brace) | simd.bits(scratch.colons[stride]);
            let array_signs = (open & !is_brace) | (keyless & !bracket);
            let object = object_signs.add_to(object_signs | !bracket, &mut self.object_sign) | (close & is_brace);
            let array =
                array_signs.add_to(array_signs | !bracket, &mut self.array_sign) | (close & !is_brace) | keyless;
            self.faults = self.faults | (bracket & object & array);
            (scratch.opens[stride], scratch.objects[stride]) = (opens.words(), object.words());
        }
    }

    /// Checks the numbers and marks where literals start. Gives the words of the block that have such a mark.
    #[inline(always)]
    fn numbers(&mut self, strides: usize, scratch: &mut Scratch, allow_nan: bool) -> u64 {
        let simd = self.simd;
        let mut literal_words = 0;
        let may_be_infinity = simd.splat(if allow_nan { u64::MAX } else { 0 });
        for stride in 0..strides {
            let bytes = self.planes(scratch, stride);
            let (scalar, start) = (simd.bits(scratch.scalars[stride]), simd.bits(scratch.scalar_starts[stride]));
            // A letter is in a literal, or is the `e` after a digit, or follows something that wants a digit.
            let letter = scalar & bytes.0[6];
            let digit = scalar & bytes.digit();
            let (dot, minus) = (scalar & bytes.is(b'.'), start & bytes.is(b'-'));
            let [previous_digit, previous_dot, previous_minus, previous_zero, previous_e, previous_sign] =
                &mut self.number;
            let (after_digit, after_dot) = (digit.advance(previous_digit), dot.advance(previous_dot));
            let after_minus = minus.advance(previous_minus);
            let first = start | after_minus;
            let after_leading_zero = (first & digit & bytes.low(0)).advance(previous_zero);
            let after_fraction = dot.add_to(digit | dot, &mut self.fraction);
            let mut faults = (dot & (!after_digit | after_fraction))
                | ((after_dot | (after_minus & !(letter & may_be_infinity))) & !digit)
                | (after_leading_zero & digit);

            let e = letter & after_digit;
            let others = scalar & !(letter | digit | dot | minus);
            if (e | others | *previous_e | *previous_sign).any() || self.exponent == 1 {
                let after_e = e.advance(previous_e);
                let sign = after_e & (bytes.is(b'+') | bytes.is(b'-'));
                let first_digit = (after_e & !sign) | sign.advance(previous_sign);
                let after_exponent = first_digit.skip(digit, &mut self.exponent);
                faults = faults | (e & !(bytes.is(b'e') | bytes.is(b'E'))) | (others & !sign) | (first_digit & !digit);
                faults = faults | (after_exponent & scalar);
            }
            self.faults = self.faults | faults;
            let literals = first & letter;
            scratch.literals[stride] = literals.words();
            literal_words |= u64::from(literals.occupied_words()) << (4 * stride);
        }
        literal_words
    }
}

/// `[`, `]`, `{` and `}`. Among them, bit 1 is set in those that open, and bit 5 in the braces.
#[inline(always)]
fn any_bracket<B: Bits>(bytes: &Planes<B>) -> B {
    let [b0, b1, b2, b3, b4, _, b6, b7] = bytes.0;
    (b6 & !b7) & (b4 & b3) & (b0 & (b1 ^ b2))
}

/// Checks the literals of the block at `start`. Each round takes one from every word that has any
/// left, so that no branch depends on how they are spread.
#[inline(always)]
fn are_literals(bytes: &[u8], start: usize, mut words: u64, scratch: &mut Scratch, allow_nan: bool) -> bool {
    let marks = scratch.literals.as_flattened_mut();
    while words != 0 {
        for word in ones(std::mem::take(&mut words)) {
            let at = start + 64 * word + marks[word].trailing_zeros() as usize;
            marks[word] &= marks[word].wrapping_sub(1);
            words |= u64::from(marks[word] != 0) << word;
            let is_common =
                !allow_nan && bytes.get(at..at + 8).and_then(<[u8]>::first_chunk).is_some_and(is_common_literal);
            if !is_common && !is_literal(bytes, at, allow_nan) {
                return false;
            }
        }
    }
    true
}

#[inline(always)]
fn is_common_literal(next: &[u8; 8]) -> bool {
    /// By bits 3 and 4 of the first letter: the text, and the bits that it covers.
    const WORDS: [(&[u8; 8], u64); 4] = [
        (b"false\0\0\0", 0xFF_FFFF_FFFF),
        (b"null\0\0\0\0", 0xFFFF_FFFF),
        (b"true\0\0\0\0", 0xFFFF_FFFF),
        (b"?\0\0\0\0\0\0\0", 0),
    ];
    let choice = usize::from(next[0] >> 3 & 3);
    let (text, covered) = (u64::from_le_bytes(*WORDS[choice].0), WORDS[choice].1);
    (u64::from_le_bytes(*next) & covered == text) & ends_scalar(next[4 + usize::from(choice == 0)])
}

#[inline(never)]
fn is_literal(bytes: &[u8], at: usize, allow_nan: bool) -> bool {
    let is_signed = bytes.get(at.wrapping_sub(1)) == Some(&b'-');
    let token = bytes.get(at..).unwrap_or_default().split(|&byte| ends_scalar(byte)).next().unwrap_or_default();
    if is_signed { allow_nan && token == b"Infinity" } else { tokens::judge_scalar(token, allow_nan) == Scalar::Valid }
}
