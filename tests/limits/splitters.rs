use fragmenta::{Csv, Delimiter, ErrorKind, Json, Lines, Xml};

use crate::{assert_refused, bomb, drain, endless, numbered};

const MAX_ITEM: u64 = 100_000;

#[test]
fn nesting() {
    for (unit, offset) in [("[", 1024), (r#"{"a":"#, 5 * 1024)] {
        let error = assert_refused("max_depth", || drain(Json::new().stream(endless("", unit))));
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Limit, Some(offset)));
    }
    assert_refused("max_depth", || drain(Json::new().validate(false).stream(endless("", "["))));
    assert_refused("max_depth", || drain(Xml::new().stream(endless("", "<e>"))));
}

#[test]
fn an_item_that_never_ends() {
    assert_refused("max_item", || drain(Lines::new().max_item(MAX_ITEM).stream(endless("", "x"))));
    assert_refused("max_item", || drain(Delimiter::new("aab").max_item(MAX_ITEM).stream(endless("", "a"))));
    let records = Lines::new().record_start("^x").unwrap().max_item(MAX_ITEM);
    assert_refused("max_item", || drain(records.stream(endless("x\n", " more\n"))));
    for (start, unit) in [("k\n\"", "x\n"), ("", "x,"), ("k\n", "\"\"")] {
        assert_refused("max_item", || drain(Csv::new().max_item(MAX_ITEM).stream(endless(start, unit))));
    }
    for (start, unit) in [("[\"", "\\\\"), ("[[", "1,"), ("[1", "0"), ("{\"", "k")] {
        assert_refused("max_item", || drain(Json::new().max_item(MAX_ITEM).stream(endless(start, unit))));
    }
    for start in ["<r><e>", "<r><e a='", "<r a='", "<r", "<!DOCTYPE r [<!--", "<r><e><![CDATA["] {
        assert_refused("max_item", || drain(Xml::new().max_item(MAX_ITEM).stream(endless(start, "x"))));
    }
}

#[test]
fn a_header_or_a_held_gap_that_never_ends() {
    assert_refused("max_item", || drain(Lines::new().header_prefix("#").max_item(MAX_ITEM).stream(endless("", "#\n"))));
    assert_refused("max_item", || drain(Json::new().restorable(true).max_item(MAX_ITEM).stream(endless("[1,", " "))));
    assert_refused("max_item", || {
        drain(Csv::new().restorable(true).max_item(MAX_ITEM).stream(endless("a,b\n1,2\n", "\n")))
    });
}

#[test]
fn decoded_size() {
    let gigabytes = bomb(2000).into();
    assert_refused("max_decoded", || Lines::new().max_decoded(1 << 20).split(&gigabytes));
    assert_refused("max_item", || drain(Lines::new().max_item(1 << 20).stream(&gigabytes)));
    let terabyte_window = b"\x28\xB5\x2F\xFD\x00\xF0\x01\0\0".to_vec().into();
    assert_refused("window", || Lines::new().split(&terabyte_window));
}

#[test]
fn xml_attributes_and_names() {
    let attributes: String = (0..100_001).map(|number| format!(" a{number}=''")).collect();
    assert_refused("100000 attributes", || Xml::new().split(&format!("<r{attributes}/>").into()));
    assert_refused("4096 bytes", || Xml::new().split(&format!("<r xmlns='{}'/>", "u".repeat(4097)).into()));
}

#[test]
fn xml_entities() {
    let levels: String = (0..60).map(|level| format!("<!ENTITY e{} '&e{level};&e{level};'>", level + 1)).collect();
    let document = format!("<!DOCTYPE r [<!ENTITY e0 'ha'>{levels}]><r><e>&e60;</e></r>").into();
    assert_refused("40 deep", || Xml::new().split(&document));
}

#[test]
fn xml_prefixes() {
    let each = |unit: fn(u32) -> String| (0..65).map(unit).collect::<String>();
    let open = format!("<!DOCTYPE r [<!ENTITY a '{}'>]><r><e>&a;</e></r>", each(|number| format!("<p{number}:e/>")));
    assert_refused("64 prefixes", || Xml::new().split(&open.into()));
    let given = format!("<!DOCTYPE r [<!ATTLIST e{}>]><r/>", each(|number| format!(" xmlns:p{number} CDATA 'u'")));
    assert_refused("64 attributes", || Xml::new().split(&given.into()));
}

#[test]
fn xml_wrappers_that_outgrow_the_input() {
    let root = format!("<r a='{}'>", "x".repeat(100_000));
    let parents = numbered(root, |number| format!("<p{number}><e/></p{number}>").into());
    assert_refused("256 times", || drain(Xml::new().depth(2).batch(2).stream(parents)));
}

#[test]
fn json_paths() {
    assert_refused("63 steps", || Json::new().path(&format!("${}", ".a".repeat(64))));
    assert_refused("64 nested", || Json::new().path(&format!("$[?{}", "(".repeat(100_000))));
    let filter = Json::new().path("$..[?@.a]").unwrap();
    assert_refused("128 levels", || filter.split(&("[".repeat(1000) + &"]".repeat(1000)).into()));
}

#[test]
fn a_value_that_a_filter_searches() {
    let document = format!("[{{\"a\":{}{}}}]", "[".repeat(200), "]".repeat(200));
    assert_refused("128 levels", || Json::new().path("$[?@..b]")?.split(&document.into()));
}
