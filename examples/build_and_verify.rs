//! A builder, and a read-only verifier that sends the work back until it passes.
//!
//!     cargo build --examples && cargo run -- host -- target/debug/examples/build_and_verify "Add a --quiet flag"

#![allow(clippy::print_stdout, reason = "it is a program")]

use anyhow::{Context, bail};
use pi_bridge_launch::Launch;

const ROUNDS: usize = 5;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let goal = std::env::args().nth(1).context("say what to build")?;
    // The builder keeps its conversation. The verifier starts afresh, so that it judges only the work.
    let scratch = tempfile::tempdir()?;
    let builder = Launch::new().agent("builder").session(scratch.path().join("builder.jsonl"));
    let verifier = Launch::new().agent("verifier").tools("read,grep,find,ls");

    let mut orders = format!("Do this, and report what you changed: {goal}");
    for round in 1..=ROUNDS {
        let report = answer(&builder, orders).await?;
        let check = format!(
            "Check the files against the goal. Reply with just PASS, or else with what is wrong.\n\n\
             Goal: {goal}\n\nReport:\n\n{report}"
        );
        let verdict = answer(&verifier, check).await?;
        if verdict.trim() == "PASS" {
            println!("Passed in round {round}.");
            return Ok(());
        }
        orders = format!("A reviewer sent the work back. Mend this, and report again:\n\n{verdict}");
    }
    bail!("the work has not passed after {ROUNDS} rounds")
}

async fn answer(agent: &Launch, prompt: String) -> anyhow::Result<String> {
    let summary = agent.spawn(prompt)?.finish().await;
    match summary.error_message {
        Some(error) => bail!("Pi failed: {error:?}"),
        None => Ok(summary.final_text),
    }
}
