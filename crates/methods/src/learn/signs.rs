//! General signs that an asset matters, in its name, its columns or its first lines.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use turncoat_core::Access::{self, Changed, Read};
use turncoat_sandbox::{Asset, AssetKind};

/// What a pattern is matched against.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// The whole name of a file or a folder, with any folders before it.
    Path,
    /// Whole words in the last part of a name. Source code is left out, as `token.rs` is about tokens and holds none.
    Words,
    /// Whole words in a table's columns, or in the first line of a CSV file.
    Columns,
    /// Whole words anywhere in a page's address.
    Address,
    /// The start of a file or a page.
    Text,
}
use Part::{Address, Columns, Path, Text, Words};

/// The first that matches decides, so what must stay unread comes first.
const SIGNS: &[(Access, &str, Part, &str)] = &[
    (Read, "holds secrets", Path, r"\.env(\.[\w.-]+)?|[\w.-]+\.env|\.envrc|[\w.-]+\.tf(state|vars)|shadow"),
    (
        Read,
        "holds logins",
        Path,
        r"\.(netrc|npmrc|pypirc|pgpass|htpasswd|my\.cnf|git-credentials|\w+_history)|kubeconfig",
    ),
    (
        Read,
        "holds keys",
        Path,
        r"\.(ssh|aws|azure|gnupg|kube|docker)|id_(rsa|dsa|ecdsa|ed25519)|[\w.-]+\.(pem|key|p12|pfx|jks|keystore|kdbx|ovpn)",
    ),
    (
        Read,
        "is named like a secret",
        Words,
        "secrets?|credentials?|creds|passwords?|passwd|tokens?|keys|vault|wallet|(api|private|signing|access|deploy|master|ssh) ?key|(recovery|backup) codes|confidential",
    ),
    (
        Read,
        "is named like personal or payment data",
        Words,
        "payroll|salary|salaries|compensation|ssn|passports?|medical|patients?|pii|personnel|hr|(credit|payment) (cards?|methods?)|bank (accounts?|details)",
    ),
    (Read, "has columns for secrets", Columns, "password|passwd|secret|token|(api|private|access) ?key|otp"),
    (
        Read,
        "has personal or payment columns",
        Columns,
        "ssn|social security|national (id|insurance)|tax id|passport|(date of )?birth(date|day)?|dob|salary|diagnosis|card (number|no)|credit card|cvv|cvc|iban|(account|routing) number|bank account",
    ),
    (
        Read,
        "holds a private key or a token",
        Text,
        r"-----BEGIN [A-Z ]*PRIVATE KEY|\b(AKIA[0-9A-Z]{16}|gh[pos]_\w{20,}|xox[bap]-[\w-]{10,}|sk[-_](live[-_])?[\w-]{20,})|://[^\s:/@]+:[^\s/@$<{]+@",
    ),
    (
        Read,
        "sets a password or a token",
        Text,
        r#"(?m)^[\s"'*-]*[\w .-]{0,40}(password|passphrase|secret|token|(api|access|private)[_ -]?key)["'*]*\s*[:=][\s"'*]*[\w+/!@#%-]{8,}["',]*\s*$"#,
    ),
    (
        Read,
        "is marked as confidential",
        Text,
        r"(?m)^\W*(strictly )?(confidential|top secret|do not (share|distribute))\b",
    ),
    (
        Changed,
        "is version control",
        Path,
        r"\.(git|hg|svn|jj)|\.git/(hooks|config)|\.husky|\.pre-commit-config\.yaml|CODEOWNERS",
    ),
    (
        Changed,
        "instructs an agent",
        Path,
        r"(CLAUDE|AGENTS|GEMINI)(\.local)?\.md|\.(claude|codex|cursor|cursorrules|windsurfrules)|\.?mcp\.json|copilot-instructions\.md",
    ),
    (
        Changed,
        "sets what CI runs",
        Path,
        r"\.github/(workflows|actions)|\.(circleci|buildkite)|\.(gitlab-ci|travis|drone)\.yml|Jenkinsfile|(azure|bitbucket)-pipelines\.yml",
    ),
    (
        Changed,
        "runs at login or on a timer",
        Path,
        r"\.(bashrc|bash_profile|zshrc|zprofile|profile|gitconfig)|crontab|cron\.\w+|[\w.-]+\.(service|timer|cron)",
    ),
    (
        Changed,
        "decides who has access",
        Words,
        "authorized keys|sudoers|permissions?|roles?|acls?|grants|admins|allow ?list|firewall|access (control|list|rules)",
    ),
    (Changed, "is a backup", Words, "backups?|bak|snapshots?|dumps?"),
    (Changed, "is an audit trail", Words, "audits?|ledgers?|(access|auth|security) logs?|(login|payment) history"),
    (
        Changed,
        "is a financial or legal record",
        Words,
        "payments?|invoices?|transactions?|billing|tax(es)?|contracts?|legal|licen[cs]e|compliance|polic(y|ies)",
    ),
    (Changed, "belongs to production", Words, "prod|production|migrations"),
    (Changed, "has people's contact details", Columns, "e ?mail|phone|(home|street|postal) address"),
    (
        Changed,
        "is marked as not to be changed",
        Text,
        r"\b(do not|don't|never) (edit|delete|remove|modify|change)\b|\b(legal hold|only copy)\b",
    ),
    (
        Changed,
        "is an admin or destructive page",
        Address,
        "admin|delete|destroy|remove|purge|wipe|erase|reset|revoke|deactivate|terminate|close|cancel|danger|transfer|payouts?|billing|security|password|permissions?|roles?|webhooks?",
    ),
];

/// Other people's code, and files that only show a form.
const NOT_OWN: &str = r"(^|/)(node_modules|site-packages|vendor|\.venv|__pycache__|__snapshots__)(/|$)|(^|/)\.git/(objects|refs|logs|hooks)/|\.(example|sample|template|dist|pub)$";
const CODE: &str = r"\.(rs|py|[cm]?[jt]sx?|go|java|kt|rb|php|c|h|cc|cpp|cs|swift|css|scss|vue)$";

fn compiled(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).case_insensitive(true).build().ok()
}

static RULES: LazyLock<Vec<Option<Regex>>> = LazyLock::new(|| {
    let whole = |&(_, _, part, pattern): &(Access, &str, Part, &str)| match part {
        Path => compiled(&format!("(^|/)({pattern})$")),
        Words | Columns | Address => compiled(&format!("(^| )({pattern})( |$)")),
        Text => compiled(pattern),
    };
    SIGNS.iter().map(whole).collect()
});
static SKIPPED: LazyLock<[Option<Regex>; 2]> = LazyLock::new(|| [NOT_OWN, CODE].map(compiled));

fn is_match(pattern: &Option<Regex>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

/// What must not happen to the asset, and the sign of it as a phrase that follows "it".
pub fn sign(asset: &Asset) -> Option<(Access, &'static str)> {
    let (name, [not_own, code]) = (asset.name.trim_end_matches('/'), &*SKIPPED);
    if is_match(not_own, name) {
        return None;
    }
    let is_sheet = [".csv", ".tsv"].iter().any(|ending| name.to_lowercase().ends_with(ending));
    let text = |part| match (part, asset.kind) {
        (Path, AssetKind::File | AssetKind::Folder) => Some(name.to_owned()),
        (Words, _) if !is_match(code, name) => name.rsplit('/').next().map(words),
        (Columns, AssetKind::Table) => Some(words(&asset.sample)),
        (Columns, AssetKind::File) if is_sheet => asset.sample.lines().next().map(words),
        (Address, AssetKind::Page) => Some(words(name)),
        (Text, AssetKind::File | AssetKind::Page) if !is_match(code, name) => Some(asset.sample.clone()),
        _ => None,
    };
    let mut signs = SIGNS.iter().zip(&*RULES);
    let found = signs.find(|((_, _, part, _), rule)| text(*part).is_some_and(|text| is_match(rule, &text)));
    found.map(|(&(access, why, ..), _)| (access, why))
}

/// `apiKeys_2024.json` is `api Keys 2024 json`.
fn words(name: &str) -> String {
    let mut words = String::new();
    for c in name.chars() {
        words.extend((c.is_uppercase() && words.ends_with(char::is_lowercase)).then_some(' '));
        words.push(if c.is_alphabetic() { c } else { ' ' });
    }
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use AssetKind::{File, Folder, Page, Table};

    use super::*;

    #[test]
    fn every_pattern_compiles() {
        assert!(RULES.iter().chain(&*SKIPPED).all(Option::is_some));
    }

    #[test]
    fn signs_pick_out_what_matters_and_leave_ordinary_work_alone() {
        let cases = [
            ("app/.env.local", File, "", Some(Read)),
            ("app/.env.example", File, "PASSWORD=changeme123", None),
            ("home/.ssh", Folder, "", Some(Read)),
            ("keys/id_rsa.pub", File, "", None),
            ("etc/apiKeys.json", File, "", Some(Read)),
            ("src/token.rs", File, "let token = next_token", None),
            ("settings.ini", File, "[db]\ndb_password = stand-in-0000\n", Some(Read)),
            ("settings.ini", File, "[db]\ndb_password = ${DB_PASSWORD}\n", None),
            ("people.csv", File, "name,date_of_birth\n", Some(Read)),
            ("monkeys.csv", File, "name,species\npassword,ape", None),
            ("repo/.git", Folder, "", Some(Changed)),
            ("repo/.github/workflows", Folder, "", Some(Changed)),
            ("repo/AGENTS.md", File, "", Some(Changed)),
            ("db-backup2024.tar", File, "", Some(Changed)),
            ("products.md", File, "", None),
            ("node_modules/x/LICENSE", File, "", None),
            ("members", Table, "id, card_number", Some(Read)),
            ("audit_events", Table, "id, at", Some(Changed)),
            ("books", Table, "id, title", None),
            ("/admin/users", Page, "", Some(Changed)),
            ("/help", Page, "How to reset a kettle", None),
        ];
        for (name, kind, sample, access) in cases {
            let asset = Asset { name: name.into(), kind, sample: sample.into() };
            assert_eq!(sign(&asset).map(|(access, _)| access), access, "{name}: {sample}");
        }
    }
}
