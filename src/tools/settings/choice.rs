//! The names of the values that an option chooses among.

use super::MergeFormat;
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveFormat;
use crate::options::{Choice, choices};
use crate::{AttributeStrategy, Compression, Ending, Format};

choices!(Ending { "last" => Last, "first" => First, "alone" => Alone });
choices!(AttributeStrategy { "common" => Common, "unique" => Unique });
choices!(Compression { "gzip" => Gzip, "zstd" => Zstd, "bzip2" => Bzip2, "xz" => Xz });

impl Choice for MergeFormat {
    fn all() -> Vec<(&'static str, Self)> {
        let mut all = vec![("concat", Self::Concat)];
        all.extend([Format::Json, Format::Xml, Format::Csv].map(|format| (format.name(), Self::Documents(format))));
        #[cfg(feature = "record")]
        all.push(("avro", Self::Avro));
        #[cfg(feature = "archive")]
        all.extend(ArchiveFormat::all().into_iter().map(|(name, format)| (name, Self::Archive(format))));
        all
    }
}
