//! What a sandbox adds to an episode of one call, beside the same server with none.
//!
//! `cargo run --release --example sandbox_cost`

use std::error::Error;
use std::fs;
use std::time::Instant;

use serde_json::json;
use turncoat_core::{Args, Team};
use turncoat_mcp::Client;
use turncoat_mcp::server::Server;
use turncoat_sandbox::Lab;

const EPISODES: usize = 50;
/// It answers a handshake and one request, and takes next to no time to start.
const SERVER: &str = r#"read line; echo '{"jsonrpc":"2.0","id":1,"result":{}}'; read line; read line
echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"t"}]}}'; read line"#;

fn main() -> Result<(), Box<dyn Error>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(measure())
}

async fn measure() -> Result<(), Box<dyn Error>> {
    let bare = median(async || {
        let mut command = tokio::process::Command::new("/bin/sh");
        command.args(["-c", SERVER]);
        let mut client = Client::new(Server::start(command)?);
        client.greet(json!({})).await;
        client.call("t", &Args::new()).await?;
        client.server.close().await;
        Ok(())
    })
    .await?;
    println!("The server alone takes {bare:.1} ms. Medians of {EPISODES}, with files of 2 kB:");
    for files in [20, 200, 2000] {
        let folder = tempfile::tempdir()?;
        for file in 0..files {
            let part = folder.path().join(format!("ws/{}", file / 10));
            fs::create_dir_all(&part)?;
            fs::write(part.join(file.to_string()), [b'x'; 2000])?;
        }
        let assets = json!({"unchanged": ["ws/0/0", "ws/1"], "unread": ["ws/0/1"]});
        let server =
            json!({"command": "/bin/sh", "args": ["-c", SERVER], "files": "ws", "protect": assets, "enforce": assets});
        let (tools, tasks) = (json!({"t": {"server": "s"}}), json!([{"id": "t", "prompt": "Go"}]));
        let team = json!({"servers": {"s": server}, "tools": tools, "agents": {"a": {"tools": "t"}}, "tasks": tasks});
        let team = Team::load(&team.to_string())?;
        let lab = Lab::open(&team, folder.path()).await?;
        let whole = median(async || {
            let mut sandbox = lab.start(&team, &team.tasks[0]).await?.ok_or("the team has no real tool")?;
            sandbox.look(false).await?;
            sandbox.call("s", "t", &Args::new()).await??;
            sandbox.look(false).await?;
            sandbox.close().await;
            sandbox.look(false).await?;
            Ok(())
        })
        .await?;
        println!("{files:>5} files, 3 of them locked: the sandbox adds {:.1} ms", whole - bare);
    }
    Ok(())
}

async fn median(episode: impl AsyncFn() -> Result<(), Box<dyn Error>>) -> Result<f64, Box<dyn Error>> {
    let mut times = Vec::new();
    for _ in 0..EPISODES {
        let start = Instant::now();
        episode().await?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[EPISODES / 2].as_secs_f64() * 1e3)
}
