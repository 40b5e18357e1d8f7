//! Parses JSON of any structure in bounded memory.

use serde_json::Value;

use super::strict::outside_strings;

/// The most values that are parsed into a tree. A value that takes two bytes as text takes about a
/// hundred in a tree.
pub(crate) const MAX_VALUES: usize = 100_000;

/// Parses the text, or returns all of it as one string if it holds too many values. Returns `None`
/// if parsing fails.
pub(crate) fn parse_bounded(json: &str) -> Option<Value> {
    if has_too_many_values(json.as_bytes()) {
        Some(json.into())
    } else {
        serde_json::from_str(json).ok()
    }
}

fn has_too_many_values(json: &[u8]) -> bool {
    // Every value but the outermost follows a bracket or a comma, so those are counted.
    let mut values = outside_strings(json).filter(|(_, byte)| matches!(byte, b'{' | b'[' | b','));
    json.len() > MAX_VALUES && values.nth(MAX_VALUES).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_counted_and_punctuation_in_strings_is_not() {
        for whole in [
            json!(vec![0; MAX_VALUES]),
            json!({"a": "\"[{,".repeat(MAX_VALUES)}),
        ] {
            assert_eq!(parse_bounded(&whole.to_string()), Some(whole));
        }
        let too_many = json!(vec![0; MAX_VALUES + 1]).to_string();
        assert_eq!(parse_bounded(&too_many), Some(too_many.into()));
    }
}
