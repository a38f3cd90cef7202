//! Decides what an agent may do with nobody asked.
//!
//! ```
//! use pi_bridge_policy::{Policy, Rules};
//! use pi_bridge_protocol::dialog::Approval;
//!
//! let rules: Rules = r#"allow = [{ command = "cargo test *" }]"#.parse()?;
//! let policy = Policy::from(rules);
//! let call = Approval::new("bash").command("cargo test -q");
//! let case = policy.examine(&call, ["tester"].into_iter().collect(), &std::env::current_dir()?);
//! assert_eq!(policy.decide(&case, &mut drop).is_allowed(), Some(true));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Making a [`Case`] and reading the [`Sources`] block on the disk. [`Policy::decide`] touches neither
//! a file nor a clock, so it can run under a lock.

mod allowance;
mod book;
mod case;
mod cover;
mod decide;
mod decision;
mod effect;
mod globs;
mod guard;
mod load;
mod memory;
mod offer;
mod places;
mod programs;
mod protected;
mod remembered;
mod rule;
mod search;
mod secrets;
mod shell;
mod spelling;
mod stance;
mod suggest;
mod tools;

pub use allowance::{Allowance, LastingRule, Span};
pub use book::Rulebook;
pub use case::Case;
pub use decide::Policy;
pub use decision::{Decision, Finding, Referral, Settlement};
pub use load::saved::{SavedRule, SavedRules};
pub use load::sources::{Sources, Wanted, users_file};
pub use load::{LoadError, PendingEdit, Rules, RulesError};
pub use places::{Disk, project_of};
pub use remembered::Remembered;
pub use secrets::without_secrets;
pub use stance::Stance;
pub use suggest::{Suggestion, Tally};

#[cfg(test)]
mod tests;
