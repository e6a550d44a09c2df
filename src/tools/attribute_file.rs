//! Reads a file, such as a schema that is kept in version control, into an attribute.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::attributes::Attributes;
use crate::content::{Provenance, Source};
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::fragment::Fragment;

#[derive(Clone, Debug)]
enum Place {
    Fixed(PathBuf),
    Named { attribute: String, folder: PathBuf },
}

/// Sets an attribute to the text of a file. The file is read at each use, so a change is seen at once. Output that
/// is made from the result is no more readable than that file.
///
/// ```
/// use fragmenta::{AttributeFile, Fragment};
///
/// # let scratch = tempfile::tempdir()?;
/// # let schemas = scratch.path();
/// std::fs::write(schemas.join("order.avsc"), r#""string""#)?;
/// let schema = AttributeFile::named_by("avro.schema", "schema.file", schemas);
///
/// let order = Fragment::new("", "orders", 0).with_attributes([("schema.file", "order.avsc")]);
/// assert_eq!(schema.apply(order).unwrap().attributes().get("avro.schema"), Some(r#""string""#));
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AttributeFile {
    name: String,
    place: Place,
    max_size: u64,
}

impl AttributeFile {
    /// Sets the attribute `name` from the file at `path`.
    pub fn new(name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        Self { name: name.into(), place: Place::Fixed(path.into()), max_size: 1 << 20 }
    }

    /// Sets the attribute `name` from the file whose path in `folder` is the value of `attribute`. A path that leads
    /// out of the folder is refused, also if it does so through a link.
    pub fn named_by(name: impl Into<String>, attribute: impl Into<String>, folder: impl Into<PathBuf>) -> Self {
        Self { place: Place::Named { attribute: attribute.into(), folder: folder.into() }, ..Self::new(name, "") }
    }

    /// Refuses a larger file. The default is 1 MiB.
    #[must_use]
    pub fn max_size(self, max_size: u64) -> Self {
        Self { max_size, ..self }
    }

    /// The attribute that it sets.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `fragment` with the attribute set.
    ///
    /// # Errors
    /// As for [`read`](Self::read), with the fragment as it was.
    pub fn apply(&self, fragment: Fragment) -> Result<Fragment, (Error, Fragment)> {
        match self.load(&fragment.attributes()) {
            Ok((text, file)) => {
                let provenance = fragment.provenance().restricted_by(file);
                Ok(fragment.with_attributes([(&self.name, text)]).with_provenance(provenance))
            }
            Err(error) => Err((error, fragment)),
        }
    }

    /// `source` with the attribute set, so that its fragments inherit it.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn apply_to_source(&self, mut source: Source) -> Result<Source> {
        let label = source.label_mut();
        let (text, file) = self.load(&label.attributes)?;
        label.attributes.insert(self.name.clone(), text);
        label.provenance = label.provenance.restricted_by(file);
        Ok(source)
    }

    /// The value for something that has `attributes`: the file's text, which is UTF-8 or has a byte order mark.
    ///
    /// # Errors
    /// If the path is missing or leads out of the folder, or the file cannot be read, is too large or is not text.
    pub fn read(&self, attributes: &Attributes) -> Result<String> {
        self.load(attributes).map(|(text, _)| text)
    }

    fn load(&self, attributes: &Attributes) -> Result<(String, Provenance)> {
        match &self.place {
            Place::Fixed(path) => self.text_of(path).in_file(path),
            Place::Named { attribute, folder } => {
                let missing = || Error::new(ErrorKind::Format, format!("the attribute {attribute} is missing"));
                let path = confined(folder, attributes.get(attribute).ok_or_else(missing)?)?;
                self.text_of(&path).in_file(path)
            }
        }
    }

    fn text_of(&self, path: &Path) -> Result<(String, Provenance)> {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        let provenance = Provenance::of(&file.metadata()?);
        file.take(self.max_size.saturating_add(1)).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > self.max_size {
            let problem = format!("is over the limit of {} bytes for the attribute {}", self.max_size, self.name);
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok((text.into_owned(), provenance)),
            _ => Err(Error::new(ErrorKind::Format, format!("is not text, as the attribute {} must be", self.name))),
        }
    }
}

/// The regular file that `name` leads to in `folder`.
fn confined(folder: &Path, name: &str) -> Result<PathBuf> {
    let refused =
        || Error::new(ErrorKind::Unsupported, format!("{name:?} is not a file in this folder")).in_file(folder);
    // Refused before any look, so that the answer tells nothing of what is outside.
    if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(refused());
    }
    let path = fs::canonicalize(folder.join(name)).in_file(folder.join(name))?;
    let is_inside = path.starts_with(fs::canonicalize(folder).in_file(folder)?);
    if is_inside && path.is_file() { Ok(path) } else { Err(refused()) }
}
