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

/// How a line is typed. Times are in milliseconds.
#[derive(Debug)]
struct Timing {
    /// How many keys come before the dialog is first drawn.
    early: usize,
    /// If none does, how long after that the first key comes.
    delay: u64,
    gaps: [u64; 7],
    pause: u64,
}

impl Timing {
    fn random(early: RangeInclusive<usize>, delay: RangeInclusive<u64>, runner: &mut TestRunner) -> Self {
        let ranges = (early, delay, prop::array::uniform7(20..290_u64), 0..3000_u64);
        let (early, delay, gaps, pause) = ranges.new_tree(runner).unwrap().current();
        Self { early, delay, gaps, pause }
    }

    fn before_dialog(line: &str, runner: &mut TestRunner) -> Self {
        Self::random(1..=line.chars().count().min(8), 0..=0, runner)
    }

    fn after_dialog(delay: RangeInclusive<u64>, runner: &mut TestRunner) -> Self {
        Self::random(0..=0, delay, runner)
    }
}

/// Types `line` and Enter.
fn type_over(request: &Request, line: &str, timing: &Timing) -> Option<String> {
    let Timing { early, delay, gaps, pause } = *timing;
    let mut person = Person::before(request, pause.is_multiple_of(2), (80, 24));
    if early == 0 {
        person.waits(delay);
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
    let runner = &mut TestRunner::new(seeded(1));
    for (line, request) in LINES.lines().flat_map(|line| CHOICES.iter().map(move |request| (line, request))) {
        for timing in [
            Timing::before_dialog(line, runner),
            Timing::after_dialog(0..=299, runner),
            Timing::after_dialog(300..=3000, runner),
        ] {
            assert_eq!(
                type_over(request, line, &timing),
                None,
                "{line}: {timing:?} {}",
                request.content_type()
            );
        }
    }
}

#[test]
fn no_line_that_was_begun_before_is_sent_from_a_field() {
    let runner = &mut TestRunner::new(seeded(1));
    for line in LINES.lines().filter(|line| !line.contains('\t')).flat_map(|line| [line; 3]) {
        for timing in [Timing::before_dialog(line, runner), Timing::after_dialog(0..=299, runner)] {
            assert_eq!(type_over(&INPUT, line, &timing), None, "{line}: {timing:?}");
        }
    }
}

#[test]
fn a_late_enter_after_a_letter_is_not_for_the_next_dialog() {
    for (keys, is_answered) in [("|⏎", false), ("|⏎|⏎", true), ("|||⏎", true), ("|y", true)] {
        let mut person = Person::at(&CHOICES[0], (80, 24));
        person.queue.arrive(2, CHOICES[0].clone());
        assert_eq!(person.types("n").unwrap(), NO);
        person.queue.leave(&1);
        assert_eq!(person.types(keys).is_some(), is_answered, "{keys}");
    }
}

#[test]
fn enter_alone_picks_no_option_however_it_is_pressed() {
    let options = json!([{ "label": "a" }, { "label": "b" }]);
    let several = json!({ "questions": [{ "question": "?", "options": options, "multiSelect": true }] });
    let several = request("ask_user_question", &several, "");
    let screen = request("ui.screen", &json!({ "lines": ["> Yes", "  No"] }), "");
    for request in CHOICES[1..].iter().chain([&several, &screen]) {
        for keys in ["⏎", "|⏎|⏎|⏎|⏎", &"⏎".repeat(100), "⇞|⇟|⏎"] {
            let mut person = Person::at(request, (80, 24));
            assert_eq!(person.types(keys), None, "{keys} {}", request.content_type());
            assert!(!person.sees().contains(['❯', '•', '✓']), "{}", person.sees());
        }
    }
    for (keys, value) in [("↑⏎", "Yes"), ("⏎|↓⏎", "No"), ("⏎|1", "Yes"), ("y", "Yes"), ("→⏎", "Yes")]
    {
        let mut person = Person::at(&CHOICES[1], (80, 24));
        assert!(person.sees().contains("· 1. Yes"));
        assert_eq!(person.types(keys).unwrap(), json!({ "value": value }).to_string(), "{keys}");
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
fn a_stray_key_after_switching_back_loses_nothing_that_was_typed() {
    let mut person = Person::at(&INPUT, (80, 24));
    person.types("kept");
    person.queue.start_afresh();
    assert_eq!(person.types("x|⇥⏎").unwrap(), r#"{"value":"kept"}"#);
}

#[test]
fn a_paste_locks_a_choice_and_fills_a_field() {
    for (request, reply) in [(&CHOICES[0], None), (&*INPUT, Some(r#"{"value":"y z"}"#))] {
        let mut person = Person::at(request, (80, 24));
        assert_eq!(person.queue.input(&Input::Paste("y\rz\r".into()), person.now), None);
        assert_eq!(person.types("|⏎").as_deref(), reply);
    }
}

#[test]
fn a_quiet_time_that_ends_during_a_slow_write_is_still_redrawn() {
    let mut person = Person::before(&CHOICES[0], false, (80, 24));
    person.waits(299);
    assert!(!person.sees().contains("esc dismiss"));
    person.now += Duration::from_millis(50);
    assert!(person.queue.next_change(person.now).is_some_and(|at| at <= person.now));
    assert!(person.sees().contains("esc dismiss"));
    assert_eq!(person.queue.next_change(person.now), None);
}
