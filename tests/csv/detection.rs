//! The delimiter and the title, as the first rows decide them.

use fragmenta::{Csv, ErrorKind};
use proptest::prelude::*;

use crate::support::{assert_one_answer, cuts, outcome_of, seeded};
use crate::text_of;

fn parts(splitter: &Csv, input: &str) -> Vec<String> {
    let fragments = splitter.split(&input.to_owned().into()).unwrap_or_else(|error| panic!("{input:?}: {error}"));
    fragments.iter().map(|part| String::from_utf8(part.to_bytes().to_vec()).unwrap()).collect()
}

#[track_caller]
fn assert_table(splitter: &Csv, above: &str, header: &str, rows: &[&str]) {
    let expected: Vec<String> = rows.iter().map(|row| format!("{header}{row}")).collect();
    assert_eq!(parts(splitter, &format!("{above}{header}{}", rows.concat())), expected, "under {above:?}");
}

#[test]
fn the_delimiter_is_found() {
    // Each table has a quoted line end that only the right delimiter sees.
    let tables: [(&str, &[&str]); 9] = [
        ("a,b\n", &["1,\"x\ny\"\n", "2,z\n"]),
        ("a\tb\r\n", &["1\t\"x\ny\"\r\n", "2,\"\tz\r\n"]),
        ("a|b\n", &["1|\"x\ny\"\n"]),
        ("id;text\n", &["1,5;\"up\ndown\"\n", "2,5;4,\"5\n"]),
        ("name;price, EUR\n", &["a;1,5\n", "b;\"2\n5\"\n", "c;3,5\n"]),
        ("last, first;age;town\n", &["a, b;1;\"x\ny\"\n", "c, d;2;z\n"]),
        ("\"a;b;c\",d\n", &["\"1;2;3\",\"x\ny\"\n"]),
        ("id,\"a;b;c\"\n", &["1,\"p;q;r\"\n", "2,\"p;q;r\"\n", "\"3;;\",\"x\ny;;\"\n"]),
        ("a;b\n", &["1,2\n", "3,4\n", "5,6\n", "7;\"x\ny\"\n"]),
    ];
    for (header, rows) in tables {
        assert_table(&Csv::new(), "", header, rows);
    }
}

#[test]
fn a_title_is_a_gap() {
    let titles = [
        "\n\r\n",
        "Harvest;;\r\n",
        "Harvest;;\r\n;;\r\n",
        "\"Harvest\nreport\";\"\";\"\"\n",
        "Harvest\n\n",
        "Harvest\nby field\n;;\n",
        "Harvest\n \n",
        "Harvest, May\n\n",
        "Harvest, May;;\n;;\n",
        "#harvest\n#2024\n",
        "# made by a, b; and c\n# in May\n",
        "Farm:;Oak Hill\nOwner:;Ada\n\n",
        "Farm;Oak Hill;\nFields;2;\n;;\n",
        "Harvest\n\nFarm;Oak Hill\n\nFields;2\n\n",
        "#tool;probe\n#run;4\n",
        "#tool;probe;\n#run;4;\n",
        "\"Harvest\" in May\n\n",
        "sep=;\n",
        "sep=;\r\nHarvest;;\r\n",
    ];
    for title in titles {
        assert_table(&Csv::new(), title, "field;crop;tons\n", &["A;rye;4,5\n", "B;\"oats\nlate\";3,25\n"]);
    }
}

#[test]
fn the_mark_stays_with_the_header_under_a_title() {
    assert_eq!(parts(&Csv::new(), "\u{FEFF}Title,\na,b\n1,2\n"), ["\u{FEFF}a,b\n1,2\n"]);
}

#[test]
fn a_header_is_not_taken_for_a_title() {
    assert_table(&Csv::new(), "", "#id,name\n", &["1,a\n"]);
    assert_table(&Csv::new(), "", "# id,name\n", &["1,a\n", "2,b\n"]);
    assert_table(&Csv::new(), "", ",value\n", &["0,a\n", "1,b\n"]);
    assert_table(&Csv::new(), "", "#id,name,note\n", &["1,a\n", "2,b\n"]);
    assert_eq!(parts(&Csv::new(), "a,b\n1,2\n\n3,4,5\n"), ["a,b\n1,2\n", "a,b\n3,4,5\n"]);
    assert_eq!(parts(&Csv::new(), "a,b,c\nx,y\n\np,q,r\ns,t,u\n").len(), 3);
    assert_table(&Csv::new(), "", "word,\n", &["elm,\n", "fir,\n"]);
    assert_table(&Csv::new(), "", "tree\n", &["elm\n", "oak, red\n", "yew\n"]);
    assert_table(&Csv::new().header_rows(0), "", "", &["1,,\n", "2,a,b\n", "3,c,d\n"]);
}

#[test]
fn a_title_without_a_sign_is_an_error_whose_hints_work() {
    let error = Csv::new().split(&"\nprice\n4,5\n3,25\n".into()).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Format, Some(1)));
    assert!(["skip_rows=1", "delimiter=;"].iter().all(|flag| error.hint().unwrap().contains(flag)), "{error}");
    assert_table(&Csv::new().skip_rows(1).header_rows(1), "\nprice\n", "4,5\n", &["3,25\n"]);
    assert_table(&Csv::new().delimiter(b';'), "\n", "price\n", &["4,5\n", "3,25\n"]);
    assert_table(&Csv::new().skip_rows(0), "\n", "price\n", &["4,5\n", "3,25\n"]);
}

#[test]
fn a_first_row_of_data_is_an_error_unless_the_header_rows_are_given() {
    let tables = [
        "2026-01-02,Bakery,-3.50\n2026-01-03,Rent,-500.00\n",
        "Bakery;02.01.2026;-3,50 €\nRent;03.01.2026;\nPay;;1.900,00 €\n",
        "1,2,3\n4,5,6\n",
        "0,Ada\n1,Bo\n",
        "Ada,1990,2005\nBo,1985,2010\n",
        "7\n8\n",
        "name,,\nAda,1,2\nBo,3,4\n",
        "#separator x\n#fields\tts\tuid\n1.5\tC1\n2.5\tC2\n",
    ];
    for table in tables {
        let error = Csv::new().split(&table.into()).unwrap_err();
        assert!(error.hint().unwrap().contains("header_rows=0"), "{table}: {error}");
        assert_eq!(parts(&Csv::new().header_rows(0), table).len(), table.lines().count());
        assert!(!parts(&Csv::new().header_rows(1), table).is_empty());
    }
}

#[test]
fn a_row_above_the_names_that_heads_groups_of_columns_is_an_error() {
    let rows = ["1,Ada,x,y,2026-01-02,3.50\n", "2,Bo,x,y,2026-01-03,7\n"];
    for groups in ["Customer,,,,Order,\n", "A,B,C,D,E,\n"] {
        let header = format!("{groups}id,name,p,q,day,total\n");
        let error = Csv::new().split(&(header.clone() + &rows.concat()).into()).unwrap_err();
        assert!(
            ["header_rows=2", "skip_rows=1"].iter().all(|option| error.hint().unwrap().contains(option)),
            "{error}"
        );
        assert_table(&Csv::new().header_rows(2), "", &header, &rows);
        assert_table(&Csv::new(), "", groups, &rows);
    }
    assert_table(&Csv::new(), "", ",name,total\n", &["a,Ada,NA\n", "b,Bo,7\n"]);
}

#[test]
fn numbers_that_name_columns_are_a_header() {
    for header in
        ["land,2020,2021\n", "land,2020,2010\n", ",0,1\n", "0,1,2\n", "land,2020-01,2020-02\n", "land,5,all\n"]
    {
        assert_table(&Csv::new(), "", header, &["Chad,16,17\n", "Peru,33,34\n"]);
    }
}

#[test]
fn spaces_after_every_delimiter_of_the_header_are_padding() {
    assert_table(&Csv::new(), "", "id, name,\n", &["1,  \"Doe,\nJan\",\n", "2, Bo,\n"]);
    assert_table(&Csv::new(), "Staff\n\n", "id; \"a;b\"; c\n", &["1; \"x\ny\"; z\n"]);
    assert_table(&Csv::new(), "", "id, name,size\n", &["1, \"big,2\n", "2,Bo,3\n"]);

    let rows = Csv::new().split(&"id, name\n1, a\n".into()).unwrap();
    let restored = |row: &'static str| fragmenta::merge([rows.get(0).unwrap().replace(row)]).map(|all| all.to_bytes());
    assert_eq!(restored("id, name\n1, \"a,\"\n").unwrap(), "id, name\n1, \"a,\"\n");
    assert!(restored("id, name\n1, \"never closed\n").is_err());
}

#[test]
fn a_delimiter_that_is_in_doubt_is_an_error() {
    let doubtful = [
        "id||name||city\n1||Al||Oslo\n",
        "id|~|name\n1|~|Al\n",
        "id~|~name\n1~|~Al\n",
        "id;;name\n1;;Al\n2;;B;o\n",
        "a,b;c;d\nx,y;1;2\nz,w;3\n",
    ];
    for table in doubtful {
        let error = Csv::new().split(&table.into()).unwrap_err();
        assert!(error.hint().unwrap().contains("delimiter"), "{table}: {error}");
    }
    assert_table(&Csv::new(), "", "id,,name\n", &["1,,Al\n"]);
    assert_table(&Csv::new(), "", "id||name\n", &["1|x|Al\n"]);
    let dated = ["May 5, 2026;41;Al\n", "May 6, 2026;42;\"B\no\"\n", "May 7, 2026;43\n"];
    assert_table(&Csv::new().header_rows(0), "", "", &dated);
}

#[test]
fn skipped_rows_have_no_say_in_the_delimiter() {
    assert_table(&Csv::new().skip_rows(150), &"a,b\n".repeat(150), "k;v\n", &["1;\"x\ny\"\n"]);
}

#[test]
fn only_the_first_hundred_rows_decide() {
    let input = |narrow: usize| format!("{}{}", "word\n".repeat(narrow), "a,b\n".repeat(500));
    assert!(Csv::new().split(&input(99).into()).is_err());
    assert_eq!(parts(&Csv::new(), &input(100)).len(), 599);
}

#[test]
fn a_title_that_was_detected_is_noted() {
    let notes = |splitter: Csv, input: &str| {
        let mut feeder = splitter.feeder().unwrap();
        assert_eq!(feeder.feed(input.as_bytes()).finish().count(), 1);
        feeder.notes()
    };
    let noted = notes(Csv::new(), "Harvest;\n;\na;b\n1;2\n");
    assert!(matches!(&noted[..], [note] if note.contains("title of 2 rows") && note.contains("Harvest")), "{noted:?}");
    assert!(notes(Csv::new().skip_rows(2), "Harvest;\n;\na;b\n1;2\n").is_empty());
    assert!(notes(Csv::new(), "\na;b\n1;2\n").is_empty());
}

#[test]
fn rows_without_text_are_noted_or_passed_over() {
    let input = "a,b\r\n1,2\r\n,\r\n \t\r\n\"\",\" \"\r\n,\",\"\r\n,3\r\n,";
    let mut feeder = Csv::new().feeder().unwrap();
    assert_eq!(feeder.feed(input.as_bytes()).finish().count(), 7);
    assert!(matches!(&feeder.notes()[..], [note] if note.contains("4 rows") && note.contains("skip_empty")));
    assert_eq!(parts(&Csv::new().skip_empty(true), input), ["a,b\r\n1,2\r\n", "a,b\r\n,\",\"\r\n", "a,b\r\n,3\r\n"]);
}

#[test]
fn a_plain_table_does_not_wait_for_the_sample() {
    let mut feeder = Csv::new().feeder().unwrap();
    assert_eq!(feeder.feed(b"a;b\n1,5;2").count(), 0);
    assert_eq!(feeder.feed(b"\n").count(), 1);
}

const MIXED: &[&[u8]] = &[
    b"x", b"a,b\n", b"a;b;c\n", b",", b";", b"\t", b"|", b"\"", b"\n", b"\r", b"# ", b"sep=;\n", b"1", b", ", b"1,2\n",
];

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn the_verdict_does_not_depend_on_the_cuts(
        input in text_of(MIXED),
        delimiter in proptest::option::weighted(0.2, Just(b';')),
        skip_rows in proptest::option::weighted(0.2, 0..3u64),
        header_rows in proptest::option::of(0..3u64),
        skip_empty: bool,
        cuts in cuts(),
    ) {
        let splitter = delimiter.into_iter().fold(Csv::new().skip_empty(skip_empty), Csv::delimiter);
        let splitter = header_rows.into_iter().fold(splitter, Csv::header_rows);
        let splitter = skip_rows.into_iter().fold(splitter, Csv::skip_rows);
        assert_one_answer(&splitter, &input, &cuts, &outcome_of(&splitter, &input));
    }
}
