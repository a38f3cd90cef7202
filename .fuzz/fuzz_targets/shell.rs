//! Any text as a command, and as a pattern.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use pi_bridge_policy::{Decision, Policy, Rules};
use pi_bridge_protocol::dialog::Approval;

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let rules = "allow = [{ command = 'ok *' }, { tool = 'read', path = '**' }]\n\
                 deny = [{ command = 'rm * -r *' }, { path = '.env' }, { url = '*.example.com' }]";
    rules.parse::<Rules>().unwrap().into()
});

/// Also checks that each rule which "always" offers would cover the call.
fn check(policy: &Policy, command: &str) -> Option<bool> {
    let approval = Approval::new("bash").command(command);
    let case = policy.examine(&approval, ["a"].into_iter().collect(), Path::new("/no/such/project"));
    let decision = policy.decide(&case, &mut drop);
    assert!(!policy.explain(&case).is_empty());
    if let Decision::Referred(referral) = &decision {
        for offer in &referral.offers {
            policy.check(&case, &offer.compile(&case).unwrap()).unwrap();
        }
    }
    decision.is_allowed()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if check(&POLICY, text) == Some(true) {
        assert_ne!(check(&POLICY, &format!("bad\n{text}")), Some(true));
        // A here-document may run on to the end of the text.
        assert!(text.contains("<<") || check(&POLICY, &format!("{text}\n\nbad")) != Some(true));
    }
    for table in ["allow", "deny"] {
        for key in ["command", "path", "url"] {
            if let Ok(rules) = format!("[[{table}]]\n{key} = {text:?}").parse::<Rules>() {
                check(&rules.into(), text);
            }
        }
    }
});
