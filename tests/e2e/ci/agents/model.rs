//! A scripted model for the three APIs that the agents speak.

use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::real::model::{read_request, send_events};

/// A key that the prompt holds, and the calls to make for it: `{text?, name, input}`.
pub(super) type Script = (&'static str, Vec<Value>);

pub(super) struct Model {
    pub(super) url: String,
    pub(super) requests: Arc<Mutex<Vec<Value>>>,
}

/// After a script's last call it repeats the results of them all.
pub(super) fn serve(scripts: Vec<Script>) -> Model {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let model = Model { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
    let requests = Arc::clone(&model.requests);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let Some(request) = read_request(&stream) else { continue };
            let step = with_plan_file(next_step(&request, &scripts), &request);
            let named = |events: Vec<Value>| -> Vec<_> {
                events
                    .iter()
                    .map(|it| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap()))
                    .collect()
            };
            let lines = if request["input"].is_array() {
                named(as_responses(&step))
            } else if request["messages"][0]["role"] == "system" {
                vec![format!("data: {}\n\ndata: [DONE]\n\n", as_completion(&step))]
            } else {
                named(as_messages(&step))
            };
            requests.lock().unwrap().push(request);
            send_events(&stream, 200, &lines.concat());
        }
    });
    model
}

fn next_step(request: &Value, scripts: &[Script]) -> Value {
    let items = request["input"].as_array().or(request["messages"].as_array()).into_iter().flatten();
    let (mut script, mut results) = (None, Vec::new());
    for item in items
        .filter(|item| item["role"] != "assistant" && item["arguments"].is_null() && item["input"].is_null())
    {
        if item["role"] == "tool" {
            results.push(item["content"].to_string());
            continue;
        }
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

/// `{plan}` stands for the file that Claude Code has named for its plan.
fn with_plan_file(mut step: Value, request: &Value) -> Value {
    if step["input"]["file_path"] == "{plan}" {
        let text = request["messages"].to_string();
        let file = text.split([' ', '`']).find(|word| word.contains("/.claude/plans/")).unwrap();
        step["input"]["file_path"] = file.split_inclusive(".md").next().into();
    }
    step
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

fn as_completion(step: &Value) -> Value {
    let call = step.get("input").map(|input| {
        let function = json!({ "name": step["name"], "arguments": input.to_string() });
        json!([{ "index": 0, "id": fresh_id(), "type": "function", "function": function }])
    });
    let end = if call.is_some() { "tool_calls" } else { "stop" };
    let delta = json!({ "role": "assistant", "content": step["text"], "tool_calls": call });
    json!({ "id": fresh_id(), "choices": [{ "index": 0, "delta": delta, "finish_reason": end }] })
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
