// Package abi calls the host by the component model's canonical ABI. It is empty except on wasip1.
//
// The contract's functions are declared here and not generated; docs/sdk/go.md in rehook's repository says why, under
// "Why the bindings are not generated". rehook build checks each signature against wit/, and a test checks that none
// is missing.
package abi
