//! Files that are no files or too large, full disks, rival runs, and engines that flood or never answer.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::thread;

use crate::support::{CONFIG, Project};

const PERMIT: &str = "permit(principal, action, resource);";

fn cedar() -> Project {
    let project = Project::using("{cedar: {policies: policies}}", "");
    project.write("policies/a.cedar", PERMIT);
    project
}

/// The exit code of a shell script in which `$0` is leastwise.
fn shell(project: &Project, script: &str) -> i32 {
    let output = project.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_leastwise")]).output().unwrap();
    output.status.code().unwrap()
}

#[test]
fn a_pipe_a_device_a_loop_or_a_vast_file_is_refused_by_name() {
    for (file, code) in [(CONFIG, 2), ("base.json", 2), ("policies/a.cedar", 3)] {
        let project = cedar();
        project.snapshot();
        for (make, cause) in
            [("mkfifo", "not a regular file"), ("ln -s /dev/zero", "not a regular file"), ("ln -s $PWD/$f", "symbolic")]
        {
            assert_eq!(shell(&project, &format!("f={file}; rm $f; {make} $f")), 0);
            project.diff().exits(code).says(file).says(cause);
        }
        std::fs::remove_file(project.path(file)).unwrap();
        File::create(project.path(file)).unwrap().set_len((1 << 30) + 1).unwrap();
        project.diff().exits(code).says(file).says("larger than");
    }
}

#[test]
fn a_baseline_may_come_through_the_shells_pipe() {
    assert_eq!(shell(cedar().snapshot(), "cat base.json | $0 authz diff --baseline /dev/stdin"), 0);
}

#[test]
fn policies_in_folders_that_link_in_a_loop_are_read_once() {
    let project = cedar();
    for name in ["x", "y", "z"] {
        symlink(".", project.path("policies").join(name)).unwrap();
    }
    project.run("test").exits(0);
}

#[test]
fn a_policy_too_deep_to_parse_is_refused_and_a_long_one_is_decided() {
    let project = cedar();
    let when = |condition: String| {
        project.write("policies/a.cedar", format!("permit(principal, action, resource) when {{{condition}}};"))
    };
    when(format!("{}true{}", "(".repeat(50_000), ")".repeat(50_000))).run("test").exits(3).says("at most");
    when(format!("{}true", "true && ".repeat(50_000))).run("test").exits(3).says("at most");
    project.edit(CONFIG, "max: 1000, boundaries: [500]", "max: 3");
    when("context.amount < 2".into()).snapshot();
    let nested = format!("context.amount < 3 && (true || {}true{} != [])", "[".repeat(70), "]".repeat(70));
    assert_eq!(when(nested).diff().exits(1).changes(), (16, 0));
}

#[test]
fn a_full_disk_or_a_kill_leaves_the_old_snapshot() {
    let project = cedar();
    let old = project.snapshot().read("base.json");
    project.edit(CONFIG, "[read, refund]", "[read, refund, void]");
    let script = "ulimit -c 0; ulimit -f 1; $0 authz snapshot -o base.json; exit";
    assert_eq!(shell(&project, &format!("trap '' XFSZ; {script}")), 2);
    assert!(shell(&project, script) > 128);
    assert_eq!(project.read("base.json"), old);
}

#[test]
fn runs_at_the_same_time_each_end_with_their_verdict() {
    let project = cedar();
    project.edit(CONFIG, "actions:", "invariants: [tenant_isolation]\nactions:");
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(shell(&project, "$0 authz test"), 1));
        }
    });
}

#[test]
fn no_further_report_replaces_the_baseline() {
    cedar().snapshot().run("diff --baseline base.json --also base.json").exits(2).says("is an input");
}

#[test]
fn a_worker_that_floods_or_never_answers_is_given_up_on() {
    for (script, cause, evaluations) in [
        ("yes", "not the reply", 16),
        ("cat /dev/zero", "not the reply", 16),
        ("yes >&2", "timed out", 5),
        ("sleep 600", "timed out", 5),
    ] {
        let project = Project::using("{command: [sh, worker.sh]}", "execution: {timeout_seconds: 1}");
        project.write("worker.sh", format!("echo '{{\"protocol\": 1}}'\n{script}"));
        project.edit(CONFIG, "amounts: {min: 0, max: 1000, boundaries: [500]}", "attributes: {}");
        if cause == "timed out" {
            project.edit(CONFIG, "timeout_seconds: 1", "timeout_seconds: 0.05");
        }
        let run = project.run("test").exits(3).says(cause);
        assert_eq!([run.coverage("cases_failed"), run.coverage("evaluations")], [16, evaluations], "{script}");
        assert!(run.stdout.len() < 20_000, "{script}");
    }
}

#[test]
fn a_server_that_never_answers_or_floods_is_given_up_on() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let authorizer = format!("{{authzen: {{url: 'http://{}'}}}}", listener.local_addr().unwrap());
    let project = Project::using(&authorizer, "execution: {timeout_seconds: 0.05}");
    assert_eq!(project.run("test").exits(3).says("timed out").coverage("evaluations"), 5);

    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            thread::spawn(move || {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok();
                while stream.write_all(&[b' '; 1 << 16]).is_ok() {}
            });
        }
    });
    project.edit(CONFIG, "0.05", "60").run("test").exits(3).says("larger than 16 MB");
}
