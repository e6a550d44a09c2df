//! The result of a merge.

use std::fmt;
use std::io::{IoSlice, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use bytes::{Buf, Bytes};

use super::join::in_own_format;
use super::options::{Framing, MergeOptions};
use super::replay::{are_adjacent, restore, spans};
use super::splice::Splicer;
use crate::attributes::Attributes;
use crate::content::{Encoding, Inputs};
use crate::error::{Error, Result};
use crate::fragment::{Container, Fragment, Fragments, Table, Wrapper};
use crate::output::{Gather, OutputOptions, Sink};

/// Merged content, as a list of slices of the fragments' own bytes. Nothing is copied until it is written or flattened.
///
/// Reading it as a [`Buf`] moves a cursor, which the other methods ignore.
#[derive(Clone)]
pub struct Merged {
    members: Members,
    options: MergeOptions,
    /// Whether the members are joined whole, and not restored.
    joined: bool,
    /// Made on demand where that cannot fail, and otherwise from the start.
    layout: OnceLock<Layout>,
    cursor: Cursor,
    reason: Option<&'static str>,
    notes: Option<Box<Notes>>,
}

/// Rarely used fields, boxed to keep `Merged` small.
#[derive(Clone, Default)]
struct Notes {
    strays: Vec<Fragment>,
    /// These go over the fragments' own.
    attributes: Attributes,
}

#[derive(Clone)]
enum Members {
    List(Vec<Fragment>),
    Split(Box<Fragments>),
}

#[derive(Clone)]
struct Layout {
    /// None is empty.
    slices: Vec<Bytes>,
    len: usize,
}

impl From<Vec<Bytes>> for Layout {
    fn from(slices: Vec<Bytes>) -> Self {
        Self { len: slices.iter().map(Bytes::len).sum(), slices }
    }
}

#[derive(Clone, Default)]
struct Cursor {
    slice: usize,
    within: usize,
    passed: usize,
}

impl Merged {
    #[inline]
    fn new(members: Members, options: &MergeOptions, joined: bool) -> Self {
        Self {
            members,
            options: options.clone(),
            joined,
            layout: OnceLock::new(),
            cursor: Cursor::default(),
            reason: None,
            notes: None,
        }
    }

    fn laid_out(self, slices: Vec<Bytes>) -> Self {
        Self { layout: Layout::from(slices).into(), ..self }
    }

    /// Merges a complete set that is in order, which is not checked. An error hands the fragments back.
    #[inline]
    pub(crate) fn of_set(fragments: Vec<Fragment>, options: &MergeOptions) -> Result<Self, (Error, Vec<Fragment>)> {
        if !options.restores() {
            return Self::joined(fragments, options);
        }
        if fragments.iter().all(is_bare) {
            return Ok(Self::new(Members::List(fragments), options, true));
        }
        match fragments[0].format().rules().container(&fragments[0]) {
            Ok(None) => {}
            Ok(Some(container)) => return Self::contained(fragments, container, options),
            Err(error) => return Err((error, fragments)),
        }
        if fragments.iter().all(is_untouched_row) && are_adjacent(&fragments) {
            return Ok(Self::new(Members::List(fragments), options, false));
        }
        let restored = restore(&fragments);
        match check_bodies(&fragments).and(restored) {
            Ok(slices) => Ok(Self::new(Members::List(fragments), options, false).laid_out(slices)),
            Err(error) => Err((error, fragments)),
        }
    }

    /// Whether [`of_set`](Self::of_set) takes these as they are, and so cannot fail.
    #[inline]
    pub(crate) fn needs_no_check(fragments: &[Fragment], options: &MergeOptions) -> bool {
        if !options.restores() {
            return options.container.is_none() && fragments.iter().all(|fragment| fragment.check_edit().is_ok());
        }
        if fragments.iter().all(is_bare) {
            return true;
        }
        fragments.iter().all(is_untouched_row)
            && are_adjacent(fragments)
            && matches!(fragments[0].format().rules().container(&fragments[0]), Ok(None))
    }

    /// Joins any whole fragments under the framing, in the container, or else in their own format.
    #[inline]
    pub(crate) fn joined(fragments: Vec<Fragment>, options: &MergeOptions) -> Result<Self, (Error, Vec<Fragment>)> {
        let checked = fragments.iter().try_for_each(Fragment::check_edit);
        let joined = match &options.container {
            Some(container) if checked.is_ok() => return Self::contained(fragments, container.clone(), options),
            None if options.framing.is_none() => checked.and_then(|()| in_own_format(&fragments)),
            _ => checked.map(|()| None),
        };
        match joined {
            Ok(None) => Ok(Self::new(Members::List(fragments), options, true)),
            joined => match check_bodies(&fragments).and(joined) {
                Ok(slices) => Ok(Self::of_slices(fragments, slices.unwrap_or_default(), options)),
                Err(error) => Err((error, fragments)),
            },
        }
    }

    fn contained(
        fragments: Vec<Fragment>,
        container: Arc<dyn Container>,
        options: &MergeOptions,
    ) -> Result<Self, (Error, Vec<Fragment>)> {
        let mut slices = Vec::new();
        match container.write(&fragments, &mut |bytes| slices.put(bytes)).and_then(|()| check_bodies(&fragments)) {
            Ok(()) => {
                let options = MergeOptions { container: Some(container), ..options.clone() };
                Ok(Self::of_slices(fragments, slices, &options))
            }
            Err(error) => Err((error, fragments)),
        }
    }

    /// Content that was made of `fragments` in some other way.
    pub(crate) fn of_slices(fragments: Vec<Fragment>, mut slices: Vec<Bytes>, options: &MergeOptions) -> Self {
        slices.retain(|slice| !slice.is_empty());
        Self::new(Members::List(fragments), options, true).laid_out(slices)
    }

    /// Sets `merge.reason`, and allocates nothing.
    #[inline]
    pub(crate) fn set_reason(&mut self, reason: &'static str) {
        self.reason = Some(reason);
    }

    pub(crate) fn set_attribute(&mut self, name: &str, value: impl Into<String>) {
        self.notes.get_or_insert_default().attributes.insert(name, value);
    }

    #[inline]
    pub(crate) fn set_strays(&mut self, strays: Vec<Fragment>) {
        if !strays.is_empty() {
            self.notes.get_or_insert_default().strays = strays;
        }
    }

    /// The fragments that a defragmenter held until a late count put them outside the set. They are not in the content.
    pub fn strays(&self) -> &[Fragment] {
        self.notes.as_ref().map_or(&[], |notes| &notes.strays)
    }

    /// Merges a table that holds a whole split. `rows` are its rows.
    pub(super) fn of_table(table: &Arc<Table>, rows: Fragments, options: &MergeOptions) -> Result<Self> {
        if options.container.is_some() {
            return options.join(rows);
        }
        let merged = Self::new(Members::Split(Box::new(rows)), options, options.framing.is_some());
        if merged.joined {
            return Ok(merged);
        }
        let mut splicer = Splicer::unedited(table.origin.encoding, Vec::new());
        splicer.finish(table.bytes.clone())?;
        crate::content::check_mapped(&table.bytes).map(|()| merged.laid_out(splicer.sink))
    }

    fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| match &self.members {
            Members::List(rows) if !self.joined => spans(rows).into(),
            _ => join(self.fragments(), self.options.framing.as_deref().unwrap_or(&Framing::new())).into(),
        })
    }

    /// The fragments that were merged, in order.
    pub fn fragments(&self) -> impl DoubleEndedIterator<Item = Fragment> + ExactSizeIterator {
        (0..self.count()).map(|position| match &self.members {
            Members::List(list) => list[position].clone(),
            Members::Split(rows) => rows.get(position).expect("the position is below the length"),
        })
    }

    /// The number of fragments that were merged.
    pub fn count(&self) -> usize {
        match &self.members {
            Members::List(list) => list.len(),
            Members::Split(rows) => rows.len(),
        }
    }

    /// The first fragment's identifier. It is empty where there is no fragment and no split.
    pub fn identifier(&self) -> &str {
        match &self.members {
            Members::List(list) => list.first().map_or("", Fragment::identifier),
            Members::Split(rows) => rows.table().map_or("", |table| table.origin.identifier.as_str()),
        }
    }

    /// The content, in order. No slice is empty.
    pub fn slices(&self) -> &[Bytes] {
        &self.layout().slices
    }

    /// The length of the content.
    pub fn len(&self) -> usize {
        self.layout().len
    }

    /// Whether the content is empty.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The content in one piece. It is copied only if it has several slices. Where a mapped source may have
    /// been truncated, follow it with [`check_mapped`](crate::check_mapped) on the [`slices`](Self::slices).
    pub fn to_bytes(&self) -> Bytes {
        match self.slices() {
            [only] => only.clone(),
            slices => slices.concat().into(),
        }
    }

    /// The attributes that the [`AttributeStrategy`](crate::AttributeStrategy) keeps, with `merge.count`, `mime.type`,
    /// `filename` and `record.count`. They are worked out on each call.
    pub fn attributes(&self) -> Attributes {
        let mut attributes = self.options.strategy.combine(self.fragments().map(|fragment| {
            let mut attributes = fragment.attributes();
            if fragment.is_skipped() {
                attributes.insert(Attributes::RECORD_COUNT, "0");
            }
            attributes
        }));
        if let Members::Split(rows) = &self.members
            && let Some(table) = rows.table().filter(|_| rows.is_empty())
        {
            let mut inherited = table.origin.inherited.clone();
            inherited.extend(attributes.iter());
            attributes = inherited;
        }
        if let Some(container) = &self.options.container {
            let extension = format!(".{}", container.extension());
            let name = attributes.remove(Attributes::FILENAME);
            let named = |name: String| if name.ends_with(&extension) { name } else { name + &extension };
            attributes.extend(name.map(|name| (Attributes::FILENAME, named(name))));
            attributes.insert(Attributes::MIME_TYPE, container.mime_type());
        }
        attributes.extend(self.reason.map(|reason| ("merge.reason", reason)));
        attributes.extend(self.notes.iter().flat_map(|notes| notes.attributes.iter()));
        attributes
    }

    /// Writes the content with vectored I/O, and flushes.
    ///
    /// # Errors
    /// If writing fails, or a mapped source has been truncated or rewritten.
    pub fn write_to(&self, writer: impl Write) -> Result<()> {
        let mut out = Gather::new(writer);
        let written = self.slices().iter().try_for_each(|slice| out.put_shared(slice)).and_then(|()| out.finish());
        crate::content::check_unchanged(self.slices().iter().map(|slice| &slice[..]))?;
        written.map(drop)
    }

    /// The files that the fragments were read from. The merged file may replace them.
    #[doc(hidden)]
    pub fn inputs(&self) -> Inputs {
        let inputs: Inputs = match &self.members {
            Members::List(list) => list.iter().map(Fragment::provenance).collect(),
            Members::Split(rows) => rows.table().iter().map(|table| table.origin.provenance).collect(),
        };
        inputs.replaceable()
    }

    /// Writes a file under a temporary name and renames it, over any file that is there: even the one that was split.
    /// A new file is no more readable than the fragments' files. A name such as `orders.json.gz` has it compressed.
    ///
    /// # Errors
    /// If writing fails. What was at `path` is then left as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        OutputOptions::new()
            .replace(true)
            .create_from(path, &self.inputs())?
            .compressed_as_named()
            .fill(|file| self.write_to(file))
    }
}

/// Follows work that may have copied from a mapped file, which reads as zeros once it is truncated.
fn check_bodies(fragments: &[Fragment]) -> Result<()> {
    crate::content::check_all_mapped(fragments.iter().flat_map(|fragment| [fragment.original_body(), fragment.body()]))
}

/// Whether the fragment was made by hand, and claims no gaps.
#[inline]
fn is_bare(fragment: &Fragment) -> bool {
    fragment
        .own_parts()
        .is_some_and(|parts| parts.frame.is_none() && parts.attributes.get(Attributes::FORMAT).is_none())
}

#[inline]
fn is_untouched_row(fragment: &Fragment) -> bool {
    fragment.row().is_some_and(|(table, _)| table.restorable && table.origin.encoding == Encoding::Unchanged)
}

fn join(fragments: impl Iterator<Item = Fragment>, framing: &Framing) -> Vec<Bytes> {
    let (mut slices, mut framer) = (Vec::with_capacity(fragments.size_hint().0), framing.framer());
    let mut add = |slice: Bytes| slices.extend(Some(slice).filter(|slice| !slice.is_empty()));
    for fragment in fragments.filter(|fragment| !fragment.is_skipped()) {
        add(framer.before_next());
        let mut body = fragment.body_bytes();
        if fragment.len() == body.len() {
            add(body);
            continue;
        }
        let Wrapper { prefix, insertion, suffix, .. } = fragment.wrapper();
        let head = body.split_to(fragment.wrapper().insertion_point(&body));
        [prefix.clone(), head, insertion.clone(), body, suffix.clone()].into_iter().for_each(&mut add);
    }
    framer.closing().for_each(add);
    slices
}

impl Buf for Merged {
    fn remaining(&self) -> usize {
        self.len() - self.cursor.passed
    }

    fn chunk(&self) -> &[u8] {
        self.slices().get(self.cursor.slice).map_or(&[], |slice| &slice[self.cursor.within..])
    }

    fn chunks_vectored<'a>(&'a self, chunks: &mut [IoSlice<'a>]) -> usize {
        let rest = &self.slices()[self.cursor.slice..];
        for (position, (chunk, slice)) in chunks.iter_mut().zip(rest).enumerate() {
            *chunk = IoSlice::new(if position == 0 { self.chunk() } else { slice });
        }
        rest.len().min(chunks.len())
    }

    fn advance(&mut self, count: usize) {
        assert!(count <= self.remaining(), "cannot advance by {count} with {} bytes left", self.remaining());
        self.cursor.passed += count;
        self.cursor.within += count;
        while let Some(len) = self.slices().get(self.cursor.slice).map(Bytes::len)
            && len <= self.cursor.within
        {
            self.cursor.within -= len;
            self.cursor.slice += 1;
        }
    }
}

impl fmt::Debug for Merged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Merged").field("count", &self.count()).field("len", &self.len()).finish_non_exhaustive()
    }
}
