//! A feeder that reads its own input.

use std::fmt;
use std::io::{ErrorKind, Read};

use super::driver::Plan;
use super::feeder::Feeder;
use crate::content::{Source, Supply};
use crate::error::Result;
use crate::fragment::{Fragment, Fragments, Table};

const READ_SIZE: usize = 1 << 20;

/// The fragments of a source, each as soon as it is complete. It needs memory for the largest fragment, whatever the
/// source's size. After an error it ends.
pub struct Stream {
    feeder: Feeder,
    reader: Option<(Box<dyn Read + Send>, Vec<u8>)>,
}

impl Stream {
    pub(super) fn new(plan: Plan, source: Source) -> Self {
        match source.0 {
            Supply::Content(content) => Self { feeder: Feeder::over(plan, content), reader: None },
            Supply::Reader(reader, label) => {
                Self { feeder: Feeder::new(plan, label), reader: Some((reader, vec![0; READ_SIZE])) }
            }
        }
    }

    /// Many fragments at once, which costs less than one at a time. Never empty.
    pub fn next_many(&mut self) -> Option<Result<Fragments>> {
        self.pull(Feeder::next_many)
    }

    /// What a person should be told about the content so far, such as a title above a CSV header.
    pub fn notes(&self) -> Vec<String> {
        self.feeder.notes()
    }

    /// The number of bytes that have been scanned.
    pub fn position(&self) -> u64 {
        self.feeder.position()
    }

    /// The next stretch of the content. The tables tile it, so some hold only a gap, and the last has the count.
    pub(crate) fn next_table(&mut self) -> Option<Result<Table>> {
        self.pull(Feeder::next_table)
    }

    #[inline]
    fn pull<T>(&mut self, next: impl Fn(&mut Feeder) -> Option<T>) -> Option<T> {
        loop {
            if let Some(found) = next(&mut self.feeder) {
                return Some(found);
            }
            let (reader, block) = self.reader.as_mut().filter(|_| self.feeder.wants_input())?;
            match reader.read(block) {
                Ok(0) => _ = self.feeder.finish(),
                Ok(len) => _ = self.feeder.feed(&block[..len]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.feeder.fail(error.into()),
            }
        }
    }
}

impl Iterator for Stream {
    type Item = Result<Fragment>;

    #[inline]
    fn next(&mut self) -> Option<Result<Fragment>> {
        self.pull(Feeder::next)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("position", &self.position()).finish_non_exhaustive()
    }
}
