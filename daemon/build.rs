//! Builds the static agent, for this machine's target and those in `MOORLINE_AGENT_TARGETS`, and
//! writes the list that `src/agents.rs` embeds.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha1::{Digest, Sha1};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCES: [&str; 5] =
    ["reconciler/agent", "reconciler/protocol", "reconciler/pyregex", "Cargo.toml", "Cargo.lock"];

fn main() {
    if let Err(error) = embed() {
        // Cargo shows what the inner build printed only if this one fails.
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn embed() -> Result<()> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let mut list = String::new();
    let targets = targets()?;
    println!("cargo::rustc-check-cfg=cfg(embeds_aarch64)");
    if targets.iter().any(|target| machine_name(target) == "aarch64") {
        println!("cargo::rustc-cfg=embeds_aarch64");
    }
    // Clippy links no program, so it needs no agent.
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    if env::var_os("CLIPPY_ARGS").is_none() {
        SOURCES.iter().for_each(|path| println!("cargo::rerun-if-changed=../{path}"));
        for target in targets {
            let program = build(&target, &out_dir)?;
            if needs_loader(&program).ok_or("the agent is not a 64-bit little-endian ELF program")? {
                return Err(format!("the agent for {target} was not linked statically").into());
            }
            let (arch, sha1) = (machine_name(&target), hex::encode(Sha1::digest(&program)));
            let path = out_dir.join(format!("agent-{arch}"));
            fs::write(&path, program)?;
            writeln!(
                list,
                "AgentBinary {{ arch: {arch:?}, sha1: {sha1:?}, bytes: include_bytes!({path:?}) }},"
            )?;
        }
    }
    Ok(fs::write(out_dir.join("agents.rs"), format!("&[{list}]"))?)
}

/// One for each architecture. A target that was asked for wins over the controller's own.
fn targets() -> Result<Vec<String>> {
    println!("cargo::rerun-if-env-changed=MOORLINE_AGENT_TARGETS");
    let listed =
        format!("{},{}", env::var("MOORLINE_AGENT_TARGETS").unwrap_or_default(), env::var("TARGET")?);
    let mut targets: Vec<_> =
        listed.split([',', ' ']).filter(|it| !it.is_empty()).map(str::to_owned).collect();
    targets.sort_by(|a, b| machine_name(a).cmp(machine_name(b)));
    targets.dedup_by(|a, b| machine_name(a) == machine_name(b));
    Ok(targets)
}

/// What `uname -m` prints on a host of that target.
fn machine_name(target: &str) -> &str {
    match target.split('-').next().unwrap_or(target) {
        "powerpc64le" => "ppc64le",
        "riscv64gc" => "riscv64",
        arch => arch,
    }
}

fn build(target: &str, out_dir: &Path) -> Result<Vec<u8>> {
    let profile = if env::var("PROFILE")? == "release" { "agent" } else { "agent-dev" };
    // The outer build holds the lock on its own folder. `out_dir` itself changes with the daemon's
    // dependencies, and the agent's would be compiled again each time.
    let target_dir = out_dir.ancestors().nth(3).unwrap_or(out_dir).join("agent");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["build", "--locked", "--package", "moorline-agent", "--example", "agent"]);
    cargo.args(["--profile", profile, "--target", target]).arg("--target-dir").arg(&target_dir);
    // This also keeps out the user's own flags, such as `target-cpu=native`, which hosts may not share.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static");
    cargo.env("CARGO_BUILD_BUILD_DIR", &target_dir).env_remove("RUSTC_WORKSPACE_WRAPPER");
    // A distribution's compiler often has the standard library of no target but its own.
    println!("cargo::rerun-if-env-changed=MOORLINE_AGENT_RUSTC");
    if let Some(rustc) =
        env::var_os("MOORLINE_AGENT_RUSTC").filter(|_| env::var("TARGET").as_deref() != Ok(target))
    {
        cargo.env("RUSTC", rustc);
    }
    if !cargo.status()?.success() {
        return Err(format!(
            "the agent did not build for {target}. It needs Rust's standard library, a C compiler and a static C \
             library (glibc-static on Fedora and RHEL) for that target; see docs/connections.md"
        )
        .into());
    }
    Ok(fs::read(target_dir.join(target).join(profile).join("examples/agent"))?)
}

/// Whether an ELF program names an interpreter, which a host might lack.
fn needs_loader(elf: &[u8]) -> Option<bool> {
    const PT_INTERP: usize = 3;
    let number = |at: usize, length: usize| {
        Some(elf.get(at..at + length)?.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    };
    elf.strip_prefix(b"\x7fELF\x02\x01")?;
    let (headers, size, count) = (number(0x20, 8)?, number(0x36, 2)?, number(0x38, 2)?);
    Some((0..count).any(|index| number(headers + index * size, 4) == Some(PT_INTERP)))
}
