//! Nothing is approved unseen.

use proptest::prelude::*;

use super::*;

/// Pieces whose width terminals and libraries disagree on.
const SCRIPTS: &[&str] = &[
    "ｶﾞ",
    "日本",
    "👨‍👩‍👧",
    "⚠️",
    "🇯🇵",
    "e\u{301}",
    "لا",
    "\u{600}1",
    "கா",
    "क्षि",
    "한",
    "👍🏽",
    "\u{301}",
    " ",
    "\n",
    "word",
    "ﾞﾞﾞﾞﾞﾞﾞﾞﾞﾞﾞﾞﾞﾞﾞﾞﾞﾞ",
];

fn lines(word: &str) -> Vec<String> {
    (0..60).map(|n| format!("{word}-{n:02}")).collect()
}

/// Presses `key` until it answers, and returns every screen that was shown before that.
fn screens_until_answered(person: &mut Person, key: &str) -> String {
    let mut seen = String::new();
    for _ in 0..2000 {
        seen += &person.sees();
        if person.types(key).is_some() {
            return seen;
        }
    }
    panic!("it never answers:\n{}", person.sees());
}

proptest! {
    #![proptest_config(seeded(150))]

    /// A mark that no other text has follows each piece, so a piece that hides what follows is found out.
    #[test]
    fn every_character_is_drawn_before_a_yes(
        pieces in prop::collection::vec((prop::sample::select(SCRIPTS), 1..40_usize), 1..12),
        size in (12..100_u16, 5..30_u16),
        context_rows in 0..30_usize,
    ) {
        let marks = || ('Ⰰ'..).take(pieces.len());
        let message: String = pieces.iter().zip(marks()).map(|((piece, times), mark)| piece.repeat(*times) + &mark.to_string()).collect();
        let payload = json!({ "title": "Go?", "message": message });
        let mut person = Person::at(&request("ui.confirm", &payload, &"why\n\n".repeat(context_rows)), size);
        let seen = screens_until_answered(&mut person, "y");
        for c in message.chars().filter(|c| c.is_alphanumeric() && unicode_width::UnicodeWidthChar::width(*c) > Some(0)) {
            prop_assert!(seen.contains(c), "{:?} is missing from\n{}", c, seen);
        }
    }
}

#[test]
fn the_tail_after_half_width_sound_marks_is_drawn() {
    let message = format!("rm -rf build; echo {} ;rm victim", "ｶﾞ".repeat(31));
    assert!(
        Person::ready("ui.confirm", &json!({ "title": "Run?", "message": message }), "")
            .sees()
            .contains("victim")
    );
}

#[test]
fn an_answering_key_pages_on_and_end_jumps_but_no_always_works() {
    let long = request("ui.confirm", &json!({ "title": lines("question").join("\n") }), "");
    let mut person = Person::at(&long, (80, 24));
    assert_eq!(person.types("y|↑⏎"), None);
    assert_eq!(person.types("⇲y").unwrap(), YES);
    assert_eq!(
        Person::at(&long, (80, 24)).types(&format!("↑{}", "⏎".repeat(200))),
        None,
        "Enter is held down"
    );
    for size in [(80, 24), (8, 3)] {
        assert_eq!(Person::at(&long, size).types("n").unwrap(), NO);
        assert_eq!(Person::at(&long, size).types("⎋").unwrap(), r#"{"cancelled":true}"#);
    }
}

#[test]
fn a_short_screen_keeps_the_message_and_a_tiny_one_approves_nothing() {
    let mut person = Person::ready("ui.confirm", &json!({ "title": "Run?", "message": "rm -rf ~" }), "why");
    person.size = (80, 5);
    assert!(
        ["Run?", "rm -rf ~", "❯ 2. No"].iter().all(|text| person.sees().contains(text)),
        "{}",
        person.sees()
    );
    for size in [(80, 4), (11, 24), (1, 1)] {
        person.size = size;
        assert_eq!(person.types("|y|1|↑⏎"), None);
    }
}

#[test]
fn the_last_message_gives_way_first_and_then_the_list() {
    let payload = json!({ "title": "one\ntwo\nthree\nfour", "options": lines("option") });
    let mut person = Person::at(&request("ui.select", &payload, "why"), (80, 12));
    for option in lines("option") {
        let screen = person.sees();
        assert!(screen.contains("one\ntwo\nthree\nfour") && !screen.contains('╭'), "{screen}");
        assert!(screen.lines().any(|row| row.starts_with(['❯', '·']) && row.ends_with(&option)), "{screen}");
        person.types("↓");
    }
}

#[test]
fn a_digit_shows_an_option_before_it_chooses_it() {
    let options = ["a".to_owned(), "b".into(), "c".into(), lines("tail").join("\n")];
    let mut person =
        Person::at(&request("ui.select", &json!({ "title": "?", "options": options }), ""), (80, 6));
    assert!(screens_until_answered(&mut person, "4").contains("tail-59"));
}

#[test]
fn the_last_message_can_always_be_reached() {
    let request = request(
        "ui.confirm",
        &json!({ "title": lines("question").join("\n") }),
        &lines("context").join("\n\n"),
    );
    for size in [(80, 24), (40, 12), (20, 5), (80, 80)] {
        let (mut person, mut seen) = (Person::at(&request, size), String::new());
        for key in "⇞".repeat(130).chars().chain("⇟".repeat(200).chars()) {
            seen += &person.sees();
            person.presses(key);
        }
        assert!(
            [lines("context"), lines("question")].concat().iter().all(|line| seen.contains(line)),
            "{size:?}"
        );
    }
}

#[test]
fn every_dialog_can_be_answered_at_the_least_size_and_is_drawn_at_any() {
    let text = "日本語 👩‍🔬 words ".repeat(4);
    let options = json!([{ "label": text, "description": text, "value": 1 }]);
    for (content_type, payload, keys) in [
        ("ui.confirm", json!({ "title": text, "message": text }), "y"),
        ("ui.select", json!({ "title": "", "options": [text, ""] }), "⏎"),
        ("ui.input", json!({ "title": text, "placeholder": text }), "⏎"),
        ("ui.editor", json!({ "title": text, "prefill": text }), "Ⓢ"),
        ("select_with_note", json!({ "title": text, "options": options }), "⏎"),
        (
            "ask_user_question",
            json!({ "questions": [{ "question": text, "header": text, "options": options }] }),
            "⏎",
        ),
    ] {
        let mut person = Person::at(&request(content_type, &payload, &text), (12, 5));
        person.types("↑");
        assert!(screens_until_answered(&mut person, keys).contains("words"));
        for size in
            [0, 1, 5, 12, 13, 40].into_iter().flat_map(|width| (0..20).map(move |height| (width, height)))
        {
            person.size = size;
            person.types("⇟↓⇞");
        }
    }
}

#[test]
fn a_dialog_replaces_another_in_one_synchronized_update() {
    let old = Person::ready("ui.confirm", &json!({ "title": "First?", "message": "" }), "").draws();
    let new = Person::ready("ui.input", &json!({ "title": "Second?" }), "").draws();
    let bytes = String::from_utf8(new.paint_over(&old, true)).unwrap();
    let update = bytes.strip_prefix("\x1b[?2026h").unwrap().strip_suffix("\x1b[?2026l").unwrap();
    assert!(update.contains("Second?") && !update.contains("2026"), "{update:?}");
}
