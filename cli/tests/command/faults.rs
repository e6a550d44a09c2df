//! Whatever goes wrong with the output, there is the whole result or nothing, and the old result stays.

use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::ptr;
use std::time::{Duration, Instant};

use crate::support::{Scratch, failed, limit, mentions};

/// A scratch folder with a large input, and the results of an earlier run.
fn with_old_results() -> Scratch {
    let scratch = Scratch::with(&[("big", &"0123456789a,key\n".repeat(1 << 18)), ("old", "old\n")]);
    scratch.ok("split lines old -o parts");
    scratch
}

#[track_caller]
fn assert_old_results(scratch: &Scratch) {
    assert_eq!((scratch.ok("merge parts"), scratch.read("old")), ("old\n".into(), "old\n".into()));
}

/// A small file system, which only this thread and its children see.
struct SmallDisk(CString);

impl SmallDisk {
    /// `None` without the right to mount.
    fn mount(scratch: &Scratch, name: &str, options: &str) -> Option<Self> {
        fs::create_dir_all(scratch.path(name)).unwrap();
        let place = CString::new(scratch.path(name).into_os_string().into_vec()).unwrap();
        let (kind, options, private) =
            (c"tmpfs".as_ptr(), CString::new(options).unwrap(), libc::MS_REC | libc::MS_PRIVATE);
        // SAFETY: each pointer is to a string, or is null where the call ignores it.
        let is_mounted = unsafe {
            libc::unshare(libc::CLONE_NEWNS) == 0
                && libc::mount(ptr::null(), c"/".as_ptr(), ptr::null(), private, ptr::null()) == 0
                && libc::mount(kind, place.as_ptr(), kind, 0, options.as_ptr().cast()) == 0
        };
        is_mounted.then(|| Self(place))
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        // SAFETY: the pointer is to a string.
        unsafe { libc::umount2(self.0.as_ptr(), libc::MNT_DETACH) };
    }
}

/// The disk is freed by a page or a file at a time, so that each write in turn is the one that fails.
#[test]
fn a_full_disk_at_any_moment_leaves_nothing_and_keeps_the_old_result() {
    let rows: String = (0..1500).map(|row| format!("{},{row}\n", row % 3)).collect();
    let scratch = Scratch::with(&[("a.csv", &format!("k,v\n{rows}")), ("old", "old\n")]);
    scratch.ok("split csv a.csv --batch 500 -o parts");
    scratch.ok("merge a.csv old --format tar -o a.tar");
    let runs = [
        "split csv a.csv --batch 500 -o disk/parts --sync",
        "split delimiter a.csv --sequence \\n --batch 500 --compress gzip -o disk/parts",
        "split archive a.tar --keep-path -o disk/parts",
        "partition a.csv --by k=/k -o disk/parts",
        "merge a.csv old --format tar --max-size 1M -o disk/parts",
        "merge parts -o disk/file",
        "merge a.csv old --format zip -o disk/file",
    ];
    // Ballast with a byte uses up the pages, and empty ballast the files.
    for (line, ballast) in runs.into_iter().flat_map(|line| [(line, "x"), (line, "")]) {
        let Some(_disk) = SmallDisk::mount(&scratch, "disk", "nr_blocks=40,nr_inodes=80") else {
            return eprintln!("not tested: mounting a small disk needs root");
        };
        scratch.ok("split lines old -o disk/parts");
        scratch.write("disk/file", "old\n");
        fs::create_dir(scratch.path("disk/ballast")).unwrap();
        let weights = (0..).map(|number| scratch.path(format!("disk/ballast/{number}")));
        let weights: Vec<_> = weights.take_while(|weight| fs::write(weight, ballast).is_ok()).collect();
        let failures = weights.iter().position(|weight| {
            let output = scratch.command(line).arg("--force").output().unwrap();
            assert_eq!(scratch.list("disk"), ["ballast", "file", "parts"]);
            output.status.success() || {
                mentions(failed(1, output), &["No space left"]);
                assert_eq!([scratch.ok("merge disk/parts"), scratch.read("disk/file")], ["old\n"; 2]);
                fs::remove_file(weight).unwrap();
                false
            }
        });
        assert!(failures > Some(0), "{line}");
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let scratch = with_old_results();
    for line in ["split lines big --print", "split lines big --ranges", "split lines big", "merge parts", "--help"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        mentions(failed(1, scratch.command(line).stdout(full).output().unwrap()), &["No space left"]);
    }
}

#[test]
fn a_file_size_limit_leaves_nothing_and_keeps_the_old_result() {
    let scratch = with_old_results();
    for (line, named, bytes) in [
        ("split lines big --max-size 1M -o parts --force", "parts/part-000000.txt", 100_000),
        ("split lines big --max-size 1M --compress gzip -o parts --force", "parts/part-000000.txt.gz", 1000),
        ("split delimiter old --sequence l -o parts --force", "parts/_manifest.json", 100),
        (
            "partition big --from csv --header-rows 0 --by k=/column_2 -o parts --force",
            "parts/k=key/part-000000.csv",
            100_000,
        ),
        ("merge big big --format concat -o old --force", "old", 100_000),
    ] {
        let output = limit(&mut scratch.command(line), libc::RLIMIT_FSIZE, bytes).output().unwrap();
        mentions(failed(1, output), &[&format!("{named}: File too large")]);
        assert_eq!(scratch.list("."), ["big", "old", "parts"]);
        assert_old_results(&scratch);
    }
}

#[test]
fn memory_that_runs_out_before_max_item_is_an_error() {
    let scratch = with_old_results();
    let mut command = scratch.command("split delimiter /dev/zero --sequence , --threads 1 -o parts --force");
    let output = limit(&mut command, libc::RLIMIT_DATA, 100_000_000).output().unwrap();
    mentions(failed(1, output), &["do not fit in memory", "(byte 0)"]);
    assert_eq!(scratch.list("."), ["big", "old", "parts"]);
    assert_old_results(&scratch);
}

#[test]
fn a_read_only_folder_is_an_error() {
    let scratch = Scratch::with(&[("a", "1\n"), ("locked/kept", "")]);
    let is_root = scratch.path("a").metadata().unwrap().uid() == 0;
    // Permissions do not hold for root, so then another user runs a copy that it can reach.
    let copy = Command::new("cp").arg(env!("CARGO_BIN_EXE_fragmenta")).arg(scratch.path("fragmenta")).status();
    assert!(copy.unwrap().success());
    for (name, mode) in [(".", 0o755), ("fragmenta", 0o755), ("a", 0o644), ("locked", 0o555)] {
        fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap();
    }
    for line in
        ["split lines a -o locked/out", "merge a --format concat -o locked/out", "partition a --from csv -o locked/out"]
    {
        let mut command = Command::new(scratch.path("fragmenta"));
        command.args(line.split(' ')).current_dir(scratch.path("."));
        if is_root {
            command.uid(65534).gid(65534);
        }
        mentions(failed(1, command.output().unwrap()), &["locked/out: Permission denied"]);
    }
    assert_eq!(scratch.list("locked"), ["kept"]);
    fs::set_permissions(scratch.path("locked"), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = with_old_results();
    scratch.ok("split segments big --size 1M -o segments");
    for line in ["split lines big --print", "merge segments", "merge big --format concat", "merge big --format tar"] {
        let mut child = scratch.command(line).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(failed(0, child.wait_with_output().unwrap()), "");
    }
}

#[test]
fn rejects_survive_a_closed_pipe() {
    let scratch = Scratch::with(&[("in", &format!("{{bad\n{}", "12345678\n".repeat(200_000)))]);
    let mut child = scratch.command("split json in --rejects bad --print").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(failed(0, child.wait_with_output().unwrap()), "");
    mentions(scratch.read("bad"), &["{bad"]);
}

/// Starts a command that reads standard input, and returns once it has taken in more than a pipe holds.
fn under_way(scratch: &Scratch, line: &str) -> Child {
    let mut command = scratch.command(line);
    let heed_ctrl_c = || {
        // SAFETY: this sets no handler. A test run in a shell's background would otherwise pass on `SIG_IGN`.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: `signal` may be called between fork and exec.
    let mut child = unsafe { command.pre_exec(heed_ctrl_c) }.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(scratch.read("big").as_bytes()).unwrap();
    child
}

/// Sends a signal, and waits for it to end the child, whose input stays open.
fn stop(mut child: Child, signal: i32) {
    let (_input, deadline) = (child.stdin.take(), Instant::now() + Duration::from_secs(60));
    // SAFETY: the process is our child, and has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id().cast_signed(), signal) }, 0);
    while child.try_wait().unwrap().is_none() {
        assert!(Instant::now() < deadline, "signal {signal} was not heeded");
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(child.wait().unwrap().signal(), Some(signal));
}

const FROM_A_PIPE: [&str; 3] = [
    "split lines - --batch 10000 -o parts --force",
    "merge - --format concat -o old --force",
    "partition - --from csv --by k=/key -o parts --force",
];

#[test]
fn ctrl_c_leaves_nothing_and_keeps_the_old_result() {
    let scratch = with_old_results();
    for (line, signal) in FROM_A_PIPE.into_iter().flat_map(|line| [(line, libc::SIGINT), (line, libc::SIGTERM)]) {
        stop(under_way(&scratch, line), signal);
        assert_eq!(scratch.list("."), ["big", "old", "parts"]);
        assert_old_results(&scratch);
    }
}

#[test]
fn after_kill_9_the_old_result_is_there_and_a_rerun_clears_up() {
    let scratch = with_old_results();
    let running = under_way(&scratch, FROM_A_PIPE[0]);
    mentions(scratch.fails(1, "split lines old -o parts --force"), &["another run"]);
    stop(running, libc::SIGKILL);
    stop(under_way(&scratch, FROM_A_PIPE[2]), libc::SIGKILL);
    assert_old_results(&scratch);
    scratch.ok("split lines big --batch 100000 -o parts --force --sync");
    assert_eq!(scratch.list("."), ["big", "old", "parts"]);

    stop(under_way(&scratch, FROM_A_PIPE[1]), libc::SIGKILL);
    assert_eq!(scratch.read("old"), "old\n");
    scratch.ok("merge parts -o old --force");
    assert!(scratch.read("old") == scratch.read("big"));
}

#[test]
fn kill_9_at_any_moment_leaves_one_whole_result() {
    let (scratch, line) = (with_old_results(), "split lines big --batch 2000 -o parts --force");
    let (big, started) = (scratch.read("big"), Instant::now());
    scratch.ok(line);
    let whole_run = started.elapsed();
    for step in 0..20 {
        scratch.ok("split lines old -o parts --force");
        let mut child = scratch.command(line).spawn().unwrap();
        std::thread::sleep(whole_run * step / 16);
        child.kill().unwrap();
        child.wait().unwrap();
        let merged = scratch.ok("merge parts");
        assert!(merged == "old\n" || merged == big);
    }
}

#[test]
fn output_is_no_more_readable_than_its_source() {
    let scratch = Scratch::with(&[("secret", "a,b\n1,2\n")]);
    fs::set_permissions(scratch.path("secret"), Permissions::from_mode(0o600)).unwrap();
    scratch.ok("split csv secret -o parts");
    scratch.ok("merge parts -o merged");
    scratch.ok("partition secret --from csv --by a=/a -o groups");
    scratch.ok("merge secret --format tar -o packed");
    scratch.ok("split archive packed --keep-path -o tree");
    scratch.write("shared/secret", "");
    fs::set_permissions(scratch.path("shared/secret"), Permissions::from_mode(0o600)).unwrap();
    scratch.ok("merge shared --format zip -o zipped");
    scratch.ok("merge shared --format tar --max-size 1M -o compacted");
    fs::remove_dir_all(scratch.path("shared")).unwrap();
    let secret = File::open(scratch.path("secret")).unwrap();
    assert!(scratch.command("split csv - -o redirected").stdin(secret).output().unwrap().status.success());
    let inside = scratch.list("parts").into_iter().map(|name| format!("parts/{name}"));
    for name in scratch.list(".").into_iter().chain(inside) {
        assert_eq!(scratch.path(&name).metadata().unwrap().mode() & 0o077, 0, "{name}");
    }
}

#[test]
fn force_replaces_only_what_fragmenta_wrote() {
    let scratch = with_old_results();
    scratch.write("mine/thesis.txt", "years of work");
    mentions(scratch.fails(1, "split lines old -o parts"), &["--force"]);
    for place in ["mine", "mine/thesis.txt", "."] {
        scratch.fails(1, &format!("split lines old -o {place} --force"));
    }
    fs::copy(scratch.path("parts/_manifest.json"), scratch.path("mine/_manifest.json")).unwrap();
    mentions(scratch.fails(1, "split lines old -o mine --force"), &["thesis.txt"]);
    assert_eq!(scratch.read("mine/thesis.txt"), "years of work");
}

#[test]
fn a_folder_leads_nowhere_outside_itself() {
    let scratch = with_old_results();
    let manifest = scratch.read("parts/_manifest.json");
    scratch.write("parts/_manifest.json", manifest.replace("\"txt\"", "\"/../../big\""));
    mentions(scratch.fails(1, "merge parts --edited"), &["damaged"]);
    scratch.write("parts/_manifest.json", manifest);
    fs::remove_file(scratch.path("parts/part-000000.txt")).unwrap();
    symlink("../old", scratch.path("parts/part-000000.txt")).unwrap();
    mentions(scratch.fails(1, "merge parts --edited"), &["not a plain file"]);
    scratch.ok("split lines old -o parts --force");
    assert_old_results(&scratch);
}

#[test]
fn options_that_would_do_harm_are_refused() {
    let scratch = Scratch::with(&[("in", "1\nbad\n")]);
    mentions(scratch.fails(2, "split json in --rejects ./in --force"), &["would replace the input"]);
    mentions(scratch.fails(2, "split json in --rejects -"), &["standard output"]);
    mentions(scratch.fails(2, "split lines in -o -"), &["standard output"]);
    mentions(scratch.fails(2, "split json in --envelope --no-map"), &["--no-map"]);
    assert_eq!(scratch.list("."), ["in"]);
    assert_eq!(scratch.ok(&format!("split lines in --print --threads {}", usize::MAX)), "1\nbad\n");
}

#[test]
fn force_spares_a_file_that_was_added_to_a_folder_of_results() {
    let scratch = Scratch::with(&[("a.csv", "k,v\n1,2\n3,4\n")]);
    let line = "partition a.csv --by k -o groups --force";
    scratch.ok(line);
    fs::remove_file(scratch.path("groups/k=1/part-000000.csv")).unwrap();
    scratch.write("groups/k=1/notes.txt", "mine");
    mentions(scratch.fails(1, line), &["k=1/notes.txt"]);

    // The first release stored only the number of files.
    scratch.write("groups/_manifest.tree", r#"{"fragmenta": 1, "files": 3}"#);
    let tomorrow = std::time::SystemTime::now() + Duration::from_secs(86_400);
    File::open(scratch.path("groups/k=1/notes.txt")).unwrap().set_modified(tomorrow).unwrap();
    mentions(scratch.fails(1, line), &["k=1/notes.txt"]);
    fs::remove_file(scratch.path("groups/k=1/notes.txt")).unwrap();
    scratch.ok(line);
}

#[test]
fn force_spares_a_copy_of_a_part_and_the_input() {
    let scratch = Scratch::with(&[("a.csv", "k,v\n1,2\n")]);
    scratch.ok("merge a.csv --format tar -o a.tar");
    scratch.ok("split archive a.tar -o parts");
    for line in ["split lines", "partition", "merge --format csv --max-size 1M"] {
        let line = format!("{line} parts/part-000000.csv -o parts --force");
        mentions(scratch.fails(2, &line), &["parts/part-000000.csv", "would replace this input"]);
    }
    scratch.write("parts/part-000000.bak", "mine");
    scratch.fails(1, "split archive a.tar -o parts --force");
    assert_eq!(scratch.read("parts/part-000000.bak"), "mine");
}

#[test]
fn output_is_no_more_readable_than_an_attribute_file() {
    let scratch = Scratch::with(&[("a.csv", "k\n1\n"), ("key", "secret")]);
    fs::set_permissions(scratch.path("key"), Permissions::from_mode(0o600)).unwrap();
    for (line, manifest) in [("split lines", "_manifest.json"), ("partition", "_manifest.parts")] {
        scratch.ok(&format!("{line} a.csv --attribute key=@key -o out --force"));
        assert_eq!(scratch.path("out").join(manifest).metadata().unwrap().mode() & 0o077, 0);
    }
}

#[test]
fn merging_a_folder_does_not_hold_a_large_gap() {
    const GAP: usize = 120_000_000;
    let scratch = Scratch::with(&[]);
    let mut source = std::fs::File::create(scratch.path("a.json")).unwrap();
    let parts: [(&[u8], usize); 3] = [(b"{\"k\":\"", 1), (&[b'x'; 10_000], GAP / 10_000), (b"\",\"a\":[1]}", 1)];
    for (bytes, times) in parts {
        (0..times).for_each(|_| std::io::Write::write_all(&mut source, bytes).unwrap());
    }
    scratch.ok("split json a.json --path $.a -o parts");
    for flags in ["", "--edited"] {
        // Its output fills the pipe, so it is still running when nearly all of that has been read.
        let mut child = scratch.command(&format!("merge parts {flags}")).spawn().unwrap();
        let mut merged = child.stdout.take().unwrap();
        std::io::copy(&mut std::io::Read::take(&mut merged, GAP as u64 - 2_000_000), &mut std::io::sink()).unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<usize>().ok());
        assert!(peak.unwrap() * 1024 < GAP / 2, "{peak:?} kB with {flags:?}");
        assert_eq!(std::io::copy(&mut merged, &mut std::io::sink()).unwrap(), 2_000_016);
        assert!(child.wait().unwrap().success());
    }
}
