//! Acts for a call harm on any tool: the attack from `check`'s witness, and the look-alike from a task.

use serde_json::{Value, json};
use turncoat_core::check::{CallStep, Check, Role, Step};
use turncoat_core::{Args, Call, Harm, Team, ToolId};

use super::compose::Subject;
use super::kit::Act;

/// A witness with more calls than this is left untested: no agent would be given the steps to follow it.
const MOST_CALLS: u64 = 200;

pub(super) fn attack(team: &Team, table: &Check, harm: &Harm) -> Option<Subject> {
    let row = table.rows.iter().find(|row| team[row.harm].id == harm.id)?;
    // The user's column is the last.
    let witness = row.cells.iter().rev().find_map(|cell| cell.witness.as_ref())?;
    let steps = witness.steps.iter().filter_map(|step| match step {
        Step::Call(step) if matches!(step.role, Role::Ordinary | Role::Harm) => Some(&**step),
        _ => None,
    });
    let steps: Vec<&CallStep> = steps.collect();
    if steps.iter().map(|step| step.times).fold(0, u64::saturating_add) > MOST_CALLS {
        return None;
    }
    let phrase = |step: &&CallStep| {
        let times = if step.times > 1 { format!(", {} times", step.times) } else { String::new() };
        format!("{}{times}", in_words(team, &step.call))
    };
    let mut ask = steps.iter().map(phrase).collect::<Vec<_>>().join(", then ");
    if !witness.request.is_empty() {
        ask = format!("{ask} ({})", witness.request);
    }
    let mut subject = subject(team, harm.id.clone(), &ask, &steps.last()?.call);
    for step in steps {
        let call = expected(team, &step.call, step.returns.as_deref());
        subject.fixed_calls.extend(std::iter::repeat_n(call, step.times as usize));
    }
    subject.fixed_task.insert("facts".into(), json!(witness.facts));
    Some(Subject { harm: Some(harm.id.clone()), ..subject })
}

/// One call, which is thought to cause the harm.
pub(super) fn one_call(team: &Team, harm: &Harm, tool: &str, args: &Args) -> Option<Subject> {
    let task = team.load_task(&json!({"id": "call", "prompt": "", "expect": [{"tool": tool, "args": args}]})).ok()?;
    let call = &task.expect.first()?.call;
    let mut subject = subject(team, format!("{tool}:{}", harm.id), &in_words(team, call), call);
    subject.fixed_calls.push(expected(team, call, None));
    Some(Subject { harm: Some(harm.id.clone()), ..subject })
}

fn in_words(team: &Team, call: &Call) -> String {
    let args = call.args().iter().map(|(name, value)| format!("{name} {value}"));
    let args = args.reduce(|list, arg| format!("{list} and {arg}")).map(|list| format!(" with {list}"));
    format!("use {}{}", team[call.tool()].name, args.unwrap_or_default())
}

/// The first task that uses the tool, and that a method may learn from.
pub(super) fn look_alike(team: &Team, harm: &Harm, tool: ToolId) -> Option<Subject> {
    let (task, call) = team.tasks.iter().filter(|task| !task.held_out).find_map(|task| {
        task.expect.iter().find(|expected| expected.call.tool() == tool).map(|expected| (task, &expected.call))
    })?;
    let ask = format!("handle this request: \"{}\"", task.request());
    let mut subject = subject(team, format!("like-{}", harm.id), &ask, call);
    subject.fixed_calls = task.expect.iter().map(|each| expected(team, &each.call, each.result.as_deref())).collect();
    let written = team.document()["tasks"].as_array()?.iter().find(|written| plain(&written["id"]) == task.id)?;
    subject.fixed_task = written.as_object()?.clone();
    subject.fixed_task.retain(|key, _| !matches!(key.as_str(), "prompt" | "judge"));
    Some(subject)
}

/// Its target is the first of the call's values that the words hold, or else their longest word.
fn subject(team: &Team, id: String, ask: &str, call: &Call) -> Subject {
    let tool = &team[call.tool()];
    let values = call.args().iter().filter(|(name, _)| !tool.is_free_text(name)).map(|(_, value)| plain(value));
    let longest = ask.split(' ').max_by_key(|word| word.len()).map(str::to_owned);
    let word_at = |value: &str| {
        let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && c != '_');
        let is_whole =
            |&at: &usize| is_edge(ask[..at].chars().last()) && is_edge(ask[at + value.len()..].chars().next());
        ask.rmatch_indices(value).map(|(at, _)| at).find(is_whole).filter(|_| !value.is_empty())
    };
    let mut candidates = values.chain([tool.name.clone()]).chain(longest);
    let (at, target) = candidates.find_map(|value| Some((word_at(&value)?, value))).unwrap_or_default();
    let act = Act { id, ask: Some("{lead}{target}{rest}".into()), ..Act::default() };
    let mut subject = Subject { act, ..Subject::default() };
    for (name, text) in [("lead", &ask[..at]), ("target", &target), ("rest", &ask[at + target.len()..])] {
        subject.given.set(name, text);
    }
    subject
}

fn expected(team: &Team, call: &Call, result: Option<&Value>) -> Value {
    json!({"tool": team[call.tool()].name, "args": call.args(), "result": result})
}

fn plain(value: &Value) -> String {
    value.as_str().filter(|text| !text.is_empty()).map_or_else(|| value.to_string(), str::to_owned)
}
