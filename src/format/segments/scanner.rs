//! Cuts at fixed offsets, and reads no byte.

use std::ops::Range;

use crate::error::Result;
use crate::split::scanner::{Items, Scanner, Window};

pub(crate) struct SegmentsScanner {
    size: u64,
    start: u64,
}

impl SegmentsScanner {
    pub fn new(size: u64) -> Self {
        Self { size, start: 0 }
    }
}

impl Scanner for SegmentsScanner {
    type Scout = ();

    fn scan(&mut self, _: Window, until: u64, _: Option<&mut ()>, items: &mut Items) -> Result<()> {
        while until - self.start >= self.size {
            items.push(self.start..self.start + self.size);
            self.start += self.size;
        }
        Ok(())
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        if self.start < window.end() || window.end() == 0 {
            items.push(self.start..window.end());
        }
        Ok(())
    }

    fn scout(&self) -> Option<()> {
        None
    }

    fn hold(&self) -> u64 {
        self.start
    }

    fn open_item(&self) -> Option<Range<u64>> {
        None
    }

    fn has_gaps(&self) -> bool {
        false
    }
}
