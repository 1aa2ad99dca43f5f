package main

// Each function reads, and puts what it got in the status.

import (
	"cmp"
	"fmt"
	"time"

	rehook "rehook.dev/sdk"
)

// check is for reads that no case makes fail.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func reason[T any](_ T, err error) string {
	return rehook.ReasonOf(err)
}

func each[T any](items []T, summary func(T) any) []any {
	summaries := []any{}
	for _, item := range items {
		summaries = append(summaries, summary(item))
	}
	return summaries
}

func observed(seen *rehook.Observed, wanted *rehook.Desired) {
	summary := func(child rehook.ObservedChild) any {
		var live object
		check(child.Decode(&live))
		ref, readiness := child.Ref, string(child.Readiness.State)
		if child.Readiness.State != rehook.Ready {
			readiness += ": " + child.Readiness.Why
		}
		return object{
			"reference":           fmt.Sprintf("%s %s %s/%s", ref.APIVersion, ref.Kind, ref.Namespace, ref.Name),
			"readiness":           readiness,
			"createdAtGeneration": child.CreatedAtGeneration,
			"data":                live["data"],
		}
	}
	var parent rehook.Object[object, struct {
		FirstSeen int64 `json:"firstSeen"`
	}]
	var config object
	check(seen.Parent(&parent))
	check(seen.Config(&config))
	status := object{
		"spec":          parent.Spec,
		"specHash":      rehook.ShortHash(parent.Spec),
		"config":        config,
		"serverVersion": seen.ServerVersion(),
		"firstSeen":     cmp.Or(parent.Status.FirstSeen, seen.Now().Unix()),
		"children":      each(seen.Children(), summary),
		"absent":        seen.Child(configMaps.Named("absent")) == nil,
	}
	if present := seen.Child(configMaps.Named("present")); present != nil {
		status["present"] = summary(*present)
	}
	wanted.Status = status
	for _, child := range seen.Children() {
		wanted.Keep(child.Ref)
	}
}

func lookups(seen *rehook.Observed, wanted *rehook.Desired) {
	data := func(target rehook.Ref) any {
		var found object
		must(seen.Get(target, &found))
		return found["data"]
	}
	names := func(query rehook.Query) ([]any, error) {
		type named = rehook.Object[struct{}, struct{}]
		var found []named
		err := seen.List(query, &found)
		return each(found, func(one named) any { return one.Name }), err
	}
	namespaces := must(seen.FindKind("v1", "Namespace"))
	wanted.Status = object{
		"here":        data(configMaps.Named("a")),
		"elsewhere":   data(configMaps.Named("c").In("other")),
		"absent":      !must(seen.Get(configMaps.Named("absent"), new(object))),
		"revealed":    data(secretKind.Named("open")),
		"hidden":      data(secretKind.Named("closed")),
		"all":         must(names(configMaps.All())),
		"selected":    must(names(configMaps.Matching("tier=web").In("*"))),
		"badSelector": reason(names(configMaps.Matching("a b c"))),
		"notGranted":  reason(seen.Get(pods.Named("a"), new(object))),
		"namespaces":  []any{namespaces.Plural, namespaces.Namespaced},
		"unserved":    must(seen.FindKind("v1", "Unserved")) == nil,
	}
}

func artifacts(seen *rehook.Observed, wanted *rehook.Desired) {
	text := func(content []byte, found bool, err error) any {
		if !must(found, err) {
			return nil
		}
		return string(content)
	}
	image := seen.Artifact("registry.example/app:v1")
	image.PullSecrets = []rehook.PullSecret{{Name: "first"}, {Namespace: "other", Name: "second"}}
	image.RefreshEvery = time.Minute
	uncached := seen.Artifact("registry.example/app:v2")
	uncached.CachedOnly = true
	var manifest object
	check(image.Manifest(&manifest))
	layer := func(index int) string { return manifest["layers"].([]any)[index].(object)["digest"].(string) }
	wanted.Status = object{
		"digest":      must(image.Digest()),
		"manifest":    manifest,
		"layer":       each(must(image.Layer(layer(0))), func(b byte) any { return b }),
		"file":        text(image.File("a.txt")),
		"fileInLayer": text(image.FileInLayer(layer(1), "a.txt")),
		"absent":      text(image.File("absent")) == nil,
		"uncached":    reason(uncached.Digest()),
	}
}

func git(seen *rehook.Observed, wanted *rehook.Desired) {
	repository := seen.Repository(specURL(seen))
	repository.Secret, repository.RefreshEvery = "login", 30*time.Second
	commit := must(repository.Resolve("main"))
	summary := func(c rehook.Commit) any { return []any{c.ID, c.Parents, c.Name, c.Email, c.Time.Unix(), c.Message} }
	entry := func(e rehook.TreeEntry) any { return []any{e.Path, e.ID, e.Size, e.Mode} }
	file := func(f rehook.File) any { return []any{entry(f.TreeEntry), string(f.Content)} }
	wanted.Status = object{
		"commit":        commit,
		"refs":          must(repository.Refs()),
		"history":       each(must(repository.History(commit, "", 5)), summary),
		"historyOfPath": each(must(repository.History(commit, "docs", 5)), summary),
		"tree":          each(must(repository.Tree(commit, "")), entry),
		"files":         each(must(repository.Files(commit, "docs")), file),
		"missing":       reason(repository.Resolve("missing")),
	}
}

func functions(seen *rehook.Observed, wanted *rehook.Desired) {
	output := must(seen.RunFunction("functions.example/known:v1", "kind: ResourceList"))
	unknown := reason(seen.RunFunction("functions.example/unknown:v1", ""))
	wanted.Status = object{"resourceList": output.ResourceList, "log": output.Log, "unknown": unknown}
}

func everywhere(seen *rehook.Observed, wanted *rehook.Desired) error {
	type named = rehook.Object[struct{}, struct{}]
	var found []named
	if err := seen.List(configMaps.Matching("tier=web").In("*"), &found); err != nil {
		return err
	}
	wanted.Status = object{"names": each(found, func(one named) any { return one.Name })}
	return nil
}

func refusals(seen *rehook.Observed, wanted *rehook.Desired) {
	get := func(target rehook.Ref) string { return reason(seen.Get(target, new(object))) }
	list := func(namespace string) string {
		return rehook.ReasonOf(seen.List(configMaps.All().In(namespace), new([]object)))
	}
	pull := func(namespace, name string) string {
		image := seen.Artifact("registry.example/app:v1")
		image.PullSecrets = []rehook.PullSecret{{Namespace: namespace, Name: name}}
		return reason(image.Digest())
	}
	wanted.Status = object{
		"badApiVersion":       get(rehook.Kind{APIVersion: "a/b/c", Kind: "ConfigMap"}.Named("a")),
		"badApiVersionOfKind": reason(seen.FindKind("a/b/c", "ConfigMap")),
		"badName":             get(configMaps.Named("a/b")),
		"badNamespace":        get(configMaps.Named("a").In("A B")),
		"badNamespaceOfList":  list("A B"),
		"hostsNamespace":      list("rehook-system"),
		"badImage":            reason(seen.Artifact("A B").Digest()),
		"otherRegistry":       reason(seen.Artifact("127.0.0.1:1/app:v1").Digest()),
		"badPullSecret":       pull("default", "A B"),
		"otherPullSecret":     pull("third", "login"),
		"badUrl":              reason(seen.Repository("app.git").Refs()),
		"otherGitHost":        reason(seen.Repository("https://127.0.0.1:1/app.git").Refs()),
		"badCommit":           reason(seen.Repository(specURL(seen)).Tree("main", "")),
		"badFunction":         reason(seen.RunFunction("A B", "")),
	}
}
