//! The formats. Each has one folder, which holds all that the crate knows of it.

#[cfg(feature = "archive")]
pub mod archive;
// A build without archives must still know their entries, or it would restore them as plain bytes.
mod any;
#[path = "archive/rules.rs"]
mod archive_rules;
#[cfg(feature = "record")]
pub(crate) mod avro;
pub(crate) mod csv;
pub(crate) mod custom;
pub(crate) mod delimiter;
pub(crate) mod frames;
pub(crate) mod json;
pub(crate) mod lines;
#[cfg(feature = "record")]
pub(crate) mod log;
pub(crate) mod segments;
pub(crate) mod sniff;
pub(crate) mod text;
pub(crate) mod xml;

pub use self::any::AnySplitter;
use crate::fragment::Format;

/// Each line names a format, its rules and its splitter. That gives it a constant, and a place in every interface.
macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident = $rules:expr, $(#[$feature:meta])? $splitter:path;)*) => {
        #[allow(non_upper_case_globals)]
        impl Format {
            $($(#[$doc])* pub const $name: Self = Self::new(&$rules);)*
            const ALL: &[Self] = &[Self::Bytes, $(Self::$name),*];
        }

        impl AnySplitter {
            const ALL: &[(Format, any::Make)] = &[$($(#[$feature])? (Format::$name, any::make::<$splitter>)),*];
        }
    };
}

formats! {
    /// A fixed byte range.
    Segments = segments::rules::SegmentsRules, segments::Segments;
    /// Pieces between delimiters.
    Delimiter = delimiter::rules::DelimiterRules, delimiter::Delimiter;
    /// Lines of text.
    Lines = lines::rules::LinesRules, lines::Lines;
    /// Chunks of text.
    Text = text::rules::TextRules, text::Text;
    /// Payloads that follow their length. A fragment has the variant for its prefix, such as `frames-u32be`.
    Frames = frames::rules::FramesRules, frames::Frames;
    /// JSON values.
    Json = json::rules::JsonRules, json::Json;
    /// XML elements.
    Xml = xml::rules::XmlRules, xml::Xml;
    /// CSV rows.
    Csv = csv::rules::CsvRules, csv::Csv;
    /// A file from an archive.
    Archive = archive_rules::ArchiveRules, #[cfg(feature = "archive")] archive::Archive;
}

impl Format {
    /// The built-in format with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        let mut formats = Self::ALL.iter().copied();
        formats
            .clone()
            .find(|format| format.name() == name)
            .or_else(|| formats.find_map(|format| format.rules().variant(name)))
    }

    /// The format of a stored fragment. It may be one that a user has defined.
    pub(crate) fn stored(name: &str) -> Self {
        Self::named(name).unwrap_or_else(|| custom::rules::find(name))
    }
}

/// The formats that can be recognised, in the order in which the sniffer asks them: those with a signature first, and
/// plain text, which takes whatever is left, last.
const DESCRIBERS: &[&dyn sniff::Describer] = &[
    #[cfg(feature = "archive")]
    &archive::describe::ArchiveDescriber,
    #[cfg(feature = "record")]
    &avro::describe::AvroDescriber,
    &segments::describe::BinaryDescriber,
    &json::describe::JsonDescriber,
    &xml::describe::XmlDescriber,
    &csv::describe::CsvDescriber,
    &lines::describe::TextDescriber,
];
