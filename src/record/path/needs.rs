//! What can be told of a path before any record is read: which fields it looks at, and whether it gives a list.

use super::{Expression, Path, RecordPath, Step};
use crate::value::Wanted;
use crate::value::parents::ParentNeeds;

impl RecordPath {
    /// Adds the record's own fields that the path can look at.
    pub(in crate::record) fn want(&self, wanted: &mut Wanted) {
        self.expression.want(true, wanted);
    }

    /// Adds what the path can look at above the record.
    pub(in crate::record) fn want_parents(&self, needs: &mut ParentNeeds) {
        self.expression.want_parents(0, true, needs);
    }

    /// Whether the path may give any number of values, rather than one at most.
    pub(in crate::record) fn is_plural(&self) -> bool {
        self.expression.is_plural()
    }
}

impl Expression {
    fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Literal(_) | Self::Path(_) => Vec::new(),
            Self::Compare(sides, _) => sides.iter().collect(),
            Self::Logic(logic) => logic.tests.iter().collect(),
            Self::Call(_, arguments) => arguments.iter().map(|argument| &argument.expression).collect(),
        }
    }

    /// `at_root` says whether a relative path may start from the record itself.
    fn want(&self, at_root: bool, wanted: &mut Wanted) {
        let Self::Path(path) = self else {
            return self.operands().into_iter().for_each(|operand| operand.want(at_root, wanted));
        };
        let starts_at_root = at_root || path.is_absolute;
        // No step leads from a parent back into the record.
        let leaves_record = starts_at_root && matches!(path.steps.first(), Some(Step::Parent));
        match path.steps.first() {
            _ if !starts_at_root || leaves_record => {}
            Some(Step::Child(name)) => wanted.add(name),
            _ => *wanted = Wanted::All,
        }
        for step in &path.steps {
            match step {
                Step::Parent if !leaves_record => *wanted = Wanted::All,
                Step::Predicate(test) => test.want(false, wanted),
                _ => {}
            }
        }
    }

    /// A relative path starts at `depth`, which is 0 for the record and -1 for its parent. Without `needs_value`, only
    /// the name of what the path reaches is asked for.
    fn want_parents(&self, depth: i64, needs_value: bool, needs: &mut ParentNeeds) {
        match self {
            Self::Path(path) => path.want_parents(depth, needs_value, needs),
            _ => {
                let needs_value = !matches!(self, Self::Call(function, _) if function.name == "fieldName");
                self.operands().into_iter().for_each(|operand| operand.want_parents(depth, needs_value, needs));
            }
        }
    }

    fn is_plural(&self) -> bool {
        match self {
            Self::Literal(_) | Self::Compare(..) | Self::Logic(_) => false,
            Self::Call(function, arguments) => {
                function.name == "anchored" || (function.maps_each_value() && arguments[0].expression.is_plural())
            }
            Self::Path(path) => path.is_plural(),
        }
    }
}

impl Path {
    pub(super) fn is_plural(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Parent | Step::Child(_) | Step::Predicate(_) => false,
            Step::Children | Step::Descendants(_) | Step::Elements => true,
            Step::Keys(names) => names.len() > 1,
            Step::Indexes(ranges) => !matches!(&ranges[..], [range] if range.start() == range.end()),
        })
    }

    /// Where a step's depth depends on the record, this takes the least.
    fn want_parents(&self, start: i64, needs_value: bool, needs: &mut ParentNeeds) {
        let mut depth = if self.is_absolute { 0 } else { start };
        for step in &self.steps {
            match step {
                Step::Parent => {}
                Step::Predicate(test) => test.want_parents(depth, true, needs),
                _ if depth >= 0 => {}
                Step::Child(name) => needs.fields.add(name),
                Step::Keys(names) => names.iter().for_each(|name| needs.fields.add(name)),
                _ => needs.fields = Wanted::All,
            }
            depth += match step {
                Step::Parent => -1,
                Step::Child(_) | Step::Children | Step::Descendants(_) | Step::Keys(_) => 1,
                Step::Indexes(_) | Step::Elements | Step::Predicate(_) => 0,
            };
            needs.levels = needs.levels.max(usize::try_from(-depth).unwrap_or(0));
        }
        let ends_at_parent = self
            .steps
            .iter()
            .rfind(|step| !matches!(step, Step::Predicate(_)))
            .is_none_or(|last| matches!(last, Step::Parent));
        if depth < 0 && ends_at_parent && needs_value {
            needs.fields = Wanted::All;
        }
    }
}
