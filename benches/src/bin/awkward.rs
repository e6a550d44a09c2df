//! Each splitter on input that would make a careless one quadratic, at `BENCH_MB` and at ten times that. Equal rates
//! show that the time is linear. An argument may also name one way: `threads`, `one thread`, `reader` or `bytewise`.

#[path = "../../../tests/limits/allocation.rs"]
mod allocation;

use std::io::Cursor;
use std::time::Instant;

use fragmenta::{Bytes, Content, Csv, Delimiter, Feeder, Fragments, Json, Lines, Result, Source, Stream, Xml};
use fragmenta_benches::{input_size, is_picked};

/// A feed of single bytes gets this fraction of the input's size, to take about as long as the others.
const BYTEWISE_SHARE: usize = 512;

/// The start, a unit that is repeated up to the size, and the end.
type Shape<'a> = [&'a str; 3];
/// A name, the share of the input's size, and what counts the fragments.
type Way<'a> = (&'a str, usize, &'a dyn Fn(Bytes) -> usize);

/// Streams keep no table of fragments, so that the rate is the scan's and not that of fresh memory.
fn count(stream: Result<Stream>) -> usize {
    let mut stream = stream.unwrap();
    std::iter::from_fn(|| stream.next_many()).map(|many| many.unwrap().len()).sum()
}

fn count_bytewise(mut feeder: Feeder, input: &[u8]) -> usize {
    let len = |many: Result<Fragments>| many.unwrap().len();
    let taken = |feeder: &mut Feeder| std::iter::from_fn(|| feeder.next_many()).map(len).sum::<usize>();
    input.chunks(1).map(|byte| taken(feeder.feed(byte))).sum::<usize>() + taken(feeder.finish())
}

/// Writes over `old`, since fresh gigabytes take longer than most of the scans.
fn text(old: Bytes, [start, unit, end]: Shape, size: usize) -> Bytes {
    let (mut text, len) = (Vec::from(old), (size / unit.len()).max(1) * unit.len());
    text.clear();
    text.reserve(start.len() + len + end.len());
    text.extend([start, unit].concat().bytes());
    while text.len() < start.len() + len {
        let made = text.len() - start.len();
        text.extend_from_within(start.len()..start.len() + made.min(len - made));
    }
    text.extend(end.bytes());
    text.into()
}

/// Prints one Markdown row: each way's rate and the most that it allocated, at both sizes.
fn measure(job: &str, name: &str, shape: Shape, ways: [Way; 4], input: &mut Bytes) {
    let ways: Vec<_> = ways.into_iter().filter(|(way, ..)| is_picked(&format!("{job}: {way}"), name)).collect();
    let mut figures = vec![Vec::new(); ways.len()];
    for size in [input_size(), 10 * input_size()] {
        let (mut made, mut agreed) = (0, None);
        for (&(way, share, run), figures) in ways.iter().zip(&mut figures) {
            if made != size / share {
                (made, agreed) = (size / share, None);
                *input = text(std::mem::take(input), shape, made);
            }
            let started = Instant::now();
            let (count, peak) = allocation::peak_of(|| run(input.clone()));
            figures.push((input.len() as f64 / 1e6 / started.elapsed().as_secs_f64(), peak as f64 / 1e6));
            assert_eq!(count, *agreed.get_or_insert(count), "{job}, {name}: {way} disagrees");
        }
    }
    let cells = ways.iter().zip(figures).map(|((way, ..), figures)| {
        let [(rate, peak), (later_rate, later_peak)] = figures[..] else { unreachable!() };
        format!("{way} {rate:.0} → {later_rate:.0} MB/s, {peak:.0} → {later_peak:.0} MB")
    });
    if !ways.is_empty() {
        println!("| {job} | {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
    }
}

fn main() {
    let mut input = Bytes::new();
    macro_rules! race {
        ($job:expr, $splitter:expr, $($name:expr => $shape:expr),+ $(,)?) => {
            let splitter = $splitter.max_item(u64::MAX);
            let ways: [Way; 4] = [
                ("threads", 1, &|input| count(splitter.stream(Content::from(input)))),
                ("one thread", 1, &|input| count(splitter.clone().threads(1).stream(Content::from(input)))),
                ("reader", 1, &|input| count(splitter.stream(Source::reader(Cursor::new(input))))),
                ("bytewise", BYTEWISE_SHARE, &|input| count_bytewise(splitter.feeder().unwrap(), &input)),
            ];
            $(measure($job, $name, $shape, ways, &mut input);)+
        };
    }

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
