//! Runs a splitter in every way there is, and compares each with a plain reference.

#![allow(dead_code, unused_imports, unused_macros, reason = "each test program uses a part")]

use std::io::Read;
use std::ops::Range;

use fragmenta::internal::{Isa, Tuning};
use fragmenta::{Content, Error, ErrorKind, Feeder, Fragment, Fragments, Result, Source, Splitter};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give a longer or a different run.
pub fn seeded(cases: u32) -> Config {
    let from_env = Config::default();
    Config {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { from_env.cases } else { cases },
        rng_seed: if std::env::var_os("PROPTEST_RNG_SEED").is_some() { from_env.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        ..from_env
    }
}

/// A fragment as the tests compare it: its body's range, and its bytes with the wrapper.
pub type Piece = (Range<u64>, Vec<u8>);

/// What a split gives: the fragments up to any error, and the error's kind and offset.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub pieces: Vec<Piece>,
    pub error: Option<(ErrorKind, u64)>,
}

pub fn piece(fragment: &Fragment) -> Piece {
    (fragment.offset()..fragment.offset() + fragment.body().len() as u64, fragment.to_bytes().to_vec())
}

/// How to cut the work up.
#[derive(Clone, Debug)]
pub struct Cuts {
    pub threads: usize,
    pub chunk: u32,
    pub window: u32,
    /// The sizes of the pieces that are fed or read, over and over.
    pub feeds: Vec<usize>,
}

pub fn cuts() -> impl Strategy<Value = Cuts> {
    let size = || prop_oneof![1..8u32, 60..70u32, 1..600u32, 1..9000u32];
    let feeds = proptest::collection::vec(size().prop_map(|size| size as usize), 1..4);
    (1..4usize, size(), 1..40u32, feeds).prop_map(|(threads, chunk, chunks, feeds)| Cuts {
        threads,
        chunk,
        window: (chunk * chunks).max(200),
        feeds,
    })
}

/// Gives its bytes in pieces of the given sizes, as a pipe may.
pub struct Trickle(pub std::io::Cursor<Vec<u8>>, pub std::iter::Cycle<std::vec::IntoIter<usize>>);

impl Trickle {
    pub fn source(input: &[u8], sizes: &[usize]) -> Source {
        Source::reader(Self(std::io::Cursor::new(input.to_vec()), Vec::from(sizes).into_iter().cycle()))
    }
}

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let len = buffer.len().min(self.1.next().unwrap());
        self.0.read(&mut buffer[..len])
    }
}

fn gather(results: impl Iterator<Item = Result<Fragment>>) -> (Vec<Fragment>, Option<Error>) {
    let mut fragments = Vec::new();
    for result in results {
        match result {
            Ok(fragment) => fragments.push(fragment),
            Err(error) => return (fragments, Some(error)),
        }
    }
    (fragments, None)
}

fn fed(mut feeder: Feeder, mut input: &[u8], sizes: &[usize]) -> (Vec<Fragment>, Option<Error>) {
    let mut results = Vec::new();
    for &size in sizes.iter().cycle() {
        if input.is_empty() {
            break;
        }
        results.extend(feeder.feed(input.split_off(..size.min(input.len())).unwrap()));
    }
    gather(results.into_iter().chain(feeder.finish()))
}

fn line_and_column(input: &[u8], offset: usize) -> (u64, u64) {
    let before = &input[..offset];
    let ends_line = |at: &usize| before[*at] == b'\n' || (before[*at] == b'\r' && before.get(at + 1) != Some(&b'\n'));
    let ends: Vec<usize> = (0..offset).filter(ends_line).collect();
    (ends.len() as u64 + 1, (offset - ends.last().map_or(0, |end| end + 1)) as u64 + 1)
}

/// The outcome of one plain way, as the reference for splitters that have no other.
pub fn outcome_of(splitter: &dyn Splitter, input: &[u8]) -> Outcome {
    let (fragments, error) = gather(splitter.stream(Content::from(input.to_vec()).into()).unwrap());
    let error = error.map(|error| (error.kind(), error.offset().unwrap()));
    Outcome { pieces: fragments.iter().map(piece).collect(), error }
}

/// How the input reaches a splitter. All but the first have their work cut up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    PlainSplit,
    Split,
    StreamOfContent,
    StreamOfReader,
    Feeder,
    RestorableFeeder,
}

/// Each route on each vector path.
pub fn routes() -> impl Iterator<Item = (Isa, Route)> {
    use Route::{Feeder, PlainSplit, RestorableFeeder, Split, StreamOfContent, StreamOfReader};
    let routes = [PlainSplit, Split, StreamOfContent, StreamOfReader, Feeder, RestorableFeeder];
    Isa::available().into_iter().flat_map(move |isa| routes.map(|route| (isa, route)))
}

/// Checks that `split`, `stream` and `feeder` give `expected` on every vector path, with one and the same message,
/// and that what is restorable restores `input`.
pub fn assert_one_answer(splitter: &dyn Splitter, input: &[u8], cuts: &Cuts, expected: &Outcome) {
    assert_one_answer_on(routes(), splitter, input, cuts, expected);
}

pub fn assert_one_answer_on(
    routes: impl IntoIterator<Item = (Isa, Route)>,
    splitter: &dyn Splitter,
    input: &[u8],
    cuts: &Cuts,
    expected: &Outcome,
) {
    let (content, mut message) = (Content::from(input.to_vec()), None);
    for way @ (isa, route) in routes {
        let cut_up = splitter.tuned(cuts.threads, Tuning { isa: Some(isa), chunk: cuts.chunk, window: cuts.window });
        let split = |splitter: &dyn Splitter| match splitter.split(&content) {
            Ok(fragments) => (fragments.iter().collect(), None),
            Err(error) => (Vec::new(), Some(error)),
        };
        let (fragments, error) = match route {
            Route::PlainSplit => {
                let plain = splitter.tuned(1, Tuning { isa: Some(isa), ..Tuning::default() });
                let outcome = split(&*plain);
                assert_same_items(&*plain, input, &outcome);
                outcome
            }
            Route::Split => split(&*cut_up),
            Route::StreamOfContent => gather(cut_up.stream((&content).into()).unwrap()),
            Route::StreamOfReader => gather(cut_up.stream(Trickle::source(input, &cuts.feeds)).unwrap()),
            Route::Feeder => fed(cut_up.feeder().unwrap(), input, &cuts.feeds),
            Route::RestorableFeeder => fed(cut_up.to_restorable().feeder().unwrap(), input, &cuts.feeds),
        };
        // These give no fragments before an error, or hold one back.
        let is_restorable = matches!(route, Route::PlainSplit | Route::Split | Route::RestorableFeeder);
        if error.is_none() || !is_restorable {
            assert_eq!(fragments.iter().map(piece).collect::<Vec<_>>(), expected.pieces, "{way:?}: {error:?}");
            assert!(fragments.iter().map(Fragment::index).eq(0..fragments.len() as u64), "{way:?}");
        }
        let Some(error) = error else {
            assert_eq!(None, expected.error, "{way:?}");
            if is_restorable {
                assert_restores(fragments, input);
            }
            continue;
        };
        if route == Route::RestorableFeeder && error.message().starts_with("this gap is longer") {
            assert_gap_is_too_long(&error, input, expected);
            continue;
        }
        assert_eq!(Some((error.kind(), error.offset().unwrap())), expected.error, "{way:?}: {error:?}");
        assert_eq!(&error.to_string(), message.get_or_insert_with(|| error.to_string()), "{way:?}");
        if let Some(place) = error.line().zip(error.column()) {
            assert_eq!(place, line_and_column(input, error.offset().unwrap() as usize), "{way:?}");
        }
    }
}

/// Checks that `items` lends the bodies that `split` gave, or has the same error.
fn assert_same_items(splitter: &dyn Splitter, input: &[u8], (fragments, error): &(Vec<Fragment>, Option<Error>)) {
    match splitter.items(input) {
        Ok(items) => assert!(error.is_none() && items.eq(fragments.iter().map(Fragment::body)), "items: {error:?}"),
        Err(refusal) if refusal.message().starts_with("the input is compressed or UTF-16") => {}
        Err(own) => assert_eq!(Some(own.to_string()), error.as_ref().map(Error::to_string)),
    }
}

/// A restorable feeder holds every gap, so it alone refuses one over `max_item`. Checks that there is such a gap.
fn assert_gap_is_too_long(error: &Error, input: &[u8], expected: &Outcome) {
    let max_item: u64 = error.message().split(' ').find_map(|word| word.parse().ok()).unwrap();
    let (start, least_end) = (error.offset().unwrap(), error.offset().unwrap() + max_item + 1);
    assert_eq!(error.kind(), ErrorKind::Limit, "{error:?}");
    assert!(least_end <= input.len() as u64, "the input ends sooner: {error:?}");
    let starts_in_gap = |(body, _): &Piece| (start..least_end).contains(&body.start) && body.end > start;
    assert!(!expected.pieces.iter().any(starts_in_gap), "a fragment starts sooner: {error:?}");
    assert!(expected.error.is_none_or(|(_, offset)| offset >= start), "another error comes first: {error:?}");
}

fn assert_restores(fragments: Vec<Fragment>, input: &[u8]) {
    if let Some(last) = fragments.last() {
        assert_eq!(last.count(), Some(fragments.len() as u64));
        assert_eq!(fragmenta::merge(fragments).unwrap().to_bytes(), input);
    }
}

/// Limits on fragments, and the plain way to apply them.
#[derive(Clone, Debug)]
pub struct Grouping {
    pub batch: Option<u64>,
    pub max_size: Option<u64>,
    pub allow_oversize: bool,
    pub max_item: Option<u64>,
}

pub fn grouping() -> impl Strategy<Value = Grouping> {
    use proptest::option::weighted;
    (weighted(0.3, 1..6u64), weighted(0.3, 1..300u64), any::<bool>(), weighted(0.1, 1..200u64))
        .prop_map(|(batch, max_size, allow_oversize, max_item)| Grouping { batch, max_size, allow_oversize, max_item })
}

/// Sets a [`Grouping`] on a splitter.
macro_rules! grouped {
    ($splitter:expr, $grouping:expr) => {{
        let oversize = if $grouping.allow_oversize { fragmenta::Oversize::Allow } else { fragmenta::Oversize::Error };
        let splitter = $splitter.oversize(oversize);
        let splitter = $grouping.batch.into_iter().fold(splitter, |splitter, items| splitter.batch(items));
        let splitter = $grouping.max_size.into_iter().fold(splitter, |splitter, size| splitter.max_size(size));
        $grouping.max_item.into_iter().fold(splitter, |splitter, size| splitter.max_item(size))
    }};
}
pub(crate) use grouped;

/// Items that may share a batch, and what goes around each fragment of them.
#[derive(Clone, Debug, Default)]
pub struct Siblings {
    pub items: Vec<Range<usize>>,
    pub prefix: Vec<u8>,
    pub suffix: Vec<u8>,
    /// Where a wrapper over the cap is reported.
    pub offset: usize,
}

impl Grouping {
    pub fn is_batched(&self) -> bool {
        self.batch.is_some() || self.max_size.is_some()
    }

    /// Fills batches greedily, one item at a time.
    pub fn apply(&self, input: &[u8], runs: &[Siblings]) -> Outcome {
        let most = self.batch.unwrap_or(if self.is_batched() { u64::MAX } else { 1 }) as usize;
        let mut pieces = Vec::new();
        for run in runs {
            let fits = |body: usize| {
                self.max_size.is_none_or(|cap| (run.prefix.len() + body + run.suffix.len()) as u64 <= cap)
            };
            if !fits(0) {
                return Outcome { pieces, error: Some((ErrorKind::Limit, run.offset as u64)) };
            }
            let close = |open: &mut Vec<Range<usize>>, pieces: &mut Vec<Piece>| {
                if let (Some(first), Some(last)) = (open.first(), open.last()) {
                    let bytes = [&run.prefix, &input[first.start..last.end], &run.suffix].concat();
                    pieces.push((first.start as u64..last.end as u64, bytes));
                }
                open.clear();
            };
            let mut open: Vec<Range<usize>> = Vec::new();
            for item in &run.items {
                let error = Some((ErrorKind::Limit, item.start as u64));
                if self.max_item.is_some_and(|limit| item.len() as u64 > limit) {
                    return Outcome { pieces, error };
                }
                if open.first().is_some_and(|first| !fits(item.end - first.start)) {
                    close(&mut open, &mut pieces);
                }
                if !fits(item.len()) && !self.allow_oversize {
                    return Outcome { pieces, error };
                }
                open.push(item.clone());
                if open.len() == most || !fits(item.len()) {
                    close(&mut open, &mut pieces);
                }
            }
            close(&mut open, &mut pieces);
        }
        Outcome { pieces, error: None }
    }
}
