//! A map that changes nothing restores its input, and one that edits gives what merging the same edits gives.

use fragmenta::{Content, Fragment, merge};

use crate::edits::take_apart;
use crate::samples::WAYS;

pub use crate::edits::seeds;

pub fn check(data: &[u8]) {
    let Some((mut choices, input, replacement)) = take_apart(data) else { return };
    let (splitter, content) = ((choices.among(&WAYS).splitter)(), Content::from(input.to_vec()));
    let mapped = |edit: &(dyn Fn(&Fragment) -> Fragment + Sync)| {
        let mut output = Vec::new();
        splitter.map(&content, &mut output, |fragment| Ok(edit(fragment))).map(|_| output).ok()
    };
    let restored = mapped(&|fragment| fragment.replace(fragment.to_bytes()));
    let Ok(fragments) = splitter.split(&content) else { return assert_eq!(restored, None) };
    assert_eq!(restored.as_deref(), Some(input));

    let kinds = [(); 8].map(|()| choices.byte() % 4);
    let edit = |fragment: &Fragment| match kinds[fragment.index() as usize % kinds.len()] {
        0 => fragment.clone(),
        1 => fragment.replace_body(replacement.to_vec()),
        2 => fragment.skip(),
        _ => fragment.replace(replacement.to_vec()),
    };
    if !fragments.is_empty() {
        let merged = merge(fragments.iter().map(|fragment| edit(&fragment)));
        assert_eq!(mapped(&edit), merged.ok().map(|merged| merged.to_bytes().to_vec()));
    }
}
