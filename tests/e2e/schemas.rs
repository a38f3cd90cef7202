//! The files in `schemas/` and `tests/fixtures/` against the Rust types.

use std::fs;

use pi_bridge_core::var;
use pi_bridge_launch::{Summary, TaskResult};
use pi_bridge_policy::Rules;
use pi_bridge_protocol::dialog::{Dialog, Notify};
use pi_bridge_protocol::screen;
use pi_bridge_protocol::text::{visible, visible_lines};
use pi_bridge_protocol::wire::{self, Message};
use pi_bridge_protocol::wire::{answering, screens};
use pi_bridge_root::Meta;
use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::support::process::Launch;
use crate::support::{World, repo};

/// The envelope, with the payload that each known content type takes.
fn wire_schema() -> Schema {
    let mut generator = SchemaGenerator::default();
    let payloads = [
        ("event", "auth", generator.subschema_for::<wire::Auth>()),
        ("event", "auth_ack", generator.subschema_for::<Option<wire::AuthAck>>()),
        ("event", "cancel", generator.subschema_for::<wire::Cancel>()),
        ("event", "ui.notify", generator.subschema_for::<Notify>()),
        ("request", answering::WATCH, generator.subschema_for::<Option<answering::Wants>>()),
        ("request", answering::ANSWER, generator.subschema_for::<answering::Offer>()),
        ("event", answering::ARRIVED, generator.subschema_for::<answering::Arrived>()),
        ("request", screen::CONTENT_TYPE, generator.subschema_for::<screens::Screen>()),
        ("event", screens::FRAME, generator.subschema_for::<screens::ScreenFrame>()),
        ("event", screens::INPUT, generator.subschema_for::<screens::PassedInput>()),
        ("event", screens::SETTLED, generator.subschema_for::<screens::Settled>()),
        ("request", answering::DRIVE, generator.subschema_for::<answering::Drive>()),
        ("event", answering::REDRAWN, generator.subschema_for::<answering::Redrawn>()),
        ("event", answering::LEFT, generator.subschema_for::<answering::Left>()),
    ];
    let dialogs =
        Dialog::schemas(&mut generator).into_iter().map(|(name, payload)| ("request", name, payload));
    let cases = payloads.into_iter().chain(dialogs).map(|(kind, content_type, payload)| {
        let properties = json!({ "type": { "const": kind }, "contentType": { "const": content_type } });
        json!({ "if": { "properties": properties, "required": ["type"] }, "then": { "properties": { "payload": payload } } })
    });
    let mut schema = generator.into_root_schema_for::<Message>();
    schema.insert("allOf".into(), cases.collect());
    schema
}

#[test]
fn the_generated_schemas_are_current() {
    let output = || SchemaSettings::default().for_serialize().into_generator();
    for (name, schema) in [
        ("wire", wire_schema()),
        ("rules", Rules::schema()),
        ("summary", output().into_root_schema_for::<Summary>()),
        ("batch-result", output().into_root_schema_for::<TaskResult>()),
    ] {
        let (path, text) =
            (repo(&format!("schemas/{name}.json")), serde_json::to_string_pretty(&schema).unwrap() + "\n");
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(path).unwrap() == text,
            "{name}.json is stale; run this test with UPDATE_GENERATED=1"
        );
    }
}

#[test]
fn the_wire_fixtures_read_as_they_say() {
    let fixtures: Vec<Value> = serde_json::from_str(include_str!("../fixtures/wire.json")).unwrap();
    for fixture in fixtures {
        let read = match Message::decode(fixture["frame"].as_str().unwrap().into()).map(Message::into_result)
        {
            Ok(Ok(payload)) => json!({ "payload": payload }),
            Ok(Err(failure)) => json!({ "error": failure.message }),
            Err(_) => json!("malformed"),
        };
        assert_eq!(read, fixture["reads"], "{}", fixture["name"]);
    }
}

/// The extension is tested against the same file.
#[test]
fn what_the_extension_also_does_is_done_as_the_shared_fixture_says() {
    let shared: Value = include_str!("../fixtures/shared.json").parse().unwrap();
    let cases = |name: &str| shared[name].as_array().unwrap().iter();
    let text = |case: &Value, name: &str| case[name].as_str().unwrap().to_owned();
    for case in cases("visible") {
        // Each front end draws a tab as four spaces.
        assert_eq!(visible_lines(&text(case, "text")).replace('\t', "    "), case["lines"]);
        assert_eq!(*visible(&text(case, "text")), case["line"]);
    }
    for case in cases("lastMessage") {
        let repeated =
            |times: &str| text(case, "repeat").repeat(case[times].as_u64().unwrap().try_into().unwrap());
        let mut meta = Meta::default();
        meta.last_message = Some(repeated("times") + &text(case, "end"));
        meta.cut_last_message();
        assert!(
            meta.last_message == Some(text(case, "mark") + &repeated("kept") + &text(case, "end")),
            "{case}"
        );
    }
    let world = World::new();
    for case in cases("agentPath") {
        let mut doctor = world.cli(&["doctor"]);
        doctor.env(var::SOCKET, world.endpoint()).env(var::AGENT_PATH, text(case, "above")).env("PATH", "");
        let report = doctor.env(var::AGENT, text(case, "name")).run().stdout;
        assert!(report.contains(&format!("asking as {}\n", text(case, "path"))), "{report}");
    }
}
