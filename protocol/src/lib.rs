//! What pi-bridge peers say to each other: payloads, the built-in [dialogs](dialog) and their
//! answers, error codes and [limits]. This crate does no IO.
//!
//! ```
//! use pi_bridge_protocol::Payload;
//! use pi_bridge_protocol::dialog::{Prompt, Select};
//!
//! let select = Select::new("Deploy where?", ["staging", "production"]);
//! let reply: Payload = r#"{"value":"staging"}"#.parse()?;
//! assert_eq!(select.read(&reply)?.as_deref(), Some("staging"));
//!
//! let stray: Payload = r#"{"value":"the moon"}"#.parse()?;
//! assert!(select.read(&stray).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod dialog;
pub mod limits;
pub mod screen;
pub mod text;

#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod wire;

mod failure;
mod inquiry;
mod meta;
mod outcome;
mod payload;

pub use failure::{ErrorCode, Failure};
pub use inquiry::Inquiry;
pub use meta::{AgentPath, Caution, Meta, Vetting};
pub use outcome::Outcome;
pub use payload::Payload;
pub use wire::features::{Feature, Features};
