//! Describes text that no other format has recognised, as lines.

use super::Lines;
use crate::error::Result;
use crate::format::sniff::{Describer, Description, Group, Head};
use crate::fragment::Format;

pub(crate) struct TextDescriber;

impl Describer for TextDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        Ok(Some(if head.is_named(&["log"]) { "log" } else { "text" }))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let mut lines = Group::named("lines");
        let problem =
            head.scan(&mut Lines::new().feeder()?, |found| found.bodies().for_each(|line| lines.add(line)))?;
        let (encoding, mut notes) = (Some(head.encoding(None)), Vec::new());
        if let nuls @ 1.. = memchr::memchr_iter(0, head.text()).count() {
            notes.push(format!("NUL bytes, as a crash or a rotation leaves them in a log: {nuls}").into());
        }
        Ok(Description { encoding, notes, groups: vec![lines], problem, ..Description::new(Format::Lines, "text") })
    }
}
