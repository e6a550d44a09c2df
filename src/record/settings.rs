//! The options of [`Partition`] by name.

use std::path::PathBuf;

use super::{BadRecords, Formulas, Partition, RecordFormat, UnknownFields};
use crate::content::decode::Compression;
use crate::format::csv::Csv;
use crate::format::json::Json;
use crate::format::xml::Xml;
use crate::options::{Choice, Options, Pair, Pattern, Settings, Size, Table, Text, Value, choices, options, threads};
use crate::output::OutputOptions;
use crate::split::Oversize;

impl Choice for RecordFormat {
    fn all() -> Vec<(&'static str, Self)> {
        Self::ALL.into_iter().map(|format| (format.name(), format)).chain([("grok", Self::Log)]).collect()
    }
}

/// The [`BadRecords`] that need no file.
#[derive(Clone, Copy, PartialEq)]
enum Rejects {
    Fail,
    Keep,
}

choices!(Formulas { "escape" => Escape, "keep" => Keep });
choices!(UnknownFields { "error" => Error, "drop" => Drop });
choices!(Rejects { "fail" => Fail, "keep" => Keep });

impl Options for Partition {
    fn table() -> Table<Self> {
        let own = options!(|partition: Self| {
            /// Group by the value of a RecordPath, such as state=/address/state.
            by: Pair [repeated(), label("NAME=RECORDPATH")] => partition.by(by.0, by.1);
            /// Make the record only these fields, such as city=/address/city.
            select: Text [repeated(), label("NAME=RECORDPATH")] => {
                let (name, path) = select.split_once('=').unwrap_or((select.rsplit('/').next().unwrap_or(select), select));
                partition.select(name, path)
            };
            /// Keep only the records for which a RecordPath is true, such as "/state = 'NY' and /total > 100".
            r#where: Pattern [repeated(), label("RECORDPATH")];
            /// The input's format. By default the other options tell it, or else its extension or its first bytes.
            from: RecordFormat [label("FORMAT"), under("Input")];
            /// The encoding of the input's text, such as windows-1252 or shift_jis. The output is UTF-8.
            encoding: Text [label("NAME"), rare(), under("Input")];
            /// Read every top-level JSON value as a record, or any number of XML documents.
            multiple: bool [rare(), under("Input")];
            /// Logs: the Grok pattern that takes a line apart.
            grok: Pattern [label("PATTERN"), under("Input")];
            /// Logs: a regular expression that matches the first line of each entry, where entries have several.
            record_start: Pattern [label("REGEX"), rare(), under("Input")];
            /// Logs: named patterns, with NAME PATTERN on each line.
            grok_patterns: Text [repeated(), library_only()];
            /// The output's format. By default it is the input's.
            to: RecordFormat [label("FORMAT"), under("Output")];
            /// An Avro schema that every record must fit.
            schema: Text [library_only()];
            /// What becomes of a field that the schema lacks.
            unknown_fields: UnknownFields = "error" [label("ACTION"), rare(), under("Output")];
            /// CSV: whether text that a spreadsheet would run gets a ' before it.
            formulas: Formulas = "escape" [label("ACTION"), rare(), under("Output")];
            /// Parquet: keep a column in the files that their folder names.
            keep_keys: bool [rare(), under("Output")];
            /// Compress the output. For Parquet this is the codec within the file, which is otherwise snappy.
            compress: Compression [label("CODEC"), rare(), under("Output")];
            /// The shape of a piece of the input, from find_shape.
            shape: Text [repeated(), library_only()];
            /// The input is one piece of a larger one, so the caller judges the number of rejects.
            is_piece: bool [library_only()];
            /// Other pieces have another format, header or schema, so the records are written anew.
            is_mixed: bool [library_only()];
            /// Put up to this many records in each output.
            batch: u64 [rare(), under("Output")];
            /// Fill each output up to this size, such as 100MB.
            max_size: Size [under("Output")];
            /// What to do with a record that is too big for `max_size`. With allow, it gets an output of its own.
            oversize: Oversize = "error" [label("ACTION"), rare(), under("Output")];
            /// Name the files by a template such as {state}/{index}.csv, in place of the Hive layout.
            name: Text [label("TEMPLATE"), rare(), under("Output")];
            /// What the files' names start with.
            prefix: Text = "part-" [rare(), under("Output")];
            /// Whether a bad record is an error, or is kept in the summary.
            rejects: Rejects = "fail" [library_only()]
                => partition.rejects(if rejects == Rejects::Keep { BadRecords::Keep } else { BadRecords::Fail });
            /// Set bad records aside in this file, and their reasons in that name with .reasons.
            rejects_file: PathBuf [library_only()] => partition.rejects(BadRecords::File(rejects_file, OutputOptions::new()));
            /// Fail if more records than this are rejected. The rejects are still written.
            max_rejects: u64 [rare(), under("Limits")];
            /// Refuse more groups than this.
            max_partitions: u64 = 100000 [rare(), under("Limits")];
            /// Refuse a longer record.
            max_item: Size = "1GiB" [rare(), under("Limits")];
            /// Let a path match no record, as it may in one piece of a larger input.
            allow_unmatched: bool [rare(), under("Limits")];
        });
        let json = Json::table().only(&["path", "allow_nan"]).set_by(|mut partition: Self, value: Value| {
            partition.json.set(value.name, value.bytes)?;
            Ok(partition.implying(value.name, RecordFormat::Json))
        });
        let xml = Xml::table().only(&["element", "depth"]).set_by(|mut partition: Self, value: Value| {
            partition.xml.set(value.name, value.bytes)?;
            Ok(partition.implying(value.name, RecordFormat::Xml))
        });
        let csv = Csv::own_options().set_by(|mut partition: Self, value: Value| {
            partition.csv.set(value.name, value.bytes)?;
            Ok(partition.implying(value.name, RecordFormat::Csv))
        });
        own.and(json.and(xml).under("Input")).and(csv.under("CSV input")).and(threads(Self::threads))
    }
}
