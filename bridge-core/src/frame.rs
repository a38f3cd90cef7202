//! Messages on a byte stream: a 4-byte big-endian length, then that much JSON.

use std::io;

use bytes::BytesMut;
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::limits::FRAME_BYTES;
use pi_bridge_protocol::wire::{DecodeError, Message, TAIL};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_util::codec::{Decoder, LengthDelimitedCodec};

const PREFIX_BYTES: usize = 4;

/// All that an idle connection holds. Most messages fit, and take one read.
const IDLE_BUFFER_BYTES: usize = 1024;

/// Up to this size, copying a payload costs less than writing it apart.
const COPIED_BYTES: usize = 32 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the connection was closed")]
    Closed,
    #[error("a frame is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub struct FrameReader<R> {
    source: R,
    codec: LengthDelimitedCodec,
    buffer: BytesMut,
}

impl<R: AsyncRead + Unpin> FrameReader<R> {
    pub fn new(source: R, max_bytes: usize) -> Self {
        let codec = LengthDelimitedCodec::builder().max_frame_length(max_bytes).new_codec();
        Self { source, codec, buffer: BytesMut::with_capacity(IDLE_BUFFER_BYTES) }
    }

    pub fn set_limit(&mut self, max_bytes: usize) {
        self.codec.set_max_frame_length(max_bytes);
    }

    /// The next message and its size in bytes. Cancel safe.
    pub async fn next(&mut self) -> Result<(Message, usize), ReadError> {
        loop {
            let too_large = ReadError::TooLarge(self.codec.max_frame_length());
            if let Some(frame) = self.codec.decode(&mut self.buffer).map_err(|_| too_large)? {
                if frame.len() > IDLE_BUFFER_BYTES {
                    // The rest shares the frame's allocation, which the message is about to take over.
                    self.buffer = BytesMut::from(&self.buffer[..]);
                }
                let size = frame.len();
                return Ok((Message::decode(frame.into())?, size));
            }
            if self.buffer.len() < IDLE_BUFFER_BYTES {
                self.buffer.reserve(IDLE_BUFFER_BYTES - self.buffer.len());
            }
            if self.source.read_buf(&mut self.buffer).await? == 0 {
                return Err(ReadError::Closed);
            }
        }
    }
}

/// A message that is ready to write. The default is no bytes at all.
#[derive(Default)]
pub struct Frame {
    head: Vec<u8>,
    /// A large payload stays where it is, and goes out between the head and the tail.
    payload: Option<Payload>,
}

impl Frame {
    /// Encodes a message of any size.
    pub fn new(message: &Message) -> Self {
        let payload = message.payload.as_str().as_bytes();
        let mut head = Vec::with_capacity(IDLE_BUFFER_BYTES);
        head.extend([0; PREFIX_BYTES]);
        message.encode_head(&mut head);
        let length =
            u32::try_from(head.len() - PREFIX_BYTES + payload.len() + TAIL.len()).unwrap_or(u32::MAX);
        head[..PREFIX_BYTES].copy_from_slice(&length.to_be_bytes());
        if payload.len() > COPIED_BYTES {
            return Self { head, payload: Some(message.payload.clone()) };
        }
        head.extend(payload);
        head.extend(TAIL);
        Self { head, payload: None }
    }

    /// Encodes a message, or gives its size if a root would close the connection over it.
    pub fn checked(message: &Message) -> Result<Self, usize> {
        let frame = Self::new(message);
        let size = frame.parts().map(<[u8]>::len).sum::<usize>() - PREFIX_BYTES;
        if size > FRAME_BYTES { Err(size) } else { Ok(frame) }
    }

    /// The bytes, in order.
    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        let rest = self.payload.as_ref().map(|payload| [payload.as_str().as_bytes(), TAIL]);
        [&self.head[..]].into_iter().chain(rest.into_iter().flatten())
    }

    /// Not cancel safe: half a frame spoils the stream.
    pub async fn write_to(&self, sink: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        for part in self.parts() {
            sink.write_all(part).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn bytes_of(frame: &Frame) -> Vec<u8> {
        frame.parts().collect::<Vec<_>>().concat()
    }

    fn text_of(bytes: usize) -> Message {
        let overhead = Message::event("t", Payload::of("")).encoded_len();
        Message::event("t", Payload::of(&"x".repeat(bytes - overhead)))
    }

    #[tokio::test]
    async fn a_frame_may_reach_the_limit_but_not_pass_it() {
        let full = bytes_of(&Frame::checked(&text_of(FRAME_BYTES)).unwrap());
        let mut reader = FrameReader::new(&full[..], FRAME_BYTES);
        assert_eq!(reader.next().await.unwrap().1, FRAME_BYTES);
        assert!(reader.buffer.capacity() <= IDLE_BUFFER_BYTES);

        let over = text_of(FRAME_BYTES + 1);
        assert_eq!(Frame::checked(&over).err(), Some(FRAME_BYTES + 1));
        let over = Frame::new(&over);
        let mut reader = FrameReader::new(&over.head[..PREFIX_BYTES], FRAME_BYTES);
        assert!(matches!(reader.next().await, Err(ReadError::TooLarge(FRAME_BYTES))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn messages_survive_any_split_and_any_cancelled_read(
            texts in prop::collection::vec((".{0,8}", 0..400_usize), 1..6),
            cuts in prop::collection::vec(prop_oneof![1..6_usize, 1..3000_usize], 1..8),
        ) {
            let sent: Vec<_> = texts.iter().map(|(text, times)| Message::event("t", Payload::of(&text.repeat(*times)))).collect();
            let bytes: Vec<u8> = sent.iter().flat_map(|message| bytes_of(&Frame::new(message))).collect();
            let (mut near, far) = tokio::io::duplex(bytes.len());
            let mut reader = FrameReader::new(far, FRAME_BYTES);
            let (mut rest, mut received) = (&bytes[..], Vec::new());
            for cut in cuts.iter().cycle() {
                let (chunk, tail) = rest.split_at(rest.len().min(*cut));
                near.write_all(chunk).now_or_never().unwrap().unwrap();
                while let Some(read) = reader.next().now_or_never() {
                    received.push(read.unwrap().0);
                }
                rest = tail;
                if rest.is_empty() {
                    break;
                }
            }
            prop_assert_eq!(received, sent);
        }
    }
}
