//! The programs that tests start: a scripted process, a `--handler`, and a fake Pi.
//!
//! It is an example target, so `cargo test` builds it and `cargo install` doesn't.

#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, reason = "it is test code")]

#[cfg(windows)]
mod console;
mod script;

use std::io;

use serde_json::{Value, json};

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args[0].as_str() {
        "do" => script::run(&args[1]),
        "handle" => handle(&args[1..]),
        #[cfg(unix)]
        "terminal" => act_as_terminal(&args[1..]),
        #[cfg(windows)]
        "console" => console::run(&args[1..]),
        "--version" => println!("9.9.9"),
        _ => act_as_pi(),
    }
}

/// Appends the request to the file in `args`, if any, and runs the script in `payload.do`, if any.
/// Unless the script exits, it replies with the whole request.
fn handle(args: &[String]) {
    let request = io::read_to_string(io::stdin()).unwrap();
    if let [file] = args {
        script::append(file, request.trim_end());
    }
    if let Some(script) = serde_json::from_str::<Value>(&request).unwrap()["payload"]["do"].as_str() {
        script::run(script);
    }
    print!("{request}");
}

/// Runs a command on a terminal that goes away with this process, and prints what it shows.
#[cfg(unix)]
fn act_as_terminal(command: &[String]) {
    let pair = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
    pair.slave
        .spawn_command(portable_pty::CommandBuilder::from_argv(command.iter().map(Into::into).collect()))
        .unwrap();
    let (mut output, mut chunk) = (pair.master.try_clone_reader().unwrap(), [0; 4096]);
    while let Ok(size @ 1..) = output.read(&mut chunk) {
        println!("{:?}", String::from_utf8_lossy(&chunk[..size]));
    }
}

/// Runs a prompt that starts with `do:` as a script, and repeats any other.
fn act_as_pi() {
    let prompt = io::read_to_string(io::stdin()).unwrap();
    println!("{}", json!({ "type": "session", "id": "s1", "cwd": std::env::current_dir().unwrap() }));
    match prompt.strip_prefix("do:") {
        Some(script) => script::run(script),
        None => script::say(&prompt),
    }
}
