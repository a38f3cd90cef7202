//! Whole calls against whole policies, in a project on disk.

mod allowing;
mod denying;
mod offering;
mod powershell;
mod precedence;
#[cfg(unix)]
mod real_shell;
#[cfg(windows)]
mod windows;

use std::fs;
use std::path::PathBuf;

use pi_bridge_protocol::dialog::Approval;

use crate::{Case, Decision, LastingRule, Policy, Rules};

/// A repository called `app`, with a folder `other` beside it.
struct Project {
    folder: tempfile::TempDir,
    policy: Policy,
    /// Where the agent began, from the top.
    start: &'static str,
}

impl Project {
    fn new(rules: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for file in [
            "app/.git/HEAD",
            "app/.env",
            "app/notes",
            "app/src/a.rs",
            "app/deploy/prod.yml",
            "app/target/x",
            "other/target/x",
        ] {
            let file = folder.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, "")).unwrap();
        }
        Self { folder, policy: rules.parse::<Rules>().unwrap().into(), start: "" }
    }

    fn top(&self) -> PathBuf {
        self.folder.path().join("app")
    }

    fn case(&self, approval: &Approval) -> Case {
        self.policy.examine(approval, ["a"].into_iter().collect(), &self.top().join(self.start))
    }

    fn decide(&self, approval: &Approval) -> Decision {
        self.policy.decide(&self.case(approval), &mut drop)
    }

    /// Fails with every command that gets another decision.
    #[track_caller]
    fn expect(&self, word: &str, commands: &[&str]) -> &Self {
        self.expect_of("bash", word, commands)
    }

    #[track_caller]
    fn expect_of(&self, shell: &str, word: &str, commands: &[&str]) -> &Self {
        let decisions =
            commands.iter().map(|&command| (command, self.decide(&Approval::new(shell).command(command))));
        let wrong: Vec<_> = decisions
            .filter(|(_, it)| it.word() != word)
            .map(|(command, it)| format!("{command:?}: {it}"))
            .collect();
        assert!(wrong.is_empty(), "not {word}:\n{}", wrong.join("\n"));
        self
    }

    #[track_caller]
    fn expect_call(&self, word: &str, approval: &Approval) -> &Self {
        let decision = self.decide(approval);
        assert_eq!(decision.word(), word, "{approval:?}: {decision}");
        self
    }

    fn offers(&self, approval: &Approval) -> Vec<LastingRule> {
        match self.decide(approval) {
            Decision::Referred(referral) => referral.offers,
            Decision::Settled(_) => Vec::new(),
        }
    }

    #[track_caller]
    fn take(&mut self, approval: &Approval, offer: &LastingRule) {
        let case = self.case(approval);
        let rules = offer.placed_in(&case).compile(&case).unwrap();
        self.policy.check(&case, &rules).unwrap_or_else(|misfit| panic!("{approval:?}: {misfit}"));
        self.policy.add(rules);
    }
}

fn bash(command: &str) -> Approval {
    Approval::new("bash").command(command)
}
