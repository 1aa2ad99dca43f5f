package main

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	rehook "rehook.dev/sdk"
)

type Postgres = rehook.Object[PostgresSpec, PostgresStatus]

type PostgresSpec struct {
	Image          string            `json:"image,omitempty" description:"Needs sh, gzip and PostgreSQL's programs on PATH."`
	Replicas       int               `json:"replicas" default:"1" minimum:"0" maximum:"8" description:"Beside the primary."`
	Storage        Storage           `json:"storage" default:"{}"`
	Parameters     map[string]string `json:"parameters,omitempty" description:"Settings. A change restarts the servers."`
	Resources      any               `json:"resources,omitempty" description:"Each server's requests and limits."`
	BackupOnDelete bool              `json:"backupOnDelete" default:"true" description:"Deletion waits for a dump."`
}

type PostgresStatus struct {
	Secret  string `json:"secret" description:"The Secret with the superuser's login."`
	Started bool   `json:"started" description:"The primary has been ready, so it may hold data."`
}

// A server is the name of a Postgres, from which those of its children follow.
type server string

func (s server) primary() string    { return string(s) + "-primary" }
func (s server) primaryPod() string { return s.primary() + "-0" }
func (s server) replicas() string   { return string(s) + "-replicas" }
func (s server) authority() string  { return string(s) + "-ca" }
func (s server) serverTLS() string  { return string(s) + "-server-tls" }
func (s server) replicaTLS() string { return string(s) + "-replica-tls" }
func (s server) superuser() string  { return string(s) + "-superuser" }

func address(service, namespace string) string {
	return service + "." + namespace + ".svc"
}

// A Service's name starts with a letter, and a StatefulSet's has at most 52 characters.
var serverName = regexp.MustCompile(`^[a-z][-a-z0-9]{0,42}$`)

// Stage 0 has what the Pods mount.
const serversStage = 1

func reconcilePostgres(seen *rehook.Observed, wanted *rehook.Desired) error {
	var parent Postgres
	var config Config
	if err := cmp.Or(seen.Parent(&parent), seen.Config(&config)); err != nil {
		return err
	}
	if !serverName.MatchString(parent.Name) {
		return rehook.Permanent("InvalidName", "use a name that starts with a letter, has no dot, and has at most 43 characters")
	}
	parent.Spec.Image = cmp.Or(parent.Spec.Image, config.Image)
	s := server(parent.Name)
	files, err := applyFiles(wanted, parent)
	if err != nil {
		return err
	}
	applyCertificates(wanted, s, parent.Namespace)
	login := applyLogin(wanted, s.superuser(), "postgres", s, parent.Namespace, nil)
	login.Composed = append(login.Composed, rehook.Composed{
		Key: "ca.crt", Pieces: []rehook.Piece{rehook.SecretValue(s.authority(), "tls.crt", rehook.Plain)},
	})

	// Replicas change first, so that a bad image or setting never reaches the primary. But a new replica cannot start
	// until the primary has, so a primary that is down goes first.
	isUp := isReady(seen.Child(statefulSets.Named(s.primary())))
	groups := []group{replicasOf(parent), primaryOf(parent)}
	if !isUp {
		slices.Reverse(groups)
	}
	for _, group := range groups {
		wanted.Apply(group.service())
		set := wanted.Apply(group.statefulSet(parent.Spec, files))
		set.Stage, set.RollWith = serversStage, rehook.RollingGroup{Name: "servers"}
		// The size in a claim template is immutable.
		set.RecreateKeepingDependents = true
	}
	if err := growClaims(seen, wanted, s, parent.Spec.Storage.Size); err != nil {
		return err
	}
	wanted.Status = PostgresStatus{Secret: s.superuser(), Started: parent.Status.Started || isUp}
	if !isUp {
		return nil
	}
	return setSuperuserPassword(seen, wanted, s)
}

func applyCertificates(wanted *rehook.Desired, s server, namespace string) {
	issue := func(name string, certificate rehook.Certificate) {
		wanted.Apply(manifest(secrets, name, object{"type": "kubernetes.io/tls"})).Certificate = &certificate
	}
	var names []string
	for _, service := range []string{s.primary(), s.replicas()} {
		full := address(service, namespace)
		names = append(names, service, service+"."+namespace, full, full+".cluster.local")
	}
	const decade = 10 * 365 * 24 * time.Hour
	issue(s.authority(), rehook.Certificate{Usage: rehook.AuthorityCertificate, CommonName: s.authority(), ValidFor: decade})
	issue(s.serverTLS(), rehook.Certificate{CommonName: s.primary(), DNSNames: names, Issuer: s.authority()})
	// Replicas log in with this, so a new password does not concern them.
	issue(s.replicaTLS(), rehook.Certificate{Usage: rehook.ClientCertificate, CommonName: "postgres", Issuer: s.authority()})
}

// The action comes before the servers' stage, so that a broken replica does not hold up a new password. Once it has
// failed it comes after, so that it does not hold up the change that would mend it.
func setSuperuserPassword(seen *rehook.Observed, wanted *rehook.Desired, s server) error {
	task, err := setPassword(seen, wanted, s, s.superuser(), variables{"name": "postgres", "mark": ""}, "")
	if task == nil {
		return err
	}
	last, err := seen.Outcome(task.Key)
	if last.Progress == rehook.ActionFailed {
		task.Stage = serversStage
	}
	return err
}

func finalizePostgres(seen *rehook.Observed, wanted *rehook.Desired) error {
	var parent Postgres
	if err := seen.Parent(&parent); err != nil {
		return err
	}
	wanted.Status = parent.Status
	if !parent.Spec.BackupOnDelete || !parent.Status.Started {
		return nil
	}
	s := server(parent.Name)
	backup, err := seen.Outcome("backup")
	file := "/backups/final-" + parent.DeletionTimestamp.UTC().Format("20060102T150405Z") + ".sql.gz"
	switch primary := seen.Child(statefulSets.Named(s.primary())); {
	case err != nil:
		return err
	case backup.Progress == rehook.ActionSucceeded:
		wanted.Emit(rehook.Event{Reason: "BackedUp", Message: "wrote " + file + " to the claim backups-" + s.primaryPod()})
	case primary == nil:
		// As when the namespace is being deleted. No Pod will come back.
		wanted.Emit(rehook.Event{Warning: true, Reason: "NoBackup", Message: "the primary had already been deleted"})
	case !isReady(primary):
		wanted.Wait("PrimaryNotReady", "the backup needs %s; to do without, set spec.backupOnDelete to false", s.primaryPod())
	default:
		wanted.Exec("backup", s.primaryPod(), container, []string{"sh", "-c", backupScript, "backup", file}).TimeLimit = time.Hour
	}
	return nil
}

func isReady(child *rehook.ObservedChild) bool {
	return child != nil && child.Readiness.State == rehook.Ready
}
