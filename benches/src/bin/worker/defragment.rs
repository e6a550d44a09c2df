//! The defragmenter beside a merger on DashMap that has the same fragments, hash function and checks.
//!
//! Sets have a UUID and 16 fragments of 64 bytes. Threads take blocks of 256 fragments from one queue. Each side hands
//! over a complete set in order, and copies no payload.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{mem, thread};

use dashmap::DashMap;
use fragmenta::{Bytes, Defragmenter, Fragment, Pushed};

use crate::{Job, serve_laps};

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

/// The same in every worker.
fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// The fragments, shuffled within windows. Each has its own copy of the identifier, as it would off a wire.
fn arrivals(bytes: usize, window: usize) -> Vec<Fragment> {
    let payloads = vec![7; PAYLOAD].leak();
    let mut order: Vec<usize> = (0..bytes / PAYLOAD / SET * SET).collect();
    order.chunks_mut(window).for_each(|window| window.sort_by_cached_key(|&at| digest(at)));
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

pub fn run(runner: &str, job: &Job) {
    let [threads, window] = ["threads", "window"].map(|name| job.option(name).unwrap().parse().unwrap());
    let fragments = arrivals(job.bytes().len(), window);
    serve_laps(|_, _| {
        // These are made and dropped off the clock.
        let (queue, peer, merger) = (Queue::new(&fragments), DashMerger::new(), Defragmenter::new());
        let is_peer = runner == "DashMap";
        let push = |fragment| if is_peer { peer.tally(fragment) } else { tally(merger.push(fragment)) };
        let start = Instant::now();
        let tallies = queue.serve(threads, |block| match runner {
            "push_many" => merger.push_many(block).into_iter().map(tally).sum::<u64>(),
            _ => block.into_iter().map(push).sum(),
        });
        (start.elapsed().as_secs_f64(), format!("sets={}", tallies.into_iter().sum::<u64>()))
    });
}
