//! Writes an archive's tree into a folder.
//!
//! The folder starts empty, no path has `..`, every file is made new, and links are made last. So nothing is written
//! outside the folder, through a link, or over another entry.

use std::collections::HashSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::entry::{Entry, Kind, Member, components, text_of};
use super::read::{Archive, Members};
use crate::content::Source;
use crate::error::{Error, ErrorKind, InFile, Result, message};
use crate::interrupt;
use crate::threads::{thread_count, try_in_order};

/// The most files that a thread takes at a time. Neighbours share a folder, and threads wait for each other in one.
const JOB_FILES: usize = 64;
const JOB_BYTES: usize = 1 << 20;
/// The most bytes between two checks for an interrupt.
const LONGEST_WRITE: usize = 16 << 20;
/// A sparse file gets its holes back in pieces of this size.
static HOLE: [u8; 16 << 10] = [0; _];

/// What [`Archive::extract`] made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extracted {
    /// The number of files.
    pub files: u64,
    /// The bytes in them.
    pub bytes: u64,
    /// The number of folders.
    pub folders: u64,
    /// The number of symbolic links.
    pub links: u64,
    /// The symbolic links that were not made, as they could lead out of the folder.
    pub skipped_links: Vec<String>,
    /// The number of times and permissions that the file system refused to set, as FAT and some network shares do.
    pub metadata_not_set: u64,
}

impl Archive {
    /// Makes the archive's tree in `folder`, which must be new or empty, with the times and the permissions less the
    /// umask. A `/` at the start of a path is dropped.
    ///
    /// # Errors
    /// As for [`split`](Self::split); if a path has `..`, or two entries have one path; or if writing fails. The folder
    /// is then left as it was.
    pub fn extract(&self, source: impl Into<Source>, folder: impl AsRef<Path>) -> Result<Extracted> {
        self.extract_as(source.into(), folder.as_ref(), folder.as_ref())
    }

    /// The same, in a folder that errors call `shown`.
    pub(crate) fn extract_as(&self, source: Source, root: &Path, shown: &Path) -> Result<Extracted> {
        let is_new = !root.exists();
        fs::create_dir_all(root).in_file(root)?;
        if fs::read_dir(root).in_file(root)?.next().is_some() {
            return Err(io::Error::new(io::ErrorKind::DirectoryNotEmpty, "the folder is not empty")).in_file(root);
        }
        let mut members = Members::new(self.clone(), source);
        let tree = Tree {
            root,
            shown,
            options: self,
            folders: HashSet::new(),
            deferred: Vec::new(),
            made: Extracted::default(),
        };
        tree.fill(&mut members).map_err(|error| {
            // A failure to clean up would only hide the first error.
            let _ = if is_new { fs::remove_dir_all(root) } else { empty(root) };
            members.label.add_path(error)
        })
    }
}

fn empty(folder: &Path) -> io::Result<()> {
    fs::read_dir(folder)?.try_for_each(|child| {
        let child = child?;
        if child.file_type()?.is_dir() { fs::remove_dir_all(child.path()) } else { fs::remove_file(child.path()) }
    })
}

struct Tree<'a> {
    root: &'a Path,
    shown: &'a Path,
    options: &'a Archive,
    /// Those that have been made, relative to the root.
    folders: HashSet<PathBuf>,
    /// The links, and the folders that wait for their times.
    deferred: Vec<(PathBuf, Member)>,
    made: Extracted,
}

impl Tree<'_> {
    fn fill(mut self, members: &mut Members) -> Result<Extracted> {
        loop {
            let mut batch = Vec::new();
            members.next_batch(&mut batch)?;
            if batch.is_empty() {
                return self.finish();
            }
            members.stored.guarded(|| self.add(batch))?;
        }
    }

    fn add(&mut self, batch: Vec<Member>) -> Result<()> {
        let (mut jobs, mut job_bytes) = (Vec::<Vec<(PathBuf, Member)>>::new(), 0);
        for mut member in batch.into_iter().filter(|member| !matches!(member.entry.kind, Kind::Special(..))) {
            if member.entry.packaged.is_some() && member.entry.name.last().is_none_or(|&byte| byte == b'/') {
                member.entry.name.extend(format!("part-{:06}", self.made.files).bytes());
            }
            let path = inside(&member.entry.name).ok_or_else(|| refused(&member, "would lead out of the folder"))?;
            let is_folder = member.entry.kind == Kind::Folder;
            let folder = if is_folder { Some(&*path) } else { path.parent() };
            self.make_folder(folder.ok_or_else(|| refused(&member, "is no name for a file"))?, &member)?;
            if member.entry.kind == Kind::File {
                (self.made.files, self.made.bytes) = (self.made.files + 1, self.made.bytes + member.body.len() as u64);
                if jobs.last().is_none_or(|job| job.len() == JOB_FILES || job_bytes >= JOB_BYTES) {
                    jobs.push(Vec::new());
                    job_bytes = 0;
                }
                job_bytes += member.body.len();
                self.check_count(&member)?;
                jobs.last_mut().expect("a job has just been started").push((self.root.join(path), member));
            } else if !path.as_os_str().is_empty() {
                if is_folder {
                    let restricted = system::restrict(&self.root.join(&path), &member.entry);
                    self.made.metadata_not_set +=
                        count_refusal(restricted).map_err(|error| failed(self.shown, &member, error))?;
                } else {
                    self.made.links += 1;
                    self.check_count(&member)?;
                }
                self.deferred.push((path, member));
            }
        }
        let work = |job: usize, refusals: &mut u64| {
            let write =
                |(path, file): &(PathBuf, Member)| write(path, file).map_err(|error| failed(self.shown, file, error));
            *refusals = jobs[job].iter().map(write).sum::<Result<u64>>()?;
            Ok(())
        };
        try_in_order(thread_count(self.options.threads), jobs.len(), work, |_, refusals| {
            self.made.metadata_not_set += *refusals;
            Ok(())
        })
    }

    fn check_count(&self, member: &Member) -> Result<()> {
        let limit = self.options.max_files;
        if self.made.files + self.made.folders + self.made.links <= limit {
            return Ok(());
        }
        Err(Error::limit(member.offset, format!("the archive has more than {limit} entries"))
            .with_hint(message!("raise `max_files`, or take fewer with `filter`")))
    }

    fn make_folder(&mut self, folder: &Path, member: &Member) -> Result<()> {
        if self.folders.contains(folder) {
            return Ok(());
        }
        let mut path = PathBuf::new();
        for part in folder {
            path.push(part);
            if self.folders.insert(path.clone()) {
                self.made.folders += 1;
                self.check_count(member)?;
                let whole = self.root.join(&path);
                // Where case does not count, the folder may be there under another spelling.
                let is_there = |error| if whole.is_dir() { Ok(()) } else { Err(failed(self.shown, member, error)) };
                fs::create_dir(&whole).or_else(is_there)?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Extracted> {
        // A link changes its folder's time, so the links come first.
        self.deferred.sort_by_key(|(_, member)| member.entry.kind == Kind::Folder);
        for (path, member) in &self.deferred {
            let whole = self.root.join(path);
            let made = match &member.entry.kind {
                Kind::Symlink(target) if stays_inside(path, target) => system::link(target, &whole),
                Kind::Symlink(_) => {
                    self.made.links -= 1;
                    self.made.skipped_links.push(member.entry.text().into());
                    Ok(())
                }
                _ if cfg!(unix) => {
                    let timed = File::open(whole).and_then(|folder| set_time(&folder, &member.entry));
                    count_refusal(timed).map(|refusals| self.made.metadata_not_set += refusals)
                }
                _ => Ok(()),
            };
            made.map_err(|error| failed(self.shown, member, error))?;
        }
        Ok(self.made)
    }
}

/// `name` as a path that stays in the folder.
fn inside(name: &[u8]) -> Option<PathBuf> {
    let mut path = PathBuf::new();
    for part in components(name) {
        let part = system::path(part)?;
        // On Windows a part may still have a drive or a backslash.
        let mut components = part.components();
        let (Some(Component::Normal(part)), None) = (components.next(), components.next()) else { return None };
        path.push(part);
    }
    Some(path)
}

/// Whether a link at `path` leads to something in the folder. It may climb only at its start, where it passes real
/// folders; after that it can only go down, or through other links that obey this rule.
fn stays_inside(path: &Path, target: &[u8]) -> bool {
    let mut parts = components(target);
    let climbs = parts.clone().take_while(|part| *part == b"..").count();
    let is_relative = target.first().is_some_and(|&byte| byte != b'/');
    cfg!(unix) && is_relative && climbs < path.iter().count() && parts.by_ref().skip(climbs).all(|part| part != b"..")
}

/// Returns 1 if the file system refused to set the time, and otherwise 0.
fn write(path: &Path, member: &Member) -> io::Result<u64> {
    let mut file = system::with_mode(OpenOptions::new().write(true).create_new(true), &member.entry).open(path)?;
    let has_holes = member.entry.has_holes;
    if has_holes {
        file.set_len(member.body.len() as u64)?;
    }
    for chunk in member.body.chunks(if has_holes { HOLE.len() } else { LONGEST_WRITE }) {
        interrupt::check()?;
        if has_holes && chunk == HOLE { file.seek_relative(HOLE.len() as i64) } else { file.write_all(chunk) }?;
    }
    let refusals = count_refusal(set_time(&file, &member.entry))?;
    crate::output::close(file).map(|()| refusals)
}

/// Times and permissions matter less than the files, so a file system that will not set them is counted and borne.
/// Other errors still count: setting a time may be the call that reports a lost write.
fn count_refusal(outcome: io::Result<()>) -> io::Result<u64> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match outcome {
        Ok(()) => Ok(0),
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(1),
        // macOS has a number of its own for this, which the standard library does not know.
        #[cfg(unix)]
        Err(error) if error.raw_os_error() == Some(libc::ENOTSUP) => Ok(1),
        Err(error) => Err(error),
    }
}

fn set_time(file: &File, entry: &Entry) -> io::Result<()> {
    let time = entry.modified.and_then(|seconds| {
        let distance = Duration::from_secs(seconds.unsigned_abs());
        if seconds < 0 { UNIX_EPOCH.checked_sub(distance) } else { UNIX_EPOCH.checked_add(distance) }
    });
    time.map_or(Ok(()), |time| file.set_modified(time))
}

fn refused(member: &Member, problem: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the path {:?} {problem}", text_of(&member.entry.name)))
        .at(member.offset)
        .with_hint("split it into numbered files, or leave this entry out with a filter")
}

fn failed(folder: &Path, member: &Member, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::AlreadyExists => refused(member, "is taken by another entry"),
        _ => Error::from(error).in_file(folder.join(member.entry.text().trim_start_matches('/'))),
    }
}

#[cfg(unix)]
mod system {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};

    use super::*;

    pub fn path(name: &[u8]) -> Option<&Path> {
        Some(OsStr::from_bytes(name).as_ref())
    }

    /// Set-user-ID and its like are never taken from an archive.
    pub fn with_mode<'a>(options: &'a mut OpenOptions, entry: &Entry) -> &'a mut OpenOptions {
        options.mode(entry.mode_or_default() & 0o777)
    }

    /// Takes away what the entry does not grant. The owner keeps access, as the folder is still to be filled.
    pub fn restrict(folder: &Path, entry: &Entry) -> io::Result<()> {
        let mode = fs::metadata(folder)?.permissions().mode();
        let kept = mode & (entry.mode_or_default() | !0o077);
        if kept == mode { Ok(()) } else { fs::set_permissions(folder, PermissionsExt::from_mode(kept)) }
    }

    pub fn link(target: &[u8], path: &Path) -> io::Result<()> {
        symlink(OsStr::from_bytes(target), path)
    }
}

#[cfg(not(unix))]
mod system {
    use super::*;

    /// A colon would name a stream of another file.
    pub fn path(name: &[u8]) -> Option<PathBuf> {
        (!name.contains(&b':')).then(|| text_of(name).into_owned().into())
    }

    pub fn with_mode<'a>(options: &'a mut OpenOptions, _: &Entry) -> &'a mut OpenOptions {
        options
    }

    pub fn restrict(_: &Path, _: &Entry) -> io::Result<()> {
        Ok(())
    }

    pub fn link(_: &[u8], _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
