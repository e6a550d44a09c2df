//! Decompression on several threads gives the bytes and the errors of the serial decoder, and of the libraries themselves.

use std::collections::HashSet;
use std::io::{self, Cursor, Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use fragmenta::internal::Tuning;
use fragmenta::{Compression, Content, Delimiter, Error, Fragment, Lines, Segments, Source};
use liblzma::stream::{Action, Check, Status, Stream};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::planning::{assert_as_whole_split, plan_in_blocks};
use crate::support::{Trickle, seeded};
use crate::{COMPRESSIONS, compress, numbered_lines};

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;

/// With a small `chunk`, short inputs are cut into many pieces.
fn bytes_splitter(threads: usize, chunk: u32) -> Segments {
    Segments::new(1 << 30).decompress(true).threads(threads).tuning(Tuning { chunk, ..Tuning::default() })
}

/// The error, which says how many bytes came before it, or else the bytes.
fn bytes_of(fragments: impl Iterator<Item = Result<Fragment, Error>>) -> Result<Vec<u8>, String> {
    let fragments = fragments.collect::<Result<Vec<_>, Error>>();
    Ok(fragments.map_err(|error| error.to_string())?.iter().flat_map(|fragment| fragment.body().to_vec()).collect())
}

fn decoded(splitter: &Segments, source: Source) -> Result<Vec<u8>, String> {
    bytes_of(splitter.stream(source).unwrap())
}

/// What a feeder gives, whose decoder is always the serial one, after checking that streams give the same.
fn one_answer(packed: &[u8], chunk: u32, reads: &[usize]) -> Result<Vec<u8>, String> {
    let content = Content::from(packed.to_vec());
    let serial = bytes_of(bytes_splitter(1, chunk).feeder().unwrap().feed(packed).finish());
    for (threads, source) in [(1, (&content).into()), (2, content.into()), (3, Trickle::source(packed, reads))] {
        let parallel = decoded(&bytes_splitter(threads, chunk), source);
        assert_eq!(parallel.as_ref().err(), serial.as_ref().err(), "{threads} threads");
        assert!(parallel == serial, "{threads} threads");
    }
    serial
}

/// One xz stream with a block for each part. Its blocks do not state their sizes.
fn xz_in_blocks(parts: &[&[u8]], check: Check) -> Vec<u8> {
    let mut encoder = Stream::new_easy_encoder(0, check).unwrap();
    let mut packed = Vec::with_capacity(parts.iter().map(|part| 2 * part.len() + 100).sum::<usize>() + 100);
    for (part, action) in parts.iter().map(|part| (*part, Action::FullFlush)).chain([(&[][..], Action::Finish)]) {
        assert_eq!(encoder.process_vec(part, &mut packed, action).unwrap(), Status::StreamEnd);
    }
    packed
}

/// One bzip2 stream with a block for each part, made by joining the bits of the library's streams of one block.
fn bzip2_in_blocks(parts: &[&[u8]]) -> Vec<u8> {
    let bits_of = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:08b}")).collect::<String>();
    let (mut bits, mut combined) = (bits_of(b"BZh1"), 0_u32);
    for part in parts.iter().filter(|part| !part.is_empty()) {
        let stream = bits_of(&compress(Compression::Bzip2, part));
        bits += &stream[32..stream.rfind(&format!("{END_MARK:048b}")).unwrap()];
        combined = combined.rotate_left(1) ^ u32::from_str_radix(&stream[80..112], 2).unwrap();
    }
    bits += &format!("{END_MARK:048b}{combined:032b}0000000");
    bits.as_bytes().chunks_exact(8).map(|byte| u8::from_str_radix(str::from_utf8(byte).unwrap(), 2).unwrap()).collect()
}

/// Bytes whose bzip2 block has `mark` in it. A block lists the byte values that it uses as a bitmap, 16 at a time.
fn showing(mark: u64) -> Vec<u8> {
    let values: Vec<u8> = (0..48).filter(|value| mark >> (47 - value) & 1 == 1).map(|value| 64 + value).collect();
    values.repeat(3)
}

/// Bytes that do not compress, with the signatures of gzip and zstd among them, which therefore show in the output.
fn with_signatures(len: usize) -> Vec<u8> {
    let noise = |seed: usize| (0..len).map(move |at| crc32fast::hash(&(seed + at).to_le_bytes()) as u8);
    noise(0).chain(*b"\x1F\x8B\x08\0").chain(noise(999)).chain(*b"\x28\xB5\x2F\xFD").chain(noise(9999)).collect()
}

/// One member. gzip stores what has its signature, so that this shows.
fn member(compression: Compression, bytes: &[u8]) -> Vec<u8> {
    if compression != Compression::Gzip || !bytes.contains(&0x8B) {
        return compress(compression, bytes);
    }
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn part() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        4 => (0..300usize).prop_map(|lines| numbered_lines(lines).into_bytes()),
        1 => Just(showing(BLOCK_MARK)),
        1 => Just(showing(END_MARK)),
        1 => (50..300usize).prop_map(with_signatures),
        // Too long for a piece, where the chunk is small.
        1 => Just(vec![b'a'; 40_000]),
    ]
}

/// A file of one or two streams that each have several blocks or members, and what it holds.
fn file() -> impl Strategy<Value = (Vec<u8>, Vec<u8>)> {
    let streams = proptest::collection::vec((proptest::collection::vec(part(), 0..7), 0..3usize), 1..3);
    let checks = proptest::sample::select(&[Check::None, Check::Crc32, Check::Crc64][..]);
    (proptest::sample::select(&COMPRESSIONS[..]), streams, checks).prop_map(|(compression, streams, check)| {
        let (mut packed, mut plain) = (Vec::new(), Vec::new());
        for (parts, padding) in &streams {
            let parts: Vec<&[u8]> = parts.iter().map(Vec::as_slice).chain([&b"end\n"[..]]).collect();
            packed.extend(match compression {
                Compression::Bzip2 => bzip2_in_blocks(&parts),
                Compression::Xz => xz_in_blocks(&parts, check),
                _ => parts.iter().flat_map(|part| member(compression, part)).collect(),
            });
            packed.extend(vec![0; 4 * padding]);
            plain.extend(parts.concat());
        }
        (packed, plain)
    })
}

fn chunk() -> impl Strategy<Value = u32> {
    proptest::sample::select(&[16, 100, 4096][..])
}

fn reads() -> impl Strategy<Value = Vec<usize>> {
    proptest::collection::vec(prop_oneof![1..20usize, 100..5000usize], 1..4)
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn blocks_and_false_marks_decode_to_what_was_compressed((packed, plain) in file(), chunk in chunk(), reads in reads()) {
        prop_assert!(one_answer(&packed, chunk, &reads) == Ok(plain));
    }

    /// The scan reads a large piece where it lies, and a fragment may begin in one and end several later.
    #[test]
    fn fragments_across_pieces_are_those_of_the_plain_text(
        (packed, plain) in file(),
        chunk in chunk(),
        batch in prop_oneof![Just(1), 2..400u64],
        restorable: bool,
        threads in 1..4usize,
    ) {
        let splitter = Delimiter::new("\n").decompress(true).batch(batch).restorable(restorable).threads(threads);
        let tuned = splitter.clone().tuning(Tuning { chunk, ..Tuning::default() });
        let streamed: Vec<_> = tuned.stream(Content::from(packed)).unwrap().map(Result::unwrap).collect();
        let whole = splitter.decompress(false).split(&Content::from(plain.clone())).unwrap();
        let seen = |fragment: &Fragment| (fragment.offset(), fragment.body().to_vec());
        prop_assert!(streamed.iter().map(seen).eq(whole.iter().map(|fragment| seen(&fragment))));
        if restorable {
            prop_assert!(fragmenta::merge(streamed).unwrap().to_bytes() == plain);
        }
    }

    #[test]
    fn plans_inside_the_file_give_the_serial_answer((mut packed, _) in file(), size in 40..3000u64, damage: Option<(Index, u8)>) {
        if let Some((at, bit)) = damage {
            *at.get_mut(&mut packed) ^= 1 << (bit % 8);
        }
        assert_as_whole_split(&Delimiter::new("\n").decompress(true).batch(3), packed, size);
    }

    #[test]
    fn damage_anywhere_gives_the_serial_answer(
        (mut packed, _) in file(),
        at: Index,
        damage in 0..10u8,
        chunk in chunk(),
        reads in reads(),
    ) {
        let at = 10 + at.index(packed.len() - 10);
        match damage {
            8 => packed.truncate(at),
            9 => _ = packed.remove(at),
            bit => packed[at] ^= 1 << bit,
        }
        let _ = one_answer(&packed, chunk, &reads);
    }
}

#[test]
fn the_false_marks_of_these_tests_are_really_there() {
    for mark in [BLOCK_MARK, END_MARK] {
        let bits: String = bzip2_in_blocks(&[&showing(mark)]).iter().map(|byte| format!("{byte:08b}")).collect();
        assert_eq!(bits.matches(&format!("{mark:048b}")).count(), 2);
    }
    for (compression, signature) in [(Compression::Gzip, b"\x1F\x8B\x08\0"), (Compression::Zstd, b"\x28\xB5\x2F\xFD")] {
        let packed = member(compression, &with_signatures(100));
        assert_eq!(packed.windows(4).filter(|bytes| bytes == signature).count(), 2, "{compression:?}");
    }
}

#[test]
fn a_plan_cuts_xz_at_its_blocks_and_checks_its_index() {
    let parts: Vec<_> = (50..58).map(numbered_lines).collect();
    let packed = xz_in_blocks(&parts.iter().map(String::as_bytes).collect::<Vec<_>>(), Check::Crc64);
    assert!(plan_in_blocks(&Lines::new(), &Content::from(packed.clone()).into(), 400).unwrap().0.len() > 4);
    assert_as_whole_split(&Lines::new(), &packed, 400);
    // Without its first block, each block and the index are sound, but they do not belong together.
    let second = 12 + packed[13..].windows(8).position(|bytes| bytes == &packed[12..20]).unwrap() + 1;
    let shortened = [&packed[..12], &packed[second..]].concat();
    assert!(Lines::new().split(&shortened.clone().into()).is_err());
    assert_as_whole_split(&Lines::new(), shortened, 400);
}

/// The framing of xz is checked here and not by its library, so the two must agree on every byte of it.
#[test]
fn every_damaged_byte_of_xz_is_judged_as_the_library_judges_it() {
    let packed = xz_in_blocks(&[b"one\n", &with_signatures(9), numbered_lines(40).as_bytes()], Check::Crc32);
    for at in 6..packed.len() {
        let mut flipped = packed.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped[..], &packed[..at]] {
            let mut expected = Vec::new();
            let outcome = liblzma::read::XzDecoder::new(damaged).read_to_end(&mut expected);
            assert_eq!(one_answer(damaged, 16, &[7]).ok(), outcome.ok().map(|_| expected), "{at}");
        }
    }
}

/// The serial decoder takes over at each bit of a byte in turn, and must still verify the stream's own checksum.
#[test]
fn bzip2_is_judged_whole_wherever_the_serial_decoder_takes_over() {
    for lines in 1..25 {
        let text = numbered_lines(lines);
        let packed = bzip2_in_blocks(&[text.as_bytes(), b"last\n"]);
        let mut wrong_total = packed.clone();
        wrong_total[packed.len() - 2] ^= 1;
        assert!(one_answer(&wrong_total, 16, &[5]).unwrap_err().contains("corrupt"));

        // A read that fails hands over too.
        let failing = Cursor::new(packed[..packed.len() - 20].to_vec()).chain(Broken);
        let error = bytes_splitter(2, 16).stream(Source::reader(failing)).unwrap().last().unwrap().unwrap_err();
        assert!(error.message().contains("broken"), "{error}");
    }
    // This block has more false marks than are tried, so the serial decoder reads the rest of a valid stream.
    let bitmap = [BLOCK_MARK, END_MARK, BLOCK_MARK, END_MARK, BLOCK_MARK].map(showing);
    let values = bitmap.iter().zip(0..).flat_map(|(values, row)| values.iter().map(move |value| value - 64 + 48 * row));
    let values: Vec<u8> = values.collect();
    for lines in 1..25 {
        let parts = [numbered_lines(lines).into_bytes(), values.clone(), b"last\n".into()];
        let packed = bzip2_in_blocks(&parts.each_ref().map(Vec::as_slice));
        assert_eq!(one_answer(&packed, 16, &[5]), Ok(parts.concat()));
    }
}

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("broken"))
    }
}

#[test]
fn files_as_the_threaded_encoders_write_them_are_read_by_other_threads() {
    struct Watched(Cursor<Vec<u8>>, Arc<Mutex<HashSet<String>>>);
    impl Read for Watched {
        fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
            self.1.lock().unwrap().insert(thread::current().name().unwrap_or_default().into());
            self.0.read(output)
        }
    }
    let text = numbered_lines(30_000);
    let members = |compression| text.as_bytes().chunks(9000).flat_map(|part| compress(compression, part)).collect();
    // The same text, through `xz -T2 -3 --block-size=50000`.
    let xz = include_bytes!("../data/lines-in-blocks.xz");
    let bzip2 = compress(Compression::Bzip2, text.as_bytes());
    for (packed, has_pieces) in [
        (members(Compression::Gzip), true),
        (members(Compression::Zstd), true),
        (xz.to_vec(), true),
        (bzip2, true),
        (compress(Compression::Gzip, text.as_bytes()), false),
        (compress(Compression::Xz, text.as_bytes()), false),
    ] {
        let readers = Arc::<Mutex<HashSet<String>>>::default();
        let source = Source::reader(Watched(Cursor::new(packed), readers.clone()));
        assert!(decoded(&bytes_splitter(2, 1024), source).unwrap() == text.as_bytes());
        // The thread that reads a pipe starts only where pieces are cut.
        assert_eq!(readers.lock().unwrap().contains("fragmenta-input"), has_pieces);
    }
}

#[test]
fn a_live_pipe_of_members_yields_each_at_once() {
    for compression in COMPRESSIONS {
        let (reader, mut writer) = io::pipe().unwrap();
        let lines = Lines::new().threads(2).tuning(Tuning { chunk: 16, ..Tuning::default() });
        let mut stream = lines.stream(Source::reader(reader)).unwrap();
        for line in numbered_lines(12).split_inclusive('\n') {
            writer.write_all(&compress(compression, line.as_bytes())).unwrap();
            assert_eq!(stream.next().unwrap().unwrap().body(), line.as_bytes());
        }
        drop(writer);
        assert!(stream.next().is_none());
    }
}
