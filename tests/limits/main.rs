//! Input past a limit is refused before it has cost much: few bytes are read, and few are allocated.

mod allocation;
#[cfg(feature = "archive")]
mod archives;
#[cfg(all(target_os = "linux", feature = "archive", feature = "record"))]
mod large;
mod merging;
#[cfg(feature = "record")]
mod records;
mod splitters;

use std::io::{self, Read, Write};

use fragmenta::{Error, Result, Source};

/// More than any refusal here may read or allocate. A stream reads some blocks ahead of its scan.
const BUDGET: u64 = 64 << 20;

/// `start`, and then what `unit` gives for 0, 1, 2 and so on, for ever.
struct Endless<F> {
    pending: io::Cursor<Vec<u8>>,
    unit: F,
    units: u64,
    left: u64,
}

impl<F: FnMut(u64) -> Vec<u8>> Read for Endless<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pending.position() == self.pending.get_ref().len() as u64 {
            self.pending = io::Cursor::new((self.unit)(self.units));
            self.units += 1;
        }
        let len = self.pending.read(buffer)?;
        self.left = self.left.checked_sub(len as u64).expect("the input is no longer read");
        Ok(len)
    }
}

/// A source that fails the test if it is read beyond `budget`.
fn within(budget: u64, start: impl AsRef<[u8]>, unit: impl FnMut(u64) -> Vec<u8> + Send + 'static) -> Source {
    let pending = io::Cursor::new(start.as_ref().to_vec());
    Source::reader(Endless { pending, unit, units: 0, left: budget })
}

fn numbered(start: impl AsRef<[u8]>, unit: impl FnMut(u64) -> Vec<u8> + Send + 'static) -> Source {
    within(BUDGET, start, unit)
}

/// Gzip of this many MiB of `x`.
fn bomb(mebibytes: usize) -> Vec<u8> {
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    member.write_all(&[b'x'; 1 << 20]).unwrap();
    member.finish().unwrap().repeat(mebibytes)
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
    assert!(error.message().contains(cause), "{:.300}", error.message());
    assert!(peak < BUDGET, "{peak} bytes were allocated before: {:.300}", error.message());
    error
}
