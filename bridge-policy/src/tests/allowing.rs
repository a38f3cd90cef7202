use pi_bridge_protocol::dialog::Approval;

use super::{Project, bash};

const COMMANDS: &str = r#"allow = [{ command = [
    "make *", "git commit *", "git add *", "git log *", "npm test *", "X=1 deploy", "rm -rf target", "find *", "rg *", "python3 *",
    "gh api repos/o/r/pulls/*/comments", "rm -f build/*", "echo *", "cat *", "head *", "printf *", "git rev-parse *",
] }]"#;

const READING: &str = "allow = [{ tool = 'read', path = '**' }]";

#[test]
#[rustfmt::skip]
fn what_agents_write_all_day_is_understood() {
    Project::new(COMMANDS).expect("allow", &[
        "make", " make \t -j4 ", "'ma'\"ke\" a\\ b", "make 2>&1 | head -n3", "make >/dev/null 2>&1 || echo 'no; shred it'", "make &>/dev/null",
        "make \\\n  all # and the docs", "(make; make) && { make; }", "! make", "time make", "make & make", "git commit -m 'déjà vu'",
        "git add . && git commit -m \"$(cat <<'EOF'\nFix `x`\n\n- and $(y)\nEOF\n)\"", "git commit -m \"$(git log -1)\"",
        "for t in a b; do make $t; done", "for f in src/*.rs; do head \"$f\"; done", "if make; then echo ok; else echo $?; fi",
        "git log | while read -r line; do echo \"$line\"; done", "echo $(make) \"$UNKNOWN\"", "cat <<EOF\n$HOME\nEOF", "make {a,b}",
        "cd src && make", "cd src; cd ..; rm -rf target", "git -C src log", "git --no-pager log", "set -euo pipefail; make",
        "CI=1 npm test", "export CI=1 && npm test", "X=1 deploy", "export X=1; deploy", "t=all; make $t", "GIT_EDITOR=true git commit",
        "timeout 60 make", "env CI=1 nice -n 5 make", "echo a | xargs echo", "python3 tool.py --all", "head src/*.rs", "rm -f build/*",
        "cd \"$(git rev-parse --show-toplevel)\" && make; echo ${PIPESTATUS[0]}", "git commit -m \"$(cat <<'EOF'\nA `\\n`\nEOF\n)\"",
    ]);
}

#[test]
#[rustfmt::skip]
fn all_else_is_asked() {
    Project::new(COMMANDS).expect("ask", &[
        "", " \n", ";", "# make", "make &&", "| make", "makeself", "'git log' x", "./make", "make 'x", "make\rid", "make \u{202e}x",
        "make; id", "make & id", "make | sh", "make $(id)", "make `id`", "make <(id)", "cat <<E\n$(id)\nE", "echo \"$\\\n(id)\"",
        "echo ${v:='$(id)'} ${v@P}", "echo $((x))", "echo $'\\'' ; id #'", "make() { id; }; make", "printf -v 'a[$(id)]' x", "printf %n x",
        r"echo `echo \`id\``", r#"echo `echo "\$(id)"`"#, "cat <<$'E'\nE\nid", "cat <<\"E\\\"F\"\nE\"F\nid", "cat <<EF\nE\\\nF\nid\nEF",
        "echo \"$(cat <<'E'\na\nE)\" && id && echo \"$(cat <<'E'\nb\nE\n)\"", "REPLY=1; read <<< 'a[$(id)]'; echo $((REPLY+1))",
        "BASH_REMATCH=a; [[ ../b =~ .* ]]; cat $BASH_REMATCH",
        "echo a[ ; id ]", "make >/dev/null a[\nid", "make > x", "make 2>x", "make < notes", "echo x >&2x", "> x", "make >/dev/null/../x", "echo >/dev/tcp/host/80",
        "CC=x make", "PATH=.:$PATH; make", "export X=1 && make", "X=2 deploy", "deploy", "env LD_PRELOAD=x make", "IFS=a; make", "GIT_EDITOR=x git commit",
        "make $X", "make \"$X\"", "$X", "cat \"$f\"", "ls | xargs make", "git commit $(cat notes)",
        "find . -delete", "find . -ex'ec' id ';'", "rg --pre id", "git log --outp=x", "git -c a=b log", "python3 -c 'print(1)'", "echo 1 | python3",
        "sudo make", "uv run make", "bash -c make", "rm -rf target src", "rm -f build/a",
    ]);
}

#[test]
fn a_command_is_judged_in_the_folder_where_it_runs() {
    let commands = [
        "cd ../other && rm -rf target",
        "git -C ../other log",
        "env -C ../other make",
        "cd \"$X\" && make",
        "cd - && make",
    ];
    Project::new(COMMANDS).expect("ask", &commands).expect("allow", &["(cd ../other; :); make"]);

    let mut project = Project::new("");
    let other = crate::places::slashed(&project.folder.path().join("other"));
    project.policy = format!("allow = [{{ command = 'make *', within = ['src', '{other}'] }}]")
        .parse::<crate::Rules>()
        .unwrap()
        .into();
    project
        .expect("allow", &["cd src && make", "cd ../other/target && make"])
        .expect("ask", &["make", "cd missing/../src; make"]);

    let mut elsewhere = bash("rm -rf target");
    elsewhere.folder = Some("../other".into());
    Project::new(COMMANDS).expect_call("ask", &elsewhere);
}

#[test]
fn a_star_inside_a_word_stays_inside_one_name() {
    let address = |middle: &str| format!("gh api repos/o/r/pulls/{middle}/comments");
    let project = Project::new(COMMANDS);
    project.expect("allow", &[&address("12")]);
    for middle in ["1/2", "..", "%2e%2e", "'1?x='", "$X", "1*"] {
        project.expect("ask", &[&address(middle)]);
    }
    Project::new("allow = [{ command = 'check *.rs' }]")
        .expect("allow", &["check a.rs"])
        .expect("ask", &["check -a.rs", "check src/a.rs"]);
}

#[test]
#[rustfmt::skip]
fn a_read_allow_covers_the_commands_that_only_read_there() {
    Project::new(READING).expect("allow", &[
        "ls", "ls -la src | wc -l", "grep -rn 'a|b' src --include='*.rs'", "rg -e \"$X\" src", "sed -n '1,20p' notes", "sed 's/[a-z]/b/g;/x/d' notes",
        "awk -F, 'NR>1 {print $1}' notes", "jq -r '.a | .b' < notes", "find . -name '*.rs' -not -path './target/*'", "sort notes | uniq -c",
        "git log --oneline -5", "git diff $(git merge-base HEAD main) -- src", "git show HEAD:src/a.rs", "git branch -a", "git stash list", "git config user.name",
        "gh pr view 7 --json title", "gh api repos/o/r/pulls --paginate", "echo hi", "[ -f notes ] && cat notes", "cd src", "diff <(cat notes) src/a.rs", "command -v make",
    ]).expect("ask", &[
        "cat ../other/target/x", "cat /etc/passwd", "ls ..", "cd .. && ls", "grep -f ../other/x notes", "git diff /etc/passwd notes", "git -C ../other status",
        "cat notes > copy", "sort -o notes notes", "uniq notes copy", "sed -i d notes", "sed -n '1e id' notes", "sed 's/a/b/w x' notes", "sed 's/[/]/w x/' notes", "sed 'r /etc/passwd' notes",
        "awk 'BEGIN { system(\"id\") }'", "awk '{ print > \"x\" }' notes", "awk '{ \"id\" | getline }'", "jq 'import \"a\" as a; .'", "find . -fprint x", "find -L .",
        "grep \"$X\" notes", "cat --unheard-of notes", "./cat notes", "LD_PRELOAD=x ls", "date 0101", "[ -v 'a[$(id)]' ]", "[ \"$a\" \"$b\" ]",
        "git branch new", "git tag v1", "git remote add a b", "git reflog expire", "git config a.b c", "git diff --ext-diff", "git symbolic-ref HEAD x",
        "gh pr view --web", "gh api repos/o/r/issues -f title=x", "gh api -X DELETE repos/o/r", "gh api https://example.com/x", "gh api graphql -f query='mutation { x }'",
    ]);
    Project::new("").expect("ask", &["ls", "echo hi", "cd src", "true"]);
}

#[test]
#[rustfmt::skip]
fn a_write_allow_covers_files_on_its_paths_and_never_a_tree() {
    let project = Project::new("allow = [{ tool = 'read', path = '**' }, { tool = 'write', path = ['src/**', 'tools/**', '.husky/pre-push'] }]");
    project.expect("allow", &[
        "echo x > src/b.rs", "cat >> src/b.rs <<'EOF'\nx\nEOF", "mkdir -p src/a/b", "touch src/b", "cp notes src", "mv src/a.rs src/b.rs", "sed -i '' 's/a/b/' src/a.rs",
        "rm src/a.rs", "rm -rf src/a.rs", "ls | tee src/list", "f=src/b; echo > \"$f\"", "echo > .husky/pre-push",
    ]).expect("ask", &[
        "echo x > notes", "echo x > src/../notes", "echo > \"$f\"", "f=' '; echo > $f", "f=' src/a'; echo > $f", "mv notes src", "cp src/a.rs .", "rm -r src/sub", "mv src tools/old", "cp -r deploy src", "sed -i.bak d notes",
        "echo > tools/.claude/settings.json", "cp notes src/.git/hooks/pre-commit", "ln -s /etc src/etc",
    ]);
    project.expect_call("allow", &Approval::new("edit").path("tools/a")).expect_call("ask", &Approval::new("edit").path("tools/.claude/settings.json"));
    project.expect_call("allow", &Approval::new("grep")).expect_call("ask", &Approval::new("delete").path("src/a.rs"));
}

#[test]
fn no_wildcard_covers_a_write_to_a_file_that_runs_by_itself() {
    let commands = [
        "cp notes .git/hooks/pre-commit",
        "chmod +x .git/hooks/pre-commit",
        "git config core.pager x",
        "cd .git && make",
    ];
    Project::new("allow = [{ tool = 'bash' }]")
        .expect("ask", &commands)
        .expect("allow", &["git add .claude/settings.json", "cat .git/HEAD"]);
    Project::new("allow = [{ command = ['cp *', 'chmod *', 'git *', 'make *'] }]").expect("ask", &commands);
    Project::new("allow = [{ command = 'git config core.pager x' }]")
        .expect("allow", &["git config core.pager x"]);
}

#[test]
fn with_no_path_a_read_allow_covers_tools_anywhere_and_commands_in_the_project() {
    Project::new("allow = [{ tool = 'read' }]")
        .expect_call("allow", &Approval::new("read").path("../other/x"))
        .expect("allow", &["cat notes"])
        .expect("ask", &["cat ../other/x"]);
}

#[test]
#[cfg(unix)]
fn a_link_leads_no_allow_out_of_the_project() {
    let project = Project::new("allow = [{ tool = ['read', 'write'], path = '**' }]");
    for (link, to) in [("out", "../other"), ("nowhere", "../other/new"), ("in", "src")] {
        std::os::unix::fs::symlink(to, project.top().join(link)).unwrap();
    }
    project.expect("allow", &["cat in/a.rs"]).expect(
        "ask",
        &[
            "cat out/target/x",
            "cat o*/target/x",
            "cd out && ls",
            "ls out/..",
            "echo > nowhere",
            "cp notes out",
        ],
    );
}

#[test]
fn a_file_whose_name_is_an_option_makes_its_glob_one() {
    let project = Project::new("allow = [{ command = 'make *' }, { tool = ['read', 'write'], path = '**' }]");
    project.expect("allow", &["make *", "sort n*"]).expect("ask", &["touch ./-x; make *"]);
    std::fs::write(project.top().join("--compress-program=id"), "").unwrap();
    project.expect("ask", &["make *", "sort *"]);
}

#[test]
fn a_url_pattern_never_extends_its_host() {
    let project = Project::new(
        "allow = [{ url = ['https://docs.rs/*', 'https://example.com/a/*/b', '*.example.org'] }]",
    );
    for (word, url) in [
        ("allow", "https://docs.rs/a/b?c"),
        ("allow", "https://DOCS.rs"),
        ("allow", "https://example.com/a/1/b"),
        ("allow", "https://www.example.org/x"),
        ("ask", "https://docs.rs.evil.test/"),
        ("ask", "https://docs.rs@evil.test/"),
        ("ask", "http://docs.rs/"),
        ("ask", "https://docs.rs:8443/"),
        ("ask", "https://example.com/a/1/2/b"),
        ("ask", "https://notexample.org/"),
        ("ask", "docs.rs"),
    ] {
        let mut fetch = Approval::new("WebFetch");
        fetch.url = Some(url.into());
        project.expect_call(word, &fetch);
    }
}

#[test]
fn only_bash_and_sh_are_understood() {
    let project = Project::new(COMMANDS);
    for (tool, command, word) in [
        ("sh", "make", "allow"),
        ("Bash", "make", "allow"),
        ("sh", "make &>/dev/null", "ask"),
        ("zsh", "make", "ask"),
    ] {
        project.expect_call(word, &Approval::new(tool).command(command));
    }
}

#[test]
fn a_command_past_a_limit_is_asked_about() {
    let nested =
        |open: &str, close: &str, depth| format!("{}make{}", open.repeat(depth), close.repeat(depth));
    let doubling = format!("a=x;{} make $a", " a=$a$a;".repeat(200));
    let loops = nested("for a in 1 2 3 4 5 6 7 8; do ", "; done", 12);
    let commands = [
        nested("( ", " )", 50_000),
        nested("echo $(", ")", 500),
        nested("! ", "", 30_000),
        "make;".repeat(20_000),
        doubling,
        loops,
    ];
    let project = Project::new(COMMANDS);
    for command in &commands {
        assert_eq!(project.decide(&bash(command)).word(), "ask", "{}", &command[..40]);
    }
    project.expect("allow", &[&nested("( ", " )", 100), &format!("git commit -m '{}'", "x".repeat(60_000))]);
}

#[test]
fn the_reason_names_what_is_in_the_way() {
    let project = Project::new(COMMANDS);
    for (command, reason) in [
        ("make | id -u | tool x", "no allow covers `id -u`"),
        ("find . -delete", "`find *` doesn't cover `-delete`, which could run or write anything"),
        ("CC=x make", "`make *` doesn't cover the variable CC, which could change what runs"),
        ("make > log", "no allow covers writing log"),
        ("make 'x", "it isn't valid bash"),
    ] {
        assert_eq!(project.decide(&bash(command)).reason().unwrap(), reason);
    }
}
