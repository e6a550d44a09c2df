//! Checks each operation of each path against a loop over single bits.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn flags(words: &[u64]) -> Vec<bool> {
    (0..64 * words.len()).map(|at| words[at / 64] >> (at % 64) & 1 == 1).collect()
}

/// Long runs and long blanks carry across words, which random bits never do.
fn mask() -> impl Strategy<Value = [u64; 4]> {
    proptest::array::uniform4(prop_oneof![Just(0), Just(u64::MAX), any::<u64>(), (0..64).prop_map(|at| 1u64 << at)])
}

struct CheckBytes([u8; STRIDE]);

impl Kernel for CheckBytes {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (bytes, planes) = (self.0, simd.planes(&self.0));
        let marks = |test: &dyn Fn(u8) -> bool| bytes.map(test).to_vec();
        for (k, plane) in planes.0.into_iter().enumerate() {
            assert_eq!(flags(&plane.words()), marks(&|byte| byte >> k & 1 == 1));
        }
        assert_eq!(flags(&planes.is(bytes[7]).words()), marks(&|byte| byte == bytes[7]));
        assert_eq!(flags(&planes.control().words()), marks(&|byte| byte < b' '));
        assert_eq!(flags(&planes.whitespace().words()), marks(&|byte| b" \t\r\n".contains(&byte)));
        assert_eq!(flags(&planes.digit().words()), marks(&|byte| byte.is_ascii_digit()));
        assert_eq!(flags(&planes.hex_digit().words()), marks(&|byte| byte.is_ascii_hexdigit()));
        let blocks = bytes.as_chunks::<64>().0;
        let equal: Vec<u64> = blocks.iter().map(|block| simd.equal(block, bytes[7])).collect();
        assert_eq!(flags(&equal), marks(&|byte| byte == bytes[7]));
        assert!(blocks.iter().zip(&equal).all(|(block, &mask)| simd.has(block, bytes[7]).any() == (mask != 0)));
        let all = simd.all_equal([&blocks[0], &blocks[1], &blocks[2]], [bytes[7], bytes[71], bytes[135]]);
        assert_eq!(all, equal[0] & simd.equal(&blocks[1], bytes[71]) & simd.equal(&blocks[2], bytes[135]));
        for set in [&b"\0a\"\x7F"[..], b"[}\\", &[bytes[7] & 0x7F]] {
            let found: Vec<u64> = blocks.iter().map(|block| simd.one_of(block, &ByteSet::of(set))).collect();
            assert_eq!(flags(&found), marks(&|byte| set.contains(&byte)));
        }
    }
}

struct CheckMasks([[u64; 4]; 2], [[u64; 4]; 2], u32);

impl Kernel for CheckMasks {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(marks, runs, by) = self;
        let (mut previous, mut skipping, mut parity) = (simd.splat(0), 0, 0);
        let (mut shifted, mut skipped, mut xored) = (Vec::new(), Vec::new(), Vec::new());
        let mut following = (0, simd.splat(0), 0);
        for (mark, run) in marks.into_iter().zip(runs) {
            let bits = simd.bits(mark);
            assert_eq!(bits.any(), mark != [0; 4]);
            assert_eq!(bits.occupied_words(), (0..4).map(|word| u32::from(mark[word] != 0) << word).sum::<u32>());
            shifted.extend(bits.shifted(std::mem::replace(&mut previous, bits), by).words());
            skipped.extend(bits.skip(simd.bits(run), &mut skipping).words());
            let (after, unmarked) = (&mut following, simd.bits(run) & !bits);
            assert_eq!(
                bits.next_after(unmarked, &mut after.0).words(),
                bits.advance(&mut after.1).skip(unmarked, &mut after.2).words()
            );
            xored.extend(bits.prefix_xor(&mut parity).words());
            let packed = simd.extract(mark[0], run[0]);
            assert_eq!(packed.count_ones(), (mark[0] & run[0]).count_ones());
            assert_eq!(simd.deposit(packed, run[0]), mark[0] & run[0]);
        }
        let (marks, runs) = (flags(marks.as_flattened()), flags(runs.as_flattened()));
        let (shifted, skipped, xored) = (flags(&shifted), flags(&skipped), flags(&xored));
        let (mut moving, mut odd) = (false, false);
        for at in 0..marks.len() {
            assert_eq!(shifted[at], at >= by as usize && marks[at - by as usize]);
            moving |= marks[at];
            assert_eq!(skipped[at], moving && !runs[at]);
            moving &= runs[at];
            odd ^= marks[at];
            assert_eq!(xored[at], odd);
        }
    }
}

/// Tries each pair of bytes, before each number of continuation bytes, across the edge of a stride.
struct CheckUtf8;

impl Kernel for CheckUtf8 {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for lead in 0x7F..=0xFF_u8 {
            for second in [0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC2] {
                for (start, more) in (STRIDE - 4..=STRIDE).flat_map(|start| (0..3).map(move |more| (start, more))) {
                    let mut text = [b' '; 2 * STRIDE];
                    text[start..start + 2 + more].copy_from_slice(&[lead, second, 0x80, 0xBF][..2 + more]);
                    let mut carry = Utf8Carry::new(simd.splat(0));
                    let mut bad = false;
                    for stride in text.as_chunks().0 {
                        bad |= simd.planes(stride).bad_utf8(&mut carry).any();
                    }
                    assert_eq!(bad, str::from_utf8(&text).is_err(), "{lead:x} {second:x} and {more} more at {start}");
                }
            }
        }
    }
}

#[test]
fn utf8_check_agrees_with_the_standard_library() {
    Isa::available().into_iter().for_each(|isa| isa.run(CheckUtf8));
}

#[test]
#[cfg(target_arch = "aarch64")]
fn neon_is_among_the_paths_tested() {
    assert!(Isa::available().iter().any(|isa| isa.name() == "neon"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn bytes_become_the_right_masks(bytes in proptest::collection::vec(any::<u8>(), STRIDE)) {
        for isa in Isa::available() {
            isa.run(CheckBytes(bytes.clone().try_into().unwrap()));
        }
    }

    #[test]
    fn marks_move_across_words_and_strides(marks in [mask(), mask()], runs in [mask(), mask()], by in 1..64u32) {
        for isa in Isa::available() {
            isa.run(CheckMasks(marks, runs, by));
        }
    }

    #[test]
    fn offsets_are_the_ones_at_any_density(words in proptest::collection::vec(any::<[u64; 8]>(), 0..=64), thin in 1..=8usize) {
        let masks: Vec<u64> = words.iter().map(|word| word[..thin].iter().fold(u64::MAX, |all, one| all & one)).collect();
        let mut offsets = Offsets::default();
        offsets.push(3);
        offsets.extend(10, &masks);
        let set = (10..).zip(flags(&masks)).filter_map(|(at, is_set)| is_set.then_some(at));
        prop_assert_eq!(offsets.as_slice(), [3].into_iter().chain(set).collect::<Vec<u32>>());
    }
}
