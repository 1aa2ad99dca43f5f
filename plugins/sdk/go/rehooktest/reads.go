package rehooktest

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"time"

	rehook "rehook.dev/sdk"
)

// A Read is a canned answer, with the shape of an entry in a case's reads.yaml. The first that fits is used.
//
//	Read       Of            Answer                                 If none fits
//	http       url           status, headers, body                  Unavailable
//	httpValue  url, pointer  the text for a [rehook.Fill]           The fill succeeds
//	outcome    key           progress, code, output, message, time  The action has not started
type Read struct {
	Read string `json:"read"`
	// Of has fields that the question must have. One that is left out fits any value.
	Of map[string]any `json:"of"`
	// Answer is a value with a JSON form.
	Answer any `json:"answer"`
	// Problem takes the place of the answer.
	Problem *rehook.Problem `json:"problem"`
}

func (r Read) fits(kind string, question map[string]any) bool {
	for field, value := range r.Of {
		if !reflect.DeepEqual(value, question[field]) {
			return false
		}
	}
	return r.Read == kind
}

// canned decodes the answer to a question. A misspelt field ends the test.
func (h *host) canned(kind string, question map[string]any, into any) (found bool, err error) {
	for _, read := range h.scenario.Reads {
		if !read.fits(kind, question) {
			continue
		}
		if read.Problem != nil {
			return true, read.Problem
		}
		text, err := rehook.Marshal(read.Answer)
		if err == nil {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.DisallowUnknownFields()
			err = decoder.Decode(into)
		}
		if err != nil {
			h.t.Fatalf("correct the answer to the read %s of %v: %v", kind, question, err)
		}
		return true, nil
	}
	return false, nil
}

func (h *host) HTTP(request *rehook.HTTPRequest) (rehook.HTTPResponse, error) {
	answer := struct {
		Status  int
		Headers map[string]string
		Body    string
	}{Status: 200}
	if found, err := h.canned("http", map[string]any{"url": request.URL}, &answer); !found || err != nil {
		return rehook.HTTPResponse{}, cmp.Or(err, rehook.Retryable("Unavailable", "the scenario has no answer for %s", request.URL))
	}
	return rehook.HTTPResponse{Status: answer.Status, Headers: answer.Headers, Body: []byte(answer.Body)}, nil
}

func (h *host) Outcome(key string) (rehook.Outcome, error) {
	var answer *struct {
		rehook.Outcome
		Time int64
	}
	if _, err := h.canned("outcome", map[string]any{"key": key}, &answer); answer == nil {
		return rehook.Outcome{}, err
	}
	answer.Outcome.Time = time.Unix(answer.Time, 0).UTC()
	return answer.Outcome, nil
}

// filling fails the hook, as the host does, if one of its fills has a problem.
func (h *host) filling(hook rehook.Hook) rehook.Hook {
	return func(seen *rehook.Observed, wanted *rehook.Desired) error {
		if err := hook(seen, wanted); err != nil {
			return err
		}
		for _, child := range wanted.Children {
			for _, fill := range child.Fills {
				question := map[string]any{"url": fill.From.URL}
				if fill.Pointer != "" {
					question["pointer"] = fill.Pointer
				}
				if _, err := h.canned("httpValue", question, new(string)); err != nil {
					return err
				}
			}
		}
		return nil
	}
}
