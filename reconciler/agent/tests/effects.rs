//! What no comparison with Ansible can check: `Reply::effect`, on which drift verdicts rest, and some guards.

#![allow(clippy::unwrap_used)]

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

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

/// Names, and the targets of those that are symbolic links. The builder itself would refuse some of them.
fn tar_of(members: &[(&str, Option<&str>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, target) in members {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_mode(0o644);
        header.set_size(0);
        if let Some(target) = target {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
        }
        header.set_cksum();
        archive.append(&header, std::io::empty()).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn an_archive_that_leads_out_of_its_destination_writes_nothing() {
    let cases = [
        (tar_of(&[("fine", None), ("../out", None)]), "leads out of the destination"),
        (tar_of(&[("up", Some("..")), ("up/out", None)]), "behind one of its own symbolic links"),
        (tar_of(&[("./up", Some("..")), ("up//out", None)]), "behind one of its own symbolic links"),
    ];
    for (archive, reason) in cases {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("a.tar"), archive).unwrap();
        fs::create_dir(directory.path().join("dest")).unwrap();
        let args = json!({"src": "a.tar", "dest": "dest", "remote_src": true});
        let reply = call(directory.path(), "unarchive", &args, Mode::Apply);
        assert!(reply.fields["msg"].as_str().unwrap().contains(reason), "{reply:?}");
        assert_eq!(walkdir::WalkDir::new(directory.path()).min_depth(1).into_iter().count(), 2);
    }
}

#[test]
fn a_file_that_is_sent_to_the_disk_while_it_is_written_arrives_whole() {
    let directory = tempfile::tempdir().unwrap();
    let content = (0..251).collect::<Vec<u8>>().repeat(150_000);
    fs::write(directory.path().join("large"), &content).unwrap();
    let mut archive = tar::Builder::new(fs::File::create(directory.path().join("a.tar")).unwrap());
    archive.append_path_with_name(directory.path().join("large"), "unpacked").unwrap();
    archive.finish().unwrap();
    let url = format!("file://{}/large", directory.path().display());
    for (module, args, made) in [
        ("copy", json!({"src": "large", "dest": "copied", "remote_src": true}), "copied"),
        ("unarchive", json!({"src": "a.tar", "dest": ".", "remote_src": true}), "unpacked"),
        ("get_url", json!({"url": url, "dest": "./got"}), "got"),
    ] {
        let reply = call(directory.path(), module, &args, Mode::Apply);
        assert_ne!(reply.status, Status::Failed, "{module}: {reply:?}");
        assert!(fs::read(directory.path().join(made)).unwrap() == content, "{module}");
    }
}

#[test]
fn a_job_that_left_no_result_has_failed() {
    let directory = tempfile::tempdir().unwrap();
    let record = fs::File::create(directory.path().join("j1")).unwrap();
    let ask = Call {
        module: "ansible.builtin.async_status".into(),
        args: json!({"jid": "j1"}).as_object().cloned().unwrap(),
        environment: [("ANSIBLE_ASYNC_DIR".into(), directory.path().display().to_string())].into(),
        ..Call::default()
    };
    let outcome = || {
        let reply = moorline_agent::execute(&ask, &mut HashMap::new());
        (reply.status, reply.fields["finished"].clone())
    };
    record.lock().unwrap();
    assert_eq!(outcome(), (Status::Done, json!(false)));
    record.unlock().unwrap();
    assert_eq!(outcome(), (Status::Failed, json!(true)));
}

#[test]
fn a_hard_link_in_an_archive_replaces_a_file_only_once_it_is_made() {
    let directory = tempfile::tempdir().unwrap();
    let sh = |script: &str| {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&directory).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    sh("echo new >a; ln a b; echo >c; tar -cf all.tar a b c; mkdir dest; echo old >dest/b");
    let extract = |more: (&str, &str)| {
        let args = json!({"src": "all.tar", "dest": "dest", "remote_src": true, more.0: more.1});
        (call(directory.path(), "unarchive", &args, Mode::Apply).status, sh("ls -A dest; cat dest/b"))
    };
    assert_eq!(extract(("exclude", "a")), (Status::Failed, "b\nold\n".into()));
    assert_eq!(extract(("exclude", "c")), (Status::Done, "a\nb\nnew\n".into()));
    // Now the link is there already.
    assert_eq!(extract(("exclude", "a")), (Status::Done, "a\nb\nc\nnew\n".into()));
}
