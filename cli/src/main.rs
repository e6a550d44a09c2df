//! The `fragmenta` command.

fn main() {}
