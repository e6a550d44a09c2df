//! Chooses the delimiter that best explains the first rows.

use std::cmp::Reverse;

use super::sample::{Row, Sample, most};
use super::title::{self, Title};
use crate::error::{Error, Result, message};
use crate::format::csv::scanner::{Options, count_rows};

/// How well a delimiter explains the rows, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Nothing,
    /// Most rows have it, but not the header.
    Body,
    /// The rows are a table under a title that has no sign of being one, or they are one column.
    Ambiguous,
    Header,
    /// The header, the row after it and most others have it.
    Table,
}

/// The delimiter with the greatest score wins. A field counts only where those above it are equal.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    fit: Fit,
    title_rows: Reverse<usize>,
    /// Whether it is a comma that always has a space after it, as in `May 5, 2026`.
    is_punctuation: Reverse<bool>,
    rows_as_wide_as_header: usize,
    misquoted_cells: Reverse<usize>,
    columns: usize,
    /// Of the delimiters these are the least likely to be text.
    is_tab_or_semicolon: bool,
}

/// The best of the samples, and the rows of its title.
pub(super) fn choose<'s, 'a>(samples: &'s [Sample<'a>], options: Options) -> Result<(&'s Sample<'a>, usize)> {
    let declared = samples.iter().find(|sample| sample.declares_its_delimiter());
    let contenders = declared.map_or(samples, std::slice::from_ref);
    let mut scores: Vec<_> = contenders.iter().filter_map(|sample| Some((score(sample, options)?, sample))).collect();
    scores.sort_by(|a, b| b.0.cmp(&a.0));
    let Some(((best, sample), rivals)) = scores.split_first() else { return Ok((&contenders[0], 0)) };
    let (title_rows, delimiter) = (best.title_rows.0, char::from(sample.dialect.delimiter));
    if best.fit == Fit::Ambiguous {
        let rows = count_rows(title_rows as u64);
        let problem = format!("this is either a title of {rows} above a table, or one column with {delimiter:?} in it");
        let hint = message!(
            "for a title, set `skip_rows={}`; for one column, set a delimiter that it lacks, as in `delimiter={}`",
            title_rows,
            if delimiter == ';' { ',' } else { ';' }
        );
        return Err(Error::format(sample.rows[0].start, problem).with_hint(hint));
    }
    // One delimiter gives more columns, and the other rows that line up better.
    let is_as_likely = |rival: &Score| {
        (rival.fit, rival.title_rows, rival.is_punctuation) == (Fit::Table, best.title_rows, best.is_punctuation)
            && rival.columns > best.columns
            && rival.misquoted_cells >= best.misquoted_cells
    };
    if let Some((_, rival)) = rivals.iter().find(|(rival, _)| is_as_likely(rival)) {
        let other = char::from(rival.dialect.delimiter);
        let problem = format!("the delimiter is either {delimiter:?} or {other:?}");
        let hint = message!("say which with `delimiter`");
        return Err(Error::format(sample.rows[title_rows].start, problem).with_hint(hint));
    }
    Ok((sample, title_rows))
}

/// `None` if the delimiter plays no part.
fn score(sample: &Sample, options: Options) -> Option<Score> {
    let (rows, delimiter) = (sample.measure(), sample.dialect.delimiter);
    let mut title = Title::default();
    if options.may_have_title() {
        title = title::find(&rows);
        title.rows = title.rows.max(usize::from(sample.declares_its_delimiter()));
    }
    let table = &rows[title.rows..];
    let (header, body) = table.split_first()?;
    let is_divided = |row: &Row| row.cells > 1;
    let fit = match (is_divided(header), most(body, is_divided)) {
        _ if title.is_ambiguous => Fit::Ambiguous,
        (true, true) if is_divided(&body[0]) => Fit::Table,
        (true, _) => Fit::Header,
        (false, true) => Fit::Body,
        (false, false) => Fit::Nothing,
    };
    let is_spaced = |row: &Row| sample.dialect.fitted_to(row.bytes).skips_spaces || !is_divided(row);
    (fit > Fit::Nothing || title.rows > 0).then(|| Score {
        fit,
        title_rows: Reverse(title.rows),
        is_punctuation: Reverse(delimiter == b',' && table.iter().all(is_spaced)),
        rows_as_wide_as_header: body.iter().filter(|row| row.cells == header.cells).count(),
        misquoted_cells: Reverse(table.iter().map(|row| row.misquoted_cells).sum()),
        columns: header.cells,
        is_tab_or_semicolon: matches!(delimiter, b'\t' | b';'),
    })
}
