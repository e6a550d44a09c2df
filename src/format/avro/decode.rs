//! Avro's binary encoding to values.

use super::schema::{Schema, Type};
use crate::error::{Error, Result};
use crate::value::{Fields, MAX_DEPTH, Value, Wanted, bad_record, too_deep};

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

/// JSON has no number for what is not finite, so those are text.
fn fraction(number: impl zmij::Float) -> Value<'static> {
    match zmij::Buffer::new().format(number) {
        "NaN" => Value::text_of("NaN"),
        "inf" => Value::text_of("Infinity"),
        "-inf" => Value::text_of("-Infinity"),
        text => Value::Number(text.to_owned().into()),
    }
}

impl<'a> Decoder<'a> {
    pub fn new(schema: &'a Schema, bytes: &'a [u8]) -> Self {
        Self { types: &schema.types, rest: bytes, fuel: bytes.len().saturating_mul(64).saturating_add(1 << 16) }
    }

    /// Reads a record. It adds the `wanted` fields to `fields`, and looks no further than the last.
    pub fn record(&mut self, wanted: &Wanted, mut fields: Fields<'a>) -> Result<Value<'a>> {
        let Type::Record(listed, _) = &self.types[0] else { return self.value(0, 0) };
        for field in listed {
            if matches!(wanted, Wanted::Only(names) if fields.len() == names.len()) {
                break;
            } else if wanted.has(&field.name) {
                fields.push((field.name.as_str().into(), self.value(field.of, 1)?));
            } else {
                self.skip(field.of, 1)?;
            }
        }
        Ok(Value::Record(fields))
    }

    pub fn skip_record(&mut self) -> Result<()> {
        self.skip(0, 0)
    }

    #[inline]
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| broken("a value runs past the end of its block"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| std::array::from_fn(|at| bytes[at]))
    }

    #[inline(always)]
    fn long(&mut self) -> Result<i64> {
        read_long(|| Ok(self.take(1)?[0]))
    }

    #[inline]
    fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.long()?;
        self.take(len.try_into().unwrap_or(usize::MAX))
    }

    fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| broken("a string is not UTF-8"))
    }

    #[inline]
    fn choose<T>(&mut self, choices: &'a [T]) -> Result<&'a T> {
        let choice = usize::try_from(self.long()?).ok().and_then(|place| choices.get(place));
        choice.ok_or_else(|| broken("the index of a union or an enum is out of range"))
    }

    /// The type of the next value, which is never a union.
    #[inline(always)]
    fn enter(&mut self, of: usize, depth: usize) -> Result<&'a Type> {
        self.fuel = self.fuel.checked_sub(1).ok_or_else(|| broken("it claims far more values than it has bytes"))?;
        let mut of = &self.types[of];
        while let Type::Union(branches) = of {
            of = &self.types[*self.choose(branches)?];
        }
        if depth > MAX_DEPTH { Err(too_deep()) } else { Ok(of) }
    }

    /// Calls `item` for each item of an array or a map.
    fn items(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            let count = self.long()?;
            match count {
                0 => return Ok(()),
                // The size in bytes follows.
                ..0 => _ = self.long()?,
                _ => {}
            }
            (0..count.unsigned_abs()).try_for_each(|_| item(self))?;
        }
    }

    fn skip(&mut self, of: usize, depth: usize) -> Result<()> {
        match self.enter(of, depth)? {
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

    fn value(&mut self, of: usize, depth: usize) -> Result<Value<'a>> {
        match self.enter(of, depth)? {
            Type::Array(of) => {
                let mut items = Vec::new();
                self.items(|decoder| decoder.value(*of, depth + 1).map(|item| items.push(item)))?;
                Ok(Value::Array(items))
            }
            Type::Map(of) => {
                let mut entries = Vec::new();
                self.items(|decoder| {
                    entries.push((decoder.text()?.into(), decoder.value(*of, depth + 1)?));
                    Ok(())
                })?;
                Ok(Value::Record(entries))
            }
            Type::Record(listed, _) => {
                let mut fields = Vec::with_capacity(listed.len());
                for field in listed {
                    fields.push((field.name.as_str().into(), self.value(field.of, depth + 1)?));
                }
                Ok(Value::Record(fields))
            }
            scalar => self.scalar(scalar),
        }
    }

    fn scalar(&mut self, of: &'a Type) -> Result<Value<'a>> {
        Ok(match of {
            Type::Boolean => Value::Bool(self.take(1)?[0] != 0),
            Type::Int(logical) | Type::Long(logical) => logical.read_integer(self.long()?),
            Type::Float => fraction(f32::from_le_bytes(self.array()?)),
            Type::Double => fraction(f64::from_le_bytes(self.array()?)),
            Type::String => Value::text_of(self.text()?),
            Type::Bytes(logical) => logical.read_bytes(self.bytes()?),
            Type::Fixed(size, logical) => logical.read_bytes(self.take(*size)?),
            Type::Enum(symbols) => Value::text_of(self.choose(symbols)?.as_str()),
            _ => Value::Null,
        })
    }
}
