//! The library names an option in backticks, as `capture_time`. Here it becomes --capture-time.

use omikin::data::options;
use omikin::io::SIDE_FILES;

/// Flags that stand for arguments of the library other than options and side files.
const ARGUMENTS: [&str; 6] = ["sample", "model", "velocity_model", "threads", "device", "memory"];

fn is_flag(name: &str) -> bool {
    options::table().any(|spec| spec.name == name)
        || SIDE_FILES.iter().any(|(kind, _)| *kind == name)
        || ARGUMENTS.contains(&name)
}

/// The length of the text in double quotes that `text` starts with, if it is closed.
fn quoted_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    let closes = |c: char| {
        !std::mem::replace(&mut escaped, false) && {
            escaped = c == '\\';
            c == '"'
        }
    };
    Some(text.strip_prefix('"')?.find(closes)? + 2)
}

/// The message with its options as flags. The user's own text, in quotes or in a path, is kept.
pub fn in_message(message: &str) -> String {
    let (mut shown, mut rest) = (String::new(), message);
    while let Some(first) = rest.chars().next() {
        let starts_word = shown.is_empty() || shown.ends_with([' ', '(']);
        let named = rest.strip_prefix('`').and_then(|inner| inner.split_once('`'));
        if let Some((name, after)) = named.filter(|(name, _)| starts_word && is_flag(name)) {
            shown += &format!("--{}", name.replace('_', "-"));
            rest = after;
        } else {
            let (kept, after) = rest.split_at(quoted_length(rest).unwrap_or(first.len_utf8()));
            shown += kept;
            rest = after;
        }
    }
    shown
}
