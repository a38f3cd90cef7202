use crate::{attach, exit};

/// Answer the requests of all your hosts, live and in any order
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge attach
  ssh -t workstation pi-bridge attach")]
pub(super) struct Attach {}

impl Attach {
    pub(super) async fn run(self) -> exit::Result {
        attach::run().await
    }
}
