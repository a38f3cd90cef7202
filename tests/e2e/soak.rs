//! Many children that ask, cancel, time out and die at random. `SOAK_REQUESTS` sets the length.

use std::collections::{HashMap, HashSet};
use std::future::pending;
use std::thread;

use pi_bridge_root::{Handler, Payload, Request, Root};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::peer::{Peer, cancel, request, with};
use crate::support::{World, until};

const CHILDREN: u64 = 8;

/// Echoes a payload, unless it says to hang.
fn echo() -> Handler {
    Handler::raw(|request: Request| async move {
        if request.payload().as_str().contains("hang") {
            pending().await
        } else {
            Ok::<Payload, _>(request.payload().clone())
        }
    })
}

/// Asks in bursts, and returns the outcome of each request whose response it stayed to read.
fn child(seed: u64, requests: usize, connect: impl Fn() -> Peer) -> HashMap<String, Value> {
    let (mut random, mut peer, mut outcomes) = (StdRng::seed_from_u64(seed), connect(), HashMap::new());
    for burst in 0..requests / 10 {
        let mut awaited = HashMap::new();
        // Every child uses the same ids, again and again.
        for id in (0..10).map(|id| id.to_string()) {
            let fate = ["reply", "reply", "cancel", "expire", "hang cancel", "hang expire"]
                [random.random_range(..6_usize)];
            let payload = format!("{seed} {burst} {id} {fate}");
            let timeout = if fate.ends_with("expire") { json!(1) } else { json!("Infinity") };
            peer.send(&with(
                request(&id, if random.random() { "turn" } else { "free" }, json!(payload)),
                "timeoutMs",
                timeout,
            ));
            if fate.ends_with("cancel") {
                peer.send(&cancel(&id));
            }
            awaited.insert(id, payload);
        }
        if random.random_ratio(1, 10) {
            peer = connect();
            continue;
        }
        while !awaited.is_empty() {
            let response = peer.receive();
            let payload = awaited.remove(response["id"].as_str().unwrap()).expect("a repeated response");
            match response["errorCode"].as_str() {
                None => assert_eq!(response["payload"], payload, "a misrouted reply"),
                Some(code) => assert!(
                    payload.ends_with(if code == "cancelled" { "cancel" } else { "expire" }),
                    "{response}"
                ),
            }
            outcomes.insert(payload, response.get("errorCode").cloned().unwrap_or(json!("answered")));
        }
    }
    peer.sync();
    outcomes
}

#[test]
fn no_reply_is_lost_repeated_or_misrouted_and_no_task_leaks() {
    let each = std::env::var("SOAK_REQUESTS").map_or(4000, |count| count.parse().unwrap()) / 80 * 10;
    let (world, runtime) = (World::new(), tokio::runtime::Runtime::new().unwrap());
    let builder = Root::builder().handle("turn", echo()).handle("free", echo().concurrent());
    let root = runtime.block_on(builder.socket(world.endpoint()).log(world.path("log")).start()).unwrap();
    let (bridge, idle_tasks) = (root.bridge(), runtime.metrics().num_alive_tasks());
    let connect = || Peer::admitted(bridge.endpoint().to_str().unwrap(), bridge.token().unwrap().expose());

    let outcomes: Vec<_> = thread::scope(|scope| {
        let children: Vec<_> =
            (0..CHILDREN).map(|seed| scope.spawn(move || child(seed, each, connect))).collect();
        children.into_iter().flat_map(|child| child.join().unwrap()).collect()
    });
    until("the root's tasks to end", || (runtime.metrics().num_alive_tasks() == idle_tasks).then_some(()));
    #[cfg(target_os = "linux")]
    {
        // Each accepted socket is listed under the listener's path for as long as it is open.
        let sockets = std::fs::read_to_string("/proc/net/unix").unwrap();
        assert_eq!(sockets.matches(bridge.endpoint().to_str().unwrap()).count(), 1);
    }

    let log: Vec<_> =
        world.json_lines("log").into_iter().filter(|line| line["payload"].is_string()).collect();
    let logged: HashMap<_, _> =
        log.iter().map(|line| (line["payload"].as_str().unwrap(), &line["outcome"])).collect();
    assert_eq!(logged.len(), log.len(), "a request ended twice");
    assert!(outcomes.iter().all(|(payload, outcome)| logged[payload.as_str()] == outcome));
    assert_eq!(outcomes.iter().map(|(_, outcome)| outcome).collect::<HashSet<_>>().len(), 3);
}
