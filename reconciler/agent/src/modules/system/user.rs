//! `user`: an account. The account files are read here, and changed by the shadow tools.

use std::collections::BTreeSet;

use moorline_protocol::Effect;
use serde::Deserialize;

use super::user_home::{self, KeyOptions};
use crate::args::yes;
use crate::files::edit::Presence;
use crate::files::{self, Attributes};
use crate::host::{Group, User as Account};
use crate::{Change, Depth, Host, HostPath, Listing, Module, Plan, Program, Result, Watched, fail, register};

register!(Listing::of::<User>("ansible.builtin.user", &[]));

const CONCEALED: &str = "NOT_LOGGING_PASSWORD";

#[derive(Deserialize)]
pub struct User {
    #[serde(alias = "user")]
    name: String,
    #[serde(default)]
    state: Presence,
    uid: Option<u32>,
    uid_min: Option<u32>,
    uid_max: Option<u32>,
    #[serde(default)]
    non_unique: bool,
    group: Option<String>,
    groups: Option<Vec<String>>,
    #[serde(default)]
    append: bool,
    comment: Option<String>,
    home: Option<HostPath>,
    shell: Option<HostPath>,
    #[serde(default = "yes", alias = "createhome")]
    create_home: bool,
    #[serde(default)]
    move_home: bool,
    skeleton: Option<String>,
    umask: Option<String>,
    #[serde(default)]
    system: bool,
    #[serde(default)]
    local: bool,
    #[serde(default)]
    force: bool,
    #[serde(default)]
    remove: bool,
    seuser: Option<String>,
    password: Option<String>,
    #[serde(default)]
    update_password: UpdatePassword,
    password_lock: Option<bool>,
    expires: Option<f64>,
    password_expire_min: Option<i64>,
    password_expire_max: Option<i64>,
    password_expire_warn: Option<i64>,
    password_expire_account_disable: Option<i64>,
    #[serde(rename = "..key")]
    key: KeyOptions,
    #[serde(rename = "..elsewhere")]
    _elsewhere: OtherSystems,
}

/// Documented as doing nothing on Linux.
#[derive(Deserialize)]
struct OtherSystems {
    #[serde(rename = "hidden")]
    _hidden: Option<bool>,
    #[serde(rename = "login_class")]
    _login_class: Option<String>,
    #[serde(rename = "profile")]
    _profile: Option<String>,
    #[serde(rename = "authorization")]
    _authorization: Option<String>,
    #[serde(rename = "role")]
    _role: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum UpdatePassword {
    #[default]
    Always,
    OnCreate,
}

impl Module for User {
    fn plan(self, host: &Host) -> Result<Plan> {
        let mut plan = Plan::new().with("name", &*self.name).with("state", self.state.word());
        self.vet(&mut plan)?;
        let found = self.observe(host)?;
        match (self.state, &found) {
            (Presence::Absent, None) => return Ok(plan),
            (Presence::Absent, Some(_)) => {
                host.need_shadow_tools()?;
                let delete = Program::new("userdel").flag("-f", self.force).flag("-r", self.remove);
                plan.push(self.run(delete).property("state", "present", "absent"));
                return Ok(plan.with("force", self.force).with("remove", self.remove));
            }
            (Presence::Present, None) => self.create(host, &mut plan)?,
            (Presence::Present, Some(account)) => self.modify(host, account, &mut plan)?,
        }
        if self.password.is_some() {
            plan.set("password", CONCEALED);
        }
        if let Some(account) = &found {
            self.describe(host, account, &mut plan)?;
        }
        if let Some(account) = found.filter(|_| plan.changes.is_empty()) {
            return self.key.ensure(host, &account, self.force, plan);
        }
        host.need_shadow_tools()?;
        Ok(plan.then(move |host, _| {
            let Some(account) = self.observe(host)? else { fail!("the user `{}` was not made", self.name) };
            let mut plan = Plan::new();
            self.describe(host, &account, &mut plan)?;
            self.key.ensure(host, &account, self.force, plan)
        }))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of(["/etc/passwd", "/etc/shadow", "/etc/group"])
    }
}

impl User {
    fn vet(&self, plan: &mut Plan) -> Result<()> {
        if self.name.is_empty() || self.name.contains([':', '\n']) {
            fail!("{:?} can't be a user's name", self.name);
        }
        if self.append && self.groups.is_none() {
            fail!("`append` needs `groups`");
        }
        match self.password.as_deref().map(|hash| hash.trim_start_matches('!')) {
            Some(hash) if hash.contains([':', '\n']) => {
                fail!("`password` must be a hash, with no colon or line break")
            }
            Some(hash) if !(hash.is_empty() || hash.starts_with(['$', '*']) || hash.len() == 13) => {
                plan.warn("`password` does not look like a hash; make one with the password_hash filter");
            }
            _ => {}
        }
        Ok(())
    }

    fn observe(&self, host: &Host) -> Result<Option<Account>> {
        if self.local {
            return Ok(host.local_entry("/etc/passwd", &self.name)?.as_deref().and_then(Account::parse));
        }
        host.user(&self.name)
    }

    fn run(&self, program: Program) -> Change {
        Change::run(program.args(["--", &self.name]))
    }

    fn create(&self, host: &Host, plan: &mut Plan) -> Result<()> {
        self.primary_group(host, plan)?;
        let groups = self.other_groups(host, plan)?.filter(|groups| !groups.is_empty());
        if let Some(home) = self.home.as_ref().filter(|_| self.create_home) {
            plan.make_directories(host, files::parent(home), &Attributes::default())?;
        }
        let add = Program::new("useradd")
            .option("-u", self.uid)
            .flag("-o", self.non_unique && self.uid.is_some())
            .option("-g", self.group.as_ref())
            .flag("-N", self.group.is_none() && host.group(&self.name)?.is_some())
            .option("-G", groups.map(|groups| commas(groups.iter().map(|group| &group.name))))
            .option("-c", self.comment.as_ref())
            .option("-d", self.home.as_ref())
            .option("-s", self.shell.as_ref())
            .option("-Z", self.seuser.as_ref().filter(|_| files::selinux::enabled()))
            .arg(if self.create_home { "-m" } else { "-M" })
            .option("-k", self.skeleton.as_ref().filter(|_| self.create_home))
            .option("-K", self.umask.as_ref().map(|umask| format!("UMASK={umask}")))
            .option("-K", self.uid_min.map(|uid| format!("UID_MIN={uid}")))
            .option("-K", self.uid_max.map(|uid| format!("UID_MAX={uid}")))
            .flag("-r", self.system);
        plan.push(self.run(add).property("state", "absent", "present"));
        plan.changes.extend(self.password.as_deref().map(|hash| self.set_password(hash)));
        plan.changes.extend(self.ageing(None));
        plan.set("system", self.system);
        plan.set("create_home", self.create_home);
        Ok(())
    }

    fn modify(&self, host: &Host, account: &Account, plan: &mut Plan) -> Result<()> {
        let gid = self.primary_group(host, plan)?.map(|group| group.gid);
        let groups = self.other_groups(host, plan)?;
        let (old_groups, new_groups) = match groups {
            Some(wanted) => self.memberships(host, &wanted).map(|(old, new)| (old, Some(new)))?,
            None => (String::new(), None),
        };
        let home = self.home.as_ref().map(ToString::to_string);
        let settings = [
            ("uid", "-u", account.uid.to_string(), self.uid.map(|uid| uid.to_string())),
            ("gid", "-g", account.gid.to_string(), gid.map(|gid| gid.to_string())),
            ("groups", "-G", old_groups, new_groups),
            ("comment", "-c", account.comment.clone(), self.comment.clone()),
            ("home", "-d", account.home.clone(), home.clone()),
            ("shell", "-s", account.shell.clone(), self.shell.as_ref().map(ToString::to_string)),
        ];
        let differs = |option| {
            settings.iter().any(|it| it.1 == option && it.3.as_ref().is_some_and(|new| *new != it.2))
        };
        let moves = self.move_home && differs("-d");
        let usermod = Program::new("usermod").flag("-o", self.non_unique && differs("-u")).flag("-m", moves);
        plan.changes.extend(self.adjust(usermod, settings));
        if self.reads_shadow() {
            let entry = host.local_entry("/etc/shadow", &self.name)?.unwrap_or_default();
            let shadow: Vec<_> = entry.split(':').collect();
            plan.changes.extend(self.password_change(shadow.get(1).unwrap_or(&"")));
            plan.changes.extend(self.ageing(Some(&shadow)));
        }
        let home = home.unwrap_or_else(|| account.home.clone());
        let arrives = moves && host.stat(&account.home)?.is_some();
        if self.create_home && !arrives && !home.is_empty() && host.lstat(&home)?.is_none() {
            let owner = (self.uid.unwrap_or(account.uid), gid.unwrap_or(account.gid));
            user_home::make(
                host,
                home.as_ref(),
                owner,
                self.skeleton.as_deref(),
                self.umask.as_deref(),
                plan,
            )?;
        }
        plan.set("append", self.append);
        plan.set("move_home", self.move_home);
        Ok(())
    }

    /// One run of `program` with the option of each setting that differs.
    fn adjust<const N: usize>(
        &self,
        program: Program,
        settings: [(&str, &str, String, Option<String>); N],
    ) -> Option<Change> {
        let differing = |(name, option, old, new): (_, _, String, Option<String>)| {
            Some((name, option, new.filter(|new| *new != old)?, old))
        };
        let settings: Vec<_> = settings.into_iter().filter_map(differing).collect();
        let program =
            settings.iter().fold(program, |program, (_, option, new, _)| program.arg(option).arg(new));
        let change = (!settings.is_empty()).then(|| self.run(program))?;
        Some(settings.into_iter().fold(change, |change, (name, _, new, old)| change.property(name, old, new)))
    }

    fn primary_group(&self, host: &Host, plan: &mut Plan) -> Result<Option<Group>> {
        self.group.as_deref().map_or(Ok(None), |name| find_group(host, name, plan))
    }

    fn other_groups(&self, host: &Host, plan: &mut Plan) -> Result<Option<Vec<Group>>> {
        let Some(groups) = &self.groups else { return Ok(None) };
        let names = groups.iter().flat_map(|it| it.split(',')).map(str::trim).filter(|name| !name.is_empty());
        names.filter_map(|name| find_group(host, name, plan).transpose()).collect::<Result<_>>().map(Some)
    }

    fn listed_in(&self, host: &Host) -> Result<Vec<Group>> {
        let file = host.read_text("/etc/group")?.unwrap_or_default();
        let mentions = file.lines().filter(|line| line.contains(&self.name)).filter_map(Group::parse);
        Ok(mentions.filter(|group| group.members.contains(&self.name)).collect())
    }

    /// The groups that the user is in and should be in. Those of a directory service are left alone.
    fn memberships(&self, host: &Host, wanted: &[Group]) -> Result<(String, String)> {
        let old: BTreeSet<_> = self.listed_in(host)?.into_iter().map(|group| group.name).collect();
        let granted_elsewhere =
            |group: &&Group| group.members.contains(&self.name) && !old.contains(&group.name);
        let wanted = wanted.iter().filter(|group| !granted_elsewhere(group)).map(|group| &group.name);
        let new: BTreeSet<_> = wanted.chain(old.iter().filter(|_| self.append)).collect();
        Ok((commas(&old), commas(new)))
    }

    fn reads_shadow(&self) -> bool {
        let sets_password = self.password.is_some() && self.update_password == UpdatePassword::Always;
        sets_password || self.password_lock.is_some() || self.ageing(None).is_some()
    }

    fn password_change(&self, stored: &str) -> Option<Change> {
        let (locked, bare) = (stored.starts_with('!'), stored.trim_start_matches('!'));
        let wanted = self.password.as_deref().filter(|_| self.update_password == UpdatePassword::Always);
        if let Some(hash) = wanted.filter(|hash| hash.trim_start_matches('!') != bare) {
            return Some(self.set_password(hash));
        }
        let lock = self.password_lock.filter(|lock| *lock != locked)?;
        let change = self.run(Program::new("usermod").arg(if lock { "-L" } else { "-U" }));
        // usermod won't unlock an account that has no password, so that is tried at every run.
        let effect = if !lock && bare.is_empty() { Effect::Action } else { Effect::Difference };
        Some(change.property("password_lock", locked, lock).effect(effect))
    }

    /// The hash goes to stdin, as any user can read a command line.
    fn set_password(&self, hash: &str) -> Change {
        let lock = if self.password_lock == Some(true) { "!" } else { "" };
        let program = Program::new("chpasswd").arg("-e").input(format!("{}:{lock}{hash}\n", self.name));
        Change::run(program).property("password", "(old)", "(new)")
    }

    /// `shadow` is the user's entry there, if it has one yet.
    fn ageing(&self, shadow: Option<&[&str]>) -> Option<Change> {
        let expiry_day = self.expires.map(|seconds| (seconds / 86_400.0).floor() as i64);
        let setting = |name, option, column: usize, days: Option<i64>| {
            let old =
                shadow.map_or("", |it| it.get(column).copied().filter(|it| !it.is_empty()).unwrap_or("-1"));
            (name, option, old.to_owned(), days.map(|days| days.max(-1).to_string()))
        };
        let settings = [
            setting("password_expire_min", "-m", 3, self.password_expire_min),
            setting("password_expire_max", "-M", 4, self.password_expire_max),
            setting("password_expire_warn", "-W", 5, self.password_expire_warn),
            setting("password_expire_account_disable", "-I", 6, self.password_expire_account_disable),
            setting("expires", "-E", 7, expiry_day),
        ];
        self.adjust(Program::new("chage"), settings)
    }

    fn describe(&self, host: &Host, account: &Account, plan: &mut Plan) -> Result<()> {
        plan.set("uid", account.uid);
        plan.set("group", account.gid);
        plan.set("comment", &*account.comment);
        plan.set("home", &*account.home);
        plan.set("shell", &*account.shell);
        let others = self.listed_in(host)?.into_iter().filter(|group| group.gid != account.gid);
        plan.set("groups", commas(&others.map(|group| group.name).collect::<Vec<_>>()));
        Ok(())
    }
}

/// By name or number. An earlier task may yet make a group that is missing.
fn find_group(host: &Host, name: &str, plan: &mut Plan) -> Result<Option<Group>> {
    let found = name.parse().map_or_else(|_| host.group(name), |gid| host.group_by_id(gid))?;
    if found.is_none() {
        plan.push(Change::blocked(format!("Group {name} does not exist")));
    }
    Ok(found)
}

fn commas<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(String::as_str).collect::<Vec<_>>().join(",")
}
