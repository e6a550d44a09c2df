//! The header that is checked in is the one that cbindgen makes.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_has_not_drifted() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(here.join("cbindgen.toml")).unwrap();
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(here.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut header);
    let path = here.join("../include/fragmenta.h");
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(fs::read(path).unwrap() == header, "include/fragmenta.h has drifted: run this test with UPDATE_HEADER=1");
}
