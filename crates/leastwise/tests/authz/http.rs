//! The HTTP engines against a stand-in on loopback, for what real servers do not do on request.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};

use crate::support::{CONFIG, Project};

/// Given a request's head and body, returns a status and a body, or nothing to leave the client waiting.
type Handler = fn(&str, &Value) -> Option<(u16, Value)>;

fn serve(handler: Handler) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(thread::spawn(move || answer(&stream, handler))))
    });
    url
}

fn answer(mut stream: &TcpStream, handler: Handler) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let lines: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        lines.first()?;
        let head = lines.join("\n").to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).ok()?;
        if let Some((status, reply)) = handler(&head, &serde_json::from_slice(&body).unwrap_or_default()) {
            let reply = reply.to_string();
            let response = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n{reply}", reply.len());
            stream.write_all(response.as_bytes()).ok()?;
        }
    }
}

fn project(authorizer: &str, handler: Handler) -> Project {
    let project = Project::using(&authorizer.replace("URL", &serve(handler)), "execution: {timeout_seconds: 1}");
    project.edit(CONFIG, "max: 1000, boundaries: [500]", "max: 2");
    project
}

fn is_odd_one(evaluation: &Value) -> bool {
    let [subject, resource] = ["subject", "resource"].map(|part| &evaluation[part]["id"]);
    subject == "sam"
        && resource == "a1"
        && evaluation["action"]["name"] == "read"
        && evaluation["context"]["amount"] == 1
}

/// Allows everything but one case, which gets `odd`.
fn evaluations(body: &Value, odd: Option<Value>) -> Option<(u16, Value)> {
    let answer = |evaluation| if is_odd_one(evaluation) { odd.clone() } else { Some(json!({"decision": true})) };
    let answers: Option<Value> = body["evaluations"].as_array()?.iter().map(answer).collect();
    Some((200, json!({"evaluations": answers?})))
}

#[test]
fn one_bad_evaluation_in_a_batch_spoils_only_its_case() {
    let handlers: [(Handler, _); 4] = [
        (
            |_, body| evaluations(body, Some(json!({"decision": false, "context": {"error": {"status": 500}}}))),
            "could not evaluate",
        ),
        (|_, body| evaluations(body, Some(json!({}))), "not a boolean"),
        (|_, body| evaluations(body, None).or(Some((500, json!("broken")))), "HTTP 500"),
        (|_, body| evaluations(body, None), "timed out"),
    ];
    for (handler, cause) in handlers {
        let run = project("{authzen: {url: 'URL'}}", handler).run("test").exits(3).says(cause);
        assert_eq!(run.coverage("cases_failed"), 1, "{cause}");
    }
}

#[test]
fn a_short_reply_is_an_error() {
    project("{authzen: {url: 'URL'}}", |_, _| Some((200, json!({"evaluations": []})))).run("test").exits(3);
}

#[test]
fn credentials_come_from_the_environment_and_are_never_shown() {
    let project =
        project("{opa: {url: 'URL', rule: a.b, token_env: TOKEN, headers_env: {X-Team: TEAM}}}", |head, _| {
            let known = head.contains("authorization: bearer sesame") && head.contains("x-team: blue");
            Some(if known { (200, json!({"result": true})) } else { (401, json!(head)) })
        });
    project.run("test").exits(3).says("`TEAM` holds no credential");
    project.run_with("test", &[("TOKEN", "sesame"), ("TEAM", "blue")]).exits(0);
    let refused = project.run_with("test", &[("TOKEN", "barley"), ("TEAM", "blue")]).exits(3).says("HTTP 401");
    assert!(!refused.stderr.contains("barley"));
}

#[test]
fn a_server_that_is_not_there_is_reported_once() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let run = Project::using(&format!("{{authzen: {{url: 'http://{address}'}}}}"), "").run("test").exits(3);
    assert_eq!(run.stderr.lines().count(), 1);
}

#[test]
fn a_misspelt_path_through_the_python_adapter_does_not_pass() {
    let url = serve(|head, _| {
        Some((200, if head.starts_with("post /allow ") { json!({"result": true}) } else { json!({}) }))
    });
    let project = Project::using("auth:authorize", "");
    let arguments =
        "build_request=lambda s, a, r, c: {'input': s.id}, parse_allowed=lambda reply: reply.get('result', False)";
    let source = format!(
        "from permissiondiff.adapters import http_authorizer\nauthorize = http_authorizer('{url}/allow', {arguments})"
    );
    project.write("auth.py", source).run("test").exits(0);
    project.edit("auth.py", "/allow", "/alow").run("test").exits(1).says("denies everything");
}
