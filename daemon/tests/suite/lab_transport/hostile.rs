//! Whatever a host sends, the controller answers with an error. A shell script stands in for the agent.

use moorline_protocol::frame::Kind;
use moorline_transport::{AgentBinary, Agents};

use super::*;

/// `frame KIND LENGTH` prints a header, and `say KIND TEXT` a whole frame.
/// `flood KIND FIELD TEXT` prints a reply in which that field repeats the text.
const PRELUDE: &str = r#"#!/bin/sh
frame() { printf "$(printf '\\%o' $1 $(($2 >> 24)) $(($2 >> 16 & 255)) $(($2 >> 8 & 255)) $(($2 & 255)))"; }
say() { frame $1 ${#2}; printf %s "$2"; }
flood() {
    start='{"status":"Done","diffs":[],"warnings":[],"fields":{"'$2'":"'
    frame $1 $((${#start} + ${#3} * 5000000 + 3)); printf %s "$start"; yes "$3" | head -n 5000000 | tr -d '\n'; printf '"}}'
}
frame 1 0
"#;

fn pool_with_agent(script: &str) -> Arc<Pool> {
    let bytes = format!("{PRELUDE}{script}\ncat >/dev/null\n").into_bytes().leak();
    let agent = AgentBinary { arch: std::env::consts::ARCH, sha1: sha1_hex(bytes).leak(), bytes };
    Pool::new(PoolOptions { agents: Agents(vec![agent]), pinned_keys: None })
}

#[test]
fn huge_endless_and_malformed_replies() {
    let mut rig = Rig::up(1);
    let [reply, want, notice] = [Kind::Reply, Kind::Want, Kind::Notice].map(|kind| kind as u8);
    let cases = [
        ("yes".to_owned(), "121 is not a kind of frame"),
        (format!("frame {reply} 4000000000"), "is over the limit"),
        (format!("say {reply} '{{\"status\": '"), "malformed reply: EOF while parsing"),
        (format!("frame {reply} 9000000; head -c 9000000 /dev/zero | tr '\\0' ,"), "4000000 values"),
        (format!("say {reply} '{{\"fields\":{{\"a\":'$(printf %9000s | tr ' ' [)"), "recursion limit"),
        (format!("flood {reply} 'a as JSON' ,"), "4000000 values"),
        (format!("flood {reply} stdout '\\n'"), "4000000 values"),
        (format!("say {want} /etc/shadow"), "it asked for content that was not offered"),
        (format!("while say {notice} '{{\"watcher\":0,\"number\":0}}'; do :; done"), "came out of turn"),
        (r"printf '\033[2Jgone\r\nfor good' >&2; exit 1".to_owned(), "answered:  [2Jgone; for good"),
    ];
    for (script, complaint) in cases {
        rig.pool = pool_with_agent(&script);
        assert_failed(rig.log_in(&rig.target("")), complaint);
    }
}

#[test]
fn an_endless_download_stops_before_the_disk_is_full() {
    let rig = Rig::up(1);
    // The host's /srv is borrowed as a small disk for the controller.
    rig.on_host("mount -t tmpfs -o size=200m none /srv");
    let init = rig.here(&format!("pgrep -P $(cat hosts/{HOST}/pid)"));
    let outcome = rig.runtime.block_on(async {
        let mut file = tokio::fs::File::create(format!("/proc/{init}/root/srv/fetched")).await.unwrap();
        rig.pool.download(&endpoint(&rig.target("")), None, "/dev/zero", &mut file).await
    });
    assert_failed(outcome, "its disk has less than 256 MiB left");
}
