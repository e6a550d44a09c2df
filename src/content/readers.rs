//! Content, files and pipes as readers. They notice a file that changes, and can be interrupted.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::process;
use std::sync::Arc;

use super::Content;
use super::snapshot::{SAMPLE_LEN, Snapshot, hash_samples};
use super::source::SMALLEST_MAPPED;
use crate::error::{Error, ErrorKind};

/// How much of a mapping is read before its pages are given back.
const RELEASE_STEP: usize = 2 << 20;

/// Passes content once, in flat memory.
pub(crate) struct ContentReader {
    content: Content,
    position: usize,
    /// The pages before this have been given back.
    released: usize,
}

impl Content {
    pub(crate) fn reader(&self) -> ContentReader {
        ContentReader { content: self.clone(), position: 0, released: 0 }
    }
}

impl Read for ContentReader {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        self.content.check_length()?;
        let len = (&self.content[self.position..]).read(output)?;
        if len == 0 { self.content.check() } else { self.content.check_length() }?;
        self.position += len;
        if self.position - self.released >= RELEASE_STEP {
            drop(self.content.passing(self.released..self.position));
            self.released = self.position;
        }
        Ok(len)
    }
}

/// Reads a file by position, so that clones and forked processes do not move each other's place. If the file has been
/// truncated or rewritten meanwhile, its end is an error.
#[derive(Clone)]
pub(crate) struct RegularFile {
    file: Arc<File>,
    position: u64,
    /// Where reading stops, even if the file goes on.
    end: u64,
    snapshot: Snapshot,
}

impl RegularFile {
    pub(super) fn new(file: File, metadata: &Metadata, position: u64) -> Self {
        let samples = (metadata.len() >= SMALLEST_MAPPED).then(|| samples(&file, metadata.len()));
        Self { file: Arc::new(file), position, end: u64::MAX, snapshot: Snapshot::new(metadata, samples) }
    }

    /// The bytes that are left to read, by the size that the file had when it was opened. Files in `/proc` claim none.
    pub fn len(&self) -> u64 {
        self.snapshot.len.min(self.end).saturating_sub(self.position)
    }

    /// A range of the bytes that are left.
    pub(super) fn part(&self, range: Range<u64>) -> Self {
        let [position, end] = [range.start, range.end].map(|offset| self.position.saturating_add(offset));
        Self { position, end, ..self.clone() }
    }

    /// Leaves out whatever is appended to the file after it was opened.
    pub(super) fn without_appended(self) -> Self {
        Self { end: self.snapshot.len, ..self }
    }
}

impl Read for RegularFile {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let room = self.end.saturating_sub(self.position).min(output.len() as u64) as usize;
        let len = read_at(&self.file, &mut output[..room], self.position)?;
        self.position += len as u64;
        if len == 0 {
            self.snapshot.check(|| self.file.metadata().ok(), || samples(&self.file, self.snapshot.len))?;
        }
        if len == 0 && self.position >= self.snapshot.len {
            // The next program that reads the same standard input expects it to be used up.
            let _ = (&*self.file).seek(SeekFrom::Start(self.position));
        }
        Ok(len)
    }
}

fn samples(file: &File, len: u64) -> u64 {
    let mut buffer = [0; SAMPLE_LEN];
    hash_samples(len, |range, hasher| {
        // If this read fails, so will the one that needs the bytes.
        let len = read_at(file, &mut buffer[..(range.end - range.start) as usize], range.start).unwrap_or(0);
        hasher.write(&buffer[..len]);
    })
}

fn read_at(file: &File, output: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, output, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, output, offset);
}

/// Ties a reader to the process that first reads it. A forked child shares its parent's pipes and file offsets, so
/// whatever the child read would be missing from the parent's stream, which would then end early with no error.
#[derive(Debug, Default)]
pub struct ForkGuard(Option<u32>);

impl ForkGuard {
    /// Call this before each read.
    ///
    /// # Errors
    /// If an earlier call was made in another process.
    pub fn check(&mut self) -> Result<(), Error> {
        let current = process::id();
        if *self.0.get_or_insert(current) == current {
            return Ok(());
        }
        let error = Error::new(ErrorKind::Unsupported, "a stream that has begun cannot go on in a forked process");
        Err(error.with_hint("open the source in the process that reads it"))
    }
}

/// A reader behind a [`ForkGuard`].
pub(super) struct OneProcess<R>(pub R, pub ForkGuard);

impl<R: Read> Read for OneProcess<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        self.1.check()?;
        self.0.read(output)
    }
}

/// A FIFO, a socket or a device, which may keep a read waiting.
pub(super) struct Pipe(File);

impl Pipe {
    pub fn new(file: File) -> Self {
        // With the usual 64 KiB of room, the two ends wake each other all the time. This only saves time, so it may fail.
        #[cfg(target_os = "linux")]
        // SAFETY: the descriptor is open, and this command takes an integer.
        unsafe {
            libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&file), libc::F_SETPIPE_SZ, 1 << 20)
        };
        Self(file)
    }

    /// Waits a short while for something to read. Where that cannot be told, the read itself waits.
    fn is_ready(&self) -> bool {
        #[cfg(unix)]
        {
            const MILLISECONDS: i32 = 20;
            let mut wanted =
                libc::pollfd { fd: std::os::fd::AsRawFd::as_raw_fd(&self.0), events: libc::POLLIN, revents: 0 };
            // SAFETY: the pointer is to one valid `pollfd`.
            let ready = unsafe { libc::poll(&mut wanted, 1, MILLISECONDS) };
            ready > 0 || (ready < 0 && io::Error::last_os_error().kind() != io::ErrorKind::Interrupted)
        }
        #[cfg(not(unix))]
        true
    }
}

impl Read for Pipe {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while !self.is_ready() {
            crate::interrupt::check()?;
        }
        self.0.read(output)
    }
}
