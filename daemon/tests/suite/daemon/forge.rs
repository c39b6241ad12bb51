//! A repository on a real Gitea, over SSH, HTTP and HTTPS.

use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Server, Site, assert_contains, free_address, installed, succeed, wait_until};

struct Forge {
    _server: Server,
    web: String,
    ssh: String,
    token: String,
}

impl Forge {
    /// It has the private repository `ops/infra`, which the site's own pushes to.
    fn start(site: &Site, scheme: &str) -> Self {
        let (address, ssh) = (free_address(), free_address());
        let port = |address: &str| address.rsplit(':').next().unwrap().to_owned();
        let (dir, web) = (site.path("gitea").display().to_string(), format!("{scheme}://{address}"));
        let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=forge -addext subjectAltName=IP:127.0.0.1";
        succeed(site.command("openssl").args(certificate.split(' ')));
        let settings = [
            format!("WORK_PATH={dir}\nI_AM_BEING_UNSAFE_RUNNING_AS_ROOT=true\n[database]\nDB_TYPE=sqlite3"),
            format!("[server]\nPROTOCOL={scheme}\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={}\nROOT_URL={web}", port(&address)),
            format!("CERT_FILE={dir}/../tls.crt\nKEY_FILE={dir}/../tls.key\nOFFLINE_MODE=true"),
            format!("START_SSH_SERVER=true\nBUILTIN_SSH_SERVER_USER=git\nSSH_LISTEN_HOST=127.0.0.1\nSSH_PORT={}", port(&ssh)),
            "[security]\nINSTALL_LOCK=true\n[webhook]\nALLOWED_HOST_LIST=loopback\n[cron.update_checker]\nENABLED=false\n".into(),
        ];
        site.write("gitea/app.ini", &settings.join("\n"));
        let (program, config) = (installed("gitea"), format!("--config={dir}/app.ini"));
        let gitea = |words: &str| succeed(site.command(&program).arg(&config).args(words.split(' ')));
        gitea("migrate");
        gitea(
            "admin user create --username ops --password long-enough --email ops@localhost.invalid --must-change-password=false",
        );
        let token = gitea("admin user generate-access-token --username ops --scopes all --raw")
            .trim()
            .lines()
            .last()
            .unwrap()
            .to_owned();
        let forge = Self { _server: site.serve(&program, &[&config, "web"]), web, ssh, token };
        wait_until("Gitea listens", || {
            TcpStream::connect(&address).is_ok() && TcpStream::connect(&forge.ssh).is_ok()
        });
        forge.post(site, "user/repos", json!({"name": "infra", "private": true}));
        site.git(&["config", "http.sslCAInfo", site.path("tls.crt").to_str().unwrap()]);
        site.git(&[
            "remote",
            "add",
            "origin",
            &format!("{scheme}://ops:{}@{address}/ops/infra.git", forge.token),
        ]);
        forge
    }

    fn post(&self, site: &Site, path: &str, body: Value) {
        let (url, login) =
            (format!("{}/api/v1/{path}", self.web), format!("Authorization: token {}", self.token));
        succeed(site.command("curl").args([
            "-sS",
            "--fail-with-body",
            "--cacert",
            "tls.crt",
            "-H",
            &login,
            "--json",
            &body.to_string(),
            &url,
        ]));
    }
}

fn push(site: &Site) -> String {
    site.git(&["push", "-qf", "origin", "main"]);
    site.git(&["rev-parse", "HEAD"])
}

#[test]
fn server_a_push_starts_a_rollout_over_http_and_over_ssh() {
    let mut site = Site::local(1, "");
    let forge = Forge::start(&site, "http");
    site.commit(&[]);
    let first = push(&site);
    site.write("secret", "sesame");
    site.configure(&format!(
        "repo: {}/ops/infra.git\ntoken_file: token\nwebhook_secret_file: secret",
        forge.web
    ));
    site.write("token", "wrong");
    assert_contains(&site.cli("run --once").stdout, "the server refused the token");
    site.write("token", &forge.token);
    site.start();
    site.await_convergence(&first);
    let hook = json!({"url": format!("http://{}/hooks/prod", site.address()), "content_type": "json", "secret": "sesame"});
    forge.post(
        &site,
        "repos/ops/infra/hooks",
        json!({"type": "gitea", "active": true, "events": ["push"], "config": hook}),
    );
    site.commit_workers(5);
    site.await_convergence(&push(&site));

    succeed(site.command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", "key"]));
    let access = "ssh_key_file: key\nknown_hosts_file: known_hosts\nwebhook_secret_file: secret";
    site.configure(&format!("repo: ssh://git@{}/ops/infra.git\n{access}", forge.ssh));
    wait_until("the unknown host is refused", || site.rollout().contains("is not known"));
    site.write(
        "known_hosts",
        &succeed(site.command("ssh-keyscan").args([
            "-p",
            forge.ssh.rsplit(':').next().unwrap(),
            "127.0.0.1",
        ])),
    );
    assert_contains(&site.ok("sweep"), "the server refused the login of git");
    forge.post(&site, "user/keys", json!({"title": "moorline", "key": site.read("key.pub").trim()}));
    site.commit_workers(6);
    site.await_convergence(&push(&site));

    site.git(&["commit", "-q", "--amend", "-m", "Rewritten"]);
    push(&site);
    wait_until("the force-push is refused", || site.rollout().contains("history was rewritten"));

    site.configure(&format!(
        "repo: ssh://git@{}/ops/infra.git\n{access}\nallowed_signers_file: key.pub",
        forge.ssh
    ));
    site.commit_workers(7);
    push(&site);
    wait_until("the unsigned commit is refused", || site.rollout().contains("it is not signed"));
}

#[test]
fn server_https_needs_a_certificate_that_is_trusted() {
    let site = Site::local(1, "");
    let forge = Forge::start(&site, "https");
    site.commit(&[]);
    push(&site);
    site.configure(&format!(
        "repo: {}/ops/infra.git",
        forge.web.replace("://", &format!("://ops:{}@", forge.token))
    ));
    assert_contains(&site.cli("run --once").stdout, "certificate");
    succeed(site.command(crate::support::MOORLINE).args(["run", "--once"]).env("SSL_CERT_FILE", "tls.crt"));
    assert_eq!(crate::support::run(site.command("grep").args(["-r", &forge.token, "state"])).code, Some(1));
}

#[test]
fn server_a_commits_status_follows_its_rollout() {
    let mut site = Site::local(1, "");
    let forge = Forge::start(&site, "http");
    site.write("token", &forge.token);
    let status = "commit_status: {forge: gitea, token_file: token}";
    site.configure(&format!(
        "repo: {}/ops/infra.git\ntoken_file: token\non_commit: approve\n{status}",
        forge.web
    ));
    site.commit(&[]);
    let first = push(&site);
    site.start();
    let reaches = |revision: &str, wanted: &str| {
        let url = format!("{}/api/v1/repos/ops/infra/commits/{revision}/status", forge.web);
        wait_until(&format!("the commit is {wanted}"), || {
            let answer = succeed(site.command("curl").args(["-sS", "--oauth2-bearer", &forge.token, &url]));
            let status = &serde_json::from_str::<Value>(&answer).unwrap()["statuses"][0];
            status["context"] == "moorline/prod" && status["status"] == wanted
        });
    };
    reaches(&first, "pending");
    site.commit_workers(5);
    let second = push(&site);
    site.ok(&format!("approve prod {second}"));
    reaches(&first, "warning");
    reaches(&second, "success");
    site.write("h1/broken", "");
    site.commit_workers(6);
    let third = push(&site);
    site.ok(&format!("approve prod {third}"));
    reaches(&third, "failure");
}
