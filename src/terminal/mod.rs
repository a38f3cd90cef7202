//! Dialogs, on the controlling terminal or as rows for a root Pi to show.
//!
//! [`DialogQueue`] and everything under it only turn keys into answers and state into rows. [`Screen`]
//! alone touches the terminal.

mod always;
mod drawn;
mod form;
mod guard;
mod layout;
mod lock;
mod markdown;
mod overview;
mod panel;
mod picture;
mod queue;
mod relay;
mod screen;
mod wrap;

pub(crate) use self::overview::Overview;
pub(crate) use self::picture::{Piece, Theme};
pub(crate) use self::queue::{DialogQueue, Intent, Setting};
pub(crate) use self::relay::Relay;
pub(crate) use self::screen::{Screen, Terminal};
pub(crate) use self::wrap::fit;

#[cfg(test)]
mod tests;
