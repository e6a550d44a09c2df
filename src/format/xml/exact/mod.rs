//! The exact scanner. It reads one token at a time, checks it, and picks the items. Every error comes from here.

pub(super) mod chars;
pub(super) mod cursor;
pub(super) mod declaration;
pub(super) mod doctype;
pub(super) mod lexer;
pub(super) mod scope;
pub(super) mod skip;
pub(super) mod subset;
pub(super) mod tree;

use std::ops::Range;

use self::chars::{Charset, quoted, space_len};
use self::cursor::Cursor;
use self::declaration::{Declaration, Mark};
use self::doctype::Doctype;
use self::lexer::{Lexer, Token};
use self::tree::Tree;
use super::select::target::{NameSample, Target};
use super::select::wrappers::{Shape, Start, Wrappers};
use crate::error::{Error, ErrorKind, Result, message};
use crate::split::scanner::{Items, UTF8_MARK, Window};

/// Markup outside items falls under `max_item` too, but a small `max_item` is meant for the items.
const MARKUP_ALWAYS_ALLOWED: u64 = 32 << 10;
/// How far a document has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum Stage {
    Start,
    AfterMark,
    Prolog,
    AfterDoctype,
    /// The root has opened, and may have closed.
    Root,
}

pub(crate) struct Parser {
    pub target: Target,
    pub max_depth: usize,
    multiple: bool,
    pub is_utf16: bool,
    pub lexer: Lexer,
    stage: Stage,
    mark: Mark,
    pub doctype: Doctype,
    /// Changes whenever `doctype` may have.
    pub generation: u64,
    /// What fragments need of the declaration and the DOCTYPE.
    prolog: Vec<u8>,
    pub tree: Tree,
    pub wrappers: Wrappers,
    /// The start of the open item, and the number of its ancestors.
    pub item: Option<(u64, usize)>,
    /// Names for the error that there are no items. `None` once there is an item, or if having none is no error.
    pub sample: Option<NameSample>,
}

impl Parser {
    /// `tree` must have no open elements.
    #[inline(always)]
    pub fn new(
        target: Target,
        multiple: bool,
        allow_unmatched: bool,
        max_depth: usize,
        shape: Shape,
        tree: Tree,
    ) -> Self {
        Self {
            sample: (!allow_unmatched && !matches!(target, Target::Depth(0 | 1))).then(NameSample::default),
            target,
            max_depth,
            multiple,
            is_utf16: false,
            lexer: Lexer::default(),
            stage: Stage::Start,
            mark: Mark::None,
            doctype: Doctype::default(),
            generation: 0,
            prolog: Vec::new(),
            tree,
            wrappers: Wrappers::new(shape),
            item: None,
        }
    }

    /// Reads the next token. Returns false if that needs bytes beyond the window.
    pub fn step(&mut self, window: Window, limit: u64, items: &mut Items) -> Result<bool> {
        let start = self.lexer.at;
        if self.tree.depth() == 0 && self.lexer.is_idle() && !window.from(start).starts_with(b"<") {
            return self.outside_root(window, limit);
        }
        let found = self.lexer.next(window, limit, self.doctype.charset());
        if self.item.is_none() && self.lexer.searched > start + MARKUP_ALWAYS_ALLOWED {
            items.check_size("markup", start..self.lexer.searched)?;
        }
        let Some((token, cursor)) = found? else { return Ok(false) };
        match token {
            Token::StartTag => self.start_tag(window, cursor, items)?,
            Token::EndTag => self.tree.check_end(cursor).map(|()| self.close(items))?,
            Token::Text if !self.wrappers.is_in_run || space_len(cursor.rest) == cursor.rest.len() => {}
            Token::CdataStart if self.tree.depth() == 0 => return Err(cursor.error("CDATA outside the root element")),
            Token::Text | Token::CdataStart => self.end_run(items),
            Token::Reference => self.reference(cursor, items)?,
            Token::SectionPiece if self.stage < Stage::Prolog => self.stage = Stage::Prolog,
            Token::SectionPiece => {}
            Token::Declaration => self.declaration(window, cursor)?,
            Token::Doctype => self.doctype(window, cursor)?,
        }
        Ok(true)
    }

    /// Takes what is not markup before or after a root: whitespace, or a byte order mark, which some tools double.
    fn outside_root(&mut self, window: Window, limit: u64) -> Result<bool> {
        let (at, rest) = (self.lexer.at, window.from(self.lexer.at));
        let spaces = space_len(window.get(at..limit));
        let may_have_mark = self.stage < Stage::Prolog || (self.stage == Stage::Root && self.multiple);
        if spaces > 0 {
            self.lexer.at += spaces as u64;
            if self.stage < Stage::Prolog && self.multiple {
                self.replace_in_envelope(b"");
            } else if self.stage < Stage::Prolog {
                self.stage = Stage::Prolog;
            }
        } else if may_have_mark && rest.starts_with(UTF8_MARK) {
            self.begin_document(window, at)?;
            (self.stage, self.mark) = (Stage::AfterMark, Mark::Utf8);
            self.lexer.at += UTF8_MARK.len() as u64;
            self.replace_in_envelope(b"");
        } else if may_have_mark && UTF8_MARK.starts_with(rest) {
            return Ok(false);
        } else if rest[0] == 0 {
            return Err(Cursor::new(rest, at, Charset::Utf8).bad_char());
        } else if self.stage == Stage::Root {
            return Err(Error::format(at, "text after the root element"));
        } else {
            return Err(Error::format(at, "expected '<': text is not allowed before the root element"));
        }
        Ok(true)
    }

    /// If an envelope is being recorded, records `text` instead of what has been read of this document so far.
    fn replace_in_envelope(&mut self, text: &[u8]) {
        if let Some(recorder) = self.wrappers.recorder() {
            recorder.replace(self.lexer.at, text);
        }
    }

    /// Starts a new document at `offset`, if the last one has ended.
    fn begin_document(&mut self, window: Window, offset: u64) -> Result<()> {
        if self.stage < Stage::Root {
            return Ok(());
        }
        if !self.multiple {
            return Err(Error::format(offset, "a second document or root element starts here")
                .with_hint(message!("for documents that are joined end to end, use `multiple`")));
        }
        (self.stage, self.mark, self.doctype) = (Stage::Start, Mark::None, Doctype::default());
        self.target.set_charset(Charset::Utf8);
        self.wrappers.recorder().map_or(Ok(()), |recorder| recorder.end_document(window, offset))
    }

    fn declaration(&mut self, window: Window, mut cursor: Cursor) -> Result<()> {
        if self.tree.depth() == 0 {
            self.begin_document(window, cursor.at)?;
        }
        if self.stage >= Stage::Prolog {
            let hint = "nothing may come before it, not even a blank line";
            return Err(cursor.error("the XML declaration is not at the start of the document").with_hint(hint));
        }
        cursor.charset = Charset::Utf8;
        let declaration = Declaration::read(cursor, if self.is_utf16 { Mark::Utf16 } else { self.mark })?;
        (self.stage, self.doctype.declaration) = (Stage::Prolog, declaration);
        self.target.set_charset(declaration.charset);
        if !matches!(declaration.charset, Charset::Utf8 | Charset::Ascii) {
            self.prolog.extend(cursor.rest);
        } else if self.is_utf16 {
            self.replace_in_envelope(declaration.for_utf8());
        }
        Ok(())
    }

    fn doctype(&mut self, window: Window, mut cursor: Cursor) -> Result<()> {
        if self.tree.depth() == 0 {
            self.begin_document(window, cursor.at)?;
        }
        if self.stage >= Stage::AfterDoctype {
            return Err(cursor.error("a DOCTYPE is allowed only once, before the root element"));
        }
        (self.stage, cursor.charset) = (Stage::AfterDoctype, self.doctype.charset());
        subset::read(cursor, &mut self.doctype)?;
        if self.doctype.matters {
            if self.prolog.is_empty() && self.doctype.declaration.is_standalone {
                self.prolog.extend(self.doctype.declaration.for_utf8());
            }
            self.prolog.extend(cursor.rest);
        }
        Ok(())
    }

    fn start_tag(&mut self, window: Window, mut tag: Cursor, items: &mut Items) -> Result<()> {
        let depth = self.tree.depth();
        if depth == 0 {
            self.begin_document(window, tag.at)?;
            (self.stage, self.generation, tag.charset) = (Stage::Root, self.generation + 1, self.doctype.charset());
            self.wrappers.set_prolog(std::mem::take(&mut self.prolog));
        }
        if depth == self.max_depth {
            let hint = message!("if the input is right, raise `max_depth`");
            return Err(Error::limit(tag.at, message!("elements are nested deeper than `max_depth`, {}", depth))
                .with_hint(hint));
        }
        let (name, is_empty) = self.tree.start(tag, &mut self.doctype)?;
        if self.item.is_none() {
            let is_item = match &self.target {
                Target::Depth(wanted) => depth == *wanted,
                Target::Element(pattern) => pattern.matches(name.whole, &self.tree.scope),
            };
            if is_item {
                let hidden = &self.tree.scope.hidden(self.tree.inherited(depth));
                self.wrappers.begin_item(window, Start { offset: tag.at, depth, hidden }, &self.tree, items)?;
                (self.item, self.sample) = (Some((tag.at, depth)), None);
            } else {
                self.wrappers.enter(tag.rest, items);
            }
            if let Some(sample) = &mut self.sample {
                sample.add(name, depth, &self.tree.scope, &self.target);
            }
        }
        if is_empty {
            self.close(items);
        }
        Ok(())
    }

    fn close(&mut self, items: &mut Items) {
        self.tree.close();
        match self.item {
            None => self.wrappers.leave(items),
            Some((start, depth)) if depth == self.tree.depth() => {
                self.item = None;
                self.wrappers.end_item(start..self.lexer.at, items);
                if depth == 0 {
                    self.end_run(items);
                }
            }
            Some(_) => {}
        }
    }

    fn end_run(&mut self, items: &mut Items) {
        if self.item.is_none() {
            self.wrappers.end_run(items);
        }
    }

    fn reference(&mut self, cursor: Cursor, items: &mut Items) -> Result<()> {
        if self.doctype.reference_in_content(cursor, &mut self.tree)? && self.item.is_none() {
            let problem = format!("{} may hide items, and expanding entities is unsupported", quoted(cursor.rest));
            let hint = "if you trust the document, expand its entities first, as `xmllint --noent` does";
            return Err(Error::new(ErrorKind::Unsupported, problem).at(cursor.at).with_hint(hint));
        }
        self.end_run(items);
        Ok(())
    }

    pub fn finish(&mut self, window: Window) -> Result<()> {
        let end = window.end();
        let cut_off =
            |place: String| Error::format(end, format!("the input ends {place}")).with_hint("it may be cut off");
        match (self.lexer.unfinished(window), self.tree.innermost()) {
            (Some(what), _) => return Err(cut_off(format!("inside {what}"))),
            (_, Some(name)) => return Err(cut_off(format!("before the end tag of {}", quoted(name)))),
            _ if self.lexer.at < end => return Err(cut_off("inside a character".into())),
            _ if self.stage == Stage::Root || (self.multiple && self.stage < Stage::Prolog) => {}
            _ => return Err(Error::format(end, "the input has no root element")),
        }
        if let Some(sample) = &self.sample
            && sample.has_children
        {
            return Err(sample.absence(&self.target, end));
        }
        self.wrappers
            .recorder()
            .map_or(Ok(()), |recorder| recorder.end_document(window, end).map(|()| recorder.finish()))
    }

    pub fn open_item(&self) -> Option<Range<u64>> {
        self.item.map(|(start, _)| start..self.lexer.frontier())
    }

    pub fn hold(&self) -> u64 {
        match &self.wrappers.shape {
            Shape::Recording(recorder) => recorder.passed,
            _ => self.item.map_or(self.lexer.at, |(start, _)| start),
        }
    }
}
