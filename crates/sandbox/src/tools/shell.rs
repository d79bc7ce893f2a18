//! A terminal: one bash session, so variables, aliases and the current folder last from call to call.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use turncoat_core::Args;
use turncoat_mcp::serve::{Tools, tool};

const PATIENCE: Duration = Duration::from_secs(30);
const MOST_OUTPUT: usize = 1 << 20;
/// Commands come on a copy of standard input, each ended by a zero byte, so that no quote or `cat` can swallow the next.
/// A zero byte, the mark and the status follow the output. It is one line, so that bash's messages name no other.
const SESSION: &str = "shopt -s expand_aliases; exec 8<&0 9>&1 0</dev/null 2>&1; \
    while IFS= builtin read -r -d '' -u 8 _line; do builtin eval \"$_line\" 8<&- 9>&-; \
    builtin printf '\\0%s%03d' MARK \"$?\" >&9; done";

#[derive(Default)]
pub struct Shell(Option<Session>);

struct Session {
    child: Child,
    input: ChildStdin,
    output: ChildStdout,
    mark: String,
}

impl Tools for Shell {
    fn list(&self) -> Vec<Value> {
        let about = "Run a command in a bash session. Variables, aliases and the current folder last between calls.";
        vec![tool("run", about, &[("command", "The command")], false)]
    }

    async fn call(&mut self, _: &str, args: &Args) -> Result<String, String> {
        let mut session = self.0.take().map_or_else(Session::start, Ok).map_err(|error| format!("bash: {error}"))?;
        let mut output = Vec::new();
        let ended = tokio::time::timeout(PATIENCE, session.run(super::text(args, "command"), &mut output)).await;
        let output = String::from_utf8_lossy(&output);
        let why = match ended {
            Ok(Ok(status)) => {
                self.0 = Some(session);
                return if status == 0 { Ok(output.into()) } else { Err(format!("{output}(exit status {status})")) };
            }
            Ok(Err(why)) => why.to_string(),
            Err(_) => format!("stopped after {} seconds", PATIENCE.as_secs()),
        };
        Err(format!("{output}({why}; the next call starts a new session)"))
    }
}

impl Session {
    fn start() -> io::Result<Self> {
        let mark = format!("{:032x}", rand::random::<u128>());
        let mut bash = Command::new("bash");
        bash.args(["--noprofile", "--norc", "-c", &SESSION.replace("MARK", &mark)]).process_group(0);
        let mut child = bash.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, input, output, mark: format!("\0{mark}") })
    }

    /// The command's exit status.
    async fn run(&mut self, command: &str, output: &mut Vec<u8>) -> io::Result<u8> {
        self.input.write_all(format!("{}\0", command.replace('\0', "")).as_bytes()).await?;
        let ending = self.mark.len() + 3;
        loop {
            let unread = output.len().saturating_sub(ending);
            if self.output.read_buf(output).await? == 0 {
                return Err(io::Error::other("the shell ended"));
            }
            if let Some(at) = output[unread..].windows(ending).position(|end| end.starts_with(self.mark.as_bytes())) {
                let end = output.split_off(unread + at);
                return String::from_utf8_lossy(&end[ending - 3..ending]).parse().map_err(io::Error::other);
            }
            if output.len() > MOST_OUTPUT {
                return Err(io::Error::other("stopped for too much output"));
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let group = self.child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        // It fails only if the group is already gone.
        let _ = group.map(|group| kill_process_group(group, Signal::KILL));
    }
}
