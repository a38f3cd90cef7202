//! A scripted model on loopback, for real Pi to talk to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::{fs, thread};

use serde_json::{Value, json};

/// One response. In its text, `{result}` is the last tool's result and `{prompt}` is the prompt.
#[derive(Clone)]
pub(crate) enum Turn {
    Say(String),
    Call(String, &'static str, Value),
    /// Several calls at once.
    Calls(Vec<(&'static str, Value)>),
    /// Text that ends at the output limit.
    CutOff,
    /// An HTTP error, after which the script goes on.
    Fail(u16),
}

pub(crate) fn say(text: &str) -> Turn {
    Turn::Say(text.into())
}

pub(crate) fn call(tool: &'static str, arguments: Value) -> Turn {
    Turn::Call(String::new(), tool, arguments)
}

pub(crate) fn bash(text: &str, command: &str) -> Turn {
    Turn::Call(text.into(), "bash", json!({ "command": command }))
}

/// Makes `mock/m` the default model of the Pi whose folder is `agent_dir`. It follows the first
/// script whose key is in the prompt, and repeats any other prompt. Each response costs a cent.
pub(crate) fn serve(agent_dir: &Path, scripts: Vec<(&'static str, Vec<Turn>)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let price = json!({ "input": 1000, "output": 0, "cacheRead": 0, "cacheWrite": 0 });
    let provider = json!({ "baseUrl": url, "api": "openai-completions", "apiKey": "x", "models": [{ "id": "m", "contextWindow": 10_000_000, "cost": price }] });
    let settings = json!({ "defaultProvider": "mock", "defaultModel": "m", "quietStartup": true, "retry": { "baseDelayMs": 1 } });
    fs::create_dir_all(agent_dir).unwrap();
    fs::write(agent_dir.join("models.json"), json!({ "providers": { "mock": provider } }).to_string())
        .unwrap();
    fs::write(agent_dir.join("settings.json"), settings.to_string()).unwrap();
    thread::spawn(move || {
        let mut scripts = scripts;
        for stream in listener.incoming().flatten() {
            respond(&stream, &mut scripts);
        }
    });
}

/// The JSON body of an HTTP request.
pub(crate) fn read_request(stream: &TcpStream) -> Option<Value> {
    let mut reader = BufReader::new(stream);
    let headers: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length =
        headers.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())?;
    serde_json::from_reader(reader.take(length)).ok()
}

pub(crate) fn send_events(mut stream: &TcpStream, status: u16, body: &str) -> Option<()> {
    let head = format!("HTTP/1.1 {status} X\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n");
    stream.write_all((head + body).as_bytes()).ok()
}

fn respond(stream: &TcpStream, scripts: &mut [(&str, Vec<Turn>)]) -> Option<()> {
    let request = read_request(stream)?;
    let messages = request["messages"].as_array()?;
    let since_prompt = &messages[messages.iter().rposition(|message| message["role"] == "user")?..];
    let (prompt, result) = (text_of(since_prompt.first()?), text_of(since_prompt.last()?));
    let at = since_prompt.iter().filter(|message| message["role"] == "assistant").count();
    let turn = match scripts.iter_mut().find(|(key, _)| prompt.contains(key)) {
        Some((_, turns)) if matches!(turns.get(at), Some(Turn::Fail(_))) => turns.remove(at),
        Some((_, turns)) => turns.get(at).or(turns.last())?.clone(),
        None => say("{prompt}"),
    };

    let chunk = |delta: Value, end: Option<&str>| {
        format!("data: {}\n\n", json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": end }] }))
    };
    let words = |text: String, end| {
        chunk(json!({ "content": text.replace("{result}", &result).replace("{prompt}", &prompt) }), end)
    };
    let calls = |all: Vec<(&str, Value)>| {
        let call = |(index, (name, arguments)): (usize, (&str, Value))| {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            json!({ "index": index, "id": format!("c{at}-{index}"), "type": "function", "function": function })
        };
        chunk(
            json!({ "tool_calls": all.into_iter().enumerate().map(call).collect::<Vec<_>>() }),
            Some("tool_calls"),
        )
    };
    let usage = format!(
        "data: {}\n\n",
        json!({ "choices": [], "usage": { "prompt_tokens": 10, "completion_tokens": 5 } })
    );
    let (status, body) = match turn {
        Turn::Say(text) => (200, words(text, Some("stop")) + &usage),
        Turn::Call(text, name, arguments) => {
            (200, words(text, None) + &calls(vec![(name, arguments)]) + &usage)
        }
        Turn::CutOff => (200, words("Half a".into(), Some("length")) + &usage),
        Turn::Calls(all) => (200, calls(all) + &usage),
        Turn::Fail(status) => (status, json!({ "error": { "message": "scripted failure" } }).to_string()),
    };
    send_events(stream, status, &body)
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    }
}
