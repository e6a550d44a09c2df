//! The form in which a fragment travels. `docs/wire-form.md` has the layout, which released versions never change.

use std::sync::Arc;

use bytes::Bytes;

use super::envelope::{CHECKSUM_LEN, Envelope};
use super::pieces::PIECE;
use crate::attributes::Attributes;
use crate::content::{Encoding, Provenance};
use crate::error::Result;
use crate::fragment::shape::Shape;
use crate::fragment::wire::{put_bytes, put_number, take_byte, take_bytes, take_number, take_text};
use crate::fragment::{Edit, Format, Fragment, Frame, Gaps, Identifier, Parts, Wrapper};

const PACKED: Envelope = Envelope { magic: b"\x89FRG", version: 1, name: "packed fragment" };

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
        let mut out = PACKED.start();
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
        out.reserve_exact(self.body().len() + CHECKSUM_LEN);
        out.extend_from_slice(self.body());
        let gaps = gaps.into_iter().flat_map(|gaps| [&gaps.before[..], &gaps.after[..]]);
        crate::content::check_all_mapped(gaps.chain([self.body()])).map(|()| PACKED.finish(out))
    }

    /// The fragment that [`pack`](Self::pack) made this message of. Its bytes are not copied.
    ///
    /// # Errors
    /// If the message is cut off, changed, not a packed fragment, or from a later release.
    pub fn unpack(packed: impl Into<Bytes>) -> Result<Self> {
        PACKED.read(&packed.into(), read_parts).map(Self::from)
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
    let name = take_text(input)?;
    let format = if name == PIECE.name() { PIECE } else { Format::stored(&name) };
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
