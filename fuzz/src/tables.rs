//! Whatever converts to JSON Lines becomes a table too, with as many rows, in memory and as Parquet.

use fragmenta::record::{Partition, RecordFormat};
use fragmenta::{Content, ErrorKind};

use crate::choices::{Choices, is_encoded, seed};
use crate::samples::{CSV, JSON, JSON_LINES, XML};

const TYPED_CSV: &str = "a,b,c,d\n1,2024-02-29,true,1.5e3\n-2,2024-03-01,,19.90\n";
const ORDERS: &str = r#"<r id="7"><o a="1"><b>x<i>y</i></b><b><c>2</c></b></o><o><b k="v"/>text</o></r>"#;
const LOG: &str = "INFO 7 starts\nERROR 8 fails\n\tat a.b(C.java:1)\n";

pub fn seeds() -> Vec<Vec<u8>> {
    let inputs = [(0, CSV), (0, TYPED_CSV), (1, JSON), (1, JSON_LINES), (2, XML), (2, ORDERS), (3, LOG)];
    inputs.iter().flat_map(|&(from, input)| (0..4).map(move |job| seed(&[from, job], input.as_bytes()))).collect()
}

pub fn check(data: &[u8]) {
    let (mut choices, input) = Choices::take(data);
    if is_encoded(input) {
        return;
    }
    let options = Partition::new().max_item(1 << 20).threads(1).allow_unmatched(true);
    let options = match choices.byte() % 4 {
        0 => options.from(RecordFormat::Csv),
        1 => options.from(RecordFormat::Json),
        2 => options.from(RecordFormat::Xml),
        _ => options.grok("%{WORD:a} %{INT:b:int} %{GREEDYDATA:c}"),
    };
    let options = match choices.byte() % 4 {
        0 => Ok(options),
        1 => options.select("a", "/a").and_then(|options| options.select("c", "/b/c")),
        2 => options.select("up", "../id").and_then(|options| options.select("b", "//b")),
        _ => options.r#where("/a > 0 or isEmpty(/b)"),
    };
    let (options, content) = (options.unwrap(), Content::from(input.to_vec()));
    let Ok(lines) = options.convert(&content, std::io::sink()) else { return };
    let rows = options.records(&content).and_then(|mut records| {
        let batches = std::iter::from_fn(|| records.next_batch().transpose());
        batches.map(|batch| Ok(batch?.num_rows() as u64)).sum::<fragmenta::Result<u64>>()
    });
    let parquet = options.to(RecordFormat::Parquet).convert(&content, std::io::sink());
    for rows in [rows, parquet.map(|summary| summary.records_out)] {
        match rows {
            Ok(rows) => assert_eq!(rows, lines.records_out),
            // JSON that is copied is not decoded, so it may hold half a surrogate pair.
            Err(error) => assert!(error.kind() == ErrorKind::Limit || error.message().contains("surrogate"), "{error}"),
        }
    }
}
