//! The first frame each way: a token, and its acknowledgement.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi_bridge_protocol::limits::{CONNECT_TIME, FRAME_BYTES, HANDSHAKE_FRAME_BYTES, HANDSHAKE_TIME};
use pi_bridge_protocol::wire::{AUTH, AUTH_ACK, Auth, AuthAck, Kind, Message, PROTOCOL};
use pi_bridge_protocol::{Features, Payload};
use tokio::time::timeout;

use crate::frame::{Frame, FrameReader, ReadError};
use crate::transport::{self, ReadHalf, WriteHalf};
use crate::{Token, var};

/// Why a child could not join its root.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The launcher set the socket variable but no token.
    #[error("{} is set but {} is not; the launcher must pass on both", var::SOCKET, var::TOKEN)]
    NoToken,
    /// Nothing listens at the endpoint, or this process may not connect to it.
    #[error("{}", unreachable(endpoint, cause))]
    #[non_exhaustive]
    Unreachable {
        /// Where the root should be.
        endpoint: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// The root didn't acknowledge in time.
    #[error("the root at {} did not answer within {CONNECT_TIME:?}; it may be stopped or hung", .0.display())]
    Silent(PathBuf),
    /// The root closed the connection, which is how it refuses a token.
    #[error("the root at {} refused the token; it is wrong, revoked or from an earlier root", .0.display())]
    Rejected(PathBuf),
    /// Something other than a root listens there.
    #[error("what listens at {} does not speak the bridge's protocol", .0.display())]
    NotARoot(PathBuf),
}

fn unreachable(endpoint: &Path, cause: &io::Error) -> String {
    let endpoint = endpoint.display();
    match cause.kind() {
        io::ErrorKind::PermissionDenied => format!(
            "this process may not connect to {endpoint} ({cause}); a sandbox, such as Codex's, forbids it, or \
             the root is another user's. Ask from outside the sandbox, as `pi-bridge hook` and `pi-bridge mcp` do"
        ),
        io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
            format!("no root is listening at {endpoint} ({cause}); it has probably exited")
        }
        _ => format!("can't connect to the root at {endpoint} ({cause})"),
    }
}

/// A connection past its handshake.
pub struct Connection {
    pub reader: FrameReader<ReadHalf>,
    pub writer: WriteHalf,
    /// What the root announced.
    pub features: Features,
}

/// Connects to a root and presents `token`. Cancel safe.
pub async fn connect(endpoint: &Path, token: Option<&Token>) -> Result<Connection, ConnectError> {
    let token = token.ok_or(ConnectError::NoToken)?;
    let attempt = async {
        let (reader, mut writer) = transport::connect(endpoint)
            .await
            .map_err(|cause| ConnectError::Unreachable { endpoint: endpoint.into(), cause: cause.into() })?;
        let auth = Message::event(AUTH, Payload::of(&Auth { token: token.expose().to_owned() }));
        Frame::new(&auth).write_to(&mut writer).await.map_err(|_| ConnectError::Rejected(endpoint.into()))?;
        let mut reader = FrameReader::new(reader, FRAME_BYTES);
        loop {
            match reader.next().await {
                Ok((message, _)) if message.content_type == AUTH_ACK => {
                    let features =
                        message.payload.read::<AuthAck>().map(|ack| ack.features).unwrap_or_default();
                    return Ok(Connection { reader, writer, features });
                }
                Ok(_) => {}
                Err(ReadError::Closed | ReadError::Io(_)) => {
                    return Err(ConnectError::Rejected(endpoint.into()));
                }
                Err(_) => return Err(ConnectError::NotARoot(endpoint.into())),
            }
        }
    };
    timeout(CONNECT_TIME, attempt).await.unwrap_or_else(|_| Err(ConnectError::Silent(endpoint.into())))
}

/// Takes a new connection's token to `admit`. A stranger gets no word, only a closed connection.
pub async fn accept<T>(
    (reader, mut writer): (ReadHalf, WriteHalf),
    admit: impl FnOnce(&Token) -> Option<(T, Features)>,
) -> Option<(Connection, T)> {
    let attempt = async {
        let mut reader = FrameReader::new(reader, HANDSHAKE_FRAME_BYTES);
        let (first, _) = reader.next().await.ok()?;
        if (first.kind, first.content_type.as_str()) != (Kind::Event, AUTH) {
            return None;
        }
        let (admitted, features) = admit(&first.payload.read::<Auth>().ok()?.token.into())?;
        reader.set_limit(FRAME_BYTES);
        let ack = Message::event(AUTH_ACK, Payload::of(&AuthAck { protocol: PROTOCOL, features }));
        // A peer may send an event with its token and exit. That event is still there to read.
        _ = Frame::new(&ack).write_to(&mut writer).await;
        Some((Connection { reader, writer, features }, admitted))
    };
    timeout(HANDSHAKE_TIME, attempt).await.ok()?
}
