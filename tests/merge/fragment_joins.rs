//! Without a framing, fragments are joined in their own format. Files can be joined inside an envelope.

use fragmenta::{
    BinPackerOptions, Content, Csv, Delimiter, Format, Fragment, JoinOptions, Joiner, Json, Keep, Lines, MergeOptions,
    Result, Splitter, Xml,
};

use crate::assert_refused;

/// The fragments of all the sources.
fn split(splitter: &dyn Splitter, sources: &[&'static str]) -> Vec<Fragment> {
    sources.iter().flat_map(|&source| splitter.split(&source.into()).unwrap()).collect()
}

fn join(fragments: Vec<Fragment>) -> Result<String> {
    MergeOptions::new().join(fragments).map(|joined| String::from_utf8(joined.to_bytes().into()).unwrap())
}

#[test]
fn fragments_make_one_document_that_fits_its_bin() {
    let features = Json::new().path("$.f").unwrap().envelope(true);
    let cases: [(&dyn Splitter, &[_], _); 13] = [
        (&Json::new(), &["[1,2,[3]]"], "[1,2,[3]]"),
        (&Json::new().batch(2), &["[1, 2, 3]", "4 5"], "[1, 2,3,4,5]"),
        (&Json::new(), &["1\n2", "{}"], "1\n2\n{}\n"),
        (&Json::new().path("$.*").unwrap().batch(1), &[r#"{"a":1,"b":2}"#], r#"{"a":1,"b":2}"#),
        (&features, &[r#"{"f":[1],"n":0}"#, r#"{"f":[2],"n":0}"#], r#"{"f":[1,2],"n":0}"#),
        (&Csv::new(), &["a,b\r\nx,y", "\"a\",b\nz,w\n"], "a,b\r\nx,y\r\nz,w\n"),
        (&Lines::new().header_lines(1), &["h\na", "h\nb"], "h\na\nb"),
        (&fragmenta::Text::new(8).overlap(3), &["ab cd ef gh ij"], "ab cd ef gh ij"),
        (&Lines::new().trim(true), &["a\n\nb\n"], "a\nb"),
        (&Delimiter::new(", "), &["a, b", "c, , "], "a, b, c, , "),
        (&Delimiter::new(";").keep(Keep::Leading), &["a;b", "c"], "a;b;c"),
        (&Xml::new().element("i").unwrap().batch(1), &["<r><c><i/><i/></c></r>"], "<r><c><i/><i/></c></r>"),
        (&Xml::new().depth(2).batch(1), &["<r><c><i/></c><d><i/></d></r>"], "<r><c><i/></c><d><i/></d></r>"),
    ];
    for (splitter, sources, expected) in cases {
        assert_eq!(join(split(splitter, sources)).unwrap(), expected);
        for max_size in 1..2 * expected.len() {
            let mut packer = BinPackerOptions::new().max_size(max_size as u64).build().unwrap();
            let mut bins: Vec<_> = split(splitter, sources).into_iter().flat_map(|part| packer.push(part)).collect();
            bins.extend(packer.drain());
            assert!(
                bins.into_iter().map(Result::unwrap).all(|bin| bin.len() <= max_size || bin.count() == 1),
                "{expected}"
            );
        }
    }
}

#[test]
fn edits_and_skips_are_joined_too() {
    let [first, second, third] = <[_; 3]>::try_from(split(&Json::new().batch(1), &["[1,2,3]"])).unwrap();
    assert_eq!(
        join(vec![first.skip(), second.replace("[]"), third.replace("[ 7, 8 ]"), first.clone()]).unwrap(),
        "[7, 8,1]"
    );
    assert_refused(join(vec![first.replace("[1")]), "edited fragment 0");
}

#[test]
fn fragments_that_make_no_one_document_are_refused() {
    assert_refused(join(split(&Xml::new(), &["<r><a/><a/></r>"])), "batch");
    assert_refused(join(split(&Xml::new().batch(1), &["<r><a/></r>", "<s><a/></s>"])), "root differs");
    assert_refused(join(split(&Csv::new(), &["a,b\nx,y\n", "a,c\nx,y\n"])), "header differs");
    assert_refused(join(split(&Delimiter::new("||"), &["a|", "b"])), "fragment 0");
    assert_refused(join(split(&Json::new().path("$.*").unwrap().batch(1), &[r#"{"a":1}"#; 2])), "its key \"a\"");
    assert_refused(join([split(&Json::new(), &["[1]"]), split(&Lines::new(), &["2"])].concat()), "it is lines");
    let rebuilt = |item: Fragment| Fragment::from_attributes(item.to_bytes(), item.attributes(), 0).unwrap();
    assert_refused(join(split(&Json::new(), &["[1,2]"]).into_iter().map(rebuilt).collect()), "attributes");
}

fn join_files(options: impl Into<JoinOptions>, files: &[&'static [u8]]) -> Result<Vec<u8>> {
    let mut joiner = Joiner::new(options, Vec::new())?;
    files.iter().try_for_each(|&file| joiner.add(Content::from(file)))?;
    joiner.finish()
}

#[test]
fn files_are_joined_inside_their_envelope() {
    let geo = || JoinOptions::new(Format::Json).path("$.features").unwrap();
    let files: [&[u8]; 3] =
        [br#"{"t":1,"features":[]}"#, br#"{"t":1,"features":[1, 2]}"#, br#"{"features": [3], "t": 1.0}"#];
    assert_eq!(join_files(geo(), &files).unwrap(), br#"{"t":1,"features":[1, 2,3]}"#);
    assert_eq!(join_files(geo(), &files[..1]).unwrap(), files[0]);
    assert_refused(join_files(geo(), &[files[1], br#"{"t":2,"features":[3]}"#]), "would be lost");
    assert_refused(join_files(geo(), &[br#"{"features":3}"#]), "not in an array");

    let rss = || JoinOptions::new(Format::Xml).element("item").unwrap();
    let first = b"<rss><c><t>T</t><item>1</item></c></rss>";
    let joined = join_files(rss(), &[first, b"<rss>\n<c><t>T</t> <item>2</item><ad/><item/></c></rss>"]).unwrap();
    assert_eq!(joined, b"<rss><c><t>T</t><item>1</item> <item>2</item><ad/><item/></c></rss>");
    assert_refused(join_files(rss(), &[first, b"<rss><c><t>U</t><item/></c></rss>"]), "would be lost");
    assert_refused(join_files(rss(), &[first, b"<rss><c><t>T</t><item/><ad/></c></rss>"]), "would be lost");
    assert_refused(join_files(rss(), &[b"<rss><c><item/></c><c><item/></c></rss>"]), "one parent");
}

#[test]
fn files_that_would_corrupt_each_other_are_refused() {
    let (utf8, latin1, ascii): (&[u8], &[u8], &[u8]) = ("n\né\n".as_bytes(), b"n\n\xE9\n", b"n\ne\n");
    assert_refused(join_files(Format::Csv, &[utf8, ascii, latin1]), "encodings would mix");
    assert_refused(join_files(Format::Csv, &[latin1, utf8]), "encodings would mix");
    assert_eq!(join_files(Format::Csv, &[latin1, ascii, latin1]).unwrap(), b"n\n\xE9\ne\n\xE9\n");
    assert_refused(join_files(JoinOptions::new(Format::Csv).escape(b'\\'), &[b"n\nC:\\\n", ascii]), "escape");
    assert_refused(join_files(Format::Xml, &[b"<r/>", b"<!DOCTYPE r SYSTEM 'r.dtd'><r>&nbsp;</r>"]), "entity");
}
