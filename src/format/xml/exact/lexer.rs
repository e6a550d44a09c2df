//! Cuts content into tokens, and resumes wherever a window ends without reading a byte again.
//!
//! Text and the insides of comments, CDATA and processing instructions are checked here, and leave in pieces. Tags,
//! references and declarations leave whole and unchecked: the lexer only finds their ends.

use super::chars::{Charset, Decoded, is_space};
use super::cursor::Cursor;
use crate::error::{Error, Result};
use crate::split::scanner::Window;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token {
    Text,
    Reference,
    StartTag,
    EndTag,
    CdataStart,
    /// A piece of a comment, of a processing instruction or of CDATA.
    SectionPiece,
    Declaration,
    Doctype,
}

/// Markup in which only the characters need checking.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Comment,
    Cdata,
    Instruction,
}

impl Section {
    /// What may not occur inside, and what ends it.
    pub fn closers(self) -> (&'static str, &'static str) {
        match self {
            Self::Comment => ("--", "-->"),
            Self::Cdata => ("]]>", "]]>"),
            Self::Instruction => ("?>", "?>"),
        }
    }

    /// Passes as much of the inside as the cursor settles. Returns whether it has passed the end.
    pub fn pass(self, cursor: &mut Cursor) -> Result<bool> {
        let (stop, end) = self.closers();
        let first = stop.as_bytes()[0];
        loop {
            cursor.run([first; 3]);
            if cursor.eat(end) {
                return Ok(true);
            } else if end.as_bytes().starts_with(cursor.rest) {
                return Ok(false);
            } else if cursor.rest.starts_with(stop.as_bytes()) {
                return Err(cursor.error("'--' is not allowed inside a comment"));
            } else if cursor.peek() != Some(first) {
                return wait_for_char(cursor).map(|()| false);
            }
            cursor.take(1);
        }
    }
}

/// Fails unless the cursor stands at a character that more bytes may complete.
fn wait_for_char(cursor: &Cursor) -> Result<()> {
    if let Decoded::Cut = cursor.charset.decode(cursor.rest) { Ok(()) } else { Err(cursor.bad_char()) }
}

/// Enough to settle any one step past a limit: a closer or a character.
const LOOKAHEAD: u64 = 8;

#[derive(Default)]
pub(crate) struct Lexer {
    /// The start of the next token.
    pub at: u64,
    /// How far the end of that token has been looked for.
    pub searched: u64,
    pub section: Option<Section>,
    /// What ends the literal, or the DOCTYPE's comment or instruction, in which the search has stopped.
    awaited: &'static str,
    /// The number of `<` that are open in a DOCTYPE.
    nesting: u32,
}

impl Lexer {
    /// The end of what has been looked at. After an error it is the same wherever windows ended.
    pub fn frontier(&self) -> u64 {
        self.at.max(self.searched)
    }

    /// Whether no token is under way.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.searched <= self.at && self.section.is_none()
    }

    /// What is under way, for a message.
    pub fn unfinished(&self, window: Window) -> Option<&'static str> {
        Some(match (self.section, window.from(self.at)) {
            (Some(Section::Comment), _) => "a comment",
            (Some(Section::Cdata), _) => "a CDATA section",
            (Some(Section::Instruction), _) | (_, [b'<', b'?', ..]) => "a processing instruction",
            (_, [b'<', b'!', b'D', ..]) => "the DOCTYPE",
            (_, [b'<', ..]) => "a tag",
            (_, [b'&', ..]) => "a reference",
            _ => return None,
        })
    }

    /// The next token, or `None` if the window does not settle it. Pieces of text end soon after `limit`.
    pub fn next<'a>(
        &mut self,
        window: Window<'a>,
        limit: u64,
        charset: Charset,
    ) -> Result<Option<(Token, Cursor<'a>)>> {
        let (start, rest) = (self.at, window.from(self.at));
        let mut near = Cursor::new(window.get(start..window.end().min(limit + LOOKAHEAD)), start, charset);
        let found = match (self.section, rest) {
            (Some(section), _) => {
                let outcome = section.pass(&mut near);
                self.at = near.at;
                self.section.take_if(|_| matches!(outcome, Ok(true)));
                outcome?;
                (near.at > start).then_some((Token::SectionPiece, near.at))
            }
            (_, [] | [b'<']) => None,
            (_, [b'&', ..]) => self.word_end(window, 1).map(|end| (Token::Reference, end + 1)),
            (_, [b'<', b'/', ..]) => self.tag_end(window).map(|end| (Token::EndTag, end)),
            (_, [b'<', b'!', ..]) => self.exclamation(window)?,
            (_, [b'<', b'?', b'x', b'm', b'l', next, ..]) if is_space(*next) => {
                self.tag_end(window).map(|end| (Token::Declaration, end))
            }
            (_, [b'<', b'?', ..]) => self.instruction(window, charset)?,
            (_, [b'<', ..]) => self.tag_end(window).map(|end| (Token::StartTag, end)),
            _ => text_end(near)?.map(|end| (Token::Text, end)),
        };
        Ok(found.map(|(token, end)| {
            self.at = end;
            (token, Cursor::new(window.get(start..end), start, charset))
        }))
    }

    fn exclamation(&mut self, window: Window) -> Result<Option<(Token, u64)>> {
        let (comment, cdata, doctype) = (b"<!--", b"<![CDATA[", b"<!DOCTYPE");
        let rest = window.from(self.at);
        if rest.starts_with(comment) {
            self.section = Some(Section::Comment);
            Ok(Some((Token::SectionPiece, self.at + comment.len() as u64)))
        } else if rest.starts_with(cdata) {
            self.section = Some(Section::Cdata);
            Ok(Some((Token::CdataStart, self.at + cdata.len() as u64)))
        } else if rest.starts_with(doctype) {
            Ok(self.doctype_end(window).map(|end| (Token::Doctype, end)))
        } else if comment.starts_with(rest) || cdata.starts_with(rest) || doctype.starts_with(rest) {
            Ok(None)
        } else {
            Err(Error::format(self.at, "expected '<!--', '<![CDATA[' or '<!DOCTYPE'"))
        }
    }

    fn instruction(&mut self, window: Window, charset: Charset) -> Result<Option<(Token, u64)>> {
        let Some(end) = self.word_end(window, 2).filter(|&end| window.from(end) != b"?") else { return Ok(None) };
        let mut cursor = Cursor::new(window.from(self.at), self.at, charset);
        cursor.instruction_target()?;
        self.section = Some(Section::Instruction);
        Ok(Some((Token::SectionPiece, end)))
    }

    /// The first byte that can be part of no name or number, from `skipped` bytes into the token.
    fn word_end(&mut self, window: Window, skipped: u64) -> Option<u64> {
        let from = self.searched.max(self.at + skipped);
        let found =
            window.from(from).iter().position(|byte| !matches!(byte, b'#' | b'-' | b'.' | b'0'..=b':' | 0x40..));
        self.searched = found.map_or(window.end(), |len| from + len as u64);
        found.map(|_| self.searched)
    }

    /// The place after the `>` that ends the tag, or after a `<` that shows it to be broken.
    fn tag_end(&mut self, window: Window) -> Option<u64> {
        let from = self.searched.max(self.at + 1);
        let mut rest = window.from(from);
        loop {
            let found = match self.awaited.as_bytes() {
                &[quote] => memchr::memchr2(quote, b'<', rest),
                _ => rest.iter().position(|byte| matches!(byte, b'<' | b'>' | b'"' | b'\'')),
            };
            let Some(found) = found else {
                self.searched = window.end();
                return None;
            };
            let byte = rest[found];
            rest = &rest[found + 1..];
            self.awaited = match byte {
                b'"' if self.awaited.is_empty() => "\"",
                b'\'' if self.awaited.is_empty() => "'",
                _ => "",
            };
            if matches!(byte, b'<' | b'>') {
                self.searched = window.end() - rest.len() as u64;
                return Some(self.searched);
            }
        }
    }

    /// The place after the `>` that ends the DOCTYPE, or after a `<` that shows it to be broken.
    fn doctype_end(&mut self, window: Window) -> Option<u64> {
        self.searched = self.frontier();
        loop {
            let rest = window.from(self.searched);
            let (len, awaited) = match (self.awaited, rest) {
                (_, []) | ("", b"<" | b"<!" | b"<!-") => return None,
                ("", [b'"', ..]) => (1, "\""),
                ("", [b'\'', ..]) => (1, "'"),
                ("", [b'<', b'!', b'-', b'-', ..]) => (4, "-->"),
                ("", [b'<', b'?', ..]) => (2, "?>"),
                ("", [b'<', b'!', ..]) if self.nesting < 2 => {
                    self.nesting += 1;
                    (2, "")
                }
                ("", [b'>', ..]) if self.nesting == 2 => {
                    self.nesting -= 1;
                    (1, "")
                }
                ("", [b'<' | b'>', ..]) => {
                    (self.searched, self.nesting) = (self.searched + 1, 0);
                    return Some(self.searched);
                }
                (awaited, _) if !awaited.is_empty() && rest.starts_with(awaited.as_bytes()) => (awaited.len(), ""),
                (awaited, _) if awaited.as_bytes().starts_with(rest) => return None,
                (awaited, _) => (1, awaited),
            };
            (self.searched, self.awaited) = (self.searched + len as u64, awaited);
        }
    }
}

/// The end of the good text at the cursor. A fault is an error only once the text before it has been given out.
fn text_end(mut cursor: Cursor) -> Result<Option<u64>> {
    const CDATA_END: &[u8] = b"]]>";
    let start = cursor.at;
    cursor.run(*b"<&]");
    while cursor.peek() == Some(b']') && !CDATA_END.starts_with(&cursor.rest[..cursor.rest.len().min(3)]) {
        cursor.take(1);
        cursor.run(*b"<&]");
    }
    match cursor.rest {
        _ if cursor.at > start => Ok(Some(cursor.at)),
        [b']', _, _, ..] => Err(cursor.error("']]>' is not allowed in text").with_hint("write it as ]]&gt;")),
        [b']', ..] => Ok(None),
        _ => wait_for_char(&cursor).map(|()| None),
    }
}
