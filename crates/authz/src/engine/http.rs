//! What the engines behind HTTP share: the client, credentials, and finding the case that spoiled a batch.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderValue, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use super::{Batch, Engine, Failure, Site, Stop, excerpt};
use crate::domain::Case;
use crate::error::{Error, Result};

const CONNECTIONS: usize = 8;
const LARGEST_ANSWER: u64 = 16 << 20;
const LARGEST_LISTING: u64 = 256 << 20;

/// Why a request brought no decisions.
pub(super) enum Refusal {
    /// The server objected to something in it.
    Rejected(Failure),
    TimedOut,
    /// No request would fare better.
    Fatal(Error),
}

/// A way to ask a server about several cases at once.
pub(super) trait Protocol: Sync {
    /// Divides the positions of `cases` into requests.
    fn requests(&self, cases: &[Case]) -> Vec<Vec<usize>>;

    /// One result for each of `cases`.
    fn ask(&self, cases: &[Case]) -> Result<Vec<Result<bool, Failure>>, Refusal>;
}

pub(super) struct Remote<P> {
    protocol: P,
    timeout: Duration,
}

/// What became of one case; nothing if the server took too long.
type Reply = Option<Result<bool, Failure>>;

impl<P: Protocol> Remote<P> {
    pub fn new(protocol: P, site: Site) -> Self {
        Self { protocol, timeout: site.execution.timeout }
    }

    /// Asks, halving a request that fails until the case at fault is alone. Ends at the first case that hangs.
    fn isolate(&self, cases: &[Case], replies: &mut Vec<Reply>) -> Result<()> {
        match (self.protocol.ask(cases), cases) {
            (Ok(decisions), _) if decisions.len() == cases.len() => replies.extend(decisions.into_iter().map(Some)),
            (Err(Refusal::Fatal(error)), _) => return Err(error),
            (Ok(_), [_]) => replies.push(Some(Err(Failure::new("invalid answer: not one decision a case", "")))),
            (Err(Refusal::Rejected(failure)), [_]) => replies.push(Some(Err(failure))),
            (Err(Refusal::TimedOut), [_]) => replies.push(None),
            (failed, _) => {
                // Halving down to the first case would wait out a silent server many times over.
                let alone = usize::from(matches!(failed, Err(Refusal::TimedOut)));
                let (first, rest) = cases.split_at(alone);
                let (front, back) = rest.split_at(rest.len() / 2);
                for part in [first, front, back].into_iter().filter(|part| !part.is_empty()) {
                    if !matches!(replies.last(), Some(None)) {
                        self.isolate(part, replies)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl<P: Protocol> Engine for Remote<P> {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<Option<Stop>> {
        let cases = batch.cases;
        let mut requests = self.protocol.requests(cases);
        requests.sort_unstable();
        let first_hang = AtomicUsize::new(usize::MAX);
        let work = |lane: usize| -> Result<Vec<(usize, Reply)>> {
            let mut done = Vec::new();
            for request in requests.iter().skip(lane).step_by(CONNECTIONS) {
                let wanted: Vec<_> = request.iter().copied().filter(|&at| at < first_hang.load(Relaxed)).collect();
                let mut replies = Vec::new();
                if !wanted.is_empty() {
                    self.isolate(&wanted.iter().map(|&at| cases[at]).collect::<Vec<_>>(), &mut replies)?;
                }
                for (at, reply) in wanted.into_iter().zip(replies) {
                    first_hang.fetch_min(if reply.is_none() { at } else { usize::MAX }, Relaxed);
                    done.push((at, reply));
                }
            }
            Ok(done)
        };
        let mut replies: Vec<Reply> = vec![None; cases.len()];
        std::thread::scope(|scope| {
            let lanes: Vec<_> = (0..CONNECTIONS).map(|lane| scope.spawn(move || work(lane))).collect();
            for lane in lanes {
                for (at, reply) in lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))? {
                    replies[at] = reply;
                }
            }
            Ok(())
        })?;
        for reply in replies {
            let Some(decision) = reply else {
                let failure = Failure::timeout(self.timeout, "");
                return Ok(Some(Stop { failure, timed_out: true, read_amount: true }));
            };
            batch.answer(decision, true);
        }
        Ok(None)
    }
}

pub(super) struct Client {
    agent: ureq::Agent,
    base: String,
    headers: Vec<(String, HeaderValue)>,
    /// Removed from whatever the server says back.
    secrets: Vec<String>,
}

impl Client {
    pub fn new(
        url: &str,
        token_env: Option<&str>,
        headers_env: &BTreeMap<String, String>,
        site: &Site,
    ) -> Result<Self> {
        let uri = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        if uri.is_none_or(|uri| uri.query().is_some() || uri.authority().is_none_or(|a| a.as_str().contains('@'))) {
            let advice = "`url` must start with http:// or https://, and hold no query or password; use `token_env`";
            return Err(Error::Engine(advice.into()));
        }
        let (mut headers, mut secrets) = (Vec::new(), Vec::new());
        let named = headers_env.iter().map(|(header, variable)| (header.as_str(), "", variable.as_str()));
        for (header, prefix, variable) in named.chain(token_env.map(|variable| ("Authorization", "Bearer ", variable)))
        {
            let unusable = || Error::Engine(format!("the environment variable `{variable}` holds no credential"));
            let secret = std::env::var(variable).unwrap_or_default().trim().to_owned();
            let value = HeaderValue::try_from(format!("{prefix}{secret}")).ok().filter(|_| !secret.is_empty());
            headers.push((header.to_owned(), value.ok_or_else(unusable)?));
            secrets.push(secret);
        }
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds everywhere without CMake")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        // No proxy and no redirect: requests and credentials go only where the configuration says.
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .max_idle_connections_per_host(CONNECTIONS)
            .timeout_global(Some(site.execution.timeout));
        Ok(Self { agent: config.build().into(), base: url.trim_end_matches('/').to_owned(), headers, secrets })
    }

    /// Posts `body`, or gets if there is none.
    pub fn call(&self, path: &str, body: Option<&Value>) -> Result<Value, Refusal> {
        let url = format!("{}{path}", self.base);
        let fatal = |cause: String| Refusal::Fatal(Error::Engine(format!("{url}: {cause}")));
        let largest = if body.is_some() { LARGEST_ANSWER } else { LARGEST_LISTING };
        let attempt = || {
            let request = ureq::http::Request::builder().method(if body.is_some() { "POST" } else { "GET" }).uri(&url);
            let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
            let mut response = match body {
                Some(body) => {
                    self.agent.run(request.header("Content-Type", "application/json").body(body.to_string())?)
                }
                None => self.agent.run(request.body(())?),
            }?;
            Ok((response.status(), response.body_mut().with_config().limit(largest).read_to_string()?))
        };
        // A server may close an idle connection just as it is reused.
        let retry = |error| if matches!(error, ureq::Error::Io(_)) { attempt() } else { Err(error) };
        let (status, text) = attempt().or_else(retry).map_err(|error: ureq::Error| match error {
            ureq::Error::Timeout(_) => Refusal::TimedOut,
            ureq::Error::BodyExceedsLimit(_) => fatal(format!("the reply is larger than {} MB", largest >> 20)),
            other => fatal(other.to_string()),
        })?;
        let quoted = || {
            let cleaned = self.secrets.iter().fold(text.clone(), |text, secret| text.replace(secret, "[credential]"));
            excerpt(&cleaned).to_owned()
        };
        match status.as_u16() {
            200 => serde_json::from_str(&text)
                .map_err(|_| Refusal::Rejected(Failure::new("invalid answer: the reply is not JSON", quoted()))),
            400 | 413 | 422 | 500 => Err(Refusal::Rejected(Failure::new(format!("HTTP {status}"), quoted()))),
            _ => Err(fatal(format!("HTTP {status} {}", quoted()))),
        }
    }
}
