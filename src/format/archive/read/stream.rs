//! Makes fragments of members, for a source or for bytes that are fed.

use std::collections::VecDeque;

use bytes::Bytes;

use super::Archive;
use super::members::{Members, link_too_late};
use super::sequence::Sequence;
use crate::attributes::Attributes;
use crate::content::decode::Compression;
use crate::content::{Inputs, Label, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::format::archive::entry::{Kind, Member};
use crate::format::archive::{ArchiveFormat, flowfile, write};
use crate::fragment::{Format, Fragment, Fragments, Frame, GapSharing, Gaps, Origin, Parts, SplitOptions, Table};
use crate::split::{FedProducer, Producer, Stretch, fed_after_finish};

/// For the folders and links between two files.
const LONGEST_GAP: usize = 256 << 20;
/// More memory than one batch of files takes.
const HEADROOM: usize = 256 << 20;

/// Numbers the files of one archive, and gives each the folders and links before it as its gap.
#[derive(Default)]
struct Numbering {
    keeps_gaps: bool,
    sharing: GapSharing,
    origin: Option<Origin>,
    count: u64,
    gap: Vec<u8>,
    held: Option<Parts>,
    ready: VecDeque<Parts>,
    /// Comes after `ready`.
    error: Option<Error>,
    has_ended: bool,
}

impl Numbering {
    fn new(options: &Archive) -> Self {
        let sharing = if options.restorable { GapSharing::Anywhere } else { GapSharing::FoldersOnly };
        Self { keeps_gaps: options.restorable || options.holds_all, sharing, ..Self::default() }
    }

    fn push(&mut self, member: Member, format: ArchiveFormat, label: &Label) -> Result<()> {
        let Member { entry, body, offset } = member;
        if entry.kind != Kind::File {
            if self.keeps_gaps {
                write::put_in_gap(&entry, &mut self.gap).map_err(|error| error.at(offset))?;
            }
            let too_many =
                || Error::limit(offset, "the folders and links between two files are over the limit of 256 MiB");
            return if self.gap.len() > LONGEST_GAP { Err(too_many()) } else { Ok(()) };
        }
        let origin = self.origin.get_or_insert_with(|| origin_of(label, format));
        let mut attributes = origin.inherited.clone();
        match &entry.packaged {
            Some(stored) => flowfile::lay_over(stored, &mut attributes),
            None => entry.describe(body.len(), &mut attributes),
        }
        let gaps = self.keeps_gaps.then(|| Gaps { before: std::mem::take(&mut self.gap).into(), after: Bytes::new() });
        let options = SplitOptions { gaps: self.sharing, ..SplitOptions::NONE };
        let frame = Some(Box::new(Frame { format: Format::Archive, options, offset, gaps, ..Frame::default() }));
        let parts = Parts {
            identifier: origin.identifier.clone(),
            index: self.count,
            count: None,
            body,
            attributes,
            frame,
            provenance: label.provenance,
        };
        self.count += 1;
        self.ready.extend(if self.keeps_gaps { self.held.replace(parts) } else { Some(parts) });
        Ok(())
    }

    fn end(&mut self, outcome: Result<()>) {
        if let (Ok(()), Some(last)) = (&outcome, &mut self.held) {
            last.count = Some(self.count);
            if let Some(gaps) = last.frame.as_mut().and_then(|frame| frame.gaps.as_mut()) {
                gaps.after = std::mem::take(&mut self.gap).into();
            }
        }
        self.ready.extend(self.held.take());
        (self.error, self.has_ended) = (outcome.err(), true);
    }

    fn next_stretch(&mut self) -> Option<Result<Stretch>> {
        if self.ready.is_empty() {
            return self.error.take().map(Err);
        }
        Some(Ok(Stretch::List(self.ready.drain(..).map(Fragment::from).collect())))
    }
}

/// What every file of the archive inherits.
fn origin_of(label: &Label, format: ArchiveFormat) -> Origin {
    let mut origin = Origin::new(label, Format::Archive);
    let inherited = &mut origin.inherited;
    for stale in [Attributes::IDENTIFIER, Attributes::INDEX, Attributes::COUNT, Attributes::RECORD_COUNT] {
        inherited.remove(stale);
    }
    if let Some(name) = label.attributes.get(Attributes::FILENAME).filter(|_| !format.is_flowfile()) {
        let stem = [".tar", ".zip", ".pkg"].iter().find_map(|extension| name.strip_suffix(extension));
        inherited.insert(Attributes::ORIGINAL_FILENAME, stem.unwrap_or(name));
    }
    inherited.insert(Attributes::MIME_TYPE, "application/octet-stream");
    inherited.insert(Attributes::FORMAT, Format::Archive.name());
    inherited.insert(ArchiveFormat::ATTRIBUTE, format.name());
    origin
}

/// The files of an archive that is read from a source.
pub(super) struct Entries {
    members: Members,
    numbering: Numbering,
}

impl Entries {
    pub(super) fn new(options: Archive, source: Source) -> Self {
        Self { numbering: Numbering::new(&options), members: Members::new(options, source) }
    }

    /// The result of an archive that has no files: a table whose one gap is an archive of its folders and links.
    fn without_files(&self) -> Result<Table> {
        let bytes = write::archive_of_gap(self.members.format, &self.numbering.gap.clone().into())?;
        let origin = Origin::new(&self.members.label, Format::Archive);
        Ok(Table { origin, bytes, base: 0, first_index: 0, count: Some(0), restorable: true, rows: Default::default() })
    }

    pub(super) fn into_fragments(mut self) -> Result<Fragments> {
        let mut held = 0;
        while !self.numbering.has_ended {
            // A decoder aborts the process if it runs out of memory, so make sure first that there is room for it.
            if held > HEADROOM && std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(HEADROOM).is_err() {
                let error = Error::limit(self.position(), "the archive's files do not fit in memory");
                return Err(self.members.label.add_path(error.with_hint("stream them")));
            }
            let before = self.numbering.ready.len();
            self.step();
            held += self.numbering.ready.range(before..).map(|parts| parts.body.len()).sum::<usize>();
        }
        let count = Some(self.numbering.count);
        match self.numbering.error {
            Some(error) => Err(error),
            None if self.numbering.ready.is_empty() => self.without_files().map(Fragments::from),
            None => Ok(self.numbering.ready.into_iter().map(|parts| Parts { count, ..parts }.into()).collect()),
        }
    }

    fn step(&mut self) {
        let mut batch = Vec::new();
        let read = self.members.next_batch(&mut batch);
        let Members { format, label, .. } = &self.members;
        let is_end = batch.is_empty();
        let numbered = batch.into_iter().try_for_each(|member| self.numbering.push(member, *format, label));
        let outcome = numbered.map_err(|error| label.add_path(error)).and(read);
        if is_end || outcome.is_err() {
            self.numbering.end(outcome);
        }
    }
}

impl Producer for Entries {
    fn next_stretch(&mut self) -> Option<Result<Stretch>> {
        let had_ended = self.numbering.has_ended;
        while self.numbering.ready.is_empty() && !self.numbering.has_ended {
            self.step();
        }
        match self.numbering.next_stretch() {
            None if !had_ended && self.numbering.count == 0 => Some(self.without_files().map(Stretch::Table)),
            stretch => stretch,
        }
    }

    fn position(&self) -> u64 {
        self.members.position()
    }

    fn inputs(&mut self) -> Inputs {
        self.members.label.provenance.into()
    }
}

/// The files of a tar or a FlowFile package that arrives in pieces.
pub(super) struct FedEntries {
    options: Archive,
    label: Label,
    /// The bytes so far, until they show the format.
    head: Vec<u8>,
    sequence: Option<(ArchiveFormat, Sequence)>,
    numbering: Numbering,
    failure: Option<Error>,
}

impl FedEntries {
    pub(super) fn new(options: Archive) -> Self {
        let numbering = Numbering::new(&options);
        Self { options, label: Label::default(), head: Vec::new(), sequence: None, numbering, failure: None }
    }

    fn take(&mut self, bytes: &[u8], is_end: bool) {
        if !self.numbering.has_ended {
            self.failure = self.advance(bytes, is_end).err().map(|error| self.label.add_path(error));
        }
        if is_end || self.failure.is_some() {
            self.numbering.end(self.failure.clone().map_or(Ok(()), Err));
        }
    }

    fn advance(&mut self, bytes: &[u8], is_end: bool) -> Result<()> {
        let (format, sequence) = match &mut self.sequence {
            Some(open) => {
                open.1.feed(bytes);
                open
            }
            None => {
                self.head.extend_from_slice(bytes);
                if !is_end && self.options.format.is_none() && !ArchiveFormat::can_detect_from(&self.head) {
                    return Ok(());
                }
                let head = std::mem::take(&mut self.head);
                let format = match self.options.format_of(&head, &self.label.attributes) {
                    Ok(ArchiveFormat::Zip) => return Err(cannot_be_fed("a zip")),
                    Err(_) if Compression::of(&head).is_some() => return Err(cannot_be_fed("a compressed archive")),
                    format => format?,
                };
                let mut sequence = Sequence::fed(format, &self.options, false);
                sequence.feed(&head);
                self.sequence.insert((format, sequence))
            }
        };
        if is_end {
            sequence.finish();
        }
        while let Some(member) = sequence.next()? {
            if let Kind::HardLink(_) = member.entry.kind {
                return Err(link_too_late(&member));
            }
            self.numbering.push(member, *format, &self.label)?;
        }
        Ok(())
    }
}

fn cannot_be_fed(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{what} cannot be fed")).at(0).with_hint("use stream or split")
}

impl Producer for FedEntries {
    fn next_stretch(&mut self) -> Option<Result<Stretch>> {
        self.numbering.next_stretch()
    }

    fn position(&self) -> u64 {
        self.sequence.as_ref().map_or(0, |(_, sequence)| sequence.offset)
    }

    fn inputs(&mut self) -> Inputs {
        self.label.provenance.into()
    }
}

impl FedProducer for FedEntries {
    fn feed(&mut self, bytes: &[u8]) {
        if self.numbering.has_ended {
            self.failure.get_or_insert_with(fed_after_finish);
        }
        self.take(bytes, false);
    }

    fn finish(&mut self) {
        self.take(&[], true);
    }

    fn label_mut(&mut self) -> &mut Label {
        &mut self.label
    }
}
