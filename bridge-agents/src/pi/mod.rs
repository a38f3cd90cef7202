//! Pi, which loads our extension and so needs no hook.

mod settings;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, io};

use pi_bridge_core::dirs::agent_dir;
use pi_bridge_launch::Launch;
use pi_bridge_protocol::dialog::Approval;
use pi_bridge_protocol::text::excerpt;
use serde_json::Value;

use crate::{Checkup, Edit, Error, Visit, past};

const VERSION_TIME: Duration = Duration::from_secs(20);
const SETUP: &str = "pi-bridge setup pi";
const INSTALL_PI: &str = "npm install -g @earendil-works/pi-coding-agent";

/// Before this version Pi had another package name, and the extension stands aside.
const OLDEST_PI: [u32; 2] = [0, 74];

/// Its user settings with the extension ahead of the other packages, or without it. Unless it is a
/// dry run, the extension is unpacked.
pub fn set_up(is_wanted: bool, is_dry_run: bool) -> Result<Edit, Error> {
    let file = settings::user_settings()?;
    if !is_wanted {
        return Ok(Edit::new(settings::without_extension(&file)?, file));
    }
    let entry = if is_dry_run { pi_bridge_extension::path() } else { install_extension() };
    let entry = entry
        .map_err(|error| io::Error::other(format!("can't unpack the extension in ~/.pi-bridge: {error}")))?;
    Ok(Edit::new(settings::with_extension(&file, &entry)?, file))
}

/// The file beside it tells the extension which binary to start.
fn install_extension() -> io::Result<PathBuf> {
    let entry = pi_bridge_extension::install()?;
    fs::write(entry.with_file_name("binary"), env::current_exe()?.as_os_str().as_encoded_bytes())?;
    Ok(entry)
}

pub(crate) fn past_calls(visit: Visit<'_>) {
    fn call(block: &Value) -> Option<Approval> {
        match block["name"].as_str()? {
            "bash" => Some(Approval::new("bash").command(block["arguments"]["command"].as_str()?)),
            tool @ ("edit" | "write") => Some(Approval::new(tool).path(block["arguments"]["path"].as_str()?)),
            _ => None,
        }
    }
    if let Some(folder) = agent_dir() {
        past::read(
            &folder.join("sessions"),
            |record| past::blocks(record, "toolCall").filter_map(call).collect(),
            visit,
        );
    }
}

/// Whether Pi is there, and loads the extension. If it `is_optional`, its absence is no problem.
pub async fn check(is_optional: bool) -> Checkup {
    let mut checkup = Checkup::default();
    if is_optional && Launch::new().find_program().is_err() {
        checkup.fact("pi", "not installed, which the other agents don't need");
    } else {
        check_program(&mut checkup).await;
        check_extension(&mut checkup);
    }
    checkup
}

async fn check_program(checkup: &mut Checkup) {
    let Ok(pi) = Launch::new().find_program() else {
        return checkup.problem("pi", "not found on PATH", INSTALL_PI);
    };
    let mut command = tokio::process::Command::new(&pi);
    let asked = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    match tokio::time::timeout(VERSION_TIME, asked).await {
        Ok(Ok(output)) if output.status.success() => {
            let version = excerpt(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), 60);
            let found = format!("{version} at {}", pi.display());
            let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
            if numbers.len() >= 2 && numbers[..] < OLDEST_PI[..] {
                checkup.problem("pi", format!("{found} is too old for the extension"), INSTALL_PI);
            } else {
                checkup.fact("pi", found);
            }
        }
        _ => checkup.problem(
            "pi",
            format!("`{} --version` fails", pi.display()),
            "check that Node is 22.19 or later",
        ),
    }
}

fn check_extension(checkup: &mut Checkup) {
    let sources = match settings::sources() {
        Ok(sources) => sources,
        Err(error) => return checkup.problem("extension", error, "mend that file"),
    };
    let Some(ours) = sources.iter().position(|source| source.is_ours() && !source.is_missing()) else {
        let problem =
            "not installed. `run`, `batch` and `chain` work without that, but any other Pi needs it";
        return checkup.problem("extension", problem, SETUP);
    };
    checkup.is_set_up = true;
    checkup.fact("extension", format!("installed from {}", sources[ours].text));
    for rival in sources[..ours].iter().filter(|source| source.has_other_bridge()) {
        let problem = format!("{} loads the TypeScript bridge first, which turns ours off", rival.text);
        let by_hand =
            "list that among the packages of your user settings instead, and run `pi-bridge setup pi`";
        checkup.problem("extension", problem, if rival.is_movable { SETUP } else { by_hand });
    }
}
