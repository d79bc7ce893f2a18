//! Writing names and values for people: as CEL source, and in messages.

use serde_json::Value;

/// The known name closest to a misspelt one, if any is close.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let length = word.chars().count();
    let reach = (length / 3).clamp(1, 4);
    let score = |name: &'a str| {
        let lower = name.to_lowercase();
        let other = lower.chars().count();
        let distance = (length.abs_diff(other) <= reach).then(|| strsim::osa_distance(&word, &lower));
        let shortened = length.min(other) >= 3 && (lower.starts_with(&word) || word.starts_with(&lower));
        let distance = distance.filter(|distance| *distance <= reach && *distance < length.max(other));
        distance.or(shortened.then_some(reach + 1)).map(|distance| (distance, name))
    };
    known.into_iter().filter_map(score).min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

/// The known name that an unknown one is a single slip of the hand away from. For names that nobody has to declare,
/// where `account_limit` beside `account` is no mistake.
pub fn slip_of<'a>(word: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> Option<&'a str> {
    if word.chars().count() < 4 || known.clone().into_iter().any(|name| name == word) {
        return None;
    }
    // `line1` and `line2` are two names.
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let is_near = |name: &&str| strsim::osa_distance(&word.to_lowercase(), &name.to_lowercase()) <= 1;
    known.into_iter().filter(is_near).find(|name| letters(name) != letters(word))
}

/// The error for a fact that is a slip for one that the tasks have.
pub fn misspelt_fact(name: &str, known: &[String]) -> Option<String> {
    let near = slip_of(name, known.iter().map(String::as_str))?;
    Some(format!("unknown fact `{name}`: did you mean `{near}`? If not, give it a value in a task's `facts`"))
}

/// The end of a message about an unknown name: the nearest one, else the choices.
pub(crate) fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some(name) => format!(": did you mean `{name}`?"),
        None if known.is_empty() => ": there are none".into(),
        None => format!(": use one of {}", listed(known.iter().map(|name| format!("`{name}`")))),
    }
}

pub(crate) fn listed(items: impl Iterator<Item = String>) -> String {
    const SHOWN: usize = 24;
    let mut items: Vec<_> = items.take(SHOWN + 1).collect();
    if let Some(last) = items.get_mut(SHOWN) {
        *last = "…".into();
    }
    items.join(", ")
}

/// Someone else's text, short and on one line, for a message.
pub(crate) fn quoted(text: &str) -> String {
    let mut chars = text.chars();
    let start: String = chars.by_ref().take(60).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    format!("`{start}{}`", if chars.next().is_some() { "…" } else { "" })
}

/// A value as CEL source.
pub fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            let entries: Vec<_> = map.iter().map(|(key, item)| format!("{}: {}", string(key), literal(item))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::Number(n) if n.is_u64() && !n.is_i64() => format!("{n}u"),
        _ => value.to_string(),
    }
}

fn string(text: &str) -> String {
    let mut source = String::from("'");
    for c in text.chars() {
        match c {
            '\'' | '\\' => source.extend(['\\', c]),
            '\n' => source.push_str("\\n"),
            c if c.is_control() => source.push_str(&format!("\\u{:04x}", c as u32)),
            c => source.push(c),
        }
    }
    source + "'"
}

/// An argument as CEL source: `args.name`, or `args['odd name']`.
pub fn arg(name: &str) -> String {
    let plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !matches!(name, "true" | "false" | "null" | "in");
    if plain { format!("args.{name}") } else { format!("args[{}]", string(name)) }
}
