//! Any output from Pi: nothing panics, and where the reads fall makes no difference.

#![no_main]

use pi_bridge_launch::Event;
use pi_bridge_launch::decoder::Decoder;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(decode(bytes, usize::MAX), decode(bytes, 1 + bytes.len() % 61));
});

fn decode(bytes: &[u8], chunk_bytes: usize) -> Vec<Event> {
    let (mut decoder, mut events) = (Decoder::default(), Vec::new());
    for chunk in bytes.chunks(chunk_bytes) {
        decoder.push(chunk);
        events.extend(std::iter::from_fn(|| decoder.pop()));
    }
    decoder.end();
    events.extend(decoder.pop());
    events
}
