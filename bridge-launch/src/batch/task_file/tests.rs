use std::cell::RefCell;

use super::*;

fn tasks(extension: &str, text: &str, template: Option<&str>) -> Vec<Task> {
    parse(text, extension, template, &drop).unwrap_or_else(|error| panic!("{text:?}: {error:#}"))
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
            assert_eq!([tasks("csv", &text, None), tasks("", &text, None)], [&clean[..]; 2], "{text:?}");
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
            parse(text, extension, None, &|words| notes.borrow_mut().push_str(&words)).unwrap().len(),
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
    assert_eq!(prompts("md", text, None), ["One `*a*`\nmore\n- detail", "Two", "[x](y)", "Four"]);
    assert_eq!(prompts("", "- Group\n  - Plain\n  - [] Boxed\n- [x] Done", None), ["Plain", "Boxed"]);
    assert_eq!(prompts("md", &("- ".repeat(100_000) + "x"), None).len(), 1);
}

#[test]
fn a_mistyped_item_is_refused_rather_than_lost_or_joined_to_another() {
    let mistyped =
        ["-[ ] b", "  *[x] b", "2.[ ] b", "-b", "• b", "-\u{a0}[\u{a0}] b", "\u{a0}\u{a0}- b", "-\u{3000}b"];
    for line in mistyped {
        for (above, number) in [("- [x] a\n", 2), ("- [ ] a  \r\n", 2), ("Prose\n\n- a\n\n", 5)] {
            let error = parse(&format!("{above}{line}\n- c"), "md", None, &drop).unwrap_err().to_string();
            assert!(error.starts_with(&format!("line {number} looks like an item")), "{line}: {error}");
        }
    }
    let text = "- a\n  -v\n--force\n*b* in\n  2024. Then\n  • c\n\n- d\n```\n-[ ] e\n```\n> -[ ] f\n> -g\n## Done\n-[x] h";
    assert_eq!(prompts("md", text, None).len(), 2);
}

#[test]
fn a_section_that_is_set_aside_is_skipped_and_named() {
    let text = "# Notes\n\nBe careful.\n\n- One\n## ✅ DONE\n- a\n### Monday\n- b\n## Done button\n- Two\n\
                ## Someday / do NOT do yet\n- [ ] c\n## Notes app\n- Three\n\nNotes\n---\n- d";
    let notes = RefCell::new(String::new());
    let tasks = parse(text, "md", None, &|words| notes.borrow_mut().push_str(&words)).unwrap();
    assert_eq!(tasks.iter().map(Task::prompt).collect::<Vec<_>>(), ["One", "Two", "Three"]);
    assert!(["that on line 7", "as on line 3"].iter().all(|it| notes.borrow().contains(it)), "{notes:?}");
}

#[test]
fn what_cant_be_read_names_its_cause() {
    for (extension, text, cause) in [
        ("yml", "- a", "YAML isn't read"),
        ("", "[\n{\"prompt\":\"a\"},\n]", "trailing comma"),
        ("", "# Mine\n{\"prompt\":\"a\"}", "line 1"),
        ("csv", "id, prompt, tools\n1, \"a, b\"", "line 2 has a space"),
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
        let error = format!("{:#}", parse(text, extension, None, &drop).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}
