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
        let encoding = Some(head.encoding(None));
        Ok(Description { encoding, groups: vec![lines], problem, ..Description::new(Format::Lines, "text") })
    }
}
