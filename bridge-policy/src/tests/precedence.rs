use pi_bridge_protocol::dialog::Approval;

use super::{Project, bash};
use crate::{Allowance, LastingRule, Span};

/// The rows of the table in `docs/rules.md`, from the strongest down: what it is called there, what it
/// decides, and its text in a file.
const SOURCES: &[(&str, &str, &str)] = &[
    ("A `[[deny]]`", "deny", "[[deny]]\ncommand = 'make *'"),
    (
        "A `[[rule]]` that says no to a confirm or an approval, or dismisses",
        "deny",
        "[[rule]]\nanswer = false",
    ),
    ("An `[[ask]]`", "ask", "[[ask]]\ncommand = 'make *'"),
    (
        "A deny or an ask that might match, where pi-bridge can't tell",
        "ask",
        "[[deny]]\ncommand = 'make all'",
    ),
    ("A `[[rule]]` with `action = \"ask\"`", "ask", "[[rule]]\naction = 'ask'"),
    ("A `[[rule]]` with any other answer", "allow", "[[rule]]\ntype = 'ui.approval'\nanswer = true"),
    ("An `[[allow]]`", "allow", "[[allow]]\ncommand = 'make *'"),
    ("A saved rule", "allow", ""),
    ("A rule for this run", "allow", ""),
    ("A remembered answer", "deny", ""),
];

fn decide(sources: &[usize]) -> String {
    let call = bash("make -k all");
    let mut project = Project::new(&sources.iter().map(|&at| SOURCES[at].2).collect::<Vec<_>>().join("\n"));
    let case = project.case(&call);
    for &at in sources {
        let lasting = |span| {
            LastingRule { rules: vec![Allowance::from_pattern(&call, "make *")], span }
                .compile(&case)
                .unwrap()
        };
        match SOURCES[at].0 {
            "A saved rule" => project.policy.add(lasting(Span::Project)),
            "A rule for this run" => project.policy.add(lasting(Span::Run)),
            "A remembered answer" => project.policy.remember(&case, Approval::deny("")),
            _ => {}
        }
    }
    project.policy.decide(&case, &mut drop).word().into()
}

#[test]
fn each_source_beats_all_those_below_it() {
    for (strong, (name, word, _)) in SOURCES.iter().enumerate() {
        for (weak, (other, ..)) in SOURCES.iter().enumerate().skip(strong) {
            assert_eq!(decide(&[strong, weak]), *word, "{name} against {other}");
        }
    }
    assert_eq!(decide(&[]), "ask");
}

#[test]
fn the_manual_has_the_same_table() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/rules.md")).unwrap();
    let rows = manual
        .lines()
        .skip_while(|line| !line.starts_with("| Source |"))
        .skip(2)
        .take_while(|line| line.starts_with('|'));
    let listed: Vec<_> = rows.filter_map(|row| row.split(" | ").next()?.strip_prefix("| ")).collect();
    assert_eq!(listed, SOURCES.iter().map(|(name, ..)| *name).collect::<Vec<_>>());
}
