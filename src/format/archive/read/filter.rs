//! Applies `filter` to one archive, and notices when it finds nothing.

use regex_automata::meta::Regex;

use super::Archive;
use crate::error::{Error, ErrorKind, Result, message};
use crate::format::archive::entry::{Entry, Kind};

const SHOWN_NAMES: usize = 10;

pub(super) struct Filter {
    regex: Option<Regex>,
    /// The first files that were passed over. `None` once it is no error to end.
    passed_over: Option<Vec<String>>,
}

impl Filter {
    pub fn new(options: &Archive) -> Self {
        Self { regex: options.filter.clone(), passed_over: (!options.allow_unmatched).then(Vec::new) }
    }

    pub fn selects(&mut self, entry: &Entry) -> bool {
        let Some(regex) = &self.regex else { return true };
        let name = entry.text();
        let is_selected = regex.is_match(&*name);
        match &mut self.passed_over {
            _ if entry.kind == Kind::Folder => {}
            _ if is_selected => self.passed_over = None,
            Some(names) if names.len() <= SHOWN_NAMES => names.push(format!("{name:.200?}")),
            _ => {}
        }
        is_selected
    }

    /// Call this at the archive's end. A filter that matches none of the files is more likely a typo than an answer.
    pub fn check_matched(&self) -> Result<()> {
        let Some(names) = self.passed_over.as_ref().filter(|names| !names.is_empty()) else { return Ok(()) };
        let more = if names.len() > SHOWN_NAMES { " and more" } else { "" };
        let names = names[..names.len().min(SHOWN_NAMES)].join(", ");
        let problem = message!("`filter` matches no file; the archive has {}{}", names, more);
        let hint = message!("it is a regular expression, not a glob; if no match is fine, give `allow_unmatched`");
        Err(Error::new(ErrorKind::Format, problem).with_hint(hint))
    }
}
