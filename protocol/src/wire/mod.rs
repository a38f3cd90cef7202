//! The envelope around every payload, as `docs/protocol.md` describes it.

pub mod answering;
pub(crate) mod features;
pub mod screens;
pub mod vetting;

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::json::{self, lenient};
use crate::limits::{CONTENT_TYPE_CHARS, DEFAULT_TIMEOUT};
use crate::{ErrorCode, Failure, Features, Meta, Payload};

/// The version that a root announces in its acknowledgement.
pub const PROTOCOL: u32 = 2;

pub const AUTH: &str = "auth";
pub const AUTH_ACK: &str = "auth_ack";
pub const CANCEL: &str = "cancel";

/// A request that reports a dialog which its asker could show to nobody.
pub const UNSHOWN: &str = "ui.unshown";

/// The payload of the `auth` event, a connection's first frame.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Auth {
    pub token: String,
}

/// The payload of the `auth_ack` event. The TypeScript bridge sends null instead.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct AuthAck {
    pub protocol: u32,
    #[cfg_attr(feature = "schema", schemars(with = "Vec<String>"))]
    pub features: Features,
}

/// The payload of the `cancel` event.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Cancel {
    pub cancelled_id: String,
}

/// What a message is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Request,
    Response,
    Event,
    /// Any other value. Peers ignore the message.
    #[default]
    #[serde(skip)]
    Unknown,
}

/// The contents of one frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(bound = "P: schemars::JsonSchema + Default + Serialize"))]
#[serde(rename_all = "camelCase")]
pub struct Message<P = Payload> {
    /// Unique among a connection's waiting requests. A response repeats its request's.
    pub id: String,
    #[serde(rename = "type", default, deserialize_with = "lenient")]
    pub kind: Kind,
    #[cfg_attr(feature = "schema", schemars(length(max = CONTENT_TYPE_CHARS)))]
    pub content_type: String,
    #[serde(default, deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Box<Meta>>,
    #[serde(rename = "timeoutMs", default, skip_serializing_if = "Timeout::is_unset")]
    pub timeout: Timeout,
    /// On a failed response: the reason in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// On a failed response from a root of protocol 2 or later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error_code: Option<ErrorCode>,
    #[serde(default)]
    pub payload: P,
}

/// A message without its payload.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    id: &'a str,
    #[serde(rename = "type")]
    kind: Kind,
    content_type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    meta: &'a Option<Box<Meta>>,
    #[serde(rename = "timeoutMs", skip_serializing_if = "Timeout::is_unset")]
    timeout: Timeout,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_code: &'a Option<ErrorCode>,
}

/// Why a frame is not a message. It never quotes the frame, which may hold a token.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("a frame is not a JSON object with an id and a contentType")]
    Malformed,
    #[error("a content type is longer than the limit of {CONTENT_TYPE_CHARS} characters")]
    ContentType,
}

impl Message {
    fn new(kind: Kind, content_type: &str, payload: Payload) -> Self {
        let id = uuid::Uuid::new_v4().to_string();
        Self { id, kind, content_type: content_type.to_owned(), payload, ..Self::default() }
    }

    pub fn request(content_type: &str, payload: Payload) -> Self {
        Self::new(Kind::Request, content_type, payload)
    }

    pub fn event(content_type: &str, payload: Payload) -> Self {
        Self::new(Kind::Event, content_type, payload)
    }

    pub fn response(id: String, content_type: String, result: Result<Payload, Failure>) -> Self {
        let response = Self { id, kind: Kind::Response, content_type, ..Self::default() };
        match result {
            Ok(payload) => Self { payload, ..response },
            Err(Failure { code, message }) => {
                Self { error: Some(message), error_code: Some(code), ..response }
            }
        }
    }

    /// A response's reply, or its failure. Either error field alone makes it a failure.
    pub fn into_result(self) -> Result<Payload, Failure> {
        match (self.error_code, self.error) {
            (None, None) => Ok(self.payload),
            (None, Some(text)) => Err(Failure::from_text(text)),
            (Some(code), text) => Err(Failure::new(code, text.unwrap_or_else(|| "no reason given".into()))),
        }
    }

    pub fn decode(frame: Vec<u8>) -> Result<Self, DecodeError> {
        let mut text =
            String::from_utf8(frame).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        if let Cow::Owned(mended) = json::mend_surrogates(&text) {
            text = mended;
        }
        // Serde would read an array as the fields in order.
        if !text.trim_ascii_start().starts_with('{') {
            return Err(DecodeError::Malformed);
        }
        let Message::<Option<&RawValue>> {
            id,
            kind,
            content_type,
            payload,
            meta,
            timeout,
            error,
            error_code,
        } = serde_json::from_str(&text).map_err(|_| DecodeError::Malformed)?;
        check_content_type(&content_type)?;
        let payload = match payload.map(RawValue::get) {
            None => Payload::default(),
            // It would keep the rest of the frame in memory.
            Some(small) if small.len() < text.len() / 2 => Payload::within(small.into(), 0..small.len()),
            Some(most) => {
                let start = most.as_ptr().addr() - text.as_ptr().addr();
                let range = start..start + most.len();
                Payload::within(text, range)
            }
        };
        Ok(Self { id, kind, content_type, meta, timeout, error, error_code, payload })
    }

    /// Appends the JSON text up to the payload. That and [`TAIL`] follow, and need no copying.
    pub fn encode_head(&self, buffer: &mut Vec<u8>) {
        let Self { id, kind, content_type, meta, timeout, error, error_code, .. } = self;
        let head = Head { id, kind: *kind, content_type, meta, timeout: *timeout, error, error_code };
        serde_json::to_writer(&mut *buffer, &head).expect("a message always serializes");
        buffer.pop();
        buffer.extend(br#","payload":"#);
    }

    /// The length of the JSON text.
    pub fn encoded_len(&self) -> usize {
        let mut head = Vec::with_capacity(256);
        self.encode_head(&mut head);
        head.len() + self.payload.as_str().len() + TAIL.len()
    }
}

/// What follows a message's payload.
pub const TAIL: &[u8] = b"}";

pub fn check_content_type(content_type: &str) -> Result<(), DecodeError> {
    if content_type.chars().count() > CONTENT_TYPE_CHARS { Err(DecodeError::ContentType) } else { Ok(()) }
}

/// How long a request may wait, counted from its arrival.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timeout {
    /// The root's default.
    #[default]
    Unset,
    Infinite,
    After(Duration),
}

impl Timeout {
    fn is_unset(&self) -> bool {
        *self == Self::Unset
    }

    /// The time allowed, or `None` for no limit.
    pub fn duration(self) -> Option<Duration> {
        match self {
            Self::Unset => Some(DEFAULT_TIMEOUT),
            Self::Infinite => None,
            Self::After(duration) => Some(duration),
        }
    }
}

impl Serialize for Timeout {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unset => serializer.serialize_none(),
            Self::Infinite => serializer.serialize_str("Infinity"),
            // Zero would mean the default of five minutes.
            Self::After(duration) => {
                serializer.serialize_u128(duration.as_nanos().div_ceil(1_000_000).max(1))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Payload::deserialize(deserializer)?;
        Ok(match (raw.as_str(), raw.as_str().parse::<f64>()) {
            ("\"Infinity\"", _) => Self::Infinite,
            (_, Ok(ms)) if ms > 0.0 => {
                Duration::try_from_secs_f64(ms / 1e3).map_or(Self::Infinite, Self::After)
            }
            _ => Self::Unset,
        })
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Timeout {
    fn schema_name() -> Cow<'static, str> {
        "Timeout".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "Milliseconds from arrival. Null, zero or negative: five minutes.",
            "anyOf": [{ "type": ["number", "null"] }, { "const": "Infinity" }],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(fields: &str) -> Message {
        Message::decode(format!(r#"{{"id":"1","contentType":"t",{fields}}}"#).into()).unwrap()
    }

    fn encode(message: &Message) -> String {
        let mut buffer = Vec::new();
        message.encode_head(&mut buffer);
        buffer.extend([message.payload.as_str().as_bytes(), TAIL].concat());
        assert_eq!(buffer.len(), message.encoded_len());
        assert_eq!(buffer, serde_json::to_vec(message).unwrap());
        String::from_utf8(buffer).unwrap()
    }

    #[test]
    fn every_spelling_of_a_timeout_is_read() {
        for (spelling, timeout) in [
            ("250.5", Timeout::After(Duration::from_micros(250_500))),
            ("\"Infinity\"", Timeout::Infinite),
            ("1e300", Timeout::Infinite),
            ("1e999", Timeout::Infinite),
            ("0", Timeout::Unset),
            ("-1", Timeout::Unset),
            ("null", Timeout::Unset),
        ] {
            assert_eq!(decode(&format!(r#""timeoutMs":{spelling}"#)).timeout, timeout, "{spelling}");
        }
    }

    #[test]
    fn a_spent_timeout_is_sent_as_one_millisecond() {
        assert_eq!(serde_json::to_string(&Timeout::After(Duration::ZERO)).unwrap(), "1");
    }

    #[test]
    fn a_payload_passes_untouched() {
        let payload = r#"{"z":1208925819614629174706177, "a":1.0}"#;
        assert!(encode(&decode(&format!(r#""type":"event","payload":{payload}"#))).contains(payload));
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        let deep = "[".repeat(200_000) + &"]".repeat(200_000);
        let message = decode(&format!(r#""payload":{deep},"meta":{deep},"type":{deep},"other":{deep}"#));
        assert_eq!(message.payload.as_str(), deep);
        assert!(message.payload.read::<serde_json::Value>().is_err());
    }

    #[test]
    fn a_content_type_is_limited_in_characters() {
        assert!(check_content_type(&"é".repeat(CONTENT_TYPE_CHARS)).is_ok());
        assert!(check_content_type(&"e".repeat(CONTENT_TYPE_CHARS + 1)).is_err());
    }
}
