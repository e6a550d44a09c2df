//! Restores one set from fragments that come in any order, and writes as it goes.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;

use super::replay::Replay;
use super::set::merge;
use super::splice::name_fragment;
use crate::content::{check_mapped, check_unchanged};
use crate::error::{Error, ErrorKind, Result, message};
use crate::fragment::{Fragment, Fragments, Identifier, Part};
use crate::output::Gather;
use crate::split::Stream;

/// Restores one set of fragments, with their edits and skips. It writes each fragment as soon as all those before it
/// have come, and holds only the ones that came early. It is the half of `map` for those who have their own pool or queue.
///
/// ```
/// use fragmenta::{Content, Json, Restorer};
///
/// let mut stream = Json::new().restorable(true).stream(Content::from("[1, 2]"))?;
/// let items = stream.by_ref().collect::<Result<Vec<_>, _>>()?;
///
/// let mut restorer = Restorer::new(Vec::new());
/// restorer.push(items[1].replace("20"))?;
/// restorer.push(items[0].clone())?;
/// assert_eq!(restorer.finish_with(&stream)?, b"[1, 20]");
/// # Ok::<(), fragmenta::Error>(())
/// ```
///
/// Each push that can write does so, so give it a buffered writer if the fragments are small. The files of an archive
/// are all held until the end.
pub struct Restorer<W> {
    state: State<W>,
    identifier: Option<Identifier>,
    count: Option<u64>,
    /// The index that is written next.
    next: u64,
    /// With their checked edits.
    early: BTreeMap<u64, (Fragment, Option<Part>)>,
}

enum State<W> {
    /// Nothing has been written.
    Idle(W),
    /// With the last fragment that was written.
    Writing(Box<Replay<Gather<W>>>, Fragment),
    /// Only a writer that panics leaves this behind.
    Pushing,
    Failed(Error),
}

impl<W: Write> Restorer<W> {
    /// A restorer that writes to `writer`.
    pub fn new(writer: W) -> Self {
        Self { state: State::Idle(writer), identifier: None, count: None, next: 0, early: BTreeMap::new() }
    }

    /// Takes a fragment of the set.
    ///
    /// # Errors
    /// If the fragment is of another set, has come before, or has an edit that is not valid. The restorer is then as it
    /// was. If the fragment lacks its gaps or does not fit its neighbours, or writing fails, every later call fails too.
    pub fn push(&mut self, fragment: Fragment) -> Result<()> {
        if let State::Failed(error) = &self.state {
            return Err(error.clone());
        }
        self.check(&fragment)?;
        let (index, rules) = (fragment.index(), fragment.format().rules());
        let edit = fragment.replacement().map(|edit| rules.unwrap(edit, fragment.options()));
        let edit = edit.transpose().map_err(|error| name_fragment(index, "edited ", error))?;
        let is_entry = rules.container(&fragment)?.is_some();
        self.identifier.get_or_insert_with(|| fragment.set().clone());
        self.count = self.count.or(fragment.count());
        self.early.insert(index, (fragment, edit));
        if is_entry || index > self.next {
            return Ok(());
        }
        self.write_ready().inspect_err(|error| self.state = State::Failed(error.clone()))
    }

    fn check(&self, fragment: &Fragment) -> Result<()> {
        let (index, count) = (fragment.index(), self.count.or(fragment.count()));
        let last = self.early.keys().next_back().copied().max(self.next.checked_sub(1)).unwrap_or(0).max(index);
        let problem = match count {
            _ if self.identifier.as_ref().is_some_and(|own| own != fragment.set()) => {
                format!("fragment {index} is of another set, {:?}", fragment.identifier())
            }
            _ if index < self.next || self.early.contains_key(&index) => format!("fragment {index} is there twice"),
            Some(count) if fragment.count().is_some_and(|own| own != count) => {
                format!("fragment {index} has another count than the earlier one of {count}")
            }
            Some(count) if last >= count => format!("fragment {last} is outside its set of {count}"),
            _ => return fragment.check_edit(),
        };
        Err(Error::new(ErrorKind::Merge, problem))
    }

    fn write_ready(&mut self) -> Result<()> {
        while let Some((fragment, edit)) = self.early.remove(&self.next) {
            let mut replay = match std::mem::replace(&mut self.state, State::Pushing) {
                State::Idle(writer) => Box::new(Replay::new(&fragment, true, Gather::new(writer))),
                State::Writing(replay, _) => replay,
                State::Pushing | State::Failed(_) => return Err(unfinished()),
            };
            let pushed = replay.push(std::slice::from_ref(&fragment), edit.map(Ok));
            check_mapped(fragment.original_body()).and(check_mapped(fragment.body())).and(pushed)?;
            (self.state, self.next) = (State::Writing(replay, fragment), self.next + 1);
        }
        let State::Writing(replay, _) = &mut self.state else { return Ok(()) };
        replay.splicer.catch_up()?;
        replay.splicer.sink.write_waiting()
    }

    /// The number of fragments that wait for an earlier one.
    pub fn waiting(&self) -> usize {
        self.early.len()
    }

    /// Writes the end of the content, flushes, and gives the writer back.
    ///
    /// # Errors
    /// If a fragment is missing, none had the count, an earlier call has failed, or writing fails.
    pub fn finish(self) -> Result<W> {
        self.finish_or(None)
    }

    /// [`finish`](Self::finish), given the stream that the fragments came from. If that ended with no items, this writes
    /// its whole content, which no fragment could carry.
    ///
    /// # Errors
    /// As for `finish`.
    pub fn finish_with(self, stream: &Stream) -> Result<W> {
        self.finish_or(stream.without_items())
    }

    pub(super) fn finish_or(self, without_items: Option<Fragments>) -> Result<W> {
        match self.state {
            State::Pushing => Err(unfinished()),
            State::Failed(error) => Err(error),
            State::Writing(replay, last) if self.count == Some(self.next) => {
                let writer = replay.finish()?.finish()?;
                check_unchanged([last.original_body()]).map(|()| writer)
            }
            State::Writing(..) if self.count.is_none() && self.early.is_empty() => {
                let problem = format!("no fragment has the count, so more may follow fragment {}", self.next - 1);
                Err(Error::new(ErrorKind::Merge, problem)
                    .with_hint(message!("of a stream only the last fragment has it, and only with `restorable`")))
            }
            State::Writing(..) => Err(Error::new(ErrorKind::Merge, format!("fragment {} is missing", self.next))),
            // These are an archive's files, or a set without its first fragment, or no fragments at all.
            State::Idle(mut writer) => {
                let held = self.early.into_values().map(|(fragment, _)| fragment);
                let merged = match without_items {
                    Some(whole) if held.len() == 0 => merge(whole),
                    None if held.len() == 0 => Err(Error::new(ErrorKind::Merge, "there are no fragments to restore")
                        .with_hint(message!("for a source with no items, finish with its `restorable` stream"))),
                    _ => merge(held),
                };
                merged?.write_to(&mut writer).map(|()| writer)
            }
        }
    }

    /// The writer, while nothing has been written to it.
    pub(super) fn unused_writer(&mut self) -> Option<&mut W> {
        if let State::Idle(writer) = &mut self.state { Some(writer) } else { None }
    }
}

fn unfinished() -> Error {
    Error::new(ErrorKind::Merge, "an earlier push did not finish")
}

impl<W> fmt::Debug for Restorer<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Restorer").field("next", &self.next).field("waiting", &self.early.len()).finish_non_exhaustive()
    }
}
