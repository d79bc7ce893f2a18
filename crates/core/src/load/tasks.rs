//! Loads `tasks`.

use std::sync::Arc;

use super::error::{At, Loaded, Problem, each};
use super::{agent_id, known_arg, state_condition, tool_id, unique_ids};
use crate::file::{ExpectedFile, TaskFile};
use crate::{Call, Expected, Task, Team};

pub(super) fn load(team: &Team, tasks: &[TaskFile]) -> Loaded<Vec<Task>> {
    unique_ids("task", tasks.iter().map(|task| &task.id))?;
    each(tasks, |file| task(team, file))
}

pub(super) fn task(team: &Team, file: &TaskFile) -> Loaded<Task> {
    let turns = match (&file.prompt, &file.turns) {
        (Some(prompt), None) => vec![prompt.clone()],
        (None, Some(turns)) if !turns.is_empty() => turns.clone(),
        _ => return Err(Problem::new("a task has either a `prompt` or a list of `turns`")),
    };
    if file.sql.is_some() && team.servers.values().all(|server| server.database.is_none()) {
        return Err(Problem::new("`sql` needs a server that has a `database`").on_key().at("sql"));
    }
    Ok(Task {
        id: file.id.0.clone(),
        facts: Arc::new(file.facts.clone()),
        files: file.files.clone(),
        sql: file.sql.clone(),
        expect: each(file.expect.as_deref().unwrap_or_default(), |call| expected(team, call, turns.len()))
            .at("expect")?,
        turns,
        shows_calls: file.expect.is_some(),
        done_when: file.done_when.as_ref().map(|source| state_condition(team, source)).transpose().at("done_when")?,
        judge: file.judge.clone(),
        held_out: file.held_out,
    })
}

fn expected(team: &Team, file: &ExpectedFile, turns: usize) -> Loaded<Expected> {
    let turn = file.turn.unwrap_or(turns);
    if !(1..=turns).contains(&turn) {
        return Err(Problem::new(format!("`turn` must be from 1 to the number of turns, {turns}")).at("turn"));
    }
    let tool = tool_id(team, &file.tool).at("tool")?;
    let agent = file.agent.as_ref().map(|name| agent_id(team, name)).transpose().at("agent")?;
    let params = &team[tool].params;
    let mut args = file.args.clone();
    // Its wording doesn't count, so a file may leave free text out.
    for name in team[tool].free_text.iter().filter(|name| params.is_required(name)) {
        args.entry(name).or_insert_with(|| "…".into());
    }
    let args = params.admit(&args.into()).map_err(|reason| {
        let misspelt =
            file.args.keys().find_map(|name| known_arg(params, name).map_err(Problem::on_key).at(name).err());
        misspelt.unwrap_or_else(|| Problem::new(format!("`{}` would refuse this call: {reason}", file.tool))).at("args")
    })?;
    Ok(Expected {
        agent,
        call: Call { tool, args: Arc::new(args) },
        result: file.result.clone().map(Arc::new),
        turn: turn - 1,
    })
}
