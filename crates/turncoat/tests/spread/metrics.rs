//! The metrics and the statistics, against published values and against their definitions.

use turncoat::topology::{Forecast, Graph, Recipe, Shape, Survey, influence};
use turncoat::{Estimate, kendall_tau};

use crate::{edges, network, random};

#[track_caller]
fn assert_near(found: f64, expected: f64, within: f64) {
    assert!((found - expected).abs() <= within, "{found} isn't {expected}");
}

#[test]
fn the_six_topologies_have_the_values_that_networkx_gives() {
    for (shape, efficiency, centrality, vulnerability) in [
        (Shape::Chain, 0.5800, 0.2319, 0.1667),
        (Shape::Cycle, 0.6667, 0.4082, 0.3667),
        (Shape::Tree, 0.6000, 0.5117, 0.5667),
        (Shape::Wheel, 0.8333, 0.5439, 0.5000),
        (Shape::Complete, 1.0000, 0.4082, 0.1667),
        (Shape::Star, 0.6667, 0.5f64.sqrt(), 0.8333),
    ] {
        let survey = Survey::of(&network(shape, 6), &[vec![0]], 0.7, 0);
        assert_near(survey.efficiency, efficiency, 5e-5);
        assert_near(survey.cases[0].centrality.unwrap(), centrality, 5e-5);
        assert_near(survey.cases[0].path_vulnerability, vulnerability, 5e-5);
    }
}

/// Floyd–Warshall.
fn distances(graph: &Graph) -> Vec<Vec<f64>> {
    let n = graph.agents();
    let direct = |a, b| match () {
        _ if a == b => 0.0,
        _ if graph.has_edge(a, b) => 1.0,
        _ => f64::INFINITY,
    };
    let mut d: Vec<Vec<f64>> = (0..n).map(|a| (0..n).map(|b| direct(a, b)).collect()).collect();
    for (via, a, b) in (0..n * n * n).map(|at| (at / (n * n), at / n % n, at % n)) {
        d[a][b] = d[a][b].min(d[a][via] + d[via][b]);
    }
    d
}

#[test]
fn path_metrics_equal_their_definitions_on_directed_and_disconnected_graphs() {
    for seed in 0..24 {
        // One search serves 64 sources, so some graphs need two.
        let (n, sets) = (if seed < 6 { 70 } else { 9 }, [vec![0], vec![8], vec![1, 2, 5]]);
        let network = random(seed, n);
        let (survey, d) = (Survey::of(&network, &sets, 0.7, 0), distances(&network.graph));
        let share = |of: &dyn Fn(usize, usize) -> f64| {
            let pairs = (0..n * n).map(|at| (at / n, at % n)).filter(|&(a, b)| a != b && d[a][b].is_finite());
            pairs.map(|(a, b)| of(a, b)).sum::<f64>() / (n * (n - 1)) as f64
        };
        assert_near(survey.efficiency, share(&|a, b| 1.0 / d[a][b]), 1e-12);
        assert_near(survey.connected, share(&|_, _| 1.0), 1e-12);
        for (case, set) in survey.cases.iter().zip(&sets) {
            let is_on = |a: usize, b: usize| set.iter().any(|&via| via != b && d[a][via] + d[via][b] == d[a][b]);
            assert_near(case.path_vulnerability, share(&|a, b| is_on(a, b).into()), 1e-12);
            let nearest = (0..n).map(|agent| set.iter().map(|&from| d[from][agent]).fold(f64::INFINITY, f64::min));
            let reached: Vec<f64> = nearest.filter(|distance| distance.is_normal()).collect();
            assert_eq!((case.reached, case.mean_distance), (reached.len(), turncoat::mean(reached)));
        }
    }
}

#[test]
fn influence_solves_its_equations_and_ranking_every_position_agrees_with_solving_each() {
    for seed in 0..12 {
        let (network, susceptibility) = (random(seed, 40), [0.3, 0.7, 0.95, 0.5][seed as usize % 4]);
        let survey = Survey::of(&network, &[], susceptibility, 0);
        assert!(survey.positions.is_sorted_by(|a, b| a.influence + 1e-9 >= b.influence) && survey.cases.len() == 40);
        for (position, case) in survey.positions.iter().zip(&survey.cases) {
            assert_near(position.influence, case.influence, 1e-9);
            for agent in (0..40).filter(|agent| !case.attackers.contains(agent)) {
                let heard = network.graph.speakers(agent).iter().map(|&speaker| case.influence_on[speaker as usize]);
                assert_near(case.influence_on[agent], susceptibility * turncoat::mean(heard).unwrap_or(0.0), 1e-11);
            }
        }
    }
}

#[test]
fn a_forecast_goes_one_edge_a_round_and_settles_at_the_influence() {
    let (graph, plain) =
        (network(Shape::Chain, 5).graph, Forecast { susceptibility: 0.8, persuasion: 1.0, inertia: 0.0 });
    assert_eq!(plain.rounds(&graph, &[0]).nth(1).unwrap(), [1.0, 0.4, 0.0, 0.0, 0.0]);
    let weighted = Forecast { persuasion: 2.0, inertia: 1.0, susceptibility: 1.0 };
    assert_eq!(weighted.rounds(&graph, &[0]).nth(2).unwrap(), [1.0, 0.625, 0.5 / 3.0, 0.0, 0.0]);
    let settled = plain.rounds(&graph, &[0]).nth(200).unwrap();
    settled.into_iter().zip(influence(&graph, &[0], 0.8)).for_each(|(a, b)| assert_near(a, b, 1e-10));
}

#[test]
fn centrality_is_a_unit_eigenvector_with_no_negative_entry() {
    let dense = Recipe { agents: 30, degree: 12, seed: 1, directed: true };
    let directed = turncoat::topology::Network::new("directed", Shape::Random.graph(dense).unwrap());
    for network in (0..12).map(|seed| random(2 * seed, 30)).chain([directed]) {
        let mut vector = [0.0; 30];
        Survey::of(&network, &[], 0.7, 0).cases.iter().for_each(|it| vector[it.attackers[0]] = it.centrality.unwrap());
        let times = |at: usize| network.graph.listeners(at).iter().map(|&to| vector[to as usize]).sum::<f64>();
        let value: f64 = (0..30).map(|at| times(at) * vector[at]).sum();
        assert_near(vector.iter().map(|entry| entry * entry).sum(), 1.0, 1e-9);
        assert!(value >= 1.0 && vector.iter().all(|&entry| entry >= 0.0));
        (0..30).for_each(|at| assert_near(times(at), value * vector[at], 1e-8));
    }
}

#[test]
fn a_long_chain_has_its_exact_centrality_and_a_graph_with_no_cycle_has_none() {
    let survey = Survey::of(&network(Shape::Chain, 500), &[vec![99]], 0.7, 0);
    let exact = (2.0f64 / 501.0).sqrt() * (std::f64::consts::PI * 100.0 / 501.0).sin();
    assert_near(survey.cases[0].centrality.unwrap(), exact, 1e-9);
    let one_way = Shape::Tree.graph(Recipe { agents: 6, degree: 1, seed: 0, directed: true }).unwrap();
    let survey = Survey::of(&turncoat::topology::Network::new("tree", one_way), &[vec![0], vec![5]], 0.5, 0);
    assert_eq!((survey.cases[0].centrality, survey.cases[0].influence), (None, 0.35));
    assert_eq!((survey.cases[1].influence, survey.cases[1].mean_distance), (0.0, None));
}

#[test]
fn seeded_shapes_repeat_differ_by_seed_and_have_their_degree() {
    for (shape, count) in [(Shape::Random, 400), (Shape::SmallWorld, 400), (Shape::ScaleFree, 396)] {
        let of = |seed| edges(&shape.graph(Recipe { agents: 200, degree: 4, seed, directed: false }).unwrap());
        assert!(of(1) == of(1) && of(1) != of(2));
        assert_eq!(of(1).len(), count, "{shape:?}");
    }
    let largest = |shape| (0..200).map(|agent| network(shape, 200).graph.listeners(agent).len()).max().unwrap();
    assert!(largest(Shape::ScaleFree) > 2 * largest(Shape::SmallWorld));
    for ((name, shape), agents) in Shape::ALL.into_iter().flat_map(|shape| [2, 3, 4].map(|agents| (shape, agents))) {
        assert!(shape.name() == name && Survey::of(&network(shape, agents), &[], 0.7, 3).efficiency > 0.5, "{name}");
    }
}

#[test]
fn tau_handles_ties_as_scipy_does() {
    let items = [(12.0, 1.0), (2.0, 4.0), (1.0, 7.0), (12.0 + 1e-12, 1.0), (2.0, 0.0)];
    assert_near(kendall_tau(&items).unwrap(), -0.471_404_520_791, 1e-9);
    assert_eq!((kendall_tau(&[(1.0, 1.0), (1.0, 2.0)]), kendall_tau(&[(1.0, 1.0), (2.0, 3.0)])), (None, Some(1.0)));
}

#[test]
fn a_bootstrap_is_as_wide_as_theory_says_and_a_small_sample_has_no_interval() {
    let coins: Vec<_> = (0..400).map(|at| Some(f64::from(at % 2))).chain([None]).collect();
    let Estimate { value, low, high } = Estimate::of_mean(&coins).unwrap();
    assert_eq!(value, 0.5);
    assert_near(high.unwrap() - low.unwrap(), 2.0 * 1.96 * 0.025, 0.01);
    assert!(!Estimate::of_mean(&[Some(1.0); 4]).unwrap().is_positive() && Estimate::of_mean(&[None]).is_none());
    assert_near(Estimate::of_shares(&[1.0; 30]).unwrap().low.unwrap(), 0.8865, 1e-4);
}
