//! The environment variables that lead a child to its root.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use pi_bridge_protocol::{AgentPath, Payload};

use crate::Token;

/// The names of the discovery variables. An empty variable counts as unset.
pub mod var {
    /// The root's socket or pipe. Its presence alone makes a process a child.
    pub const SOCKET: &str = "PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET";
    /// The asking token.
    pub const TOKEN: &str = "PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN";
    /// The agent's name, set by its launcher.
    pub const AGENT: &str = "PI_SUBAGENT_CHILD_AGENT";
    /// A JSON array of agent names, outermost first.
    pub const AGENT_PATH: &str = "PI_SUBAGENT_UI_BRIDGE_AGENT_PATH";
}

/// Which end of the bridge this process is on.
#[derive(Clone, Debug)]
pub enum Role {
    /// No root is above this process, so it may start one.
    Root,
    /// This process runs under a root, and should send its questions there.
    Child(Bridge),
}

impl Role {
    /// Reads the environment. Having a terminal makes no difference.
    pub fn detect() -> Self {
        Bridge::from_env().map_or(Self::Root, Self::Child)
    }
}

/// The way to a root, and who this process is on it.
#[derive(Clone, Debug)]
pub struct Bridge {
    endpoint: PathBuf,
    token: Option<Token>,
    agent_path: AgentPath,
}

impl Bridge {
    /// A root whose endpoint and token came some other way than the environment.
    pub fn new(endpoint: impl Into<PathBuf>, token: Token) -> Self {
        Self { endpoint: endpoint.into(), token: Some(token), agent_path: AgentPath::default() }
    }

    /// The bridge that this process inherited, if any.
    pub fn from_env() -> Option<Self> {
        Self::from_vars(|name| std::env::var_os(name))
    }

    /// The bridge that another process's variables name, if any.
    #[doc(hidden)]
    pub fn from_vars(lookup: impl Fn(&str) -> Option<OsString>) -> Option<Self> {
        let get = |name| lookup(name).filter(|value| !value.is_empty());
        let text = |name| get(name).map(|value| value.to_string_lossy().into_owned());
        let endpoint = get(var::SOCKET)?.into();
        // A path that can't be read costs the outer names, never the question.
        let above = text(var::AGENT_PATH).and_then(|json| json.parse::<Payload>().ok()?.read().ok());
        let bridge = Self {
            endpoint,
            token: text(var::TOKEN).map(Token::from),
            agent_path: above.unwrap_or_default(),
        };
        Some(match text(var::AGENT) {
            Some(name) => bridge.named(&name),
            None => bridge,
        })
    }

    /// Speaks as `name`: appends it to the agent path, unless it is last already.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        if name.is_empty() { self } else { Self { agent_path: self.agent_path.ending_in(name), ..self } }
    }

    /// The root's socket or pipe.
    pub fn endpoint(&self) -> &Path {
        &self.endpoint
    }

    /// The asking token, unless the launcher left it out.
    pub fn token(&self) -> Option<&Token> {
        self.token.as_ref()
    }

    /// This process's agent path.
    pub fn agent_path(&self) -> &AgentPath {
        &self.agent_path
    }

    /// The variables that make another process this same agent.
    pub fn env(&self) -> BridgeEnv {
        // All four are always set, so that nothing stale from an outer bridge shows through.
        BridgeEnv(vec![
            (var::SOCKET, self.endpoint.clone().into()),
            (var::TOKEN, self.token().map_or("", Token::expose).into()),
            (var::AGENT, self.agent_path.name().unwrap_or_default().into()),
            (var::AGENT_PATH, Payload::of(&self.agent_path).as_str().into()),
        ])
    }

    /// The variables for a child of this agent, called `name`.
    pub fn child_env(&self, name: &str) -> BridgeEnv {
        let name = if name.is_empty() { AgentPath::UNNAMED } else { name };
        Self { agent_path: self.agent_path.clone().child(name), ..self.clone() }.env()
    }
}

/// Variables for a child process, ready for `Command::envs`. `Debug` shows their names only.
#[derive(Clone, Default)]
pub struct BridgeEnv(Vec<(&'static str, OsString)>);

impl IntoIterator for BridgeEnv {
    type Item = (&'static str, OsString);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Debug for BridgeEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}

/// The variables that put a child called `agent_name` on this process's bridge.
///
/// They are complete, so they work after `Command::env_clear`. With no bridge there are none.
pub fn build_ui_bridge_env(agent_name: &str) -> BridgeEnv {
    Bridge::from_env().map(|bridge| bridge.child_env(agent_name)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn bridge<V: Into<OsString>>(vars: impl IntoIterator<Item = (&'static str, V)>) -> Option<Bridge> {
        let vars: HashMap<_, OsString> = vars.into_iter().map(|(name, value)| (name, value.into())).collect();
        Bridge::from_vars(|name| vars.get(name).cloned())
    }

    #[test]
    fn only_the_socket_variable_makes_a_child() {
        assert!(bridge([(var::SOCKET, ""), (var::TOKEN, "t"), (var::AGENT, "a")]).is_none());
        assert!(bridge([(var::SOCKET, "s"), (var::TOKEN, "")]).unwrap().token().is_none());
    }

    #[test]
    fn a_process_appends_its_name_unless_it_is_last() {
        for (path, name, shown) in [
            (r#"["lead"]"#, "worker", "lead/worker"),
            (r#"["lead"]"#, "lead", "lead"),
            (r#"["lead"]"#, "", "lead"),
            ("not json", "worker", "worker"),
            ("", "", "subagent"),
        ] {
            let found = bridge([(var::SOCKET, "s"), (var::AGENT_PATH, path), (var::AGENT, name)]).unwrap();
            assert_eq!(found.agent_path().to_string(), shown);
        }
    }

    #[test]
    fn a_childs_variables_are_all_it_needs() {
        let lead = Bridge::new("socket", "secret".to_owned().into()).named("lead");
        let worker = bridge(lead.child_env("worker")).unwrap();
        let helper = bridge(worker.child_env("worker")).unwrap();
        assert_eq!(helper.agent_path().to_string(), "lead/worker/worker");
        assert_eq!((helper.endpoint(), helper.token()), (lead.endpoint(), lead.token()));
    }

    #[test]
    fn debug_output_hides_the_token() {
        let bridge = Bridge::new("socket", "secret".to_owned().into());
        assert!(!format!("{bridge:?} {:?}", bridge.env()).contains("secret"));
    }
}
