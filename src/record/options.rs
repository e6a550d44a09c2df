//! The options of [`Partition`].

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::format::RecordFormat;
use super::key::Key;
use super::summary::Progress;
use super::write::Template;
use crate::attributes::Attributes;
use crate::content::decode::Compression;
use crate::error::{Error, Result, message};
use crate::format::avro::Schema;
use crate::format::csv::Csv;
use crate::format::json::Json;
use crate::format::lines::RecordStart;
use crate::format::xml::Xml;
use crate::output::OutputOptions;
use crate::split::{Oversize, Tuning};
use crate::value::shape::RecordShape;

/// Groups records by the values of named [`RecordPath`](super::RecordPath)s, into one output for each group. With no path, it converts
/// and batches.
///
/// Records keep their order within a group, and groups come in order of first appearance. Where the format stays the
/// same and there is no schema, records keep their bytes.
#[derive(Clone, Debug)]
pub struct Partition {
    pub(super) keys: Vec<Key>,
    /// The fields of `select`. With none, a record keeps its own.
    pub(super) selected: Vec<Key>,
    /// The tests of `where`.
    pub(super) tests: Vec<Key>,
    pub(super) name: Option<Template>,
    pub(super) from: Option<RecordFormat>,
    pub(super) to: Option<RecordFormat>,
    pub(super) schema: Option<Arc<Schema>>,
    pub(super) csv: Csv,
    pub(super) json: Json,
    pub(super) xml: Xml,
    pub(super) grok: Option<String>,
    pub(super) record_start: Option<RecordStart>,
    pub(super) grok_definitions: Vec<(String, String)>,
    /// The options that have been given and that only one format has.
    pub(super) implied: Vec<(&'static str, RecordFormat)>,
    pub(super) batch: u64,
    pub(super) max_size: u64,
    pub(super) oversize: Oversize,
    pub(super) max_partitions: u64,
    pub(super) max_item: u64,
    pub(super) rejects: BadRecords,
    pub(super) allow_unmatched: bool,
    pub(super) max_rejects: u64,
    pub(super) is_piece: bool,
    pub(super) is_mixed: bool,
    pub(super) keep_keys: bool,
    pub(super) encoding: Option<&'static Encoding>,
    pub(super) formulas: Formulas,
    pub(super) unknown_fields: UnknownFields,
    /// The shape of all the records, where the input is only a piece of them.
    pub(super) shape: Option<Arc<RecordShape>>,
    pub(super) compress: Option<Compression>,
    pub(super) prefix: String,
    pub(super) threads: usize,
    pub(super) tuning: Tuning,
    pub(super) on_progress: OnProgress,
}

#[derive(Clone)]
pub(super) struct OnProgress(pub Arc<dyn Fn(Progress) + Send + Sync>);

impl fmt::Debug for OnProgress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// What becomes of a bad record. Those that are set aside keep their bytes, in a document of the input's format.
#[derive(Clone, Debug, Default)]
pub enum BadRecords {
    /// It is an error, with its position.
    #[default]
    Fail,
    /// It goes to [`PartitionSummary::rejects`](super::PartitionSummary::rejects).
    Keep,
    /// It goes to this file, and its position and reason to a line of JSON in the file with `.reasons` added to that
    /// name. They appear when the input has been read, and may be in the new folder.
    File(PathBuf, OutputOptions),
}

/// What becomes of text that a spreadsheet would run, when records are converted to CSV.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Formulas {
    /// It gets a `'` before it, so that it stays text.
    #[default]
    Escape,
    /// It is written as it is.
    Keep,
}

/// What becomes of a field that the [`schema`](Partition::schema) lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnknownFields {
    /// It makes a bad record, unless it is null.
    #[default]
    Error,
    /// It is left out.
    Drop,
}

impl Default for Partition {
    fn default() -> Self {
        Self {
            keys: Vec::new(),
            selected: Vec::new(),
            tests: Vec::new(),
            name: None,
            from: None,
            to: None,
            schema: None,
            csv: Csv::new(),
            json: Json::new(),
            xml: Xml::new(),
            grok: None,
            record_start: None,
            grok_definitions: Vec::new(),
            implied: Vec::new(),
            batch: u64::MAX,
            max_size: u64::MAX,
            oversize: Oversize::Error,
            max_partitions: 100_000,
            max_item: 1 << 30,
            rejects: BadRecords::Fail,
            allow_unmatched: false,
            max_rejects: u64::MAX,
            is_piece: false,
            is_mixed: false,
            keep_keys: false,
            encoding: None,
            formulas: Formulas::Escape,
            unknown_fields: UnknownFields::Error,
            shape: None,
            compress: None,
            prefix: Self::DEFAULT_PREFIX.into(),
            threads: 0,
            // Records are read twice, to find them and to place them, so a window should stay in the last cache.
            tuning: Tuning { window: 8 << 20, ..Tuning::default() },
            on_progress: OnProgress(Arc::new(|_| {})),
        }
    }
}

/// A method that sets the field of its name.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, $name: $type) -> Self {
            self.$name = $name.into();
            self
        }
    )*};
}

/// A method that passes an option on to the splitter of one format.
macro_rules! reader_options {
    ($($(#[$doc:meta])* $format:ident $splitter:ident.$name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, $name: $type) -> Self {
            self.$splitter = self.$splitter.$name($name);
            self.implying(stringify!($name), RecordFormat::$format)
        }
    )*};
}

impl Partition {
    pub(super) const DEFAULT_PREFIX: &str = "part-";

    /// All records in one group, in the format that they have.
    pub fn new() -> Self {
        Self::default()
    }

    /// Groups by a [`RecordPath`](super::RecordPath) too. `name` names its attribute and its level of folders.
    ///
    /// # Errors
    /// If the path does not compile, or the name is empty or taken.
    pub fn by(mut self, name: &str, path: &str) -> Result<Self> {
        let is_own = name.starts_with("fragment.") || [Attributes::RECORD_COUNT, Attributes::MIME_TYPE].contains(&name);
        if name.is_empty() || name.len() > 60 {
            return Err(Error::option("by", "a name must have from 1 to 60 bytes, as in state=/state"));
        } else if is_own || self.keys.iter().any(|key| key.name == name) {
            return Err(Error::option("by", format_args!("the name {name} is taken")));
        }
        self.keys.push(Key::new("by", name, path)?);
        Ok(self.with_selected_keys())
    }

    /// Adds a field to the records that are written, which then have only such fields. A path that may give several
    /// values gives an array.
    ///
    /// ```
    /// let orders = fragmenta::Content::from(r#"[{"lines": [{"sku": "a", "n": 1}, {"sku": "b", "n": 4}], "id": 7}]"#);
    /// let lines = fragmenta::record::Partition::new().path("$[*].lines[*]")?.r#where("/n > 1")?;
    /// let mut table = Vec::new();
    /// lines.select("order", "../id")?.select("sku", "/sku")?.convert(orders, &mut table)?;
    /// assert_eq!(table, b"{\"order\":7,\"sku\":\"b\"}\n");
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the path does not compile, or the name is empty or taken.
    pub fn select(mut self, name: &str, path: &str) -> Result<Self> {
        if name.is_empty() || self.selected.iter().any(|field| field.name == name) {
            return Err(Error::option("select", format!("each field needs a name of its own, as in id={path}")));
        }
        self.selected.push(Key::new("select", name, path)?);
        Ok(self.with_selected_keys())
    }

    /// A key that is just the name of a selected field stands for that field.
    fn with_selected_keys(mut self) -> Self {
        for key in &mut self.keys {
            let is_named = |field: &&Key| {
                field.name == key.name && matches!(key.names.as_deref(), Some([name]) if *name == field.name)
            };
            if let Some(field) = self.selected.iter().find(is_named) {
                *key = Key { option: key.option, ..field.clone() };
            }
        }
        self
    }

    /// Keeps only the records for which this path is true, and every other that has been given.
    ///
    /// # Errors
    /// If it does not compile.
    pub fn r#where(mut self, test: &str) -> Result<Self> {
        self.tests.push(Key::new("where", test, test)?);
        Ok(self)
    }

    /// Names the files by a template such as `{state}/{index}.csv`, in place of the Hive layout. It has each key's name in
    /// braces, and `{index}` for the file's number in its group. Its extension gives the format and the compression,
    /// unless other options do.
    ///
    /// # Errors
    /// If it is not the path of a file inside the folder.
    pub fn name(mut self, template: &str) -> Result<Self> {
        self.name = Some(Template::parse(template)?);
        Ok(self)
    }

    /// An Avro schema, as JSON, that sets the fields, their order and their types for any writer. By default it is the
    /// source's attribute `avro.schema`, or else it is inferred.
    ///
    /// # Errors
    /// If it is not a schema.
    pub fn schema(mut self, schema: &str) -> Result<Self> {
        self.schema =
            Some(Schema::parse_strictly(schema).map_err(|error| Error::option("schema", error.message()))?.into());
        Ok(self)
    }

    setters! {
        /// The input's format. By default the other options tell it, or else its extension or its first bytes.
        from: RecordFormat;
        /// The outputs' format. By default it is the input's. CSV that is asked for has commas, whatever the input has.
        to: RecordFormat;
        /// Puts up to this many records in each output.
        batch: u64;
        /// Fills each output up to this many bytes, header included.
        max_size: u64;
        /// What to do with a record that is too big for `max_size`. By default it is an error.
        oversize: Oversize;
        /// Refuses more groups than this. The default is 100,000.
        max_partitions: u64;
        /// Refuses a longer record or Avro block. The default is 1 GiB.
        max_item: u64;
        /// What becomes of a bad record. By default it is an error.
        rejects: BadRecords;
        /// Lets a path match no record, as it may in one piece of a larger input. See
        /// [`PartitionSummary::unmatched`](super::PartitionSummary::unmatched).
        allow_unmatched: bool;
        /// Fails the run if more records than this are rejected. The rejects are still written.
        max_rejects: u64;
        /// Says that the input is one piece of a larger one. What is judged on a whole input is then left to the caller:
        /// the number of rejects, and whether a lone record is really a list of records.
        is_piece: bool;
        /// Says that other pieces have another format, header or schema. The records are then written anew, in the
        /// [`shape`](Self::shape) of them all.
        is_mixed: bool;
        /// What becomes of text that a spreadsheet would run. By default it is escaped.
        formulas: Formulas;
        /// What becomes of a field that the schema lacks. By default it makes a bad record.
        unknown_fields: UnknownFields;
        /// Keeps a column in Parquet files that their folder names. By default it is left out, as Spark leaves it out.
        keep_keys: bool;
        /// Compresses each file, and `max_size` counts the bytes before that. For Parquet it is the codec within the file.
        compress: Compression;
        /// What the files' names start with. The default is `part-`.
        prefix: &str;
        /// The most threads to use. The default, 0, is the available cores.
        threads: usize;
        #[doc(hidden)]
        tuning: Tuning;
    }

    reader_options! {
        /// As [`Csv::header_rows`]. Their names are joined with a space, and with none they are `column_1` and so on.
        Csv csv.header_rows: u64;
        /// As [`Csv::delimiter`].
        Csv csv.delimiter: u8;
        /// As [`Csv::quote`].
        Csv csv.quote: Option<u8>;
        /// As [`Csv::escape`].
        Csv csv.escape: u8;
        /// As [`Csv::skip_rows`].
        Csv csv.skip_rows: u64;
        /// As [`Csv::skip_empty`].
        Csv csv.skip_empty: bool;
        /// As [`Json::allow_nan`].
        Json json.allow_nan: bool;
        /// As [`Xml::depth`].
        Xml xml.depth: usize;
    }

    /// The encoding of the input's text, such as `windows-1252` or `shift_jis`. The outputs are UTF-8. By default the input
    /// is UTF-8, or says what it is with a byte order mark or an XML declaration.
    ///
    /// # Errors
    /// If the WHATWG Encoding Standard has no such name.
    pub fn encoding(mut self, name: &str) -> Result<Self> {
        let spellings = [name.into(), name.replace('_', "-"), name.replace(['_', '-'], "")];
        let known = spellings.iter().find_map(|name: &String| Encoding::for_label_no_replacement(name.as_bytes()));
        self.encoding = Some(known.ok_or_else(|| Error::option("encoding", format!("there is no encoding {name:?}")))?);
        Ok(self)
    }

    /// Takes the records' shape from [`find_shape`](Self::find_shape), and makes no first pass. Each call adds one piece's.
    ///
    /// # Errors
    /// If `shape` is not what that gave.
    pub fn shape(mut self, shape: &str) -> Result<Self> {
        let shape = RecordShape::from_text(shape).ok_or_else(|| Error::option("shape", "is not one that was found"))?;
        Arc::make_mut(self.shape.get_or_insert_default()).merge(&shape);
        Ok(self)
    }

    /// Reads every top-level JSON value as a record, or any number of XML documents.
    #[must_use]
    pub fn multiple(self, multiple: bool) -> Self {
        Self { json: self.json.multiple(multiple), xml: self.xml.multiple(multiple), ..self }
    }

    /// The JSONPath of the records, as in [`Json::path`].
    ///
    /// # Errors
    /// If it does not compile.
    pub fn path(mut self, path: &str) -> Result<Self> {
        self.json = self.json.path(path)?;
        Ok(self.implying("path", RecordFormat::Json))
    }

    /// The name of the XML elements that are records, as in [`Xml::element`].
    ///
    /// # Errors
    /// If it is not a name.
    pub fn element(mut self, name: &str) -> Result<Self> {
        self.xml = self.xml.element(name)?;
        Ok(self.implying("element", RecordFormat::Xml))
    }

    /// Reads a log, whose lines this Grok pattern takes apart.
    #[must_use]
    pub fn grok(mut self, pattern: &str) -> Self {
        self.grok = Some(pattern.into());
        self.implying("grok", RecordFormat::Log)
    }

    /// Reads a log whose entries each begin at a line in which this regular expression matches, as in
    /// [`Lines::record_start`](crate::Lines::record_start). The Grok pattern is then applied to all the lines of an entry.
    ///
    /// # Errors
    /// If it is not a regular expression.
    pub fn record_start(mut self, pattern: &str) -> Result<Self> {
        self.record_start = Some(RecordStart::new(pattern)?);
        Ok(self.implying("record_start", RecordFormat::Log))
    }

    /// Defines Grok patterns, as a patterns file does: each line is a name, a space and the pattern.
    ///
    /// # Errors
    /// If a line has another form.
    pub fn grok_patterns(mut self, definitions: &str) -> Result<Self> {
        let lines = definitions.trim_start_matches('\u{FEFF}').lines().map(str::trim_start);
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let definition = line.split_once([' ', '\t', '=']);
            let (name, pattern) = definition
                .filter(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
                .ok_or_else(|| Error::option("grok_patterns", format_args!("expected NAME PATTERN, not {line:?}")))?;
            self.grok_definitions.push((name.into(), pattern.trim_start().into()));
        }
        Ok(self.implying("grok_patterns", RecordFormat::Log))
    }

    /// Calls `progress` after each stretch of the input, on the caller's thread.
    #[must_use]
    pub fn on_progress(mut self, progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.on_progress = OnProgress(Arc::new(progress));
        self
    }

    pub(super) fn implying(mut self, option: &'static str, format: RecordFormat) -> Self {
        self.implied.push((option, format));
        self
    }

    /// Checks the options against each other, as every run does, and gives the input's format where they tell it.
    ///
    /// # Errors
    /// If one is out of range, or is for another format than the rest.
    pub fn check(&self) -> Result<Option<RecordFormat>> {
        let limits = [("batch", self.batch), ("max_size", self.max_size), ("max_partitions", self.max_partitions)];
        limits.into_iter().try_for_each(|(option, limit)| crate::split::at_least_one(option, limit))?;
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if self.prefix.len() > 200 || self.prefix.starts_with(['.', '_']) || !self.prefix.bytes().all(is_plain) {
            return Err(Error::option("prefix", "may have 200 letters, digits, '-', and after the start '_' and '.'"));
        }
        if let Some(template) = &self.name {
            let has_several = self.batch < u64::MAX || self.max_size < u64::MAX || self.prefix != Self::DEFAULT_PREFIX;
            template.check(&self.keys, has_several, &self.prefix)?;
        }
        if self.max_rejects < u64::MAX && matches!(self.rejects, BadRecords::Fail) {
            return Err(Error::option("max_rejects", message!("needs `rejects`")));
        }
        let from = self.from.or(self.implied.first().map(|(_, format)| *format));
        from.map(|from| self.check_options_for(from).map(|()| from)).transpose()
    }

    pub(super) fn check_options_for(&self, from: RecordFormat) -> Result<()> {
        match self.implied.iter().find(|(_, format)| *format != from && !(format.is_json() && from.is_json())) {
            Some((option, format)) => {
                Err(Error::option(option, format!("is for {}, and the input is {}", format.name(), from.name())))
            }
            None => Ok(()),
        }
    }
}
