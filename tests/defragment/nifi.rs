//! Apache NiFi's recorded results for MergeContent with the Defragment strategy.

use std::time::{Duration, Instant};

use base64::Engine;
use fragmenta::{AttributeStrategy, Attributes, DefragmenterOptions, Fragment, Framing, Merged, Pushed, RejectReason};
use serde_json::Value;

/// Where we differ on purpose, with what becomes of each input here.
const DIFFERENT: [(&str, &str); 11] = [
    // One bad fragment is handed back and its set goes on, where NiFi fails the whole set.
    ("defrag-count-conflict", "pending count_mismatch"),
    ("defrag-index-not-number", "invalid pending"),
    ("defrag-index-negative", "invalid pending"),
    // NiFi opens a second set for these, which never completes.
    ("defrag-duplicate-waits", "merged conflict merged"),
    ("defrag-surplus", "merged merged out_of_range"),
    // NiFi merges these wrongly: twice, with a hole, with one index doubled, and with no identifier.
    ("defrag-whole-set-twice", "merged retry merged late"),
    ("defrag-index-gap", "pending out_of_range"),
    ("defrag-index-leading-zero", "pending retry"),
    ("defrag-no-identifier", "invalid invalid"),
    // NiFi retries this forever.
    ("defrag-index-overflow", "pending out_of_range"),
    // NiFi fails the set when it expires; here the fragment cannot be made.
    ("defrag-count-not-number", "invalid"),
];

fn content(file: &Value) -> Vec<u8> {
    base64::engine::general_purpose::STANDARD.decode(file["content_b64"].as_str().unwrap()).unwrap()
}

fn attributes(file: &Value) -> Attributes {
    file["attributes"].as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())).collect()
}

fn options(properties: &Value) -> DefragmenterOptions {
    let text = |name: &str| properties[name].as_str();
    let mut options =
        DefragmenterOptions::new().max_sets(text("Maximum Number of Bins").map_or(5, |n| n.parse().unwrap()));
    if text("Delimiter Strategy") == Some("Text") {
        let [header, demarcator, footer] = ["Header", "Demarcator", "Footer"].map(|name| text(name).unwrap_or(""));
        options = options.framing(Framing::new().header(header).demarcator(demarcator).footer(footer));
    }
    if text("Attribute Strategy") == Some("Keep All Unique Attributes") {
        options = options.attribute_strategy(AttributeStrategy::Unique);
    }
    if text("Max Bin Age").is_some() { options.timeout(Duration::ZERO) } else { options }
}

/// What becomes of each input, and the merges with their members.
fn run(vector: &Value) -> (Vec<&'static str>, Vec<(Vec<usize>, Merged)>) {
    let inputs = vector["inputs"].as_array().unwrap();
    let merger = options(&vector["properties"]).build().unwrap();
    // NiFi takes either base, and here the caller says which.
    let first_index = |input: &Value| {
        let of_set = |other: &&Value| {
            attributes(other).get(Attributes::IDENTIFIER) == attributes(input).get(Attributes::IDENTIFIER)
        };
        u64::from(inputs.iter().filter(of_set).all(|other| attributes(other).get(Attributes::INDEX) != Some("0")))
    };
    let make = |input| {
        // Even an empty body gets an address of its own, by which it is known again.
        let mut body = content(input);
        body.reserve(1);
        Fragment::from_attributes(fragmenta::Bytes::from_owner(body), attributes(input), first_index(input))
    };
    let fragments: Vec<_> = inputs.iter().map(make).collect();
    let place = |fragment: &Fragment| {
        fragments
            .iter()
            .position(|input| input.as_ref().is_ok_and(|input| std::ptr::eq(input.body(), fragment.body())))
            .unwrap()
    };
    let (mut fates, mut merges, mut partials) = (vec!["invalid"; inputs.len()], Vec::new(), Vec::new());
    for fragment in fragments.iter().flatten() {
        let mut pushed = merger.push(fragment.clone());
        if matches!(&pushed, Pushed::Rejected(rejected) if rejected.reason == RejectReason::Full) {
            partials.extend(merger.evict());
            pushed = merger.push(fragment.clone());
        }
        fates[place(fragment)] = match pushed {
            Pushed::Pending => "pending",
            Pushed::Retry => "retry",
            Pushed::Rejected(rejected) => rejected.reason.name(),
            Pushed::Failed(unmerged) => panic!("{unmerged:?}"),
            Pushed::Merged(merged) => {
                let members: Vec<_> = merged.fragments().map(|member| place(&member)).collect();
                members.iter().for_each(|&member| fates[member] = "merged");
                merges.push((members, merged));
                "merged"
            }
        };
    }
    partials.extend(merger.expire(Instant::now()));
    partials.iter().flat_map(|partial| &partial.fragments).for_each(|fragment| fates[place(fragment)] = "failed");
    merges.sort_by_key(|(members, _)| members.iter().min().copied());
    (fates, merges)
}

#[test]
fn defragment_vectors() {
    let vectors = include_str!("../data/nifi/merge_content.jsonl").lines().map(|line| line.parse::<Value>().unwrap());
    let concatenates = |vector: &Value| {
        vector["properties"]["Merge Strategy"] == "Defragment" && vector["properties"]["Merge Format"].is_null()
    };
    let mut agreed = 0;
    for vector in vectors.filter(concatenates) {
        let id = vector["id"].as_str().unwrap().trim_start_matches("merge_content/");
        let (fates, merges) = run(&vector);
        if let Some((_, expected)) = DIFFERENT.iter().find(|(different, _)| *different == id) {
            assert_eq!(fates.join(" "), *expected, "{id}");
            continue;
        }
        let with = |wanted: &[&str]| Value::from_iter((0..fates.len()).filter(|&at| wanted.contains(&fates[at])));
        assert_eq!(
            (&with(&["failed", "invalid"]), &with(&["pending"])),
            (&vector["failed"], &vector["pending"]),
            "{id}"
        );
        let outputs = vector["outputs"].as_array().unwrap();
        assert_eq!(merges.len(), outputs.len(), "{id}");
        for ((members, merged), output) in merges.into_iter().zip(outputs) {
            let mut expected = attributes(output);
            // The index of a set of one survives, and counts from 0 here.
            expected.extend(expected.get(Attributes::INDEX).map(|_| (Attributes::INDEX, "0")));
            assert_eq!((&members.into(), merged.to_bytes().to_vec()), (&output["members"], content(output)), "{id}");
            assert_eq!(merged.attributes(), expected, "{id}");
        }
        agreed += 1;
    }
    assert_eq!(agreed, 38);
}
