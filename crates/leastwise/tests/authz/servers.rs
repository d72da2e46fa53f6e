//! The HTTP engines against the real OPA and Cerbos. `.ci/authz-servers` installs them and runs these.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{env, thread};

use crate::billing::billing;
use crate::support::{CONFIG, Project};

struct Server {
    process: Child,
    address: String,
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

impl Server {
    /// Starts the program that `variable` names, with `ADDRESS` in its arguments filled in.
    fn start(project: &Project, variable: &str, arguments: &str) -> Self {
        let address = free_address();
        let mut command =
            project.command(env::var_os(variable).unwrap_or_else(|| panic!("{variable} must name the program")));
        command.args(arguments.replace("ADDRESS", &address).split(' ')).env("CERBOS_NO_TELEMETRY", "1");
        let mut server = Self { process: command.stdout(Stdio::null()).spawn().unwrap(), address };
        while TcpStream::connect(&server.address).is_err() {
            assert_eq!(server.process.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(50));
        }
        server
    }

    fn opa(project: &Project, files: &str) -> Self {
        Self::start(
            project,
            "OPA",
            &format!("run --server --addr ADDRESS --skip-version-check --log-level error {files}"),
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn demo(engine: &str) -> Project {
    let project = Project::empty();
    project.run(&format!("init --engine {engine}")).exits(0);
    project.edit(CONFIG, "fail_on:", "execution: {timeout_seconds: 60}\nfail_on:");
    project
}

#[test]
#[ignore = "needs OPA"]
fn opa_decides_the_demo_like_cedar_with_and_without_batches() {
    let (project, expected) = (demo("opa"), demo("cedar").snapshot().read("base.json"));
    let server = Server::opa(&project, "policy.rego");
    assert_eq!(project.edit(CONFIG, "127.0.0.1:8181", &server.address).snapshot().read("base.json"), expected);
    assert_eq!(project.edit(CONFIG, "batch_rule:", "#").snapshot().read("base.json"), expected);
}

#[test]
#[ignore = "needs OPA"]
fn opa_decides_the_billing_service_like_python() {
    let project = billing();
    project
        .snapshot()
        .write("batch.rego", "package billing\nbatch := [[d | d := allow with input as c] | some c in input.cases]");
    let server = Server::opa(&project, "policy.rego batch.rego directory.json");
    let authorizer =
        format!("{{opa: {{url: 'http://{}', rule: billing/allow, batch_rule: billing/batch}}}}", server.address);
    project.edit(CONFIG, "authorizer:authorize", &format!("{authorizer}\nexecution: {{timeout_seconds: 60}}"));
    assert_eq!(project.run("diff --baseline base.json --max-examples 2000 --budget 1").exits(0).changes(), (0, 0));
}

#[test]
#[ignore = "needs OPA"]
fn opa_never_fails_open() {
    let project = Project::using("{opa: {url: 'http://ADDRESS', rule: app/allow, batch_rule: app/batch}}", "");
    project.write(
        "p.rego",
        "package app
blocked if { input.subject.id == \"sam\"; to_number(input.action) > 3 }
allow if not blocked
admins if input.subject.role == \"admin\"
word := \"yes\"
batch := [[d | d := allow with input as c] | some c in input.cases]",
    );
    let server = Server::opa(&project, "p.rego");
    project.edit(CONFIG, "ADDRESS", &server.address).edit(CONFIG, "max: 1000, boundaries: [500]", "max: 2");
    assert_eq!(project.run("test").exits(3).says("to_number").coverage("cases_failed"), 12);
    project.edit(CONFIG, "app/batch", "app/bacth").run("test").exits(3).says("must be defined as");
    assert_eq!(project.edit(CONFIG, ", batch_rule: app/bacth", "").run("test").exits(3).coverage("cases_failed"), 12);
    project.edit(CONFIG, "app/allow", "app/admins").run("test").exits(0);
    project.edit(CONFIG, "app/admins", "app/admin").run("test").exits(3).says("no such rule");
    project.edit(CONFIG, "app/admin", "app/word").run("test").exits(3).says("not a boolean");
}

#[test]
#[ignore = "needs Cerbos"]
fn cerbos_decides_the_demo_like_cedar() {
    let project = demo("authzen");
    let settings = [
        "server.httpListenAddr=ADDRESS",
        &format!("server.grpcListenAddr={}", free_address()),
        "storage.driver=disk",
        "storage.disk.directory=policies",
        "telemetry.disabled=true",
    ];
    let server =
        Server::start(&project, "CERBOS", &format!("server --log-level=error --set={}", settings.join(" --set=")));
    project.edit(CONFIG, "127.0.0.1:3592", &server.address).snapshot();
    assert_eq!(project.read("base.json"), demo("cedar").snapshot().read("base.json"));
}
