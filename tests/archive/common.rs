//! Makes and lists archives with the `tar` and `zip` crates, and reads them in every way that fragmenta has.

use std::io::{Cursor, Read, Write};

use fragmenta::archive::{Archive, ArchiveFormat};
use fragmenta::{Attributes, Content, Error, Fragment, Result};
use tar::EntryType;
use zip::write::SimpleFileOptions;

use crate::support::Trickle;

pub const TIME: u64 = 1_600_000_000;
pub const FORMATS: [ArchiveFormat; 5] = {
    use ArchiveFormat::*;
    [Tar, Zip, FlowFileV3, FlowFileV2, FlowFileV1]
};

/// A name, a type, and the bytes or the link's target. Names are written as they are, if they are short.
pub fn tar_of(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, data) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(0o750);
        header.set_mtime(TIME);
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let is_link = kind.is_symlink() || kind.is_hard_link();
        header.set_link_name_literal(if is_link { data } else { "" }).unwrap();
        let data = if is_link { "" } else { data };
        header.set_size(data.len() as u64);
        header.set_cksum();
        builder.append(&header, data.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn zip_of(options: zip::write::FileOptions<'_, '_, ()>, files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, data) in files {
        writer.start_file(name, options).unwrap();
        writer.write_all(data).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn method(method: zip::CompressionMethod) -> SimpleFileOptions {
    SimpleFileOptions::default().compression_method(method)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// An entry as another library reads it. The mode has the type's bits, and a link's data is its target.
#[derive(Debug, PartialEq)]
pub struct Listed {
    pub name: Vec<u8>,
    pub mode: u32,
    pub data: Vec<u8>,
}

pub fn list_tar(bytes: &[u8]) -> Vec<(Listed, u64)> {
    let one = |entry: std::io::Result<tar::Entry<_>>| {
        let mut entry = entry.unwrap();
        let mut data = entry.link_name_bytes().unwrap_or_default().into_owned();
        entry.read_to_end(&mut data).unwrap();
        let kind = match entry.header().entry_type() {
            EntryType::Directory => 0o040_000,
            EntryType::Symlink => 0o120_000,
            _ => 0o100_000,
        };
        let mode = kind | entry.header().mode().unwrap();
        (Listed { name: entry.path_bytes().into(), mode, data }, entry.header().mtime().unwrap())
    };
    tar::Archive::new(bytes).entries().unwrap().map(one).collect()
}

pub fn list_zip(bytes: &[u8]) -> Vec<Listed> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let one = |index| {
        let (mut file, mut data) = (archive.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut data).unwrap();
        Listed { name: file.name_raw().into(), mode: file.unix_mode().unwrap(), data }
    };
    (0..zip::ZipArchive::new(Cursor::new(bytes)).unwrap().len()).map(one).collect()
}

pub fn attribute(fragment: &Fragment, name: &str) -> String {
    fragment.attributes().get(name).unwrap_or_default().into()
}

pub fn bodies(fragments: &[Fragment]) -> Vec<&[u8]> {
    fragments.iter().map(Fragment::body).collect()
}

/// The fragments or the error that `split` gives, after checking that streams give the same, as does a feeder where it
/// can.
pub fn read(archive: &Archive, bytes: &[u8]) -> Result<Vec<Fragment>> {
    let view = |outcome: &Result<Vec<Fragment>>| {
        let one = |fragment: &Fragment| {
            let mut attributes = fragment.attributes();
            attributes.remove(Attributes::COUNT);
            (fragment.offset(), fragment.to_bytes(), attributes)
        };
        outcome.as_ref().map(|all| all.iter().map(one).collect::<Vec<_>>()).map_err(Error::to_string)
    };
    let content = Content::from(bytes.to_vec()).with_identifier("x");
    let split = archive.split(&content).map(|fragments| fragments.iter().collect());
    let archive = archive.clone().restorable(true);
    assert_eq!(view(&archive.clone().threads(1).stream(&content)?.collect()), view(&split), "stream");
    for sizes in [&[1, 700][..], &[512], &[100_000]] {
        let piped = archive.stream(Trickle::source(bytes, sizes).with_identifier("x"))?.collect();
        assert_eq!(view(&piped), view(&split), "pipe");
        let Ok(feeder) = archive.feeder() else { continue };
        let mut feeder = feeder.with_identifier("x");
        let mut fed: Vec<_> = bytes.chunks(sizes[0]).flat_map(|piece| feeder.feed(piece).collect::<Vec<_>>()).collect();
        fed.extend(feeder.finish());
        let fed: Result<Vec<_>> = fed.into_iter().collect();
        if fed.as_ref().err().is_none_or(|error| error.kind() != fragmenta::ErrorKind::Unsupported) {
            assert_eq!(view(&fed), view(&split), "feeder");
        }
    }
    split
}
