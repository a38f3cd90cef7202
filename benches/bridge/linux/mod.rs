mod agents;
mod batch;
mod history;
mod hook;
mod host;
#[path = "../../../tests/e2e/real/model.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod model;
mod pi;
mod policy;
mod round_trip;
mod screen;
mod web;

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

const BINARY: &str = env!("CARGO_BIN_EXE_pi-bridge");

/// A measurement, given a scratch home.
type Bench = fn(&Path);

const BENCHES: [(&str, Bench); 18] = [
    ("round-trip", round_trip::measure),
    ("ask", host::ask),
    ("hook", hook::answered),
    ("log", host::log),
    ("history", history::read),
    ("idle", host::idle),
    ("children", host::children),
    ("events", pi::events),
    ("run", pi::run),
    ("checkout", batch::checkouts),
    ("report", batch::report),
    ("ps", agents::ps),
    ("policy", policy::decide),
    ("gate", policy::gate),
    ("screen", screen::key),
    ("root-key", screen::key_in_root),
    ("start", pi::start),
    ("web", web::measure),
];

pub(crate) fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    // The other process of a measurement is this program again.
    match args.first().map(String::as_str) {
        Some("--serve") => return round_trip::serve(args[1].as_ref()),
        Some("--mode") => return pi::act_as_pi(),
        _ => {}
    }
    let names: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    for (name, bench) in BENCHES {
        if names.is_empty() || names.iter().any(|wanted| *wanted == name) {
            bench(tempfile::tempdir().unwrap().path());
        }
    }
}

/// A command that knows only `PATH` and its scratch home.
fn command(program: impl AsRef<OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", home)
        .env("PI_OFFLINE", "1");
    command.current_dir(home);
    command
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Takes samples of ours and of the floor in turns, so that both meet the same machine.
fn compare(
    what: &str,
    rounds: usize,
    mut ours: impl FnMut() -> Vec<Duration>,
    mut floor: impl FnMut() -> Vec<Duration>,
) {
    // The first round warms up.
    let (ours, floor): (Vec<_>, Vec<_>) = (0..=rounds).map(|_| (ours(), floor())).skip(1).unzip();
    let (ours, floor) = (median(ours.concat()), median(floor.concat()));
    println!("{what:<44} {ours:>10.2?}   floor {floor:>10.2?}   {:.2} times", ours.div_duration_f64(floor));
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}
