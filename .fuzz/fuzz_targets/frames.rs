//! Any bytes from a child: nothing panics, and a message that is read survives being sent on.

#![no_main]

use futures_util::FutureExt;
use pi_bridge_core::frame::{Frame, FrameReader};
use pi_bridge_protocol::dialog::{Dialog, is_dismissal};
use pi_bridge_protocol::wire::{Kind, Message};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Mutation rarely keeps a length right, so the input is also read as one frame's body.
    let framed = [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    for stream in [bytes, &framed] {
        let mut reader = FrameReader::new(stream, 1 << 16);
        while let Some(Ok((message, _))) = reader.next().now_or_never() {
            check(message);
        }
    }
});

fn check(mut message: Message) {
    is_dismissal(&message.content_type, &message.payload.compact());
    if let Ok(Some(dialog)) = Dialog::parse(&message.content_type, &message.payload) {
        _ = dialog.describe(&message.payload);
        if let Ok(reply) = dialog.reply_from_text(&message.id) {
            assert!(matches!(dialog.describe(&reply), Ok(Some(_))), "a dialog refuses its own reply");
        }
    }
    message.kind = Kind::Request;
    let body = Frame::new(&message).parts().flatten().copied().skip(4).collect();
    let again = Message::decode(body).expect("a message that was read can be sent");
    assert_eq!((again.id, again.payload, again.meta), (message.id, message.payload, message.meta));
}
