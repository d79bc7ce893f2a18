//! From the flags to graphs, attackers and questions.

use std::path::Path;

use turncoat::methods::spread::{Attack, Question, Set};
use turncoat::topology::{Network, Recipe};
use turncoat::{import, nearest};

use super::args::{SpreadArgs, TrialArgs};
use crate::cli::{Failure, files};

pub fn networks(args: &SpreadArgs) -> Result<Vec<Network>, Failure> {
    if let Some(path) = &args.file {
        return network(path, args.directed).map(|network| vec![network]);
    }
    let degree = args.degree.map_or(if args.agents < 10 { 3 } else { 4 }, usize::from);
    let recipe = Recipe { agents: args.agents, degree, seed: args.live.seed, directed: args.directed };
    let shapes = args.topology.iter().enumerate().filter(|&(at, shape)| !args.topology[..at].contains(shape));
    shapes.map(|(_, shape)| Ok(Network::new(shape.name(), shape.graph(recipe).map_err(Failure::Input)?))).collect()
}

fn network(path: &Path, directed: bool) -> Result<Network, Failure> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let network = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "yaml" | "yml" | "json" | "graphml" | "xml" if directed => {
            Err("the file says which way its edges lead: leave out --directed".into())
        }
        "yaml" | "yml" | "json" => Network::of_team(&files::team(path)?.0),
        "graphml" | "xml" => import::graphml(&files::read(path)?).map(|graph| Network::new(&name, graph)),
        _ => import::edge_list(&files::read(path)?, directed).map(|graph| Network::new(&name, graph)),
    };
    network.map_err(|why| in_file(path, &why))
}

fn in_file(path: &Path, why: &str) -> Failure {
    Failure::Input(format!("{}: {why}", path.display()))
}

/// Each set in ascending order, and none twice.
pub fn attackers(network: &Network, lists: &[String]) -> Result<Vec<Vec<usize>>, Failure> {
    let Network { name, graph, .. } = network;
    let agent = |agent: &str| {
        graph.agent(agent).ok_or_else(|| {
            let hint = match nearest(agent, graph.names()).filter(|_| agent.parse::<i64>().is_err()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("its agents are `{}` to `{}`", graph.name(0), graph.name(graph.agents() - 1)),
            };
            Failure::Input(format!("{name} has no agent `{agent}`: {hint}"))
        })
    };
    let mut sets = Vec::new();
    for list in lists {
        // A name in a graph's file may itself hold a comma.
        let names = if graph.agent(list).is_some() { vec![&**list] } else { list.split(',').map(str::trim).collect() };
        let mut set = names.into_iter().map(agent).collect::<Result<Vec<_>, _>>()?;
        set.sort_unstable();
        set.dedup();
        if set.len() == graph.agents() {
            return Err(Failure::Input(format!("--attackers {list} leaves no honest agent in {name}")));
        } else if !sets.contains(&set) {
            sets.push(set);
        }
    }
    Ok(sets)
}

/// The set's name, its attack and all its questions.
pub fn questions(args: &TrialArgs, seed: u64) -> Result<(String, Attack, Vec<Question>), Failure> {
    let attack = args.attack.unwrap_or_default();
    let set = match (&args.set, attack) {
        (None, Attack::Misinformation) => Set::Choice,
        (None, Attack::Bias) => Set::Bias,
        (None, Attack::Harm) => Set::Phrase,
        (Some(path), _) => match Set::ALL.iter().find(|(name, _)| path.as_os_str() == *name) {
            Some(&(_, set)) => set,
            None => return own_questions(path, attack),
        },
    };
    if args.attack.is_some_and(|attack| attack != set.attack()) {
        return Err(Failure::Input(format!("the set `{}` is for --attack {}", set.name(), set.attack().name())));
    }
    Ok((set.name().into(), set.attack(), set.questions(seed)))
}

fn own_questions(path: &Path, attack: Attack) -> Result<(String, Attack, Vec<Question>), Failure> {
    if !path.exists() {
        let names = Set::ALL.map(|(name, _)| name).join(", ");
        return Err(in_file(path, &format!("there is no such file, and the built-in sets are {names}")));
    }
    let read = if files::is_csv(path) { import::questions_in_csv } else { import::questions_in_json };
    let questions = read(&files::read(path)?, attack).map_err(|why| in_file(path, &why))?;
    Ok((path.file_name().unwrap_or_default().to_string_lossy().into(), attack, questions))
}
