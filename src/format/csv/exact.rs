//! Finds what is wrong with the quotes of one row, a field at a time. `fast` says which rows need this.

use super::dialect::{Dialect, offset_in, without_leading_spaces};
use crate::error::{Error, Result, message};

const STRAY_TEXT: &str = "text follows the closing quote";

pub(super) fn is_about_stray_text(error: &Error) -> bool {
    error.message().starts_with(STRAY_TEXT)
}

/// Refuses text after a closing quote, spaces aside, and a quote that is never closed. `row` starts at `offset`.
///
/// Such text shows that the quote was not meant as one. To read on would swallow rows, as in `"Open end` and, some
/// lines later, `12" single`.
pub(super) fn check_quotes(dialect: Dialect, row: &[u8], offset: u64) -> Result<()> {
    let place = |part: &[u8]| offset + offset_in(row, part) as u64;
    let quote = char::from(dialect.quote.unwrap_or_default());
    for field in dialect.fields(row) {
        match dialect.quoted_len(field) {
            Some(0) => {}
            Some(len) => {
                let text = without_leading_spaces(&field[len..]);
                if !text.is_empty() {
                    let problem =
                        format!("{STRAY_TEXT} of the field that opens {} bytes earlier", place(text) - place(field));
                    return Err(Error::format(place(text), problem).with_hint(message!(
                        "if '{}' is plain text here, turn quoting off with `quote=`; if quotes are escaped with a backslash, set `escape`",
                        quote
                    )));
                }
            }
            None => {
                return Err(Error::format(place(field), "quoted field is never closed").with_hint(message!(
                    "the file may be cut off; if '{}' is plain text here, choose another character with `quote`; \
                     if quotes are escaped with a backslash, set `escape`",
                    quote
                )));
            }
        }
    }
    Ok(())
}
