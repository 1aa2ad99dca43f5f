//! WASI's randomness, as a library that makes passwords would draw it.

wit_bindgen::generate!({
    inline: "
        package tests:scripted;
        world drawing { import wasi:random/random@0.2.0; }
        package wasi:random@0.2.0 {
            interface random { get-random-bytes: func(len: u64) -> list<u8>; }
        }
    ",
    generate_all,
});

pub fn hex(bytes: u64) -> String {
    wasi::random::random::get_random_bytes(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
