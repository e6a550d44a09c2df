//! What XML elements need once they are split.

use bytes::Bytes;

use super::edit::{self, XmlEditor};
use super::walk::{self, Kind, tokens};
use crate::error::Result;
use crate::fragment::{BulkCheck, Editor, FormatRules, Fragment, OldBody, Part, Replacement, SplitOptions, Wrapper};

pub(crate) struct XmlRules;

impl FormatRules for XmlRules {
    fn name(&self) -> &'static str {
        "xml"
    }

    fn mime_type(&self, _: &Wrapper) -> Option<&'static str> {
        Some("application/xml")
    }

    fn extension<'a>(&self, _: &Wrapper, _: Option<&'a str>) -> &'a str {
        "xml"
    }

    fn has_lines(&self) -> bool {
        true
    }

    /// The tags of the ancestors are XML's brackets. Their attributes are data, and so is any other element.
    fn is_separator(&self, gap: &[u8], wrapper: &Wrapper) -> bool {
        let is_in_wrapper = |bytes: &[u8]| memchr::memmem::find(&wrapper.prefix, bytes).is_some();
        let (mut at, mut has_opened) = (walk::declaration(gap).map_or(0, |(_, end)| end), false);
        let is_blank = |bytes: &[u8]| bytes[walk::marks_len(bytes)..].trim_ascii().is_empty();
        let are_tokens_plain = tokens(gap).all(|token| {
            let before = gap.get(std::mem::replace(&mut at, token.range.end)..token.range.start);
            has_opened |= token.kind == Kind::Start;
            before.is_some_and(is_blank)
                && match token.kind {
                    Kind::Start => is_in_wrapper(token.bytes) || token.attributes().all(|own| own.declares_namespace()),
                    Kind::End => !has_opened,
                    Kind::Doctype => is_in_wrapper(token.bytes),
                    Kind::Text => false,
                }
        });
        are_tokens_plain && is_blank(&gap[at..])
    }

    /// The element gets those of the inherited namespaces that it does not declare itself.
    fn wrap(&self, body: &[u8], wrapper: &Wrapper) -> Bytes {
        let Some(tag) = tokens(body).next().filter(|first| first.kind == Kind::Start && !wrapper.insertion.is_empty())
        else {
            return [&wrapper.prefix, body, &wrapper.suffix].concat().into();
        };
        let (head, tail) = body.split_at(tag.range.start + 1 + tag.name().len());
        let mut whole = [&wrapper.prefix, head].concat();
        for inherited in walk::attributes(&wrapper.insertion, 0) {
            if !tag.attributes().any(|own| own.name == inherited.name) {
                whole.extend_from_slice(&wrapper.insertion[inherited.range]);
            }
        }
        whole.extend_from_slice(tail);
        whole.into()
    }

    fn unwrap(&self, edit: Replacement, _: &SplitOptions) -> Result<Part> {
        edit::unwrap(edit)
    }

    fn bulk_check(&self, _: &Wrapper) -> Option<BulkCheck> {
        Some(edit::check_in_bulk)
    }

    fn join(&'static self, fragments: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        super::join::batches(fragments).map(Some)
    }

    /// Whether the body was UTF-8 in spite of its declaration, so that an edit may be too.
    fn flags_body(&self, body: &[u8], wrapper: &Wrapper, _: &SplitOptions) -> bool {
        is_undeclared_utf8(body, wrapper)
    }

    /// Text that a tool wrote as UTF-8 would pass for other characters of a one-byte encoding, as `é` does for `Ã©`.
    fn mistake_in(&self, whole: &[u8], wrapper: &Wrapper, old_body: OldBody) -> Option<&'static str> {
        let was_so = || match old_body {
            OldBody::Kept(body) => is_undeclared_utf8(body, wrapper),
            OldBody::Lost { shape, .. } => shape.is_flagged(),
        };
        // An edit that declares an encoding of its own is compared with the document when it is restored.
        let keeps_encoding = || walk::declared_encoding(whole) == walk::declared_encoding(&wrapper.prefix);
        (is_undeclared_utf8(whole, wrapper) && keeps_encoding() && !was_so()).then_some(
            "UTF-8, and its document declares another encoding; write that, or ASCII with character references",
        )
    }

    fn editor(&'static self, options: &SplitOptions) -> Box<dyn Editor> {
        Box::new(XmlEditor::new(options))
    }
}

/// Whether `text` is UTF-8 beyond ASCII, though the wrapper declares another encoding.
fn is_undeclared_utf8(text: &[u8], wrapper: &Wrapper) -> bool {
    walk::declaration(&wrapper.prefix).is_some()
        && !text.is_ascii()
        && walk::check_encoding(text, None, walk::declared_encoding(&wrapper.prefix).as_deref()).is_err()
        && str::from_utf8(text).is_ok()
}
