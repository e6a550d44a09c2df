//! Passes on the gaps of XML, less what belonged to a root that is gone: its declaration would pass to the next one.

use bytes::{Buf, Bytes};

use crate::format::xml::walk;
use crate::format::xml::walk::{Kind, tokens};
use crate::split::scanner::UTF8_MARK;

#[derive(Default)]
pub(super) struct Documents {
    has_kept: bool,
    /// Whether the last item was a root, and is gone.
    is_root_gone: bool,
    /// Whether the content began with a byte order mark, which waits for the first document that is kept.
    owes_mark: bool,
}

impl Documents {
    /// Takes the gap before an item.
    pub fn push(&mut self, mut gap: Bytes, is_item_gone: bool, is_root: bool, out: &mut Vec<Bytes>) {
        self.drop_epilog(&mut gap);
        if is_item_gone && is_root && !self.has_kept && tags_end(&gap) == 0 {
            self.owes_mark |= gap.starts_with(UTF8_MARK);
            self.is_root_gone = true;
            return;
        }
        if is_item_gone
            && is_root
            && let after_tags = tags_end(&gap)
            && let Some(start) = walk::document_start(&gap[after_tags..])
        {
            gap.truncate(after_tags + start);
            self.is_root_gone = true;
        }
        self.keep(gap, out);
    }

    pub fn finish(&mut self, mut gap: Bytes, out: &mut Vec<Bytes>) {
        if !self.is_root_gone || tags_end(&gap) > 0 {
            self.drop_epilog(&mut gap);
            self.keep(gap, out);
        }
    }

    /// Where nothing marks the next document's start, comments may be its own, and stay.
    fn drop_epilog(&mut self, gap: &mut Bytes) {
        if std::mem::take(&mut self.is_root_gone) {
            gap.advance(walk::document_start(gap).unwrap_or(gap.len() - gap.trim_ascii_start().len()));
        }
    }

    fn keep(&mut self, gap: Bytes, out: &mut Vec<Bytes>) {
        if std::mem::take(&mut self.owes_mark)
            && !gap.starts_with(UTF8_MARK)
            && walk::declared_encoding(&gap).is_none_or(|name| name.starts_with("UTF"))
        {
            out.push(Bytes::from_static(UTF8_MARK));
        }
        self.has_kept = true;
        out.push(gap);
    }
}

/// Where the last tag ends, or 0.
pub(super) fn tags_end(gap: &[u8]) -> usize {
    tokens(gap).filter(|token| matches!(token.kind, Kind::Start | Kind::End)).last().map_or(0, |tag| tag.range.end)
}
