//! The C interface beside the Rust call. Its functions are called as from the static library.

use std::ffi::CStr;
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ptr;

use fragmenta::{Bytes, Content, Fragments, Json, Lines};
use fragmenta_benches::{Race, input, is_picked};
use fragmenta_ffi as c;

fn made<T>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> c::Status) -> T {
    let mut out = MaybeUninit::uninit();
    assert_eq!(call(Some(&mut out)), c::Status::FRAGMENTA_OK);
    // SAFETY: a call that succeeds writes its result.
    unsafe { out.assume_init() }
}

/// Each side makes content of the caller's bytes, splits it, counts the fragments and frees both.
fn race(kind: &CStr, name: &str, bytes: &'static [u8], split: impl Fn(&Content) -> Fragments) {
    let repeats = (20_000_000 / bytes.len()).max(1);
    let splitter = made(|out| c::fragmenta_splitter_new(Some(kind).into(), c::Pairs::default(), out));
    let from_rust = || split(&Bytes::from_static(black_box(bytes)).into()).len();
    let from_c = || {
        // SAFETY: the bytes are static.
        let buffer =
            unsafe { c::fragmenta_borrow(black_box(bytes).as_ptr().cast(), bytes.len(), ptr::null_mut(), None) };
        let content = made(|out| c::fragmenta_content_new(buffer, None, out));
        let fragments = made(|out| c::fragmenta_split(Some(&splitter), Some(&content), out));
        let len = c::fragmenta_fragments_len(Some(&fragments));
        c::fragmenta_fragments_free(Some(fragments));
        c::fragmenta_content_free(Some(content));
        len
    };
    Race::new("from C", name, bytes.len() * repeats)
        .peer("Rust", || (0..repeats).map(|_| from_rust() as u64).sum(), |count| count)
        .ours("C", || (0..repeats).map(|_| from_c() as u64).sum(), |count| count)
        .run();
}

fn main() {
    let (json, lines) = (Json::new(), Lines::new());
    let item = r#"{"id":12345,"name":"Ada Lovelace","tags":["a","b"],"total":19.95}"#;
    let small = format!("{:<200}", format!("[{item},{item},{item}]"));
    race(c"json", "200 bytes of JSON", small.leak().as_bytes(), |content| json.split(content).unwrap());
    let small = "2024-05-01 12:00:00 INFO a request was served ok.\n".repeat(4);
    race(c"lines", "200 bytes of lines", small.leak().as_bytes(), |content| lines.split(content).unwrap());
    if is_picked("from C", "log") {
        race(c"lines", "log", std::fs::read(input("log")).unwrap().leak(), |content| lines.split(content).unwrap());
    }
}
