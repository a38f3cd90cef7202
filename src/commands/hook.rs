use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use clap::builder::PossibleValuesParser;
use pi_bridge_agents::{self as agents, Agent, News, Origin, Permission, Stage, ToolCall};
use pi_bridge_core::files;
use pi_bridge_protocol::text::visible;

use crate::hosts::Asker;
use crate::{console, exit, platform};

/// How soon a request is withdrawn when its agent has died or gone on.
const WATCH_TIME: Duration = Duration::from_millis(250);

/// A question ends this long before its agent gives up on the hook, since one would then run the call.
const MARGIN: Duration = Duration::from_mins(1);

/// A decision that takes longer is a person's.
const RULE_TIME: Duration = Duration::from_millis(50);

/// It makes Claude Code read what a hook in the background has printed on stderr.
const WAKE: u8 = 2;

/// Bring another agent's tool call to your rules and to you, as its hook
///
/// It reads the call on stdin and prints the decision. Where it prints none, the agent runs the call, asks
/// or refuses by itself. News of the agent's turns goes to `pi-bridge ps`. It exits 1 for any other input.
#[derive(clap::Args)]
#[command(after_help = "\
Examples, which add it to an agent's settings:
  pi-bridge setup claude
  pi-bridge setup codex")]
pub(super) struct Hook {
    /// The agent that runs it; without this, the request's fields tell
    #[arg(value_parser = PossibleValuesParser::new(agents::ALL.iter().map(|agent| agent.name())))]
    agent: Option<String>,

    /// Which host, when several run
    #[arg(long, value_name = "ID")]
    host: Option<String>,
}

impl Hook {
    pub(super) async fn run(self) -> exit::Result {
        let input = files::read_text(Path::new("-"))?
            .parse()
            .context("standard input is not a permission request")?;
        let agent =
            self.agent.as_deref().and_then(agents::named).unwrap_or_else(|| agents::sender_of(&input));
        if let Some(news) = agent.read_news(&input) {
            return Ok(report(agent, &news));
        }
        let call = agent.read_call(&input)?;
        let show = |is_waiting| _ = News::of_call(&call, is_waiting).report(agent);
        let mut asker = Asker::new(self.host);
        match &call.origin {
            Origin::Inherited => {}
            Origin::Known(bridge) => asker.bridge.clone_from(bridge),
            Origin::Perhaps(bridge) => asker.bridge = Some(bridge.clone()),
        }
        let permission = match call.take_carried() {
            Some(carried) => carried,
            None => noting_a_wait(decide(&asker, &call), || show(true)).await,
        };
        match permission {
            // The agent has gone on, and may have reported since.
            _ if platform::is_stdout_abandoned() || call.has_ended() => {}
            // Its own prompt is next.
            Permission::Unanswered(_) | Permission::HandedBack => show(true),
            _ => show(false),
        }
        call.carry(&permission);
        // No agent shows a hook's stderr, and a deny that was just typed may be in a file that doesn't load.
        let warning = || agent.warning(&format!("pi-bridge: {}", visible(asker.warning.get()?)));
        let printed = agent.reply(&call, permission).or_else(warning).map(console::print).transpose();
        asker.finish();
        printed?;
        Ok(0)
    }
}

/// Returns the exit code.
fn report(agent: &dyn Agent, news: &News) -> i32 {
    let Some(record) = news.report(agent) else { return 0 };
    news.hand_over(agent, record.clone(), console::print);
    agent.listen(news, &record).map_or(0, |message| {
        _ = writeln!(io::stderr(), "{message}");
        WAKE.into()
    })
}

async fn noting_a_wait(deciding: impl Future<Output = Permission>, note: impl FnOnce()) -> Permission {
    let mut deciding = std::pin::pin!(deciding);
    if let Ok(permission) = tokio::time::timeout(RULE_TIME, &mut deciding).await {
        return permission;
    }
    note();
    deciding.await
}

async fn decide(asker: &Asker, call: &ToolCall) -> Permission {
    let decided = tokio::select! {
        decided = asker.permit(call) => decided,
        () = abandoned(|| call.has_ended()) => return Permission::Unanswered("The question was withdrawn.".into()),
        () = tokio::time::sleep(agents::TIMEOUT.saturating_sub(MARGIN)) => {
            return Permission::Denied("Nobody answered in time.".into());
        }
    };
    decided.unwrap_or_else(|error| {
        console::complain(format_args!("no decision: {error:#}"));
        let reason = format!("pi-bridge could not decide about this call: {error:#}");
        // The failure may have hidden a deny.
        if call.stage == Stage::Before { Permission::Denied(reason) } else { Permission::Unanswered(reason) }
    })
}

/// Returns once nobody reads our answer any more, or `has_ended` says so.
pub(super) async fn abandoned(has_ended: impl Fn() -> bool) {
    // On Windows the first look finds the agent, so it comes at once.
    while !platform::is_stdout_abandoned() {
        tokio::time::sleep(WATCH_TIME).await;
        if has_ended() {
            return;
        }
    }
}
