//! A folder with any manifest and any parts is merged or refused, and both ways to merge it agree.

use std::fs;

use fragmenta::folder::{Folder, Writer};
use serde_json::Value;
use twox_hash::XxHash3_64;

use crate::choices::{Choices, seed};
use crate::samples::WAYS;

/// What stands between the files in an input: the manifest's gaps, index and head, and then the parts.
const BETWEEN: u8 = 0xFE;

pub fn seeds() -> Vec<Vec<u8>> {
    let files_of = |way: crate::samples::Way| {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("parts");
        Writer::new(&folder).write(way.fragments()).unwrap();
        let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>().join(&BETWEEN)
    };
    WAYS.into_iter().map(files_of).flat_map(|files| [seed(&[], &files), seed(&[1, 1], &files)]).collect()
}

pub fn check(data: &[u8]) {
    let (mut choices, input) = Choices::take(data);
    let files: Vec<&[u8]> = input.split(|&byte| byte == BETWEEN).take(10).collect();
    let [gaps, index, head, ref parts @ ..] = files[..] else { return };
    let Ok(mut head @ Value::Object(_)) = serde_json::from_slice(head) else { return };
    // With the right checksums, mutations reach the code behind them.
    head["gaps_xxh3"] = format!("{:016x}", XxHash3_64::oneshot(gaps)).into();
    head["index_xxh3"] = format!("{:016x}", XxHash3_64::oneshot(index)).into();
    let extension = head["extension"].as_str().filter(|text| ["json", "jsonl", "xml", "csv"].contains(text));

    let scratch = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(scratch.path().join(name), bytes).unwrap();
    write("_manifest.gaps", gaps);
    write("_manifest.index", index);
    write("_manifest.json", head.to_string().as_bytes());
    for (number, part) in parts.iter().enumerate() {
        write(&format!("part-{number:06}.{}", extension.unwrap_or("txt")), part);
    }
    let Ok(folder) = Folder::open(scratch.path()) else { return };
    let folder = folder.edited(choices.flag()).skip_missing(choices.flag()).threads(1);
    let mut streamed = Vec::new();
    let merged = folder.fragments().collect::<Result<Vec<_>, _>>().and_then(fragmenta::merge);
    if let (Ok(_), Ok(merged)) = (folder.merge_to(&mut streamed), merged) {
        assert_eq!(merged.to_bytes(), streamed);
    }
}
