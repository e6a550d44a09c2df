//! Edits and skips of pieces, lines and CSV rows.

use fragmenta::{Csv, Delimiter, Lines, Segments};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::seeded;
use crate::{KEEP, SKIP, assert_refused, assert_reversible, edited, merge_changed, try_edits, utf16};

fn edit() -> impl Strategy<Value = &'static str> {
    proptest::sample::select(&[KEEP, SKIP, "new"][..])
}

fn apply<'a>(items: &'a [(String, &'static str)]) -> Vec<&'a str> {
    items.iter().filter(|(_, edit)| *edit != SKIP).map(|(old, edit)| if *edit == KEEP { old } else { *edit }).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn pieces_agree_with_a_list(items in vec(("a{0,2}", edit()), 1..6), closed in any::<bool>()) {
        let mut text = items.iter().map(|(old, _)| &**old).collect::<Vec<_>>().join(", ");
        if closed || items.last().unwrap().0.is_empty() {
            text += ", ";
        }
        let edits: Vec<_> = items.iter().map(|(_, edit)| *edit).collect();
        let merged = edited(Delimiter::new(", ").split(&text.into()), &edits);
        prop_assert_eq!(merged.split_terminator(", ").collect::<Vec<_>>(), apply(&items));
    }

    #[test]
    fn lines_agree_with_a_list(items in vec(("a{1,2}", edit()), 1..6), end in "\r|\n|\r\n", trim in any::<bool>()) {
        let text: String = items.iter().map(|(old, _)| format!("{old}{end}")).collect();
        let edits: Vec<_> = items.iter().map(|(_, edit)| *edit).collect();
        let expected: String = apply(&items).iter().map(|line| format!("{line}{end}")).collect();
        prop_assert_eq!(edited(Lines::new().trim(trim).split(&text.into()), &edits), expected);
    }

    #[test]
    fn a_column_added_by_another_writer_gives_one_header(
        rows in vec(vec("[a,;\"\n]{0,3}", 2), 1..7),
        batch in 1..4_usize,
        skips in any::<u8>(),
    ) {
        let write = |rows: &[Vec<String>], style| {
            let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(Vec::new());
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            writer.into_inner().unwrap()
        };
        let read = |text: &[u8]| -> Vec<Vec<String>> {
            let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text);
            reader.into_records().map(|row| row.unwrap().iter().map(Into::into).collect()).collect()
        };
        let widen = |rows: Vec<Vec<String>>| -> Vec<_> { rows.into_iter().map(|row| [row, vec!["z".into()]].concat()).collect() };
        let is_kept = |index: usize| index == 1 || skips >> index & 1 == 0 || rows.len() <= batch;
        let header = [vec!["x".to_owned(), "y".to_owned()]];
        let text = write(&[&header[..], &rows].concat(), csv::QuoteStyle::Necessary);
        let parts = Csv::new().batch(batch as u64).split(&text.clone().into()).unwrap();
        assert_reversible(&parts, &text);
        let merged = merge_changed(&parts, |part| {
            let mut rewritten = write(&widen(read(&part.to_bytes())), csv::QuoteStyle::Always);
            rewritten.pop();
            if is_kept(part.index() as usize) { part.replace(rewritten) } else { part.skip() }
        });
        let kept = rows.chunks(batch).enumerate().filter(|(index, _)| is_kept(*index)).flat_map(|(_, rows)| rows.to_vec());
        prop_assert_eq!(read(&merged.unwrap()), widen(header.iter().cloned().chain(kept).collect()));
    }
}

#[test]
fn segments_take_any_bytes() {
    assert_eq!(edited(Segments::new(2).split(&"aabbcc".into()), &["\u{FEFF}", SKIP, KEEP]), "\u{FEFF}cc");
}

#[test]
fn an_editors_newline_and_mark_do_not_show() {
    let trimmed = Lines::new().trim(true).split(&"a\n\nb\nc".into());
    assert_eq!(edited(trimmed, &["A\n", "\u{FEFF}B", KEEP]), "A\n\nB\nc");
    let parts = Lines::new().split(&"a\n".into()).unwrap();
    assert_eq!(merge_changed(&parts, |part| part.replace(utf16("é\n", u16::to_le_bytes))).unwrap(), "é\n".as_bytes());
}

#[test]
fn header_lines_are_taken_off() {
    let parts = || Lines::new().header_lines(2).split(&"h\ni\n1\n2\n".into());
    assert_eq!(edited(parts(), &["h\r\ni\r\none", KEEP]), "h\ni\none\n2\n");
    assert_eq!(edited(parts(), &["h\ni", KEEP]), "h\ni\n2\n");
    assert_eq!(edited(parts(), &["H\ni\n1\n", "H\ni\n2\n"]), "H\ni\n1\n2\n");
    assert_eq!(edited(parts(), &[SKIP, SKIP]), "h\ni\n");
    assert_refused(try_edits(parts(), &[KEEP, "h\n2\n"]), "fragment 1: its header differs");
    assert_refused(try_edits(parts(), &[KEEP, "3\n"]), "fragment 1: it has 1 of 2 header lines");
}

#[test]
fn a_csv_keeps_its_mark_title_and_blank_lines() {
    let parts = || Csv::new().split(&"\u{FEFF}# Report\r\n\r\nid;n\r\n1;a\r\n\r\n2;b".into());
    assert_eq!(edited(parts(), &["\"id\";\"n\"\n1;A", KEEP]), "\u{FEFF}# Report\r\n\r\nid;n\r\n1;A\r\n\r\n2;b");
    assert_eq!(edited(parts(), &[SKIP, "\u{FEFF}id;n;z\r\n2;b;0"]), "\u{FEFF}# Report\r\n\r\nid;n;z\r\n\r\n2;b;0");
}

#[test]
fn csv_is_read_in_the_dialect_of_its_source() {
    let parts = || Csv::new().delimiter(b':').quote(b'\'').escape(b'\\').split(&"a:b\n1:2\n".into());
    assert_eq!(edited(parts(), &["'a':'b'\n\"1:'x\\''\n"]), "a:b\n\"1:'x\\''\n");
    assert_refused(try_edits(parts(), &["a:b\n1:'x\n"]), "fragment 0: quoted field is never closed");
    assert_eq!(edited(Csv::new().header_rows(0).split(&"1,2\n3,4\n".into()), &["\u{FEFF}5,6", KEEP]), "5,6\n3,4\n");
}

#[test]
fn csv_that_disagrees_is_refused() {
    let parts = || Csv::new().split(&"id,n\n1,a\n2,b\n".into());
    assert_refused(try_edits(parts(), &[KEEP, "id,n,z\n2,b,0\n"]), "column 3, \"z\", is extra");
    assert_refused(try_edits(parts(), &["id,n,z\n1,a,0\n", KEEP]), "fragment 1: its header differs");
    assert_refused(try_edits(parts(), &[KEEP, "2,c\n"]), "column 1 is \"2\", not \"id\"");
    assert_refused(try_edits(parts(), &[KEEP, ""]), "fragment 1: it is empty");
}

#[test]
fn a_prefixed_header_may_gain_and_lose_lines() {
    let parts = || Lines::new().header_prefix("#").split(&"#a\n#b\n1\n#note\n".into());
    assert_reversible(&parts().unwrap(), b"#a\n#b\n1\n#note\n");
    assert_eq!(edited(parts(), &["#a\n#new\n#b\n1\n", "#a\n#new\n#b\n#note\n"]), "#a\n#new\n#b\n1\n#note\n");
    assert_eq!(edited(parts(), &["#a\n#b\n#new\n1\n", "#a\n#b\n#new\n2\n"]), "#a\n#b\n#new\n1\n2\n");
    assert_eq!(edited(parts(), &["#b\n1\n", "#b\n2\n"]), "#b\n1\n2\n");
    assert_refused(try_edits(parts(), &["#a\n#b\n#new\n1\n", KEEP]), "it has 2 lines, not 3");
    assert_refused(try_edits(parts(), &["#a\n1\n", "#a\n#b\n2\n"]), "it has 2 lines, not 1");
    assert_refused(try_edits(parts(), &["3\n", "4\n"]), "fragment 0: it has no header lines");
    assert_refused(try_edits(parts(), &["", KEEP]), "fragment 0: it is empty");
}

#[test]
fn a_crlf_that_lost_its_newline_gets_it_back() {
    let lines = Lines::new().newline(fragmenta::Newline::Lf).split(&"a\r\nb\r\n".into());
    assert_eq!(edited(lines, &["A\r", "B\r"]), "A\r\nB\r\n");
    assert_eq!(
        edited(Csv::new().split(&"a,b\r\n1,2\r\n3,4\r\n".into()), &["a,b\r\n5,6\r", KEEP]),
        "a,b\r\n5,6\r\n3,4\r\n"
    );
}

#[test]
fn a_header_that_ends_in_a_bare_quote_takes_edits() {
    let text = "a, b, \"\nc \n\",\"\nd, e, \"\nf\n";
    let rows = Csv::new().batch(2).split(&text.into()).unwrap();
    assert_eq!(rows.get(1).unwrap().to_bytes(), "a, b, \"\nd, e, \"\nf\n");
    let edited = rows.iter().map(|row| if row.index() == 1 { row.replace("a, b, \"\nd, e, \"\ng\n") } else { row });
    assert_eq!(fragmenta::merge(edited).unwrap().to_bytes(), "a, b, \"\nc \n\",\"\nd, e, \"\ng\n");
}
