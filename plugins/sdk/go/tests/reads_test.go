package tests

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rehook "rehook.dev/sdk"
	"rehook.dev/sdk/rehooktest"
)

var configMaps = rehook.KindOf[corev1.ConfigMap]()

func configMap(namespace, name string, labels map[string]string) corev1.ConfigMap {
	return corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}
}

func observe(t *testing.T, scenario rehooktest.Scenario) (seen *rehook.Observed) {
	scenario.Parent = object{"kind": "Widget", "metadata": object{"namespace": "here", "name": "parent"}}
	scenario.Run(t, func(given *rehook.Observed, _ *rehook.Desired) error {
		seen = given
		return nil
	})
	return seen
}

func reason[T any](_ T, err error) string {
	return rehook.ReasonOf(err)
}

func TestLookUpsFindObjectsAndChildren(t *testing.T) {
	seen := observe(t, rehooktest.Scenario{
		Children:     []rehooktest.LiveChild{{Object: configMap("here", "b", map[string]string{"tier": "db"})}},
		Objects:      []any{configMap("there", "c", nil), configMap("here", "a", map[string]string{"tier": "web"})},
		Kinds:        map[rehook.Kind]bool{configMaps: true},
		LookupErrors: map[string]error{"Secret": rehook.Retryable("NotGranted", "no")},
	})
	for query, want := range map[rehook.Query]string{
		configMaps.All():                                   "ab",
		configMaps.All().In("*"):                           "abc",
		configMaps.Matching("tier=web"):                    "a",
		configMaps.Matching("!tier").In("*"):               "c",
		configMaps.Matching("tier, tier != web").In("*"):   "b",
		configMaps.Matching("tier in (web, db),tier==db"):  "b",
		configMaps.Matching("tier notin (web,db)").In("*"): "c",
		configMaps.Matching("a b c"):                       "InvalidRequest",
		rehook.KindOf[corev1.Secret]().All():               "NotGranted",
	} {
		var found []corev1.ConfigMap
		got := rehook.ReasonOf(seen.List(query, &found))
		for _, one := range found {
			got += one.Name
		}
		equal(t, got, want)
	}
	equal(t, must(seen.Get(configMaps.Named("c"), new(object))), false)
	equal(t, must(seen.Get(configMaps.Named("c").In("there"), new(object))), true)
	equal(t, seen.Child(configMaps.Named("b")).Readiness.State, rehook.Ready)
	equal(t, seen.Child(configMaps.Named("a")) == nil, true)
	equal(t, must(seen.FindKind("v1", "ConfigMap")), &rehook.ServedKind{Plural: "configmaps", Namespaced: true})

	var unfit []struct {
		Kind int `json:"kind"`
	}
	equal(t, seen.List(configMaps.All(), &unfit).Error(), "correct ConfigMap a: kind: expected int, found string")
}

func TestAnImageAnswersByTagAndByDigest(t *testing.T) {
	seen := observe(t, rehooktest.Scenario{Artifacts: map[string]rehooktest.Image{"r.example/app:v1": {
		Digest: "sha256:a",
		Layers: []rehooktest.Layer{
			{Digest: "sha256:1", Files: map[string]string{"a": "old"}},
			{Digest: "sha256:2", Files: map[string]string{"a": ""}},
		},
	}}})
	image := seen.Artifact("r.example/app@" + must(seen.Artifact("r.example/app:v1").Digest()))
	file := func(content []byte, found bool, err error) []any { return []any{string(content), must(found, err)} }
	equal(t, file(image.File("a")), []any{"", true})
	equal(t, file(image.FileInLayer("sha256:1", "a")), []any{"old", true})
	equal(t, file(image.File("b")), []any{"", false})
	equal(t, reason(image.Layer("sha256:3")), "NotFound")
	equal(t, reason(seen.Artifact("r.example/app:v2").Digest()), "NotFound")
}

func TestARemoteAnswersFromItsCommits(t *testing.T) {
	seen := observe(t, rehooktest.Scenario{Repositories: map[string]rehooktest.Remote{"url": {
		Refs: map[string]string{"refs/heads/main": "2"},
		Commits: []rehooktest.Commit{
			{Commit: rehook.Commit{ID: "1"}, Files: map[string]string{"docs/a": "text"}},
			{Commit: rehook.Commit{ID: "2", Parents: []string{"1"}}, Files: map[string]string{"docs/a": "text", "docs2": ""}},
		},
	}}})
	repository := seen.Repository("url")
	equal(t, must(repository.Resolve("main")), "2")
	equal(t, reason(repository.Resolve("other")), "NotFound")
	equal(t, len(must(repository.History("2", "", 5))), 2)
	equal(t, must(repository.History("2", "docs", 5)), []rehook.Commit{{ID: "1"}})
	equal(t, len(must(repository.Tree("2", ""))), 2)
	files := must(repository.Files("2", "docs"))
	equal(t, []any{len(files), string(files[0].Content), len(files[0].ID)}, []any{1, "text", 40})
}

func TestAFunctionIsKnownByItsImage(t *testing.T) {
	upper := func(list string) (rehook.FunctionOutput, error) {
		return rehook.FunctionOutput{ResourceList: strings.ToUpper(list)}, nil
	}
	seen := observe(t, rehooktest.Scenario{Functions: map[string]rehooktest.Function{"upper": upper}})
	equal(t, must(seen.RunFunction("upper", "a")).ResourceList, "A")
	equal(t, reason(seen.RunFunction("lower", "a")), "UnknownImage")
}

func TestALabelSelectorIsPutInKubectlsSyntaxOrRefused(t *testing.T) {
	text, err := rehook.FormatSelector(&metav1.LabelSelector{
		MatchLabels: map[string]string{"b": "", "a": "1"},
		MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "c", Operator: "NotIn", Values: []string{"x", "y"}}, {Key: "r.example/D_1", Operator: "DoesNotExist"},
		},
	})
	if text != "a=1,b=,c notin (x,y),!r.example/D_1" || err != nil {
		t.Errorf("%q, %v", text, err)
	}
	for _, bad := range []any{
		(*metav1.LabelSelector)(nil), object{"app": "web"}, object{"matchLabels": object{"a": "1,b"}},
		object{"matchLabels": object{"": "x"}}, object{"matchLabels": object{"a/b/c": "x"}}, object{"matchLabels": object{"a": "-x"}},
		object{"matchExpressions": []any{object{"key": "a", "operator": "In"}}},
		object{"matchExpressions": []any{object{"key": "", "operator": "Exists"}}},
	} {
		if got := reason(rehook.FormatSelector(bad)); got != "InvalidSelector" {
			t.Errorf("%v gave %q", bad, got)
		}
	}
}
