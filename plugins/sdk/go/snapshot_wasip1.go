package rehook

import (
	"encoding/json"
	"reflect"
	"runtime"
	"unsafe"

	"rehook.dev/sdk/internal/abi"
)

// `rehook build` stores the module's memory as it is after init, and each call starts from there.

var isSnapshot bool

// This mirrors the runtime's source of seeds.
//
//go:linkname globalRand runtime.globalRand
var globalRand struct {
	_    uintptr
	seed [32]byte
	_    [38]uint64
	init bool
}

//go:linkname randinit runtime.randinit
func randinit()

//go:linkname mrandinit runtime.mrandinit
func mrandinit(thread unsafe.Pointer)

//go:linkname getm runtime.getm
func getm() unsafe.Pointer

//go:linkname typelinks reflect.typelinks
func typelinks() (sections []unsafe.Pointer, offsets [][]int32)

//go:wasmexport rehook_prepare_snapshot
func prepareSnapshot() bool {
	// A goroutine from init would run while the types are studied. A runtime that is laid out otherwise cannot be seeded.
	if runtime.NumGoroutine() > 1 || !globalRand.init || globalRand.seed != [32]byte{} {
		return false
	}
	studyTypes()
	abi.Reserve()
	isSnapshot = true
	return true
}

// resume seeds the runtime as its start would have, so that no two parents share what math/rand gives.
func resume() {
	if isSnapshot {
		abi.StartAdapter()
		globalRand.init = false
		randinit()
		mrandinit(getm())
	}
}

// studyTypes has encoding/json look at every struct with its tags. For a Deployment, that takes most of a call.
func studyTypes() {
	sections, offsets := typelinks()
	for i, section := range sections {
		for _, offset := range offsets[i] {
			// A nil of that type. Encoding a nil pointer runs none of the plugin's code.
			value := *(*any)(unsafe.Pointer(&[2]unsafe.Pointer{unsafe.Add(section, offset)}))
			if t := reflect.TypeOf(value); t.Kind() == reflect.Pointer && hasJSONTags(t.Elem()) {
				_, _ = json.Marshal(value)
				fieldsOf(t.Elem())
			}
		}
	}
	_, _ = Marshal(map[string]any{"": []any{"", 0, 0.5, true, map[string]string{}}})
	// Otherwise each call would collect what this has left.
	runtime.GC()
}

func hasJSONTags(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && t.Field(t.NumField()-1).Tag.Get("json") != ""
}
