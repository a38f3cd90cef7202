//! What may be answered with nobody asked.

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

pub use self::allowance::{Allowance, LastingRule};
pub use self::case::{Case, Disk};
pub use self::decide::{Decision, Policy, Referral, Settlement};
pub use self::rules::{LoadError, Rules, RulesError};
pub use self::saved::{SavedRule, SavedRules};
pub use self::sources::{Rulebook, Sources};
pub use self::stance::Stance;
