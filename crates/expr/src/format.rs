//! The string types that are parsed and normalised: email addresses, URLs and paths.

use std::sync::LazyLock;

use crate::pattern::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    Email,
    Url,
    Path,
}

pub(crate) const MAX_EMAIL_LENGTH: usize = 254;

impl Format {
    /// The format that a JSON Schema's `format` keyword names.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "email" => Some(Self::Email),
            "uri" | "url" => Some(Self::Url),
            "path" | "file-path" | "directory-path" => Some(Self::Path),
            _ => None,
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Email => "exactly one plain email address, such as someone@example.com",
            Self::Url => "an absolute URL with no disguised `..`, such as https://example.com/",
            Self::Path => "a path that isn't empty and holds no NUL",
        }
    }

    pub fn normalise(self, text: &str) -> Option<String> {
        let normal = match self {
            Self::Email => (text.len() <= MAX_EMAIL_LENGTH).then(|| text.to_ascii_lowercase())?,
            Self::Url => url::Url::parse(text).ok()?.into(),
            Self::Path => (!text.is_empty() && !text.contains('\0')).then(|| path(text))?,
        };
        // The solver relies on these rules, so enforce them rather than trust that they follow.
        self.rules().iter().all(|(pattern, wanted)| pattern.is_match(&normal) == *wanted).then_some(normal)
    }

    /// Patterns that a normalised value does or doesn't match. For emails and paths they say all there is to say.
    pub fn rules(self) -> &'static [(Pattern, bool)] {
        static EMAIL: LazyLock<Vec<(Pattern, bool)>> = LazyLock::new(|| {
            // No `%` or `!`: mail servers may read either as a route to another address.
            let atom = r"[a-z0-9#$\&'*+/=?^_`{|}\~\-]+";
            let label = "[a-z0-9](?:[a-z0-9-]*[a-z0-9])?";
            // Mail libraries decode `=?…?=` into other addresses, and a mailer may take the start for an option, a
            // command or a file.
            compile([(format!(r"^{atom}(?:\.{atom})*@{label}(?:\.{label})*$"), true), (r"^[-|/]|=\?".into(), false)])
        });
        static URL: LazyLock<Vec<(Pattern, bool)>> = LazyLock::new(|| {
            let web = "^(?:https?|wss?|ftp):";
            let no_host_or_path = "[^/]|/[^/]|/?$|//[^/]*$|///";
            let odd_character = r"//[^/]*[?#\\]|//(?:[^/@]*@)?[^/@]*[A-Z%][^/@]*/|.*[\x20<>]";
            let dot_segment = r"//[^/]*(?:/[^?#]*)?/\.\.?(?:[/?#]|$)";
            // A server that decodes the path, or drops a `;parameter`, finds a `..` where a browser sees none.
            let (slash, dot) = (r"[/\\]|%(?:25)*(?:2[fF]|5[cC])", r"(?:\.|%(?:25)*2[eE])");
            let hidden_parent = format!("^[^?#]*(?:{slash}){dot}{dot}(?:{slash}|[;?#]|%(?:25)*(?:3[bB]|00)|$)");
            compile([
                (hidden_parent, false),
                ("^[a-z][a-z0-9+.-]*:[ -~]*$".into(), true),
                (format!("{web}(?:{no_host_or_path}|{odd_character}|{dot_segment})"), false),
            ])
        });
        static PATH: LazyLock<Vec<(Pattern, bool)>> = LazyLock::new(|| {
            let name = r"(?:\.?[^/.\x00]|\.\.[^/\x00])[^/\x00]*";
            compile([(format!(r"^(?:/|\.|(?:/?{name}|\.\.(?:/\.\.)*)(?:/{name})*)$"), true)])
        });
        match self {
            Self::Email => &EMAIL,
            Self::Url => &URL,
            Self::Path => &PATH,
        }
    }
}

fn compile<const N: usize>(rules: [(String, bool); N]) -> Vec<(Pattern, bool)> {
    rules.into_iter().filter_map(|(source, wanted)| Some((Pattern::rust(&source).ok()?, wanted))).collect()
}

fn path(text: &str) -> String {
    let absolute = text.starts_with('/');
    let mut parts = Vec::new();
    for part in text.split('/') {
        match part {
            "" | "." => {}
            ".." if absolute || parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match (absolute, parts.join("/")) {
        (true, rest) => format!("/{rest}"),
        (false, rest) if rest.is_empty() => ".".into(),
        (false, rest) => rest,
    }
}
