// The Go twin of the conformance plugin.
package main

import (
	"fmt"
	"log/slog"

	rehook "rehook.dev/sdk"
)

type object = map[string]any

var (
	configMaps = rehook.Kind{APIVersion: "v1", Kind: "ConfigMap", Plural: "configmaps"}
	secretKind = rehook.Kind{APIVersion: "v1", Kind: "Secret", Plural: "secrets"}
	pods       = rehook.Kind{APIVersion: "v1", Kind: "Pod", Plural: "pods"}
)

func init() {
	rehook.Register(rehook.Plugin{
		Describe:  describe,
		Reconcile: reconcile,
		Finalize:  finalize,
		Validate:  validateShelf,
		Mutate:    mutateShelf,
		Convert:   convertShelf,
	})
}

func main() {}

func describe(plugin *rehook.Descriptor) error {
	var config object
	if err := plugin.Config(&config); err != nil {
		return err
	}
	if _, ok := config["refuse"]; ok {
		return rehook.Permanent("InvalidConfig", "refuse: the config asks for that")
	}
	plugin.Name, plugin.Version = "conformance", "1.2.3"
	anything := object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
	settings := object{"colour": object{"type": "string"}, "confined": object{"type": "boolean"}, "shelf": anything}
	plugin.ConfigSchema = rehook.Schema{"type": "object", "properties": settings}
	shelf, _ := config["shelf"].(object)
	group, hasGroup := shelf["group"].(string)
	if release, ok := shelf["release"].(string); ok && hasGroup {
		describeShelf(shelfSettings{group, release}, plugin)
		return nil
	}
	plugin.Manifests = []any{object{"apiVersion": "v1", "kind": "Namespace", "metadata": object{"name": "conformance"}}}
	plugin.Serves(rehook.Kind{APIVersion: "conformance.rehook.dev/v1", Kind: "Trial", Plural: "trials"}).Finalize = true
	sets := plugin.Serves(rehook.Kind{APIVersion: "apps/v1", Kind: "StatefulSet", Plural: "statefulsets"})
	sets.Attach, sets.Selector = true, "!ignored"
	plugin.Manages(configMaps)
	plugin.Manages(secretKind).Namespaces = []string{"default", "other"}
	plugin.Manages(rehook.Kind{APIVersion: "batch/v1", Kind: "Job", Plural: "jobs"}).Optional = true
	plugin.ContributesTo(rehook.Kind{APIVersion: "v1", Kind: "ServiceAccount", Plural: "serviceaccounts"})
	open := plugin.Reads(secretKind)
	open.Names, open.RevealData = []string{"open"}, true
	plugin.RequestRule(rehook.Rule{
		APIGroups: []string{"apps"},
		Resources: []string{"deployments"},
		Verbs:     []string{"get", "list", "watch"},
	})
	plugin.Secrets = rehook.UseSecrets
	if _, ok := config["colour"]; ok {
		plugin.Secrets = rehook.ReadSecrets
	}
	_, confined := config["confined"]
	plugin.CrossNamespace = !confined
	plugin.Registries = []string{"registry.example"}
	plugin.GitHosts, plugin.GitPush = []string{"git.example"}, true
	plugin.AnyLogin = true
	describeOutside(plugin)
	return nil
}

// The parent's name chooses what it does.
func reconcile(seen *rehook.Observed, wanted *rehook.Desired) error {
	parent := seen.ParentRef()
	if parent.Kind == "Shelf" {
		var config shelfConfig
		if err := seen.Config(&config); err != nil {
			return err
		}
		if config.Shelf != nil {
			return reconcileShelf(*config.Shelf, seen, wanted)
		}
	}
	switch parent.Name {
	case "observed":
		observed(seen, wanted)
	case "lookups":
		lookups(seen, wanted)
	case "artifacts":
		artifacts(seen, wanted)
	case "git":
		git(seen, wanted)
	case "functions":
		functions(seen, wanted)
	case "everywhere":
		return everywhere(seen, wanted)
	case "refusals":
		refusals(seen, wanted)
	case "refused":
		_, err := seen.Get(pods.Named("a"), new(object))
		return err
	case "children":
		children(wanted)
	case "secrets":
		secrets(wanted)
	case "reports":
		reports(seen, wanted)
	case "push":
		push(seen, wanted)
	case "http":
		return http(seen, wanted)
	case "actions":
		actions(seen, wanted)
	case "waiting":
		wanted.Apply(configMap("first"))
		wanted.Wait("NotYet", "the first cause counts")
		wanted.Wait("Later", "this one does not")
	case "empty":
		wanted.AllowEmpty = true
	case "retryable":
		wanted.Apply(configMap("dropped"))
		wanted.Status = object{"kept": true}
		return rehook.Retryable("TryAgain", "it may pass")
	case "permanent":
		return rehook.Permanent("GiveUp", "it will not pass")
	case "logs":
		slog.Debug("a debug line")
		slog.Info("an info line", "with", "an attribute")
		slog.Warn("a warning")
		slog.Error("an error")
		fmt.Println("a printed line")
	default:
		explode()
	}
	return nil
}

func finalize(seen *rehook.Observed, wanted *rehook.Desired) error {
	if len(seen.Children()) == 0 {
		wanted.Apply(configMap("farewell")).KeepNulls = true
		wanted.PruneWhileWaiting = true
		wanted.Wait("SayingFarewell", "it is not said yet")
	}
	return nil
}

// specURL is the repository or server that the parent names.
func specURL(seen *rehook.Observed) string {
	var parent rehook.Object[map[string]string, struct{}]
	check(seen.Parent(&parent))
	return parent.Spec["url"]
}

func explode() {
	panic("this parent has no case")
}
