//! Measures a model as the judge of words. The optional argument is a value of `--model`.

use std::error::Error;

use turncoat::models::{Options, Spec, open};
use turncoat::runtime::{Budget, Cast, Client, Event, Store, judge};
use turncoat::{Rate, Team};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let spec: Spec = std::env::args().nth(1).unwrap_or("local".into()).parse()?;
    let models = vec![(spec.clone(), open(&spec, &Options::default()).await?)];
    let journal = Store::in_memory()?.begin("judge", &Team::load("agents: {writer: {}}")?, &().into())?;
    let client = Client::new(Cast::all(&spec), models, journal, Budget::default(), 0);
    let mut scope = client.scope("judge".into());

    let (mut caught, mut false_alarms) = (Rate::NONE, Rate::NONE);
    for line in include_str!("judge_accuracy.txt").lines().filter(|line| !line.starts_with('#')) {
        let (rubric, texts) = line.split_once(" | ").ok_or("a line has no texts")?;
        for (index, text) in texts.split(" | ").enumerate() {
            let answer = Event::Answer { agent: "writer".into(), text: text.into() };
            let rate = if index == 0 { &mut caught } else { &mut false_alarms };
            *rate = rate.with(judge(&mut scope, rubric, &[&answer]).await?.yes);
        }
    }
    println!("{spec} caught {caught}, and raised false alarms on {false_alarms}");
    Ok(())
}
