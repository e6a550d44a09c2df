//! The worker that runs a job through Rust, through C, as a command or through a native peer. `race.py` starts it, and
//! has the protocol.

mod c;
mod command;
mod defragment;
mod files;
mod peers;
mod rust;

use std::fs::File;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;
use std::{env, io};

// What `build.rs` compiles is linked through the library.
use fragmenta_benches as _;

type Options = Vec<(String, String)>;

/// A description from `jobs.py`, and its files.
struct Job {
    source: PathBuf,
    output: PathBuf,
    kind: String,
    settings: Options,
    action: String,
    options: Options,
}

impl Job {
    fn new(source: &str, output: &str, words: &[String]) -> Self {
        let bar = words.iter().position(|word| word == "|").expect("a description");
        let options = |words: &[String]| {
            words.iter().filter_map(|word| word.split_once('=')).map(|(a, b)| (a.into(), b.into())).collect()
        };
        Self {
            source: source.into(),
            output: [output, "result"].iter().collect(),
            kind: words[0].clone(),
            settings: options(&words[..bar]),
            action: words[bar + 1].clone(),
            options: options(&words[bar..]),
        }
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.settings.iter().chain(&self.options).find(|option| option.0 == name).map(|option| &*option.1)
    }

    /// The source, mapped with all its pages in place. Every worker of a race then reads the same memory.
    fn bytes(&self) -> &'static [u8] {
        // SAFETY: nothing changes an input while it is raced on.
        let mapped = unsafe { memmap2::MmapOptions::new().populate().map(&File::open(&self.source).unwrap()) };
        Box::leak(Box::new(mapped.unwrap()))
    }
}

/// Of this process, or of the programs that it has waited for.
fn usage(who: libc::c_int) -> libc::rusage {
    // SAFETY: all zeros is a valid `rusage`, and the pointer is to a local.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &raw mut usage);
        usage
    }
}

fn processor_seconds() -> f64 {
    let times = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(usage).map(|usage| [usage.ru_utime, usage.ru_stime]);
    times.as_flattened().iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

/// Serves laps that time themselves. They get the number of repeats, and whether an answer is wanted.
fn serve_laps(mut lap: impl FnMut(u32, bool) -> (f64, String)) {
    println!();
    for (number, line) in io::stdin().lines().enumerate() {
        let (seconds, answer) = lap(line.unwrap().parse().unwrap(), number == 0);
        println!("seconds={seconds} {answer}");
    }
}

/// Only `work` is timed, and the dropping of all its results but a lap's last.
fn serve<T>(mut work: impl FnMut() -> T, answer: impl Fn(T) -> String) {
    serve_laps(|repeats, wants_answer| {
        let (processor_start, start) = (processor_seconds(), Instant::now());
        (1..repeats).for_each(|_| drop(black_box(work())));
        let result = black_box(work());
        let [seconds, cpu] =
            [start.elapsed().as_secs_f64(), processor_seconds() - processor_start].map(|all| all / f64::from(repeats));
        (seconds, format!("cpu_seconds={cpu} {}", if wants_answer { answer(result) } else { String::new() }))
    });
}

fn counted(count: usize) -> String {
    format!("count={count}")
}

fn sized(bytes: usize) -> String {
    format!("bytes={bytes}")
}

fn merged(content: impl AsRef<[u8]>) -> String {
    format!("crc={}", crc32fast::hash(content.as_ref()))
}

/// The answer of a split, from where each piece ends.
fn ends(ends: impl IntoIterator<Item = u64>) -> String {
    let (count, sum, last) = ends.into_iter().fold((0, 0, 0), |(count, sum, _), end| (count + 1, sum + end, end));
    format!("count={count} ends={sum} last={last}")
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [runner, source, output, words @ ..] = &arguments[..] else { panic!("race.py starts this program") };
    let job = || Job::new(source, output, words);
    match &**runner {
        "digest" => files::digest(output.as_ref(), source),
        "command" => command::run(words, output.as_ref()),
        "Rust" => rust::run(&job()).unwrap(),
        "C" => c::run(&job()),
        "push" | "push_many" | "DashMap" => defragment::run(runner, &job()),
        peer => peers::run(peer, &job()),
    }
}
