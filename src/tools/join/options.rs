//! How the documents to join are read.

use crate::error::{Error, Result, message};
use crate::format::csv::Csv;
use crate::format::csv::join::OneHeader;
use crate::format::json::Json;
use crate::format::json::join::{JsonEnvelopes, OneArray};
use crate::format::xml::Xml;
use crate::format::xml::join::{OneRoot, XmlEnvelopes};
use crate::fragment::Format;
use crate::merge::Framing;
use crate::merge::join::{Documents, OneEnvelope};
use crate::options::{Options, Settings};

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
    splitter: Reader,
    /// Whether a path or an element says where the items are.
    has_envelope: bool,
    /// The first option that was given and that the format lacks.
    misplaced: Option<&'static str>,
}

/// The splitter that reads the documents.
#[derive(Clone, Debug)]
enum Reader {
    None,
    Json(Json),
    Xml(Xml),
    Csv(Csv),
}

macro_rules! splitter_option {
    ($name:ident($value:ty): $($format:ident),+) => {
        #[doc = concat!("As" $(, " [`", stringify!($format), "::", stringify!($name), "`]")+, ".")]
        #[must_use]
        pub fn $name(self, $name: $value) -> Self {
            match self.splitter {
                $(Reader::$format(splitter) => Self { splitter: Reader::$format(splitter.$name($name)), ..self },)+
                _ => Self { misplaced: self.misplaced.or(Some(stringify!($name))), ..self },
            }
        }
    };
}

impl JoinOptions {
    /// The defaults for [`Format::Json`], [`Format::Xml`], [`Format::Csv`] or [`Format::Bytes`].
    pub fn new(format: Format) -> Self {
        let splitter = match format.name() {
            "json" => Reader::Json(Json::new()),
            "xml" => Reader::Xml(Xml::new()),
            "csv" => Reader::Csv(Csv::new()),
            _ => Reader::None,
        };
        Self { format, splitter, has_envelope: false, misplaced: None }
    }

    splitter_option!(multiple(bool): Json);
    splitter_option!(allow_nan(bool): Json);
    splitter_option!(header_rows(u64): Csv);
    splitter_option!(skip_rows(u64): Csv);
    splitter_option!(delimiter(u8): Csv);
    splitter_option!(quote(Option<u8>): Csv);
    splitter_option!(escape(u8): Csv);
    splitter_option!(max_depth(usize): Json, Xml);
    splitter_option!(max_item(u64): Json, Xml, Csv);

    /// Joins the elements of the array at this JSONPath, inside the first document. The rest of each other document
    /// must be the same as the first's. `$.features` joins GeoJSON.
    ///
    /// # Errors
    /// As for [`Json::path`].
    pub fn path(self, path: &str) -> Result<Self> {
        Ok(match self.splitter {
            Reader::Json(json) => Self { splitter: Reader::Json(json.path(path)?), has_envelope: true, ..self },
            _ => Self { misplaced: self.misplaced.or(Some("path")), ..self },
        })
    }

    /// Joins the elements of this name, inside the first document. The rest of each other document must be the same
    /// as the first's. `item` joins RSS.
    ///
    /// # Errors
    /// As for [`Xml::element`].
    pub fn element(self, name: &str) -> Result<Self> {
        Ok(match self.splitter {
            Reader::Xml(xml) => Self { splitter: Reader::Xml(xml.element(name)?), has_envelope: true, ..self },
            _ => Self { misplaced: self.misplaced.or(Some("element")), ..self },
        })
    }

    /// What joins the documents of one output.
    pub(super) fn documents(self) -> Result<Box<dyn Documents>> {
        self.check()?;
        Ok(match self.splitter {
            Reader::None => Box::new(Framing::new().framer()),
            Reader::Json(json) if self.has_envelope => Box::new(OneEnvelope::new(JsonEnvelopes(json))),
            Reader::Xml(xml) if self.has_envelope => Box::new(OneEnvelope::new(XmlEnvelopes(xml))),
            Reader::Json(json) => Box::new(OneArray::new(json)),
            Reader::Xml(xml) => Box::new(OneRoot::new(xml)),
            Reader::Csv(csv) => Box::new(OneHeader::new(csv)),
        })
    }

    /// Sets an option of the format's splitter by name.
    pub(crate) fn with_option(mut self, name: &'static str, value: &[u8]) -> Result<Self> {
        self.has_envelope |= ["path", "element"].contains(&name);
        match &mut self.splitter {
            Reader::Json(json) if Json::table().has(name) => json.set(name, value)?,
            Reader::Xml(xml) if name != "multiple" && Xml::table().has(name) => xml.set(name, value)?,
            Reader::Csv(csv) if Csv::table().has(name) => csv.set(name, value)?,
            _ => self.misplaced = self.misplaced.or(Some(name)),
        }
        Ok(self)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if matches!(self.splitter, Reader::None) && self.format != Format::Bytes {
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
