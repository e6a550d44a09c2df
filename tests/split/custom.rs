use std::sync::atomic::{AtomicUsize, Ordering};

use fragmenta::{Content, Custom, Error, ErrorKind, Fragment, ItemFormat, Next, Result, merge};
use proptest::prelude::*;

use crate::support::{Siblings, assert_one_answer, cuts, grouped, grouping, seeded};

/// Netstrings without their comma, `5:hello`, with any spaces between them.
struct Counted(&'static str);

impl ItemFormat for Counted {
    fn name(&self) -> &'static str {
        self.0
    }

    fn next_item(&self, bytes: &[u8], _: bool) -> Result<Next> {
        let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match bytes.get(digits) {
            None => Ok(Next::More),
            Some(b' ') if digits == 0 => Ok(Next::Gap(1)),
            Some(b':') if digits > 0 => {
                let (start, len) = (digits as u64 + 1, str::from_utf8(&bytes[..digits]).unwrap().parse::<u64>());
                Ok(Next::Item(start..start + len.unwrap()))
            }
            Some(_) => Err(Error::new(ErrorKind::Format, "expected a length").at(digits as u64)),
        }
    }

    fn prefix_for(&self, item: &[u8], _: &[u8]) -> Result<Vec<u8>> {
        Ok(format!("{}:", item.len()).into())
    }
}

fn counted() -> Custom {
    Custom::new(&Counted("counted"))
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn items_are_those_that_were_written(
        written in proptest::collection::vec(("[ 1:a]{0,120}", 0..3usize), 0..30),
        grouping in grouping(),
        cuts in cuts(),
    ) {
        let (mut input, mut items) = (String::new(), Vec::new());
        for (item, spaces) in &written {
            let start = input.len();
            input += &format!("{}:{item}", item.len());
            items.push(if grouping.is_batched() { start } else { input.len() - item.len() }..input.len());
            input += &" ".repeat(*spaces);
        }
        let expected = grouping.apply(input.as_bytes(), &[Siblings { items, ..Siblings::default() }]);
        assert_one_answer(&grouped!(counted(), grouping), input.as_bytes(), &cuts, &expected);
    }
}

#[test]
fn errors_have_their_place_in_the_content() {
    let error = |input: &'static str| counted().split(&input.into()).map(drop).unwrap_err().to_string();
    assert_eq!(error("2:hi 12x"), "expected a length (byte 7)");
    assert!(error("2:hi 9:cut").starts_with("the input ends inside the item that starts at byte 5 (byte 10)"));
    assert!(error("2:hi 99999999999:").starts_with("this item is longer than max_item"));
}

#[test]
fn edits_get_their_prefixes_also_after_travelling() {
    let items = counted().restorable(true).split(&" 2:hi  3:you 0: ".into()).unwrap();
    let edited = [items.get(0).unwrap().replace("a longer one"), items.get(1).unwrap().skip(), items.get(2).unwrap()];
    let arrived = edited.iter().map(|item| Fragment::unpack(item.pack().unwrap()).unwrap());
    assert_eq!(merge(arrived).unwrap().to_bytes(), " 12:a longer one   0: ");
}

#[test]
fn a_format_that_the_program_does_not_know_is_restored_and_not_edited() {
    let items = Custom::new(&Counted("known")).restorable(true).split(&"2:hi".into()).unwrap();
    let mut packed = items.get(0).unwrap().pack().unwrap().to_vec();
    let name = packed.windows(5).rposition(|word| word == b"known").unwrap();
    packed[name] = b'K';
    let (checked, checksum) = packed.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(checked).to_le_bytes();
    let item = Fragment::unpack(packed).unwrap();
    assert_eq!(merge([item.clone()]).unwrap().to_bytes(), "2:hi");
    assert!(merge([item.replace("longer")]).unwrap_err().message().contains("does not know"));
}

/// Lines, by a search that starts anew each time.
struct Searched(AtomicUsize);

impl ItemFormat for Searched {
    fn name(&self) -> &'static str {
        "searched"
    }

    fn next_item(&self, bytes: &[u8], _: bool) -> Result<Next> {
        self.0.fetch_add(bytes.len(), Ordering::Relaxed);
        Ok(memchr::memchr(b'\n', bytes).map_or(Next::More, |at| Next::Item(0..at as u64 + 1)))
    }
}

#[test]
fn a_long_item_is_not_searched_again_for_each_piece() {
    static FORMAT: Searched = Searched(AtomicUsize::new(0));
    let mut feeder = Custom::new(&FORMAT).feeder().unwrap();
    let pieces = 4096;
    (0..pieces).for_each(|_| assert!(feeder.feed(&[b'a'; 4096]).next().is_none()));
    assert_eq!(feeder.feed(b"\n").finish().next().unwrap().unwrap().len(), pieces * 4096 + 1);
    assert!(FORMAT.0.load(Ordering::Relaxed) < 8 * pieces * 4096);
}

struct Stuck;

impl ItemFormat for Stuck {
    fn name(&self) -> &'static str {
        "stuck"
    }

    fn next_item(&self, _: &[u8], _: bool) -> Result<Next> {
        Ok(Next::Item(0..0))
    }
}

#[test]
fn a_format_that_never_moves_on_is_an_error() {
    let error = Custom::new(&Stuck).split(&Content::from("a")).unwrap_err();
    assert_eq!(error.message(), "the format stuck answers Item(0..0) for 1 bytes, which cannot be");
}

#[test]
fn its_plans_travel_to_workers() {
    let source = fragmenta::RangeSource::from(Content::from("2:ab ".repeat(20)));
    let mut planning = counted().planning(&source, 30).unwrap();
    let task = planning.tasks().remove(0);
    planning.submit(&counted().run_task(&source, &task).unwrap()).unwrap();
    let ranges = planning.finish().unwrap();
    let found = ranges.iter().flat_map(|range| counted().split_range(&source, range).unwrap());
    assert!(ranges.len() > 1 && found.map(|item| item.to_bytes()).eq(["ab"; 20]));
}
