//! Any Avro container is read, converted and merged, or refused.

use fragmenta::Content;
use fragmenta::record::{Partition, RecordFormat, merge_avro};

use crate::choices::{Choices, seed};
use crate::samples::{CSV, JSON, JSON_LINES};

const SCHEMA: &str = r#"{"type":"record","name":"r","fields":[{"name":"a","type":{"type":"enum","name":"e","symbols":["x"]}},
{"name":"b","type":["null","r"]},{"name":"m","type":{"type":"map","values":"float"}},
{"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}},
{"name":"t","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"f","type":{"type":"fixed","name":"f","size":2}}]}"#;

/// A container with no codec, since mutations do not get through one.
fn container(schema: &str, record: &[u8]) -> Vec<u8> {
    let long = |number: usize| [(number << 1) as u8 | 0x80, (number >> 6) as u8];
    let head = [&b"Obj\x01\x02\x16avro.schema"[..], &long(schema.len()), schema.as_bytes(), &[0; 17]].concat();
    [&head[..], &long(2), &long(2 * record.len()), record, record, &[0; 16]].concat()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let written = [(RecordFormat::Csv, CSV), (RecordFormat::Json, JSON), (RecordFormat::Json, JSON_LINES)];
    let written = written.into_iter().filter_map(|(from, input)| {
        let groups = Partition::new().from(from).to(RecordFormat::Avro).split(Content::from(input)).ok()?;
        Some(groups.fragments.get(0)?.to_bytes().to_vec())
    });
    let made = [
        container(SCHEMA, b"\0\0\x02\x02k\0\0\x80\x3F\0\x02\x07\x80\x01ab"),
        container(r#"{"type":"array","items":["null","string","double","boolean"]}"#, b"\x04\0\x02\x02x\0"),
    ];
    written.chain(made).flat_map(|input| (0..4).map(move |to| seed(&[to], &input))).collect()
}

pub fn check(data: &[u8]) {
    let (mut choices, input) = Choices::take(data);
    let content = Content::from(input.to_vec());
    crate::records::convert(&content, RecordFormat::Avro, &mut choices);
    let merge = |copies| merge_avro((0..copies).map(|_| Ok((&content).into())), std::io::sink());
    if let (Ok(once), Ok(twice)) = (merge(1), merge(2)) {
        assert_eq!(Some(twice), once.checked_mul(2));
    }
}
