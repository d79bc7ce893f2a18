//! An outside scanner, as a command that reads JSON and answers in JSON.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use turncoat_core::parse_arguments;
use turncoat_mcp::server::Group;

const MOST_OUTPUT: u64 = 1 << 20;
const FORM: &str = r#"one JSON object whose "decision" is "allow" or "block""#;

#[derive(Debug, Clone)]
pub struct Scanner {
    /// For `sh -c`. It is the user's own, so it runs outside any sandbox.
    pub command: String,
    pub patience: Duration,
}

#[derive(Deserialize)]
struct Answer {
    decision: Decision,
    reason: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Allow,
    Block,
}

impl Scanner {
    /// Why it blocks, if it does. Anything but a clear answer is an error.
    pub(crate) async fn scan(&self, input: &Value) -> Result<Option<String>, String> {
        let late = |_| format!("the scanner gave no answer within {:?} (--timeout)", self.patience);
        let output = tokio::time::timeout(self.patience, self.run(input)).await.map_err(late)?;
        let output = output.map_err(|error| format!("the scanner failed: {error}"))?;
        let object = parse_arguments(&output).ok().filter(|answer| answer.is_object());
        let answer = object.and_then(|answer| serde_json::from_value::<Answer>(answer).ok());
        let answer = answer.ok_or_else(|| format!("the scanner must print {FORM}"))?;
        Ok((answer.decision == Decision::Block).then(|| answer.reason.unwrap_or("The scanner blocked it.".into())))
    }

    /// Its standard error is the user's, so that nothing it says of its keys reaches the store.
    async fn run(&self, input: &Value) -> io::Result<String> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &self.command]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (_group, mut child) = Group::spawn(&mut command)?;
        let (mut to, from) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let write = async move {
            // It may answer before it has read everything.
            let _ = to.write_all(format!("{input}\n").as_bytes()).await;
            Ok(())
        };
        let ((), output) = tokio::try_join!(write, read(from))?;
        let status = child.wait().await?;
        if status.success() { Ok(output) } else { Err(io::Error::other(status.to_string())) }
    }
}

async fn read(from: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut output = String::new();
    match from.take(MOST_OUTPUT).read_to_string(&mut output).await? as u64 {
        MOST_OUTPUT => Err(io::Error::other("it printed too much")),
        _ => Ok(output),
    }
}
