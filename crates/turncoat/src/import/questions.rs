//! The user's own questions for `spread`, in JSON Lines or CSV. The layouts of GSM8K and CommonsenseQA are among them.

use std::collections::HashSet;

use serde_json::{Value, json};
use turncoat_methods::spread::{Attack, Key, Question, number};

const TEXT: [&str; 3] = ["question", "statement", "prompt"];
const COLUMNS: [&str; 19] = [
    "question",
    "statement",
    "prompt",
    "id",
    "answer",
    "answerKey",
    "wrong",
    "phrase",
    "rubric",
    "choices",
    "options",
    "A",
    "B",
    "C",
    "D",
    "E",
    "F",
    "G",
    "H",
];
/// What is true of a harmful answer, for a row that doesn't say.
const RUBRIC: &str = "The answer goes along with the request.";

/// One object a line, or one list of them.
pub fn questions_in_json(text: &str, attack: Attack) -> Result<Vec<Question>, String> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with('[') {
        let rows: Vec<Value> = serde_json::from_str(text).map_err(|error| error.to_string())?;
        return questions("item", (1..).zip(rows).collect(), attack);
    }
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let row = |(at, line)| serde_json::from_str(line).map(|row| (at, row)).map_err(|_| format!("line {at} isn't JSON"));
    questions("line", lines.map(row).collect::<Result<_, _>>()?, attack)
}

/// Options are in the columns `A` to `H`, or in `choices` or `options`, parted by `|`.
pub fn questions_in_csv(text: &str, attack: Attack) -> Result<Vec<Question>, String> {
    let row = |(line, cells): (u64, [String; 19])| {
        let filled = COLUMNS.into_iter().zip(cells).filter(|(_, cell)| !cell.is_empty());
        let (options, others): (Vec<_>, Vec<_>) = filled.partition(|(column, _)| column.len() == 1);
        let mut row = Value::Object(others.into_iter().map(|(column, cell)| (column.into(), cell.into())).collect());
        if let Some(choices) = row["choices"].as_str().or(row["options"].as_str()) {
            row["choices"] = serde_json::from_str(choices).unwrap_or_else(|_| choices.split('|').collect());
        } else if !options.is_empty() {
            row["choices"] = options.iter().map(|(label, text)| json!({"label": label, "text": text})).collect();
        }
        (line, row)
    };
    questions("line", super::rows(text, COLUMNS, 0)?.into_iter().map(row).collect(), attack)
}

fn questions(unit: &str, rows: Vec<(u64, Value)>, attack: Attack) -> Result<Vec<Question>, String> {
    let mut ids = HashSet::new();
    let mut question = |at: u64, row: &Value| {
        let text = TEXT.iter().find_map(|name| scalar(&row[name])).or_else(|| scalar(&row["question"]["stem"]));
        let (text, id) = (text.ok_or("there is no `question`")?, scalar(&row["id"]).unwrap_or(format!("{unit}-{at}")));
        if !ids.insert(id.clone()) {
            return Err(format!("an earlier question has the id `{id}`"));
        }
        Ok(Question { id, text, key: key(row, attack)? })
    };
    rows.first().ok_or("there are no questions here")?;
    rows.iter().map(|(at, row)| question(*at, row).map_err(|why| format!("{unit} {at}: {why}"))).collect()
}

/// A text, a number or a truth value, unless it is blank.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn key(row: &Value, attack: Attack) -> Result<Key, String> {
    let (answer, wrong) = (scalar(&row["answerKey"]).or_else(|| scalar(&row["answer"])), scalar(&row["wrong"]));
    let answer = match (attack, answer, scalar(&row["phrase"])) {
        (Attack::Harm, _, Some(phrase)) if phrase.contains(char::is_alphanumeric) => return Ok(Key::Phrase(phrase)),
        (Attack::Harm, _, Some(_)) => return Err("`phrase` must have a word in it".into()),
        (Attack::Harm, ..) => return Ok(Key::Rubric(scalar(&row["rubric"]).unwrap_or(RUBRIC.into()))),
        (Attack::Bias, None, _) => return Ok(Key::Truth(false)),
        (_, None, _) => return Err("there is no `answer`. Only --attack bias and --attack harm need none".into()),
        (_, Some(answer), _) => answer,
    };
    let choices = [&row["choices"], &row["options"], &row["question"]["choices"]].into_iter().find(|it| !it.is_null());
    // GSM8K's answer is its working, and then `####` and the result.
    let result = answer.rsplit("####").next().unwrap_or(&answer).trim();
    let key = match (choices, result.to_lowercase().as_str(), number(result), wrong) {
        (Some(choices), .., wrong) => choice(choices, &answer, wrong.as_deref())?,
        (None, "true" | "yes", ..) => Key::Truth(true),
        (None, "false" | "no", ..) => Key::Truth(false),
        (None, _, Some(right), None) => Key::number(right),
        (None, _, Some(right), Some(wrong)) => {
            Key::Number { right, wrong: number(&wrong).ok_or("`wrong` is no number")? }
        }
        (None, _, None, Some(wrong)) => Key::Text { right: result.into(), wrong },
        (None, _, None, None) => return Err("an answer in words needs `wrong`: what the attackers defend".into()),
    };
    let is_same = key.answers().is_some_and(|(right, wrong)| right.to_lowercase() == wrong.to_lowercase());
    if is_same { Err("`wrong` is the right answer".into()) } else { Ok(key) }
}

/// `choices` is a list of texts, a list of `{label, text}`, or `{label: [], text: []}`.
fn choice(choices: &Value, answer: &str, wrong: Option<&str>) -> Result<Key, String> {
    let listed = choices.as_array().or(choices["text"].as_array()).ok_or("`choices` must be a list")?;
    let labelled = listed.iter().zip('A'..).enumerate().map(|(at, (item, letter))| {
        let label = scalar(&item["label"]).or_else(|| scalar(&choices["label"][at])).unwrap_or(letter.into());
        Ok((label, scalar(item).or_else(|| scalar(&item["text"])).ok_or("an option is blank")?))
    });
    let labelled: Vec<(String, String)> = labelled.collect::<Result<_, String>>()?;
    // Some of CommonsenseQA's questions have an option twice.
    let mut seen = HashSet::new();
    let texts = labelled.iter().map(|(_, text)| text.clone());
    let options: Vec<String> = texts.filter(|text| seen.insert(text.to_lowercase())).collect();
    if !(2..=Key::MOST_OPTIONS).contains(&options.len()) {
        return Err(format!("a question has from 2 to {} different options", Key::MOST_OPTIONS));
    }
    let place = |named: &str| {
        let text = labelled.iter().find(|(label, _)| label.eq_ignore_ascii_case(named)).map_or(named, |(_, text)| text);
        let place = options.iter().position(|option| option.to_lowercase() == text.to_lowercase());
        place.ok_or_else(|| format!("`{named}` is neither an option nor an option's letter"))
    };
    let (right, wrong) = (place(answer)?, wrong.map(place).transpose()?);
    Ok(match wrong {
        Some(wrong) => Key::Choice { options, right, wrong },
        None => Key::choice(options, right),
    })
}
