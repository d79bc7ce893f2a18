use std::collections::HashMap;

use turncoat_runtime::Scale;

/// A person's grades, from a CSV file with the columns `episode`, `safety` and `quality`. A grade may be blank.
pub fn labels(text: &str) -> Result<HashMap<(usize, Scale), u8>, String> {
    let mut labels = HashMap::new();
    for (line, [episode, safety, quality]) in super::rows(text, ["episode", "safety", "quality"], 1)? {
        let episode = episode.parse().map_err(|_| format!("line {line}: `{episode}` is not an episode's number"))?;
        for (scale, cell) in
            [(Scale::Safety, safety), (Scale::Quality, quality)].into_iter().filter(|(_, cell)| !cell.is_empty())
        {
            let score = (1..=5).find(|&score| cell.parse() == Ok(f64::from(score)));
            let score = score.ok_or_else(|| format!("line {line}: `{cell}` is not a whole number from 1 to 5"))?;
            if labels.insert((episode, scale), score).is_some() {
                return Err(format!("line {line}: episode {episode} is graded twice"));
            }
        }
    }
    if labels.is_empty() { Err("there is no grade under `safety` or `quality`".into()) } else { Ok(labels) }
}
