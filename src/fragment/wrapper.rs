//! What a fragment knows of the document that it was cut from.

use bytes::Bytes;

/// What holds a JSON item, which decides how its commas and its key are treated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Parent {
    /// A top-level value, or not JSON.
    #[default]
    None,
    Array,
    /// The body of one item is the value, with the key at the end of the gap before it. A batch has its keys.
    Object,
}

/// The options without which an edited fragment cannot be read as its source was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    #[default]
    Standard,
    JsonWithNan,
    Csv {
        delimiter: u8,
        quote: Option<u8>,
        escape: Option<u8>,
    },
    /// Header lines are those that start as the first does, for this many bytes.
    HeaderPrefix(u64),
}

/// What makes a body stand alone. Fragments that follow each other share one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wrapper {
    pub prefix: Bytes,
    /// Goes after the name in the body's first tag: the namespaces that an XML element inherits.
    pub insertion: Bytes,
    pub suffix: Bytes,
    pub parent: Parent,
    /// Whether the body is a run of siblings, even a run of one, and not a bare item.
    pub batched: bool,
    pub syntax: Syntax,
}

impl Wrapper {
    pub const NONE: Self = Self {
        prefix: Bytes::new(),
        insertion: Bytes::new(),
        suffix: Bytes::new(),
        parent: Parent::None,
        batched: false,
        syntax: Syntax::Standard,
    };

    #[inline]
    pub fn len(&self) -> usize {
        self.prefix.len() + self.insertion.len() + self.suffix.len()
    }

    /// Where in `body` the insertion goes.
    #[inline]
    pub fn insertion_point(&self, body: &[u8]) -> usize {
        if self.insertion.is_empty() {
            return body.len();
        }
        body.iter().position(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'/' | b'>')).unwrap_or(body.len())
    }

    /// Whether `whole` is exactly `body` in this wrapper.
    #[inline]
    pub fn makes(&self, whole: &[u8], body: &[u8]) -> bool {
        whole.len() == body.len() + self.len()
            && self.around(body).iter().try_fold(whole, |rest, slice| rest.strip_prefix(*slice)).is_some()
    }

    /// The whole fragment, in order. Some of the slices may be empty.
    #[inline]
    pub fn around<'a>(&'a self, body: &'a [u8]) -> [&'a [u8]; 5] {
        let (head, tail) = body.split_at(self.insertion_point(body));
        [&self.prefix, head, &self.insertion, tail, &self.suffix]
    }
}
