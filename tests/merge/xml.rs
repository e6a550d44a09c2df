use fragmenta::{Content, Xml};
use proptest::collection::vec;
use proptest::prelude::*;
use roxmltree::{Document, Node};

use crate::support::seeded;
use crate::{KEEP, SKIP, assert_refused, assert_reversible, edited, merge_changed, try_edits, utf16};

/// Writes an element as another tool might: with one prefix for each namespace, all declared on the root.
fn rewrite(node: Node, is_root: bool, change: &impl Fn(Node) -> Option<String>) -> String {
    if !node.is_element() {
        return node.text().filter(|_| node.is_text()).unwrap_or_default().replace('&', "&#38;").replace('<', "&#60;");
    }
    let Some(extra) = change(node) else { return String::new() };
    let prefix = node.tag_name().namespace().filter(|uri| !uri.is_empty()).map(|uri| format!("n{uri}:"));
    let name = prefix.unwrap_or_default() + node.tag_name().name();
    let declarations = if is_root { " xmlns:nu='u' xmlns:nv='v'" } else { "" };
    let attributes: String = node.attributes().map(|own| format!(" {}='{}'", own.name(), own.value())).collect();
    let content: String = node.children().map(|child| rewrite(child, false, change)).collect();
    format!("<{name}{declarations}{attributes}{extra}>{content}</{name}>")
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn edits_and_skips_agree_with_a_tree(
        namespaces in "( xmlns=\"u\")? xmlns:p=\"v\"",
        groups in vec(vec("<i/>|<p:i k=\"a>b\"/>|<i><c xmlns=\"\">&lt;</c></i>|<i xmlns=\"v\"><!--<i>--></i>|<other/>", 0..4), 1..3),
        batch in 0..3_u64,
        envelope in any::<bool>(),
        actions in vec(0..3_usize, 1..6),
    ) {
        let groups: String = groups.iter().map(|items| format!("<g n=\"1\">{}</g>", items.concat())).collect();
        let text = format!("<?xml version=\"1.0\"?>\n<r{namespaces}><head>a &amp; b</head>{groups}<g><i/></g><foot/></r>\n");
        let xml = Xml::new().element("i").unwrap().envelope(envelope);
        let parts = if batch > 0 { xml.batch(batch) } else { xml }.split(&text.clone().into()).unwrap();
        assert_reversible(&parts, text.as_bytes());

        let action = |index: usize| actions[index % actions.len()];
        let merged = merge_changed(&parts, |part| {
            let text = part.text().unwrap().into_owned();
            let mark = |node: Node| Some(if node.tag_name().name() == "i" { " new='1'" } else { "" }.into());
            match action(part.index() as usize) {
                0 => part,
                1 => part.replace(rewrite(Document::parse(&text).unwrap().root_element(), true, &mark)),
                _ => part.skip(),
            }
        });

        let expected = rewrite(Document::parse(&text).unwrap().root_element(), true, &|node| {
            let owner = parts.ranges().position(|range| range.contains(&(node.range().start as u64)));
            ["", " new='1'"].get(owner.filter(|_| node.tag_name().name() == "i").map_or(0, action)).map(|&extra| extra.into())
        });
        let merged = String::from_utf8(merged.unwrap()).unwrap();
        prop_assert_eq!(rewrite(Document::parse(&merged).unwrap().root_element(), true, &|_| Some(String::new())), expected);
    }
}

#[test]
fn what_was_inherited_is_taken_off() {
    let content = Content::from("<!DOCTYPE r [<!ENTITY e 'x>'>]><r xmlns='u'><i>&e;</i><i/></r>");
    assert_reversible(&Xml::new().split(&content).unwrap(), &content);
    let part = "\u{FEFF}<?xml version='1.0'?>\n<!DOCTYPE i [<!ENTITY e 'x>'>]>\n<i a='1' xmlns=\"u\">&e;!</i>\n";
    let expected = "<!DOCTYPE r [<!ENTITY e 'x>'>]><r xmlns='u'><i a='1'>&e;!</i><i xmlns=\"\"/></r>";
    assert_eq!(edited(Xml::new().split(&content), &[part, "<!DOCTYPE r [<!ENTITY e 'x>'>]><i/>"]), expected);
}

#[test]
fn comments_around_an_edited_element_stay() {
    let items = Xml::new().split(&Content::from("<r xmlns='urn:r'><e/></r>")).unwrap();
    for prolog in ["", "\u{feff}", "<?xml version='1.0'?>\n", "<!DOCTYPE e>\n"] {
        let edit = items.get(0).unwrap().replace(format!("{prolog}<!-- a --><e xmlns='urn:r'>1</e><?b?>\n"));
        assert_eq!(fragmenta::merge([edit]).unwrap().to_bytes(), "<r xmlns='urn:r'><!-- a --><e>1</e><?b?></r>");
    }
}

#[test]
fn a_batch_may_gain_and_lose_items() {
    let parts = Xml::new().batch(1).split(&"<r a='1'><i/><i/></r>".into());
    assert_eq!(
        edited(parts, &["<r a=\"1\"/>", "<r a='1'>\n<!--c--><j/> <k/>\n</r>"]),
        "<r a='1'><!--c--><j/> <k/></r>"
    );
    assert_eq!(edited(Xml::new().split(&"<r>]]<i/>></r>".into()), &[SKIP]), "<r>]]<!---->></r>");
}

#[test]
fn what_does_not_fit_is_refused() {
    let parts = || Xml::new().batch(1).split(&"<r a='1'><i/><i/></r>".into());
    assert_refused(try_edits(parts(), &[KEEP, "<r a='1'><i></r>"]), "edited fragment 1");
    assert_refused(try_edits(parts(), &[KEEP, "<r a='2'><i/></r>"]), "the attribute \"a\" of \"r\" differs");
    assert_refused(try_edits(parts(), &[KEEP, "<j/>"]), "the document around its items has changed");
    assert_refused(
        try_edits(parts(), &[KEEP, "<!DOCTYPE r [<!ENTITY e ''>]><r a='1'><i>&e;</i></r>"]),
        "its DOCTYPE differs",
    );
    let latin = || Xml::new().split(&"<?xml version='1.0' encoding='ISO-8859-1'?><r><i/></r>".into());
    assert_refused(try_edits(latin(), &["<i>é</i>"]), "it is in UTF-8, and the merged document in ISO-8859-1");
    assert!(edited(latin(), &["<i>&#233;</i>"]).ends_with("<r><i>&#233;</i></r>"));
}

#[test]
fn each_of_several_documents_has_its_own_encoding() {
    let text = "<?xml version='1.0' encoding='ISO-8859-1'?><r><i/></r><r><i/></r>";
    let parts = Xml::new().multiple(true).split(&text.into()).unwrap();
    assert!(edited(Ok(parts.clone()), &[KEEP, "<i>é</i>"]).ends_with("<r><i>é</i></r>"));
    let latin = &b"<?xml version='1.0' encoding='ISO-8859-1'?><i>\xE9</i>"[..];
    assert_refused(merge_changed(&parts, |part| part.replace(latin)), "fragment 1: it is in ISO-8859-1");
    let ascii = Xml::new().split(&"<?xml version='1.0' encoding='US-ASCII'?><r><i/></r>".into());
    assert_refused(try_edits(ascii, &["<i>é</i>"]), "the merged document in US-ASCII");
}

#[test]
fn ascii_holds_only_for_the_document_that_declares_it() {
    let (ascii, plain) = ("<?xml version='1.0' encoding='US-ASCII'?><r><i/></r><!--z-->\n", "<r><i/></r>\n");
    for (depth, edit) in [(0, "<r>é</r>"), (1, "<i>é</i>")] {
        let split = |documents: [&str; 2]| Xml::new().multiple(true).depth(depth).split(&documents.concat().into());
        assert!(edited(split([ascii, plain]), &[KEEP, edit]).contains(edit));
        assert!(edited(split([plain, ascii]), &[edit, KEEP]).contains(edit));
        assert_refused(try_edits(split([plain, ascii]), &[KEEP, edit]), "the merged document in US-ASCII");
    }
}

#[test]
fn a_skipped_root_takes_its_document_along() {
    let documents = [
        "<?xml version='1.0' encoding='ISO-8859-1'?>\n<!--a-->\n<a/>\n<!--/a-->\n",
        "<!DOCTYPE b [<!ENTITY e '>'>]><b>&e;</b>\n",
        "\u{FEFF}<c/>\n",
        "<?xml version='1.0'?><?xml-stylesheet?><d/>\n",
    ];
    let roots = Xml::new().multiple(true).depth(0);
    for kept in 0..16 {
        let is_kept = |index: usize| kept >> index & 1 == 1;
        let edits = [0, 1, 2, 3].map(|index| if is_kept(index) { KEEP } else { SKIP });
        let expected: String = (0..4).filter(|&index| is_kept(index)).map(|index| documents[index]).collect();
        let merged = edited(roots.split(&documents.concat().into()), &edits);
        // The mark of a first document stays for the next.
        assert_eq!(merged.trim_start_matches('\u{FEFF}'), expected.trim_start_matches('\u{FEFF}'), "{edits:?}");
    }
    let wide = roots.split(&utf16("<a/>\n<b/>", u16::to_le_bytes).into()).unwrap();
    let second = merge_changed(&wide, |part| if part.index() == 0 { part.skip() } else { part });
    assert_eq!(second.unwrap(), utf16("<b/>", u16::to_le_bytes));

    let mixed = "<r>\u{FEFF}<i/></r><?xml version='1.0'?><i/><?xml version='1.0'?><r/>".into();
    let parts = Xml::new().multiple(true).element("i").unwrap().split(&mixed);
    assert_eq!(edited(parts, &[SKIP, SKIP]), "<r>\u{FEFF}</r><?xml version='1.0'?><r/>");
}

#[test]
fn a_root_in_a_batch_may_be_edited_or_skipped() {
    let parts = || Xml::new().multiple(true).depth(0).batch(5).split(&"<?xml version='1.0'?><a/>\n<b/>\n".into());
    assert_eq!(edited(parts(), &["<c/>", KEEP]), "<?xml version='1.0'?><c/>\n<b/>\n");
    assert_eq!(edited(parts(), &[SKIP, KEEP]), "<b/>\n");
}

#[test]
fn the_gaps_between_untouched_items_show_which_document_an_edit_is_in() {
    let text = "<?xml version='1.0' encoding='US-ASCII'?><r><x/><g><x/><x/></g><x/></r>";
    let parts = Xml::new().element("x").unwrap().split(&text.into());
    assert_refused(try_edits(parts, &[KEEP, KEEP, KEEP, "<x>é</x>"]), "the merged document in US-ASCII");
    let text = "<?xml version='1.0' encoding='ISO-8859-1'?><r><x/></r>\n<r><x/><x/><x/></r>";
    let parts = Xml::new().multiple(true).split(&text.into());
    assert!(edited(parts, &[KEEP, KEEP, KEEP, "<x>é</x>"]).ends_with("<x/><x>é</x></r>"));
}

#[test]
fn a_skipped_root_takes_its_byte_order_mark_along() {
    let parts = Xml::new().multiple(true).element("x").unwrap().split(&"<r><x/></r>\u{FEFF}<x>r</x>".into());
    assert_eq!(edited(parts, &[KEEP, SKIP]), "<r><x/></r>");
}

#[test]
fn a_doubled_byte_order_mark_is_passed_over_and_restored() {
    let source = "\u{FEFF}\u{FEFF}<?xml version='1.0'?><r><a/><b/></r>";
    let split = |splitter: Xml| splitter.split(&source.into());
    assert_reversible(&split(Xml::new()).unwrap(), source.as_bytes());
    assert_eq!(edited(split(Xml::new()), &["\u{FEFF}\u{FEFF}<c/>", KEEP]), source.replace("<a/>", "<c/>"));
    let sent =
        split(Xml::new()).unwrap().into_iter().map(|part| fragmenta::Fragment::unpack(part.pack().unwrap()).unwrap());
    assert_eq!(fragmenta::merge(sent).unwrap().to_bytes(), source);
}
