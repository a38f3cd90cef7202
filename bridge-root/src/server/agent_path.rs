use pi_bridge_protocol::{AgentPath, Meta};

/// Makes a sender's claims into the path that everybody sees: `holder`, the name on its token,
/// comes first, and the claims only add to it.
pub(super) fn resolve(meta: &mut Meta, holder: Option<&str>) {
    let mut claimed = std::mem::take(&mut meta.agent_path);
    // The TypeScript bridge's children send `subagent` for no name at all.
    if let Some(name) =
        meta.agent_name.as_deref().filter(|&name| !name.is_empty() && name != AgentPath::UNNAMED)
    {
        claimed = claimed.ending_in(name);
    }
    let mut claims = claimed.names().iter().map(String::as_str).peekable();
    claims.next_if(|&first| Some(first) == holder);
    let path: AgentPath = holder.into_iter().chain(claims).collect();
    meta.set_agent_path(if path.is_empty() { path.child(AgentPath::UNNAMED) } else { path });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_only_adds_to_the_tokens_name() {
        for (holder, meta, path) in [
            (Some("lead"), r#"{"agentPath":["lead","worker"]}"#, "lead/worker"),
            (Some("lead"), r#"{"agentPath":["admin"]}"#, "lead/admin"),
            (Some("lead"), r#"{"agentName":"lead"}"#, "lead"),
            (Some("lead"), r#"{"agentName":"worker"}"#, "lead/worker"),
            (Some("lead"), r#"{"agentName":"subagent"}"#, "lead"),
            (None, r#"{"agentName":"b","agentPath":["a","b"]}"#, "a/b"),
            (None, "{}", "subagent"),
        ] {
            let mut meta: Meta = serde_json::from_str(meta).unwrap();
            resolve(&mut meta, holder);
            assert_eq!(meta.agent_path.names().join("/"), path);
        }
    }
}
