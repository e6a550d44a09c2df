//! Edited and skipped fragments merge the same after travelling, and into a document that is still valid.

use fragmenta::{Fragment, Json, Xml, merge};

use crate::choices::{Choices, is_encoded, seed};
use crate::samples::WAYS;

/// The content is followed by a zero byte and a replacement.
pub fn seeds() -> Vec<Vec<u8>> {
    let seeds = (0..).zip(WAYS).flat_map(|(choice, way)| {
        let input = [way.sample.as_bytes(), b"\0", &way.fragments().get(0).unwrap().to_bytes()].concat();
        [[0, 1, 2], [3, 0, 0], [2, 2, 2], [1, 1, 1]].map(|[a, b, c]| seed(&[choice, a, b, c], &input))
    });
    seeds.collect()
}

/// The choices, the content and the replacement, unless either of those would be decoded first.
pub(crate) fn take_apart(data: &[u8]) -> Option<(Choices<'_>, &[u8], &[u8])> {
    let (choices, input) = Choices::take(data);
    let mut halves = input.splitn(2, |&byte| byte == 0);
    let (input, replacement) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
    (!is_encoded(input) && !is_encoded(replacement)).then_some((choices, input, replacement))
}

pub fn check(data: &[u8]) {
    let Some((mut choices, input, replacement)) = take_apart(data) else { return };
    let Ok(fragments) = (choices.among(&WAYS).splitter)().split(&input.to_vec().into()) else { return };
    let Some(format) = fragments.get(0).map(|first| first.format()) else { return };

    let unchanged: Vec<_> = fragments.iter().map(|fragment| fragment.replace(fragment.to_bytes())).collect();
    assert_eq!(merge(unchanged).expect("a fragment can replace itself").to_bytes(), input);

    let edit = |fragment: Fragment| match choices.byte() % 4 {
        0 => fragment,
        1 => fragment.replace(fragment.to_bytes()),
        2 => fragment.skip(),
        _ => fragment.replace(replacement.to_vec()),
    };
    let edited: Vec<_> = fragments.iter().map(edit).collect();
    let Ok(packed) = edited.iter().map(Fragment::pack_private).collect::<Result<Vec<_>, _>>() else {
        return assert!(merge(edited).is_err(), "what cannot be packed is a mistaken edit");
    };
    let travelled: Vec<_> = packed.into_iter().map(|message| Fragment::unpack(message).unwrap()).collect();
    let [direct, travelled] = [edited, travelled].map(|set| merge(set).ok().map(|merged| merged.to_bytes()));
    assert_eq!(direct, travelled);
    let Some(merged) = direct else { return };
    let checked = match format.name() {
        "json" => Json::new().multiple(true).allow_nan(true).max_depth(1 << 16).split(&merged.clone().into()),
        "xml" => Xml::new().depth(0).max_depth(1 << 16).split(&merged.clone().into()),
        _ => return,
    };
    assert!(checked.is_ok(), "{merged:?}: {checked:?}");
}
