//! The open bins, and how they leave.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::time::Instant;

use super::options::{BinPackerOptions, Ending};
use crate::error::{Error, ErrorKind, message};
use crate::fragment::Fragment;
use crate::merge::{Merged, Unmerged};
use crate::split::Oversize;

const ENDED: &str = "BIN_TERMINATION_SIGNAL";
const MAX_BYTES: &str = "MAX_BYTES_THRESHOLD_REACHED";
const MAX_ENTRIES: &str = "MAX_ENTRIES_THRESHOLD_REACHED";
const MINIMUMS: &str = "MIN_THRESHOLDS_REACHED";
const TIMEOUT: &str = "TIMEOUT";
const TOO_MANY_BINS: &str = "BIN_MANAGER_FULL";
const DRAINED: &str = "DRAINED";

/// A fragment is tried in each open bin of its group, so their number is bounded whatever `max_bins` is.
const MAX_BINS_PER_GROUP: usize = 64;

/// A bin that left: merged, with the attribute `merge.reason`, or handed back with an error.
pub type Released = Result<Merged, Unmerged>;

/// The value of the correlation attribute.
type Group = Option<String>;

struct Bin {
    group: Group,
    fragments: Vec<Fragment>,
    /// The bytes of the fragments alone.
    content_size: u64,
    /// An upper bound on the bytes of the merged bin, with its framing or container.
    size: u64,
    opened: Instant,
}

/// Joins fragments of any sets into bins. Each goes to the oldest bin of its group that has room for it.
///
/// Every fragment that is pushed comes back in exactly one [`Released`], once [`drain`](Self::drain) has been called.
///
/// ```
/// use fragmenta::{BinPackerOptions, Fragment, Framing};
///
/// let mut packer = BinPackerOptions::new().max_entries(2).framing(Framing::new().demarcator("+")).build()?;
/// assert!(packer.push(Fragment::new("a", "x", 0)).is_empty());
/// let full = packer.push(Fragment::new("b", "y", 0)).remove(0).unwrap();
/// assert_eq!(full.to_bytes(), "a+b");
/// assert_eq!(full.attributes().get("merge.reason"), Some("MAX_ENTRIES_THRESHOLD_REACHED"));
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub struct BinPacker {
    options: BinPackerOptions,
    /// The open bins. A bin's key is its number in the order of opening, so the first is the oldest.
    bins: BTreeMap<u64, Bin>,
    /// Each group's bins, oldest first.
    groups: HashMap<Group, Vec<u64>>,
    /// How many bins have been opened so far.
    opened: u64,
}

impl BinPacker {
    pub(super) fn with(options: BinPackerOptions) -> Self {
        Self { options, bins: BTreeMap::new(), groups: HashMap::new(), opened: 0 }
    }

    /// Takes a fragment, and releases the bins that it fills, ends or forces out.
    #[must_use = "a bin that is dropped loses its fragments"]
    pub fn push(&mut self, fragment: Fragment) -> Vec<Released> {
        self.push_at(fragment, Instant::now())
    }

    /// [`push`](Self::push), on the caller's clock.
    #[must_use = "a bin that is dropped loses its fragments"]
    pub fn push_at(&mut self, fragment: Fragment, now: Instant) -> Vec<Released> {
        let ending = self.options.end.as_ref().and_then(|(test, ending)| test.0(&fragment).then_some(*ending));
        self.push_ending(fragment, ending, now)
    }

    /// [`push_at`](Self::push_at), where the caller and not the options' test says whether the fragment ends its
    /// group's bins.
    #[must_use = "a bin that is dropped loses its fragments"]
    pub fn push_ending(&mut self, fragment: Fragment, ending: Option<Ending>, now: Instant) -> Vec<Released> {
        let options = &self.options;
        let group = options.correlation.as_ref().and_then(|name| fragment.attributes().remove(name));
        let size = options.size_of(&fragment);
        // What a container cannot hold has no finite size, so it fails alone and takes no bin with it.
        let is_oversize = size.saturating_add(options.fixed_size()) > options.max_size.min(u64::MAX - 1);
        let mut released = Vec::new();
        if ending.is_some_and(|ending| ending != Ending::Last || is_oversize) {
            self.end(&group, now, &mut released);
        }
        if is_oversize && self.options.oversize == Oversize::Error && size < u64::MAX {
            let problem =
                message!("fragment {} does not fit in `max_size`, {}", fragment.index(), self.options.max_size);
            released.push(Err(unmerged(Error::new(ErrorKind::Limit, problem), vec![fragment])));
            return released;
        }
        let key = self.place(&group, fragment, size, ending.is_some(), now);
        let (bin, options) = (&self.bins[&key], &self.options);
        if matches!(ending, Some(Ending::Last | Ending::Alone)) {
            self.end(&group, now, &mut released);
        } else if is_oversize || bin.size.saturating_add(options.spacing().max(1)) > options.max_size {
            released.push(self.release(key, MAX_BYTES, now));
        } else if bin.fragments.len() as u64 >= options.max_entries {
            released.push(self.release(key, MAX_ENTRIES, now));
        } else if let keys @ [oldest, ..] = &self.groups[&group][..]
            && keys.len() > MAX_BINS_PER_GROUP
        {
            released.push(self.release(*oldest, MAX_BYTES, now));
        } else if let Some(&oldest) = self.bins.keys().next().filter(|_| self.bins.len() as u64 > options.max_bins) {
            released.push(self.release(oldest, TOO_MANY_BINS, now));
        }
        released
    }

    /// Releases the bins that have both minimums or are older than `max_age`, oldest first.
    #[must_use = "a bin that is dropped loses its fragments"]
    pub fn poll(&mut self, now: Instant) -> Vec<Released> {
        let BinPackerOptions { min_entries, min_size, max_age, .. } = self.options;
        self.release_all(now, |bin| {
            if bin.fragments.len() as u64 >= min_entries && bin.content_size >= min_size {
                return Some(MINIMUMS);
            }
            max_age.filter(|&age| now.saturating_duration_since(bin.opened) >= age).map(|_| TIMEOUT)
        })
    }

    /// Releases every bin, oldest first.
    #[must_use = "a bin that is dropped loses its fragments"]
    pub fn drain(&mut self) -> Vec<Released> {
        self.release_all(Instant::now(), |_| Some(DRAINED))
    }

    /// The number of open bins.
    pub fn len(&self) -> usize {
        self.bins.len()
    }

    /// Whether it holds no fragment.
    pub fn is_empty(&self) -> bool {
        self.bins.is_empty()
    }

    /// Puts the fragment in the oldest bin with room, or in a new one, and returns the bin's key. With `is_last`, only the
    /// group's newest bin is tried, so that a fragment that ends the group comes after all the others.
    fn place(&mut self, group: &Group, fragment: Fragment, size: u64, is_last: bool, now: Instant) -> u64 {
        let grown = |bin: &Bin| bin.size.checked_add(size)?.checked_add(self.options.spacing());
        let keys = self.groups.get(group).map_or(&[][..], Vec::as_slice);
        let keys = &keys[if is_last { keys.len().saturating_sub(1) } else { 0 }..];
        let room = keys
            .iter()
            .find_map(|key| Some(*key).zip(grown(&self.bins[key]).filter(|&size| size <= self.options.max_size)));
        let (key, size) = room.unwrap_or_else(|| {
            self.opened += 1;
            self.groups.entry(group.clone()).or_default().push(self.opened);
            (self.opened, size.saturating_add(self.options.fixed_size()))
        });
        let empty = || Bin { group: group.clone(), fragments: Vec::new(), content_size: 0, size: 0, opened: now };
        let bin = self.bins.entry(key).or_insert_with(empty);
        (bin.size, bin.content_size) = (size, bin.content_size + fragment.len() as u64);
        bin.fragments.push(fragment);
        key
    }

    fn end(&mut self, group: &Group, now: Instant, released: &mut Vec<Released>) {
        let keys = self.groups.remove(group).unwrap_or_default();
        released.extend(keys.into_iter().map(|key| self.release(key, ENDED, now)));
    }

    fn release_all(&mut self, now: Instant, reason: impl Fn(&Bin) -> Option<&'static str>) -> Vec<Released> {
        let leaving: Vec<_> = self.bins.iter().filter_map(|(&key, bin)| Some((key, reason(bin)?))).collect();
        leaving.into_iter().map(|(key, reason)| self.release(key, reason, now)).collect()
    }

    fn release(&mut self, key: u64, reason: &'static str, now: Instant) -> Released {
        let bin = self.bins.remove(&key).expect("only open bins are released");
        if let Some(keys) = self.groups.get_mut(&bin.group) {
            keys.retain(|&other| other != key);
            if keys.is_empty() {
                self.groups.remove(&bin.group);
            }
        }
        let age = now.saturating_duration_since(bin.opened).as_millis().to_string();
        let joined = Merged::joined(bin.fragments, &self.options.merging);
        let mut merged = joined.map_err(|(error, fragments)| unmerged(error, fragments))?;
        merged.set_reason(reason);
        merged.set_attribute("merge.bin.age", age);
        Ok(merged)
    }
}

fn unmerged(error: Error, fragments: Vec<Fragment>) -> Unmerged {
    Unmerged { error, fragments, strays: Vec::new(), reason: None }
}

impl fmt::Debug for BinPacker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BinPacker").field("options", &self.options).field("bins", &self.len()).finish_non_exhaustive()
    }
}
