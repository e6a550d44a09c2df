//! Decompresses on all cores, wherever the input has blocks or members that can be decoded alone.
//!
//! The serial decoder stays in charge. At a boundary it may hand over to the workers, which are given pieces of the
//! input. A piece's bytes leave only once all of it has decoded and its checksums are right. At the first piece that
//! fails, or cannot be cut, the serial decoder takes over again at that piece's start. So every error, and every byte
//! before it, is the serial decoder's, and a wrong guess costs only time.
//!
//! ```text
//! input ─▶ Cutter ─▶ pieces ─▶ workers ─▶ in order ─▶ read
//!   └──────────────── serial decoder ─────────────────▶┘
//! ```

mod background;

use std::collections::VecDeque;
use std::io::{self, Read};
use std::time::Duration;

use bytes::{Buf, Bytes};

use self::background::{Background, JobId, Outcome};
use super::blocks::{Boundary, Cut, Cutter, MOST_FALSE_MARKS, Piece};
use super::lookahead::Lookahead;
use super::serial::Members;
use super::{Compression, Decompress, xz};

/// Pieces are started only while those under way decode to less than this.
const MOST_BYTES_UNDER_WAY: usize = 256 << 20;
/// What a piece is taken to grow by when it is decoded, unless the last one was larger than that.
const USUAL_RATIO: usize = 4;
/// A pipe that is silent this long may be live, so what it has sent is decoded without waiting for the piece's end.
const SILENCE: Duration = Duration::from_millis(20);

/// How decompression may use threads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parallelism {
    pub threads: usize,
    /// The unit of the sizes below, normally 256 KiB. Tests make it small, so that short inputs have many pieces.
    pub chunk: usize,
    /// Whether a read may wait for another program. Finished pieces must not wait with it, so a thread does the reading.
    pub is_pipe: bool,
}

impl Parallelism {
    /// Less compressed input than this is not worth a thread.
    fn least_input(self) -> u64 {
        self.chunk as u64 / 8
    }

    /// What small members should add up to in one piece, once decoded.
    fn usual_piece(self) -> usize {
        4 * self.chunk
    }

    /// The most that a piece may decode to. Larger ones are decoded serially, which keeps memory flat. pzstd makes frames
    /// of 8 MiB by default, and `xz -6` blocks of 24 MiB.
    fn largest_piece(self, compression: Compression) -> usize {
        match compression {
            Compression::Gzip | Compression::Zstd => self.chunk.saturating_mul(64),
            Compression::Xz => self.chunk.saturating_mul(128),
            // The format's own limit is lower.
            Compression::Bzip2 => 64 << 20,
        }
    }
}

/// Reads what a [`Decompressor`](super::Decompressor) would. Dropping it does not wait for its threads, which end soon.
pub(crate) struct ParallelDecompressor {
    input: Lookahead<Background>,
    settings: Parallelism,
    state: State,
}

enum State {
    Unknown,
    Plain,
    Compressed(Box<Compressed>),
}

struct Compressed {
    /// Its counts are kept up to date with the pieces, and the input is consumed only as far as they say.
    serial: Members,
    pieces: Option<Pieces>,
    /// What is left of the last piece.
    ready: Bytes,
    /// What had been decoded at the last boundary, and between the one before and that.
    written_at_boundary: u64,
    last_len: usize,
}

/// The pieces that are under way.
struct Pieces {
    /// Where the first of them starts.
    boundary: Boundary,
    queue: VecDeque<Queued>,
    /// Their bytes of input, and about as many as they decode to.
    len: usize,
    decoded_len: usize,
    /// `None` once the serial decoder must take over after them.
    cutter: Option<Cutter>,
    false_marks: usize,
}

struct Queued {
    job: Option<JobId>,
    len: usize,
    decoded_len: usize,
    next: Boundary,
}

impl Pieces {
    fn new(cutter: Cutter) -> Self {
        let boundary = cutter.boundary;
        Self { boundary, queue: VecDeque::new(), len: 0, decoded_len: 0, cutter: Some(cutter), false_marks: 0 }
    }

    /// Each thread has a piece and one more waits. Small pieces end soon, so more of them do.
    fn has_room(&self, settings: Parallelism) -> bool {
        let jobs = self.queue.iter().filter(|piece| piece.job.is_some()).count();
        let are_small = self.decoded_len < 4 * settings.usual_piece() * settings.threads;
        let most_jobs = match settings.threads {
            1 => 1,
            threads if are_small => 4 * threads,
            threads => threads + 1,
        };
        jobs < most_jobs && self.queue.len() < 4 * most_jobs && self.decoded_len < MOST_BYTES_UNDER_WAY
    }
}

impl ParallelDecompressor {
    pub fn new(input: Box<dyn Read + Send>, settings: Parallelism) -> Self {
        let settings = Parallelism { is_pipe: settings.is_pipe && settings.threads > 1, ..settings };
        Self { input: Lookahead::new(Background::new(input, settings)), settings, state: State::Unknown }
    }

    pub(super) fn passing(self) -> Self {
        Self { state: State::Plain, ..self }
    }

    /// What is left of the next piece, without a copy. `None` means that `read` has the next bytes.
    pub(super) fn read_shared(&mut self) -> io::Result<Option<Bytes>> {
        let State::Compressed(compressed) = &mut self.state else { return Ok(None) };
        compressed.advance(&mut self.input, self.settings)?;
        Ok(Some(std::mem::take(&mut compressed.ready)).filter(|ready| !ready.is_empty()))
    }
}

impl Decompress for ParallelDecompressor {
    fn is_compressed(&self) -> bool {
        matches!(self.state, State::Compressed(_))
    }
}

impl Read for ParallelDecompressor {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if let State::Unknown = self.state {
            self.state = self.input.sniff(Compression::sniff)?.map_or(State::Plain, |compression| {
                let mut serial = Members::new(compression);
                // Whole blocks of bzip2 decode faster than a stream does, so they pay on one thread too.
                let wants_pieces = self.settings.threads > 1 || compression == Compression::Bzip2;
                serial.pause_at = if wants_pieces { 0 } else { u64::MAX };
                let (pieces, ready) = (None, Bytes::new());
                State::Compressed(Box::new(Compressed { serial, pieces, ready, written_at_boundary: 0, last_len: 0 }))
            });
        }
        let State::Compressed(compressed) = &mut self.state else { return self.input.read(output) };
        loop {
            compressed.advance(&mut self.input, self.settings)?;
            if !compressed.ready.is_empty() {
                let len = output.len().min(compressed.ready.len());
                compressed.ready.copy_to_slice(&mut output[..len]);
                return Ok(len);
            }
            match compressed.serial.read(&mut self.input, output)? {
                Some(len) => return Ok(len),
                None => compressed.consider_pieces(self.input.unread(), self.settings),
            }
        }
    }
}

impl Compressed {
    /// Decides, where the serial decoder has paused at a boundary, whether to go on in pieces.
    fn consider_pieces(&mut self, unread: &[u8], settings: Parallelism) {
        let Members { compression, read, written, .. } = self.serial;
        let boundary = self.serial.boundary().expect("the serial decoder pauses only at a boundary");
        let last_len = written - std::mem::replace(&mut self.written_at_boundary, written);
        let largest = settings.largest_piece(compression);
        // Most files are one member or one block. Looking for its end would only hold the first bytes up, so pieces are
        // cut once the input has shown that it has several, or says so.
        let has_several = read >= settings.least_input() && last_len <= largest as u64;
        let is_worthwhile = match compression {
            Compression::Bzip2 => true,
            Compression::Xz => {
                has_several || (read < 16 && matches!(boundary, Boundary::Xz(_)) && xz::states_its_size(unread))
            }
            // pzstd starts with a skippable frame.
            Compression::Zstd => has_several || (read > 0 && written == 0),
            Compression::Gzip => has_several,
        };
        self.serial.pause_at = read + 1;
        if is_worthwhile {
            self.last_len = (last_len.min(largest as u64) as usize).max(settings.usual_piece());
            self.pieces = Some(Pieces::new(Cutter::new(compression, boundary, largest)));
        }
    }

    /// Keeps the workers busy, and returns once there are bytes ready or the serial decoder has taken over.
    fn advance(&mut self, input: &mut Lookahead<Background>, settings: Parallelism) -> io::Result<()> {
        while self.pieces.is_some() {
            // One thread would make the bytes that are ready wait for its next read.
            let wants_input = (settings.threads > 1 || self.ready.is_empty()) && self.cut_pieces(input, settings);
            if !self.ready.is_empty() {
                return Ok(());
            }
            let pieces = self.pieces.as_mut().expect("cutting does not end the pieces");
            match pieces.queue.front().map(|first| first.job) {
                Some(None) => self.accept(input, Bytes::new()),
                Some(Some(job)) => match input.input.take_outcome(job) {
                    Some(Outcome::Decoded(decoded)) => self.accept(input, decoded),
                    Some(Outcome::Failed) => self.reject(input, settings),
                    None => _ = input.input.wait(SILENCE)?,
                },
                None if wants_input => self.wait_for_input(input, settings)?,
                None => self.return_to_serial(input),
            }
        }
        Ok(())
    }

    /// No piece is under way, and the next one has not arrived whole.
    fn wait_for_input(&mut self, input: &mut Lookahead<Background>, settings: Parallelism) -> io::Result<()> {
        let waiting = input.unread().len() as u64;
        let holds_nothing_up = match self.serial.compression {
            // Nothing of a bzip2 block can be decoded before its end.
            Compression::Bzip2 => true,
            // An encoder that states a block's size writes all of it at once.
            Compression::Xz if self.serial.read + waiting < settings.least_input() => true,
            _ => waiting == 0,
        };
        if holds_nothing_up || input.input.has_input() {
            self.read_more(input);
        } else if !input.input.wait(SILENCE)? {
            self.return_to_serial(input);
        }
        Ok(())
    }

    /// Starts as many pieces as there is room and input for. Returns whether it is more input that it lacks.
    fn cut_pieces(&mut self, input: &mut Lookahead<Background>, settings: Parallelism) -> bool {
        let Members { compression, read, written, .. } = self.serial;
        let ratio = (written / read.max(1)).max(1) as usize;
        loop {
            let Some(pieces) = self.pieces.as_mut().filter(|pieces| pieces.has_room(settings)) else { return false };
            let Some(cutter) = &mut pieces.cutter else { return false };
            match cutter.cut(&input.unread()[pieces.len..], input.has_ended, settings.usual_piece() / ratio) {
                Cut::Piece(Piece { len, file, decoded_len, next }) => {
                    pieces.len += len;
                    let decoded_len = decoded_len.unwrap_or(self.last_len.max(USUAL_RATIO * len));
                    let is_worth_a_thread = settings.threads > 1 && read + pieces.len as u64 >= settings.least_input();
                    let largest = settings.largest_piece(compression);
                    let job = file.map(|file| input.input.decode(compression, file, largest, is_worth_a_thread));
                    pieces.queue.push_back(Queued { job, len, decoded_len, next });
                    pieces.decoded_len += decoded_len;
                }
                Cut::Impossible => pieces.cutter = None,
                // A short input starts no thread to read it.
                Cut::NeedMore if settings.is_pipe && !input.input.is_busy() => return true,
                Cut::NeedMore if input.input.has_input() => self.read_more(input),
                Cut::NeedMore => return true,
            }
        }
    }

    /// An error waits until the serial decoder has given all the bytes before it.
    fn read_more(&mut self, input: &mut Lookahead<Background>) {
        if let Err(error) = input.append()
            && error.kind() != io::ErrorKind::Interrupted
            && let Some(pieces) = &mut self.pieces
        {
            input.input.put_back(error);
            (pieces.cutter, self.serial.pause_at) = (None, u64::MAX);
        }
    }

    /// The first piece has decoded.
    fn accept(&mut self, input: &mut Lookahead<Background>, decoded: Bytes) {
        let Some(pieces) = &mut self.pieces else { return };
        let Some(piece) = pieces.queue.pop_front() else { return };
        input.consume(piece.len);
        (pieces.boundary, pieces.false_marks) = (piece.next, 0);
        (pieces.len, pieces.decoded_len) = (pieces.len - piece.len, pieces.decoded_len - piece.decoded_len);
        self.serial.read += piece.len as u64;
        self.serial.written += decoded.len() as u64;
        if piece.job.is_some() {
            self.last_len = decoded.len();
        }
        self.ready = decoded;
    }

    /// The first piece has not decoded, so it is damaged, too large, or does not end where it was cut.
    fn reject(&mut self, input: &mut Lookahead<Background>, settings: Parallelism) {
        input.input.cancel_jobs();
        let Some(pieces) = &mut self.pieces else { return };
        let Queued { len, next, .. } = pieces.queue[0];
        // The serial decoder of bzip2 cannot hand over again before its stream ends, so a longer piece is tried first.
        if let Boundary::Bzip2(_) = next
            && pieces.false_marks < MOST_FALSE_MARKS
            && self.serial.pause_at < u64::MAX
        {
            let cutter = Cutter::new(Compression::Bzip2, pieces.boundary, settings.largest_piece(Compression::Bzip2));
            *pieces = Pieces { false_marks: pieces.false_marks + 1, ..Pieces::new(cutter.past(len, next)) };
        } else {
            self.return_to_serial(input);
        }
    }

    /// The serial decoder gets at least all the input that has been looked at, so no byte is tried more than twice.
    fn return_to_serial(&mut self, input: &mut Lookahead<Background>) {
        let Some(pieces) = self.pieces.take() else { return };
        self.serial.pause_at = self.serial.pause_at.max(self.serial.read + input.unread().len().max(1) as u64);
        self.written_at_boundary = self.serial.written;
        self.serial.resume(pieces.boundary, input);
    }
}
