//! Reads XML elements as records: their attributes and their children, by their local names.

mod ancestors;
mod parents;
mod read;

use foldhash::HashMap;

use self::ancestors::{Ancestors, ancestor_starts};
use self::parents::XmlWalker;
use self::read::{Stop, read};
use super::Xml;
use super::walk::{self, Cursor, Piece};
use crate::content::Source;
use crate::error::{Error, ErrorKind, Message, Result, message};
use crate::fragment::{Table, Wrapper};
use crate::split::Stream;
use crate::value::parents::GapWalker;
use crate::value::read::{RecordReader, RecordSource};
use crate::value::tape::{Syntax, Tape, as_str};
use crate::value::text::one_line_end;
use crate::value::write::{Copier, CopyStyle, Frame, Frames};
use crate::value::{SOLE_FIELD, Wanted, bad_record, changed, too_deep};

/// How far down a list is looked for, in an input that is one record.
const DEEPEST_LIST: usize = 16;

pub(crate) struct XmlRecords {
    stream: Stream,
    /// Whether no option says what the records are.
    is_by_default: bool,
}

impl XmlRecords {
    pub fn open(splitter: Xml, source: Source) -> Result<Self> {
        let is_by_default = splitter.options.depth.is_none() && splitter.options.element.is_none();
        // A batch, even of one, comes with its ancestors' tags.
        Ok(Self { stream: splitter.batch(1).stream(source)?, is_by_default })
    }
}

impl RecordSource for XmlRecords {
    fn next_table(&mut self) -> Result<Option<Table>> {
        self.stream.next_table().transpose()
    }

    fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        self.stream.place_at_row(table, row, error)
    }

    fn position(&self) -> u64 {
        self.stream.source_position()
    }

    fn notes(&self) -> Vec<Message> {
        self.stream.notes()
    }

    fn reader(&self, wanted: Wanted) -> Box<dyn RecordReader> {
        // A field may be called `@id`, `p:id` or `{uri}id`, and which it is depends on all that have the local name.
        let local = |name: &String| match &**name {
            "#text" => SOLE_FIELD.into(),
            _ => name.rsplit(['@', ':', '}']).next().unwrap_or(name).into(),
        };
        let wanted = if let Wanted::Only(names) = wanted { Some(names.iter().map(local).collect()) } else { None };
        Box::new(XmlReader { wanted, ancestors: Ancestors::default() })
    }

    fn copier(&self, _: CopyStyle) -> Copier {
        Copier { frames: Frames::by_wrapper(frame), respell: None }
    }

    fn gap_walker(&self) -> Option<Box<dyn GapWalker>> {
        Some(Box::new(XmlWalker))
    }

    fn other_reading(&self, table: &Table) -> Option<Error> {
        let record = self.is_by_default.then(|| &table.bytes[table.body(0)])?;
        let mut element = record;
        for _ in 0..DEEPEST_LIST {
            let (name, children) =
                children_by_name(element)?.into_iter().find(|(_, own)| 2 * own.bytes > record.len())?;
            if children.count > 1 {
                let own_name = Cursor { text: record, at: 1 }.name()?;
                let [name, own_name] = [name, &record[1..own_name.local.end]].map(String::from_utf8_lossy);
                let problem =
                    format!("the whole input is one record, <{own_name}>, and most of it is a list of <{name}>");
                // `element` takes the outermost elements of a name.
                let list =
                    if name == own_name { message!("a greater `depth`") } else { message!("`element={}`", name) };
                let hint = Message::from("for the elements in that list set ")
                    + list
                    + message!(", and for the one record `element={}`", own_name);
                return Some(bad_record(problem).with_hint(hint));
            }
            element = children.last;
        }
        None
    }
}

#[derive(Default)]
struct Children<'a> {
    count: usize,
    bytes: usize,
    last: &'a [u8],
}

fn children_by_name(element: &[u8]) -> Option<HashMap<&[u8], Children<'_>>> {
    let (mut cursor, mut found) = (Cursor { text: element, at: 1 }, HashMap::<_, Children>::default());
    cursor.close_tag().filter(|&has_content| has_content)?;
    loop {
        let start = cursor.at;
        match cursor.step()? {
            Piece::EndTag => return Some(found),
            Piece::StartTag => {
                let children = found.entry(&element[start + 1..cursor.name()?.local.end]).or_default();
                cursor.skip_element()?;
                *children = Children {
                    count: children.count + 1,
                    bytes: children.bytes + cursor.at - start,
                    last: &element[start..cursor.at],
                };
            }
            _ => {}
        }
    }
}

#[derive(Clone)]
struct XmlReader {
    /// The local names of the children to read, unless all are wanted.
    wanted: Option<Vec<Vec<u8>>>,
    ancestors: Ancestors,
}

impl XmlReader {
    #[inline]
    fn read_element(&mut self, element: &[u8], wrapper: &Wrapper, is_record: bool, tape: &mut Tape) -> Result<()> {
        self.ancestors.update(wrapper)?;
        let (element, wanted) = (self.ancestors.decode(element)?, self.wanted.as_deref().filter(|_| is_record));
        tape.start(Syntax::Elements);
        let mut outcome = read(&element, &self.ancestors, wanted, tape);
        if let Err(Stop::Entity) = outcome {
            let expanded = self.ancestors.expand(&element)?;
            tape.start(Syntax::Elements);
            outcome = read(&expanded, &self.ancestors, wanted, tape);
        }
        outcome.map_err(|stop| match stop {
            Stop::TooDeep => too_deep(),
            Stop::TooManyNamespaces => Error::new(ErrorKind::Limit, "the record has more than 65,535 namespaces"),
            Stop::Entity | Stop::Changed => changed(),
        })
    }
}

impl RecordReader for XmlReader {
    fn read(&mut self, table: &Table, row: usize, tape: &mut Tape) -> Result<()> {
        self.read_element(&table.bytes[table.body(row)], table.wrapper(row), true, tape)
    }

    fn read_parent(&mut self, text: &[u8], table: &Table, row: usize, tape: &mut Tape) -> Result<()> {
        self.read_element(text, table.wrapper(row), false, tape)?;
        tape.arrange(None)
    }

    fn fork(&self) -> Box<dyn RecordReader> {
        Box::new(self.clone())
    }
}

fn frame(wrapper: &Wrapper) -> Frame {
    let starts: Vec<_> = ancestor_starts(wrapper).collect();
    let (head, open) = wrapper.prefix.split_at(starts.iter().rev().nth(1).map_or(wrapper.prefix.len(), |&at| at));
    let (close, tail) = wrapper.suffix.split_at(memchr::memrchr(b'<', &wrapper.suffix).unwrap_or(0));
    let (head, open, close, tail) = (head.into(), open.into(), close.into(), [tail.trim_ascii_end(), b"\n"].concat());
    Frame { head, open, separator: b"\n", close, tail, is_single: starts.is_empty(), ..Frame::default() }
}

/// The start of a text that has been decoded. If it has an XML declaration, that no longer names the old encoding.
pub(crate) fn declaring_utf8(mut start: Vec<u8>) -> Vec<u8> {
    let encoding = walk::declaration(&start).and_then(|(declaration, end)| {
        let found = walk::attributes(declaration, "<?xml".len()).find(|attribute| attribute.name == b"encoding")?;
        Some(end - declaration.len() + found.range.start..end - declaration.len() + found.range.end)
    });
    if let Some(range) = encoding {
        start[range].fill(b' ');
    }
    start
}

/// The element of `text` that has its name at `position`, with its tags.
pub(crate) fn element_at(text: &[u8], position: usize) -> &[u8] {
    let mut cursor = Cursor { text, at: position };
    let range = memchr::memrchr(b'<', &text[..position]).zip(cursor.skip_element());
    range.map_or(b"", |(start, ())| &text[start..cursor.at])
}

/// The text of some content, without its tags, comments and instructions.
pub(crate) fn words(content: &[u8]) -> String {
    let (mut cursor, mut words) = (Cursor { text: content, at: 0 }, String::new());
    while let Some(piece) = cursor.step() {
        match piece {
            Piece::StartTag => _ = cursor.close_tag(),
            Piece::Cdata(section) => words += &one_line_end(&as_str(&content[section])),
            Piece::Text(text) => {
                let text = as_str(&content[text]);
                for (number, piece) in one_line_end(&text).split('&').enumerate() {
                    let reference = walk::reference(piece.as_bytes()).filter(|_| number > 0);
                    words.extend(reference.map(|(character, _)| character));
                    words += &piece[reference.map_or(0, |(_, rest)| piece.len() - rest.len())..];
                }
            }
            _ => {}
        }
    }
    words
}
