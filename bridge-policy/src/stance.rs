use pi_bridge_protocol::Payload;

/// Whether an answer lets something happen, as far as its words show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    /// It does.
    Yes,
    /// It refuses or dismisses.
    No,
    /// Its words don't say.
    Neither,
}

impl Stance {
    /// Goes by the first word.
    pub fn of_words(answer: &str) -> Self {
        let first =
            answer.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
        // "No backup" says what is left out, and not that nothing happens.
        if answer
            .trim()
            .to_lowercase()
            .strip_prefix("no ")
            .is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
        {
            return Self::Neither;
        }
        match &*first.to_lowercase() {
            "yes" | "y" | "true" | "allow" | "approve" | "accept" | "ok" | "proceed" => Self::Yes,
            "no" | "n" | "false" | "deny" | "block" | "reject" | "refuse" | "decline" | "cancel"
            | "abort" => Self::No,
            _ => Self::Neither,
        }
    }

    /// Of a reply to a confirm, an approval or a select.
    pub fn of_reply(reply: &Payload) -> Self {
        let reply: serde_json::Value = reply.read().unwrap_or_default();
        match ["confirmed", "approved"].iter().find_map(|field| reply[field].as_bool()) {
            _ if reply["cancelled"] == true => Self::No,
            Some(true) => Self::Yes,
            Some(false) => Self::No,
            None => reply["value"].as_str().map_or(Self::Neither, Self::of_words),
        }
    }
}
