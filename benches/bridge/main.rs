//! The figures in `docs/performance.md`, each between real processes and beside a floor from the same run.
//!
//!     scripts/with-node cargo bench [-- NAME...]

#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    clippy::cast_precision_loss,
    reason = "it is a benchmark"
)]

#[cfg(target_os = "linux")]
mod linux;

fn main() {
    #[cfg(target_os = "linux")]
    linux::main();
    #[cfg(not(target_os = "linux"))]
    println!("The benchmarks read /proc, so they need Linux.");
}
