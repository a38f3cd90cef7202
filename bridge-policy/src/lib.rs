//! Decides what an agent may do with nobody asked.
//!
//! ```
//! use pi_bridge_policy::{Case, Policy, Rules};
//! use pi_bridge_protocol::dialog::Approval;
//!
//! let rules: Rules = r#"allow = [{ command = "cargo test *" }]"#.parse()?;
//! let call = Approval::new("bash").command("cargo test -q");
//! let case = Case::of_approval(&call, ["tester"].into_iter().collect(), &std::env::current_dir()?);
//! assert_eq!(Policy::from(rules).decide(&case, &mut drop).is_allowed(), Some(true));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Making a [`Case`] and reading the [`Sources`] block on the disk. [`Policy::decide`] touches neither
//! a file nor a clock, so it can run under a lock.

mod allowance;
mod case;
mod decide;
mod memory;
mod paths;
mod rules;
mod saved;
mod shell;
mod sources;
mod stamp;
mod stance;

pub use allowance::{Allowance, LastingRule};
pub use case::{Case, Disk};
pub use decide::{Decision, Policy, Referral, Settlement};
pub use rules::{LoadError, Rules, RulesError};
pub use saved::{SavedRule, SavedRules};
pub use sources::{Rulebook, Sources};
pub use stance::Stance;
