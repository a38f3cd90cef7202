//! One hermetic environment, and the ways that tests reach into it.

pub(crate) mod peer;
pub(crate) mod process;
#[cfg(unix)]
pub(crate) mod pty;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs};

use pi_bridge_core::var;
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use self::peer::Peer;
use self::process::{Launch, Process};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_pi-bridge");

/// How long anything may take before the test fails rather than hang. It measures no speed.
pub(crate) static PATIENCE: LazyLock<Duration> = LazyLock::new(|| {
    Duration::from_secs(env::var("TEST_PATIENCE").map_or(120, |seconds| seconds.parse().unwrap()))
});

/// Waits for something that another process does.
#[track_caller]
pub(crate) fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < *PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(async { tokio::time::timeout(*PATIENCE, future).await }).expect("gave up waiting")
}

pub(crate) fn repo(path: &str) -> PathBuf {
    // Under Wine that folder has no drive.
    std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

pub(crate) fn example(name: &str) -> String {
    let path =
        Path::new(BINARY).with_file_name("examples").join(format!("{name}{}", env::consts::EXE_SUFFIX));
    assert!(path.exists(), "{} is missing; run `cargo build --examples`", path.display());
    path.to_str().unwrap().to_owned()
}

pub(crate) fn helper() -> String {
    example("helper")
}

/// A `--handler` that gives `content_type` to the helper, which replies with the request.
pub(crate) fn handler(content_type: &str) -> String {
    format!("--handler={content_type}='{}' handle", helper())
}

/// A scratch home, which is the working directory too.
pub(crate) struct World {
    dir: TempDir,
}

impl World {
    pub(crate) fn new() -> Self {
        // Short, so that sockets fit under it.
        let dir =
            if cfg!(unix) { TempDir::new_in(fs::canonicalize("/tmp").unwrap()) } else { TempDir::new() };
        Self { dir: dir.unwrap() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// A place for a socket or pipe.
    pub(crate) fn endpoint(&self) -> PathBuf {
        if cfg!(unix) {
            self.path("socket")
        } else {
            Path::new(r"\\.\pipe\").join(self.dir.path().file_name().unwrap())
        }
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// The whole lines of a file, which may not be there yet.
    pub(crate) fn lines(&self, name: &str) -> Vec<String> {
        let text = String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned();
        text.split_inclusive('\n').filter_map(|line| Some(line.strip_suffix('\n')?.to_owned())).collect()
    }

    pub(crate) fn json_lines(&self, name: &str) -> Vec<Value> {
        self.lines(name).iter().map(|line| line.parse().unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn await_lines(&self, name: &str, count: usize) -> Vec<String> {
        until(name, || Some(self.lines(name)).filter(|lines| lines.len() >= count))
    }

    /// The id of the process that ran the helper's `mark` on this file.
    #[track_caller]
    pub(crate) fn await_mark(&self, name: &str) -> u32 {
        self.await_lines(name, 1)[0].parse().unwrap()
    }

    /// Any program, with nothing of the user's environment but the means to start programs.
    pub(crate) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let is_kept = |name: &str| {
            name == "PATH"
                || (cfg!(windows)
                    && !["PI_", "CLAUDE", "CODEX", "AI_AGENT"].iter().any(|it| name.starts_with(it)))
        };
        command.env_clear().envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)));
        command.envs(["HOME", "USERPROFILE", "TMPDIR"].map(|name| (name, self.dir.path())));
        command.env("PI_CODING_AGENT_DIR", self.path(".pi/agent")).env("PI_OFFLINE", "1");
        command.current_dir(self.dir.path());
        // In the background, so that `--ui auto` never takes the developer's terminal.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
    }

    /// What git prints in `folder`.
    #[track_caller]
    pub(crate) fn git(&self, folder: &str, args: &str) -> String {
        self.program("git").args(["-C", folder]).args(args.split(' ')).run().exits(0).stdout.trim_end().into()
    }

    /// Makes `folder` a repository, with one commit of what it holds and a file `notes`.
    pub(crate) fn repository(&self, folder: &str) {
        self.write(&format!("{folder}/notes"), "start\n");
        for args in [
            "init -b main",
            "config user.name Test",
            "config user.email t@example.com",
            "add .",
            "commit -m start",
        ] {
            self.git(folder, args);
        }
    }

    pub(crate) fn cli(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(args);
        command
    }

    /// A launcher command whose Pi is the fake. On Windows that is behind a shim, as npm's is.
    pub(crate) fn with_fake_pi(&self, args: &[&str]) -> Command {
        #[cfg(windows)]
        self.write("pi.cmd", format!("@\"{}\" %*\r\n", helper()));
        let pi = if cfg!(windows) { self.path("pi").display().to_string() } else { helper() };
        self.cli(&[&args[..1], &["--pi", &pi], &args[1..]].concat())
    }

    /// Starts `pi-bridge host` with no command.
    pub(crate) fn host(&self, args: &[&str]) -> Host<'_> {
        self.host_from(self.cli(&["host"]).args(args))
    }

    pub(crate) fn host_from(&self, command: &mut Command) -> Host<'_> {
        let process = command.start();
        let printed = process.await_stdout(var::AGENT_PATH);
        let mut values = printed.lines().map(|line| line.split('\'').nth(1).unwrap().to_owned());
        Host { world: self, endpoint: values.next().unwrap(), token: values.next().unwrap(), process }
    }

    pub(crate) fn agents(&self) -> Vec<Value> {
        serde_json::from_value(self.cli(&["ps", "--json"]).run().exits(0).json()).unwrap()
    }

    /// Waits for an agent that has each of these fields, or a text that holds it. Returns its id.
    #[track_caller]
    pub(crate) fn await_agent(&self, fields: &Value) -> String {
        let fits = |have: &Value, want: &Value| {
            have == want || have.as_str().zip(want.as_str()).is_some_and(|(have, want)| have.contains(want))
        };
        until(&format!("the agent {fields}"), || {
            let agents = self.agents();
            let found = agents
                .iter()
                .find(|it| fields.as_object().unwrap().iter().all(|(key, want)| fits(&it[key], want)));
            found.map(|it| it["id"].as_str().unwrap().to_owned())
        })
    }

    pub(crate) fn pending(&self) -> Vec<Value> {
        serde_json::from_value(self.cli(&["pending", "--json"]).run().exits(0).json()).unwrap()
    }

    #[track_caller]
    pub(crate) fn await_pending(&self, count: usize) -> Vec<Value> {
        until(&format!("{count} pending"), || Some(self.pending()).filter(|pending| pending.len() == count))
    }

    #[track_caller]
    pub(crate) fn answer(&self, pending: &Value, args: &[&str]) -> process::Done {
        self.cli(&["answer", pending["id"].as_str().unwrap()]).args(args).run()
    }

    /// The record of the only running host.
    pub(crate) fn host_record(&self) -> PathBuf {
        let mut records = fs::read_dir(self.path(".pi-bridge/hosts")).unwrap();
        let record = records.next().unwrap().unwrap().path();
        assert!(records.next().is_none());
        record
    }
}

pub(crate) struct Host<'a> {
    world: &'a World,
    pub(crate) process: Process,
    pub(crate) endpoint: String,
    pub(crate) token: String,
}

impl Host<'_> {
    pub(crate) fn vars(&self) -> [(&str, &str); 2] {
        [(var::SOCKET, &self.endpoint), (var::TOKEN, &self.token)]
    }

    /// A `pi-bridge` command inside this host's bridge.
    pub(crate) fn cli(&self, args: &[&str]) -> Command {
        let mut command = self.world.cli(args);
        command.envs(self.vars());
        command
    }

    pub(crate) fn asker(&self) -> Peer {
        Peer::admitted(&self.endpoint, &self.token)
    }

    pub(crate) fn answering_token(&self) -> String {
        let record: Value = serde_json::from_slice(&fs::read(self.world.host_record()).unwrap()).unwrap();
        record["answeringToken"].as_str().unwrap().to_owned()
    }

    pub(crate) fn answerer(&self) -> Peer {
        Peer::admitted(&self.endpoint, &self.answering_token())
    }
}
