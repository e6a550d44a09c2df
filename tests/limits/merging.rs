use fragmenta::{AttributeFile, Attributes, BinPackerOptions, Fragment};

use crate::assert_refused;

#[test]
fn a_file_that_becomes_an_attribute() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |len| {
        file.as_file().set_len(len).unwrap();
        AttributeFile::new("schema", file.path()).read(&Attributes::new())
    };
    assert_eq!(read(1 << 20).unwrap().len(), 1 << 20);
    assert_refused("1048576 bytes", || read(1 << 32));
}

#[test]
fn the_bins_of_one_group() {
    let mut packer = BinPackerOptions::new().max_bins(1000).min_size(3).max_size(3).build().unwrap();
    let released: Vec<usize> = (0..65).map(|index| packer.push(Fragment::new("xx", "set", index)).len()).collect();
    assert_eq!(released, [&[0; 64][..], &[1]].concat());
}
