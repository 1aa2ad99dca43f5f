//! What a plugin's author uses: the commands, and the SDK of each language.

mod cases;
mod chart;
mod completions;
mod dev;
mod docs;
mod folder;
mod go;
mod grants;
mod language;
mod python;
mod recipes;
mod recording;
mod render;
mod rust;
mod tutorial;
mod typescript;
