//! `web` as a service that starts at login: what each system's own manager is given.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, ensure};
use pi_bridge_core::dirs::state_dir;
use pi_bridge_core::files::Draft;
use pi_bridge_protocol::text::visible_lines;

const NAME: &str = "pi-bridge-web";

/// What is to run.
pub(crate) struct Service {
    /// The program, and then its arguments.
    pub(crate) words: Vec<String>,
    pub(crate) folder: String,
    /// A manager's own `PATH` would have neither a notify command nor Node.
    pub(crate) search_path: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Manager {
    Systemd,
    Launchd,
    TaskScheduler,
}

impl Manager {
    pub(crate) const OWN: Self = match () {
        () if cfg!(windows) => Self::TaskScheduler,
        () if cfg!(target_os = "macos") => Self::Launchd,
        () => Self::Systemd,
    };

    pub(crate) fn file(self) -> anyhow::Result<PathBuf> {
        let home = env::home_dir().context("there is no home folder")?;
        Ok(match self {
            Self::Systemd => {
                let chosen = env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
                let config = chosen.map_or_else(|| home.join(".config"), PathBuf::from);
                config.join(format!("systemd/user/{NAME}.service"))
            }
            Self::Launchd => home.join(format!("Library/LaunchAgents/{NAME}.plist")),
            Self::TaskScheduler => state_dir()?.join(format!("{NAME}.xml")),
        })
    }

    pub(crate) fn definition(self, service: &Service) -> String {
        match self {
            Self::Systemd => unit(service),
            Self::Launchd => property_list(service),
            Self::TaskScheduler => task(service),
        }
    }

    /// Also starts it, in place of one that runs.
    pub(crate) fn install(self, service: &Service) -> anyhow::Result<()> {
        let (file, text) = (self.file()?, self.definition(service));
        if file.exists() {
            _ = self.stop(&file);
        }
        let bytes = match self {
            Self::TaskScheduler => {
                "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
            }
            _ => text.into_bytes(),
        };
        let written =
            fs::create_dir_all(file.with_file_name("")).and_then(|()| Draft::new(&file, bytes)?.replace());
        written.with_context(|| format!("can't write {}", file.display()))?;
        let path = file.to_string_lossy();
        let started = match self {
            Self::Systemd => run("systemctl", &["--user", "daemon-reload"])
                .and_then(|()| run("systemctl", &["--user", "enable", "--now", NAME])),
            Self::Launchd => run("launchctl", &["load", "-w", &path]),
            Self::TaskScheduler => run("schtasks", &["/Create", "/F", "/TN", NAME, "/XML", &path])
                .and_then(|()| run("schtasks", &["/Run", "/TN", NAME])),
        };
        started.with_context(|| format!("{path} is written, but the service was not started"))
    }

    /// False if there was none. Its file goes even if the manager can't be reached.
    pub(crate) fn remove(self) -> anyhow::Result<bool> {
        let file = self.file()?;
        if !file.exists() {
            return Ok(false);
        }
        let stopped = self.stop(&file);
        fs::remove_file(&file).with_context(|| format!("can't remove {}", file.display()))?;
        stopped.map(|()| true).context("its file is removed, but the service may still be running")
    }

    fn stop(self, file: &Path) -> anyhow::Result<()> {
        match self {
            Self::Systemd => run("systemctl", &["--user", "disable", "--now", NAME]),
            Self::Launchd => run("launchctl", &["unload", &file.to_string_lossy()]),
            Self::TaskScheduler => {
                _ = run("schtasks", &["/End", "/TN", NAME]);
                run("schtasks", &["/Delete", "/F", "/TN", NAME])
            }
        }
    }
}

fn run(program: &str, arguments: &[&str]) -> anyhow::Result<()> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("can't run {program}"))?;
    let said = visible_lines(String::from_utf8_lossy(&output.stderr).trim());
    ensure!(output.status.success(), "{program} failed: {said}");
    Ok(())
}

fn unit(Service { words, folder, search_path }: &Service) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
    // Variables are expanded in the arguments only.
    let word =
        |(at, word): (usize, &String)| quoted(&if at == 0 { word.clone() } else { word.replace('$', "$$") });
    let command = words.iter().enumerate().map(word).collect::<Vec<_>>().join(" ");
    let path = quoted(&format!("PATH={search_path}"));
    format!(
        "[Unit]\nDescription=The pi-bridge inbox in a browser\n\n\
         [Service]\nExecStart={command}\nWorkingDirectory={folder}\nEnvironment={path}\nRestart=on-failure\nRestartSec=5\n\n\
         [Install]\nWantedBy=default.target\n"
    )
    .replace('%', "%%")
}

fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

fn property_list(service: &Service) -> String {
    let words: String = service.words.iter().map(|word| element("string", word)).collect();
    let [folder, path] = [&service.folder, &service.search_path].map(|text| element("string", text));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n\
         <key>Label</key><string>{NAME}</string>\n<key>ProgramArguments</key><array>{words}</array>\n\
         <key>WorkingDirectory</key>{folder}\n<key>EnvironmentVariables</key><dict><key>PATH</key>{path}</dict>\n\
         <key>RunAtLoad</key><true/>\n<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>\n\
         </dict></plist>\n"
    )
}

/// A task has the user's own `PATH`. By default it would stop on a battery, and after three days.
fn task(service: &Service) -> String {
    let arguments: Vec<_> = service.words[1..].iter().map(|word| windows_word(word)).collect();
    let user = ["USERDOMAIN", "USERNAME"].map(|name| env::var(name).unwrap_or_default()).join("\\");
    let action = [
        ("Command", &service.words[0]),
        ("Arguments", &arguments.join(" ")),
        ("WorkingDirectory", &service.folder),
    ];
    format!(
        "<Task version=\"1.2\" xmlns=\"http://schemas.microsoft.com/windows/2004/02/mit/task\">\n\
         <Triggers><LogonTrigger>{}</LogonTrigger></Triggers>\n\
         <Settings><DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>\
         <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries><ExecutionTimeLimit>PT0S</ExecutionTimeLimit></Settings>\n\
         <Actions><Exec>{}</Exec></Actions>\n</Task>\n",
        element("UserId", &user),
        action.map(|(name, text)| element(name, text)).concat()
    )
}

/// Backslashes count double where a quote follows them.
fn windows_word(word: &str) -> String {
    let doubled = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
    format!("\"{}\"", word.split('"').map(doubled).collect::<Vec<_>>().join("\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_manager_gets_an_argument_as_one_word() {
        let words = ["/a b/pi-bridge", r#"say "5% <$X>" \"#].map(String::from).into();
        let service = Service { words, folder: "/home".into(), search_path: "/bin".into() };
        for (manager, wanted) in [
            (Manager::Systemd, r#"ExecStart="/a b/pi-bridge" "say \"5%% <$$X>\" \\""#),
            (Manager::Launchd, r#"<string>say "5% &lt;$X&gt;" \</string>"#),
            (Manager::TaskScheduler, r#"<Arguments>"say \"5% &lt;$X&gt;\" \\"</Arguments>"#),
        ] {
            assert!(manager.definition(&service).contains(wanted), "{}", manager.definition(&service));
        }
    }
}
