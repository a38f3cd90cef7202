//! A scripted model for the two APIs that Codex and Claude Code speak.

use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::real::model::{read_request, send_events};

/// A key that the prompt holds, and the calls to make for it: `{text?, name, input}`.
pub(super) type Script = (&'static str, Vec<Value>);

/// Returns its URL. After a script's last call it repeats the results of them all.
pub(super) fn serve(scripts: Vec<Script>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let Some(request) = read_request(&stream) else { continue };
            let step = next_step(&request, &scripts);
            let events = if request["input"].is_array() { as_responses(&step) } else { as_messages(&step) };
            let lines =
                events.iter().map(|it| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap()));
            send_events(&stream, 200, &lines.collect::<Vec<_>>().concat());
        }
    });
    url
}

fn next_step(request: &Value, scripts: &[Script]) -> Value {
    let items = request["input"].as_array().or(request["messages"].as_array()).into_iter().flatten();
    let (mut script, mut results) = (None, Vec::new());
    for item in items.filter(|item| item["role"] != "assistant" && item["name"].is_null()) {
        for part in item["content"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice) {
            if part["type"] == "tool_result" || !part["output"].is_null() {
                results.push(format!("{}{}", part["content"], part["output"]));
            } else if let Some((_, steps)) = scripts.iter().find(|(key, _)| part.to_string().contains(key)) {
                (script, results) = (Some(steps), Vec::new());
            }
        }
    }
    let step = script.and_then(|steps| steps.get(results.len()).cloned());
    step.unwrap_or_else(|| json!({ "text": format!("Heard: {}", results.join("\n")) }))
}

fn fresh_id() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!("id_{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

fn as_responses(step: &Value) -> Vec<Value> {
    let text = step.get("text").map(|text| {
        json!({ "type": "message", "id": fresh_id(), "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
    });
    let call = step.get("input").map(|input| {
        let kind = if input.is_string() { "custom_tool_call" } else { "function_call" };
        let (name, namespace) = (&step["name"], &step["namespace"]);
        json!({ "type": kind, "call_id": fresh_id(), "name": name, "namespace": namespace, "input": input, "arguments": input.to_string() })
    });
    let items =
        text.into_iter().chain(call).map(|item| json!({ "type": "response.output_item.done", "item": item }));
    items.chain([json!({ "type": "response.completed", "response": { "id": fresh_id() } })]).collect()
}

fn as_messages(step: &Value) -> Vec<Value> {
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({ "id": fresh_id(), "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage });
    let text = step
        .get("text")
        .map(|text| (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text })));
    let call = step.get("input").map(|input| {
        let block = json!({ "type": "tool_use", "id": fresh_id(), "name": step["name"], "input": {} });
        (block, json!({ "type": "input_json_delta", "partial_json": input.to_string() }))
    });
    let end = json!({ "stop_reason": if call.is_some() { "tool_use" } else { "end_turn" } });
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, (block, delta)) in text.into_iter().chain(call).enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.extend([
        json!({ "type": "message_delta", "delta": end, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]);
    events
}
