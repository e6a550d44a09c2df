//! The bytes in which tasks and summaries travel.
//!
//! They live only while one plan is made, so they are no stored format: only the release that wrote one reads it.

use std::ops::Range;

use bytes::{Buf, Bytes};
use twox_hash::XxHash3_64;

use super::batches::{Batches, ItemList, OpenBatch, Outcome};
use super::index::{DecodedStretch, PieceInfo, Stretches};
use super::messages::{Access, BlockScan, FirstItem, LinePosition, Start, Summary, Task};
use crate::content::decode::Compression;
use crate::content::decode::seek::{Place, StreamCheck};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::wire::{put_bytes, put_number, take_bytes, take_number, take_text};
use crate::split::plan::SourceRange;
use crate::split::plan::decoded::AccessPoint;
use crate::split::plan::resume::Checkpoint;

/// A value that can be written to a message, and read back.
trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);

    fn take(input: &mut Bytes) -> Option<Self>;
}

/// Writes a struct as its fields, in order.
macro_rules! wire_struct {
    ($($type:ident { $($field:ident),* })*) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(input: &mut Bytes) -> Option<Self> {
                Some(Self { $($field: Wire::take(input)?),* })
            }
        }
    )*};
}

wire_struct! {
    Task { identifier, source_len, source_version, size, block, access, start }
    FirstItem { has_gaps, item, position, stretches }
    Stretches { compression, stream, len }
    DecodedStretch { number, pieces, next, scan }
    PieceInfo { place, decoded_len, check }
    AccessPoint { compression, place, offset }
    Place { offset, stream, bit }
    BlockScan { entry, exit, lines, ends_run, last_item_end, batches }
    Batches { leading, next_offset, next_context, outcomes }
    Checkpoint { offset, context }
    LinePosition { line, column }
}

impl Wire for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        put_number(out, *self);
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        take_number(input)
    }
}

impl Wire for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        input.try_get_u8().ok()
    }
}

impl Wire for Range<u64> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.start, self.end).put(out);
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        Some(take_number(input)?..take_number(input)?)
    }
}

impl Wire for Compression {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(out, self.name().as_bytes());
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        Self::named(&take_text(input)?)
    }
}

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        Some(take_number(input)? == 1)
    }
}

impl Wire for Bytes {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(out, self);
    }

    /// A copy, so that a context does not keep its whole summary alive.
    fn take(input: &mut Bytes) -> Option<Self> {
        take_bytes(input).map(|bytes| Self::copy_from_slice(&bytes))
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(out, self.as_bytes());
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        take_text(input)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(value) = self {
            value.put(out);
        }
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        if bool::take(input)? { T::take(input).map(Some) } else { Some(None) }
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        Some((A::take(input)?, B::take(input)?))
    }
}

/// Writes each number as its difference from the last, and a run of equal numbers as a 0 and its length.
fn put_column(out: &mut Vec<u8>, numbers: impl ExactSizeIterator<Item = u64>) {
    put_number(out, numbers.len() as u64);
    let (mut numbers, mut last) = (numbers.peekable(), 0u64);
    while let Some(number) = numbers.next() {
        // Zigzag encoding keeps a small negative difference short.
        let difference = number.wrapping_sub(last) as i64;
        put_number(out, (difference << 1 ^ difference >> 63) as u64);
        if difference == 0 {
            put_number(out, std::iter::from_fn(|| numbers.next_if_eq(&last)).count() as u64);
        }
        last = number;
    }
}

fn take_column(input: &mut Bytes) -> Option<Vec<u64>> {
    let (len, mut numbers, mut last) = (take_number(input)?, Vec::new(), 0u64);
    while (numbers.len() as u64) < len {
        let zigzag = take_number(input)?;
        last = last.wrapping_add(zigzag >> 1 ^ (zigzag & 1).wrapping_neg());
        let repeats = if zigzag == 0 { usize::try_from(take_number(input)?).ok()? } else { 0 };
        numbers.try_reserve(repeats).ok()?;
        numbers.extend(std::iter::repeat_n(last, repeats + 1));
    }
    Some(numbers)
}

/// The leading items, which are all of one run.
impl Wire for ItemList {
    fn put(&self, out: &mut Vec<u8>) {
        let mut end = 0;
        self.runs.first().map_or(0, |&(_, wrapper_len)| wrapper_len).put(out);
        put_column(out, self.bodies.iter().map(|body| body.start - std::mem::replace(&mut end, body.end)));
        put_column(out, self.bodies.iter().map(|body| body.end - body.start));
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        let (runs, mut end) = (vec![(0, u64::take(input)?)], 0u64);
        let bodies = take_column(input)?.into_iter().zip(take_column(input)?).map(|(gap, len)| {
            let start = end.checked_add(gap)?;
            end = start.checked_add(len)?;
            Some(start..end)
        });
        Some(Self { bodies: bodies.collect::<Option<_>>()?, runs })
    }
}

impl Wire for Vec<Outcome> {
    fn put(&self, out: &mut Vec<u8>) {
        put_column(out, self.iter().map(|outcome| outcome.count));
        put_column(out, self.iter().map(|outcome| outcome.last.items));
        put_column(out, self.iter().map(|outcome| outcome.last.limit));
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        let columns = take_column(input)?.into_iter().zip(take_column(input)?).zip(take_column(input)?);
        Some(columns.map(|((count, items), limit)| Outcome { count, last: OpenBatch { items, limit } }).collect())
    }
}

impl Wire for Vec<PieceInfo> {
    fn put(&self, out: &mut Vec<u8>) {
        put_number(out, self.len() as u64);
        self.iter().for_each(|piece| piece.put(out));
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        (0..take_number(input)?).map(|_| Wire::take(input)).collect()
    }
}

impl Wire for StreamCheck {
    fn put(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Nothing => out.push(0),
            Self::Block(crc) => (1u8, u64::from(crc)).put(out),
            Self::Record(crc, len) => (2u8, (u64::from(crc), len)).put(out),
            Self::End(crc) => (3u8, u64::from(crc)).put(out),
        }
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        let crc = |input: &mut Bytes| u32::try_from(take_number(input)?).ok();
        Some(match u8::take(input)? {
            0 => Self::Nothing,
            1 => Self::Block(crc(input)?),
            2 => Self::Record(crc(input)?, take_number(input)?),
            _ => Self::End(crc(input)?),
        })
    }
}

impl Wire for Access {
    fn put(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Plain => out.push(0),
            Self::Unindexed(stretches) => (1u8, stretches).put(out),
            Self::Decoded(start) => (2u8, start).put(out),
        }
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        Some(match u8::take(input)? {
            0 => Self::Plain,
            1 => Self::Unindexed(Wire::take(input)?),
            _ => Self::Decoded(Wire::take(input)?),
        })
    }
}

impl Wire for Start {
    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Beginning => out.push(0),
            Self::Known(entry, position) => (1u8, (entry.clone(), *position)).put(out),
            Self::Likely(entry) => (2u8, entry.clone()).put(out),
            Self::Guessed(context) => (3u8, context.clone()).put(out),
        }
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        Some(match u64::take(input)? {
            0 => Self::Beginning,
            1 => Self::Known(Wire::take(input)?, Wire::take(input)?),
            2 => Self::Likely(Wire::take(input)?),
            _ => Self::Guessed(Wire::take(input)?),
        })
    }
}

impl Wire for Summary {
    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Planned(ranges) => {
                (0u8, ranges.iter().map(SourceRange::to_json).collect::<Vec<_>>().join("\n")).put(out)
            }
            Self::FirstItem(first) => {
                out.push(1);
                first.put(out);
            }

            Self::Scanned(scan) => {
                out.push(2);
                scan.put(out);
            }
            Self::Failed => out.push(3),
            Self::Decoded(stretch) => {
                out.push(4);
                stretch.put(out);
            }
            Self::OneRange => out.push(5),
        }
    }

    fn take(input: &mut Bytes) -> Option<Self> {
        Some(match u64::take(input)? {
            0 => Self::Planned(take_text(input)?.lines().map(SourceRange::from_json).collect::<Result<_>>().ok()?),
            1 => Self::FirstItem(Wire::take(input)?),
            2 => Self::Scanned(Wire::take(input)?),
            3 => Self::Failed,
            4 => Self::Decoded(Wire::take(input)?),
            _ => Self::OneRange,
        })
    }
}

/// Covers the release and the message's purpose too, so that any mix-up shows as damage.
fn checksum(bytes: &[u8], purpose: &str) -> u64 {
    XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot([env!("CARGO_PKG_VERSION"), purpose].concat().as_bytes()), bytes)
}

fn encode(message: &impl Wire, purpose: &str) -> Vec<u8> {
    let mut out = Vec::new();
    message.put(&mut out);
    out.extend(checksum(&out, purpose).to_le_bytes());
    out
}

fn decode<T: Wire>(mut bytes: Bytes, purpose: &str) -> Option<T> {
    let expected = bytes.split_off(bytes.len().checked_sub(8)?).get_u64_le();
    if checksum(&bytes, purpose) == expected { T::take(&mut bytes) } else { None }
}

fn refusal(problem: &str) -> Error {
    Error::new(ErrorKind::Format, problem).with_hint("the caller and the workers need the same release of fragmenta")
}

impl Task {
    pub fn encode(&self) -> Vec<u8> {
        encode(self, "task")
    }

    pub fn decode(bytes: Bytes) -> Result<Self> {
        decode(bytes, "task").ok_or_else(|| refusal("this is not a task of a plan, or it is damaged"))
    }
}

impl Summary {
    pub fn encode(&self, identifier: &str) -> Vec<u8> {
        encode(self, &format!("summary {identifier}"))
    }

    pub fn decode(bytes: Bytes, identifier: &str) -> Result<Self> {
        let summary = decode(bytes, &format!("summary {identifier}"));
        summary.ok_or_else(|| refusal("this is not a summary for this plan, or it is damaged"))
    }
}
