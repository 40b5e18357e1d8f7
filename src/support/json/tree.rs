//! Parses JSON of no known shape in bounded memory.

use serde_json::Value;

use super::strict::outside_strings;

/// A value written in two bytes takes about a hundred in a tree.
pub(crate) const MAX_VALUES: usize = 100_000;

/// The value, or the text as one string if it holds too many values.
pub(crate) fn parse_bounded(json: &str) -> Option<Value> {
    if is_crowded(json.as_bytes()) {
        Some(json.into())
    } else {
        serde_json::from_str(json).ok()
    }
}

fn is_crowded(json: &[u8]) -> bool {
    let mut values = outside_strings(json).filter(|(_, byte)| matches!(byte, b'{' | b'[' | b','));
    json.len() > MAX_VALUES && values.nth(MAX_VALUES).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_counted_and_signs_in_strings_are_not() {
        for whole in [
            json!(vec![0; MAX_VALUES]),
            json!({"a": "\"[{,".repeat(MAX_VALUES)}),
        ] {
            assert_eq!(parse_bounded(&whole.to_string()), Some(whole));
        }
        let crowded = json!(vec![0; MAX_VALUES + 1]).to_string();
        assert_eq!(parse_bounded(&crowded), Some(crowded.into()));
    }
}
