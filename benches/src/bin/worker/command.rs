//! Runs a program: the command, or a peer.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{merged, serve, sized, usage};

/// Gives what the program printed, if that was piped.
fn run_once(words: &[String], printed: Stdio) -> Vec<u8> {
    let done = Command::new(&words[0]).args(&words[1..]).stdout(printed).output().unwrap();
    assert!(done.status.success(), "{:?}: {}", &words[..2], String::from_utf8_lossy(&done.stderr));
    done.stdout
}

/// The last word says where the program prints:
///
/// - `>`: to a file in `output`.
/// - `?`: to the worker, and its first word is a count.
/// - `#`: to nowhere. One more run, off the clock, gives the bytes for the answer.
/// - anything else: to nowhere, and the word is an argument.
pub fn run(words: &[String], output: &Path) {
    let (last, words) = match words.split_last() {
        Some((last, words)) if [">", "?", "#"].contains(&&**last) => (&**last, words),
        _ => ("", words),
    };
    let printed = || match last {
        ">" => File::create(output.join("result")).unwrap().into(),
        "?" => Stdio::piped(),
        _ => Stdio::null(),
    };
    let answer = |printed: Vec<u8>| {
        let peak = usage(libc::RUSAGE_CHILDREN).ru_maxrss * 1024 / 1_000_000;
        let answer = match last {
            "?" => format!("count={}", String::from_utf8_lossy(&printed).split_whitespace().next().unwrap()),
            "#" => {
                let printed = run_once(words, Stdio::piped());
                // Only the command ends a report with a newline.
                format!("{} {}", sized(printed.len()), merged(printed.trim_ascii_end()))
            }
            _ => String::new(),
        };
        format!("peak_mb={peak} {answer}")
    };
    serve(|| run_once(words, printed()), answer);
}
