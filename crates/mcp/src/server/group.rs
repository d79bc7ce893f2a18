//! A server and all that it starts, as one process group that doesn't outlive the proxy.

use std::io;

use tokio::process::{Child, Command};

#[cfg(unix)]
pub use unix::Group;

#[cfg(unix)]
mod unix {
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process_group};

    use super::{Child, Command, io};

    /// The group's leader waits on a pipe from the proxy and then ends its group, so even `kill -9` leaves nothing behind.
    const KEEPER: &str = "trap '' TERM; read line; kill -s KILL 0";

    /// Dropping it kills every member.
    pub struct Group {
        id: Option<Pid>,
        _keeper: Option<Child>,
    }

    impl Group {
        pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", KEEPER]).env_clear().process_group(0);
            // An image with no shell does without the keeper.
            let keeper = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
            let pid = |child: &Child| i32::try_from(child.id()?).ok();
            let leader = keeper.as_ref().and_then(pid);
            let child = command.process_group(leader.unwrap_or(0)).spawn()?;
            Ok((Self { id: leader.or(pid(&child)).and_then(Pid::from_raw), _keeper: keeper }, child))
        }

        pub fn terminate(&self) {
            self.signal(Signal::TERM);
        }

        fn signal(&self, signal: Signal) {
            // It fails only if the group is already gone.
            let _ = self.id.map(|id| kill_process_group(id, signal));
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            self.signal(Signal::KILL);
        }
    }
}

/// With no process groups, only the server itself is ended.
#[cfg(not(unix))]
pub struct Group;

#[cfg(not(unix))]
impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        Ok((Self, command.spawn()?))
    }

    pub fn terminate(&self) {}
}
