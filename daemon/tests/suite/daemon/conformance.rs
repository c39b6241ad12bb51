//! Each conformance case as the daemon's repository. The cases write only to `out`, beside their playbook.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{MOORLINE, Site, checkout, run, seeded, succeed};

const THREADS: usize = 3;

struct Case {
    site: Site,
    /// For `moorline playbook`.
    flags: Vec<String>,
}

/// Counts the cases of which `holds` says that they had something to show.
fn count_cases(holds: fn(&Path) -> bool) -> usize {
    let cases = fs::read_dir(checkout("tests/conformance/cases")).unwrap();
    let cases: Vec<PathBuf> = cases.map(|case| case.unwrap().path()).collect();
    std::thread::scope(|scope| {
        let share = |first| cases.iter().skip(first).step_by(THREADS).filter(|case| holds(case)).count();
        let threads: Vec<_> = (0..THREADS).map(|first| scope.spawn(move || share(first))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

impl Case {
    fn of(dir: &Path, settings: &str) -> Self {
        let names = ["inventory.yml", "inventory.ini", "inventory.sh", "inventory"];
        let name = names.into_iter().find(|name| dir.join(name).exists());
        // Many cases take the name of the run as an extra variable.
        let variables = if dir.join("args").exists() { r#"{"run": "one"}"# } else { "{}" };
        let settings = format!("inventory: {}\nextra_vars: {variables}\n{settings}", name.unwrap_or("NONE"));
        let password = Some(dir.join("password")).filter(|file| file.is_file());
        let vault = password.as_ref().map(|file| format!("vault_password_file: {}\n", file.display()));
        let site = Site::local(0, &(vault.unwrap_or_default() + &settings)).with_ansible();
        site.write("moorline.yml", &site.read("moorline.yml").replace("    inventory: NONE\n", ""));
        site.remove("repo/group_vars/all.yml");
        succeed(site.command("cp").arg("-rT").arg(dir).arg("repo"));
        site.commit(&[("out/.keep", "")]);
        let inventory = name.map(|name| format!("--inventory={name}"));
        let password = password.map(|file| format!("--vault-password-file={}", file.display()));
        let flags = [inventory, password, Some(format!("--extra-vars={variables}"))];
        Self { site, flags: flags.into_iter().flatten().collect() }
    }

    fn checkout(&self) -> PathBuf {
        self.site.path("state/environments/prod/checkouts").join(self.site.git(&["rev-parse", "HEAD"]))
    }

    /// Runs `moorline playbook` where the daemon does, and counts the changes that it shows.
    fn play(&self, flags: &[&str]) -> usize {
        let mut command = self.site.command(MOORLINE);
        command.current_dir(self.checkout()).args(["playbook", "site.yml"]).args(&self.flags).args(flags);
        run(&mut command).stdout.matches("\nchanged: ").count()
    }

    fn shell(&self, script: &str) -> String {
        succeed(self.site.command("sh").current_dir(self.checkout()).args(["-ec", script]))
    }
}

/// `gatherings` is written by a host's own fact script.
#[test]
fn no_preview_writes_anything() {
    let previewed = count_cases(|dir| {
        // A command that says it is safe in check mode is believed, once its revision is cleared.
        let opts_out = fs::read_to_string(dir.join("site.yml")).unwrap().contains("check_mode: false");
        let Case { site, .. } = Case::of(dir, if opts_out { "on_commit: approve" } else { "" });
        site.write("state/.keep", "");
        let has_work = site.cli("plan").code == Some(2);
        let query = "state ( -path */checkouts/*/out/* -o -path */kept/* ) ! -name .keep ! -name gatherings";
        assert_eq!(succeed(site.command("find").args(query.split(' '))), "", "{dir:?}");
        has_work
    });
    assert!(previewed > 40, "only {previewed} cases had anything to do");
}

/// A file counts as managed if plain check mode notices that it is gone. Many cases fail on purpose.
#[test]
fn a_heal_leaves_a_damaged_file_as_a_full_run_does() {
    let healed = count_cases(|dir| {
        let recorded: serde_json::Value =
            serde_json::from_slice(&fs::read(dir.join("expected.json")).unwrap()).unwrap();
        if !recorded["out"].as_object().unwrap().values().any(|found| found["type"] == "file") {
            return false;
        }
        let mut case = Case::of(dir, "serial: 100%");
        case.site.start();
        case.site.settle();
        let states = case.site.states();
        // A commit that is refused manages nothing.
        if states.is_empty() {
            return false;
        }
        // A pause would not do: previews go on, and some cases write to `out` even in check mode.
        case.site.stop();
        let files = case.shell("find out -type f ! -name .keep | sort");
        let mut files: Vec<_> = files.lines().collect();
        let first = seeded(dir.file_name().unwrap().len() as u64)(files.len().max(1) as u64);
        files.rotate_left(first as usize);
        let before = case.play(&["--check"]);
        let damage = |file: &&str| {
            case.shell(&format!("mv '{file}' ../../removed"));
            let is_managed = case.play(&["--check"]) > before;
            if !is_managed {
                case.shell(&format!("mv ../../removed '{file}'"));
            }
            is_managed
        };
        let Some(file) = files.into_iter().find(damage) else { return false };
        let state = |case: &Case| case.shell(&format!("stat -c %a '{file}' && cat '{file}' || true"));
        case.shell("cp -a out ../../damaged");
        case.play(&[]);
        let wanted = state(&case);
        case.shell("rm -r out; mv ../../damaged out");
        case.site.start();
        case.site.settle();
        // A failed host would otherwise wait for its back-off.
        if states.contains("failed") {
            case.site.ok("retry prod");
            case.site.settle();
        }
        assert_eq!(state(&case), wanted, "{file} of {dir:?}");
        true
    });
    println!("{healed} cases had a managed file");
    assert!(healed > 22, "only {healed} cases had a managed file");
}
