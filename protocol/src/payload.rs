use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::ser::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::json;

/// Any JSON value, kept as its sender wrote it, so that large integers and key order survive.
///
/// Cloning is cheap. The default is `null`. Two payloads are equal when their text is.
#[derive(Clone, Default)]
pub struct Payload(Option<Arc<Text>>);

enum Text {
    Own(Box<RawValue>),
    /// A value inside the text that it arrived in. Copying megabytes costs more than sending them.
    Within(String, Range<usize>),
}

impl Payload {
    /// Serializes `value`.
    pub fn new<T: Serialize + ?Sized>(value: &T) -> serde_json::Result<Self> {
        serde_json::value::to_raw_value(value).map(Self::own)
    }

    fn own(raw: Box<RawValue>) -> Self {
        Self(Some(Arc::new(Text::Own(raw))))
    }

    /// Takes a range of `text` that has been parsed as one JSON value.
    #[doc(hidden)]
    pub fn within(text: String, range: Range<usize>) -> Self {
        Self(Some(Arc::new(Text::Within(text, range))))
    }

    /// Like [`Self::new`], for types made of strings, numbers and other payloads.
    ///
    /// # Panics
    ///
    /// If `value` can't be JSON, as a map whose keys aren't strings can't.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        Self::new(value).expect("the value is made of what JSON has")
    }

    /// Deserializes the value.
    pub fn read<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&json::mend_surrogates(self.as_str()))
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        match self.0.as_deref() {
            Some(Text::Own(raw)) => raw.get(),
            Some(Text::Within(text, range)) => &text[range.clone()],
            None => "null",
        }
    }

    /// Whether the value is `null`.
    pub fn is_null(&self) -> bool {
        self.as_str() == "null"
    }

    /// The same value on one line, with no white space between tokens.
    #[must_use]
    pub fn compact(&self) -> Self {
        json::compact(self.as_str()).map_or_else(
            || self.clone(),
            |text| {
                let whole = 0..text.len();
                Self::within(text, whole)
            },
        )
    }

    /// The text with a line for each field of an object. Unlike printing it anew, it changes no value.
    pub(crate) fn indented(&self) -> String {
        json::indent_fields(self.compact().as_str())
    }
}

impl FromStr for Payload {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(&json::mend_surrogates(text))
    }
}

impl From<serde_json::Value> for Payload {
    fn from(value: serde_json::Value) -> Self {
        Self::of(&value)
    }
}

impl PartialEq for Payload {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Payload {}

impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_deref() {
            Some(Text::Own(raw)) => raw.serialize(serializer),
            _ => serde_json::from_str::<&RawValue>(self.as_str())
                .map_err(S::Error::custom)?
                .serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(Self::own)
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Payload {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Payload".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}
