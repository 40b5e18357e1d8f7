//! Parses JSON of no known shape in bounded memory.

use serde_json::Value;

use super::closing_quote;

/// A value written in two bytes takes about a hundred in a tree.
pub(crate) const MOST_VALUES: usize = 100_000;

/// The value, or the text as one string if it holds too many values.
pub(crate) fn tree(json: &str) -> Option<Value> {
    if is_crowded(json.as_bytes()) { Some(json.into()) } else { serde_json::from_str(json).ok() }
}

fn is_crowded(json: &[u8]) -> bool {
    if json.len() <= MOST_VALUES {
        return false;
    }
    let (mut at, mut values) = (0, 0);
    while let Some(byte) = json.get(at).filter(|_| values <= MOST_VALUES) {
        match byte {
            b'"' => at = closing_quote(json, at).unwrap_or(json.len()),
            b'{' | b'[' | b',' => values += 1,
            _ => {}
        }
        at += 1;
    }
    values > MOST_VALUES
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_counted_and_signs_in_strings_are_not() {
        for whole in [json!(vec![0; MOST_VALUES]), json!({"a": "\"[{,".repeat(MOST_VALUES)})] {
            assert_eq!(tree(&whole.to_string()), Some(whole));
        }
        let crowded = json!(vec![0; MOST_VALUES + 1]).to_string();
        assert_eq!(tree(&crowded), Some(crowded.into()));
    }
}
