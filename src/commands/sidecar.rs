use crate::exit;
use crate::root::{RootOptions, sidecar};

#[derive(clap::Args)]
pub(super) struct Sidecar {
    #[command(flatten)]
    root: RootOptions,
}

impl Sidecar {
    pub(super) async fn run(self) -> exit::Result {
        crate::agents::sweep();
        sidecar::serve(&self.root).await
    }
}
