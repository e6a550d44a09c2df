//! Starts a scan of XML at any item. The context is the prolog and the open start tags, as they are written.

use std::sync::Arc;

use bytes::Bytes;

use super::Xml;
use crate::error::Result;
use crate::fragment::Wrapper;
use crate::split::Scanned;
use crate::split::plan::{ContextTracker, Resumable, Resumed};

/// The starts and the ends of the markup in which quotes and brackets mean nothing.
const SECTIONS: [(&[u8], &[u8]); 3] = [(b"<!--", b"-->"), (b"<![CDATA[", b"]]>"), (b"<?", b"?>")];

impl Resumable for Xml {
    fn resume(&self, context: Option<&Bytes>) -> Result<Resumed> {
        Ok(Resumed::after_text(self.setup(None)?, context, OpenTags::default()))
    }

    fn guess_item_start(&self, _: &[u8], bytes: &[u8]) -> Option<usize> {
        memchr::memchr_iter(b'<', bytes).find(|at| bytes.get(at + 1).is_some_and(|next| !b"/!?".contains(next)))
    }
}

#[derive(Default)]
struct OpenTags {
    text: Vec<u8>,
    /// Where each open start tag is in `text`.
    tags: Vec<usize>,
    /// Whether this document has a DOCTYPE so far. Fragments may repeat it, so even its comments are kept.
    has_doctype: bool,
    /// The markup under way, from its `<`.
    markup: Vec<u8>,
    quote: Option<u8>,
}

impl OpenTags {
    fn end_document(&mut self) {
        self.text.clear();
        self.has_doctype = false;
    }

    /// Adds a byte to the markup, and says whether that is complete. The declarations inside a DOCTYPE count as markup
    /// of their own, so a `[` ends its first part.
    fn completes_markup(&mut self, byte: u8) -> bool {
        self.markup.push(byte);
        if let Some((start, end)) = SECTIONS.iter().find(|(start, _)| self.markup.starts_with(start)) {
            let is_complete = self.markup[start.len()..].ends_with(end);
            // Inside the root a section is not kept, so its middle need not be held.
            if !self.tags.is_empty() && self.markup.len() > 4096 {
                self.markup.drain(start.len()..self.markup.len() - end.len());
            }
            return is_complete;
        }
        match (self.quote, byte) {
            (Some(quote), _) if byte == quote => self.quote = None,
            (None, b'"' | b'\'') => self.quote = Some(byte),
            (None, b'>') => return true,
            (None, b'[') => return self.markup.starts_with(b"<!DOCTYPE"),
            _ => {}
        }
        false
    }

    fn take_markup(&mut self) {
        match self.markup[..] {
            [_, b'/', ..] => {
                self.text.truncate(self.tags.pop().unwrap_or(0));
                self.pass_item();
            }
            [_, b'!' | b'?', ..] => {
                self.has_doctype |= self.markup.starts_with(b"<!DOCTYPE");
                let is_declaration = self.markup.starts_with(b"<?xml") && self.markup[5].is_ascii_whitespace();
                if self.tags.is_empty() && (self.has_doctype || is_declaration) {
                    self.text.extend(&self.markup);
                }
            }
            [.., b'/', _] => self.pass_item(),
            _ => {
                self.tags.push(self.text.len());
                self.text.extend(&self.markup);
            }
        }
        self.markup.clear();
    }
}

impl ContextTracker for OpenTags {
    fn pass_gap(&mut self, gap: &[u8]) {
        for &byte in gap {
            if byte == b'<' || !self.markup.is_empty() {
                if self.completes_markup(byte) {
                    self.take_markup();
                }
            } else if self.tags.is_empty() && (self.has_doctype || !byte.is_ascii_whitespace()) {
                // Outside the root there is no other text than a byte order mark, and parts of the DOCTYPE.
                self.text.push(byte);
            }
        }
    }

    fn pass_item(&mut self) {
        if self.tags.is_empty() {
            self.end_document();
        }
    }

    fn context(&self, _: Option<&Arc<Wrapper>>) -> Vec<u8> {
        self.text.clone()
    }
}
