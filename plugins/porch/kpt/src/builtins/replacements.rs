//! `apply-replacements`: copies a field of one resource into fields of others.

use super::{field_path::FieldPath, filter::Filter};
use crate::yaml::{Field, MAX_DEPTH, Node};

/// Replacements can copy a resource into itself, which doubles it each time.
const COPY_BUDGET: usize = 32 << 20;

pub fn apply_replacements(config: &Node, resources: &mut [&mut Node]) -> Result<(), String> {
    if config.kind() != "ApplyReplacements" {
        return Err("its config must be an ApplyReplacements resource; name that file in `configPath`".to_owned());
    }
    let mut budget = COPY_BUDGET;
    let replacements = Field::root("config", config).get("replacements")?.list(Replacement::read)?;
    replacements.iter().enumerate().try_for_each(|(at, replacement)| {
        replacement.apply(resources, &mut budget).map_err(|error| format!("replacements[{at}]: {error}"))
    })
}

struct Replacement {
    source: Filter,
    path: FieldPath,
    options: FieldOptions,
    targets: Vec<Target>,
}

struct Target {
    select: Filter,
    reject: Vec<Filter>,
    paths: Vec<FieldPath>,
    options: FieldOptions,
}

struct FieldOptions {
    delimiter: String,
    index: i64,
    create: bool,
}

fn read_path(field: &Field) -> Result<FieldPath, String> {
    FieldPath::parse(if field.node.is_some() { field.text()? } else { "metadata.name".to_owned() }.as_str())
}

impl Replacement {
    fn read(field: &Field) -> Result<Self, String> {
        field.allow(&["source", "targets"])?;
        let (source, targets) = (field.get("source")?, field.get("targets")?);
        if let Some(missing) = [&source, &targets].into_iter().find(|field| field.node.is_none()) {
            return Err(missing.fault("is required"));
        }
        Ok(Self {
            source: Filter::read(&source, &["fieldPath", "options"])?,
            path: read_path(&source.get("fieldPath")?)?,
            options: FieldOptions::read(&source.get("options")?)?,
            targets: targets.list(Target::read)?,
        })
    }

    fn value(&self, resources: &mut [&mut Node]) -> Result<Node, String> {
        let mut sources: Vec<_> = resources.iter_mut().filter(|resource| self.source.matches(resource)).collect();
        let count = sources.len();
        let [source] = &mut sources[..] else {
            return Err(format!("`source` must match one resource, but matches {count}"));
        };
        let place = format!("`{}` of {}", self.path.text, source.title());
        let value = match &self.path.find(source, false)[..] {
            [value] if !value.is_null() => Node::clone(value).without_comments(),
            [] | [_] => return Err(format!("the source field {place} is missing")),
            _ => return Err(format!("the source field {place} matches several fields")),
        };
        let FieldOptions { delimiter, index, .. } = &self.options;
        if delimiter.is_empty() {
            return Ok(value);
        }
        let part = usize::try_from(*index).ok().and_then(|index| value.text()?.split(delimiter.as_str()).nth(index));
        part.map(Node::string)
            .ok_or(format!("the source field {place} has no part {index} when split at {delimiter:?}"))
    }

    fn apply(&self, resources: &mut [&mut Node], budget: &mut usize) -> Result<(), String> {
        let value = self.value(resources)?;
        let (size, depth) = value.extent();
        for target in &self.targets {
            for resource in resources.iter_mut().filter(|resource| target.matches(resource)) {
                for path in &target.paths {
                    let place = format!("`{}` of {}", path.text, resource.title());
                    let fields = path.find(resource, target.options.create);
                    if fields.is_empty() && target.options.create && !path.text.contains('*') {
                        return Err(format!("{place} cannot be created; check the path against the resource"));
                    }
                    for field in fields {
                        let left = budget.checked_sub(size).filter(|_| path.depth() + depth <= MAX_DEPTH);
                        *budget = left.ok_or(format!("{place} would grow too large; copy a smaller field"))?;
                        target.options.write(field, &value).map_err(|error| format!("{place} {error}"))?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Target {
    fn read(field: &Field) -> Result<Self, String> {
        field.allow(&["select", "reject", "fieldPaths", "options"])?;
        let select = field.get("select")?;
        if select.node.is_none() {
            return Err(select.fault("is required"));
        }
        let filter = |field: &Field| Filter::read(field, &["labelSelector", "annotationSelector"]);
        let mut paths = field.get("fieldPaths")?.list(read_path)?;
        if paths.is_empty() {
            paths.push(FieldPath::parse("metadata.name")?);
        }
        let options = FieldOptions::read(&field.get("options")?)?;
        Ok(Self { select: filter(&select)?, reject: field.get("reject")?.list(filter)?, paths, options })
    }

    fn matches(&self, resource: &Node) -> bool {
        self.select.matches(resource)
            && !self.reject.iter().any(|filter| !filter.is_empty() && filter.matches(resource))
    }
}

impl FieldOptions {
    fn read(field: &Field) -> Result<Self, String> {
        field.allow(&["delimiter", "index", "create"])?;
        let index = field.get("index")?;
        Ok(Self {
            delimiter: field.get("delimiter")?.text()?,
            index: match index.node {
                Some(_) => index.text()?.parse().map_err(|_| index.fault("must be a whole number"))?,
                None => 0,
            },
            create: field.get("create")?.text()? == "true",
        })
    }

    /// Puts `new` at the index among the parts of `old`, unless an earlier render already did.
    fn splice(&self, old: &str, new: &str) -> String {
        let [mut parts, added] = [old, new].map(|text| text.split(&self.delimiter).collect::<Vec<_>>());
        let is_longer = parts.len() > added.len();
        let (range, is_there) = match usize::try_from(self.index) {
            Ok(index) if index < parts.len() => (index..index + 1, parts[index..].starts_with(&added)),
            _ if self.index < 0 => (0..0, is_longer && parts.starts_with(&added)),
            _ => (parts.len()..parts.len(), is_longer && parts.ends_with(&added)),
        };
        if !is_there {
            parts.splice(range, added);
        }
        parts.join(&self.delimiter)
    }

    /// A scalar that is a string stays one, whatever is copied into it.
    fn write(&self, field: &mut Node, value: &Node) -> Result<(), String> {
        let text = match (field.text(), value.text()) {
            (Some(old), Some(new)) if !self.delimiter.is_empty() && !field.is_null() => self.splice(old, new),
            (Some(_), Some(new)) if !field.is_null() => new.to_owned(),
            (None, _) | (_, None) if !self.delimiter.is_empty() => {
                return Err("can only use `delimiter` between scalars".to_owned());
            }
            _ => {
                field.replace(value.clone());
                return Ok(());
            }
        };
        if field.is_string() {
            field.set_string(&text)
        } else {
            field.set_untyped(&text)
        }
        Ok(())
    }
}
