use std::cell::RefCell;

use super::*;

fn tasks(extension: &str, text: &str, template: Option<&str>) -> Vec<Task> {
    parse(text, extension, template, &[], &drop).unwrap_or_else(|error| panic!("{text:?}: {error:#}"))
}

fn prompts(extension: &str, text: &str, template: Option<&str>) -> Vec<String> {
    tasks(extension, text, template).iter().map(|task| task.prompt().into()).collect()
}

#[test]
fn the_same_tasks_read_the_same_however_they_were_saved() {
    let objects = [
        r#"{"id":"a","prompt":"Fix \"x\", y;\nz","tools":"read,ls"}"#,
        r#"{"id":"b","prompt":"Two","timeout":"90s"}"#,
    ];
    let clean = Task::from_objects((1..).zip(objects.iter().map(AsRef::as_ref))).unwrap();
    let table = "id¦prompt¦tools¦timeout\na¦\"Fix \"\"x\"\", y;\nz\"¦\"read,ls\"¦\nb¦Two¦¦1m 30s\n";
    for separator in [",", ";", "\t", "|"] {
        for (above, ending) in [("", "\n"), ("Tonight's tasks¦¦\n¦¦\n\n", "\r\n"), ("sep=¦\nPrompt\n", "\r")]
        {
            let text = format!("{above}{table}¦¦¦\n")
                .replace("prompt", " PROMPT")
                .replace('¦', separator)
                .replace('\n', ending);
            let unnamed = if above.is_empty() { "" } else { "csv" };
            assert_eq!([tasks("csv", &text, None), tasks(unnamed, &text, None)], [&clean[..]; 2], "{text:?}");
        }
    }
    for (extension, text) in [
        ("json", format!("[\n{}\n]", objects.join(",\n"))),
        ("jsonl", objects.join("\r\n")),
        ("csv", table.replace('¦', ",")),
    ] {
        assert_eq!([tasks(extension, &text, None), tasks("", &text, None)], [&clean[..]; 2]);
    }
}

#[test]
fn columns_fill_the_template_once_and_what_is_left_out_is_named() {
    assert_eq!(prompts("csv", "File,Why\na.rs,{file}\n", Some("Fix {file}: {WHY}")), ["Fix a.rs: {file}"]);
    assert_eq!(prompts("csv", "prompt\nFix a, then b\n\"c\"\n```", None), ["Fix a, then b", "c"]);
    let notes = RefCell::new(String::new());
    for (extension, text) in [("csv", "prompt,tool\nkept,read\n# off,read"), ("txt", "\n# off\nkept")] {
        assert_eq!(
            parse(text, extension, None, &[], &|words| notes.borrow_mut().push_str(&words)).unwrap().len(),
            1
        );
    }
    assert!(
        ["column \"tool\"", "skipped line 3", "skipped line 2"].iter().all(|it| notes.borrow().contains(it)),
        "{notes:?}"
    );
    assert_eq!(prompts("", "#12 is broken\n[\"a\"] too", None), ["#12 is broken", "[\"a\"] too"]);
}

#[test]
fn markdown_gives_its_open_items() {
    let text = "---\ntags:\n- no\n---\n# Tonight\n\nProse.\n\n- [ ] One `*a*`\n  more\n  - detail\n- [x] Done\n  - note\n- [ ] ~~Dropped~~ now\n- [-] Off\n- [ x] Done\n- [ ]\n\
                - Backend\n  - [X] Done\n  - [ ] Two\n\n```\n- fenced\n```\n> - quoted\n\n<!--\n- hidden\n-->\n\n1. [x](y)\n\n2) [ ] Four\n\n3) [x] Done";
    assert_eq!(prompts("md", text, None), ["One `*a*`\nmore\n- detail", "Two", "Four"]);
    assert_eq!(prompts("", "- Group\n  - Plain\n  - [] Boxed\n- [x] Done", None), ["Boxed"]);
    assert_eq!(prompts("md", &("- ".repeat(100_000) + "x"), None).len(), 1);
}

#[test]
fn a_mistyped_item_is_refused_rather_than_lost_or_joined_to_another() {
    let mistyped =
        ["-[ ] b", "  *[x] b", "2.[ ] b", "-b", "• b", "-\u{a0}[\u{a0}] b", "\u{a0}\u{a0}- b", "-\u{3000}b"];
    for line in mistyped {
        for (above, number) in [("- [x] a\n", 2), ("- [ ] a  \r\n", 2), ("Prose\n\n- a\n\n", 5)] {
            let error =
                parse(&format!("{above}{line}\n- c"), "md", None, &[], &drop).unwrap_err().to_string();
            assert!(error.starts_with(&format!("line {number} looks like an item")), "{line}: {error}");
        }
    }
    let text = "- a\n  -v\n--force\n*b* in\n  2024. Then\n  • c\n\n- d\n```\n-[ ] e\n```\n> -[ ] f\n> -g\n## Done\n-[x] h";
    assert_eq!(prompts("md", text, None).len(), 2);
}

/// The prompts, and all that was noted.
fn read_markdown(text: &str, sections: &[&str]) -> anyhow::Result<(Vec<String>, String)> {
    let (notes, sections) =
        (RefCell::new(String::new()), sections.iter().map(|&it| it.into()).collect::<Vec<_>>());
    let tasks = parse(text, "md", None, &sections, &|words| notes.borrow_mut().push_str(&(words + "\n")))?;
    Ok((tasks.iter().map(|task| task.prompt().into()).collect(), notes.take()))
}

#[test]
fn with_any_box_only_open_boxes_are_tasks_and_the_rest_is_named() {
    let text = "---\n# Tonight\n- [ ] One\n- [~] Begun\n- plain\n\n---\n## Done button\n- [ ] Two\n\n---\n\
                ## Someday / do NOT do yet\n### Monday\n- [ ] Three\n# Else\n> - [ ] quoted\n\n```\n- [ ] fenced\n```";
    let (prompts, notes) = read_markdown(text, &[]).unwrap();
    assert_eq!(prompts, ["One", "Two"]);
    for named in
        ["nor ticked: line 4\n", "has boxes: line 5\n", "can name: line 14\n", "code: line 16, line 19\n"]
    {
        assert!(notes.contains(named), "{named} is not in {notes}");
    }
    assert_eq!(read_markdown(text, &["monday"]).unwrap().0, ["Three"]);
}

#[test]
fn an_item_that_markdown_hides_by_accident_is_refused() {
    for (above, cause) in
        [("<br>\n", "HTML"), ("<!--\n", "HTML"), ("# Heading\n\t", "tab"), ("```sh\n", "never closes")]
    {
        let error = read_markdown(&format!("- [ ] One\n\n{above}- [ ] Two\n"), &[]).unwrap_err().to_string();
        assert!(error.starts_with("line 4 ") && error.contains(cause), "{error}");
    }
}

#[test]
fn plain_lists_under_several_headings_need_a_choice() {
    let text = "## 🌙 Tonight\n- One\n### Small\n- Two\n## Done this week\n- a\n## Out of scope\n- b";
    let error = read_markdown(text, &[]).unwrap_err().to_string();
    assert!(
        ["\"Done this week\"", "\"Out of scope\"", "--section"].iter().all(|it| error.contains(it)),
        "{error}"
    );
    assert_eq!(read_markdown(text, &["tonight"]).unwrap().0, ["One", "Two"]);
    assert_eq!(read_markdown(text, &["Small", "Out of scope"]).unwrap().0, ["Two", "b"]);
    assert!(read_markdown(text, &["Tomorrow"]).unwrap_err().to_string().contains("no section \"Tomorrow\""));
    assert_eq!(read_markdown("# Notes\n- One\n- Two", &[]).unwrap().0, ["One", "Two"]);
}

#[test]
fn a_txt_is_never_a_table() {
    assert_eq!(prompts("txt", "Fix it\nid, prompt, model", None), ["Fix it", "id, prompt, model"]);
    assert_eq!(prompts("txt", "id,prompt\na,b", None).len(), 2);
    assert_eq!(prompts("txt", "- [ ] One\n- [x] Two", None), ["One"]);
    assert_eq!(prompts("txt", r#"{"prompt":"One"}"#, None), ["One"]);
}

#[test]
fn what_cant_be_read_names_its_cause() {
    for (extension, text, cause) in [
        ("yml", "- a", "YAML isn't read"),
        ("", "[\n{\"prompt\":\"a\"},\n]", "trailing comma"),
        ("", "# Mine\n{\"prompt\":\"a\"}", "line 1"),
        ("csv", "id, prompt, tools\n1, \"a, b\"", "line 2 has a space"),
        ("", "Fix it\nid, prompt, model", "looks like a table's header"),
        ("md", "Just prose", "no list"),
        ("csv", "a,Fix it\nb,Test it", "needs a header"),
        ("csv", "id,prompt\n\na,Fix a, then b", "line 3 has more cells"),
        ("csv", "id,prompt\na,\"Fix\nb,Test", "line 2: a quote opens"),
        ("tsv", "id\tprompt\na\tSay \"hi\"\nb\t\"Save\" is broken", "line 3 has text after a closing quote"),
        ("csv", "id,prompt\na,x\nTotal: 1", "line 3: the prompt is empty"),
        ("csv", "prompt,Prompt\na,b", "two columns"),
        ("csv", "prompt,timeout\na,30", "must have a unit"),
        ("json", "[\"a\",\n{\"promt\":\"b\"}]", "line 2: unknown field"),
    ] {
        let error = format!("{:#}", parse(text, extension, None, &[], &drop).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}
