//! JSON by recursive descent, and paths on the tree.

use std::ops::Range;

use crate::support::Siblings;

const MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Debug)]
pub struct Node {
    pub key: Option<Range<usize>>,
    pub range: Range<usize>,
    pub children: Vec<Node>,
}

/// An error is the offset of the offending token, or the input's length.
struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    allow_nan: bool,
}

pub fn parse(text: &[u8], allow_nan: bool) -> Result<Vec<Node>, usize> {
    let mut parser = Parser { text, at: 0, allow_nan };
    let mut values = Vec::new();
    while let Some(first) = parser.peek() {
        if let Some(separator) = [&b"\x1E"[..], MARK].iter().find(|&it| text[parser.at..].starts_with(it)) {
            parser.at += separator.len();
            continue;
        }
        values.push(parser.value(None)?);
        if !b"[{\"".contains(&first) && text.get(parser.at).is_some_and(|next| !b" \t\r\n".contains(next)) {
            return Err(parser.at);
        }
    }
    Ok(values)
}

impl Parser<'_> {
    fn peek(&mut self) -> Option<u8> {
        self.at += self.text[self.at..].iter().take_while(|byte| b" \t\r\n".contains(byte)).count();
        self.text.get(self.at).copied()
    }

    fn take(&mut self, byte: u8) -> Result<(), usize> {
        if self.peek() != Some(byte) {
            return Err(self.at);
        }
        self.at += 1;
        Ok(())
    }

    fn value(&mut self, key: Option<Range<usize>>) -> Result<Node, usize> {
        let first = self.peek().ok_or(self.at)?;
        let (start, mut children) = (self.at, Vec::new());
        match first {
            b'[' | b'{' => {
                self.at += 1;
                while self.take(first + 2).is_err() {
                    if !children.is_empty() {
                        self.take(b',')?;
                    }
                    let key = if first == b'{' {
                        Some(self.string().and_then(|key| self.take(b':').map(|()| key))?)
                    } else {
                        None
                    };
                    children.push(self.value(key)?);
                }
            }
            b'"' => _ = self.string()?,
            _ => self.scalar()?,
        }
        Ok(Node { key, range: start..self.at, children })
    }

    fn string(&mut self) -> Result<Range<usize>, usize> {
        self.take(b'"')?;
        let (start, end) = (self.at - 1, self.text.len());
        loop {
            self.at += match self.text[self.at..] {
                [] | [b'\\'] => return Err(end),
                [b'"', ..] => break,
                [b'\\', b'u', ref rest @ ..] if rest.iter().take(4).all(u8::is_ascii_hexdigit) => 2 + rest.len().min(4),
                [b'\\', letter, ..] if b"\"\\/bfnrt".contains(&letter) => 2,
                [b'\\' | ..0x20, ..] => return Err(start),
                _ => match (1..=4)
                    .map_while(|len| Some(str::from_utf8(self.text.get(self.at..self.at + len)?)))
                    .find(|read| read.is_ok() || read.is_err_and(|error| error.error_len().is_some()))
                {
                    Some(read) => read.map_err(|_| start)?.len(),
                    None => return Err(end),
                },
            };
        }
        self.at += 1;
        Ok(start..self.at)
    }

    fn scalar(&mut self) -> Result<(), usize> {
        let start = self.at;
        self.at += self.text[start..].iter().take_while(|byte| !b" \t\r\n,:[]{}\"".contains(byte)).count();
        let token = &self.text[start..self.at];
        let words = &["true", "false", "null", "NaN", "Infinity", "-Infinity"][..if self.allow_nan { 6 } else { 3 }];
        let is_number =
            |token: &[u8]| serde_json::from_slice::<&serde_json::value::RawValue>(token).is_ok() && token[0] < b'A';
        if words.iter().any(|word| word.as_bytes() == token) || is_number(token) {
            return Ok(());
        }
        let could_go_on =
            words.iter().any(|word| word.as_bytes().starts_with(token)) || is_number(&[token, b"1"].concat());
        Err(if could_go_on && self.at == self.text.len() { self.at } else { start })
    }
}

#[derive(Clone, Debug)]
pub enum Test {
    Name(&'static str),
    /// The list `['a','b']`.
    AOrB,
    Index(usize),
    Any,
    /// Every other element from the second.
    Odd,
    /// An object that has the member `b`.
    HasB,
}

/// Whether it descends, and its test.
pub type Step = (bool, Test);

pub fn spell(path: &[Step]) -> String {
    path.iter().fold("$".into(), |text, (descends, test)| {
        let test = match test {
            Test::Name(name) => format!("'{name}'"),
            Test::Index(index) => index.to_string(),
            Test::AOrB => "'a','b'".into(),
            Test::Any => "*".into(),
            Test::Odd => "1::2".into(),
            Test::HasB => "?@.b".into(),
        };
        format!("{text}{}[{test}]", if *descends { ".." } else { "" })
    })
}

fn has_name(text: &[u8], node: &Node, name: &str) -> bool {
    node.key.clone().is_some_and(|key| serde_json::from_slice::<String>(&text[key]).unwrap() == name)
}

pub fn matches<'a>(text: &[u8], node: &'a Node, path: &[Step], found: &mut Vec<&'a Node>) {
    let Some(((descends, test), rest)) = path.split_first() else { return found.push(node) };
    for (index, child) in node.children.iter().enumerate() {
        let passes = match test {
            Test::Name(name) => has_name(text, child, name),
            Test::Index(wanted) => child.key.is_none() && index == *wanted,
            Test::AOrB => has_name(text, child, "a") || has_name(text, child, "b"),
            Test::Any => true,
            Test::Odd => child.key.is_none() && index % 2 == 1,
            Test::HasB => child.children.iter().any(|member| has_name(text, member, "b")),
        };
        if passes {
            matches(text, child, rest, found);
        }
        if *descends {
            matches(text, child, path, found);
        }
    }
}

/// Whether a name after the leading ones is in none of the objects that it is tried on, nor inside an item under `..`.
pub fn has_unmatched_name(text: &[u8], values: &[Node], path: &[Step], leading: usize, items: &[&Node]) -> bool {
    let at = |nodes: &mut dyn Iterator<Item = &'_ Node>, path: &[Step]| -> Vec<Range<usize>> {
        let mut found = Vec::new();
        nodes.for_each(|node| matches(text, node, path, &mut found));
        found.iter().map(|node| node.range.clone()).collect()
    };
    let has_descent = path.iter().any(|(descends, _)| *descends);
    path.iter().enumerate().skip(leading).any(|(number, (descends, test))| {
        let names = match test {
            Test::Name(name) => vec![*name],
            Test::AOrB => vec!["a", "b"],
            _ => vec![],
        };
        let then = |step: Step| at(&mut values.iter(), &[&path[..number], &[step]].concat());
        let mut tried = at(&mut values.iter(), &path[..number]);
        tried.extend(if *descends { then((true, Test::Any)) } else { vec![] });
        let is_in_item = |place: &Range<usize>| items.iter().any(|item| item.range.contains(&place.start));
        let is_found = |name| {
            !then((*descends, Test::Name(name))).is_empty()
                || (has_descent && !at(&mut items.iter().copied(), &[(true, Test::Name(name))]).is_empty())
        };
        tried.iter().any(|place| text[place.start] == b'{' && !is_in_item(place)) && !names.into_iter().all(is_found)
    })
}

/// The outermost of the values that start at `picked`, as runs of siblings.
pub fn runs(
    text: &[u8],
    siblings: &[Node],
    parent: Option<&Node>,
    picked: &[usize],
    batched: bool,
    found: &mut Vec<Siblings>,
) {
    let is_sequence = siblings.first().is_some_and(|first| text[..first.range.start].contains(&0x1E));
    let (prefix, suffix) = match parent.map(|parent| text[parent.range.start]) {
        _ if !batched => (vec![], vec![]),
        None => (if is_sequence { vec![0x1E] } else { vec![] }, vec![b'\n']),
        Some(open) => (vec![open], vec![open + 2]),
    };
    let (mut in_run, mut last_end) = (false, 0);
    for node in siblings {
        let gap = &text[std::mem::replace(&mut last_end, node.range.end)..node.range.start];
        in_run &= parent.is_some() || !(gap.contains(&MARK[0]) || (gap.contains(&0x1E) && !is_sequence));
        let was_in_run = std::mem::replace(&mut in_run, picked.contains(&node.range.start));
        if !in_run {
            runs(text, &node.children, Some(node), picked, batched, found);
            continue;
        }
        let start = node.key.as_ref().filter(|_| batched).unwrap_or(&node.range).start;
        if !was_in_run {
            found.push(Siblings { items: Vec::new(), prefix: prefix.clone(), suffix: suffix.clone(), offset: start });
        }
        found.last_mut().unwrap().items.push(start..node.range.end);
    }
}
