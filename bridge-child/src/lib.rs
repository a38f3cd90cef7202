//! Ask the person at the top from a headless agent.
//!
//! ```
//! use pi_bridge_child::{Reply, blocking::Client};
//!
//! let client = Client::from_env();
//! client.set_last_message("The cache is **stale**; rebuilding takes ten minutes.");
//! match client.confirm("Delete the cache?")? {
//!     Reply::Answered(true) => println!("deleting"),
//!     Reply::Answered(false) | Reply::Dismissed => println!("keeping it"),
//!     Reply::NoReply => println!("no bridge, so keeping it"),
//! }
//! # Ok::<(), pi_bridge_child::Error>(())
//! ```
//!
//! [`Client`] is the same for async code, on Tokio. A person declining is a [`Reply`]; only a
//! failure is an [`Error`].

pub mod blocking;

mod client;
mod error;
mod link;
mod reply;

pub use client::Client;
pub use error::Error;
pub use pi_bridge_core::{Bridge, BridgeEnv, ConnectError, Token, build_ui_bridge_env};
pub use pi_bridge_protocol::{AgentPath, ErrorCode, Failure, Feature, Features, Outcome, Payload, dialog};
pub use reply::Reply;
