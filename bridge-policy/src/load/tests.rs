use pi_bridge_protocol::{Inquiry, Meta};
use serde_json::{Value, json};

use super::*;
use crate::{Decision, Disk, Policy};

/// The deciding rule with its reply, and the warnings.
fn decide(rules: &str, agent: &str, content_type: &str, payload: Value) -> (Option<String>, Vec<String>) {
    let mut meta = Meta::default();
    meta.set_agent_path(agent.split('/').collect());
    meta.last_message = Some("Run it?".into());
    let policy = Policy::from(rules.parse::<Rules>().unwrap());
    let case = Case::new(Inquiry::new(content_type, payload.into(), meta).into(), Disk::Read, policy.book());
    let mut warnings = Vec::new();
    match policy.decide(&case, &mut |warning| warnings.push(warning)) {
        Decision::Settled(it) => (Some(format!("{}: {}", it.number.unwrap(), it.reply)), warnings),
        Decision::Referred(_) => (None, warnings),
    }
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
    assert!(["rule 1 is skipped", "rule 2 is skipped"].iter().all(|it| warnings.concat().contains(it)));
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

fn gate(command: &str) -> Value {
    json!({ "title": format!("Dangerous command:\n\n  {command}\n\nAllow?"), "options": ["Yes", "No"] })
}

#[test]
fn no_broader_rule_approves_what_an_earlier_one_was_meant_to_refuse() {
    let deploy = json!({ "title": "Deploy?", "message": { "to": "production" } });
    for (first, content_type, payload, cure) in [
        ("match = '(?s).*rm -rf.*'\nanswer = false", "ui.select", gate("rm -rf /"), "action = \"dismiss\""),
        ("match = '(?s).*rm -rf.*'\nanswer = 'Deny'", "ui.select", gate("rm -rf /"), "an answer that fits"),
        ("match = '.*git push.*'\nanswer = 'No'", "ui.select", gate("git push"), "(?s)"),
        ("match = '.*git push.*'\naction = 'ask'", "ui.select", gate("git push"), "(?s)"),
        ("match = 'git push'\naction = 'dismiss'", "ui.select", gate("git push"), "(?s)"),
        ("match = '(?s).*production.*'\naction = 'dismiss'", "deploy", deploy, "isn't a string"),
    ] {
        let rules =
            format!("[[rule]]\n{first}\n[[rule]]\nanswer = 'Yes'\n[[rule]]\nanswer = {{ go = true }}");
        let (decision, warnings) = decide(&rules, "a", content_type, payload);
        assert_eq!(decision, None, "{first}");
        assert!(warnings.iter().any(|it| it.starts_with("rule 1 ") && it.contains(cure)), "{warnings:?}");
    }
}

#[test]
fn rules_that_agree_across_kinds_of_dialog_keep_working() {
    let rules = "[[rule]]\nmatch = '(?s).*rm -rf.*'\nanswer = false\n\
                 [[rule]]\nmatch = '(?s).*rm -rf.*'\nanswer = 'No'\n\
                 [[rule]]\nanswer = true\n[[rule]]\nanswer = 'Yes'";
    assert_eq!(decide(rules, "a", "ui.select", gate("rm -rf /")).0.unwrap(), r#"2: {"value":"No"}"#);
    assert_eq!(decide(rules, "a", "ui.select", gate("sudo ls")).0.unwrap(), r#"4: {"value":"Yes"}"#);
}

#[test]
fn a_refusal_matches_what_was_meant_whichever_side_has_a_pasted_character() {
    for (pattern, command) in [
        ("git\u{a0}push", "git push"),
        ("git push", "git\u{a0}push"),
        ("git push\u{200b} –force", "git push --force"),
        ("echo “hi”", "echo \"hi\""),
    ] {
        let rules = format!("[[rule]]\nmatch = '(?s).*{pattern}.*'\nanswer = 'No'\n[[rule]]\nanswer = 'Yes'");
        assert_eq!(
            decide(&rules, "a", "ui.select", gate(command)).0.unwrap(),
            r#"1: {"value":"No"}"#,
            "{pattern}"
        );
        assert_eq!(decide(&rules, "a", "ui.select", gate("ls")).0.unwrap(), r#"2: {"value":"Yes"}"#);
    }
    let rules = "[[rule]]\nagent = 'night\u{2011}shift'\naction = 'dismiss'\n[[rule]]\nanswer = true";
    assert_eq!(confirm(rules, "night-shift", json!({ "title": "Go?" })).unwrap(), r#"1: {"cancelled":true}"#);
}

#[test]
fn only_a_certain_refusal_overrules_an_ask() {
    let select = json!({ "title": "Delete?", "options": ["No backup, delete now", "No", "Keep"] });
    let by = |rule: &str, content_type, payload: &Value| {
        decide(
            &format!("ask = [{{ contains = 'Delete' }}]\nrule = [{{ {rule} }}]"),
            "a",
            content_type,
            payload.clone(),
        )
        .0
    };
    assert_eq!(by("answer = 'No backup, delete now'", "ui.select", &select), None);
    assert_eq!(by("answer = 'No'", "ui.select", &select), None);
    assert_eq!(by("answer = 'no'", "ui.input", &json!({ "title": "Delete?" })), None);
    assert!(by("action = 'dismiss'", "ui.select", &select).is_some());
    assert!(by("answer = false", "ui.confirm", &json!({ "title": "Delete?" })).is_some());
}

#[test]
fn a_pattern_that_says_yes_is_never_widened() {
    let rules = "[[rule]]\nmatch = '.*cargo test.*'\nanswer = 'Yes'";
    assert_eq!(decide(rules, "a", "ui.select", gate("cargo test")).0, None);
}

#[test]
fn a_rule_approves_an_approval_only_if_it_names_the_type() {
    let by = |rules| decide(rules, "a", "ui.approval", json!({ "tool": "bash", "command": "ls" })).0;
    for rules in [
        "rule = [{ answer = true }]",
        "rule = [{ answer = 'yes' }]",
        "rule = [{ answer = { approved = true } }]",
    ] {
        assert_eq!(by(rules), None, "{rules}");
    }
    assert_eq!(by("rule = [{ type = 'ui.approval', answer = true }]").unwrap(), r#"1: {"approved":true}"#);
    let both =
        "rule = [{ type = 'ui.approval', answer = true }]\ndeny = [{ command = 'ls', reason = 'No.' }]";
    assert_eq!(by(both).unwrap(), r#"2: {"approved":false,"reason":"No."}"#);
}

#[test]
fn contains_and_agent_cover_plain_dialogs_and_command_does_not() {
    let by = |table: &str| {
        decide(&format!("rule = [{{ answer = 'Yes' }}]\n{table}"), "ops", "ui.select", gate("git push")).0
    };
    assert_eq!(by("deny = [{ contains = ['xyz', 'git push'] }]").unwrap(), r#"2: {"cancelled":true}"#);
    assert_eq!(by("deny = [{ agent = 'op*' }]").unwrap(), r#"2: {"cancelled":true}"#);
    assert_eq!(by("ask = [{ contains = 'git push' }]"), None);
    assert_eq!(by("ask = [{ agent = 'dev' }, { command = 'git push' }]").unwrap(), r#"1: {"value":"Yes"}"#);
}

#[test]
fn a_table_that_could_not_mean_what_it_says_is_refused() {
    for (table, cause) in [
        ("[[allow]]\ncontains = 'test'", "anything could follow"),
        ("[[allow]]\nname = 'all'", "needs a"),
        ("[[allow]]\ncommand = 'make $X'", "plain words"),
        ("[[allow]]\ncommand = 'make > log'", "plain words"),
        ("[[allow]]\ncommand = 'make # all'", "plain words"),
        ("[[allow]]\nurl = 'https://*/docs'", "no URL pattern"),
        ("[[deny]]\ncommand = 'a'\nwithin = 'b'", "holds everywhere"),
        ("[[allow]]\ncommand = 'git * status'", "last and apart"),
        ("[[allow]]\ncommand = 'a && b'", "several commands"),
        ("[[allow]]\ncommand = ['ls', ' ']", "empty"),
        ("[[allow]]\npath = '../x'", "no `..`"),
        ("[[deny]]\ncommand = 'curl * | sh'", "use `contains`"),
        ("[[deny]]\ncommand = 'a'\npath = 'b'", "table of its own"),
        ("[[deny]]\ncommands = 'a'", "unknown field"),
        ("[[ask]]\nagent = 1", "a list of strings"),
    ] {
        let error = table.parse::<Rules>().unwrap_err();
        assert!(error.cause.contains(cause), "{table}: {error}");
    }
}

#[test]
fn a_table_in_another_form_is_told_the_right_one() {
    for source in ["[allow]\ncommand = 'ls'", "allow = ['ls']"] {
        let error = source.parse::<Rules>().unwrap_err();
        assert!(error.cause.contains("[[allow]]"), "{error}");
    }
}

#[test]
fn a_pasted_character_that_looks_like_a_plain_one_is_named() {
    for (line, cause) in [
        ("command =\u{a0}'a'", "special space"),
        ("\u{a0}\u{a0}command = 'a'", "special space"),
        ("command = 'a'\u{3000}", "special space"),
        ("command = “a”", "curly quote"),
    ] {
        let error = format!("[[deny]]\n{line}\n").parse::<Rules>().unwrap_err();
        assert!(error.line == 2 && error.cause.contains(cause), "{line}: {error}");
    }
    let error = "[[deny]]\nreason = '“a”'\ncommand = a\nname = '\u{a0}'".parse::<Rules>().unwrap_err();
    assert!(error.line == 3 && !error.cause.contains("the line has"), "{error}");
}

#[test]
fn a_deny_or_ask_that_a_pasted_character_would_disable_is_refused() {
    for (condition, cause) in [
        ("command = 'git\u{a0}push *'", "special space"),
        ("command = ['ls', 'git push\u{200b} *']", "invisible"),
        ("command = 'git push –force *'", "dash"),
        ("command = 'git “push” *'", "curly quote"),
        ("contains = 'git\u{a0}push'", "special space"),
        ("path = '.env\u{200e}'", "invisible"),
        ("tool = 'web\u{2011}fetch'", "dash"),
        ("agent = 'deployer\u{a0}*'", "special space"),
    ] {
        for kind in ["deny", "ask"] {
            let error = format!("[[{kind}]]\n{condition}").parse::<Rules>().unwrap_err();
            assert!(error.line == 2 && error.cause.contains(cause), "{condition}: {error}");
        }
    }
    "[[deny]]\npath = 'café/*'\nreason = 'Don’t'\n[[allow]]\npath = 'a – b'".parse::<Rules>().unwrap();
}
