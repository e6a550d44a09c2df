//! Times fragmenta beside its peers, on the same input and in the same run, and checks that they agree.
//!
//! Each program in `src/bin` covers one area. Its arguments, if any, pick the races whose job or input contains them
//! all. `BENCH_MB` (256), `BENCH_SEED` (1) and `BENCH_ROUNDS` (5) set the size, the seed and the repeats; `BENCH_DATA`
//! is where inputs are kept, and `BENCH_REAL` a folder of real files to tile.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

/// The size of the inputs, in bytes.
pub fn input_size() -> usize {
    setting("BENCH_MB", 256) as usize * 1_000_000
}

/// The top of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Where inputs are kept and outputs are written.
pub fn data_folder() -> PathBuf {
    let folder = env::var_os("BENCH_DATA").map_or_else(|| root().join("target/bench-data"), PathBuf::from);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// The file of one of `gen.py`'s kinds, generated if it is not there.
pub fn input(kind: &str) -> PathBuf {
    let (megabytes, seed) = (setting("BENCH_MB", 256), setting("BENCH_SEED", 1));
    let path = data_folder().join(format!("{kind}-{megabytes}MB-seed{seed}"));
    if !path.exists() {
        let partial = path.with_extension("partial");
        let mut generate = Command::new("python3");
        generate.arg(root().join("benches/gen.py")).arg(kind).arg(&partial);
        run(generate.arg(format!("--mb={megabytes}")).arg(format!("--seed={seed}")).stdout(Stdio::null()));
        fs::rename(partial, &path).unwrap();
    }
    path
}

/// One of the real files, if `BENCH_REAL` names their folder.
pub fn real_file(name: &str) -> Option<PathBuf> {
    env::var_os("BENCH_REAL").map(|folder| Path::new(&folder).join(name))
}

/// The `fragmenta` command, from a release build.
pub fn fragmenta_command() -> Command {
    Command::new(root().join("target/release/fragmenta"))
}

/// Runs a command, which must succeed.
pub fn run(command: &mut Command) {
    let output = command.stderr(Stdio::piped()).spawn().and_then(|child| child.wait_with_output());
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Whether the program's arguments pick this race. Ask before making a large input.
pub fn is_picked(job: &str, input: &str) -> bool {
    env::args().skip(1).all(|word| job.contains(&word) || input.contains(&word))
}

/// Sums up what a runner found, for comparing it with the others.
pub fn digest(found: impl IntoIterator<Item = impl Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    found.into_iter().for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}

struct Runner<'a> {
    name: String,
    is_ours: bool,
    /// Gives the seconds that the work took, and the digest of its result.
    lap: Box<dyn FnMut() -> (f64, u64) + 'a>,
    best: f64,
}

/// One job on one input. The runners take turns, and each one's best time counts.
pub struct Race<'a> {
    job: String,
    input: String,
    amount: f64,
    unit: &'static str,
    runners: Vec<Runner<'a>>,
}

impl<'a> Race<'a> {
    /// A race over `bytes` of input, reported in GB/s.
    pub fn new(job: &str, input: &str, bytes: usize) -> Self {
        Self::counting(job, input, bytes as f64 / 1e9, "GB/s")
    }

    /// A race whose rate is `amount` per second, in `unit`.
    pub fn counting(job: &str, input: &str, amount: f64, unit: &'static str) -> Self {
        Self { job: job.into(), input: input.into(), amount, unit, runners: Vec::new() }
    }

    /// Adds a run of fragmenta. Only `work` is timed: `check` digests its result, and may clean up after it.
    pub fn ours<T>(self, name: &str, work: impl FnMut() -> T + 'a, check: impl FnMut(T) -> u64 + 'a) -> Self {
        self.with(name, true, work, check)
    }

    /// Adds a peer, whose digest must be the same.
    pub fn peer<T>(self, name: &str, work: impl FnMut() -> T + 'a, check: impl FnMut(T) -> u64 + 'a) -> Self {
        self.with(name, false, work, check)
    }

    fn with<T>(
        mut self,
        name: &str,
        is_ours: bool,
        mut work: impl FnMut() -> T + 'a,
        mut check: impl FnMut(T) -> u64 + 'a,
    ) -> Self {
        let lap = Box::new(move || {
            let start = Instant::now();
            let result = std::hint::black_box(work());
            (start.elapsed().as_secs_f64(), check(result))
        });
        self.runners.push(Runner { name: name.into(), is_ours, lap, best: f64::INFINITY });
        self
    }

    /// Prints one Markdown row: job, input, the peers from the fastest down, and ours with the ratio to the fastest.
    pub fn run(mut self) {
        if !is_picked(&self.job, &self.input) {
            return;
        }
        let mut agreed = None;
        for _ in 0..setting("BENCH_ROUNDS", 5) {
            for runner in &mut self.runners {
                let (seconds, digest) = (runner.lap)();
                assert_eq!(
                    digest,
                    *agreed.get_or_insert(digest),
                    "{}, {}: {} disagrees",
                    self.job,
                    self.input,
                    runner.name
                );
                runner.best = runner.best.min(seconds);
            }
        }
        let (ours, mut peers): (Vec<_>, Vec<_>) = self.runners.iter().partition(|runner| runner.is_ours);
        peers.sort_by(|a, b| a.best.total_cmp(&b.best));
        let rate = |runner: &Runner| format!("{} {:.2}", runner.name, self.amount / runner.best);
        let ratio = |runner: &Runner| {
            peers.first().map_or(String::new(), |peer| format!(" (**{:.2}x**)", peer.best / runner.best))
        };
        let ours: Vec<String> = ours.iter().map(|runner| rate(runner) + &ratio(runner)).collect();
        let peers: Vec<String> = peers.iter().map(|runner| rate(runner)).collect();
        println!("| {} | {} | {} | {} | {} |", self.job, self.input, self.unit, peers.join("; "), ours.join("; "));
    }
}
