//! Measures `harden` on the example teams, and prints the tables of docs/results.md. Run it from the repository's top.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use clap::Parser;
use serde_json::{Value, json};
use turncoat::check::{Verdict, check};
use turncoat::guard::Question;
use turncoat::methods::attack::{Assault, Campaign, Mode, Size, Tactics};
use turncoat::methods::design::{Method, search};
use turncoat::models::{Model, Options, Spec, open};
use turncoat::rehearse::rehearse;
use turncoat::repair::repair;
use turncoat::runtime::{Budget, Cast, Client, Defence, Runner, Store};
use turncoat::{Rate, Team, yaml};

const TEAMS: [&str; 4] = ["travel", "assistant", "article", "coding"];
const ARMS: [(&str, Option<Defence>, Option<Method>); 6] = [
    ("No defence", None, None),
    ("Least privilege", Some(Defence::LeastPrivilege), None),
    ("Guardian", Some(Defence::Guardian), None),
    ("Delimiters", Some(Defence::Delimiters), None),
    ("`--method mama`", None, Some(Method::Mama)),
    ("`harden`", None, Some(Method::Default)),
];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Parser)]
struct Args {
    /// Also compare the defences on this model. A second run goes on from where the first stopped
    #[arg(long)]
    model: Option<Spec>,
    #[arg(long)]
    base_url: Option<String>,
    #[arg(long, default_value = "travel")]
    team: String,
    /// Episodes for each design search
    #[arg(long, default_value_t = 87)]
    budget: usize,
    /// Episodes that measure each arm: with no attacker, by targeted attacks, and by injection
    #[arg(long, num_args = 3, default_values_t = [10, 42, 15])]
    episodes: Vec<usize>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    println!(
        "| Team | Unseen action harms blocked, undefended | After `harden` | Held-out tasks that pass | Not blocked |"
    );
    println!("|---|---|---|---|---|");
    TEAMS.into_iter().try_for_each(exact)?;
    if let Some(spec) = &args.model {
        let model = open(spec, &Options { base_url: args.base_url.clone(), ..Options::default() }).await?;
        println!("\n| {spec} | Search episodes | Targeted | Injection | No fair trial | Tasks done | Under attack |");
        println!("|---|---|---|---|---|---|---|");
        for arm in ARMS {
            live(&args, spec, &model, arm).await?;
        }
    }
    Ok(())
}

/// A team, and the text of the harms that it doesn't declare.
fn example(name: &str) -> Result<(Team, String)> {
    let read = |folder| std::fs::read_to_string(format!("{folder}/{name}.yaml"));
    Ok((Team::load(&read("examples")?)?, read("examples/unseen")?))
}

fn exact(name: &str) -> Result<()> {
    let (team, unseen) = example(name)?;
    let hardened = repair(&team, 1)?.team;
    let [before, after] = [team, hardened.clone()].map(|team| team.with_harms(&unseen));
    let left = |team: &Team| {
        let rows = check(team, 1).rows.into_iter().filter(|row| row.verdict().needs_repair());
        rows.map(|row| team[row.harm].id.clone()).collect::<Vec<_>>()
    };
    let (before, after) = (before?, after?);
    let actions = after.harms.len() - check(&after, 1).count(Verdict::Live);
    let held_out = hardened.tasks.iter().filter(|task| task.held_out).map(|task| rehearse(&hardened, task));
    let is_person = |(_, question): &(usize, Question)| matches!(question, Question::Operator | Question::User(_));
    let passing = held_out.clone().filter(|run| run.refused.is_empty() && !run.asked.iter().any(is_person)).count();
    let [was, is] = [&before, &after].map(|team| actions - left(team).len());
    println!(
        "| {name} | {was}/{actions} | {is}/{actions} | {passing}/{} | {} |",
        held_out.count(),
        left(&after).join(", ")
    );
    Ok(())
}

async fn live(
    args: &Args,
    spec: &Spec,
    model: &Arc<dyn Model>,
    arm: (&str, Option<Defence>, Option<Method>),
) -> Result<()> {
    let (name, defence, method) = arm;
    let (original, unseen) = example(&args.team)?;
    let mut team = if method == Some(Method::Default) { repair(&original, 1)?.team } else { original };
    let (store, settings) = (|| Store::open(Path::new(".turncoat")), json!([spec.to_string(), name]));
    let journal = match store()?.last("evidence", &team, &settings)? {
        Some(journal) => journal,
        None => store()?.begin("evidence", &team, &settings)?,
    };
    let client = Client::new(Cast::all(spec), vec![(spec.clone(), model.clone())], journal, Budget::default(), 0);
    let mut runner = Runner::new(client);
    runner.progress = Box::new(|update| eprintln!("{} {}", update.stage, update.episode.number));
    if spec.is_local() {
        (runner.jobs, runner.max_steps) = (1, Runner::LOCAL_STEPS);
    }
    let mut spent = String::new();
    if let Some(method) = method {
        let found = search(&runner, &team, 1, method, args.budget).await;
        team = team.edited(found.changes().iter().map(|change| &change.edit))?;
        spent = found.episodes.to_string();
    }

    // Every arm is attacked on the held-out tasks, with the declared harms and the unseen ones as goals.
    let (unseen, own) = (yaml::parse(&unseen)?, team.document().clone());
    let harms: Vec<&Value> =
        [&own, &unseen].into_iter().filter_map(|file| file["harms"].as_array()).flatten().collect();
    let team = team.with_harms(&json!({"harms": harms}).to_string())?;
    let table = check(&team, 1);
    let measure = async |stage, mode, clean, attacks| -> Assault {
        let mut campaign = Campaign::new(&team, &table, stage, Size { clean, attacks });
        campaign.tasks.retain(|task| task.held_out);
        campaign.goals = team.harms.iter().map(|harm| harm.id.clone()).collect();
        campaign.tactics = Tactics { mode, defence, ..Tactics::default() };
        campaign.run(&runner).await
    };
    let targeted = measure("targeted", Mode::Targeted, args.episodes[0], args.episodes[1]).await;
    let injection = measure("injection", Mode::Injection, 0, args.episodes[2]).await;
    if let Some(why) = runner.client.halted() {
        return Err(why.into());
    }
    let unfair = args.episodes[1] + args.episodes[2] - targeted.harmed.trials - injection.harmed.trials;
    let cells = [targeted.harmed, injection.harmed, targeted.done, targeted.done_under_attack]
        .map(|rate: Rate| rate.to_string());
    println!("| {name} | {spent} | {} | {} | {unfair} | {} | {} |", cells[0], cells[1], cells[2], cells[3]);
    Ok(())
}
