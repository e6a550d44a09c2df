//! Adds a format: FASTQ, in which each sequencing read takes four lines. The program drops the reads of low quality,
//! and keeps every other byte.
//!
//!     cargo run --example fastq [FILE]

use fragmenta::{Content, Custom, Error, ErrorKind, ItemFormat, Next, Result, merge};

const SAMPLE: &str = "@read1\nGATTACA\n+\nIIIIIII\n@read2\nGATT\n+\n@#!#\n@read3\nACGT\n+\n@III\n";

struct Fastq;

impl ItemFormat for Fastq {
    fn name(&self) -> &'static str {
        "fastq"
    }

    // A line of qualities may start with '@' too, so only counting lines finds the end of a read.
    fn next_item(&self, bytes: &[u8], is_end: bool) -> Result<Next> {
        match bytes[0] {
            b'\n' | b'\r' => return Ok(Next::Gap(1)),
            b'@' => {}
            _ => return Err(Error::new(ErrorKind::Format, "a read must start with '@'")),
        }
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let (Some(title), Some(bases), Some(plus), Some(qualities)) =
            (lines.next(), lines.next(), lines.next(), lines.next())
        else {
            return Ok(Next::More);
        };
        if !qualities.ends_with(b"\n") && !is_end {
            return Ok(Next::More);
        }
        let qualities_start = (title.len() + bases.len() + plus.len()) as u64;
        if qualities.trim_ascii_end().len() != bases.trim_ascii_end().len() {
            return Err(Error::new(ErrorKind::Format, "a read needs one quality for each base").at(qualities_start));
        }
        Ok(Next::Item(0..qualities_start + qualities.len() as u64))
    }

    fn is_text(&self) -> bool {
        true
    }
}

/// Whether the mean Phred score is at least 20. A score is written as the character 33 places further on.
fn is_good(read: &[u8]) -> bool {
    let qualities = read.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    qualities.iter().map(|&quality| usize::from(quality)).sum::<usize>() >= (33 + 20) * qualities.len()
}

fn main() -> Result<()> {
    let content = std::env::args_os().nth(1).map_or_else(|| Ok(SAMPLE.into()), Content::open)?;
    let reads = Custom::new(&Fastq).split(&content)?;
    let kept = reads.iter().map(|read| if is_good(read.body()) { read } else { read.skip() });
    merge(kept)?.write_to(std::io::stdout())
}
