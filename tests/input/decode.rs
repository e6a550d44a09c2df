use fragmenta::internal::Tuning;
use fragmenta::{Compression, Content, Delimiter, Error, ErrorKind, Fragment, Lines, Result, Segments, merge};
use proptest::prelude::*;

use crate::support::{Cuts, Piece, Trickle, cuts, piece, seeded};
use crate::{COMPRESSIONS, compress, numbered_lines};

fn gather(results: impl Iterator<Item = Result<Fragment>>) -> (Vec<Piece>, Option<Error>) {
    let mut error = None;
    let fragments = results.map_while(|result| result.map_err(|found| error = Some(found)).ok());
    (fragments.map(|fragment| piece(&fragment)).collect(), error)
}

/// The lines of `input` and its error, which must be the same whichever way it comes in.
fn one_answer(input: &[u8], cuts: &Cuts) -> (Vec<Piece>, Option<Error>) {
    let content = Content::from(input.to_vec());
    let (pieces, error) = gather(Lines::new().threads(1).stream(&content).unwrap());
    let message = error.as_ref().map(Error::to_string);
    let lines = Lines::new().threads(cuts.threads).tuning(Tuning { isa: None, chunk: cuts.chunk, window: cuts.window });
    match lines.split(&content) {
        Ok(fragments) => assert_eq!((gather(fragments.iter().map(Ok)).0, None), (pieces.clone(), message.clone())),
        Err(error) => assert_eq!(Some(error.to_string()), message),
    }
    let (mut feeder, mut fed, mut rest) = (lines.feeder().unwrap(), Vec::new(), input);
    for &size in cuts.feeds.iter().cycle() {
        let Some(bytes) = rest.split_off(..size.min(rest.len())).filter(|bytes| !bytes.is_empty()) else { break };
        fed.extend(feeder.feed(bytes));
    }
    for (way, (found, error)) in [
        ("feeder", gather(fed.into_iter().chain(feeder.finish()))),
        ("content", gather(lines.stream(&content).unwrap())),
        ("reader", gather(lines.stream(Trickle::source(input, &cuts.feeds)).unwrap())),
    ] {
        assert_eq!(error.map(|error| error.to_string()), message, "{way}");
        assert_eq!(found, pieces, "{way}");
    }
    (pieces, error)
}

fn bytewise(input: &[u8]) -> (Vec<Piece>, Option<Error>) {
    one_answer(input, &Cuts { threads: 2, chunk: 3, window: 200, feeds: vec![1] })
}

fn plain(text: &str) -> Vec<Piece> {
    gather(Lines::new().split(&text.to_owned().into()).unwrap().iter().map(Ok)).0
}

fn utf16(text: &str, is_big_endian: bool) -> Vec<u8> {
    text.encode_utf16().flat_map(if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect()
}

fn text() -> impl Strategy<Value = String> {
    let bits = proptest::sample::select(&["a", "word ", "\n", "\r\n", "é", "\u{10A}", "\u{1F343}", "BZh"][..]);
    prop_oneof![proptest::collection::vec(bits.clone(), 0..9), proptest::collection::vec(bits, 0..1200)]
        .prop_map(|bits| bits.concat())
}

fn compression() -> impl Strategy<Value = Compression> {
    proptest::sample::select(&COMPRESSIONS[..])
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn decoded_content_splits_like_plain_content(
        text in text(),
        is_big_endian: Option<bool>,
        compression in proptest::option::weighted(0.8, compression()),
        member_ends: [proptest::sample::Index; 2],
        padding in prop_oneof![Just(0), 0..9usize],
        cuts in cuts(),
    ) {
        let text = if is_big_endian.is_some() { format!("\u{FEFF}{text}") } else { text };
        let bytes = is_big_endian.map_or_else(|| text.clone().into_bytes(), |order| utf16(&text, order));
        let mut ends = member_ends.map(|end| end.index(bytes.len() + 1));
        ends.sort_unstable();
        let members = [&bytes[..ends[0]], &bytes[ends[0]..ends[1]], &bytes[ends[1]..]];
        let pack = |compression| members.map(|member| [compress(compression, member), vec![0; padding]].concat()).concat();
        let input = compression.map_or(bytes.clone(), pack);
        let (pieces, error) = one_answer(&input, &cuts);
        prop_assert!(error.is_none(), "{error:?}");
        prop_assert_eq!(pieces, plain(&text));
        prop_assert_eq!(merge(Lines::new().split(&input.into()).unwrap()).unwrap().to_bytes(), bytes);
    }

    #[test]
    fn a_stream_that_is_cut_off_is_an_error(
        text in text(),
        compression in compression(),
        end: proptest::sample::Index,
        cuts in cuts(),
    ) {
        let packed = compress(compression, text.as_bytes());
        let end = 10 + end.index(packed.len() - 10);
        let (pieces, error) = one_answer(&packed[..end], &cuts);
        let error = error.unwrap();
        prop_assert_eq!(error.message(), format!("the {} stream is cut off after {end} compressed bytes", compression.name()));
        prop_assert!(error.line() > Some(pieces.len() as u64));
        prop_assert!(plain(&text).starts_with(&pieces));
    }

    #[test]
    fn a_changed_bit_is_an_error_or_harmless(
        text in text(),
        compression in compression(),
        at: proptest::sample::Index,
        bit in 0..8u8,
        cuts in cuts(),
    ) {
        let mut packed = compress(compression, text.as_bytes());
        let at = 10 + at.index(packed.len() - 10);
        packed[at] ^= 1 << bit;
        let (pieces, error) = one_answer(&packed, &cuts);
        prop_assert!(error.is_some_and(|error| error.offset().is_some()) || pieces == plain(&text));
    }
}

#[test]
fn a_fault_deep_in_a_stream_has_one_place() {
    let text = numbered_lines(25_000);
    for compression in [Compression::Gzip, Compression::Zstd] {
        let mut packed = compress(compression, text.as_bytes());
        let at = packed.len() * 9 / 10;
        packed[at..at + 200].fill(0xFF);
        let (pieces, error) =
            one_answer(&packed, &Cuts { threads: 2, chunk: 70_000, window: 1 << 20, feeds: vec![1, 4099] });
        assert!(error.is_some() && pieces.len() > 20_000, "{error:?}");
    }
}

#[test]
fn text_that_starts_like_a_signature_is_text() {
    for text in ["", "B", "BZh", "BZh9\n", "BZh91AY&S\n", "BZhX1AY&SY\n", "(", "P*M\n", "\x1F", "\0\0\n"] {
        let (pieces, error) = bytewise(text.as_bytes());
        assert!(error.is_none(), "{text:?}");
        assert_eq!(pieces.into_iter().flat_map(|(_, bytes)| bytes).collect::<Vec<_>>(), text.as_bytes());
    }
}

#[test]
fn other_data_after_the_last_member_is_an_error() {
    for compression in COMPRESSIONS {
        let (pieces, error) = bytewise(&[compress(compression, b"a\nb"), b"more".into()].concat());
        assert_eq!(pieces, plain("a\n"));
        assert!(error.unwrap().message().contains("other data follows"));
    }
}

#[test]
fn zstd_may_start_with_a_skippable_frame() {
    let input = [&b"\x50\x2A\x4D\x18\x02\0\0\0hi"[..], &compress(Compression::Zstd, b"a\n")].concat();
    assert_eq!(bytewise(&input).0, plain("a\n"));
}

#[test]
fn skippable_frames_may_stand_between_and_after_others_and_must_be_whole() {
    let (skippable, frame) = (&b"\x5F\x2A\x4D\x18\x02\0\0\0hi"[..], compress(Compression::Zstd, b"a\n"));
    let input = [&frame[..], skippable, b"\x50\x2A\x4D\x18\0\0\0\0", &frame, skippable].concat();
    assert!(matches!(bytewise(&input), (pieces, None) if pieces == plain("a\na\n")));
    assert!(bytewise(&input[..input.len() - 1]).1.unwrap().message().contains("cut off"));
}

#[test]
fn a_gzip_header_may_have_every_optional_field_and_no_reserved_one() {
    let member = compress(Compression::Gzip, b"a\n");
    let with = |flags: u8, check: u16| {
        let header = [&member[..3], &[flags], &member[4..10], b"\x06\0BC\x02\0\0\0name\0comment\0"].concat();
        let check = crc32fast::hash(&header) as u16 ^ check;
        bytewise(&[&header[..], &check.to_le_bytes(), &member[10..]].concat())
    };
    assert!(matches!(with(0x1F, 0), (pieces, None) if pieces == plain("a\n")));
    assert!(with(0x1F, 1).1.is_some() && with(0x3F, 0).1.is_some());
}

#[test]
fn a_window_over_the_cap_is_refused() {
    // A frame whose window descriptor asks for 2^40 bytes.
    assert_eq!(bytewise(b"\x28\xB5\x2F\xFD\x00\xF0\x01\0\0").1.unwrap().kind(), ErrorKind::Limit);
}

#[test]
fn bad_utf16_has_a_place() {
    let good = utf16("\u{FEFF}a\né", false);
    for (tail, cause) in [(&b"\x00\xDC"[..], "half"), (b"\x00\xD8a\0", "half"), (b"\x00\xD8", "ends"), (b"a", "ends")] {
        let (pieces, error) = bytewise(&[&good, tail].concat());
        let error = error.unwrap();
        assert_eq!(pieces, plain("\u{FEFF}a\n"));
        assert!(error.message().contains(cause), "{error}");
        assert_eq!((error.offset(), error.line(), error.column()), (Some(7), Some(2), Some(3)));
    }
}

#[test]
fn a_fault_under_utf16_is_placed_in_the_utf8() {
    let packed = compress(Compression::Gzip, &utf16("\u{FEFF}abcdef\n", true));
    let error = bytewise(&packed[..packed.len() - 1]).1.unwrap();
    assert_eq!((error.offset(), error.line()), (Some(10), Some(2)));
}

#[test]
fn utf32_is_named() {
    for input in [b"\xFF\xFE\0\0a\0\0\0", b"\0\0\xFE\xFF\0\0\0a"] {
        let error = bytewise(input).1.unwrap();
        assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("UTF-32"), "{error}");
    }
}

#[test]
fn bytes_are_decompressed_only_on_request_and_never_transcoded() {
    let bytes = utf16("\u{FEFF}a,b", false);
    let packed = Content::from(compress(Compression::Xz, &bytes));
    assert!(Segments::new(999).split(&packed).unwrap().bodies().eq([&packed[..]]));
    assert!(Segments::new(4).decompress(true).split(&packed).unwrap().bodies().eq(bytes.chunks(4)));
    let pieces = Delimiter::new(",").decompress(true);
    for content in [packed, bytes.clone().into()] {
        assert!(pieces.split(&content).unwrap().bodies().eq(bytes.split(|&byte| byte == b',')));
    }
}

#[test]
fn max_decoded_limits_what_is_decoded_in_every_way() {
    let text = numbered_lines(100);
    let (packed, len) = (Content::from(compress(Compression::Gzip, text.as_bytes())), text.len() as u64);
    assert_eq!(Lines::new().max_decoded(len).split(&packed).unwrap().len(), 100);
    let limited = Lines::new().max_decoded(len - 1);
    let error = limited.split(&packed).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Limit, Some(len - 1)));
    let mut feeder = limited.feeder().unwrap();
    for (pieces, error) in [gather(limited.stream(&packed).unwrap()), gather(feeder.feed(&packed))] {
        assert_eq!((pieces.len(), error.unwrap().offset()), (99, Some(len - 1)));
    }
    assert_eq!(gather(limited.stream(Trickle::source(text.as_bytes(), &[7])).unwrap()).0.len(), 100);
    assert_eq!(limited.split(&text.into()).unwrap().len(), 100);
}

#[test]
fn text_need_not_be_decompressed() {
    let (lines, packed) = (Lines::new().decompress(false), compress(Compression::Gzip, &[b'\n'; 100_000]));
    let mut feeder = lines.feeder().unwrap();
    let fed = gather(feeder.feed(&packed).finish()).0;
    assert_eq!(fed.into_iter().flat_map(|(_, bytes)| bytes).collect::<Vec<_>>(), packed);
    assert!(lines.split(&utf16("\u{FEFF}a\nb", true).into()).unwrap().bodies().eq([&b"a\n"[..], b"b"]));
}

#[test]
fn white_space_may_follow_a_member() {
    for compression in COMPRESSIONS {
        let member = [compress(compression, b"a\n"), b" \t\r\n".into()].concat();
        assert!(matches!(bytewise(&member.repeat(2)), (pieces, None) if pieces == plain("a\na\n")));
    }
}

#[test]
fn a_feeder_decodes_a_bomb_only_as_fragments_are_taken() {
    let bomb = zstd::encode_all(&[b'x'; 8 << 20][..], 1).unwrap().repeat(1 << 14);
    let mut feeder = Segments::new(1000).decompress(true).feeder().unwrap();
    assert_eq!(feeder.feed(&bomb).next().unwrap().unwrap().len(), 1000);
    assert!(feeder.position() < 4 << 20);
    let error = Lines::new().max_item(1 << 20).feeder().unwrap().feed(&bomb).next().unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn progress_is_in_source_bytes() {
    let text = numbered_lines(1000);
    let packed = compress(Compression::Gzip, text.as_bytes());
    let len = packed.len() as u64;
    let mut stream = Lines::new().stream(Content::from(packed)).unwrap();
    assert_eq!((stream.source_position(), stream.source_len()), (0, Some(len)));
    assert_eq!(stream.by_ref().count(), 1000);
    assert_eq!((stream.source_position(), stream.position()), (len, text.len() as u64));
}
