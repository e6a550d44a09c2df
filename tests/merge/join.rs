use fragmenta::{Content, ErrorKind, Format, Framing, JoinOptions, Joiner, Result};

use crate::support::Trickle;
use crate::{assert_refused, utf16};

/// Joins the documents at hand, and again as they trickle in, to one result.
fn join(options: impl Into<JoinOptions> + Clone, documents: &[&str]) -> Result<String> {
    let [at_hand, trickled] = [false, true].map(|trickles| {
        let mut joiner = Joiner::new(options.clone(), Vec::new())?;
        for (number, &text) in documents.iter().enumerate() {
            let source =
                if trickles { Trickle::source(text.as_bytes(), &[3]) } else { Content::from(text.to_owned()).into() };
            joiner.add(source.with_name(format!("file{number}")))?;
        }
        Ok(String::from_utf8(joiner.finish()?).unwrap())
    });
    let shown = |result: &Result<String>| result.clone().map_err(|error| error.to_string());
    assert_eq!(shown(&at_hand), shown(&trickled));
    at_hand
}

#[test]
fn bytes_are_framed() {
    assert_eq!(join(Format::Bytes, &["a", "", "bc"]).unwrap(), "abc");
    let mut joiner = Joiner::framed(Framing::new().header("<").demarcator("|").footer(">"), Vec::new());
    ["a", "", "b"].into_iter().for_each(|text| joiner.add(Content::from(text)).unwrap());
    assert_eq!(joiner.finish().unwrap(), b"<a||b>");
}

#[test]
fn json_becomes_one_array() {
    let documents = ["\u{FEFF}[ 1.10, [2] ]\n", "[]", "", "\n", "{\"a\":3}\n4\n"];
    assert_eq!(join(Format::Json, &documents).unwrap(), "[1.10, [2],{\"a\":3},4]\n");
    assert_eq!(join(Format::Json, &[]).unwrap(), "[]\n");
    let error = join(Format::Json, &["[1]", "[2,"]).unwrap_err();
    assert_eq!((error.kind(), error.path(), error.offset()), (ErrorKind::Format, Some("file1".as_ref()), Some(3)));
}

#[test]
fn csv_gets_one_header() {
    let documents = ["", "a,b", "\u{FEFF}\"a\",b\r\n1,2\r\n\r\n3,4", "a,b\n", "a,b\n5,6\n"];
    assert_eq!(join(Format::Csv, &documents).unwrap(), "a,b\n1,2\r\n\r\n3,4\n5,6\n");
    assert_refused(
        join(Format::Csv, &["a,b\n1,2\n", "a,c\n"]),
        "file1: its header differs from the first file's: column 2",
    );
    assert_refused(join(Format::Csv, &["a,b\n1,2\n", "a;b\n1;2\n"]), "file1: its delimiter is ';'");
}

#[test]
fn csv_without_a_header_keeps_one_mark_and_one_delimiter() {
    let options = JoinOptions::new(Format::Csv).header_rows(0);
    assert_eq!(join(options.clone(), &["\u{FEFF}1,2\n", "\u{FEFF}3,4\n"]).unwrap(), "\u{FEFF}1,2\n3,4\n");
    assert_refused(join(options, &["1,2\n", "3;4\n"]), "file1: its delimiter is ';'");
}

#[test]
fn xml_gets_one_root() {
    let documents =
        ["<?xml version='1.0'?>\n<r/>\n", "<r>\n <a/>\n <b/>\n</r>", "<r></r>", "<!--c--><r>\n t<c/>\n</r>"];
    assert_eq!(join(Format::Xml, &documents).unwrap(), "<?xml version='1.0'?>\n<r>\n <a/>\n <b/>\n t<c/>\n</r>\n");
    let documents = ["<r xmlns:p='u'><p:a/></r>", "<r xmlns:p='v'><p:a/><b/></r>"];
    assert_eq!(join(Format::Xml, &documents).unwrap(), "<r xmlns:p='u'><p:a/><p:a xmlns:p='v'/><b/></r>");
    assert_eq!(join(Format::Xml, &["<r>]] </r>", "<r/>", "<r>>]</r>", "<r>a</r>"]).unwrap(), "<r>]]<!---->>]a</r>");
    assert_refused(join(Format::Xml, &["<r/>", "<s/>"]), "file1: its root differs");
    assert_refused(join(Format::Xml, &["<r id='1'/>", "<r id='2'/>"]), "the attribute \"id\"");
    assert_refused(join(Format::Xml, &["<r/>", "<!DOCTYPE r [<!ENTITY e ''>]><r><a>&e;</a></r>"]), "DOCTYPE");
    assert_refused(
        join(Format::Xml, &["<?xml version='1.0' encoding='latin1'?><r/>", "<r><é/></r>"]),
        "it is in UTF-8",
    );
}

#[test]
fn utf16_xml_loses_its_declaration() {
    let mut joiner = Joiner::new(Format::Xml, Vec::new()).unwrap();
    joiner.add(Content::from(utf16("<?xml version='1.0' encoding='UTF-16'?><r><é/></r>", u16::to_le_bytes))).unwrap();
    assert_eq!(joiner.finish().unwrap(), "<r><é/></r>".as_bytes());
}

#[test]
fn a_failed_join_cannot_be_finished() {
    let mut joiner = Joiner::new(Format::Json, Vec::new()).unwrap();
    joiner.add(Content::from("[1,")).unwrap_err();
    joiner.add(Content::from("[2]")).unwrap_err();
    joiner.finish().unwrap_err();
}

#[test]
fn an_empty_file_is_noted() {
    for (format, without_items) in [(Format::Json, "[]"), (Format::Csv, "a,b\n")] {
        let mut joiner = Joiner::new(format, Vec::new()).unwrap();
        joiner.add(Content::from(without_items)).unwrap();
        joiner.add(Content::from("").with_name("lost")).unwrap();
        assert_eq!(joiner.notes(), ["lost: the input is empty or has no items, and adds nothing"]);
    }
}

#[test]
fn what_needs_an_option_to_be_split_is_joined_with_it() {
    let (json, csv) = (JoinOptions::new(Format::Json), JoinOptions::new(Format::Csv));
    let cases = [
        (json.clone().allow_nan(true), ["[NaN]", "-Infinity"], "[NaN,-Infinity]\n"),
        (json.multiple(true), ["[1]\n[2,3]\n", "[4]\n"], "[[1],[2,3],[4]]\n"),
        (csv.clone().delimiter(b';'), ["name\nLi, A\n", "name\nWu, B\n"], "name\nLi, A\nWu, B\n"),
        (csv.clone().skip_rows(1), ["May\na,b\n1,2\n", "June\na,b\n3,4\n"], "May\na,b\n1,2\n3,4\n"),
        (csv.clone().header_rows(0), ["1,2", "\u{FEFF}3,4\n"], "1,2\n3,4\n"),
        (csv.clone().quote(None), ["a\n\"1\n", "a\n2\n"], "a\n\"1\n2\n"),
    ];
    for (options, documents, expected) in cases {
        let format = if expected.starts_with('[') { Format::Json } else { Format::Csv };
        join(format, &documents).unwrap_err();
        assert_eq!(join(options, &documents).unwrap(), expected);
    }
    assert_refused(join(csv.clone().header_rows(2), &["a,b\nm,s\n", "a,b\nm,h\n"]), "column 2 is \"h\"");
    assert_eq!(join(csv.allow_nan(true), &[]).unwrap_err().kind(), ErrorKind::InvalidOption);
}
