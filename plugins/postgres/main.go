// The postgres plugin runs PostgreSQL servers, and keeps databases in them. See docs/plugins/postgres.md.
package main

import rehook "rehook.dev/sdk"

const apiVersion = "plugins.rehook.dev/v1alpha1"

var (
	postgreses   = rehook.Kind{APIVersion: apiVersion, Kind: "Postgres", Plural: "postgreses"}
	databases    = rehook.Kind{APIVersion: apiVersion, Kind: "Database", Plural: "databases"}
	secrets      = rehook.Kind{APIVersion: "v1", Kind: "Secret", Plural: "secrets"}
	configMaps   = rehook.Kind{APIVersion: "v1", Kind: "ConfigMap", Plural: "configmaps"}
	services     = rehook.Kind{APIVersion: "v1", Kind: "Service", Plural: "services"}
	claims       = rehook.Kind{APIVersion: "v1", Kind: "PersistentVolumeClaim", Plural: "persistentvolumeclaims"}
	statefulSets = rehook.Kind{APIVersion: "apps/v1", Kind: "StatefulSet", Plural: "statefulsets"}
)

type Config struct {
	Image string `json:"image" default:"postgres:17" description:"The image of each Postgres that names none."`
}

func describe(plugin *rehook.Descriptor) error {
	plugin.Name, plugin.Version = "postgres", "0.1.0"
	plugin.ServesCRD(rehook.CRD{
		Kind:        postgreses,
		Description: "A PostgreSQL primary with read-only replicas. There is no automatic failover.",
		Spec:        PostgresSpec{},
		Status:      PostgresStatus{},
		Columns:     []rehook.Column{{Name: "Replicas", Type: "integer", JSONPath: ".spec.replicas"}, secretColumn},
	}).Finalize = true
	plugin.ServesCRD(rehook.CRD{
		Kind:        databases,
		Description: "A database in a Postgres, and the role that owns it.",
		Spec:        DatabaseSpec{},
		Status:      DatabaseStatus{},
		Columns:     []rehook.Column{{Name: "Postgres", Type: "string", JSONPath: ".spec.postgres"}, secretColumn},
	}).Finalize = true

	for _, kind := range []rehook.Kind{secrets, configMaps, services, statefulSets} {
		plugin.Manages(kind)
	}
	plugin.Reads(postgreses)
	plugin.ContributesTo(claims)
	plugin.Secrets, plugin.SendSecrets = rehook.UseSecrets, true
	// A Database runs psql in the Pod of a Postgres.
	plugin.Exec = rehook.PodsOfPlugin
	return plugin.Config(&Config{})
}

var secretColumn = rehook.Column{Name: "Secret", Type: "string", JSONPath: ".status.secret"}

var (
	reconcile = byKind(reconcilePostgres, reconcileDatabase)
	finalize  = byKind(finalizePostgres, finalizeDatabase)
)

func byKind(postgres, database rehook.Hook) rehook.Hook {
	return func(seen *rehook.Observed, wanted *rehook.Desired) error {
		if seen.ParentRef().Kind == databases.Kind {
			return database(seen, wanted)
		}
		return postgres(seen, wanted)
	}
}

type object = map[string]any

func manifest(kind rehook.Kind, name string, fields object) object {
	fields["apiVersion"], fields["kind"], fields["metadata"] = kind.APIVersion, kind.Kind, object{"name": name}
	return fields
}

func init() {
	rehook.Register(rehook.Plugin{Describe: describe, Reconcile: reconcile, Finalize: finalize})
}

// Go requires main, but it never runs.
func main() {}
