use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter};
use fragmenta::{Content, Fragment};

use crate::{assert_refused, drain, endless};

pub fn tar_header(kind: tar::EntryType, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_ustar();
    header.set_path("file").unwrap();
    header.set_link_name("file").unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

#[test]
fn tar_lengths() {
    let extended = tar_header(tar::EntryType::XHeader, 1 << 32);
    assert_refused("16 MiB", || drain(Archive::new().stream(endless(extended, "x"))));
    let file = Content::from(tar_header(tar::EntryType::Regular, 1 << 32));
    assert_refused("cut off", || Archive::new().split(&file));
    assert_refused("cut off", || drain(Archive::new().stream(&file)));
}

#[test]
fn flowfile_lengths() {
    let long_name = b"NiFiFF3\0\x01\xFF\xFF\x7F\xFF\xFF\xFF";
    assert_refused("64 MiB", || drain(Archive::new().stream(endless(long_name, "x"))));
    let long_content = b"NiFiFF3\0\x01\0\x01k\0\x01v\x3F\xFF\xFF\xFF\xFF\xFF\xFF\xFFx".to_vec();
    assert_refused("cut off", || Archive::new().split(&long_content.into()));
}

#[test]
fn a_zip_that_states_a_large_size() {
    let mut zip = Vec::new();
    let file = Fragment::new("x".repeat(1000), "set", 0).with_attributes([("filename", "a")]);
    ArchiveWriter::new(ArchiveFormat::Zip).write([Ok(file)], &mut zip).unwrap();
    let listed = zip.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    zip[listed + 24..][..4].copy_from_slice(&3_000_000_000_u32.to_le_bytes());
    let zip = Content::from(zip);
    assert_refused("limit", || Archive::new().max_decoded(1 << 30).split(&zip));
    assert_refused("size", || Archive::new().split(&zip));
}

#[test]
fn a_long_link_in_a_zip() {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.add_symlink("link", "x".repeat(65_537), zip::write::SimpleFileOptions::default()).unwrap();
    assert_refused("link", || Archive::new().split(&zip.finish().unwrap().into_inner().into()));
}

#[test]
fn a_long_name_for_a_tar() {
    let file = Fragment::new("x", "set", 0).with_attributes([("filename", "n".repeat((1 << 20) + 1))]);
    assert_refused("1 MiB", || ArchiveWriter::new(ArchiveFormat::Tar).write([Ok(file)], std::io::sink()));
}
