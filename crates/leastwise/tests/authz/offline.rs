//! Only `authz` can reach the network.

use std::collections::BTreeSet;
use std::process::Command;

/// Crates that open sockets, or exist to speak over them.
const NETWORK: &str = "async-net async-std attohttpc curl h2 hickory-resolver http httparse hyper isahc minreq mio \
                       native-tls openssl quinn reqwest rustls socket2 surf tokio tonic tungstenite ureq";

fn network_crates(selection: &str) -> BTreeSet<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("tree --offline --edges normal --prefix none".split(' ')).args(selection.split(' '));
    let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let tree = String::from_utf8(output.stdout).unwrap();
    let names = tree.lines().filter_map(|line| line.split(' ').next());
    names.filter(|name| NETWORK.split_whitespace().any(|known| known == *name)).map(str::to_owned).collect()
}

#[test]
fn no_crate_on_the_agent_side_depends_on_a_network_library() {
    assert!(network_crates("-p leastwise").contains("ureq"));
    assert_eq!(network_crates("-p leastwise --no-default-features"), BTreeSet::new());
    assert_eq!(network_crates("--workspace --exclude leastwise --exclude leastwise-authz"), BTreeSet::new());
}
