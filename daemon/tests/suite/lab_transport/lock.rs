//! Two runs never change one host at once.

use futures::future::{join, join_all};
use moorline_transport::LockOptions;
use tokio::sync::mpsc::unbounded_channel;

use super::*;

fn run_named(pool: &Pool, purpose: &str, patience: Duration) -> Arc<Pool> {
    pool.locking(LockOptions { purpose: purpose.to_owned(), patience, on_wait: Box::new(|_| {}) })
}

fn hasty(pool: &Pool) -> Arc<Pool> {
    run_named(pool, "the hasty run", Duration::ZERO)
}

fn patient(pool: &Pool) -> Arc<Pool> {
    run_named(pool, "the patient run", Duration::from_secs(100))
}

#[test]
fn a_held_host_is_refused_to_other_runs_and_names_its_holder() {
    let rig = Rig::up(1);
    let (target, elsewhere) = (rig.target(""), new_pool());
    let (root, nobody) = (root(), via("sudo", "nobody", None));
    rig.runtime.block_on(async {
        let holder = patient(&rig.pool);
        for user in [None, Some(&nobody), Some(&root)] {
            shell(&holder, &target, user, "true").await.unwrap();
        }
        let named = format!("{ADDRESS} is locked by the patient run (root@");
        for (pool, user) in [(&rig.pool, Some(&root)), (&elsewhere, Some(&root)), (&elsewhere, None)] {
            assert_failed(shell(&hasty(pool), &target, user, "touch /tmp/intruded").await, &named);
        }
        let mut look = job("ping", json!({}));
        look.call.mode = Mode::Check;
        hasty(&elsewhere).run(&endpoint(&target), Some(&root), vec![look]).await.unwrap();

        drop(holder);
        shell(&patient(&elsewhere), &target, Some(&root), "test ! -e /tmp/intruded").await.unwrap();
    });
}

#[test]
fn a_run_waits_says_so_and_goes_on_when_the_holder_s_connection_ends() {
    let rig = Rig::up(1);
    let (target, (tell, mut told)) = (rig.target(""), unbounded_channel());
    let on_wait = Box::new(move |held: &_| tell.send(Clone::clone(held)).unwrap());
    let options = LockOptions { purpose: "second".to_owned(), patience: Duration::from_secs(100), on_wait };
    let (holder, waiter) = (patient(&rig.pool), new_pool().locking(options));
    rig.runtime.block_on(async {
        shell(&holder, &target, None, "true").await.unwrap();
        let end_holder = async {
            assert_eq!([told.recv().await.unwrap()], waiter.waiting_for()[..]);
            holder.close().await;
        };
        join(shell(&waiter, &target, None, "true"), end_holder).await.0.unwrap();
    });
    assert_eq!(waiter.waiting_for(), []);
}

#[test]
fn runs_that_each_hold_a_host_that_the_other_wants_both_finish() {
    let rig = Rig::up(2);
    let targets = [rig.target(""), SshTarget { host: SECOND_ADDRESS.to_owned(), ..rig.target("") }];
    let (older, younger) = (patient(&rig.pool), patient(&new_pool()));
    let steps = async |run: Arc<Pool>, name: &str| {
        for _ in 0..3 {
            let script = format!("echo {name} >>/tmp/log");
            for outcome in join_all(targets.iter().map(|it| shell(&run, it, None, &script))).await {
                outcome.unwrap();
            }
        }
    };
    rig.runtime.block_on(async {
        shell(&older, &targets[0], None, "true").await.unwrap();
        shell(&younger, &targets[1], None, "true").await.unwrap();
        join(steps(older, "old"), steps(younger, "young")).await;
    });
    assert_eq!(rig.on_host("echo $(cat /tmp/log)"), "old old old young young young");
    assert_eq!(rig.lab.on("h002", "echo $(cat /tmp/log)"), "young old old old young young\n");
}

#[test]
fn the_lock_outlasts_a_pause_but_not_a_silently_dropped_connection() {
    let rig = Rig::up(1);
    let (target, holder) = (rig.target(IMPATIENT), patient(&rig.pool));
    let run = |pool: &Pool| rig.runtime.block_on(shell(pool, &target, None, "true"));
    run(&holder).unwrap();
    std::thread::sleep(Duration::from_secs(7));
    assert_failed(run(&hasty(&new_pool())), "is locked by");

    rig.partition();
    rig.wait_on_host("! grep -q moorline-lock /proc/net/unix");
    rig.mend();
    run(&hasty(&new_pool())).unwrap();
}

#[test]
fn an_unrelated_account_can_t_hold_up_root() {
    let rig = Rig::up(1);
    rig.on_host("useradd -m guest && cp -r ~deploy/.ssh ~guest/ && chown -R guest: ~guest");
    let guest = SshTarget { user: Some("guest".to_owned()), ..rig.target("") };
    rig.runtime.block_on(async {
        let holder = patient(&rig.pool);
        shell(&holder, &guest, None, "true").await.unwrap();
        shell(&hasty(&rig.pool), &rig.target(""), Some(&root()), "true").await.unwrap();
    });
}

#[test]
fn an_old_login_is_renewed_unless_a_run_holds_the_host() {
    let rig = Rig::up(1);
    let target = rig.target("");
    rig.runtime.block_on(async {
        let login = async |pool: &Pool| shell(pool, &target, None, "echo $SSH_CONNECTION").await.unwrap();
        let holder = patient(&rig.pool);
        let first = login(&holder).await;
        rig.pool.expire(ADDRESS, Duration::ZERO);
        assert_eq!(login(&holder).await, first);
        drop(holder);
        rig.pool.expire(ADDRESS, Duration::MAX);
        rig.pool.uncleared().expire(ADDRESS, Duration::ZERO);
        assert_eq!(login(&rig.pool).await, first);
        rig.pool.expire(ADDRESS, Duration::ZERO);
        assert_ne!(login(&rig.pool).await, first);
    });
}
