//! A root as the command line describes it: rules, handlers, and a way to reach the person.

mod announce;
pub(crate) mod hosted;
mod presenter;
mod program;
pub(crate) mod sidecar;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::ValueEnum;
use pi_bridge_child::Client;
use pi_bridge_policy::SavedRules;
use pi_bridge_protocol::dialog::{Dialog, Notify};
use pi_bridge_root::{Bridge, Builder, Hold, HostKind, Root, StartError, Takes, screen};
use tokio::task::{JoinHandle, JoinSet};

pub(crate) use self::announce::{PROGRAMS_AT_ONCE, Pending, notification_line, notify};
use self::program::HandlerSpec;
pub(crate) use self::program::Program;
use crate::console::Console;
use crate::history::History;
use crate::platform::{self, Signals};
use crate::terminal::{Relay, Terminal};
use crate::{askpass, durations, exit};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Root options")]
pub(crate) struct RootOptions {
    /// Where questions go when no rule or handler answers
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    ui: Ui,

    /// Answer TYPE with a program: the request's JSON on stdin, the reply's payload on stdout
    #[arg(long = "handler", value_name = "TYPE=COMMAND")]
    handlers: Vec<HandlerSpec>,

    /// Answer by the rules in this TOML file
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,

    /// Append a JSON line for each request as it ends
    #[arg(long, value_name = "FILE")]
    pub(crate) log: Option<PathBuf>,

    /// Run this program, with the request's JSON on stdin, when a request starts to wait for you
    #[arg(long, value_name = "COMMAND")]
    notify_command: Option<Program>,

    /// Time out any request that has waited this long, so that the work goes on; 0s is no limit
    #[arg(long, value_name = "DURATION", value_parser = durations::parse)]
    answer_timeout: Option<Duration>,

    /// Bring the prompts of git, ssh and `sudo -A` to you; the agent that asks can read what you type
    #[arg(long)]
    askpass: bool,

    /// Listen on this socket or pipe
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Ui {
    /// The root above if there is one, else the terminal if we are in its foreground, else none
    #[default]
    Auto,
    /// Dialogs on this terminal
    Terminal,
    /// Held for `pi-bridge attach` or `pi-bridge answer`
    Inbox,
    /// Refused at once
    None,
}

/// Where questions go, once `auto` is settled.
enum Destination {
    Parent(Bridge),
    Terminal(std::fs::File),
    Inbox,
    Nowhere,
}

impl RootOptions {
    pub(crate) fn inbox(rules: Option<PathBuf>, log: Option<PathBuf>) -> Self {
        Self { ui: Ui::Inbox, rules, log, ..Self::default() }
    }

    /// A root with these rules, handlers, log and socket, that holds nothing yet; and its history.
    pub(crate) fn builder(&self, console: &Console) -> (Builder, History) {
        platform::keep_large_buffers();
        let warnings = console.clone();
        let mut builder = Root::builder().users_rules().on_warning(move |warning| warnings.warn(warning));
        for HandlerSpec { content_type, program } in &self.handlers {
            builder = builder.handle(content_type, program.clone().into_handler(console.clone()));
        }
        if let Some(path) = &self.rules {
            builder = builder.rules_file(path);
        }
        if let Ok(saved) = SavedRules::of_user() {
            builder = builder.saved_rules(saved);
        }
        if let Some(path) = &self.log {
            builder = builder.log(path);
        }
        if let Some(longest) = self.answer_timeout.filter(|longest| !longest.is_zero()) {
            builder = builder.answer_timeout(longest);
        }
        if let Some(path) = &self.socket {
            builder = builder.socket(path);
        }
        let warnings = console.clone();
        let history = History::new(move |warning| warnings.warn(warning));
        let keeper = history.clone();
        (builder.history(move |note| keeper.add(note)), history)
    }

    /// What the root's children need besides the bridge's own variables.
    pub(crate) fn variables(&self) -> exit::Result<Vec<(&'static str, OsString)>> {
        if self.askpass { askpass::variables().map_err(exit::usage) } else { Ok(Vec::new()) }
    }

    /// Runs any `--notify-command` for each request that starts to wait.
    pub(crate) fn spawn_notifier(
        &self,
        root: &Root,
        host_id: Option<String>,
        console: &Console,
        tasks: &mut JoinSet<()>,
    ) {
        if let Some(program) = self.notify_command.clone() {
            tasks.spawn(announce::by_program(
                root.answerer("notify", Takes::Held),
                program,
                host_id,
                console.clone(),
            ));
        }
    }

    fn destination(&self, above: Option<&Bridge>) -> anyhow::Result<Destination> {
        Ok(match self.ui {
            Ui::Terminal => Destination::Terminal(
                platform::open_terminal()
                    .context("--ui terminal needs a terminal; try --ui inbox. Opening it failed")?,
            ),
            Ui::Inbox => Destination::Inbox,
            Ui::None => Destination::Nowhere,
            Ui::Auto => {
                if let Some(parent) = above {
                    return Ok(Destination::Parent(parent.clone()));
                }
                let terminal = platform::open_terminal().ok().filter(platform::is_foreground);
                terminal.map_or(Destination::Nowhere, Destination::Terminal)
            }
        })
    }
}

/// The requests that a terminal can show.
fn terminal_types() -> impl Iterator<Item = String> {
    Dialog::CONTENT_TYPES.iter().chain([&screen::CONTENT_TYPE]).map(ToString::to_string)
}

fn not_started(error: StartError) -> exit::Exit {
    if matches!(error, StartError::Rules(_)) { exit::usage(error) } else { error.into() }
}

pub(crate) struct RunningRoot {
    pub(crate) inner: Root,
    pub(crate) console: Console,
    /// Whether anything at all could answer: a rule, a handler, a person or the root above.
    pub(crate) can_answer: bool,
    /// For a command that reads the terminal that the presenter has.
    relay: Relay,
    presenter: Option<JoinHandle<()>>,
    helpers: JoinSet<()>,
    history: History,
}

impl RunningRoot {
    /// A signal ends the wait for a log that is a pipe with no reader, say.
    pub(crate) async fn open(
        options: &RootOptions,
        kind: HostKind,
        signals: &mut Signals,
    ) -> exit::Result<Self> {
        let start = Self::start(options, kind, signals.interrupter());
        signals.unless_ended(start).await?
    }

    async fn start(
        options: &RootOptions,
        kind: HostKind,
        interrupt: impl Fn() + Send + 'static,
    ) -> exit::Result<Self> {
        let mut above = Bridge::from_env();
        let complaint = Client::new(above.clone()).connect().await.err();
        above.take_if(|_| complaint.is_some());
        let destination = options.destination(above.as_ref())?;
        let console = Console::new(if let Destination::Terminal(tty) = &destination {
            Some(tty.try_clone()?)
        } else {
            None
        });
        if let Some(error) = complaint {
            console.warn(format_args!("not passing questions up: {error}"));
        }
        let (mut builder, history) = options.builder(&console);
        if let Some(above) = above {
            builder = builder.below(above);
        }
        let builder = match &destination {
            Destination::Parent(parent) => builder.pass_up(parent.clone()),
            Destination::Terminal(_) => builder.hold(Hold::Types(terminal_types().collect())),
            Destination::Inbox => builder.hold(Hold::Everything),
            Destination::Nowhere => builder,
        };
        let mut root = builder.start().await.map_err(not_started)?;
        let host_id = match (root.publish(kind), &destination) {
            (Ok(id), _) => Some(id.to_owned()),
            (Err(error), Destination::Inbox) => {
                root.shutdown().await;
                return Err(
                    anyhow!("nobody could find this inbox: can't write in ~/.pi-bridge: {error}").into()
                );
            }
            // A home that can't be written costs only answering from another terminal.
            (Err(_), _) => None,
        };

        if let Some(id) = &host_id {
            history.set_host(id);
        }
        let mut helpers = JoinSet::new();
        options.spawn_notifier(&root, host_id.clone(), &console, &mut helpers);
        let has_policy = options.rules.is_some() || !options.handlers.is_empty();
        let can_answer = has_policy || !matches!(destination, Destination::Nowhere);
        let (mut presenter, relay) = (None, Relay::default());
        if let Destination::Terminal(tty) = destination {
            let types = terminal_types().chain([Notify::CONTENT_TYPE.into()]);
            let answerer = root.answerer("terminal", Takes::Types(types.collect()));
            presenter = Some(presenter::spawn(
                answerer,
                Terminal::new(tty)?,
                relay.clone(),
                console.clone(),
                interrupt,
            ));
        } else {
            let notifications = root.answerer("stderr", Takes::Types(vec![Notify::CONTENT_TYPE.into()]));
            helpers.spawn(announce::notifications(notifications, console.clone()));
            helpers.spawn(announce::in_words(root.answerer("stderr", Takes::Held), host_id, console.clone()));
        }
        Ok(Self { inner: root, console, can_answer, relay, presenter, helpers, history })
    }

    pub(crate) fn owns_terminal(&self) -> bool {
        self.presenter.is_some()
    }

    /// Tells waiting askers, closes any dialog, and prints what was held.
    pub(crate) async fn close(self, signals: Signals) {
        self.stop().await.finish(signals).await;
    }

    /// The first half of [`Self::close`], which waits for no output.
    pub(crate) async fn stop(self) -> Stopped {
        self.relay.end();
        self.inner.shutdown().await;
        Stopped {
            console: self.console,
            presenter: self.presenter,
            helpers: self.helpers,
            history: self.history,
        }
    }
}

pub(crate) struct Stopped {
    console: Console,
    presenter: Option<JoinHandle<()>>,
    helpers: JoinSet<()>,
    history: History,
}

impl Stopped {
    /// Nothing else runs by now, so from here on output may block.
    pub(crate) async fn finish(self, signals: Signals) {
        let give_up = signals.bound_the_end();
        if let Some(presenter) = self.presenter {
            _ = presenter.await;
        }
        self.helpers.join_all().await;
        self.history.flush();
        self.console.flush(give_up);
    }
}
