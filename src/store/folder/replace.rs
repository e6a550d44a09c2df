//! Decides whether `force` may replace a folder: only if it holds nothing but files that fragmenta wrote.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use super::manifest::{Head, Manifest, Tree, checksum};
use crate::error::{Error, Message, Result, message};
use crate::output::{Staging, walk};

/// `folder` exists and is not empty.
pub(super) fn check_replaceable(folder: &Path, force: bool) -> Result<()> {
    let taken = |problem: String, hint: Message| {
        Err(Error::from(io::Error::new(io::ErrorKind::AlreadyExists, problem)).with_hint(hint))
    };
    let hint = message!("choose another name: `force` replaces only a folder that holds nothing but fragmenta's files");
    let foreign = match Head::read(folder) {
        Err(_) => return taken("exists already, and fragmenta did not write it".into(), hint),
        Ok(_) if !force => {
            return taken("exists already".into(), message!("choose another name, or replace it with `force`"));
        }
        Ok(Head::Parts(manifest)) => foreign_among_parts(folder, &manifest)?,
        Ok(Head::Tree(tree)) => foreign_among_results(folder, &tree)?,
    };
    foreign.map_or(Ok(()), |name| taken(format!("holds {name}, which fragmenta did not write"), hint))
}

fn foreign_among_parts(folder: &Path, manifest: &Manifest) -> Result<Option<String>> {
    let mut numbers = HashSet::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !manifest.owns(&name) || entry.file_type()?.is_dir() {
            return Ok(Some(name));
        }
        // Where each part has its own extension, `part-000001.bak` could pass for a part.
        if manifest.naming.extension.is_none()
            && let Some((number, _)) = name.strip_prefix("part-").and_then(|rest| rest.split_once('.'))
            && !numbers.insert(checksum(number.as_bytes()))
        {
            return Ok(Some(format!("a second part-{number}")));
        }
    }
    Ok(None)
}

fn foreign_among_results(folder: &Path, tree: &Tree) -> Result<Option<String>> {
    let head = Head::find(folder).unwrap_or_default();
    let written = head.metadata()?.modified()?;
    let (mut foreign, mut files) = (None, 0);
    walk(folder, |entry, kind| {
        let path = entry.path();
        if kind.is_dir() || path == head || foreign.is_some() {
            return Ok(());
        }
        files += 1;
        let name = path.strip_prefix(folder).unwrap_or(&path);
        let is_own = match &tree.paths {
            Some(paths) => paths.binary_search(&hash_path(name)).is_ok(),
            // The first release stored only a count. The manifest was the last file that it wrote.
            None => files <= tree.files && entry.metadata()?.modified()? <= written,
        };
        if !is_own {
            foreign = Some(name.display().to_string());
        }
        Ok(())
    })?;
    Ok(foreign)
}

fn hash_path(name: &Path) -> u64 {
    let parts: Vec<_> = name.iter().map(|part| part.as_encoded_bytes()).collect();
    checksum(&parts.join(&b'/'))
}

impl Staging {
    /// Lists the files of a folder of results in a manifest, and commits it. The files must have been closed.
    pub(crate) fn commit_tree(self) -> Result<()> {
        // An archive may bring a file with a manifest's name, and that one is kept.
        if Head::find(self.path()).is_some() {
            return self.commit();
        }
        let mut paths = Vec::new();
        let listed = walk(self.path(), |entry, kind| {
            if let (false, Ok(name)) = (kind.is_dir(), entry.path().strip_prefix(self.path())) {
                paths.push(hash_path(name));
            }
            Ok(())
        });
        listed.map_err(|error| self.add_path("", error))?;
        paths.sort_unstable();
        self.commit_with(&Head::Tree(Tree { files: paths.len() as u64, paths: Some(paths) }))
    }

    pub(super) fn commit_with(self, head: &Head) -> Result<()> {
        let mut file = self.create_trusted(head.name())?;
        io::Write::write_all(&mut file, &head.to_bytes()).map_err(|error| self.add_path(head.name(), error))?;
        self.close(head.name(), file)?;
        self.commit()
    }
}
