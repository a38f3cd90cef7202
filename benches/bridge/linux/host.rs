//! The `pi-bridge host` binary: quick when asked, small when idle, and level under load.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use pi_bridge_core::var;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use super::{BINARY, Running, command, compare, median, time};

pub(super) struct Host {
    process: Running,
    endpoint: String,
    token: String,
}

impl Host {
    pub(super) fn start(home: &Path, args: &[&str]) -> Self {
        let limit = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
        let mut host = command(BINARY, home);
        let mut process = Running(
            host.arg("host").args(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(),
        );
        let lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let mut values = lines.map(|line| line.unwrap().split('\'').nth(1).unwrap().to_owned());
        Self { endpoint: values.next().unwrap(), token: values.next().unwrap(), process }
    }

    pub(super) fn variables(&self) -> [(&str, &str); 2] {
        [(var::SOCKET, &self.endpoint), (var::TOKEN, &self.token)]
    }

    fn connect(&self, token: &str) -> UnixStream {
        let stream = UnixStream::connect(&self.endpoint).unwrap();
        send(&stream, "event", "auth", &json!({ "token": token }));
        receive(&stream);
        stream
    }

    fn resident_bytes(&self) -> f64 {
        1024.0 * status_field(format!("/proc/{}", self.process.0.id()).as_ref(), "VmRSS:")
    }

    fn processor_time(&self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.0.id())).unwrap();
        let nanos = |thread: fs::DirEntry| {
            fs::read_to_string(thread.path().join("schedstat"))
                .unwrap()
                .split(' ')
                .next()
                .unwrap()
                .parse::<u64>()
                .unwrap()
        };
        Duration::from_nanos(threads.flatten().map(nanos).sum())
    }

    fn wake_ups(&self) -> f64 {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.0.id())).unwrap();
        threads.map(|thread| status_field(&thread.unwrap().path(), "\nvoluntary_ctxt_switches:")).sum()
    }
}

pub(super) fn status_field(process: &Path, name: &str) -> f64 {
    let status = fs::read_to_string(process.join("status")).unwrap();
    status.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

fn send(mut stream: &UnixStream, kind: &str, content_type: &str, payload: &Value) {
    let body =
        json!({ "id": "1", "type": kind, "contentType": content_type, "payload": payload }).to_string();
    stream.write_all(&[&u32::try_from(body.len()).unwrap().to_be_bytes(), body.as_bytes()].concat()).unwrap();
}

fn receive(mut stream: &UnixStream) -> Value {
    let mut size = [0; 4];
    stream.read_exact(&mut size).unwrap();
    let mut body = vec![0; u32::from_be_bytes(size) as usize];
    stream.read_exact(&mut body).unwrap();
    serde_json::from_slice(&body).unwrap()
}

pub(super) fn ask(home: &Path) {
    fs::write(home.join("rules"), "[[rule]]\nmatch = 'Go\\?'\nanswer = true").unwrap();
    let host = Host::start(home, &["--rules", "rules"]);
    let (mut ask, mut floor) = (command(BINARY, home), command("/bin/true", home));
    ask.args(["ask", "confirm", "Go?"]).envs(host.variables());
    let run = |command: &mut Command| vec![time(|| assert!(command.status().unwrap().success()))];
    compare("ask, answered by a rule", 1000, || run(&mut ask), || run(&mut floor));
}

pub(super) fn idle(home: &Path) {
    let host = Host::start(home, &["--ui", "inbox"]);
    drop(host.connect(&host.token));
    // A thread that helped with the start ends after 10 s.
    thread::sleep(Duration::from_secs(11));
    let (alone, before) = (host.resident_bytes(), host.wake_ups());
    thread::sleep(Duration::from_secs(10));
    println!("{:<44} {:>7.1} MB   {} wake-ups in 10 s", "idle host", alone / 1e6, host.wake_ups() - before);

    let connections: Vec<_> = (0..5000).map(|_| host.connect(&host.token)).collect();
    let each = (host.resident_bytes() - alone) / connections.len() as f64;
    println!("{:<44} {:>7.1} kB", "idle connection", each / 1e3);
}

pub(super) fn children(home: &Path) {
    let (few, many): (Vec<_>, Vec<_>) = (0..9).map(|_| (serve(home, 1000), serve(home, 10_000))).unzip();
    let (few, many) = (median(few), median(many));
    let ratio = many.div_duration_f64(few);
    println!(
        "{:<44} {many:>10.2?}   1,000 {few:>10.2?}   {ratio:.2} times",
        "10,000 children waiting, per request"
    );
}

/// The time for each of `count` children to connect, ask while all the others do, and be answered.
fn serve(home: &Path, count: u32) -> Duration {
    let host = Host::start(home, &["--ui", "inbox"]);
    let record = fs::read_dir(home.join(".pi-bridge/hosts")).unwrap().next().unwrap().unwrap().path();
    let record: Value = fs::read_to_string(record).unwrap().parse().unwrap();
    let answerer = host.connect(record["answeringToken"].as_str().unwrap());
    let all = time(|| {
        let ask = |number| {
            let child = host.connect(&host.token);
            send(&child, "request", "ui.input", &json!({ "title": format!("{number}") }));
            child
        };
        let children: Vec<_> = (0..count).map(ask).collect();
        send(&answerer, "request", "bridge.watch", &Value::Null);
        let arrivals = std::iter::repeat_with(|| receive(&answerer)).filter(|news| news["type"] == "event");
        for arrived in arrivals.take(children.len()).collect::<Vec<_>>() {
            let Value::Object(arrived) = &arrived["payload"] else { unreachable!() };
            let offer = json!({ "id": arrived["id"], "answer": { "text": arrived["payload"]["title"] } });
            send(&answerer, "request", "bridge.answer", &offer);
            while receive(&answerer)["contentType"] != "bridge.left" {}
        }
        for (number, child) in children.iter().enumerate() {
            assert_eq!(receive(child)["payload"]["value"], number.to_string());
        }
    });
    all / count
}

/// The host's processor time for a large dialog that is logged, against a raw request of that size.
pub(super) fn log(home: &Path) {
    fs::write(home.join("rules"), "[[rule]]\nanswer = { confirmed = true }").unwrap();
    let start = |more: &[&str]| Host::start(home, &[&["--rules", "rules"], more].concat());
    let [ours, logging, plain] = [&["--log", "log"][..], &["--log", "log"], &[]].map(start);
    let prose = "Some words, and \"a quote\" on a line of code.\n".repeat(160_000);
    for (what, message) in [("8 MB", "x".repeat(8_000_000)), ("8 MB with escapes", prose)] {
        let payload = json!({ "title": "Go?", "message": message });
        let cost = |host: &Host, content_type| {
            let (stream, before) = (host.connect(&host.token), host.processor_time());
            send(&stream, "request", content_type, &payload);
            assert_eq!(receive(&stream)["payload"]["confirmed"], true);
            thread::sleep(Duration::from_millis(20));
            fs::write(home.join("log"), "").unwrap();
            vec![host.processor_time().saturating_sub(before)]
        };
        for (floor, host) in [("logged", &logging), ("not logged", &plain)] {
            let what = format!("a logged dialog, {what}; raw {floor}");
            compare(&what, 20, || cost(&ours, "ui.confirm"), || cost(host, "raw"));
        }
    }
}
