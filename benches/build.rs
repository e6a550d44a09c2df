//! Compiles each `peers/NAME.cpp`, and links the library `NAME` that it calls. Compiles the actions in C too.

const ACTIONS: &str = "src/bin/worker/actions.c";

fn main() {
    println!("cargo::rerun-if-changed=peers");
    println!("cargo::rerun-if-changed={ACTIONS}");
    cc::Build::new().include("../include").file(ACTIONS).compile("actions");
    // Unlike LD_LIBRARY_PATH, this leaves the other programs in a race with their own libraries.
    println!("cargo::rerun-if-env-changed=BENCH_PEERS");
    if let Ok(prefix) = std::env::var("BENCH_PEERS") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{prefix}/lib");
    }
    for file in std::fs::read_dir("peers").unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let mut build = cc::Build::new();
        build.cpp(true).std("c++17").define("NDEBUG", None).file(&file);
        // simdjson's On-Demand chooses its vector code at compile time.
        if std::env::var("CARGO_CFG_TARGET_ARCH").unwrap() == "x86_64" {
            build.flag("-march=haswell").flag("-mtune=generic");
        }
        build.compile(&format!("{name}_peer"));
        println!("cargo::rustc-link-lib={name}");
    }
}
