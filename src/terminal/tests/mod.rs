//! Dialogs in virtual time, read back from a terminal emulator's cells.

mod seeing;
mod typing;

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pi_bridge_protocol::{Meta, Payload};
use pi_bridge_root::Request;
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::picture::Picture;
use super::{DialogQueue, Intent, Setting};
use crate::platform::keys::Input;

const YES: &str = r#"{"confirmed":true}"#;
const NO: &str = r#"{"confirmed":false}"#;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn request(content_type: &str, payload: &Value, last_message: &str) -> Request {
    let mut meta = Meta::default();
    meta.set_agent_path(["lead", "worker"].into_iter().collect());
    meta.cwd = Some(std::env::current_dir().unwrap().to_string_lossy().into_owned());
    meta.last_message = Some(last_message.into());
    Request::detached(content_type, Payload::of(payload), meta)
}

struct Person {
    queue: DialogQueue<u32>,
    request: Request,
    now: Instant,
    size: (u16, u16),
    /// The reply, with a `!` in front if it is for always.
    answer: Option<String>,
}

impl Person {
    /// The dialog has yet to be drawn.
    fn before(request: &Request, has_list: bool, size: (u16, u16)) -> Self {
        let mut queue = DialogQueue::new(if has_list { Setting::List } else { Setting::Terminal });
        queue.own_directory = std::env::current_dir().ok().filter(|_| !has_list);
        queue.arrive(1, request.clone());
        Self { queue, request: request.clone(), now: Instant::now(), size, answer: None }
    }

    fn at(request: &Request, size: (u16, u16)) -> Self {
        let mut person = Self::before(request, false, size);
        person.waits(300);
        person
    }

    fn ready(content_type: &str, payload: &Value, last_message: &str) -> Self {
        Self::at(&request(content_type, payload, last_message), (80, 24))
    }

    fn draws(&mut self) -> Picture {
        let picture = self.queue.draw(self.size.0.into(), self.size.1.into(), self.now);
        self.queue.mark_shown(self.now);
        picture
    }

    fn waits(&mut self, millis: u64) {
        self.draws();
        self.now += Duration::from_millis(millis);
        let intent = self.queue.tick(self.now);
        self.notes(intent);
    }

    fn emulates(&mut self) -> vt100::Screen {
        let mut parser =
            vt100::Parser::new(self.size.1.try_into().unwrap(), self.size.0.try_into().unwrap(), 0);
        parser.process(&self.draws().paint_over(&Picture::default(), true));
        parser.screen().clone()
    }

    fn sees(&mut self) -> String {
        let rows: Vec<_> =
            self.emulates().rows(0, self.size.0).map(|row| row.trim_end().to_owned()).collect();
        rows.join("\n").trim_end().to_owned()
    }

    /// Presses one key, with a symbol for each that has no character.
    fn presses(&mut self, symbol: char) {
        let key = match symbol {
            '⏎' => KeyCode::Enter.into(),
            '↑' => KeyCode::Up.into(),
            '↓' => KeyCode::Down.into(),
            '→' => KeyCode::Right.into(),
            '⇥' | '\t' => KeyCode::Tab.into(),
            '⇞' => KeyCode::PageUp.into(),
            '⇟' => KeyCode::PageDown.into(),
            '⇲' => KeyCode::End.into(),
            '⎋' => KeyCode::Esc.into(),
            'Ⓨ' => KeyEvent::new(KeyCode::Char('y'), KeyModifiers::CONTROL),
            'Ⓢ' => KeyEvent::new(KeyCode::Char('s'), KeyModifiers::CONTROL),
            _ => KeyCode::Char(symbol).into(),
        };
        let intent = self.queue.input(&Input::Key(key), self.now);
        self.notes(intent);
    }

    fn notes(&mut self, intent: Option<Intent<u32>>) {
        if let Some(Intent::Drive { input, .. }) = &intent {
            self.answer.get_or_insert(input.keys.clone());
        }
        if let Some(Intent::Answer { answer, always, .. }) = intent {
            let reply = answer.reply_to(&self.request).unwrap();
            self.answer.get_or_insert(format!("{}{reply}", if always { "!" } else { "" }));
        }
    }

    /// Presses keys quickly, pausing at each `|` and at the end. Returns the first answer.
    fn types(&mut self, keys: &str) -> Option<String> {
        for symbol in keys.chars().chain(['|']) {
            if symbol != '|' {
                self.presses(symbol);
            }
            self.waits(if symbol == '|' { 500 } else { 30 });
        }
        self.answer.take()
    }
}

fn confirm() -> Value {
    json!({ "title": "Delete the cache?" })
}

#[test]
fn a_digit_answers_only_when_no_longer_number_could_follow() {
    let select = |count| json!({ "title": "Which?", "options": (1..=count).map(|n| format!("o{n}")).collect::<Vec<_>>() });
    assert_eq!(Person::ready("ui.select", &select(9), "").types("3").unwrap(), r#"{"value":"o3"}"#);
    assert_eq!(Person::ready("ui.select", &select(40), "").types("37⏎").unwrap(), r#"{"value":"o37"}"#);
}

#[test]
fn an_editors_prefill_shows_safely_and_comes_back_whole() {
    let mut person =
        Person::ready("ui.editor", &json!({ "title": "Edit", "prefill": "a\u{1b}[2J\n\tb" }), "");
    assert!(person.sees().contains("a␛[2J"));
    assert_eq!(person.types("⏎cⓈ").unwrap(), r#"{"value":"a\u001b[2J\n\tb\nc"}"#);
}

#[test]
fn a_form_is_not_sent_while_an_answer_is_missing() {
    let question = |text| json!({ "question": text, "options": [{ "label": "a" }] });
    let mut person =
        Person::ready("ask_user_question", &json!({ "questions": [question("1?"), question("2?")] }), "");
    assert_eq!(person.types("⇥↑⏎|⏎"), None);
    assert!(person.sees().contains("[Question 1]"));
    assert!(person.types("↓own⏎⇥⏎").unwrap().contains(r#""answers":{"1?":"own","2?":"a"}"#));
}

#[test]
fn a_dialog_sits_under_its_context() {
    let payload = json!({ "title": "削除しますか? 🦀", "message": "rm -rf \u{202e}tegrat\u{1b}[1A" });
    let mut person = Person::ready("ui.confirm", &payload, "The **cache** is stale.\n\n- 日本語 👩‍🔬");
    insta::assert_snapshot!("confirm_80x24", person.sees());
    person.size = (40, 12);
    insta::assert_snapshot!("confirm_40x12", person.sees());
}

#[test]
fn with_no_last_message_there_is_no_box_but_a_name() {
    let screen = Person::ready("ui.confirm", &confirm(), "").sees();
    assert!(screen.starts_with("lead/worker asks") && !screen.contains('╭'), "{screen}");
}

#[test]
fn the_real_cursor_is_at_the_caret() {
    let mut person = Person::ready("ui.input", &confirm(), "");
    person.types("日本e\u{301}");
    let screen = person.emulates();
    assert_eq!((screen.hide_cursor(), screen.cursor_position()), (false, (4, 7)));
    assert!(Person::ready("ui.confirm", &confirm(), "").emulates().hide_cursor());
}

#[test]
fn a_notification_leaves_always_in_view_and_attach_shows_the_directory() {
    let request = request("ui.confirm", &confirm(), "");
    for size in [(40, 6), (80, 24), (200, 24)] {
        let mut person = Person::before(&request, true, size);
        person.waits(300);
        person.types("⇲a");
        person.queue.notice = Some(pi_bridge_protocol::text::visible(&"news ".repeat(99)));
        assert!(person.sees().contains("ALWAYS"), "{size:?}");
        person.types("⇞⇞");
        assert!(person.sees().contains("in "), "{size:?}");
    }
}
