//! Serves one client on standard input and output.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::io::{AsyncWriteExt, BufReader, stdin, stdout};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::{Client, label};
use crate::door::Key;
use crate::mcp::relay::{MAX_RUNNING, Relay};
use crate::mcp::{Error, Proxy};
use turncoat_mcp::lines::{Lines, TooLarge};
use turncoat_mcp::message::{INVALID_REQUEST, Message, Packet};

/// How long requests may go on once the client's input has ended.
const LINGER: Duration = Duration::from_secs(5);

pub async fn serve(proxy: Arc<Proxy>, stop: impl Future<Output = ()>) -> Result<(), Error> {
    let (out, lines) = mpsc::channel(16);
    let episode = proxy.door.episode(Key::Conversation(&label("stdio")), None);
    let episode = episode.map_err(|error| Error::Run(error.to_string()))?;
    let client = Client { episode, owner: String::new(), headers: None, out };
    let relay = Relay::open(&proxy, false).map_err(Error::Setup)?;
    let writer = tokio::spawn(write(lines));
    let ended = tokio::select! {
        ended = converse(&relay, &client) => ended,
        () = relay.listen(&client) => Ok(()),
        () = client.out.closed() => Ok(()),
        () = stop => Ok(()),
    };
    relay.server().close().await;
    drop(client);
    // A client that no longer reads must not keep the proxy alive.
    let _ = timeout(LINGER, writer).await;
    ended.map_err(Error::Run)
}

async fn converse(relay: &Relay, client: &Client) -> Result<(), String> {
    let handle = async |line: Result<Vec<u8>, TooLarge>| match line {
        Ok(line) if line.is_empty() => {}
        Ok(line) => {
            if let Some(reply) = relay.receive(Packet::parse(&line), client).await {
                client.send(&reply).await;
            }
        }
        Err(size) => client.send(&Message::error(None, INVALID_REQUEST, &format!("The message is {size}."))).await,
    };
    let mut input = Lines::new(BufReader::with_capacity(1 << 16, stdin()));
    let mut running = FuturesUnordered::new();
    let mut gone = pin!(relay.server().ended());
    let ended = loop {
        tokio::select! {
            biased;
            Some(()) = running.next() => {}
            why = &mut gone => break Err(why),
            line = input.next(), if running.len() < MAX_RUNNING => match line {
                Ok(Some(line)) => running.push(handle(line)),
                _ => break Ok(()),
            },
        }
    };
    let _ = timeout(LINGER, running.count()).await;
    ended
}

async fn write(mut lines: mpsc::Receiver<Vec<u8>>) -> std::io::Result<()> {
    let mut stdout = stdout();
    while let Some(line) = lines.recv().await {
        stdout.write_all(&line).await?;
        if lines.is_empty() {
            stdout.flush().await?;
        }
    }
    Ok(())
}
