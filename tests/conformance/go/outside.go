package main

import (
	"time"

	rehook "rehook.dev/sdk"
)

func describeOutside(plugin *rehook.Descriptor) {
	plugin.ContributesTo(rehook.Kind{APIVersion: "apps/v1", Kind: "Deployment", Plural: "deployments"})
	plugin.RequestRule(rehook.Rule{APIGroups: []string{"apps"}, Resources: []string{"deployments/status"}, Verbs: []string{"patch"}})
	plugin.HTTPHosts, plugin.HTTPActionHosts = []string{"http.example"}, []string{"http.example"}
	plugin.Exec, plugin.Eviction, plugin.SendSecrets = rehook.PodsOfChildren, rehook.PodsOfPlugin, true
	if plugin.Secrets == rehook.ReadSecrets {
		plugin.Eviction = rehook.AnyPod
	}
}

func emptySecret(name string) object {
	return object{"apiVersion": "v1", "kind": "Secret", "metadata": object{"name": name}}
}

func loggedIn(seen *rehook.Observed, path string, how rehook.Login) *rehook.HTTPRequest {
	request := seen.HTTP(specURL(seen) + path)
	request.Secret, request.Login = "login", how
	return request
}

func http(seen *rehook.Observed, wanted *rehook.Desired) error {
	item := loggedIn(seen, "/item", rehook.BearerLogin)
	item.Headers["accept"], item.RefreshEvery = "application/json", 30*time.Second
	found, err := item.Get()
	if err != nil {
		return err
	}
	missing, err := seen.HTTP(specURL(seen) + "/missing").Get()
	if err != nil {
		return err
	}
	var body any
	check(found.Decode(&body))
	wanted.Status = object{
		"status":  found.Status,
		"headers": found.Headers,
		"json":    body,
		"missing": []any{missing.Status, string(missing.Body)},
		"notJson": rehook.ReasonOf(missing.Decode(new(any))),
		"broken":  reason(seen.HTTP(specURL(seen) + "/broken").Get()),
		"badUrl":  reason(seen.HTTP("item").Get()),
	}
	token := loggedIn(seen, "/token", rehook.BasicLogin)
	wanted.Apply(emptySecret("filled")).Fills = []rehook.Fill{{Key: "whole", From: token}, {Key: "part", From: token, Pointer: "/token"}}
	return nil
}

func password(encoding rehook.Encoding) rehook.Piece {
	return rehook.SecretValue("account", "password", encoding)
}

// Stage 0 is never ready, so that a live host performs none of the actions.
func gatedChildren(wanted *rehook.Desired) {
	account := wanted.Apply(emptySecret("account"))
	account.Passwords = []rehook.Password{{Key: "password", Length: 24}}
	uri := []rehook.Piece{rehook.Text("db://app:"), password(rehook.URLEncoded), rehook.Text("@db")}
	account.Composed = []rehook.Composed{{Key: "uri", Pieces: uri}}
	wanted.Apply(configMap("gate")).Readiness = rehook.Readiness{State: rehook.Pending, Why: "shut"}
	first := wanted.Apply(configMap("first"))
	first.Stage, first.RollWith, first.RecreateKeepingDependents = 1, rehook.RollingGroup{Name: "members", AtOnce: 2}, true
	theirs := wanted.Contribute(object{
		"apiVersion": "apps/v1", "kind": "Deployment", "metadata": object{"name": "theirs"}, "status": object{"collisionCount": 1},
	})
	theirs.Stage, theirs.WithStatus = 1, true
}

func actions(seen *rehook.Observed, wanted *rehook.Desired) {
	gatedChildren(wanted)
	users := loggedIn(seen, "/users", rehook.HeaderLogin("x-token"))
	users.Headers["content-type"] = "application/json"
	create := wanted.Send("create", "POST", users, rehook.Text(`{"password":"`), password(rehook.JSONString), rehook.Text(`"}`))
	create.Stage, create.AtMostOnce, create.TimeLimit = 1, true, 10*time.Second
	remove := func(key string, how rehook.Login) {
		task := wanted.Send(key, "DELETE", loggedIn(seen, "/users", how))
		task.Stage, task.Destructive, task.AcceptCodes = 1, true, []uint32{404, 410}
	}
	remove("mutual", rehook.ClientCertificateLogin)
	remove("oauth", rehook.ClientCredentialsLogin)
	remove("open", rehook.AnonymousLogin)
	grant := wanted.Exec("grant", "db-0", "db", []string{"psql", "-f", "-"}, password(rehook.Plain), rehook.Text("\n"), password(rehook.Base64))
	grant.Stage, grant.RepeatEvery = 1, 10*time.Minute
	probe := wanted.Exec("probe", "db-0", "", []string{"true"})
	probe.Stage, probe.HideOutput = 2, true
	restart := wanted.Evict("restart", "db-1", "uid-1")
	restart.Stage, restart.Namespace = 2, "other"

	outcomes := []any{}
	for _, key := range []string{"create", "mutual", "grant", "probe", "restart"} {
		if it := must(seen.Outcome(key)); it.Progress != rehook.ActionNotStarted {
			outcomes = append(outcomes, []any{key, it.Progress, it.Code, it.Output, it.Message, it.Time.Unix()})
		}
	}
	wanted.Status = object{"outcomes": outcomes}
}
