//! Compiles each `peers/NAME.cpp`, and links the library `NAME` that it calls.

fn main() {
    println!("cargo::rerun-if-changed=peers");
    for file in std::fs::read_dir("peers").unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let mut build = cc::Build::new();
        build.cpp(true).std("c++17").flag("-march=native").define("NDEBUG", None).file(&file);
        build.compile(&format!("{name}_peer"));
        println!("cargo::rustc-link-lib={name}");
    }
}
