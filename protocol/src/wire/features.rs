use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Payload;

/// Something that a root may announce when it acknowledges a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Feature {
    /// Something may answer a dialog, or keeps a record of it. Without this, asking is pointless.
    Dialogs,
    /// Somebody may be able to see a `ui.screen`.
    Screens,
    /// A [mirrored](crate::Caution::Mirrored) dialog is held for a person, and for nothing else.
    Mirrors,
    /// The reply to a `ui.secret` is neither logged nor shown.
    Secrets,
    /// It understands [`Vetting`](crate::Vetting).
    Vetting,
    /// It has been given a rules file, so every tool call should be vetted.
    Rules,
    /// It goes by the user's own rules file, whenever there is one.
    UserRules,
}

impl Feature {
    const ALL: &[Self] = &[
        Self::Dialogs,
        Self::Screens,
        Self::Mirrors,
        Self::Secrets,
        Self::Vetting,
        Self::Rules,
        Self::UserRules,
    ];

    const fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// What a root and every root above it can do. On the wire it is an array of names.
///
/// The default is what the TypeScript bridge has, which announces nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Features(u32);

impl Features {
    /// No feature at all.
    pub const NONE: Self = Self(0);

    /// Whether `feature` is among them.
    pub const fn has(self, feature: Feature) -> bool {
        self.0 & feature.bit() != 0
    }

    /// The same, with `feature` present or absent.
    #[must_use]
    pub const fn with(self, feature: Feature, is_present: bool) -> Self {
        Self(if is_present { self.0 | feature.bit() } else { self.0 & !feature.bit() })
    }

    fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl Default for Features {
    fn default() -> Self {
        Self(Feature::Dialogs.bit())
    }
}

impl std::fmt::Debug for Features {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Serialize for Features {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// A later version's features are left out.
impl<'de> Deserialize<'de> for Features {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut features = Self::NONE;
        for name in Vec::<Payload>::deserialize(deserializer)? {
            if let Ok(feature) = name.read() {
                features = features.with(feature, true);
            }
        }
        Ok(features)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_features_spoil_no_known_one() {
        let features: Features = serde_json::from_str(r#"["telepathy",7,"screens"]"#).unwrap();
        assert_eq!(serde_json::to_string(&features).unwrap(), r#"["screens"]"#);
    }
}
