//! Steps separated by `;`, each a verb and its argument.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, thread};

use pi_bridge_child::blocking::Client;
use pi_bridge_child::build_ui_bridge_env;
use pi_bridge_child::dialog::Notify;
use serde_json::json;

pub(crate) fn run(script: &str) {
    let (step, rest) = script.split_once(';').unwrap_or((script, ""));
    let (verb, argument) = step.trim().split_once(' ').unwrap_or((step.trim(), ""));
    match verb {
        "" => return,
        "print" => println!("{argument}"),
        "warn" => eprintln!("{argument}"),
        "exit" => process::exit(argument.parse().unwrap()),
        "abort" => process::abort(),
        "hang" => thread::sleep(Duration::from_mins(5)),
        "sleep" => thread::sleep(humantime::parse_duration(argument).unwrap()),
        "mark" => append(argument, &process::id().to_string()),
        "await" => while_missing(argument),
        "cat" => _ = io::copy(&mut File::open(argument).unwrap(), &mut io::stdout()).unwrap(),
        "stdin" => println!("stdin: {:?}", io::read_to_string(io::stdin()).unwrap()),
        "environment" => println!("{:?}", env::vars_os().collect::<Vec<_>>()),
        "count" => (0..argument.parse().unwrap()).for_each(|n: u32| println!("line {n}")),
        "confirm" => {
            let client = Client::from_env();
            client.set_last_message(format!("Before {argument}"));
            println!("{argument} {:?}", client.confirm(argument).map_err(|error| error.outcome()));
        }
        "sh" => assert!(Command::new("sh").args(["-c", argument]).status().unwrap().success()),
        "start" => drop(Command::new(argument).spawn()),
        "shout" => {
            (0..100).for_each(|_| Client::from_env().notify(&Notify::new("x".repeat(10_000))).unwrap())
        }
        // The rest runs in a child with this name and a cleared environment, while this process blocks.
        "child" => {
            let mut child = spawner(rest);
            child
                .env_clear()
                .envs(env::vars_os().filter(|(name, _)| name.eq_ignore_ascii_case("SystemRoot")));
            process::exit(child.envs(build_ui_bridge_env(argument)).status().unwrap().code().unwrap())
        }
        // A process that outlives this one, and holds its pipes.
        "orphan" => drop(spawner(&format!("mark {argument}; hang")).spawn()),
        #[cfg(unix)]
        "trap" => trap(argument.to_owned()),

        "say" => say(argument),
        "args" => say(&env::args().skip(1).collect::<Vec<_>>().join(" ")),
        "var" => say(&env::var(argument).unwrap()),
        "tool" | "bad-tool" => {
            println!("{}", json!({ "type": "tool_execution_start", "toolName": argument, "args": {} }));
            println!(
                "{}",
                json!({ "type": "tool_execution_end", "toolName": argument, "isError": verb != "tool" })
            );
        }
        "flood" => flood(argument.parse().unwrap()),
        _ => panic!("no such step: {step}"),
    }
    run(rest);
}

/// A final answer, and the end of the work.
pub(crate) fn say(text: &str) {
    let message = json!({
        "role": "assistant",
        "content": [{ "type": "text", "text": text }],
        "stopReason": "stop",
        "usage": { "input": 3, "output": 4, "totalTokens": 7, "cost": { "total": 0.25 } },
    });
    println!("{}", json!({ "type": "message_end", "message": message }));
    for kind in ["turn_end", "agent_end", "agent_settled"] {
        println!("{}", json!({ "type": kind }));
    }
}

pub(crate) fn append(file: &str, line: &str) {
    File::options()
        .append(true)
        .create(true)
        .open(file)
        .unwrap()
        .write_all(format!("{line}\n").as_bytes())
        .unwrap();
}

fn while_missing(file: &str) {
    // A failed test removes the folder, and nothing else would end the wait.
    while !Path::new(file).exists() && env::current_dir().is_ok() {
        thread::sleep(Duration::from_millis(5));
    }
}

fn spawner(script: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["do", script]);
    command
}

fn flood(megabytes: usize) {
    let delta = json!({ "type": "text_delta", "delta": "x".repeat(1 << 20) });
    let line = format!("{}\n", json!({ "type": "message_update", "assistantMessageEvent": delta }));
    for _ in 0..megabytes {
        io::stdout().write_all(line.as_bytes()).unwrap();
    }
}

/// Lives through signals, and appends the number of each to `file`.
#[cfg(unix)]
fn trap(file: String) {
    let mut signals =
        signal_hook::iterator::Signals::new([libc::SIGINT, libc::SIGTERM, libc::SIGUSR1]).unwrap();
    thread::spawn(move || signals.forever().for_each(|signal| append(&file, &signal.to_string())));
}
