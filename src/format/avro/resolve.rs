//! The specification's schema resolution: takes a record from the bytes of its own schema to those of another.
//!
//! A value keeps its branch of a union, and bytes and strings turn into each other as UTF-8. Where the specification
//! has no rule, as from a long to a string or from milliseconds to microseconds, the value is fitted as one from any
//! other format is, so it is either kept whole or refused.

use smallvec::{SmallVec, smallvec};

use super::decode::Decoder;
use super::encode::{Encoder, Misfit, write_bytes, write_long};
use super::logical::Logical;
use super::schema::{Field, Schema, Type};
use crate::value::tape::{Span, Tape};

pub(super) struct Resolver<'a> {
    /// The schema that the record was written in.
    pub own: &'a Schema,
    pub decoder: Decoder<'a>,
    pub encoder: Encoder<'a>,
}

impl<'a> Resolver<'a> {
    /// Takes the next value from the type `declared` of its own schema to the type `target` of the other.
    pub fn value(&mut self, declared: usize, mut target: usize, depth: usize) -> Result<(), Misfit> {
        let (before, targets) = (self.decoder.rest, &self.encoder.schema.types);
        let own = self.decoder.enter(declared, depth)?;
        if let Type::Union(branches) = &targets[target]
            && let Some(place) = self.branch(declared, own, branches)?
        {
            write_long(place as i64, self.encoder.out);
            target = branches[place];
        }
        let stored = self.decoder.rest;
        match (&self.own.types[own], &targets[target]) {
            (Type::Record(fields, _), Type::Record(listed, places)) => {
                return self.record(fields, (listed, places), depth);
            }
            (&Type::Array(own), &Type::Array(target)) => return self.items(own, target, false, depth),
            (&Type::Map(own), &Type::Map(target)) => return self.items(own, target, true, depth),
            (Type::Float, Type::Double) => {
                self.encoder.out.extend(f64::from(f32::from_le_bytes(self.decoder.array()?)).to_le_bytes());
                return Ok(());
            }
            (Type::Bytes(Logical::None), Type::String) => {
                let text = str::from_utf8(self.decoder.bytes()?)
                    .map_err(|_| Misfit::new("is bytes that are not UTF-8, and should be a string"))?;
                write_bytes(text.as_bytes(), self.encoder.out);
                return Ok(());
            }
            (Type::Enum(own), Type::Enum(symbols)) => {
                let (symbol, default) =
                    (self.decoder.choose(own)?, self.encoder.schema.named[&target].default.as_ref());
                let place = |symbol| symbols.iter().position(|known| known == symbol);
                if let Some(place) = place(symbol).or_else(|| place(default?)) {
                    write_long(place as i64, self.encoder.out);
                    return Ok(());
                }
            }
            (from, to) if has_same_bytes(from, to) => {
                self.decoder.skip(own, depth)?;
                self.encoder.out.extend_from_slice(&stored[..stored.len() - self.decoder.rest.len()]);
                return Ok(());
            }
            _ => {}
        }
        let mut tape = Tape::default();
        self.decoder.rest = before;
        self.decoder.value(declared, Span::EMPTY, depth, &mut tape)?;
        self.encoder.value(target, tape.root(), depth)
    }

    /// The branch of the other schema's union that stands for the type `own`.
    fn branch(&self, declared: usize, own: usize, branches: &[usize]) -> Result<Option<usize>, Misfit> {
        let (from, other) = (&self.own.types[own], self.encoder.schema);
        let is_same_kind = |kind: &Type| std::mem::discriminant(kind) == std::mem::discriminant(from);
        let Some(named) = self.own.named.get(&own) else {
            let rank = |place: &usize| match (from, &other.types[branches[*place]]) {
                (_, to) if is_same_kind(to) => Some(0),
                (Type::Int(_), Type::Long(_)) | (Type::Float, Type::Double) => Some(1),
                (Type::String, Type::Bytes(Logical::None)) | (Type::Bytes(Logical::None), Type::String) => Some(1),
                _ => None,
            };
            return Ok((0..branches.len()).filter(|place| rank(place).is_some()).min_by_key(rank));
        };
        let alike: SmallVec<[_; 8]> =
            (0..branches.len()).filter(|&place| is_same_kind(&other.types[branches[place]])).collect();
        let name_at = |place: &&usize| &other.named[&branches[**place]];
        let by_name = alike.iter().find(|place| name_at(place).full == named.full);
        let by_name = by_name.or_else(|| alike.iter().find(|place| name_at(place).answers_to(&named.full)));
        // A name matters only where it tells one branch from another.
        let is_alone = match &self.own.types[declared] {
            Type::Union(own) => own.iter().filter(|&&branch| is_same_kind(&self.own.types[branch])).count() == 1,
            _ => true,
        };
        match (by_name, &alike[..]) {
            (Some(&place), _) => Ok(Some(place)),
            (None, [] | [_]) if is_alone => Ok(alike.first().copied()),
            _ => Err(Misfit::new(format!("is a {}, and the schema's union has no type of that name", named.full))),
        }
    }

    fn items(&mut self, own: usize, target: usize, is_map: bool, depth: usize) -> Result<(), Misfit> {
        let mut place = 0;
        loop {
            let count = self.decoder.block_count()?;
            write_long(count as i64, self.encoder.out);
            if count == 0 {
                return Ok(());
            }
            for _ in 0..count {
                let key = if is_map { Some(self.decoder.text()?) } else { None };
                if let Some(key) = key {
                    write_bytes(key, self.encoder.out);
                }
                let step =
                    || key.map_or_else(|| format!("[{place}]"), |key| format!("/{}", String::from_utf8_lossy(key)));
                self.value(own, target, depth + 1).map_err(|misfit| misfit.within(step()))?;
                place += 1;
            }
        }
    }

    fn record(
        &mut self,
        fields: &'a [Field],
        (listed, places): (&[Field], &foldhash::HashMap<Vec<u8>, usize>),
        depth: usize,
    ) -> Result<(), Misfit> {
        // For each field of the other schema, the type of the stored one and the bytes from its start.
        let mut stored: SmallVec<[_; 32]> = smallvec![None; listed.len()];
        for field in fields {
            let start = self.decoder.rest;
            let own = self.decoder.enter(field.of, depth + 1)?;
            self.decoder.skip(own, depth + 1)?;
            let problem = match places.get(field.name.as_bytes()) {
                Some(&place) if stored[place].replace((field.of, start)).is_some() => Misfit::twice(),
                None if self.own.types[own] != Type::Null && !self.encoder.drops_unknown => Misfit::unknown(),
                _ => continue,
            };
            return Err(problem.within(format!("/{}", field.name)));
        }
        let end = self.decoder.rest;
        for (field, stored) in listed.iter().zip(stored) {
            let outcome = match stored {
                Some((own, start)) => {
                    self.decoder.rest = start;
                    self.value(own, field.of, depth + 1)
                }
                None => self.encoder.absent(field, depth + 1),
            };
            outcome.map_err(|misfit| misfit.within(format!("/{}", field.name)))?;
        }
        self.decoder.rest = end;
        Ok(())
    }
}

/// Whether a scalar of one type is stored as it would be in the other, and means the same.
fn has_same_bytes(from: &Type, to: &Type) -> bool {
    let agree = |from: &Logical, to: &Logical| from == to || *from == Logical::None || *to == Logical::None;
    match (from, to) {
        (Type::Int(from), Type::Int(to) | Type::Long(to)) | (Type::Long(from), Type::Long(to)) => agree(from, to),
        (Type::Bytes(from), Type::Bytes(to)) => agree(from, to),
        (Type::Fixed(size, from), Type::Fixed(other_size, to)) => size == other_size && agree(from, to),
        (Type::String, Type::Bytes(Logical::None)) => true,
        (Type::Null | Type::Boolean | Type::Float | Type::Double | Type::String, _) => from == to,
        _ => false,
    }
}
