//! What is done to each record on its way to an output.

use super::csv::write_with_commas;
use super::encoder::Encoder;
use super::part::{Frame, Frames};
use crate::error::Result;
use crate::format::csv::dialect::Dialect;
use crate::format::json::minify::minify;
use crate::fragment::Table;
use crate::record::format::RecordFormat;
use crate::record::read::Syntax;
use crate::simd::Isa;
use crate::value::{Value, Wanted};

pub(in crate::record) enum Rewrite {
    Nothing,
    /// JSON that spans lines is put on one.
    OneLine(Isa),
    /// CSV of this dialect gets commas.
    Commas(Dialect),
    /// The record's values are written anew.
    Encode(Encoder),
}

impl Rewrite {
    /// For records that stay in their format. `to` is what was asked for, if anything.
    pub fn within(syntax: &Syntax, to: Option<RecordFormat>, isa: Isa) -> Self {
        match (syntax, to) {
            (Syntax::Csv(columns), Some(_)) if columns.dialect != Dialect::default() => Self::Commas(columns.dialect),
            _ if to.unwrap_or(syntax.format()) == RecordFormat::JsonLines => Self::OneLine(isa),
            _ => Self::Nothing,
        }
    }

    /// What it needs of a record's values, if anything.
    pub fn wanted(&self) -> Option<Wanted> {
        if let Self::Encode(encoder) = self { Some(encoder.wanted()) } else { None }
    }

    pub fn frames(&self, syntax: &Syntax, to: RecordFormat, first: Option<&Table>) -> Frames {
        match (self, syntax) {
            (Self::Encode(encoder), _) => encoder.frames(),
            (Self::Commas(dialect), Syntax::Csv(columns)) => {
                let mut header = Vec::new();
                columns.header.iter().for_each(|row| write_with_commas(*dialect, row, &mut header));
                Frames::Fixed(Frame::lines(&header).into())
            }
            _ => Frames::keeping(syntax, to, first),
        }
    }

    /// Appends the record's new bytes, and says whether it has any.
    #[inline]
    pub fn apply<'v>(&self, record: &'v Value<'v>, original: &[u8], out: &mut Vec<u8>) -> Result<bool> {
        match self {
            Self::Encode(encoder) => encoder.encode(record, out)?,
            Self::Commas(dialect) => write_with_commas(*dialect, original, out),
            Self::OneLine(isa) if memchr::memchr2(b'\n', b'\r', original).is_some() => minify(*isa, original, out),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
