//! How pi-bridge processes find and trust each other.
//!
//! A launcher that only starts other agents needs one call. Inside a bridge it hands the child the
//! way to the root and a name; outside one it adds nothing.
//!
//! ```no_run
//! use pi_bridge_core::build_ui_bridge_env;
//!
//! std::process::Command::new("pi")
//!     .args(["-p", "review the diff"])
//!     .envs(build_ui_bridge_env("reviewer"))
//!     .status()?;
//! # Ok::<(), std::io::Error>(())
//! ```

pub mod dirs;
pub mod files;

#[cfg(feature = "tokio")]
#[doc(hidden)]
pub mod frame;
#[cfg(feature = "tokio")]
#[doc(hidden)]
pub mod handshake;
#[cfg(feature = "tokio")]
#[doc(hidden)]
pub mod transport;

mod discovery;
mod token;
#[cfg(feature = "tokio")]
mod writer;

pub use discovery::{Bridge, BridgeEnv, Role, build_ui_bridge_env, var};
#[cfg(feature = "tokio")]
pub use handshake::ConnectError;
pub use token::Token;
#[cfg(feature = "tokio")]
pub use writer::Writer;
