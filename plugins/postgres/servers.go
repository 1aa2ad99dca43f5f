package main

import rehook "rehook.dev/sdk"

const (
	container = "postgres"
	port      = 5432
	// The official image's user. files/passwd makes it known in any other.
	user = 999

	nameLabel, instanceLabel, componentLabel = "app.kubernetes.io/name", "app.kubernetes.io/instance", "app.kubernetes.io/component"
)

// A group is the primary or the replicas: a StatefulSet, and a Service of the same name.
type group struct {
	server          server
	name, component string
	size            int
	claims          []string // Each is mounted at /NAME.
	follows         string   // The primary's address, for replicas.
}

func primaryOf(parent Postgres) group {
	s := server(parent.Name)
	return group{server: s, name: s.primary(), component: "primary", size: 1, claims: []string{"data", "backups"}}
}

func replicasOf(parent Postgres) group {
	s := server(parent.Name)
	return group{
		server: s, name: s.replicas(), component: "replica", size: parent.Spec.Replicas, claims: []string{"data"},
		follows: address(s.primary(), parent.Namespace),
	}
}

func (g group) labels() object {
	return object{nameLabel: "postgres", instanceLabel: g.server, componentLabel: g.component}
}

func (g group) service() object {
	return manifest(services, g.name, object{"spec": object{
		"selector": g.labels(),
		"ports":    []object{{"name": "postgres", "port": port}},
	}})
}

func (g group) statefulSet(spec PostgresSpec, files rehook.Ref) object {
	var templates []object
	for _, name := range g.claims {
		templates = append(templates, spec.Storage.claimTemplate(name))
	}
	return manifest(statefulSets, g.name, object{"spec": object{
		"replicas":    g.size,
		"serviceName": g.name,
		// The default policy would never replace a Pod that a bad setting has broken.
		"podManagementPolicy":  "Parallel",
		"selector":             object{"matchLabels": g.labels()},
		"template":             object{"metadata": object{"labels": g.labels()}, "spec": g.pod(spec, files)},
		"volumeClaimTemplates": templates,
	}})
}

func (g group) pod(spec PostgresSpec, files rehook.Ref) object {
	mounts := []object{
		{"name": "files", "mountPath": "/files"},
		{"name": "files", "mountPath": "/etc/passwd", "subPath": "passwd"},
		{"name": "server-tls", "mountPath": "/tls/server"},
		{"name": "replica-tls", "mountPath": "/tls/replica"},
		{"name": "tmp", "mountPath": "/tmp"},
	}
	for _, name := range g.claims {
		mounts = append(mounts, object{"name": name, "mountPath": "/" + name})
	}
	env := []object{{"name": "PGDATA", "value": "/data/pgdata"}, {"name": "PGHOST", "value": "/tmp"}}
	if g.follows != "" {
		env = append(env, object{"name": "PRIMARY", "value": g.follows})
	}
	apart := object{
		"topologyKey":   "kubernetes.io/hostname",
		"labelSelector": object{"matchLabels": object{nameLabel: "postgres", instanceLabel: g.server}},
	}
	return object{
		"automountServiceAccountToken": false,
		"enableServiceLinks":           false,
		"affinity": object{"podAntiAffinity": object{
			"preferredDuringSchedulingIgnoredDuringExecution": []object{{"weight": 100, "podAffinityTerm": apart}},
		}},
		"securityContext": object{
			"runAsNonRoot": true, "runAsUser": user, "runAsGroup": user,
			"fsGroup": user, "fsGroupChangePolicy": "OnRootMismatch",
			"seccompProfile": object{"type": "RuntimeDefault"},
		},
		"containers": []object{{
			"name":           container,
			"image":          spec.Image,
			"command":        []string{"sh", "/files/start.sh"},
			"env":            env,
			"ports":          []object{{"name": "postgres", "containerPort": port}},
			"resources":      spec.Resources,
			"volumeMounts":   mounts,
			"readinessProbe": object{"exec": object{"command": []string{"pg_isready"}}, "periodSeconds": 5, "timeoutSeconds": 5},
			"securityContext": object{
				"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": object{"drop": []string{"ALL"}},
			},
		}},
		"volumes": []object{
			{"name": "files", "configMap": object{"name": files.Name}},
			// PostgreSQL refuses a key that others can read.
			{"name": "server-tls", "secret": object{"secretName": g.server.serverTLS(), "defaultMode": 0o440}},
			{"name": "replica-tls", "secret": object{"secretName": g.server.replicaTLS(), "defaultMode": 0o440}},
			{"name": "tmp", "emptyDir": object{}},
		},
	}
}
