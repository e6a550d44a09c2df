//! What every splitter, stream and fragment has, whatever the format.

use fragmenta::{Content, Csv, ErrorKind, Fragment, Json, Lines, Source, Splitter, Xml, merge};

#[test]
fn a_restorable_stream_merges_as_it_is() {
    let restore = |splitter: &dyn Splitter, text: &'static str| {
        merge(splitter.to_restorable().stream(Source::reader(text.as_bytes()))?).map(|merged| merged.to_bytes())
    };
    assert_eq!(restore(&Json::new(), "[1, 2]").unwrap(), "[1, 2]");
    assert_eq!(restore(&Csv::new(), "a\n1\n2\n").unwrap(), "a\n1\n2\n");
    assert_eq!(restore(&Json::new(), "[1, 2, x]").unwrap_err().kind(), ErrorKind::Format);
}

#[test]
fn a_fragment_is_read_and_compared_whole() {
    let split = || Xml::new().split(&"<r xmlns='u'><a/><a/></r>".into()).unwrap();
    let (first, second) = (split().get(0).unwrap(), split().get(1).unwrap());
    let whole = first.to_bytes();
    assert!(whole.len() > first.body().len());
    assert_eq!(std::io::read_to_string(first.reader()).unwrap(), whole);
    assert!(first == &whole && first != first.body() && first != &[&whole[..], b" "].concat());
    assert_eq!(first, Fragment::unpack(first.pack().unwrap()).unwrap());
    assert!(first != second && first != split().get(0).unwrap() && first.replace("") != first.skip());
}

#[test]
fn long_and_short_fragments_are_printed_in_order() {
    let row = |number: usize| format!("{number},{}\n", "x".repeat([9, 70_000, 9, 300_000, 70_000][number % 5]));
    let text = String::from("n,text\n") + &(1..40).map(row).collect::<String>();
    let splitters: [&dyn Splitter; 3] = [&Csv::new(), &Csv::new().batch(3), &Lines::new()];
    for splitter in splitters {
        let mut printed = Vec::new();
        splitter.stream(Content::from(text.trim_end().to_owned()).into()).unwrap().print(&mut printed).unwrap();
        assert!(printed == text.as_bytes());
    }
}

#[test]
fn csv_is_printed_under_one_header_and_its_rows_are_counted() {
    let mut printed = Vec::new();
    let summary = Csv::new().batch(2).stream(Content::from("k\n1\n2\n3")).unwrap().print(&mut printed).unwrap();
    assert_eq!((&printed[..], summary.fragments, summary.records), (&b"k\n1\n2\n3\n"[..], 2, 3));
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn a_feeder_decodes_an_async_reader() {
    use tokio_stream::StreamExt;
    let decode = |text: &'static str| {
        let fragments = tokio_util::codec::FramedRead::with_capacity(text.as_bytes(), Json::new().feeder().unwrap(), 1);
        fragments.map(|item| item.map(|item| item.to_bytes()).map_err(|error| error.offset())).collect::<Vec<_>>()
    };
    assert_eq!(decode("1 23 4").await, [Ok("1".into()), Ok("23".into()), Ok("4".into())]);
    assert_eq!(decode("[1, [2").await, [Ok("1".into()), Err(Some(6))]);
}
