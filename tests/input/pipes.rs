use std::collections::HashSet;
use std::io::{self, Cursor, Read, Write};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use fragmenta::internal::Tuning;
use fragmenta::{ErrorKind, Lines, Source, Stream, interruptible};

use crate::numbered_lines;

/// Starts its thread after a few lines.
fn eager() -> Lines {
    Lines::new().threads(2).tuning(Tuning { chunk: 16, ..Tuning::default() })
}

fn next_line(stream: &mut Stream) -> String {
    stream.next().unwrap().unwrap().text().unwrap().into_owned()
}

#[test]
fn a_live_pipe_yields_each_fragment_at_once() {
    for is_compressed in [false, true] {
        let (reader, writer) = io::pipe().unwrap();
        let mut writer: Box<dyn Write> = match is_compressed {
            true => Box::new(zstd::Encoder::new(writer, 1).unwrap().auto_finish()),
            false => Box::new(writer),
        };
        let mut stream = eager().stream(Source::reader(reader)).unwrap();
        for line in numbered_lines(50).split_inclusive('\n') {
            writer.write_all(line.as_bytes()).and_then(|()| writer.flush()).unwrap();
            assert_eq!(next_line(&mut stream), line);
        }
        drop(writer);
        assert!(stream.next().is_none());
    }
}

#[test]
fn a_wait_can_be_interrupted_and_dropping_does_not_wait() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut stream = eager().stream(Source::reader(reader)).unwrap();
    writer.write_all(numbered_lines(50).as_bytes()).unwrap();
    assert_eq!(stream.by_ref().take(50).count(), 50);
    let mut checks = 0..4;
    let error = interruptible(move || checks.next().is_none(), || stream.next()).unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    drop(stream);
}

#[cfg(unix)]
#[test]
fn a_silent_pipe_with_a_path_can_be_interrupted_without_a_thread() {
    let (reader, _writer) = io::pipe().unwrap();
    let source = Source::open(format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&reader))).unwrap();
    let mut stream = Lines::new().threads(1).stream(source).unwrap();
    let mut checks = 0..4;
    let error = interruptible(move || checks.next().is_none(), || stream.next()).unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}

struct Calling<F>(F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for Calling<F> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        self.0(output)
    }
}

#[test]
fn a_dropped_stream_lets_go_of_an_endless_reader() {
    let (held, released) = mpsc::channel::<()>();
    let endless = Calling(move |output: &mut [u8]| {
        let _ = &held;
        io::repeat(b'\n').read(output)
    });
    assert_eq!(eager().stream(Source::reader(endless)).unwrap().take(1000).count(), 1000);
    assert_eq!(released.recv_timeout(Duration::from_secs(60)), Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn only_a_large_input_is_read_on_another_thread() {
    for (threads, lines, readers) in [(2, 1000, 1), (1, 200_000, 1), (2, 200_000, 2)] {
        let seen = Arc::new(Mutex::new(HashSet::new()));
        let (noted, mut text) = (seen.clone(), Cursor::new(numbered_lines(lines)));
        let reader = Calling(move |output: &mut [u8]| {
            noted.lock().unwrap().insert(thread::current().id());
            text.read(output)
        });
        assert_eq!(Lines::new().threads(threads).stream(Source::reader(reader)).unwrap().count(), lines);
        assert_eq!(seen.lock().unwrap().len(), readers);
    }
}

#[test]
fn a_failed_read_comes_after_the_fragments_before_it() {
    let failing = Calling(|_: &mut [u8]| Err(io::ErrorKind::ConnectionReset.into()));
    let mut stream = eager().stream(Source::reader(Cursor::new(numbered_lines(500)).chain(failing))).unwrap();
    assert_eq!(stream.by_ref().take(500).map(Result::unwrap).count(), 500);
    assert_eq!(stream.next().unwrap().unwrap_err().io_error().unwrap().kind(), io::ErrorKind::ConnectionReset);
    assert!(stream.next().is_none());
}

#[test]
#[should_panic(expected = "from the reader")]
fn a_panic_in_the_reader_reaches_the_caller() {
    let panicking = Calling(|_: &mut [u8]| panic!("from the reader"));
    eager().stream(Source::reader(Cursor::new(numbered_lines(500)).chain(panicking))).unwrap().count();
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_claims_no_size_is_read_whole() {
    assert_eq!(fragmenta::Content::open("/proc/version").unwrap()[..], std::fs::read("/proc/version").unwrap());
}
