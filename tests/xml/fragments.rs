//! What fragments hold.

use fragmenta::{ErrorKind, Source, Xml};

use crate::{element, split, texts};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn items_inherit_the_namespaces_that_they_do_not_declare() {
    let input = r#"<r xmlns="d" xmlns:m='m"'><g xmlns=""><e/></g><g><e xmlns:m="own"/><m:e a="1"></m:e></g></r>"#;
    let expected =
        [r#"<e xmlns:m='m"'/>"#, r#"<e xmlns="d" xmlns:m="own"/>"#, r#"<m:e xmlns="d" xmlns:m='m"' a="1"></m:e>"#];
    assert_eq!(texts(&Xml::new().depth(2), input), expected);
    assert_eq!(texts(&element("{d}e"), input), expected[1..2]);
    assert_eq!(texts(&element("{}e"), input), expected[..1]);
    assert_eq!(texts(&element("m:e"), input), expected[2..]);
}

#[test]
fn the_doctype_is_carried_where_it_may_matter() {
    for (doctype, is_carried) in [
        ("<!DOCTYPE r>", false),
        ("<!DOCTYPE r [<!ELEMENT r ANY><!ATTLIST e a CDATA #IMPLIED>]>", false),
        ("<!DOCTYPE r [<!ATTLIST e a CDATA '1'>]>", true),
        ("<!DOCTYPE r [<!ENTITY a '1'>]>", true),
        ("<!DOCTYPE r SYSTEM 'r.dtd'>", true),
    ] {
        let expected = format!("{}<e/>", if is_carried { doctype } else { "" });
        assert_eq!(texts(&Xml::new(), format!("<?xml version='1.0'?>{doctype}<r><e/></r>")), [expected]);
    }
}

#[test]
fn the_doctype_may_declare_namespaces_and_entities_elsewhere() {
    let doctype = "<!DOCTYPE r SYSTEM 'r.dtd' [<!ENTITY u 'urn:x'><!ATTLIST r xmlns:x CDATA #FIXED '&u;'>]>";
    let parts = texts(&element("{urn:x}e"), format!("{doctype}<r>&uuml;<x:e>&auml;</x:e></r>"));
    assert_eq!(parts, [format!("{doctype}<x:e xmlns:x='&u;'>&auml;</x:e>")]);
}

#[test]
fn other_encodings_keep_their_bytes_and_their_declaration() {
    let cases: [(&str, &str, &[u8]); 5] = [
        ("ISO-8859-1", "é", b"<\xE9>\xA0</\xE9>"),
        ("windows-1251", "я", b"<\xFF>\x88</\xFF>"),
        // The second bytes look like ']'.
        ("Shift_JIS", "ゾ", b"<\x83]>\xB1\x83]]></\x83]>"),
        ("GBK", "e", b"<e><![CDATA[\x83]]>]]></e>"),
        // The euro sign is one byte.
        ("GBK", "e", b"<e>5\x80</e>"),
    ];
    for (encoding, name, item) in cases {
        let declaration = format!("<?xml version='1.0' encoding='{encoding}'?>").into_bytes();
        let input = [&declaration[..], b"<r>", &item.repeat(100), b"</r>"].concat();
        assert_eq!(split(&element(name), input).unwrap(), vec![[&declaration, item].concat(); 100], "{encoding}");
    }
}

#[test]
fn fragments_of_utf16_never_claim_it() {
    let input = utf16("<?xml version='1.0' encoding='UTF-16'?><r><e>é</e></r>");
    assert_eq!(texts(&Xml::new(), &input), ["<e>é</e>"]);
    assert_eq!(texts(&Xml::new().batch(2), &input), ["<r><e>é</e></r>"]);
    assert_eq!(texts(&Xml::new().envelope(true), &input), ["<?xml version=\"1.0\"?><r><e>é</e></r>"]);
    assert_eq!(texts(&Xml::new(), utf16("<?xml version='1.0' encoding='ISO-10646-UCS-2'?><r><e/></r>")), ["<e/>"]);
    let error = split(&Xml::new(), utf16("<?xml version='1.0' encoding='UTF-8'?><r/>")).unwrap_err();
    assert!(error.message().contains("byte order mark of UTF-16"), "{error}");
}

#[test]
fn a_batch_ends_at_text_and_at_other_elements() {
    let parts = texts(&element("e").batch(9), "<r><e/> <!--c--><e/>t<e/><x/><e/><g a='1'><e/></g></r>");
    assert_eq!(parts, ["<r><e/> <!--c--><e/></r>", "<r><e/></r>", "<r><e/></r>", "<r><g a='1'><e/></g></r>"]);
}

#[test]
fn each_of_several_documents_is_its_own_envelope() {
    let input = "<a><h/><e>1</e></a>\n<none/>\n<?xml version='1.0'?><b><e>2</e> <e>3</e><f/></b>";
    let second = |item| format!("<?xml version='1.0'?><b><e>{item}</e><f/></b>");
    let parts = texts(&element("e").multiple(true).envelope(true), input);
    assert_eq!(parts, ["<a><h/><e>1</e></a>\n".into(), second(2), second(3)]);
    assert_eq!(texts(&Xml::new().depth(0).multiple(true).batch(5), "<a/>\n<b/>"), ["<a/>", "<b/>"]);
    assert!(texts(&Xml::new().multiple(true), " \n").is_empty());
}

#[test]
fn options_that_cannot_work_are_refused() {
    let errors = [
        Xml::new().element("a b").unwrap_err(),
        Xml::new().element("{u}p:a").unwrap_err(),
        element("a").depth(1).feeder().unwrap_err(),
        Xml::new().max_depth(0).feeder().unwrap_err(),
        Xml::new().envelope(true).stream(Source::reader(std::io::empty())).unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::InvalidOption), "{errors:?}");
}
