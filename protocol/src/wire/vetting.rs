//! What a root says of a request that it is only asked its opinion of.

use serde::{Deserialize, Serialize};

use crate::Payload;

/// The reply to a request whose meta has `wantsOpinion`. Nothing is decided or recorded.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Opinion {
    pub stand: Stand,
    /// Whether the root would hold the request for a person.
    pub has_person: bool,
}

/// What a root's rules would do with a request.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Stand {
    /// One refuses it.
    Refuses,
    /// One wants a person to see it.
    Asks,
    /// The user's own file answers it, or something that a person has said "always" to.
    Knows,
    /// Only this root's own rules file answers it, with this reply.
    WouldAnswer(Payload),
    /// None speaks of it.
    Open,
}
