//! Opens a source: finds its format, decompresses it, and supplies the bytes that its reader asks for.

use std::io::{self, BufWriter, Cursor, Read, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Archive;
use super::sequence::Sequence;
use super::zip::ZipMembers;
use crate::content::decode::{Compression, ParallelDecompressor, Parallelism};
use crate::content::{Content, Label, Rereadable, Source, Spool};
use crate::error::{Error, ErrorKind, Result};
use crate::format::archive::ArchiveFormat;
use crate::format::archive::entry::{Kind, Member};
use crate::interrupt;
use crate::split::Tuning;
use crate::threads::thread_count;

const READ_SIZE: usize = 256 << 10;
const BATCH_LEN: usize = 4096;
const BATCH_BYTES: u64 = 32 << 20;
/// How much of a tar from a pipe is kept, for the hard links that may follow.
const MOST_KEPT: u64 = 1 << 30;

type Reader = Box<dyn Read + Send>;

/// The entries of a source, with hard links as their targets.
pub(in crate::format::archive) struct Members {
    options: Archive,
    pub label: Label,
    /// Known from the first batch on.
    pub format: ArchiveFormat,
    /// Empty unless the source is at hand.
    pub stored: Content,
    state: State,
}

enum State {
    Unopened(Option<Rereadable>, Option<Reader>),
    Zip(Box<ZipMembers>),
    Sequence(Box<Sequence>, Input),
}

/// Where a sequence's bytes come from.
struct Input {
    /// The source as it is stored, unless it is a pipe.
    stored: Option<Rereadable>,
    raw: SharedReader,
    /// What `raw` decodes to. Unused where the sequence has `stored` itself.
    reader: Reader,
    block: Vec<u8>,
    is_compressed: bool,
    decoded: u64,
}

/// The bytes before decompression. The decompressor owns one handle, and another gives their count and their copy.
#[derive(Clone)]
struct SharedReader {
    tee: Arc<Mutex<Tee>>,
    /// Outside the lock, which a read holds while it waits. It is only a count, so it is relaxed.
    len: Arc<AtomicU64>,
}

struct Tee {
    reader: Reader,
    copy: Option<Spool>,
}

impl SharedReader {
    fn lock(&self) -> MutexGuard<'_, Tee> {
        self.tee.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Read for SharedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let tee = &mut *self.lock();
        let len = tee.reader.read(buffer)?;
        let total = self.len.fetch_add(len as u64, Relaxed) + len as u64;
        // Few archives need the copy, so its failure is an error only at a hard link.
        tee.copy.take_if(|copy| total > MOST_KEPT || copy.write_all(&buffer[..len]).is_err());
        Ok(len)
    }
}

impl Members {
    pub fn new(options: Archive, source: Source) -> Self {
        let (stored, label) = (source.content().cloned().unwrap_or_default(), source.label().clone());
        let state = match Rereadable::in_place(&source) {
            None => State::Unopened(None, Some(source.into_reader().0)),
            in_place => State::Unopened(in_place, None),
        };
        let options = Archive { no_map: label.no_map, ..options };
        Self { options, label, format: ArchiveFormat::Tar, stored, state }
    }

    /// The number of bytes that have been read, after decompression.
    pub fn position(&self) -> u64 {
        match &self.state {
            State::Unopened(..) => 0,
            State::Zip(zip) => zip.offset,
            State::Sequence(sequence, _) => sequence.offset,
        }
    }

    /// Adds the next members to `members`, which is empty, up to any error. At the end it adds none.
    pub fn next_batch(&mut self, members: &mut Vec<Member>) -> Result<()> {
        let outcome = self.stored.clone().guarded(|| self.fill(members));
        if crate::content::check_mapped(&self.stored).is_err() {
            members.clear();
        }
        outcome.map_err(|error| self.label.add_path(error))
    }

    fn fill(&mut self, members: &mut Vec<Member>) -> Result<()> {
        interrupt::check()?;
        let (sequence, input) = match &mut self.state {
            State::Unopened(stored, reader) => {
                let input = Input::new(stored.take(), reader.take(), &self.options);
                self.state = self.open(input)?;
                return self.fill(members);
            }
            State::Zip(zip) => return zip.next_batch(members),
            State::Sequence(sequence, input) => (sequence, input),
        };
        let mut bytes = 0;
        while members.len() < BATCH_LEN && bytes < BATCH_BYTES {
            match sequence.next()? {
                Some(link) if matches!(link.entry.kind, Kind::HardLink(_)) => {
                    let tar = input.again(&link, &self.options)?;
                    **sequence = sequence.resolving_links(tar.clone());
                    *input = Input::new(Some(tar), None, &self.options);
                }
                Some(member) => {
                    bytes += member.body.len() as u64;
                    members.push(member);
                }
                // A read from a pipe may wait, so the members that are complete are given out first.
                None if sequence.has_all_input() || (input.stored.is_none() && !members.is_empty()) => break,
                None => {
                    let awaited = sequence.awaited();
                    if input.stored.is_some() || self.options.max_decoded.is_some() {
                        awaited.iter().try_for_each(|entry| input.allow(entry.end, entry.start, &self.options))?;
                    }
                    match input.read(&self.options)? {
                        [] => sequence.finish(),
                        block => sequence.feed(block),
                    }
                }
            }
        }
        Ok(())
    }

    fn open(&mut self, mut input: Input) -> Result<State> {
        let mut head = input.read_head()?;
        let attributes = &self.label.attributes;
        if ArchiveFormat::detect(&head, &Default::default()).is_none() && Compression::of(&head).is_some() {
            input.reader = Box::new(Cursor::new(head).chain(input.raw.clone()));
            input = input.decompressing(&self.options);
            head = input.read_head()?;
        }
        self.format = self.options.format_of(&head, attributes)?;
        if self.format != ArchiveFormat::Tar {
            input.raw.lock().copy = None;
        }
        let whole = input.stored.clone().filter(|_| !input.is_compressed);
        input.reader = Box::new(Cursor::new(head).chain(input.reader));
        Ok(match (self.format, whole) {
            (ArchiveFormat::Zip, whole) => {
                let zip = whole.map_or_else(|| input.read_to_end(&self.options), Ok)?;
                State::Zip(Box::new(ZipMembers::open(zip, &self.options)?))
            }
            (format, Some(Rereadable::Content(whole))) => {
                State::Sequence(Box::new(Sequence::over(format, &self.options, whole)), input)
            }
            (format, _) => State::Sequence(Box::new(Sequence::fed(format, &self.options, true)), input),
        })
    }
}

impl Input {
    fn new(stored: Option<Rereadable>, pipe: Option<Reader>, options: &Archive) -> Self {
        let copy = pipe.is_some().then(|| options.spool());
        let reader = pipe.or_else(|| Some(stored.as_ref()?.source().into_reader().0)).expect("one of the two is given");
        let raw = SharedReader { tee: Arc::new(Mutex::new(Tee { reader, copy })), len: Arc::default() };
        Self { stored, reader: Box::new(raw.clone()), raw, block: Vec::new(), is_compressed: false, decoded: 0 }
    }

    fn decompressing(self, options: &Archive) -> Self {
        let (threads, chunk) = (thread_count(options.threads), Tuning::default().chunk as usize);
        let settings = Parallelism { threads, chunk, is_pipe: self.stored.is_none() };
        Self { reader: Box::new(ParallelDecompressor::new(self.reader, settings)), is_compressed: true, ..self }
    }

    fn read_head(&mut self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        for len in ArchiveFormat::HEADS {
            if !ArchiveFormat::can_detect_from(&head) {
                self.reader.by_ref().take((len - head.len()) as u64).read_to_end(&mut head)?;
            }
        }
        Ok(head)
    }

    fn allow(&self, decoded: u64, offset: u64, options: &Archive) -> Result<()> {
        let stored = self.stored.as_ref().map_or_else(|| self.raw.len.load(Relaxed), Rereadable::len);
        options.allow_decoded(if self.is_compressed { decoded } else { 0 }, stored, offset)
    }

    /// The next decoded bytes, and none at the end.
    fn read(&mut self, options: &Archive) -> Result<&[u8]> {
        self.block.resize(READ_SIZE, 0);
        let len = loop {
            interrupt::check()?;
            match self.reader.read(&mut self.block) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => break read?,
            }
        };
        self.allow(self.decoded + len as u64, self.decoded, options)?;
        self.decoded += len as u64;
        Ok(&self.block[..len])
    }

    fn read_to_end(&mut self, options: &Archive) -> Result<Rereadable> {
        let mut spool = options.spool();
        while let block @ [_, ..] = self.read(options)? {
            spool.write_all(block)?;
        }
        spool.into_rereadable()
    }

    /// The whole tar from its start, decompressed. `link` needs it, since its target's bytes have gone by.
    fn again(&mut self, link: &Member, options: &Archive) -> Result<Rereadable> {
        let stored = match &self.stored {
            Some(stored) => stored.clone(),
            None => {
                let mut tee = self.raw.lock();
                let mut copy = BufWriter::with_capacity(READ_SIZE, tee.copy.take().ok_or_else(|| link_too_late(link))?);
                io::copy(&mut tee.reader, &mut copy)?;
                copy.into_inner().map_err(io::Error::from)?.into_rereadable()?
            }
        };
        if !self.is_compressed {
            return Ok(stored);
        }
        Self::new(Some(stored), None, options).decompressing(options).read_to_end(options)
    }
}

pub(super) fn link_too_late(link: &Member) -> Error {
    let problem = format!("{:?} is a hard link, and its target has passed", link.entry.text());
    Error::new(ErrorKind::Unsupported, problem).at(link.offset).with_hint("save the archive to a file, and split that")
}
