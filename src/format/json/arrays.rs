//! Lists the arrays near the start of a document, for the error of a path that leads nowhere.

use super::exact::tokens::skip_whitespace;
use super::exact::{Listener, Parser};
use super::path::Path;
use super::scanner::Rules;
use super::text::unquote;
use super::walk::read_key;
use crate::error::{Error, Result};
use crate::split::scanner::{Items, Window};

/// How much of the input is looked at.
pub(crate) const SAMPLE: u64 = 1 << 20;
const MOST_LISTED: usize = 8;
const DEEPEST_LISTED: usize = 6;

#[cold]
pub(crate) fn absent(path: &Path, head: &[u8], rules: Rules, end: u64) -> Error {
    let (window, mut survey) = (Window { bytes: head, base: 0 }, Survey::default());
    // The head may stop anywhere, and what was found until then still holds.
    let mut syntax = Parser::new(rules, window.mark_len(true).unwrap_or(0));
    let _ = syntax.read(window, window.end(), &mut survey, &mut Items::unlimited());
    survey.arrays.sort_by_key(|(depth, _)| *depth);
    let listed: Vec<&str> = survey.arrays.iter().take(MOST_LISTED).map(|(_, path)| path.as_str()).collect();
    let hint = match (listed.is_empty(), end > SAMPLE) {
        (true, false) => "the input has no arrays; $.* gives the members of an object".into(),
        (true, true) => "there is no array near the input's start; $.* gives the members of an object".into(),
        (false, _) => format!("there are arrays at {}", listed.join(", ")),
    };
    Error::format(end, format!("the path {path} leads to nothing in the input")).with_hint(hint)
}

#[derive(Default)]
struct Survey {
    /// The path of each open container, and whether it is an object.
    open: Vec<(String, bool)>,
    begun: String,
    arrays: Vec<(usize, String)>,
}

/// The step of a path that picks the member `name`.
pub(crate) fn step_to(name: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || letter == '_';
    if name.starts_with(|first: char| !first.is_ascii_digit()) && name.chars().all(is_plain) {
        format!(".{name}")
    } else {
        format!("[{}]", serde_json::Value::from(name))
    }
}

impl Listener for Survey {
    fn deepest_level(&self) -> usize {
        DEEPEST_LISTED
    }

    fn begin(&mut self, window: Window, from: u64, _: &mut Items) -> Result<()> {
        let head = skip_whitespace(window.bytes, from as usize);
        let member = self.open.last().filter(|(_, is_object)| *is_object).and_then(|_| read_key(window.bytes, head));
        let Some(&first @ (b'[' | b'{')) = window.bytes.get(member.map_or(head, |(_, value)| value)) else {
            return Ok(());
        };
        let step =
            member.map_or("[*]".into(), |(key, _)| step_to(&unquote(&key[..key.len().min(256)]).unwrap_or_default()));
        let path = self.open.last().map_or("$".into(), |(parent, _)| format!("{parent}{step}"));
        if first == b'[' && self.arrays.len() < 8 * MOST_LISTED && self.arrays.iter().all(|(_, known)| *known != path) {
            self.arrays.push((self.open.len(), path.clone()));
        }
        self.begun = path;
        Ok(())
    }

    fn end(&mut self, _: Window, _: u64, _: &mut Items) -> Result<()> {
        Ok(())
    }

    fn open(&mut self, is_object: bool) {
        self.open.push((std::mem::take(&mut self.begun), is_object));
    }

    fn close(&mut self, _: &mut Items) {
        self.open.pop();
    }
}
