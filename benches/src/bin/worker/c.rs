//! Hands a job to `actions.c`, which does it through the C interface.

use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::{ptr, slice};

use fragmenta_ffi as _;

use crate::{Job, Options, counted, ends, files, merged, serve, sized};

/// `fragmenta_pair`.
#[repr(C)]
struct Pair(*const c_char, *const c_char, usize);

/// As in `actions.c`.
#[repr(C)]
struct CJob {
    kind: *const c_char,
    settings: *const Pair,
    action: *const c_char,
    options: *const Pair,
    source: *const c_char,
    output: *const c_char,
    parts: *const *const c_char,
    parts_len: usize,
    data: *const u8,
    len: usize,
}

/// As in `actions.c`.
#[repr(C)]
struct Done {
    number: usize,
    fragments: *mut c_void,
    content: *mut c_void,
}

/// What a `Done` holds.
#[repr(C)]
struct View {
    offsets: *const u64,
    lengths: *const u64,
    data: *const u8,
    len: usize,
}

unsafe extern "C" {
    fn prepare(job: &'static CJob) -> extern "C" fn() -> Done;
    fn view(done: &Done) -> View;
    fn release(done: &mut Done);
}

impl Drop for Done {
    fn drop(&mut self) {
        // SAFETY: only an action makes one, and it owns its handles.
        unsafe { release(self) }
    }
}

fn text(text: impl AsRef<Path>) -> *const c_char {
    CString::new(text.as_ref().as_os_str().as_encoded_bytes()).unwrap().into_raw()
}

fn pairs(options: &Options) -> *const Pair {
    let pairs = options.iter().map(|(name, value)| Pair(text(name), text(value), value.len()));
    pairs.chain([Pair(ptr::null(), ptr::null(), 0)]).collect::<Vec<_>>().leak().as_ptr()
}

fn answer(action: &str, done: &Done) -> String {
    // SAFETY: a view's arrays have `len` elements, and live as long as `done`.
    unsafe {
        let View { offsets, lengths, data, len } = view(done);
        match action {
            "split" => ends((0..len).map(|at| *offsets.add(at) + *lengths.add(at))),
            "restore" | "edit" | "defragment" | "checkpoint" | "inspect" => merged(slice::from_raw_parts(data, len)),
            "iterate" | "bin" | "pack" | "documents" => sized(done.number),
            "stream" | "read" | "feed" | "plan" | "planning" | "records" => counted(done.number),
            _ => String::new(),
        }
    }
}

pub fn run(job: &Job) {
    let parts = if job.source.is_dir() { files::parts(&job.source) } else { Vec::new() };
    let bytes = if job.source.is_file() { job.bytes() } else { &[] };
    let given = CJob {
        kind: text(&job.kind),
        settings: pairs(&job.settings),
        action: text(&job.action),
        options: pairs(&job.options),
        source: text(&job.source),
        output: text(&job.output),
        parts: parts.iter().map(text).collect::<Vec<_>>().leak().as_ptr(),
        parts_len: parts.len(),
        data: bytes.as_ptr(),
        len: bytes.len(),
    };
    // SAFETY: all that the job points to has been leaked.
    let work = unsafe { prepare(Box::leak(Box::new(given))) };
    serve(|| work(), |done| answer(&job.action, &done));
}
