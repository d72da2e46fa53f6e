//! The table of secret shapes, written from each provider's documented token format.

use std::ops::Range;

use super::{context, count_while, limit_lookahead, looks_random, starts_word};
use crate::Severity::{self, Critical, High, Low, Medium};

/// One kind of secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// A stable name in kebab case.
    pub kind: &'static str,
    /// How much a leak of it usually costs.
    pub severity: Severity,
    /// Literals of three bytes or more, one of which every occurrence holds.
    pub(super) anchors: &'static [&'static str],
    pub(super) form: Form,
}

/// How a value is found from its anchor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// The anchor, then at least this many letters, digits and of these other bytes.
    Token(usize, &'static [u8]),
    /// The anchor, then 32 hex digits.
    Hex,
    /// 32 hex digits, the anchor, then the number of a data centre.
    MailchimpKey,
    /// The anchor, eight letters or digits, `_`, then 24 more.
    ResendKey,
    /// The anchor, then sixteen capitals or digits.
    AwsKeyId,
    PrivateKey,
    Jwt,
    /// A bot's number, a colon, then `AA` and its key.
    TelegramBot,
    /// Three characters, the anchor, then the rest.
    EntraSecret,
    /// `?sig=VALUE`
    Signature,
    /// `scheme://user:VALUE@host`
    UrlPassword,
    /// `user:VALUE@tcp(host)/database`
    GoDataSource,
    /// `Bearer VALUE`
    Bearer,
    /// Found by splitting a command into words. The anchors select the lines of bulk text that are split.
    Command,
    /// `SOME_TOKEN=VALUE`, `"password": "VALUE"`, `--api-key VALUE`
    Named,
}

const fn shape(kind: &'static str, severity: Severity, anchors: &'static [&'static str], form: Form) -> Shape {
    Shape { kind, severity, anchors, form }
}

const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/services/",
    "hooks.slack.com/triggers/",
    "hooks.slack.com/workflows/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "office.com/webhookb2/",
];

#[rustfmt::skip]
const COMMAND_ANCHORS: &[&str] = &[
    " -u", " -U", " --user", " -p", " -P", " -a", " -w", " -b", " -t", " --body ", "--from-literal=", "IDENTIFIED BY ",
    // Only the first three bytes are searched for, and `sql` is common.
    "qlplus ", "htpasswd ", "vault login ", "sudo -S", "-stdin", "chpasswd",
];

pub(super) const URL_PASSWORD: &Shape = &shape("url-password", High, &["://"], Form::UrlPassword);
pub(super) const URL_TOKEN: &Shape = &shape("url-token", Medium, &[], Form::Command);
pub(super) const COMMAND_LINE_PASSWORD: &Shape = &shape("command-line-password", High, COMMAND_ANCHORS, Form::Command);
pub(super) const NAMED_SECRET: &Shape = &shape(
    "named-secret",
    Medium,
    &["pass", "pwd", "_pw", "secret", "token", "key", "auth", "cred", "cookie"],
    Form::Named,
);

/// Every shape. Where two share a prefix, the more specific comes first.
pub static SHAPES: &[Shape] = &[
    shape("private-key", Critical, &["-----BEGIN "], Form::PrivateKey),
    shape("age-key", Critical, &["AGE-SECRET-KEY-1"], Form::Token(50, b"")),
    shape("aws-access-key", Critical, &["AKIA", "ASIA"], Form::AwsKeyId),
    shape("github-token", Critical, &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Form::Token(20, b"")),
    shape("github-token", Critical, &["github_pat_"], Form::Token(22, b"_")),
    shape("gitlab-token", Critical, &["glpat-", "gldt-", "glrt-", "glptt-", "gloas-"], Form::Token(20, b"_-.")),
    shape("stripe-key", Critical, &["sk_live_", "rk_live_"], Form::Token(16, b"")),
    shape("stripe-test-key", Low, &["sk_test_", "rk_test_"], Form::Token(16, b"")),
    shape("webhook-secret", Medium, &["whsec_"], Form::Token(24, b"+/=")),
    shape("npm-token", Critical, &["npm_"], Form::Token(30, b"")),
    shape("pypi-token", Critical, &["pypi-AgE"], Form::Token(30, b"_-")),
    shape("rubygems-key", Critical, &["rubygems_"], Form::Token(40, b"")),
    shape("nuget-key", Critical, &["oy2"], Form::Token(43, b"")),
    shape("bitbucket-token", Critical, &["ATBB", "ATCTT3"], Form::Token(28, b"_-=")),
    shape("artifactory-token", High, &["AKCp", "cmVmdGtuOj"], Form::Token(50, b"")),
    shape("docker-token", High, &["dckr_pat_", "dckr_oat_"], Form::Token(20, b"_-")),
    // A whole `{"auths":` file in Base64, as Kubernetes keeps it.
    shape("docker-login", High, &["eyJhdXRocyI6"], Form::Token(40, b"+/=")),
    shape("azure-client-secret", Critical, &["7Q~", "8Q~"], Form::EntraSecret),
    shape("alibaba-access-key", Critical, &["LTAI"], Form::Token(16, b"")),
    shape("terraform-token", Critical, &["atlasv1."], Form::Token(50, b"_-=")),
    shape("pulumi-token", Critical, &["pul-"], Form::Token(40, b"")),
    shape("heroku-key", Critical, &["HRKU-"], Form::Token(36, b"_-")),
    shape("fly-token", Critical, &["fo1_", "fm2_"], Form::Token(40, b"_-+/=")),
    shape("netlify-token", High, &["nfp_"], Form::Token(32, b"")),
    shape("render-key", High, &["rnd_"], Form::Token(24, b"")),
    shape("planetscale-token", High, &["pscale_tkn_", "pscale_pw_", "pscale_oauth_"], Form::Token(32, b"_-")),
    shape("circleci-token", High, &["CCIPAT_", "CCIPRJ_"], Form::Token(40, b"_")),
    shape("buildkite-token", High, &["bkua_"], Form::Token(40, b"")),
    shape("sonar-token", High, &["sqp_", "squ_", "sqa_"], Form::Token(40, b"")),
    shape("digitalocean-token", Critical, &["dop_v1_", "doo_v1_", "dor_v1_"], Form::Token(40, b"")),
    shape("vault-token", Critical, &["hvs.", "hvb."], Form::Token(24, b"_-")),
    shape("1password-token", Critical, &["ops_eyJ"], Form::Token(40, b"_-+/=")),
    shape("doppler-token", Critical, &["dp.pt.", "dp.st.", "dp.sa."], Form::Token(40, b"._-")),
    shape("anthropic-key", High, &["sk-ant-"], Form::Token(16, b"_-")),
    shape("openrouter-key", High, &["sk-or-v1-"], Form::Token(32, b"")),
    shape("openai-key", High, &["sk-proj-", "sk-svcacct-", "sk-admin-"], Form::Token(16, b"_-")),
    shape("sk-key", High, &["sk-"], Form::Token(20, b"_-")),
    shape("hugging-face-token", High, &["hf_"], Form::Token(30, b"")),
    shape("groq-key", High, &["gsk_"], Form::Token(40, b"")),
    shape("xai-key", High, &["xai-"], Form::Token(40, b"")),
    shape("perplexity-key", High, &["pplx-"], Form::Token(40, b"")),
    shape("replicate-token", High, &["r8_"], Form::Token(36, b"")),
    shape("nvidia-key", High, &["nvapi-"], Form::Token(40, b"_-")),
    shape("pinecone-key", High, &["pcsk_"], Form::Token(40, b"_")),
    shape("langsmith-key", High, &["lsv2_"], Form::Token(40, b"_")),
    shape("tavily-key", Medium, &["tvly-"], Form::Token(30, b"-")),
    shape("context7-key", Medium, &["ctx7sk-"], Form::Token(30, b"-")),
    shape("slack-token", High, &["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xoxr-", "xoxe-", "xapp-"], Form::Token(10, b"-")),
    shape("slack-token", High, &["xoxc-", "xoxd-"], Form::Token(30, b"-%+/=")),
    shape("telegram-bot-token", High, &[":AA"], Form::TelegramBot),
    shape("chat-webhook", Medium, WEBHOOKS, Form::Token(30, b"/_-@")),
    shape("google-api-key", High, &["AIza"], Form::Token(30, b"_-")),
    shape("google-oauth-secret", High, &["GOCSPX-"], Form::Token(24, b"_-")),
    shape("google-access-token", Medium, &["ya29."], Form::Token(30, b"._-")),
    shape("google-refresh-token", High, &["1//0"], Form::Token(40, b"_-")),
    shape("square-token", High, &["sq0atp-", "sq0csp-"], Form::Token(22, b"_-")),
    shape("brevo-key", High, &["xkeysib-"], Form::Token(64, b"-")),
    shape("mailgun-key", High, &["key-"], Form::Hex),
    shape("mailchimp-key", High, &["-us"], Form::MailchimpKey),
    shape("resend-key", High, &["re_"], Form::ResendKey),
    shape("firecrawl-key", Medium, &["fc-"], Form::Hex),
    shape("new-relic-key", High, &["NRAK-"], Form::Token(27, b"")),
    shape("posthog-key", High, &["phx_"], Form::Token(40, b"")),
    shape("postman-key", High, &["PMAK-"], Form::Token(50, b"-")),
    shape("sendgrid-key", High, &["SG."], Form::Token(60, b"._-")),
    shape("shopify-token", High, &["shpat_", "shpss_", "shpca_"], Form::Token(32, b"")),
    shape("supabase-key", High, &["sbp_", "sb_secret_"], Form::Token(30, b"_-")),
    shape("linear-key", High, &["lin_api_"], Form::Token(32, b"")),
    shape("notion-token", High, &["ntn_"], Form::Token(40, b"")),
    shape("atlassian-token", High, &["ATATT3"], Form::Token(40, b"_-=")),
    shape("sentry-token", High, &["sntrys_", "sntryu_"], Form::Token(40, b"_+/=")),
    shape("grafana-token", High, &["glsa_", "glc_"], Form::Token(32, b"_+/=")),
    shape("databricks-token", High, &["dapi"], Form::Token(32, b"")),
    shape("tailscale-key", High, &["tskey-"], Form::Token(24, b"-")),
    shape("figma-token", Medium, &["figd_"], Form::Token(32, b"_-")),
    shape("jwt", Medium, &["eyJ"], Form::Jwt),
    *URL_PASSWORD,
    *URL_TOKEN,
    shape("url-password", High, &["@tcp(", "@unix("], Form::GoDataSource),
    shape("url-signature", Medium, &["sig=", "Signature=", "?code=", "&code="], Form::Signature),
    shape("bearer-token", Medium, &["bearer "], Form::Bearer),
    *COMMAND_LINE_PASSWORD,
    *NAMED_SECRET,
];

impl Shape {
    /// Whether the value alone shows what it is, whatever stands around it.
    pub fn identifies_itself(&self) -> bool {
        use Form::{Bearer, Command, GoDataSource, Named, Signature, UrlPassword};
        !matches!(self.form, Signature | UrlPassword | GoDataSource | Bearer | Command | Named)
    }
}

impl Form {
    /// The value that `anchor` belongs to, and whether it reads like a secret.
    pub(super) fn value(&self, text: &[u8], anchor: Range<usize>) -> Option<(Range<usize>, bool)> {
        match self {
            Self::Token(least, others) => token(text, anchor, *least, others),
            Self::Hex => stands_alone(text, anchor.start..anchor.end + 32, anchor.end),
            Self::MailchimpKey => {
                let centre = Some(count_while(text, anchor.end, |byte| byte.is_ascii_digit()))
                    .filter(|it| matches!(it, 1..=2))?;
                let start = anchor.start.checked_sub(32)?;
                stands_alone(text, start..anchor.end + centre, start)
            }
            Self::ResendKey => {
                let part = |at| count_while(limit_lookahead(text, at), at, |byte| byte.is_ascii_alphanumeric());
                let (middle, end) = (anchor.end + 8, anchor.end + 33);
                let fits = text.get(middle) == Some(&b'_') && part(anchor.end) == 8 && part(middle + 1) == 24;
                (fits && starts_word(text, anchor.start) && looks_random(&text[anchor.end..end]))
                    .then_some((anchor.start..end, true))
            }
            Self::AwsKeyId => {
                let length = count_while(text, anchor.end, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
                let exact = length == 16 && starts_word(text, anchor.start);
                (length >= 16).then_some((anchor.start..anchor.end + length, exact))
            }
            Self::PrivateKey => private_key(text, anchor),
            Self::Jwt => jwt(text, anchor.start),
            Self::TelegramBot => {
                let number = text[..anchor.start].iter().rev().take(16).take_while(|it| it.is_ascii_digit()).count();
                let key = count_while(limit_lookahead(text, anchor.end), anchor.end, |byte| {
                    byte.is_ascii_alphanumeric() || b"_-".contains(&byte)
                });
                (number >= 6 && (30..=36).contains(&key)).then_some((anchor.start - number..anchor.end + key, true))
            }
            Self::EntraSecret => {
                let in_secret = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.~".contains(&byte);
                let start =
                    anchor.start.checked_sub(3).filter(|at| count_while(&text[..anchor.start], *at, in_secret) == 3)?;
                let rest = count_while(&text[..text.len().min(anchor.end + 40)], anchor.end, in_secret);
                (31..=35).contains(&rest).then_some((start..anchor.end + rest, starts_word(text, start)))
            }
            Self::Signature => context::signature(text, anchor),
            Self::UrlPassword => context::url_password(text, anchor.end),
            Self::GoDataSource => context::data_source(text, anchor),
            Self::Bearer => context::bearer(text, anchor.end),
            Self::Command => None,
            Self::Named => context::named(text, anchor),
        }
    }
}

fn token(text: &[u8], anchor: Range<usize>, least: usize, others: &[u8]) -> Option<(Range<usize>, bool)> {
    let starts_word = starts_word(text, anchor.start);
    // A short prefix of letters turns up inside words and Base64, and `sk-` ends `task-`.
    let is_distinct = anchor.len() > 4 || text[anchor.end - 1] == b'_';
    if !starts_word && !is_distinct {
        return None;
    }
    let in_token = |byte: u8| byte.is_ascii_alphanumeric() || others.contains(&byte);
    // It is judged by its start, so that a long run of near misses costs little.
    let length = count_while(&text[..text.len().min(anchor.end + 64)], anchor.end, in_token);
    let body = &text[anchor.end..anchor.end + length];
    let reads_as_words = || body.split(|byte| !byte.is_ascii_alphanumeric()).all(|word| word.len() < 14);
    if length < least || (anchor.len() < 5 && !looks_random(body) && reads_as_words()) {
        return None;
    }
    let mixes_case = body.iter().any(u8::is_ascii_uppercase) && body.iter().any(u8::is_ascii_lowercase);
    let span = anchor.start..anchor.end + count_while(text, anchor.end, in_token);
    Some((span, starts_word && (anchor.len() > 4 || mixes_case || !reads_as_words())))
}

/// `key`, if it has 32 hex digits at `digits`, and is no part of a longer name such as `cache-key-HASH`.
fn stands_alone(text: &[u8], key: Range<usize>, digits: usize) -> Option<(Range<usize>, bool)> {
    let is_hex = text.get(digits..digits + 32)?.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let is_joined = |byte: &u8| b"-_".contains(byte);
    let starts = || starts_word(text, key.start) && !text[..key.start].last().is_some_and(is_joined);
    let ends = || !text.get(key.end).is_some_and(|byte| byte.is_ascii_alphanumeric() || is_joined(byte));
    (is_hex && starts() && ends()).then_some((key, true))
}

fn private_key(text: &[u8], anchor: Range<usize>) -> Option<(Range<usize>, bool)> {
    let label = count_while(text, anchor.end, |byte| byte.is_ascii_uppercase() || byte == b' ');
    if !text[anchor.end..anchor.end + label].windows(11).any(|words| words == b"PRIVATE KEY") {
        return None;
    }
    let start = anchor.end + label + count_while(text, anchor.end + label, |byte| byte == b'-');
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    // Between the lines of a key stand line breaks, their escapes, line numbers and the headers of encryption.
    let body = &text[start..text.len().min(start + 16_384)];
    let length = memchr::memmem::find(body, b"-----")
        .unwrap_or_else(|| count_while(body, 0, |byte| is_base64(byte) || byte.is_ascii_whitespace() || byte == b'\\'));
    let has_key = body[..length.min(400)].split(|byte| !is_base64(*byte)).any(|line| line.len() >= 40);
    Some((anchor.start..start + length, has_key))
}

fn jwt(text: &[u8], start: usize) -> Option<(Range<usize>, bool)> {
    let part = |at: usize| at + count_while(text, at, |byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let header_start = &limit_lookahead(text, start)[start..];
    // In a run such as `eyJ-eyJ-`, each anchor would read to the end of the run.
    let is_inside_run = text[..start].last().is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
    let is_bounded = !is_inside_run || header_start.contains(&b'.') || text[..start].ends_with(b"\\n");
    let header = (starts_word(text, start) && is_bounded).then(|| part(start))?;
    let claims = (header - start >= 10 && text[header..].starts_with(b".ey")).then(|| part(header + 1))?;
    let end = if text.get(claims) == Some(&b'.') { part(claims + 1) } else { claims };
    Some((start..end, end - claims > 20))
}
