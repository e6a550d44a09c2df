//! Any RecordPath is compiled or refused, and gives values or an error on a record.

use fragmenta::record::RecordPath;

const RECORD: &str = r#"{"a": " x,é ", "n": -1.50, "d": "2024-02-29 13:05:09", "t": 1700000000000, "z": null,
    "list": [1, {"a": "y"}, [true]], "map": {"k": "v", "a": {"a": 2}}}"#;

/// The examples in the manual's code spans, and some that fit the record.
pub fn seeds() -> Vec<Vec<u8>> {
    let examples = include_str!("../../docs/record-path.md").split('`').filter(|span| RecordPath::new(span).is_ok());
    let own = [
        "/list[0..-1][./a = 'y']",
        "//a[contains(., 'x')]/..",
        "/map['k', 'a']",
        "format(toDate(/d, 'yyyy-MM-dd HH:mm:ss', 'UTC'), 'EEE MMM d yy hh a Z')",
        "padLeft(substring(trim(/a), 1, -1), 9, '_')",
        "replaceRegex(concat(/a, /n), '(.),', '$1')",
        "hash(coalesce(/z, /a), 'MD5')",
    ];
    examples.chain(own).map(Vec::from).collect()
}

/// A record may follow the path, after a zero byte.
pub fn check(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let (path, record) = text.split_once('\0').unwrap_or((text, RECORD));
    if let Ok(path) = RecordPath::new(path) {
        _ = path.evaluate(record);
    }
}
