//! Finds the longest of some lengths of text that fits, with few calls of a function that measures it.
//!
//! Size grows about evenly with length, so each guess interpolates between the nearest lengths that are known to fit and
//! not to fit. What has been measured for one kind of boundary serves for the next.

use crate::error::Result;

/// Once this many guesses have not ended a search, every second one halves the candidates. That bounds the calls for
/// text whose size grows unevenly.
const INTERPOLATED_GUESSES: usize = 4;

/// The size of the text of one length.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    pub len: usize,
    pub size: u64,
}

pub(super) struct Search {
    pub max_size: u64,
    pub samples: Vec<Sample>,
}

impl Search {
    /// The longest of `lengths`, which ascend, that `is_allowed` and fits, unless its size is below `min_size`. A length
    /// is given only once it has been measured itself.
    pub fn longest(
        &mut self,
        mut lengths: Vec<usize>,
        min_size: u64,
        is_allowed: impl Fn(usize) -> bool,
        measure: impl Fn(usize) -> Result<u64>,
    ) -> Result<Option<Sample>> {
        let mut guesses = 0;
        loop {
            let (fitting, too_long) = self.bracket();
            lengths.truncate(lengths.partition_point(|&len| too_long.is_none_or(|sample| len < sample.len)));
            let Some(&longest) = lengths.last() else { return Ok(None) };
            let unknown = lengths.partition_point(|&len| len <= fitting.len);
            let next = match too_long {
                Some(_) if longest > fitting.len && guesses >= INTERPOLATED_GUESSES && guesses % 2 == 0 => {
                    unknown.midpoint(lengths.len() - 1)
                }
                Some(too_long) if longest > fitting.len => {
                    let guess = self.interpolate(fitting, too_long);
                    lengths.partition_point(|&len| len <= guess).saturating_sub(1).max(unknown)
                }
                _ => lengths.len() - 1,
            };
            let len = lengths[next];
            if !is_allowed(len) {
                lengths.remove(next);
            } else if let Some(&sample) = self.samples.iter().find(|sample| sample.len == len) {
                return Ok((sample.size >= min_size).then_some(sample));
            } else if self.samples.iter().any(|sample| sample.len >= longest && sample.size < min_size) {
                return Ok(None);
            } else {
                self.samples.push(Sample { len, size: measure(len)? });
                guesses += 1;
            }
        }
    }

    /// The shortest sample that is too long, and the longest before it.
    fn bracket(&self) -> (Sample, Option<Sample>) {
        let samples = || self.samples.iter().copied();
        let too_long = samples().filter(|sample| sample.size > self.max_size).min_by_key(|sample| sample.len);
        let shorter = samples().filter(|sample| too_long.is_none_or(|too_long| sample.len < too_long.len));
        (shorter.max_by_key(|sample| sample.len).unwrap_or_default(), too_long)
    }

    /// The length at which the size would pass the maximum, if it grew evenly between the two.
    fn interpolate(&self, fitting: Sample, too_long: Sample) -> usize {
        let share = ((self.max_size - fitting.size) as f64 + 0.5) / (too_long.size - fitting.size) as f64;
        fitting.len + ((too_long.len - fitting.len) as f64 * share) as usize
    }
}
