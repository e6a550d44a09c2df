use std::fs;

use fragmenta::{AttributeFile, Attributes, ErrorKind, Fragment};

#[test]
fn the_text_is_read_at_each_use() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("schema");
    let file = AttributeFile::new("schema", &path).max_size(6);
    let read = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        file.read(&Attributes::new()).map_err(|error| error.kind())
    };
    for (bytes, text) in [(&b"one"[..], "one"), (b"two", "two"), (b"\xef\xbb\xbfbom", "bom"), (b"\xff\xfeh\0i\0", "hi")]
    {
        assert_eq!(read(bytes).as_deref(), Ok(text));
    }
    assert_eq!([read(b"1234567"), read(b"\x80")], [Err(ErrorKind::Limit), Err(ErrorKind::Format)]);
}

#[test]
fn a_path_from_an_attribute_stays_in_its_folder() {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, outside) = (scratch.path().join("schemas"), scratch.path().join("outside"));
    fs::create_dir_all(folder.join("v1")).unwrap();
    fs::write(folder.join("v1/order"), "inside").unwrap();
    fs::write(&outside, "outside").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, folder.join("link")).unwrap();
    let file = AttributeFile::named_by("schema", "name", folder);
    let apply = |name| file.apply(Fragment::new("body", "s", 0).with_attributes([("name", name)]));

    assert_eq!(apply("v1/order").unwrap().attributes().get("schema"), Some("inside"));
    for name in ["../outside", outside.to_str().unwrap(), "link", "v1", "", "absent"] {
        let (_, fragment) = apply(name).unwrap_err();
        assert_eq!((fragment.body(), fragment.attributes().get("schema")), (&b"body"[..], None), "{name}");
    }
    assert!(file.apply(Fragment::new("", "s", 0)).unwrap_err().0.message().contains("name is missing"));
}
