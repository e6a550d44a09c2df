//! The template of the option `name`, such as `{state}/{index}.csv`.

use crate::error::{Error, Result, message};
use crate::record::key::Key;

/// The digits that a file's number may take.
const INDEX_LEN: usize = 20;
/// A value that is cut short needs room for its hash, and null for its long name.
const MIN_VALUE_LEN: usize = 40;

#[derive(Clone, Debug)]
pub(in crate::record) struct Template {
    pub text: String,
    /// The folders' names, and last the file's.
    pub(super) names: Vec<Vec<Piece>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Piece {
    Text(String),
    Key(String),
    Index,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self> {
        let mut names = vec![Vec::new()];
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let (piece, after) = match first {
                '/' => {
                    names.push(Vec::new());
                    rest = &rest[1..];
                    continue;
                }
                '{' => match rest[1..].split_once('}').ok_or_else(|| Error::option("name", "a { is never closed"))? {
                    ("index", after) => (Piece::Index, after),
                    (key, after) => (Piece::Key(key.into()), after),
                },
                _ => {
                    let (text, after) = rest.split_at(rest.find(['/', '{']).unwrap_or(rest.len()));
                    (Piece::Text(text.into()), after)
                }
            };
            names.last_mut().expect("there is a first name").push(piece);
            rest = after;
        }
        let is_outside = |name: &Vec<Piece>| match &name[..] {
            [] => true,
            [Piece::Text(text)] if text == "." || text == ".." => true,
            pieces => pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains(['\\', ':', '\0']))),
        };
        if names.iter().any(is_outside) || text.starts_with("_manifest") {
            return Err(Error::option("name", "must be the path of a file inside the folder, and not of a manifest"));
        }
        Ok(Self { text: text.into(), names })
    }

    /// Checks that the template gives each file a name of its own. `needs_index` says that a group may have several.
    pub fn check(&self, keys: &[Key], needs_index: bool, prefix: &str) -> Result<()> {
        let pieces = || self.names.iter().flatten();
        for piece in pieces() {
            if let Piece::Key(name) = piece
                && keys.iter().all(|key| key.name != *name)
            {
                return Err(Error::option("name", message!("{} is neither a name in `by` nor index", name)));
            }
        }
        if let Some(key) = keys.iter().find(|key| !pieces().any(|piece| *piece == Piece::Key(key.name.clone()))) {
            return Err(Error::option("name", format!("needs {{{}}}, so that each group has its own files", key.name)));
        } else if needs_index && !pieces().any(|piece| *piece == Piece::Index) {
            return Err(Error::option("name", "needs {index}, since a group may have several files"));
        } else if self.names.iter().any(|name| Self::room_for_a_value(name, prefix, 255) < MIN_VALUE_LEN) {
            return Err(Error::option("name", "has too much in one name: put a / between the keys"));
        }
        Ok(())
    }

    /// The bytes that each key may take, if `name` is to have at most `limit`.
    pub(super) fn room_for_a_value(name: &[Piece], prefix: &str, limit: usize) -> usize {
        let len = |piece: &Piece| match piece {
            Piece::Text(text) => text.len(),
            Piece::Index => prefix.len() + INDEX_LEN,
            Piece::Key(_) => 0,
        };
        let keys = name.iter().filter(|piece| matches!(piece, Piece::Key(_))).count();
        limit.saturating_sub(name.iter().map(len).sum()) / keys.max(1)
    }
}
