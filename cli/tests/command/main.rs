//! Runs the real command, and checks its output, its messages and its exit status.

mod cases;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(unix)]
mod mapping;
mod merging;
mod saved;
#[cfg(target_os = "linux")]
mod slow;
mod splitting;
mod support;
