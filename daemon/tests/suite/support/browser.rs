//! Headless Chromium, driven through WebDriver as a person would use it: by what is on the screen.

use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Server, Site, free_address, wait_until, write};

const FLAGS: [&str; 9] = [
    "--headless",
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
];
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser {
    session: String,
    _driver: Server,
}

impl Browser {
    /// At the site's page.
    pub fn open(site: &Site) -> Self {
        let address = free_address();
        let driver =
            site.serve("chromedriver", &[&format!("--port={}", address.rsplit(':').next().unwrap())]);
        wait_until("chromedriver listens", || TcpStream::connect(&address).is_ok());
        let sandbox = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let options = json!({
            "goog:chromeOptions": {"args": Vec::from_iter(FLAGS.into_iter().chain(sandbox))},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        });
        let mut browser = Self { session: format!("http://{address}/session"), _driver: driver };
        let session = browser.call("", json!({"capabilities": {"alwaysMatch": options}})).unwrap();
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.resize(1280);
        browser.go(&format!("http://{}/", site.address()));
        browser
    }

    fn agent() -> ureq::Agent {
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
    }

    fn call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let mut response =
            Self::agent().post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let mut answer: Value = serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap();
        if response.status().is_success() { Ok(answer["value"].take()) } else { Err(answer) }
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": command, "params": parameters})).unwrap()
    }

    pub fn go(&self, url: &str) {
        self.call("/url", json!({"url": url})).unwrap();
    }

    pub fn resize(&self, width: u32) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    /// The value of a JavaScript expression.
    pub fn eval(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).unwrap()
    }

    pub fn count(&self, selector: &str) -> u64 {
        self.eval(&format!("document.querySelectorAll({}).length", json!(selector))).as_u64().unwrap()
    }

    pub fn text(&self) -> String {
        self.eval("document.body.innerText").as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn sees(&self, text: &str) {
        wait_until(&format!("the page says {text:?}"), || self.text().contains(text));
    }

    /// The page may replace an element at any time, so this tries until it has worked.
    #[track_caller]
    fn act(&self, xpath: &str, action: &str, body: Value) {
        let xpath = format!("(//dialog | /html[not(//dialog)]){xpath}");
        wait_until(&format!("the page has {xpath}"), || {
            let found = self.call("/element", json!({"using": "xpath", "value": xpath}));
            let path = |found: Value| format!("/element/{}/{action}", found[ELEMENT].as_str().unwrap());
            found.and_then(|found| self.call(&path(found), body.clone())).is_ok()
        });
    }

    /// A button or a link; in the dialog, if one is open.
    #[track_caller]
    pub fn click(&self, label: &str) {
        self.act(&format!("//*[self::button or self::a][normalize-space()='{label}']"), "click", json!({}));
    }

    /// The field is known by its name or its type.
    #[track_caller]
    pub fn type_in(&self, field: &str, text: &str) {
        let xpath = format!("//input[@name='{field}' or @type='{field}']");
        self.act(&xpath, "clear", json!({}));
        self.act(&xpath, "value", json!({"text": text}));
    }

    /// Script errors and breaches of the page's policy, since the last call. Refused requests are not among them.
    pub fn errors(&self) -> Vec<Value> {
        let log = self.call("/se/log", json!({"type": "browser"})).unwrap();
        log.as_array().unwrap().iter().filter(|entry| entry["source"] != "network").cloned().collect()
    }

    /// Checks that the page fits a phone and a desk. With `$SCREENSHOTS`, it saves both in that folder.
    #[track_caller]
    pub fn fits(&self, name: &str) {
        for width in [375, 1280] {
            self.resize(width);
            let overflow =
                self.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth");
            if let Ok(dir) = std::env::var("SCREENSHOTS") {
                let shot = self.devtools("Page.captureScreenshot", json!({"captureBeyondViewport": true}));
                write(
                    format!("{dir}/{name}-{width}.png"),
                    BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap(),
                );
            }
            assert_eq!(overflow, 0, "{name} is too wide for {width} pixels");
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let text =
                self.call("/execute/sync", json!({"script": "return document.body.innerText", "args": []}));
            eprintln!("The page: {text:?}\n{:?}", self.call("/se/log", json!({"type": "browser"})));
        }
        _ = Self::agent().delete(&self.session).call();
    }
}
