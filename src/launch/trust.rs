//! Asks whether to trust a project whose extensions Pi would otherwise skip without a word.

use std::collections::BTreeSet;
use std::path::Path;

use pi_bridge_child::Client;
use pi_bridge_launch::{Launch, LaunchError, Task};
use pi_bridge_protocol::dialog::Select;
use pi_bridge_root::Root;

const REFUSE: &str = "Don't start";
const TRUST: &str = "Trust it for this run, and load them";
const DISTRUST: &str = "Run without them";

/// `launch`, with a decision for each project that it or one of `tasks` works in.
pub(super) async fn settle(
    mut launch: Launch,
    tasks: Option<&[Task]>,
    root: &Root,
) -> Result<Launch, LaunchError> {
    let folders: BTreeSet<_> = match tasks {
        None => launch.undecided_project().into_iter().collect(),
        Some(tasks) => Task::undecided_projects(tasks, &launch),
    };
    for folder in folders {
        match ask(&folder, root).await.as_deref() {
            Some(choice @ (TRUST | DISTRUST)) => launch = launch.trust(folder, choice == TRUST),
            _ => return Err(LaunchError::Undecided(folder)),
        }
    }
    Ok(launch)
}

async fn ask(folder: &Path, root: &Root) -> Option<String> {
    let title = format!(
        "Trust {}?\n\nIt has Pi extensions of its own. Trusted, they run with your rights. Otherwise they are \
         skipped, and so is any permission gate among them.",
        folder.display()
    );
    let client = Client::new(root.bridge().named("pi-bridge"));
    client.ask(&Select::new(title, [REFUSE, TRUST, DISTRUST])).await.ok()?.answer()
}
