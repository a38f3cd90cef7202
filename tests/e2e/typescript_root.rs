//! Our child against a mock of the TypeScript bridge's root, which knows none of our additions.

use std::thread;
use std::time::Duration;

use pi_bridge_child::blocking::Client;
use pi_bridge_child::dialog::Secret;
use pi_bridge_child::{Bridge, Error, Outcome};
use pi_bridge_core::transport::Listener;
use serde_json::{Value, json};

use crate::support::peer::{Peer, event, with};
use crate::support::{World, block_on};

/// Runs `child` while `root` plays the other end. Each call of its argument accepts a connection.
fn converse(child: impl FnOnce(Client) + Send + 'static, root: impl FnOnce(&dyn Fn() -> Peer)) {
    let world = World::new();
    let listener = block_on(Listener::bind_at(&world.endpoint())).unwrap();
    let client = Client::new(Bridge::new(world.endpoint(), "opaque".to_owned().into()).named("worker"));
    let child = thread::spawn(move || child(client));
    root(&|| {
        let mut peer = Peer::accepted(&listener);
        let auth = peer.receive();
        assert_eq!(
            [&auth["type"], &auth["contentType"], &auth["payload"]["token"]],
            ["event", "auth", "opaque"]
        );
        peer.send(&event("auth_ack", Value::Null));
        peer
    });
    child.join().unwrap();
}

fn response(request: &Value, payload: &Value) -> Value {
    json!({ "id": request["id"], "type": "response", "contentType": request["contentType"], "payload": payload })
}

#[test]
fn a_second_response_answers_nothing() {
    let child = |client: Client| {
        client.set_last_message("why");
        assert!(client.confirm("First?").unwrap().is_yes());
        assert!(!client.confirm("Second?").unwrap().is_yes());
    };
    converse(child, |accept| {
        let mut peer = accept();
        let first = peer.receive();
        assert_eq!(
            [&first["meta"]["agentName"], &first["meta"]["lastMessage"], &first["timeoutMs"]],
            ["worker", "why", "Infinity"]
        );
        let yes = response(&first, &json!({ "confirmed": true }));
        let second = peer.call(&yes);
        peer.send(&yes);
        peer.send(&response(&second, &json!({ "confirmed": false })));
        assert_eq!(peer.next_text(), None);
    });
}

#[test]
fn no_error_or_odd_reply_reads_as_yes() {
    let cases = [
        (json!("cancelled"), json!(null), Outcome::Cancelled),
        (json!("handler timed out"), json!(null), Outcome::TimedOut),
        (json!("No handler registered for contentType \"ui.confirm\""), json!(null), Outcome::Unanswered),
        (json!("novel"), json!({ "confirmed": true }), Outcome::Failed),
        (json!(null), json!(true), Outcome::Failed),
        (json!(null), json!({ "confirmed": "yes" }), Outcome::Failed),
    ];
    let outcomes = cases.clone().map(|(.., outcome)| outcome);
    converse(
        move |client| assert_eq!(outcomes.map(|_| client.confirm("Go?").unwrap_err().outcome()), outcomes),
        |accept| {
            let mut peer = accept();
            for (error, payload, _) in cases {
                let request = peer.receive();
                peer.send(&with(response(&request, &payload), "error", error));
            }
            assert_eq!(peer.next_text(), None);
        },
    );
}

#[test]
fn no_secret_is_asked_for() {
    let child = |client: Client| {
        let error = client.ask(&Secret::new("Token?")).unwrap_err();
        assert!(error.to_string().contains("may log a secret"), "{error}");
    };
    converse(child, |accept| assert_eq!(accept().next_text(), None));
}

#[test]
fn a_root_that_never_answers_is_timed_out_and_told() {
    let child = |client: Client| {
        assert!(matches!(
            client.with_timeout(Duration::from_millis(20)).confirm("Go?"),
            Err(Error::TimedOut)
        ));
        client.send_event("done", &()).unwrap();
    };
    converse(child, |accept| {
        let mut peer = accept();
        let request = peer.receive();
        assert!((1..=20).contains(&request["timeoutMs"].as_u64().unwrap()));
        assert_eq!(peer.receive()["payload"], json!({ "cancelledId": request["id"] }));
        assert_eq!(peer.receive()["contentType"], "done");
        assert_eq!(peer.next_text(), None);
    });
}

#[test]
fn a_connection_lost_between_calls_fails_neither() {
    let (dropped, was_dropped) = std::sync::mpsc::channel();
    let child = move |client: Client| {
        client.forward("t", &1).unwrap();
        was_dropped.recv().unwrap();
        client.forward("t", &2).unwrap();
    };
    converse(child, |accept| {
        for _ in 0..2 {
            let mut peer = accept();
            let request = peer.receive();
            peer.send(&response(&request, &json!(3)));
            peer.close();
            _ = dropped.send(());
        }
    });
}

#[test]
fn a_lost_connection_fails_the_call_and_the_next_one_reconnects() {
    let child = |client: Client| {
        assert!(matches!(client.forward("t", &1), Err(Error::Lost(_))));
        assert_eq!(client.forward("t", &2).unwrap().unwrap().as_str(), "3");
    };
    converse(child, |accept| {
        accept().receive();
        let mut peer = accept();
        let request = peer.receive();
        peer.send(&response(&request, &json!(3)));
        assert_eq!(peer.next_text(), None);
    });
}

#[test]
fn a_call_after_an_unnoticed_loss_goes_out_on_a_new_connection() {
    let (closed, await_close) = std::sync::mpsc::channel();
    let child = move |client: Client| {
        assert!(client.confirm("First?").unwrap().is_yes());
        await_close.recv().unwrap();
        assert!(client.confirm("Second?").unwrap().is_yes());
    };
    converse(child, |accept| {
        for title in ["First?", "Second?"] {
            let mut peer = accept();
            let request = peer.receive();
            assert_eq!(request["payload"]["title"], title);
            peer.send(&response(&request, &json!({ "confirmed": true })));
            peer.close();
            _ = closed.send(());
        }
    });
}
