//! The options of the mergers.

use std::time::Duration;

use super::MergeSettings;
use crate::error::Result;
use crate::options::{Options, Pair, Size, Table, Text, options};
use crate::{BinPackerOptions, Defragmenter, DefragmenterOptions, DocumentOptions, Ending, Oversize};

/// The options of [`DefragmenterOptions`] and of [`MergeSettings`].
#[derive(Clone, Debug, Default)]
pub struct DefragmenterSettings {
    options: DefragmenterOptions,
    merge: MergeSettings,
}

impl Options for DefragmenterOptions {
    fn table() -> Table<Self> {
        options!(|defragmenter: Self| {
            /// The age at which an open set expires.
            timeout: Duration;
            /// Reject a fragment that would open more sets than this.
            max_sets: u64;
            /// The deprecated name of `max_sets`.
            max_bins: u64 => defragmenter.max_sets(max_bins);
            /// Reject a fragment that would make the open sets hold more bytes than this, unless it completes its set.
            max_bytes: Size;
            /// How many merged sets are known, so that their fragments are rejected as late.
            remember: u64 = 65536;
        })
    }
}

impl Options for DefragmenterSettings {
    fn table() -> Table<Self> {
        let own = DefragmenterOptions::table().within(|settings: &mut Self| &mut settings.options);
        own.and(MergeSettings::table().within(|settings| &mut settings.merge))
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

impl Options for BinPackerOptions {
    fn table() -> Table<Self> {
        options!(|packer: Self| {
            /// Only fragments with the same value of this attribute share a bin.
            correlation: Text;
            /// The fewest fragments with which a poll releases a bin.
            min_entries: u64 = 1;
            /// A bin with this many fragments leaves at once.
            max_entries: u64 = 1000;
            /// The smallest size at which a poll releases a bin.
            min_size: Size;
            /// A bin of this size leaves at once.
            max_size: Size;
            /// Whether a fragment over `max_size` is merged alone, or is an error.
            oversize: Oversize = "allow";
            /// The age at which a poll releases any bin.
            max_age: Duration;
            /// One bin more than this forces the oldest out.
            max_bins: u64 = 5;
        })
    }
}

impl Options for BinPackerSettings {
    fn table() -> Table<Self> {
        options!(|settings: Self| {
            /// A fragment with this ATTRIBUTE=VALUE ends its group's bins.
            end_on: Pair => Self { end_on: Some((end_on.0.into(), end_on.1.into())), ..settings };
            /// Where a fragment that ends a bin goes.
            ending: Ending = "last" => Self { ending, ..settings };
        })
        .and(BinPackerOptions::table().within(|settings| &mut settings.options))
        .and(MergeSettings::table().within(|settings| &mut settings.merge))
    }
}

impl BinPackerSettings {
    /// The options, to [`build`](BinPackerOptions::build) a bin packer with.
    ///
    /// # Errors
    /// As for [`MergeSettings::build`].
    pub fn options(&self) -> Result<BinPackerOptions> {
        let options = self.options.clone().merge_options(self.merge.build()?);
        Ok(match &self.end_on {
            Some((attribute, value)) => options.end_on(attribute, value, self.ending),
            None => options,
        })
    }

    /// The option `ending`, for [`BinPackerOptions::end_when`].
    pub fn ending(&self) -> Ending {
        self.ending
    }
}

impl Options for DocumentOptions {
    fn table() -> Table<Self> {
        options!(|merger: Self| {
            /// The attribute that names a fragment's container.
            container_attribute: Text = "container.id";
            /// The name of the member that identifies a container.
            id_field: Text;
            /// The name of the member to which derived content is appended.
            representations_field: Text;
            /// The name of the member that holds the metadata.
            metadata_field: Text;
            /// The name of the member that gets the content.
            data_field: Text;
            /// The name of the member that says how the content is encoded.
            encoding_field: Text;
            /// Set the content under this key of the metadata, and do not append it to the representations.
            metadata_key: Text;
            /// The encoding of derived text.
            charset: Text;
            /// Whether derived content is binary. By default its mime.type tells.
            binary: bool;
            /// One set more than this forces the oldest out.
            max_bins: u64;
            /// The age at which an open set expires.
            timeout: Duration;
            /// How many merged sets are known, so that their fragments are rejected as late.
            remember: u64 = 65536;
        })
    }
}
