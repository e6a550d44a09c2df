//! The Hive layout on disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use fragmenta::folder::Writer;
use fragmenta::record::{BadRecords, Partition, RecordFormat};
use fragmenta::{ErrorKind, OutputOptions, Source};
use serde_json::{Value, json};

use crate::{by, content};

/// Every file under `root`, by its path there.
fn tree(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else {
                files.insert(path.strip_prefix(root).unwrap().into(), fs::read(path).unwrap());
            }
        }
    }
    files
}

#[test]
fn no_key_leaves_the_folder_or_takes_anothers_file() {
    let long = "é".repeat(5000);
    let cases = [
        (json!("NY"), "k=NY/part-000000"),
        (json!("ny"), "k=%6E%79/part-000000"),
        (json!("../a/b\\"), "k=..%2Fa%2Fb%5C/part-000000"),
        (json!(".."), "k=.%2E/part-000000"),
        (json!("a=b%41 é\0"), "k=a%3Db%2541%20é%00/part-000000"),
        (json!(""), "k=__HIVE_DEFAULT_PARTITION__/part-000000"),
        (json!(null), "k=__HIVE_DEFAULT_PARTITION__/part-000001"),
        (json!("__HIVE_DEFAULT_PARTITION__"), "k=%5F_HIVE_DEFAULT_PARTITION__/part-000000"),
        (json!("NULL"), "k=%4EULL/part-000000"),
        (json!(1), "k=1/part-000000"),
        (json!("1"), "k=1/part-000001"),
        (json!([1]), "k=%5B1%5D/part-000000"),
        (json!(long), ""),
        (json!(long + "!"), ""),
    ];
    let lines: Vec<_> = cases.iter().map(|(key, _)| format!("{}\n", json!({"k": key}))).collect();
    let scratch = tempfile::tempdir().unwrap();
    let summary = by("k").write(content(lines.concat()), &Writer::new(scratch.path().join("out"))).unwrap();
    let files = tree(scratch.path());
    for (((path, _), line), (_, expected)) in summary.files().zip(&lines).zip(&cases) {
        assert!(expected.is_empty() || path == Path::new(&format!("{expected}.jsonl")), "{path:?}");
        assert_eq!(files[&Path::new("out").join(path)], line.as_bytes());
    }
    assert_eq!(files.len(), cases.len() + 2);
    assert!(summary.notes[0].contains("cut short"));
    assert_eq!(summary.notes[1], "k is null or missing in 1 of the records");
}

#[test]
fn levels_batches_and_the_listing() {
    let scratch = tempfile::tempdir().unwrap();
    let (input, out) = (scratch.path().join("in.csv"), scratch.path().join("out"));
    fs::write(&input, "a,b\n1,x\n2,x\n1,x\n").unwrap();
    let partition = Partition::new().by("b", "b").unwrap().by("a", "a").unwrap().batch(1);
    let write =
        |force| partition.write(Source::open(&input).unwrap().with_identifier("set"), &Writer::new(&out).force(force));
    let expected =
        "3 records in, 3 out, 0 rejected\n2 partitions, 3 csv files\nread as CSV with delimiter ',', quote '\"'";
    assert_eq!(write(false).unwrap().to_string(), expected);
    assert_eq!(write(false).unwrap_err().kind(), ErrorKind::Io);
    write(true).unwrap();
    let listing = fs::read_to_string(out.join("_manifest.parts")).unwrap();
    let attributes = json!({
        "a": "1", "b": "x", "filename": "in.csv", "segment.original.filename": "in.csv", "mime.type": "text/csv",
        "record.count": "1", "fragment.identifier": "set", "fragment.index": "1", "fragment.count": "3",
    });
    let second: Value = serde_json::from_str(listing.lines().nth(1).unwrap()).unwrap();
    assert_eq!(second, json!({"path": "b=x/a=1/part-000001.csv", "attributes": attributes}));
}

#[test]
fn a_failure_leaves_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let error =
        by("a").max_partitions(2).write(content("a,b\n1,x\n2,x\n3,x\n"), &Writer::new(scratch.path().join("out")));
    let error = error.unwrap_err();
    assert_eq!((error.kind(), error.line()), (ErrorKind::Limit, Some(4)));
    assert!(by("a").append(content("{\"a\":1}\n{"), scratch.path()).is_err());
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

#[test]
fn a_task_never_replaces_the_rejects_of_another() {
    let scratch = tempfile::tempdir().unwrap();
    let (out, file) = (scratch.path().join("out"), scratch.path().join("rejects"));
    let rejects = BadRecords::File(file.clone(), OutputOptions::new());
    let task = |prefix, input| by("toNumber(/n)").prefix(prefix).rejects(rejects.clone()).append(content(input), &out);
    task("a-", "n,m\n1,1\nx,1\ny,1\n").unwrap();
    let files = tree(&out);
    assert_eq!(task("a-", "n,m\n1,1\nx,1\ny,1\n").unwrap().rejected, 2);
    for other in ["n,m\n1,1\nz,1\ny,1\n", "n,m\n1,1\nx,1\n", "n,m\n1,1\n"] {
        assert!(task("b-", other).unwrap_err().message().contains("other rejects"));
    }
    assert_eq!((tree(&out), fs::read_to_string(&file).unwrap()), (files, "n,m\nx,1\ny,1\n".into()));
}

#[test]
fn workers_share_a_folder_and_a_retry_changes_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("out");
    let task = |worker: usize, id: usize| {
        let input = content(format!("id,k\n{id},a\n{id},b\n"));
        by("k").to(RecordFormat::Avro).prefix(&format!("w{worker}-")).append(input, &out)
    };
    std::thread::scope(|scope| (0..4).for_each(|worker| _ = scope.spawn(move || task(worker, worker).unwrap())));
    let files = tree(&out);
    let expected =
        ["a", "b"].iter().flat_map(|k| (0..4).map(move |w| PathBuf::from(format!("k={k}/w{w}-000000.avro"))));
    assert!(files.keys().cloned().eq(expected), "{:?}", files.keys());

    fs::remove_file(out.join("k=b/w2-000000.avro")).unwrap();
    task(2, 2).unwrap();
    assert!(task(2, 7).unwrap_err().message().contains("other records"));
    assert_eq!(tree(&out), files);
    assert_eq!(by("k").prefix("../x").append(content("k\n1\n"), &out).unwrap_err().kind(), ErrorKind::InvalidOption);
}

#[test]
fn tsv_keeps_its_extension_through_partitioning_and_compaction() {
    let scratch = tempfile::tempdir().unwrap();
    let [input, out, few] = ["in.tsv", "out", "few"].map(|name| scratch.path().join(name));
    fs::write(&input, "a\tb\n1\tx\n2\tx\n").unwrap();
    let summary = by("a").write(Source::open(&input).unwrap(), &Writer::new(&out)).unwrap();
    let parts = summary.files().map(|(path, _)| out.join(path));
    fragmenta::Compactor::new(100).format(fragmenta::Format::Csv).write(parts, &Writer::new(&few)).unwrap();
    assert_eq!(fs::read(few.join("part-000000.tsv")).unwrap(), fs::read(input).unwrap());
}

#[test]
fn rejects_may_be_in_the_new_folder_and_never_over_the_input() {
    let scratch = tempfile::tempdir().unwrap();
    let (input, out) = (scratch.path().join("in.csv"), scratch.path().join("out"));
    fs::write(&input, "n,m\n1,a\nx,b\n").unwrap();
    let write = |rejects: PathBuf| {
        let partition = by("toNumber(/n)").rejects(BadRecords::File(rejects, OutputOptions::new().replace(true)));
        partition.write(Source::open(&input).unwrap(), &Writer::new(&out).force(true))
    };
    for rejects in ["out/bad", "out/bad", "./out/_rejects/bad", "new/bad"] {
        write(scratch.path().join(rejects)).unwrap();
        assert_eq!(fs::read(scratch.path().join(rejects)).unwrap(), b"n,m\nx,b\n");
    }
    let before = tree(scratch.path());
    assert!(write(input.clone()).unwrap_err().message().contains("would replace the input"));
    assert!(write(out.join("k=1/part-000000.csv")).is_err());
    assert_eq!(tree(scratch.path()), before);
}

#[test]
fn tasks_spell_a_key_alike_whatever_else_they_see() {
    let scratch = tempfile::tempdir().unwrap();
    let folders = |prefix, input| {
        let summary = by("k").prefix(prefix).append(content(input), scratch.path()).unwrap();
        let folder = |(path, attributes): (PathBuf, fragmenta::Attributes)| {
            (attributes.get("k").unwrap().to_owned(), path.parent().unwrap().to_owned())
        };
        summary.files().map(folder).collect::<BTreeMap<_, _>>()
    };
    let both = folders("a-", "k,v\nNY,1\nny,2\n");
    assert_eq!(folders("b-", "k,v\nny,3\nNY,4\n"), both);
    assert_ne!(both["NY"], both["ny"]);
    let in_lower_case = tree(scratch.path()).into_keys().map(|path| path.as_os_str().to_ascii_lowercase());
    assert_eq!(in_lower_case.collect::<std::collections::HashSet<_>>().len(), 4);
}

#[test]
fn progress_follows_both_passes() {
    let (sender, seen) = std::sync::mpsc::channel();
    let partition = Partition::new().to(RecordFormat::Csv).on_progress(move |so_far| sender.send(so_far).unwrap());
    partition.split(content("{\"a\":1}\n{\"a\":2}\n")).unwrap();
    let mut seen: Vec<_> = seen.try_iter().map(|so_far| (so_far.is_first_pass, so_far.read, so_far.records)).collect();
    seen.retain(|(.., records)| *records == 2);
    assert_eq!(seen, [(true, 16, 2), (false, 16, 2)]);
}

#[test]
fn appending_uses_the_folders_that_an_earlier_version_named() {
    let scratch = tempfile::tempdir().unwrap();
    let old = ["_k=Z%C3%BCrich", "_k=", "_k=%6E%79"];
    old.iter().for_each(|name| fs::create_dir(scratch.path().join(name)).unwrap());
    let input = content("{\"k\":\"Zürich\"}\n{\"k\":\"\"}\n{\"k\":\"ny\"}\n{\"k\":\"Genève\"}\n");
    let summary = Partition::new().by("_k", "k").unwrap().prefix("b-").append(input, scratch.path()).unwrap();
    let folders: Vec<_> =
        summary.files().map(|(path, _)| path.parent().unwrap().to_str().unwrap().to_owned()).collect();
    assert_eq!(folders, [old[0], old[1], old[2], "%5Fk=Genève"]);
    assert!(summary.notes[0].contains(old[0]));
}

#[test]
fn a_template_names_the_files() {
    let names = |partition: Partition, template: &str, input: &str| {
        let scratch = tempfile::tempdir().unwrap();
        let summary = partition.name(template)?.write(content(input), &Writer::new(scratch.path().join("out")))?;
        let paths: Vec<_> = summary.files().map(|(path, _)| path.to_str().unwrap().to_owned()).collect();
        assert!(paths.iter().all(|path| scratch.path().join("out").join(path).is_file()));
        Ok::<_, fragmenta::Error>((paths, summary.format.name()))
    };
    let input = "k,n\na,1\n../b,2\nA,3\n_manifest.parts,4\n,5\n";
    let expected = ["a", "%2E.%2Fb", "%41", "%5Fmanifest.parts", "__HIVE_DEFAULT_PARTITION__"];
    assert_eq!(names(by("k"), "{k}", input).unwrap().0, expected);
    let (paths, format) = names(by("k").batch(1), "of {k}/{index}.jsonl", "k\na\na\n").unwrap();
    assert_eq!((paths.join(" | "), format), ("of a/000000.jsonl | of a/000001.jsonl".into(), "jsonl"));
    assert_eq!(names(by("k"), "{k}.csv", &format!("k\n{}\n", "x".repeat(999))).unwrap().0[0].len(), 255);

    for template in ["x.csv", "{k}{other}", "../{k}", "/{k}", "{k}/", "{k", "_manifest{k}"] {
        assert_eq!(names(by("k"), template, input).unwrap_err().option_name(), Some("name"), "{template}");
    }
    assert!(names(by("k").batch(9), "{k}.csv", input).unwrap_err().message().contains("{index}"));
    let clash = names(by("k"), "{k}.jsonl", "{\"k\":1}\n{\"k\":\"1\"}\n").unwrap_err();
    assert_eq!((clash.line(), clash.hint()), (Some(2), Some("put {index} in the template")));
}
