//! A defragmenter's state as bytes. `docs/wire-form.md` has the layout, which released versions never change.

use bytes::Bytes;

use super::envelope::Envelope;
use crate::error::Result;
use crate::fragment::Fragment;
use crate::fragment::wire::{put_bytes, put_number, take_bytes, take_number, take_text};
use crate::merge::defragment::{OpenSet, Snapshot};
use crate::merge::{Defragmenter, Pushed};

const CHECKPOINT: Envelope = Envelope { magic: b"\x89FRC", version: 1, name: "checkpoint" };

impl Defragmenter {
    /// The open sets, with their fragments and ages, and the identifiers of the merged sets that are remembered, as
    /// bytes that every later release can [`resume`](Self::resume). The defragmenter goes on as it was.
    ///
    /// Other threads may push meanwhile. The checkpoint then has at least every push that returned before it began.
    ///
    /// ```
    /// use fragmenta::{Defragmenter, Fragment};
    ///
    /// let before = Defragmenter::new();
    /// before.push(Fragment::new("hello ", "a", 0)).merged()?;
    /// let stored = before.checkpoint()?;
    ///
    /// let after = Defragmenter::new();
    /// after.resume(stored)?;
    /// let merged = after.push(Fragment::new("world", "a", 1).with_count(2)).merged()?;
    /// assert_eq!(merged.unwrap().to_bytes(), "hello world");
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the source of a held fragment is a mapped file that has been truncated.
    pub fn checkpoint(&self) -> Result<Bytes> {
        let Snapshot { merged, open } = self.snapshot();
        let mut out = CHECKPOINT.start();
        put_number(&mut out, merged.len() as u64);
        for identifier in merged {
            put_bytes(&mut out, identifier.as_bytes());
        }
        put_number(&mut out, open.len() as u64);
        for OpenSet { age, count, fragments } in open {
            for number in [age, count.unwrap_or(0), fragments.len() as u64] {
                put_number(&mut out, number);
            }
            for fragment in fragments {
                put_bytes(&mut out, &fragment.pack_private()?);
            }
        }
        Ok(CHECKPOINT.finish(out))
    }

    /// Takes back a [`checkpoint`](Self::checkpoint). Its sets are all taken, even past `max_sets` or `max_bytes`, and
    /// go on ageing from the age that they had.
    ///
    /// The fragments are pushed, and the answers are as from [`push_many`](Self::push_many). There are none, unless this
    /// defragmenter knows some of the sets already, or another thread was merging one while the checkpoint was made.
    ///
    /// # Errors
    /// If the checkpoint is cut off, changed, or from a later release. Nothing of it is taken then.
    pub fn resume(&self, checkpoint: impl Into<Bytes>) -> Result<Vec<Pushed>> {
        Ok(self.restore(CHECKPOINT.read(&checkpoint.into(), read_snapshot)?))
    }
}

fn read_snapshot(input: &mut Bytes) -> Option<Snapshot> {
    Some(Snapshot { merged: take_list(input, take_text)?, open: take_list(input, read_set)? })
}

fn read_set(input: &mut Bytes) -> Option<OpenSet> {
    let (age, count) = (take_number(input)?, take_number(input)?);
    // Each fragment is copied, or the last one to be merged would keep the whole checkpoint in memory.
    let fragments = take_list(input, |input| Fragment::unpack(take_bytes(input)?.to_vec()).ok())?;
    Some(OpenSet { age, count: (count > 0).then_some(count), fragments })
}

fn take_list<T>(input: &mut Bytes, take_item: impl Fn(&mut Bytes) -> Option<T>) -> Option<Vec<T>> {
    (0..take_number(input)?).map(|_| take_item(input)).collect()
}
