//! What deciding costs: in the root, and to a gated Pi.

use std::fs;
use std::path::Path;

use pi_bridge_policy::{Policy, Rules};
use pi_bridge_root::dialog::Approval;
use serde_json::json;

use super::model::{self, Turn, say};
use super::pi::run_to_end;
use super::{BINARY, command, median, time};

const CALLS: u32 = 300;

/// Each pattern has a table of its own, and only the last allows match.
pub(super) fn decide(home: &Path) {
    let table =
        |n| format!("[[{}]]\ncommand = 'cargo task{n} *'\n", if n % 2 == 1 { "allow" } else { "deny" });
    let tables = (0..1000).map(table).chain(["[[allow]]\ntool = 'read'\npath = '**'".into()]);
    let rules: Rules = tables.collect::<String>().parse().unwrap();
    let project = home.join("project");
    fs::create_dir_all(project.join(".git")).unwrap();
    let approval = Approval::new("bash").command("git status --short && cargo task999 --all 2>&1 | tail -20");
    let policy = Policy::from(rules);
    let decide = || {
        let case = policy.examine(&approval, ["a"].into_iter().collect(), &project);
        assert_eq!(policy.decide(&case, &mut drop).is_allowed(), Some(true));
    };
    let sample = |_| time(decide);
    println!(
        "{:<44} {:>10.2?}",
        "a compound command among 1,000 patterns",
        median((0..2000).map(sample).collect())
    );
}

pub(super) fn gate(home: &Path) {
    fs::write(home.join("rules"), "allow = [{ command = 'true' }, { path = '*' }]").unwrap();
    for (tool, input) in [
        ("bash", json!({ "command": "true" })),
        ("write", json!({ "path": "a", "content": "b\n".repeat(100) })),
    ] {
        let calls = Turn::Calls(vec![(tool, input); CALLS as usize]);
        model::serve(&home.join(".pi/agent"), vec![("go", vec![calls, say("Done.")])]);
        let run = |flags: &[&str]| {
            run_to_end(command(BINARY, home).args(["run", "-", "--quiet", "--rules=rules"]).args(flags), "go")
        };
        let (gated, plain): (Vec<_>, Vec<_>) = (0..9).map(|_| (run(&["--gate"]), run(&[]))).unzip();
        let added = (median(gated).as_secs_f64() - median(plain).as_secs_f64()) * 1e3 / f64::from(CALLS);
        println!("{:<44} {added:>+8.2}ms", format!("the gate, added to a call of {tool}"));
    }
}
