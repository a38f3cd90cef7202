use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::ValueEnum;
use clap::builder::NonEmptyStringValueParser;
use pi_bridge_root::Payload;

use crate::hosts;
use crate::{console, exit};

/// Print the variables that put a process on the bridge under a name
///
/// Inside a bridge they lead to the same root. Outside one they lead to your running `host`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  (eval \"$(pi-bridge env --agent tester)\"; ./run-tests.sh)
  pi-bridge env --agent tester --format fish | source
  pi-bridge env --agent tester --format powershell | Invoke-Expression")]
pub(super) struct Env {
    /// The name that its questions appear under
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    agent: String,

    /// Which host, when several run
    #[arg(long, value_name = "ID")]
    host: Option<String>,

    /// The shell that will read the output
    #[arg(long, value_enum, ignore_case = true, default_value = "sh")]
    format: Format,
}

impl Env {
    pub(super) fn run(self) -> exit::Result {
        let bridge = hosts::bridge(self.host.as_deref(), true)?;
        console::print(self.format.render(bridge.child_env(&self.agent)))?;
        Ok(0)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    Sh,
    Fish,
    Powershell,
    Json,
}

impl Default for Format {
    fn default() -> Self {
        if cfg!(windows) { Self::Powershell } else { Self::Sh }
    }
}

impl Format {
    pub(super) fn render(self, env: impl IntoIterator<Item = (&'static str, OsString)>) -> String {
        let vars = env.into_iter().map(|(name, value)| (name, value.to_string_lossy().into_owned()));
        let line: fn((&str, String)) -> String = match self {
            Self::Json => return Payload::of(&vars.collect::<BTreeMap<_, _>>()).to_string(),
            Self::Sh => |(name, value)| match shlex::try_quote(&value).unwrap_or_default() {
                // Quotes that a shell doesn't need still tell other readers where the value is.
                Cow::Borrowed(plain) if plain == value => format!("export {name}='{plain}'"),
                quoted => format!("export {name}={quoted}"),
            },
            Self::Fish => |(name, value)| {
                format!("set -gx {name} '{}'", value.replace('\\', r"\\").replace('\'', r"\'"))
            },
            Self::Powershell => {
                |(name, value)| format!("$env:{name} = {}", pi_bridge_agents::powershell_string(&value))
            }
        };
        vars.map(line).collect::<Vec<_>>().join("\n")
    }
}
