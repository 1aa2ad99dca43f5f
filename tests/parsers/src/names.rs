use rehook_core::object::labels::{Labels, Selector};
use rehook_formats::reference::{self, Reference};

use crate::git_url::GitUrl;

/// What is accepted has one spelling, which reads back as the same thing and can be taken for nothing else.
pub fn references(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let images: Vec<_> = [Reference::image(&text), Reference::url(&text)].into_iter().flatten().collect();
    for image in &images {
        let spelled = image.to_string();
        assert_eq!(Reference::url(&format!("oci://{spelled}")).as_ref(), Ok(image));
        assert!(spelled.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#%\\".contains(&byte)), "{spelled}");
        assert!(image.repository.path.split('/').all(|part| !matches!(part, "" | "." | "..")), "{spelled}");
    }
    if let Some(prefix) = reference::prefix(&text) {
        assert_eq!(reference::prefix(&prefix).as_ref(), Some(&prefix));
    }
    let Ok(url) = GitUrl::parse(&text) else { return !images.is_empty() };
    let spelled = url.to_string();
    assert!(!spelled.starts_with('-') && spelled.bytes().all(|byte| byte.is_ascii_graphic()), "{spelled}");
    let again = GitUrl::parse(&spelled).unwrap_or_else(|problem| panic!("{spelled}: {problem}"));
    assert_eq!(
        (again.to_string(), again.protocol, again.host_and_port()),
        (spelled, url.protocol, url.host_and_port())
    );
    true
}

/// A selector that is accepted is whole: a term that is added to it narrows it.
pub fn selector(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let Ok(selector) = text.parse::<Selector>() else { return false };
    if !text.trim().is_empty() {
        let labels = Labels::from_iter([("app", "web")]);
        let with = |term: &str| format!("{text},{term}").parse::<Selector>().unwrap().matches(&labels);
        assert_eq!((with("app=web"), with("!app")), (selector.matches(&labels), false));
    }
    true
}
