//! Run headless Pi agents: one, a chain, or a batch of hundreds.
//!
//! ```no_run
//! use pi_bridge_launch::{Event, Launch};
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let mut run = Launch::new().agent("reviewer").tools("read,grep").spawn("Review src/")?;
//!     while let Some(event) = run.next().await {
//!         if let Event::ToolStart { name, .. } = event {
//!             println!("using {name:?}");
//!         }
//!     }
//!     println!("{:?}", run.finish().await.final_text);
//!     Ok(())
//! }
//! ```
//!
//! [`Launch::spawn`] sends Pi's dialogs to the bridge that this process inherited, and
//! [`Launch::spawn_under`] to a root of your own.

pub mod process;
pub mod report;
pub mod review;

mod batch;
mod checkout;
mod events;
mod git;
mod launch;
mod names;
mod run;
mod script;
mod session;
mod summary;
mod template;
mod trust;

pub use batch::{
    Batch, Earlier, Limit, Night, Progress, Results, ResultsError, Shard, Shield, Spending, Task,
    TaskFileError, TaskResult, Trial, WorktreeError, Worktrees,
};
pub use checkout::Diffstat;
/// For the fuzzer.
#[doc(hidden)]
pub use events::decoder;
pub use events::{Event, Message, Usage};
pub use launch::{Launch, LaunchError};
pub use pi_bridge_root::{DialogRecord, Outcome, Payload, Root};
pub use run::Run;
pub use summary::{Status, Summary};
