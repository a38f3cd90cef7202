//! Any text as a command, and as a pattern.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use pi_bridge_protocol::dialog::Approval;
use pi_bridge_root::{Allowance, Rules};

static RULES: LazyLock<Rules> =
    LazyLock::new(|| "allow = [{ command = 'ok *' }]\ndeny = [{ command = 'rm * -r *' }]".parse().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let check = |rules: &Rules, command: &str| {
        rules
            .check(&Approval::new("bash").command(command), ["a"].into_iter().collect(), Path::new("/"))
            .is_allowed
    };
    let command = format!("ok {text}");
    if check(&RULES, &command) == Some(true) {
        assert!(shlex::split(&command).is_some(), "another splitter finds a quote still open");
        assert_ne!(check(&RULES, &format!("{command}\nbad")), Some(true));
        assert_ne!(check(&RULES, &format!("{command} $(bad)")), Some(true));
    }
    assert!(!Allowance::suggested(&Approval::new("bash").command(text), None).is_empty());
    for table in ["allow", "deny"] {
        if let Ok(rules) = format!("[[{table}]]\ncommand = {text:?}").parse() {
            check(&rules, text);
        }
    }
});
