//! `pi-bridge web` at the level of HTTP. The page itself is tested in `ci::browser`.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::process::{Launch, Process};
use crate::support::{World, repo, until};

const PUBLIC: &str = "https://desk.example";

pub(crate) struct Web {
    process: Process,
    address: String,
    origin: String,
    codes_taken: usize,
}

impl Web {
    fn start(world: &World, options: &[&str]) -> Self {
        Self::of(world.cli(&["web", "--port=0"]).args(options).start())
    }

    pub(crate) fn of(process: Process) -> Self {
        let said = process.await_stderr("listening at ");
        let address = said.split_once("listening at ").unwrap().1.lines().next().unwrap().to_owned();
        let origin = process.await_stdout("/#").split_once("/#").unwrap().0.to_owned();
        Self { process, address, origin, codes_taken: 0 }
    }

    #[cfg(unix)]
    pub(crate) fn printed(&self) -> String {
        self.process.await_stderr("listening") + &self.process.await_stdout("#")
    }

    fn next_code(&mut self) -> String {
        self.codes_taken += 1;
        until("a fresh link", || {
            Some(self.process.await_stdout("#").lines().nth(self.codes_taken - 1)?.split_once('#')?.1.into())
        })
    }

    pub(crate) fn pair(&mut self, name: &str) -> String {
        let body = json!({ "code": self.next_code(), "name": name });
        self.call("POST /api/pair", "", &body).1["token"].as_str().unwrap().into()
    }

    fn exchange(&self, route: &str, headers: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let rest = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        _ = write!(stream, "{route} HTTP/1.1\r\n{headers}\r\n{rest}\r\nConnection: close\r\n\r\n{body}");
        let mut response = Vec::new();
        _ = stream.read_to_end(&mut response);
        let response = String::from_utf8_lossy(&response);
        (response[9..12].parse().unwrap(), response.into())
    }

    /// As the page makes it.
    pub(crate) fn call(&self, route: &str, token: &str, body: &Value) -> (u16, Value) {
        let host = self.origin.split_once("://").unwrap().1;
        let headers = format!("Host: {host}\r\nOrigin: {}\r\nAuthorization: Bearer {token}", self.origin);
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (status, response) = self.exchange(route, &headers, &body);
        (status, response.split_once("\r\n\r\n").unwrap().1.parse().unwrap_or_default())
    }

    fn status(&self, token: &str) -> u16 {
        self.call("GET /api/state/0", token, &Value::Null).0
    }

    /// The route that answers the only waiting request.
    pub(crate) fn await_request(&self, token: &str) -> String {
        until("a request", || {
            let state = self.call("GET /api/state/0", token, &Value::Null).1;
            Some(format!("POST /api/requests/{}/answer", state["waiting"][0]["id"].as_str()?))
        })
    }
}

fn yes() -> Value {
    json!({ "filled": [{ "choices": [0] }] })
}

#[test]
fn only_a_paired_device_at_the_right_origin_reads_or_answers() {
    let world = World::new();
    let host = world.host(&["--ui=inbox", "--log=log"]);
    let (mut asked, answering) = (host.cli(&["ask", "confirm", "Go?"]).start(), host.answering_token());
    let mut web = Web::start(&world, &[]);
    let token = web.pair("Phone");
    let answer = web.await_request(&token);

    let (card, keys) =
        (answer.replace("POST", "GET").replace("/answer", ""), answer.replace("answer", "keys"));
    let trial = answer.replace("answer", "try");
    let others = "GET /api/state/0,GET /api/devices,POST /api/devices/x,DELETE /api/devices/x,POST /api/invitation,\
        GET /api/agents,GET /api/agents/x,POST /api/agents/x/tell,POST /api/agents/x/stop,POST /api/history,\
        GET /api/rules,DELETE /api/rules/x";
    for route in others.split(',').chain([&*card, &answer, &keys, &trial]) {
        for stranger in ["", &host.token, &answering] {
            assert_eq!(web.call(route, stranger, &yes()).0, 401, "{route}");
        }
    }
    let own = format!("Host: {}", web.address);
    for foreign in [
        format!("Host: evil.example\r\nX-Forwarded-Host: {}\r\nOrigin: {}", web.address, web.origin),
        format!("{own}\r\nOrigin: http://127.0.0.1:1"),
        format!("{own}\r\nOrigin: {}.evil.example", web.origin),
        format!("{own}\r\nOrigin: null"),
        own.clone(),
    ] {
        let headers = format!("{foreign}\r\nAuthorization: Bearer {token}");
        assert_eq!(web.exchange(&answer, &headers, &yes().to_string()).0, 403, "{foreign}");
    }
    assert_eq!(web.exchange("GET /", "Host: evil.example", "").0, 403);
    assert_eq!(web.call(&answer.replace("POST", "GET"), &token, &yes()).0, 405);
    assert_eq!(web.call(&answer, &token, &json!({ "filled": [{ "choices": [7] }] })).0, 422);
    assert_eq!(web.call(&answer, &token, &"x".repeat(2 << 20).into()).0, 413);
    let page = web.exchange("GET /", &own, "").1;
    for header in ["default-src 'none'", "frame-ancestors 'none'", "nosniff", "no-referrer", "no-store"] {
        assert!(page.contains(header), "{header}");
    }
    assert!(!page.contains("access-control") && !page.contains("set-cookie"));

    assert_eq!(world.pending().len(), 1);
    assert_eq!([(); 2].map(|()| web.call(&answer, &token, &yes()).0), [200, 410]);
    asked.finish().exits(0);
    assert!(world.json_lines("log")[0]["answerer"].as_str().unwrap().starts_with("web: Phone ("));
    host.cli(&["web", "--port=0"]).run().exits(1).says("inside");
}

#[test]
fn a_code_works_once_and_guessing_is_stopped() {
    let world = World::new();
    let mut web = Web::start(&world, &[]);
    let pair = |web: &Web, code: &str| web.call("POST /api/pair", "", &json!({ "code": code })).0;
    let code = web.next_code();
    assert_eq!(pair(&web, &"x".repeat(1024)), 413);
    assert_eq!([pair(&web, &code), pair(&web, &code)], [200, 403]);
    assert_eq!([(); 9].map(|()| pair(&web, "")), [403; 9]);
    let fresh = web.next_code();
    assert_eq!(pair(&web, &fresh), 429);
}

#[test]
fn only_a_device_paired_over_https_outlasts_the_process_until_it_is_revoked() {
    let world = World::new();
    let options = ["--public-url", PUBLIC];
    let mut web = Web::start(&world, &options);
    let lasting = web.pair("Phone");
    web.origin = format!("http://{}", web.address);
    let passing = web.pair("Desk");
    drop(web);

    let web = Web::start(&world, &options);
    assert_eq!([web.status(&lasting), web.status(&passing)], [200, 401]);
    let listed = world.cli(&["web", "devices"]).run().stdout;
    let id = listed.split_once("  Phone  ").unwrap().0;
    assert_eq!(web.call(&format!("POST /api/devices/{id}"), &lasting, &json!({ "name": "A" })).0, 200);
    assert!(world.cli(&["web", "devices"]).run().stdout.contains("  A  paired "));
    assert!(
        !std::fs::read_to_string(world.path(&format!(".pi-bridge/devices/{id}.json")))
            .unwrap()
            .contains(&lasting)
    );
    world.cli(&["web", "revoke", id]).run().exits(0).prints(&format!("Unpaired A ({id}).\n"));
    world.cli(&["web", "devices"]).run().exits(0).says("no device is paired");
    assert_eq!(web.status(&lasting), 401);
    world.cli(&["web", "revoke", id]).run().says("there is no device");
}

#[test]
fn an_answer_for_several_goes_only_to_those_that_are_identical() {
    let world = World::new();
    let host = world.host(&["--ui=inbox"]);
    let mut web = Web::start(&world, &[]);
    let token = web.pair("Phone");
    let _asked = ["Read?", "Read?", "Erase?"].map(|title| host.cli(&["ask", "confirm", title]).start());
    let mut waiting = until("all three", || {
        web.call("GET /api/state/0", &token, &Value::Null).1["waiting"]
            .as_array()
            .filter(|it| it.len() == 3)
            .cloned()
    });
    waiting.sort_by_key(|it| it["title"] != "Read?");
    let answer = json!({ "filled": yes()["filled"], "also": [waiting[1]["id"], waiting[2]["id"]] });
    let route = format!("POST /api/requests/{}/answer", waiting[0]["id"].as_str().unwrap());
    assert_eq!(web.call(&route, &token, &answer).0, 200);
    assert_eq!(world.await_pending(1)[0]["payload"]["title"], "Erase?");
}

#[test]
fn the_oldest_idle_connection_makes_way_for_a_new_one() {
    let world = World::new();
    let web = Web::start(&world, &[]);
    let mut oldest = TcpStream::connect(&web.address).unwrap();
    let _idle: Vec<_> = (0..200).map(|_| TcpStream::connect(&web.address).unwrap()).collect();
    assert_eq!(web.status(""), 401);
    let more: Vec<_> = (0..100).map(|_| TcpStream::connect(&web.address).unwrap()).collect();
    assert_eq!(web.status(""), 401);
    assert_eq!(oldest.read(&mut [0]).unwrap_or(0), 0);
    // Had the call waited for the others to time out, so would this one have.
    let mut kept = &more[0];
    write!(kept, "GET / HTTP/1.1\r\nHost: {}\r\n\r\n", web.address).unwrap();
    assert_eq!(kept.read(&mut [0]).unwrap(), 1);
}

#[test]
fn a_public_url_with_a_port_that_cant_be_is_refused() {
    for port in ["0", "99999", "x"] {
        World::new()
            .cli(&["web", &format!("--public-url={PUBLIC}:{port}")])
            .run()
            .exits(4)
            .says("--public-url");
    }
}

#[test]
fn a_device_that_a_release_paired_stays_paired() {
    let world = World::new();
    let fixture = |name| std::fs::read_to_string(repo("tests/fixtures/release-0.2.0").join(name)).unwrap();
    world.write(".pi-bridge/devices/a0382d.json", fixture("devices/a0382d.json"));
    let web = Web::start(&world, &["--public-url", PUBLIC]);
    assert_eq!(web.status(fixture("device-token.txt").trim()), 200);
    assert!(world.cli(&["web", "devices"]).run().stdout.starts_with("a0382d  Phone"));
}

#[test]
fn a_secret_is_refused_over_plain_http() {
    let world = World::new();
    let host = world.host(&["--ui=inbox"]);
    let _asked = host.cli(&["ask", "secret", "Token?"]).start();
    let mut web = Web::start(&world, &["--public-url=http://desk.example"]);
    let token = web.pair("Phone");
    assert_eq!(
        web.call(&web.await_request(&token), &token, &json!({ "filled": [{ "choices": [], "text": "x" }] }))
            .0,
        403
    );
}

#[test]
fn with_no_other_host_it_holds_a_hooks_requests_under_its_own_rules() {
    let world = World::new();
    world.write("rules", "[[allow]]\ncommand = 'ls'");
    let _web = Web::start(&world, &["--rules=rules", "--log=log"]);
    let ls = json!({ "hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": { "command": "ls" } });
    let behavior = || {
        let done = world.cli(&["hook"]).run_with(ls.to_string());
        done.json()["hookSpecificOutput"]["decision"]["behavior"].clone()
    };
    assert_eq!(behavior(), "allow");
    assert_eq!(world.json_lines("log").len(), 1);
    assert!(world.cli(&["env", "--agent=a"]).run().exits(0).stdout.contains(pi_bridge_core::var::SOCKET));

    world.write("strict", "[[deny]]\ncommand = 'ls'");
    let _host = world.host(&["--ui=inbox", "--rules=strict"]);
    assert_eq!(behavior(), "deny");
}

#[cfg(unix)]
#[test]
fn the_notify_command_reads_each_request_once_with_the_pages_address() {
    let world = World::new();
    let options = ["--notify-command", "sh -c '{ cat; env; } | tr -d \"\\n\" >>told; echo >>told'"];
    let mut web = Web::start(&world, &options);
    let (code, host) = (web.next_code(), world.host(&["--ui=inbox"]));
    let mut asked = Vec::new();
    for (count, title) in [(1, "First?"), (2, "Second?")] {
        asked.push(host.cli(&["ask", "confirm", title]).start());
        let told = world.await_lines("told", count).remove(count - 1);
        let notice: Value = serde_json::Deserializer::from_str(&told).into_iter().next().unwrap().unwrap();
        assert_eq!(notice["id"], world.pending()[count - 1]["id"]);
        assert_eq!(
            json!([notice["payload"]["title"], notice["url"]]),
            json!([title, format!("{}/", web.origin)])
        );
        assert!(!told.contains(&code) && !told.contains(&host.token));
    }

    drop(web);
    asked.push(host.cli(&["ask", "confirm", "Meanwhile?"]).start());
    world.await_pending(3);
    let _web = Web::start(&world, &options);
    world.await_lines("told", 3);
    asked.push(host.cli(&["ask", "confirm", "Last?"]).start());
    let told = world.await_lines("told", 4);
    assert!(told[2].contains("Meanwhile?") && told[3].contains("Last?"), "{told:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn the_service_prints_no_link_and_holds_nobody_up_while_no_page_is_open() {
    let world = World::new();
    world.cli(&["web", "pair"]).run().exits(1).says("no `web` is running");
    world.write("bin/systemctl", "#!/bin/sh\necho \"$*\" >>calls");
    world.program("chmod").args(["+x", "bin/systemctl"]).run().exits(0);
    let setup = |options: &[&str]| {
        world.cli(&["setup", "web", "--port", "0"]).args(options).env("PATH", world.path("bin")).run()
    };
    let unit = ".config/systemd/user/pi-bridge-web.service";
    setup(&["--prot=1"]).exits(4);
    assert!(setup(&["--dry-run"]).exits(0).stdout.contains("ExecStart=") && !world.path(unit).exists());
    setup(&[]).exits(0);
    let command =
        world.lines(unit).iter().find_map(|line| shlex::split(line.strip_prefix("ExecStart=")?)).unwrap();
    let process = world.program(&command[0]).args(&command[1..]).start();
    let link = until("the service", || {
        Some(world.cli(&["web", "pair"]).run().stdout.clone()).filter(|it| it.contains('#'))
    });
    let (origin, code) = link.trim().split_once("/#").unwrap();
    let said = process.await_stderr("listening at ");
    let address = said.split_once("listening at ").unwrap().1.lines().next().unwrap().to_owned();
    let mut web = Web { process, address, origin: origin.into(), codes_taken: 0 };
    let pair = || web.call("POST /api/pair", "", &json!({ "code": code, "name": "Phone" }));
    let token = pair().1["token"].as_str().unwrap().to_owned();
    assert_ne!(pair().0, 200);

    let ls = json!({ "hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": { "command": "ls" } });
    let ask = |agent: &str, call: &Value| {
        let mut hook = world.cli(&["hook", agent]).start();
        hook.tell(call);
        drop(hook.child.stdin.take());
        hook
    };
    ask("codex", &ls).finish().exits(0).prints("");
    let prompted = json!({ "tool": "bash", "args": { "command": "ls" }, "isAsking": true, "directory": world.path("."), "session": "s" });
    let _opencode = ask("opencode", &prompted);
    world.await_pending(1);

    assert_eq!(web.status(&token), 200);
    let mut codex = ask("codex", &ls);
    until("the open page to hold it", || {
        (web.status(&token) == 200 && world.pending().len() == 2).then_some(())
    });
    codex.finish().exits(0).prints("");
    assert_eq!(world.pending().len(), 1);

    web.process.kill();
    web.process.finish().prints("");
    setup(&["--remove"]).exits(0);
    assert!(!world.path(unit).exists());
    let calls = ["daemon-reload", "enable --now pi-bridge-web", "disable --now pi-bridge-web"];
    assert_eq!(world.lines("calls"), calls.map(|call| format!("--user {call}")));
}
