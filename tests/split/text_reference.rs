//! The rules of `Text`, written plainly: every boundary of the whole text is listed, and every candidate is measured.

use fragmenta::{ErrorKind, Measure, Oversize, Text};
use unicode_segmentation::UnicodeSegmentation;

use crate::support::Outcome;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Bytes,
    Characters,
    Words,
}

#[derive(Clone, Debug)]
pub struct Chunking {
    pub max_size: u64,
    pub overlap: u64,
    pub unit: Unit,
    /// Whether the splitter gets a function even for a unit that it knows.
    pub by_function: bool,
    pub allow_oversize: bool,
}

impl Unit {
    pub fn size(self, text: &str) -> u64 {
        match self {
            Self::Bytes => text.len() as u64,
            Self::Characters => text.chars().count() as u64,
            Self::Words => text.split_whitespace().count() as u64,
        }
    }
}

/// The offsets at which the text may be cut, for each kind of boundary from the largest.
fn boundaries(text: &str) -> [Vec<usize>; 5] {
    let starts = |parts: &mut dyn Iterator<Item = (usize, &str)>| parts.skip(1).map(|(at, _)| at).collect::<Vec<_>>();
    let graphemes = starts(&mut text.grapheme_indices(true));
    let lines: Vec<_> = graphemes.iter().copied().filter(|&at| text[..at].ends_with(['\n', '\r'])).collect();
    let is_blank = |line: &[usize]| text[line[0]..line[1]].trim_matches([' ', '\t', '\r', '\n']).is_empty();
    let paragraphs = lines.windows(2).filter(|line| is_blank(line)).map(|line| line[1]).collect();
    let [sentences, words] =
        [starts(&mut text.split_sentence_bound_indices()), starts(&mut text.split_word_bound_indices())]
            .map(|found| found.into_iter().filter(|at| graphemes.binary_search(at).is_ok()).collect());
    [paragraphs, lines, sentences, words, graphemes]
}

impl Chunking {
    pub fn splitter(&self) -> Text {
        let oversize = if self.allow_oversize { Oversize::Allow } else { Oversize::Error };
        let (text, unit) = (Text::new(self.max_size).overlap(self.overlap).oversize(oversize), self.unit);
        match unit {
            Unit::Bytes if !self.by_function => text,
            Unit::Characters if !self.by_function => text.measure(Measure::Characters),
            _ => text.measure_with(move |text| Ok(unit.size(text))),
        }
    }

    /// The splitter looks only some 250 bytes ahead for the letter that decides whether a sentence has ended. Where
    /// letters are further apart, its cuts may differ from these.
    pub fn apply(&self, input: &str) -> Outcome {
        let mut outcome = Outcome::default();
        let mut start = if input.starts_with('\u{feff}') { 3 } else { 0 };
        let mut from = start;
        while start < input.len() {
            let (end, has_overlap) = match self.cut(&input[from..], start - from) {
                Some(len) => (from + len, self.overlap > 0),
                None if from < start => {
                    from = start;
                    continue;
                }
                None if self.allow_oversize => (start + input[start..].graphemes(true).next().unwrap().len(), false),
                None => return Outcome { error: Some((ErrorKind::Limit, start as u64)), ..outcome },
            };
            outcome.pieces.push((start as u64..end as u64, input[from..end].into()));
            (from, start) = (if has_overlap { from + self.overlap_start(&input[from..end]) } else { end }, end);
        }
        outcome
    }

    fn cut(&self, text: &str, body: usize) -> Option<usize> {
        let size = |end: usize| self.unit.size(&text[..end]);
        let Some((too_long, _)) = text.char_indices().find(|&(at, next)| size(at + next.len_utf8()) > self.max_size)
        else {
            return Some(text.len());
        };
        let enough = (too_long + 300..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
        let last = boundaries(&text[..enough]).map(|kind| kind.into_iter().rfind(|&at| body < at && at <= too_long));
        last.into_iter().flatten().find(|&at| 2 * size(at) >= self.max_size).or(last[4])
    }

    fn overlap_start(&self, chunk: &str) -> usize {
        let [.., words, graphemes] = boundaries(chunk);
        let words = words.into_iter().filter(|&at| !chunk[at..].starts_with(char::is_whitespace));
        let mut starts = [0].into_iter().chain(words).chain(graphemes);
        starts.find(|&at| self.unit.size(&chunk[at..]) <= self.overlap).unwrap_or(chunk.len())
    }
}
