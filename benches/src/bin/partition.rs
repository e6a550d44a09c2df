//! `fragmenta partition` beside xan and DuckDB (from Python). Build the command first: `cargo build --release`.
//!
//! Outputs go to a new folder in the data folder, and no runner waits for the disk.

use std::fs;
use std::path::Path;
use std::process::Command;

use fragmenta_benches::{Race, data_folder, digest, fragmenta_command, input, is_picked, run};

/// Copies each line as it is, which is DuckDB's fastest way, and the only one that keeps the records' bytes.
const DUCKDB_RAW: &str = "import duckdb, sys; duckdb.execute(
    f\"\"\"COPY (SELECT json, json->>'state' AS state FROM read_ndjson_objects('{sys.argv[1]}')) TO '{sys.argv[2]}'
    (FORMAT csv, HEADER false, QUOTE '', DELIMITER '\\x01', PARTITION_BY (state))\"\"\")";
const DUCKDB: &str = "import duckdb, sys; duckdb.execute(
    f\"\"\"COPY (FROM read_ndjson('{sys.argv[1]}')) TO '{sys.argv[2]}'
    (FORMAT json, PARTITION_BY (state), WRITE_PARTITION_COLUMNS true)\"\"\")";

/// Digests the number of lines in each group, which is a file or a folder, and removes them all.
fn take_groups(folder: &Path) -> u64 {
    fn lines(path: &Path) -> usize {
        match fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| lines(&entry.unwrap().path())).sum(),
            Err(_) => memchr::memchr_iter(b'\n', &fs::read(path).unwrap()).count(),
        }
    }
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let groups = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"_manifest"));
    let mut counts: Vec<_> = groups.map(|group| lines(&group.path())).collect();
    counts.sort_unstable();
    fs::remove_dir_all(folder).unwrap();
    digest(counts)
}

fn main() {
    let out = data_folder().join(format!("partition-{}", std::process::id()));
    let take = |()| take_groups(&out);
    let race = |job: &str, kind: &str, file: &Path| Race::new(job, kind, file.metadata().unwrap().len() as usize);
    let ours = |file: &Path, key: &str| {
        run(fragmenta_command().arg("partition").arg(file).args(["--by", key, "-o"]).arg(&out))
    };
    for column in ["state", "quantity"] {
        let job = format!("partition by {column}");
        if is_picked(&job, "csv") {
            let file = input("csv");
            let xan = || run(Command::new("xan").args(["partition", column]).arg(&file).arg("--out-dir").arg(&out));
            race(&job, "csv", &file).peer("xan", xan, take).ours("fragmenta", || ours(&file, column), take).run();
        }
    }
    if is_picked("partition by state", "jsonl") {
        let file = input("jsonl");
        let duckdb = |script| run(Command::new("python3").args(["-c", script]).args([&file, &out]));
        race("partition by state", "jsonl", &file)
            .peer("DuckDB, raw lines", || duckdb(DUCKDB_RAW), take)
            .peer("DuckDB", || duckdb(DUCKDB), take)
            .ours("fragmenta", || ours(&file, "state"), take)
            .run();
    }
}
