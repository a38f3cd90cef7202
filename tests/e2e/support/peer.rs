//! One end of a connection, framed by hand so that it shares no mistake with the product.

use pi_bridge_core::transport::{self, Listener, ReadHalf, WriteHalf};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::block_on;

pub(crate) fn frame(body: &(impl ToString + ?Sized)) -> Vec<u8> {
    let body = body.to_string();
    [&u32::try_from(body.len()).unwrap().to_be_bytes(), body.as_bytes()].concat()
}

pub(crate) fn request(id: &str, content_type: &str, payload: Value) -> Value {
    let mut request = json!({ "id": id, "type": "request", "contentType": content_type });
    request["payload"] = payload;
    request
}

pub(crate) fn event(content_type: &str, payload: Value) -> Value {
    with(request("e", content_type, payload), "type", "event")
}

pub(crate) fn auth(token: &str) -> Value {
    event("auth", json!({ "token": token }))
}

pub(crate) fn cancel(id: &str) -> Value {
    event("cancel", json!({ "cancelledId": id }))
}

pub(crate) fn with(mut message: Value, field: &str, value: impl Into<Value>) -> Value {
    message[field] = value.into();
    message
}

pub(crate) struct Peer(ReadHalf, WriteHalf);

impl Peer {
    pub(crate) fn stranger(endpoint: &str) -> Self {
        let (reader, writer) = block_on(transport::connect(endpoint.as_ref())).unwrap();
        Self(reader, writer)
    }

    pub(crate) fn admitted(endpoint: &str, token: &str) -> Self {
        let mut peer = Self::stranger(endpoint);
        assert_eq!(peer.call(&auth(token))["contentType"], "auth_ack");
        peer
    }

    pub(crate) fn accepted(listener: &Listener) -> Self {
        let (reader, writer) = block_on(listener.accept()).unwrap();
        Self(reader, writer)
    }

    /// Closes the connection once the other end can read all that was sent.
    pub(crate) fn close(mut self) {
        _ = block_on(AsyncWriteExt::flush(&mut self.1));
        transport::sever(self.1);
    }

    /// False if the other end has closed the connection.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> bool {
        block_on(self.1.write_all(bytes)).is_ok()
    }

    #[track_caller]
    pub(crate) fn send(&mut self, message: &(impl ToString + ?Sized)) {
        assert!(self.write(&frame(message)));
    }

    /// The next frame's text, or `None` once the connection is closed.
    #[track_caller]
    pub(crate) fn next_text(&mut self) -> Option<String> {
        block_on(async {
            let mut body = vec![0; self.0.read_u32().await.ok()? as usize];
            self.0.read_exact(&mut body).await.ok()?;
            Some(String::from_utf8(body).unwrap())
        })
    }

    #[track_caller]
    pub(crate) fn receive(&mut self) -> Value {
        self.next_text().expect("the connection was closed").parse().unwrap()
    }

    #[track_caller]
    pub(crate) fn call(&mut self, message: &(impl ToString + ?Sized)) -> Value {
        self.send(message);
        self.receive()
    }

    /// Returns once the root has read all that was sent, and shows that no response was due first.
    #[track_caller]
    pub(crate) fn sync(&mut self) {
        assert_eq!(self.call(&request("sync", "bridge.sync", Value::Null))["id"], "sync");
    }
}
