//! The kinds of archive.

use crate::attributes::Attributes;

/// An entry, an empty zip, and an entry after either of the marks of a zip that was written to span several disks.
const ZIP_STARTS: [&[u8]; 4] = [b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08PK\x03\x04", b"PK00PK\x03\x04"];

/// A kind of archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArchiveFormat {
    /// Tar: ustar, PAX or GNU.
    Tar,
    /// Zip, with Zip64.
    Zip,
    /// NiFi's FlowFile Stream, v3.
    FlowFileV3,
    /// NiFi's FlowFile Stream, v2. It has no signature, so it is read only if named, or by its `mime.type`.
    FlowFileV2,
    /// NiFi's FlowFile Tar, v1.
    FlowFileV1,
}

impl ArchiveFormat {
    /// The attribute that has the [`name`](Self::name) of the format that a fragment came out of.
    pub const ATTRIBUTE: &str = "archive.format";

    const ALL: [Self; 5] = [Self::Tar, Self::Zip, Self::FlowFileV3, Self::FlowFileV2, Self::FlowFileV1];

    /// The name in attributes and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tar => "tar",
            Self::Zip => "zip",
            Self::FlowFileV3 => "flowfile-v3",
            Self::FlowFileV2 => "flowfile-v2",
            Self::FlowFileV1 => "flowfile-v1",
        }
    }

    /// The format with this [`name`](Self::name). `flowfile` is v3.
    pub fn named(name: &str) -> Option<Self> {
        let name = if name == "flowfile" { Self::FlowFileV3.name() } else { name };
        Self::ALL.into_iter().find(|format| format.name() == name)
    }

    /// The usual end of a file's name, without the dot.
    pub fn extension(self) -> &'static str {
        if self.is_flowfile() { "pkg" } else { self.name() }
    }

    /// The media type, as NiFi spells it.
    pub fn mime_type(self) -> &'static str {
        match self {
            Self::Tar => "application/tar",
            Self::Zip => "application/zip",
            Self::FlowFileV3 => "application/flowfile-v3",
            Self::FlowFileV2 => "application/flowfile-v2",
            Self::FlowFileV1 => "application/flowfile-v1",
        }
    }

    pub(super) fn is_flowfile(self) -> bool {
        !matches!(self, Self::Tar | Self::Zip)
    }

    /// The lengths at which [`can_detect_from`](Self::can_detect_from) may first say yes.
    pub(super) const HEADS: [usize; 2] = [9, 512];

    /// Whether `head` is enough to tell the format. A few attributes after v3's signature are no name in a tar, so a
    /// short FlowFile need not wait for more bytes.
    pub(super) fn can_detect_from(head: &[u8]) -> bool {
        head.len() >= Self::HEADS[1] || matches!(head.strip_prefix(super::flowfile::V3_MAGIC), Some([0, 1..=255, ..]))
    }

    /// The format of content that starts with `head`.
    pub(crate) fn detect(head: &[u8], attributes: &Attributes) -> Option<Self> {
        let mime_type = attributes.get(Attributes::MIME_TYPE).unwrap_or_default();
        // A tar starts with a name, which may start with another format's signature.
        if let Some(header) = super::read::tar_header(head) {
            let is_flowfile = *header.path_bytes() == *super::flowfile::V1_ATTRIBUTES.as_bytes();
            Some(if is_flowfile { Self::FlowFileV1 } else { Self::Tar })
        } else if ZIP_STARTS.iter().any(|start| head.starts_with(start)) {
            Some(Self::Zip)
        } else if head.starts_with(super::flowfile::V3_MAGIC) {
            Some(Self::FlowFileV3)
        } else if mime_type.eq_ignore_ascii_case(Self::FlowFileV2.mime_type()) {
            Some(Self::FlowFileV2)
        } else {
            head.starts_with(&[0; 512]).then_some(Self::Tar)
        }
    }
}
