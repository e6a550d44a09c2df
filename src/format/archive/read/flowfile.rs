//! Reads the headers of FlowFile streams, and pairs the entries of FlowFile tars.

use super::sequence::{Record, Step};
use crate::attributes::Attributes;
use crate::error::{Error, Result};
use crate::format::archive::entry::{Entry, Member};
use crate::format::archive::flowfile;
use crate::format::archive::flowfile::{HeaderReader, LONGEST_HEADER, V1_ATTRIBUTES, V1_CONTENT};

fn entry_of(attributes: Attributes) -> Entry {
    let entry = Entry::from_attributes(&attributes, attributes.get(Attributes::FILENAME).unwrap_or_default(), true);
    Entry { packaged: Some(attributes), ..entry }
}

pub(super) struct StreamHeaders {
    magic: &'static [u8],
    reader: HeaderReader,
}

impl StreamHeaders {
    /// For records that each start with `magic`.
    pub fn new(magic: &'static [u8]) -> Self {
        Self { magic, reader: HeaderReader::default() }
    }

    /// Reads the header that `bytes` start with, at `offset`.
    pub fn step(&mut self, bytes: &[u8], offset: u64) -> Result<Step> {
        let header = match bytes[..bytes.len().min(LONGEST_HEADER)].strip_prefix(self.magic) {
            Some(header) => header,
            None if self.magic.starts_with(bytes) => return Ok(Step::NeedMore),
            None => return Err(Error::format(offset, "expected a FlowFile's signature, NiFiFF3")),
        };
        match self.reader.read(header) {
            Ok(size) => {
                let HeaderReader { len, attributes, .. } = std::mem::take(&mut self.reader);
                let header = self.magic.len() + len;
                let record = Record { entry: entry_of(attributes), header, size, padding: 0, sparse: None };
                Ok(Step::Record(Box::new(record)))
            }
            Err(needed) if needed <= LONGEST_HEADER - self.magic.len() => Ok(Step::NeedMore),
            Err(_) => Err(flowfile::too_long().at(offset)),
        }
    }
}

/// The attributes that wait for their content.
#[derive(Default)]
pub(super) struct Pairs(Option<Attributes>);

impl Pairs {
    /// Takes a member of the tar, and gives a FlowFile for every second one.
    pub fn push(&mut self, member: Member) -> Result<Option<Member>> {
        let expected = if self.is_open() { V1_CONTENT } else { V1_ATTRIBUTES };
        if member.entry.name != expected.as_bytes() {
            let problem = format!("expected {expected} in a FlowFile tar, not {:?}", member.entry.text());
            return Err(Error::format(member.offset, problem).with_hint("to read it as a plain tar, name that format"));
        }
        if let Some(attributes) = self.0.take() {
            return Ok(Some(Member { entry: entry_of(attributes), ..member }));
        }
        if member.body.len() > LONGEST_HEADER {
            return Err(flowfile::too_long().at(member.offset));
        }
        let unreadable = |problem| Error::format(member.offset, format!("{V1_ATTRIBUTES} is broken: {problem}"));
        self.0 = Some(flowfile::read_properties(&member.body).map_err(unreadable)?);
        Ok(None)
    }

    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }
}
