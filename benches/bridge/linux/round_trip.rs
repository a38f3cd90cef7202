//! A request and its echo, against a blocking echo of the same bytes over a bare socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use pi_bridge_child::{Bridge, Client, Payload, blocking};
use pi_bridge_root::{Handler, Request, Root};

use super::{Running, command, compare, runtime, time};

pub(super) fn measure(home: &Path) {
    let mut server = command(std::env::current_exe().unwrap(), home);
    let mut server = Running(server.arg("--serve").arg(home).stdout(Stdio::piped()).spawn().unwrap());
    let token = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let bridge = Bridge::new(home.join("root"), token.into()).named("bench");
    let (runtime, client, blocking) = (runtime(), Client::new(bridge.clone()), blocking::Client::new(bridge));

    let prose = |size| {
        "Some words, and \"a quote\" on a line of code.\n".chars().cycle().take(size).collect::<String>()
    };
    for (what, text, calls) in [
        ("200 B", "x".repeat(198), 1000),
        ("1 MB", "x".repeat(1_000_000), 10),
        ("2 MB", "x".repeat(2_000_000), 5),
        ("4 MB", "x".repeat(4_000_000), 3),
        ("8 MB", "x".repeat(8_000_000), 3),
        ("8 MB with escapes", prose(7_500_000), 3),
    ] {
        let payload = Payload::new(&text).unwrap();
        let (sent, mut received) = (payload.as_str().as_bytes(), vec![0; payload.as_str().len()]);
        let mut bare = UnixStream::connect(home.join("floor")).unwrap();
        bare.write_all(&sent.len().to_be_bytes()).unwrap();
        let mut floor = || {
            let mut echo = || bare.write_all(sent).and_then(|()| bare.read_exact(&mut received)).unwrap();
            (0..calls).map(|_| time(&mut echo)).collect()
        };
        let ours = || {
            runtime.block_on(async {
                let mut times = Vec::new();
                for _ in 0..calls {
                    let start = Instant::now();
                    let reply = client.forward("echo", &payload).await.unwrap().unwrap();
                    times.push(start.elapsed());
                    assert!(reply == payload);
                }
                times
            })
        };
        compare(&format!("round trip, {what}"), 20, ours, &mut floor);
        if calls == 1000 {
            let ours =
                || (0..calls).map(|_| time(|| _ = blocking.forward("echo", &payload).unwrap())).collect();
            compare(&format!("round trip, {what}, blocking client"), 20, ours, &mut floor);
        }
    }
}

pub(super) fn serve(home: &Path) {
    let floor = UnixListener::bind(home.join("floor")).unwrap();
    std::thread::spawn(move || {
        for mut stream in floor.incoming().flatten() {
            let mut size = [0; size_of::<usize>()];
            stream.read_exact(&mut size).unwrap();
            let mut bytes = vec![0; usize::from_be_bytes(size)];
            while stream.read_exact(&mut bytes).and_then(|()| stream.write_all(&bytes)).is_ok() {}
        }
    });
    runtime().block_on(async {
        let echo = Handler::raw(|request: Request| async move { Ok(request.payload().clone()) });
        let root = Root::builder().socket(home.join("root")).handle("echo", echo).start().await.unwrap();
        println!("{}", root.bridge().token().unwrap().expose());
        std::future::pending().await
    })
}
