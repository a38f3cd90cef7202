//! The root and child crates, joined by a real socket or pipe.

use std::future::pending;
use std::time::Duration;

use futures_util::future::join_all;
use pi_bridge_child::dialog::{Confirm, Notify, Question};
use pi_bridge_child::{Bridge, Client, ConnectError, Error, ErrorCode, Outcome, Payload, Reply, blocking};
use pi_bridge_core::var;
use pi_bridge_root::{Answer, Builder, Handler, Hold, Request, Root, Takes, Update};
use tokio::sync::mpsc;

use crate::support::{World, block_on};

/// Runs `test` with a root, whose socket is in a scratch folder.
fn with_root(builder: Builder, test: impl AsyncFnOnce(Root)) {
    let world = World::new();
    block_on(async { test(builder.socket(world.endpoint()).start().await.unwrap()).await });
}

fn double() -> Handler {
    Handler::typed(|number: u32, _| async move { Ok(number.checked_mul(2).expect("it overflows")) })
}

fn code(result: Result<Option<Payload>, Error>) -> ErrorCode {
    let Err(Error::Refused(failure)) = result else { panic!("{result:?}") };
    failure.code
}

#[test]
fn with_no_bridge_every_call_is_a_no_op() {
    let client = blocking::Client::new(None);
    client.set_last_message("text");
    assert_eq!(client.confirm("?").unwrap(), Reply::NoReply);
    assert_eq!(client.select("?", ["a"]).unwrap(), Reply::NoReply);
    assert_eq!(client.questions([Question::new("h", "?")]).unwrap(), Reply::NoReply);
    assert_eq!(client.forward("t", &1).unwrap(), None);
    client.notify(&Notify::new("hi")).unwrap();
}

#[test]
fn a_failure_ends_only_its_own_request() {
    let huge = Handler::raw(|_| async { Ok(Payload::new(&"x".repeat(10 << 20))?) });
    let unfit = Handler::raw(|_| async { Ok(Payload::new("yes")?) });
    let builder = Root::builder().handle("double", double()).handle("huge", huge).handle("ui.confirm", unfit);
    with_root(builder, async |root| {
        let client = Client::new(root.bridge());
        assert_eq!(code(client.forward("double", &u32::MAX).await), ErrorCode::HandlerFailed);
        assert_eq!(code(client.forward("double", "text").await), ErrorCode::InvalidRequest);
        assert_eq!(code(client.forward("huge", &()).await), ErrorCode::TooLarge);
        assert_eq!(client.confirm("?").await.unwrap_err().outcome(), Outcome::Failed);
        assert!(matches!(client.forward("double", &"x".repeat(10 << 20)).await, Err(Error::TooLarge(_))));
        assert!(matches!(client.forward(&"t".repeat(257), &1).await, Err(Error::Invalid(_))));

        let numbers: Vec<u32> = (0..500).collect();
        let replies = join_all(numbers.iter().map(|number| client.forward("double", number))).await;
        for (number, reply) in numbers.iter().zip(replies) {
            assert_eq!(reply.unwrap().unwrap().read::<u32>().unwrap(), 2 * number);
        }
    });
}

#[test]
fn dropping_a_call_drops_its_handler_and_a_concurrent_one_waits_for_no_turn() {
    let (started, mut starts) = mpsc::unbounded_channel();
    let stuck = Handler::raw(move |request: Request| {
        let (alive, dropped) = tokio::sync::oneshot::channel::<()>();
        started.send((request, dropped)).unwrap();
        async move {
            let _alive = alive;
            pending().await
        }
    });
    with_root(Root::builder().handle("stuck", stuck).handle("double", double().concurrent()), async |root| {
        let client = Client::new(root.bridge().named("worker"));
        client.set_last_message("why");
        client.set_last_message(" \n");
        let asker = client.clone();
        let call = tokio::spawn(async move { asker.forward("stuck", &()).await });
        let (request, dropped) = starts.recv().await.unwrap();
        assert_eq!((request.agent_path().name(), request.last_message()), (Some("worker"), Some("why")));
        assert_eq!(client.forward("double", &2).await.unwrap().unwrap().as_str(), "4");
        call.abort();
        dropped.await.unwrap_err();
    });
}

#[test]
fn each_typed_call_gets_its_typed_answer() {
    with_root(Root::builder().hold(Hold::dialogs()), async |root| {
        let mut answerer = root.answerer("test", Takes::Held);
        tokio::spawn(async move {
            while let Some(update) = answerer.next().await {
                let Update::Arrived(request) = update else { continue };
                let text = request.title().filter(|title| !title.is_empty());
                answerer.answer(request.id(), &text.map_or(Answer::Dismiss, Answer::Text)).unwrap();
            }
        });
        let client = blocking::Client::new(root.bridge());
        let calls = move || {
            assert!(client.ask(&Confirm::new("yes").message("detail")).unwrap().is_yes());
            assert_eq!(client.confirm("").unwrap(), Reply::Dismissed);
            assert_eq!(client.select("b", ["a", "b"]).unwrap().answer().unwrap(), "b");
            assert_eq!(client.input("typed").unwrap().answer().unwrap(), "typed");
            assert_eq!(client.editor("a\nb", "").unwrap().answer().unwrap(), "a\nb");
            assert_eq!(client.questions([Question::new("h", "q")]).unwrap().answer().unwrap()["q"], "q");
        };
        tokio::task::spawn_blocking(calls).await.unwrap();
    });
}

#[test]
fn a_grant_names_and_counts_its_holder_until_it_is_dropped() {
    with_root(Root::builder().hold(Hold::dialogs()), async |root| {
        let grant = root.grant("lead");
        let (_, token) = grant.env().into_iter().find(|(name, _)| *name == var::TOKEN).unwrap();
        let bridge = Bridge::new(root.endpoint(), token.into_string().unwrap().into()).named("admin");
        let client = Client::new(bridge.clone());
        let hurried = client.with_timeout(Duration::from_millis(1));
        let mut answerer = root.answerer("test", Takes::Held);
        assert!(matches!(hurried.confirm("First?").await, Err(Error::TimedOut)));
        let revoke = async {
            let is_second =
                |update| matches!(update, Update::Arrived(it) if it.title().unwrap() == "Second?");
            while !is_second(answerer.next().await.unwrap()) {}
            grant.until_waiting(true).await;
            assert_eq!(grant.activity().dialogs[0].agent, "lead/admin");
            drop(grant);
        };
        assert!(tokio::join!(client.confirm("Second?"), revoke).0.is_err());
        let late = Client::new(bridge).confirm("Third?").await;
        assert!(matches!(late, Err(Error::Connect(ConnectError::Rejected(_)))), "{late:?}");
    });
}

#[test]
fn a_closed_grant_has_a_record_of_what_still_waited() {
    with_root(Root::builder().hold(Hold::dialogs()), async |root| {
        let grant = root.grant("lead");
        let (_, token) = grant.env().into_iter().find(|(name, _)| *name == var::TOKEN).unwrap();
        let client = Client::new(Bridge::new(root.endpoint(), token.into_string().unwrap().into()));
        let close = async {
            grant.until_waiting(true).await;
            grant.close().await;
            grant.activity()
        };
        let (answer, activity) = tokio::join!(client.confirm("Still there?"), close);
        assert!(answer.is_err());
        assert_eq!((activity.waiting, activity.dialogs.len()), (0, 1));
    });
}

#[test]
fn a_shutdown_tells_those_who_wait() {
    with_root(Root::builder().hold(Hold::Everything), async |root| {
        let client = Client::new(root.bridge());
        let shut_down = async {
            root.answerer("test", Takes::Held).next().await;
            root.shutdown().await;
        };
        assert_eq!(code(tokio::join!(client.forward("t", &1), shut_down).0), ErrorCode::ShuttingDown);
    });
}
