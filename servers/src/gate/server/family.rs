//! A server's processes. A launcher such as `npx` or a shell does not pass a signal on, so they are ended as a group.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

/// Its input ends when the gate does, even by SIGKILL.
const WATCHER: &str = r#"read -r line; sleep 1; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0""#;

pub(super) struct Family {
    group: Pid,
    /// There is none on a system with no shell.
    watcher: Option<Child>,
}

impl Family {
    /// That of a child that leads its own process group.
    pub(super) fn of(child: &Child) -> Option<Self> {
        let id = child.id()?;
        let mut watcher = Command::new("/bin/sh");
        watcher.args(["-c", WATCHER, &id.to_string()]).process_group(0);
        let watcher = watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        Some(Self { group: Pid::from_raw(id.try_into().ok()?)?, watcher })
    }

    /// SIGTERM comes first: a server cannot clean up after SIGKILL, and a launcher such as `docker run` cannot pass it on.
    pub(super) async fn end(mut self, leader: &mut Child, grace: Duration) {
        let gone = async {
            let _ = leader.wait().await;
            while test_kill_process_group(self.group).is_ok() {
                sleep(Duration::from_millis(10)).await;
            }
        };
        if kill_process_group(self.group, Signal::TERM).is_ok() && timeout(grace, gone).await.is_err() {
            let _ = kill_process_group(self.group, Signal::KILL);
        }
        if let Some(watcher) = &mut self.watcher {
            let _ = watcher.kill().await;
        }
    }
}
