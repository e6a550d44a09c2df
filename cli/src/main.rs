//! The `fragmenta` command.

fn main() -> std::process::ExitCode {
    fragmenta_cli::run(std::env::args_os()).into()
}
