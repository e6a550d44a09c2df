//! Knows UTF-16 by its byte order mark, and reads it as UTF-8.

use std::io::{self, Read};
use std::ops::Range;

use encoding_rs::{DecoderResult, UTF_16BE, UTF_16LE};

use super::lookahead::Lookahead;
use super::{Byte, exactly, recognise};
use crate::content::Encoding;
use crate::error::{Error, ErrorKind};

/// The room that the library wants before it decodes a character.
const LONGEST_CHARACTER: usize = 4;

#[derive(Clone, Copy)]
pub(super) enum Mark {
    Utf16(Encoding),
    Utf32,
}

const MARKS: [(&[Byte], Mark); 4] = [
    (&exactly(b"\xFF\xFE\0\0"), Mark::Utf32),
    (&exactly(b"\0\0\xFE\xFF"), Mark::Utf32),
    (&exactly(b"\xFF\xFE"), Mark::Utf16(Encoding::Utf16Le)),
    (&exactly(b"\xFE\xFF"), Mark::Utf16(Encoding::Utf16Be)),
];

#[inline]
pub(super) fn sniff(start: &[u8], is_whole: bool) -> Option<Option<Mark>> {
    recognise(&MARKS, start, is_whole)
}

pub(super) struct Transcoder<R> {
    input: Lookahead<R>,
    state: State,
}

enum State {
    Unknown,
    Plain,
    Utf16(Utf16),
}

impl<R: Read> Transcoder<R> {
    pub fn new(input: R, is_text: bool) -> Self {
        Self { input: Lookahead::new(input), state: if is_text { State::Unknown } else { State::Plain } }
    }

    /// For text in the encoding that the user has named. A byte order mark still counts most.
    #[cfg(feature = "record")]
    pub fn of_encoding(input: R, encoding: &'static encoding_rs::Encoding) -> Self {
        let state = State::Utf16(Utf16 { decoder: encoding.new_decoder(), ..Utf16::new(Encoding::Unchanged) });
        Self { input: Lookahead::new(input), state }
    }

    pub fn encoding(&self) -> Encoding {
        if let State::Utf16(utf16) = &self.state { utf16.encoding } else { Encoding::Unchanged }
    }

    /// Whether it is known to do nothing, and holds no bytes, so that its input can be read directly.
    pub fn is_transparent(&self) -> bool {
        matches!(self.state, State::Plain) && self.input.unread().is_empty()
    }

    pub fn input_mut(&mut self) -> &mut R {
        &mut self.input.input
    }
}

impl<R: Read> Read for Transcoder<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if let State::Unknown = self.state {
            self.state = match self.input.sniff(sniff).map_err(|error| placed_at(0, error))? {
                None => State::Plain,
                Some(Mark::Utf16(encoding)) => State::Utf16(Utf16::new(encoding)),
                Some(Mark::Utf32) => {
                    let error = Error::new(ErrorKind::Unsupported, "the input is UTF-32, by its byte order mark");
                    return Err(error.at(0).with_hint("convert it first: iconv -f UTF-32 -t UTF-8").into());
                }
            };
        }
        match &mut self.state {
            State::Utf16(utf16) => utf16.read(&mut self.input, output),
            _ => self.input.read(output),
        }
    }
}

/// Moves a fault of the compression from its place in the UTF-16 to its place in the UTF-8.
fn placed_at(offset: u64, error: io::Error) -> io::Error {
    match error.downcast::<Error>() {
        Ok(error) if error.offset().is_some() => error.at(offset).into(),
        Ok(error) => error.into(),
        Err(error) => error,
    }
}

struct Utf16 {
    encoding: Encoding,
    decoder: encoding_rs::Decoder,
    written: u64,
    /// Decoded bytes for which a very short read had no room, and those of them that are still to give.
    spill: ([u8; LONGEST_CHARACTER], Range<usize>),
    end: Option<Result<(), Error>>,
}

impl Utf16 {
    fn new(encoding: Encoding) -> Self {
        let decoder = if encoding == Encoding::Utf16Le { UTF_16LE } else { UTF_16BE };
        let decoder = decoder.new_decoder_without_bom_handling();
        Self { encoding, decoder, written: 0, spill: Default::default(), end: None }
    }

    fn read(&mut self, input: &mut Lookahead<impl Read>, output: &mut [u8]) -> io::Result<usize> {
        if self.spill.1.is_empty() {
            if output.len() >= LONGEST_CHARACTER {
                return self.decode(input, output);
            }
            let mut spill = [0; LONGEST_CHARACTER];
            let len = self.decode(input, &mut spill)?;
            self.spill = (spill, 0..len);
        }
        let len = (&self.spill.0[self.spill.1.clone()]).read(output)?;
        self.spill.1.start += len;
        Ok(len)
    }

    fn decode(&mut self, input: &mut Lookahead<impl Read>, output: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(end) = &self.end {
                return end.clone().map(|()| 0).map_err(Into::into);
            }
            let is_last = !input.fill().map_err(|error| placed_at(self.written, error))?;
            let (result, read, len) = self.decoder.decode_to_utf8_without_replacement(input.unread(), output, is_last);
            input.consume(read);
            self.written += len as u64;
            let problem = match result {
                DecoderResult::Malformed(..) if self.encoding == Encoding::Unchanged => {
                    Some(format!("the text is not valid {}", self.decoder.encoding().name()))
                }
                DecoderResult::Malformed(..) if is_last => Some("the UTF-16 ends in the middle of a character".into()),
                DecoderResult::Malformed(..) => Some("invalid UTF-16: half of a surrogate pair".into()),
                DecoderResult::InputEmpty | DecoderResult::OutputFull => None,
            };
            self.end = problem.map(|problem| Err(Error::format(self.written, problem))).or(is_last.then_some(Ok(())));
            if len > 0 {
                return Ok(len);
            }
        }
    }
}
