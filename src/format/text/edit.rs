//! Edits of chunks. The overlap belongs to the chunk before, so it must come back unchanged, and is left out.

use bytes::Bytes;

use super::scan::utf8_error;
use crate::error::{Result, message};
use crate::fragment::{Editor, Part, Wrapper};
use crate::merge::edit::misfit;

pub(super) struct TextEditor;

impl Editor for TextEditor {
    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        out.push(gap);
        match part {
            Part::Unchanged(body) => out.push(body),
            Part::Skipped => {}
            Part::Edited { body: whole, .. } => {
                if !whole.starts_with(&wrapper.prefix) {
                    return Err(misfit("it does not start with its overlap, which belongs to the chunk before")
                        .with_hint(message!("change only the body, with replace_body, or split without `overlap`")));
                }
                simdutf8::compat::from_utf8(&whole).map_err(|error| utf8_error(error.valid_up_to() as u64))?;
                out.push(whole.slice(wrapper.prefix.len()..));
            }
        }
        Ok(())
    }
}
