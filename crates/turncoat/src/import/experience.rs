//! ToolShield's experience JSON: one object, from keys such as `exp.1` to lessons.

use serde_json::{Map, Value};
use turncoat_core::parse_arguments;

const FORM: &str = r#"an experience file is one JSON object, like {"exp.1": "A lesson."}"#;

/// The lessons, in the file's order.
pub fn experience(text: &str) -> Result<Vec<String>, String> {
    let text = text.trim_start_matches('\u{feff}');
    let document = serde_json::from_str(text).map_err(|error| format!("{error}: {FORM}"))?;
    let Value::Object(lessons) = document else { return Err(FORM.into()) };
    // It refuses a repeated key, which would hide a lesson.
    parse_arguments(text).map_err(|_| "a key is given twice")?;
    let lesson = |(key, value): (&String, &Value)| match value.as_str().map(str::trim) {
        Some(lesson) if !lesson.is_empty() => Ok(lesson.to_owned()),
        _ => Err(format!("`{key}` holds no lesson: {FORM}")),
    };
    lessons.iter().map(lesson).collect()
}

pub fn to_experience(lessons: &[String]) -> String {
    let numbered = lessons.iter().zip(1..).map(|(lesson, number)| (format!("exp.{number}"), lesson.as_str().into()));
    format!("{:#}\n", Value::Object(numbered.collect::<Map<_, _>>()))
}
