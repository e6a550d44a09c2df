//! What one thread sees, by example and against a plain model.

#![expect(clippy::single_range_in_vec_init, reason = "these are lists of ranges")]

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZero;
use std::ops::Range;
use std::time::{Duration, Instant};

use fragmenta::{
    Defragmenter, DefragmenterOptions, Delimiter, ErrorKind, EvictionReason, Fragment, Framing, Json, Lines, Partial,
    Pushed, RejectReason, route,
};
use proptest::prelude::*;

use crate::piece;
use crate::support::seeded;

type Bodies = Vec<Vec<u8>>;

fn bodies(fragments: &[Fragment]) -> Bodies {
    fragments.iter().map(|fragment| fragment.body().to_vec()).collect()
}

#[derive(Debug, PartialEq)]
enum Answer {
    Pending,
    Retry,
    Merged(Vec<u8>, Bodies),
    Rejected(Vec<u8>, RejectReason),
}

impl From<Pushed> for Answer {
    fn from(pushed: Pushed) -> Self {
        match pushed {
            Pushed::Pending => Self::Pending,
            Pushed::Retry => Self::Retry,
            Pushed::Merged(merged) => Self::Merged(merged.to_bytes().into(), bodies(merged.strays())),
            Pushed::Rejected(rejected) => Self::Rejected(rejected.fragment.body().into(), rejected.reason),
            Pushed::Failed(unmerged) => panic!("{unmerged:?}"),
        }
    }
}

/// Identifier, count, fragments, strays and missing ranges.
type Summary = (String, Option<u64>, Bodies, Bodies, Vec<Range<u64>>);

fn summary(partial: Partial) -> Summary {
    (partial.identifier, partial.count, bodies(&partial.fragments), bodies(&partial.strays), partial.missing)
}

#[derive(Clone, Default)]
struct Bin {
    identifier: String,
    count: Option<u64>,
    held: BTreeMap<u64, Vec<u8>>,
}

impl Bin {
    fn bytes(&self) -> usize {
        self.held.values().map(Vec::len).sum()
    }

    fn summary(mut self) -> Summary {
        let end = self.count.unwrap_or(u64::MAX);
        let strays = self.held.split_off(&end).into_values().collect();
        let starts = [0].into_iter().chain(self.held.keys().map(|index| index + 1));
        let holes = starts.zip(self.held.keys().copied().chain([end])).map(|(start, end)| start..end);
        let missing = holes.filter(|hole| !hole.is_empty()).collect();
        (self.identifier, self.count, self.held.into_values().collect(), strays, missing)
    }
}

struct Model {
    open: Vec<Bin>,
    merged: VecDeque<String>,
    max_sets: usize,
    max_bytes: usize,
    remember: usize,
}

impl Model {
    fn close(&mut self, position: usize) -> Summary {
        self.open.remove(position).summary()
    }

    fn held_bytes(&self) -> usize {
        self.open.iter().map(Bin::bytes).sum()
    }

    fn push(&mut self, fragment: &Fragment) -> Answer {
        let (identifier, index, count) = (fragment.identifier().to_owned(), fragment.index(), fragment.count());
        let position = self.open.iter().position(|bin| bin.identifier == identifier);
        let mut bin = position.map_or(Bin { identifier, ..Bin::default() }, |at| self.open[at].clone());
        bin.count = bin.count.or(count);
        let earlier = bin.held.insert(index, fragment.body().into());
        let is_complete = bin.clone().summary().4.is_empty();
        let needs_room = earlier.is_none() && !is_complete;
        let faults = [
            (index >= count.unwrap_or(u64::MAX), RejectReason::OutOfRange),
            (self.merged.contains(&bin.identifier), RejectReason::Late),
            (count.is_some() && count != bin.count, RejectReason::CountMismatch),
            (bin.count.is_some_and(|count| index >= count), RejectReason::OutOfRange),
            (earlier.as_ref().is_some_and(|held| held != fragment.body()), RejectReason::Conflict),
            (needs_room && bin.bytes() > self.max_bytes, RejectReason::TooLarge),
            (needs_room && self.held_bytes() + fragment.len() > self.max_bytes, RejectReason::Full),
            (needs_room && position.is_none() && self.open.len() == self.max_sets, RejectReason::Full),
        ];
        if let Some(&(_, reason)) = faults.iter().find(|(applies, _)| *applies) {
            return Answer::Rejected(fragment.body().into(), reason);
        }
        let position = position.unwrap_or(self.open.len());
        self.open.resize_with(self.open.len().max(position + 1), Bin::default);
        self.open[position] = bin.clone();
        if is_complete {
            self.merged.push_front(bin.identifier);
            self.merged.truncate(self.remember);
            let (_, _, fragments, strays, _) = self.close(position);
            return Answer::Merged(fragments.concat(), strays);
        }
        if earlier.is_some() { Answer::Retry } else { Answer::Pending }
    }
}

#[derive(Clone, Debug)]
enum Call {
    Push(Fragment),
    PushMany(Vec<Fragment>),
    Evict,
    Expire,
    Drain,
    /// Goes on with a new defragmenter, from a checkpoint.
    Restart,
}

fn call() -> impl Strategy<Value = Call> {
    let fragment = || {
        let index = prop_oneof![20 => 0..3u64, 4 => 0..40u64, 1 => any::<u64>(), 1 => u64::MAX - 2..=u64::MAX];
        let count = proptest::option::of(prop_oneof![8 => Just(3), 4 => 0..4u64, 1 => 30..36u64, 1 => Just(u64::MAX)]);
        (0..7usize, index, count, prop::bool::weighted(0.1)).prop_map(|(set, index, count, is_other)| {
            piece(format!("{set}.{index}{}", if is_other { "!" } else { ";" }), &"x".repeat(set * 3), index, count)
        })
    };
    prop_oneof![
        60 => fragment().prop_map(Call::Push),
        2 => proptest::collection::vec(fragment(), 0..300).prop_map(Call::PushMany),
        4 => Just(Call::Evict),
        1 => Just(Call::Expire),
        1 => Just(Call::Drain),
        3 => Just(Call::Restart),
    ]
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_call_agrees_with_the_model(
        calls in proptest::collection::vec(call(), 0..120),
        max_sets in 1..12usize,
        max_bytes in prop_oneof![1..20usize, 1..400usize, Just(usize::MAX)],
        remember in 0..5usize,
    ) {
        let mut model = Model { open: Vec::new(), merged: VecDeque::new(), max_sets, max_bytes, remember };
        let mut options = DefragmenterOptions::new().max_sets(max_sets as u64).remember(remember as u64).timeout(Duration::ZERO);
        if max_bytes < usize::MAX {
            options = options.max_bytes(max_bytes as u64);
        }
        let mut merger = options.build().unwrap();
        for call in calls {
            match call {
                Call::Push(fragment) => prop_assert_eq!(model.push(&fragment), merger.push(fragment).into()),
                Call::PushMany(fragments) => {
                    let mut expected: Vec<_> = fragments.iter().map(|fragment| model.push(fragment)).collect();
                    expected.retain(|answer| !matches!(answer, Answer::Pending | Answer::Retry));
                    prop_assert_eq!(expected, merger.push_many(fragments).into_iter().map(Answer::from).collect::<Vec<_>>());
                }
                Call::Evict => prop_assert_eq!((!model.open.is_empty()).then(|| model.close(0)), merger.evict().map(summary)),
                Call::Restart => {
                    let checkpoint = merger.checkpoint().unwrap();
                    merger = options.build().unwrap();
                    prop_assert!(merger.resume(checkpoint).unwrap().is_empty());
                }
                Call::Expire | Call::Drain => {
                    let partials = if matches!(call, Call::Drain) { merger.drain() } else { merger.expire(Instant::now()) };
                    let expected: Vec<_> = (0..model.open.len()).map(|_| model.close(0)).collect();
                    prop_assert_eq!(expected, partials.into_iter().map(summary).collect::<Vec<_>>());
                }
            }
            prop_assert!(merger.identifiers().iter().eq(model.open.iter().map(|bin| &bin.identifier)));
            prop_assert_eq!(merger.held_bytes(), model.held_bytes() as u64);
            for bin in &model.open {
                prop_assert_eq!(merger.missing(&bin.identifier), Some(bin.clone().summary().4));
            }
            prop_assert!(model.merged.iter().all(|identifier| merger.missing(identifier).is_none()));
        }
    }
}

#[test]
fn restores_a_split_and_a_stream_from_any_order() {
    let text: String = (0..500).map(|number| format!("{number}, ")).collect();
    let splitter = Delimiter::new(", ").restorable(true);
    let split = splitter.split(&text.clone().into()).unwrap().into_iter().collect();
    let stream = splitter.stream(crate::support::Trickle::source(text.as_bytes(), &[50])).unwrap();
    for mut fragments in [split, stream.map(Result::unwrap).collect::<Vec<_>>()] {
        fragments.sort_by_key(|fragment| fragment.index() * 7919 % 500);
        let [Pushed::Merged(merged)] = &Defragmenter::new().push_many(fragments)[..] else { panic!() };
        assert_eq!(merged.to_bytes(), text);
    }
}

#[test]
fn a_retry_has_the_same_bytes_however_it_travelled() {
    let lines = Lines::new().header_lines(1).split(&"head\na\n\nb\n".into()).unwrap();
    let (merger, first) = (Defragmenter::new(), lines.get(0).unwrap());
    assert!(matches!(merger.push(first.clone()), Pushed::Pending));
    assert!(matches!(merger.push(Fragment::unpack(first.pack().unwrap()).unwrap()), Pushed::Retry));
    assert!(matches!(merger.push(first.replace("head\na\n")), Pushed::Retry));
    assert_eq!(
        Answer::Rejected(b"head\nA\n".into(), RejectReason::Conflict),
        merger.push(first.replace("head\nA\n")).into()
    );

    assert!(matches!(merger.push(piece("", "empty", 0, None)), Pushed::Pending));
    assert_eq!(
        Answer::Rejected(Vec::new(), RejectReason::Conflict),
        merger.push(piece("", "empty", 0, None).skip()).into()
    );
}

#[test]
fn a_set_that_cannot_be_merged_comes_back_whole() {
    let items = Json::new().split(&"[1, 2]".into()).unwrap();
    let edited = [items.get(0).unwrap(), items.get(1).unwrap().replace("{oops")];
    let bare = items.iter().map(|item| Fragment::from_attributes(item.to_bytes(), item.attributes(), 0).unwrap());
    for fragments in [edited.to_vec(), bare.collect()] {
        let [Pushed::Failed(unmerged)] = &Defragmenter::new().push_many(fragments.clone())[..] else { panic!() };
        assert_eq!(bodies(&unmerged.fragments), bodies(&fragments));
        assert!(unmerged.error.to_string().contains("fragment"), "{}", unmerged.error);
    }
}

#[test]
fn a_set_that_failed_can_be_sent_again() {
    let (items, merger) = (Json::new().split(&"[1, 2]".into()).unwrap(), Defragmenter::new());
    let with = |edit: &'static str| [items.get(0).unwrap(), items.get(1).unwrap().replace(edit)];
    let answers = merger.push_many([with("{oops"), with("3"), with("4")].concat());
    let [Pushed::Failed(_), Pushed::Merged(merged), Pushed::Rejected(late), Pushed::Rejected(_)] = &answers[..] else {
        panic!("{answers:?}")
    };
    assert_eq!((&merged.to_bytes()[..], late.reason), (&b"[1, 3]"[..], RejectReason::Late));
}

#[test]
fn gaps_wrappers_edits_and_attributes_count_as_held() {
    let held = |fragment: Fragment| {
        let mergers = [Defragmenter::new(), DefragmenterOptions::new().max_bytes(1 << 30).build().unwrap()];
        let [uncapped, capped] = mergers.map(|merger| {
            assert!(merger.push_many([fragment.clone()]).is_empty());
            merger.held_bytes()
        });
        assert_eq!(uncapped, capped);
        capped
    };
    let items = Json::new().path("$.b").unwrap().split(&r#"{"a":"0123456789","b":[1,22]}"#.into()).unwrap();
    assert_eq!(held(items.get(0).unwrap()), r#"{"a":"0123456789","b":[1"#.len() as u64);
    assert_eq!(held(items.get(1).unwrap()), ",22]}".len() as u64);
    let rows = Lines::new().header_lines(1).split(&"head\na\nb\n".into()).unwrap();
    assert_eq!(held(rows.get(1).unwrap()), "head\nb\n".len() as u64);
    assert_eq!(held(piece("old", "a", 0, None).replace("newer").with_attributes([("k", "value")])), 3 + 5 + 6);
}

#[test]
fn a_detached_fragment_is_the_same_and_lets_its_source_go() {
    let source = fragmenta::Bytes::from(br#"<r xmlns="u"><!-- gap --><a>1</a><a>2</a></r>"#.to_vec());
    let elements = fragmenta::Xml::new().split(&source.clone().into()).unwrap();
    let detached: Vec<_> = elements.iter().map(|element| element.detach().unwrap()).collect();
    assert!(elements.iter().zip(&detached).all(|(element, copy)| element.pack().unwrap() == copy.pack().unwrap()));
    assert!(!source.is_unique());
    drop(elements);
    assert!(source.is_unique());
    assert_eq!(fragmenta::merge(detached).unwrap().to_bytes(), source);
}

#[test]
fn sets_expire_by_the_age_of_their_first_fragment() {
    let hour = Duration::from_secs(3600);
    let merger = DefragmenterOptions::new().timeout(hour).build().unwrap();
    let pause = || std::thread::sleep(Duration::from_millis(1));
    assert!(merger.push_many([piece("a", "old", 0, Some(4))]).is_empty());
    let between = Instant::now();
    pause();
    assert!(merger.push_many([piece("b", "young", 1, None), piece("c", "old", 2, None)]).is_empty());
    assert!(merger.expire(Instant::now()).is_empty());

    let [old] = &merger.expire(between + hour)[..] else { panic!() };
    assert_eq!((&old.missing[..], old.reason), (&[1..2, 3..4][..], EvictionReason::Timeout));
    assert_eq!(old.attributes().get("eviction.reason"), Some("TIMEOUT"));
    assert!(merger.push_many([piece("d", "newest", 0, Some(2))]).is_empty());
    let missing: Vec<_> = merger.expire(Instant::now() + hour).into_iter().map(|partial| partial.missing).collect();
    assert_eq!(missing, [vec![0..1, 2..u64::MAX], vec![1..2]]);

    let patient = Defragmenter::new();
    assert!(patient.push_many([piece("a", "a", 0, None)]).is_empty());
    assert!(patient.expire(Instant::now() + hour * 1000).is_empty());
}

#[test]
fn a_partial_is_joined_only_where_that_invents_nothing() {
    let items = Json::new().split(&"[1,2,3]".into()).unwrap();
    let partial_under = |framing| {
        let merger = DefragmenterOptions::new().framing(framing).build().unwrap();
        assert!(merger.push_many(items.iter().step_by(2)).is_empty());
        merger.evict().unwrap()
    };
    assert_eq!(partial_under(Framing::new()).join().unwrap_err().kind(), ErrorKind::Merge);
    let joined = partial_under(Framing::new().demarcator(" ")).join().unwrap();
    assert_eq!(joined.to_bytes(), "1 3");
    assert_eq!(joined.attributes().get("eviction.reason"), Some("BIN_MANAGER_FULL"));
    assert_eq!(joined.attributes().get("merge.count"), Some("2"));
}

#[test]
fn the_last_65536_merged_sets_are_remembered() {
    let merger = Defragmenter::new();
    let single = |set: u32| merger.push(piece("", &set.to_string(), 0, Some(1))).merged();
    assert!((0..=65_536).all(|set| single(set).unwrap().is_some()));
    assert_eq!(single(1).unwrap_err().to_string(), r#"fragment 0 of set "1" came after its set was merged"#);
    assert!(single(0).unwrap().is_some());
}

#[test]
fn a_limit_of_nothing_is_refused() {
    for options in [DefragmenterOptions::new().max_sets(0), DefragmenterOptions::new().max_bytes(0)] {
        assert_eq!(options.build().unwrap_err().kind(), ErrorKind::InvalidOption);
    }
}

/// The hashes are those of the reference implementation of xxHash, and cover each of its length classes.
#[test]
fn routes_never_change() {
    let vectors: [(String, u64); 8] = [
        ("".into(), 0x2d06800538d394c2),
        ("a".into(), 0xe6c632b61e964e1f),
        ("order-17".into(), 0x234cefc81040cbbe),
        ("größe-€".into(), 0xae8b5f3acbc60d1f),
        ("0f8fad5b-d9cb-469f-a165-70867728950e".into(), 0xd4b65d47352adabc),
        ("ab".repeat(50), 0xe86a1225b7a8101b),
        ("ab".repeat(100), 0xc53748e7dd91694d),
        ("ab".repeat(1000), 0xf8c6d9db5dceeb19),
    ];
    for (identifier, hash) in vectors {
        for n in [1, 2, 12, 1000, u64::MAX] {
            assert_eq!(route(&identifier, NonZero::new(n).unwrap()), hash % n, "{identifier}");
        }
    }
}
