//! Paths that a sandbox must not make writable.

use leastwise_model::path;

/// Files and directories whose content runs outside the sandbox, or decides what does.
const EXECUTED_PATHS: &str = "/bin /etc /lib /opt/homebrew/bin /sbin /usr/bin /usr/lib /usr/local/bin /usr/local/sbin \
    /usr/sbin ~/.bash_profile ~/.bashrc ~/.cargo/bin ~/.claude/settings.json ~/.config/autostart ~/.config/fish \
    ~/.config/git ~/.config/systemd ~/.gitconfig ~/.local/bin ~/.profile ~/.zprofile ~/.zshenv ~/.zshrc \
    ~/Library/LaunchAgents ~/bin";

/// Whether the absolute path `root` contains, or lies in, a program directory or a startup file.
pub(crate) fn overlaps_executed_path(root: &str, home: &str) -> bool {
    let home = path::usual_home(root).filter(|_| path::below(home, root).is_none()).unwrap_or(home);
    let mut executed_paths = EXECUTED_PATHS.split(' ').map(|name| path::resolve_with_home("/", home, name));
    executed_paths.any(|executed| path::below(root, &executed).or(path::below(&executed, root)).is_some())
}
