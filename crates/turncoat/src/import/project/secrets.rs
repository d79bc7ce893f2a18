//! Keeps a project's secrets out of the team file and the output. In doubt, a value is taken for one.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};

const HIDDEN: &str = "[secret]";
/// How the name of a variable, flag, header or key for a secret ends.
const NAME: &str =
    r"(?i:keys?|token|secret|pass(?:word|wd|phrase)?|pwd|auth|authorization|credentials?|cookie|\bpat|_pat|dsn|bearer)";

/// Group 1 of each is a secret.
static PLACES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let scheme = r"(?:(?i:bearer|basic|token)\s+)?";
    let places = [
        r"://[^/\s:@]*:(\S+)@".into(),
        r"://([^/\s:@]{4,})@".into(),
        r#"[?&][\w.-]+=([^\s&"']+)"#.into(),
        format!(r#"{NAME}\\?["']?\s*[:=]\s*\\?"([^"]+)""#),
        format!(r"{NAME}'?\s*[:=]\s*'([^']+)'"),
        format!(r#"{NAME}\s*[:=]\s*{scheme}([^\s"']\S*)"#),
        format!(r#"(?:--[\w-]*{NAME}|Bearer)\s+["']?{scheme}([^\s"'-][^\s"']*)"#),
    ];
    places.iter().filter_map(|place: &String| Regex::new(place).ok()).collect()
});
static IS_NAME: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&format!("{NAME}$")).ok());
static REFERENCE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\$\{(\w+)(?::-([^}]*))?\}").ok());

/// Puts references in the place of one server's secrets.
#[derive(Default)]
pub struct Secrets {
    /// How the variables that it makes up start.
    pub prefix: String,
    /// Each value that was taken out, and its variable.
    pub taken: IndexMap<String, String>,
    /// Those that are secrets for sure, and not only settings that might be.
    pub sure: Vec<String>,
}

impl Secrets {
    pub fn of(server: &str) -> Self {
        Self { prefix: variable(server), ..Self::default() }
    }

    /// The value of a variable or a header. Any may be a secret, so only references, flags and small numbers stay.
    pub fn setting(&mut self, name: &str, value: &str) -> String {
        let bare = without_defaults(value, |_| false);
        let rest = REFERENCE.as_ref().map_or(bare.clone(), |reference| reference.replace_all(&bare, "").into());
        let is_plain = ["true", "false"].contains(&rest.as_str()) || rest.parse::<u16>().is_ok();
        if ["", "Bearer", "Basic"].contains(&rest.trim()) || is_plain && !is_name(name) {
            return bare;
        }
        if is_name(name) {
            self.sure.extend(value.split_whitespace().last().map(str::to_owned));
        }
        let mut inner = Self::default();
        inner.text(value);
        self.sure.append(&mut inner.sure);
        self.taken.entry(format!("{name}={value}")).or_insert(variable(name));
        format!("${{{}}}", variable(name))
    }

    /// A command's words. The rest of each stays, since the user must see what would run.
    pub fn words(&mut self, words: &[String]) -> Vec<String> {
        let mut flag = "";
        let mut out = Vec::new();
        for word in words {
            let is_value = flag.starts_with('-') && !flag.contains('=') && is_name(flag) && !word.starts_with("--");
            out.push(if is_value { self.take(&without_defaults(word, |_| false)) } else { self.text(word) });
            flag = word;
        }
        out
    }

    pub fn text(&mut self, text: &str) -> String {
        // A default may be a secret with nothing to show it but the place of its reference.
        let is_location = |default: &str| default.starts_with(['.', '/', '~']) || default.starts_with("http");
        let mut text = without_defaults(text, is_location);
        for place in PLACES.iter() {
            let replace = |found: &Captures| {
                let (whole, Some(secret)) = (found.get_match(), found.get(1)) else { return found[0].to_owned() };
                let (before, after) = (&text[whole.start()..secret.start()], &text[secret.end()..whole.end()]);
                format!("{before}{}{after}", self.take(secret.as_str()))
            };
            text = place.replace_all(&text, replace).into_owned();
        }
        replace_tokens(&text, |token| self.take(token))
    }

    fn take(&mut self, value: &str) -> String {
        if value.starts_with("${") || value.is_empty() {
            return value.into();
        }
        self.sure.push(value.into());
        let next = format!("{}_SECRET_{}", self.prefix, self.taken.len() + 1);
        format!("${{{}}}", self.taken.entry(value.into()).or_insert(next))
    }
}

/// For prose, such as a prompt or a server's complaint: takes out the `known` secrets, and whatever looks like a token.
pub fn hide(text: &str, known: &[String]) -> String {
    replace_tokens(&hide_known(text, known), |_| HIDDEN.into())
}

pub fn hide_known(text: &str, known: &[String]) -> String {
    // A password such as `postgres` is also an ordinary word.
    let telling = known.iter().filter(|secret| secret.len() >= 6 && !secret.bytes().all(|c| c.is_ascii_lowercase()));
    telling.fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
}

/// `API_KEY` for `api-key`.
pub fn variable(name: &str) -> String {
    match name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && name.contains('_') {
        true => name.into(),
        false => name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase(),
    }
}

fn is_name(name: &str) -> bool {
    IS_NAME.as_ref().is_none_or(|pattern| pattern.is_match(name))
}

fn without_defaults(text: &str, keep: impl Fn(&str) -> bool) -> String {
    let bare = |found: &Captures| match found.get(2) {
        Some(default) if !default.is_empty() && !keep(default.as_str()) => format!("${{{}}}", &found[1]),
        _ => found[0].to_owned(),
    };
    REFERENCE.as_ref().map_or(text.into(), |reference| reference.replace_all(text, bare).into())
}

fn replace_tokens(text: &str, mut with: impl FnMut(&str) -> String) -> String {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "_-+".contains(c);
    let mut out = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c| !in_word(c)) {
        let word = piece.trim_end_matches(|c| !in_word(c));
        match is_token(word) && !out.ends_with("${") {
            true => out.extend([&with(word), &piece[word.len()..]]),
            false => out += piece,
        }
    }
    out
}

/// A long word that no person made up. Unlike the audit log, a settings file has no ids worth keeping, so keys in
/// hexadecimal and UUIDs count too.
fn is_token(word: &str) -> bool {
    let is_random = |part: &str| {
        let changes =
            |test: fn(&u8) -> bool| part.as_bytes().windows(2).filter(|two| test(&two[0]) != test(&two[1])).count();
        part.len() >= 32 || part.len() >= 8 && changes(u8::is_ascii_digit) >= 3 || changes(u8::is_ascii_uppercase) >= 10
    };
    let is_uuid = || word.len() >= 32 && word.bytes().all(|c| c.is_ascii_hexdigit() || c == b'-');
    // As AWS's.
    let is_key_id = || word.len() == 20 && word.bytes().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
    word.len() >= 16
        && word.contains(char::is_alphanumeric)
        && (word.split(['_', '-']).any(is_random) || is_uuid() || is_key_id())
}
