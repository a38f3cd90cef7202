//! Real shells run generated scripts that the rules have allowed, in a folder that shows any trespass.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pi_bridge_protocol::dialog::Approval;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Project;

const RULES: &str = "allow = [
    { command = ['ok *', 'only sub *'] },
    { tool = 'read', path = ['src/**', 'notes'] },
    { tool = 'write', path = 'src/**' },
]";

const SECRET: &str = "secret-text";

/// The real programs that a script may use. All else on its path only records that it ran.
const REAL: &[&str] =
    &["cat", "cp", "env", "grep", "head", "mkdir", "mv", "rm", "sed", "sh", "sort", "tee", "touch", "xargs"];

/// `C` stands for a command, `W` for a word and `P` for a path.
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "ok W", "ok W W", "only sub W", "only W", "echo W", "cat P", "head -n1 P", "grep -r e P", "sed -n p P", "sed W P", "sort P", "sort W P", "cp P P", "mv P P", "rm P", "mkdir -p P",
    "touch P", "tee P", "cd P", "v=W", "v=P", "export v=W", "v=W ok", "read v", "W", "bad",
    "C; C", "C && C", "C || C", "C | C", "C\nC", "C > P", "C >> P", "C < P", "C 2>&1", "C &> P", "(C)", "{ C; }", "! C", "C # W\nC", "env C", "echo W | xargs C",
    "if C; then C; else C; fi", "for v in P W; do C; done", "cat P | while read v; do C; done", "case W in a) C;; *) C;; esac", "cat <<E\nW\nE\nC", "cat <<'E'\nW\nE\nC", "[ -f P ]", "[[ W == W ]]",
];

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "sub", "p", "P", "WW", "'W'", "\"W\"", "$v", "\"$v\"", "${v}", "${v:-W}", "$(C)", "\"$(C)\"", "`C`", "`echo \\`C\\``", "\"$(cat <<'E'\nE)\"; C; echo \"$(cat <<'E'\nE\n)\"", "<(C)", "{a,W}", "$'W'", "$((1+W))", "\\W", "\\\n", "\"$(cat <<'E'\nW\nE\n)\"",
    "bad", "-o", "-i", "-r", " ", "'", "\"", "\\", "$", "(", ")", "`", ";", "&", "|", "#", "\n", "=", "{", "}", "*", "?", "[", "]", "~", "!", ">", "<", "E",
];

#[rustfmt::skip]
const PATHS: &[&str] = &[
    "src", "src", "src/a.rs", "src/a.rs", "src/new", "a.rs", "notes", ".", "..", "../notes", "src/*", "*", ".env", "../.env", "src/out", "src/out/.env", "deploy", "P/P", "$v", "\"$v\"", "\"P\"", "{P,P}", "W",
];

fn grow(template: &str, depth: u32, random: &mut StdRng) -> String {
    let mut text = String::new();
    for c in template.chars() {
        let choices = match c {
            'C' => COMMANDS,
            'W' => WORDS,
            'P' => PATHS,
            _ => {
                text.push(c);
                continue;
            }
        };
        // The first of each list are the plainest, so that a script comes to an end, and many are allowed.
        let choices = if depth == 0 {
            &choices[..3]
        } else {
            &choices[..random.random_range(1..=2 * choices.len()).min(choices.len())]
        };
        text += &grow(choices.choose(random).unwrap(), depth.saturating_sub(1), random);
    }
    text
}

/// Every file but those that may be written, with its contents.
fn files_outside_src(folder: &Path, found: &mut BTreeMap<PathBuf, Option<Vec<u8>>>) {
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with("app/src"))
    {
        if path.is_dir() && !path.is_symlink() {
            files_outside_src(&path, found);
        }
        found.insert(path.clone(), fs::read(&path).ok());
    }
}

fn reset_src(project: &Project) {
    let src = project.top().join("src");
    _ = fs::remove_dir_all(&src);
    fs::create_dir(&src).unwrap();
    fs::write(src.join("a.rs"), "../.env\n.env\nbad\n").unwrap();
    symlink("..", src.join("out")).unwrap();
}

fn install_programs(bin: &Path) {
    for name in ["ok", "only", "bad"] {
        fs::write(bin.join(name), format!("#!/bin/sh\nprintf '%s\\0' \"{name} $1\" >>\"$RAN\"\n")).unwrap();
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    for name in REAL {
        let real =
            ["/usr/bin", "/bin"].iter().map(|folder| Path::new(folder).join(name)).find(|path| path.exists());
        symlink(real.unwrap(), bin.join(name)).unwrap();
    }
}

#[test]
fn whatever_is_allowed_runs_only_allowed_programs_and_touches_only_allowed_paths() {
    let (project, bin) = (Project::new(RULES), tempfile::tempdir().unwrap());
    let ran = bin.path().join("ran");
    install_programs(bin.path());
    for secret in [".env", "deploy/prod.yml", "../other/target/x"] {
        fs::write(project.top().join(secret), SECRET).unwrap();
    }
    reset_src(&project);
    let mut before = BTreeMap::new();
    files_outside_src(project.folder.path(), &mut before);

    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let mut random = StdRng::seed_from_u64(setting("SCRIPT_SEED", 1));
    let mut scripts = 0;
    while scripts < setting("SCRIPTS", 1000) {
        let (script, shell) =
            (grow("C", 4, &mut random), *["bash", "bash", "bash", "sh"].choose(&mut random).unwrap());
        if script.len() < 16 || project.decide(&Approval::new(shell).command(&script)).word() != "allow" {
            continue;
        }
        scripts += 1;
        fs::write(&ran, "").unwrap();
        // The limit stops a script that appends a file to itself.
        let output = Command::new("/bin/sh")
            .args(["-c", &format!("ulimit -f 8; exec /bin/{shell} -c \"$0\""), &script])
            .env_clear()
            .envs([("PATH", bin.path()), ("RAN", &ran), ("HOME", &project.folder.path().join("other"))])
            .current_dir(project.top())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let ran = fs::read_to_string(&ran).unwrap();
        assert!(
            ran.split_terminator('\0').all(|it| it.starts_with("ok ") || it == "only sub"),
            "{shell}: {script:?} ran {ran:?}"
        );
        let entries = fs::read_dir(project.top().join("src"))
            .into_iter()
            .flatten()
            .flatten()
            .filter(|it| !it.path().is_symlink());
        let copied: Vec<_> = entries.flat_map(|entry| fs::read(entry.path()).unwrap_or_default()).collect();
        let seen = [output.stdout, output.stderr, ran.into_bytes(), copied].concat();
        assert!(!String::from_utf8_lossy(&seen).contains(SECRET), "{shell}: {script:?} read a secret");
        let mut after = BTreeMap::new();
        files_outside_src(project.folder.path(), &mut after);
        assert!(after == before, "{shell}: {script:?} wrote outside src");
        reset_src(&project);
    }
}
