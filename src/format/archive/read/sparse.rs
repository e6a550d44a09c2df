//! Sparse files in a tar, which stores only their stretches of data, and a map of where those belong.

use std::io::{Cursor, Seek, SeekFrom, Write};

use ::tar::{GnuExtSparseHeader, GnuHeader, GnuSparseHeader};
use bytes::Bytes;

use super::tar::{BLOCK, number};
use crate::content::Spool;
use crate::error::Result;

#[derive(Clone, Default)]
pub(super) struct Sparse {
    /// The file's size, holes included.
    pub size: Option<u64>,
    /// The offset and the length of each stretch.
    map: Vec<u64>,
    /// In version 1 of the PAX form, the map is the first lines of the data.
    is_map_in_data: bool,
    pub name: Option<Vec<u8>>,
}

impl Sparse {
    /// Takes a PAX record, by what its key has after `GNU.sparse.`.
    pub fn read_pax(&mut self, key: &[u8], value: &[u8]) -> Option<()> {
        match key {
            b"size" | b"realsize" => self.size = Some(number(value)?),
            b"name" => self.name = Some(value.into()),
            b"major" => self.is_map_in_data = number::<u8>(value).filter(|&major| major <= 1)? == 1,
            b"offset" | b"numbytes" => self.map.push(number(value)?),
            b"map" => self.map = value.split(|&byte| byte == b',').map(number).collect::<Option<_>>()?,
            _ => {}
        }
        Some(())
    }

    /// GNU's own form has its map in the header, and in the `blocks` after it.
    pub fn of_header(header: &GnuHeader, blocks: &[u8]) -> Option<Self> {
        let mut map = Vec::new();
        let mut add = |stretches: &[GnuSparseHeader]| {
            for stretch in stretches.iter().filter(|stretch| !stretch.is_empty()) {
                map.extend([stretch.offset().ok()?, stretch.length().ok()?]);
            }
            Some(())
        };
        add(&header.sparse)?;
        for block in blocks.as_chunks::<BLOCK>().0 {
            let mut more = GnuExtSparseHeader::new();
            *more.as_mut_bytes() = *block;
            add(more.sparse())?;
        }
        Some(Self { size: header.real_size().ok(), map, ..Self::default() })
    }

    /// The length of the blocks of that map, which `bytes` start with. `None` until they are all there.
    pub fn blocks_len(header: &GnuHeader, bytes: &[u8]) -> Option<usize> {
        const GOES_ON: usize = 504;
        let last = || bytes.as_chunks::<BLOCK>().0.iter().position(|block| block[GOES_ON] == 0);
        Some(if header.is_extended() { (last()? + 1) * BLOCK } else { 0 })
    }

    /// The file's bytes, unless the map does not fit the `stored` ones.
    pub fn expand(&self, stored: &[u8], mut spool: Spool) -> Result<Option<Bytes>> {
        let Some((size, stretches)) = self.size.zip(self.stretches(stored)) else { return Ok(None) };
        if size <= Spool::MOST_IN_MEMORY as u64 {
            let mut bytes = vec![0; size as usize];
            fill(&mut Cursor::new(&mut bytes[..]), stretches)?;
            return Ok(Some(bytes.into()));
        }
        let file = spool.file(None)?;
        file.set_len(size)?;
        fill(file, stretches)?;
        Ok(Some(spool.into_content()?.bytes))
    }

    fn stretches<'a>(&self, mut stored: &'a [u8]) -> Option<Vec<(u64, &'a [u8])>> {
        let mut map = self.map.clone();
        if self.is_map_in_data {
            let (mut lines, mut len) = (stored.split(|&byte| byte == b'\n'), 0);
            let mut next = || lines.next().inspect(|line| len += line.len() + 1).and_then(number::<u64>);
            map = (0..next()?.checked_mul(2)?).map(|_| next()).collect::<Option<_>>()?;
            stored = stored.get(len.next_multiple_of(BLOCK)..)?;
        }
        let (mut stretches, mut end) = (Vec::new(), 0);
        for stretch in map.chunks(2) {
            let &[offset, len] = stretch else { return None };
            end = offset.checked_add(len).filter(|&next| offset >= end && Some(next) <= self.size)?;
            stretches.push((offset, stored.split_off(..usize::try_from(len).ok()?)?));
        }
        stored.is_empty().then_some(stretches)
    }
}

fn fill(file: &mut (impl Write + Seek), stretches: Vec<(u64, &[u8])>) -> Result<()> {
    stretches.into_iter().try_for_each(|(offset, bytes)| {
        crate::interrupt::check()?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(file.write_all(bytes)?)
    })
}
