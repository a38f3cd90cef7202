//! Dialogs on the controlling terminal.
//!
//! [`Desk`] and everything under it only turn keys into answers and state into cells. [`Screen`]
//! alone touches the terminal.

mod desk;
mod form;
mod layout;
mod markdown;
mod panel;
mod screen;
mod turn;
mod wrap;

pub(crate) use self::desk::{Desk, Intent};
pub(crate) use self::screen::Screen;
pub(crate) use self::turn::Turn;
pub(crate) use self::wrap::fit;

#[cfg(test)]
mod tests;
