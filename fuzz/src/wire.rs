//! Any message is unpacked or refused. What is unpacked can be read, packed again, edited, merged and checkpointed.

use fragmenta::{Defragmenter, Fragment, merge};

use crate::samples::WAYS;

/// What stands between the messages in an input.
const BETWEEN: u8 = 0xFE;
/// Magic, version and length.
const HEAD: usize = 13;

pub fn seeds() -> Vec<Vec<u8>> {
    let fields = |fragment: Fragment| {
        let packed = fragment.pack().unwrap();
        packed[HEAD..packed.len() - 4].to_vec()
    };
    let edits: [fn(Fragment) -> Fragment; 3] = [|it| it, |it| it.replace(it.to_bytes()), |it| it.skip()];
    let sets =
        WAYS.iter().flat_map(|way| edits.map(|edit| way.fragments().iter().map(edit).map(fields).collect::<Vec<_>>()));
    let pieces = Fragment::new("0123456789".repeat(20), "a", 0).with_count(1).pack_within(150).unwrap();
    let pieces = pieces.into_iter().map(|piece| fields(Fragment::unpack(piece).unwrap())).collect();
    sets.chain([pieces]).map(|messages| messages.join(&BETWEEN)).collect()
}

/// With the right length and checksum, mutations reach the code behind them.
fn sealed(fields: &[u8]) -> Vec<u8> {
    let message = [&b"\x89FRG\x02"[..], &((HEAD + fields.len() + 4) as u64).to_le_bytes(), fields].concat();
    [&message[..], &crc32fast::hash(&message).to_le_bytes()].concat()
}

pub fn check(data: &[u8]) {
    _ = Fragment::unpack(data.to_vec());
    let unpacked = data.split(|&byte| byte == BETWEEN).filter_map(|fields| Fragment::unpack(sealed(fields)).ok());
    let (fragments, defragmenter): (Vec<_>, _) = (unpacked.collect(), Defragmenter::new());
    for fragment in &fragments {
        let again = Fragment::unpack(fragment.pack().unwrap()).unwrap();
        assert_eq!((again.to_bytes(), again.attributes()), (fragment.to_bytes(), fragment.attributes()));
        _ = fragment.text();
        _ = defragmenter.push(again);
    }
    let resumed = Defragmenter::new();
    resumed.resume(defragmenter.checkpoint().unwrap()).unwrap();
    assert!(resumed.identifiers().iter().all(|set| defragmenter.missing(set).is_some()));
    _ = resumed.drain();
    _ = merge(fragments.iter().map(|fragment| fragment.replace(fragment.to_bytes())).collect::<Vec<_>>());
    _ = merge(fragments);
}
