//! Where bytes come from: decoders, pipes, files that change, and the ranges of a plan.

#[path = "../support/mod.rs"]
mod support;

#[cfg(unix)]
mod changing;
mod decode;
mod parallel;
mod pipes;
mod plan;
mod planning;

use std::io::Write;

use fragmenta::Compression;

const COMPRESSIONS: [Compression; 4] = [Compression::Gzip, Compression::Zstd, Compression::Bzip2, Compression::Xz];

/// One member, with a checksum.
fn compress(compression: Compression, bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder: Box<dyn Write> = match compression {
        Compression::Gzip => Box::new(flate2::write::GzEncoder::new(&mut packed, flate2::Compression::fast())),
        Compression::Zstd => {
            let mut encoder = zstd::Encoder::new(&mut packed, 1).unwrap();
            encoder.include_checksum(true).unwrap();
            // Blocks are no larger than the window, so small inputs have several.
            encoder.window_log(10).unwrap();
            Box::new(encoder.auto_finish())
        }
        Compression::Bzip2 => Box::new(bzip2::write::BzEncoder::new(&mut packed, bzip2::Compression::fast())),
        _ => Box::new(liblzma::write::XzEncoder::new(&mut packed, 0).auto_finish()),
    };
    encoder.write_all(bytes).unwrap();
    drop(encoder);
    packed
}

fn numbered_lines(count: usize) -> String {
    (0..count).map(|number| format!("line {number}\n")).collect()
}
