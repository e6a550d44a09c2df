//! The commonest keys, a column of CSV or a member of a JSON object, found with bit masks and without reading the record.

use std::ops::Range;

use crate::format::csv::dialect::Dialect;
use crate::fragment::Table;
use crate::record::key::{self, Key};
use crate::record::read::Syntax;
use crate::record::write::Rewrite;
use crate::simd::{Kernel, Simd, ones};
use crate::value::json;

pub(super) enum Places {
    Columns(Dialect, Vec<usize>),
    /// The names in their quotes, and whether a record that spans lines needs more than its key.
    Members(Vec<Vec<u8>>, bool),
}

impl Places {
    /// `None` unless the records keep their bytes, and every key is one name. In CSV the header must have it.
    pub fn new(syntax: &Syntax, keys: &[Key], rewrite: &Rewrite) -> Option<Self> {
        let names = keys.iter().map(|key| if let [name] = key.names.as_deref()? { Some(name) } else { None });
        match (syntax, rewrite) {
            (Syntax::Csv(columns), Rewrite::Nothing) => {
                let positions = names.map(|name| columns.names.iter().position(|own| Some(own) == name));
                Some(Self::Columns(columns.dialect, positions.collect::<Option<_>>()?))
            }
            (Syntax::Json { .. }, Rewrite::Nothing | Rewrite::OneLine(_)) => {
                let quoted =
                    names.map(|name| Some(format!("\"{}\"", name.filter(|name| !name.contains(['"', '\\']))?).into()));
                Some(Self::Members(quoted.collect::<Option<_>>()?, matches!(rewrite, Rewrite::OneLine(_))))
            }
            _ => None,
        }
    }

    /// Appends the key of the record that `bytes` start with, or part of it and `None`.
    #[inline(always)]
    fn encode(&self, simd: impl Simd, bytes: &[u8], len: usize, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Columns(dialect, positions) => {
                for &position in positions {
                    key::encode_cell(cell(simd, *dialect, bytes, len, position)?, out).then_some(())?;
                }
            }
            Self::Members(_, true) if memchr::memchr2(b'\n', b'\r', &bytes[..len]).is_some() => return None,
            Self::Members(names, _) => {
                for name in names {
                    key::encode_value(&json::first_value(member(simd, bytes, len, name)?).ok()?, out);
                }
            }
        }
        Some(())
    }
}

/// The cell at `position` of the row that `bytes` start with, if no quote or escape comes before its end.
#[inline(always)]
fn cell(simd: impl Simd, dialect: Dialect, bytes: &[u8], row_len: usize, position: usize) -> Option<&[u8]> {
    let Dialect { delimiter, quote, escape } = dialect;
    let (mut start, mut left, mut base) = (0, position, 0);
    while base < row_len {
        let block = bytes[base..].first_chunk()?;
        let in_row = u64::MAX >> (base + 64).saturating_sub(row_len);
        let mut special = 0;
        for byte in [quote, escape].into_iter().flatten() {
            special |= simd.equal(block, byte);
        }
        let ends = simd.equal(block, delimiter) | simd.equal(block, b'\n') | simd.equal(block, b'\r');
        let mut ends = ends & in_row & before_first(special);
        while ends != 0 {
            let end = base + ends.trailing_zeros() as usize;
            if left == 0 {
                return Some(&bytes[start..end]);
            }
            (start, left, ends) = (end + 1, left - 1, ends & (ends - 1));
        }
        if special != 0 {
            break;
        }
        base += 64;
    }
    None
}

/// What follows the first member called `quoted` in the object that `bytes` start with, if no escape comes before it.
#[inline(always)]
fn member<'b>(simd: impl Simd, bytes: &'b [u8], len: usize, quoted: &[u8]) -> Option<&'b [u8]> {
    let (mut base, mut depth, mut in_string) = (0, 0u32, 0u64);
    while base < len {
        let (block, next) = (bytes[base..].first_chunk()?, bytes.get(base + 1..)?.first_chunk()?);
        let (quotes, escapes) = (simd.equal(block, b'"'), simd.equal(block, b'\\'));
        let mut inside = quotes;
        for by in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << by;
        }
        inside ^= in_string;
        // Arrays need no counting, as a name in one is in an object of its own.
        let (opens, closes) = (simd.equal(block, b'{') & !inside, simd.equal(block, b'}') & !inside);
        let depth_after = |part: u64| (depth + (opens & part).count_ones()).wrapping_sub((closes & part).count_ones());
        for at in ones(quotes & inside & simd.equal(next, quoted[1]) & before_first(escapes)) {
            match bytes.get(base + at..len)?.strip_prefix(quoted).filter(|_| depth_after((1 << at) - 1) == 1) {
                Some([b':', value @ ..]) => return (bytes[0] == b'{').then_some(value),
                Some([..=b' ', ..]) => return None,
                _ => {}
            }
        }
        (base, depth, in_string) = (base + 64, depth_after(u64::MAX), (inside >> 63).wrapping_neg());
        if escapes != 0 || depth > i32::MAX as u32 {
            break;
        }
    }
    None
}

#[inline(always)]
fn before_first(marks: u64) -> u64 {
    !marks & marks.wrapping_sub(1)
}

/// Appends the keys of `rows` and where they end, up to the first row that needs the reader. Gives that row.
pub(super) struct PlainKeys<'a> {
    pub places: &'a Places,
    pub table: &'a Table,
    pub rows: Range<usize>,
    pub keys: &'a mut Vec<u8>,
    pub ends: &'a mut Vec<(usize, Option<usize>)>,
}

impl Kernel for PlainKeys<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        for row in self.rows.clone() {
            let (body, key_start) = (self.table.body(row), self.keys.len());
            let bytes = &self.table.bytes[body.start..];
            simd.prefetch(bytes, 2048);
            simd.prefetch(bytes, 2048 + 64);
            if self.places.encode(simd, bytes, body.len(), self.keys).is_none() {
                self.keys.truncate(key_start);
                return row;
            }
            self.ends.push((self.keys.len(), None));
        }
        self.rows.end
    }
}
