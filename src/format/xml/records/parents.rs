//! Follows the elements that open and close between the records.

use crate::error::Result;
use crate::format::xml::walk::{Cursor, Piece};
use crate::value::parents::{GapWalker, Nesting};

pub(super) struct XmlWalker;

impl GapWalker for XmlWalker {
    fn walk(&mut self, text: &[u8], offset: u64, _: bool, nesting: &mut Nesting) -> Result<usize> {
        let mut cursor = Cursor { text, at: 0 };
        loop {
            let start = cursor.at;
            match cursor.step() {
                None => return Ok(start),
                Some(Piece::StartTag) => {
                    let Some((name, has_content)) = cursor.name().and_then(|name| Some((name, cursor.close_tag()?)))
                    else {
                        return Ok(start);
                    };
                    let (name, tag) = (&text[name.local], &text[start..cursor.at]);
                    nesting.begin_field(name);
                    nesting.push(tag)?;
                    if has_content {
                        nesting.open(offset + start as u64, name, tag);
                    } else {
                        nesting.end_field(b"")?;
                    }
                }
                Some(Piece::EndTag) => {
                    nesting.push(&text[start..cursor.at])?;
                    nesting.close(offset + cursor.at as u64, &text[start..cursor.at])?;
                    nesting.end_field(b"")?;
                }
                Some(_) => nesting.push(&text[start..cursor.at])?,
            }
        }
    }
}
