use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

use crate::output::print;

/// Print the script that completes Moorline's commands and flags in a shell
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::command_line(), "moorline", &mut script);
    print(&[String::from_utf8(script)?]);
    Ok(ExitCode::SUCCESS)
}
