//! The type on which each capability implements its generated WIT traits.

use rehook_sandbox::State;
use wasmtime::component::HasData;

pub struct Imports<'a>(pub &'a mut State);

pub struct HasImports;

impl HasData for HasImports {
    type Data<'a> = Imports<'a>;
}
