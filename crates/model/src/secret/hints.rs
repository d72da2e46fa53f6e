//! What the words of a command imply about its other arguments, whichever program it runs.

use super::fields::trim_rule_suffix;
use super::lexer::{Role, Word};
use super::names::{NameClass, classify_name, is_name_byte};

/// How many words after a hint it still applies to.
const MAX_DISTANCE: usize = 12;

#[derive(Default)]
pub(super) struct Hints {
    /// Whether an option names a user, so that `-p` is likely to be a password.
    pub has_user_option: bool,
    /// Whether the command reads a credential from standard input.
    pub reads_credential: bool,
    /// Whether the words are a sentence, as in a commit message.
    pub is_prose: bool,
    /// The index of the last subcommand such as `set`, after which a name and its value are separate operands.
    assignment_index: Option<usize>,
}

impl Hints {
    #[rustfmt::skip]
    pub fn collect(words: &[Word<'_>]) -> Self {
        let mut hints = Self::default();
        for (index, word) in words.iter().enumerate().filter(|(_, word)| word.role == Role::Argument) {
            let head = trim_rule_suffix(&word.text[..word.text.len().min(48)]);
            match head.split(|byte| *byte == b'=').next().unwrap_or_default() {
                b"-u" | b"-U" | b"user" | b"users" | [b'-', _, b'u'] => hints.has_user_option = true,
                b"set" | b"setx" | b"setenv" | b"config" | b"configure" | b"SET" | b"write" | b"put" => {
                    hints.assignment_index = Some(index);
                }
                b"--with-token" | b"--passphrase-fd" | b"--stdinpass" | b"-stdinpass" => hints.reads_credential = true,
                b"the" | b"is" | b"are" | b"that" | b"which" | b"when" | b"was" | b"of" => hints.is_prose = true,
                name @ [b'-', ..] if name.ends_with(b"user") || name.ends_with(b"username") => hints.has_user_option = true,
                name if let Some(subject) = name.strip_suffix(b"-stdin") => {
                    hints.reads_credential |= classify_name(subject) >= NameClass::Ambiguous;
                }
                _ => {}
            }
        }
        hints
    }

    /// Whether a word shortly before `index` shows that the command handles a credential.
    pub fn authenticates(&self, words: &[Word<'_>], index: usize) -> bool {
        let is_hint = |hint_index: usize| match words[hint_index].text.strip_suffix(b"-file") {
            // As in `--password-file <(echo x)`.
            Some(subject) => {
                words.get(hint_index + 1).is_some_and(|next| matches!(&*next.text, b"echo" | b"printf"))
                    && classify_name(subject) >= NameClass::Ambiguous
            }
            // As in `connect(host, user, password)`.
            None if words[hint_index].is_function && is_connection_function(&words[hint_index].text) => {
                index == hint_index + 3 && words[index].is_quoted && words[index - 1].is_quoted
            }
            None => {
                words[hint_index].role == Role::Argument && is_authentication_word(&words[hint_index].text, hint_index)
            }
        };
        !self.is_prose && (index.saturating_sub(MAX_DISTANCE)..index).any(is_hint)
    }

    /// Whether the word at `index` can be the value in `set NAME VALUE`.
    pub fn assigns_operand(&self, index: usize) -> bool {
        !self.is_prose && self.assignment_index.is_some_and(|it| (it + 2..it + MAX_DISTANCE).contains(&index))
    }
}

/// Whether `name` is a function or class that opens a database connection.
fn is_connection_function(name: &[u8]) -> bool {
    ["connect", "getConnection", "PDO", "mysqli", "Sequelize"].iter().any(|it| name.ends_with(it.as_bytes()))
}

/// Whether the word at `index` of its command is a program, subcommand, flag or function that handles a credential.
#[rustfmt::skip]
fn is_authentication_word(word: &[u8], index: usize) -> bool {
    // The first word of a rule is its tool, so that the program can be the second.
    let name = if index < 2 { word.rsplit(|byte| *byte == b'/').next().unwrap_or_default() } else { word };
    if !(3..=32).contains(&name.len()) || !name.iter().all(|byte| is_name_byte(*byte) || b".:+".contains(byte)) {
        return false;
    }
    let is_option = name[0] == b'-';
    let mut buffer = [0; 32];
    let lower_case = &mut buffer[..name.len()];
    lower_case.copy_from_slice(name);
    lower_case.make_ascii_lowercase();
    lower_case.split(|byte| !byte.is_ascii_alphabetic()).any(|part| match part {
        b"login" | b"signin" | b"logon" | b"authenticate" | b"unlock" | b"totp" => true,
        _ if part.ends_with(b"crypt") => true,
        // An option such as `--password` is a hint only for its own value.
        _ if is_option => false,
        b"user" => name.starts_with(b"add") || name.starts_with(b"create"),
        b"auth" | b"addauth" | b"vault" | b"authorize" | b"activate" | b"enroll" | b"register" | b"basic" | b"adduser" | b"useradd"
        | b"createuser" | b"setuser" | b"secret" | b"secrets" | b"token" | b"key" | b"keys" | b"apikey" | b"license" | b"pin"
        | b"pw" | b"pass" | b"creds" | b"keyring" | b"keychain" | b"keystore" | b"wifi" | b"vpn" => true,
        _ => ["password", "passwd", "passphrase", "credential", "credentials"].iter().any(|it| part.ends_with(it.as_bytes())),
    })
}
