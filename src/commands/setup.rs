use anyhow::{Context, anyhow};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use pi_bridge_agents as agents;

use super::{Cli, Command};
use crate::web::service::{Manager, Service};
use crate::{console, exit, person};

/// Connect an agent to the bridge, by adding to its user settings
///
/// Everything else in the settings is kept, and running it again changes nothing.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pi-bridge setup pi
  pi-bridge setup claude
  pi-bridge setup web --public-url https://desk.example.ts.net
  pi-bridge setup codex --remove --dry-run")]
pub(super) struct Setup {
    /// The agent. Pi gets the extension, ahead of its other packages, and the others get `pi-bridge hook`.
    /// Or `web`, to have that started at login
    #[arg(ignore_case = true, value_parser = agent_names())]
    agent: String,

    /// Print the settings as they would be, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// Take the bridge out again
    #[arg(long)]
    remove: bool,

    /// For `web`, its options
    #[arg(allow_hyphen_values = true, value_name = "WEB_OPTIONS")]
    options: Vec<String>,
}

fn agent_names() -> PossibleValuesParser {
    PossibleValuesParser::new(
        ["pi"].into_iter().chain(agents::ALL.iter().map(|agent| agent.name())).chain(["web"]),
    )
}

impl Setup {
    pub(super) fn run(self) -> exit::Result {
        if self.agent.eq_ignore_ascii_case("web") {
            return self.set_up_web();
        }
        if let Some(option) = self.options.first() {
            return Err(exit::usage(anyhow!("`setup {}` doesn't take {option}", self.agent)));
        }
        if self.remove && !self.dry_run {
            person::only("the bridge can't be removed")?;
        }
        let edits = match agents::named(&self.agent) {
            Some(agent) => agent.set_up(!self.remove)?,
            None => vec![agents::pi::set_up(!self.remove, self.dry_run)?],
        };
        edits.iter().try_for_each(|edit| self.apply(edit))?;
        Ok(0)
    }

    fn set_up_web(mut self) -> exit::Result {
        // After an option of `web`, ours are among its own.
        self.dry_run |= self.options.extract_if(.., |word| word == "--dry-run").count() > 0;
        self.remove |= self.options.extract_if(.., |word| word == "--remove").count() > 0;
        if !self.dry_run {
            person::only("the service can't be changed")?;
        }
        let (manager, file) = (Manager::OWN, Manager::OWN.file()?.display().to_string());
        match (self.remove, self.dry_run) {
            (true, true) if manager.file()?.exists() => {
                console::complain(format_args!("{file} would be removed"))
            }
            (true, false) if manager.remove()? => {
                console::complain(format_args!("stopped it, and removed {file}"))
            }
            (true, _) => console::complain("there is no service to remove"),
            (false, true) => {
                let service = self.service().map_err(exit::usage)?;
                console::complain(format_args!("{file} would become:"));
                console::print(manager.definition(&service).trim_end())?;
            }
            (false, false) => {
                manager.install(&self.service().map_err(exit::usage)?)?;
                console::complain(format_args!(
                    "{file} starts `web` now and at login. Next: pi-bridge web pair"
                ));
            }
        }
        Ok(0)
    }

    fn service(&self) -> anyhow::Result<Service> {
        let text = |path: std::path::PathBuf| path.display().to_string();
        let mut words = vec![text(std::env::current_exe()?), "web".into(), "--service".into()];
        words.extend_from_slice(&self.options);
        if let Command::Web(web) = Cli::try_parse_from(&words)?.command {
            web.check()?;
        }
        // An option's path counts from here.
        let folder = std::env::home_dir().filter(|_| self.options.is_empty());
        let folder = text(folder.map_or_else(std::env::current_dir, Ok)?);
        let search_path = std::env::var("PATH").unwrap_or_default();
        let is_plain = |text: &String| !text.contains(char::is_control);
        anyhow::ensure!(
            words.iter().chain([&folder, &search_path]).all(is_plain),
            "an option, this folder or PATH has a line break or another control character"
        );
        Ok(Service { words, folder, search_path })
    }

    fn apply(&self, edit: &agents::Edit) -> anyhow::Result<()> {
        let path = edit.path.display();
        match &edit.text {
            None => console::complain(format_args!("{path} needs no change")),
            Some(text) if self.dry_run => {
                console::complain(format_args!("{path} would become:"));
                console::print(text.trim_end())?;
            }
            Some(_) => {
                edit.write().with_context(|| format!("can't write {path}"))?;
                let done = if self.remove || edit.is_left { "removed from" } else { "added to" };
                console::complain(format_args!("{done} {path}. It takes effect when the agent next starts."));
            }
        }
        if let Some(advice) = &edit.advice {
            console::complain(advice);
        }
        Ok(())
    }
}
