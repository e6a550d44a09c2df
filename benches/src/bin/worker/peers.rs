//! The native peers, and the limits of the hardware.

use std::ffi::c_void;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::thread;
use std::time::Instant;

use quick_xml::events::Event;

use crate::{Job, counted, ends, merged, serve, serve_laps, sized};

const SIMDJSON_PADDING: usize = 64;

unsafe extern "C" {
    fn simdjson_dom_count(data: *const u8, len: usize) -> usize;
    fn simdjson_many_count(data: *const u8, len: usize) -> usize;
    fn simdjson_on_demand(data: *const u8, len: usize, found: extern "C" fn(*mut c_void, usize), context: *mut c_void);
    fn pugixml_children(bytes: *mut u8, len: usize) -> usize;
    fn expat_children(bytes: *const u8, len: usize) -> usize;
}

/// Serves a peer that gives where each piece ends. As fragmenta does, it collects them in a split, and otherwise only
/// visits them.
fn serve_ends<I: Iterator<Item = usize>>(job: &Job, find: impl Fn(&'static [u8]) -> I) {
    let bytes = job.bytes();
    let found = || find(black_box(bytes));
    match &*job.action {
        "split" => serve(|| found().map(|end| end as u64).collect::<Vec<_>>(), ends),
        "iterate" => serve(|| found().fold(0, |_, end| black_box(end)), sized),
        _ => serve(|| found().map(black_box).count(), counted),
    }
}

/// The ends of pieces that keep their delimiter, from where each delimiter starts.
fn after(starts: impl Iterator<Item = usize>, sequence: &[u8], bytes: &[u8]) -> impl Iterator<Item = usize> {
    let len = sequence.len();
    starts.map(move |start| start + len).chain((!bytes.ends_with(sequence)).then_some(bytes.len()))
}

fn simd_csv(bytes: &'static [u8]) -> impl Iterator<Item = usize> {
    let mut reader = simd_csv::TotalReaderBuilder::new().from_bytes(bytes);
    std::iter::from_fn(move || reader.split_record().is_some().then(|| reader.position() as usize))
}

fn sonic(bytes: &'static [u8], elements: sonic_rs::ArrayJsonIter<'static>) -> impl Iterator<Item = usize> {
    elements.map(|element| element.unwrap().as_raw_str().as_bytes().as_ptr_range().end.addr() - bytes.as_ptr().addr())
}

fn quick_xml(bytes: &'static [u8]) -> impl Iterator<Item = usize> {
    let (mut reader, mut depth) = (quick_xml::Reader::from_reader(bytes), 0);
    std::iter::from_fn(move || {
        loop {
            match reader.read_event().unwrap() {
                Event::Start(_) => {
                    depth += 1;
                    continue;
                }
                Event::End(_) => depth -= 1,
                Event::Empty(_) => {}
                Event::Eof => return None,
                _ => continue,
            }
            if depth == 1 {
                return Some(reader.buffer_position() as usize);
            }
        }
    })
}

/// A copy with room after it, as simdjson needs.
fn padded(job: &Job) -> &'static [u8] {
    let bytes = job.bytes();
    &[bytes, &[0; SIMDJSON_PADDING]].concat().leak()[..bytes.len()]
}

/// Where each element ends. `bytes` must be padded.
unsafe fn on_demand(bytes: &[u8]) -> Vec<usize> {
    extern "C" fn found(ends: *mut c_void, end: usize) {
        // SAFETY: the context is the vector below, which nothing else uses during the call.
        unsafe { &mut *ends.cast::<Vec<usize>>() }.push(end);
    }
    let mut ends = Vec::new();
    // SAFETY: the caller's promise.
    unsafe { simdjson_on_demand(bytes.as_ptr(), bytes.len(), found, (&raw mut ends).cast()) };
    ends
}

/// Maps the file anew and counts its elements, as fragmenta does. simdjson's own `load` would copy it.
fn on_demand_from_file(path: &Path) -> usize {
    let file = File::open(path).unwrap();
    let len = file.metadata().unwrap().len() as usize;
    let mut room = memmap2::MmapMut::map_anon(len + SIMDJSON_PADDING).unwrap();
    let flags = libc::MAP_SHARED | libc::MAP_FIXED | libc::MAP_POPULATE;
    // SAFETY: the file replaces the start of `room`, which nothing borrows, and the rest of `room` pads it.
    unsafe {
        let mapped = libc::mmap(room.as_mut_ptr().cast(), len, libc::PROT_READ, flags, file.as_raw_fd(), 0);
        assert_ne!(mapped, libc::MAP_FAILED);
        on_demand(&room[..len]).len()
    }
}

/// The plainest walk over frames whose lengths take one byte.
fn frame_ends(bytes: &'static [u8]) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), |&end| Some(end + 1 + usize::from(*bytes.get(end)?))).skip(1)
}

/// pugixml overwrites its input. That is put back off the clock, but for the repeats within a lap.
fn pugixml(bytes: &[u8]) {
    let mut scratch = bytes.to_vec();
    serve_laps(|repeats, _| {
        scratch.copy_from_slice(bytes);
        let (start, mut count) = (Instant::now(), 0);
        for repeat in 0..repeats {
            if repeat > 0 {
                scratch.copy_from_slice(bytes);
            }
            // SAFETY: the pointer and the length are those of a vector that nothing else is using.
            count = unsafe { pugixml_children(scratch.as_mut_ptr(), scratch.len()) };
        }
        (start.elapsed().as_secs_f64() / f64::from(repeats), counted(count))
    });
}

/// Some AMD processors copy several times slower to a place just after a page's start, as `malloc` gives.
fn aligned(len: usize) -> memmap2::MmapMut {
    memmap2::MmapOptions::new().len(len).populate().map_anon().unwrap()
}

fn serve_reader<R: Read>(open: impl Fn() -> R) {
    let mut buffer = aligned(256 << 10);
    let drain = || {
        let mut reader = open();
        std::iter::repeat_with(|| reader.read(&mut buffer).unwrap()).take_while(|&len| len > 0).sum()
    };
    serve(drain, sized);
}

fn read_memory(bytes: &[u8], threads: usize) -> u8 {
    let read = |bytes: &[u8]| black_box(bytes).iter().fold(0, |all, byte| all ^ byte);
    if bytes.len() < 1 << 20 {
        return read(bytes);
    }
    thread::scope(|scope| {
        let shares = bytes.chunks(bytes.len().div_ceil(threads)).map(|share| scope.spawn(move || read(share)));
        shares.collect::<Vec<_>>().into_iter().fold(0, |all, share| all ^ share.join().unwrap())
    })
}

pub fn run(peer: &str, job: &Job) {
    match peer {
        "step_by" => {
            let size: usize = job.option("size").unwrap().parse().unwrap();
            serve_ends(job, |bytes| (size..bytes.len()).step_by(size).chain([bytes.len()]));
        }
        "memchr" => serve_ends(job, |bytes| after(memchr::memchr_iter(b'\n', bytes), b"\n", bytes)),
        "memmem" => {
            let finder = memchr::memmem::Finder::new(job.option("sequence").unwrap());
            serve_ends(job, |bytes| after(finder.find_iter(bytes), finder.needle(), bytes));
        }
        "simd-csv" => serve_ends(job, simd_csv),
        "sonic-rs" => serve_ends(job, |bytes| sonic(bytes, sonic_rs::to_array_iter(bytes))),
        // SAFETY: the inputs are valid JSON.
        "sonic-rs unchecked" => {
            serve_ends(job, |bytes| sonic(bytes, unsafe { sonic_rs::to_array_iter_unchecked(bytes) }))
        }
        "simdjson DOM" | "simdjson parse_many" => {
            let (bytes, count) =
                (padded(job), if peer.ends_with("DOM") { simdjson_dom_count } else { simdjson_many_count });
            // SAFETY: the bytes are padded.
            serve(|| unsafe { count(bytes.as_ptr(), bytes.len()) }, counted);
        }
        "simdjson On-Demand" if job.action == "read" => serve(|| on_demand_from_file(&job.source), counted),
        "simdjson On-Demand" => {
            let bytes = padded(job);
            // Its ranges take in the whitespace after an element.
            let trimmed = |end: usize| bytes[..end].trim_ascii_end().len() as u64;
            // SAFETY: the bytes are padded.
            serve(|| unsafe { on_demand(bytes) }, |found| ends(found.into_iter().map(trimmed)));
        }
        "a plain loop" => serve_ends(job, frame_ends),
        "quick-xml" => serve_ends(job, quick_xml),
        "read" => serve_reader(|| File::open(&job.source).unwrap()),
        _ => run_on_bytes(peer, job, job.bytes()),
    }
}

fn run_on_bytes(peer: &str, job: &Job, bytes: &[u8]) {
    let threads = thread::available_parallelism().unwrap().get();
    match peer {
        "pugixml" => pugixml(bytes),
        // SAFETY: the pointer and the length are those of a slice, which is only read.
        "expat" => serve(|| unsafe { expat_children(bytes.as_ptr(), bytes.len()) }, counted),
        "sonic-rs stream" => {
            let values = || sonic_rs::Deserializer::from_slice(bytes).into_stream::<sonic_rs::LazyValue>();
            serve(|| values().map_while(Result::ok).count(), counted);
        }
        "sirocco" => serve_reader(|| sirocco::inflate::Reader::new(sirocco::Format::Gzip, bytes)),
        "libzstd" => serve_reader(|| zstd::Decoder::with_buffer(bytes).unwrap()),
        "libbz2-rs" => serve_reader(|| bzip2::bufread::MultiBzDecoder::new(bytes)),
        "liblzma" => serve_reader(|| liblzma::bufread::XzDecoder::new_multi_decoder(bytes)),
        "memory read" => serve(|| read_memory(bytes, threads), |_| String::new()),
        "memcpy" => {
            let mut copy = aligned(bytes.len());
            serve(|| black_box(&mut copy).copy_from_slice(bytes), |()| merged(bytes));
        }
        "write" => serve(|| fs::write(&job.output, bytes).unwrap(), |()| String::new()),
        other => panic!("no peer {other}"),
    }
}
