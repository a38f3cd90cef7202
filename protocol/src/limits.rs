//! The bounds that peers hold each other to.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The largest frame, in bytes, not counting its length prefix.
pub const FRAME_BYTES: usize = 10 * MIB;

/// The largest frame before the handshake, so that a stranger can claim little memory.
pub const HANDSHAKE_FRAME_BYTES: usize = 4 * KIB;

/// How long a root waits for a new connection's token.
pub const HANDSHAKE_TIME: Duration = Duration::from_secs(5);

/// How long a child waits for a root to accept it. It leaves room to fail within 3 s of starting.
pub const CONNECT_TIME: Duration = Duration::from_millis(2500);

/// The longest content type, in characters.
pub const CONTENT_TYPE_CHARS: usize = 256;

/// A longer last message is cut to its end, with a mark.
pub const LAST_MESSAGE_BYTES: usize = MIB;

/// The most lines that a screen may have.
pub const SCREEN_LINES: usize = 1000;

/// The most bytes that a screen's lines may have, and that a viewer may paste into it.
pub const SCREEN_BYTES: usize = 256 * KIB;

/// The least time between two frames that a root takes from one connection.
pub const SCREEN_FRAME_TIME: Duration = Duration::from_millis(4);

/// How long a request waits when it names no timeout.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);

/// How many requests one connection may have waiting.
pub const WAITING_PER_CONNECTION: usize = 1024;

/// How many bytes of requests a root holds in all.
pub const WAITING_BYTES: usize = 512 * MIB;

/// How many bytes of replies a root queues for a peer that doesn't read, before dropping that peer.
pub const UNREAD_REPLY_BYTES: usize = 64 * MIB;

/// How many bytes of events a root queues for one consumer, before dropping further events.
pub const UNREAD_EVENT_BYTES: usize = 16 * MIB;
