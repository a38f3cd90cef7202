//! Claude Code's plans, its own prompt, and its permission tool.

use serde_json::json;

use super::{Agents, call, press_until, shell, write};
use crate::support::BINARY;
use crate::support::process::Launch;

#[test]
#[ignore = "needs the agents"]
fn a_plan_is_sent_back_then_approved_and_carried_out_and_no_rule_edits_before_that() {
    let draft = call("Write", &json!({ "file_path": "{plan}", "content": "# Greet\n\n1. Write **hello**." }));
    let plan = || call("ExitPlanMode", &json!({}));
    let steps = vec![write("claude", "early.txt"), draft, plan(), plan(), write("claude", "late.md")];
    let agents = Agents::new(vec![("JOB", steps)]);
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    let window = agents.open("claude", "JOB", &["--permission-mode", "plan"]);
    agents.answer("early.txt", &["no"]);
    agents.answer("Write **hello**", &["no", "--reason=Shorter, please."]);
    agents.hears("Shorter, please.");
    agents.answer("Write **hello**", &["accept-edits"]);
    window.shows(&["Heard:", "accept edits on"]);
    assert!(agents.has_made("late.md") && !agents.has_made("early.txt"));
}

#[test]
#[ignore = "needs the agents and Chromium"]
fn a_plan_is_read_and_approved_on_the_page() {
    let plan = "# Greet\n\n1. Write this:\n\n```\nhello\n```\n\n2. Stop.";
    let draft = call("Write", &json!({ "file_path": "{plan}", "content": plan }));
    let agents =
        Agents::new(vec![("JOB", vec![draft, call("ExitPlanMode", &json!({})), write("claude", "late.md")])]);
    let _host = agents.world.host(&["--ui=inbox"]);
    let window = agents.open("claude", "JOB", &["--permission-mode", "plan"]);
    agents.world.await_pending(1);
    crate::ci::browser::passes_in(&agents.world, "plan.mjs", &[]);
    window.shows(&["Heard:"]);
    assert!(agents.has_made("late.md"));
}

#[test]
#[ignore = "needs the agents"]
fn a_question_goes_back_to_its_own_prompt_and_an_answer_there_takes_the_card_away() {
    let steps = ["touch asked", "touch other && tail -f other"].map(|command| shell("claude", command));
    let agents = Agents::new(vec![("JOB", steps.into())]);
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    let mut window = agents.open("claude", "JOB", &["--permission-mode", "manual"]);
    agents.answer("touch asked", &["hand-back"]);
    window.shows(&["Do you want to proceed?"]);
    assert!(agents.world.pending().is_empty());
    press_until(&mut window, "1", || agents.has_made("asked"));

    agents.world.await_pending(1);
    window.shows(&["tail -f other", "Do you want to proceed?"]);
    press_until(&mut window, "1", || agents.has_made("other"));
    // The command never ends.
    agents.world.await_pending(0);
    window.press("\x1b");
}

#[test]
#[ignore = "needs the agents"]
fn the_permit_tool_carries_claude_codes_permissions_and_questions() {
    let options = ["Red", "Blue"].map(|label| json!({ "label": label, "description": "a colour" }));
    let questions =
        json!([{ "question": "Which?", "header": "Colour", "options": options, "multiSelect": false }]);
    let ask = json!({ "text": "I wonder.", "name": "AskUserQuestion", "input": { "questions": questions } });
    let agents = Agents::new(vec![(
        "JOB",
        vec![shell("claude", "touch allowed"), shell("claude", "touch denied"), ask],
    )]);
    agents.world.cli(&["setup", "claude", "--remove"]).run().exits(0);
    let _host = agents.world.host(&["--ui=inbox", "--rules=rules"]);
    let config = json!({ "mcpServers": { "person": { "command": BINARY, "args": ["mcp"] } } }).to_string();
    let mut claude = agents.start(
        "claude",
        "JOB",
        &["--permission-prompt-tool", "mcp__person__permit", "--mcp-config", &config],
    );
    let pending = &agents.world.await_pending(1)[0];
    assert_eq!(
        json!([pending["contentType"], pending["agentPath"]]),
        json!(["ask_user_question", ["claude"]])
    );
    agents.world.answer(pending, &["Blue"]).exits(0);
    let said = claude.finish().exits(0).stdout.clone();
    assert!(said.contains("Not today.") && said.contains("Blue"), "{said}");
    assert!(agents.has_made("allowed") && !agents.has_made("denied"));
}
