//! Generates the TypeScript types of what Rust sends to the page and to the extension.

use std::fs;
use std::path::Path;

use pi_bridge_protocol::dialog::{Block, Field, FieldRole, Filled, Part, View, ViewChoice};
use pi_bridge_protocol::screen::{Colour, Drawing, Run, Style};
use pi_bridge_protocol::text::SafeText;
use ts_rs::{Config, TS};

use super::routes::{agents, devices, history, inbox, rules};
use super::{board, card, diff, markdown, marks};

const HEAD: &str = "// Generated from the Rust types. CONTRIBUTING.md says how to update it.\n";

fn declare<T: TS>(prefix: &str) -> String {
    let declaration = T::decl(&Config::new().with_large_int("number"));
    format!("\n{}{prefix}{declaration}\n", T::docs().unwrap_or_default())
}

fn view(prefix: &str) -> String {
    let types = [
        declare::<View>,
        declare::<Part>,
        declare::<Block>,
        declare::<ViewChoice>,
        declare::<Field>,
        declare::<FieldRole>,
        declare::<Filled>,
        declare::<SafeText>,
    ];
    types.map(|declare| declare(prefix)).concat()
}

fn board() -> String {
    let types = [
        declare::<inbox::PageState<'_>>,
        declare::<board::Entry<'_>>,
        declare::<board::Ending>,
        declare::<board::Note>,
        declare::<card::Card>,
        declare::<card::Shown>,
        declare::<card::Offer>,
        declare::<marks::Piece>,
        declare::<diff::File>,
        declare::<diff::Row>,
        declare::<diff::Kind>,
        declare::<markdown::Node>,
        declare::<markdown::Element>,
        declare::<agents::ListedAgent>,
        declare::<history::Found>,
        declare::<history::Decided>,
        declare::<rules::InForce>,
        declare::<rules::RulesFile>,
        declare::<rules::ListedRule>,
        declare::<devices::ListedDevice>,
        declare::<devices::Invitation>,
        declare::<Drawing>,
        declare::<Run>,
        declare::<Style>,
        declare::<Colour>,
    ];
    types.map(|declare| declare("")).concat()
}

/// What is left of the text however the formatter lays it out.
fn tokens(text: &str) -> String {
    text.chars().filter(|&c| !c.is_whitespace() && !",;|\"".contains(c)).collect()
}

#[test]
fn the_generated_types_are_current() {
    for (name, types) in
        [("extension/src/root/view.ts", view("export ")), ("src/web/page.d.ts", board() + &view(""))]
    {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
        let text = format!("{HEAD}{types}");
        if tokens(&fs::read_to_string(&path).unwrap()) != tokens(&text) {
            let may_update = std::env::var_os("UPDATE_GENERATED").is_some();
            assert!(may_update, "{name} is stale; run this test with UPDATE_GENERATED=1");
            fs::write(path, text).unwrap();
        }
    }
}
