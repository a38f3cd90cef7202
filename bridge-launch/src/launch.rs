use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use pi_bridge_core::Writer;
use pi_bridge_core::{BridgeEnv, build_ui_bridge_env};
use pi_bridge_root::{Grant, Root};
use tokio::process::Command;

use crate::process::{Mark, Tree, resolve};
use crate::run::Strictness;
use crate::{Run, session, trust};

/// Tells the extension whose death should end its Pi.
const LAUNCHER_PID: &str = "PI_BRIDGE_LAUNCHER_PID";

/// Tells the extension to leave `ctx.ui` headless. Descendants inherit it.
const NO_FORWARD: &str = "PI_BRIDGE_NO_FORWARD";

/// Tells the extension to ask before tool calls. Descendants inherit it.
const GATE: &str = "PI_BRIDGE_GATE";

/// Nobody could close an editor. With these, git goes on with the text that it has, or says that there is none.
const NO_EDITORS: [(&str, &str); 2] = [("GIT_EDITOR", ":"), ("GIT_SEQUENCE_EDITOR", ":")];

/// How an extension that is no path starts.
const SOURCES: [&str; 9] = ["npm:", "git:", "github:", "http:", "https:", "ssh:", "builtin:", "file:", "~"];

/// Why Pi could not be started. None of these is a failure of Pi's.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LaunchError {
    /// The program is missing, or won't start.
    #[error("can't start Pi ({}: {cause}){}", program.display(), advice(cause))]
    #[non_exhaustive]
    Program {
        /// The name or path that was tried.
        program: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The working directory is missing.
    #[error("the working directory {} is not a directory", .0.display())]
    Cwd(PathBuf),
    /// The bridge's extension could not be written to disk.
    #[error("can't unpack the bridge's extension for Pi: {0}")]
    Extension(io::Error),
    /// The prompt has no text, which Pi would take as nothing to do.
    #[error("the prompt is empty")]
    EmptyPrompt,
    /// Pi would ignore the working directory, or one of its arguments about sessions.
    #[error("{0}")]
    Session(String),
    /// Pi would skip this project's extensions, any permission gate included, and nobody has said that it should.
    #[error(
        "{} has Pi extensions of its own, and nobody has said whether to trust them. Add --approve to run \
         them with your rights, or --no-approve to work without them and any permission gate among them",
        .0.display()
    )]
    Undecided(PathBuf),
}

impl LaunchError {
    /// Whether it may pass once other runs have ended.
    pub(crate) fn is_shortage(&self) -> bool {
        matches!(self, Self::Program { cause, .. } | Self::Extension(cause) if is_shortage(cause))
    }
}

fn is_shortage(error: &io::Error) -> bool {
    #[cfg(unix)]
    if let Some(rustix::io::Errno::MFILE | rustix::io::Errno::NFILE) = rustix::io::Errno::from_io_error(error)
    {
        return true;
    }
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::OutOfMemory)
}

/// As Pi spells a folder in what it saves.
fn real_path(folder: &Path) -> PathBuf {
    dunce::canonicalize(folder).unwrap_or_else(|_| folder.into())
}

fn advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::NotFound => "; install it with `npm install -g @earendil-works/pi-coding-agent`",
        _ if is_shortage(cause) => "; this machine has run short, so see `ulimit -a`",
        _ => "",
    }
}

/// They may hold API keys, so `Debug` shows their names only.
#[derive(Clone, Default)]
struct Variables(Vec<(OsString, OsString)>);

impl std::fmt::Debug for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}

/// How to run `pi --mode json -p`. One launch can start any number of runs.
///
/// Relative paths count from this process's directory, not from [`Self::cwd`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Launch {
    program: Option<PathBuf>,
    pub(crate) agent: Option<String>,
    model: Option<String>,
    pub(crate) tools: Option<String>,
    thinking: Option<String>,
    extensions: Vec<PathBuf>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) session: Option<PathBuf>,
    attachments: Vec<PathBuf>,
    pub(crate) args: Vec<OsString>,
    /// What has been decided about projects for these runs alone.
    trusted: BTreeMap<PathBuf, bool>,
    env: Variables,
    is_headless: bool,
    is_gated: bool,
    pub(crate) timeout: Option<Duration>,
    pub(crate) work_timeout: Option<Duration>,
    pub(crate) strictness: Strictness,
    pub(crate) events: Option<Writer<Vec<u8>>>,
}

impl Launch {
    /// Pi from `PATH`, with its own defaults and no session file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs this program instead of `pi`.
    pub fn program(self, program: impl Into<PathBuf>) -> Self {
        Self { program: Some(program.into()), ..self }
    }

    /// The name that its dialogs appear under. The default is `pi`.
    pub fn agent(self, name: impl Into<String>) -> Self {
        Self { agent: Some(name.into()), ..self }
    }

    /// Pi's `--model`.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Pi's `--tools`: names, separated by commas. An empty list allows no tool.
    pub fn tools(self, tools: impl Into<String>) -> Self {
        Self { tools: Some(tools.into()), ..self }
    }

    /// Pi's `--thinking`.
    pub fn thinking(self, level: impl Into<String>) -> Self {
        Self { thinking: Some(level.into()), ..self }
    }

    /// Loads one more extension.
    pub fn extension(mut self, path: impl Into<PathBuf>) -> Self {
        self.extensions.push(path.into());
        self
    }

    /// Pi's working directory.
    pub fn cwd(self, dir: impl Into<PathBuf>) -> Self {
        Self { cwd: Some(dir.into()), ..self }
    }

    /// Keeps the conversation in this file, and goes on from what it holds.
    pub fn session(self, file: impl Into<PathBuf>) -> Self {
        Self { session: Some(file.into()), ..self }
    }

    /// Gives the model this file, text or image, with the prompt.
    pub fn attach(mut self, file: impl Into<PathBuf>) -> Self {
        self.attachments.push(file.into());
        self
    }

    /// Further arguments for Pi, such as `--approve`.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Decides whether Pi loads the extensions and settings of the project in `folder`. Nothing is saved.
    pub fn trust(mut self, folder: impl AsRef<Path>, is_trusted: bool) -> Self {
        self.trusted.insert(real_path(folder.as_ref()), is_trusted);
        self
    }

    /// The folder that Pi would work in, if it has extensions whose trust is undecided. No run starts there.
    pub fn undecided_project(&self) -> Option<PathBuf> {
        Some(self.project()).filter(|it| trust::has_extensions(it, &self.args) && self.is_trusted().is_none())
    }

    fn project(&self) -> PathBuf {
        let stored = self.session.as_deref().and_then(session::folder_of).map(PathBuf::from);
        real_path(stored.as_deref().or(self.cwd.as_deref()).unwrap_or(Path::new(".")))
    }

    pub(crate) fn is_trusted(&self) -> Option<bool> {
        let project = self.project();
        let own_dir = self.env.0.iter().rfind(|(name, _)| name == "PI_CODING_AGENT_DIR");
        let agent_dir = own_dir.map(|(_, dir)| dir.into()).or_else(pi_bridge_core::dirs::agent_dir);
        trust::of_arguments(&self.args)
            .or_else(|| self.trusted.get(&project).copied())
            .or_else(|| trust::saved(&agent_dir?, &project))
    }

    /// Sets a variable for Pi.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.0.push((name.into(), value.into()));
        self
    }

    /// With `false`, `ctx.ui` stays headless, so that extensions keep their defaults for CI.
    pub fn forward(self, forward: bool) -> Self {
        Self { is_headless: !forward, ..self }
    }

    /// Turns every tool call but Pi's read-only built-ins into an approval, in this Pi and each one
    /// below it that loads the extension. A Pi that can't load the gate fails.
    pub fn gate(self, is_gated: bool) -> Self {
        Self { is_gated, ..self }
    }

    /// Ends Pi after this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Like [`Self::timeout`], but under a root its clock stops while any request of Pi's waits.
    pub fn work_timeout(self, timeout: Duration) -> Self {
        Self { work_timeout: Some(timeout), ..self }
    }

    /// Counts a failed tool as a failed run.
    pub fn fail_on_tool_error(mut self, fail: bool) -> Self {
        self.strictness.tool_errors = fail;
        self
    }

    /// Counts a dialog that got no decision as a failed run. It needs [`Self::spawn_under`].
    pub fn fail_on_unanswered(mut self, fail: bool) -> Self {
        self.strictness.unanswered = fail;
        self
    }

    /// Copies Pi's raw output to `sink`, whose errors are its own to report. It is written on a
    /// thread of its own: while it stalls Pi waits, and the timeouts still hold.
    pub fn copy_events(self, mut sink: impl Write + Send + 'static) -> Self {
        let writer = Writer::spawn(move |chunks: Vec<Vec<u8>>| {
            for chunk in chunks {
                _ = sink.write_all(&chunk).and_then(|()| sink.flush());
            }
        });
        Self { events: Some(writer), ..self }
    }

    /// The program that would run, so that a missing Pi can be reported before any work starts.
    pub fn find_program(&self) -> Result<PathBuf, LaunchError> {
        let program = self.program.clone().unwrap_or_else(|| "pi".into());
        resolve(&program).map_err(|cause| LaunchError::Program { program, cause })
    }

    /// Finds what would stop every run, before any work starts.
    pub fn check(&self) -> Result<(), LaunchError> {
        self.command().map(drop)
    }

    /// The argument for Pi, such as `--continue`, that would give every run the same conversation.
    pub fn shared_conversation(&self) -> Option<&'static str> {
        self.session.as_ref().map(|_| "--session").or_else(|| session::picked_by(&self.args))
    }

    /// Starts Pi on the bridge that this process inherited, if any. It needs a Tokio runtime.
    pub fn spawn(&self, prompt: impl Into<String>) -> Result<Run, LaunchError> {
        self.start(prompt.into(), build_ui_bridge_env(self.agent_name()), None)
    }

    /// Starts Pi under `root`, with a token of its own. Its summary then lists its dialogs.
    pub fn spawn_under(&self, root: &Root, prompt: impl Into<String>) -> Result<Run, LaunchError> {
        let grant = root.grant(self.agent_name());
        self.start(prompt.into(), grant.env(), Some(grant))
    }

    pub(crate) fn agent_name(&self) -> &str {
        self.agent.as_deref().unwrap_or("pi")
    }

    fn start(&self, prompt: String, bridge: BridgeEnv, grant: Option<Grant>) -> Result<Run, LaunchError> {
        if prompt.trim().is_empty() {
            return Err(LaunchError::EmptyPrompt);
        }
        if let Some(folder) = self.undecided_project() {
            return Err(LaunchError::Undecided(folder));
        }
        let (mut command, mark) = (self.command()?, Mark::new());
        let program = command.as_std().get_program().into();
        command.envs(NO_EDITORS).envs([mark.variable()]).envs(self.env.0.iter().cloned()).envs(bridge);
        command.env(LAUNCHER_PID, std::process::id().to_string());
        command.env(NO_FORWARD, if self.is_headless { "1" } else { "" });
        command.envs(self.is_gated.then_some((GATE, "1")));
        // The prompt goes on stdin. As an argument it could be too long, or read as a flag or a file.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let run = refuse_line_breaks(command.as_std())
            .and_then(|()| Tree::spawn(command))
            .and_then(|tree| Run::new(tree, mark, prompt, grant, self));
        run.map_err(|cause| LaunchError::Program { program, cause })
    }

    fn command(&self) -> Result<Command, LaunchError> {
        let mut command = Command::new(self.find_program()?);
        if let Some(cwd) = &self.cwd {
            if !cwd.is_dir() {
                return Err(LaunchError::Cwd(cwd.clone()));
            }
            command.current_dir(cwd);
        }
        command.args(self.arguments()?);
        Ok(command)
    }

    fn arguments(&self) -> Result<Vec<OsString>, LaunchError> {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let mut args: Vec<OsString> = ["--mode", "json", "-p"].map(Into::into).into();
        let session = self.session.as_deref().map(absolute);
        args.extend(session::arguments(session.as_deref(), self.cwd.as_deref(), &self.args)?);
        for (flag, value) in
            [("--model", &self.model), ("--tools", &self.tools), ("--thinking", &self.thinking)]
        {
            match value.as_deref() {
                Some("") if flag == "--tools" => args.push("--no-tools".into()),
                Some(value) => args.extend([flag.into(), value.into()]),
                None => {}
            }
        }
        args.extend(["-e".into(), pi_bridge_extension::unpack().map_err(LaunchError::Extension)?.into()]);
        for extension in &self.extensions {
            // A relative path that is missing here would load the project's file of that name.
            let is_source = !extension.exists()
                && SOURCES.iter().any(|start| extension.to_string_lossy().starts_with(start));
            args.extend(["-e".into(), if is_source { extension.into() } else { absolute(extension).into() }]);
        }
        for file in &self.attachments {
            args.push(["@".as_ref(), absolute(file).as_os_str()].into_iter().collect());
        }
        args.extend(self.trusted.get(&self.project()).map(|&is_trusted| trust::argument(is_trusted).into()));
        args.extend(self.args.iter().cloned());
        // Pi refuses a flag that no extension has registered, so it can't run without the gate.
        if self.is_gated {
            args.insert(0, "--bridge-gate".into());
        }
        Ok(args)
    }
}

/// On Windows, npm installs Pi as a batch file, and `cmd` would take the rest of such an argument for a command.
fn refuse_line_breaks(command: &std::process::Command) -> std::io::Result<()> {
    let ending = std::path::Path::new(command.get_program()).extension().unwrap_or_default();
    let is_batch_file = cfg!(windows) && ["cmd", "bat"].iter().any(|it| ending.eq_ignore_ascii_case(it));
    if is_batch_file && command.get_args().any(|word| word.to_string_lossy().contains(['\n', '\r'])) {
        let advice = "a batch file takes no argument with a line break. Put that text in a file and give its path, \
            as --system-prompt and --append-system-prompt allow, or make it part of the prompt";
        return Err(std::io::Error::new(std::io::ErrorKind::InvalidInput, advice));
    }
    Ok(())
}
