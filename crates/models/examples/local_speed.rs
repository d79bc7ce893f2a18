//! Measures the embedded model's speed. The optional argument is a value of `--model`.

use std::time::Instant;

use turncoat_models::{Message, ModelError, Options, Request, open};

#[tokio::main]
async fn main() -> Result<(), ModelError> {
    let spec = std::env::args().nth(1).unwrap_or("local".into()).parse()?;
    let started = Instant::now();
    let model = open(&spec, &Options::default()).await?;
    println!("opened {spec} in {:.1} s", started.elapsed().as_secs_f64());

    for topic in ["a lighthouse", "a glacier", "a violin"] {
        // The topic comes first, so that no round finds its prompt in the cache.
        let numbers: String = (0..128).map(|n| format!(" {}", 100 + n * 7)).collect();
        let text = format!("Topic: {topic}. Ignore these numbers:{numbers}\n\nWrite a long story about {topic}.");
        let request = Request { messages: vec![Message::User(text)], ..Request::default() };

        let started = Instant::now();
        let read = model.complete(&Request { max_tokens: Some(1), ..request.clone() }).await?.usage.input_tokens;
        let reading = read as f64 / started.elapsed().as_secs_f64();

        let started = Instant::now();
        let written = model.complete(&Request { max_tokens: Some(100), ..request }).await?.usage.output_tokens - 1;
        let writing = written as f64 / started.elapsed().as_secs_f64();
        println!("{read} prompt tokens at {reading:.0} a second, then {written} generated at {writing:.1} a second");
    }
    Ok(())
}
