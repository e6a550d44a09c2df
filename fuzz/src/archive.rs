//! FlowFile, tar and zip give the same files whole and in pieces, and those files can be packed and read again.

use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter, restore};
use fragmenta::{ErrorKind, Fragment};

use crate::choices::{Choices, seed};

const FORMATS: [ArchiveFormat; 5] = {
    use ArchiveFormat::{FlowFileV1, FlowFileV2, FlowFileV3, Tar, Zip};
    [FlowFileV3, FlowFileV2, FlowFileV1, Tar, Zip]
};

pub fn seeds() -> Vec<Vec<u8>> {
    let file = |index, name| {
        Fragment::new("text ".repeat(9), "set", index).with_attributes([("filename", name), ("path", "d")])
    };
    let packed = |format| {
        let mut out = Vec::new();
        let files = [Ok(file(0, "a.txt")), Ok(file(1, "é"))];
        let writer = ArchiveWriter::new(format).keep_path(true);
        writer
            .write(files.into_iter().take(if format == ArchiveFormat::FlowFileV1 { 1 } else { 2 }), &mut out)
            .unwrap();
        out
    };
    (0..).zip(FORMATS).map(|(choice, format)| seed(&[choice], &packed(format))).collect()
}

pub fn check(data: &[u8]) {
    let (mut choices, input) = Choices::take(data);
    let format = choices.among(&FORMATS);
    let archive = Archive::new().format(format).max_decoded(1 << 20).threads(1);
    let whole = archive.split(&input.to_vec().into());
    if let Ok(mut feeder) = archive.feeder() {
        let mut fed = Vec::new();
        input.chunks(usize::from(choices.byte()) + 1).for_each(|bytes| fed.extend(feeder.feed(bytes)));
        match (&whole, fed.into_iter().chain(feeder.finish()).collect::<Result<Vec<_>, _>>()) {
            (Ok(whole), Ok(fed)) => assert!(whole.bodies().eq(fed.iter().map(Fragment::body))),
            (Err(_), Err(_)) => {}
            (Err(error), Ok(_)) => assert_eq!(error.kind(), ErrorKind::Limit, "{error}"),
            (Ok(_), Err(error)) => {
                assert!(matches!(error.kind(), ErrorKind::Limit | ErrorKind::Unsupported), "{error}")
            }
        }
    }
    let (Ok(files), mut packed) = (whole, Vec::new()) else { return };
    if !files.is_empty() && restore(files.iter().map(Ok), &mut packed).is_ok() {
        assert!(archive.split(&packed.into()).expect("what is packed can be read").bodies().eq(files.bodies()));
    }
}
