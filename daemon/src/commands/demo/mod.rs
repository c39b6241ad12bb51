use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anstyle::AnsiColor;
use anyhow::{Context, Result, bail, ensure};
use git2::{Repository, Signature};
use moorline_controller::Plan;
use moorline_rollout::{Event, Revision};
use moorline_state::{Entry, Query};
use serde_json::json;

use crate::config::Config;
use crate::output::{paint, print};
use crate::service::daemon::Daemon;
use crate::service::{Request, Status, client};
use crate::{report, runtime};

const NAME: &str = "demo";
const PATIENCE: Duration = Duration::from_secs(60);

/// Watch a commit roll out and a hand edit be healed, on pretend hosts in a temporary folder
#[derive(clap::Args)]
pub struct Args {}

struct Demo {
    dir: PathBuf,
    config: Config,
    /// The last ledger entry that was shown.
    shown: u64,
}

pub fn run(_: Args) -> Result<ExitCode> {
    let dir = tempfile::Builder::new().prefix("moorline-demo-").tempdir()?;
    runtime::block_on(async {
        let interrupted = super::run::stop_signal()?;
        let mut demo = Demo::set_up(dir.path())?;
        let daemon = Daemon::open(demo.config.clone()).await?;
        let mut outcome = None;
        let tour = async {
            tokio::select! {
                ended = demo.tour() => outcome = Some(ended),
                () = interrupted => {}
            }
        };
        daemon.run(tour).await?;
        outcome.context("the demo was interrupted")?
    })?;
    dir.close()?;
    print(&[
        "\nThe temporary folder is gone. To do this with your own repository, see docs/getting-started.md."
            .to_owned(),
    ]);
    Ok(ExitCode::SUCCESS)
}

impl Demo {
    fn set_up(dir: &Path) -> Result<Self> {
        Repository::init_bare(dir.join("infra.git"))?;
        let environment = json!({
            "repo": "infra.git",
            "inventory": "hosts.ini",
            "serial": [1, "50%"],
            "sweep": "2s",
            "extra_vars": {"hosts_dir": dir},
        });
        let file = dir.join("moorline.yml");
        fs::write(&file, json!({"state_dir": "state", "environments": {NAME: environment}}).to_string())?;
        Ok(Self { dir: dir.to_owned(), config: Config::load(&file)?, shown: 0 })
    }

    async fn tour(&mut self) -> Result<()> {
        heading("1. A repository describes five web servers. Here, each is a folder on this machine.");
        self.commit("main", 4, "Describe the web servers")?;
        self.follow(|event| matches!(event, Event::RevisionCompleted { .. })).await?;

        heading("2. A branch raises the number of workers. `moorline plan` shows what it would do.");
        let proposed = self.commit("more-workers", 8, "Raise the workers to 8")?;
        let request = Request::Plan {
            by: None,
            environment: NAME.into(),
            revision: Some(proposed.as_str().into()),
            offline: false,
        };
        self.show(report::plan::text(&client::ask::<Plan>(&self.config, request).await?));

        heading("3. It is merged, and rolls out in batches.");
        self.repository()?.reference("refs/heads/main", proposed.as_str().parse()?, true, "merge")?;
        self.follow(|event| matches!(event, Event::RevisionCompleted { .. })).await?;

        heading("4. Someone edits web3's configuration by hand. Only web3 is healed.");
        let edited = self.dir.join("web3/app.conf");
        fs::write(&edited, "workers=1\n")?;
        self.follow(|event| matches!(event, Event::RolloutEnded { .. })).await?;
        ensure!(fs::read_to_string(&edited)?.contains("workers=8"), "web3 was not healed");

        heading("5. `moorline status`");
        self.show(report::status::all(&client::ask::<Status>(&self.config, Request::Status).await?));
        Ok(())
    }

    fn repository(&self) -> Result<Repository> {
        Ok(Repository::open_bare(self.dir.join("infra.git"))?)
    }

    /// On top of `main`, if there is one.
    fn commit(&self, branch: &str, workers: u32, subject: &str) -> Result<Revision> {
        let inventory = format!(
            "[web]\nweb[1:5]\n\n[web:vars]\nansible_connection=local\nroot={{{{ hosts_dir }}}}/{{{{ inventory_hostname }}}}\nworkers={workers}\n"
        );
        let files = [
            ("site.yml", include_str!("site.yml")),
            ("app.conf.j2", "workers={{ workers }}\n"),
            ("hosts.ini", &inventory),
        ];
        let repository = self.repository()?;
        let mut tree = repository.treebuilder(None)?;
        for (name, text) in files {
            tree.insert(name, repository.blob(text.as_bytes())?, 0o100_644)?;
        }
        let (tree, author) =
            (repository.find_tree(tree.write()?)?, Signature::now("demo", "demo@localhost")?);
        let parent = repository.find_reference("refs/heads/main").and_then(|main| main.peel_to_commit()).ok();
        let id = repository.commit(
            Some(&format!("refs/heads/{branch}")),
            &author,
            &author,
            subject,
            &tree,
            &Vec::from_iter(&parent),
        )?;
        Ok(Revision::new(&id.to_string()))
    }

    /// Shows the ledger as it grows, up to the entry that `is_last` picks.
    async fn follow(&mut self, is_last: fn(&Event) -> bool) -> Result<()> {
        let started = std::time::Instant::now();
        while started.elapsed() < PATIENCE {
            let request = Request::History { environment: NAME.into(), query: Query::default() };
            for entry in client::ask::<Vec<Entry>>(&self.config, request).await? {
                if entry.seq <= self.shown {
                    continue;
                }
                self.shown = entry.seq;
                self.show(vec![paint(None, &entry.event)]);
                match &entry.event {
                    Event::HostFailed { .. } | Event::HostUnreachable { .. } | Event::RevisionRefused(_) => {
                        bail!("the demo can't go on")
                    }
                    event if is_last(event) => return Ok(()),
                    _ => {}
                }
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let status: Status = client::ask(&self.config, Request::Status).await?;
        bail!("nothing more happened:\n{}", report::status::all(&status).join("\n"))
    }

    fn show(&self, lines: Vec<String>) {
        let folder = format!("{}/", self.dir.display());
        print(
            &lines
                .iter()
                .map(|line| format!("   {}", line.replace(&folder, "")).trim_end().to_owned())
                .collect::<Vec<_>>(),
        );
    }
}

fn heading(text: &str) {
    print(&[format!("\n{}", paint(Some(AnsiColor::Cyan), text))]);
}
