mod kind;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use pi_bridge_child::{Bridge, Client, Error, ErrorCode, Outcome, Payload};
use pi_bridge_core::files;
use pi_bridge_protocol::dialog::{Dialog, Prompt, is_dismissal};
use pi_bridge_protocol::text::{visible_json, visible_lines};
use serde::Serialize;

use self::kind::{Kind, Question};
use crate::platform::{self, Signals};
use crate::{console, durations, exit};

const NO: i32 = 1;
const TIMED_OUT: i32 = 2;
const DISMISSED: i32 = 3;
const NOBODY_TO_ASK: i32 = 5;
const BRIDGE_FAILED: u8 = 6;

/// Ask the person at the top, and print the answer
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 answered (confirm, approval: yes)   1 no   2 timed out   3 dismissed
  4 usage error   5 nobody to ask   6 the bridge failed   130 Ctrl-C

Examples:
  pi-bridge ask confirm \"Deploy?\" --context \"All 212 tests pass.\" && ./deploy.sh
  target=$(pi-bridge ask select \"Where?\" staging production --timeout 5m --default staging)
  pi-bridge ask confirm --timeout 1h -- \"$title\"      after --, text is never taken for a flag")]
pub(super) struct Ask {
    #[command(subcommand)]
    kind: Kind,

    /// Markdown to show above the question
    #[arg(
        long,
        global = true,
        value_name = "TEXT",
        allow_hyphen_values = true,
        conflicts_with = "context_file"
    )]
    context: Option<String>,

    /// The same from a file, or - for stdin
    #[arg(long, global = true, value_name = "FILE")]
    context_file: Option<PathBuf>,

    /// Add this name to the agent path
    #[arg(long, global = true, value_name = "NAME")]
    agent: Option<String>,

    /// Give up after this long, as in 500ms, 90s or 1h30m
    #[arg(long, global = true, value_name = "DURATION", value_parser = durations::parse)]
    timeout: Option<Duration>,

    /// The answer if it times out or there is nobody to ask
    #[arg(long, global = true, value_name = "VALUE", allow_hyphen_values = true)]
    default: Option<String>,

    /// Print {outcome, payload}
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    outcome: Outcome,
    payload: Option<&'a Payload>,
}

impl Ask {
    pub(super) async fn run(self) -> exit::Result {
        if self.kind.reads_stdin() && self.context_file.as_deref().is_some_and(files::is_stdin) {
            return Err(exit::usage(anyhow!("standard input can't give both the payload and the context")));
        }
        let question = self.kind.question().map_err(exit::usage)?;
        let default = self.default.as_deref().map(|value| question.reply_from(value)).transpose();
        let default = default.map_err(|error| exit::usage(error.context("--default")))?;
        let context = self.context_file.as_deref().map(files::read_lossy).transpose().map_err(exit::usage)?;

        let bridge = Bridge::from_env().map(|bridge| bridge.named(self.agent.as_deref().unwrap_or_default()));
        let client = Client::new(bridge).with_timeout(self.timeout);
        client.set_last_message(context.or_else(|| self.context.clone()).unwrap_or_default());
        let mut signals = Signals::ending().map_err(failed)?;
        let result = tokio::select! {
            biased;
            signal = signals.next() => {
                platform::die_with_script(signal);
                return Ok(exit::by_signal(signal.number));
            }
            result = question.send(&client) => result,
        };
        drop(signals);

        let (outcome, reply) = match result {
            Ok(Some(reply)) if is_dismissal(&question.content_type, &reply) => {
                (Outcome::Dismissed, Some(reply))
            }
            Ok(Some(reply)) => (Outcome::Answered, Some(reply)),
            Ok(None) if question.is_event => (Outcome::Unanswered, Some(Payload::default())),
            Ok(None) => fall_back(Outcome::Unanswered, NO_BRIDGE, default),
            Err(Error::Refused(failure)) if failure.code == ErrorCode::NoHandler => {
                fall_back(Outcome::Unanswered, &format!("{NO_ANSWERER} ({failure})"), default)
            }
            Err(error @ Error::TimedOut) => fall_back(Outcome::TimedOut, &error.to_string(), default),
            Err(error) => fall_back(Outcome::Failed, &error.to_string(), None),
        };
        self.report(&question, outcome, reply.as_ref()).map_err(failed)
    }

    fn report(&self, question: &Question, outcome: Outcome, reply: Option<&Payload>) -> io::Result<i32> {
        // A terminal would keep it in its scrollback.
        let is_withheld = matches!(question.dialog, Some(Dialog::Secret(_))) && io::stdout().is_terminal();
        if self.json {
            let payload = reply.filter(|_| !is_withheld).map(Payload::compact);
            console::print(visible_json(
                Payload::of(&Report { outcome, payload: payload.as_ref() }).as_str(),
            ))?;
        }
        let Some(reply) = reply else {
            return Ok(match outcome {
                Outcome::TimedOut => TIMED_OUT,
                Outcome::Unanswered => NOBODY_TO_ASK,
                _ => BRIDGE_FAILED.into(),
            });
        };
        if is_dismissal(&question.content_type, reply) {
            return Ok(DISMISSED);
        }
        let text = match (&self.kind, &question.dialog) {
            (Kind::Confirm { .. } | Kind::Notify { .. }, _) => None,
            _ if is_withheld => Some("(a secret, which is printed only to a pipe or a file)".into()),
            (Kind::Questions { .. } | Kind::Raw { .. }, _) | (_, None) => {
                Some(visible_json(reply.compact().as_str()).into())
            }
            (_, Some(Dialog::Approval(approval))) => {
                approval.read(reply).ok().flatten().and_then(|it| it.reason)
            }
            (_, Some(Dialog::Secret(secret))) => {
                secret.read(reply).ok().flatten().map(|it| it.expose().into())
            }
            (_, Some(dialog)) => dialog.describe(reply).ok().flatten(),
        };
        if let Some(text) = text.filter(|_| !self.json) {
            // A script gets the very text; a terminal gets it made safe.
            console::print(if io::stdout().is_terminal() { visible_lines(&text).into() } else { text })?;
        }
        let is_no = match &question.dialog {
            Some(Dialog::Confirm(confirm)) => confirm.read(reply) != Ok(Some(true)),
            Some(Dialog::Approval(approval)) => {
                !approval.read(reply).is_ok_and(|it| it.is_some_and(|it| it.approved))
            }
            _ => false,
        };
        Ok(if is_no { NO } else { 0 })
    }
}

const NO_BRIDGE: &str = "nobody could be asked: there is no bridge. Run this under `pi-bridge host`, or join a running one with `pi-bridge env`.";
const NO_ANSWERER: &str = "nobody could be asked: the root has no terminal, inbox, rule or handler for this";

/// The usual code for a failure would read as "no".
fn failed(error: io::Error) -> exit::Exit {
    exit::failure(BRIDGE_FAILED, error)
}

/// Says why there is no answer, unless the caller's default stands in for one.
fn fall_back(outcome: Outcome, reason: &str, default: Option<Payload>) -> (Outcome, Option<Payload>) {
    if default.is_none() {
        console::complain(reason);
    }
    (outcome, default)
}
