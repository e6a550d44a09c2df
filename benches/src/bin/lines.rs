//! Lines and delimiters beside memchr. Both sides collect one 64-bit offset for each piece.

use fragmenta::{Content, Delimiter, Fragments, Keep, Lines};
use fragmenta_benches::{Race, digest, input, is_picked};

fn ends(fragments: Fragments) -> u64 {
    digest(fragments.ranges().map(|range| range.end))
}

fn peer_ends(matches: impl Iterator<Item = usize>, sequence: &str, len: usize) -> Vec<u64> {
    let mut ends: Vec<u64> = matches.map(|start| (start + sequence.len()) as u64).collect();
    ends.extend(Some(len as u64).filter(|end| ends.last() != Some(end)));
    ends
}

fn main() {
    for kind in ["log", "short-lines", "csv"].into_iter().filter(|kind| is_picked("lines", kind)) {
        let content = Content::read(input(kind)).unwrap();
        Race::new("lines", kind, content.len())
            .peer("memchr_iter", || peer_ends(memchr::memchr_iter(b'\n', &content), "\n", content.len()), digest)
            .ours("1 thread", || Lines::new().threads(1).split(&content).unwrap(), ends)
            .ours("all threads", || Lines::new().split(&content).unwrap(), ends)
            .run();
    }
    for sequence in ["\n2024-", " ERROR ", "req=abc"] {
        let name = format!("log at `{}`", sequence.escape_debug());
        if is_picked("delimiter", &name) {
            let content = Content::read(input("log")).unwrap();
            let splitter = Delimiter::new(sequence).keep(Keep::Trailing);
            Race::new("delimiter", &name, content.len())
                .peer(
                    "memmem",
                    || peer_ends(memchr::memmem::find_iter(&content, sequence), sequence, content.len()),
                    digest,
                )
                .ours("1 thread", || splitter.clone().threads(1).split(&content).unwrap(), ends)
                .ours("all threads", || splitter.split(&content).unwrap(), ends)
                .run();
        }
    }
}
