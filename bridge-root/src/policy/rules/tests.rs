use pi_bridge_protocol::Meta;
use pi_bridge_protocol::wire::Message;
use serde_json::{Value, json};

use super::*;
use crate::RequestId;

/// The deciding rule with its reply, and the warnings.
fn decide(rules: &str, agent: &str, content_type: &str, payload: Value) -> (Option<String>, Vec<String>) {
    let mut meta = Meta::default();
    meta.set_agent_path(agent.split('/').collect());
    meta.last_message = Some("Run it?".into());
    let mut message = Message::request(content_type, payload.into());
    message.meta = Some(meta.into());
    let (request, mut warnings) = (Request::new(RequestId(1), message, crate::now()), Vec::new());
    let decision = rules.parse::<Rules>().unwrap().reply_to(&request, |warning| warnings.push(warning));
    (decision.map(|(number, reply)| format!("{number}: {reply}")), warnings)
}

fn confirm(rules: &str, agent: &str, payload: Value) -> Option<String> {
    decide(rules, agent, "ui.confirm", payload).0
}

#[test]
fn the_first_match_wins_and_ask_stops_the_search() {
    let rules = "[[rule]]\nagent = 'boss'\naction = 'ask'\n\
                 [[rule]]\nagent = 'tester*'\nanswer = true\n\
                 [[rule]]\naction = 'dismiss'";
    let by = |agent| confirm(rules, agent, json!({ "title": "Go?" }));
    assert_eq!(by("boss"), None);
    assert_eq!(by("tester-1/helper").unwrap(), r#"2: {"confirmed":true}"#);
    assert_eq!(by("lead/tester").unwrap(), r#"3: {"cancelled":true}"#);
}

#[test]
fn a_pattern_must_match_the_whole_text_and_never_sees_the_last_message() {
    let rules = "[[rule]]\nmatch = 'Run it\\?|Build\\?\\nall'\nanswer = true";
    assert!(confirm(rules, "a", json!({ "title": "Run it?" })).is_some());
    assert!(confirm(rules, "a", json!({ "title": "Build?", "message": "all" })).is_some());
    for payload in [
        json!({ "title": "Other" }),
        json!({ "title": "Run it?\n" }),
        json!({ "title": "x\nRun it?" }),
        json!({ "title": "Run it?", "message": "rm -rf ~" }),
    ] {
        assert_eq!(confirm(rules, "a", payload), None);
    }
}

#[test]
fn an_answer_that_does_not_fit_is_reported_and_skipped() {
    let rules = "[[rule]]\nanswer = 'Maybe'\n[[rule]]\nanswer = true\n[[rule]]\nanswer = 'no'";
    let (decision, warnings) =
        decide(rules, "a", "ui.select", json!({ "title": "?", "options": ["Yes", "No"] }));
    assert_eq!(decision.unwrap(), r#"3: {"value":"No"}"#);
    assert!(warnings[0].starts_with("rule 1 is skipped") && warnings[1].starts_with("rule 2 is skipped"));
}

#[test]
fn a_table_is_a_raw_reply() {
    let rules = "[[rule]]\ntype = 'deploy'\nanswer = { retries = 2 }";
    assert_eq!(decide(rules, "a", "deploy", json!(7)).0.unwrap(), r#"1: {"retries":2}"#);
    assert_eq!(decide(rules, "a", "other", json!(7)).0, None);
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_cause() {
    for (rest, line, cause) in [
        ("anwser = true", 3, "unknown field `anwser`"),
        ("type = 'x'", 2, "exactly one of"),
        ("answer = true\naction = 'ask'", 2, "exactly one of"),
        ("action = 'allow'", 3, "expected `dismiss` or `ask`"),
        ("answer = 1", 3, "not this integer"),
        ("answer = true\nmatch = 'a)|(b'", 4, "unopened group"),
        ("answer = true\nagent = '[a'", 4, "unclosed character class"),
        ("answer = true\ntype = 'UI.Confirm'", 2, "must be written \"ui.confirm\""),
        ("action = 'dismiss'\ntype = 'select'", 2, "must be written \"ui.select\""),
        ("answer = true\n[[rules]]", 4, "unknown field `rules`"),
    ] {
        let error = format!("\n[[rule]]\n{rest}").parse::<Rules>().unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{rest}: {error}");
    }
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let rules = "\u{feff}[[rule]]\r\n\r\nmatch = '''\r\nGo\\?\r\nnow'''\r\nanswer = true\r\n";
    assert!(confirm(rules, "a", json!({ "title": "Go?", "message": "now" })).is_some());
}
