//! A server that runs as a child process, on standard input and output.

use std::io;
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::FusedFuture;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::group::Group;
use super::routes::Routes;
use crate::lines::Lines;
use crate::message::{Message, line};

/// How long the server gets to leave once its input is closed, and again once it is told to.
const GRACE: Duration = Duration::from_secs(1);

pub struct Child {
    input: mpsc::Sender<Vec<u8>>,
    stop: DropGuard,
}

impl Child {
    pub fn start(mut command: Command, routes: Arc<Routes>) -> io::Result<Self> {
        let (group, mut child) = Group::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true))?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (input, lines) = mpsc::channel(16);
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        tokio::spawn(async move {
            let mut reading = pin!(read(stdout, &routes).fuse());
            tokio::select! {
                biased;
                () = &mut reading => {}
                _ = write(stdin, lines) => {}
                () = stopped.cancelled() => {}
                _ = child.wait() => {}
            }
            let leave = async {
                if timeout(GRACE, child.wait()).await.is_err() {
                    group.terminate();
                }
                let status = timeout(GRACE, child.wait()).await;
                drop(group);
                status.ok()?.ok()
            };
            let last_words = async {
                if !reading.is_terminated() {
                    let _ = timeout(2 * GRACE, reading).await;
                }
            };
            let (status, ()) = tokio::join!(leave, last_words);
            routes.end(format!("the server ended ({})", status.map_or("killed".into(), |status| status.to_string())));
        });
        Ok(Self { input, stop: stop.drop_guard() })
    }

    /// Room for one line. If the server is gone, a request learns that from its route.
    pub async fn turn(&self) -> Option<mpsc::Permit<'_, Vec<u8>>> {
        self.input.reserve().await.ok()
    }

    pub fn send(&self, message: &Message) -> impl Future<Output = ()> + use<> {
        let (input, line) = (self.input.clone(), line(message));
        async move { drop(input.send(line).await) }
    }

    pub fn stop(&self) {
        self.stop.token().cancel();
    }
}

async fn write(mut stdin: ChildStdin, mut lines: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        stdin.write_all(&line).await?;
    }
    Ok(())
}

async fn read(stdout: ChildStdout, routes: &Routes) {
    let mut lines = Lines::new(BufReader::with_capacity(1 << 16, stdout));
    while let Ok(Some(line)) = lines.next().await {
        match line {
            Ok(line) => routes.receive(&line, None).await,
            Err(size) => routes.fail_all(&format!("the server sent a message {size}")).await,
        }
    }
}
