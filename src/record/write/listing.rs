//! The outputs of a run. Their names and attributes are made when asked for.

use std::sync::Arc;

use super::hive::Folder;
use crate::attributes::Attributes;
use crate::content::Label;
use crate::content::decode::Compression;
use crate::fragment::Identifier;
use crate::record::format::{self, RecordFormat};
use crate::record::key;
use crate::record::options::Partition;

#[derive(Clone, Debug)]
pub(in crate::record) struct Listing {
    identifier: Identifier,
    /// What all the outputs have.
    common: Attributes,
    names: Vec<String>,
    prefix: String,
    pub format: RecordFormat,
    extension: String,
    /// Each group's key and, on disk, its folder.
    pub(super) groups: Vec<(Arc<[u8]>, Option<Folder>)>,
    /// As they were begun and, once the run has ended, by group.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(in crate::record) struct Entry {
    pub(super) group: usize,
    /// Its place among the outputs as they were begun.
    pub serial: usize,
    /// The number in its file's name.
    pub(super) number: u64,
    pub records: u64,
}

/// Numbers the files anew, where one part becomes several.
#[cfg(feature = "arrow")]
#[derive(Default)]
pub(in crate::record) struct Numbers(super::hive::Hive);

#[cfg(feature = "arrow")]
impl Numbers {
    /// The entry for the next file of `part`, with no records yet.
    pub fn next_after(&mut self, listing: &Listing, part: &Entry, serial: usize) -> crate::error::Result<Entry> {
        let number = listing.groups[part.group].1.as_ref().map_or(Ok(0), |folder| self.0.number(folder))?;
        Ok(Entry { group: part.group, serial, number, records: 0 })
    }
}

impl Listing {
    pub fn new(options: &Partition, label: &Label, to: RecordFormat, keeps_bytes: bool) -> Self {
        let mut common = label.attributes.clone();
        let filename = label.attributes.get(Attributes::FILENAME);
        common.remove(Attributes::FORMAT);
        common.extend(filename.map(|filename| (Attributes::ORIGINAL_FILENAME, filename)));
        common.insert(Attributes::MIME_TYPE, to.mime_type());
        let is_tsv = keeps_bytes && to == RecordFormat::Csv && format::extension(filename).is_some_and(|e| e == "tsv");
        Self {
            identifier: label.identifier.clone().map_or_else(Identifier::random, Identifier::Given),
            common,
            names: options.keys.iter().map(|key| key.name.clone()).collect(),
            prefix: options.prefix.clone(),
            format: to,
            extension: String::from(if is_tsv { "tsv" } else { to.name() })
                + options.compress.filter(|_| to != RecordFormat::Parquet).map_or("", Compression::suffix),
            groups: Vec::new(),
            entries: Vec::new(),
        }
    }

    /// The output's place within the folder, if it is a file.
    pub fn path(&self, entry: &Entry) -> Option<String> {
        let folder = self.groups[entry.group].1.as_ref()?;
        Some(folder.file(&self.prefix, entry.number, &self.extension))
    }

    /// For a conversion, which has no groups of its own.
    #[cfg(feature = "arrow")]
    pub fn with_one_output(mut self, records: u64) -> Self {
        self.groups.push((Arc::default(), None));
        self.entries.push(Entry { group: 0, serial: 0, number: 0, records });
        self
    }

    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn records(&self) -> u64 {
        self.entries.iter().map(|entry| entry.records).sum()
    }

    /// Says how many records have null for a key, which is where blank rows and totals end up.
    pub fn null_notes(&self) -> impl Iterator<Item = String> {
        self.names.iter().enumerate().filter_map(|(place, name)| {
            let is_null = |entry: &&Entry| {
                key::values(&self.groups[entry.group].0).nth(place).is_some_and(|value| value.text.is_none())
            };
            let records: u64 = self.entries.iter().filter(is_null).map(|entry| entry.records).sum();
            (records > 0).then(|| format!("{name} is null or missing in {records} of the records"))
        })
    }

    pub fn attributes(&self, index: usize) -> Attributes {
        let (entry, mut attributes) = (&self.entries[index], self.common.clone());
        for (name, value) in self.names.iter().zip(key::values(&self.groups[entry.group].0)) {
            attributes.extend(value.text.filter(|_| value.is_scalar).map(|text| (name, text)));
        }
        attributes.insert(Attributes::RECORD_COUNT, entry.records.to_string());
        attributes.insert(Attributes::IDENTIFIER, self.identifier.as_str());
        attributes.insert(Attributes::INDEX, index.to_string());
        attributes.insert(Attributes::COUNT, self.entries.len().to_string());
        attributes
    }
}
