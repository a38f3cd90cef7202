//! Turns Pi's output into events, in bounded memory. It does no IO.

use crate::Event;

/// A longer line of Pi's output is skipped and counted.
pub const LINE_BYTES: usize = 64 << 20;

/// A buffer that one long line has grown past this is given back.
const IDLE_BYTES: usize = 1 << 20;

/// Records end at LF only: U+2028 is data.
#[derive(Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    /// Where the current line starts, and how far it is known to have no end.
    start: usize,
    scanned: usize,
    is_skipping: bool,
}

impl Decoder {
    /// Takes more output. To stay bounded, call [`Self::pop`] until `None` in between.
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.start);
        self.scanned -= self.start;
        if std::mem::take(&mut self.start) > 0 {
            self.buffer.shrink_to(IDLE_BYTES);
        }
        self.buffer.extend_from_slice(bytes);
    }

    /// Ends the last line, which may have no newline.
    pub fn end(&mut self) {
        self.push(b"\n");
    }

    /// The next whole line, as an event.
    pub fn pop(&mut self) -> Option<Event> {
        while let Some(offset) = memchr::memchr(b'\n', &self.buffer[self.scanned..]) {
            let line = &self.buffer[self.start..self.scanned + offset];
            self.scanned += offset + 1;
            self.start = self.scanned;
            if std::mem::take(&mut self.is_skipping) || line.len() > LINE_BYTES {
                return Some(Event::Oversized);
            }
            if !line.trim_ascii().is_empty() {
                return Some(Event::parse(line.trim_ascii_end()));
            }
        }
        self.scanned = self.buffer.len();
        if self.is_skipping || self.scanned - self.start > LINE_BYTES {
            (self.is_skipping, self.start) = (true, self.scanned);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn decode<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<Event> {
        let (mut decoder, mut events) = (Decoder::default(), Vec::new());
        for chunk in chunks {
            decoder.push(chunk);
            assert!(decoder.buffer.len() <= LINE_BYTES + chunk.len());
            events.extend(std::iter::from_fn(|| decoder.pop()));
        }
        decoder.end();
        events.extend(decoder.pop());
        events
    }

    fn delta(text: &[u8]) -> Vec<u8> {
        [br#"{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":""#, text, b"\"}}"]
            .concat()
    }

    #[test]
    fn a_line_at_the_limit_is_read_and_a_longer_one_is_skipped() {
        let megabyte = vec![b'x'; 1 << 20];
        let line = |extra: &'static [u8]| std::iter::repeat_n(&megabyte[..], LINE_BYTES >> 20).chain([extra]);
        let events = decode(line(b"\n").chain(line(b"x")).chain(line(b"\nnext")));
        assert!(matches!(&events[0], Event::Line(line) if line.len() == LINE_BYTES));
        assert_eq!(events[1..], [Event::Oversized, Event::Line("next".into())]);
    }

    #[test]
    fn unknown_and_reshaped_records_stay_raw() {
        for record in [r#"{"type":"novel","n":1e999}"#, r#"{"type":"message_end","message":"text"}"#] {
            assert!(
                matches!(&decode([record.as_bytes()])[0], Event::Other { raw, .. } if raw.as_str() == record)
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn odd_text_survives_any_split(size in 1..200_usize) {
            let lines = [delta("a\u{2028}b".as_bytes()), b"npm WARN".into(), vec![], delta(br"\ud83d"), delta(b"\xff")];
            let text = |text: &str| Event::TextDelta(text.into());
            prop_assert_eq!(
                decode(lines.join(&b"\r\n"[..]).chunks(size)),
                [text("a\u{2028}b"), Event::Line("npm WARN".into()), text("\u{fffd}"), text("\u{fffd}")]
            );
        }
    }
}
