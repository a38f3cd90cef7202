//! `pi-bridge web`: its memory, its page's size, and how soon a request is on that page in Chromium.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use super::host::{Host, status_field};
use super::{BINARY, Running, command};

pub(super) fn measure(home: &Path) {
    let host = Host::start(home, &["--ui=inbox"]);
    let mut web = command(BINARY, home);
    let mut web =
        Running(web.args(["web", "--port=0"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let link = BufReader::new(web.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/bridge/page.mjs");
    let mut browser = command("node", home);
    assert!(
        browser.args([script, BINARY]).env("LINK", link).envs(host.variables()).status().unwrap().success()
    );

    thread::sleep(Duration::from_secs(1));
    let resident = 1024.0 * status_field(format!("/proc/{}", web.0.id()).as_ref(), "VmRSS:");
    println!("{:<44} {:>7.1} MB", "web, after that", resident / 1e6);
}
