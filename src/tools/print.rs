//! Writes fragments, or their ranges, one after another. Threads lay out the text, and it leaves in order.

use std::io::Write;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread;

use crate::error::Result;
use crate::fragment::{Fragments, PrintStyle, push_line};
use crate::simd::Isa;
use crate::split::{Stream, Summary, Tally};
use crate::threads::{in_order, thread_count};

/// The text of one share should stay in the second-level cache until it is written.
const SHARE_BYTES: u64 = 256 << 10;
const SHARE_ROWS: usize = 16 << 10;
/// Less content than this is not worth a thread to write it.
const FEWEST_OVERLAPPED: u64 = 1 << 20;

impl Stream {
    /// Writes each fragment and a newline, unless it ends in one. A JSON item that spans lines loses the whitespace
    /// between its tokens, so the output is JSON Lines. CSV has its header once.
    ///
    /// # Errors
    /// If the content is broken, after the fragments before the fault are written, or if reading or writing fails.
    pub fn print(self, out: impl Write + Send) -> Result<Summary> {
        let style = PrintStyle { isa: Isa::chosen()?, raw: false };
        self.write_with(out, |fragments, rows, text| lay_out_lines(fragments, rows, style, text))
    }

    /// As [`print`](Self::print), but a JSON string is written as its text.
    ///
    /// # Errors
    /// As for `print`.
    pub fn print_raw(self, out: impl Write + Send) -> Result<Summary> {
        let style = PrintStyle { isa: Isa::chosen()?, raw: true };
        self.write_with(out, |fragments, rows, text| lay_out_lines(fragments, rows, style, text))
    }

    /// Writes a line such as `{"index":0,"offset":1,"length":9}` for each body.
    ///
    /// # Errors
    /// As for [`print`](Self::print).
    pub fn print_ranges(self, out: impl Write + Send) -> Result<Summary> {
        self.write_with(out, |fragments, rows, text| {
            lay_out_ranges(fragments, rows, text);
            &[]
        })
    }

    /// `lay_out` adds the text of some rows, and returns any bytes that follow it and need no copy.
    fn write_with(
        self,
        mut out: impl Write + Send,
        lay_out: impl for<'f> Fn(&'f Fragments, Range<usize>, &mut Vec<u8>) -> &'f [u8] + Sync,
    ) -> Result<Summary> {
        let (threads, mut texts) = (self.threads, Vec::new());
        for_each_stretch(self, |fragments| {
            let next_end =
                |&start: &usize| (start < fragments.len()).then(|| fragments.job_end(start, SHARE_ROWS, SHARE_BYTES));
            let ends: Vec<usize> = std::iter::successors(Some(0), next_end).collect();
            let shares = ends.len() - 1;
            let threads = if shares < 4 { 1 } else { thread_count(threads).min(shares / 2) };
            texts.resize(texts.len().max(2 * threads), Vec::new());
            let workspaces = texts.iter_mut().map(|text| (text, &[][..])).collect();
            let work = |share: usize, (text, tail): &mut (&mut Vec<u8>, _)| {
                *tail = lay_out(fragments, ends[share]..ends[share + 1], text);
            };
            let commit = |_, (text, tail): &mut (&mut Vec<u8>, &[u8])| {
                let write = |()| Ok(out.write_all(text).and_then(|()| out.write_all(tail))?);
                let outcome = fragments.check_mapped().and_then(write);
                text.clear();
                text.shrink_to(4 * SHARE_BYTES as usize);
                outcome
            };
            in_order(threads, shares, workspaces, work, commit)?;
            // Whoever reads a live pipe should not wait for the next stretch.
            Ok(out.flush()?)
        })
    }
}

/// Gives `take` each stretch. Once there is enough content, it runs on another thread while the next is scanned.
fn for_each_stretch(stream: Stream, mut take: impl FnMut(&Fragments) -> Result<()> + Send) -> Result<Summary> {
    let (threads, mut tally) = (stream.threads, Tally::new(stream));
    while tally.summary.scanned < FEWEST_OVERLAPPED || thread_count(threads) == 1 {
        let Some(stretch) = tally.next_stretch()? else { return Ok(tally.finish()) };
        take(&stretch)?;
    }
    thread::scope(|scope| {
        let (sender, stretches) = mpsc::sync_channel(0);
        let take_all = move || stretches.iter().try_for_each(|stretch| take(&stretch));
        let taker = thread::Builder::new().spawn_scoped(scope, take_all)?;
        let scanned = loop {
            match tally.next_stretch().map(|stretch| stretch.map(|stretch| sender.send(stretch))) {
                Ok(Some(Ok(()))) => {}
                // The content has ended, or one side has failed.
                ending => break ending.map(drop),
            }
        };
        drop(sender);
        taker.join().unwrap_or_else(|panic| resume_unwind(panic)).and(scanned)
    })?;
    Ok(tally.finish())
}

fn lay_out_lines<'f>(fragments: &'f Fragments, rows: Range<usize>, style: PrintStyle, text: &mut Vec<u8>) -> &'f [u8] {
    if let Some(table) = fragments.table() {
        return table.origin.format.rules().print(table, rows, style, text);
    }
    fragments.slice(rows).slices().for_each(|slices| push_line(&slices, text));
    &[]
}

fn lay_out_ranges(fragments: &Fragments, rows: Range<usize>, text: &mut Vec<u8>) {
    let indexes = rows.clone().map(|row| match fragments.table() {
        Some(table) => table.first_index + row as u64,
        None => fragments.get(row).map_or(0, |fragment| fragment.index()),
    });
    for (index, body) in indexes.zip(fragments.slice(rows).ranges()) {
        for (key, number) in
            [("{\"index\":", index), (",\"offset\":", body.start), (",\"length\":", body.end - body.start)]
        {
            text.extend_from_slice(key.as_bytes());
            serde_json::to_writer(&mut *text, &number).expect("a vector takes any number");
        }
        text.extend_from_slice(b"}\n");
    }
}
