package rehook

import (
	"maps"
	"slices"
	"unsafe"

	"rehook.dev/sdk/internal/abi"
)

func openRequest(request *HTTPRequest) uint32 {
	handle := abi.NewRequest(abi.Valid(request.URL))
	for _, name := range slices.Sorted(maps.Keys(request.Headers)) {
		abi.AddHeader(handle, name, abi.Valid(request.Headers[name]))
	}
	if request.Secret != "" {
		abi.RequestLogInWith(handle, request.Secret, request.Login.scheme, request.Login.header)
	}
	if request.RefreshEvery != 0 {
		abi.RequestRefreshEvery(handle, wholeSeconds(request.RefreshEvery))
	}
	return handle
}

func (realHost) HTTP(request *HTTPRequest) (HTTPResponse, error) {
	handle := openRequest(request)
	defer abi.DropRequest(handle)
	return ask(readResponse, func(result unsafe.Pointer) { abi.Get(handle, result) })
}

func readResponse(r *abi.Reader) HTTPResponse {
	response := HTTPResponse{Status: int(r.U16()), Headers: map[string]string{}}
	for _, header := range abi.ReadList(r, readPair) {
		name, value := header[0], header[1]
		if earlier, repeated := response.Headers[name]; repeated {
			value = earlier + ", " + value
		}
		response.Headers[name] = value
	}
	response.Body = r.Bytes()
	return response
}

func sendFill(fill Fill, child uint32) {
	request := openRequest(fill.From)
	abi.Fill(request, child, fill.Key, fill.Pointer != "", fill.Pointer)
	abi.DropRequest(request)
}
