//! A launcher with a root of its own, which answers confirms with a prompt on stdin.
//!
//!     cargo build --example child && cargo run --example launcher -- target/debug/examples/child

#![allow(clippy::print_stderr, reason = "it is a program")]

use std::sync::Arc;

use anyhow::Context;
use pi_bridge_root::dialog::Confirm;
use pi_bridge_root::{Handler, Request, Role, Root};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};
use tokio::sync::Mutex;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let program = std::env::args_os().nth(1).context("name a program to run")?;
    let typed = Arc::new(Mutex::new(BufReader::new(stdin()).lines()));
    let prompt = Handler::typed(move |confirm: Confirm, request: Request| {
        let typed = Arc::clone(&typed);
        async move {
            // `escape_debug` keeps an agent's text from acting on the terminal.
            let (agent, title) = (request.agent_path().to_string(), confirm.title);
            eprint!("{} asks: {} [y/N] ", agent.escape_debug(), title.escape_debug());
            let line = typed.lock().await.next_line().await?.ok_or("stdin has ended")?;
            Ok(Confirm::reply(line.trim().eq_ignore_ascii_case("y")))
        }
    });

    let builder = match Role::detect() {
        Role::Root => Root::builder().handle("ui.confirm", prompt),
        Role::Child(parent) => Root::builder().pass_up(parent),
    };
    let root = builder.start().await?;
    let status = tokio::process::Command::new(program).envs(root.child_env("worker")).status().await?;
    root.shutdown().await;
    // Returning would wait for a read of stdin that a withdrawn question left behind.
    std::process::exit(status.code().unwrap_or(1))
}
