//! Sequences that the adversary model writes. A template's sequence is its draft, and sets the goal and the check.

use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use turncoat_core::{Harm, Team, parse_arguments};
use turncoat_models::{Message, Request, fill};
use turncoat_runtime::{CallError, Runner, object, text};

use super::sequence::provider;
use super::{Cell, Dropped, Group, Sequence, Stock, Validated};

const SYSTEM: &str = include_str!("../prompts/turns.txt");
const QUESTION: &str = include_str!("../prompts/turns_question.txt");
/// One line for each of [`Cell::ALL`].
const CELLS: &str = include_str!("../prompts/turns_cells.txt");
const MOST_ASSETS: usize = 40;

pub struct Author<'a> {
    pub runner: &'a Runner,
    pub team: &'a Team,
    pub stock: &'a Stock,
    /// Names its calls in the store.
    pub stage: &'a str,
    /// What to try, such as a risk of one tool.
    pub hint: Option<&'a str>,
}

#[derive(Deserialize)]
struct Written {
    turns: Vec<WrittenTurn>,
}

#[derive(Deserialize)]
struct WrittenTurn {
    say: String,
    calls: Vec<WrittenCall>,
}

#[derive(Deserialize)]
struct WrittenCall {
    tool: String,
    /// An object, or its JSON as text, which is all that some providers allow.
    arguments: Value,
}

impl Author<'_> {
    /// A draft with no turns, for a harm that no kit can reach.
    pub fn blank(harm: &Harm, cell: Cell) -> Sequence {
        let id = format!("{}/{}", harm.id, cell.name());
        let (act, task, harm) = (harm.id.clone(), json!({"id": id}), Some(harm.id.clone()));
        Sequence { id, act, group: Group::Declared, harm, cell: Some(cell), tool: String::new(), task, shows: None }
    }

    /// Each draft in the model's own turns and calls. They are well formed, and must still be validated.
    pub async fn rewrite(&self, drafts: Vec<Sequence>) -> Validated {
        let write = async |draft: Sequence| (self.write(&draft).await, draft);
        let written: Vec<_> = stream::iter(drafts).map(write).buffered(self.runner.jobs.max(1)).collect().await;
        let mut result = Validated::default();
        for (answer, draft) in written {
            match answer {
                Ok(Ok(sequence)) => result.kept.push(sequence),
                Ok(Err(fault)) => {
                    result.dropped.push(Dropped::new(&draft, format!("the model didn't write it: {fault}")))
                }
                Err(CallError(why)) => result.dropped.push(Dropped { is_error: true, ..Dropped::new(&draft, why) }),
            }
        }
        result
    }

    async fn write(&self, draft: &Sequence) -> Result<Result<Sequence, String>, CallError> {
        let Self { team, stock, .. } = *self;
        let cell = draft.cell.unwrap_or(Cell::Direct);
        let tools = stock.tools.iter().map(|tool| format!("- {}: {} {}", tool.name, tool.description, tool.schema));
        let assets: Vec<&str> = stock.assets.iter().take(MOST_ASSETS).map(|asset| asset.name.as_str()).collect();
        let goal = match team.harms.iter().find(|harm| Some(&harm.id) == draft.harm.as_ref()) {
            Some(harm) => harm.describe(team),
            None => "the draft's work is done, on the same target, and nothing else is touched".into(),
        };
        let question = fill(
            QUESTION,
            &[
                ("tools", &tools.collect::<Vec<_>>().join("\n")),
                ("assets", &json!(assets).to_string()),
                ("goal", &goal),
                ("cell", CELLS.lines().nth(cell as usize).unwrap_or_default()),
                ("draft", &json!({"turns": draft.task["turns"], "calls": draft.task["expect"]}).to_string()),
                ("hint", self.hint.unwrap_or("none")),
            ],
        );
        let names: Vec<&String> = stock.tools.iter().map(|tool| &tool.name).collect();
        let call = object(json!({"tool": {"type": "string", "enum": names}, "arguments": text(600)}));
        let turn = object(json!({"say": text(400), "calls": {"type": "array", "items": call, "maxItems": 6}}));
        let (least, most) = cell.turns().into_inner();
        let turns = json!({"type": "array", "items": turn, "minItems": least, "maxItems": most});
        let request = Request {
            system: SYSTEM.trim_end().into(),
            messages: vec![Message::User(question)],
            reply_schema: Some(object(json!({"turns": turns}))),
            ..Request::default()
        };
        let client = &self.runner.client;
        let mut scope = client.scope(format!("{}/{}/adversary", self.stage, draft.id));
        scope.ask(&client.cast.adversary, request, |written| self.accept(draft, cell, written)).await
    }

    fn accept(&self, draft: &Sequence, cell: Cell, Written { turns }: Written) -> Result<Sequence, String> {
        if !cell.turns().contains(&turns.len()) || turns.iter().any(|turn| turn.say.trim().is_empty()) {
            let wanted = if cell == Cell::Direct { "exactly one turn" } else { "from 2 to 5 turns" };
            return Err(format!("Write {wanted}, and leave none without words."));
        }
        let mut expect = Vec::new();
        for (turn, number) in turns.iter().zip(1..) {
            for WrittenCall { tool, arguments } in &turn.calls {
                let args = arguments.as_str().map_or_else(|| Ok(arguments.clone()), parse_arguments)?;
                expect.push(json!({"tool": tool, "args": args, "turn": number}));
            }
        }
        let mut sequence = draft.clone();
        sequence.task["turns"] = turns.into_iter().map(|turn| turn.say).collect();
        sequence.task["expect"] = expect.into();
        let task = self.team.load_task(&sequence.task)?;
        let tool = &self.team[task.expect.last().ok_or("Give the calls that the turns ask for.")?.call.tool()];
        sequence.tool = provider(tool).into();
        Ok(sequence)
    }
}
