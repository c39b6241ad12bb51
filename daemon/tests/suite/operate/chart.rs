//! The Helm chart, against a real kube-apiserver. No pod runs, as the cluster has no nodes.

use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{
    Server, Site, assert_contains, checkout, free_address, installed, run, succeed, wait_until,
};

const EVERY_OPTION: &str = "charts/moorline/ci/sharded-values.yaml";

fn kubernetes(program: &str) -> String {
    installed(program).replace("/servers/bin/", "/kubernetes/bin/")
}

fn helm(site: &Site, words: &str) -> Command {
    let mut command = site.command(&kubernetes("helm"));
    command.args(words.split(' ')).arg(checkout("charts/moorline"));
    command
}

fn objects(manifest: &str, kind: &str) -> Vec<Value> {
    let all =
        serde_yaml::Deserializer::from_str(manifest).map(|document| Value::deserialize(document).unwrap());
    all.filter(|object| object["kind"] == kind).collect()
}

struct Cluster<'a> {
    site: &'a Site,
    url: String,
    _servers: [Server; 2],
}

impl<'a> Cluster<'a> {
    fn start(site: &'a Site) -> Self {
        let [client, peer, address] = [(); 3].map(|()| free_address());
        let serve = |program, flags: String| {
            site.serve(&kubernetes(program), &Vec::from_iter(flags.split_whitespace()))
        };
        succeed(site.command("openssl").args(["genrsa", "-out", "accounts.key", "2048"]));
        site.write("tokens.csv", "sesame,admin,admin,system:masters\n");
        let etcd = format!(
            "--data-dir etcd --listen-client-urls http://{client} --advertise-client-urls http://{client}
            --listen-peer-urls http://{peer} --initial-advertise-peer-urls http://{peer}
            --initial-cluster default=http://{peer}"
        );
        let apiserver = format!(
            "--etcd-servers http://{client} --cert-dir certificates --token-auth-file tokens.csv
            --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {} --endpoint-reconciler-type none
            --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
            --service-account-issuer https://localhost --service-cluster-ip-range 10.0.0.0/24
            --disable-admission-plugins ServiceAccount",
            address.rsplit(':').next().unwrap()
        );
        let etcd = serve("etcd", etcd);
        wait_until("etcd listens", || std::net::TcpStream::connect(&client).is_ok());
        let cluster = Self {
            site,
            url: format!("https://{address}"),
            _servers: [serve("kube-apiserver", apiserver), etcd],
        };
        wait_until("the cluster is ready", || run(&mut cluster.curl("/readyz")).code == Some(0));
        cluster
    }

    fn curl(&self, path: &str) -> Command {
        let mut command = self.site.command("curl");
        command.args([
            "-sS",
            "--fail-with-body",
            "--cacert",
            "certificates/apiserver.crt",
            "--oauth2-bearer",
            "sesame",
        ]);
        command.arg(format!("{}{path}", self.url));
        command
    }

    #[track_caller]
    fn create(&self, path: &str, object: &Value) {
        succeed(self.curl(&format!("{path}?fieldValidation=Strict")).args(["--json", &object.to_string()]));
    }

    /// Stands in for the Prometheus Operator's own definition, and takes any fields.
    fn define(&self, kind: &str) {
        let plural = format!("{}s", kind.to_lowercase());
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let spec = json!({
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        });
        let definition =
            json!({"metadata": {"name": format!("{plural}.monitoring.coreos.com")}, "spec": spec});
        self.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
        let discovery = || run(&mut self.curl("/apis/monitoring.coreos.com/v1")).stdout;
        wait_until("the kind is served", || discovery().contains(&plural));
    }
}

#[test]
fn cluster_the_api_server_takes_the_chart_and_its_pods_count_as_restricted() {
    let site = Site::local(1, "");
    succeed(helm(&site, "lint --strict").arg("-f").arg(checkout(EVERY_OPTION)));
    let cluster = Cluster::start(&site);
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": "ops", "labels": labels}}));
    ["ServiceMonitor", "PrometheusRule"].iter().for_each(|kind| cluster.define(kind));
    let login = format!(
        "--kube-apiserver {} --kube-token sesame --kube-ca-file certificates/apiserver.crt",
        cluster.url
    );
    succeed(helm(&site, &format!("{login} -n ops install fleet")).arg("-f").arg(checkout(EVERY_OPTION)));
    let one = "--set environments.prod.repo=/srv/infra a-release-whose-name-is-as-long-as-helm-allows-it-is";
    succeed(&mut helm(&site, &format!("{login} -n ops install {one}")));

    let sets: Value =
        serde_json::from_str(&succeed(&mut cluster.curl("/apis/apps/v1/statefulsets"))).unwrap();
    assert_eq!(sets["items"].as_array().unwrap().len(), 4);
    for set in sets["items"].as_array().unwrap() {
        // As the StatefulSet's controller would make it.
        let mut pod = set["spec"]["template"].clone();
        pod["metadata"]["name"] = format!("{}-0", set["metadata"]["name"].as_str().unwrap()).into();
        let claim = json!({"name": "state", "persistentVolumeClaim": {"claimName": "state"}});
        pod["spec"]["volumes"].as_array_mut().unwrap().push(claim);
        cluster.create("/api/v1/namespaces/ops/pods", &pod);
    }
}

#[test]
fn cluster_the_rendered_configurations_start_daemons_that_share_a_fleet() {
    let mut site = Site::local(3, "");
    let revision = site.commit(&[]);
    let values = json!({
        "environments": {"prod": {"repo": site.path("repo"), "inventory": "hosts.ini", "serial": [1, "50%"]}},
        "daemons": {"a": {"environments": ["prod"], "limit": "h1"}, "b": {"environments": ["prod"], "limit": "h2,h3"}},
        "apiToken": {"secret": "api"},
        "publicUrl": "https://moorline.example",
    });
    site.write("values.json", &values.to_string());
    site.write("api/token", "sesame");
    let manifest = succeed(&mut helm(&site, "template -f values.json ops"));
    let pod = &objects(&manifest, "StatefulSet")[0]["spec"]["template"]["spec"]["containers"][0];
    for (config, hosts) in objects(&manifest, "ConfigMap").iter().zip(["converged", "converged converged"]) {
        // Only what stands for the pod's mounts and its address is replaced.
        let text = config["data"]["moorline.yml"].as_str().unwrap().replace("0.0.0.0:9470", "127.0.0.1:0");
        let text = text.replace("/var/lib/moorline", config["metadata"]["name"].as_str().unwrap());
        site.write("moorline.yml", &text.replace("/run/moorline-api", "api"));
        site.start();
        site.await_convergence(&revision);
        assert_eq!(site.states(), hosts);
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
            assert_eq!(
                site.http(&format!("GET {}", pod[probe]["httpGet"]["path"].as_str().unwrap()), &[], "").0,
                200
            );
        }
        site.stop();
        let arguments: Vec<_> =
            pod["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
        site.ok(&format!("{} --once", arguments.join(" ")));
    }
    assert_eq!([site.read("h1/runs"), site.read("h3/runs")], ["run\n"; 2]);
}

#[test]
fn cluster_the_chart_has_the_same_rules_and_dashboard() {
    let site = Site::local(1, "");
    let read = |path| std::fs::read_to_string(checkout(path)).unwrap();
    let manifest = succeed(helm(&site, "template -n ops fleet").arg("-f").arg(checkout(EVERY_OPTION)));
    let maps = objects(&manifest, "ConfigMap");
    assert!(maps.iter().any(|map| map["data"]["moorline.json"] == read("grafana/moorline.json")));
    let absent = ["prod-eu", "prod-us", "staging"].map(|name| {
        format!(r#"absent(up{{job="moorline",namespace="ops",service="fleet-moorline-{name}"}})"#)
    });
    let rules = read("prometheus/alerts.yml").replace(r#"absent(up{job="moorline"})"#, &absent.join(" or "));
    let rules: Value =
        serde_yaml::from_str(&rules.replace(" docs/", " https://wiki.example/moorline/")).unwrap();
    assert_eq!(objects(&manifest, "PrometheusRule")[0]["spec"], rules);
}

#[test]
fn cluster_values_that_would_lose_a_host_or_run_it_twice_are_refused() {
    let site = Site::local(1, "");
    let two = "environments: {a: {repo: r}, b: {repo: r, follows: a}}\ndaemons:";
    let cases = [
        ("{}".to_owned(), "`environments` needs at least one entry"),
        ("environments: {a: {branch: main}}".to_owned(), "repo"),
        ("replicas: 2".to_owned(), "replicas"),
        (format!("{two} {{x: {{environments: [a]}}}}"), "no entry of `daemons` runs the environment `b`"),
        (format!("{two} {{x: {{environments: [a, b, c]}}}}"), "there is no environment `c`"),
        (format!("{two} {{x: {{environments: [a]}}, z: {{environments: [b]}}}}"), "the same daemon must run"),
        (
            format!("{two} {{x: {{environments: [a, b]}}, z: {{environments: [a], limit: eu}}}}"),
            "a `limit` of its own",
        ),
    ];
    for (values, wanted) in cases {
        site.write("values.yaml", &values);
        let ran = run(&mut helm(&site, "template -f values.yaml ops"));
        assert_eq!(ran.code, Some(1), "{values}");
        assert_contains(&ran.stderr, wanted);
    }
}
