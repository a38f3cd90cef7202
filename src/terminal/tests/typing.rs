//! Typing that is meant for something else never answers.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;

const LINES: &str = include_str!("../../../tests/fixtures/typing.txt");

static CHOICES: LazyLock<[Request; 4]> = LazyLock::new(|| {
    let options = json!([{ "label": "Yes", "value": 1 }, { "label": "No", "value": 2 }]);
    [
        request("ui.confirm", &confirm(), ""),
        request("ui.select", &json!({ "title": "Allow?", "options": ["Yes", "No", "c", "d"] }), ""),
        request("select_with_note", &json!({ "title": "Allow?", "options": options }), ""),
        request(
            "ask_user_question",
            &json!({ "questions": [{ "question": "Allow?", "options": options }] }),
            "",
        ),
    ]
});

static INPUT: LazyLock<Request> = LazyLock::new(|| request("ui.input", &confirm(), ""));

/// A new `early`, `gaps` and `pause` for [`type_over`].
fn timing(early: RangeInclusive<usize>, runner: &mut TestRunner) -> (usize, [u64; 7], u64) {
    (early, prop::array::uniform7(20..290_u64), 0..3000_u64).new_tree(runner).unwrap().current()
}

/// Types `line` and Enter. The dialog is first drawn after `early` keys, or with none well before them.
fn type_over(request: &Request, line: &str, early: usize, gaps: &[u64], pause: u64) -> Option<String> {
    let mut person = Person::before(request, pause.is_multiple_of(2), (80, 24));
    if early == 0 {
        person.waits(pause);
    }
    let keys: Vec<_> = line.chars().chain(['⏎']).collect();
    for (at, (&key, &gap)) in keys.iter().zip(gaps.iter().cycle()).enumerate() {
        person.presses(key);
        // People stop to think between words, and before Enter.
        let is_pausing = (key == ' ' && at > 0)
            || keys.get(at + 1) == Some(&'⏎') && at > 0 && key != '\t'
            || at + 1 == early;
        if at + 1 >= early {
            person.waits(if is_pausing && keys.get(at + 1) != Some(&'\t') { pause } else { gap });
        }
    }
    person.waits(5000);
    person.answer
}

#[test]
fn no_ordinary_line_answers_a_choice() {
    let mut runner = TestRunner::new(seeded(1));
    for (line, request) in LINES.lines().flat_map(|line| CHOICES.iter().map(move |request| (line, request))) {
        for early in [0..=0, 1..=line.chars().count().min(8)] {
            let (early, gaps, pause) = timing(early, &mut runner);
            let answer = type_over(request, line, early, &gaps, pause);
            assert_eq!(answer, None, "{line}: {early} {gaps:?} {pause} {}", request.content_type());
        }
    }
}

#[test]
fn no_line_that_was_begun_before_is_sent_from_a_field() {
    let mut runner = TestRunner::new(seeded(1));
    for line in LINES.lines().filter(|line| !line.contains('\t')).flat_map(|line| [line; 6]) {
        let (early, gaps, pause) = timing(1..=line.chars().count().min(8), &mut runner);
        assert_eq!(type_over(&INPUT, line, early, &gaps, pause), None, "{line}: {early} {gaps:?} {pause}");
    }
}

#[test]
fn a_late_enter_after_a_letter_is_not_for_the_next_dialog() {
    for (keys, is_answered) in [("|⏎", false), ("|⏎|⏎", true), ("|||⏎", true), ("|y", true)] {
        let mut person = Person::at(&CHOICES[1], (80, 24));
        person.queue.arrive(2, CHOICES[1].clone());
        assert_eq!(person.types("n").unwrap(), r#"{"value":"No"}"#);
        person.queue.leave(&1);
        assert_eq!(person.types(keys).is_some(), is_answered, "{keys}");
    }
}

#[test]
fn a_person_who_looks_is_done_in_one_key() {
    for (keys, reply) in
        [("y", YES), ("Y⏎", YES), ("１", YES), ("n", NO), ("⏎", NO), ("⏎⏎⏎", NO), ("↑⏎", YES)]
    {
        assert_eq!(Person::at(&CHOICES[0], (80, 24)).types(keys).unwrap(), reply, "{keys}");
    }
    assert_eq!(Person::at(&CHOICES[0], (80, 24)).types("ay").unwrap(), format!("!{YES}"));
}

#[test]
fn a_stray_key_locks_clears_always_and_says_how_to_unlock() {
    for stray in ["x", "Ⓨ", "yarn", "9"] {
        let mut person = Person::at(&CHOICES[0], (80, 24));
        assert_eq!(person.types(&format!("a|{stray}|y|⏎")), None);
        let screen = person.sees();
        assert!(
            screen.contains("Press Tab") && screen.contains("❯ 2. No") && !screen.contains("ALWAYS"),
            "{screen}"
        );
        assert_eq!(person.types("⇥y").unwrap(), YES);
    }
    assert_eq!(Person::at(&CHOICES[0], (80, 24)).types("x|⎋").unwrap(), r#"{"cancelled":true}"#);
}

#[test]
fn a_key_meant_for_one_dialog_never_answers_the_next() {
    let mut person = Person::at(&CHOICES[0], (80, 24));
    person.queue.arrive(2, CHOICES[0].clone());
    person.presses('y');
    person.queue.leave(&1);
    assert_eq!(person.types("||⏎"), None);
}

#[test]
fn a_paste_locks_a_choice_and_fills_a_field() {
    for (request, reply) in [(&CHOICES[0], None), (&*INPUT, Some(r#"{"value":"y z"}"#))] {
        let mut person = Person::at(request, (80, 24));
        assert_eq!(person.queue.input(&Input::Paste("y\rz\r".into()), person.now), None);
        assert_eq!(person.types("|⏎").as_deref(), reply);
    }
}
