use std::fs;
use std::io::{self, IoSlice, Write};

use fragmenta::{Content, ErrorKind, Fragment, Lines, MergeOptions, OutputOptions, interruptible, merge};

/// Takes few bytes at a time, and is now and then interrupted.
#[derive(Default)]
struct Reluctant {
    taken: Vec<u8>,
    calls: usize,
}

impl Write for Reluctant {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        assert!(slices.len() <= 1024);
        self.calls += 1;
        if self.calls.is_multiple_of(5) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let before = self.taken.len();
        self.taken.extend(slices.iter().flat_map(|slice| slice.iter()).take(1777));
        Ok(self.taken.len() - before)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn short_writes_lose_nothing() {
    let piece = |index: u64| Fragment::new(vec![index as u8; [1, 1024, 0, 7][index as usize % 4]], "set", index);
    let merged = MergeOptions::new().join((0..6000).map(piece)).unwrap();
    let mut writer = Reluctant::default();
    merged.write_to(&mut writer).unwrap();
    assert_eq!(writer.taken, (0..6000).flat_map(|index| piece(index).to_bytes()).collect::<Vec<_>>());
    assert_eq!(merged.write_to(&mut [0; 9][..]).unwrap_err().kind(), ErrorKind::Io);
}

#[test]
fn a_mapped_source_can_be_replaced_by_its_own_merge() {
    let folder = tempfile::tempdir().unwrap();
    let (path, line) = (folder.path().join("lines"), "x".repeat(300_000) + "\n");
    fs::write(&path, format!("first\n{line}")).unwrap();
    let parts = Lines::new().split(&Content::open(&path).unwrap()).unwrap();
    let merged = merge(parts.iter().map(|part| if part.index() == 0 { part.skip() } else { part })).unwrap();
    assert_eq!(interruptible(|| true, || merged.write(&path)).unwrap_err().kind(), ErrorKind::Interrupted);
    assert!(fs::read(&path).unwrap().starts_with(b"first"));
    merged.write(&path).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), line);
    assert_eq!(parts.get(0).unwrap().body(), b"first\n");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_truncated_source_is_not_written_as_zeros() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lines");
    fs::write(&path, "line\n".repeat(100_000)).unwrap();
    let parts = Lines::new().split(&Content::open(&path).unwrap()).unwrap();
    let merged = merge(&parts).unwrap();
    fs::write(&path, "").unwrap();
    merged.write_to(Vec::new()).unwrap_err();
    parts.get(0).unwrap().pack().unwrap_err();
}

#[test]
fn nothing_is_replaced_unasked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let [mut first, second] = [true, false].map(|sync| OutputOptions::new().sync(sync).create(&path).unwrap());
    first.write_all(b"first").unwrap();
    assert!(!path.exists());
    first.commit().unwrap();
    for error in [second.commit().unwrap_err(), OutputOptions::new().create(&path).unwrap_err()] {
        assert_eq!((error.io_error().unwrap().kind(), error.path()), (io::ErrorKind::AlreadyExists, Some(&*path)));
    }
    assert_eq!(fs::read(&path).unwrap(), b"first");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_permissions_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (link, target) = (folder.path().join("link"), folder.path().join("target"));
    symlink("target", &link).unwrap();
    OutputOptions::new().mode(0o600).create(&link).unwrap().commit().unwrap();
    merge([Fragment::new("new", "set", 0).with_count(1)]).unwrap().write(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&target).unwrap(), b"new");
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(target_os = "linux")]
#[test]
fn descriptors_are_written_directly() {
    use std::os::fd::AsRawFd;
    let write = |descriptor: i32| {
        let mut file = OutputOptions::new().create(format!("/dev/fd/{descriptor}")).unwrap();
        file.write_all(b"new").unwrap();
        file.commit().unwrap();
    };
    let (reader, writer) = io::pipe().unwrap();
    write(writer.as_raw_fd());
    drop(writer);
    assert_eq!(io::read_to_string(reader).unwrap(), "new");

    let mut log = tempfile::NamedTempFile::new().unwrap();
    log.write_all(b"old ").unwrap();
    write(log.as_raw_fd());
    assert_eq!(fs::read(log.path()).unwrap(), b"old new");
}

#[cfg(unix)]
#[test]
fn a_file_that_replaces_another_has_its_owners_and_never_runs_as_them() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let old = tempfile::NamedTempFile::new().unwrap();
    // Only root may give a file away.
    let _ = chown(&old, Some(12), Some(34));
    std::fs::set_permissions(&old, PermissionsExt::from_mode(0o4750)).unwrap();
    let before = old.path().metadata().unwrap();
    OutputOptions::new().replace(true).create(&old).unwrap().commit().unwrap();
    let after = old.path().metadata().unwrap();
    assert_ne!(after.ino(), before.ino());
    assert_eq!((after.uid(), after.gid(), after.mode() & 0o7777), (before.uid(), before.gid(), 0o750));
}

#[test]
fn a_file_is_compressed_as_its_name_says_and_only_once() {
    let folder = tempfile::tempdir().unwrap();
    let (first, second) = (folder.path().join("a.txt.gz"), folder.path().join("b.txt.gz"));
    for text in ["\n", "a\nb\n", "a line that is longer than any signature\nand another\n"] {
        merge(Lines::new().split(&text.into()).unwrap()).unwrap().write(&first).unwrap();
        let packed = fs::read(&first).unwrap();
        assert_eq!(io::read_to_string(flate2::read::GzDecoder::new(&packed[..])).unwrap(), text);

        let mut file = OutputOptions::new().replace(true).create(&second).unwrap().compressed_as_named();
        packed.chunks(3).for_each(|bytes| file.write_all(bytes).unwrap());
        file.commit().unwrap();
        assert_eq!(fs::read(&second).unwrap(), packed);
    }
}
