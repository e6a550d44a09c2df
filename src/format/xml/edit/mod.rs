//! Puts edited XML elements in their places, and closes the holes of skipped ones.

mod documents;
mod envelope;
mod items;

use bytes::Bytes;

use self::documents::Documents;
pub(super) use self::envelope::{doctype_of, same_doctype};
pub(super) use self::items::{check_in_bulk, unwrap};
use super::walk::{self, Kind, tokens};
use crate::error::Result;
use crate::fragment::{Editor, Part, SplitOptions, Wrapper};

pub(super) const HAS_MANY_DOCUMENTS: u8 = 1;

#[derive(Default)]
pub(crate) struct XmlEditor {
    is_one_document: bool,
    /// What the current document declares, which its wrappers leave unsaid if it is ASCII.
    encoding: Option<String>,
    /// The elements that the gaps have left open. In a single document, the count stops once the root has opened.
    depth: usize,
    documents: Documents,
    /// Whether the output so far ends in `]`.
    ends_in_bracket: bool,
}

impl XmlEditor {
    pub fn new(options: &SplitOptions) -> Self {
        Self { is_one_document: options.flags.is_some() && !options.has(HAS_MANY_DOCUMENTS), ..Self::default() }
    }

    fn is_inside_only_root(&self) -> bool {
        self.is_one_document && self.depth > 0
    }

    /// Of documents that are joined end to end, each has its own encoding.
    fn follow_documents(&mut self, gap: &[u8]) {
        if self.is_inside_only_root() {
            return;
        }
        let encoding = |prolog: &[u8]| walk::declared_encoding(&prolog[walk::document_start(prolog)?..]);
        let mut after_root = 0;
        for token in tokens(gap) {
            if self.is_inside_only_root() {
                return;
            }
            if token.kind == Kind::End {
                (self.depth, after_root) = (self.depth.saturating_sub(1), token.range.end);
            } else if token.kind == Kind::Start {
                if self.depth == 0 {
                    self.encoding = encoding(&gap[after_root..token.range.start]);
                }
                self.depth += 1;
            }
        }
        if self.depth == 0 {
            self.encoding = encoding(&gap[after_root..]);
        }
    }

    /// Keeps the text on both sides of an edit or a hole from joining into `]]>`, which XML forbids.
    fn keep_apart(&mut self, out: &mut Vec<Bytes>) {
        let mut at = 0;
        while let Some(slice) = out.get(at) {
            let joins = self.ends_in_bracket && matches!(slice.first(), Some(b']' | b'>'));
            self.ends_in_bracket = slice.last().map_or(self.ends_in_bracket, |&last| last == b']');
            if joins {
                out.insert(at, Bytes::from_static(b"<!---->"));
            }
            at += 1 + usize::from(joins);
        }
    }
}

impl Editor for XmlEditor {
    /// The tags in the gaps tell where each document begins.
    fn reads_every_gap(&self) -> bool {
        !self.is_one_document
    }

    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        self.follow_documents(&gap);
        let items = match part {
            Part::Edited { body, header: Some(declaration), .. } => {
                let [own, target] = [&declaration, &wrapper.prefix].map(|prolog| walk::declared_encoding(prolog));
                walk::check_encoding(&body, own.as_deref(), target.as_deref().or(self.encoding.as_deref()))?;
                body
            }
            Part::Unchanged(body) | Part::Edited { body, .. } => body,
            Part::Skipped => Bytes::new(),
        };
        self.documents.push(gap, items.is_empty(), self.depth == 0, out);
        out.push(items);
        self.keep_apart(out);
        Ok(())
    }

    fn pass(&mut self, gap: &mut Bytes, out: &mut Vec<Bytes>) -> Result<()> {
        // Where the tags still count, the cut must not fall inside markup.
        let before_last_tag = || memchr::memrchr(b'<', gap).unwrap_or(0);
        let cut = if self.is_inside_only_root() { before_last_tag() } else { documents::tags_end(gap) };
        if cut > 0 {
            let front = gap.split_to(cut);
            self.follow_documents(&front);
            self.documents.push(front, false, false, out);
            self.keep_apart(out);
        }
        Ok(())
    }

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) -> Result<()> {
        self.documents.finish(gap, out);
        self.keep_apart(out);
        Ok(())
    }
}
