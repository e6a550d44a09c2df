//! Parquet does not depend on how the work was cut up. What is in it is checked by other readers, in `tests/interop`.

#![cfg(feature = "arrow")]

use fragmenta::OutputOptions;
use fragmenta::internal::Tuning;
use fragmenta::record::{Partition, RecordFormat};
use proptest::prelude::*;

use crate::content;
use crate::reading::{json_records, xml_records};
use crate::support::{Trickle, cuts, seeded};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_guess_a_first_pass_and_a_group_give_one_file(input in prop_oneof![json_records(), xml_records()], cuts in cuts()) {
        let (parquet, mut expected) = (Partition::new().to(RecordFormat::Parquet), Vec::new());
        let summary = parquet.convert(content(&input), &mut expected).unwrap();
        let tuned = parquet.threads(cuts.threads).tuning(Tuning { chunk: cuts.chunk, window: cuts.window, ..Tuning::default() });
        let scratch = tempfile::tempdir().unwrap();
        let (file, pipe) = (scratch.path().join("out.parquet"), Trickle::source(input.as_bytes(), &cuts.feeds));
        tuned.convert_to_file(pipe, &file, OutputOptions::new()).unwrap();
        prop_assert!(std::fs::read(file).unwrap() == expected);
        prop_assert!(crate::bodies(&tuned, &input) == [expected]);
        let batches = Partition::new().records(content(&input)).unwrap();
        prop_assert_eq!(batches.map(|batch| batch.unwrap().num_rows() as u64).sum::<u64>(), summary.records_in);
    }
}

#[test]
fn an_empty_result_has_the_selected_columns() {
    let none = Partition::new().r#where("/id > 5").unwrap().select("id", "/id").unwrap().select("p", "/p").unwrap();
    let schema = arrow_array::RecordBatchReader::schema(&none.records(content("id,p\n1,2\n")).unwrap());
    assert!(schema.fields().iter().map(|field| field.name()).eq(["id", "p"]));
}

#[test]
fn short_rows_under_a_wide_header_come_in_batches_of_bounded_size() {
    let header: Vec<_> = (0..2000).map(|column| format!("c{column}")).collect();
    let records = Partition::new().records(content(header.join(",") + &"\n1,2".repeat(600))).unwrap();
    let rows: Vec<_> = records.map(|batch| batch.unwrap().num_rows()).collect();
    assert!(rows.iter().sum::<usize>() == 600 && (4..20).contains(&rows.len()), "{rows:?}");
}

#[test]
fn codes_that_look_like_exponents_stay_text() {
    let csv = "code,hex,measured,signed\n2E3,123,1.5e-3,1e+10\n12e4,1E10,2E3,5\n";
    let schema = arrow_array::RecordBatchReader::schema(&Partition::new().records(content(csv)).unwrap());
    let types: Vec<_> = schema.fields().iter().map(|field| field.data_type().to_string()).collect();
    assert_eq!(types, ["Utf8", "Utf8", "Float64", "Float64"]);
}

#[test]
fn a_folder_does_not_hide_a_column_with_other_values() {
    let write = |name, keep_keys| {
        let by_month = Partition::new().by(name, "substring(/day, 0, 7)").unwrap().keep_keys(keep_keys);
        let scratch = tempfile::tempdir().unwrap();
        let folder = fragmenta::folder::Writer::new(scratch.path().join("table"));
        by_month
            .to(RecordFormat::Parquet)
            .write(content("day,n\n2024-01-05,1\n"), &folder)
            .map(|summary| summary.outputs)
    };
    assert_eq!(write("day", false).unwrap_err().option_name(), Some("by"));
    assert_eq!((write("month", false).unwrap(), write("day", true).unwrap()), (1, 1));
}
