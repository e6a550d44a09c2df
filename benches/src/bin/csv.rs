//! CSV rows beside simd-csv. Both sides collect one 64-bit offset for each row.

use std::fs;
use std::hint::black_box;

use fragmenta::{Content, Csv, Fragments};
use fragmenta_benches::{Race, digest, input, input_size, is_picked, real_file};
use simd_csv::{ByteRecord, TotalReaderBuilder};

fn ends(fragments: Fragments) -> u64 {
    digest(fragments.ranges().map(|range| range.end))
}

fn peer_ends(bytes: &[u8]) -> Vec<u64> {
    let mut reader = TotalReaderBuilder::new().from_bytes(bytes);
    let mut ends = Vec::new();
    while reader.split_record().is_some() {
        ends.push(reader.position());
    }
    ends
}

/// The generated table, written again with these quotes around every field or with these line ends.
fn rewritten(quotes_all: bool, line_end: &str) -> Vec<u8> {
    let original = fs::read(input("csv")).unwrap();
    let mut reader = TotalReaderBuilder::new().has_headers(false).from_bytes(&original);
    let (mut record, mut out) = (ByteRecord::new(), Vec::new());
    while out.len() < input_size() && reader.read_byte_record(&mut record) {
        for field in &record {
            let is_quoted = quotes_all || field.iter().any(|byte| b",\"\n".contains(byte));
            let quote = is_quoted.then_some(b'"');
            out.extend(quote);
            for &byte in field {
                out.extend(quote.filter(|&quote| quote == byte));
                out.push(byte);
            }
            out.extend(quote);
            out.push(b',');
        }
        out.pop();
        out.extend(line_end.as_bytes());
    }
    out
}

/// The header, and then the rest over and over.
fn tiled(table: &[u8]) -> Vec<u8> {
    let (header, rows) = table.split_at(memchr::memchr(b'\n', table).unwrap() + 1);
    let rows = [rows, if rows.ends_with(b"\n") { b"" } else { b"\r\n" }].concat();
    [header, &rows.repeat(input_size().div_ceil(rows.len()))].concat()
}

/// `has_peer` is false where simd-csv finds other rows.
fn race(job: &str, name: &str, has_peer: bool, make: impl FnOnce() -> Vec<u8>) {
    if is_picked(job, name) {
        let content = Content::from(make());
        let race = Race::new(job, name, content.len());
        let race = if has_peer { race.peer("simd-csv", || peer_ends(&content), digest) } else { race };
        race.ours("1 thread", || Csv::new().threads(1).split(&content).unwrap(), ends)
            .ours("all threads", || Csv::new().split(&content).unwrap(), ends)
            .run();
    }
}

fn main() {
    race("csv rows", "generated", true, || fs::read(input("csv")).unwrap());
    race("csv rows", "all quoted", true, || rewritten(true, "\n"));
    race("csv rows", "CRLF", true, || rewritten(false, "\r\n"));
    if let Some(path) = real_file("birdstrikes.csv") {
        race("csv rows", "birdstrikes, tiled", true, || tiled(&fs::read(path).unwrap()));
    }

    let small = Content::from(format!("id,name,note\n{}", "1017,Ada,\"ships on Monday, if paid\"\n".repeat(5)));
    let (splitter, times) = (Csv::new(), 100_000);
    Race::counting("csv rows", "200 bytes", times as f64 / 1e6, "M inputs/s")
        .peer("simd-csv", || (0..times).map(|_| peer_ends(black_box(&small)).len()).sum(), |rows: usize| rows as u64)
        .ours("1 thread", || (0..times).map(|_| splitter.split(&small).unwrap().len()).sum(), |rows: usize| rows as u64)
        .run();

    let lines = "1,some text,and some more of it\n".repeat(10_000);
    let awkward = [
        ("only quotes", "\"".repeat(1 << 20) + "\n"),
        ("bare quotes", "pipe,3\" wide,\"steel, drawn\",a part that is sold by the foot\n".into()),
        ("blank lines", "1,a row that has a blank line after it\r\r\n".into()),
        ("giant fields", format!("1,\"{}\"\n", lines.repeat(50))),
        ("no sure quote", format!("\"\n{lines}\"\n{lines}")),
    ];
    for (name, rows) in awkward {
        race("awkward csv", name, false, || tiled(format!("k,v\n{rows}").as_bytes()));
    }
}
