//! Record paths, readers, writers and partitioning.

#![cfg(feature = "record")]

mod avro;
mod bad_input;
mod convert;
mod folder;
mod group_by;
mod logs;
mod paths;
mod reading;
mod select;
#[path = "../support/mod.rs"]
mod support;
mod table;

use fragmenta::record::Partition;
use fragmenta::{Content, Error};

fn content(input: impl AsRef<[u8]>) -> Content {
    input.as_ref().to_vec().into()
}

/// Groups by one path, under the name `k`.
fn by(path: &str) -> Partition {
    Partition::new().by("k", path).unwrap()
}

fn bodies(partition: &Partition, input: impl AsRef<[u8]>) -> Vec<Vec<u8>> {
    let fragments = partition.split(content(input)).unwrap_or_else(|error| panic!("{error}")).fragments;
    fragments.bodies().map(Vec::from).collect()
}

fn texts(partition: &Partition, input: impl AsRef<[u8]>) -> Vec<String> {
    bodies(partition, input).into_iter().map(|body| String::from_utf8(body).unwrap()).collect()
}

fn failure(partition: &Partition, input: impl AsRef<[u8]>) -> Error {
    partition.split(content(input)).map(|partitioned| partitioned.summary.to_string()).unwrap_err()
}
