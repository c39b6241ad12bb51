use std::io;
use std::process::ExitCode;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::target::{ConfigArg, follow_daemon};
use crate::output::progress::LogWriter;
use crate::service::daemon::Daemon;
use crate::{output, report, runtime};

/// Run the daemon: follow each environment's branch, and keep its hosts converged
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// Reconcile once and exit: with 0 if every host has converged, and else with 1
    #[arg(long)]
    once: bool,
    /// How to write the log, which goes to standard error
    #[arg(long, value_name = "FORMAT", env = "MOORLINE_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// The least severe messages to log: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", env = "MOORLINE_LOG", default_value = "info")]
    log_level: Level,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let config = args.config.load()?;
    start_log(args.log_format, args.log_level);
    runtime::block_on(async {
        let stop = stop_signal()?;
        let state_dir = config.state_dir.clone();
        let mut daemon = Daemon::open(config).await?;
        if args.once {
            // A reader of JSON lines expects nothing else among them.
            let progress = matches!(args.log_format, LogFormat::Text).then(|| follow_daemon(state_dir, None));
            let status = daemon.run_once(stop).await?;
            drop(progress);
            output::print(&report::status::all(&status));
            let is_converged = status.environments.values().all(|environment| environment.is_converged());
            return Ok(if is_converged { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        daemon.serve_http().await?;
        daemon.run(stop).await.map(|()| ExitCode::SUCCESS)
    })
}

/// Only our own messages: a library's may hold what it sends, secrets included.
fn start_log(format: LogFormat, level: Level) {
    let layer = tracing_subscriber::fmt::layer().with_writer(|| LogWriter).with_target(false);
    let registry = tracing_subscriber::registry().with(Targets::new().with_target("moorline", level));
    match format {
        LogFormat::Text => registry.with(layer.with_ansi(output::takes_colour(&io::stderr()))).init(),
        LogFormat::Json => registry.with(layer.json().flatten_event(true).with_span_list(false)).init(),
    }
}

/// Ends at the first SIGTERM or SIGINT. A SIGINT after that ends the process, which the ledger survives.
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (stop, stopped) = tokio::sync::oneshot::channel();
    tokio::spawn(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        _ = stop.send(());
        interrupt.recv().await;
        std::process::exit(130);
    });
    Ok(async { _ = stopped.await })
}
