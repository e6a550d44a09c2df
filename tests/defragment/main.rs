//! The defragmenter, file reassembly and routing. With `RUSTFLAGS="--cfg loom"`, the models run in their place.

#[cfg(not(loom))]
mod checkpoints;
#[cfg(not(loom))]
mod memory;
#[cfg(loom)]
mod models;
#[cfg(not(loom))]
mod nifi;
#[cfg(not(loom))]
mod pieces;
#[cfg(not(loom))]
mod reassembler;
#[cfg(not(loom))]
mod rules;
#[cfg(not(loom))]
mod stress;
#[cfg(not(loom))]
#[path = "../support/mod.rs"]
mod support;

use fragmenta::Fragment;

fn piece(body: impl Into<fragmenta::Bytes>, set: &str, index: u64, count: Option<u64>) -> Fragment {
    let fragment = Fragment::new(body, set, index);
    match count {
        Some(count) => fragment.with_count(count),
        None => fragment,
    }
}
