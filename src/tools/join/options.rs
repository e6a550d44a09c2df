//! How the documents to join are read.

use crate::error::{Error, Result, message};
use crate::format::csv::Csv;
use crate::format::json::Json;
use crate::format::xml::Xml;
use crate::fragment::Format;

/// The format of the documents that a [`Joiner`](super::Joiner) takes, and the options to read them with, which are
/// the splitters' own. A bare [`Format`] stands for the defaults.
///
/// ```
/// use fragmenta::{Content, Format, JoinOptions, Joiner};
///
/// let mut joiner = Joiner::new(JoinOptions::new(Format::Json).multiple(true).allow_nan(true), Vec::new())?;
/// joiner.add(Content::from("[1,NaN]\n[2]\n"))?;
/// assert_eq!(joiner.finish()?, b"[[1,NaN],[2]]\n");
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct JoinOptions {
    pub(crate) format: Format,
    pub(crate) json: Json,
    pub(crate) xml: Xml,
    pub(crate) csv: Csv,
    /// The first option that was given and that the format lacks.
    misplaced: Option<&'static str>,
}

macro_rules! splitter_option {
    ($name:ident($value:ty): $($format:ident => $splitter:ident),+) => {
        #[doc = concat!("As" $(, " [`", stringify!($format), "::", stringify!($name), "`]")+, ".")]
        #[must_use]
        pub fn $name(self, $name: $value) -> Self {
            match self.format {
                $(format if format == Format::$format => Self { $splitter: self.$splitter.$name($name), ..self },)+
                _ => Self { misplaced: self.misplaced.or(Some(stringify!($name))), ..self },
            }
        }
    };
}

impl JoinOptions {
    /// The defaults for [`Format::Json`], [`Format::Xml`], [`Format::Csv`] or [`Format::Bytes`].
    pub fn new(format: Format) -> Self {
        Self { format, json: Json::new(), xml: Xml::new(), csv: Csv::new(), misplaced: None }
    }

    splitter_option!(multiple(bool): Json => json);
    splitter_option!(allow_nan(bool): Json => json);
    splitter_option!(header_rows(u64): Csv => csv);
    splitter_option!(skip_rows(u64): Csv => csv);
    splitter_option!(delimiter(u8): Csv => csv);
    splitter_option!(quote(Option<u8>): Csv => csv);
    splitter_option!(escape(u8): Csv => csv);
    splitter_option!(max_depth(usize): Json => json, Xml => xml);
    splitter_option!(max_item(u64): Json => json, Xml => xml, Csv => csv);

    pub(crate) fn check(&self) -> Result<()> {
        if ![Format::Bytes, Format::Json, Format::Xml, Format::Csv].contains(&self.format) {
            return Err(Error::option("format", "must be bytes, json, xml or csv"));
        }
        let Some(name) = self.misplaced else { return Ok(()) };
        let error = Error::option(name, format_args!("does not apply to joining {}", self.format.name()));
        Err(match (self.format.name(), name) {
            ("xml", "multiple") => {
                error.with_hint(message!("first give each document a file, by splitting with `multiple` and `depth=0`"))
            }
            _ => error,
        })
    }
}

impl From<Format> for JoinOptions {
    fn from(format: Format) -> Self {
        Self::new(format)
    }
}
