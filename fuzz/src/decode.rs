//! Compressed and UTF-16 input gives the same lines, or the same error, whole and in pieces.

use std::fs;

use fragmenta::folder::Writer;
use fragmenta::internal::Tuning;
use fragmenta::{Compression, Lines, Segments, merge};

use crate::choices::{Choices, is_encoded, seed};
use crate::samples::CSV;
use crate::support::piece;

pub fn seeds() -> Vec<Vec<u8>> {
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("{CSV}𝄞").encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let mut inputs = vec![utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for compression in [Compression::Gzip, Compression::Zstd, Compression::Bzip2, Compression::Xz] {
        let compress = |plain: &[u8]| {
            let (scratch, whole) = (tempfile::tempdir().unwrap(), Segments::new(1 << 20).split(&plain.to_vec().into()));
            Writer::new(scratch.path().join("parts")).compress(compression).write(whole.unwrap()).unwrap();
            let files = fs::read_dir(scratch.path().join("parts")).unwrap().map(|entry| entry.unwrap().path());
            fs::read(files.max().unwrap()).unwrap()
        };
        inputs.extend([compress(CSV.as_bytes()).repeat(3), compress(&inputs[0])]);
    }
    inputs.iter().flat_map(|input| [seed(&[], input), seed(&[1, 1], input)]).collect()
}

pub fn check(data: &[u8]) {
    let (mut choices, input) = Choices::take(data);
    if !is_encoded(input) {
        return;
    }
    // With small chunks, short members become pieces for other threads. A feeder always has the serial decoder.
    let tuning = Tuning { chunk: choices.among(&[1 << 18, 16, 100]), ..Tuning::default() };
    let lines = Lines::new().batch(64).max_decoded(100_000).threads(choices.among(&[1, 2])).tuning(tuning);
    let whole = lines.split(&input.to_vec().into());
    if whole.as_ref().is_err_and(|error| error.kind() == fragmenta::ErrorKind::Limit) {
        return;
    }
    let (mut feeder, mut fed) = (lines.feeder().unwrap(), Vec::new());
    input.chunks(usize::from(choices.byte()) + 1).for_each(|bytes| fed.extend(feeder.feed(bytes)));
    match (whole, fed.into_iter().chain(feeder.finish()).collect::<Result<Vec<_>, _>>()) {
        (Ok(whole), Ok(fed)) => {
            assert!(whole.iter().map(|line| piece(&line)).eq(fed.iter().map(piece)));
            assert!(Compression::of(input).is_some() || merge(whole).unwrap().to_bytes() == input);
        }
        (Err(whole), Err(fed)) => assert_eq!(whole.message(), fed.message()),
        (whole, fed) => panic!("{whole:?} is not {fed:?}"),
    }
}
