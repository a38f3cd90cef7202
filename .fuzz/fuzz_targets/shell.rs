//! Any text as a command, and as a pattern.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use pi_bridge_policy::{Case, Policy, Rules};
use pi_bridge_protocol::dialog::Approval;

static RULES: LazyLock<Rules> =
    LazyLock::new(|| "allow = [{ command = 'ok *' }]\ndeny = [{ command = 'rm * -r *' }]".parse().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let check = |rules: &Rules, command: &str| {
        let approval = Approval::new("bash").command(command);
        let case = Case::of_approval(&approval, ["a"].into_iter().collect(), Path::new("/"));
        Policy::from(rules.clone()).decide(&case, &mut drop).is_allowed()
    };
    let command = format!("ok {text}");
    if check(&RULES, &command) == Some(true) {
        assert!(shlex::split(&command).is_some(), "another splitter finds a quote still open");
        assert_ne!(check(&RULES, &format!("{command}\nbad")), Some(true));
        assert_ne!(check(&RULES, &format!("{command} $(bad)")), Some(true));
    }
    for table in ["allow", "deny"] {
        if let Ok(rules) = format!("[[{table}]]\ncommand = {text:?}").parse() {
            check(&rules, text);
        }
    }
});
