//! Sorts lines, in order, into the title, the header, blank lines and the rows that are items.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use super::detect::Detected;
use super::dialect::{Dialect, is_blank_line};
use super::exact::check_quotes;
use super::fast::RowEnds;
use super::scanner::{Layout, LayoutSlot, Options, count_rows};
use crate::error::{Error, Message, Result, message};
use crate::fragment::{Syntax, Wrapper};
use crate::split::scanner::{Items, UTF8_MARK, Window};

/// A header that is longer is not remembered.
const LONGEST_SHARED_HEADER: usize = 4096;

thread_local! {
    /// The last wrapper, for reuse. A small table often has the same header as the one before it, and allocating a
    /// wrapper would be much of its time.
    static LAST_WRAPPER: Cell<Option<Arc<Wrapper>>> = const { Cell::new(None) };
}

fn wrapper([mark, header]: [&[u8]; 2], syntax: Syntax) -> Arc<Wrapper> {
    let is_same = |last: &Arc<Wrapper>| last.syntax == syntax && last.prefix.strip_prefix(mark) == Some(header);
    let last = LAST_WRAPPER.try_with(Cell::take).ok().flatten().filter(is_same);
    let wrapper =
        last.unwrap_or_else(|| Arc::new(Wrapper { prefix: [mark, header].concat().into(), syntax, ..Wrapper::NONE }));
    if header.len() <= LONGEST_SHARED_HEADER {
        let _ = LAST_WRAPPER.try_with(|last| last.set(Some(wrapper.clone())));
    }
    wrapper
}

pub(super) struct RowSorter {
    dialect: Dialect,
    /// The byte order mark, or nothing.
    mark: &'static [u8],
    title_rows: u64,
    header_rows: u64,
    skip_empty: bool,
    /// The rows of the title and the header that have passed.
    rows_above: u64,
    header: Range<u64>,
    is_in_body: bool,
    pub line_start: u64,
    /// How far the line under way is known to reach.
    pub searched: u64,
    /// The lines that start before this may have text after a closing quote.
    doubtful_until: u64,
    /// The items that have no text.
    empty_rows: u64,
    title_note: Option<Message>,
    /// Whether the title was detected rather than given, so that the user is told of it.
    notes_title: bool,
    slot: Option<LayoutSlot>,
}

impl RowSorter {
    #[inline]
    pub fn new(detected: Detected, options: Options, mark_len: u64, slot: Option<LayoutSlot>) -> Self {
        Self {
            dialect: detected.dialect,
            mark: &UTF8_MARK[..mark_len as usize],
            title_rows: options.skip_rows.unwrap_or(detected.title_rows),
            header_rows: options.header_rows(),
            skip_empty: options.skip_empty,
            rows_above: 0,
            header: mark_len..mark_len,
            is_in_body: false,
            line_start: mark_len,
            searched: mark_len,
            doubtful_until: 0,
            empty_rows: 0,
            title_note: None,
            notes_title: detected.title_rows > 0,
            slot,
        }
    }

    /// Takes the lines that `found` ends. Where none needs a closer look, the rows of the body are added in bulk.
    pub fn take_all(&mut self, window: Window, found: &RowEnds, items: &mut Items) -> Result<()> {
        let (base, mut ends) = (found.searched.start, found.ends.as_slice());
        if found.may_be_misquoted {
            self.doubtful_until = found.searched.end;
        }
        while let [end, rest @ ..] = ends {
            self.take(window, base + u64::from(*end), items)?;
            ends = rest;
            if self.is_in_body && !found.may_have_blank && !found.may_be_misquoted {
                break;
            }
        }
        items.ranges().extend_spaced(self.line_start, 0, base, ends);
        self.line_start = ends.last().map_or(self.line_start, |&end| base + u64::from(end));
        self.searched = found.searched.end;
        Ok(())
    }

    #[inline]
    fn take(&mut self, window: Window, end: u64, items: &mut Items) -> Result<()> {
        let line = self.line_start..end;
        // A title is not read as fields, so its quotes may be anywhere.
        if line.start < self.doubtful_until && self.rows_above >= self.title_rows {
            self.searched = end;
            items.check_size("item", line.clone())?;
            check_quotes(self.dialect, window.get(line.clone()), line.start)?;
        }
        match window.get(line.clone()) {
            bytes if bytes.len() <= 2 && is_blank_line(bytes) => {}
            _ if !self.is_in_body => self.take_above_body(window, line, items)?,
            bytes if !self.dialect.is_empty_row(bytes) => items.push(line),
            _ if self.skip_empty => items.check_size("item", line)?,
            _ => {
                self.empty_rows += 1;
                items.push(line);
            }
        }
        self.line_start = end;
        Ok(())
    }

    fn take_above_body(&mut self, window: Window, row: Range<u64>, items: &mut Items) -> Result<()> {
        self.searched = row.end;
        items.check_size("item", row.clone())?;
        if self.rows_above == 0 && self.notes_title {
            self.title_note = Some(self.describe_title(window.get(row.clone())));
        }
        if self.rows_above < self.title_rows {
            self.header = row.end..row.end;
        } else if self.rows_above == self.title_rows {
            self.header = row;
        } else {
            self.header.end = row.end;
        }
        self.rows_above += 1;
        self.begin_body_if_due(window, items)
    }

    #[inline]
    pub fn begin_body_if_due(&mut self, window: Window, items: &mut Items) -> Result<()> {
        if self.rows_above < self.rows_due() {
            return Ok(());
        }
        if items.bodies_only && self.slot.is_none() {
            self.is_in_body = true;
            return Ok(());
        }
        let Dialect { delimiter, quote, escape, .. } = self.dialect;
        let syntax = Syntax::Csv { delimiter, quote, escape };
        let wrapper = wrapper([self.mark, window.get(self.header.clone())], syntax);
        items.begin_run(&wrapper, self.header.start)?;
        self.is_in_body = true;
        if let Some(slot) = &self.slot {
            let header = wrapper.prefix.slice(self.mark.len()..);
            slot.get_or_init(|| Layout { dialect: self.dialect, title_rows: self.title_rows, header });
        }
        Ok(())
    }

    fn rows_due(&self) -> u64 {
        self.title_rows.saturating_add(self.header_rows)
    }

    /// Takes the last line, which may lack its end.
    pub fn finish(&mut self, window: Window, ends_quoted: bool, items: &mut Items) -> Result<()> {
        if ends_quoted {
            check_quotes(self.dialect, window.from(self.line_start), self.line_start)?;
        }
        self.take(window, window.end(), items)?;
        if self.is_in_body || self.rows_above == 0 {
            return Ok(());
        }
        let (found, due) = (self.rows_above, self.rows_due());
        let what = if self.title_rows == 0 { "header rows" } else { "rows to skip and header rows" };
        Err(Error::format(window.end(), format!("the input ends after {found} of {due} {what}")))
    }

    pub fn hold(&self) -> u64 {
        if self.is_in_body || self.header.is_empty() { self.line_start } else { self.header.start }
    }

    pub fn notes(&self) -> Vec<Message> {
        let empty = (self.empty_rows > 0).then(|| {
            let rows = count_rows(self.empty_rows);
            message!("kept {} with only delimiters or spaces; `skip_empty` passes over such rows", rows)
        });
        self.title_note.iter().cloned().chain(empty).collect()
    }

    fn describe_title(&self, first_row: &[u8]) -> Message {
        let text = String::from_utf8_lossy(first_row.trim_ascii_end());
        let shown: String = text.chars().take(60).collect();
        let (rows, more) = (count_rows(self.title_rows), if shown.len() < text.len() { "..." } else { "" });
        message!(
            "passed over a title of {} above the header, from {}; `skip_rows` overrides",
            rows,
            format!("{shown:?}{more}")
        )
    }
}
