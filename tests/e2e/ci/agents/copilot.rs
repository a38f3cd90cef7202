//! Copilot CLI's own rules.

use super::{Agents, shell};

#[test]
#[ignore = "needs the agents"]
fn an_allow_never_overrides_its_own_deny() {
    let agents = Agents::new(vec![("JOB", vec![shell("copilot", "touch allowed")])]);
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    agents.start("copilot", "JOB", &["--deny-tool", "shell(touch)"]).finish();
    assert!(!agents.has_made("allowed"));
    agents.start("copilot", "JOB", &[]).finish().exits(0);
    assert!(agents.has_made("allowed"));
}
