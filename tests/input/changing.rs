//! Files that are truncated or rewritten while they are in use.

use std::ffi::c_int;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{env, thread};

use fragmenta::internal::Tuning;
use fragmenta::{Compression, Content, Csv, Delimiter, Error, Json, Lines, Source, Xml, check_mapped, merge};
use tempfile::NamedTempFile;

use crate::{compress, numbered_lines};

const LINES: usize = 60_000;

fn mapped(bytes: &[u8]) -> (NamedTempFile, Content) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let content = Content::open(&file).unwrap();
    (file, content)
}

#[track_caller]
fn assert_truncated<T>(result: Result<T, Error>, file: &NamedTempFile) {
    let error = result.err().expect("an error");
    assert!(error.message().contains("truncated") && error.path() == Some(file.path()), "{error}");
}

#[test]
fn truncation_is_an_error_from_every_call() {
    let text = numbered_lines(LINES);
    for len in [0, 4096, 100_001, text.len() - 4096, text.len() - 1] {
        let (file, content) = mapped(text.as_bytes());
        let fragments = Lines::new().batch(999).split(&content).unwrap();
        let merged = merge(&fragments).unwrap();
        file.as_file().set_len(len as u64).unwrap();
        let last = fragments.iter().next_back().unwrap();
        assert_truncated(merged.write_to(Vec::new()), &file);
        let target = file.path().with_extension("merged");
        assert_truncated(merged.write(&target), &file);
        assert_truncated(fragmenta::folder::Writer::new(&target).write(fragments.clone()), &file);
        assert!(!target.exists());
        assert_truncated(last.pack(), &file);
        assert_truncated(Lines::new().split(&content), &file);
        assert_truncated(Lines::new().split(&last.to_content()), &file);
        assert_truncated(Lines::new().stream(&content).unwrap().next().unwrap(), &file);
        assert_truncated(check_mapped(last.body()), &file);
        assert_eq!(last.body().last(), Some(&0));
    }
}

#[test]
fn a_file_that_grows_back_with_a_hole_is_still_truncated() {
    let (file, content) = mapped(numbered_lines(LINES).as_bytes());
    file.as_file().set_len(0).unwrap();
    file.as_file().write_all_at(b"the writer goes on\n", content.len() as u64).unwrap();
    assert_truncated(Lines::new().split(&content), &file);
}

#[test]
fn appending_and_other_files_do_not_matter() {
    let text = numbered_lines(LINES);
    let ((grown, content), (cut, other)) = (mapped(text.as_bytes()), mapped(text.as_bytes()));
    grown.as_file().write_all_at(b"more\n", text.len() as u64).unwrap();
    cut.as_file().set_len(0).unwrap();
    assert_truncated(other.check(), &cut);
    assert_eq!(Lines::new().split(&content).unwrap().len(), LINES);
    drop(other);
    assert_eq!(Lines::new().split(&mapped(text.as_bytes()).1).unwrap().len(), LINES);
}

#[test]
fn a_stream_never_ends_well_on_a_truncated_file() {
    let text = numbered_lines(4 * LINES);
    let lines = Lines::new().threads(1).batch(100).tuning(Tuning { isa: None, chunk: 4096, window: 4096 });
    let packed = compress(Compression::Gzip, text.as_bytes());
    for (bytes, is_mapped, taken) in [
        (text.as_bytes(), true, 1),
        (text.as_bytes(), true, 4 * LINES / 100),
        (text.as_bytes(), false, 1),
        (&packed, true, 1),
    ] {
        let (file, content) = mapped(bytes);
        let mut stream = lines.stream(if is_mapped { content.into() } else { Source::read(&file).unwrap() }).unwrap();
        assert_eq!(stream.by_ref().take(taken).map(Result::unwrap).count(), taken);
        file.as_file().set_len(100_000).unwrap();
        assert_truncated(stream.collect::<Result<Vec<_>, _>>(), &file);
    }
}

#[test]
fn a_file_that_is_rewritten_in_place_is_an_error_and_one_that_grows_is_not() {
    let text = numbered_lines(4 * LINES);
    let lines = Lines::new().threads(1).batch(100).tuning(Tuning { isa: None, chunk: 4096, window: 4096 });
    let (longer, end) = (text.to_uppercase() + "more\n", text.len() as u64);
    // The one byte lies where no sample is taken, so only the file's time shows it.
    for (offset, bytes, is_harmless) in [(end / 3, "x", false), (0, &longer[..], false), (end, "more\n", true)] {
        for map in [true, false] {
            let file = NamedTempFile::new().unwrap();
            fs::write(&file, &text).unwrap();
            file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
            let whole = lines.split(&Content::open(&file).unwrap()).unwrap();
            let mut stream = lines.stream(Source::open_with(&file, map).unwrap()).unwrap();
            stream.next().unwrap().unwrap();
            file.as_file().write_all_at(bytes.as_bytes(), offset).unwrap();
            let folder = tempfile::tempdir().unwrap();
            for outcome in [
                stream.dry_run().map(drop),
                merge(&whole).and_then(|merged| merged.write_to(Vec::new())),
                fragmenta::folder::Writer::new(folder.path().join("parts")).write(whole).map(drop),
            ] {
                let expected = (!is_harmless).then_some("the file was rewritten while it was being read");
                assert_eq!(outcome.as_ref().err().map(Error::message), expected, "{offset} {map}");
            }
        }
    }
}

#[test]
fn a_file_that_is_renamed_or_replaced_is_not_rewritten() {
    let (file, content) = mapped(numbered_lines(LINES).as_bytes());
    let rotated = file.path().with_extension("1");
    fs::rename(&file, &rotated).unwrap();
    fs::write(&file, "new\n").unwrap();
    assert_eq!(Lines::new().split(&content).unwrap().len(), LINES);
    fs::remove_file(rotated).unwrap();
}

#[test]
fn bytes_that_change_during_a_scan_cause_no_panic() {
    type Split = fn(&Content) -> Result<fragmenta::Fragments, Error>;
    let formats: [(&str, &str, &str, Split); 5] = [
        ("", "a\r\n b\n", "", |content| Lines::new().record_start("^a")?.trim(true).split(content)),
        ("", "a--b-", "", |content| Delimiter::new("--").split(content)),
        ("h,i\n", "\"a\n\",b\r\n", "", |content| Csv::new().split(content)),
        ("[", r#"{"k\n":[1.5,true]},"#, "0]", |content| Json::new().path("$[*].*")?.split(content)),
        ("<r xmlns:p='u'>", "<p:a b='&lt;'>é<c/></p:a>", "</r>", |content| Xml::new().split(content)),
    ];
    for (head, item, tail, split) in formats {
        let text = [head, &item.repeat(300_000 / item.len()), tail].concat().into_bytes();
        let (file, content) = mapped(&text);
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            let splitting = scope.spawn(|| (0..4).for_each(|_| _ = split(&content).map(|found| found.iter().count())));
            scope.spawn(|| {
                for step in (0..).take_while(|_| !is_done.load(SeqCst)) {
                    let at = step * 7919 % text.len();
                    file.as_file().write_all_at(&[text[step % 97]], at as u64).unwrap();
                    file.as_file().write_all_at(&[text[at]], at as u64).unwrap();
                }
            });
            let outcome = splitting.join();
            is_done.store(true, SeqCst);
            outcome.unwrap();
        });
    }
}

/// Runs the calling test again in a process of its own, where it gives `None`: handlers belong to a whole process.
fn in_own_process() -> Option<Output> {
    const MARK: &str = "FRAGMENTA_TEST_CHILD";
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", thread::current().name().unwrap()]).env(MARK, "1");
    env::var_os(MARK).is_none().then(|| command.output().unwrap())
}

fn fault_in_a_foreign_mapping() {
    let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    let file: File = tempfile::tempfile().unwrap();
    // SAFETY: the limit is a valid value, and the read past the file's end is meant to end the process.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        memmap2::MmapOptions::new().len(1).map(&file).unwrap().as_ptr().read_volatile();
    }
}

#[test]
fn a_fault_that_is_not_ours_ends_the_process() {
    if let Some(child) = in_own_process() {
        return assert_eq!(child.status.signal(), Some(libc::SIGBUS));
    }
    let _content = mapped(numbered_lines(LINES).as_bytes()).1;
    fault_in_a_foreign_mapping();
}

#[test]
fn a_signal_that_was_sent_reaches_the_earlier_handler() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: c_int) {
        CALLS.fetch_add(1, SeqCst);
    }
    if let Some(child) = in_own_process() {
        return assert!(child.status.success(), "{child:?}");
    }
    // SAFETY: the handler only counts.
    unsafe { libc::signal(libc::SIGBUS, count as *const () as usize) };
    let (file, content) = mapped(numbered_lines(LINES).as_bytes());
    // SAFETY: the handler only counts.
    unsafe { libc::raise(libc::SIGBUS) };
    file.as_file().set_len(0).unwrap();
    assert_truncated(Lines::new().split(&content), &file);
    assert_eq!(CALLS.load(SeqCst), 1);
}

/// Does as Python's faulthandler: it reports, puts back the handler that it displaced, and raises the signal again.
fn enable_fault_handler() {
    static DISPLACED: std::sync::OnceLock<libc::sigaction> = std::sync::OnceLock::new();
    extern "C" fn report(signal: c_int) {
        // SAFETY: three async-signal-safe calls, with valid pointers.
        unsafe {
            libc::write(2, c"reported\n".as_ptr().cast(), 9);
            libc::sigaction(signal, DISPLACED.get().unwrap(), std::ptr::null_mut());
            libc::raise(signal);
        }
    }
    // SAFETY: all zeros is a valid `sigaction`, and `report` has the signature that these flags announce.
    DISPLACED.get_or_init(|| unsafe {
        let [mut new, mut current]: [libc::sigaction; 2] = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (report as *const () as usize, libc::SA_NODEFER);
        libc::sigaction(libc::SIGBUS, &new, &mut current);
        current
    });
}

#[test]
fn a_split_goes_in_front_of_a_later_fault_handler() {
    if let Some(child) = in_own_process() {
        assert_eq!(String::from_utf8_lossy(&child.stderr), "survived\nreported\n");
        return assert_eq!(child.status.signal(), Some(libc::SIGBUS));
    }
    let (file, content) = mapped(numbered_lines(LINES).as_bytes());
    enable_fault_handler();
    file.as_file().set_len(0).unwrap();
    assert_truncated(Lines::new().split(&content), &file);
    eprintln!("survived");
    drop(file);
    fault_in_a_foreign_mapping();
}

#[test]
fn a_fault_comes_back_from_a_later_fault_handler() {
    if let Some(child) = in_own_process() {
        assert_eq!(String::from_utf8_lossy(&child.stderr), "reported\nsurvived\n");
        return assert_eq!(child.status.signal(), Some(libc::SIGBUS));
    }
    let (file, content) = mapped(numbered_lines(LINES).as_bytes());
    let last = Lines::new().split(&content).unwrap().iter().next_back().unwrap();
    enable_fault_handler();
    file.as_file().set_len(0).unwrap();
    assert_truncated(last.pack(), &file);
    eprintln!("survived");
    drop(file);
    fault_in_a_foreign_mapping();
}
