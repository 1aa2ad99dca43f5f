package rehook

import "time"

// An HTTPRequest is a URL and how to ask for it, from [Observed.HTTP]. Read it with Get, put its answer in a Secret
// with a [Fill], or send it as an action with [Desired.Send].
//
// An error's reason is NotGranted, InvalidRequest, NotFound, LoginRefused, LimitExceeded or Unavailable.
type HTTPRequest struct {
	URL     string
	Headers map[string]string
	// Secret, in the parent's namespace, is used to log in, and is never shown to the hook. Its ca.crt is trusted.
	Secret string
	// Login says which of the Secret's keys are used.
	Login Login
	// RefreshEvery asks again at this interval, and runs the hook when the answer has changed. Five minutes, if zero.
	RefreshEvery time.Duration

	host Host
}

// A Login is a way to log in with a Secret. The zero value is [BearerLogin].
type Login struct {
	scheme uint32 // The contract's case.
	header string
}

var (
	BearerLogin            = Login{scheme: 0} // With token.
	BasicLogin             = Login{scheme: 1} // With username and password.
	ClientCertificateLogin = Login{scheme: 3} // With tls.crt and tls.key.
	ClientCredentialsLogin = Login{scheme: 4} // OAuth 2, with client-id, client-secret, token-url and any scope.
	AnonymousLogin         = Login{scheme: 5} // Only ca.crt is used.
)

// HeaderLogin sends the Secret's token in the header of this name.
func HeaderLogin(name string) Login {
	return Login{scheme: 2, header: name}
}

// An HTTPResponse is what a server answered. 401, 403, 408, 429 and 5xx are errors instead.
type HTTPResponse struct {
	Status int
	// Headers are those of content-type, etag, last-modified, link and location that it has.
	Headers map[string]string
	// Body has any copy of the login masked.
	Body []byte
}

// A Fill puts the body of a GET into a key of a child Secret. No hook and no recording sees it. Unless the server
// gives it, that child fails, and stays as it is.
type Fill struct {
	Key  string
	From *HTTPRequest
	// Pointer, such as /data/token, takes one value from a JSON body.
	Pointer string
}

// Get gives the answer to a GET. Parents that ask the same share it.
func (r *HTTPRequest) Get() (HTTPResponse, error) {
	return r.host.HTTP(r)
}

// Decode reads a body of JSON.
func (r HTTPResponse) Decode(into any) error {
	if err := decode(string(r.Body), into); err != nil {
		return Retryable("InvalidResponse", "the server's answer, with status %d, does not fit: %v", r.Status, err)
	}
	return nil
}
