//! Plans by seeking, for formats whose boundaries show in the bytes around them.
//!
//! From a place where it cannot be misled, the format's own scanner finds the tail of one fragment and the start of the
//! next. So no rule about where a fragment ends is written twice.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::FinderRev;

use super::range::Method;
use super::rows::Row;
use super::{Cuts, Planner, RangeSource};
use crate::content::Label;
use crate::content::decode::Decoding;
use crate::error::{ErrorKind, Result};
use crate::fragment::{Rows, Table, Wrapper};
use crate::split::driver::Setup;
use crate::split::feeder::FedProducer;
use crate::split::scan::Scan;
use crate::split::whole;

/// The first read at each cut. Later ones double, up to `LONGEST_READ`.
const FIRST_READ: u64 = 32 << 10;
const LONGEST_READ: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Seek<'a> {
    Segments(u64),
    Delimiter(&'a [u8]),
    /// A scanner that starts at any byte is right about the next end, as it is for lines.
    Anywhere,
}

/// A range in which a fresh scanner, started at the first body, finds the fragments.
#[derive(Clone)]
pub(super) struct FreshScan {
    pub first_body: u64,
    pub wrapper: Option<Arc<Wrapper>>,
}

impl FreshScan {
    pub fn rows(&self, setup: Setup, place: &Range<u64>, bytes: &[u8]) -> Result<Rows> {
        let (found, outcome) = whole::rows_until_error(setup, None, &bytes[(self.first_body - place.start) as usize..]);
        outcome.map_err(|error| error.shifted(self.first_body))?;
        let mut rows = Rows::default();
        rows.bodies.expect(found.bodies.len());
        if let Some(wrapper) = &self.wrapper {
            rows.wrap(wrapper);
        }
        Row::all(&found).for_each(|row| rows.bodies.push(row.moved(0, self.first_body).body));
        Ok(rows)
    }
}

impl Planner<'_> {
    /// A scan that starts inside the content, where there is no header and nothing to decode.
    pub(super) fn resume(&self) -> Result<Setup> {
        Ok(Setup { decoding: Decoding::Nothing, ..self.splitter.setup_past_header()? })
    }
}

impl Seek<'_> {
    /// The first offset from `at` on where a fresh scanner is right about the next end. A delimiter that overlaps
    /// itself could be matched out of step, so no occurrence may span the offset.
    fn safe_start(&self, source: &RangeSource, mut at: u64, first_read: u64) -> Result<u64> {
        let Self::Delimiter(sequence @ [_, _, ..]) = self else { return Ok(at) };
        let (finder, reach) = (FinderRev::new(sequence), sequence.len() as u64 - 1);
        let (mut base, mut bytes, mut len) = (0, bytes::Bytes::new(), first_read + reach);
        loop {
            let around = at.saturating_sub(reach)..source.len().min(at + reach);
            if around.end > base + bytes.len() as u64 {
                crate::interrupt::check()?;
                (base, bytes) = (around.start, source.read(around.start..around.end + len)?);
                len = len.max(LONGEST_READ.min(2 * len));
            }
            match finder.rfind(&bytes[(around.start - base) as usize..(around.end - base) as usize]) {
                Some(start) => at = around.start + start as u64 + reach + 1,
                None => return Ok(at),
            }
        }
    }
}

pub(super) fn cut(planner: &Planner, seek: &Seek, setup: Setup, source: &RangeSource, size: u64) -> Result<Cuts> {
    let (mut cuts, len) = (Cuts::default(), source.len());
    if let &Seek::Segments(segment) = seek {
        let step = size.max(segment) / segment * segment;
        let ranges = (0..len.div_ceil(step)).map(|number| number * step..len.min((number * step).saturating_add(step)));
        let range = |Range { start, end }: Range<u64>| {
            (end, Some((end - start).div_ceil(segment)), Method::Scan(FreshScan { first_body: start, wrapper: None }))
        };
        cuts.ranges.extend(ranges.map(range));
        return Ok(cuts);
    }
    let first_read = size.min(FIRST_READ);
    let head = |table: &Table| {
        let Row { body, wrapper, .. } = Row::all(&table.rows).next()?;
        Some((body, wrapper.cloned(), table.origin.has_gaps))
    };
    let Some((mut first, wrapper, has_gaps)) = search(setup, source, 0, first_read, head)? else { return Ok(cuts) };
    let mut start: u64 = 0;
    loop {
        let from = seek.safe_start(source, first.end.max(start.saturating_add(size - 1)).min(len), first_read)?;
        let found = next_boundary(planner.resume()?, source, from, first_read)?;
        let end = found.as_ref().map_or(len, |&(end, _)| end);
        cuts.ranges.push((end, None, Method::Scan(FreshScan { first_body: first.start, wrapper: wrapper.clone() })));
        let Some(found) = found else { return Ok(Cuts { has_gaps, ..cuts }) };
        (start, first) = found;
    }
}

/// The end of the first body that has bytes at or after `from`, and the body that follows it. An empty body will not
/// do: it may be none at all, and a scan that ends there does not find it.
fn next_boundary(setup: Setup, source: &RangeSource, from: u64, first_read: u64) -> Result<Option<(u64, Range<u64>)>> {
    let mut end = None;
    let boundary = |table: &Table| {
        Row::all(&table.rows).map(|row| row.moved(0, from).body).find_map(|body| match end {
            Some(end) => Some((end, body)),
            None => {
                end = (!body.is_empty()).then_some(body.end);
                None
            }
        })
    };
    match search(setup, source, from, first_read, boundary) {
        // The rest is one range, whose worker knows where the item that is too long begins.
        Err(error) if error.kind() == ErrorKind::Limit => Ok(None),
        found => found,
    }
}

/// Scans from `from`, until `find` has found something in a table.
fn search<T>(
    mut setup: Setup,
    source: &RangeSource,
    mut from: u64,
    mut len: u64,
    mut find: impl FnMut(&Table) -> Option<T>,
) -> Result<Option<T>> {
    setup.common.restorable = false;
    let mut scan = Scan::new(setup, Label::default());
    loop {
        let bytes = source.read(from..from.saturating_add(len))?;
        (from, len) = (from + bytes.len() as u64, LONGEST_READ.min(2 * len));
        scan.feed(&bytes);
        if from == source.len() {
            scan.finish();
        }
        while let Some(table) = scan.next_table() {
            if let Some(found) = find(&table?) {
                return Ok(Some(found));
            }
        }
        if from == source.len() {
            return Ok(None);
        }
    }
}
