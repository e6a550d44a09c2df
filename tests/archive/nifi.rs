//! What NiFi's UnpackContent and MergeContent recorded. Each difference is spelled out here and in the docs.

use std::time::{Duration, Instant};

use base64::prelude::*;
use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter, packaged_attributes};
use fragmenta::{
    AttributeStrategy, Attributes, BinPackerOptions, Content, Ending, Fragment, Framing, MergeOptions, Merged,
};
use serde_json::Value;

use crate::common::*;

fn vectors(name: &str) -> impl Iterator<Item = (String, Value)> {
    let text = std::fs::read_to_string(format!("{}/tests/data/nifi/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let vectors: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    vectors.into_iter().map(|vector| (vector["id"].as_str().unwrap().split('/').nth(1).unwrap().to_owned(), vector))
}

fn bytes(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()
}

fn attributes(value: &Value) -> Attributes {
    value.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn without(mut attributes: Attributes, names: &[&str]) -> Attributes {
    names.iter().for_each(|name| drop(attributes.remove(name)));
    attributes
}

#[test]
fn unpack_content() {
    let mut compared = 0;
    for (id, vector) in vectors("unpack_content") {
        let property = |name: &str| vector["properties"][name].as_str();
        let mut archive =
            Archive::new().filter(property("File Filter").unwrap_or_default()).unwrap().allow_unmatched(true);
        archive = archive.charset(property("Filename Character Set").unwrap_or("utf-8")).unwrap();
        let input = bytes(&vector["input_b64"]);
        let outcome = read(&archive, &input).map(|files| files.len()).ok();
        let expected = match &*id {
            // NiFi passes these on as if they were whole, or were no archive.
            "tar-cut-between-entries" | "zip-bad-crc" | "zip-no-central-directory" | "auto-unknown-passes-through" => {
                None
            }
            // Having no file is no error, and the filter applies to FlowFiles too.
            "tar-filter-none" | "tar-no-entries" | "tar-only-directory" | "zip-no-entries" | "v3-filter-ignored" => {
                Some(0)
            }
            // NiFi cannot read all but the last of these, and there makes a file of a link.
            "tar-gzipped" => Some(3),
            "zip-stored-descriptor-refused" | "v3-zero-attributes" | "auto-no-mime-type" | "tar-symlink" => Some(1),
            _ => {
                compared += 1;
                let content = Content::from(input).with_attributes(attributes(&vector["attributes"]).iter());
                let files = archive.split(&content).into_iter().flatten();
                files.zip(list(&vector["outputs"])).for_each(|(file, output)| compare_file(&id, &file, output));
                (vector["outcome"] == "success").then(|| list(&vector["outputs"]).len())
            }
        };
        assert_eq!(outcome, expected, "{id}");
    }
    assert_eq!(compared, 58);
}

fn compare_file(id: &str, file: &Fragment, output: &Value) {
    assert_eq!(file.body(), bytes(&output["content_b64"]), "{id}");
    let (mut ours, mut theirs) = (packaged_attributes(file), attributes(&output["attributes"]));
    let mut unrecorded = vec!["uuid", "archive.format", "fragment.format", "file.uid", "file.gid", "tar.permissions"];
    if ours.get("archive.format").is_some() {
        ours.insert("fragment.index", (file.index() + 1).to_string());
        theirs.insert("file.size", file.len().to_string());
        unrecorded.push("fragment.identifier");
    }
    if ours.get("archive.format") == Some("zip") {
        unrecorded.extend(["file.permissions", "archive.dosTime", "archive.compression"]);
        // The vectors were recorded in UTC, and these zips have local times.
        if jiff::tz::TimeZone::system().to_offset(jiff::Timestamp::from_second(TIME as i64).unwrap()).seconds() != 0 {
            unrecorded.extend(["file.creationTime", "file.lastModifiedTime"]);
        }
    }
    assert_eq!(without(ours, &unrecorded), without(theirs, &unrecorded), "{id}");
}

fn merge_options(properties: &Value) -> MergeOptions {
    let property = |name: &str| properties[name].as_str();
    let is_unique = property("Attribute Strategy") == Some("Keep All Unique Attributes");
    let strategy = if is_unique { AttributeStrategy::Unique } else { AttributeStrategy::Common };
    let options = MergeOptions::new().attribute_strategy(strategy);
    let format = match property("Merge Format") {
        Some("TAR") => ArchiveFormat::Tar,
        Some("ZIP") => ArchiveFormat::Zip,
        Some("FlowFile Stream, v3") => ArchiveFormat::FlowFileV3,
        _ => {
            let part =
                |name| property(name).filter(|_| property("Delimiter Strategy") == Some("Text")).unwrap_or_default();
            return options
                .framing(Framing::new().header(part("Header")).demarcator(part("Demarcator")).footer(part("Footer")));
        }
    };
    let writer = ArchiveWriter::new(format).keep_path(property("Keep Path") == Some("true"));
    options.container(writer.level(property("Compression Level").map_or(1, |level| level.parse().unwrap())).unwrap())
}

/// Pushes all the inputs, and then polls: at once, and past any age.
fn pack(vector: &Value) -> Vec<Merged> {
    let property = |name: &str| vector["properties"][name].as_str();
    let number =
        |name, default| property(name).map_or(default, |text| text.split(' ').next().unwrap().parse().unwrap());
    let mut options = BinPackerOptions::new()
        .merge_options(merge_options(&vector["properties"]))
        .correlation(property("Correlation Attribute Name").unwrap_or_default())
        .min_entries(number("Minimum Number of Entries", 1))
        .max_entries(number("Maximum Number of Entries", 1000))
        .min_size(number("Minimum Group Size", 0))
        .max_size(number("Maximum Group Size", u64::MAX))
        .max_bins(number("Maximum Number of Bins", 5))
        .max_age(Duration::from_secs(number("Max Bin Age", 3600)));
    if property("Bin Termination Check").is_some() {
        let ending = match property("FlowFile Insertion Strategy") {
            Some("First in New Bin") => Ending::First,
            Some("Isolated") => Ending::Alone,
            _ => Ending::Last,
        };
        options = options.end_on("end", "true", ending);
    }
    let (mut packer, start, mut released) = (options.build().unwrap(), Instant::now(), Vec::new());
    for (index, input) in list(&vector["inputs"]).iter().enumerate() {
        let fragment = Fragment::new(bytes(&input["content_b64"]), "s", index as u64);
        released.extend(packer.push_at(fragment.with_attributes(attributes(&input["attributes"]).iter()), start));
    }
    released.extend(packer.poll(start).into_iter().chain(packer.poll(start + Duration::from_secs(2))));
    let mut merged: Vec<_> = released.into_iter().map(Result::unwrap).collect();
    merged.sort_by_key(|bin| bin.fragments().next().unwrap().index());
    merged
}

#[test]
fn merge_content_by_bins() {
    let mut compared = 0;
    for (id, vector) in
        vectors("merge_content").filter(|(_, vector)| vector["properties"]["Merge Strategy"] != "Defragment")
    {
        let bins = pack(&vector);
        let members: Vec<Vec<u64>> =
            bins.iter().map(|bin| bin.fragments().map(|member| member.index()).collect()).collect();
        let expected = match &*id {
            // The cap counts the framing.
            "pack-delimiters-not-counted" => vec![vec![0], vec![1]],
            _ => {
                compared += 1;
                bins.iter().zip(list(&vector["outputs"])).for_each(|(bin, output)| compare_bin(&id, bin, output));
                list(&vector["outputs"])
                    .iter()
                    .map(|output| serde_json::from_value(output["members"].clone()).unwrap())
                    .collect()
            }
        };
        assert_eq!(members, expected, "{id}");
    }
    assert_eq!(compared, 48);
}

#[test]
fn merge_content_by_defragmenting_into_archives() {
    let vectors: Vec<_> = vectors("merge_content").filter(|(id, _)| id == "defrag-tar" || id == "defrag-zip").collect();
    assert_eq!(vectors.len(), 2);
    for (id, vector) in vectors {
        let fragment = |input: &Value| {
            Fragment::from_attributes(bytes(&input["content_b64"]), attributes(&input["attributes"]), 1).unwrap()
        };
        let defragmenter =
            fragmenta::DefragmenterOptions::new().merge_options(merge_options(&vector["properties"])).build().unwrap();
        let answers = defragmenter.push_many(list(&vector["inputs"]).iter().map(fragment));
        let Some(fragmenta::Pushed::Merged(merged)) = answers.last() else { panic!("{id}: {answers:?}") };
        compare_bin(&id, merged, &vector["outputs"][0]);
    }
}

fn compare_bin(id: &str, bin: &Merged, output: &Value) {
    let mut theirs = attributes(&output["attributes"]);
    match (id, theirs.get("merge.reason")) {
        // A fragment that is too big says so, and a bin that its framing fills is full.
        (_, Some("UNSET")) | ("pack-oversize", _) => theirs.insert("merge.reason", "MAX_BYTES_THRESHOLD_REACHED"),
        // NiFi makes up a name from its clock.
        ("tar-duplicate-names", _) => theirs.insert("filename", "a.tar"),
        ("zip-duplicate-names", _) => theirs.insert("filename", "a.zip"),
        _ => {}
    }
    // Every fragment here has a set, where NiFi's inputs may have none.
    let unrecorded = ["fragment.identifier", "fragment.index", "merge.bin.age", "path", "uuid"];
    assert_eq!(without(bin.attributes(), &unrecorded), without(theirs.clone(), &unrecorded), "{id}");
    let ours = bin.to_bytes();
    let entries = || list(&output["entries"]).iter();
    let listed = |entry: &Value, mode| Listed {
        name: entry["name"].as_str().unwrap().into(),
        mode,
        data: bytes(&entry["content_b64"]),
    };
    match theirs.get("mime.type").unwrap() {
        // NiFi's other modes and times are its quirks: it misreads `tar.permissions`, and its own way to write a time.
        "application/tar" => assert_eq!(
            list_tar(&ours),
            entries().map(|entry| (listed(entry, 0o100_644), TIME)).collect::<Vec<_>>(),
            "{id}"
        ),
        "application/zip" if id == "zip-duplicate-names" => {
            assert_eq!(list_zip(&ours).iter().map(|entry| &entry.name[..]).collect::<Vec<_>>(), [&b"a"[..], b"a-2"]);
        }
        "application/zip" => {
            assert_eq!(list_zip(&ours), entries().map(|entry| listed(entry, 0o100_644)).collect::<Vec<_>>(), "{id}")
        }
        "application/flowfile-v3" => {
            let records = |package: &[u8]| {
                let one = |file: &Fragment| {
                    (
                        file.to_bytes(),
                        without(packaged_attributes(file), &["uuid", "path", unrecorded[0], unrecorded[1]]),
                    )
                };
                read(&Archive::new(), package).unwrap().iter().map(one).collect::<Vec<_>>()
            };
            assert_eq!(records(&ours), records(&bytes(&output["content_b64"])), "{id}");
        }
        _ => assert_eq!(ours, bytes(&output["content_b64"]), "{id}"),
    }
}
