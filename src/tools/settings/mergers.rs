//! The options of the mergers.

use super::{MergeSettings, table};
use crate::error::Result;
use crate::{BinPackerOptions, Defragmenter, DefragmenterOptions, DocumentOptions, Ending};

/// The options of [`DefragmenterOptions`] and of [`MergeSettings`].
#[derive(Clone, Debug, Default)]
pub struct DefragmenterSettings {
    options: DefragmenterOptions,
    merge: MergeSettings,
}

table!(DefragmenterSettings, |this, value|
    timeout => Self { options: this.options.timeout(value.parse()?), ..this },
    max_bins => Self { options: this.options.max_bins(value.parse()?), ..this },
    max_bytes => Self { options: this.options.max_bytes(value.parse()?), ..this },
    remember => Self { options: this.options.remember(value.parse()?), ..this };
    ..merge
);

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

table!(BinPackerSettings, |this, value|
    correlation => Self { options: this.options.correlation(value.text()?), ..this },
    min_entries => Self { options: this.options.min_entries(value.parse()?), ..this },
    max_entries => Self { options: this.options.max_entries(value.parse()?), ..this },
    min_size => Self { options: this.options.min_size(value.parse()?), ..this },
    max_size => Self { options: this.options.max_size(value.parse()?), ..this },
    oversize => Self { options: this.options.oversize(value.parse()?), ..this },
    max_age => Self { options: this.options.max_age(value.parse()?), ..this },
    max_bins => Self { options: this.options.max_bins(value.parse()?), ..this },
    end_on => Self { end_on: Some(value.pair("ATTRIBUTE=VALUE").map(|(a, b)| (a.into(), b.into()))?), ..this },
    ending => Self { ending: value.parse()?, ..this };
    ..merge
);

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

table!(DocumentOptions, |this, value|
    binary, timeout, max_bins, remember,
    charset => this.charset(value.text()?)?,
    container_attribute => this.container_attribute(value.text()?),
    id_field => this.id_field(value.text()?),
    representations_field => this.representations_field(value.text()?),
    metadata_field => this.metadata_field(value.text()?),
    data_field => this.data_field(value.text()?),
    encoding_field => this.encoding_field(value.text()?),
    metadata_key => this.metadata_key(value.text()?)
);
