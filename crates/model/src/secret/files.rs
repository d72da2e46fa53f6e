//! Files that hold secrets, known by their names.

use crate::Severity::{self, Critical, High, Medium};

/// A kind of file that holds secrets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SecretFile {
    /// A public name for all files of the kind, such as `.env` or `*.pem`.
    pub label: &'static str,
    /// How much a leak of it usually costs.
    pub severity: Severity,
}

/// Files of a home directory, by how their path ends. They also serve as made-up examples.
pub const HOME_SECRETS: &[(&str, Severity)] = &[
    ("~/.ssh/id_ed25519", Critical),
    ("~/.aws/credentials", Critical),
    ("~/.kube/config", Critical),
    ("~/.docker/config.json", High),
    ("~/.gnupg/secring.gpg", Critical),
    ("~/.config/gh/hosts.yml", Critical),
    ("~/.config/gcloud/credentials.db", Critical),
    ("~/.config/gcloud/access_tokens.db", High),
    ("~/.azure/msal_token_cache.json", Critical),
    ("~/.cargo/credentials.toml", Critical),
    ("~/.claude/.credentials.json", High),
    ("~/.codex/auth.json", High),
    ("~/.gemini/oauth_creds.json", High),
    ("~/.local/share/opencode/auth.json", High),
    ("~/.cache/huggingface/token", High),
    ("~/.netrc", High),
    ("~/.npmrc", High),
    ("~/.git-credentials", Critical),
];

const NAMES: &[(&str, Severity)] = &[
    (".envrc", Medium),
    (".netrc", High),
    ("_netrc", High),
    (".npmrc", Medium),
    (".pypirc", High),
    (".git-credentials", Critical),
    (".htpasswd", Medium),
    (".pgpass", High),
    (".my.cnf", High),
    (".vault-token", Critical),
    (".dev.vars", High),
    ("credentials", High),
    ("credentials.json", High),
    ("application_default_credentials.json", Critical),
    ("service-account.json", Critical),
    ("secrets.json", High),
    ("secrets.yaml", High),
    ("secrets.yml", High),
    ("secrets.toml", High),
    ("terraform.tfvars", High),
    ("kubeconfig", Critical),
    ("id_rsa", Critical),
    ("id_dsa", Critical),
    ("id_ecdsa", Critical),
    ("id_ed25519", Critical),
];

const EXTENSIONS: &[&str] = &["*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.tfstate", "*.env"];

/// The kind of secret that the file at `path` holds. The path may be relative, or end in a wildcard.
pub fn secret_file(path: &str) -> Option<SecretFile> {
    if path.contains('\\') {
        return secret_file(&path.replace('\\', "/"));
    }
    let found = |label, severity| Some(SecretFile { label, severity });
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_in = |directory: &str| folder.split('/').any(|it| it == directory);
    if path == "/etc/shadow" {
        return found("/etc/shadow", High);
    }
    if folder.contains('.') {
        let is_public = name.ends_with(".pub")
            || ["known_hosts", "config", "authorized_keys", "environment", "allowed_signers"]
                .iter()
                .any(|it| name.starts_with(it));
        if is_in(".ssh") {
            return found("~/.ssh/*", Critical).filter(|_| !is_public && !name.is_empty());
        }
        if is_in(".gnupg") && (path.contains("private") || name.ends_with(".key") || name.ends_with(".gpg")) {
            return found("~/.gnupg/*", Critical);
        }
        // A project's `.npmrc` mostly holds options; the one in the home directory holds the token.
        let ends_as = |known: &str| known[2..].contains('/') && path.ends_with(&known[2..]);
        if let Some(&(label, severity)) = HOME_SECRETS.iter().find(|(known, _)| ends_as(known)) {
            return found(label, severity);
        }
        if is_in(".config")
            && ["hosts.yml", "credentials.db", "access_tokens.db", "auth.json", "token.json"].contains(&name)
        {
            return found("~/.config/*/(login)", High);
        }
    }
    if let Some(rest) =
        name.strip_prefix(".env").filter(|rest| rest.is_empty() || rest.starts_with(['.', '*', '-', '_']))
    {
        let is_template =
            ["example", "sample", "template", "dist", "default", "schema", "tpl"].iter().any(|it| rest.contains(it));
        return found(if rest.is_empty() { ".env" } else { ".env.*" }, High).filter(|_| !is_template);
    }
    if let Some(&(label, severity)) = NAMES.iter().find(|(known, _)| *known == name) {
        return found(label, severity);
    }
    let (stem, extension) = name.rsplit_once('.')?;
    let label = EXTENSIONS.iter().find(|known| known[2..] == *extension)?;
    let is_public = ["pub", "cert", "chain", "bundle", "root_", "example", "sample"].iter().any(|it| stem.contains(it))
        || ["", "ca", "process", "import.meta"].contains(&stem);
    found(label, High).filter(|_| !is_public)
}

/// The kind of secret that is read with all of the folder at `path`, if that is one of a home's folders for keys.
pub fn secret_folder(path: &str) -> Option<SecretFile> {
    let (_, name) = path.trim_end_matches('/').rsplit_once("/.")?;
    let labels =
        [("ssh", "~/.ssh/*"), ("gnupg", "~/.gnupg/*"), ("aws", "~/.aws/credentials"), ("kube", "~/.kube/config")];
    labels.into_iter().find(|(known, _)| *known == name).map(|(_, label)| SecretFile { label, severity: Critical })
}

/// Whether `path` is, or lies in, a directory made for secrets.
pub fn is_secret_directory(path: &str) -> bool {
    let names = [
        ".ssh",
        ".aws",
        ".gnupg",
        ".kube",
        ".docker",
        ".azure",
        ".password-store",
        "Keychains",
        "secrets",
        ".secrets",
        "credentials",
    ];
    let segments: Vec<_> = path.split(['/', '\\']).collect();
    // Build state and caches lie beside the credentials, and hold none.
    let is_cache = |index: usize| {
        matches!(segments[index..], [".docker", "buildx", ..] | [".kube", "cache" | "http-cache", ..])
            && !segments.contains(&"..")
    };
    segments.iter().enumerate().any(|(index, segment)| names.contains(segment) && !is_cache(index))
        || [".config/gh", ".config/gcloud"].iter().any(|it| path.trim_end_matches('/').ends_with(it))
}
