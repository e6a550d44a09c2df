//! `_manifest.json`: what holds for the whole folder, and the checksums of the manifest's other files.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use twox_hash::XxHash3_64;

use crate::attributes::Attributes;
use crate::content::Encoding;
use crate::content::decode::Compression;
use crate::error::{Error, ErrorKind, InFile, Result, message};
use crate::fragment::{Format, GapSharing, Identifier, Origin, SplitOptions};

pub(super) const HEAD: &str = "_manifest.json";
/// The head of a folder of results. Under the other name, a reader of `**/*.json` would take it for data.
pub(super) const TREE: &str = "_manifest.tree";
pub(super) const INDEX: &str = "_manifest.index";
pub(super) const GAPS: &str = "_manifest.gaps";

const VERSION_KEY: &str = "fragmenta";
/// The latest. A folder that needs nothing of it is written as version 1, which every release reads.
const VERSION: u64 = 2;
const ENCODINGS: [(Encoding, &str); 3] =
    [(Encoding::Unchanged, "unchanged"), (Encoding::Utf16Le, "utf-16le"), (Encoding::Utf16Be, "utf-16be")];

/// What a folder of fragmenta's own holds.
#[derive(Debug)]
pub(super) enum Head {
    Parts(Manifest),
    /// Files that are results, such as partitions, and that do not merge.
    Tree(Tree),
}

#[derive(Debug)]
pub(super) struct Tree {
    pub files: u64,
    /// The checksums of the files' paths, sorted. The first release did not store them.
    pub paths: Option<Vec<u64>>,
}

#[derive(Clone, Debug)]
pub(super) struct Manifest {
    pub origin: Origin,
    pub count: u64,
    pub naming: Naming,
    pub index_checksum: u64,
    pub gaps_checksum: u64,
    /// Whether there were gaps, and they are not in the folder.
    pub lacks_gaps: bool,
    /// Whether some fragments had been edited or skipped when they were written.
    pub has_edits: bool,
}

impl Manifest {
    /// Whether a file of this name can be the folder's own.
    pub fn owns(&self, name: &str) -> bool {
        let is_part = || {
            let (number, rest) = name.strip_prefix("part-")?.split_once('.')?;
            let index = number.parse().ok().filter(|&index| index < self.count)?;
            let extension = rest.split('.').next().filter(|extension| is_extension(extension))?;
            let is_loose = self.naming.extension.is_none();
            Some(self.naming.name(index, Some(extension).filter(|_| is_loose)) == name)
        };
        [HEAD, INDEX, GAPS].contains(&name) || is_part() == Some(true)
    }

    /// Whether a file is named like a part, but by no number that is listed. What a tool or an editor has made of a
    /// part, such as `part-000001.json.bak` or `part-000001.clean.json`, is none.
    pub fn is_surplus(&self, name: &str) -> bool {
        let Some((number, rest)) = name.strip_prefix("part-").and_then(|rest| rest.split_once('.')) else {
            return false;
        };
        let is_listed = number.len() == self.naming.digits && number.parse().is_ok_and(|index: u64| index < self.count);
        let extension = Compression::split_suffix(rest).0;
        !is_listed && self.naming.extension.as_ref().is_none_or(|own| own == extension || own == rest)
    }
}

/// How parts are named: `part-000012.json.gz`.
#[derive(Clone, Debug)]
pub(super) struct Naming {
    pub digits: usize,
    /// `None` where each part has its own.
    pub extension: Option<String>,
    pub compression: Option<Compression>,
}

impl Naming {
    pub fn name(&self, index: u64, own_extension: Option<&str>) -> String {
        let extension = own_extension.or(self.extension.as_deref()).unwrap_or_default();
        let compressed = self.compression.map_or("", Compression::suffix);
        format!("part-{index:0digits$}.{extension}{compressed}", digits = self.digits)
    }
}

/// Whether text from a user or a manifest is safe as the end of a file name.
pub(super) fn is_extension(text: &str) -> bool {
    (1..=16).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

impl Head {
    pub fn name(&self) -> &'static str {
        if let Self::Tree(_) = self { TREE } else { HEAD }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut head = match self {
            Self::Tree(Tree { files, paths }) => {
                let paths: String = paths.iter().flatten().map(|path| format!("{path:016x}")).collect();
                json!({ "files": files, "paths_xxh3": paths })
            }
            Self::Parts(Manifest { origin, count, naming, index_checksum, gaps_checksum, lacks_gaps, has_edits }) => {
                json!({
                    "split_flags": origin.options.flags,
                    "split_pattern": BASE64_STANDARD.encode(&origin.options.pattern),
                    "gap_sharing": origin.options.gaps as u8,
                    "lacks_gaps": lacks_gaps,
                    "has_edits": has_edits,
                    "identifier": origin.identifier.as_str(),
                    "format": origin.format.name(),
                    "encoding": ENCODINGS.iter().find(|(known, _)| *known == origin.encoding).map(|(_, name)| name),
                    "has_gaps": origin.has_gaps,
                    "attributes": origin.inherited.iter().map(|(name, value)| (name.into(), value.into())).collect::<Map<_, _>>(),
                    "count": count,
                    "digits": naming.digits,
                    "extension": naming.extension,
                    "compression": naming.compression.map(Compression::name),
                    "index_xxh3": format!("{index_checksum:016x}"),
                    "gaps_xxh3": format!("{gaps_checksum:016x}"),
                })
            }
        };
        let needs_latest = matches!(self, Self::Parts(manifest) if manifest.lacks_gaps || manifest.has_edits);
        head[VERSION_KEY] = if needs_latest { VERSION } else { 1 }.into();
        format!("{head:#}\n").into_bytes()
    }

    /// The file that has a folder's head. A stored folder of results may have it under either name.
    pub fn find(folder: &Path) -> Option<PathBuf> {
        [HEAD, TREE].into_iter().map(|name| folder.join(name)).find(|path| fs::symlink_metadata(path).is_ok())
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let Some(path) = Self::find(folder) else {
            fs::read_dir(folder).in_file(folder)?;
            let error = Error::new(ErrorKind::Merge, format!("this is not a folder of fragments: it has no {HEAD}"));
            return Err(error
                .in_file(folder)
                .with_hint(message!("to join its files, name them and give their `format`")));
        };
        let head: Value =
            serde_json::from_slice(&super::part::read_inside(&path, false)?).map_err(|_| damaged(&path))?;
        match head[VERSION_KEY].as_u64() {
            Some(1..=VERSION) => Self::from_json(&head).ok_or_else(|| damaged(&path)),
            Some(version) => {
                let problem = format!("the manifest has version {version}, and this release reads up to {VERSION}");
                Err(Error::new(ErrorKind::Unsupported, problem).in_file(path).with_hint("update fragmenta"))
            }
            None => Err(damaged(&path)),
        }
    }

    fn from_json(head: &Value) -> Option<Self> {
        if let Some(files) = head.get("files") {
            let parse = |digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
            let paths = match head["paths_xxh3"].as_str() {
                Some(paths) => Some(paths.as_bytes().chunks(16).map(parse).collect::<Option<_>>()?),
                None => None,
            };
            return Some(Self::Tree(Tree { files: files.as_u64()?, paths }));
        }
        let text = |key: &str| head[key].as_str();
        let checksum = |key| u64::from_str_radix(text(key)?, 16).ok();
        let attributes = head["attributes"].as_object()?.iter().map(|(name, value)| Some((name, value.as_str()?)));
        // The first release wrote none of these.
        let options = SplitOptions {
            flags: head["split_flags"].as_u64().map(u8::try_from).transpose().ok()?,
            pattern: BASE64_STANDARD.decode(text("split_pattern").unwrap_or_default()).ok()?.into(),
            gaps: *GapSharing::ALL.get(usize::try_from(head["gap_sharing"].as_u64().unwrap_or(0)).ok()?)?,
        };
        let [lacks_gaps, has_edits] = ["lacks_gaps", "has_edits"].map(|key| head[key] == true);
        let origin = Origin {
            options,
            identifier: Identifier::Given(text("identifier")?.into()),
            inherited: attributes.collect::<Option<Attributes>>()?,
            format: Format::stored(text("format")?),
            encoding: ENCODINGS.iter().find(|(_, name)| text("encoding") == Some(name))?.0,
            has_gaps: head["has_gaps"].as_bool()?,
            provenance: crate::content::Provenance::default(),
        };
        let naming = Naming {
            digits: head["digits"].as_u64().filter(|&digits| digits <= 20)? as usize,
            extension: match head.get("extension")? {
                Value::Null => None,
                text => Some(text.as_str().filter(|text| is_extension(text))?.into()),
            },
            compression: match head.get("compression")? {
                Value::Null => None,
                name => Some(Compression::named(name.as_str()?)?),
            },
        };
        let (index_checksum, gaps_checksum) = (checksum("index_xxh3")?, checksum("gaps_xxh3")?);
        Some(Self::Parts(Manifest {
            origin,
            count: head["count"].as_u64()?,
            naming,
            index_checksum,
            gaps_checksum,
            lacks_gaps,
            has_edits,
        }))
    }
}

pub(super) fn checksum(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

pub(super) fn damaged(path: &Path) -> Error {
    Error::new(ErrorKind::Merge, "the manifest is damaged").in_file(path).with_hint("split the source again")
}

/// Checks files that are about to be joined. A pattern such as `parts/*` takes the manifest along, and joining that
/// is never what was meant.
///
/// # Errors
/// If one of them is a file of a manifest.
pub fn refuse_manifests(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let is_manifest =
        |path: &Path| path.file_name().is_some_and(|name| [HEAD, TREE, INDEX, GAPS].iter().any(|own| name == *own));
    let Some(path) = paths.into_iter().find(|path| is_manifest(path.as_ref())) else { return Ok(()) };
    let folder = path.as_ref().parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let error = Error::new(ErrorKind::Merge, "this belongs to the manifest of a folder, and is no fragment");
    let hint = format!("restore the folder with `fragmenta merge {}`, or name only its parts", folder.display());
    Err(error.in_file(path.as_ref()).with_hint(hint))
}
