use std::fs;
use std::io::Write;

use fragmenta::folder::Writer;
use fragmenta::{Compactor, ErrorKind, Format, Framing, Oversize, Result};

/// The outputs, in order of name.
fn compact(compactor: &Compactor, inputs: &[impl AsRef<[u8]>]) -> Result<Vec<Vec<u8>>> {
    let scratch = tempfile::tempdir()?;
    let paths: Vec<_> = (0..inputs.len()).map(|index| scratch.path().join(format!("{index}.in"))).collect();
    paths.iter().zip(inputs).try_for_each(|(path, bytes)| fs::write(path, bytes))?;
    let out = scratch.path().join("out");
    let done = compactor.write(&paths, &Writer::new(&out)).inspect_err(|_| assert!(!out.exists()))?;
    let mut parts: Vec<_> = fs::read_dir(out)?.map(|child| child.unwrap().path()).collect();
    parts.retain(|path| !path.ends_with("_manifest.tree"));
    parts.sort();
    assert_eq!((done.inputs, done.outputs), (inputs.len() as u64, parts.len() as u64));
    Ok(parts.iter().map(|path| fs::read(path).unwrap()).collect())
}

#[test]
fn outputs_keep_the_order_and_the_cap() {
    let compactor = Compactor::new(6).framing(Framing::new().header("<").demarcator("|"));
    let inputs = ["aa", "bb", "c", "far too long", "d"];
    assert_eq!(compact(&compactor, &inputs).unwrap(), ["<aa|bb", "<c", "<far too long", "<d"].map(str::as_bytes));
    assert_eq!(compact(&compactor.clone().max_entries(1), &inputs).unwrap().len(), 5);
    let refused = compact(&compactor.oversize(Oversize::Error), &inputs).unwrap_err();
    assert!(refused.kind() == ErrorKind::Limit && refused.path().unwrap().ends_with("3.in"));
}

#[test]
fn compressed_documents_count_as_they_are_decoded() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(format!("[\"{}\"]", "x".repeat(300)).as_bytes()).unwrap();
    let outputs = compact(&Compactor::new(1000).format(Format::Json), &vec![encoder.finish().unwrap(); 7]).unwrap();
    let lengths = outputs.iter().map(|bytes| serde_json::from_slice::<Vec<String>>(bytes).unwrap().len());
    assert_eq!(lengths.collect::<Vec<_>>(), [3, 3, 1]);
}

#[test]
fn a_wrapper_counts_once_and_an_output_may_equal_the_cap() {
    let cases = [
        (Format::Csv, "long,header\n1,2\n", "long,header\n1,2\n1,2\n1,2\n"),
        (Format::Xml, "<?xml version='1.0'?><root><i/></root>", "<?xml version='1.0'?><root><i/><i/><i/></root>"),
        (Format::Json, " [ 1 ] ", "[1,1,1]\n"),
    ];
    for (format, input, three) in cases {
        let cap = three.len() as u64;
        assert_eq!(compact(&Compactor::new(cap).format(format), &[input; 6]).unwrap(), [three.as_bytes(); 2]);
        assert_eq!(compact(&Compactor::new(cap - 1).format(format), &[input; 6]).unwrap().len(), 3);
    }
}

#[test]
fn a_broken_input_leaves_no_folder() {
    assert_eq!(
        compact(&Compactor::new(8).format(Format::Json), &["[1]", "[2]", "[3"]).unwrap_err().kind(),
        ErrorKind::Format
    );
}

#[cfg(feature = "archive")]
#[test]
fn archives_hold_every_file_within_the_cap() {
    use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter};
    let inputs: Vec<_> = (0..20).map(|index| index.to_string().repeat(300)).collect();
    for format in [ArchiveFormat::Tar, ArchiveFormat::Zip, ArchiveFormat::FlowFileV3] {
        let outputs =
            compact(&Compactor::new(6000).archive(ArchiveWriter::new(format).level(0).unwrap()), &inputs).unwrap();
        assert!((3..7).contains(&outputs.len()) && outputs.iter().all(|bytes| bytes.len() <= 6000), "{format:?}");
        let files = outputs.into_iter().flat_map(|bytes| Archive::new().split(&bytes.into()).unwrap());
        assert_eq!(files.map(|file| file.text().unwrap().into_owned()).collect::<Vec<_>>(), inputs);
    }
}

#[cfg(feature = "record")]
#[test]
fn avro_containers_share_a_header() {
    let (header, sync) = (&b"Obj\x01\x02\x16avro.schema\x0a\"int\"\0"[..], &[7; 16][..]);
    let input = [header, sync, b"\x02\x02\x54", sync].concat();
    let mut two = Vec::new();
    fragmenta::record::merge_avro([(); 2].map(|()| Ok(fragmenta::Content::from(input.clone()).into())), &mut two)
        .unwrap();
    let outputs = compact(&Compactor::new(two.len() as u64).avro(), &[&input; 3]).unwrap();
    let records =
        |bytes| fragmenta::record::merge_avro([Ok(fragmenta::Content::from(bytes).into())], Vec::new()).unwrap();
    assert_eq!(outputs.into_iter().map(records).collect::<Vec<_>>(), [2, 1]);
}

#[cfg(unix)]
#[test]
fn outputs_of_a_private_file_are_private_and_may_be_replaced() {
    use std::os::unix::fs::PermissionsExt;
    let (source, scratch) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    let out = scratch.path().join("out");
    let write = |input: &std::path::Path| Compactor::new(9).write([input], &Writer::new(&out).force(true));
    write(source.path()).unwrap();
    assert_eq!(out.join("part-000000").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(write(&out.join("_manifest.tree")).unwrap_err().kind(), ErrorKind::Merge);
    // As version 0.1 named it.
    fs::rename(out.join("_manifest.tree"), out.join("_manifest.json")).unwrap();
    write(source.path()).unwrap();
    write(source.path()).unwrap();
}
