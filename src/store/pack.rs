//! The form in which a fragment travels. `docs/wire-form.md` has the layout, which released versions never change.

use std::sync::Arc;

use bytes::{Buf, Bytes};

use crate::attributes::Attributes;
use crate::content::{Encoding, Provenance};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::shape::Shape;
use crate::fragment::wire::{put_bytes, put_number, take_byte, take_bytes, take_number, take_text};
use crate::fragment::{Edit, Format, Fragment, Frame, Gaps, Identifier, Parts, Wrapper};

const MAGIC: &[u8] = b"\x89FRG";
const VERSION: u8 = 1;
/// Magic, version and total length.
const HEAD: usize = MAGIC.len() + 1 + size_of::<u64>();
const CHECKSUM: usize = size_of::<u32>();

const HAS_COUNT: u8 = 1;
const HAS_FRAME: u8 = 1 << 1;
const HAS_GAPS: u8 = 1 << 2;
const REPLACED: u8 = 1 << 3;
const SKIPPED: u8 = 1 << 4;

impl Fragment {
    /// Everything about the fragment as one checksummed message, which every later release can [`unpack`](Self::unpack).
    /// An edited or skipped fragment does not carry its old body.
    ///
    /// ```
    /// use fragmenta::{Delimiter, Fragment, merge};
    ///
    /// let parts = Delimiter::new(", ").split(&"a, b".into())?;
    /// let queue = parts.iter().map(|part| part.pack()).collect::<Result<Vec<_>, _>>()?;
    /// let arrived = queue.into_iter().map(Fragment::unpack).collect::<Result<Vec<_>, _>>()?;
    /// assert_eq!(merge(arrived)?.to_bytes(), "a, b");
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    ///
    /// # Errors
    /// If its source is a mapped file that has been truncated.
    pub fn pack(&self) -> Result<Bytes> {
        let parts = self.parts();
        let frame = parts.frame.as_deref();
        let gaps = frame.and_then(|frame| frame.gaps.as_ref());
        let flags = [
            (HAS_COUNT, parts.count.is_some()),
            (HAS_FRAME, frame.is_some()),
            (HAS_GAPS, gaps.is_some()),
            (REPLACED, matches!(self.edit(), Some(Edit::Replaced(_)))),
            (SKIPPED, self.is_skipped()),
        ];
        let mut out = Vec::with_capacity(256);
        out.extend_from_slice(MAGIC);
        out.push(VERSION);
        out.resize(HEAD, 0);
        out.push(flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum());
        put_bytes(&mut out, parts.identifier.as_bytes());
        put_number(&mut out, parts.index);
        if let Some(count) = parts.count {
            put_number(&mut out, count);
        }
        put_number(&mut out, parts.attributes.len() as u64);
        for (name, value) in parts.attributes.iter() {
            put_bytes(&mut out, name.as_bytes());
            put_bytes(&mut out, value.as_bytes());
        }
        if let Some(frame) = frame {
            put_bytes(&mut out, frame.format.name().as_bytes());
            out.push(match frame.encoding {
                Encoding::Unchanged => 0,
                Encoding::Utf16Le => 1,
                Encoding::Utf16Be => 2,
            });
            put_number(&mut out, frame.offset);
            frame.wrapper.write_wire(&mut out);
            if let Some(Gaps { before, after }) = gaps {
                put_bytes(&mut out, before);
                put_bytes(&mut out, after);
            }
            if let Some(Edit::Replaced(_)) = frame.edit {
                out.push(Shape::of(frame.format, &frame.wrapper, &parts.body).to_byte());
            }
        }
        out.reserve_exact(self.body().len() + CHECKSUM);
        out.extend_from_slice(self.body());
        let total = (out.len() + CHECKSUM) as u64;
        out[HEAD - size_of::<u64>()..HEAD].copy_from_slice(&total.to_le_bytes());
        out.extend_from_slice(&crc32fast::hash(&out).to_le_bytes());
        let gaps = gaps.into_iter().flat_map(|gaps| [&gaps.before[..], &gaps.after[..]]);
        crate::content::check_all_mapped(gaps.chain([self.body()])).map(|()| out.into())
    }

    /// The fragment that [`pack`](Self::pack) made this message of. Its bytes are not copied.
    ///
    /// # Errors
    /// If the message is cut off, changed, not a packed fragment, or from a later release.
    pub fn unpack(packed: impl Into<Bytes>) -> Result<Self> {
        let packed: Bytes = packed.into();
        let len = packed.len() as u64;
        if !MAGIC.starts_with(&packed[..packed.len().min(MAGIC.len())]) {
            return Err(Error::format(0, "this is not a packed fragment"));
        }
        if let Some(version) = packed.get(MAGIC.len()).filter(|&&version| version != VERSION) {
            let problem = format!("the packed fragment has version {version}, and this release reads {VERSION}");
            return Err(Error::new(ErrorKind::Unsupported, problem).with_hint("upgrade fragmenta"));
        }
        if packed.len() < HEAD + CHECKSUM {
            return Err(Error::format(len, "the packed fragment is cut off"));
        }
        let total = (&packed[MAGIC.len() + 1..]).get_u64_le();
        if total != len {
            let problem = if total > len { "is cut off" } else { "has bytes after its end" };
            return Err(Error::format(total.min(len), format!("the packed fragment of {total} bytes {problem}")));
        }
        let (checked, mut checksum) = packed.split_at(packed.len() - CHECKSUM);
        if crc32fast::hash(checked) != checksum.get_u32_le() {
            return Err(Error::new(ErrorKind::Format, "the packed fragment is damaged: its checksum does not match"));
        }
        let mut fields = packed.slice(HEAD..checked.len());
        let parts = read_parts(&mut fields);
        let stopped = (checked.len() - fields.len()) as u64;
        parts.map(Self::from).ok_or_else(|| Error::format(stopped, "the packed fragment has an invalid field"))
    }
}

fn read_parts(input: &mut Bytes) -> Option<Parts> {
    let flags = take_byte(input)?;
    let has = |flag: u8| flags & flag != 0;
    let framed = HAS_FRAME | HAS_GAPS | if has(REPLACED) { REPLACED } else { SKIPPED };
    if has(!(HAS_COUNT | if has(HAS_FRAME) { framed } else { 0 })) {
        return None;
    }
    let identifier = Identifier::Given(take_text(input)?.into());
    let index = take_number(input)?;
    let count = if has(HAS_COUNT) { Some(take_number(input)?) } else { None };
    let mut attributes = Attributes::new();
    for _ in 0..take_number(input)? {
        attributes.insert(take_text(input)?, take_text(input)?);
    }
    if !has(HAS_FRAME) {
        return Some(Parts {
            identifier,
            index,
            count,
            body: std::mem::take(input),
            attributes,
            frame: None,
            provenance: Provenance::default(),
        });
    }
    let format = Format::stored(&take_text(input)?);
    let encoding = *[Encoding::Unchanged, Encoding::Utf16Le, Encoding::Utf16Be].get(usize::from(take_byte(input)?))?;
    // No source is that long, and a body's end must have an offset too.
    let offset = take_number(input).filter(|&offset| i64::try_from(offset).is_ok())?;
    let wrapper = Arc::new(Wrapper::read_wire(input)?);
    let gaps = if has(HAS_GAPS) { Some(Gaps { before: take_bytes(input)?, after: take_bytes(input)? }) } else { None };
    let (body, edit) = if has(REPLACED) {
        (Shape::from_byte(take_byte(input)?)?.stand_in(), Some(Edit::Replaced(std::mem::take(input))))
    } else {
        (std::mem::take(input), has(SKIPPED).then_some(Edit::Skipped))
    };
    let frame = Frame { format, encoding, offset, wrapper, gaps, edit };
    Some(Parts {
        identifier,
        index,
        count,
        body,
        attributes,
        frame: Some(Box::new(frame)),
        provenance: Provenance::default(),
    })
}
