//! Small messages are split without allocating. This is a program of its own, since it replaces the allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use fragmenta::{Csv, Delimiter, Error, ErrorKind, Json, Keep, Lines, Newline, Segments, Splitter, Xml};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counted;

// SAFETY: every call is passed on to the system's allocator, whose contract is the same.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: see above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counted = Counted;

fn allocations(work: impl Fn() -> usize) -> (usize, usize) {
    work();
    let before = ALLOCATIONS.get();
    (work(), ALLOCATIONS.get() - before)
}

#[test]
fn items_allocates_nothing_after_the_first_message() {
    let order = r#"{"id": 7, "items": [{"sku": "a", "price": 1.10}, {"sku": "b", "tags": ["x"]}]}"#;
    let cases: [(&dyn Splitter, &str); 8] = [
        (&Segments::new(4), "abcdef"),
        (&Delimiter::new(", "), "one, two"),
        (&Lines::new(), "one\r\ntwo\n"),
        (&Csv::new(), "id,note\n1,\"late, paid\"\n2,\n"),
        (&Json::new(), r#"[{"id": 1, "name": "Ada", "ok": true}, {"id": 2, "tags": ["x", "y"]}]"#),
        (&Json::new().path("$.items").unwrap(), order),
        (&Json::new().path("$.items[*].sku").unwrap(), order),
        (&Xml::new(), r#"<orders><order id="1"><state>NY</state></order><order id="2"/></orders>"#),
    ];
    for (splitter, message) in cases {
        assert_eq!(allocations(|| splitter.items(message.as_bytes()).unwrap().count()), (2, 0), "{message}");
        assert!(allocations(|| splitter.split(&message.into()).unwrap().len()).1 > 0);
    }
}

#[test]
fn items_that_are_no_slices_of_the_input_are_refused() {
    assert_eq!(Lines::new().items(b"\xFF\xFEa\0").unwrap_err().kind(), ErrorKind::Unsupported);
    assert!(Delimiter::new("a").items(b"\xFF\xFEa\0").unwrap().eq([&b"\xFF\xFE"[..], b"\0"]));
}

/// Plain messages take shortcuts, so this tries every short run of the bits that could mislead one.
#[test]
fn items_are_the_bodies_of_a_split_on_both_sides_of_each_shortcut() {
    let long = "x".repeat(59);
    let (leading, skipping) = (Delimiter::new("aba").keep(Keep::Leading), Delimiter::new("ab").skip_empty(true));
    let cases: [(&[&dyn Splitter], &str, [&str; 6]); 5] = [
        (&[&Lines::new(), &Lines::new().newline(Newline::Lf)], "", ["\n", "\r", "\r\n", "\u{FEFF}", "a", &long]),
        (&[&Delimiter::new("aba"), &leading, &skipping], "", ["a", "b", "ab", "aba", "\0", &long]),
        (&[&Csv::new(), &Csv::new().skip_empty(true)], "id,note\n1,a\n", ["\n", "\r", ",", "\"", " ", &long]),
        (&[&Csv::new(), &Csv::new().header_rows(1).skip_rows(0)], "", ["\n", "a,b\n", "1,2\n", "\u{FEFF}", ";", &long]),
        (&[&Json::new(), &Json::new().multiple(true)], "", ["[", "]", ",", " ", "{}", "[1, \"]\"]"]),
    ];
    for (splitters, start, bits) in cases {
        for number in 0..6_usize.pow(4) {
            let chosen = [1, 6, 36, 216].map(|place| bits[number / place % 6]);
            for (splitter, len) in splitters.iter().flat_map(|splitter| [(splitter, 2), (splitter, 4)]) {
                let message = format!("{start}{}", chosen[..len].concat());
                match (splitter.items(message.as_bytes()), splitter.split(&message.clone().into())) {
                    (Ok(items), Ok(split)) => {
                        assert_eq!(items.len(), split.len(), "{message:?}");
                        assert!(items.eq(split.bodies()), "{message:?}");
                    }
                    (items, split) => {
                        let text = |error: Option<Error>| error.map(|error| error.to_string());
                        assert_eq!(text(items.err()), text(split.err()), "{message:?}");
                    }
                }
            }
        }
    }
}

#[test]
fn options_that_take_a_first_pass_work_too() {
    assert!(Lines::new().parts(2).items("a\nb\nc\nd\n").unwrap().eq([b"a\nb\n", b"c\nd\n"]));
}
