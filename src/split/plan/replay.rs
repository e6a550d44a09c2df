//! Plans by scanning the source, for any format and with no help from its scanner.
//!
//! A worker gives a fresh scanner the source's own start, up to its first fragment, and then the range. That replay
//! finds the right fragments wherever the range lies in a parent like the first. The planner tries it, and lists the
//! fragments that it does not find, so a range is exact for any document and small for the usual ones.

use std::iter;
use std::ops::{ControlFlow, Range};

use bytes::Bytes;

use super::range::Method;
use super::rows::Row;
use super::{Cuts, Planner, RangeSource, other_fragments};
use crate::content::Label;
use crate::content::decode::Decoding;
use crate::error::{ErrorKind, Result};
use crate::fragment::Rows;
use crate::split::Stream;
use crate::split::driver::Setup;
use crate::split::feeder::FedProducer;
use crate::split::scan::Scan;

/// About what listing a fragment takes, in bytes. A replay is used only where its context takes less.
const LISTED_SIZE: u64 = 4;
/// The last fragments of a range may not be settled until bytes after it are seen.
const UNSETTLED: usize = 4;
/// The rows of a range that are tried where the format promises that the rest then follow.
const SAMPLE: usize = 256;
/// A replay is fed pieces that grow from the one to the other.
const FEED_SIZES: Range<usize> = 16 << 10..4 << 20;

#[derive(Clone)]
pub(super) struct ReplayAndList {
    pub replay: Option<Replay>,
    /// The fragments after those of the replay.
    pub listed: Rows,
}

#[derive(Clone)]
pub(super) struct Replay {
    pub context: Bytes,
    pub first_body: u64,
    pub count: u64,
    pub digest: u32,
}

impl ReplayAndList {
    pub fn rows(&self, planner: &Planner, place: &Range<u64>, bytes: &[u8]) -> Result<Rows> {
        let mut rows = Rows::default();
        if let Some(Replay { context, first_body, count, digest: planned }) = &self.replay {
            let bytes = iter::once(&bytes[(first_body - place.start) as usize..]);
            replay(planner.setup(None)?, context, *first_body, bytes, |row| {
                row.add_to(&mut rows);
                if (rows.bodies.len() as u64) < *count { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            let is_in_order =
                self.listed.bodies.is_empty() || rows.bodies.ends().last() <= Some(&self.listed.bodies.start(0));
            if rows.bodies.len() as u64 != *count || digest(rows.bodies.ends()) != *planned || !is_in_order {
                return Err(other_fragments());
            }
        }
        Row::all(&self.listed).for_each(|row| row.add_to(&mut rows));
        Ok(rows)
    }
}

/// Notices a replay that has gone another way. It is stored, so it must never change.
fn digest(ends: &[u64]) -> u32 {
    let mixed =
        ends.iter().fold(0, |mixed: u64, &end| (mixed.rotate_left(23) ^ end).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    (mixed >> 32) as u32
}

/// Scans `context` and then `bytes`, which start at `first_body`. It ends quietly where the scanner disagrees.
fn replay<'a>(
    mut setup: Setup,
    context: &[u8],
    first_body: u64,
    bytes: impl Iterator<Item = &'a [u8]>,
    mut visit: impl FnMut(Row) -> ControlFlow<()>,
) -> Result<()> {
    (setup.common.restorable, setup.decoding) = (false, Decoding::Nothing);
    setup.scanner.mute();
    let (mut scan, mut len, skipped) = (Scan::new(setup, Label::default()), FEED_SIZES.start, context.len() as u64);
    scan.feed(context);
    for mut bytes in bytes {
        while let Some(piece) = bytes.split_off(..len.min(bytes.len())).filter(|piece| !piece.is_empty()) {
            len = FEED_SIZES.end.min(2 * len);
            scan.feed(piece);
            while let Some(table) = scan.next_table() {
                let table = match table {
                    Err(error) if error.kind() != ErrorKind::Interrupted => return Ok(()),
                    table => table?,
                };
                for row in Row::all(&table.rows) {
                    if row.body.start < skipped || visit(row.moved(skipped, first_body)).is_break() {
                        return Ok(());
                    }
                }
            }
        }
    }
    Ok(())
}

struct Cutter<'a> {
    planner: &'a Planner<'a>,
    source: &'a RangeSource,
    is_uniform: bool,
    /// The start of the source's first fragment, and the bytes before it once they have been needed.
    context: Option<(u64, Option<Bytes>)>,
    /// The rows of the open range, and the stretches of the source that they lie in.
    rows: Rows,
    stretches: Vec<(u64, Bytes)>,
    cuts: Cuts,
}

pub(super) fn cut(planner: &Planner, mut setup: Setup, source: &RangeSource, size: u64) -> Result<Cuts> {
    setup.common.restorable = false;
    let (is_uniform, rows) = (setup.is_uniform, Rows::default());
    let mut cutter =
        Cutter { planner, source, is_uniform, context: None, rows, stretches: Vec::new(), cuts: Cuts::default() };
    let (mut stream, mut start) = (Stream::scanning(setup, source.into()), 0);
    while let Some(table) = stream.next_table().transpose()? {
        let stretch = (table.base, table.bytes.clone());
        // A long gap is not kept: a replay that does not see it finds less, and more is listed.
        let is_whole_so_far =
            cutter.stretches.last().is_none_or(|(base, bytes)| base + bytes.len() as u64 == table.base);
        if is_whole_so_far && table.base - start <= size.saturating_mul(2) {
            cutter.stretches.push(stretch.clone());
        }
        for row in Row::all(&table.rows) {
            if let Some(&end) = cutter.rows.bodies.ends().last().filter(|&&end| end - start >= size) {
                cutter.close(end)?;
                (start, cutter.stretches) = (end, vec![stretch.clone()]);
            }
            cutter.context.get_or_insert((row.body.start, None));
            row.add_to(&mut cutter.rows);
        }
        cutter.cuts.has_gaps = table.origin.has_gaps;
    }
    if !cutter.cuts.ranges.is_empty() {
        cutter.close(source.len())?;
    }
    Ok(cutter.cuts)
}

impl Cutter<'_> {
    fn close(&mut self, end: u64) -> Result<()> {
        let replay = self.try_replay(end)?;
        let mut listed = Rows::default();
        let missed = replay.as_ref().map_or(0, |replay| replay.count as usize)..self.rows.bodies.len();
        missed.for_each(|row| Row::of(&self.rows, row).add_to(&mut listed));
        self.cuts.ranges.push((
            end,
            Some(self.rows.bodies.len() as u64),
            Method::Replay(ReplayAndList { replay, listed }),
        ));
        self.rows.clear();
        Ok(())
    }

    fn try_replay(&mut self, end: u64) -> Result<Option<Replay>> {
        let Self { rows, stretches, .. } = self;
        let wanted = rows.bodies.len().saturating_sub(UNSETTLED);
        let pays = |context_len: u64, count: usize| context_len < LISTED_SIZE * count as u64;
        let Some((len, context)) = self.context.as_mut().filter(|(len, _)| pays(*len, wanted)) else { return Ok(None) };
        // A splitter that reads its source twice cannot be replayed.
        let Ok(setup) = self.planner.setup(None) else { return Ok(None) };
        let context = match context {
            Some(context) => context,
            None => context.insert(Bytes::copy_from_slice(&self.source.read(0..*len)?)),
        };
        let first_body = rows.bodies.start(0);
        // Bytes past the range could settle what a worker cannot, such as the delimiter of CSV.
        let bytes = stretches.iter().filter_map(|(base, bytes)| {
            bytes.get(first_body.saturating_sub(*base) as usize..bytes.len().min(end.saturating_sub(*base) as usize))
        });
        let (tried, mut agreed) = (if self.is_uniform { wanted.min(SAMPLE) } else { wanted }, 0);
        replay(setup, context, first_body, bytes, |row| {
            let agrees = row == Row::of(rows, agreed);
            agreed += usize::from(agrees);
            if agrees && agreed < tried { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let count = if agreed == tried { wanted } else { agreed };
        let digest = digest(&rows.bodies.ends()[..count]);
        Ok(pays(*len, count).then(|| Replay { context: context.clone(), first_body, count: count as u64, digest }))
    }
}
