//! A headless agent that asks before it acts.
//!
//!     cargo build --example child && cargo run -- host -- target/debug/examples/child

#![allow(clippy::print_stdout, reason = "it is a program")]

use pi_bridge_child::blocking::Client;
use pi_bridge_child::{Error, Reply};

fn main() -> Result<(), Error> {
    let client = Client::from_env();
    client.set_last_message("The cache is **stale**. Rebuilding it takes ten minutes.");
    match client.confirm("Delete the cache?")? {
        Reply::Answered(true) => println!("Deleting the cache."),
        Reply::Answered(false) | Reply::Dismissed => println!("Keeping the cache."),
        Reply::NoReply => println!("Nobody could be asked, so the cache stays."),
    }
    Ok(())
}
