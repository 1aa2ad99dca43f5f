package rehook

import "rehook.dev/sdk/internal/abi"

// realReview is the handle of the contract's admission.
type realReview uint32

func (r realReview) Operation() Operation { return operations[abi.Operation(uint32(r))] }
func (r realReview) OldObject() string    { return get(abi.OldObject, uint32(r)).OptionalText() }
func (r realReview) User() string         { return getText(abi.User, uint32(r)) }
func (r realReview) Warn(message string)  { abi.Warn(uint32(r), abi.Valid(message)) }

func (r realReview) Refuse(field, message string) {
	abi.Refuse(uint32(r), abi.Valid(field), abi.Valid(message))
}

// realConversion is the handle of the contract's conversion.
type realConversion uint32

func (c realConversion) APIVersion() string { return getText(abi.APIVersion, uint32(c)) }
func (c realConversion) Keep(field string)  { abi.KeepField(uint32(c), abi.Valid(field)) }
