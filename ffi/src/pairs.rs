//! Lists of names and values: options and attributes on the way in, attributes and summaries on the way out.

use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{iter, ptr};

use fragmenta::Attributes;
use fragmenta::settings::Settings;

use crate::error::{Result, Status, give, guard, misuse};
use crate::{Text, array, c_string, utf8};

/// An option, an attribute or a line of a summary.
#[repr(C)]
pub struct Pair {
    /// Ends in a NUL. It is NULL in the pair that ends a list.
    pub name: *const c_char,
    /// The value's bytes. Those that the library gives have a NUL after them too.
    pub value: *const c_char,
    /// The number of bytes in the value.
    pub len: usize,
}

/// A list that ends at a pair with no name. NULL is the empty list.
#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct Pairs<'a>(*const Pair, PhantomData<&'a Pair>);

impl<'a> Pairs<'a> {
    fn iter(self) -> impl Iterator<Item = (&'a CStr, &'a Pair)> {
        let mut next = self.0;
        iter::from_fn(move || {
            // SAFETY: by the header's rules the list goes on up to a pair with no name, which is never passed.
            let pair = unsafe { next.as_ref() }.filter(|pair| !pair.name.is_null())?;
            next = next.wrapping_add(1);
            // SAFETY: by the same rules a name ends in a NUL.
            Some((unsafe { CStr::from_ptr(pair.name) }, pair))
        })
    }

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn each(self, mut take: impl FnMut(&'a str, &'a [u8]) -> Result<()>) -> Result<()> {
        self.iter().try_for_each(|(name, pair)| {
            let name = utf8(name.to_bytes(), "a pair's name")?;
            // SAFETY: by the header's rules a value has `len` bytes, and outlives the call.
            take(name, unsafe { array(pair.value.cast(), pair.len, name) }?)
        })
    }

    /// `settings`, with each of these options set.
    pub(crate) fn set<T: Settings>(self, mut settings: T) -> Result<T> {
        self.each(|name, value| Ok(settings.set(name, value)?))?;
        Ok(settings)
    }

    pub(crate) fn attributes(self) -> Result<Attributes> {
        let mut attributes = Attributes::new();
        self.each(|name, value| utf8(value, name).map(|value| attributes.insert(name, value)))?;
        Ok(attributes)
    }
}

/// A list that the library made. It serves as `fragmenta_pairs` too, and must not be changed.
#[repr(transparent)]
pub struct OwnedPairs(*mut Pair);

impl OwnedPairs {
    /// The list as an argument.
    pub fn as_pairs(&self) -> Pairs<'_> {
        Pairs(self.0, PhantomData)
    }
}

impl<N: AsRef<str>, V: AsRef<[u8]>> FromIterator<(N, V)> for OwnedPairs {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter().map(|(name, value)| Pair {
            name: c_string(name.as_ref()).into_raw(),
            value: Box::into_raw([value.as_ref(), b"\0"].concat().into_boxed_slice()).cast(),
            len: value.as_ref().len(),
        });
        let end = Pair { name: ptr::null(), value: ptr::null(), len: 0 };
        Self(Box::into_raw(pairs.chain([end]).collect::<Box<[Pair]>>()).cast())
    }
}

impl Drop for OwnedPairs {
    fn drop(&mut self) {
        if self.0.is_null() {
            return;
        }
        let len = self.as_pairs().iter().count();
        // SAFETY: `from_iter` made each of these from a box of this length, and nobody has changed them.
        unsafe {
            for pair in &Box::from_raw(ptr::slice_from_raw_parts_mut(self.0, len + 1))[..len] {
                drop(CString::from_raw(pair.name.cast_mut()));
                drop(Box::from_raw(ptr::slice_from_raw_parts_mut(pair.value.cast_mut(), pair.len + 1)));
            }
        }
    }
}

/// The first value of `name` in a list, or NULL. It lives as long as the list.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_pairs_get(pairs: Pairs, name: Text) -> *const c_char {
    let found = name.bytes("name").ok().and_then(|name| pairs.iter().find(|(known, _)| known.to_bytes() == name));
    found.map_or(ptr::null(), |(_, pair)| pair.value)
}

/// The count, size or position with this name in a summary or in attributes, such as `fragments` or `fragment.index`.
/// It is `FRAGMENTA_MISUSE` if the list has no such number.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_pairs_number(pairs: Pairs, name: Text, out: Option<&mut MaybeUninit<u64>>) -> Status {
    give(out, || {
        let (name, mut number) = (name.text("name")?, None);
        pairs.each(|known, value| {
            if known == name && number.is_none() {
                number = str::from_utf8(value).ok().and_then(|digits| digits.parse().ok());
            }
            Ok(())
        })?;
        number.ok_or_else(|| misuse(format!("the list has no number named {name}")))
    })
}

/// Frees a list that the library made.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_pairs_free(pairs: OwnedPairs) {
    crate::error::free(pairs);
}

/// What a call did, on its way to becoming pairs.
#[derive(Default)]
pub(crate) struct Summary(Vec<(String, Vec<u8>)>);

impl Summary {
    pub fn bytes(mut self, name: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        self.0.push((name.into(), value.into()));
        self
    }

    pub fn one(self, name: &str, value: impl Display) -> Self {
        self.bytes(name, value.to_string())
    }

    pub fn each(self, name: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        values.into_iter().fold(self, |summary, value| summary.one(name, value))
    }
}

impl From<Summary> for OwnedPairs {
    fn from(summary: Summary) -> Self {
        summary.0.into_iter().collect()
    }
}

/// [`guard`], for work with a summary that the caller may not want.
pub(crate) fn summarize(out: Option<&mut MaybeUninit<OwnedPairs>>, work: impl FnOnce() -> Result<Summary>) -> Status {
    guard(|| {
        let summary = work()?;
        if let Some(out) = out {
            out.write(summary.into());
        }
        Ok(())
    })
}
