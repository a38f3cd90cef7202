//! Takes out of a command what must not be kept: here-documents, and what looks like a credential.

const MASK: &str = "•••";

/// The value of a variable, an option, a header or a field with one of these in its name is masked.
const SECRET_NAMES: &[&str] =
    &["auth", "cookie", "credential", "key", "pass", "pwd", "secret", "signature", "token"];

/// These have one of those words in them, and are no secret.
const PLAIN_NAMES: &[&str] = &["author", "keyword", "passed", "pwd"];

/// How the tokens of well-known services start.
const TOKEN_STARTS: &[&str] = &[
    "AIza",
    "AKIA",
    "ASIA",
    "eyJ",
    "gho_",
    "ghp_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "hf_",
    "npm_",
    "pypi-",
    "sk-",
    "sk_",
    "xox",
];

/// `text` with the body of each here-document left out, and each likely credential masked.
pub fn without_secrets(text: &str) -> String {
    mask(&without_here_documents(text))
}

/// It goes by the text alone, since a command that doesn't parse must be cleaned too.
fn without_here_documents(text: &str) -> String {
    let (mut kept, mut lines) = (Vec::new(), text.split('\n'));
    while let Some(line) = lines.next() {
        kept.push(line);
        for delimiter in line.replace("<<<", "").split("<<").skip(1).filter_map(delimiter_in) {
            kept.push("…");
            kept.extend(lines.find(|line| line.trim() == delimiter));
        }
    }
    kept.join("\n")
}

fn delimiter_in(rest: &str) -> Option<String> {
    let word =
        rest.trim_start_matches(['-', ' ', '\t']).split([' ', ';', '|', '&', ')', '<', '>', '\r']).next()?;
    Some(word.replace(['\'', '"', '\\'], "")).filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

fn mask(text: &str) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || "-_+".contains(c);
    let (mut masked, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(is_in_word) {
        let (gap, from_word) = rest.split_at(start);
        let (word, after) = from_word.split_at(from_word.find(|c| !is_in_word(c)).unwrap_or(from_word.len()));
        masked.push_str(gap);
        rest = after;
        if let Some(kept) = plain_start(word, text) {
            masked.extend([kept, MASK]);
            continue;
        }
        masked.push_str(word);
        if let Some((separator, length)) = secret_after(word, after) {
            masked.extend([separator, MASK]);
            rest = &after[separator.len() + length..];
        }
    }
    masked + rest
}

/// What may be kept of a word that is a credential by its own look.
fn plain_start<'w>(word: &'w str, text: &str) -> Option<&'w str> {
    let has = |is_it: fn(&u8) -> bool| word.bytes().filter(is_it).count() > 1;
    let is_random = word.len() >= 24
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_uppercase)
        && has(u8::is_ascii_lowercase);
    // A commit's hash has 40 digits.
    let is_hex = word.len() >= 32 && word.len() != 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    if word.len() > 2 && word.starts_with("-p") && ["mysql", "mariadb"].iter().any(|it| text.contains(it)) {
        return Some("-p");
    }
    (is_random || is_hex || (word.len() >= 16 && TOKEN_STARTS.iter().any(|start| word.starts_with(start))))
        .then_some("")
}

/// If `word` announces a secret: what stands between them, and the secret's length.
fn secret_after<'t>(word: &str, after: &'t str) -> Option<(&'t str, usize)> {
    if let Some(address) = after.strip_prefix("://") {
        let site = address.split(|c: char| c.is_whitespace() || "'\"".contains(c)).next()?;
        return Some((
            "://",
            site.rfind('@').filter(|&at| {
                !site[..at].contains('/') || site.split('/').next().is_some_and(|it| it.contains(':'))
            })?,
        ));
    }
    let name = word.to_lowercase();
    let value = after.trim_start_matches(['"', '\'', '\\']).trim_start_matches(' ');
    let has_sign = value.starts_with(['=', ':']);
    let value = if has_sign {
        value[1..].trim_start_matches(' ')
    } else {
        after.strip_prefix(' ')?.trim_start_matches(' ')
    };
    let length =
        value_length(value, value.len() < after.len() && after[..after.len() - value.len()].ends_with(": "));
    let is_secret_name = SECRET_NAMES.iter().any(|it| name.contains(it))
        && !(PLAIN_NAMES.iter().any(|it| name.trim_start_matches('-') == *it));
    let is_secret = match &*name {
        "bearer" | "password" => true,
        "-u" | "--user" => value[..length].contains(':'),
        "-p" => {
            value[..length].contains(char::is_alphabetic)
                && after.len() < 200
                && !value[..length].contains('/')
                && value[..length].contains(|c: char| !c.is_alphabetic() && !"-_.".contains(c))
        }
        _ => is_secret_name && (has_sign || name.starts_with('-') || name.contains('_')),
    };
    (is_secret && length > 0 && !value.starts_with(['-', '$']))
        .then(|| (&after[..after.len() - value.len()], length))
}

/// A quoted value runs to its closing quote, and a header's to the quote that it stands in.
fn value_length(value: &str, is_header: bool) -> usize {
    let inside = value.trim_start_matches('\\');
    match inside.chars().next() {
        Some(quote @ ('\'' | '"')) => {
            inside[1..].find(quote).map_or(value.len(), |end| value.len() - inside.len() + end + 2)
        }
        _ => value
            .find(|c: char| "'\"\n".contains(c) || (!is_header && (c.is_whitespace() || ";&|".contains(c))))
            .unwrap_or(value.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_looks_like_a_credential_is_masked() {
        for (command, kept) in [
            ("API_KEY=hunter2 DB_PASSWORD='a b' make", "API_KEY=••• DB_PASSWORD=••• make"),
            ("tool --token hunter2 --password=\"a b\" -v", "tool --token ••• --password=••• -v"),
            (
                "curl -H 'Authorization: Bearer hunter2' -u me:hunter2 x",
                "curl -H 'Authorization: •••' -u ••• x",
            ),
            (
                "curl -d '{\"password\": \"a b\"}' 'a.test/?token=hunter2&b=c'",
                "curl -d '{\"password\": •••}' 'a.test/?token=•••&b=c'",
            ),
            ("psql postgres://me:hun/ter@db/app", "psql postgres://•••@db/app"),
            ("mysql -phunter2 app", "mysql -p••• app"),
            ("docker login -p hunter2!", "docker login -p •••"),
            (
                "aws configure set aws_secret_access_key hunter2",
                "aws configure set aws_secret_access_key •••",
            ),
            ("echo ghp_abcdefghijklmnopqrstuvwxyz Zm9vYmFyMTIzNDU2Nzg5MEFCQw", "echo ••• •••"),
            (
                "cat > a <<-'EOF' && ls\nKEY\n\tEOF\npwd; cat <<X\nno end",
                "cat > a <<-'EOF' && ls\n…\n\tEOF\npwd; cat <<X\n…",
            ),
        ] {
            assert_eq!(without_secrets(command), kept);
        }
    }

    #[test]
    fn an_ordinary_command_is_kept_whole() {
        for command in [
            "git log --author=me 0123456789abcdef0123456789abcdef01234567",
            "grep -rn token src/auth.rs && mkdir -p build",
            "git push -u origin main; echo $((1 << 2)) TOKEN=$TOKEN",
            "npm view https://a.test/@scope/name é",
        ] {
            assert_eq!(without_secrets(command), command);
        }
    }
}
