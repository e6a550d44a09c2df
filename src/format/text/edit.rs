//! Edits of chunks. The overlap belongs to the chunk before, so it must come back unchanged, and is left out.

use super::scanner::utf8_error;
use crate::error::{Result, message};
use crate::fragment::{Part, Replacement};
use crate::merge::edit::misfit;

pub(super) fn unwrap(edit: Replacement) -> Result<Part> {
    let overlap = &edit.wrapper.prefix;
    if !edit.whole.starts_with(overlap) {
        return Err(misfit("it does not start with its overlap, which belongs to the chunk before")
            .with_hint(message!("change only the body, with replace_body, or split without `overlap`")));
    }
    simdutf8::compat::from_utf8(&edit.whole).map_err(|error| utf8_error(error.valid_up_to() as u64))?;
    Ok(edit.with_body(edit.whole.slice(overlap.len()..)))
}
