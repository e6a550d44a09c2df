//! The functions `text` and `xml`, which go back from a value to the element that it was read from.

use std::borrow::Cow;

use foldhash::HashMap;

use super::call::Call;
use super::evaluate::{Subject, Values};
use crate::error::Result;
use crate::format::xml::records::{element_at, words};
use crate::value::Value;
use crate::value::tape::{Kind, Node, Role, Syntax, as_str};

/// An element's words, without their markup. Any other value stays as it is.
pub(super) fn text<'r>(call: &mut Call<'_, 'r>) -> Result<Values<'r>> {
    map_elements(call, |value, node| match node.map(Node::kind).zip(node) {
        Some((Kind::Markup, node)) => Value::text_of(words(node.text())),
        Some((Kind::Record, node)) => Value::text_of(words(source(node))),
        _ => value.clone().into_owned(),
    })
}

/// An element as it is written, with its tags. Any other value gives null.
pub(super) fn xml<'r>(call: &mut Call<'_, 'r>) -> Result<Values<'r>> {
    map_elements(call, |_, node| match node.filter(|node| node.entry().role == Role::Element) {
        Some(node) => Value::text_of(as_str(source(node)).into_owned()),
        None => Value::Null,
    })
}

fn source(node: Node<'_>) -> &[u8] {
    element_at(&node.tape.text, node.name_in_source().start as usize)
}

/// Applies `change` to each value of the argument, or to each item if it is a list, with its place on the tape.
fn map_elements<'r>(call: &mut Call<'_, 'r>, change: fn(&Value, Option<Node>) -> Value<'static>) -> Result<Values<'r>> {
    let mut nodes = HashMap::default();
    if let Some(Subject { record, tape, parents }) = call.evaluator.subject
        && tape.syntax == Syntax::Elements
    {
        pair(record, tape.root(), &mut nodes);
        parents.iter().for_each(|parent| pair(&parent.fields, parent.tape.root(), &mut nodes));
    }
    let changed = |value: &Value| change(value, nodes.get(&std::ptr::from_ref(value).addr()).copied());
    let each = |value: Cow<Value>| match &*value {
        Value::Array(items) => Cow::Owned(Value::Array(items.iter().map(changed).collect())),
        value => Cow::Owned(changed(value)),
    };
    Ok(call.values(0)?.into_iter().map(each).collect())
}

/// Notes the node that each value was made from, by the value's address.
fn pair<'t>(value: &Value, node: Node<'t>, nodes: &mut HashMap<usize, Node<'t>>) {
    nodes.insert(std::ptr::from_ref(value).addr(), node);
    let mut children = node.children();
    match value {
        Value::Mixed(mixed) => {
            pair(&mixed.written, node, nodes);
            pair(&mixed.parts, node.mixed_parts().unwrap_or(node), nodes);
        }
        Value::Array(items) => items.iter().zip(children).for_each(|(item, child)| pair(item, child, nodes)),
        Value::Record(fields) => {
            // The value has the tape's fields in their order, less those that no path wants.
            for (name, field) in fields {
                if let Some(child) = children.find(|child| child.name() == name.as_bytes()) {
                    pair(field, child, nodes);
                }
            }
        }
        _ => {}
    }
}
