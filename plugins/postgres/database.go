package main

import (
	"cmp"
	"strings"
	"time"

	rehook "rehook.dev/sdk"
)

type Database = rehook.Object[DatabaseSpec, DatabaseStatus]

type DatabaseSpec struct {
	Postgres      string `json:"postgres" pattern:"^[a-z][-a-z0-9]{0,42}$" description:"A Postgres in this namespace."`
	Name          string `json:"name,omitempty" description:"Of the database and its role, if not this object's."`
	OnDelete      string `json:"onDelete" default:"Retain" enum:"Retain,Drop" description:"What becomes of both."`
	RepairSeconds int    `json:"repairSeconds" default:"300" minimum:"5" maximum:"86400" description:"How often drift is repaired."`
}

type DatabaseStatus struct {
	Secret string `json:"secret" description:"The Secret with the role's login."`
}

// The mark is a comment on the role and the database. The scripts touch neither if it is another's.
func variablesOf(parent Database) variables {
	return variables{"name": cmp.Or(parent.Spec.Name, parent.Name), "mark": "rehook Database " + parent.Name}
}

// PostgreSQL would cut a longer name short, and so take it for another.
func isValidName(name string) bool {
	return len(name) <= 63 && !strings.ContainsRune(name, 0)
}

func reconcileDatabase(seen *rehook.Observed, wanted *rehook.Desired) error {
	var parent Database
	if err := seen.Parent(&parent); err != nil {
		return err
	}
	s, role, secret := server(parent.Spec.Postgres), variablesOf(parent), parent.Name+"-owner"
	if !isValidName(role["name"]) {
		return rehook.Permanent("InvalidName", "set spec.name to at most 63 bytes, with no NUL")
	}
	postgres, err := findPostgres(seen, s)
	if err != nil {
		return err
	}
	// Of this Secret, the hook can see only the certificates.
	var authority struct{ Data map[string]string }
	hasAuthority, err := seen.Get(secrets.Named(s.authority()), &authority)
	if err != nil {
		return err
	}
	if postgres == nil || !postgres.Status.Started || !hasAuthority {
		wanted.Wait("PostgresNotReady", "the Postgres %s is missing, or has not started", s)
		return nil
	}
	applyLogin(wanted, secret, role["name"], s, parent.Namespace, object{"ca.crt": authority.Data["tls.crt"]})
	wanted.Status = DatabaseStatus{Secret: secret}

	// Two actions, since the errors of one that is given a password are hidden.
	cause := rehook.ShortHash([]any{postgres.UID, parent.Generation})
	interval := time.Duration(parent.Spec.RepairSeconds) * time.Second
	psql(wanted, "create-"+cause, s, role, rehook.Text(createSQL)).RepeatEvery = interval
	password, err := setPassword(seen, wanted, s, secret, role, cause)
	if password != nil {
		password.RepeatEvery = interval
	}
	return err
}

func finalizeDatabase(seen *rehook.Observed, wanted *rehook.Desired) error {
	var parent Database
	if err := seen.Parent(&parent); err != nil {
		return err
	}
	wanted.Status = parent.Status
	s, role := server(parent.Spec.Postgres), variablesOf(parent)
	if parent.Spec.OnDelete != "Drop" || !isValidName(role["name"]) {
		return nil
	}
	switch postgres, err := findPostgres(seen, s); {
	case err != nil:
		return err
	case postgres == nil || !postgres.Status.Started:
		wanted.Emit(rehook.Event{Warning: true, Reason: "NotDropped", Message: "its Postgres is gone, going or never started"})
	default:
		psql(wanted, "drop", s, role, rehook.Text(dropSQL)).Destructive = true
	}
	return nil
}

// findPostgres gives nil for one that is missing or being deleted.
func findPostgres(seen *rehook.Observed, s server) (*Postgres, error) {
	var postgres Postgres
	if found, err := seen.Get(postgreses.Named(string(s)), &postgres); !found || err != nil {
		return nil, err
	}
	if !postgres.DeletionTimestamp.IsZero() {
		return nil, nil
	}
	return &postgres, nil
}
