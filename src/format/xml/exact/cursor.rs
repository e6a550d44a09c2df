//! Reads the small parts of XML's grammar from a piece of markup that is all at hand.

use super::chars::{Charset, Decoded, is_allowed, is_name_char, is_name_start, quoted, space_len};
use crate::error::{Error, Message, Result};

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub rest: &'a [u8],
    /// The offset of `rest`.
    pub at: u64,
    pub charset: Charset,
}

/// The name of an element or an attribute.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    pub whole: &'a [u8],
    /// Where the part after the colon starts, or 0.
    pub local_start: usize,
}

impl<'a> Name<'a> {
    /// Takes a name that has been checked.
    pub fn of(whole: &'a [u8]) -> Self {
        Self { whole, local_start: whole.iter().position(|&byte| byte == b':').map_or(0, |colon| colon + 1) }
    }

    /// Empty where there is none.
    pub fn prefix(self) -> &'a [u8] {
        &self.whole[..self.local_start.saturating_sub(1)]
    }

    pub fn local(self) -> &'a [u8] {
        &self.whole[self.local_start..]
    }

    /// The prefix that an attribute of this name declares: empty for the default namespace.
    pub fn declared_prefix(self) -> Option<&'a [u8]> {
        if self.whole == b"xmlns" { Some(b"") } else { self.whole.strip_prefix(b"xmlns:") }
    }
}

pub(crate) enum Reference<'a> {
    /// A character reference, or one of the five entities that need no declaration.
    Char(char),
    Entity(&'a [u8]),
}

impl<'a> Cursor<'a> {
    pub fn new(rest: &'a [u8], at: u64, charset: Charset) -> Self {
        Self { rest, at, charset }
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(len);
        (self.rest, self.at) = (rest, self.at + len as u64);
        taken
    }

    /// The bytes that have been read since this cursor was `earlier`.
    #[inline]
    pub fn since(&self, earlier: Self) -> &'a [u8] {
        &earlier.rest[..(self.at - earlier.at) as usize]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.rest.first().copied()
    }

    #[inline]
    pub fn eat(&mut self, word: &str) -> bool {
        let is_next = self.rest.starts_with(word.as_bytes());
        if is_next {
            self.take(word.len());
        }
        is_next
    }

    #[inline]
    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("'{word}'"))) }
    }

    #[inline]
    pub fn eat_space(&mut self) -> bool {
        !self.take(space_len(self.rest)).is_empty()
    }

    pub fn expect_space(&mut self) -> Result<()> {
        if self.eat_space() { Ok(()) } else { Err(self.expected("a space")) }
    }

    /// Passes `=` and the whitespace around it.
    #[inline]
    pub fn equals(&mut self) -> Result<()> {
        self.eat_space();
        self.expect("=")?;
        self.eat_space();
        Ok(())
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        match self.charset.decode(self.rest) {
            Decoded::Char(char, _) if is_allowed(char) => self.error(format!("expected {what}")),
            _ if self.rest.is_empty() => self.error(format!("expected {what}")),
            _ => self.bad_char(),
        }
    }

    #[cold]
    pub fn error(&self, problem: impl Into<Message>) -> Error {
        Error::format(self.at, problem)
    }

    /// The error for the next bytes, which are no character that XML allows.
    #[cold]
    pub fn bad_char(&self) -> Error {
        match self.charset.decode(self.rest) {
            Decoded::Char('\0', _) if self.at < 4 => self
                .error("a zero byte is not allowed in XML")
                .with_hint("if this is UTF-16, it lacks its byte order mark; convert it to UTF-8"),
            Decoded::Char(char, _) => {
                self.error(format!("the character U+{:04X} is not allowed in XML", u32::from(char)))
            }
            _ if self.charset == Charset::Utf8 => self.error("invalid UTF-8").with_hint(
                "a document in another encoding must say so, as in <?xml version=\"1.0\" encoding=\"windows-1252\"?>",
            ),
            _ => self.error("this byte is no character in the declared encoding"),
        }
    }

    /// Passes allowed characters, up to one of `stops`.
    #[inline]
    pub fn run(&mut self, stops: [u8; 3]) -> &'a [u8] {
        self.take(self.charset.run_len(self.rest, stops))
    }

    /// Passes name characters, which the colon is not.
    #[inline]
    pub fn name_chars(&mut self) {
        let mut len = self.rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        while let Some(b'-' | b'.' | b'0'..=b'9' | b'A'..) = self.rest.get(len)
            && let Decoded::Char(char, width) = self.charset.decode(&self.rest[len..])
            && is_name_char(char)
        {
            len += width;
        }
        self.take(len);
    }

    #[inline(always)]
    fn name_part(&mut self) -> Result<()> {
        let is_letter = self.peek().is_some_and(|byte| byte.is_ascii_alphabetic());
        if !is_letter && !matches!(self.charset.decode(self.rest), Decoded::Char(char, _) if is_name_start(char)) {
            return Err(self.expected("a name"));
        }
        self.name_chars();
        Ok(())
    }

    /// A name with no colon: that of an entity, a notation or a processing instruction, or a local name.
    #[inline]
    pub fn plain_name(&mut self) -> Result<&'a [u8]> {
        let start = *self;
        self.name_part()?;
        if self.peek() == Some(b':') {
            return Err(self.error("a colon is not allowed here: it may only follow a namespace prefix"));
        }
        Ok(self.since(start))
    }

    #[inline]
    pub fn name(&mut self) -> Result<Name<'a>> {
        let (start, mut local_start) = (*self, 0);
        self.name_part()?;
        if self.eat(":") {
            local_start = self.since(start).len();
            self.plain_name()?;
        }
        Ok(Name { whole: self.since(start), local_start })
    }

    /// Reads from `&` to `;`.
    pub fn reference(&mut self) -> Result<Reference<'a>> {
        let start = *self;
        self.well_formed_reference().ok_or_else(|| match self.since(start) {
            read @ [_, b'#', .., b';'] => start.error(format!("{} is no character that XML allows", quoted(read))),
            _ => start.error("this '&' starts no reference").with_hint("a plain ampersand is written &amp;"),
        })
    }

    #[inline]
    pub fn well_formed_reference(&mut self) -> Option<Reference<'a>> {
        self.take(1);
        if let Some(radix) = self.eat("#").then(|| if self.eat("x") { 16 } else { 10 }) {
            let digits = self.rest.iter().map_while(|&byte| char::from(byte).to_digit(radix));
            let (code, len) = digits
                .fold((0u32, 0), |(code, len), digit| (code.saturating_mul(radix).saturating_add(digit), len + 1));
            self.take(len);
            let is_closed = self.eat(";");
            return char::from_u32(code).filter(|&char| is_closed && is_allowed(char)).map(Reference::Char);
        }
        let name = self.plain_name().ok()?;
        self.eat(";").then_some(match name {
            b"lt" => Reference::Char('<'),
            b"gt" => Reference::Char('>'),
            b"amp" => Reference::Char('&'),
            b"quot" => Reference::Char('"'),
            b"apos" => Reference::Char('\''),
            name => Reference::Entity(name),
        })
    }

    /// Passes the quote that opens a literal, and gives it.
    #[inline]
    pub fn quote(&mut self) -> Result<u8> {
        match self.peek() {
            Some(b'"' | b'\'') => Ok(self.take(1)[0]),
            _ => Err(self.expected("a value in quotes")),
        }
    }

    /// What stands between two quotes, in which no character has a meaning.
    pub fn literal(&mut self) -> Result<Self> {
        let quote = self.quote()?;
        let inside = Self { at: self.at, rest: self.run([quote; 3]), charset: self.charset };
        if self.peek() != Some(quote) {
            return Err(self.expected("the closing quote"));
        }
        self.take(1);
        Ok(inside)
    }

    /// Reads from `<?` to the end of the target.
    pub fn instruction_target(&mut self) -> Result<()> {
        let start = *self;
        self.expect("<?")?;
        if self.plain_name()?.eq_ignore_ascii_case(b"xml") {
            return Err(start.error("'xml' is reserved for the declaration, as in <?xml version=\"1.0\"?>"));
        }
        if space_len(&self.rest[..self.rest.len().min(1)]) == 0 && !self.rest.starts_with(b"?>") {
            return Err(self.expected("a space or '?>'"));
        }
        Ok(())
    }
}
