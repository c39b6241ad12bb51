//! Drift verdicts rest on `Reply::effect`, which no comparison with Ansible can check.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use moorline_protocol::Effect::{Action, Difference};
use moorline_protocol::{Call, Effect, Mode, Reply, Status};
use serde_json::{Value, json};

fn call(directory: &Path, module: &str, args: &Value, mode: Mode) -> Reply {
    let call = Call {
        module: format!("ansible.builtin.{module}"),
        args: args.as_object().cloned().unwrap_or_default(),
        mode,
        diff: true,
        work_dir: Some(directory.display().to_string()),
        ..Call::default()
    };
    moorline_agent::execute(&call, &mut HashMap::new())
}

/// A module, its arguments, and its effect at the first and at the second run.
fn cases() -> Vec<(&'static str, Value, Option<Effect>, Option<Effect>)> {
    let settles = |module, args| (module, args, Some(Difference), None);
    let kept = "preserve";
    vec![
        settles("file", json!({"path": "a/b", "state": "directory", "mode": "0700"})),
        settles("file", json!({"path": "link", "state": "link", "src": "text"})),
        settles("file", json!({"path": "hard", "state": "hard", "src": "text"})),
        settles("file", json!({"path": "text", "state": "absent"})),
        settles("file", json!({"path": ".", "recurse": true, "mode": "u=rwX,go="})),
        settles("file", json!({"path": "text", "modification_time": "202001020304.05"})),
        settles(
            "file",
            json!({"path": "new", "state": "touch", "access_time": kept, "modification_time": kept}),
        ),
        ("file", json!({"path": "new", "state": "touch"}), Some(Difference), Some(Action)),
        ("file", json!({"path": "text", "modification_time": "now"}), Some(Action), Some(Action)),
        settles("copy", json!({"dest": "text", "content": "other"})),
        settles("copy", json!({"dest": "a/", "src": "text", "remote_src": true})),
        settles("lineinfile", json!({"path": "text", "line": "two"})),
        settles("blockinfile", json!({"path": "text", "block": "two"})),
        settles("replace", json!({"path": "text", "regexp": "one", "replace": "two"})),
        ("stat", json!({"path": "text"}), None, None),
        settles("command", json!({"cmd": "touch made", "creates": "ma?e"})),
        settles("shell", json!({"cmd": "rm text", "removes": "text"})),
        ("command", json!({"cmd": "true"}), Some(Action), Some(Action)),
    ]
}

#[test]
fn a_preview_foretells_the_effect_of_each_run() {
    for (module, args, first, second) in cases() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("text"), "one\n").unwrap();
        for (mode, effect) in
            [(Mode::Check, first), (Mode::Apply, first), (Mode::Check, second), (Mode::Apply, second)]
        {
            let reply = call(directory.path(), module, &args, mode);
            assert_ne!(reply.status, Status::Failed, "{module} {args}: {reply:?}");
            assert_eq!(reply.effect, effect, "{module} {args} in {mode:?}");
        }
    }
}

#[test]
fn the_root_directory_is_never_removed() {
    for path in ["/", "//", "/etc/.."] {
        let reply = call(Path::new("/"), "file", &json!({"path": path, "state": "absent"}), Mode::Check);
        assert_eq!(reply.fields["msg"], "refusing to remove /");
    }
}
