//! Gets a decision for a hook or an MCP client: from its own root, or else from the user's rules and hosts.

use std::sync::OnceLock;

use anyhow::bail;
use futures_util::future::join_all;
use pi_bridge_agents::{Permission, Stage, ToolCall};
use pi_bridge_child::{Client, ConnectError, Error};
use pi_bridge_core::var;
use pi_bridge_policy::{Case, Decision, Disk, Policy, Sources, Wanted};
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::wire::vetting::{Opinion, Stand};
use pi_bridge_protocol::{AgentPath, Caution, ErrorCode, Failure, Feature, Inquiry, Meta, Payload, Vetting};
use pi_bridge_root::{Bridge, Host, HostKind, Note, Outcome};

use crate::console;
use crate::history::History;

const NOBODY: &str =
    "A pi-bridge rule wants a person to approve this call, and nobody is at `pi-bridge attach`.";

/// What came of a request.
#[derive(Debug)]
pub(crate) enum Ruling {
    Reply(Payload),
    /// It was only to be vetted, and no rule speaks against it.
    Unopposed,
    /// There is nobody to ask.
    Nobody,
}

/// Decides for requests that start outside any root, or below one that lacks the user's rules.
pub(crate) struct Asker {
    /// The root that this process is under.
    pub(crate) bridge: Option<Bridge>,
    /// The host that the user has named.
    host: Option<String>,
    history: History,
    /// The first thing that was wrong with the user's rules.
    pub(crate) warning: OnceLock<String>,
}

/// What the user's own rules say.
struct Local {
    decision: Decision,
    keeps_history: bool,
}

fn meta_of(message: &mut Message) -> &mut Meta {
    message.meta.get_or_insert_default()
}

fn is_unasked(message: &Message) -> bool {
    message.meta.as_ref().is_some_and(|meta| meta.vetting == Some(Vetting::Unasked))
}

/// Some rule wants a person to see it, so no other may allow it.
fn insist(message: &mut Message, caution: Caution) {
    let meta = meta_of(message);
    (meta.caution, meta.vetting) = (meta.caution.max(Some(caution)), None);
}

impl Asker {
    pub(crate) fn new(host: Option<String>) -> Self {
        Self {
            bridge: Bridge::from_env(),
            host,
            history: History::new(console::complain),
            warning: OnceLock::new(),
        }
    }

    /// Blocks until the history has what was decided here.
    pub(crate) fn finish(&self) {
        self.history.flush();
    }

    /// Cancel safe: dropping it withdraws the request.
    pub(crate) async fn ask(&self, message: Message) -> anyhow::Result<Ruling> {
        match (&self.bridge, &self.host) {
            // Leaving would shed this agent's name, and the rules that go with it.
            (Some(_), Some(_)) => bail!("--host can't be used inside a bridge ({} is set)", var::SOCKET),
            (Some(bridge), None) => self.ask_root(bridge, message).await,
            (None, _) => loop {
                match self.ask_outside(message.clone()).await {
                    // Another host may still run.
                    Err(error) if self.host.is_none() && has_shut_down(&error) => {}
                    ruling => return ruling,
                }
            },
        }
    }

    /// The same for another agent's tool call.
    pub(crate) async fn permit(&self, call: &ToolCall) -> anyhow::Result<Permission> {
        let mut message = call.message(self.agent_path());
        let may_reach_person = match call.stage {
            Stage::Before => {
                let stands = self.stands(&message).await?;
                // A root above ours has yet to be heard.
                if self.bridge.is_none() && !stands.iter().any(objects) {
                    return Ok(Permission::Unopposed);
                }
                stands.contains(&Stand::Asks)
            }
            Stage::Undecided if self.has_answer(&message).await? => false,
            Stage::Undecided => return Ok(Permission::Unopposed),
            Stage::Asking | Stage::Intercepted => true,
        };
        if may_reach_person {
            call.add_context(meta_of(&mut message));
        }
        match self.ask(message).await {
            Ok(Ruling::Reply(reply)) => Ok(call.permission(&reply)?),
            Ok(Ruling::Unopposed) => Ok(Permission::Unopposed),
            Ok(Ruling::Nobody) => Ok(Permission::Unanswered(NOBODY.into())),
            Err(error) if matches!(error.downcast_ref(), Some(Error::TimedOut)) => {
                Ok(Permission::Denied("Nobody answered in time.".into()))
            }
            Err(error) => Err(error),
        }
    }

    /// What the user's rules, and each root with rules of its own, would do with a request.
    async fn stands(&self, message: &Message) -> anyhow::Result<Vec<Stand>> {
        let mut stands = vec![self.local(message)?.decision.stand()];
        if let Some(bridge) = &self.bridge {
            stands.extend(opinion_of(Client::new(bridge.clone()), message).await.map(|it| it.stand));
        } else {
            let all = super::all()?;
            let with_rules =
                all.iter().filter(|host| host.rules_file().is_some() && (is_plain(host) || self.names(host)));
            stands.extend(
                join_all(with_rules.map(|host| opinion(host, message))).await.into_iter().map(|it| it.stand),
            );
        }
        Ok(stands)
    }

    fn names(&self, host: &Host) -> bool {
        self.host.as_ref().is_some_and(|id| id.eq_ignore_ascii_case(host.id()))
    }

    /// Whether the rules settle a request, so that sending it asks nobody.
    async fn has_answer(&self, message: &Message) -> anyhow::Result<bool> {
        let stands = self.stands(message).await?;
        let deciding = if stands.len() > 1 { &stands[1..] } else { &stands[..] };
        Ok(!stands.contains(&Stand::Asks) && !deciding.contains(&Stand::Open))
    }

    /// Sends an event to wherever a person is likely to be.
    pub(crate) async fn tell(&self, event: Message) -> anyhow::Result<()> {
        Client::new(super::bridge(self.host.as_deref(), false)?).relay(event).await?;
        Ok(())
    }

    /// The agents that this process runs under.
    pub(crate) fn agent_path(&self) -> AgentPath {
        self.bridge.as_ref().map(|bridge| bridge.agent_path().clone()).unwrap_or_default()
    }

    async fn ask_root(&self, bridge: &Bridge, mut message: Message) -> anyhow::Result<Ruling> {
        let client = Client::new(bridge.clone());
        let features = match client.features().await {
            // It is stopped or busy, and may have a deny.
            Err(error @ Error::Connect(ConnectError::Silent(_))) => return Err(error.into()),
            features => features,
        };
        if !features.as_ref().is_ok_and(|it| it.has(Feature::UserRules)) {
            let local = self.local(&message)?;
            match local.decision {
                Decision::Settled(_) if local.decision.objects() => return Ok(self.settle(message, local)),
                Decision::Referred(_) if local.decision.objects() => insist(&mut message, Caution::Person),
                _ if is_unasked(&message) && !features.is_ok_and(|it| it.has(Feature::Vetting)) => {
                    return Ok(Ruling::Unopposed);
                }
                _ => {}
            }
        }
        let is_vetting = is_unasked(&message);
        match send(&client, message).await {
            // The rules of a root that has gone went with it, and the user's own have nothing against this.
            Err(error) if is_vetting && has_shut_down(&error) => Ok(Ruling::Unopposed),
            ruling => ruling,
        }
    }

    async fn ask_outside(&self, mut message: Message) -> anyhow::Result<Ruling> {
        let all = super::all()?;
        let named = self.host.as_deref().map(|id| super::named(&all, id)).transpose()?;
        let mut plain: Vec<_> = all.iter().filter(|host| is_plain(host)).collect();
        plain.sort_by_key(|host| host.kind() != HostKind::Open);
        if is_unasked(&message) {
            if !self.stands(&message).await?.iter().any(objects) {
                return Ok(Ruling::Unopposed);
            }
            insist(&mut message, Caution::Person);
        }
        let host = match (named, &plain[..]) {
            (None, []) => {
                let local = self.local(&message)?;
                let borrowed = all.iter().find(|host| host.kind() == HostKind::Command);
                let Some(host) = borrowed.filter(|_| matches!(local.decision, Decision::Referred(_))) else {
                    return Ok(self.settle(message, local));
                };
                // Its rules and handlers were meant for the command that it runs.
                insist(&mut message, Caution::Stranger);
                host
            }
            (Some(host), []) | (None, &[host]) => host,
            _ => choose(named, &plain, &mut message).await,
        };
        send(&Client::new(host.bridge()), message).await
    }

    /// It blocks on the disk.
    fn local(&self, message: &Message) -> anyhow::Result<Local> {
        let book = Sources::open(Wanted::of_user())?.load(&mut |warning: String| {
            if self.warning.set(warning.clone()).is_ok() {
                console::complain(warning);
            }
        });
        let meta = message.meta.as_deref().cloned().unwrap_or_default();
        let inquiry = Inquiry::new(&message.content_type, message.payload.clone(), meta);
        inquiry.check()?;
        let case = Case::new(inquiry.into(), Disk::Read, &book);
        Ok(Local {
            keeps_history: book.keeps_history(),
            decision: Policy::from(book).decide(&case, &mut drop),
        })
    }

    fn settle(&self, message: Message, Local { decision, keeps_history }: Local) -> Ruling {
        let settlement = if let Decision::Settled(settlement) = decision { Some(settlement) } else { None };
        let ruling = settlement.as_ref().map_or(Ruling::Nobody, |it| Ruling::Reply(it.reply.clone()));
        if keeps_history {
            self.history.add(Note::without_root(message, settlement));
        }
        ruling
    }
}

fn is_plain(host: &Host) -> bool {
    matches!(host.kind(), HostKind::Open | HostKind::Fallback)
}

fn objects(stand: &Stand) -> bool {
    matches!(stand, Stand::Refuses | Stand::Asks)
}

/// Every plain host's denies and asks apply, and one host's own answer counts only if they all agree.
async fn choose<'h>(named: Option<&'h Host>, plain: &[&'h Host], message: &mut Message) -> &'h Host {
    let others = plain.iter().copied().filter(|host| named.is_none_or(|named| named.id() != host.id()));
    let hosts: Vec<_> = named.into_iter().chain(others).collect();
    let opinions = join_all(hosts.iter().map(|host| opinion(host, message))).await;
    let first = |is_it: &dyn Fn(&Opinion) -> bool| opinions.iter().position(is_it);
    if let Some(at) = first(&|it| it.stand == Stand::Refuses) {
        return hosts[at];
    }
    let is_asked = opinions.iter().any(|it| it.stand == Stand::Asks);
    if let Some(at) = first(&|it| it.stand == Stand::Knows).filter(|_| !is_asked && named.is_none()) {
        return hosts[at];
    }
    // A page or an `attach` with no rules of its own is only a place to answer.
    let mut voters = (0..hosts.len())
        .filter(|&at| hosts[at].kind() == HostKind::Open || hosts[at].rules_file().is_some())
        .map(|at| (at, &opinions[at].stand));
    if let Some((at, stand @ Stand::WouldAnswer(_))) = voters.next().filter(|_| !is_asked)
        && (named.is_some() || voters.all(|(_, other)| other == stand))
        && (named.is_none() || at == 0)
    {
        return hosts[at];
    }
    let at = if named.is_some() {
        0
    } else {
        first(&|it| it.has_person && it.stand == Stand::Open)
            .or_else(|| first(&|it| it.has_person))
            .unwrap_or(0)
    };
    if is_asked || matches!(opinions[at].stand, Stand::WouldAnswer(_)) {
        insist(message, Caution::Person);
    }
    hosts[at]
}

/// A host with rules that doesn't answer, as when it is stopped, may have a deny. So a person must see the request.
async fn opinion(host: &Host, message: &Message) -> Opinion {
    let unheard = Opinion {
        stand: if host.rules_file().is_some() { Stand::Asks } else { Stand::Open },
        has_person: false,
    };
    opinion_of(Client::new(host.bridge()), message).await.unwrap_or(unheard)
}

async fn opinion_of(client: Client, message: &Message) -> Option<Opinion> {
    // A root that can't give one would take this for the question itself.
    client.features().await.ok().filter(|features| features.has(Feature::Vetting))?;
    let mut message = message.clone();
    let meta = meta_of(&mut message);
    (meta.wants_opinion, meta.vetting) = (true, None);
    client.relay(message).await.ok()??.read().ok()
}

async fn send(client: &Client, message: Message) -> anyhow::Result<Ruling> {
    match client.relay(message).await {
        Ok(reply) => Ok(reply.map_or(Ruling::Nobody, Ruling::Reply)),
        Err(Error::Refused(failure)) if failure.code == ErrorCode::Unopposed => Ok(Ruling::Unopposed),
        Err(error) if error.outcome() == Outcome::Unanswered => Ok(Ruling::Nobody),
        Err(error) => Err(error.into()),
    }
}

fn has_shut_down(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::Refused(failure)) if *failure == Failure::shutting_down())
}
