//! Input past a limit is refused before it has cost much: few bytes are read, and few are allocated.

mod allocation;
#[cfg(feature = "archive")]
mod archives;
#[cfg(feature = "record")]
mod records;
mod splitters;

use std::io::{self, Read};

use fragmenta::{Error, Result, Source};

/// More than any refusal here may read or allocate. A stream reads some blocks ahead of its scan.
const BUDGET: u64 = 64 << 20;

/// `start`, and then what `unit` gives for 0, 1, 2 and so on, for ever.
struct Endless<F> {
    pending: io::Cursor<Vec<u8>>,
    unit: F,
    units: u64,
    given: u64,
}

impl<F: FnMut(u64) -> Vec<u8>> Read for Endless<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pending.position() == self.pending.get_ref().len() as u64 {
            self.pending = io::Cursor::new((self.unit)(self.units));
            self.units += 1;
        }
        let len = self.pending.read(buffer)?;
        self.given += len as u64;
        assert!(self.given < BUDGET, "the input is still being read");
        Ok(len)
    }
}

/// A source that fails the test if it is read beyond the budget.
fn numbered(start: impl AsRef<[u8]>, unit: impl FnMut(u64) -> Vec<u8> + Send + 'static) -> Source {
    let pending = io::Cursor::new(start.as_ref().to_vec());
    Source::reader(Endless { pending, unit, units: 0, given: 0 })
}

fn endless(start: impl AsRef<[u8]>, unit: &str) -> Source {
    let block = unit.repeat(4096).into_bytes();
    numbered(start, move |_| block.clone())
}

fn drain<T>(stream: Result<impl Iterator<Item = Result<T>>>) -> Result<()> {
    stream?.try_for_each(|fragment| fragment.map(drop))
}

/// Checks that `work` fails within the budget, with a message that has `cause`.
#[track_caller]
fn assert_refused<T>(cause: &str, work: impl FnOnce() -> Result<T>) -> Error {
    let (result, peak) = allocation::peak_of(work);
    let error = result.err().expect("a refusal");
    assert!(error.message().contains(cause), "{error}");
    assert!(peak < BUDGET, "{peak} bytes were allocated before: {error}");
    error
}
