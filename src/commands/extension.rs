use anyhow::Context;

use crate::{console, exit};

/// Print the path of the extension for Pi, unpacking or refreshing it first
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  pi install \"$(pi-bridge extension)\"")]
pub(super) struct Extension {}

pub(super) fn run() -> exit::Result {
    console::print(pi_bridge_extension::unpack().context("can't unpack the extension")?.display())?;
    Ok(0)
}
