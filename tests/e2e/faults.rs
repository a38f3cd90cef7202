//! Children that misbehave. Each test checks that another child is served meanwhile.

use serde_json::json;

use crate::support::peer::{Peer, event, frame, request};
use crate::support::{Host, World};

const RULES: &str =
    "[[rule]]\ntype = 'ping'\nanswer = { pong = true }\n[[rule]]\ntype = 'ui.input'\nanswer = 'x'";

fn host(world: &World) -> Host<'_> {
    world.write(
        "rules",
        format!("{RULES}\n[[rule]]\ntype = 'large'\nanswer = {{ text = '{}' }}", "x".repeat(1 << 20)),
    );
    world.host(&["--ui", "inbox", "--rules", "rules"])
}

#[track_caller]
fn is_served(peer: &mut Peer) {
    assert_eq!(peer.call(&request("p", "ping", json!(null)))["payload"]["pong"], true);
}

#[track_caller]
fn is_healthy(host: &Host<'_>, #[cfg_attr(not(target_os = "linux"), expect(unused))] megabytes: usize) {
    is_served(&mut host.asker());
    #[cfg(target_os = "linux")]
    assert!(host.process.peak_megabytes() < megabytes, "{} MiB", host.process.peak_megabytes());
}

#[test]
fn a_child_that_never_reads_is_dropped() {
    let world = World::new();
    let host = host(&world);
    let (mut deaf, large) = (host.asker(), frame(&request("1", "large", json!(null))));
    deaf.write(&large.repeat(60));
    is_healthy(&host, 150);
    while deaf.write(&large) {}
    host.process.await_stderr("left its replies unread, past the limit of 64 MiB");
    is_healthy(&host, 150);
}

#[test]
fn a_child_that_drips_bytes_is_answered_in_the_end() {
    let world = World::new();
    let host = host(&world);
    let (mut slow, mut other) = (host.asker(), host.asker());
    for byte in frame(&request("1", "ping", json!("é"))) {
        slow.write(&[byte]);
        is_served(&mut other);
    }
    assert_eq!(slow.receive()["id"], "1");
}

#[test]
fn a_flood_of_requests_is_refused_past_the_limit() {
    let world = World::new();
    let host = host(&world);
    let mut flood = host.asker();
    flood.write(
        &(0..5000).flat_map(|id| frame(&request(&id.to_string(), "t", json!(id)))).collect::<Vec<_>>(),
    );
    for id in 1024..5000 {
        let response = flood.receive();
        assert_eq!([&response["id"], &response["errorCode"]], [&id.to_string(), "overloaded"]);
    }
    is_healthy(&host, 60);
    drop(flood);
    world.await_pending(0);
}

#[test]
fn a_flood_of_notifications_fills_no_memory_though_an_answerer_stalls() {
    let world = World::new();
    let host = host(&world);
    let (mut flood, mut stalled) = (host.asker(), host.answerer());
    stalled.call(&request("w", "bridge.watch", json!({})));
    let notification = frame(&event("ui.notify", json!({ "message": "hi", "padding": "x".repeat(50_000) })));
    for _ in 0..2000 {
        flood.write(&notification);
    }
    flood.sync();
    host.process.await_stderr("events are being dropped");
    is_healthy(&host, 80);
}

#[test]
fn deep_nesting_overflows_no_stack() {
    let world = World::new();
    let host = host(&world);
    let mut peer = host.asker();
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let form =
        format!(r#"{{"title":"?","options":[{{"label":"a","value":{deep}}}],"defaultOption":{deep}}}"#);
    for (content_type, payload) in
        [("ping", &deep), ("ui.input", &deep), ("ui.input", &form), ("t", &deep), ("select_with_note", &form)]
    {
        let fields =
            format!(r#""contentType":"{content_type}","payload":{payload},"meta":{{"agentPath":{deep}}}"#);
        assert_eq!(
            peer.call(&format!(r#"{{"id":"1","type":"request","timeoutMs":50,{fields}}}"#))["id"],
            "1"
        );
    }
    is_healthy(&host, 60);
}

#[cfg(unix)]
#[test]
fn a_thousand_strangers_are_each_closed_in_time() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.current.max(Some(4096)), ..limit }).unwrap();

    let world = World::new();
    let host = host(&world);
    let mut strangers: Vec<_> = (0..1000).map(|_| Peer::stranger(&host.endpoint)).collect();
    assert!(strangers.iter_mut().all(|stranger| stranger.write(&4096_u32.to_be_bytes())));
    is_healthy(&host, 60);
    assert!(strangers.iter_mut().all(|stranger| stranger.next_text().is_none()));
}

#[cfg(unix)]
#[test]
fn running_out_of_descriptors_delays_only_newcomers() {
    let world = World::new();
    world.write("rules", RULES);
    let script = ["-c", "ulimit -n 40 && exec \"$0\" host --rules rules", crate::support::BINARY];
    let host = world.host_from(world.program("sh").args(script));
    let mut connected = host.asker();
    let crowd: Vec<_> = (0..60).map(|_| Peer::stranger(&host.endpoint)).collect();
    host.process.await_stderr("new children can't connect");
    is_served(&mut connected);
    drop(crowd);
    is_healthy(&host, 60);
}

#[test]
fn a_nested_hosts_children_do_not_share_one_connections_limit() {
    let world = World::new();
    let outer = host(&world);
    let inner = world.host_from(&mut outer.cli(&["host"]));
    let mut children = [inner.asker(), inner.asker()];
    for child in &mut children {
        (0..600).for_each(|id| child.send(&request(&id.to_string(), "t", json!(id))));
    }
    world.await_pending(1200);
}

#[cfg(unix)]
#[test]
fn closed_output_stops_no_host() {
    let world = World::new();
    world.write("rules", RULES);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let script = "pi-bridge ask notify hi && pi-bridge ask input Name? && pi-bridge ask input Name? > out";
    let mut host = world.cli(&["host", "--rules", "rules", "--", "sh", "-c", script]);
    assert!(host.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
    assert_eq!(world.lines("out"), ["x"]);
}
