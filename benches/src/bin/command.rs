//! The command beside GNU `split` and `cat`, xan, and DuckDB (from Python). Build it first: `cargo build --release`.
//!
//! Outputs go to new files in the data folder, and no runner waits for the disk.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fragmenta_benches::{Race, data_folder, digest, fragmenta_command, input, is_picked, run};

const SMALL_PARTS: &str = "32 MB of log, 100 lines a part";
const DUCKDB: &str = "import duckdb, sys; duckdb.execute(
    f\"\"\"COPY (SELECT {sys.argv[3]} FROM read_json_objects('{sys.argv[1]}', format = 'array'))
    TO '{sys.argv[2]}' (FORMAT csv, HEADER false, QUOTE '', DELIMITER '\\x01')\"\"\")";

fn size(path: &Path) -> usize {
    path.metadata().unwrap().len() as usize
}

fn parts(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let entries = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"_manifest"));
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    // xan does not pad its numbers.
    paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    paths
}

/// Digests a file and removes it. It reads little at a time, since a child's peak memory starts at its parent's.
fn take_file(path: &Path) -> u64 {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path).unwrap());
    fs::remove_file(path).unwrap();
    digest(std::iter::from_fn(|| {
        let block = reader.fill_buf().unwrap();
        let (len, sum) = (block.len(), digest([block]));
        reader.consume(len);
        (len > 0).then_some(sum)
    }))
}

/// Digests the parts in a folder, and leaves it empty.
fn take_folder(folder: &Path) -> u64 {
    let sum = digest(parts(folder).iter().map(|path| take_file(path)));
    fs::remove_dir_all(folder).and_then(|()| fs::create_dir(folder)).unwrap();
    sum
}

fn split(splitter: &str, file: &Path, batch: &str, folder: &Path) {
    run(fragmenta_command().args(["split", splitter, "--batch", batch, "-o"]).args([folder, file]));
}

fn lines(name: &str, file: &Path, batch: &str, scratch: &Path) {
    let (folder, merged) = (scratch.join("parts"), scratch.join("merged"));
    let race = |job| match size(file) {
        ..1000 => Race::counting(job, name, 1.0, "runs/s"),
        bytes => Race::new(job, name, bytes),
    };
    let gnu = || run(Command::new("split").args(["-a", "6", "-l", batch]).args([file, &folder.join("x")]));
    race("split lines -o")
        .peer("GNU split", gnu, |()| take_folder(&folder))
        .ours("fragmenta", || split("lines", file, batch, &folder), |()| take_folder(&folder))
        .run();
    if is_picked("merge -o", name) {
        split("lines", file, batch, &folder);
        let names: Vec<_> = parts(&folder).iter().map(|path| path.file_name().unwrap().to_owned()).collect();
        let cat = || run(Command::new("cat").current_dir(&folder).args(&names).stdout(File::create(&merged).unwrap()));
        let ours = || run(fragmenta_command().args(["merge", "-o"]).args([&merged, &folder]));
        race("merge -o")
            .peer("cat", cat, |()| take_file(&merged))
            .ours("fragmenta", ours, |()| take_file(&merged))
            .run();
        take_folder(&folder);
    }
}

/// Runs a command, and gives its peak resident memory in MB.
fn peak_memory(command: &mut Command) -> f64 {
    let (child, mut status) = (command.spawn().unwrap(), 0);
    // SAFETY: all zeros is a valid `rusage`, and both pointers are to locals.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage) > 0);
        usage
    };
    assert_eq!(status, 0, "{command:?}");
    usage.ru_maxrss as f64 * 1024.0 / 1e6
}

fn print(kind: &str, column: &str, scratch: &Path) {
    let (file, out) = (input(kind), scratch.join("lines"));
    let (mut theirs, mut ours) = (0.0, 0.0);
    let duckdb = || {
        let mut python = Command::new("python3");
        theirs = peak_memory(python.args(["-c", DUCKDB]).args([&file, &out]).arg(column).stdout(Stdio::null()));
    };
    let fragmenta = || {
        ours = peak_memory(
            fragmenta_command().args(["split", "json", "--print"]).arg(&file).stdout(File::create(&out).unwrap()),
        );
    };
    Race::new("split json --print", kind, size(&file))
        .peer("DuckDB", duckdb, |()| take_file(&out))
        .ours("fragmenta", fragmenta, |()| take_file(&out))
        .run();
    println!(
        "| split json --print | {kind} | peak MB | DuckDB {theirs:.0} | fragmenta {ours:.0} (**{:.1}x**) |",
        theirs / ours
    );
}

fn main() {
    let scratch = data_folder().join(format!("command-{}", std::process::id()));
    let folder = scratch.join("parts");
    fs::create_dir_all(&folder).unwrap();
    let is_wanted = |name| is_picked("split lines -o", name) || is_picked("merge -o", name);
    for (name, kind, batch) in [
        ("log, 150,000 lines a part", "log", "150000"),
        ("short-lines, 2,000,000 lines a part", "short-lines", "2000000"),
    ] {
        if is_wanted(name) {
            lines(name, &input(kind), batch, &scratch);
        }
    }
    if is_wanted(SMALL_PARTS) {
        let (mut start, path) = (File::open(input("log")).unwrap().take(32_000_000), scratch.join("start"));
        std::io::copy(&mut start, &mut File::create(&path).unwrap()).unwrap();
        lines(SMALL_PARTS, &path, "100", &scratch);
    }
    let tiny = scratch.join("tiny");
    fs::write(&tiny, "123456789\n".repeat(20)).unwrap();
    lines("200 bytes", &tiny, "10", &scratch);
    // Only items that span lines need DuckDB to write them anew.
    for (kind, column) in [("json-records", "json"), ("json-small", "json"), ("json-pretty", "json(json)")] {
        if is_picked("split json --print", kind) {
            print(kind, column, &scratch);
        }
    }
    if is_picked("split csv -o", "csv") {
        let file = input("csv");
        let xan = || run(Command::new("xan").args(["split", "--size", "120000", "--out-dir"]).args([&folder, &file]));
        Race::new("split csv -o", "csv", size(&file))
            .peer("xan", xan, |()| take_folder(&folder))
            .ours("fragmenta", || split("csv", &file, "120000", &folder), |()| take_folder(&folder))
            .run();
    }
    fs::remove_dir_all(scratch).unwrap();
}
