use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::{console, exit};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(pi-bridge completions bash)
  pi-bridge completions fish > ~/.config/fish/completions/pi-bridge.fish")]
pub(super) struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> exit::Result {
        // Given stdout itself, the generator would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "pi-bridge", &mut script);
        console::print(String::from_utf8_lossy(&script).trim_end())?;
        Ok(0)
    }
}
