//! Random documents, against another parser and against the exact scanner.

use fragmenta::{Content, Xml};
use proptest::prelude::*;
use proptest::sample::select;
use roxmltree::{Document, Node, ParsingOptions};

use crate::generate::{DOCTYPE, damaged, document};
use crate::support::{Outcome, Siblings, assert_one_answer, cuts, grouped, grouping, piece, seeded};
use crate::{element, split};

fn parse(text: &str) -> Result<Document<'_>, roxmltree::Error> {
    Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })
}

#[derive(Clone, Copy, Debug)]
enum Pick {
    Depth(usize),
    Local,
    Prefixed,
    Expanded,
}

fn pick() -> impl Strategy<Value = Pick> {
    prop_oneof![3 => (0..4usize).prop_map(Pick::Depth), 1 => Just(Pick::Local), 1 => Just(Pick::Prefixed), 1 => Just(Pick::Expanded)]
}

fn source<'a>(node: Node<'_, 'a>) -> &'a str {
    &node.document().input_text()[node.range()]
}

fn written_name<'a>(node: Node<'_, 'a>) -> &'a str {
    source(node)[1..].split([' ', '\t', '\r', '\n', '/', '>']).next().unwrap()
}

impl Pick {
    fn splitter(self) -> Xml {
        match self {
            Self::Depth(depth) => Xml::new().depth(depth),
            Self::Local => element("item"),
            Self::Prefixed => element("p:item"),
            Self::Expanded => element("{urn:p}item"),
        }
    }

    fn items<'a, 'b>(self, document: &'a Document<'b>) -> Vec<Node<'a, 'b>> {
        let matches = |node: Node| {
            node.is_element()
                && match self {
                    Self::Depth(depth) => node.ancestors().count() == depth + 2,
                    Self::Local => node.tag_name().name() == "item",
                    Self::Prefixed => written_name(node) == "p:item",
                    Self::Expanded => node.has_tag_name(("urn:p", "item")),
                }
        };
        document.descendants().filter(|&node| matches(node) && !node.ancestors().skip(1).any(matches)).collect()
    }
}

/// What an element means, whatever its prefixes.
fn meaning(node: Node) -> Vec<String> {
    let describe = |node: Node| {
        let attributes: Vec<_> = node.attributes().map(|it| (it.namespace(), it.name(), it.value())).collect();
        format!("{:?} {attributes:?} {:?}", node.tag_name(), node.text())
    };
    node.descendants().map(describe).collect()
}

fn runs(items: &[Node]) -> Vec<Siblings> {
    let joins = |a: &Node, b: &Node| {
        let between = || a.next_siblings().skip(1).take_while(|node| node != b);
        let is_filler =
            |node: Node| node.is_comment() || node.is_pi() || node.text().is_some_and(|text| text.trim().is_empty());
        a.parent() == b.parent() && between().all(|node| !node.is_element() && is_filler(node))
    };
    let run = |run: &[Node]| {
        let (mut prefix, mut suffix) = (String::new(), String::new());
        for (child, parent) in run[0].ancestors().zip(run[0].ancestors().skip(1).filter(Node::is_element)) {
            let after_attributes = parent.attributes().map(|it| it.range().end).max().unwrap_or(parent.range().start);
            let text = child.document().input_text();
            let end = after_attributes + text[after_attributes..].find('>').unwrap() + 1;
            prefix.insert_str(0, &text[parent.range().start..end]);
            suffix += &format!("</{}>", written_name(parent));
        }
        let items = run.iter().map(Node::range).collect();
        Siblings {
            items,
            prefix: (DOCTYPE.to_owned() + &prefix).into(),
            suffix: suffix.into(),
            offset: run[0].range().start,
        }
    };
    items.chunk_by(joins).map(run).collect()
}

/// Feeding a few bytes at a time leaves all to the exact scanner.
fn plain_outcome(splitter: &Xml, input: &[u8]) -> Outcome {
    let (mut feeder, mut outcome) = (splitter.feeder().unwrap(), Outcome::default());
    let mut results: Vec<_> = input.chunks(3).flat_map(|bytes| feeder.feed(bytes).collect::<Vec<_>>()).collect();
    results.extend(feeder.finish());
    for result in results {
        match result {
            Ok(fragment) => outcome.pieces.push(piece(&fragment)),
            Err(error) => return Outcome { error: Some((error.kind(), error.offset().unwrap())), ..outcome },
        }
    }
    outcome
}

/// Second bytes that look like `]`, `[`, a letter and a digit.
const PAIRS: &[&[u8]] = &[
    b"<\x83] \x83[='\x83\x83'>\x83]]></\x83]>",
    b"<e><![CDATA[\x83]]>]]></e>",
    b"\x83A\x81\x30",
    b"\xB1\xB1",
    b"\x80",
    b"<e/>",
];

/// Many good bits, and in half the cases one that may be bad.
fn mostly(good: &[&'static [u8]], bad: &[&'static [u8]]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let bad = proptest::option::of((any::<proptest::sample::Index>(), select(bad.to_vec())));
    (proptest::collection::vec(select(good.to_vec()), 0..400), bad).prop_map(|(mut bits, bad)| {
        bad.into_iter().for_each(|(place, bit)| bits.insert(place.index(bits.len() + 1), bit));
        bits.concat()
    })
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn lone_items_are_the_elements_and_mean_the_same(text in document(), pick in pick(), cuts in cuts()) {
        let document = parse(&text).unwrap();
        let (items, outcome) = (pick.items(&document), plain_outcome(&pick.splitter(), text.as_bytes()));
        prop_assert_eq!(outcome.pieces.len(), items.len());
        prop_assert!(outcome.error.is_none() || items.is_empty());
        for ((range, bytes), item) in outcome.pieces.iter().zip(items) {
            prop_assert_eq!(range.start as usize..range.end as usize, item.range());
            prop_assert_eq!(meaning(parse(str::from_utf8(bytes).unwrap()).unwrap().root_element()), meaning(item));
        }
        assert_one_answer(&pick.splitter(), text.as_bytes(), &cuts, &outcome);
    }

    #[test]
    fn batches_are_runs_under_their_ancestors(text in document(), pick in pick(), mut grouping in grouping(), cuts in cuts()) {
        let document = parse(&text).unwrap();
        let items = pick.items(&document);
        prop_assume!(!items.is_empty());
        grouping.batch = grouping.batch.or(Some(50));
        grouping.max_size = grouping.max_size.map(|size| 8 * size);
        grouping.max_item = grouping.max_item.map(|size| 8 * size);
        let expected = grouping.apply(text.as_bytes(), &runs(&items));
        assert_one_answer(&grouped!(pick.splitter(), grouping), text.as_bytes(), &cuts, &expected);
    }

    #[test]
    fn damage_has_one_answer(input in damaged(), pick in pick(), grouping in grouping(), depth in 3..12usize, cuts in cuts()) {
        let splitter = grouped!(pick.splitter().max_depth(depth), grouping);
        assert_one_answer(&splitter, &input, &cuts, &plain_outcome(&splitter, &input));
    }

    #[test]
    fn pairs_of_bytes_have_one_answer(
        encoding in select(&["Shift_JIS", "GB18030"][..]),
        content in mostly(PAIRS, &[b"\x83", b"\x83 ", b"\xB1]]>", b"\x83\x83]]>", b"<\x83[></\x83]>"]),
        cuts in cuts(),
    ) {
        let input = [format!("<?xml version='1.0' encoding='{encoding}'?><r>").as_bytes(), &content, b"</r>"].concat();
        assert_one_answer(&Xml::new(), &input, &cuts, &plain_outcome(&Xml::new(), &input));
    }

    #[test]
    fn long_sections_have_one_answer(
        (start, end) in select(&[("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?p ", "?>")][..]),
        inside in mostly(&[b"<e>", b"- ", b"]] ", b"? ", b"</e>", b"&", "é😀".as_bytes()], &[b"--", b"]]>", b"?>", b"\xC3", b"\0"]),
        cuts in cuts(),
    ) {
        let section = [start.as_bytes(), &inside, end.as_bytes()].concat();
        let input = [&section[..], b"<r><e>", &section, b"</e><e/>", &section, b"<e/></r>"];
        let input = input[usize::from(end == "]]>")..].concat();
        assert_one_answer(&Xml::new(), &input, &cuts, &plain_outcome(&Xml::new(), &input));
    }

    #[test]
    fn namespaces_from_the_doctype_have_one_answer(
        content in mostly(&[b"<item/>", b"<d><p:item/><item/></d>", b"<g><item/><d/></g>", b" "], &[b"<g><n/></g>", b"<p:item/>"]),
        pick in pick(),
        cuts in cuts(),
    ) {
        let doctype = "<!DOCTYPE r [<!ATTLIST d xmlns:p CDATA 'urn:p' xmlns CDATA 'urn:p'><!ATTLIST n z:a CDATA '1'>]>";
        let input = [doctype.as_bytes(), b"<r>", &content, b"</r>"].concat();
        assert_one_answer(&pick.splitter(), &input, &cuts, &plain_outcome(&pick.splitter(), &input));
    }

    #[test]
    fn joined_documents_give_the_items_of_each(texts in proptest::collection::vec(document(), 0..4), cuts in cuts()) {
        let (splitter, joined) = (Xml::new().multiple(true), texts.concat());
        let outcome = plain_outcome(&splitter, joined.as_bytes());
        let each = texts.iter().flat_map(|text| split(&Xml::new(), text).unwrap());
        prop_assert!(outcome.error.is_none() && each.eq(outcome.pieces.iter().map(|piece| piece.1.clone())));
        assert_one_answer(&splitter, joined.as_bytes(), &cuts, &outcome);
    }

    #[test]
    fn an_envelope_is_the_document_less_the_other_items(text in document(), pick in pick()) {
        let document = parse(&text).unwrap();
        let (items, start) = (pick.items(&document), text.len() - text.trim_start_matches('\u{FEFF}').len());
        prop_assume!(!items.is_empty());
        let holes: Vec<_> = runs(&items).iter().map(|run| run.items[0].start..run.items.last().unwrap().end).collect();
        let expected = items.iter().map(|item| {
            let is_kept = |at: &usize| item.range().contains(at) || !holes.iter().any(|hole| hole.contains(at));
            (start..text.len()).filter(is_kept).map(|at| text.as_bytes()[at]).collect::<Vec<_>>()
        });
        let parts = split(&pick.splitter().envelope(true), &text).unwrap();
        prop_assert_eq!(parts.len(), items.len());
        prop_assert!(expected.zip(parts).step_by(4).all(|(expected, part)| expected == part));
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn verdicts_agree_with_another_parser(input in damaged()) {
        let ours = Xml::new().split(&Content::from(input.clone())).map(|fragments| fragments.len());
        let plain = plain_outcome(&Xml::new(), &input);
        prop_assert_eq!(ours.as_ref().err().map(|error| (error.kind(), error.offset().unwrap())), plain.error);
        let theirs = str::from_utf8(&input).ok().and_then(|text| parse(text).ok());
        let theirs = theirs.map(|document| Pick::Depth(1).items(&document).len());
        prop_assert_eq!(ours.as_ref().ok(), theirs.as_ref(), "{:?} in {}", ours, String::from_utf8_lossy(&input));
    }
}
