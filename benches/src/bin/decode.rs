//! Splitting compressed input and pipes, beside the decompressor or the pipe alone. The peers split nothing.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fragmenta::{Content, Json, Lines, RangeSource, Source, Stream};
use fragmenta_benches::{Race, input, is_picked};

fn compressed(path: &Path, format: &str) -> PathBuf {
    let target = path.with_extension(format);
    if !target.exists() {
        let mut packed = Vec::new();
        let mut encoder: Box<dyn Write> = match format {
            "gzip" => Box::new(flate2::write::GzEncoder::new(&mut packed, flate2::Compression::default())),
            "zstd" => Box::new(zstd::Encoder::new(&mut packed, 3).unwrap().auto_finish()),
            "bzip2" => Box::new(bzip2::write::BzEncoder::new(&mut packed, bzip2::Compression::best())),
            _ => Box::new(liblzma::write::XzEncoder::new(&mut packed, 1).auto_finish()),
        };
        io::copy(&mut File::open(path).unwrap(), &mut encoder).unwrap();
        drop(encoder);
        fs::write(&target, packed).unwrap();
    }
    target
}

/// The library's name, and its reader.
fn library<'a>(format: &str, packed: &'a [u8]) -> (&'static str, Box<dyn Read + 'a>) {
    match format {
        "gzip" => ("sirocco", Box::new(sirocco::inflate::Reader::new(sirocco::Format::Gzip, packed))),
        "zstd" => ("libzstd", Box::new(zstd::Decoder::with_buffer(packed).unwrap())),
        "bzip2" => ("libbz2-rs", Box::new(bzip2::bufread::MultiBzDecoder::new(packed))),
        _ => ("liblzma", Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(packed))),
    }
}

/// libdeflate cannot stream: it needs the size, and room for everything.
fn libdeflate(packed: &[u8], len: usize) -> u64 {
    libdeflater::Decompressor::new().gzip_decompress(packed, &mut vec![0; len]).unwrap() as u64
}

fn drain(mut reader: impl Read) -> u64 {
    let mut buffer = vec![0; 256 << 10];
    std::iter::repeat_with(|| reader.read(&mut buffer).unwrap() as u64).take_while(|&len| len > 0).sum()
}

fn visit(mut stream: Stream) -> u64 {
    while stream.next_many().transpose().unwrap().is_some() {}
    stream.position()
}

fn through_pipe(path: &Path, read: impl Fn(&str) -> u64) -> u64 {
    let mut cat = Command::new("cat").arg(path).stdout(Stdio::piped()).spawn().unwrap();
    let len = read(&format!("/dev/fd/{}", cat.stdout.as_ref().unwrap().as_raw_fd()));
    assert!(cat.wait().unwrap().success());
    len
}

fn main() {
    for kind in ["log", "json-records"] {
        let stream = |source: Source, threads| {
            let stream = match kind {
                "log" => Lines::new().threads(threads).stream(source),
                _ => Json::new().threads(threads).stream(source),
            };
            visit(stream.unwrap())
        };
        for format in ["gzip", "zstd", "bzip2", "xz"].into_iter().filter(|format| is_picked(format, kind)) {
            let len = input(kind).metadata().unwrap().len() as usize;
            let packed = Content::read(compressed(&input(kind), format)).unwrap();
            let mut race = Race::new(&format!("stream of {format}"), kind, len);
            if format == "gzip" {
                race = race.peer("libdeflate", || libdeflate(&packed, len), |len| len);
                race = race.peer("zlib-rs", || drain(flate2::bufread::GzDecoder::new(&packed[..])), |len| len);
            }
            race.peer(library(format, &packed).0, || drain(library(format, &packed).1), |len| len)
                .ours("1 thread", || stream((&packed).into(), 1), |len| len)
                .ours("all threads", || stream((&packed).into(), 0), |len| len)
                .run();
        }
        if is_picked("plan, beside one stream", kind) {
            let (path, size) = (input(kind), 16 << 20);
            let plan = |source| {
                if kind == "log" { Lines::new().batch(10).plan(&source, size) } else { Json::new().plan(&source, size) }
            };
            Race::new("plan, beside one stream", kind, path.metadata().unwrap().len() as usize)
                .peer("stream", || stream(Source::open(&path).unwrap(), 0), |len| len)
                .ours(
                    "plan",
                    || plan(RangeSource::open(&path).unwrap()).unwrap(),
                    |plan| plan[plan.len() - 1].bytes().end,
                )
                .run();
        }
        if is_picked("stream of a pipe", kind) {
            let path = input(kind);
            let piped = |threads| through_pipe(&path, |pipe| stream(Source::open(pipe).unwrap(), threads));
            Race::new("stream of a pipe", kind, path.metadata().unwrap().len() as usize)
                .peer("read", || through_pipe(&path, |pipe| drain(File::open(pipe).unwrap())), |len| len)
                .ours("1 thread", || piped(1), |len| len)
                .ours("all threads", || piped(0), |len| len)
                .run();
        }
    }
}
