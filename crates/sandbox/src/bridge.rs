//! A way out of a jail that has no network: one port of its own loopback leads to Turncoat, and to nothing else.
//!
//! `turncoat bridge` wraps the jail's program, and passes that port's connections to a Unix socket. All that decides or
//! records anything is outside, so a program that breaks the bridge only cuts itself off.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, UnixListener, UnixStream};
use tokio::process::Command;
use tokio::task::JoinSet;

use crate::Error;
use crate::jail::Jail;
use crate::program::Program;

/// `/dev` is the one folder that is every jail's own, so nothing is left on the machine.
const INSIDE: &str = "/dev/.bridge";
/// More wait their turn, so that a jail can't use up Turncoat's files.
const MOST_CONNECTIONS: usize = 256;
/// After a failure to accept, which usually means that files are short.
const PAUSE: Duration = Duration::from_millis(20);

/// The outer end. Dropping it ends every connection.
pub struct Bridge {
    port: u16,
    program: PathBuf,
    socket: PathBuf,
    _serving: JoinSet<()>,
}

impl Bridge {
    /// `serve` gets each connection that a jail makes to `port`. The socket is kept in `folder`.
    pub fn open<F>(folder: &Path, port: u16, serve: impl Fn(UnixStream) -> F + Send + 'static) -> Result<Self, Error>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (name, held) = (port.to_string(), File::open(folder)?);
        // A socket's path may have only 107 bytes, which a deep TMPDIR would pass.
        let listener = UnixListener::bind(format!("/proc/self/fd/{}/{name}", held.as_raw_fd()))?;
        let mut serving = JoinSet::new();
        serving.spawn(async move {
            let mut open = JoinSet::new();
            loop {
                tokio::select! {
                    Some(_) = open.join_next() => {}
                    accepted = listener.accept(), if open.len() < MOST_CONNECTIONS => match accepted {
                        Ok((stream, _)) => drop(open.spawn(serve(stream))),
                        Err(_) => tokio::time::sleep(PAUSE).await,
                    },
                }
            }
        });
        let program = Program::own()?.mounts.remove(0).0;
        Ok(Self { port, program, socket: folder.join(name), _serving: serving })
    }

    /// As the jail sees it.
    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.port).into()
    }

    /// Takes away the jail's network, and gives it this in its place.
    pub fn equip(&self, jail: &mut Jail) {
        let (port, folder) = (self.port.to_string(), Path::new(INSIDE).join(self.port.to_string()));
        let (program, socket) = (folder.join("turncoat"), folder.join("socket"));
        jail.add([&"--unshare-net", &"--ro-bind", &self.program, &program, &"--ro-bind", &self.socket, &socket]);
        jail.wrapper.extend([program.into(), "bridge".into(), port.into(), socket.into(), OsString::from("--")]);
    }
}

/// The inner end. It runs `command`, and gives its exit status as a shell would.
pub async fn bridge(port: u16, socket: &Path, command: &[OsString]) -> io::Result<i32> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let (program, args) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let named = |error| io::Error::other(format!("{}: {error}", program.display()));
    let mut child = Command::new(program).args(args).spawn().map_err(named)?;
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            status = child.wait() => {
                return status.map(|status| status.code().unwrap_or(128 + status.signal().unwrap_or_default()));
            }
        };
        let Ok((mut inner, _)) = accepted else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        let socket = socket.to_owned();
        tokio::spawn(async move {
            inner.set_nodelay(true)?;
            copy_bidirectional(&mut inner, &mut UnixStream::connect(socket).await?).await
        });
    }
}
