//! Each splitter on input that would make a careless one quadratic. Equal rates at two values of `BENCH_MB` show that
//! the time is linear.

use fragmenta::{Content, Csv, Delimiter, Feeder, Fragments, Json, Lines, Result, Stream, Xml};
use fragmenta_benches::{Race, digest, input_size, is_picked};

/// A feed of single bytes gets this fraction of the input's size, to take about as long as the others.
const BYTEWISE_SHARE: usize = 64;

/// The start, a unit that is repeated up to the size, and the end.
type Shape<'a> = [&'a str; 3];

fn text([start, unit, end]: Shape, size: usize) -> Content {
    [start, &unit.repeat((size / unit.len()).max(1)), end].concat().into()
}

/// Streams keep no table of fragments, so that the rate is the scan's and not that of fresh memory.
fn count(mut stream: Stream) -> usize {
    std::iter::from_fn(|| stream.next_many()).map(|many| many.unwrap().len()).sum()
}

fn count_bytewise(mut feeder: Feeder, input: &[u8]) -> usize {
    let len = |many: Result<Fragments>| many.unwrap().len();
    let taken = |feeder: &mut Feeder| std::iter::from_fn(|| feeder.next_many()).map(len).sum::<usize>();
    input.chunks(1).map(|byte| taken(feeder.feed(byte))).sum::<usize>() + taken(feeder.finish())
}

macro_rules! race {
    ($job:expr, $splitter:expr, $($name:expr => $shape:expr),+ $(,)?) => {
        let splitter = $splitter.max_item(u64::MAX);
        for (name, shape) in [$(($name, $shape)),+] {
            let check = |count: usize| digest([count]);
            if is_picked($job, name) {
                let content = text(shape, input_size());
                Race::counting($job, name, content.len() as f64 / 1e6, "MB/s")
                    .ours("1 thread", || count(splitter.clone().threads(1).stream(&content).unwrap()), check)
                    .ours("all threads", || count(splitter.stream(&content).unwrap()), check)
                    .run();
            }
            let job = format!("{}, bytewise", $job);
            if is_picked(&job, name) {
                let content = text(shape, input_size() / BYTEWISE_SHARE);
                Race::counting(&job, name, content.len() as f64 / 1e6, "MB/s")
                    .ours("feeder", || count_bytewise(splitter.feeder().unwrap(), &content), check)
                    .run();
            }
        }
    };
}

fn main() {
    race!("lines", Lines::new(), "one giant line" => ["", "x", ""], "only LF" => ["", "\n", ""], "only CR" => ["", "\r", ""]);
    race!("lines, trimmed", Lines::new().trim(true).batch(u64::MAX), "only LF" => ["x", "\n", ""]);
    race!("records", Lines::new().record_start("^x").unwrap(),
        "one giant line" => ["", "y", ""],
        "one giant record" => ["x\n", " more of it\n", ""],
    );
    race!("delimiter ,", Delimiter::new(","), "one giant item" => ["", "x", ""], "only delimiters" => ["", ",", ""]);
    race!("delimiter aaa", Delimiter::new("aaa"), "only delimiters" => ["", "a", ""]);
    let run = "a".repeat(10_000);
    race!("delimiter of 10,000 a", Delimiter::new(&run),
        "only delimiters" => ["", "a", ""],
        "one short of a match" => ["", &format!("{}b", &run[1..]), ""],
    );
    race!("delimiter of 10,000 a, b, 10,000 a", Delimiter::new(format!("{run}b{run}")), "only a" => ["", "a", ""]);

    let (rows, quotes) = ("1,2\n".repeat(1 << 14), r#"\"],[\""#.repeat(100));
    race!("csv", Csv::new(),
        "one giant field" => ["k,v\n1,\"", "a,b\n", "\"\n"],
        "only delimiters" => ["", ",", ""],
        "only quotes" => ["k\n", "\"\"", ""],
        "only blank lines" => ["k,v\n", "\n", ""],
        "misleading quotes" => ["k,v\n", &format!("\"\n{rows}\"\n{rows}"), ""],
    );
    race!("csv with an escape", Csv::new().escape(b'\\'), "only backslashes" => ["k,v\n1,", r"\\", ""]);
    race!("json", Json::new(),
        "one giant string" => ["[\"", "x", "\"]"],
        "one giant number" => ["[1", "0", "]"],
        "one giant array" => ["[[", "1,", "1]]"],
        "only backslashes" => ["[\"", r"\\", "\"]"],
        "only whitespace" => ["[", " ", "]"],
        "tiny items" => ["[", "0,", "0]"],
        "deep items" => ["[", &format!("{}{},", "[".repeat(1000), "]".repeat(1000)), "0]"],
        "misleading quotes" => ["[", r#"",",":","#, "0]"],
        "misleading strings" => ["[", &format!("\"{quotes}\","), "0]"],
    );
    race!("json $..a", Json::new().path("$..a").unwrap(), "one giant key" => ["{\"", r"\u0061", "\":0}"]);
    race!("xml", Xml::new(),
        "one giant text" => ["<r><e>", "]é", "</e></r>"],
        "one giant attribute" => ["<r><e a='", "\">&lt;", "'/></r>"],
        "one giant name" => ["<r><", "n", "/></r>"],
        "tiny items" => ["<r>", "<e/>", "</r>"],
        "deep items" => ["<r>", &("<e>".repeat(1000) + &"</e>".repeat(1000)), "</r>"],
        "tags in one giant comment" => ["<r><!--", "<e a='1'>x</e>", "--></r>"],
        "misleading CDATA" => ["<r>", "<e a='\">'><![CDATA[<x y=\"]]></e>", "</r>"],
    );
}
