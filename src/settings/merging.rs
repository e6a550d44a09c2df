//! The options of merges and of mergers.

use std::io::Write;

use super::{Table, Value, table};
#[cfg(feature = "archive")]
use crate::archive::{ArchiveFormat, ArchiveWriter};
use crate::error::{Error, Result};
use crate::{
    AttributeStrategy, BinPackerOptions, Defragmenter, DefragmenterOptions, DocumentOptions, Ending, Format, Framing,
    Joiner, MergeOptions, Source,
};

/// How fragments or files are put together: `header`, `demarcator` and `footer` (each also with `_file`),
/// `attribute_strategy`, `format`, and for an archive `level`, `keep_path` and `threads`.
///
/// `format` is `concat`, `tar`, `zip` or `flowfile`, and for files also `json`, `xml`, `csv` or `avro`.
#[derive(Clone, Debug, Default)]
pub struct MergeSettings {
    pub(super) framing: Framing,
    strategy: AttributeStrategy,
    format: Option<Joining>,
    #[cfg(feature = "archive")]
    packing: Vec<(String, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Joining {
    Concat,
    Documents(Format),
    #[cfg(feature = "archive")]
    Archive(ArchiveFormat),
    #[cfg(feature = "record")]
    Avro,
}

#[cfg(feature = "archive")]
table!(ArchiveWriter, |this, value| keep_path threads, ; "level" => this.level(value.parse()?)?, _ => value.unknown()?);

table!(Framing, |this, value| , ;
    "header" => this.header(value.bytes),
    "demarcator" => this.demarcator(value.bytes),
    "footer" => this.footer(value.bytes),
    "header_file" => this.header_file(value.path()?)?,
    "demarcator_file" => this.demarcator_file(value.path()?)?,
    "footer_file" => this.footer_file(value.path()?)?,
    _ => value.unknown()?
);

impl Table for MergeSettings {
    fn with(mut self, value: Value) -> Result<Self> {
        match value.name {
            "attribute_strategy" => self.strategy = value.parse()?,
            "format" => self.format = Some(joining(value)?),
            #[cfg(feature = "archive")]
            "level" | "keep_path" | "threads" => {
                ArchiveWriter::new(ArchiveFormat::Zip).with(value)?;
                self.packing.push((value.name.into(), value.bytes.into()));
            }
            _ => self.framing = self.framing.with(value)?,
        }
        Ok(self)
    }
}

fn joining(value: Value) -> Result<Joining> {
    Ok(match value.text()? {
        "concat" => Joining::Concat,
        "json" => Joining::Documents(Format::Json),
        "xml" => Joining::Documents(Format::Xml),
        "csv" => Joining::Documents(Format::Csv),
        #[cfg(feature = "record")]
        "avro" => Joining::Avro,
        #[cfg(feature = "archive")]
        name if ArchiveFormat::named(name).is_some() => Joining::Archive(value.parse()?),
        _ => return Err(value.not("one of concat, json, xml, csv, tar, zip, flowfile, avro")),
    })
}

impl MergeSettings {
    /// The format, once it is known to go with the framing.
    pub(super) fn format(&self) -> Result<Option<Joining>> {
        if self.framing.is_given() && self.format.is_some_and(|format| format != Joining::Concat) {
            return Err(Error::option("format", "must be concat beside a header, a demarcator or a footer"));
        }
        Ok(self.format)
    }

    /// The writer of the archive that `format` names, if it names one.
    ///
    /// # Errors
    /// If a framing is given too.
    #[cfg(feature = "archive")]
    pub fn archive(&self) -> Result<Option<ArchiveWriter>> {
        let Some(Joining::Archive(format)) = self.format()? else { return Ok(None) };
        let mut packing = self.packing.iter();
        packing
            .try_fold(ArchiveWriter::new(format), |writer, (name, bytes)| writer.with(Value { name, bytes }))
            .map(Some)
    }

    /// The options for merging fragments.
    ///
    /// # Errors
    /// If `format` is only for files, or contradicts the framing.
    pub fn build(&self) -> Result<MergeOptions> {
        let options = MergeOptions::new().attribute_strategy(self.strategy);
        #[cfg(feature = "archive")]
        if let Some(writer) = self.archive()? {
            return Ok(options.container(writer));
        }
        match self.format()? {
            Some(Joining::Concat) if !self.framing.is_given() => Ok(options.framing(Framing::new().demarcator(""))),
            None | Some(Joining::Concat) => Ok(options.framing(self.framing.clone())),
            Some(_) => Err(Error::option("format", "must be concat, tar, zip or flowfile for fragments")),
        }
    }

    /// Joins whole files into `out`, and returns what a person should be told. An archive's entries are named by the
    /// sources' attributes.
    ///
    /// # Errors
    /// If there is neither a format nor a framing, a source is broken or disagrees with the others, or writing fails.
    pub fn join(
        &self,
        sources: impl IntoIterator<Item = Result<Source>>,
        out: impl Write + Send,
    ) -> Result<Vec<String>> {
        #[cfg(feature = "archive")]
        if let Some(writer) = self.archive()? {
            let entries = sources.into_iter().zip(0..).map(|(source, index)| {
                let content = source?.into_content()?;
                Ok(crate::Fragment::new(content.bytes().clone(), "", index)
                    .with_attributes(content.attributes().iter()))
            });
            return writer.write(entries, out).map(|()| Vec::new());
        }
        let mut joiner = match self.format()? {
            Some(Joining::Documents(format)) => Joiner::new(format, out)?,
            #[cfg(feature = "record")]
            Some(Joining::Avro) => return crate::record::merge_avro(sources, out).map(|_| Vec::new()),
            None if !self.framing.is_given() => return Err(Error::option("format", "is needed, or else a framing")),
            _ => Joiner::framed(self.framing.clone(), out),
        };
        sources.into_iter().try_for_each(|source| joiner.add(source?))?;
        let notes = joiner.notes().to_vec();
        joiner.finish().map(|_| notes)
    }
}

/// The options of [`DefragmenterOptions`] and of [`MergeSettings`].
#[derive(Clone, Debug, Default)]
pub struct DefragmenterSettings {
    options: DefragmenterOptions,
    merge: MergeSettings,
}

impl Table for DefragmenterSettings {
    fn with(mut self, value: Value) -> Result<Self> {
        match value.name {
            "timeout" => self.options = self.options.timeout(value.parse()?),
            "max_bins" => self.options = self.options.max_bins(value.parse()?),
            "max_bytes" => self.options = self.options.max_bytes(value.parse()?),
            "remember" => self.options = self.options.remember(value.parse()?),
            _ => self.merge = self.merge.with(value)?,
        }
        Ok(self)
    }
}

impl DefragmenterSettings {
    /// Makes the defragmenter.
    ///
    /// # Errors
    /// If an option is out of range, or contradicts another.
    pub fn build(&self) -> Result<Defragmenter> {
        self.options.clone().merge_options(self.merge.build()?).build()
    }
}

/// The options of [`BinPackerOptions`] and of [`MergeSettings`]. `end_on` is `ATTRIBUTE=VALUE`, and `ending` says
/// where such a fragment goes.
#[derive(Clone, Debug, Default)]
pub struct BinPackerSettings {
    options: BinPackerOptions,
    merge: MergeSettings,
    end_on: Option<(String, String)>,
    ending: Ending,
}

impl Table for BinPackerSettings {
    fn with(mut self, value: Value) -> Result<Self> {
        match value.name {
            "correlation" => self.options = self.options.correlation(value.text()?),
            "min_entries" => self.options = self.options.min_entries(value.parse()?),
            "max_entries" => self.options = self.options.max_entries(value.parse()?),
            "min_size" => self.options = self.options.min_size(value.parse()?),
            "max_size" => self.options = self.options.max_size(value.parse()?),
            "oversize" => self.options = self.options.oversize(value.parse()?),
            "max_age" => self.options = self.options.max_age(value.parse()?),
            "max_bins" => self.options = self.options.max_bins(value.parse()?),
            "end_on" => self.end_on = Some(value.pair("ATTRIBUTE=VALUE").map(|(a, b)| (a.into(), b.into()))?),
            "ending" => self.ending = value.parse()?,
            _ => self.merge = self.merge.with(value)?,
        }
        Ok(self)
    }
}

impl BinPackerSettings {
    /// The options, to [`build`](BinPackerOptions::build) a bin packer with.
    ///
    /// # Errors
    /// As for [`MergeSettings::build`].
    pub fn options(&self) -> Result<BinPackerOptions> {
        let options = self.options.clone().merge_options(self.merge.build()?);
        Ok(self
            .end_on
            .iter()
            .fold(options, |options, (attribute, value)| options.end_on(attribute, value, self.ending)))
    }

    /// The option `ending`, for [`BinPackerOptions::end_when`].
    pub fn ending(&self) -> Ending {
        self.ending
    }
}

table!(DocumentOptions, |this, value| binary timeout max_bins remember, charset?;
    "container_attribute" => this.container_attribute(value.text()?),
    "id_field" => this.id_field(value.text()?),
    "representations_field" => this.representations_field(value.text()?),
    "metadata_field" => this.metadata_field(value.text()?),
    "data_field" => this.data_field(value.text()?),
    "encoding_field" => this.encoding_field(value.text()?),
    "metadata_key" => this.metadata_key(value.text()?),
    _ => value.unknown()?
);
