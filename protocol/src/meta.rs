use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Payload;
use crate::json::lenient;
use crate::limits::LAST_MESSAGE_BYTES;

/// Who asks: agent names from the outermost inwards. It displays as `lead/worker`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct AgentPath(Vec<String>);

impl AgentPath {
    /// What an agent with no name is called.
    pub const UNNAMED: &str = "subagent";

    /// The names, outermost first.
    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// The innermost name: the agent itself.
    pub fn name(&self) -> Option<&str> {
        self.0.last().map(String::as_str)
    }

    /// Whether there is no name at all.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The path of this agent's child `name`.
    #[must_use]
    pub fn child(mut self, name: impl Into<String>) -> Self {
        self.0.push(name.into());
        self
    }

    /// The path with `name` appended, unless it is last already.
    #[must_use]
    pub fn ending_in(self, name: &str) -> Self {
        if self.name() == Some(name) { self } else { self.child(name) }
    }
}

impl<S: Into<String>> FromIterator<S> for AgentPath {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }
}

impl fmt::Display for AgentPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() { f.write_str(Self::UNNAMED) } else { f.write_str(&self.0.join("/")) }
    }
}

/// What an asker says about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Meta {
    /// The asker's own name.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
    /// The asker and the agents above it.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "AgentPath::is_empty")]
    pub agent_path: AgentPath,
    /// What tells this asker from others of its name, such as the start of its task. Rules never see it.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The asker's last assistant message, as Markdown.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub last_message: Option<String>,
    /// The asker's session file.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub session_file: Option<String>,
    /// The asker's process id.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// The asker's working directory.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// What must not answer it. Anybody may set this, since it only ever narrows.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub caution: Option<Caution>,
    /// Set if the asker needs nobody, unless a rule speaks against the request.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub vetting: Option<Vetting>,
    /// Whether it only wants to know what the rules would do.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "std::ops::Not::not")]
    pub wants_opinion: bool,
    /// Whether its asker shows a prompt of its own meanwhile, so that leaving it here holds nobody up.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "std::ops::Not::not")]
    pub has_own_prompt: bool,
}

/// Why a request needs nobody. If a deny or an ask speaks of it, it is treated like any other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Vetting {
    /// The asker would go on without asking. If no rule objects, the request fails as `unopposed`.
    Unasked,
    /// A root below would give this reply. If no rule objects, that is the reply.
    Proposed(Payload),
}

/// What must not answer a request, from the least to the most that is ruled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Caution {
    /// Nothing remembered or saved.
    Fresh,
    /// Nor any rule, except to refuse it.
    Person,
    /// Nor any handler: the asker has nothing to do with this root.
    Stranger,
    /// Nor any `[[rule]]` at all: the dialog is open on its asker's own screen too.
    Mirrored,
}

const CUT_MARK: &str = "[… cut]\n\n";

impl Meta {
    /// Sets the path, and the name that the TypeScript bridge shows.
    pub fn set_agent_path(&mut self, path: AgentPath) {
        self.agent_name = Some(path.name().unwrap_or(AgentPath::UNNAMED).to_owned());
        self.agent_path = path;
    }

    /// Cuts the last message to its limit, mark included, so that a second cut changes nothing.
    pub fn cut_last_message(&mut self) {
        if let Some(text) = self.last_message.as_mut().filter(|text| text.len() > LAST_MESSAGE_BYTES) {
            let start = text.ceil_char_boundary(text.len() - LAST_MESSAGE_BYTES + CUT_MARK.len());
            *text = [CUT_MARK, &text[start..]].concat();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: String) -> String {
        let mut meta = Meta { last_message: Some(text), ..Meta::default() };
        meta.cut_last_message();
        meta.last_message.unwrap()
    }

    #[test]
    fn a_last_message_at_the_limit_is_whole() {
        assert_eq!(cut("x".repeat(LAST_MESSAGE_BYTES)), "x".repeat(LAST_MESSAGE_BYTES));
    }

    #[test]
    fn a_longer_one_keeps_its_end_behind_a_mark() {
        let text = cut("🦀".repeat(LAST_MESSAGE_BYTES / 4) + "!");
        assert!(text.starts_with(CUT_MARK) && text.ends_with("🦀!"));
        assert!((LAST_MESSAGE_BYTES - 3..=LAST_MESSAGE_BYTES).contains(&text.len()));
    }

    #[test]
    fn a_field_of_the_wrong_shape_spoils_no_other() {
        let meta: Meta = serde_json::from_str(r#"{"agentName":"a","pid":"x","agentPath":null}"#).unwrap();
        assert_eq!(meta, Meta { agent_name: Some("a".into()), ..Meta::default() });
    }
}
