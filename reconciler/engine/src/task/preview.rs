//! What a preview makes of a task's answer.

use moorline_project::playbook::{Context, Keyword};
use moorline_protocol::Effect;
use moorline_template::Value;

use crate::{BlindSpot, Commands, Finding, Status, one_or_many};

/// What a preview has seen on a host so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hindsight {
    pub is_down: bool,
    /// A real run would have changed something by now.
    pub has_difference: bool,
    pub has_failure: bool,
    /// It has passed over something that may set variables or bring handlers.
    pub is_blind: bool,
    pub has_blind_groups: bool,
}

/// Where an answer came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    /// No host was needed.
    Controller,
    Host,
    /// The task has `check_mode: true`, so a real run changes nothing either.
    Pretence,
    /// Nothing can say what it would do, short of running it.
    NotRun,
    Remembered,
    Offline,
    UnknownValue,
}

impl Basis {
    pub fn has_result(self) -> bool {
        !matches!(self, Self::NotRun | Self::Offline | Self::UnknownValue)
    }
}

/// What a task's `changed_when` says before it has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Declared {
    Nothing,
    Always,
    Never,
    Depends,
}

impl Declared {
    pub fn of(context: &Context) -> Self {
        let literal = |condition: &Value| condition.to_string().trim().to_lowercase().parse::<bool>().ok();
        let literals: Vec<_> =
            context.values(Keyword::ChangedWhen).flat_map(one_or_many).map(literal).collect();
        match literals.as_slice() {
            [] => Self::Nothing,
            _ if literals.contains(&Some(false)) => Self::Never,
            _ if literals.contains(&None) => Self::Depends,
            _ => Self::Always,
        }
    }

    /// Whether a preview runs a command. `opts_out` is `check_mode: false`.
    pub fn allows(self, commands: Commands, opts_out: bool) -> bool {
        match (self, commands) {
            (Self::Nothing | Self::Always, _) | (_, Commands::None) => false,
            (Self::Never, Commands::Probes) => true,
            (Self::Never | Self::Depends, _) => opts_out,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Evidence {
    pub basis: Basis,
    pub status: Status,
    pub effect: Option<Effect>,
    pub changed: bool,
    pub declared: Declared,
    /// Whether its condition is known to hold.
    pub is_certain: bool,
    /// Whether a failure would be ignored or rescued.
    pub is_forgivable: bool,
    pub follows_difference: bool,
}

pub(super) fn finding(evidence: Evidence) -> Finding {
    let Evidence { basis, status, effect, changed, declared, is_certain, .. } = evidence;
    let is_action =
        declared == Declared::Always || (declared == Declared::Nothing && effect >= Some(Effect::Action));
    let found = match (basis, status) {
        (Basis::Offline, _) => Finding::Unverified(BlindSpot::Offline),
        (Basis::UnknownValue, _) => Finding::Unverified(BlindSpot::UnknownValue),
        (Basis::Remembered, _) => Finding::Unverified(BlindSpot::RememberedProbe),
        (Basis::NotRun, _) if is_action => Finding::Action,
        (Basis::NotRun, _) => Finding::Unverified(BlindSpot::NotRun),
        (_, Status::Failed | Status::Unreachable) if evidence.follows_difference => {
            Finding::Unverified(BlindSpot::EarlierChange)
        }
        (_, Status::Failed | Status::Unreachable) if evidence.is_forgivable => Finding::Inert,
        (_, Status::Failed | Status::Unreachable) => Finding::Fails,
        (Basis::Pretence, _) | (_, Status::Skipped) => Finding::Inert,
        // `changed_when: false` hides a difference from the recap, and leaves it on the host.
        (Basis::Host, _) if effect == Some(Effect::Difference) => Finding::Differs,
        _ if declared == Declared::Always => Finding::Action,
        (Basis::Host, _) if matches!(effect, Some(Effect::Action | Effect::Unreported)) => Finding::Action,
        (Basis::Host, _) if effect == Some(Effect::Housekeeping) => Finding::Inert,
        _ if changed && declared == Declared::Depends => Finding::Differs,
        (Basis::Host, _) => Finding::InSync,
        (Basis::Controller, _) => Finding::Inert,
    };
    match found {
        Finding::Differs | Finding::Fails if !is_certain => Finding::Unverified(BlindSpot::UnknownValue),
        found => found,
    }
}

#[cfg(test)]
mod tests {
    use BlindSpot::*;
    use Finding::*;

    use super::*;

    #[test]
    fn findings() {
        let plain = Evidence {
            basis: Basis::Host,
            status: Status::Ok,
            effect: None,
            changed: false,
            declared: Declared::Nothing,
            is_certain: true,
            is_forgivable: false,
            follows_difference: false,
        };
        let differing = Evidence { effect: Some(Effect::Difference), changed: true, ..plain };
        let command = Evidence { basis: Basis::NotRun, effect: Some(Effect::Action), ..plain };
        let failing = Evidence { status: Status::Failed, ..plain };
        let cases = [
            (plain, InSync),
            (Evidence { is_certain: false, ..plain }, InSync),
            (Evidence { declared: Declared::Always, changed: true, ..plain }, Action),
            (Evidence { declared: Declared::Depends, changed: true, ..plain }, Differs),
            (Evidence { effect: Some(Effect::Housekeeping), changed: true, ..plain }, Inert),
            (Evidence { basis: Basis::Controller, changed: true, ..plain }, Inert),
            (differing, Differs),
            (Evidence { declared: Declared::Never, changed: false, ..differing }, Differs),
            (Evidence { is_certain: false, ..differing }, Unverified(UnknownValue)),
            (Evidence { basis: Basis::Pretence, ..differing }, Inert),
            (command, Action),
            (Evidence { declared: Declared::Never, ..command }, Unverified(NotRun)),
            (failing, Fails),
            (Evidence { is_forgivable: true, ..failing }, Inert),
            (
                Evidence { follows_difference: true, is_forgivable: true, ..failing },
                Unverified(EarlierChange),
            ),
        ];
        for (evidence, expected) in cases {
            assert_eq!(finding(evidence), expected, "{evidence:?}");
        }
    }

    #[test]
    fn a_command_runs_only_if_it_is_declared_safe() {
        let cases = [
            (Declared::Never, Commands::Declared, true, true),
            (Declared::Depends, Commands::Declared, true, true),
            (Declared::Never, Commands::Declared, false, false),
            (Declared::Nothing, Commands::Probes, true, false),
            (Declared::Always, Commands::Probes, true, false),
            (Declared::Never, Commands::Probes, false, true),
            (Declared::Depends, Commands::Probes, false, false),
            (Declared::Never, Commands::None, true, false),
        ];
        for (declared, commands, opts_out, expected) in cases {
            assert_eq!(declared.allows(commands, opts_out), expected, "{declared:?} {commands:?} {opts_out}");
        }
    }
}
