//! Inputs of 5 GB, under a cap on the heap. They need 11 GB in the temporary folder, one at a time, and are best run with `--release`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use flate2::write::GzEncoder;

use crate::support::{Scratch, failed, limit, mentions, succeeded};

const SIZE: u64 = 5_000_000_000;
const MB: u64 = 1_000_000;
const ITEMS_PER_BLOCK: u64 = 10_000;

/// A head, one block of items over and over, and a tail.
struct Document {
    head: &'static str,
    block: String,
    tail: &'static str,
    _disk: MutexGuard<'static, ()>,
}

impl Document {
    fn new(head: &'static str, item: impl Fn(u64) -> String, tail: &'static str) -> Self {
        static DISK: Mutex<()> = Mutex::new(());
        let block = (0..ITEMS_PER_BLOCK).map(item).collect();
        Self { head, block, tail, _disk: DISK.lock().unwrap_or_else(PoisonError::into_inner) }
    }

    fn json(head: &'static str, tail: &'static str) -> Self {
        Self::new(
            head,
            |id| {
                format!("{{\"id\":{id},\"tags\":[\"a\",null],\"note\":\"{}\"}},\n", "é\\\"x ".repeat(id as usize % 60))
            },
            tail,
        )
    }

    fn blocks(&self) -> u64 {
        SIZE.div_ceil(self.block.len() as u64)
    }

    fn pieces(&self) -> impl Iterator<Item = &[u8]> + Send {
        let blocks = std::iter::repeat_n(self.block.as_str(), self.blocks() as usize);
        [self.head].into_iter().chain(blocks).chain([self.tail]).map(str::as_bytes)
    }

    fn write_to(&self, mut out: impl Write) -> io::Result<()> {
        self.pieces().try_for_each(|piece| out.write_all(piece))
    }

    fn pipe_into(&self, mut command: Command) -> Output {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        // A child that has failed says why.
        let _ = self.write_to(child.stdin.take().unwrap());
        child.wait_with_output().unwrap()
    }

    fn assert_restored_by(&self, mut command: Command) {
        let mut child = command.stderr(Stdio::inherit()).spawn().unwrap();
        let (mut merged, mut buffer) = (child.stdout.take().unwrap(), vec![0; self.block.len()]);
        for piece in self.pieces() {
            merged.read_exact(&mut buffer[..piece.len()]).unwrap();
            assert!(buffer[..piece.len()] == *piece);
        }
        assert_eq!(merged.read(&mut buffer).unwrap(), 0);
        assert!(child.wait().unwrap().success());
    }
}

/// The data limit counts the heap and the threads' stacks, and not the mappings of files.
fn capped(scratch: &Scratch, megabytes: u64, line: &str) -> Command {
    let mut command = scratch.command(line);
    limit(command.args(["--threads", "2"]), libc::RLIMIT_DATA, megabytes * MB);
    command
}

#[test]
#[ignore = "slow"]
fn slow_json_array_from_a_file_and_a_pipe_and_cut_off() {
    let (scratch, document) = (Scratch::with(&[]), Document::json("[", "0]"));
    let file = File::create(scratch.path("big.json")).unwrap();
    document.write_to(&file).unwrap();
    let counted = succeeded(capped(&scratch, 100, "split json big.json").output().unwrap());
    assert!(counted.starts_with(format!("{} fragments\n", document.blocks() * ITEMS_PER_BLOCK + 1).as_bytes()));

    let split = |file| capped(&scratch, 100, &format!("split json {file} --batch 10000 -o parts"));
    for is_piped in [false, true] {
        succeeded(if is_piped { document.pipe_into(split("-")) } else { split("big.json").output().unwrap() });
        assert_eq!(scratch.part_paths("parts").len() as u64, document.blocks() + 1);
        document.assert_restored_by(capped(&scratch, 100, "merge parts"));
        fs::remove_dir_all(scratch.path("parts")).unwrap();
    }

    let blocks = document.blocks() - 1;
    let (len, line) = (1 + blocks * document.block.len() as u64 + 6, blocks * ITEMS_PER_BLOCK + 1);
    file.set_len(len).unwrap();
    let message = failed(1, split("big.json").output().unwrap());
    mentions(message, &[&format!("big.json:{line}:7: "), &format!("(byte {len})")]);
    assert_eq!(scratch.list("."), ["big.json"]);
}

#[test]
#[ignore = "slow"]
fn slow_gzipped_json_into_parts_with_the_envelope() {
    let scratch = Scratch::with(&[]);
    let document = Document::json("{\"type\":\"first\",\"features\":[", "{}],\"name\":\"last\"}");
    let mut encoder = GzEncoder::new(File::create(scratch.path("big.json.gz")).unwrap(), flate2::Compression::fast());
    document.write_to(&mut encoder).unwrap();
    encoder.finish().unwrap();
    let line = "split json big.json.gz --path $.features --envelope --max-size 100MB -o parts";
    succeeded(capped(&scratch, 300, line).output().unwrap());

    let mut items = 0;
    for path in scratch.part_paths("parts") {
        let text = fs::read_to_string(path).unwrap();
        serde_json::from_str::<serde::de::IgnoredAny>(&text).unwrap();
        assert!(text.len() as u64 <= 100 * MB);
        let features = text.strip_prefix(document.head).unwrap().strip_suffix("],\"name\":\"last\"}").unwrap();
        items += features.matches('{').count() as u64;
    }
    assert_eq!(items, document.blocks() * ITEMS_PER_BLOCK + 1);
    document.assert_restored_by(capped(&scratch, 300, "merge parts"));
}

#[test]
#[ignore = "slow"]
fn slow_xml_from_a_pipe() {
    let item = |id| format!("<page id=\"{id}\"><text>{}</text></page>\n", "é &lt; x ".repeat(id as usize % 60));
    let (scratch, document) = (Scratch::with(&[]), Document::new("<wiki xmlns=\"urn:w\">\n", item, "</wiki>\n"));
    succeeded(document.pipe_into(capped(&scratch, 300, "split xml - --element page --batch 100000 -o parts")));
    assert_eq!(scratch.part_paths("parts").len() as u64, (document.blocks() * ITEMS_PER_BLOCK).div_ceil(100_000));
    document.assert_restored_by(capped(&scratch, 300, "merge parts"));
}

#[test]
#[ignore = "slow"]
fn slow_million_parts_in_flat_memory() {
    let text: String = (0..1_000_000).map(|number| format!("{number},")).collect();
    let scratch = Scratch::with(&[("a", &text)]);
    succeeded(capped(&scratch, 40, "split delimiter a --sequence , -o parts").output().unwrap());
    assert!(succeeded(capped(&scratch, 40, "merge parts").output().unwrap()) == text.as_bytes());
    fs::remove_dir_all(scratch.path("parts")).unwrap();
    scratch.write("a", text + "one more");
    mentions(scratch.fails(1, "split delimiter a --sequence , -o parts"), &["--max-files, 1000000"]);
}

/// Pipes `source` through `map`, and compares the output with a document of as many blocks, each of which is `block`.
fn assert_mapped(source: &Document, block: &str, line: &str) {
    let scratch = Scratch::with(&[]);
    let mut child = capped(&scratch, 100, line).stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
    let (input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut pieces = source.pieces();
    std::thread::scope(|scope| {
        scope.spawn(move || pieces.try_for_each(|piece| (&input).write_all(piece)));
        let mut buffer = vec![0; block.len()];
        for piece in
            [source.head].into_iter().chain(std::iter::repeat_n(block, source.blocks() as usize)).chain([source.tail])
        {
            output.read_exact(&mut buffer[..piece.len()]).unwrap();
            assert!(buffer[..piece.len()] == *piece.as_bytes());
        }
        assert_eq!(output.read(&mut buffer).unwrap(), 0);
    });
    assert!(child.wait().unwrap().success());
}

#[test]
#[ignore = "slow"]
fn slow_json_is_mapped_from_a_pipe() {
    let item = |id, card| format!("{{\"id\":{id},\"card\":{card},\"note\":\"{}\"}},\n", "x".repeat(id as usize % 300));
    let document = Document::new("{\"orders\":[", |id| item(id, "4111"), "{}]}");
    let block: String = (0..ITEMS_PER_BLOCK).map(|id| item(id, "null")).collect();
    assert_mapped(&document, &block, "map json - --path $.orders[*].card --set null");
}

#[test]
#[ignore = "slow"]
fn slow_xml_is_mapped_from_a_pipe() {
    let item = |id, card| format!("<order id='{id}'>{card}<note>{}</note></order>\n", "x".repeat(id as usize % 300));
    let document = Document::new("<orders>", |id| item(id, "<card>4111</card>"), "</orders>");
    let block: String = (0..ITEMS_PER_BLOCK).map(|id| item(id, "<card/>")).collect();
    assert_mapped(&document, &block, "map xml - --element card --set <card/>");
}

#[test]
#[ignore = "slow"]
fn slow_gaps_are_merged_without_mapping() {
    let (scratch, document) = (Scratch::with(&[]), Document::json("{\"rest\":[", "0],\"wanted\":[1,2]}"));
    document.write_to(File::create(scratch.path("big.json")).unwrap()).unwrap();
    succeeded(scratch.command("split json big.json --path $.wanted -o parts").output().unwrap());
    document.assert_restored_by(capped(&scratch, 100, "merge parts --no-map"));
}
