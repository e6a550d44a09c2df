//! The XML splitter.

#[path = "../support/mod.rs"]
mod support;

mod awkward;
mod errors;
mod fragments;
mod generate;
mod properties;
mod suite;

use fragmenta::{Content, Error, Xml};

fn split(splitter: &Xml, input: impl AsRef<[u8]>) -> Result<Vec<Vec<u8>>, Error> {
    let fragments = splitter.split(&Content::from(input.as_ref().to_vec()))?;
    Ok(fragments.iter().map(|fragment| fragment.to_bytes().to_vec()).collect())
}

fn texts(splitter: &Xml, input: impl AsRef<[u8]>) -> Vec<String> {
    split(splitter, input).unwrap().into_iter().map(|part| String::from_utf8(part).unwrap()).collect()
}

fn element(name: &str) -> Xml {
    Xml::new().element(name).unwrap()
}
