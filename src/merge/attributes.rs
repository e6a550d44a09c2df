//! The attributes of a merge.

use std::collections::BTreeMap;

use crate::attributes::Attributes;

const MERGE_COUNT: &str = "merge.count";

/// Which of the fragments' attributes a merge keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AttributeStrategy {
    /// Those that every fragment has, with one value.
    #[default]
    Common,
    /// Those to which no two fragments give different values.
    Unique,
}

impl AttributeStrategy {
    /// The kept attributes of `members`, with `merge.count`, `mime.type`, `filename` and the sum of `record.count`.
    pub(crate) fn combine(self, members: impl IntoIterator<Item = Attributes>) -> Attributes {
        // For each name: its one value, unless two differ, and how many members have it.
        let mut seen = BTreeMap::<String, (Option<String>, u64)>::new();
        let (mut count, mut records, mut first) = (0, Some(0_u64), None);
        for member in members {
            count += 1;
            records = records.and_then(|sum| sum.checked_add(member.get(Attributes::RECORD_COUNT)?.parse().ok()?));
            for (name, value) in member.iter() {
                if let Some((kept, holders)) = seen.get_mut(name) {
                    kept.take_if(|kept| kept != value);
                    *holders += 1;
                } else if count == 1 || self == Self::Unique {
                    seen.insert(name.into(), (Some(value.into()), 1));
                }
            }
            first.get_or_insert(member);
        }
        let mime_type = match seen.remove(Attributes::MIME_TYPE) {
            Some((Some(mime_type), holders)) if holders == count => mime_type,
            _ => "application/octet-stream".into(),
        };
        let mut merged: Attributes = seen
            .into_iter()
            .filter(|(_, (_, holders))| self == Self::Unique || *holders == count)
            .filter_map(|(name, (value, _))| Some((name, value?)))
            .collect();
        // These two describe a fragment, and would be false of the whole.
        merged.remove(Attributes::FORMAT);
        merged.remove(Attributes::RECORD_COUNT);
        merged.extend(records.map(|sum| (Attributes::RECORD_COUNT, sum.to_string())));
        merged.insert(MERGE_COUNT, count.to_string());
        merged.insert(Attributes::MIME_TYPE, mime_type);
        let first = first.unwrap_or_default();
        let own_name = first.get(Attributes::FILENAME).filter(|_| count == 1);
        merged.extend(own_name.or(first.get(Attributes::ORIGINAL_FILENAME)).map(|name| (Attributes::FILENAME, name)));
        merged
    }
}
