//! The dialogs by which the person picks an agent in `attach`, and replies to it or stops it.

use pi_bridge_agents::roster::Order;
use pi_bridge_protocol::dialog::{Input, Prompt, Select};
use pi_bridge_protocol::{Meta, Payload};
use pi_bridge_root::{Answer, Request};

use crate::agents::{self, Row};

const REPLY: &str = "Reply";
const STOP: &str = "Stop";

/// Each has the agents as they were when it opened, so that no choice moves under the person's finger.
pub(super) enum Step {
    Picking(Select, Vec<Row>),
    Choosing(Select, Row),
    Typing(Input, Row),
}

pub(super) enum Next {
    Ask(Box<Step>),
    /// To the agent with this id.
    Send(String, Order),
}

impl Step {
    /// `None` if no agent can be told or stopped.
    pub(super) fn first(rows: &[Row]) -> Option<Self> {
        let rows: Vec<_> = rows.iter().filter(|row| row.can_tell || row.can_stop).cloned().collect();
        (!rows.is_empty()).then(|| Self::Picking(Select::new("Which agent?", agents::table(&rows)), rows))
    }

    pub(super) fn request(&self) -> Request {
        let (content_type, payload, row) = match self {
            Self::Picking(select, _) => (Select::CONTENT_TYPE, Payload::of(select), None),
            Self::Choosing(select, row) => (Select::CONTENT_TYPE, Payload::of(select), Some(row)),
            Self::Typing(input, row) => (Input::CONTENT_TYPE, Payload::of(input), Some(row)),
        };
        let mut meta = Meta::default();
        meta.set_agent_path([row.map_or("agents", |row| &row.agent)].into_iter().collect());
        if let Some(row) = row {
            (meta.label, meta.cwd) = (row.label.clone(), Some(row.project.clone()));
            meta.last_message.clone_from(&row.last_message);
        }
        let request = Request::detached(content_type, payload, meta);
        request.clone().shown_as(request.view())
    }

    /// `None` if the person has backed out.
    pub(super) fn after(self, answer: &Answer) -> Option<Next> {
        let reply = answer.reply_to(&self.request()).ok()?;
        let step = match self {
            Self::Picking(select, rows) => {
                let line = select.read(&reply).ok()??;
                let row = rows.into_iter().find(|row| line.starts_with(&row.id))?;
                let offered = [row.can_tell.then_some(REPLY), row.can_stop.then_some(STOP)];
                let [.., state, _] = agents::cells(&row);
                let title = [Some(state), row.activity.clone()].into_iter().flatten().collect::<Vec<_>>();
                Self::Choosing(Select::new(title.join(": "), offered.into_iter().flatten()), row)
            }
            Self::Choosing(select, row) if select.read(&reply).ok()?? == STOP => {
                return Some(Next::Send(row.id, Order::Stop));
            }
            Self::Choosing(_, row) => Self::Typing(Input::new("Your message"), row),
            Self::Typing(input, row) => {
                let text = input.read(&reply).ok()?.filter(|text| !text.trim().is_empty())?;
                return Some(Next::Send(row.id, Order::Tell(text)));
            }
        };
        Some(Next::Ask(step.into()))
    }
}
