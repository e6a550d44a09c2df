//! Puts edited fragments in their places and closes the holes of skipped ones, for each format.

use bytes::Bytes;

use super::restorer::Part;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Format, Fragments, Wrapper};

/// Adds the restored content to `out`. Where nothing is edited or skipped, that is every gap and body as it stands.
pub(crate) trait Editor: Send {
    /// Looks at as many of the set's gaps as it needs, before the first push.
    fn preview(&mut self, _gaps: &mut dyn Iterator<Item = Bytes>) {}

    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()>;

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>);
}

pub(crate) fn editor_for(format: Format) -> Box<dyn Editor> {
    match format {
        Format::Bytes | Format::Segments => Box::new(crate::format::delimiter::edit::Plain { has_fixed_sizes: false }),
        Format::Archive => Box::new(crate::format::delimiter::edit::Plain { has_fixed_sizes: true }),
        Format::Delimiter => Box::<crate::format::delimiter::edit::Delimited>::default(),
        Format::Lines => Box::<crate::format::lines::edit::Headed<crate::format::lines::edit::TextLines>>::default(),
        Format::Csv => Box::<crate::format::lines::edit::Headed<crate::format::csv::edit::CsvRows>>::default(),
        Format::Json => Box::<crate::format::json::edit::JsonEditor>::default(),
        Format::Xml => Box::<crate::format::xml::edit::XmlEditor>::default(),
    }
}

pub(crate) fn misfit(problem: impl Into<String>) -> Error {
    Error::new(ErrorKind::Merge, problem)
}

/// An empty file is what a failed tool leaves, so it does not pass for a fragment without items.
pub(crate) fn emptied() -> Error {
    misfit("it is empty").with_hint("to leave a fragment out, skip it")
}

/// Edited bytes for a splitter to check. Naming them spares it a random identifier.
pub(crate) fn to_check(whole: Bytes) -> Content {
    Content::from(whole).with_identifier("")
}

/// The content of a split, after decoding.
pub(crate) fn decoded(split: &Fragments) -> Bytes {
    split.table().expect("a split of text is one table").bytes.clone()
}

/// A user's text for a message, cut to a readable length.
pub(crate) fn quoted(text: &[u8]) -> String {
    let shown = &text[..text.len().min(80)];
    format!("{:?}{}", String::from_utf8_lossy(shown), if shown.len() < text.len() { "..." } else { "" })
}
