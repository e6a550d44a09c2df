//! The first bytes of an input choose the options. The rest is the content, as it would be in a file.

use fragmenta::Compression;
use fragmenta::internal::Isa;

use crate::support::{Cuts, Grouping, Outcome, Route, assert_one_answer_on, routes};

const LEN: usize = 24;
/// Stands before and after a stretch of content that is repeated. UTF-8 has no such byte.
const REPEAT: u8 = 0xF9;
/// Enough for three of the scanners' blocks.
const LONGEST_REPEATED: usize = 10_000;
/// About the most chunks or feeds for one input, since each has a fixed cost.
const MOST_STEPS: usize = 64;

/// Zeros choose the defaults.
pub struct Choices<'a>(std::slice::Iter<'a, u8>);

impl<'a> Choices<'a> {
    pub fn take(data: &'a [u8]) -> (Self, &'a [u8]) {
        let (choices, content) = data.split_at(LEN.min(data.len()));
        (Self(choices.iter()), content)
    }

    /// As [`take`](Self::take), with the marked stretch repeated. So a short input, where mutations find their
    /// mark, can reach the vector loops and put its end at any place in a block.
    pub fn take_stretched(data: &'a [u8]) -> (Self, Vec<u8>) {
        let (mut choices, content) = Self::take(data);
        let times = usize::from(choices.0.next_back().copied().unwrap_or(0));
        let content = match content.splitn(3, |&byte| byte == REPEAT).collect::<Vec<_>>()[..] {
            [head, stretch, tail] => {
                [head, &stretch.repeat(times.min(LONGEST_REPEATED / stretch.len().max(1))), tail].concat()
            }
            _ => content.to_vec(),
        };
        (choices, content)
    }

    pub fn byte(&mut self) -> u8 {
        self.0.next().copied().unwrap_or(0)
    }

    pub fn flag(&mut self) -> bool {
        self.byte() % 2 == 1
    }

    pub fn among<T: Clone>(&mut self, values: &[T]) -> T {
        values[usize::from(self.byte()) % values.len()].clone()
    }

    /// A small number, or more often none.
    pub fn limit(&mut self) -> Option<u64> {
        Some(self.byte().into()).filter(|limit| (1..100).contains(limit))
    }

    /// Checks the splitter on one or two of the routes and vector paths.
    pub fn assert_answer(&mut self, splitter: &dyn fragmenta::Splitter, input: &[u8], expected: &Outcome) {
        let all: Vec<(Isa, Route)> = routes().collect();
        let (first, second) = (self.among(&all), all.get(usize::from(self.byte())).copied());
        assert_one_answer_on([first].into_iter().chain(second), splitter, input, &self.cuts(input.len()), expected);
    }

    fn cuts(&mut self, len: usize) -> Cuts {
        let (threads, shortest) = (self.among(&[1, 1, 1, 1, 1, 1, 2, 3]), len / MOST_STEPS);
        let chunk = self.among(&[1 << 18, 1, 7, 63, 64, 65, 130, 256, 257, 600, 1100, 4097]).max(shortest as u32);
        let mut feeds = vec![self.among(&[4096, 1, 3, 63, 64, 200, 1000]), usize::from(self.byte()) + 1];
        feeds.extend(Some(3 * shortest).filter(|&size| size > feeds[0] + feeds[1]));
        Cuts { threads, chunk, window: (chunk * self.among(&[64, 8])).max(200), feeds }
    }

    pub fn grouping(&mut self) -> Grouping {
        Grouping {
            batch: self.among(&[None, None, Some(1), Some(2), Some(5)]),
            max_size: self.limit().map(|size| size * 3),
            allow_oversize: self.flag(),
            max_item: self.limit().map(|size| size * 3),
        }
    }
}

/// An input that has this content, and each of these choices first.
pub fn seed(choices: &[u8], content: &[u8]) -> Vec<u8> {
    [choices, &[0; LEN][choices.len()..], content].concat()
}

/// Inputs that repeat `stretch`, a few times or often, on each route, with and without threads. The target takes
/// `options` choices before the route.
pub fn stretched_seeds(options: usize, [head, stretch, tail]: [&str; 3]) -> Vec<Vec<u8>> {
    let content = [head, stretch, tail].map(str::as_bytes).join(&REPEAT);
    let seeds = (0..routes().count() as u8).flat_map(|route| {
        // Threads, chunk and times, as `cuts` and `take_stretched` read them.
        [[0, 0, 9], [6, 8, 40], [7, 10, 255]].map(|[threads, chunk, times]| {
            let mut input = seed(&[&vec![0; options][..], &[route, u8::MAX, threads, chunk]].concat(), &content);
            input[LEN - 1] = times;
            input
        })
    });
    seeds.collect()
}

/// Whether a splitter would decode this first. The `decode` target takes those.
pub fn is_encoded(content: &[u8]) -> bool {
    Compression::of(content).is_some()
        || matches!(content, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 0, 0xFE, 0xFF, ..])
}
