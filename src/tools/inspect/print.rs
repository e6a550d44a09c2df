//! A report as lines for a person, and as JSON for a program.

use std::fmt;

use serde_json::json;

use super::{Group, Report, Table};

const MOST_COLUMNS_SHOWN: usize = 40;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, text: &str| writeln!(f, "{label:<12} {}", printable(text));
        line("format", &self.description)?;
        self.compression.map_or(Ok(()), |compression| line("compression", compression.name()))?;
        self.encoding.as_ref().map_or(Ok(()), |encoding| line("encoding", encoding))?;
        self.size.map_or(Ok(()), |bytes| line("size", &size(bytes)))?;
        let decompressed = if self.compression.is_some() { ", decompressed" } else { "" };
        let examined = match (self.is_whole, size(self.examined)) {
            (true, all) => format!("all {all}{decompressed}"),
            (false, start) => format!("only the first {start}{decompressed}; the counts are of that part"),
        };
        line("read", &examined)?;
        if let Some(table) = &self.table {
            line("dialect", &table.dialect())?;
            line("columns", &table.column_list())?;
        }
        let width = self.groups.iter().map(|group| group.name.chars().count()).max().unwrap_or(0).min(40);
        for (number, group) in self.groups.iter().enumerate() {
            line(if number == 0 { "items" } else { "" }, &format!("{:<width$}  {}", group.name, group.figures()))?;
        }
        self.notes.iter().try_for_each(|note| line("note", note))?;
        self.problem
            .iter()
            .try_for_each(|problem| problem.to_string().lines().try_for_each(|text| line("problem", text)))?;
        write!(f, "\n{}", self.command())
    }
}

impl Report {
    /// The report as one JSON object, with the names of its fields, `arguments` and `command`.
    pub fn to_json(&self) -> String {
        let group = |Group { name, count, bytes, largest }: &Group| json!({"name": name, "count": count, "bytes": bytes, "largest": largest});
        let table = |table: &Table| {
            json!({
                "delimiter": char::from(table.delimiter),
                "quote": table.quote.map(char::from),
                "escape": table.escape.map(char::from),
                "title_rows": table.title_rows,
                "columns": table.columns,
            })
        };
        let report = json!({
            "path": self.path.as_ref().map(|path| path.to_string_lossy()),
            "size": self.size,
            "compression": self.compression.map(|compression| compression.name()),
            "examined": self.examined,
            "is_whole": self.is_whole,
            "format": self.format.name(),
            "description": self.description,
            "encoding": self.encoding,
            "groups": self.groups.iter().map(group).collect::<Vec<_>>(),
            "table": self.table.as_ref().map(table),
            "notes": self.notes.iter().map(|note| &**note).collect::<Vec<_>>(),
            "problem": self.problem.as_ref().map(ToString::to_string),
            "arguments": self.arguments().iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>(),
            "command": self.command(),
        });
        report.to_string()
    }
}

impl Group {
    fn figures(&self) -> String {
        match self.count {
            0 => "none complete".into(),
            1 => format!("1 of {}", size(self.bytes)),
            count => {
                let [all, mean, largest] = [self.bytes, self.bytes / count, self.largest].map(size);
                format!("{count} in {all}; mean {mean}, largest {largest}")
            }
        }
    }
}

impl Table {
    fn dialect(&self) -> String {
        let bytes = [("delimiter", Some(self.delimiter)), ("quote", self.quote), ("escape", self.escape)];
        let named = bytes.iter().filter_map(|(name, byte)| Some(format!("{name} {:?}", char::from((*byte)?))));
        named.collect::<Vec<_>>().join(", ")
    }

    fn column_list(&self) -> String {
        let shown = &self.columns[..self.columns.len().min(MOST_COLUMNS_SHOWN)];
        let shown: Vec<String> = shown.iter().map(|name| format!("{:.60}", name)).collect();
        let more = if shown.len() < self.columns.len() { " | ..." } else { "" };
        format!("{}: {}{more}", self.columns.len(), shown.join(" | "))
    }
}

/// Names come from the input, and must not reach a terminal as control characters.
fn printable(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}

fn size(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|&(unit, _)| bytes as f64 >= unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}
