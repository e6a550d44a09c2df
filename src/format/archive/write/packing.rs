//! Prepares entries on all cores, and writes them in order in any format.

use std::collections::VecDeque;

use bytes::Bytes;

use super::deflate::{Deflated, Deflater};
use super::zip::ZipWriter;
use super::{ArchiveWriter, tar, zip};
use crate::content::Content;
use crate::error::Result;
use crate::format::archive::entry::{Entry, Kind};
use crate::format::archive::{ArchiveFormat, flowfile};
use crate::interrupt;
use crate::output::Sink;
use crate::threads::{thread_count, try_in_order};

/// The most entries that a thread takes at a time.
const JOB: usize = 16;
/// Fewer bytes are not worth a thread.
pub(super) const SMALL: u64 = 128 << 10;
/// A sink never holds back this many bytes, so whatever came before them has been written.
const HELD_BACK: usize = 1 << 20;

enum Output<'a> {
    /// Each entry is a head and its own bytes, which are not copied.
    Plain(&'a mut (dyn Sink + Send)),
    Zip(Box<ZipWriter<'a>>),
}

struct Prepared {
    entry: Entry,
    content: Content,
    head: Vec<u8>,
    deflated: Option<Deflated>,
}

pub(super) struct Packer<'a> {
    options: &'a ArchiveWriter,
    out: Output<'a>,
    /// The time of entries that have none.
    now: i64,
    /// The last contents, which the sink may not have read yet, and their size. A mapped file is checked after that.
    unchecked: VecDeque<Bytes>,
    unchecked_len: usize,
}

impl<'a> Packer<'a> {
    pub fn new(options: &'a ArchiveWriter, sink: &'a mut (dyn Sink + Send)) -> Self {
        let is_zip = options.format == ArchiveFormat::Zip;
        let out = if is_zip { Output::Zip(Box::new(ZipWriter::new(sink))) } else { Output::Plain(sink) };
        Self { options, out, now: jiff::Timestamp::now().as_second(), unchecked: VecDeque::new(), unchecked_len: 0 }
    }

    pub fn append_all(&mut self, entries: &[(Entry, Content)]) -> Result<()> {
        let bytes: u64 = entries.iter().map(|(_, content)| content.len() as u64).sum();
        let is_little_work = bytes < SMALL || matches!(self.out, Output::Plain(_));
        self.append(entries.len(), is_little_work, |position| Ok(Some(entries[position].clone())))
    }

    /// Writes what `load` gives for each of `0..len`.
    pub fn append(
        &mut self,
        len: usize,
        is_little_work: bool,
        load: impl Fn(usize) -> Result<Option<(Entry, Content)>> + Sync,
    ) -> Result<()> {
        let (options, now) = (self.options, self.now);
        let threads = if is_little_work { 1 } else { thread_count(options.threads) };
        let job_len = (len / (8 * threads)).clamp(1, JOB);
        let work = |job: usize, (deflater, done): &mut (Deflater, Vec<Prepared>)| {
            for position in job * job_len..len.min((job + 1) * job_len) {
                done.extend(load(position)?.map(|loaded| prepare(loaded, options, now, deflater)).transpose()?);
            }
            Ok(())
        };
        try_in_order(threads, len.div_ceil(job_len), work, |_, (_, done)| {
            interrupt::check()?;
            done.drain(..).try_for_each(|prepared| self.write(prepared))
        })
    }

    fn write(&mut self, prepared: Prepared) -> Result<()> {
        let bytes = prepared.content.bytes().clone();
        // A file that shrinks under its mapping can fail the write, and is then the better error.
        self.put(prepared).map_err(|error| crate::content::check_mapped(&bytes).err().unwrap_or(error))?;
        self.unchecked_len += bytes.len();
        self.unchecked.extend(Some(bytes).filter(|bytes| !bytes.is_empty()));
        while let Some(oldest) = self.unchecked.front().filter(|oldest| self.unchecked_len - oldest.len() > HELD_BACK) {
            crate::content::check_unchanged([&oldest[..]])?;
            self.unchecked_len -= oldest.len();
            self.unchecked.pop_front();
        }
        Ok(())
    }

    fn put(&mut self, Prepared { entry, content, head, deflated }: Prepared) -> Result<()> {
        let sink = match &mut self.out {
            Output::Zip(zip) => return zip.append(&entry, &content, deflated, self.options),
            Output::Plain(sink) => sink,
        };
        sink.put(head.into())?;
        put_content(*sink, &content)?;
        sink.put(Bytes::from_static(tail(self.options.format, content.len())))
    }

    /// Gives the contents that are still to check, once the sink has been flushed.
    pub fn finish(self) -> Result<VecDeque<Bytes>> {
        match self.out {
            Output::Zip(zip) => zip.finish()?,
            Output::Plain(sink) => {
                sink.put(Bytes::from_static(&tar::END[..most_fixed_bytes(self.options.format) as usize]))?
            }
        }
        Ok(self.unchecked)
    }
}

pub(super) fn put_content(sink: &mut dyn Sink, content: &Content) -> Result<()> {
    content.in_steps().try_for_each(|step| sink.put(step))
}

fn prepare(
    (mut entry, mut content): (Entry, Content),
    options: &ArchiveWriter,
    now: i64,
    deflater: &mut Deflater,
) -> Result<Prepared> {
    entry.modified.get_or_insert(now);
    let mut deflated = None;
    if options.format == ArchiveFormat::Zip {
        match &entry.kind {
            Kind::Symlink(target) => content = target.clone().into(),
            Kind::Folder if !entry.name.ends_with(b"/") => entry.name.push(b'/'),
            _ => {}
        }
        if !zip::is_stored(&entry, options) {
            deflated = deflater.if_small(&content, options.level);
        }
    }
    Ok(Prepared { head: head(options.format, &entry, content.len())?, entry, content, deflated })
}

/// What comes before an entry's `size` bytes. For a zip that is up to its writer.
fn head(format: ArchiveFormat, entry: &Entry, size: usize) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    let attributes = entry.packaged.clone().unwrap_or_default();
    match format {
        ArchiveFormat::Zip => {}
        ArchiveFormat::Tar => tar::tar_header(entry, size, &mut head)?,
        ArchiveFormat::FlowFileV2 => flowfile::write_header(&attributes, size, &mut head)?,
        ArchiveFormat::FlowFileV3 => {
            head.extend_from_slice(flowfile::V3_MAGIC);
            flowfile::write_header(&attributes, size, &mut head)?;
        }
        ArchiveFormat::FlowFileV1 => {
            let named = |name: &str| Entry { name: name.into(), modified: entry.modified, ..Entry::default() };
            let properties = flowfile::write_properties(&attributes)?;
            tar::tar_header(&named(flowfile::V1_ATTRIBUTES), properties.len(), &mut head)?;
            head.extend([properties.as_bytes(), tar::padding(properties.len())].concat());
            tar::tar_header(&named(flowfile::V1_CONTENT), size, &mut head)?;
        }
    }
    Ok(head)
}

fn tail(format: ArchiveFormat, size: usize) -> &'static [u8] {
    if matches!(format, ArchiveFormat::Tar | ArchiveFormat::FlowFileV1) { tar::padding(size) } else { &[] }
}

/// The most that an entry of `size` bytes adds to an archive. It is exact for all but zip.
pub(super) fn most_bytes(format: ArchiveFormat, entry: &Entry, size: usize) -> Result<u64> {
    if format == ArchiveFormat::Zip {
        return zip::most_bytes(entry, size);
    }
    Ok((head(format, entry, size)?.len() + size + tail(format, size).len()) as u64)
}

/// The most that an archive has besides its entries.
pub(super) fn most_fixed_bytes(format: ArchiveFormat) -> u64 {
    match format {
        ArchiveFormat::Zip => zip::MOST_FIXED_BYTES,
        ArchiveFormat::Tar | ArchiveFormat::FlowFileV1 => tar::END.len() as u64,
        ArchiveFormat::FlowFileV2 | ArchiveFormat::FlowFileV3 => 0,
    }
}
