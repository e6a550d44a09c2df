//! One fragment.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use fragmenta::AttributeFile;

use crate::error::{Result, Status, free, give, guard, make, need};
use crate::{Buffer, Bytes, Content, FRAGMENTA_UNKNOWN, OwnedPairs, Pairs, Text, WriteFn, errno};

/// The number of slices that make a whole fragment: its body and its wrapper, in order. Some may be empty.
pub const FRAGMENTA_SLICES: usize = 5;

/// One item or a batch of items, with its place in a set.
#[derive(Clone)]
pub struct Fragment(pub(crate) fragmenta::Fragment);

fn inner(fragment: Option<&Fragment>) -> Result<&fragmenta::Fragment> {
    Ok(&need(fragment, "fragment")?.0)
}

/// What a fragment is. The bytes live as long as the fragment.
#[repr(C)]
pub struct FragmentInfo {
    /// What the fragments of one set have in common.
    pub identifier: Bytes,
    /// The place in the set, from 0.
    pub index: u64,
    /// The size of the set, or `FRAGMENTA_UNKNOWN`.
    pub count: u64,
    /// The body's offset in the source, after decoding.
    pub offset: u64,
    /// The fragment's one range of the source or, after an edit, its new bytes.
    pub body: Bytes,
    /// The whole fragment.
    pub slices: [Bytes; FRAGMENTA_SLICES],
    /// The length of the whole fragment.
    pub len: usize,
    /// The kind of split that it comes from, such as `json`.
    pub format: Bytes,
    /// Whether `fragmenta_fragment_skip` made it.
    pub is_skipped: bool,
}

/// A fragment made by hand. `count` may be `FRAGMENTA_UNKNOWN` in all but one of a set.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_new(
    body: Buffer,
    identifier: Text,
    index: u64,
    count: u64,
    out: Option<&mut MaybeUninit<Box<Fragment>>>,
) -> Status {
    make(out, || {
        let fragment = fragmenta::Fragment::new(body.keep()?, identifier.text("identifier")?, index);
        Ok(Fragment(if count == FRAGMENTA_UNKNOWN { fragment } else { fragment.with_count(count) }))
    })
}

/// A fragment that `fragment.identifier`, `fragment.index` and perhaps `fragment.count` describe. `first_index` is 1
/// for those of NiFi's splitters that count from 1, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_from_attributes(
    body: Buffer,
    attributes: Pairs,
    first_index: u64,
    out: Option<&mut MaybeUninit<Box<Fragment>>>,
) -> Status {
    make(out, || {
        Ok(Fragment(fragmenta::Fragment::from_attributes(body.keep()?, attributes.attributes()?, first_index)?))
    })
}

/// Another handle to the same fragment. No bytes are copied.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_clone(
    fragment: Option<&Fragment>,
    out: Option<&mut MaybeUninit<Box<Fragment>>>,
) -> Status {
    make(out, || need(fragment, "fragment").cloned())
}

/// The fragment's place and bytes.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_describe(
    fragment: Option<&Fragment>,
    out: Option<&mut MaybeUninit<FragmentInfo>>,
) -> Status {
    give(out, || {
        let fragment = inner(fragment)?;
        Ok(FragmentInfo {
            identifier: fragment.identifier().as_bytes().into(),
            index: fragment.index(),
            count: fragment.count().unwrap_or(FRAGMENTA_UNKNOWN),
            offset: fragment.offset(),
            body: fragment.body().into(),
            slices: fragment.slices().map(Bytes::from),
            len: fragment.len(),
            format: fragment.format().name().as_bytes().into(),
            is_skipped: fragment.is_skipped(),
        })
    })
}

/// The inherited attributes and the fragment's own, in order of name.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_attributes(
    fragment: Option<&Fragment>,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || Ok(inner(fragment)?.attributes().iter().collect()))
}

/// The fragment with these attributes set. Identifier, index and count are not changed this way.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_with_attributes(
    fragment: Option<&Fragment>,
    attributes: Pairs,
    out: Option<&mut MaybeUninit<Box<Fragment>>>,
) -> Status {
    make(out, || Ok(Fragment(inner(fragment)?.clone().with_attributes(attributes.attributes()?.iter()))))
}

/// The whole fragment in one piece, which can be split further and passes its attributes on. It is copied only if it
/// has a wrapper.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_to_content(
    fragment: Option<&Fragment>,
    out: Option<&mut MaybeUninit<Box<Content>>>,
) -> Status {
    make(out, || Ok(Content(inner(fragment)?.to_content())))
}

/// A copy of the whole fragment, which must be UTF-8. A JSON string gives its value, without quotes or escapes.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_text(
    fragment: Option<&Fragment>,
    out: Option<&mut MaybeUninit<Box<Content>>>,
) -> Status {
    make(out, || Ok(Content(inner(fragment)?.text()?.into_owned().into())))
}

/// The fragment with other bytes, given whole: with the wrapper, if it has one. Merging puts them in its place.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_replace(
    fragment: Option<&Fragment>,
    bytes: Buffer,
    out: Option<&mut MaybeUninit<Box<Fragment>>>,
) -> Status {
    make(out, || checked(inner(fragment)?.replace(bytes.keep()?)))
}

/// The fragment with another body, in the same wrapper.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_replace_body(
    fragment: Option<&Fragment>,
    body: Buffer,
    out: Option<&mut MaybeUninit<Box<Fragment>>>,
) -> Status {
    make(out, || checked(inner(fragment)?.replace_body(body.keep()?)))
}

fn checked(edited: fragmenta::Fragment) -> Result<Fragment> {
    edited.check_edit()?;
    Ok(Fragment(edited))
}

/// The fragment as one that counts as arrived and adds nothing. A restored document stays valid without it.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_skip(
    fragment: Option<&Fragment>,
    out: Option<&mut MaybeUninit<Box<Fragment>>>,
) -> Status {
    make(out, || Ok(Fragment(inner(fragment)?.skip())))
}

/// Everything about the fragment as one checksummed message, which every later release can unpack.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_pack(
    fragment: Option<&Fragment>,
    out: Option<&mut MaybeUninit<Box<Content>>>,
) -> Status {
    make(out, || Ok(Content(inner(fragment)?.pack()?.into())))
}

/// Packs the fragment as one or more messages of at most `limit` bytes, and calls `send` once with each, before it
/// returns. A defragmenter takes what each of them unpacks to.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_pack_within(
    fragment: Option<&Fragment>,
    limit: usize,
    send: WriteFn,
    context: *mut c_void,
) -> Status {
    guard(|| {
        let send = need(send, "send")?;
        for message in inner(fragment)?.pack_within(limit)? {
            errno(send(context, message.as_ptr().cast(), message.len())).map_err(fragmenta::Error::from)?;
        }
        Ok(())
    })
}

/// A copy that shares no memory with the source, so that holding it does not keep a large buffer alive.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_detach(
    fragment: Option<&Fragment>,
    out: Option<&mut MaybeUninit<Box<Fragment>>>,
) -> Status {
    make(out, || Ok(Fragment(inner(fragment)?.detach()?)))
}

/// The fragment that `fragmenta_fragment_pack` made this message of.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_unpack(packed: Buffer, out: Option<&mut MaybeUninit<Box<Fragment>>>) -> Status {
    make(out, || Ok(Fragment(fragmenta::Fragment::unpack(packed.keep()?)?)))
}

/// Frees a fragment.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragment_free(fragment: Option<Box<Fragment>>) {
    free(fragment);
}

/// One attribute, `name`, with the text of a file: for a label or for `fragmenta_fragment_with_attributes`. The option
/// is `max_size`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_attribute_file(
    name: Text,
    path: Text,
    options: Pairs,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || read(AttributeFile::new(name.text("name")?, path.path("path")?), options, Pairs::default()))
}

/// As `fragmenta_attribute_file`, for the file whose path in `folder` is the value of `attribute` among `attributes`. A
/// path that leads out of the folder is refused.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_attribute_file_named_by(
    name: Text,
    attribute: Text,
    attributes: Pairs,
    folder: Text,
    options: Pairs,
    out: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    give(out, || {
        let file = AttributeFile::named_by(name.text("name")?, attribute.text("attribute")?, folder.path("folder")?);
        read(file, options, attributes)
    })
}

fn read(file: AttributeFile, options: Pairs, attributes: Pairs) -> Result<OwnedPairs> {
    let file = options.set(file)?;
    Ok([(file.name(), file.read(&attributes.attributes()?)?)].into_iter().collect())
}
