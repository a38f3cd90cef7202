use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use pi_bridge_child::Client;
use pi_bridge_root::{Hold, Request, Root, Takes, Update};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::{DialogQueue, Intent};

/// Only a root makes requests, so this sends one through a root.
#[tokio::main(flavor = "current_thread")]
async fn request(content_type: &str, payload: &Value, last_message: &str) -> Request {
    let dir = tempfile::tempdir().unwrap();
    let folder = if cfg!(windows) { r"\\.\pipe\".as_ref() } else { dir.path() };
    let socket = folder.join(dir.path().file_name().unwrap());
    let root = Root::builder().socket(socket).hold(Hold::Everything).start().await.unwrap();
    let client = Client::new(root.bridge().named("lead").named("worker"));
    client.set_last_message(last_message);
    let mut answerer = root.answerer("test", Takes::Held);
    tokio::select! {
        reply = client.forward(content_type, payload) => panic!("{reply:?}"),
        Some(Update::Arrived(request)) = answerer.next() => request,
    }
}

/// A queue in virtual time.
struct Person {
    queue: DialogQueue<u32>,
    request: Request,
    now: Instant,
}

impl Person {
    fn shown(content_type: &str, payload: &Value, last_message: &str) -> Self {
        let request = request(content_type, payload, last_message);
        let mut person = Self { queue: DialogQueue::new(false), request, now: Instant::now() };
        person.queue.arrive(1, person.request.clone());
        person.sees(80, 24);
        person
    }

    fn ready(content_type: &str, payload: &Value, last_message: &str) -> Self {
        let mut person = Self::shown(content_type, payload, last_message);
        person.waits(300);
        person
    }

    fn waits(&mut self, millis: u64) {
        self.now += Duration::from_millis(millis);
    }

    fn sees(&mut self, width: u16, height: u16) -> String {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self.queue.draw(buffer.area, &mut buffer, self.now);
        self.queue.mark_seen(self.now);
        let row = |y| {
            let mut row = String::new();
            while row.width() < width.into() {
                row += buffer[(u16::try_from(row.width()).unwrap(), y)].symbol();
            }
            row.trim_end().to_owned()
        };
        (0..height).map(row).collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    /// Presses keys, with a symbol for each that has no character, and returns the first answer.
    fn types(&mut self, keys: &str) -> Option<String> {
        keys.chars().find_map(|symbol| {
            let key = match symbol {
                '⏎' => KeyCode::Enter.into(),
                '↑' => KeyCode::Up.into(),
                '↓' => KeyCode::Down.into(),
                '⇥' => KeyCode::Tab.into(),
                '⇞' => KeyCode::PageUp.into(),
                '⇟' => KeyCode::PageDown.into(),
                '⎋' => KeyCode::Esc.into(),
                'Ⓨ' => KeyEvent::new(KeyCode::Char('y'), KeyModifiers::CONTROL),
                'Ⓢ' => KeyEvent::new(KeyCode::Char('s'), KeyModifiers::CONTROL),
                _ => KeyCode::Char(symbol).into(),
            };
            Some(match self.queue.input(&Event::Key(key), self.now)? {
                Intent::Answer { answer, .. } => answer.reply_to(&self.request).unwrap().to_string(),
                Intent::Interrupt => "interrupt".into(),
            })
        })
    }
}

fn confirm() -> Value {
    json!({ "title": "Delete the cache?" })
}

#[test]
fn keys_count_only_after_300_quiet_milliseconds() {
    let mut person = Person::shown("ui.confirm", &confirm(), "");
    for _ in 0..10 {
        person.waits(299);
        assert_eq!(person.types("y⏎⎋"), None);
    }
    person.waits(300);
    assert_eq!(person.types("Ⓨ⏎").unwrap(), r#"{"confirmed":false}"#);
}

#[test]
fn a_key_meant_for_one_dialog_never_answers_the_next() {
    let mut person = Person::ready("ui.confirm", &confirm(), "");
    person.queue.arrive(2, request("ui.confirm", &confirm(), ""));
    assert!(person.sees(80, 24).contains("1 more waiting"));
    person.queue.leave(&1);
    person.waits(1000);
    assert_eq!(person.types("y"), None, "it has not been drawn");
    person.sees(80, 24);
    assert_eq!(person.types("y"), None);
}

#[test]
fn a_paste_answers_nothing() {
    for (content_type, reply) in
        [("ui.confirm", r#"{"confirmed":false}"#), ("ui.input", r#"{"value":"y z"}"#)]
    {
        let mut person = Person::ready(content_type, &confirm(), "");
        assert_eq!(person.queue.input(&Event::Paste("y\rz\r".into()), person.now), None);
        assert_eq!(person.types("⏎").unwrap(), reply);
    }
}

#[test]
fn a_digit_answers_only_when_no_longer_number_could_follow() {
    let select = |count| json!({ "title": "Which?", "options": (1..=count).map(|n| format!("o{n}")).collect::<Vec<_>>() });
    assert_eq!(Person::ready("ui.select", &select(9), "").types("03").unwrap(), r#"{"value":"o3"}"#);
    assert_eq!(Person::ready("ui.select", &select(40), "").types("37⏎").unwrap(), r#"{"value":"o37"}"#);
}

#[test]
fn an_editors_prefill_shows_safely_and_comes_back_whole() {
    let mut person =
        Person::ready("ui.editor", &json!({ "title": "Edit", "prefill": "a\u{1b}[2J\n\tb" }), "");
    assert!(person.sees(80, 24).contains("a␛[2J"));
    assert_eq!(person.types("⏎cⓈ").unwrap(), r#"{"value":"a\u001b[2J\n\tb\nc"}"#);
}

#[test]
fn a_form_is_not_sent_while_an_answer_is_missing() {
    let question = |text| json!({ "question": text, "options": [{ "label": "a" }] });
    let mut person =
        Person::ready("ask_user_question", &json!({ "questions": [question("1?"), question("2?")] }), "");
    assert_eq!(person.types("⇥⏎⏎"), None);
    assert!(person.sees(80, 24).contains("[Question 1]"));
    assert!(person.types("↓own⏎⇥⏎").unwrap().contains(r#""answers":{"1?":"own","2?":"a"}"#));
}

#[test]
fn a_dialog_sits_under_its_context() {
    let payload = json!({ "title": "削除しますか? 🦀", "message": "rm -rf \u{202e}tegrat\u{1b}[1A" });
    let mut person = Person::ready("ui.confirm", &payload, "The **cache** is stale.\n\n- 日本語 👩‍🔬");
    insta::assert_snapshot!("confirm_80x24", person.sees(80, 24));
    insta::assert_snapshot!("confirm_40x12", person.sees(40, 12));
}

#[test]
fn with_no_last_message_there_is_no_box_but_a_name() {
    let screen = Person::ready("ui.confirm", &confirm(), "").sees(80, 24);
    assert!(screen.starts_with("lead/worker asks") && !screen.contains('╭'), "{screen}");
}

#[test]
fn long_text_scrolls_whole_and_never_hides_the_choices() {
    let lines = |word| (0..60).map(|n| format!("{word}-{n:02}")).collect::<Vec<_>>();
    let payload = json!({ "title": lines("question").join("\n") });
    for (width, height) in [(80, 24), (40, 12)] {
        let mut person = Person::ready("ui.confirm", &payload, &lines("context").join("\n\n"));
        let mut seen = String::new();
        for key in "⇞".repeat(130).chars().chain("⇟".repeat(200).chars()) {
            let screen = person.sees(width, height);
            assert!(["1. Yes", "2. No", "more (Pg"].iter().all(|text| screen.contains(text)), "{screen}");
            seen += &screen;
            person.types(&key.to_string());
        }
        assert!([lines("context"), lines("question")].concat().iter().all(|line| seen.contains(line)));
    }
}

#[test]
fn every_dialog_draws_within_any_size() {
    let text = "日本語 👩‍🔬 words ".repeat(12);
    let options = json!([{ "label": text, "description": text, "value": 1 }]);
    for (content_type, payload) in [
        ("ui.confirm", json!({ "title": text, "message": text })),
        ("ui.select", json!({ "title": "", "options": ["", text] })),
        ("ui.input", json!({ "title": text, "placeholder": text })),
        ("ui.editor", json!({ "title": text, "prefill": text })),
        ("select_with_note", json!({ "title": text, "options": options })),
        (
            "ask_user_question",
            json!({ "questions": [{ "question": text, "header": text, "options": options }] }),
        ),
        ("custom", json!(text)),
    ] {
        let mut person = Person::ready(content_type, &payload, &text);
        for (width, height) in
            [0, 1, 2, 5, 9, 40].into_iter().flat_map(|width| (0..20).map(move |height| (width, height)))
        {
            let screen = person.sees(width, height);
            let is_roomy = width == 40 && height >= 12;
            assert!(
                !is_roomy || (screen.contains("lead/worker") && screen.contains("esc dismiss")),
                "{height}\n{screen}"
            );
            person.types("↓");
        }
    }
}
