//! The place and the cause of each kind of fault.

use fragmenta::{ErrorKind, Xml};

use crate::{element, split};

/// `marked` has a `^` before the byte that the error must name.
fn assert_fault(splitter: &Xml, marked: &str, kind: ErrorKind, words: &str) {
    let error = split(splitter, marked.replacen('^', "", 1)).unwrap_err();
    let place = marked.find('^').map(|at| at as u64);
    assert!((error.kind(), error.offset()) == (kind, place) && error.to_string().contains(words), "{marked}: {error}");
}

#[test]
fn faults_in_an_item_are_found_wherever_they_fall_in_a_stride() {
    let faults = [
        ("<a>^</b>", "end tag of 'a', not of 'b'"),
        ("<ab>^</a>", "end tag of 'ab'"),
        ("<a></a ^b='1'>", "expected '>'"),
        ("<a></a^/>", "expected '>'"),
        ("1 <^ 2", "&lt;"),
        ("<^1/>", "a name"),
        ("<^·/>", "a name"),
        ("<a^×/>", "a space"),
        ("<a^/ >", "'/>'"),
        ("<a b^/>", "expected '='"),
        ("<a b=^1/>", "in quotes"),
        ("<a b='1'^c='2'/>", "a space"),
        ("<a b='^<'/>", "not allowed in an attribute"),
        ("<a b='1' ^b='2'/>", "given twice"),
        ("<a xmlns:p='u' xmlns:q='u' p:b='1' ^q:b='2'/>", "given twice"),
        ("<a xmlns:p='u' ^xmlns:p='v'/>", "given twice"),
        ("<a xmlns:p='u'/><^p:b/>", "'p' is not declared"),
        ("<a ^p:b='1'/>", "'p' is not declared"),
        ("<xml:a^:b/>", "colon"),
        ("<xml:^1/>", "a name"),
        ("<^xmlns:a/>", "'xmlns' is not declared"),
        ("<a ^xmlns:p=''/>", "empty namespace"),
        ("<a ^xmlns:xmlns='u'/>", "cannot be bound"),
        ("<a ^xmlns:p='http://www.w3.org/XML/1998/namespac&#101;'/>", "cannot be bound"),
        ("R^&D", "&amp;"),
        ("^&nbsp;", "'nbsp' is not declared"),
        ("<a b='^&#1;'/>", "no character"),
        ("^&#x;", "no character"),
        ("^\x01", "U+0001"),
        ("<!--^\u{FFFF}-->", "U+FFFF"),
        ("]^]]>", "']]>'"),
        ("<!-- ^-- -->", "'--'"),
        ("^<!x>", "expected '<!--'"),
        ("^<?XML?>", "reserved"),
        ("^<?xml version='1.0'?>", "not at the start"),
        ("^<!DOCTYPE a>", "only once"),
    ];
    for (fault, words) in faults {
        for padding in [0].into_iter().chain(200..260) {
            let marked = format!("<r><e>{}{fault}</e>{}</r>", " ".repeat(padding), " ".repeat(600));
            assert_fault(&Xml::new(), &marked, ErrorKind::Format, words);
        }
    }
}

#[test]
fn faults_of_the_document_are_named() {
    for (marked, words) in [
        ("^", "no root"),
        ("<r><e/>^", "before the end tag of 'r'"),
        ("<r><e a='^", "inside a tag"),
        ("<r/><!-- ^", "inside a comment"),
        ("^text<r/>", "before the root"),
        ("<r/>^text", "after the root"),
        ("<r/>^<r/>", "use multiple"),
        ("<r/>\n^<?xml version='1.0'?><r/>", "use multiple"),
        ("\n^<?xml version='1.0'?><r/>", "not even a blank line"),
        ("<^\0r\0/\0>\0", "UTF-16"),
        ("<?xml version='1.0' encoding='^UTF-16'?><r/>", "is not UTF-16"),
        ("\u{FEFF}<?xml version='1.0' encoding='^latin1'?><r/>", "byte order mark"),
        ("<?xml version='1.0' encoding='ascii'?><r>^é</r>", "declared encoding"),
        ("<!DOCTYPE r [<!ENTITY a '&b;'><!ENTITY b '&a;'>]><r>^&a;</r>", "refers to itself"),
        ("<!DOCTYPE r [<!ENTITY a '<b>'>]><r><e>^&a;</e></r>", "in the entity 'a'"),
        ("<!DOCTYPE r [<!ENTITY a '<p:b/>'>]><r><e xmlns:p='u'>&a;</e><e>^&a;</e></r>", "'p' is not declared"),
        ("<!DOCTYPE r [<!ELEMENT r (a,b^|c)>]><r/>", "group"),
    ] {
        assert_fault(&Xml::new(), marked, ErrorKind::Format, words);
    }
}

#[test]
fn what_may_hide_items_is_unsupported() {
    for entity in ["'<e/>'", "SYSTEM 'more.xml'"] {
        let marked = format!("<!DOCTYPE r [<!ENTITY a {entity}>]><r><e>&a;</e>^&a;</r>");
        assert_fault(&Xml::new(), &marked, ErrorKind::Unsupported, "unsupported");
    }
    assert_fault(&Xml::new(), "<?xml version='1.0' encoding='^ISO-2022-JP'?><r/>", ErrorKind::Unsupported, "UTF-8");
}

#[test]
fn an_absent_element_is_an_error_unless_the_root_is_empty() {
    assert_fault(&element("x"), "<r><a><b/></a><a/></r>^", ErrorKind::Format, "'r', 'a', 'b'");
    assert_fault(&element("{v}a"), "<r xmlns='u'><a/></r>^", ErrorKind::Format, "'{u}a'");
    assert!(split(&element("x"), "<r>text</r>").unwrap().is_empty());
}

#[test]
fn limits_are_refused_where_the_thing_opens() {
    let limit = |splitter, marked: &str, words| assert_fault(&splitter, marked, ErrorKind::Limit, words);
    limit(Xml::new(), &format!("{}^<a/>{}", "<a>".repeat(1024), "</a>".repeat(1024)), "max_depth");
    limit(Xml::new().max_item(9), "<r><e>12</e>^<e>123</e></r>", "max_item");
    limit(Xml::new().max_item(9), &format!("^<r a='{}", "x".repeat(40_000)), "max_item");
    limit(element("e").max_item(20).envelope(true), "<r><e/>^<f>and much more besides</f></r>", "envelope");
    limit(Xml::new(), &format!("<r>^<e{}/></r>", " a=''".repeat(100_001)), "attributes");
    limit(Xml::new(), &format!("<r ^xmlns='{}'/>", "u".repeat(5000)), "namespace name");
    let chain: String = (0..50).map(|level| format!("<!ENTITY e{level} '&e{};'>", level + 1)).collect();
    limit(Xml::new(), &format!("<!DOCTYPE r [{chain}<!ENTITY e50 ''>]><r>^&e0;</r>"), "nested");
    let parents: String = (0..2000).map(|n| format!("<g n='{n}'><e/></g>")).collect();
    let error =
        split(&Xml::new().depth(2).batch(2), format!("<r a='{}'>{parents}</r>", "x".repeat(1 << 20))).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.message().contains("wrappers"), "{error}");
}

#[test]
fn a_depth_that_finds_nothing_is_an_error_unless_allowed() {
    let split = |xml: Xml, text: &'static str| xml.split(&text.into()).map(|parts| parts.len());
    let error = split(Xml::new().depth(2), "<r><a/><a>text</a></r>").unwrap_err();
    assert_eq!(
        error.message(),
        "there is no element at depth 2; among those that occur are 'r' at depth 0, 'a' at depth 1"
    );
    assert_eq!(split(Xml::new().depth(2), "<r>text</r>").unwrap(), 0);
    for xml in [Xml::new().depth(2), Xml::new().element("b").unwrap()] {
        assert_eq!(split(xml.allow_unmatched(true), "<r><a/></r>").unwrap(), 0);
    }
}

#[test]
fn an_envelope_is_not_collected_for_a_misspelt_element() {
    // An envelope over `max_item` would be refused, so this error shows that none was collected.
    let text = format!("<r>{}</r>", "<item/>".repeat(400_000));
    let error =
        Xml::new().element("itme").unwrap().envelope(true).max_item(1000).stream(fragmenta::Content::from(text));
    assert!(error.err().unwrap().message().starts_with("there is no element 'itme'"));
}
