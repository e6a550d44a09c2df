//! XML beside pugixml, quick-xml and expat. The peers only count the elements; fragmenta also collects their ranges.

use std::cell::RefCell;

use fragmenta::{Content, Fragments, Xml};
use fragmenta_benches::{Race, input, input_size, is_picked, real_file};
use quick_xml::events::Event;

unsafe extern "C" {
    fn pugixml_elements(bytes: *mut u8, len: usize, depth: usize) -> usize;
    fn expat_elements(bytes: *const u8, len: usize, depth: usize) -> usize;
}

fn quick_xml_elements(bytes: &[u8], wanted: usize) -> usize {
    let (mut reader, mut depth, mut found) = (quick_xml::Reader::from_reader(bytes), 0, 0);
    loop {
        match reader.read_event().unwrap() {
            Event::Start(_) => (found, depth) = (found + usize::from(depth == wanted), depth + 1),
            Event::Empty(_) => found += usize::from(depth == wanted),
            Event::End(_) => depth -= 1,
            Event::Eof => return found,
            _ => {}
        }
    }
}

/// `splitter` must pick all the elements at `depth`.
fn race(job: &str, name: &str, splitter: &Xml, depth: usize, make: impl FnOnce() -> Option<Vec<u8>>) {
    let Some(content) = is_picked(job, name).then(make).flatten().map(Content::from) else { return };
    // pugixml overwrites its input, which is put back off the clock.
    let scratch = RefCell::new(content.to_vec());
    let pugixml = || {
        let mut bytes = scratch.borrow_mut();
        // SAFETY: the pointer and the length are those of a vector that nothing else is using.
        unsafe { pugixml_elements(bytes.as_mut_ptr(), bytes.len(), depth) }
    };
    let refill = |found| {
        scratch.borrow_mut().copy_from_slice(&content);
        found as u64
    };
    // SAFETY: the pointer and the length are those of a slice, which is only read.
    let expat = || unsafe { expat_elements(content.as_ptr(), content.len(), depth) };
    let count = |fragments: Fragments| fragments.len() as u64;
    Race::new(job, name, content.len())
        .peer("pugixml", pugixml, refill)
        .peer("quick-xml", || quick_xml_elements(&content, depth), |found| found as u64)
        .peer("expat", expat, |found| found as u64)
        .ours("1 thread", || splitter.clone().threads(1).split(&content).unwrap(), count)
        .ours("all threads", || splitter.split(&content).unwrap(), count)
        .run();
}

/// A generated input, with each first text replaced by the second.
fn edited(kind: &str, edits: &[(&str, &str)]) -> Option<Vec<u8>> {
    let text = std::fs::read_to_string(input(kind)).unwrap();
    Some(edits.iter().fold(text, |text, (from, to)| text.replace(from, to)).into())
}

/// A real file's items, over and over under its root.
fn tiled(file: &str, element: &str) -> Option<Vec<u8>> {
    let all = Xml::new().element(element).unwrap().batch(u64::MAX);
    let all = all.split(&Content::read(real_file(file)?).unwrap()).unwrap().iter().next().unwrap();
    let (whole, body) = (all.to_bytes(), all.body());
    let (start, rest) = whole.split_at(memchr::memmem::find(&whole, body).unwrap());
    Some([start, &body.repeat(input_size().div_ceil(body.len())), &rest[body.len()..]].concat())
}

const PREFIXED: &[(&str, &str)] = &[
    ("<record ", "<record xmlns:cbc=\"urn:example:basic\" xmlns:cac=\"urn:example:aggregate\" "),
    ("<customer ", "<cac:AccountingCustomerParty m:"),
    ("</customer>", "</cac:AccountingCustomerParty>"),
    ("name>", "cbc:Name>"),
    ("state>", "cbc:CountrySubentity>"),
    ("items>", "cac:Lines>"),
    ("<item ", "<cac:Line cbc:"),
    ("</item>", "</cac:Line>"),
    ("note>", "cbc:Note>"),
];
const NOT_ASCII: &[(&str, &str)] = &[
    ("item", "товар"),
    ("name", "名前"),
    ("note", "réf"),
    (" of ", " の "),
    ("an", "ан"),
    (" the ", " 配送センター "),
];
const CDATA: &[(&str, &str)] = &[("<name>", "<name><![CDATA[<p>R&D<br>"), ("</name>", "]]></name><!-- seen -->")];

fn main() {
    let children = Xml::new();
    for kind in ["xml-records", "xml-attrs", "xml-text"] {
        race("xml", kind, &children, 1, || edited(kind, &[]));
    }
    race("xml", "discogs, tiled", &children, 1, || tiled("discogs_20200806_releases.xml.gz", "release"));
    race("xml", "aawiki, tiled", &children, 1, || tiled("aawiki-20260101-pages-meta-current.xml.bz2", "page"));
    race("xml", "records with prefixes", &children, 1, || edited("xml-records", PREFIXED));
    race("xml", "records, not ASCII", &children, 1, || edited("xml-records", NOT_ASCII));
    race("xml", "text, not ASCII", &children, 1, || edited("xml-text", &NOT_ASCII[3..5]));
    race("xml", "records with CDATA", &children, 1, || edited("xml-records", CDATA));
    race("xml", "attrs in mixed quotes", &children, 1, || edited("xml-attrs", &[("\"14\"", "'\"14\" >'")]));
    race("xml by element", "records", &Xml::new().element("record").unwrap(), 1, || edited("xml-records", &[]));
    race("xml at depth 2", "records", &Xml::new().depth(2), 2, || edited("xml-records", &[]));
    race("xml at depth 2", "attrs", &Xml::new().depth(2), 2, || edited("xml-attrs", &[]));
}
