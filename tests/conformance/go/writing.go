package main

// Each function returns one family of results.

import (
	"time"

	rehook "rehook.dev/sdk"
)

func configMap(name string) object {
	return object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": name}, "data": object{"name": name}}
}

func children(wanted *rehook.Desired) {
	late := wanted.Apply(configMap("late"))
	late.Stage, late.ReadyWhenCondition, late.Disposal = 2, "Available", rehook.Delete
	wanted.Apply(configMap("plain"))
	retained := wanted.Apply(configMap("retained"))
	retained.ReadyWhenApplied, retained.Disposal, retained.Adopt = true, rehook.Retain, true
	shared := wanted.Apply(configMap("shared"))
	shared.Shared, shared.Readiness.State = true, rehook.Ready
	owned := wanted.Apply(configMap("owned"))
	owned.OwnedBy = configMaps.Named("plain")
	owned.AlsoOwnedBy = []rehook.Ref{configMaps.Named("retained"), configMaps.Named("shared")}
	pending := wanted.Apply(configMap("pending"))
	pending.Readiness, pending.Recreate = rehook.Readiness{State: rehook.Pending, Why: "soon"}, true
	failed := wanted.Apply(configMap("failed"))
	failed.Readiness = rehook.Readiness{State: rehook.Failed, Why: "never"}
	failed.Slot = rehook.Slot{Pool: "builds", Limit: 3}
	loud := wanted.Apply(configMap("loud"))
	loud.InitialOnly = []string{"/data/name"}
	loud.OnCreated = []rehook.Event{{Reason: "Created", Message: "made"}}
	loud.OnUpdated = []rehook.Event{{Reason: "Updated", Message: "changed"}}
	loud.OnCreateFailed = []rehook.Event{{Warning: true, Reason: "CreateFailed", Message: "not made"}}
	loud.OnUpdateFailed = []rehook.Event{{Warning: true, Reason: "UpdateFailed", Message: "not changed"}}
	wanted.Keep(configMaps.Named("kept").In("other")).Stage = 1
	metadata := object{"name": "default", "labels": object{"a": "b"}}
	wanted.Contribute(object{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}).Stage = 1
	wanted.Offer(configMaps.Named("offered"))
	wanted.Dispose(configMaps.Named("spared"), rehook.Retain)
	wanted.Dispose(configMaps.Named("doomed"), rehook.Delete)
}

func secrets(wanted *rehook.Desired) {
	secret := func(name string) *rehook.Child {
		return wanted.Apply(object{"apiVersion": "v1", "kind": "Secret", "metadata": object{"name": name}})
	}
	login := secret("login")
	login.Passwords = []rehook.Password{{Key: "password", Length: 24}}
	login.KeyPairs = []rehook.KeyPair{{PrivateKey: "id", PublicKey: "id.pub", Algorithm: rehook.Ed25519}}
	login.RotateOn = "1"
	secret("authority").Certificate = &rehook.Certificate{Usage: rehook.AuthorityCertificate, CommonName: "root"}
	secret("server").Certificate = &rehook.Certificate{
		Usage:      rehook.ServerCertificate,
		CommonName: "server",
		DNSNames:   []string{"a.example", "*.b.example"},
		Issuer:     "authority",
		ValidFor:   time.Hour,
		Algorithm:  rehook.RSA2048,
	}
	secret("client").Certificate = &rehook.Certificate{
		Usage:      rehook.ClientCertificate,
		CommonName: "client",
		Issuer:     "authority",
		ValidFor:   time.Hour,
	}
}

func reports(seen *rehook.Observed, wanted *rehook.Desired) {
	numbers := []any{0, -1, 1.5, int64(4_294_967_296)}
	wanted.Status = object{"text": "<é> & \U0001f600\n", "numbers": numbers, "nested": object{"yes": true}}
	wanted.SetCondition(rehook.Condition{Type: "Healthy", Status: rehook.False, Reason: "Replaced"})
	wanted.SetCondition(rehook.Condition{Type: "Healthy", Status: rehook.True, Reason: "Fine"})
	wanted.SetCondition(rehook.Condition{Type: "Degraded", Status: rehook.False, Reason: "Whole", Message: "nothing is missing"})
	wanted.SetCondition(rehook.Condition{Type: "Reachable", Status: rehook.Unknown, Reason: "NotProbed"})
	wanted.Labels["example.com/kind"] = seen.ParentRef().Kind
	wanted.Annotations["example.com/note"] = "a note"
	wanted.Emit(rehook.Event{Reason: "Noted", Message: "about the parent"})
	wanted.Emit(rehook.Event{Warning: true, Reason: "Odd", Message: "about another", About: configMaps.Named("odd")})
	wanted.RunAgainAfter(30 * time.Second)
	wanted.RunAgainAfter(90 * time.Second)
}

func push(seen *rehook.Observed, wanted *rehook.Desired) {
	repository := seen.Repository(specURL(seen))
	repository.Secret = "login"
	by := func(message string) rehook.Authorship {
		return rehook.Authorship{Name: "A", Email: "a@example.com", Time: time.Unix(1_700_000_000, 0), Message: message}
	}
	push := wanted.Push(repository)
	root := push.AddCommit(rehook.NewCommit{
		Authorship: by("first"),
		Changes:    []rehook.FileChange{{Path: "a.txt", Content: []byte("text")}, {Path: "a.bin", Content: []byte{0, 255}}},
	})
	next := push.AddCommit(rehook.NewCommit{
		Parent:     root,
		Authorship: by("second"),
		Changes:    []rehook.FileChange{{Path: "a.txt", Remove: true}},
	})
	push.SetRef(rehook.RefUpdate{Name: "refs/heads/new", Target: next})
	push.SetRef(rehook.RefUpdate{Name: "refs/tags/old", Expected: "fc0a33fe1dba39227fe1ac7a3675643be26957f5"})
}
