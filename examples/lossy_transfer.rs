//! Sends a file in packed segments over a loopback connection that loses, repeats and damages some, and asks again for
//! what is missing.
//!
//! `cargo run --example lossy_transfer [FILE]`

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::{env, thread};

use fragmenta::{Content, Error, ErrorKind, Fragment, Fragments, Placed, Reassembler, Result, Segments};

const SEGMENT: u64 = 16 << 10;
const MOST_ROUNDS: u32 = 50;

fn write_number(to: &mut impl Write, number: u64) -> io::Result<()> {
    to.write_all(&number.to_le_bytes())
}

fn read_number(from: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    from.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

/// Answers each list of ranges with packets, each after its length, and then a length of 0. An empty list is the end.
fn send(segments: &Fragments, connection: TcpStream) -> Result<()> {
    let (mut requests, mut out) = (BufReader::new(&connection), BufWriter::new(&connection));
    let mut dice = 1_u64;
    loop {
        let read_range = |from: &mut _| Ok(read_number(from)?..read_number(from)?.min(segments.len() as u64));
        let wanted = (0..read_number(&mut requests)?).map(|_| read_range(&mut requests)).collect::<Result<Vec<_>>>()?;
        if wanted.is_empty() {
            return Ok(());
        }
        for segment in wanted.into_iter().flatten().filter_map(|index| segments.get(index as usize)) {
            dice = dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let (copies, is_damaged) = match dice >> 60 {
                0..3 => (0, false),
                3 => (2, false),
                4 => (1, true),
                _ => (1, false),
            };
            let mut packet = segment.pack()?.to_vec();
            let middle = packet.len() / 2;
            packet[middle] ^= u8::from(is_damaged);
            for _ in 0..copies {
                write_number(&mut out, packet.len() as u64)?;
                out.write_all(&packet)?;
            }
        }
        write_number(&mut out, 0)?;
        out.flush()?;
    }
}

fn receive(path: &Path, connection: TcpStream) -> Result<()> {
    let (mut packets, mut out) = (BufReader::new(&connection), BufWriter::new(&connection));
    let file = Reassembler::create(path)?;
    for round in 1..=MOST_ROUNDS {
        // At first this is every index there could be, and at last none.
        let missing = file.missing();
        write_number(&mut out, missing.len() as u64)?;
        missing
            .iter()
            .flat_map(|range| [range.start, range.end])
            .try_for_each(|bound| write_number(&mut out, bound))?;
        out.flush()?;
        if file.is_complete() {
            return Ok(());
        }
        let (mut new, mut repeated, mut damaged) = (0, 0, 0);
        while let len @ 1.. = read_number(&mut packets)? {
            let mut packet = Vec::new();
            packets.by_ref().take(len).read_to_end(&mut packet)?;
            match Fragment::unpack(packet).ok().map(|segment| file.push(&segment)).transpose()? {
                Some(Placed::Pending | Placed::Complete) => new += 1,
                Some(Placed::Retry | Placed::Rejected(_)) => repeated += 1,
                None => damaged += 1,
            }
        }
        println!("round {round}: {new} new, {repeated} repeated, {damaged} damaged");
    }
    Err(Error::new(ErrorKind::Merge, format!("gave up after {MOST_ROUNDS} rounds")))
}

fn main() -> Result<()> {
    let sample = || Ok((0..500_000).map(|line| format!("line {line}\n")).collect::<String>().into());
    let content = env::args_os().nth(1).map_or_else(sample, Content::open)?;
    let segments = Segments::new(SEGMENT).split(&content)?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (near, (far, _)) = (TcpStream::connect(listener.local_addr()?)?, listener.accept()?);
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("copy");
    thread::scope(|scope| {
        let sender = scope.spawn(|| send(&segments, near));
        receive(&copy, far).and(sender.join().unwrap())
    })?;

    assert!(Content::open(&copy)?.bytes() == content.bytes());
    println!("{} bytes arrived intact, in {} segments", content.len(), segments.len());
    Ok(())
}
