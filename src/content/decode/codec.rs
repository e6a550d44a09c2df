//! One interface over the four libraries, for one member of a compressed stream.

// Which of the imports, arguments and faults are used depends on the codecs that are on.
#![cfg_attr(not(all(feature = "gzip", feature = "zstd", feature = "bzip2", feature = "xz")), allow(unused))]

#[cfg(feature = "zstd")]
use zstd::zstd_safe::{self, DCtx, DParameter, InBuffer, OutBuffer, zstd_sys::ZSTD_ErrorCode};

use super::Compression;
use super::blocks::Boundary;
#[cfg(feature = "gzip")]
use super::gzip::Gzip;
#[cfg(feature = "xz")]
use super::xz::Xz;

/// The most history that a stream may ask a decoder to keep: 2 GiB, as `zstd --long=31` does. It is also above xz's
/// largest dictionary. Only the part that decoded bytes have filled takes up memory.
const WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };
pub(super) const LARGEST_WINDOW: u64 = 1 << WINDOW_LOG;

pub(super) enum Codec {
    #[cfg(feature = "gzip")]
    Gzip(Box<Gzip>),
    #[cfg(feature = "zstd")]
    Zstd { context: DCtx<'static>, has_output: bool },
    #[cfg(feature = "bzip2")]
    Bzip2(bzip2::Decompress),
    #[cfg(feature = "xz")]
    Xz(Box<Xz>),
}

pub(super) enum Fault {
    Corrupt(String),
    Window,
    Memory,
    FeatureIsOff,
}

/// What one call did. The bytes that it wrote count even if it failed.
pub(super) struct Step {
    pub read: usize,
    pub written: usize,
    /// Whether the member is complete.
    pub outcome: Result<bool, Fault>,
}

impl Codec {
    /// A decoder for the next member, which reuses what it can of the last one's.
    pub fn new(compression: Compression, last: Option<Self>) -> Result<Self, Fault> {
        match (compression, last) {
            (Compression::Gzip | Compression::Zstd, Some(reusable)) => Ok(reusable),
            #[cfg(feature = "gzip")]
            (Compression::Gzip, _) => Ok(Self::Gzip(Box::new(Gzip::new()))),
            #[cfg(feature = "zstd")]
            (Compression::Zstd, _) => {
                let mut context = DCtx::try_create().ok_or(Fault::Memory)?;
                context.set_parameter(DParameter::WindowLogMax(WINDOW_LOG)).map_err(zstd_fault)?;
                Ok(Self::Zstd { context, has_output: false })
            }
            #[cfg(feature = "bzip2")]
            (Compression::Bzip2, _) => Ok(Self::Bzip2(bzip2::Decompress::new(false))),
            #[cfg(feature = "xz")]
            (Compression::Xz, _) => Ok(Self::Xz(Box::new(Xz::new()))),
            #[allow(unreachable_patterns, reason = "every codec may be on")]
            _ => Err(Fault::FeatureIsOff),
        }
    }

    /// A decoder that goes on inside a member, and the number of bytes that it has taken from `input`.
    pub fn resume(boundary: Boundary, input: &[u8]) -> Result<Option<(Self, usize)>, Fault> {
        match boundary {
            Boundary::BetweenMembers => Ok(None),
            #[cfg(feature = "bzip2")]
            Boundary::Bzip2(at) => {
                let decoder = super::bzip2::resume(at, input.first().copied().unwrap_or(0));
                Ok(Some((Self::Bzip2(decoder), usize::from(at.bit > 0))))
            }
            #[cfg(feature = "xz")]
            Boundary::Xz(at) => Ok(Some((Self::Xz(Box::new(Xz::resume(at))), 0))),
            #[allow(unreachable_patterns, reason = "every codec may be on")]
            _ => Err(Fault::FeatureIsOff),
        }
    }

    /// The boundary inside its member at which the decoder is, if any. Only that of xz can tell.
    pub fn boundary(&self) -> Option<Boundary> {
        #[cfg(feature = "xz")]
        #[allow(irrefutable_let_patterns, reason = "xz may be the only codec")]
        if let Self::Xz(xz) = self {
            return xz.boundary().map(Boundary::Xz);
        }
        None
    }

    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        match *self {
            #[cfg(feature = "gzip")]
            Self::Gzip(ref mut gzip) => gzip.step(input, output),
            #[cfg(feature = "bzip2")]
            Self::Bzip2(ref mut stream) => bzip2_step(stream, input, output),
            #[cfg(feature = "xz")]
            Self::Xz(ref mut xz) => xz.step(input, output),
            #[cfg(feature = "zstd")]
            Self::Zstd { ref mut context, ref mut has_output } => zstd_step(context, has_output, input, output),
        }
    }
}

#[cfg(feature = "bzip2")]
fn bzip2_step(stream: &mut bzip2::Decompress, input: &[u8], output: &mut [u8]) -> Step {
    let (read, written) = (stream.total_in(), stream.total_out());
    let outcome = match stream.decompress(input, output) {
        Ok(bzip2::Status::MemNeeded) => Err(Fault::Memory),
        Ok(status) => Ok(status == bzip2::Status::StreamEnd),
        Err(error) => Err(Fault::Corrupt(error.to_string().trim_start_matches("bzip2: ").into())),
    };
    Step { read: (stream.total_in() - read) as usize, written: (stream.total_out() - written) as usize, outcome }
}

/// A call that fails does not say what it wrote. So one call takes a block in, and another, which cannot fail, puts it
/// out: the bytes before a fault are then the same however the input is cut.
#[cfg(feature = "zstd")]
fn zstd_step(context: &mut DCtx, has_output: &mut bool, input: &[u8], output: &mut [u8]) -> Step {
    let (mut input, room) = (InBuffer::around(input), output.len());
    let mut output = OutBuffer::around(output);
    let mut wanted = Ok(1);
    if !*has_output {
        wanted = context.decompress_stream(&mut OutBuffer::around(&mut [0; 0][..]), &mut input);
    }
    if let Ok(1..) = wanted {
        wanted = context.decompress_stream(&mut output, &mut InBuffer::around(&[]));
    }
    *has_output = output.pos() == room && wanted != Ok(0);
    Step { read: input.pos(), written: output.pos(), outcome: wanted.map(|wanted| wanted == 0).map_err(zstd_fault) }
}

#[cfg(feature = "zstd")]
fn zstd_fault(code: usize) -> Fault {
    match code.wrapping_neg() {
        kind if kind == ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge as usize => Fault::Window,
        kind if kind == ZSTD_ErrorCode::ZSTD_error_memory_allocation as usize => Fault::Memory,
        _ => Fault::Corrupt(zstd_safe::get_error_name(code).to_lowercase()),
    }
}
