package abi

import (
	"strings"
	"unsafe"
)

// A Reader takes the fields of a value from memory, in order. It skips the padding before a field. No record of the
// contract has any at its end.
type Reader struct {
	at unsafe.Pointer
}

func read[T uint8 | uint16 | uint32 | uint64](r *Reader) T {
	var value T
	r.at = unsafe.Add(r.at, -uintptr(r.at)&(unsafe.Sizeof(value)-1))
	value = *(*T)(r.at)
	r.at = unsafe.Add(r.at, unsafe.Sizeof(value))
	return value
}

func (r *Reader) U16() uint16 { return read[uint16](r) }
func (r *Reader) U32() uint32 { return read[uint32](r) }
func (r *Reader) U64() uint64 { return read[uint64](r) }
func (r *Reader) Bool() bool  { return read[uint8](r) != 0 }

// Case reads the tag of a variant, an option or a result, whose payload is aligned to four bytes.
func (r *Reader) Case() uint8 { return uint8(r.U32()) }

// WideCase is for a payload that is aligned to eight bytes.
func (r *Reader) WideCase() uint8 { return uint8(r.U64()) }

func (r *Reader) pointer() unsafe.Pointer {
	address := uintptr(r.U32())
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}

// Bytes never gives nil.
func (r *Reader) Bytes() []byte {
	start, length := r.pointer(), r.U32()
	if length == 0 {
		return []byte{}
	}
	return unsafe.Slice((*byte)(start), length)
}

func (r *Reader) Text() string {
	bytes := r.Bytes()
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

// OptionalText gives "" for none.
func (r *Reader) OptionalText() string {
	text, _ := r.TextIfPresent()
	return text
}

func (r *Reader) TextIfPresent() (string, bool) {
	if r.Case() == 0 {
		r.U32()
		r.U32()
		return "", false
	}
	return r.Text(), true
}

// ReadList reads a list, given how to read one item.
func ReadList[T any](r *Reader, item func(*Reader) T) []T {
	inner := &Reader{at: r.pointer()}
	items := make([]T, r.U32())
	for i := range items {
		items[i] = item(inner)
	}
	return items
}

// Words are values in memory. Every value that is handed to the host that way is made of 32-bit words.
type Words []uint32

// lent keeps alive what the host knows only by its address.
var lent []unsafe.Pointer

func lend(start unsafe.Pointer, length int) Words {
	lent = append(lent, start)
	return Words{uint32(uintptr(start)), uint32(length)}
}

// Valid mends text that is not UTF-8, on which the host would trap.
func Valid(text string) string {
	return strings.ToValidUTF8(text, "\uFFFD")
}

func Text(text string) Words {
	text = Valid(text)
	return lend(unsafe.Pointer(unsafe.StringData(text)), len(text))
}

func Bytes(bytes []byte) Words {
	return lend(unsafe.Pointer(unsafe.SliceData(bytes)), len(bytes))
}

func Flag(set bool) Words {
	if set {
		return Words{1}
	}
	return Words{0}
}

// OptionalText takes "" as none.
func OptionalText(text string) Words {
	return append(Flag(text != ""), Text(text)...)
}

// List gives the address and the length of a list, given the words of one item.
func List[T any](items []T, item func(T) Words) (start, length uint32) {
	var words Words
	for _, each := range items {
		words = append(words, item(each)...)
	}
	return words.Address(), uint32(len(items))
}

func (w Words) Address() uint32 {
	if len(w) == 0 {
		return 0
	}
	return lend(unsafe.Pointer(&w[0]), len(w))[0]
}
