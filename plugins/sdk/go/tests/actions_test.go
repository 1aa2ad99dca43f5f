package tests

import (
	"errors"
	"testing"
	"time"

	rehook "rehook.dev/sdk"
	"rehook.dev/sdk/rehooktest"
)

var someParent = object{"kind": "Widget", "metadata": object{"name": "parent"}}

func TestTheFirstCannedAnswerThatFitsIsUsed(t *testing.T) {
	seen := observe(t, rehooktest.Scenario{Reads: []rehooktest.Read{
		{Read: "http", Of: object{"url": "a"}, Answer: object{"headers": object{"etag": "1"}, "body": `{"size": 3}`}},
		{Read: "http", Of: object{"url": "b"}, Problem: &rehook.Problem{Reason: "LoginRefused"}},
		{Read: "http", Answer: object{"status": 404}},
	}})
	response := must(seen.HTTP("a").Get())
	var body struct{ Size int }
	equal(t, []any{response.Decode(&body), body.Size}, []any{nil, 3})
	equal(t, []any{response.Status, response.Headers["etag"]}, []any{200, "1"})
	equal(t, reason(seen.HTTP("b").Get()), "LoginRefused")
	missing := must(seen.HTTP("c").Get())
	equal(t, []any{missing.Status, rehook.ReasonOf(missing.Decode(&body))}, []any{404, "InvalidResponse"})
	equal(t, reason(observe(t, rehooktest.Scenario{}).HTTP("a").Get()), "Unavailable")
}

func TestAnActionWithNoAnswerHasNotStarted(t *testing.T) {
	seen := observe(t, rehooktest.Scenario{Reads: []rehooktest.Read{
		{Read: "outcome", Of: object{"key": "a"}, Answer: object{"progress": "succeeded", "code": 0, "output": "", "time": 9}},
		{Read: "outcome", Of: object{"key": "b"}},
	}})
	done := rehook.Outcome{Progress: rehook.ActionSucceeded, Code: new(uint32), Output: new(""), Time: time.Unix(9, 0).UTC()}
	equal(t, must(seen.Outcome("a")), done)
	equal(t, must(seen.Outcome("b")), rehook.Outcome{})
	equal(t, must(seen.Outcome("c")).Progress, rehook.ActionNotStarted)
}

func TestAFillWithAProblemFailsTheHook(t *testing.T) {
	hook := func(seen *rehook.Observed, wanted *rehook.Desired) error {
		secret := wanted.Apply(object{"kind": "Secret", "metadata": object{"name": "token"}})
		secret.Fills = []rehook.Fill{{Key: "token", From: seen.HTTP("a"), Pointer: "/token"}}
		return nil
	}
	scenario := rehooktest.Scenario{Parent: someParent}
	scenario.Run(t, hook).Child("Secret", "token", nil)
	missing := &rehook.Problem{Reason: "NotFound"}
	scenario.Reads = []rehooktest.Read{{Read: "httpValue", Of: object{"url": "a", "pointer": "/token"}, Problem: missing}}
	failed := scenario.Try(t, hook)
	equal(t, []any{failed.Failure.Reason, len(failed.Children)}, []any{"NotFound", 0})
}

func TestActionsDoNotOutliveAFailure(t *testing.T) {
	var failure error
	hook := func(_ *rehook.Observed, wanted *rehook.Desired) error {
		wanted.Evict("restart", "db-0", "uid").Stage = 2
		return failure
	}
	scenario := rehooktest.Scenario{Parent: someParent}
	equal(t, scenario.Run(t, hook).Task("restart"), &rehook.Task{Key: "restart", Evict: &rehook.Evict{Pod: "db-0", UID: "uid"}, Stage: 2})
	failure = errors.New("no")
	equal(t, len(scenario.Try(t, hook).Tasks), 0)
}
