//! The files in `schemas/` and `tests/fixtures/` against the Rust types.

use std::fs;

use pi_bridge_launch::{Summary, TaskResult};
use pi_bridge_protocol::dialog::{Confirm, Editor, Input, Notify, Questions, Select, SelectWithNote};
use pi_bridge_protocol::wire::answering;
use pi_bridge_protocol::wire::{self, Message};
use pi_bridge_root::Rules;
use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::support::repo;

/// The envelope, with the payload that each known content type takes.
fn wire_schema() -> Schema {
    let mut generator = SchemaGenerator::default();
    let payloads = [
        ("event", "auth", generator.subschema_for::<wire::Auth>()),
        ("event", "auth_ack", generator.subschema_for::<Option<wire::AuthAck>>()),
        ("event", "cancel", generator.subschema_for::<wire::Cancel>()),
        ("event", "ui.notify", generator.subschema_for::<Notify>()),
        ("request", "ui.confirm", generator.subschema_for::<Confirm>()),
        ("request", "ui.select", generator.subschema_for::<Select>()),
        ("request", "ui.input", generator.subschema_for::<Input>()),
        ("request", "ui.editor", generator.subschema_for::<Editor>()),
        ("request", "ask_user_question", generator.subschema_for::<Questions>()),
        ("request", "select_with_note", generator.subschema_for::<SelectWithNote>()),
        ("request", answering::WATCH, generator.subschema_for::<Option<answering::Watch>>()),
        ("request", answering::ANSWER, generator.subschema_for::<answering::Offer>()),
        ("event", answering::ARRIVED, generator.subschema_for::<answering::Arrived>()),
        ("event", answering::LEFT, generator.subschema_for::<answering::Left>()),
    ];
    let cases = payloads.map(|(kind, content_type, payload)| {
        let properties = json!({ "type": { "const": kind }, "contentType": { "const": content_type } });
        json!({ "if": { "properties": properties, "required": ["type"] }, "then": { "properties": { "payload": payload } } })
    });
    let mut schema = generator.into_root_schema_for::<Message>();
    schema.insert("allOf".into(), cases.into());
    schema
}

#[test]
fn the_schemas_are_current() {
    let output = || SchemaSettings::default().for_serialize().into_generator();
    for (name, schema) in [
        ("wire", wire_schema()),
        ("rules", Rules::schema()),
        ("summary", output().into_root_schema_for::<Summary>()),
        ("batch-result", output().into_root_schema_for::<TaskResult>()),
    ] {
        let (path, text) =
            (repo(&format!("schemas/{name}.json")), serde_json::to_string_pretty(&schema).unwrap() + "\n");
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(path).unwrap() == text,
            "{name}.json is stale; run this test with UPDATE_SCHEMAS=1"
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
