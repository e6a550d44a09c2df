//! The exact scanner. It reads one token at a time, can resume at any byte, and is the one source of syntax errors.

pub(super) mod stack;
pub(super) mod tokens;

use self::stack::Stack;
use self::tokens::{RECORD_SEPARATOR, Scalar, StringRead, ends_scalar, is_whitespace};
use super::fast::scalar_lines;
use super::scanner::Rules;
use crate::error::{Error, Result, message};
use crate::split::scanner::{Items, UTF8_MARK, Window};

/// Receives the events of a scan, down to some depth: where values begin and end, and containers open and close.
pub(crate) trait Listener {
    /// The listener gets no events from inside containers that are deeper than this.
    fn deepest_level(&self) -> usize;

    /// Whether every top-level value from here on is an item, so that the scanner can push them without any events.
    fn takes_all_values(&self) -> bool;

    /// A record separator or a byte order mark, of which this is the first byte, stands between two top-level values.
    fn separator(&mut self, first: u8, items: &mut Items);

    /// A value, or a member with its key, starts at the first token from `from` on. The window has the value's first byte.
    fn begin(&mut self, window: Window, from: u64, items: &mut Items) -> Result<()>;

    /// The value that began at this level, if one is open, ended with the last token before `before`.
    fn end(&mut self, window: Window, before: u64, items: &mut Items) -> Result<()>;

    fn open(&mut self, is_object: bool);

    fn close(&mut self, items: &mut Items);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    Value,
    ValueOrClose,
    Key,
    KeyOrClose,
    Colon,
    /// A comma or a closing bracket or, at the top level, another value.
    Separator,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    None,
    Key,
    String,
    Scalar,
}

pub(crate) struct Parser {
    rules: Rules,
    pub position: u64,
    pub stack: Stack,
    expect: Expect,
    /// The token that `position` is inside.
    token: Token,
    token_start: u64,
    token_end: u64,
    /// The start of the key whose value has not begun yet.
    key_start: Option<u64>,
}

impl Parser {
    pub fn new(rules: Rules, position: u64) -> Self {
        let (stack, expect, token) = (Stack::default(), Expect::Separator, Token::None);
        Self { rules, position, stack, expect, token, token_start: position, token_end: position, key_start: None }
    }

    /// Whether the last token ended a value, which is the state in which a span of the fast scanner starts.
    pub fn is_after_value(&self) -> bool {
        self.token == Token::None && self.expect == Expect::Separator
    }

    /// Resumes after a span that the fast scanner has taken.
    pub fn resume_at(&mut self, position: u64, stack: Stack) {
        (self.position, self.stack) = (position, stack);
    }

    /// The first offset that the parser may still need.
    pub fn hold(&self) -> u64 {
        self.key_start.unwrap_or(if self.token == Token::None { self.position } else { self.token_start })
    }

    /// The offset up to which the current value is known to reach.
    pub fn last_token_end(&self) -> u64 {
        if self.token == Token::None { self.token_end } else { self.position }
    }

    pub fn read(&mut self, window: Window, until: u64, listener: &mut impl Listener, items: &mut Items) -> Result<()> {
        while self.position < until && self.step(window, until, listener, items)? {
            if self.is_between_items(listener) {
                let end =
                    scalar_lines::take_each(window, self.position..until.max(self.position), self.rules, |value| {
                        items.push(value)
                    });
                self.resume_after(end);
            }
        }
        Ok(())
    }

    /// Whether the next value is at the top level, and is an item whatever it is.
    #[inline]
    pub fn is_between_items(&self, listener: &impl Listener) -> bool {
        self.stack.depth() == 0 && self.is_after_value() && listener.takes_all_values()
    }

    /// Resumes after top-level values that were pushed as items without any events.
    pub fn resume_after(&mut self, end: u64) {
        if end > self.position {
            (self.position, self.token_end) = (end, end);
        }
    }

    /// Skips whole values or members from here to `end`, which have been validated and need no events.
    pub fn skip_values(&mut self, end: u64) {
        (self.position, self.token_end, self.expect) = (end, end, Expect::Separator);
    }

    /// Reads until a value has just ended, or until `until`.
    pub fn read_to_value_end(
        &mut self,
        window: Window,
        until: u64,
        listener: &mut impl Listener,
        items: &mut Items,
    ) -> Result<()> {
        while !self.is_after_value() && self.position < until && self.step(window, until, listener, items)? {}
        Ok(())
    }

    /// The input ends with `window`.
    pub fn finish(&mut self, window: Window, listener: &mut impl Listener, items: &mut Items) -> Result<()> {
        self.read(window, window.end(), listener, items)?;
        let inside = match self.token {
            Token::Key | Token::String => "a string",
            Token::Scalar if self.classify_scalar(window)? == Scalar::Unfinished => "a number or literal",
            _ if self.stack.is_in_object() => "an object",
            _ if self.stack.depth() > 0 => "an array",
            Token::Scalar => return self.end_token(window, listener, items),
            Token::None if self.position < window.end() => return Err(self.unexpected(window.from(self.position)[0])),
            Token::None => return Ok(()),
        };
        Err(Error::format(window.end(), format!("the input ends inside {inside}")).with_hint("the file may be cut off"))
    }

    /// Reads up to one token. Returns false if that takes bytes beyond the window.
    #[inline]
    fn step(&mut self, window: Window, until: u64, listener: &mut impl Listener, items: &mut Items) -> Result<bool> {
        let (at, limit) = ((self.position - window.base) as usize, (until - window.base) as usize);
        match self.token {
            Token::None => {
                let start = tokens::skip_whitespace(&window.bytes[..limit], at);
                self.position = window.base + start as u64;
                match window.bytes[start..limit] {
                    [] => {}
                    [RECORD_SEPARATOR | 0xEF, ..] if self.stack.depth() == 0 => {
                        return self.read_separator(&window.bytes[start..], listener, items);
                    }
                    [first, ..] => self.start_token(window, first, listener, items)?,
                }
            }
            Token::Key | Token::String => match tokens::read_string(window.bytes, at, limit, self.rules.validate) {
                StringRead::Closed(end) => {
                    self.position = window.base + end as u64;
                    self.end_token(window, listener, items)?;
                }
                StringRead::Open(reached) => {
                    self.position = window.base + reached as u64;
                    return Ok(reached >= limit);
                }
                StringRead::Bad(at, fault) => {
                    self.position = window.base + at as u64;
                    return Err(self.bad_string(fault));
                }
            },
            Token::Scalar => {
                let ahead = &window.bytes[at..limit];
                let len = ahead.iter().position(|&byte| ends_scalar(byte));
                self.position += len.unwrap_or(ahead.len()) as u64;
                if let Some(len) = len {
                    self.check_scalar(window, ahead[len])?;
                    self.end_token(window, listener, items)?;
                }
            }
        }
        Ok(true)
    }

    /// Reads the record separator or the byte order mark that `rest` starts with. Returns false if it is cut off.
    fn read_separator(&mut self, rest: &[u8], listener: &mut impl Listener, items: &mut Items) -> Result<bool> {
        self.position += match rest {
            [RECORD_SEPARATOR, ..] => 1,
            _ if rest.starts_with(UTF8_MARK) => UTF8_MARK.len() as u64,
            _ if UTF8_MARK.starts_with(rest) => return Ok(false),
            _ => return Err(self.unexpected(rest[0])),
        };
        listener.separator(rest[0], items);
        Ok(true)
    }

    fn start_token(&mut self, window: Window, byte: u8, listener: &mut impl Listener, items: &mut Items) -> Result<()> {
        use Expect::{Colon, Key, KeyOrClose, Separator, Value, ValueOrClose};
        let (at, depth, in_object) = (self.position, self.stack.depth(), self.stack.is_in_object());
        let is_reported = depth <= listener.deepest_level();
        let is_trusted = !self.rules.validate && depth > 0;
        self.token_start = at;
        match (byte, self.expect) {
            (b'"', Key | KeyOrClose) => (self.token, self.key_start) = (Token::Key, Some(at)),
            (b':', Colon) => self.expect = Value,
            (b']' | b'}' | b',', expect) => {
                let matches_container = byte == b',' || (byte == b'}') == in_object;
                let is_expected = expect == Separator || (byte != b',' && matches!(expect, ValueOrClose | KeyOrClose));
                if depth == 0 || !matches_container || !(is_expected || is_trusted) {
                    return Err(self.unexpected(byte));
                }
                if is_reported {
                    if !is_expected {
                        listener.begin(window, self.key_start.unwrap_or(at), items)?;
                    }
                    listener.end(window, at, items)?;
                }
                self.key_start = None;
                if byte != b',' {
                    if is_reported {
                        listener.close(items);
                    }
                    self.stack.pop();
                    self.position += 1;
                    return self.end_token(window, listener, items);
                }
                self.expect = if in_object { Key } else { Value };
            }
            (_, expect) => {
                let is_expected = matches!(expect, Value | ValueOrClose) || depth == 0;
                if !is_trusted && (!is_expected || byte == b':' || (self.rules.validate && !can_start_value(byte))) {
                    return Err(self.unexpected(byte));
                }
                if is_reported && (is_expected || expect != Separator) {
                    listener.begin(window, self.key_start.unwrap_or(at), items)?;
                }
                self.key_start = None;
                match byte {
                    b'[' | b'{' => self.open(byte == b'{', listener)?,
                    b'"' => self.token = Token::String,
                    _ => self.token = Token::Scalar,
                }
            }
        }
        self.position += 1;
        self.token_end = self.position;
        Ok(())
    }

    fn open(&mut self, is_object: bool, listener: &mut impl Listener) -> Result<()> {
        if self.stack.depth() >= self.rules.max_depth {
            self.token_end = self.position;
            let problem = message!("nesting is deeper than `max_depth`, {}", self.rules.max_depth);
            return Err(
                Error::limit(self.position, problem).with_hint(message!("if the input is right, raise `max_depth`"))
            );
        }
        self.stack.push(is_object);
        self.expect = if is_object { Expect::KeyOrClose } else { Expect::ValueOrClose };
        if self.stack.depth() <= listener.deepest_level() {
            listener.open(is_object);
        }
        Ok(())
    }

    fn end_token(&mut self, window: Window, listener: &mut impl Listener, items: &mut Items) -> Result<()> {
        let was_key = std::mem::replace(&mut self.token, Token::None) == Token::Key;
        self.token_end = self.position;
        self.expect = if was_key { Expect::Colon } else { Expect::Separator };
        if was_key { Ok(()) } else { self.end_value(window, listener, items) }
    }

    /// Reports the value that has just ended. Without validation, a value in a container runs on to the next comma or bracket.
    pub fn end_value(&mut self, window: Window, listener: &mut impl Listener, items: &mut Items) -> Result<()> {
        self.token_end =
            window.base + tokens::trim_whitespace(window.bytes, (self.position - window.base) as usize) as u64;
        if self.stack.depth() <= if self.rules.validate { listener.deepest_level() } else { 0 } {
            listener.end(window, self.position, items)?;
        }
        Ok(())
    }

    /// Classifies the current number or literal. An invalid one is an error.
    fn classify_scalar(&self, window: Window) -> Result<Scalar> {
        let token = window.get(self.token_start..self.position);
        match if self.rules.validate { tokens::classify_scalar(token, self.rules.allow_nan) } else { Scalar::Valid } {
            Scalar::Invalid => Err(self.bad_scalar(token)),
            verdict => Ok(verdict),
        }
    }

    fn check_scalar(&self, window: Window, next: u8) -> Result<()> {
        if self.classify_scalar(window)? != Scalar::Valid {
            return Err(self.bad_scalar(window.get(self.token_start..self.position)));
        }
        if self.stack.depth() == 0 && !is_whitespace(next) {
            let problem = format!("expected whitespace after a top-level number or literal, found {}", shown(next));
            return Err(Error::format(self.position, problem));
        }
        Ok(())
    }

    #[cold]
    fn bad_scalar(&self, token: &[u8]) -> Error {
        const SHOWN: usize = 24;
        let text = String::from_utf8_lossy(&token[..token.len().min(SHOWN)]);
        let more = if token.len() > SHOWN { "..." } else { "" };
        let error = Error::format(self.token_start, format!("{text:?}{more} is not a JSON number or literal"));
        if tokens::NAN_WORDS.contains(&token) {
            error.with_hint(message!("to accept it, set `allow_nan`"))
        } else {
            error
        }
    }

    #[cold]
    fn bad_string(&self, fault: &str) -> Error {
        let error = Error::format(
            self.token_start,
            format!("this string has {fault}, {} bytes in", self.position - self.token_start),
        );
        let hint = "JSON must be UTF-8, or UTF-16 with a byte order mark; the file may be in another encoding";
        if fault == tokens::NOT_UTF8 { error.with_hint(hint) } else { error }
    }

    #[cold]
    fn unexpected(&self, byte: u8) -> Error {
        let expected = match self.expect {
            Expect::Separator if self.stack.is_in_object() => "',' or '}'",
            Expect::Separator if self.stack.depth() > 0 => "',' or ']'",
            Expect::Value | Expect::Separator => "a value",
            Expect::ValueOrClose => "a value or ']'",
            Expect::Key => "a key in double quotes",
            Expect::KeyOrClose => "a key in double quotes or '}'",
            Expect::Colon => "':'",
        };
        let error = Error::format(self.position, format!("expected {expected}, found {}", shown(byte)));
        match (byte, self.expect) {
            (b']' | b'}', Expect::Value | Expect::Key) => {
                error.with_hint("a comma or a colon must have a value after it")
            }
            (b'/', _) => error.with_hint("JSON has no comments"),
            (0, _) => error.with_hint("the file may be UTF-16 without a byte order mark, or not text"),
            _ => error,
        }
    }
}

/// `N` and `I` pass, so that the error can name the whole word.
fn can_start_value(byte: u8) -> bool {
    matches!(byte, b'"' | b'[' | b'{' | b'-' | b'0'..=b'9' | b't' | b'f' | b'n' | b'N' | b'I')
}

fn shown(byte: u8) -> String {
    if byte.is_ascii_graphic() { format!("'{}'", char::from(byte)) } else { format!("the byte 0x{byte:02X}") }
}
