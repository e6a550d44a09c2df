//! The names of the values that an option chooses among.

use super::MergeFormat;
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveFormat;
use crate::{AttributeStrategy, Compression, Ending, Format, Keep, Newline, Oversize};

/// The type of an option that takes one of a few names.
pub trait Choice: Copy {
    /// Each name, with what it stands for.
    fn all() -> Vec<(&'static str, Self)>;
}

macro_rules! choices {
    ($($(#[$when:meta])* $type:ty: $all:expr;)*) => {$(
        $(#[$when])*
        impl Choice for $type {
            fn all() -> Vec<(&'static str, Self)> {
                $all.into()
            }
        }
    )*};
}

choices! {
    bool: [("true", true), ("false", false), ("1", true), ("0", false)];
    Keep: [("none", Self::None), ("leading", Self::Leading), ("trailing", Self::Trailing)];
    Newline: [("any", Self::Any), ("lf", Self::Lf)];
    Oversize: [("error", Self::Error), ("allow", Self::Allow)];
    Ending: [("last", Self::Last), ("first", Self::First), ("alone", Self::Alone)];
    AttributeStrategy: [("common", Self::Common), ("unique", Self::Unique)];
    Compression: [Self::Gzip, Self::Zstd, Self::Bzip2, Self::Xz].map(|kind| (kind.name(), kind));
    #[cfg(feature = "archive")]
    ArchiveFormat: ["tar", "zip", "flowfile", "flowfile-v1", "flowfile-v2", "flowfile-v3"]
        .map(|name| (name, Self::named(name).expect("each is a format")));
    #[cfg(feature = "record")]
    crate::record::RecordFormat: [&Self::ALL.map(|format| (format.name(), format))[..], &[("grok", Self::Log)]].concat();
    MergeFormat: [
        vec![("concat", Self::Concat)],
        [Format::Json, Format::Xml, Format::Csv].map(|format| (format.name(), Self::Documents(format))).into(),
        #[cfg(feature = "record")]
        vec![("avro", Self::Avro)],
        #[cfg(feature = "archive")]
        ArchiveFormat::all().into_iter().map(|(name, format)| (name, Self::Archive(format))).collect(),
    ]
    .concat();
}
