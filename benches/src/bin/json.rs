//! The elements of a JSON array beside simdjson and sonic-rs.

use std::ffi::c_void;
use std::fs;
use std::ops::Range;

use fragmenta::{Bytes, Content, Fragments, Json};
use fragmenta_benches::{Race, digest, input, input_size, is_picked, real_file};

const SIMDJSON_PADDING: usize = 64;

unsafe extern "C" {
    fn simdjson_dom_count(data: *const u8, len: usize) -> usize;
    fn simdjson_on_demand(
        data: *const u8,
        len: usize,
        found: extern "C" fn(*mut c_void, usize, usize),
        context: *mut c_void,
    );
}

fn on_demand(content: &[u8]) -> Vec<Range<u64>> {
    extern "C" fn found(ranges: *mut c_void, start: usize, len: usize) {
        // SAFETY: the context is the vector below, which nothing else uses during the call.
        unsafe { &mut *ranges.cast::<Vec<Range<u64>>>() }.push(start as u64..(start + len) as u64);
    }
    let mut ranges = Vec::new();
    // SAFETY: `load` leaves the padding after the content.
    unsafe { simdjson_on_demand(content.as_ptr(), content.len(), found, (&raw mut ranges).cast()) };
    ranges
}

fn sonic(content: &[u8], elements: sonic_rs::ArrayJsonIter) -> Vec<Range<u64>> {
    let range_of = |text: &str| {
        let start = (text.as_ptr().addr() - content.as_ptr().addr()) as u64;
        start..start + text.len() as u64
    };
    elements.map(|element| range_of(element.unwrap().as_raw_str())).collect()
}

fn ranges(fragments: Fragments) -> u64 {
    digest(fragments.ranges())
}

/// A generated input, or an array of the items of a real file, over and over.
fn load(name: &str, path: Option<&str>) -> Option<Content> {
    let mut bytes = match path {
        None => fs::read(input(name)).unwrap(),
        Some(path) => {
            let items = Json::new()
                .path(path)
                .unwrap()
                .batch(u64::MAX)
                .split(&Content::read(real_file(name)?).unwrap())
                .unwrap();
            let tile = items.bodies().next().unwrap();
            [b"[", &vec![tile; input_size() / tile.len()].join(&b',')[..], b"]"].concat()
        }
    };
    let len = bytes.len();
    bytes.resize(len + SIMDJSON_PADDING, 0);
    Some(Bytes::from(bytes).slice(..len).into())
}

fn main() {
    let generated = ["json-records", "json-small", "json-numbers", "json-pretty"].map(|kind| (kind, None));
    let real = [
        ("twitter.json", Some("$.statuses")),
        ("citm_catalog.json", Some("$.performances")),
        ("canada.json", Some("$.features")),
        ("earthquakes.json", Some("$.features")),
    ];
    let jobs = ["JSON, validated", "JSON, beside On-Demand", "JSON, not validated"];
    for (name, path) in
        generated.into_iter().chain(real).filter(|(name, _)| jobs.iter().any(|job| is_picked(job, name)))
    {
        let Some(content) = &load(name, path) else { continue };
        let (one, all) =
            (|json: Json| json.threads(1).split(content).unwrap(), |json: Json| json.split(content).unwrap());
        let agreed = all(Json::new());
        let same_count = |count| if count == agreed.len() { ranges(agreed.clone()) } else { 0 };
        Race::new(jobs[0], name, content.len())
            // SAFETY: `load` leaves the padding after the content.
            .peer("simdjson DOM", || unsafe { simdjson_dom_count(content.as_ptr(), content.len()) }, same_count)
            .peer("sonic-rs", || sonic(content, sonic_rs::to_array_iter(&content[..])), digest)
            .ours("1 thread", || one(Json::new()), ranges)
            .ours("all threads", || all(Json::new()), ranges)
            .run();
        // On-Demand's ranges take in the whitespace after an element.
        let trimmed = |range: Range<u64>| {
            range.start..range.start + content[range.start as usize..range.end as usize].trim_ascii_end().len() as u64
        };
        Race::new(jobs[1], name, content.len())
            .peer("simdjson On-Demand", || on_demand(content), |found| digest(found.into_iter().map(trimmed)))
            .ours("all threads", || all(Json::new()), ranges)
            .run();
        Race::new(jobs[2], name, content.len())
            // SAFETY: the content has just been validated.
            .peer(
                "sonic-rs unchecked",
                || sonic(content, unsafe { sonic_rs::to_array_iter_unchecked(&content[..]) }),
                digest,
            )
            .ours("1 thread", || one(Json::new().validate(false)), ranges)
            .ours("all threads", || all(Json::new().validate(false)), ranges)
            .run();
    }
}
