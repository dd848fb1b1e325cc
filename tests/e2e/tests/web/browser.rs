//! Chromium, driven through chromedriver's WebDriver.

use std::{env, fs, path::Path, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use rackwright_e2e::{Lab, Process, wait_for, wait_until};
use serde_json::{Value, json};

pub const ORIGIN: &str = "https://127.0.0.1:8443";
const DRIVER: &str = "http://127.0.0.1:9515";
/// WebDriver's name for an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const RIGHT: &str = "\u{e014}";
/// Control and A, after which typing replaces a field's text.
const SELECT_ALL: &str = "\u{e009}a\u{e000}";

pub struct Browser {
    client: ureq::Agent,
    session: String,
    _driver: Process,
}

impl Browser {
    pub fn start(lab: &Lab) -> Self {
        let driver =
            Process::spawn(lab.path("chromedriver.log"), Command::new("chromedriver").arg("--port=9515"));
        driver.wait_for_log("started successfully");
        let profile = format!("--user-data-dir={}", lab.path("chromium").display());
        let mut flags = vec![
            "--headless",
            "--window-size=1360,1000",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            &profile,
        ];
        if nix::unistd::geteuid().is_root() {
            flags.push("--no-sandbox");
        }
        let wanted = json!({
            "acceptInsecureCerts": true,
            "timeouts": {"script": 120_000},
            "goog:chromeOptions": {"args": flags},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        });
        let client = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut browser = Self { client, session: format!("{DRIVER}/session"), _driver: driver };
        let made = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session = format!("{DRIVER}/session/{}", made["sessionId"].as_str().unwrap());
        browser
    }

    /// On the overview, as the administrator.
    pub fn logged_in(lab: &Lab) -> Self {
        let browser = Self::start(lab);
        browser.open(ORIGIN);
        browser.log_in(&lab.admin_token());
        browser.wait_text("#link", "Live");
        browser
    }

    pub fn log_in(&self, token: &str) {
        self.fill("#token", &format!("{token}{ENTER}"));
    }

    fn try_post(&self, path: &str, body: Value) -> Result<Value, String> {
        let answer = self.client.post(format!("{}{path}", self.session)).send_json(body);
        let mut answer = answer.map_err(|error| error.to_string())?;
        let mut body: Value = answer.body_mut().read_json().map_err(|error| error.to_string())?;
        if answer.status().is_success() {
            Ok(body["value"].take())
        } else {
            Err(body["value"]["message"].to_string())
        }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.try_post(path, body).unwrap()
    }

    /// A command of the DevTools protocol.
    #[track_caller]
    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    /// Goes to one of the console's pages, and waits until it is drawn.
    #[track_caller]
    pub fn visit(&self, page: &str) {
        self.open(&format!("{ORIGIN}/#/{page}"));
        self.run("return new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
    }

    fn try_run(&self, script: &str, arguments: Value) -> Result<Value, String> {
        self.try_post("/execute/sync", json!({"script": script, "args": arguments}))
    }

    /// Runs a function's body in the page, and awaits its result.
    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.try_run(script, json!([])).unwrap()
    }

    /// Of each element that matches. There are none while a page is being replaced.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].map((it) => it.innerText)";
        self.try_run(script, json!([selector])).map_or(Vec::new(), |all| serde_json::from_value(all).unwrap())
    }

    pub fn count(&self, selector: &str) -> usize {
        let found = self.try_run("return document.querySelectorAll(arguments[0]).length", json!([selector]));
        serde_json::from_value(found.unwrap()).unwrap()
    }

    #[track_caller]
    pub fn wait_count(&self, selector: &str, count: usize) {
        wait_until(&format!("{count} of {selector}"), || self.count(selector) == count);
    }

    /// Returns the whole text of the first element that has this in it.
    #[track_caller]
    pub fn wait_text(&self, selector: &str, part: &str) -> String {
        wait_for(&format!("{part:?} in {selector}"), || {
            self.texts(selector).into_iter().find(|it| it.contains(part))
        })
    }

    /// Waits until the first element that has this text in it takes the command.
    #[track_caller]
    fn on(&self, selector: &str, part: &str, command: &str, body: Value) {
        let script = "return [...document.querySelectorAll(arguments[0])].find((it) => it.textContent.includes(arguments[1]))";
        wait_for(&format!("{selector} with {part:?} to take a {command}"), || {
            let element = self.try_run(script, json!([selector, part])).ok()?;
            self.try_post(&format!("/element/{}/{command}", element[ELEMENT].as_str()?), body.clone()).ok()
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str, part: &str) {
        self.on(selector, part, "click", json!({}));
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, keys: &str) {
        self.on(selector, "", "value", json!({"text": format!("{SELECT_ALL}{keys}")}));
    }

    /// Types wherever the focus is.
    #[track_caller]
    pub fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let strokes: Vec<Value> = keys.chars().flat_map(stroke).collect();
        self.post("/actions", json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]}));
    }

    pub fn photograph(&self, name: &str) {
        let Some(folder) = env::var_os("WEB_SCREENSHOTS") else { return };
        let picture =
            self.try_post("/goog/cdp/execute", json!({"cmd": "Page.captureScreenshot", "params": {}}));
        if let Some(data) = picture.ok().as_ref().and_then(|picture| picture["data"].as_str()) {
            fs::create_dir_all(&folder).unwrap();
            fs::write(Path::new(&folder).join(format!("{name}.png")), STANDARD.decode(data).unwrap())
                .unwrap();
        }
    }

    /// What was added since the last call.
    fn log(&self, kind: &str) -> Vec<Value> {
        serde_json::from_value(self.post("/se/log", json!({"type": kind}))).unwrap()
    }

    /// Since the last call, the console has asked no other origin for anything, and Chromium has complained
    /// only of failed requests that have one of `failures` in their message.
    #[track_caller]
    pub fn assert_clean(&self, failures: &[&str]) {
        let mut requests = 0;
        for entry in self.log("performance") {
            let event: Value = serde_json::from_str(entry["message"].as_str().unwrap()).unwrap();
            let (method, about) = (&event["message"]["method"], &event["message"]["params"]);
            if method == "Network.requestWillBeSent"
                && about["documentURL"].as_str().unwrap().starts_with(ORIGIN)
            {
                let url = about["request"]["url"].as_str().unwrap();
                assert!(url.starts_with(&format!("{ORIGIN}/")), "it asked for {url}");
                requests += 1;
            }
        }
        assert!(requests > 0, "Chromium has recorded no request");
        // The login page has no icon, and a host that was never installed has no log.
        let usual =
            ["/favicon.ico", "/log - Failed to load resource: the server responded with a status of 404"];
        for entry in self.log("browser") {
            let message = entry["message"].as_str().unwrap();
            let is_expected = usual.iter().chain(failures).any(|part| message.contains(part));
            let is_chromiums = message.starts_with("chrome://");
            assert!(is_chromiums || (entry["source"] == "network" && is_expected), "{entry}");
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.photograph("failure");
            let log = self.try_post("/se/log", json!({"type": "browser"}));
            eprintln!("--- the page\n{}\n--- its log\n{log:?}", self.texts("body").concat());
        }
        self.client.delete(&self.session).call().ok();
    }
}
