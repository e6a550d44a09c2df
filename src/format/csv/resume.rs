//! Starts a scan of CSV at any row. The context is the delimiter, a byte of the flags below, and
//! then the header with any byte order mark.

use std::sync::Arc;

use bytes::Bytes;

use super::Csv;
use super::scanner::LayoutSlot;
use crate::error::Result;
use crate::fragment::Wrapper;
use crate::split::Scanned;
use crate::split::plan::{ContextTracker, Resumable, Resumed};
use crate::split::scanner::UTF8_MARK;

/// The spaces after a delimiter are padding.
const SKIPS_SPACES: u8 = 1;
/// The header starts with a U+FEFF that is text, since it stood below a title or a blank line.
const MARK_IS_TEXT: u8 = 2;

impl Resumable for Csv {
    fn resume(&self, context: Option<&Bytes>) -> Result<Resumed> {
        let (mut csv, layout) = self.observed();
        let mut prefix = Vec::new();
        if let Some([delimiter, flags, header @ ..]) = context.map(|context| &context[..]) {
            // Nothing is left to detect, so the rows that come first here cannot change the reading.
            let options = &mut csv.options.reading;
            (options.delimiter, options.skips_spaces) = (Some(*delimiter), Some(flags & SKIPS_SPACES != 0));
            (options.header_rows, options.skip_rows) = (Some(options.header_rows()), Some(0));
            // A blank line keeps a row that starts with U+FEFF from being taken for the start of the file.
            let blank_if = |is_needed| if is_needed { &b"\n"[..] } else { b"" };
            prefix = [blank_if(flags & MARK_IS_TEXT != 0), header, blank_if(options.header_rows() == 0)].concat();
        }
        Ok(Resumed::after_text(csv.setup(None)?, Some(&prefix.into()), DialectAndHeader(layout)))
    }

    fn guess_item_start(&self, _: &[u8], bytes: &[u8]) -> Option<usize> {
        memchr::memchr2(b'\n', b'\r', bytes).map(|end| end + 1 + usize::from(bytes[end + 1..].starts_with(b"\n")))
    }
}

struct DialectAndHeader(LayoutSlot);

impl ContextTracker for DialectAndHeader {
    fn context(&self, wrapper: Option<&Arc<Wrapper>>) -> Vec<u8> {
        let dialect = self.0.get().map(|layout| layout.dialect).unwrap_or_default();
        let header = wrapper.map_or(&[][..], |wrapper| &wrapper.prefix);
        let mark_is_text = header.starts_with(UTF8_MARK) && self.0.get().is_some_and(|layout| layout.header == header);
        let flags = u8::from(dialect.skips_spaces) * SKIPS_SPACES + u8::from(mark_is_text) * MARK_IS_TEXT;
        [&[dialect.delimiter, flags], header].concat()
    }
}
