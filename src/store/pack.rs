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
use crate::fragment::{
    Edit, Format, Fragment, Frame, GapSharing, Gaps, Identifier, Parts, SplitOptions, Wrapper, flags_of,
};

const PACKED: Envelope = Envelope { magic: b"\x89FRG", version: 2, name: "packed fragment" };

const HAS_COUNT: u8 = 1;
const HAS_FRAME: u8 = 1 << 1;
const HAS_GAPS: u8 = 1 << 2;
const REPLACED: u8 = 1 << 3;
const SKIPPED: u8 = 1 << 4;
/// Only version 2 has this flag.
const HAS_OPTIONS: u8 = 1 << 5;

impl Fragment {
    /// Everything about the fragment as one checksummed message, which every later release can [`unpack`](Self::unpack).
    /// An edited or skipped fragment does not carry its old body.
    ///
    /// Gaps can hold data that nobody selected. Unless the splitter was `restorable`, they are packed only if they are
    /// separators, such as white space, commas and brackets. A fragment that lacks them cannot be restored.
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
    /// If its source is a mapped file that has been truncated, or a body was given for the whole or the reverse.
    pub fn pack(&self) -> Result<Bytes> {
        let (rules, wrapper) = (self.format().rules(), self.wrapper());
        // What the wrapper holds travels anyway.
        let is_in_wrapper = |gap: &[u8]| wrapper.prefix.ends_with(gap) || wrapper.suffix.starts_with(gap);
        let is_harmless = |gap: &Bytes| is_in_wrapper(gap) || rules.is_separator(gap, wrapper);
        let may_travel = |gaps: &Gaps<Bytes>| {
            self.options().gaps == GapSharing::Anywhere || (is_harmless(&gaps.before) && is_harmless(&gaps.after))
        };
        self.pack_with(self.gaps().filter(may_travel).as_ref(), GapSharing::Anywhere)
    }

    /// [`pack`](Self::pack) with all the gaps, for a copy that stands for the fragment in memory, as a pickle does.
    /// What is unpacked from it remembers which gaps `pack` must leave out.
    #[doc(hidden)]
    pub fn pack_private(&self) -> Result<Bytes> {
        self.pack_with(self.gaps().as_ref(), self.options().gaps)
    }

    fn pack_with(&self, gaps: Option<&Gaps<Bytes>>, sharing: GapSharing) -> Result<Bytes> {
        self.check_edit()?;
        let parts = self.parts();
        let frame = parts.frame.as_deref();
        let has_options = self.options().flags.is_some() || sharing != GapSharing::Anywhere;
        let flags = [
            (HAS_COUNT, parts.count.is_some()),
            (HAS_FRAME, frame.is_some()),
            (HAS_GAPS, gaps.is_some()),
            (REPLACED, matches!(self.edit(), Some(Edit::Replaced(_)))),
            (SKIPPED, self.is_skipped()),
            (HAS_OPTIONS, has_options),
        ];
        let mut out = Envelope { version: if has_options { 2 } else { 1 }, ..PACKED }.start();
        out.push(flags_of(flags));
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
            if has_options {
                out.push(sharing as u8);
                put_bytes(&mut out, frame.options.flags.as_slice());
                put_bytes(&mut out, &frame.options.pattern);
            }
            if let Some(Gaps { before, after }) = gaps {
                put_bytes(&mut out, before);
                put_bytes(&mut out, after);
            }
            if let Some(Edit::Replaced(_)) = frame.edit {
                out.push(self.shape().to_byte());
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
    let framed = HAS_FRAME | HAS_GAPS | HAS_OPTIONS | if has(REPLACED) { REPLACED } else { SKIPPED };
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
    let options = if has(HAS_OPTIONS) { read_options(input)? } else { SplitOptions::NONE };
    let gaps = if has(HAS_GAPS) { Some(Gaps { before: take_bytes(input)?, after: take_bytes(input)? }) } else { None };
    let (body, edit, lost_body) = if has(REPLACED) {
        let shape = Shape::from_byte(take_byte(input)?)?;
        (Bytes::new(), Some(Edit::Replaced(std::mem::take(input))), Some(shape))
    } else {
        (std::mem::take(input), has(SKIPPED).then_some(Edit::Skipped), has(SKIPPED).then(Shape::default))
    };
    let frame = Frame { format, encoding, options, offset, wrapper, gaps, edit, lost_body, mistake: None };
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

fn read_options(input: &mut Bytes) -> Option<SplitOptions> {
    let gaps = *GapSharing::ALL.get(usize::from(take_byte(input)?))?;
    let flags = take_bytes(input).filter(|flags| flags.len() < 2)?.first().copied();
    Some(SplitOptions { gaps, flags, pattern: take_bytes(input)? })
}
