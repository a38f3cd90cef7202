use crate::hosts::notifier::NotifyOptions;
use crate::{attach, exit};

/// Answer the requests of all your hosts, and see, tell and stop your agents
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge attach
  ssh -t workstation pi-bridge attach")]
pub(super) struct Attach {
    #[command(flatten)]
    notify: NotifyOptions,
}

impl Attach {
    pub(super) async fn run(self) -> exit::Result {
        attach::run(self.notify).await
    }
}
