//! Partitioning and converting keep every record, and `inspect` has a report or an error for any content.

use fragmenta::inspect::Report;
use fragmenta::record::{Partition, RecordFormat};
use fragmenta::{Attributes, Content, Fragments};

use crate::choices::{Choices, is_encoded, seed};
use crate::samples::{CSV, JSON, JSON_LINES, XML};

pub fn seeds() -> Vec<Vec<u8>> {
    let inputs = [(0, CSV), (1, JSON), (1, JSON_LINES), (2, XML)];
    inputs.iter().flat_map(|&(from, input)| (0..5).map(move |to| seed(&[from, to], input.as_bytes()))).collect()
}

fn records_in(groups: &Fragments) -> u64 {
    groups.iter().map(|group| group.attributes().get(Attributes::RECORD_COUNT).unwrap().parse::<u64>().unwrap()).sum()
}

/// Reads the content as `from`, writes it in a chosen format, and reads that again.
pub(crate) fn convert(content: &Content, from: RecordFormat, choices: &mut Choices) {
    use RecordFormat::{Avro, Csv, Json, JsonLines};
    let to = choices.among(&[from, JsonLines, Json, Csv, Avro]);
    let partition = Partition::new().from(from).to(to).max_item(1 << 20).threads(1).allow_unmatched(true);
    let partition = partition.by("key", choices.among(&["/a", "/b/c[0]", "substring(/a, 0, 1)"])).unwrap();
    let Ok(partitioned) = partition.split(content) else { return };
    for group in partitioned.fragments.iter().take(3) {
        let again = Partition::new().from(to).to(JsonLines).multiple(to == JsonLines).threads(1);
        let again = if to == Csv && from != Csv { again.delimiter(b',').skip_rows(0) } else { again };
        if to != from {
            let again = again.split(Content::from(group.to_bytes())).expect("what is written can be read");
            assert_eq!(
                records_in(&again.fragments),
                records_in(&partitioned.fragments.slice(group.index() as usize..=group.index() as usize))
            );
        }
    }
}

pub fn check(data: &[u8]) {
    let (mut choices, input) = Choices::take(data);
    if is_encoded(input) {
        return;
    }
    let content = Content::from(input.to_vec());
    convert(&content, choices.among(&[RecordFormat::Csv, RecordFormat::Json, RecordFormat::Xml]), &mut choices);
    if let Ok(report) = Report::of(&content) {
        assert!(!report.to_string().is_empty());
    }
}
