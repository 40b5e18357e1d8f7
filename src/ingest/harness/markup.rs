//! Reads the XML-like tags with which harnesses mark the text that they add to a conversation.
//!
//! The text is not XML: nothing in it is escaped, and an element may quote its own closing tag.

/// Returns the name of the tag that `text` starts with.
pub(super) fn opening_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let name_len = rest.find(|c: char| !c.is_ascii_lowercase() && c != '-' && c != '_')?;
    let (name, after) = rest.split_at(name_len);
    (!name.is_empty() && after.starts_with(['>', ' ', '\n'])).then_some(name)
}

/// Returns the text inside an element that has no attributes. It runs to the last closing tag,
/// since output may quote one.
pub(super) fn element_text<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let (_, after_opening) = text.split_once(&format!("<{name}>"))?;
    let (inner, _) = after_opening.rsplit_once(&format!("</{name}>"))?;
    Some(inner)
}

/// An element at the start of a text.
pub(super) struct Element<'t> {
    pub name: &'t str,
    attributes: &'t str,
    /// The text up to the first closing tag.
    pub inner: &'t str,
    /// The text after the element.
    pub rest: &'t str,
}

impl<'t> Element<'t> {
    /// Returns `None` unless the text, after any white space, starts with a whole element.
    pub fn leading(text: &'t str) -> Option<Self> {
        let text = text.trim_start();
        let name = opening_tag(text)?;
        let (tag_and_inner, rest) = text[name.len() + 1..].split_once(&format!("</{name}>"))?;
        let end = end_of_tag(tag_and_inner)?;
        Some(Self {
            name,
            attributes: &tag_and_inner[..end],
            inner: &tag_and_inner[end + 1..],
            rest,
        })
    }

    pub fn attribute(&self, name: &str) -> Option<&'t str> {
        let (_, value) = self.attributes.split_once(&format!(" {name}=\""))?;
        value.split('"').next()
    }
}

/// Finds the `>` that ends an opening tag. A quoted value may hold a `>` or a lone `"`.
fn end_of_tag(text: &str) -> Option<usize> {
    let mut is_quoted = false;
    let end = text.bytes().enumerate().position(|(at, byte)| {
        is_quoted ^= byte == b'"';
        let follows_value = || text[..at].ends_with('"') && !text[..at].ends_with("=\"");
        byte == b'>' && (!is_quoted || follows_value())
    });
    end.or_else(|| text.find('>'))
}

/// Drops the elements at the start of `text` for whose names `is_injected` is true.
pub(super) fn strip_leading(mut text: &str, is_injected: impl Fn(&str) -> bool) -> &str {
    while opening_tag(text.trim_start()).is_some_and(&is_injected)
        && let Some(element) = Element::leading(text)
    {
        text = element.rest.trim_start();
    }
    text
}
