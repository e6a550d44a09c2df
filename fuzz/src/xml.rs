//! `Xml` has one answer, its fragments are XML, and its verdict and elements are those of roxmltree.

use fragmenta::{ErrorKind, Xml};
use roxmltree::{Document, Node};

use crate::choices::{Choices, is_encoded, stretched_seeds};
use crate::samples::{XML, cases};
use crate::support::{grouped, outcome_of};

const WITH_DOCTYPE: &str = r#"<?xml version="1.0" encoding="ISO-8859-1" standalone="yes"?>
<!DOCTYPE r [<!ENTITY a "x&b;"><!ENTITY b '<i/>'><!ENTITY % p "<!ELEMENT r (e|f)*>">%p;<!NOTATION n PUBLIC "n">
<!ATTLIST e xmlns:p CDATA "v" k (x|y) #IMPLIED>]><r><e>&a;<![CDATA[]]]]><?t d?>&#x41;</e></r>"#;

pub fn seeds() -> Vec<Vec<u8>> {
    let item = "<e a='1' p:b=\"&amp;\"><f>text é</f><g/><!-- c --></e>\n";
    let long = stretched_seeds(7, ["<r xmlns:p='v'>", item, "<p:e><![CDATA[<]]></p:e></r>"]);
    [cases("xml", &[XML, WITH_DOCTYPE]), long].concat()
}

pub fn check(data: &[u8]) {
    let (mut choices, ref input) = Choices::take_stretched(data);
    if is_encoded(input) {
        return;
    }
    let xml = match choices.among(&[Ok(1), Ok(2), Err("e"), Ok(0), Err("p:e"), Err("{u}e")]) {
        Ok(depth) => Xml::new().depth(depth),
        Err(name) => Xml::new().element(name).unwrap(),
    };
    let grouping = choices.grouping();
    let xml = xml.multiple(choices.flag()).max_depth(choices.limit().map_or(1024, |depth| depth as usize));
    let splitter = grouped!(xml, grouping);
    let outcome = outcome_of(&splitter, input);
    choices.assert_answer(&splitter, input, &outcome);
    for (_, bytes) in outcome.pieces.into_iter().take(4) {
        Xml::new().depth(0).split(&bytes.into()).expect("a fragment parses alone");
    }
    agree_with_roxmltree(input);
}

fn agree_with_roxmltree(input: &[u8]) {
    // roxmltree checks little of declarations and DOCTYPEs. The conformance suite covers those.
    let is_plain = |text: &&str| !text.contains("<!DOCTYPE") && !text.contains("<?");
    let Some(text) = str::from_utf8(input).ok().filter(is_plain) else { return };
    match (Xml::new().split(&input.to_vec().into()), Document::parse(text)) {
        (Ok(ours), Ok(theirs)) => {
            let children = theirs.root_element().children().filter(Node::is_element);
            assert!(ours.bodies().eq(children.map(|child| &input[child.range()])));
        }
        (Err(error), Ok(_)) => assert!(error.kind() == ErrorKind::Limit || is_let_through(&error, input), "{error}"),
        (Ok(_), Err(error)) => panic!("only roxmltree refuses this: {error}"),
        (Err(_), Err(_)) => {}
    }
}

/// What the standards forbid and roxmltree takes.
fn is_let_through(error: &fragmenta::Error, input: &[u8]) -> bool {
    let has_empty_prefix = error.offset().is_some_and(|at| input.get(at as usize) == Some(&b':'));
    has_empty_prefix || error.message().contains("namespace")
}
