//! Avro's binary encoding onto a tape.

use super::logical::Logical;
use super::schema::{Schema, Type};
use crate::error::{Error, Result};
use crate::value::tape::{Kind, Span, Syntax, Tape};
use crate::value::text::is_utf8;
use crate::value::{MAX_DEPTH, Wanted, bad_record, too_deep};

pub(crate) struct Decoder<'a> {
    types: &'a [Type],
    pub rest: &'a [u8],
    /// How many more values there may be. Some take no bytes, so a few bytes could claim any number.
    fuel: usize,
}

#[cold]
fn broken(problem: &str) -> Error {
    bad_record(format!("broken Avro data: {problem}"))
}

/// A zigzag variable-length integer.
#[inline]
pub(super) fn read_long(mut next_byte: impl FnMut() -> Result<u8>) -> Result<i64> {
    let mut bits = 0u64;
    for shift in (0..64).step_by(7) {
        let byte = next_byte()?;
        bits |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok((bits >> 1) as i64 ^ -((bits & 1) as i64));
        }
    }
    Err(broken("an integer is too long"))
}

fn push_float(number: impl zmij::Float, name: Span, tape: &mut Tape) {
    match zmij::Buffer::new().format(number) {
        "NaN" => tape.push_text(Kind::NotFinite, name, b"NaN"),
        "inf" => tape.push_text(Kind::NotFinite, name, b"Infinity"),
        "-inf" => tape.push_text(Kind::NotFinite, name, b"-Infinity"),
        text => tape.push_text(Kind::Number, name, text.as_bytes()),
    }
}

impl<'a> Decoder<'a> {
    pub fn new(schema: &'a Schema, bytes: &'a [u8]) -> Self {
        Self {
            types: &schema.types,
            rest: bytes,
            fuel: bytes.len().saturating_mul(64).saturating_add(schema.types.len() + (1 << 16)),
        }
    }

    /// Empties `tape`, and reads a record onto it. It looks no further than the last of the `wanted` fields.
    pub fn record(&mut self, wanted: &Wanted, tape: &mut Tape) -> Result<()> {
        tape.start(Syntax::Typed);
        let (Type::Record(listed, _), Wanted::Only(names)) = (&self.types[0], wanted) else {
            return self.value(0, Span::EMPTY, 0, tape);
        };
        let mut left = names.len();
        tape.push(Kind::Record, Span::EMPTY, Span::EMPTY);
        for field in listed {
            if left == 0 {
                break;
            } else if wanted.has(field.name.as_bytes()) {
                self.value(field.of, tape.add_text(field.name.as_bytes()), 1, tape)?;
                left -= 1;
            } else {
                self.skip(field.of, 1)?;
            }
        }
        tape.close(0);
        Ok(())
    }

    pub fn skip_record(&mut self) -> Result<()> {
        // A record may have any number of fields that take no bytes, but no more than its schema lists.
        self.fuel = self.fuel.saturating_add(self.types.len());
        self.skip(0, 0)
    }

    /// Allows for a record's values to be passed once more at each level, as when they are put in another order.
    pub(super) fn with_repeats(self) -> Self {
        Self { fuel: self.fuel.saturating_mul(2 * MAX_DEPTH), ..self }
    }

    #[inline]
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| broken("a value runs past the end of its block"))
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| std::array::from_fn(|at| bytes[at]))
    }

    #[inline(always)]
    fn long(&mut self) -> Result<i64> {
        read_long(|| Ok(self.take(1)?[0]))
    }

    #[inline]
    pub(super) fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.long()?;
        self.take(len.try_into().unwrap_or(usize::MAX))
    }

    #[inline]
    pub(super) fn text(&mut self) -> Result<&'a [u8]> {
        Some(self.bytes()?).filter(|text| is_utf8(text)).ok_or_else(|| broken("a string is not UTF-8"))
    }

    #[inline]
    pub(super) fn choose<T>(&mut self, choices: &'a [T]) -> Result<&'a T> {
        let choice = usize::try_from(self.long()?).ok().and_then(|place| choices.get(place));
        choice.ok_or_else(|| broken("the index of a union or an enum is out of range"))
    }

    /// The type of the next value, which is never a union.
    #[inline(always)]
    pub(super) fn enter(&mut self, mut of: usize, depth: usize) -> Result<usize> {
        self.fuel = self.fuel.checked_sub(1).ok_or_else(|| broken("it claims far more values than it has bytes"))?;
        while let Type::Union(branches) = &self.types[of] {
            of = *self.choose(branches)?;
        }
        if depth > MAX_DEPTH { Err(too_deep()) } else { Ok(of) }
    }

    /// The number of items in the next block of an array or a map. It is 0 after the last.
    #[inline]
    pub(super) fn block_count(&mut self) -> Result<u64> {
        let count = self.long()?;
        // After a negative count comes the block's size in bytes.
        if count < 0 {
            self.long()?;
        }
        Ok(count.unsigned_abs())
    }

    /// Calls `item` for each item of an array or a map.
    fn items(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while let count @ 1.. = self.block_count()? {
            (0..count).try_for_each(|_| item(self))?;
        }
        Ok(())
    }

    pub(super) fn skip(&mut self, of: usize, depth: usize) -> Result<()> {
        match &self.types[self.enter(of, depth)?] {
            Type::Null | Type::Union(_) => Ok(()),
            Type::Boolean => self.take(1).map(drop),
            Type::Int(_) | Type::Long(_) => self.long().map(drop),
            Type::Float => self.take(4).map(drop),
            Type::Double => self.take(8).map(drop),
            Type::String | Type::Bytes(_) => self.bytes().map(drop),
            Type::Fixed(size, _) => self.take(*size).map(drop),
            Type::Enum(symbols) => self.choose(symbols).map(drop),
            Type::Array(of) => self.items(|decoder| decoder.skip(*of, depth + 1)),
            Type::Map(of) => self.items(|decoder| decoder.bytes().and_then(|_| decoder.skip(*of, depth + 1))),
            Type::Record(fields, _) => fields.iter().try_for_each(|field| self.skip(field.of, depth + 1)),
        }
    }

    pub(super) fn value(&mut self, of: usize, name: Span, depth: usize, tape: &mut Tape) -> Result<()> {
        let at = tape.entries.len();
        match &self.types[self.enter(of, depth)?] {
            Type::Array(of) => {
                tape.push(Kind::Array, name, Span::EMPTY);
                self.items(|decoder| decoder.value(*of, Span::EMPTY, depth + 1, tape))?;
            }
            Type::Map(of) => {
                tape.push(Kind::Record, name, Span::EMPTY);
                self.items(|decoder| {
                    let key = tape.add_text(decoder.text()?);
                    decoder.value(*of, key, depth + 1, tape)
                })?;
            }
            Type::Record(listed, _) => {
                tape.push(Kind::Record, name, Span::EMPTY);
                for field in listed {
                    self.value(field.of, tape.add_text(field.name.as_bytes()), depth + 1, tape)?;
                }
            }
            scalar => return self.scalar(scalar, name, tape),
        }
        tape.close(at);
        Ok(())
    }

    fn scalar(&mut self, of: &'a Type, name: Span, tape: &mut Tape) -> Result<()> {
        match of {
            Type::Boolean => tape.push_text(Kind::Bool, name, if self.take(1)?[0] != 0 { b"true" } else { b"false" }),
            Type::Int(Logical::None) | Type::Long(Logical::None) => {
                tape.push_text(Kind::Number, name, itoa::Buffer::new().format(self.long()?).as_bytes());
            }
            Type::Int(logical) | Type::Long(logical) => tape.push_value(name, &logical.read_integer(self.long()?)),
            Type::Float => push_float(f32::from_le_bytes(self.array()?), name, tape),
            Type::Double => push_float(f64::from_le_bytes(self.array()?), name, tape),
            Type::String => tape.push_text(Kind::Text, name, self.text()?),
            Type::Bytes(logical) => tape.push_value(name, &logical.read_bytes(&Vec::from(self.bytes()?))),
            Type::Fixed(size, logical) => tape.push_value(name, &logical.read_bytes(&Vec::from(self.take(*size)?))),
            Type::Enum(symbols) => tape.push_text(Kind::Text, name, self.choose(symbols)?.as_bytes()),
            _ => _ = tape.push(Kind::Null, name, Span::EMPTY),
        }
        Ok(())
    }
}
