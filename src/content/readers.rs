//! Content, files and pipes as readers that notice truncation and can be interrupted.

use std::fs::{File, Metadata};
use std::io::{self, Read};

use super::Content;
use super::guard::truncated;

/// How much of a mapping is read before its pages are given back.
const STRETCH: usize = 2 << 20;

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
        let len = self.content.guarded(|| Ok((&self.content[self.position..]).read(output)?))?;
        self.position += len;
        if self.position - self.released >= STRETCH {
            drop(self.content.passing(self.released..self.position));
            self.released = self.position;
        }
        Ok(len)
    }
}

pub(super) fn of_file(file: File, metadata: &Metadata) -> Box<dyn Read + Send> {
    if metadata.is_file() { Box::new(RegularFile { file, len: metadata.len() }) } else { Box::new(Pipe::new(file)) }
}

/// A file whose end comes early is an error, not a shorter file.
struct RegularFile {
    file: File,
    len: u64,
}

impl RegularFile {
    fn check(&self) -> io::Result<()> {
        if self.file.metadata()?.len() < self.len { Err(truncated().into()) } else { Ok(()) }
    }
}

impl Read for RegularFile {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        match self.file.read(output)? {
            0 => self.check().map(|()| 0),
            len => Ok(len),
        }
    }

    fn read_to_end(&mut self, output: &mut Vec<u8>) -> io::Result<usize> {
        let len = self.file.read_to_end(output)?;
        self.check().map(|()| len)
    }
}

/// A FIFO, a socket or a device, which may keep a read waiting.
struct Pipe(File);

impl Pipe {
    fn new(file: File) -> Self {
        // A pipe holds 64 KiB unless asked, which has both ends waking each other all the time. Failure is no fault.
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
