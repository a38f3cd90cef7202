//! Dialogs on the controlling terminal.
//!
//! [`DialogQueue`] and everything under it only lock keys into answers and state into cells. [`Screen`]
//! alone touches the terminal.

mod form;
mod layout;
mod lock;
mod markdown;
mod panel;
mod queue;
mod screen;
mod wrap;

pub(crate) use self::lock::TerminalLock;
pub(crate) use self::queue::{DialogQueue, Intent};
pub(crate) use self::screen::Screen;
pub(crate) use self::wrap::fit;

#[cfg(test)]
mod tests;
