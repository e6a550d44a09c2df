//! Avro's object container files: a header, then blocks of records that each end in the header's sync marker.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::decode::read_long;
use super::encode::{write_bytes, write_long};
use super::schema::Schema;
use crate::content::Source;
use crate::content::decode::Decompressor;
use crate::error::{Error, ErrorKind, Result, message};

pub(crate) const MAGIC: &[u8] = b"Obj\x01";
pub(crate) const SYNC_LEN: usize = 16;
/// The most that a block adds to its records: a count, a size and the marker.
pub(crate) const BLOCK_OVERHEAD: u64 = 5 + 5 + SYNC_LEN as u64;
const SCHEMA_KEY: &[u8] = b"avro.schema";
const CODEC_KEY: &[u8] = b"avro.codec";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    Null,
    Deflate,
    Snappy,
    Zstandard,
    Bzip2,
    Xz,
}

const CODECS: [(&str, Codec); 6] = [
    ("null", Codec::Null),
    ("deflate", Codec::Deflate),
    ("snappy", Codec::Snappy),
    ("zstandard", Codec::Zstandard),
    ("bzip2", Codec::Bzip2),
    ("xz", Codec::Xz),
];

fn crc(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_be_bytes()
}

impl Codec {
    /// Stops once it has more than `most` bytes.
    fn decompress(self, stored: &[u8], most: u64) -> io::Result<Cow<'_, [u8]>> {
        let drain = |reader: &mut dyn Read| {
            let mut out = Vec::with_capacity(stored.len().min(1 << 20) * 4);
            reader.take(most.saturating_add(1)).read_to_end(&mut out).map(|_| out.into())
        };
        match self {
            Self::Null => Ok(stored.into()),
            Self::Deflate => drain(&mut flate2::bufread::DeflateDecoder::new(stored)),
            #[cfg(feature = "zstd")]
            Self::Zstandard => drain(&mut zstd::Decoder::with_buffer(stored)?),
            #[cfg(not(feature = "zstd"))]
            Self::Zstandard => Err(crate::content::decode::Compression::Zstd.feature_is_off().into()),
            #[cfg(feature = "bzip2")]
            Self::Bzip2 => drain(&mut bzip2::bufread::MultiBzDecoder::new(stored)),
            #[cfg(not(feature = "bzip2"))]
            Self::Bzip2 => Err(crate::content::decode::Compression::Bzip2.feature_is_off().into()),
            #[cfg(feature = "xz")]
            Self::Xz => drain(&mut liblzma::bufread::XzDecoder::new(stored)),
            #[cfg(not(feature = "xz"))]
            Self::Xz => Err(crate::content::decode::Compression::Xz.feature_is_off().into()),
            Self::Snappy => {
                let (packed, sum) = stored.split_last_chunk::<4>().ok_or(io::ErrorKind::UnexpectedEof)?;
                // Snappy's longest copy takes 3 bytes for 64.
                if snap::raw::decompress_len(packed)? > 22 * packed.len() {
                    return Err(io::Error::other("it claims more bytes than it can hold"));
                }
                let plain = snap::raw::Decoder::new().decompress_vec(packed)?;
                if crc(&plain) == *sum { Ok(plain.into()) } else { Err(io::Error::other("its checksum is wrong")) }
            }
        }
    }

    pub fn compress(self, plain: &[u8]) -> io::Result<Vec<u8>> {
        let mut out = Vec::new();
        match self {
            Self::Null => return Ok(plain.into()),
            Self::Snappy => return Ok([&snap::raw::Encoder::new().compress_vec(plain)?[..], &crc(plain)].concat()),
            #[cfg(feature = "zstd")]
            Self::Zstandard => return zstd::bulk::compress(plain, 0),
            #[cfg(not(feature = "zstd"))]
            Self::Zstandard => Err(crate::content::decode::Compression::Zstd.feature_is_off().into()),
            Self::Deflate => flate2::bufread::DeflateEncoder::new(plain, Default::default()).read_to_end(&mut out),
            #[cfg(feature = "bzip2")]
            Self::Bzip2 => bzip2::bufread::BzEncoder::new(plain, Default::default()).read_to_end(&mut out),
            #[cfg(not(feature = "bzip2"))]
            Self::Bzip2 => Err(crate::content::decode::Compression::Bzip2.feature_is_off().into()),
            #[cfg(feature = "xz")]
            Self::Xz => liblzma::bufread::XzEncoder::new(plain, 6).read_to_end(&mut out),
            #[cfg(not(feature = "xz"))]
            Self::Xz => Err(crate::content::decode::Compression::Xz.feature_is_off().into()),
        }?;
        Ok(out)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub schema: Arc<Schema>,
    pub(super) codec: Codec,
    /// All but the schema and the codec.
    pub(super) metadata: Vec<[Vec<u8>; 2]>,
}

impl Header {
    pub fn new(schema: Arc<Schema>) -> Self {
        Self { schema, codec: Codec::Null, metadata: Vec::new() }
    }

    pub fn uncompressed(&self) -> Self {
        Self { codec: Codec::Null, ..self.clone() }
    }

    /// The header as it is stored. It ends in the sync marker: a hash, so that the same records give the same file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let codec = CODECS.iter().find(|(_, codec)| *codec == self.codec).map_or("", |(name, _)| name);
        let mut out = MAGIC.to_vec();
        write_long(self.metadata.len() as i64 + 2, &mut out);
        let own = [SCHEMA_KEY, self.schema.text.as_bytes(), CODEC_KEY, codec.as_bytes()];
        for text in own.into_iter().chain(self.metadata.iter().flatten().map(Vec::as_slice)) {
            write_bytes(text, &mut out);
        }
        out.push(0);
        let digest = Sha256::digest(&out);
        out.extend_from_slice(&digest[..SYNC_LEN]);
        out
    }
}

/// Makes a block of the `count` records in `out` from `start` on.
pub(crate) fn frame_block(out: &mut Vec<u8>, start: usize, count: u64, sync: &[u8]) {
    let end = out.len();
    write_long(count as i64, out);
    write_long((end - start) as i64, out);
    let lead = out.len() - end;
    out[start..].rotate_right(lead);
    out.extend_from_slice(sync);
}

/// A block as it is stored.
#[derive(Clone)]
pub(crate) struct Block {
    pub offset: u64,
    pub count: u64,
    pub stored: Vec<u8>,
    codec: Codec,
    max_item: u64,
}

impl Block {
    /// The bytes of its records.
    pub fn decompress(&self) -> Result<Cow<'_, [u8]>> {
        let broken = |error| Error::format(self.offset, format!("an Avro block does not decompress: {error}"));
        let records = self.codec.decompress(&self.stored, self.max_item).map_err(broken)?;
        if records.len() as u64 > self.max_item { Err(too_long(self.offset, self.max_item)) } else { Ok(records) }
    }
}

fn too_long(offset: u64, max_item: u64) -> Error {
    Error::limit(offset, message!("an Avro block is longer than `max_item`, {} bytes", max_item))
}

/// Reads a container from start to end.
pub(crate) struct Container {
    pub header: Header,
    input: Input,
    sync: Vec<u8>,
}

struct Input {
    reader: BufReader<Box<dyn Read + Send>>,
    position: u64,
    /// The limit on a block, stored or decompressed.
    max_item: u64,
}

impl Input {
    fn take(&mut self, len: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(len.min(1 << 20) as usize);
        self.position += self.reader.by_ref().take(len).read_to_end(&mut bytes)? as u64;
        if (bytes.len() as u64) < len { Err(self.cut_off()) } else { Ok(bytes) }
    }

    fn byte(&mut self) -> Result<u8> {
        let byte = self.reader.by_ref().bytes().next().ok_or_else(|| self.cut_off())??;
        self.position += 1;
        Ok(byte)
    }

    fn cut_off(&self) -> Error {
        Error::format(self.position, "the Avro file is cut off")
    }

    fn long(&mut self) -> Result<i64> {
        let start = self.position;
        read_long(|| self.byte()).map_err(|error| if error.offset().is_some() { error } else { error.at(start) })
    }

    fn length(&mut self) -> Result<u64> {
        let start = self.position;
        self.long()?.try_into().map_err(|_| Error::format(start, "broken Avro data: a negative count or size"))
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let (start, len) = (self.position, self.length()?);
        if len > self.max_item { Err(too_long(start, self.max_item)) } else { self.take(len) }
    }
}

impl Container {
    pub fn open(source: Source, max_item: u64) -> Result<Self> {
        let reader: Box<dyn Read + Send> = Box::new(Decompressor::new(source.into_reader().0));
        let mut input = Input { reader: BufReader::with_capacity(64 << 10, reader), position: 0, max_item };
        match input.take(MAGIC.len() as u64) {
            Ok(magic) if magic == MAGIC => {}
            Err(error) if error.kind() != ErrorKind::Format => return Err(error),
            _ => return Err(Error::format(0, "not an Avro container file, which starts with \"Obj\"")),
        }
        let (mut schema, mut codec, mut metadata) = (Vec::new(), b"null".to_vec(), Vec::new());
        while let Some(count) = Some(input.long()?).filter(|&count| count != 0) {
            if count < 0 {
                input.long()?;
            }
            for _ in 0..count.unsigned_abs() {
                match [input.bytes()?, input.bytes()?] {
                    [key, value] if key == SCHEMA_KEY => schema = value,
                    [key, value] if key == CODEC_KEY => codec = value,
                    entry => metadata.push(entry),
                }
            }
        }
        let schema = Schema::parse(&String::from_utf8_lossy(&schema))
            .map_err(|error| Error::format(0, format!("the Avro file's schema is broken: {}", error.message())))?;
        let &(_, codec) = CODECS.iter().find(|(name, _)| name.as_bytes() == codec).ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, format!("unknown Avro codec \"{}\"", codec.escape_ascii())).at(0)
        })?;
        let sync = input.take(SYNC_LEN as u64)?;
        Ok(Self { header: Header { schema: schema.into(), codec, metadata }, input, sync })
    }

    pub fn next_block(&mut self) -> Result<Option<Block>> {
        if self.input.reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let (offset, codec, max_item) = (self.input.position, self.header.codec, self.input.max_item);
        let block = Block { offset, count: self.input.length()?, stored: self.input.bytes()?, codec, max_item };
        if block.count > max_item {
            return Err(Error::limit(offset, message!("an Avro block has more records than `max_item`, {}", max_item)));
        }
        let marker = self.input.position;
        if self.input.take(SYNC_LEN as u64)? != self.sync {
            return Err(Error::format(marker, "an Avro block does not end in the file's sync marker"));
        }
        Ok(Some(block))
    }
}
