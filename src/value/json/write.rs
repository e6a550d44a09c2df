//! Writes a value as JSON, on one line.

use crate::simd::short;
use crate::value::tape::{Kind, Node, Span, Tape};

#[inline(always)]
pub(crate) fn write(node: Node, out: &mut Vec<u8>) {
    match node.kind() {
        Kind::Null => out.extend_from_slice(b"null"),
        Kind::Bool | Kind::Number => out.extend_from_slice(node.text()),
        Kind::Array | Kind::LongArray | Kind::Record => write_nested(node, out),
        _ => write_string(node.tape, node.entry().text, out),
    }
}

fn write_nested(node: Node, out: &mut Vec<u8>) {
    let close = if node.is_array() {
        out.push(b'[');
        node.for_items(|item| {
            write(item, out);
            out.push(b',');
        });
        b']'
    } else {
        out.push(b'{');
        for field in node.children() {
            write_string(node.tape, field.entry().name, out);
            out.push(b':');
            write(field, out);
            out.push(b',');
        }
        b'}'
    };
    out.pop_if(|last| *last == b',');
    out.push(close);
}

#[inline(always)]
fn write_string(tape: &Tape, span: Span, out: &mut Vec<u8>) {
    let mut rest = span.range();
    out.push(b'"');
    loop {
        let special = short::find(&tape.text, rest.clone(), [b'"', b'\\'], 0x20);
        short::append(&tape.text, rest.start..special, out);
        if special == rest.end {
            return out.push(b'"');
        }
        write_escape(tape.text[special], out);
        rest.start = special + 1;
    }
}

fn write_escape(byte: u8, out: &mut Vec<u8>) {
    let letter = match byte {
        b'"' | b'\\' => byte,
        0x08 => b'b',
        0x0C => b'f',
        b'\n' => b'n',
        b'\r' => b'r',
        b'\t' => b't',
        _ => return out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
    };
    out.extend_from_slice(&[b'\\', letter]);
}
