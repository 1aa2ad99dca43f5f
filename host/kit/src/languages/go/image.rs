//! Rewrites a core module of Go's so that it starts in a given state. Wizer would keep Go's own data segments too,
//! which are already as many as a module may have.

use anyhow::{Result, bail};
use wasm_encoder::{
    ConstExpr, DataSection, ExportKind, ExportSection, GlobalSection, GlobalType, MemorySection, MemoryType, Module,
    RawSection, ValType,
    reencode::{Reencode, RoundtripReencoder},
};
use wasmparser::{Parser, Payload};
use wasmtime::Val;

pub const INITIALIZE: &str = "_initialize";
const PAGE: usize = 64 << 10;
/// Zeros are left out by blocks of this size.
const BLOCK: usize = 128;

/// Exports each global under its index.
pub fn with_globals_exported(module: &[u8]) -> Result<Vec<u8>> {
    let mut globals = 0;
    rewrite(module, |payload, to| {
        match payload {
            Payload::GlobalSection(section) => globals = section.count(),
            Payload::ExportSection(section) => {
                let mut exports = ExportSection::new();
                RoundtripReencoder.parse_export_section(&mut exports, section.clone())?;
                for index in 0..globals {
                    exports.export(&index.to_string(), ExportKind::Global, index);
                }
                to.section(&exports);
                return Ok(true);
            }
            _ => {}
        }
        Ok(false)
    })
}

pub fn with_state(module: &[u8], globals: &[Val], memory: &[u8]) -> Result<Vec<u8>> {
    rewrite(module, |payload, to| {
        match payload {
            Payload::GlobalSection(_) => to.section(&global_section(globals)?),
            Payload::DataSection(_) => to.section(&data_section(memory)),
            Payload::MemorySection(_) => {
                let minimum = (memory.len() / PAGE) as u64;
                let size = MemoryType { minimum, maximum: None, memory64: false, shared: false, page_size_log2: None };
                to.section(MemorySection::new().memory(size))
            }
            Payload::ExportSection(section) => {
                let mut exports = ExportSection::new();
                for export in section.clone().into_iter().flatten().filter(|export| export.name != INITIALIZE) {
                    RoundtripReencoder.parse_export(&mut exports, export)?;
                }
                to.section(&exports)
            }
            _ => return Ok(false),
        };
        Ok(true)
    })
}

/// Copies each section for which `replace` has not written another.
fn rewrite(module: &[u8], mut replace: impl FnMut(&Payload, &mut Module) -> Result<bool>) -> Result<Vec<u8>> {
    let mut to = Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        if let (false, Some((id, range))) = (replace(&payload, &mut to)?, payload.as_section()) {
            to.section(&RawSection { id, data: &module[range.start as usize..range.end as usize] });
        }
    }
    Ok(to.finish())
}

fn global_section(values: &[Val]) -> Result<GlobalSection> {
    let mut section = GlobalSection::new();
    for value in values {
        let (val_type, value) = match *value {
            Val::I32(number) => (ValType::I32, ConstExpr::i32_const(number)),
            Val::I64(number) => (ValType::I64, ConstExpr::i64_const(number)),
            _ => bail!("this version of Go has a global that is no integer"),
        };
        section.global(GlobalType { val_type, mutable: true, shared: false }, &value);
    }
    Ok(section)
}

fn data_section(memory: &[u8]) -> DataSection {
    let (mut section, mut start) = (DataSection::new(), 0);
    let are_used: Vec<bool> = memory.chunks(BLOCK).map(|block| block != [0; BLOCK]).collect();
    for run in are_used.chunk_by(PartialEq::eq) {
        let end = start + run.len() * BLOCK;
        if run[0] {
            section.active(0, &ConstExpr::i32_const(start as i32), memory[start..end].iter().copied());
        }
        start = end;
    }
    section
}
