//! The defragmenter beside a merger on DashMap that has the same fragments, hash function and checks.
//!
//! Sets have a UUID and 16 fragments of 64 bytes. Threads take blocks of 256 fragments from one queue. Each side hands
//! over a complete set in order, and copies no payload.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{mem, thread};

use dashmap::DashMap;
use fragmenta::{Bytes, Defragmenter, Fragment, Pushed};
use fragmenta_benches::{Race, digest, input_size, is_picked};

const SET: usize = 16;
const PAYLOAD: usize = 64;
const BLOCK: usize = 256;
const REMEMBER: usize = 65_536;

#[derive(Default)]
struct Bin {
    is_closed: bool,
    count: Option<u64>,
    held: u64,
    slots: Vec<Option<Fragment>>,
}

/// Unlike the defragmenter, it trusts an index or a count to size a vector.
struct DashMerger {
    bins: DashMap<Arc<str>, (Arc<str>, Bin), foldhash::quality::RandomState>,
    closed: Mutex<VecDeque<Arc<str>>>,
}

impl DashMerger {
    fn new() -> Self {
        Self { bins: DashMap::with_hasher_and_shard_amount(Default::default(), 256), closed: Mutex::default() }
    }

    fn push(&self, fragment: Fragment) -> Result<Option<Vec<Fragment>>, Fragment> {
        let (index, count) = (fragment.index(), fragment.count());
        let mut entry = self.bins.get_mut(fragment.identifier()).unwrap_or_else(|| {
            let key = Arc::<str>::from(fragment.identifier());
            self.bins.entry(key.clone()).or_insert((key, Bin::default()))
        });
        let (key, bin) = &mut *entry;
        let agreed = bin.count.or(count);
        if bin.is_closed || (count.is_some() && count != agreed) || agreed.is_some_and(|count| index >= count) {
            return Err(fragment);
        }
        let len = agreed.unwrap_or(index + 1) as usize;
        if bin.slots.len() < len {
            bin.slots.resize(len, None);
        }
        match &mut bin.slots[index as usize] {
            Some(held) if held.slices() != fragment.slices() => return Err(fragment),
            Some(_) => {}
            slot => (*slot, bin.held) = (Some(fragment), bin.held + 1),
        }
        bin.count = agreed;
        if agreed != Some(bin.held) {
            return Ok(None);
        }
        bin.is_closed = true;
        let (key, slots) = (key.clone(), mem::take(&mut bin.slots));
        drop(entry);
        let mut closed = self.closed.lock().unwrap();
        let forgotten = (closed.len() == REMEMBER).then(|| closed.pop_front()).flatten();
        closed.push_back(key);
        drop(closed);
        forgotten.map(|key| self.bins.remove(&key));
        Ok(Some(slots.into_iter().flatten().collect()))
    }

    fn tally(&self, fragment: Fragment) -> u64 {
        self.push(fragment).unwrap().map_or(0, |set| mark(set[0].identifier(), set.len()))
    }
}

/// A number for a merged set. The sides must agree on their sum.
fn mark(identifier: &str, count: usize) -> u64 {
    u64::from(u32::from_le_bytes(*identifier.as_bytes().first_chunk().unwrap())) * count as u64
}

fn tally(pushed: Pushed) -> u64 {
    match pushed {
        Pushed::Pending => 0,
        Pushed::Merged(merged) => mark(merged.identifier(), merged.count()),
        other => panic!("{other:?}"),
    }
}

/// The fragments, shuffled within windows. Each has its own copy of the identifier, as it would off a wire.
fn arrivals(window: usize) -> Vec<Fragment> {
    let payloads = vec![7; PAYLOAD].leak();
    let mut order: Vec<usize> = (0..input_size() / PAYLOAD / SET * SET).collect();
    order.chunks_mut(window).for_each(|window| window.sort_by_cached_key(|&at| digest([at])));
    let fragment = |at: usize| {
        let hex = format!("{:016x}{:016x}", digest([at / SET, 0]), digest([at / SET, 1]));
        let uuid = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-");
        Fragment::new(Bytes::from_static(payloads), uuid, (at % SET) as u64).with_count(SET as u64)
    };
    order.into_iter().map(fragment).collect()
}

struct Queue {
    blocks: Vec<Mutex<Vec<Fragment>>>,
    next: AtomicUsize,
}

impl Queue {
    fn new(fragments: &[Fragment]) -> Self {
        Self { blocks: fragments.chunks(BLOCK).map(|block| Mutex::new(block.to_vec())).collect(), next: 0.into() }
    }

    /// Has the threads work through the blocks, and gives what each block yielded.
    fn serve<T: Send>(&self, threads: usize, work: impl Fn(Vec<Fragment>) -> T + Sync) -> Vec<T> {
        let take =
            || Some(mem::take(&mut *self.blocks.get(self.next.fetch_add(1, Ordering::Relaxed))?.lock().unwrap()));
        thread::scope(|scope| {
            let spawn = |_| scope.spawn(|| std::iter::from_fn(take).map(&work).collect::<Vec<_>>());
            (0..threads).map(spawn).collect::<Vec<_>>().into_iter().flat_map(|worker| worker.join().unwrap()).collect()
        })
    }
}

fn race(job: &str, input: &str, fragments: &[Fragment], threads: usize) {
    let queue = RefCell::new(Queue::new(fragments));
    // The merger is dropped and the queue is filled again off the clock.
    let check = |(tallies, merger): (Vec<u64>, Box<dyn Send>)| {
        drop(merger);
        queue.replace(Queue::new(fragments));
        tallies.into_iter().sum()
    };
    let dashmap = || -> (_, Box<dyn Send>) {
        let merger = DashMerger::new();
        (queue.borrow().serve(threads, |block| block.into_iter().map(|one| merger.tally(one)).sum()), Box::new(merger))
    };
    let ours = |work: fn(&Defragmenter, Vec<Fragment>) -> u64| -> (_, Box<dyn Send>) {
        let merger = Defragmenter::new();
        (queue.borrow().serve(threads, |block| work(&merger, block)), Box::new(merger))
    };
    Race::counting(job, input, fragments.len() as f64 / 1e6, "M fragments/s")
        .peer("DashMap", dashmap, check)
        .ours("push", || ours(|merger, block| block.into_iter().map(|one| tally(merger.push(one))).sum()), check)
        .ours("push_many", || ours(|merger, block| merger.push_many(block).into_iter().map(tally).sum()), check)
        .run();
}

/// Times every push, the clock's own cost included.
fn latency(fragments: &[Fragment], threads: usize, push: impl Fn(Fragment) -> u64 + Sync) -> String {
    let timed = |fragment| {
        let start = Instant::now();
        std::hint::black_box(push(fragment));
        start.elapsed().as_nanos() as u64
    };
    let mut times =
        Queue::new(fragments).serve(threads, |block| block.into_iter().map(timed).collect::<Vec<_>>()).concat();
    times.sort_unstable();
    [0.5, 0.999, 0.9999]
        .map(|share| format!("{:.2}", times[(times.len() as f64 * share) as usize] as f64 / 1e3))
        .join(" / ")
}

fn main() {
    let crowd = 4 * thread::available_parallelism().unwrap().get();
    let jobs = ["defragment, 1 thread", "defragment, 2 threads", &format!("push latency, {crowd} threads")];
    for (input, window) in [("shuffled", usize::MAX), ("nearly ordered", 4096)] {
        if !jobs.iter().any(|job| is_picked(job, input)) {
            continue;
        }
        let fragments = arrivals(window);
        race(jobs[0], input, &fragments, 1);
        race(jobs[1], input, &fragments, 2);
        if is_picked(jobs[2], input) {
            let (peer, merger) = (DashMerger::new(), Defragmenter::new());
            let theirs = latency(&fragments, crowd, |fragment| peer.tally(fragment));
            let ours = latency(&fragments, crowd, |fragment| tally(merger.push(fragment)));
            println!("| {} | {input} | µs at p50 / p99.9 / p99.99 | DashMap {theirs} | push {ours} |", jobs[2]);
        }
    }
}
