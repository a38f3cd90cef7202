//! `pi-bridge log` over a long history.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use super::{BINARY, command, compare, time};

const ENTRIES: u64 = 1_000_000;

pub(super) fn read(home: &Path) {
    let mut first = command(BINARY, home);
    first.args([
        "host",
        "--ui=none",
        "--",
        BINARY,
        "ask",
        "approval",
        "--tool=bash",
        "--command=cargo test --workspace",
    ]);
    first.stderr(Stdio::null()).status().unwrap();
    // Copies of that entry, spread evenly over 90 days.
    let step = (90 * 86_400_000_000 / ENTRIES) << 12;
    let database = rusqlite::Connection::open(home.join(".pi-bridge/history.db")).unwrap();
    database
        .execute_batch(&format!(
            "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {ENTRIES})
             INSERT INTO entries SELECT id - i * {step}, host, project, cwd, agent, type, question, tool, command, paths, url,
               'answered', 'allowed', 'rule 1', 'allow 1', answerer, waited_ms FROM n, (SELECT * FROM entries LIMIT 1) ORDER BY 1"
        ))
        .unwrap();
    drop(database);
    let samples = |program: &str| {
        let sample = |_| {
            let mut log = command(program, home);
            log.args(["log", "--since=1d"]).stdout(fs::File::create(home.join("out")).unwrap());
            time(|| assert!(log.status().unwrap().success()))
        };
        (0..10).map(sample).collect()
    };
    compare("log --since 1d, of a million entries", 10, || samples(BINARY), || samples("/bin/true"));
}
