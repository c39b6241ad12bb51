//! Users and groups: from the account files, and from `getent` for those that are not there.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Host;
use crate::{Failure, Program, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub comment: String,
    pub home: String,
    pub shell: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

impl User {
    /// Reads a line of `/etc/passwd`.
    pub fn parse(line: &str) -> Option<Self> {
        let [name, _, uid, gid, comment, home, shell] = line.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let [name, comment, home, shell] = [name, comment, home, shell].map(str::to_owned);
        Some(Self { name, uid: uid.parse().ok()?, gid: gid.parse().ok()?, comment, home, shell })
    }
}

impl Group {
    /// Reads a line of `/etc/group`.
    pub fn parse(line: &str) -> Option<Self> {
        let [name, _, gid, members] = line.split(':').collect::<Vec<_>>()[..] else { return None };
        let members = members.split(',').filter(|member| !member.is_empty()).map(str::to_owned).collect();
        Some(Self { name: name.to_owned(), gid: gid.parse().ok()?, members })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Question {
    database: &'static str,
    column: usize,
    key: String,
}

const NAME: usize = 0;
const ID: usize = 2;

/// The line that answered each question, so that a tree's files cost one look-up per owner.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<Question, Option<String>>>);

impl Cache {
    fn lock(&self) -> MutexGuard<'_, HashMap<Question, Option<String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host {
    pub fn user(&self, name: &str) -> Result<Option<User>> {
        Ok(self.account("passwd", NAME, name)?.as_deref().and_then(User::parse))
    }

    pub fn user_by_id(&self, uid: u32) -> Result<Option<User>> {
        Ok(self.account("passwd", ID, &uid.to_string())?.as_deref().and_then(User::parse))
    }

    pub fn group(&self, name: &str) -> Result<Option<Group>> {
        Ok(self.account("group", NAME, name)?.as_deref().and_then(Group::parse))
    }

    pub fn group_by_id(&self, gid: u32) -> Result<Option<Group>> {
        Ok(self.account("group", ID, &gid.to_string())?.as_deref().and_then(Group::parse))
    }

    /// The user's name, or the number if it has none.
    pub fn user_label(&self, uid: u32) -> String {
        self.user_by_id(uid).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
    }

    /// The group's name, or the number if it has none.
    pub fn group_label(&self, gid: u32) -> String {
        self.group_by_id(gid).ok().flatten().map_or_else(|| gid.to_string(), |group| group.name)
    }

    /// The line for `name` in one of the account files, leaving directory services out.
    pub fn local_entry(&self, file: &str, name: &str) -> Result<Option<String>> {
        self.line_with(file, NAME, name)
    }

    /// Ansible's modules also know BusyBox's tools, which is all that Alpine has by default.
    pub fn need_shadow_tools(&self) -> Result<()> {
        self.find_program("usermod")
            .map(drop)
            .ok_or_else(|| Failure::beyond_native("this host has no usermod"))
    }

    pub(crate) fn forget_accounts(&self) {
        self.accounts.lock().clear();
    }

    fn account(&self, database: &'static str, column: usize, key: &str) -> Result<Option<String>> {
        let question = Question { database, column, key: key.to_owned() };
        if let Some(answer) = self.accounts.lock().get(&question) {
            return Ok(answer.clone());
        }
        let answer = match self.line_with(&format!("/etc/{database}"), column, key)? {
            None => self.getent(&question)?,
            line => line,
        };
        self.accounts.lock().insert(question, answer.clone());
        Ok(answer)
    }

    fn line_with(&self, file: &str, column: usize, key: &str) -> Result<Option<String>> {
        let text = self.read_text(file)?.unwrap_or_default();
        Ok(text.lines().find(|line| line.split(':').nth(column) == Some(key)).map(str::to_owned))
    }

    fn getent(&self, Question { database, column, key }: &Question) -> Result<Option<String>> {
        // It would take a name of digits for an id.
        let askable = *column == ID || !key.bytes().all(|byte| byte.is_ascii_digit());
        let Some(getent) = self.find_program("getent").filter(|_| askable && !key.starts_with('-')) else {
            return Ok(None);
        };
        let output = self.query(Program::new(getent).arg(database).arg(key).unchecked())?;
        Ok(output.stdout.lines().next().filter(|_| output.succeeded()).map(str::to_owned))
    }
}
