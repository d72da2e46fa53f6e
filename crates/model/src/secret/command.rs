//! Finds credentials by their position in a command: after an option or a name, as an operand, or on standard input.

use std::ops::Range;

use super::fields::{self, Candidate, WordKind};
use super::hints::Hints;
use super::lexer::{Lexer, Role, Terminator, Word};
use super::names::{NameClass, classify_name, is_name_byte, is_upper_case};
use super::programs::{OptionValue, Position, Signature, get_signatures};
use super::shapes::COMMAND_LINE_PASSWORD;
use super::values::{
    has_password_symbol, is_chosen_password, is_digest, is_generated, is_location, is_mixed_case_token, is_opaque,
    is_password_like, is_strong_password, is_uuid, may_be_password,
};
use super::{Secret, anchors, secret_file};

/// How many levels of quoting are decoded. Each level reads its text once, so that the cost stays linear.
const MAX_DEPTH: usize = 5;
/// How many words after a program name are taken for its arguments.
const MAX_ARGUMENT_COUNT: usize = 40;
/// How many lines of a here-document are taken for credentials: a password and its confirmation.
const MAX_HEREDOC_LINES: usize = 3;

/// How many leading words of a command can show that its standard input is a credential.
const MAX_HINT_INDEX: usize = 8;

/// Adds the secrets of every command in `text`, which stands inside `depth` levels of quoting.
pub(super) fn find_in_commands(text: &[u8], depth: usize, secrets: &mut Vec<Secret>) {
    let mut lexer = Lexer::new(text);
    let (mut words, mut piped_words) = (Vec::new(), Vec::new());
    let mut heredoc: Option<(Vec<u8>, usize)> = None;
    while let Some(terminator) = lexer.read_command(&mut words) {
        let mut command = Command::new(&words, secrets);
        if let Some((delimiter, line_count)) = heredoc.take()
            && let [word] = &words[..]
            && *word.text != *delimiter
        {
            command.add_input(word, NameClass::Password);
            heredoc = (line_count > 1).then_some((delimiter, line_count - 1));
        }
        command.find_all();
        let here_strings = words.iter().filter(|word| word.role == Role::HereString);
        for word in here_strings.chain(get_printed_words(&piped_words)) {
            if command.hints.reads_credential {
                command.add_input(word, NameClass::Password);
            } else if !command.is_credential_free
                && command.hints.authenticates(&words, words.len().min(MAX_HINT_INDEX))
            {
                command.add_input(word, NameClass::Ambiguous);
            }
        }
        if command.hints.reads_credential {
            let delimiter = words.iter().find(|word| word.role == Role::HeredocDelimiter);
            heredoc = delimiter.map(|word| (word.text.to_vec(), MAX_HEREDOC_LINES));
        }
        if words.iter().any(is_credential_file) {
            get_printed_words(&words).for_each(|word| command.add_file_content(word));
        }
        if depth < MAX_DEPTH {
            words.iter().for_each(|word| find_in_quoted_word(word, depth + 1, secrets));
        }
        std::mem::swap(&mut words, &mut piped_words);
        if terminator != Terminator::Pipe {
            piped_words.clear();
        }
    }
}

/// A quoted word can be a command, a header, SQL or JSON, and its escapes can hide a token from the anchor search.
fn find_in_quoted_word(word: &Word<'_>, depth: usize, secrets: &mut Vec<Secret>) {
    let first_index = secrets.len();
    let is_decoded = word.is_decoded();
    if is_decoded {
        anchors::scan(&word.text, secrets);
    }
    if (is_decoded || word.is_quoted)
        && word.text.iter().any(|byte| matches!(byte, 0..=b' ' | b'"' | b'\'' | b'\\' | b'('))
    {
        find_in_commands(&word.text, depth, secrets);
    }
    if word.is_quoted
        && let Some(range) = fields::locate_replacement(&word.text)
    {
        find_in_range(&word.text, range, depth, secrets);
    }
    secrets[first_index..].iter_mut().for_each(|secret| map_to_source(word, secret));
}

/// Like [`find_in_commands`] for `range` of `text`, with spans that refer to the whole `text`.
pub(super) fn find_in_range(text: &[u8], range: Range<usize>, depth: usize, secrets: &mut Vec<Secret>) {
    let (first_index, offset) = (secrets.len(), range.start);
    find_in_commands(&text[range], depth, secrets);
    for secret in &mut secrets[first_index..] {
        secret.span = offset + secret.span.start..offset + secret.span.end;
    }
}

/// Classifies `word` by its own start and by the `previous` word.
fn classify_word_kind(word: &Word<'_>, previous: Option<&Word<'_>>) -> WordKind {
    if !word.is_quoted {
        return WordKind::Unknown;
    }
    // `"--token=x --verbose"` is a list of options.
    if word.text.starts_with(b"--") && !word.text.windows(2).any(|pair| pair == b" -") {
        return WordKind::Argument;
    }
    let Some(previous) = previous else { return WordKind::Script };
    let is_variable = || {
        let name_length = word.text.iter().take_while(|byte| is_name_byte(**byte)).count();
        word.text.get(name_length) == Some(&b'=') && is_upper_case(&word.text[..name_length])
    };
    match &*previous.text {
        b"-c" | b"-lc" | b"-Command" => WordKind::Script,
        text if previous.role == Role::Key && text != b"args" => WordKind::Script,
        b"--env" | b"--build-arg" | b"--from-literal" | b"--set" | b"-var" | b"export" | b"env" => WordKind::Argument,
        // `-e` also precedes inline code.
        text if (matches!(text, b"-e" | b"args" | b"set") || fields::is_assignment(text)) && is_variable() => {
            WordKind::Argument
        }
        _ if previous.role == Role::Key => WordKind::Script,
        _ => WordKind::Unknown,
    }
}

fn map_to_source(word: &Word<'_>, secret: &mut Secret) {
    let span = word.map_to_source(secret.span.clone());
    if secret.decoded_value.is_none() && span.len() != secret.span.len() {
        secret.decoded_value = Some(word.text[secret.span.clone()].into());
    }
    secret.span = span;
}

/// The arguments of `echo` or `printf`, without options and format strings.
fn get_printed_words<'a>(words: &'a [Word<'a>]) -> impl Iterator<Item = &'a Word<'a>> {
    let arguments = words.iter().skip_while(|word| !matches!(&*word.text, b"echo" | b"printf" | b"yes" | b"^echo"));
    arguments.skip(1).filter(|word| {
        word.role == Role::Argument && !matches!(*word.text, [b'-', _] | [b'-', b'n' | b'e', _] | [b'%', b's', ..])
    })
}

fn is_credential_file(word: &Word<'_>) -> bool {
    let name = word.text.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
    word.role == Role::RedirectTarget
        && (classify_name(name) >= NameClass::Secret || str::from_utf8(&word.text).ok().and_then(secret_file).is_some())
}

struct Command<'a> {
    words: &'a [Word<'a>],
    secrets: &'a mut Vec<Secret>,
    hints: Hints,
    /// Whether the program is known to take no credential.
    is_credential_free: bool,
}

impl<'a> Command<'a> {
    fn new(words: &'a [Word<'a>], secrets: &'a mut Vec<Secret>) -> Self {
        Self { words, secrets, hints: Hints::collect(words), is_credential_free: false }
    }

    fn find_all(&mut self) {
        let words = self.words;
        for (index, word) in words.iter().enumerate().filter(|(_, word)| word.role == Role::Argument) {
            for signature in get_signatures(fields::trim_rule_suffix(&word.text)) {
                self.find_by_signature(index, signature);
            }
        }
        for (index, word) in words.iter().enumerate().filter(|(_, word)| word.role != Role::Key) {
            let previous = index.checked_sub(1).map(|index| &words[index]);
            // In a substitution the value ends at the delimiter, so the replacement is searched separately.
            let is_substitution = word.is_quoted && fields::locate_replacement(&word.text).is_some();
            fields::find_fields(word, classify_word_kind(word, previous), &mut |candidate| {
                self.add(word, Candidate { is_credible: candidate.is_credible && !is_substitution, ..candidate });
            });
            self.find_in_password_command(index, previous);
            let Some(previous) = previous.filter(|_| word.role != Role::RedirectTarget && !word.is_function) else {
                continue;
            };
            self.find_after_name(index, previous);
            if word.text.len() >= 6 && !self.is_credential_free {
                self.find_unnamed(index, previous);
            }
        }
    }

    fn add(&mut self, word: &Word<'_>, candidate: Candidate) {
        let mut secret = Secret::new(candidate.shape, &word.text, candidate.range, candidate.is_credible);
        map_to_source(word, &mut secret);
        self.secrets.push(secret);
    }

    /// Adds the word at `index`, from byte `start` on, as a value of `class`, and likewise each of the word's alternatives.
    fn add_argument(&mut self, index: usize, start: usize, class: NameClass) {
        let words = self.words;
        let alternatives = words[index + 1..].iter().take(MAX_ARGUMENT_COUNT).take_while(|word| word.is_alternative);
        for word in std::iter::once(&words[index]).chain(alternatives) {
            let range = start.min(word.text.len())..word.text.len();
            if let Some(candidate) = fields::assess_range(&word.text, range, class, true) {
                self.add(word, Candidate { shape: COMMAND_LINE_PASSWORD, ..candidate });
            }
        }
    }

    /// Adds each line of a word that is sent to a program which reads a credential.
    fn add_input(&mut self, word: &Word<'_>, class: NameClass) {
        for range in split_lines(&word.text) {
            if let Some(candidate) = fields::assess_range(&word.text, range, class, true) {
                self.add(word, Candidate { shape: COMMAND_LINE_PASSWORD, ..candidate });
            }
        }
    }

    /// Adds a word that is written to a credential file, unless it is an assignment, which has its own name.
    fn add_file_content(&mut self, word: &Word<'_>) {
        let start = memchr::memrchr(b':', &word.text).map_or(0, |index| index + 1);
        if !word.text.iter().any(|byte| b"= \n".contains(byte))
            && let Some(candidate) =
                fields::assess_range(&word.text, start..word.text.len(), NameClass::Ambiguous, true)
        {
            self.add(word, candidate);
        }
    }

    fn find_by_signature(&mut self, program_index: usize, signature: &Signature) {
        let words = self.words;
        let end = words.len().min(program_index + 1 + MAX_ARGUMENT_COUNT);
        // In JSON, `args` can precede `command`.
        let follows_key = program_index > 0 && words[program_index - 1].role == Role::Key;
        let start = if follows_key { program_index.saturating_sub(MAX_ARGUMENT_COUNT) } else { program_index + 1 };
        let arguments = (start..end).filter(|index| words[*index].role == Role::Argument && *index != program_index);
        let is_condition = |index: &usize| signature.conditions.iter().any(|it| matches_word(it, &words[*index].text));
        let condition_index = arguments.clone().find(is_condition);
        if condition_index.is_none() && !signature.conditions.is_empty() {
            return;
        }
        let mut operands = arguments.clone().filter(|index| {
            Some(*index) > condition_index && !words[*index].is_option() && *words[*index].text != *b"*"
        });
        for position in &signature.positions {
            match *position {
                Position::Option(name, kind) => {
                    // In `sshpass -p x ssh -p 22` the second occurrence belongs to another program.
                    let max_count = if kind == OptionValue::NameAndValue { MAX_ARGUMENT_COUNT } else { 1 };
                    let values = arguments.clone().filter_map(|index| locate_option_value(words, index, name, kind));
                    values.take(max_count).for_each(|(index, start)| self.add_option_value(index, start, kind));
                }
                Position::FirstOperand => {
                    let is_value = |index: &usize| !fields::is_assignment(&words[*index].text);
                    if let Some(index) = operands.clone().next().filter(is_value) {
                        self.add_argument(index, 0, NameClass::Password);
                    }
                }
                Position::LastOperand { min_count } => {
                    if let Some(index) = operands.clone().skip(min_count - 1).last() {
                        self.add_argument(index, 0, NameClass::Password);
                    }
                }
                Position::LoginOperand => {
                    if let Some((word, candidate)) = operands
                        .find_map(|index| Some((&words[index], fields::find_oracle_password(&words[index].text)?)))
                    {
                        self.add(word, candidate);
                    }
                }
                Position::Stdin => self.hints.reads_credential = true,
                // The first word of a rule is the name of its tool.
                Position::Nowhere => {
                    self.is_credential_free |= words[..program_index].iter().take(4).all(is_prefix);
                }
            }
        }
    }

    fn add_option_value(&mut self, index: usize, start: usize, kind: OptionValue) {
        let words = self.words;
        let text = &words[index].text[start..];
        if start == 0 && is_flag(&words[index]) || words[index].role != Role::Argument || is_port_mapping(text) {
            return;
        }
        match kind {
            OptionValue::Password | OptionValue::AttachedPassword => {
                self.add_argument(index, start, NameClass::Password)
            }
            OptionValue::NameAndValue => {
                if let Some(name_length) = memchr::memchr(b'=', text) {
                    self.add_argument(index, start + name_length + 1, NameClass::Secret);
                }
            }
            OptionValue::Token => self.add_argument(index, start, NameClass::Ambiguous),
            OptionValue::UserAndPassword => self.add_login(index, start),
        }
    }

    /// Adds the password of `user:password`, which starts at `start` in the word at `index`.
    fn add_login(&mut self, index: usize, start: usize) {
        let text = &self.words[index].text[start..];
        let Some(user_length) = text.iter().position(|byte| b":%,".contains(byte)) else { return };
        // Some services take the token as the user, with an empty or a dummy password.
        if is_opaque(&text[..user_length]) && text.len() - user_length < 16 {
            let candidate =
                Candidate { shape: COMMAND_LINE_PASSWORD, range: start..start + user_length, is_credible: true };
            self.add(&self.words[index], candidate);
        }
        if !text[user_length..].starts_with(b"://") && !is_port_mapping(text) {
            self.add_argument(index, start + user_length + 1, NameClass::Password);
        }
    }

    /// Adds what `echo` prints in the value of an option or variable such as `--password-command`.
    fn find_in_password_command(&mut self, index: usize, previous: Option<&Word<'_>>) {
        let text = &*self.words[index].text;
        let name_length = text.iter().take_while(|byte| is_name_byte(**byte)).count();
        let (name, start) = match previous {
            _ if text[name_length..].starts_with(b"=echo ") => (&text[..name_length], name_length + "=echo ".len()),
            Some(previous) if text.starts_with(b"echo ") => (&*previous.text, "echo ".len()),
            _ => return,
        };
        let name = name.to_ascii_lowercase();
        let subject = ["command", "cmd", "eval", "helper"].iter().find_map(|it| name.strip_suffix(it.as_bytes()));
        if subject.is_some_and(|it| classify_name(it) >= NameClass::Secret) && !text[start..].contains(&b' ') {
            self.add_argument(index, start, NameClass::Ambiguous);
        }
    }

    /// Judges the word at `index` by the option, key, header or setting name before it.
    fn find_after_name(&mut self, mut index: usize, previous: &Word<'_>) {
        let words = self.words;
        let (name, is_header) = previous.text.strip_suffix(b":").map_or((&*previous.text, false), |name| (name, true));
        // `sc.exe` takes `password= value`. In a shell that is an empty variable, so the value is not bound to it.
        let name = name.strip_suffix(b"=").filter(|_| !previous.is_option()).unwrap_or(name);
        let is_option = previous.is_option();
        let may_be_bound = is_option || is_header || previous.role == Role::Key || self.hints.assigns_operand(index);
        if !may_be_bound && !name.eq_ignore_ascii_case(b"by") && !may_be_password(&words[index].text) {
            return;
        }
        if name.len() < 2
            || is_option && name.len() == 2
            || !name.iter().all(|byte| is_name_byte(*byte) || b"./:$".contains(byte))
        {
            return;
        }
        if name.eq_ignore_ascii_case(b"by") && words[index.saturating_sub(4)..index].iter().any(is_identified_keyword) {
            return self.add_argument(index, 0, NameClass::Password);
        }
        let class = match classify_name(name) {
            // An API that has its own header for a generated value authenticates by it.
            NameClass::Neutral if is_header && name.starts_with(b"X-") && !is_uuid(&words[index].text) => {
                NameClass::Weak
            }
            class => class,
        };
        if class < NameClass::Weak || is_flag(&words[index]) || is_option && name[1..].contains(&b':') {
            return;
        }
        if (is_header || is_option) && index + 1 < words.len() && fields::is_scheme(name, &words[index].text) {
            index += 1;
        }
        let word = &words[index];
        let is_compound = name[1..].iter().any(|byte| b"_-.:".contains(byte));
        let is_bound = match previous.role {
            Role::Key => word.is_quoted,
            _ if is_header => is_compound || name.eq_ignore_ascii_case(b"authorization"),
            _ => is_option || self.hints.assigns_operand(index) && (is_compound || class >= NameClass::Secret),
        };
        if !is_bound && (self.is_credential_free || !is_chosen_password(&word.text) && !is_generated(&word.text)) {
            return;
        }
        // Without an option or a key, the name can be a word of prose or a subcommand: `kubectl get secret db-7f9c`.
        let is_literal = is_bound
            && (previous.role != Role::Key
                || is_upper_case(name)
                || name[0].is_ascii_uppercase() && is_compound
                || name.contains(&b'-'));
        let is_free_standing = !is_bound && !is_header && previous.role != Role::Key;
        let class =
            if is_free_standing && class < NameClass::Password && !is_compound { NameClass::Weak } else { class };
        let is_literal = is_literal && !(self.is_credential_free && class < NameClass::Secret);
        let alternatives = words[index + 1..].iter().take(MAX_ARGUMENT_COUNT).take_while(|word| word.is_alternative);
        for word in std::iter::once(word).chain(alternatives.filter(|_| is_option)) {
            if let Some(candidate) = fields::assess_named_value(name, class, &word.text, 0..word.text.len(), is_literal)
            {
                self.add(word, candidate);
            }
        }
    }

    /// Judges the word at `index` by its own appearance and by the rest of its command, for programs not in the table.
    fn find_unnamed(&mut self, index: usize, previous: &Word<'_>) {
        let word = &self.words[index];
        let (option, start): (&[u8], usize) = match &*word.text {
            [b'-', letter, rest @ ..] if letter.is_ascii_alphabetic() && !rest.contains(&b'=') => (&word.text[..2], 2),
            text if word.is_option() => match text.iter().position(|byte| b"=:".contains(byte)) {
                Some(length) => (&text[..length], length + 1),
                None => return,
            },
            _ if previous.is_option() && !previous.text.contains(&b'=') => (&previous.text, 0),
            _ => (b"", 0),
        };
        let value = fields::trim_rule_suffix(&word.text[start..]);
        let is_attached = start == 2;
        let letter = match option {
            [b'-' | b'/', letter] | [b'-', _, letter @ b'p'] => *letter,
            [b'-', b'a'..=b'z' | b'A'..=b'Z', .., b'u'] if option.len() <= 6 => b'u',
            _ => 0,
        };
        let name = if previous.role == Role::Key { &*previous.text } else { option };
        let takes_login = b"uU".contains(&letter) || option.ends_with(b"user") || option.ends_with(b"login");
        let is_password_letter = b"pPwW".contains(&letter);
        // Most words are plain names or paths, and end here.
        if !takes_login && !is_password_letter && !may_be_password(value) {
            return;
        }
        let authenticates =
            self.hints.authenticates(self.words, index) && !(previous.role == Role::Key && previous.is_quoted);
        if let Some(password) = fields::get_login_password(value) {
            let user = &value[..value.len() - password.len() - 1];
            let is_token_pair = is_chosen_password(user) && is_chosen_password(password) && !value.contains(&b'.');
            let is_distinctive = is_strong_password(password) || is_password_like(password);
            // In `docker run -u node:node` the second part is a group.
            if takes_login && password != user
                || is_distinctive && (authenticates || letter != 0)
                || self.hints.assigns_operand(index) && is_mixed_case_token(password)
            {
                self.add_login(index, start);
            } else if is_distinctive || is_token_pair {
                let range = if is_token_pair { start } else { start + user.len() + 1 }..start + value.len();
                self.add(word, Candidate { shape: COMMAND_LINE_PASSWORD, range, is_credible: false });
            }
            return;
        }
        if option.ends_with(b"login") {
            self.find_list_items(word, start, NameClass::Ambiguous);
        }
        if takes_login || letter == 0 && !name.is_empty() && classify_name(name) == NameClass::Public {
            return;
        }
        if fields::is_assignment(value) {
            // As in `fly secrets set NAME=value`.
            let name_length = memchr::memchr(b'=', value).unwrap_or_default();
            let is_single_value = !value[name_length..].iter().any(|byte| b",&; ".contains(byte));
            if authenticates && is_single_value && classify_name(&value[..name_length]) == NameClass::Neutral {
                self.add_argument(index, start + name_length + 1, NameClass::Ambiguous);
            }
            return;
        }
        let is_unambiguous = is_strong_password(value) || is_opaque(value) && !is_digest(value);
        if is_attached && !is_strong_password(value) && !is_password_like(value) || word.is_option() && start == 0 {
            return;
        }
        let is_identifier = is_digest(value) || is_uuid(value) && option.is_empty();
        let is_port = value.len() < 6 || is_port_mapping(value);
        let class = match letter {
            _ if is_password_letter && (is_port || is_location(value)) => return,
            _ if is_password_letter && !is_attached && (self.hints.has_user_option || authenticates) => {
                NameClass::Password
            }
            _ if self.hints.is_prose || is_identifier => NameClass::Neutral,
            _ if authenticates || has_password_symbol(value) => NameClass::Ambiguous,
            0 if is_setup_subcommand(&previous.text) && is_mixed_case_token(value) => NameClass::Ambiguous,
            b'a' | b'A' | b'k' | b'K' if self.hints.has_user_option => NameClass::Ambiguous,
            b'p' | b'P' | b'w' | b'W' | b'k' | b'K' if is_unambiguous => NameClass::Ambiguous,
            b'p' | b'P' | b'w' | b'W' | b'k' | b'K' => NameClass::Weak,
            b't' | b'T' if is_unambiguous => NameClass::Weak,
            b'a' | b'A' | b's' | b'S' if is_strong_password(value) => NameClass::Weak,
            _ if self.hints.has_user_option && is_strong_password(value) => NameClass::Weak,
            _ => NameClass::Neutral,
        };
        let secret_count = self.secrets.len();
        self.add_argument(index, start, class);
        if self.secrets.len() == secret_count && !is_location(value) {
            self.find_list_items(word, start, if authenticates { NameClass::Ambiguous } else { NameClass::Neutral });
        }
    }

    /// Judges each item of a list such as `host/user,password`, which starts at `start` in `word`.
    fn find_list_items(&mut self, word: &Word<'_>, mut start: usize, class: NameClass) {
        let (list, list_start) = (&word.text[start..], start);
        for item in list.split(|byte| b",:;<>".contains(byte)).take(MAX_ARGUMENT_COUNT) {
            let range = start..start + item.len();
            start = range.end + 1;
            if range.start > list_start
                && (is_strong_password(item) || is_password_like(item))
                && let Some(candidate) = fields::assess_range(&word.text, range, class, true)
            {
                self.add(word, Candidate { shape: COMMAND_LINE_PASSWORD, ..candidate });
            }
        }
    }
}

/// If the word at `index` is the option `name`, returns the index of the word with its value and the value's offset.
fn locate_option_value(words: &[Word<'_>], index: usize, name: &str, kind: OptionValue) -> Option<(usize, usize)> {
    match words[index].text.strip_prefix(name.as_bytes()) {
        Some([b'=' | b':', _, ..]) => Some((index, name.len() + 1)),
        Some([_, ..]) if name.starts_with('-') && !name.starts_with("--") => Some((index, name.len())),
        _ if kind == OptionValue::AttachedPassword || !matches_word(name, &words[index].text) => None,
        _ => (index + 1 < words.len()).then_some((index + 1, 0)),
    }
}

/// Whether `word` can precede the program name: a rule's tool or key, or a variable assignment.
fn is_prefix(word: &Word<'_>) -> bool {
    word.is_function || word.role == Role::Key || word.text.ends_with(b":") || word.text.contains(&b'=')
}

/// Whether `word` is a subcommand that can take an account's token as its operand.
fn is_setup_subcommand(word: &[u8]) -> bool {
    matches!(word, b"init" | b"enable" | b"setup" | b"configure")
}

fn is_identified_keyword(word: &Word<'_>) -> bool {
    word.text.eq_ignore_ascii_case(b"identified")
}

/// Whether `word` is another option, and not a value that starts with `-` or `/`.
fn is_flag(word: &Word<'_>) -> bool {
    word.text.starts_with(b"--") || word.is_option() && !is_strong_password(&word.text[1..]) && !is_opaque(&word.text)
}

fn is_port_mapping(value: &[u8]) -> bool {
    value.contains(&b':') && value.iter().all(|byte| byte.is_ascii_digit() || b":.".contains(byte))
}

/// Whether `word` is `expected`, or a cluster of single-letter options that includes it.
fn matches_word(expected: &str, word: &[u8]) -> bool {
    let word = fields::trim_rule_suffix(word);
    match (expected.as_bytes(), word) {
        ([b'-', letter], [b'-', letters @ ..]) if (2..6).contains(&letters.len()) => {
            letters.iter().all(u8::is_ascii_alphabetic) && letters.contains(letter)
        }
        ([b'/', ..], _) => expected.as_bytes().eq_ignore_ascii_case(word),
        (expected, _) => expected == word,
    }
}

/// The range of each line of `text`, where the escape `\n` ends a line too.
fn split_lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let is_end = |index: &usize| text[*index] == b'\n' || text[*index..].starts_with(b"\\n");
        let end = (start < text.len()).then(|| (start..text.len()).find(is_end).unwrap_or(text.len()))?;
        Some(std::mem::replace(&mut start, end + 1 + usize::from(text.get(end) == Some(&b'\\')))..end)
    })
}
