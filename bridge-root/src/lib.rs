//! Receive the questions of headless child agents, and answer them.
//!
//! ```no_run
//! use pi_bridge_root::dialog::Confirm;
//! use pi_bridge_root::{Handler, Root};
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let confirm = Handler::typed(|confirm: Confirm, request| async move {
//!         println!("{} asks: {:?}", request.agent_path(), confirm.title);
//!         Ok(Confirm::reply(false))
//!     });
//!     let root = Root::builder().handle("ui.confirm", confirm).start().await?;
//!     tokio::process::Command::new("./agent").envs(root.child_env("worker")).status().await?;
//!     root.shutdown().await;
//!     Ok(())
//! }
//! ```
//!
//! A request meets the [rules](policy) and remembered answers first. Failing those, it goes to the
//! [`Handler`] of its type, or to the root above, or is [held](Hold) for an [`Answerer`]. If none
//! of them takes it, it is refused at once.

mod activity;
mod answer;
mod builder;
mod ending;
mod grant;
mod handler;
mod history;
mod hosts;
mod inbox;
mod log;
mod request;
mod root;
mod server;

pub use activity::{Activity, DialogRecord};
pub use answer::{Answer, AnswerError, Takes, Update};
pub use builder::{Builder, StartError};
pub use grant::Grant;
pub use handler::{Handler, HandlerError};
pub use history::{End, Note};
pub use hosts::{Host, HostKind, RemoteError, Watch};
pub use inbox::Hold;
pub use pi_bridge_core::{Bridge, BridgeEnv, ConnectError, Role, Token};
pub use pi_bridge_policy as policy;
pub use pi_bridge_protocol::{AgentPath, Meta, Outcome, Payload, dialog, screen};
pub use request::{Request, RequestId};
pub use root::Root;
pub use server::Answerer;

/// Locks a mutex whose holders leave it consistent at every step that can panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Tokio's clock, so that tests can run a root in virtual time.
fn now() -> std::time::Instant {
    tokio::time::Instant::now().into_std()
}

fn millis(duration: std::time::Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
