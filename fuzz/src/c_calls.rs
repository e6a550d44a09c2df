//! Any sequence of C calls, with NULL for any handle and with handles freed in any order, panics nowhere, reads no
//! buffer after its release, and releases each buffer once.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::{ptr, slice};

use fragmenta_ffi::*;

use crate::samples::{CSV, JSON, JSON_LINES, XML};

const KINDS: [&CStr; 8] = [c"json", c"xml", c"csv", c"lines", c"delimiter", c"segments", c"archive", c"other"];
const NAMES: [&CStr; 16] = [
    c"batch",
    c"path",
    c"element",
    c"sequence",
    c"size",
    c"max_size",
    c"restorable",
    c"envelope",
    c"header_lines",
    c"header",
    c"demarcator",
    c"max_bins",
    c"max_bytes",
    c"max_entries",
    c"timeout",
    c"fragment.index",
];
const VALUES: [&str; 10] = ["2", "$.a", "e", ",", "true", "0", "40", "", "18446744073709551615", "1e300"];

/// The buffers that the library has not released.
static LENT: AtomicIsize = AtomicIsize::new(0);
/// What a released buffer is filled with. No lent buffer has it.
const RELEASED: u8 = 0xDD;

/// A call is four bytes: what to call, and three arguments.
pub fn seeds() -> Vec<Vec<u8>> {
    let calls_on = |kind: u8| {
        let start = [[0, kind, 0, 0], [1, kind, 0, 0], [2, 0, 0, 0], [3, 0, 0, 0], [3, 0, 1, 0]];
        start.into_iter().chain((4..CALLS).map(|call| [call, 0, 0, 0])).flatten().collect()
    };
    (0..4).map(calls_on).collect()
}

pub fn check(data: &[u8]) {
    let (mut buffers, mut handles) = (Vec::new(), Handles::default());
    let mut lend = |bytes: &[u8]| {
        let bytes = bytes.iter().copied().filter(|&byte| byte != RELEASED).collect::<Vec<_>>();
        let (data, len) = (bytes.as_ptr(), bytes.len());
        let owner = Box::into_raw(Box::new(bytes));
        buffers.push(owner);
        LENT.fetch_add(1, Relaxed);
        // SAFETY: the bytes stay as they are until `release`.
        unsafe { fragmenta_borrow(data.cast(), len, owner.cast(), Some(release)) }
    };
    for &call in data.as_chunks().0.iter().take(100) {
        handles.call(call, &mut lend);
    }
    drop(handles);
    assert_eq!(LENT.load(Relaxed), 0);
    // SAFETY: each came from `Box::into_raw`, and the library has let go of it.
    buffers.into_iter().for_each(|owner| drop(unsafe { Box::from_raw(owner) }));
}

extern "C" fn release(owner: *mut c_void) {
    // SAFETY: `check` keeps the vector, and the library no longer reads it.
    unsafe { &mut *owner.cast::<Vec<u8>>() }.fill(RELEASED);
    LENT.fetch_sub(1, Relaxed);
}

/// The result of a call, if it succeeds.
fn result<T>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> Status) -> Option<T> {
    let mut out = MaybeUninit::uninit();
    // SAFETY: a call that succeeds writes its result.
    succeeded(call(Some(&mut out))).then(|| unsafe { out.assume_init() })
}

fn succeeded(status: Status) -> bool {
    assert_ne!(status, Status::FRAGMENTA_INTERNAL);
    if status != Status::FRAGMENTA_OK {
        // SAFETY: after a failure there is an error, with its text.
        let error = unsafe { &*fragmenta_last_error() };
        assert!(error.status == status && !unsafe { CStr::from_ptr(error.text) }.is_empty());
    }
    status == Status::FRAGMENTA_OK
}

fn read(bytes: Bytes) -> Vec<u8> {
    // SAFETY: the handle that gave the bytes is alive.
    if bytes.len == 0 { Vec::new() } else { unsafe { slice::from_raw_parts(bytes.data.cast(), bytes.len) }.to_vec() }
}

/// Handles of one type. A number picks one, counting from the newest, or NULL.
struct Pool<T>(Vec<Box<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Pool<T> {
    fn place(&self, number: u8) -> Option<usize> {
        self.0.len().checked_sub(usize::from(number) % (self.0.len() + 1) + 1)
    }

    fn get(&self, number: u8) -> Option<&T> {
        self.place(number).map(|place| &*self.0[place])
    }

    fn get_mut(&mut self, number: u8) -> Option<&mut T> {
        self.place(number).map(|place| &mut *self.0[place])
    }

    fn take(&mut self, number: u8) -> Option<Box<T>> {
        self.place(number).map(|place| self.0.remove(place))
    }
}

#[derive(Default)]
struct Handles {
    contents: Pool<Content>,
    splitters: Pool<Splitter>,
    lists: Pool<Fragments>,
    fragments: Pool<Fragment>,
    sources: Pool<Source>,
    streams: Pool<Stream>,
    feeders: Pool<Feeder>,
    mergers: Pool<Merger>,
    merged: Pool<Merged>,
}

const CALLS: u8 = 37;

impl Handles {
    fn call(&mut self, [call, a, b, c]: [u8; 4], lend: &mut impl FnMut(&[u8]) -> Buffer) {
        let sample = [JSON, XML, CSV, JSON_LINES, "", "[1,", "<e/>", "2"][usize::from(a) % 8].as_bytes();
        let value = VALUES[usize::from(c) % VALUES.len()];
        let name = NAMES.get(usize::from(b).wrapping_sub(1)).map_or(ptr::null(), |name| name.as_ptr());
        let end = Pair { name: ptr::null(), value: ptr::null(), len: 0 };
        let list = [Pair { name, value: value.as_ptr().cast(), len: value.len() }, end];
        // SAFETY: `Pairs` is a pointer to a list that ends at a pair with no name.
        let options = unsafe { std::mem::transmute::<*const Pair, Pairs>(list.as_ptr()) };
        let text = Text::from(KINDS.get(usize::from(a) % 9).copied());
        let number = |byte: u8| if byte < 250 { u64::from(byte % 8) } else { u64::MAX - u64::from(255 - byte) };
        let (fragment, list) = (self.fragments.get(a), self.lists.get(a));

        // Keeps the handle that a call gives, if any.
        macro_rules! keep {
            ($pool:ident, $function:ident($($argument:expr),*)) => {{
                let made: Option<Box<_>> = result(|out| $function($($argument,)* out)).and_then(Into::into);
                self.$pool.0.extend(made);
            }};
        }
        match call % CALLS {
            0 => keep!(contents, fragmenta_content_new(lend(sample), None)),
            1 => keep!(splitters, fragmenta_splitter_new(text, options)),
            2 => keep!(lists, fragmenta_split(self.splitters.get(a), self.contents.get(b))),
            3 => keep!(fragments, fragmenta_fragments_get(list, number(b) as usize)),
            4 => keep!(merged, fragmenta_merge(list, options)),
            5 => keep!(merged, fragmenta_join(list, options)),
            6 => keep!(lists, fragmenta_fragments_slice(list, number(b) as usize, number(c) as usize)),
            7 => keep!(lists, fragmenta_merged_fragments(self.merged.get(a))),
            8 => keep!(contents, fragmenta_merged_to_content(self.merged.get(a))),
            9 => keep!(fragments, fragmenta_fragment_new(lend(sample), text, number(b), number(c))),
            10 => keep!(fragments, fragmenta_fragment_replace(self.fragments.get(b), lend(sample))),
            11 => keep!(fragments, fragmenta_fragment_skip(fragment)),
            12 => keep!(fragments, fragmenta_fragment_with_attributes(fragment, options)),
            13 => keep!(contents, fragmenta_fragment_to_content(fragment)),
            14 => keep!(contents, fragmenta_fragment_text(fragment)),
            15 => {
                let Some(packed) = result(|out| fragmenta_fragment_pack(fragment, out)) else { return };
                let bytes = fragmenta_content_bytes(Some(&packed));
                // SAFETY: `packed` keeps the bytes for the call.
                keep!(fragments, fragmenta_fragment_unpack(unsafe { fragmenta_copy(bytes.data.cast(), bytes.len) }));
            }
            16 => {
                let each = [a, b, c].map(|number| self.fragments.get(number));
                // SAFETY: the array has this many.
                let made = result(|out| unsafe { fragmenta_fragments_new(each.as_ptr(), usize::from(c) % 4, out) });
                self.lists.0.extend(made);
            }
            17 => keep!(sources, fragmenta_source_from_content(self.contents.get(a))),
            18 => keep!(streams, fragmenta_stream_new(self.splitters.get(a), self.sources.get_mut(b))),
            19 => keep!(lists, fragmenta_stream_next(self.streams.get_mut(a))),
            20 => keep!(streams, fragmenta_stream_from_fragments(list)),
            21 => keep!(feeders, fragmenta_feeder_new(self.splitters.get(a), None)),
            22 => {
                let bytes = &sample[usize::from(c).min(sample.len())..];
                // SAFETY: the pointer and the length are those of a slice.
                succeeded(unsafe {
                    fragmenta_feeder_feed(self.feeders.get_mut(b), bytes.as_ptr().cast(), bytes.len())
                });
            }
            23 => _ = succeeded(fragmenta_feeder_finish(self.feeders.get_mut(a))),
            24 => keep!(lists, fragmenta_feeder_next(self.feeders.get_mut(a))),
            25 => keep!(mergers, fragmenta_bin_packer_new(options, None, ptr::null_mut(), None)),
            26 => keep!(mergers, fragmenta_document_merger_new(options, None, ptr::null_mut(), None)),
            27 => keep!(mergers, fragmenta_defragmenter_new(options)),
            28 => self.look_into(result(|out| fragmenta_merger_push(self.mergers.get(b), fragment, out))),
            29 => self.look_into(result(|out| fragmenta_merger_push_many(self.mergers.get(b), list, out))),
            30 => self.look_into(result(|out| fragmenta_merger_missing(self.mergers.get(b), text, out))),
            31 => self.look_into(result(|out| fragmenta_merger_expire(self.mergers.get(a), number(b) as u32, out))),
            32 => self.look_into(result(|out| fragmenta_merger_evict(self.mergers.get(a), out))),
            33 => self.look_into(result(|out| fragmenta_merger_drain(self.mergers.get(a), out))),
            34 => {
                let Some(info) = result(|out| fragmenta_fragment_describe(fragment, out)) else { return };
                let whole = info.slices.map(read).concat();
                assert!(whole.len() == info.len && !whole.contains(&RELEASED));
            }
            35 => assert!(!read(fragmenta_content_bytes(self.contents.get(a))).contains(&RELEASED)),
            _ => self.free(a, b),
        }
    }

    /// Keeps the fragments that a merger hands back, and frees its answers.
    fn look_into(&mut self, first: Option<*mut Outcome>) {
        let Some(first) = first else { return };
        // SAFETY: the list is the library's own, with all that it points to, and is freed last.
        unsafe {
            for outcome in std::iter::successors(first.as_ref(), |outcome| outcome.next.as_ref()) {
                self.contents.0.extend(result(|out| fragmenta_merged_to_content(outcome.merged.as_ref(), out)));
                self.fragments.0.extend(result(|out| fragmenta_fragments_get(outcome.fragments.as_ref(), 0, out)));
                self.merged.0.extend(result(|out| fragmenta_outcome_join(outcome, out)));
            }
            fragmenta_outcome_free(first);
        }
    }

    fn free(&mut self, kind: u8, number: u8) {
        match kind % 9 {
            0 => fragmenta_content_free(self.contents.take(number)),
            1 => fragmenta_splitter_free(self.splitters.take(number)),
            2 => fragmenta_fragments_free(self.lists.take(number)),
            3 => fragmenta_fragment_free(self.fragments.take(number)),
            4 => fragmenta_source_free(self.sources.take(number)),
            5 => fragmenta_stream_free(self.streams.take(number)),
            6 => fragmenta_feeder_free(self.feeders.take(number)),
            7 => fragmenta_merger_free(self.mergers.take(number)),
            _ => fragmenta_merged_free(self.merged.take(number)),
        }
    }
}
