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
mod load;
mod memory;
mod paths;
mod programs;
mod rule;
mod shell;
mod stance;

pub use allowance::{Allowance, LastingRule};
pub use case::{Case, Disk};
pub use decide::{Decision, Policy, Referral, Settlement};
pub use load::saved::{SavedRule, SavedRules};
pub use load::sources::{Rulebook, Sources};
pub use load::{LoadError, Rules, RulesError};
pub use stance::Stance;
