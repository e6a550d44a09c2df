//! Decodes a compressed file that is wholly in memory, such as a piece of a larger one.
//!
//! It does not say what was wrong, since the serial decoder does that. So the libraries of gzip and zstd can write
//! straight into the output, where a stream would have them write into their window, and copy from there. For bzip2 it
//! takes a library that needs a whole block, and is several times as fast as the one that streams.

use super::Compression;
use super::codec::Codec;
use super::serial::padding_len;

/// How much is decoded between two questions whether the work is still wanted.
const STEP: usize = 256 << 10;

/// It keeps the library's state from one file to the next, unless the file fails.
pub(super) struct WholeDecoder {
    compression: Compression,
    codec: Option<Codec>,
}

/// A buffer that is used again and again. The bytes after `len` are left from earlier, which saves clearing them.
#[derive(Default)]
pub(super) struct Output {
    pub buffer: Vec<u8>,
    pub len: usize,
    /// The most bytes that the file may decode to.
    pub most: usize,
}

impl Output {
    /// Makes sure that there is room after `len`. `None` means that the file is too large.
    pub fn make_room(&mut self) -> Option<()> {
        if self.len == self.buffer.len() {
            self.buffer.try_reserve(1).ok()?;
            self.buffer.resize(self.buffer.capacity().min(self.len + STEP), 0);
        }
        (self.len <= self.most).then_some(())
    }
}

impl WholeDecoder {
    pub fn new(compression: Compression) -> Self {
        Self { compression, codec: None }
    }

    /// Fills `output` from its start. `None` is any failure.
    pub fn decode(&mut self, mut input: &[u8], output: &mut Output, is_wanted: impl Fn() -> bool) -> Option<()> {
        #[cfg(feature = "bzip2")]
        if self.compression == Compression::Bzip2 {
            output.buffer = mibz2::decode(input).ok()?;
            output.len = output.buffer.len();
            return (output.len <= output.most).then_some(());
        }
        // Room that is never written costs nothing, and a buffer that grows would be copied.
        let likely = (8 * input.len()).min(output.most) + 1;
        output.buffer.try_reserve(likely.saturating_sub(output.buffer.len())).ok()?;
        output.len = 0;
        loop {
            input = &input[padding_len(input)..];
            let Some(&first) = input.first() else { return (output.len <= output.most).then_some(()) };
            if !self.compression.may_start_with(first) || !is_wanted() {
                return None;
            }
            let mut codec = Codec::new(self.compression, self.codec.take()).ok()?;
            let read = match &mut codec {
                #[cfg(feature = "gzip")]
                Codec::Gzip(gzip) => gzip.decode_member(input, output),
                #[cfg(feature = "zstd")]
                Codec::Zstd { context, .. } => decode_zstd_frame(context, input, output),
                #[allow(unreachable_patterns, reason = "the other codecs may be off")]
                other => decode_in_steps(other, input, output, &is_wanted),
            };
            (input, self.codec) = (&input[read?..], Some(codec));
        }
    }
}

/// Decodes the first member of `input`, and gives its compressed length.
fn decode_in_steps(
    codec: &mut Codec,
    input: &[u8],
    output: &mut Output,
    is_wanted: impl Fn() -> bool,
) -> Option<usize> {
    let mut read = 0;
    while is_wanted() {
        output.make_room()?;
        let (input, end) = (&input[read..input.len().min(read + STEP)], output.buffer.len().min(output.len + STEP));
        let step = codec.step(input, &mut output.buffer[output.len..end]);
        (read, output.len) = (read + step.read, output.len + step.written);
        if step.outcome.ok()? {
            return Some(read);
        }
        if input.is_empty() && step.written == 0 {
            break;
        }
    }
    None
}

/// Decodes the first frame of `input` into the buffer's spare capacity, and gives its compressed length.
#[cfg(feature = "zstd")]
fn decode_zstd_frame(context: &mut zstd::zstd_safe::DCtx, input: &[u8], output: &mut Output) -> Option<usize> {
    let frame = &input[..zstd::zstd_safe::find_frame_compressed_size(input).ok()?];
    let (stated, most) = (zstd::zstd_safe::get_frame_content_size(frame).ok()?, output.most.checked_sub(output.len)?);
    output.buffer.truncate(output.len);
    output.buffer.try_reserve(stated.map_or(most, |len| len.min(most as u64) as usize)).ok()?;
    let mut room = std::io::Cursor::new(&mut output.buffer);
    room.set_position(output.len as u64);
    output.len += context.decompress(&mut room, frame).ok()?;
    Some(frame.len())
}
