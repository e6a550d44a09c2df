//! Keeps one part open for each key. It sees the records in order, on one thread at a time, and writes nothing itself.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;

use super::disk::Disk;
use super::hive::Hive;
use super::listing::{Entry, Listing};
use super::part::Part;
use super::queue::{Queue, Target};
use crate::error::{Error, ErrorKind, Message, Result, message};
use crate::record::format::RecordFormat;
use crate::record::options::Partition;
use crate::split::Oversize;
use crate::value::write::Frame;

const FEW_GROUPS: usize = 256;
/// The keys stay in memory, so together they have a limit.
const MOST_KEY_BYTES: usize = 128 << 20;

pub(in crate::record) struct Groups<'a, 'q> {
    options: &'a Partition,
    /// `None` keeps the outputs in memory.
    queue: Option<&'a Queue<'q>>,
    /// `None` where there is one output, or the outputs stay in memory.
    disk: Option<&'a Disk>,
    /// The one output, which takes all the parts in turn.
    stream: Option<Arc<Target>>,
    places: HashMap<Arc<[u8]>, usize>,
    /// The places of the keys that fit in a word, which is quicker to look up.
    short_places: HashMap<u64, usize>,
    key_bytes: usize,
    /// The cap on a part. A Parquet file's size is known only when it is written, so its part has none.
    max_size: u64,
    /// Each group's open part.
    open: Vec<Option<Open>>,
    /// The memory that the open parts hold.
    held: usize,
    /// On disk, a part's buffer is written once it is this long, and all are once they hold `most_held`.
    full: usize,
    most_held: usize,
    hive: Hive,
    listing: Listing,
    /// The finished outputs by serial number, where there is no disk.
    bodies: Vec<Bytes>,
}

struct Open {
    part: Part,
    serial: usize,
    file: Option<Arc<Target>>,
}

/// A key starts with a tag, which is not 0, so keys of different lengths give different words.
#[inline]
fn as_word(key: &[u8]) -> Option<u64> {
    (key.len() <= 8).then(|| key.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)))
}

impl<'a, 'q> Groups<'a, 'q> {
    pub fn new(options: &'a Partition, listing: Listing, queue: Option<&'a Queue<'q>>) -> Self {
        let disk = queue.and_then(Queue::disk);
        // Short pieces would compress badly.
        let chunks_per_piece = if queue.is_some_and(|queue| queue.compression.is_some()) { 8 } else { 1 };
        let limit = |bytes: u32, times: usize| if queue.is_some() { bytes as usize * times } else { usize::MAX };
        Self {
            options,
            queue,
            disk,
            stream: queue.filter(|_| disk.is_none()).map(|_| Arc::default()),
            places: HashMap::default(),
            short_places: HashMap::default(),
            key_bytes: 0,
            max_size: if listing.format == RecordFormat::Parquet { u64::MAX } else { options.max_size },
            open: Vec::new(),
            held: 0,
            full: limit(options.tuning.chunk, chunks_per_piece) / 2,
            // For Parquet the buffers go to one file, so it costs little to write them more often.
            most_held: limit(options.tuning.window, if listing.format == RecordFormat::Parquet { 6 } else { 16 }),
            hive: disk.map_or_else(Hive::default, |disk| Hive::new(disk.site())),
            listing,
            bodies: Vec::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], frame: &Arc<Frame>, record: &[u8]) -> Result<()> {
        let group = match as_word(key).map_or_else(|| self.places.get(key), |word| self.short_places.get(&word)) {
            Some(&group) => group,
            None => self.add_group(key)?,
        };
        let (batch, max_size) = (self.options.batch, self.max_size);
        let has_room = self.open[group].as_ref().is_some_and(|Open { part, .. }| {
            part.records < batch
                && part.accepts(frame)
                && (max_size == u64::MAX || part.size_with(frame, record) <= max_size)
        });
        if !has_room {
            self.begin_part(group, frame, record)?;
        }
        let groups = self.open.len();
        let Open { part, .. } = self.open[group].as_mut().expect("a part has been begun");
        let capacity = part.buffer.capacity();
        part.push(frame, record);
        self.held += part.buffer.capacity() - capacity;
        // One of a few groups is taken as busy early, so that its buffer does not grow through fresh pages.
        let is_early = part.buffer.capacity() < self.full && groups <= FEW_GROUPS;
        if part.buffer.len() >= if is_early { self.full / 8 } else { self.full } {
            self.spill(group, true);
        }
        if self.held > self.most_held {
            (0..self.open.len()).for_each(|group| self.spill(group, false));
        }
        Ok(())
    }

    #[cold]
    fn add_group(&mut self, key: &[u8]) -> Result<usize> {
        let (group, most) = (self.open.len(), self.options.max_partitions);
        self.key_bytes += key.len();
        if group as u64 >= most {
            let error =
                Error::new(ErrorKind::Limit, message!("this record makes more than `max_partitions`, {} groups", most));
            return Err(error.with_hint(message!(
                "group by something coarser, such as substring(/id, 0, 2), or raise `max_partitions`"
            )));
        } else if self.key_bytes > MOST_KEY_BYTES {
            let error = Error::new(ErrorKind::Limit, "with this record, the groups' keys have more than 128 MiB");
            return Err(error.with_hint("group by a hash of the value, as with hash(/text, 'SHA-256')"));
        }
        let key = Arc::<[u8]>::from(key);
        self.listing.groups.push((key.clone(), self.disk.map(|_| self.hive.folder(self.options, &key))));
        match as_word(&key) {
            Some(word) => self.short_places.insert(word, group),
            None => self.places.insert(key, group),
        };
        self.open.push(None);
        Ok(group)
    }

    #[cold]
    fn begin_part(&mut self, group: usize, frame: &Arc<Frame>, record: &[u8]) -> Result<()> {
        self.close(group);
        let (part, serial) = (Part::new(frame), self.listing.entries.len());
        let (size, cap) = (part.size_with(frame, record), self.max_size);
        if size > cap && self.options.oversize == Oversize::Error {
            let error = Error::new(
                ErrorKind::Limit,
                message!("this record needs an output of {} bytes, over `max_size` {}", size, cap),
            );
            return Err(error.with_hint(message!(
                "raise `max_size`, or give such records an output of their own with `oversize=allow`"
            )));
        }
        let number = self.listing.groups[group].1.as_ref().map_or(Ok(0), |folder| self.hive.number(folder))?;
        let entry = Entry { group, serial, number, records: 0 };
        let file = self.disk.map(|disk| disk.target(&self.listing, &entry)).or_else(|| self.stream.clone());
        self.bodies.extend(file.is_none().then(Bytes::new));
        self.listing.entries.push(entry);
        self.held += part.buffer.capacity();
        self.open[group] = Some(Open { part, serial, file });
        Ok(())
    }

    /// Hands the group's buffer to the queue. A busy group gets one of full size in its place.
    #[cold]
    fn spill(&mut self, group: usize, is_busy: bool) {
        let (Some(queue), Some(Open { part, file: Some(file), .. })) = (self.queue, &mut self.open[group]) else {
            return;
        };
        let empty = if is_busy { queue.buffer(self.full + self.full / 16) } else { Vec::new() };
        self.held = self.held + empty.capacity() - part.buffer.capacity();
        queue.push(file.clone(), part.take(empty), false);
    }

    fn close(&mut self, group: usize) {
        let Some(Open { part, serial, file }) = self.open[group].take() else { return };
        self.held -= part.buffer.capacity();
        self.listing.entries[serial].records = part.records;
        let mut bytes = part.finish();
        match self.queue.zip(file) {
            Some((queue, file)) => queue.push(file, bytes, true),
            None => {
                bytes.shrink_to_fit();
                self.bodies[serial] = bytes.into();
            }
        }
    }

    /// Passes on what the one output holds, so that its reader does not wait for a slow input. Blocks and compressed
    /// members are not cut short, since their bytes would then depend on how the input came. Returns whether it did.
    pub fn flush_stream(&mut self) -> bool {
        let is_plain = self.stream.is_some() && self.queue.is_some_and(|queue| queue.compression.is_none());
        let can_flush = is_plain && matches!(self.open.first(), Some(Some(open)) if !open.part.has_blocks());
        if can_flush {
            self.spill(0, true);
        }
        can_flush
    }

    /// Makes the one output a whole document, even if there was no record.
    pub fn end_stream(&mut self, frame: &Arc<Frame>) {
        if let (Some(queue), Some(stream), true) = (self.queue, &self.stream, self.open.is_empty()) {
            queue.push(stream.clone(), Part::new(frame).finish(), true);
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = Message> + use<> {
        self.hive.notes()
    }

    /// Ends every part. Gives the outputs by group and, if they are in memory, their bytes by serial number.
    pub fn finish(mut self) -> (Listing, Vec<Bytes>) {
        (0..self.open.len()).for_each(|group| self.close(group));
        self.listing.entries.sort_by_key(|entry| entry.group);
        (self.listing, self.bodies)
    }
}
