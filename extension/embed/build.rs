//! Cargo can't otherwise tell that a file was added to the embedded sources.

fn main() {
    println!("cargo::rerun-if-changed=src");
}
