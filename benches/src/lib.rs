//! What picks the cases of the `awkward` benchmark, and their size.

use std::env;

/// The size of the inputs in bytes, from `BENCH_MB`.
pub fn input_size() -> usize {
    env::var("BENCH_MB").map_or(256, |text| text.parse().expect("a whole number")) * 1_000_000
}

/// Whether each of the program's arguments is in the name of the job or of the input.
pub fn is_picked(job: &str, input: &str) -> bool {
    env::args().skip(1).all(|word| job.contains(&word) || input.contains(&word))
}
