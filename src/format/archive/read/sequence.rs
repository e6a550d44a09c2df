//! Finds the members of the formats that are read from front to back, in content at hand or in bytes that are fed.

use std::io::Write;
use std::ops::Range;

use bytes::{Buf, Bytes, BytesMut};

use super::Archive;
use super::filter::Filter;
use super::flowfile::{Pairs, StreamHeaders};
use super::links::Targets;
use super::sparse::Sparse;
use super::tar::TarHeaders;
use super::windows::Windows;
use crate::content::{Content, Rereadable, Spool};
use crate::error::{Error, ErrorKind, Result};
use crate::format::archive::ArchiveFormat;
use crate::format::archive::entry::{Entry, Member};
use crate::format::archive::flowfile::V3_MAGIC;

/// What a header reader found at the start of the bytes.
pub(super) enum Step {
    NeedMore,
    /// This many bytes hold no entry.
    Skip(u64),
    Record(Box<Record>),
}

/// An entry, and the lengths of what the archive has for it.
pub(super) struct Record {
    pub entry: Entry,
    pub header: usize,
    pub size: u64,
    pub padding: u64,
    pub sparse: Option<Sparse>,
}

enum Headers {
    Tar(Box<TarHeaders>, Option<Pairs>),
    Stream(StreamHeaders),
}

enum Input {
    Whole(Windows),
    /// The bytes from `offset` on.
    Fed(BytesMut),
}

pub(super) struct Sequence {
    options: Archive,
    filter: Filter,
    headers: Headers,
    input: Input,
    has_all_input: bool,
    may_spool: bool,
    pub offset: u64,
    to_skip: u64,
    /// The entry whose bytes are awaited, where they start, and those that have arrived if they are many.
    open: Option<(Box<Record>, u64, Option<Spool>)>,
    /// Set by [`resolving_links`](Self::resolving_links).
    targets: Option<Targets>,
    /// Entries before this have been given already.
    given: u64,
    /// The sizes of the sparse files so far.
    expanded: u64,
}

impl Sequence {
    pub fn fed(format: ArchiveFormat, options: &Archive, may_spool: bool) -> Self {
        let headers = match format {
            ArchiveFormat::FlowFileV3 => Headers::Stream(StreamHeaders::new(V3_MAGIC)),
            ArchiveFormat::FlowFileV2 => Headers::Stream(StreamHeaders::new(b"")),
            _ => Headers::Tar(Box::default(), format.is_flowfile().then(Pairs::default)),
        };
        Self {
            options: options.clone(),
            filter: Filter::new(options),
            headers,
            input: Input::Fed(BytesMut::new()),
            has_all_input: false,
            may_spool,
            offset: 0,
            to_skip: 0,
            open: None,
            targets: None,
            given: 0,
            expanded: 0,
        }
    }

    pub fn over(format: ArchiveFormat, options: &Archive, content: Content) -> Self {
        Self { input: Input::Whole(Windows::new(content)), has_all_input: true, ..Self::fed(format, options, true) }
    }

    /// Reads a tar again, and goes on from the hard link that has just been given. Links then come with their targets'
    /// bytes. Unless `tar` is at hand, it must be fed again from its start.
    pub fn resolving_links(&self, tar: Rereadable) -> Self {
        let again = match &tar {
            Rereadable::Content(content) => Self::over(ArchiveFormat::Tar, &self.options, content.clone()),
            Rereadable::File(..) => Self::fed(ArchiveFormat::Tar, &self.options, true),
        };
        Self { targets: Some(Targets::new(tar)), given: self.offset, expanded: self.expanded, ..again }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        if let Input::Fed(buffer) = &mut self.input {
            buffer.extend_from_slice(bytes);
        }
    }

    pub fn finish(&mut self) {
        self.has_all_input = true;
    }

    pub fn has_all_input(&self) -> bool {
        self.has_all_input
    }

    /// The end of the entry whose bytes are awaited, and its start.
    pub fn awaited(&self) -> Option<Range<u64>> {
        self.open.as_ref().map(|(record, start, _)| *start..start.saturating_add(record.size))
    }

    /// The next member that the filter selects. `None` asks for more input or, with all of it, is the end.
    pub fn next(&mut self) -> Result<Option<Member>> {
        loop {
            let Some(member) = self.next_in_file()? else {
                return if self.has_all_input { self.check_end().map(|()| None) } else { Ok(None) };
            };
            let Headers::Tar(_, Some(pairs)) = &mut self.headers else { return Ok(Some(member)) };
            if let Some(member) = pairs.push(member)?.filter(|member| self.filter.selects(&member.entry)) {
                return Ok(Some(member));
            }
        }
    }

    fn next_in_file(&mut self) -> Result<Option<Member>> {
        loop {
            if self.open.is_some() {
                return self.take_body();
            }
            let skipped = self.to_skip.min(self.input.rest(self.offset).len() as u64);
            self.advance(skipped as usize);
            self.to_skip -= skipped;
            let rest = self.input.rest(self.offset);
            let step = match &mut self.headers {
                _ if rest.is_empty() => Step::NeedMore,
                Headers::Tar(headers, _) => headers.step(rest, self.offset, &self.options)?,
                Headers::Stream(headers) => headers.step(rest, self.offset)?,
            };
            let record = match step {
                Step::NeedMore => return Ok(None),
                Step::Skip(len) => {
                    self.to_skip = len;
                    continue;
                }
                Step::Record(record) => record,
            };
            self.advance(record.header);
            let is_paired = matches!(self.headers, Headers::Tar(_, Some(_)));
            let is_selected = is_paired || self.filter.selects(&record.entry);
            if let Some(targets) = &mut self.targets
                && let Some((member, sparse)) = targets.push(&record, self.offset, is_selected, &self.options)?
            {
                return self.expand(member, sparse.as_deref()).map(Some);
            }
            if is_selected && self.offset >= self.given {
                let is_fed = matches!(self.input, Input::Fed(_));
                let is_large = self.may_spool && is_fed && record.size > Spool::MOST_IN_MEMORY as u64;
                self.open = Some((record, self.offset, is_large.then(|| self.options.spool())));
            } else {
                self.to_skip = record.size.saturating_add(record.padding);
            }
        }
    }

    /// Fills the holes of a sparse file, which counts as inflating it.
    fn expand(&mut self, member: Member, sparse: Option<&Sparse>) -> Result<Member> {
        let Some(sparse) = sparse else { return Ok(member) };
        let error = |kind, problem| Error::new(kind, format!("{:?} {problem}", member.entry.text())).at(member.offset);
        let size = sparse.size.unwrap_or(0);
        self.expanded = self.expanded.saturating_add(size);
        self.options.allow_decoded(self.expanded, self.offset, member.offset)?;
        if size > Spool::MOST_IN_MEMORY as u64 && !self.may_spool {
            return Err(error(ErrorKind::Unsupported, "is a sparse file over 64 MiB").with_hint("use stream or split"));
        }
        let body = sparse
            .expand(&member.body, self.options.spool())?
            .ok_or_else(|| error(ErrorKind::Format, "has a bad sparse map"))?;
        Ok(Member { body, ..member })
    }

    fn take_body(&mut self) -> Result<Option<Member>> {
        let Some((record, start, mut spool)) = self.open.take() else { return Ok(None) };
        let rest = self.input.rest(self.offset);
        let missing = record.size - (self.offset - start);
        let arrived = missing.min(rest.len() as u64) as usize;
        if let Some(spool) = &mut spool {
            spool.write_all(&rest[..arrived])?;
            self.advance(arrived);
        }
        if (arrived as u64) < missing {
            self.open = Some((record, start, spool));
            return Ok(None);
        }
        let body = match (spool, &mut self.input) {
            (Some(spool), _) => spool.into_content()?.bytes,
            (None, Input::Whole(windows)) => windows.slice(start as usize..start as usize + arrived),
            (None, Input::Fed(buffer)) => buffer.split_to(arrived).freeze(),
        };
        (self.offset, self.to_skip) = (start + record.size, record.padding);
        self.expand(Member { entry: record.entry, body, offset: start }, record.sparse.as_ref()).map(Some)
    }

    fn advance(&mut self, len: usize) {
        self.offset += len as u64;
        match &mut self.input {
            Input::Whole(windows) => windows.reach(self.offset as usize),
            Input::Fed(buffer) => buffer.advance(len),
        }
    }

    fn check_end(&self) -> Result<()> {
        let rest = self.input.rest(self.offset);
        let end = self.offset + rest.len() as u64;
        let is_whole = match &self.headers {
            Headers::Tar(headers, pairs) => headers.may_end(rest) && !pairs.as_ref().is_some_and(Pairs::is_open),
            Headers::Stream(_) => rest.is_empty() && end > 0,
        };
        match &self.open {
            Some((record, ..)) => {
                Err(Error::format(end, format!("the archive is cut off in {:?}", record.entry.text())))
            }
            None if is_whole && self.to_skip == 0 => self.filter.check_matched(),
            None => Err(Error::format(end, "the archive is cut off")),
        }
    }
}

impl Input {
    fn rest(&self, offset: u64) -> &[u8] {
        match self {
            Self::Whole(windows) => &windows.content[offset as usize..],
            Self::Fed(buffer) => buffer,
        }
    }
}

/// The folders and symbolic links in a fragment's gap, which is a tar without its end marker.
pub(in crate::format::archive) fn entries_in_gap(gap: &Bytes) -> Result<Vec<Member>> {
    if gap.is_empty() {
        return Ok(Vec::new());
    }
    let mut sequence = Sequence::over(ArchiveFormat::Tar, &Archive::new(), [gap, &[0; 512][..]].concat().into());
    std::iter::from_fn(|| sequence.next().transpose()).collect()
}
