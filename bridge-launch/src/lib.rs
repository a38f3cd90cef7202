//! Runs headless Pi.

#[doc(hidden)]
pub mod process;
