//! Cargo can't otherwise tell that a file was added to the embedded page.

fn main() {
    println!("cargo::rerun-if-changed=src/web/page");
}
