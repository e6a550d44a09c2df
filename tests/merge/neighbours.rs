//! An edit reaches the result or is refused, and never changes another item.

use fragmenta::{Content, Csv, Delimiter, ErrorKind, Fragment, Json, Keep, Lines, Newline, Splitter, Xml, merge};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use crate::{KEEP, SKIP, assert_refused, edited, merge_changed, try_edits};

/// No source has this byte, so counting it shows whether an edit is there.
const MARK: u8 = b'Z';

pub struct Case {
    /// What makes the fragments, and what makes single items in the same way.
    pub splitters: [Box<dyn Splitter>; 2],
    pub source: &'static str,
    /// What edits are made of.
    pub syntax: &'static [&'static str],
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    macro_rules! add {
        ($splitter:expr, $syntax:expr, $($source:expr),+) => {$(
            for fragments in [$splitter, $splitter.batch(2)] {
                cases.push(Case { splitters: [Box::new(fragments), Box::new($splitter)], source: $source, syntax: $syntax });
            }
        )+};
    }
    for keep in [Keep::None, Keep::Leading, Keep::Trailing] {
        for skip_empty in [false, true] {
            let at = |sequence| Delimiter::new(sequence).keep(keep).skip_empty(skip_empty);
            add!(at("||"), &["|", "||", "Z"], "a||b||||c|||d||", "||a||b||c");
            add!(at("aba"), &["a", "b", "ab", "Z"], "1aba2ababa3abab4");
        }
    }
    add!(fragmenta::Frames::new(fragmenta::Prefix::U8), &["\0", "\x01", "\x02", "Z"], "\x01a\0\x02bc\x01d");
    let lines: &[&str] = &["\n", "\r", "\r\n", "Z", "#", "1", " ", "\u{FEFF}"];
    for newline in [Newline::Any, Newline::Lf] {
        let plain = || Lines::new().newline(newline);
        add!(plain(), lines, "a\rb\n\nc\r\n\u{FEFF}d\r\re");
        add!(plain().trim(true), lines, "a\r\n\nb\rc\n\n\nd\n");
        add!(plain().header_lines(1), lines, "h\ra\n\nb\rc\nd\n");
        add!(plain().header_prefix("#"), lines, "#h\na\n#b\nc\n#d\n");
        add!(plain().record_start(r"^\d").unwrap(), lines, "x\n1 a\n b\n2 c\n3 d\n\n4 e");
    }
    let csv: &[&str] = &["\n", "\r", "\"", ",", "\\", "Z", " ", "\"Z\n\""];
    let plain = || Csv::new().delimiter(b',').skip_rows(0).header_rows(1);
    add!(plain(), csv, "a,b\nc,\"d\ne\"\n\nf,g\r\"h\",i\r\nj,k");
    add!(plain().escape(b'\\'), csv, "a,b\nc,d\\\ne\nf,g\n\"h\",i\n");
    add!(plain().skip_empty(true), csv, "a,b\nc,d\n,\nf,g\nh,i\n");
    let json: &[&str] = &["[", "]", "{", "}", ",", ":", "\"", "\"Z\"", "\"Z\":1", "1", " ", "\n"];
    add!(Json::new(), json, "[1, \"a\",[2],{\"b\":3}]");
    add!(Json::new().multiple(true), json, "1 \"a\"2 [3]\n{}4");
    add!(Json::new().path("$.*").unwrap(), json, "{\"a\":1, \"b\":[2],\"c\":3}\n{\"d\":4}\n");
    let xml: &[&str] = &["<a>", "</a>", "<a/>", "<a>Z</a>", "</r>", "<r>", "]", ">", "<!--", "-->", "<![CDATA[", "Z"];
    add!(Xml::new(), xml, "<r>]<a/>]]<b/>><c/>]><d/>></r>");
    add!(Xml::new().depth(2), xml, "<r xmlns='u'><r><a/><b/><c/></r><r><d/></r></r>");
    cases
}

fn marks(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == MARK).count()
}

/// Returns whether the merge was accepted. `body` is `None` for a skip.
fn check_edit(case: &Case, place: Index, body: Option<String>) -> bool {
    let [parts, items] = case.splitters.each_ref().map(|splitter| splitter.split(&case.source.into()).unwrap());
    let target = parts.get(place.index(parts.len())).unwrap();
    let edit = body.as_ref().map_or_else(|| target.skip(), |body| target.replace_body(body.clone()));
    if edit.check_edit().is_err() {
        return false;
    }
    let result = match merge_changed(&parts, |part| if part.index() == edit.index() { edit.clone() } else { part }) {
        Ok(result) => result,
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Merge, "{error}");
            return false;
        }
    };
    let context =
        format!("{body:?} for {} of {:?} gives {:?}", edit.index(), case.source, String::from_utf8_lossy(&result));
    assert_eq!(marks(&result), body.map_or(0, |body| marks(body.as_bytes())), "{context}");

    let again = case.splitters[1].split(&Content::from(result)).unwrap_or_else(|error| panic!("{context}: {error}"));
    let (start, end) = (target.offset(), target.offset() + target.body().len() as u64);
    let (old, new): (Vec<_>, Vec<_>) = (items.bodies().collect(), again.bodies().collect());
    let before = items.ranges().filter(|item| item.start < start).count();
    let after = items.ranges().filter(|item| item.start > start && item.end > end).count();
    assert!(new.len() >= before + after, "{context}");
    assert!(new.starts_with(&old[..before]) && new.ends_with(&old[old.len() - after..]), "{context}");
    true
}

#[test]
fn any_edit_is_refused_or_leaves_the_other_items_as_they_were() {
    for case in cases() {
        let body = prop::collection::vec(select(case.syntax), 0..5).prop_map(|pieces| pieces.concat());
        let accepted = std::cell::Cell::new(0);
        let run = TestRunner::new(crate::support::seeded(150)).run(
            &(any::<Index>(), prop::option::weighted(0.9, body)),
            |(place, body)| {
                accepted.set(accepted.get() + usize::from(check_edit(&case, place, body)));
                Ok(())
            },
        );
        run.unwrap();
        assert!(accepted.get() > 10, "nearly every edit of {:?} is refused", case.source);
    }
}

#[test]
fn a_fragments_own_bytes_change_nothing() {
    for Case { splitters: [splitter, _], source, .. } in cases() {
        let parts = splitter.split(&source.into()).unwrap();
        assert_eq!(
            merge_changed(&parts, |part| part.replace(part.to_bytes())).unwrap(),
            source.as_bytes(),
            "{source:?}"
        );
    }
}

#[test]
fn a_lost_delimiter_is_put_back() {
    let split = |keep| Delimiter::new(";").keep(keep).split(&"a;b;c".into());
    assert_eq!(edited(split(Keep::Trailing), &["x", "y;", "z"]), "x;y;z");
    assert_eq!(edited(split(Keep::Leading), &["x", ";y", "z"]), "x;y;z");
    assert_eq!(edited(split(Keep::Trailing), &[KEEP, "", KEEP]), "a;c");
}

#[test]
fn the_edit_that_would_fuse_is_named() {
    assert_refused(try_edits(Delimiter::new("||").split(&"a||b||c".into()), &["x", "y|", "z"]), "edited fragment 1:");
    let records = Lines::new().record_start(r"^\d").unwrap().split(&"1 a\n2 b\n3 c\n".into());
    assert_refused(try_edits(records, &["1 x\n", "gone\n", KEEP]), "edited fragment 1:");
    let rows = Csv::new().escape(b'\\').split(&"a,b\n1,2\n3,4\n".into());
    assert_refused(try_edits(rows, &["a,b\n1,C:\\", KEEP]), "edited fragment 0:");
    assert_refused(try_edits(Lines::new().split(&"a\rb\n\n".into()), &[KEEP, SKIP, KEEP]), "fragment 1:");
}

#[test]
fn a_change_to_the_wrapper_is_refused_and_a_new_spelling_is_not() {
    let doctype = || Xml::new().split(&"<!DOCTYPE r [<!ENTITY s \"secret\">]><r><a>&s;</a></r>".into());
    assert_refused(try_edits(doctype(), &["<!DOCTYPE r [<!ENTITY s \"XXX\">]><a>&s;</a>"]), "DOCTYPE differs");
    assert_refused(try_edits(doctype(), &["<a>XXX</a>"]), "DOCTYPE is gone");
    assert!(edited(doctype(), &["<!DOCTYPE a [\n<!ENTITY s 'secret'>\n]>\n<b>&s;</b>"]).ends_with("<r><b>&s;</b></r>"));

    let commented = || Xml::new().envelope(true).split(&"<r><!-- pw --><a/><?end?></r>".into());
    for changed in [
        "<r><a/><?end?></r>",
        "<r><!-- x --><a/><?end?></r>",
        "<r><!-- pw --><a/></r>",
        "<!--x--><r><!-- pw --><a/><?end?></r>",
    ] {
        assert_refused(try_edits(commented(), &[changed]), "comment");
    }
    assert_eq!(
        edited(commented(), &["<r>\n<!-- pw -->\n<!--new--><b/>\n<?end?></r>"]),
        "<r><!-- pw --><!--new--><b/><?end?></r>"
    );

    let source = r#"{"id":1234567890123456789,"x":0.10000000000000001,"n":1.0,"f":[7]}"#;
    let numbers = || Json::new().path("$.f").unwrap().envelope(true).split(&source.into());
    assert_refused(try_edits(numbers(), &[&source.replace("789,", "700,")]), "has changed");
    assert_eq!(
        edited(numbers(), &[r#"{"f":[8],"id":1234567890123456789,"n":1,"x":1e-1}"#]),
        source.replace("[7]", "[8]")
    );
}

#[test]
fn a_body_and_a_whole_are_not_taken_for_each_other() {
    let row = Csv::new().split(&"id,n\n1,2\n".into()).unwrap().get(0).unwrap();
    assert_eq!(merge([row.replace_body("3,4")]).unwrap().to_bytes(), "id,n\n3,4\n");
    assert_refused(merge([row.replace(row.body_bytes())]), "replace_body");
    assert_refused(row.replace(row.body_bytes()).pack(), "replace_body");
    assert_refused(merge([row.replace_body(row.to_bytes())]), "goes to replace");

    let element = Xml::new().split(&"<r xmlns='u' xmlns:p='v'><a/></r>".into()).unwrap().get(0).unwrap();
    let merged = merge([element.replace_body("<b xmlns:p='w'/>")]).unwrap();
    assert_eq!(merged.to_bytes(), "<r xmlns='u' xmlns:p='v'><b xmlns:p='w'/></r>");
}

#[test]
fn fragments_that_are_not_all_of_one_source_are_refused() {
    let items = Json::new().split(&"[1,2,3]".into()).unwrap();
    assert_refused(merge(items.iter().take(2).map(|item| item.with_count(2))), "without its gaps");

    let line = |text: &'static str, index| {
        Lines::new().split(&Content::from(text).with_identifier("day")).unwrap().get(index).unwrap()
    };
    let mixed: [Fragment; 2] = [line("aaaa\nbbbb\n", 0), line("c\nd\n", 1)];
    assert_refused(merge(mixed.each_ref().map(crate::travelled)), "fragment 1 did not come right after");
    assert_refused(merge(mixed), "fragment 1 did not come right after");
}

#[test]
fn edits_that_are_checked_together_cannot_complete_each_other() {
    let values = || Json::new().split(&"[1,2,3,4,5]".into());
    assert_eq!(edited(values(), &["5", " 4\n", "[3]", "2", "1"]), "[5,4,[3],2,1]");
    assert_refused(try_edits(values(), &["0", "[0,", "0] 0", "0", "0"]), "fragment 1:");
    let elements = Xml::new().split(&"<r><a/><a/><a/><a/></r>".into());
    assert_refused(try_edits(elements, &["<b/>", "<b/><!--", "--><b/>", "<b/>"]), "fragment 1:");
}
