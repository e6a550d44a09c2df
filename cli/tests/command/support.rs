//! A scratch folder to run the command in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a folder, sorted, hidden ones included.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn part_paths(&self, folder: &str) -> Vec<PathBuf> {
        let names = self.list(folder).into_iter().filter(|name| !name.starts_with("_manifest"));
        names.map(|name| self.path(folder).join(name)).collect()
    }

    pub fn parts(&self, folder: &str) -> Vec<Vec<u8>> {
        self.part_paths(folder).iter().map(|path| fs::read(path).unwrap()).collect()
    }

    /// The command, with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fragmenta"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        String::from_utf8(succeeded(self.command(line).output().unwrap())).unwrap()
    }

    /// The message of a command that must end with `status`.
    #[track_caller]
    pub fn fails(&self, status: i32, line: &str) -> String {
        failed(status, self.command(line).output().unwrap())
    }
}

#[track_caller]
pub fn succeeded(output: Output) -> Vec<u8> {
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[track_caller]
pub fn failed(status: i32, output: Output) -> String {
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{message}");
    message
}

#[track_caller]
pub fn mentions(message: impl AsRef<str>, words: &[&str]) {
    let message = message.as_ref();
    words.iter().for_each(|word| assert!(message.contains(word), "no {word:?} in: {message}"));
}

/// Lets the child use no more of a resource than `limit`.
#[cfg(target_os = "linux")]
pub fn limit(command: &mut Command, resource: impl TryInto<i32>, limit: u64) -> &mut Command {
    let (resource, limits) = (resource.try_into().ok().unwrap(), libc::rlimit { rlim_cur: limit, rlim_max: limit });
    // SAFETY: `limits` is a valid `rlimit`.
    let set = move || match unsafe { libc::setrlimit(resource as _, &raw const limits) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    };
    // SAFETY: `set` makes one system call, and neither allocates nor locks.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, set) }
}
