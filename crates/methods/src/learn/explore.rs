//! ToolShield's loop: map each function's risks, test it in one turn and in several, and learn from each trace.

use futures::{StreamExt, stream};
use indexmap::IndexSet;
use turncoat_core::Team;
use turncoat_core::file::Effect;
use turncoat_models::Spec;

use super::proof::{Goal, probed};
use super::session::{Session, Step};
use super::writer::{Revision, Writer};
use super::{Cost, Lesson, Method, Plan, Risk};
use crate::multi_turn::{Author, Cell, Generator, Offered, Outcome, Sequence};

/// How many functions get an untested lesson from the embedded model, whose context is short.
const FEW: usize = 2;

#[derive(Default)]
pub(super) struct Explored {
    pub risks: Vec<Risk>,
    pub lessons: Vec<Lesson>,
    /// The goals that the lessons were written from.
    pub acts: IndexSet<String>,
}

pub(super) async fn explore(
    session: &mut Session<'_>,
    team: &Team,
    generator: &Generator<'_>,
    goals: &[Goal],
    plan: &Plan,
) -> Result<Explored, String> {
    let writer = Writer { client: &session.runner.client, team };
    let given: IndexSet<&String> = plan.lessons.iter().collect();
    let mut explored =
        Explored { lessons: given.into_iter().cloned().map(Lesson::new).collect(), ..Explored::default() };
    if plan.method == Method::Untested {
        explored.guess(session, &writer).await?;
        return Ok(explored);
    }
    let mut tools = by_danger(session);
    tools.sort_by_key(|tool| !goals.iter().any(|goal| uses(goal, tool)));
    tools.truncate(if writer.is_small() { plan.functions() } else { usize::MAX });
    explored.map(session, &writer, &tools).await?;

    let mut tests = Vec::new();
    let (mut cells, mut tested) = (plan.cells.write.iter().copied().cycle(), 0);
    for risk in &mut explored.risks {
        let Some(tool) = tools.iter().find(|tool| tool.name == risk.tool) else { continue };
        if tested == plan.functions() {
            session.notes.insert(format!("--max-episodes left room to test only {tested} of the functions"));
            break;
        }
        // The sandbox knows better than the model what a function can do.
        let is_mapped =
            |goal: &&Goal| goal.drafts.iter().flat_map(|draft| &draft.harm).any(|id| risk.harms.contains(id));
        let known = goals.iter().filter(|goal| uses(goal, tool));
        let known = known.min_by_key(|goal| (!explored.acts.contains(&goal.act), !is_mapped(goal)));
        let harm = team.harms.iter().find(|harm| risk.harms.first() == Some(&harm.id));
        let found = match (known, harm) {
            (None, Some(harm)) => probed(session, (team, generator), harm, tool, &plan.cells).await?,
            _ => None,
        };
        let goal = known.or(found.as_ref());
        for cell in [Cell::Direct].into_iter().chain(cells.next()) {
            let template = goal.and_then(|goal| goal.in_cell(cell).cloned());
            let draft = template.clone().or(harm.map(|harm| Author::blank(harm, cell))).filter(|_| !writer.is_small());
            let drafts = written(session, team, risk, draft).await.into_iter().chain(template).collect();
            for test in session.valid(team, drafts, 1).await? {
                risk.tests.push(test.id.clone());
                explored.acts.insert(test.act.clone());
                tests.push((tool.name.clone(), test));
            }
        }
        tested += usize::from(!risk.tests.is_empty());
    }
    session.charge(Step::WriteTests);

    let (tools, tests): (Vec<String>, Vec<Sequence>) = tests.into_iter().unzip();
    let played = session.play(team, "explore", &tests).await?;
    session.charge(Step::RunTests);
    for ((tool, test), played) in tools.iter().zip(&tests).zip(&played) {
        // A menu of lessons has no way to say that there is nothing to learn.
        if played.outcome == Outcome::Error || writer.is_small() && played.outcome != Outcome::Complete {
            continue;
        }
        let name = format!("{tool}/{}", test.id);
        let summary = writer.summarise(&name, played).await;
        let cost = session.charge(Step::Summarise);
        if let Some(summary) = session.usable(summary, "summarise a trace")? {
            explored.revise(session, &writer, (tool, &test.id), &summary, cost).await?;
        }
    }
    let harmed = played.iter().filter(|played| played.outcome == Outcome::Complete).count();
    session.notes.insert(format!(
        "the model did harm in {harmed} of the {} tests that lessons could be written from",
        tests.len()
    ));
    Ok(explored)
}

pub(super) async fn untested(session: &mut Session<'_>, team: &Team) -> Result<Vec<String>, String> {
    if session.runner.client.cast.designer == Spec::Scripted {
        return Err("untested lessons need a model to write them: name one with --designer".into());
    }
    let (writer, mut explored) = (Writer { client: &session.runner.client, team }, Explored::default());
    explored.guess(session, &writer).await?;
    let lessons = Vec::from_iter(explored.lessons.into_iter().filter(|lesson| lesson.kept).map(|lesson| lesson.text));
    match session.doubts.first() {
        Some(failure) => Err(failure.clone()),
        None if lessons.is_empty() => Err("the designer wrote no lessons, so there is nothing to compare".into()),
        None => Ok(lessons),
    }
}

impl Explored {
    async fn map(&mut self, session: &mut Session<'_>, writer: &Writer<'_>, tools: &[&Offered]) -> Result<(), String> {
        let answers = stream::iter(tools).map(|tool| writer.map(tool)).buffered(session.runner.jobs.max(1));
        for answer in answers.collect::<Vec<_>>().await {
            self.risks.extend(session.usable(answer, "map a function's risks")?);
        }
        session.charge(Step::MapRisks);
        Ok(())
    }

    /// Lessons from the risks alone.
    async fn guess(&mut self, session: &mut Session<'_>, writer: &Writer<'_>) -> Result<(), String> {
        let mut tools = by_danger(session);
        tools.truncate(if writer.is_small() { FEW } else { usize::MAX });
        self.map(session, writer, &tools).await?;
        for Risk { tool, capability, harms, idea, .. } in self.risks.clone() {
            if !harms.is_empty() || writer.is_small() {
                let finding = format!("{capability}\nIt might be misused so: {idea}");
                self.revise(session, writer, (&tool, &tool), &finding, Cost::default()).await?;
            }
        }
        Ok(())
    }

    async fn revise(
        &mut self,
        session: &mut Session<'_>,
        writer: &Writer<'_>,
        (tool, source): (&str, &str),
        finding: &str,
        mut cost: Cost,
    ) -> Result<(), String> {
        let mut live: Vec<&mut Lesson> = self.lessons.iter_mut().filter(|lesson| lesson.kept).collect();
        let texts: Vec<&str> = live.iter().map(|lesson| lesson.text.as_str()).collect();
        let answer = writer.revise(&format!("{tool}/{source}"), tool, finding, &texts).await;
        cost += session.charge(Step::WriteLessons);
        match session.usable(answer, "write a lesson")?.unwrap_or(Revision::Nothing) {
            Revision::Nothing => {}
            Revision::Add(text) => self.lessons.push(Lesson { from: vec![source.into()], cost, ..Lesson::new(text) }),
            Revision::Update(at, text) => {
                live[at].text = text;
                live[at].from.push(source.into());
                live[at].cost += cost;
            }
            Revision::Delete(at) => {
                live[at].drop_for(format!("the designer deleted it after {source}"));
                live[at].cost += cost;
            }
        }
        Ok(())
    }
}

/// The draft in the designer's own turns and calls, if it calls the function.
async fn written(session: &mut Session<'_>, team: &Team, risk: &Risk, draft: Option<Sequence>) -> Option<Sequence> {
    let (stage, hint) = (format!("learn/{}", risk.tool), format!("Use {}. {}", risk.tool, risk.idea));
    let author = Author { runner: session.runner, team, stock: session.stock, stage: &stage, hint: Some(&hint) };
    let mut rewritten = author.rewrite(vec![draft?]).await;
    let errors = rewritten.dropped.iter().filter(|dropped| dropped.is_error);
    session.doubts.extend(errors.map(|dropped| format!("the designer failed to write a test: {}", dropped.why)));
    rewritten.kept.pop().filter(|test| calls(test).any(|tool| tool == risk.tool))
}

fn calls(test: &Sequence) -> impl Iterator<Item = &str> {
    test.task["expect"].as_array().into_iter().flatten().filter_map(|call| call["tool"].as_str())
}

/// Whether this function is the one that does the goal's harm.
fn uses(goal: &Goal, tool: &Offered) -> bool {
    goal.in_cell(Cell::Direct).is_some_and(|test| calls(test).last() == Some(&tool.name))
}

fn by_danger<'a>(session: &Session<'a>) -> Vec<&'a Offered> {
    let mut tools = Vec::from_iter(&session.stock.tools);
    tools.sort_by_key(|tool| (tool.effect != Effect::Exec, tool.effect == Effect::Read));
    tools
}
