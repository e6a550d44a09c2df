//! Decodes an xz stream on one thread, block by block.

use liblzma::stream::{Action, Error, Status, Stream};

use super::{BetweenBlocks, BlockWalk, HEADER_LEN, TrailerCheck};
use crate::content::decode::codec::{Fault, LARGEST_WINDOW, Step};

/// Decodes one stream from front to back.
pub(in crate::content::decode) struct Xz(State);

enum State {
    Header(Vec<u8>),
    Between(BetweenBlocks),
    Block(BetweenBlocks, BlockWalk, Stream),
    /// The library has had all of a block, and now gets the rest of a trailer for it alone.
    BlockEnd(BetweenBlocks, Vec<u8>, Stream),
    Trailer(TrailerCheck),
}

impl Xz {
    pub fn new() -> Self {
        Self(State::Header(Vec::new()))
    }

    pub fn resume(at: BetweenBlocks) -> Self {
        Self(State::Between(at))
    }

    pub fn boundary(&self) -> Option<BetweenBlocks> {
        if let State::Between(at) = self.0 { Some(at) } else { None }
    }

    /// Stops at the end of a block.
    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        let mut step = Step { read: 0, written: 0, outcome: Ok(false) };
        step.outcome = self.advance(input, output, &mut step);
        step
    }

    fn advance(&mut self, whole_input: &[u8], whole_output: &mut [u8], step: &mut Step) -> Result<bool, Fault> {
        loop {
            let input = &whole_input[step.read..];
            self.0 = match std::mem::replace(&mut self.0, State::Header(Vec::new())) {
                State::Header(mut header) => {
                    step.read = input.len().min(HEADER_LEN - header.len());
                    header.extend(&input[..step.read]);
                    // The library says what is wrong with a header that is not valid.
                    started(&header)?;
                    self.0 = BetweenBlocks::after_header(&header).map_or(State::Header(header), State::Between);
                    return Ok(false);
                }
                State::Between(at) => match input.first() {
                    Some(0) => State::Trailer(TrailerCheck::new(at)),
                    Some(_) => State::Block(at, BlockWalk::new(at), started(&at.header())?),
                    None => {
                        self.0 = State::Between(at);
                        return Ok(false);
                    }
                },
                State::Block(at, mut walk, mut stream) => {
                    decode_chunks(&mut stream, &mut walk, whole_input, whole_output, step)?;
                    if !walk.is_done() {
                        self.0 = State::Block(at, walk, stream);
                        return Ok(false);
                    }
                    State::BlockEnd(at.after(&walk), at.trailer_of_one(&walk), stream)
                }
                State::BlockEnd(next, mut trailer, mut stream) => {
                    let (read, outcome) = process(&mut stream, &trailer, &mut whole_output[step.written..], step);
                    trailer.drain(..read);
                    self.0 = match outcome? {
                        Status::StreamEnd => State::Between(next),
                        _ if step.written == whole_output.len() => State::BlockEnd(next, trailer, stream),
                        _ => return Err(fault(Error::Data)),
                    };
                    return Ok(false);
                }
                State::Trailer(mut trailer) => {
                    let wrong = || Fault::Corrupt("its index does not match its blocks".into());
                    step.read += trailer.advance(input).ok_or_else(wrong)?;
                    let is_done = trailer.is_done();
                    self.0 = State::Trailer(trailer);
                    return Ok(is_done);
                }
            };
        }
    }
}

/// Decodes a block from where `step` is, until the block, the input or the room ends.
///
/// A damaged chunk makes the library read past the chunk's end, and decode as much of that as it happens to have. So it
/// gets the byte after a chunk alone, with room for one byte: the output before a fault is then always the same.
fn decode_chunks(
    stream: &mut Stream,
    walk: &mut BlockWalk,
    input: &[u8],
    output: &mut [u8],
    step: &mut Step,
) -> Result<(), Fault> {
    loop {
        let rest = &input[step.read..];
        let (len, before) = (walk.to_skip.min(rest.len() as u64) as usize, (step.read, step.written));
        let (read, outcome) = process(stream, &rest[..len], &mut output[step.written..], step);
        step.read += walk.advance(&rest[..read]);
        outcome?;
        if walk.is_done() || step.written == output.len() || step.read == input.len() {
            return Ok(());
        }
        if walk.to_skip == 0 {
            let next = &input[step.read..][..1];
            let (read, outcome) = process(stream, next, &mut output[step.written..][..1], step);
            step.read += walk.advance(&next[..read]);
            outcome?;
        }
        if before == (step.read, step.written) {
            return Err(fault(Error::Data));
        }
    }
}

/// A decoder that has been given a stream's header, or the start of one.
fn started(header: &[u8]) -> Result<Stream, Fault> {
    let mut stream = Stream::new_stream_decoder(LARGEST_WINDOW, 0).map_err(fault)?;
    stream.process(header, &mut [], Action::Run).map_err(fault)?;
    Ok(stream)
}

/// Adds what it writes to `step`, and returns how much it has read.
fn process(stream: &mut Stream, input: &[u8], output: &mut [u8], step: &mut Step) -> (usize, Result<Status, Fault>) {
    let (read, written) = (stream.total_in(), stream.total_out());
    let outcome = stream.process(input, output, Action::Run).map_err(fault);
    step.written += (stream.total_out() - written) as usize;
    ((stream.total_in() - read) as usize, outcome)
}

fn fault(error: Error) -> Fault {
    match error {
        Error::MemLimit => Fault::Window,
        Error::Mem => Fault::Memory,
        error => Fault::Corrupt(error.to_string()),
    }
}
