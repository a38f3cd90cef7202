//! The subcommands of git and gh that only read.

use super::options::Parsed;
use super::table::{Operands, Row, row};
use super::{Description, Use};
use crate::effect::Reach;
use crate::shell::{ANY_NUMBER, Word};

const DIFF: &str = "-abpRsuwz -B[=] -C[=] -M[=] -U[=] -G= -S= --abbrev[=] --binary --check --color[=] --color-moved[=] --color-words[=] \
    --compact-summary --diff-filter= --dirstat[=] --exit-code --find-renames[=] --full-index --function-context --histogram \
    --ignore-all-space --ignore-blank-lines --ignore-space-change --minimal --name-only --name-status --no-color --no-ext-diff \
    --no-patch --no-prefix --no-renames --numstat --patch --patience --quiet --raw --relative[=] --shortstat --stat[=] --summary \
    --unified[=] --word-diff[=]";

const REVISIONS: &str = "-# -EFgi -n= --abbrev-commit --after= --all --all-match --ancestry-path --author= --author-date-order --before= \
    --boundary --branches[=] --cherry --cherry-mark --cherry-pick --children --committer= --count --date= --date-order \
    --first-parent --format[=] --full-history --graph --grep= --invert-grep --left-only --left-right --max-count= --merges \
    --no-merges --no-walk[=] --not --oneline --parents --pretty[=] --regexp-ignore-case --remotes[=] --reverse --right-only \
    --simplify-by-decoration --since= --skip= --tags[=] --topo-order --until=";

const LOG: &str = "-cm --cc --decorate[=] --follow --no-decorate --source --walk-reflogs";

const REFS: &str = "--contains= --format= --merged= --no-contains= --no-merged= --points-at= --sort=";

#[rustfmt::skip]
pub(super) const GIT: &[Row] = &[
    row("git --version",     Operands::None,    &[]),
    row("git blame",         Operands::Git,     &["-elpstw -C[=] -M[=] -L= --date= --line-porcelain --porcelain"]),
    row("git branch",        Operands::GitList, &[REFS, "-alrv --all --list --no-color --remotes --show-current --verbose"]),
    row("git cat-file",      Operands::Git,     &["-epst --batch[=] --batch-all-objects --batch-check[=]"]),
    row("git check-ignore",  Operands::Git,     &["-qv --no-index --verbose"]),
    row("git cherry",        Operands::Git,     &["-v"]),
    row("git config",        Operands::GitConfig, &["-l --get --get-all --get-regexp --global --list --local --show-origin"]),
    row("git count-objects", Operands::Git,     &["-Hv"]),
    row("git describe",      Operands::Git,     &["--abbrev[=] --all --always --contains --exact-match --long --match= --tags"]),
    row("git diff",          Operands::Git,     &[DIFF, "--cached --merge-base --staged"]),
    row("git diff-index",    Operands::Git,     &[DIFF, "--cached"]),
    row("git diff-tree",     Operands::Git,     &[DIFF, "-r --no-commit-id --root"]),
    row("git for-each-ref",  Operands::Git,     &[REFS, "--count="]),
    row("git fsck",          Operands::Git,     &["--connectivity-only --dangling --full --no-dangling --unreachable"]),
    row("git grep",          Operands::GitGrep, &["-EFGPivwcLloqHhnzaIpW -e= -m= -A= -B= -C= -# --cached --count --files-with-matches --heading \
                                                   --ignore-case --line-number --name-only"]),
    row("git log",           Operands::Git,     &[DIFF, REVISIONS, LOG]),
    row("git ls-files",      Operands::Git,     &["-cdimostuvz --cached --deleted --directory --error-unmatch --exclude-standard --full-name \
                                                   --ignored --modified --others --stage --unmerged"]),
    row("git ls-tree",       Operands::Git,     &["-dlrtz --full-tree --long --name-only"]),
    row("git merge-base",    Operands::Git,     &["--all --fork-point --is-ancestor"]),
    row("git name-rev",      Operands::Git,     &["--name-only --tags"]),
    row("git reflog show",   Operands::Git,     &["-# -n= --all --date= --format[=] --oneline"]),
    row("git reflog",        Operands::GitList, &["-# -n= --all --date= --format[=] --oneline"]),
    row("git remote get-url", Operands::Git,    &["--all --push"]),
    row("git remote",        Operands::GitList, &["-v --verbose"]),
    row("git rev-list",      Operands::Git,     &[REVISIONS, "--max-parents[=] --objects"]),
    row("git rev-parse",     Operands::Git,     &["-q --abbrev-ref[=] --absolute-git-dir --git-common-dir --git-dir --is-bare-repository \
                                                   --is-inside-work-tree --quiet --short[=] --show-prefix --show-toplevel --symbolic-full-name --verify"]),
    row("git shortlog",      Operands::Git,     &["-# -ens --all --no-merges --since= --until="]),
    row("git show",          Operands::Git,     &[DIFF, LOG, "-# --abbrev-commit --date= --first-parent --format[=] --oneline --pretty[=]"]),
    row("git show-ref",      Operands::Git,     &["-dq --hash[=] --head --heads --quiet --tags --verify"]),
    row("git stash list",    Operands::Git,     &["-# --date= --format[=] --oneline"]),
    row("git stash show",    Operands::Git,     &["-pu --name-only --name-status --patch --stat[=]"]),
    row("git status",        Operands::Git,     &["-bsvz -u[=] --branch --ignored[=] --long --porcelain[=] --short --untracked-files[=]"]),
    row("git symbolic-ref",  Operands::GitConfig, &["-q --quiet --short"]),
    row("git tag",           Operands::GitList, &[REFS, "-l -n[=] --list"]),
    row("git worktree list", Operands::GitList, &["-v --porcelain"]),
];

const JSON: &str = "-q= -t= --jq= --json= --template=";
const REPOSITORY: &str = "-R= --repo=";
const SEARCH: &str = "-A= -a= -l= -L= -s= -S= --assignee= --author= --label= --limit= --search= --state=";

#[rustfmt::skip]
pub(super) const GH: &[Row] = &[
    row("gh api",           Operands::GhApi, &["-i -f= -H= -q= -t= -X= --header= --include --jq= --method= --paginate --raw-field= --silent --template="]),
    row("gh issue list",    Operands::Gh,    &[JSON, REPOSITORY, SEARCH]),
    row("gh issue status",  Operands::Gh,    &[JSON, REPOSITORY]),
    row("gh issue view",    Operands::Gh,    &[JSON, REPOSITORY, "-c --comments"]),
    row("gh pr checks",     Operands::Gh,    &[JSON, REPOSITORY, "-i= --interval= --required --watch"]),
    row("gh pr diff",       Operands::Gh,    &[REPOSITORY, "--color= --name-only --patch"]),
    row("gh pr list",       Operands::Gh,    &[JSON, REPOSITORY, SEARCH, "-d -B= -H= --base= --draft --head="]),
    row("gh pr status",     Operands::Gh,    &[JSON, REPOSITORY]),
    row("gh pr view",       Operands::Gh,    &[JSON, REPOSITORY, "-c --comments"]),
    row("gh release list",  Operands::Gh,    &[JSON, REPOSITORY, "-L= --limit="]),
    row("gh release view",  Operands::Gh,    &[JSON, REPOSITORY]),
    row("gh repo view",     Operands::Gh,    &[JSON, "-b= --branch="]),
    row("gh run list",      Operands::Gh,    &[JSON, REPOSITORY, "-b= -c= -L= -s= -w= --branch= --commit= --limit= --status= --workflow="]),
    row("gh run view",      Operands::Gh,    &[JSON, REPOSITORY, "-v -j= --exit-status --job= --log --log-failed --verbose"]),
    row("gh run watch",     Operands::Gh,    &[REPOSITORY, "-i= --exit-status --interval="]),
    row("gh workflow list", Operands::Gh,    &[JSON, REPOSITORY, "-a --all"]),
    row("gh workflow view", Operands::Gh,    &[REPOSITORY, "-y --yaml"]),
];

fn read_here() -> Use {
    Use::Read(Word::plain("."), Reach::Names)
}

/// It reads the repository, and any operand may be a path, or `REVISION:PATH`.
pub(super) fn git(operands: &[Word]) -> Vec<Use> {
    let paths = operands
        .iter()
        .filter(|word| !word.text.contains(ANY_NUMBER) || word.text.contains('/'))
        .flat_map(|word| {
            let in_revision =
                word.text.split_once(':').map(|(_, path)| path.trim_start_matches(['/', '!', '^']));
            [word.clone()]
                .into_iter()
                .chain(in_revision.map(|path| Word { text: path.into(), ..word.clone() }))
        });
    [read_here()].into_iter().chain(paths.map(|path| Use::Read(path, Reach::One))).collect()
}

pub(super) fn git_list(parsed: &Parsed) -> Description {
    Description {
        uses: vec![read_here()],
        is_complete: parsed.operands.is_empty() || parsed.has("-l --list"),
    }
}

/// With one operand it prints a value, and with two it sets one.
pub(super) fn git_config(parsed: &Parsed) -> Description {
    let is_key = |word: &Word| word.is_known() && !word.is_glob && word.text != "edit";
    let only_prints = parsed.has("--get --get-all --get-regexp")
        || (parsed.operands.len() < 2 && parsed.operands.iter().all(is_key));
    Description { uses: vec![read_here()], is_complete: only_prints }
}

/// The write that `git config` makes, unless it only reads, or sets something that runs nothing.
pub(crate) fn git_setting(words: &[Word]) -> Option<Use> {
    let length = super::starts_with_name(&super::plain_name(&words[0].text), words, "git config")?;
    let is_harmless = match words[length..]
        .iter()
        .filter(|word| !matches!(&*word.text, "--global" | "--local" | "--show-origin"))
        .collect::<Vec<_>>()[..]
    {
        [only] => only.is_known() && !only.is_glob && !super::is_among("-e --edit edit", &only.text),
        [first, ..] => super::is_among(
            "--get --get-all --get-regexp get commit.gpgsign init.defaultBranch user.email user.name",
            &first.text,
        ),
        [] => true,
    };
    (!is_harmless).then(|| Use::Write(Word::plain(".git/config"), Reach::One))
}

/// It counts as reading the project, as long as it talks to the usual host.
pub(super) fn gh(parsed: &Parsed, name: &str) -> Description {
    let has_host =
        |word: &Word| word.text.matches('/').count() > 1 || word.text.contains(':') || !word.is_known();
    let is_elsewhere = |word: &Word| {
        !word.text.starts_with("https://github.com/")
            && (word.text.contains("://") || (name == "gh repo view" && has_host(word)))
    };
    let is_complete = !parsed.values("-R --repo").any(has_host) && !parsed.operands.iter().any(is_elsewhere);
    Description { uses: vec![read_here()], is_complete }
}

/// Fields make it a POST, unless the method is given.
pub(super) fn gh_api(parsed: &Parsed) -> Description {
    let is_get = |method: &Word| method.text.eq_ignore_ascii_case("GET");
    let is_query = |field: &Word| field.is_known() && !field.text.contains("mutation");
    let is_complete = match &parsed.operands[..] {
        _ if parsed.values("-H --header").any(|header| !header.text.starts_with("Accept:")) => false,
        _ if !parsed.values("-X --method").all(is_get) => false,
        [endpoint] if endpoint.text == "graphql" => parsed.values("-f --raw-field").all(is_query),
        [endpoint] => {
            let is_path = endpoint
                .text
                .split_once('/')
                .map_or(endpoint.is_known(), |(first, _)| first.chars().all(char::is_alphanumeric));
            is_path
                && !endpoint.text.contains("://")
                && (parsed.has("-X --method") || !parsed.has("-f --raw-field"))
        }
        _ => false,
    };
    Description { uses: vec![read_here()], is_complete }
}
