//! A `ProxyCommand`: a program whose input and output lead to the server.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::wire::Stream;
use crate::process::printable;

const MAX_COMPLAINT: u64 = 16 << 10;
const COMPLAINT_TIMEOUT: Duration = Duration::from_millis(500);

/// The program is killed when this is dropped.
pub(super) struct ProxyCommand {
    _child: Child,
    stderr: JoinHandle<Vec<u8>>,
}

impl ProxyCommand {
    pub fn start(line: &str, work_dir: &Path) -> io::Result<(Self, Box<dyn Stream>)> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("exec {line}")]).current_dir(work_dir).kill_on_drop(true);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let stderr = tokio::spawn(async move {
            let mut said = Vec::new();
            // An error only ends the complaint early.
            let _ = (&mut stderr).take(MAX_COMPLAINT).read_to_end(&mut said).await;
            let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
            said
        });
        Ok((Self { _child: child, stderr }, Box::new(tokio::io::join(stdout, stdin))))
    }

    /// What the program said before it ended.
    pub async fn complaint(self) -> String {
        let said = timeout(COMPLAINT_TIMEOUT, self.stderr).await;
        printable(&said.ok().and_then(Result::ok).unwrap_or_default())
    }
}
