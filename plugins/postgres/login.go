package main

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	rehook "rehook.dev/sdk"
)

// Drift in a server is repaired this often, unless a Database says otherwise.
const repairInterval = 5 * time.Minute

// applyLogin returns a Secret for the role and the database of this name. The host fills in all that has the password.
func applyLogin(wanted *rehook.Desired, secret, name string, s server, namespace string, data object) *rehook.Child {
	escaped := strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
	uri := func(service string) []rehook.Piece {
		return []rehook.Piece{
			rehook.Text("postgresql://" + escaped + ":"),
			rehook.SecretValue(secret, "password", rehook.URLEncoded),
			rehook.Text("@" + address(service, namespace) + ":" + strconv.Itoa(port) + "/" + escaped + "?sslmode=require"),
		}
	}
	login := wanted.Apply(manifest(secrets, secret, object{"data": data, "stringData": object{
		"host": address(s.primary(), namespace), "port": strconv.Itoa(port), "username": name, "database": name,
	}}))
	login.Passwords = []rehook.Password{{Key: "password", Length: 32}}
	login.Composed = []rehook.Composed{{Key: "uri", Pieces: uri(s.primary())}, {Key: "replicas-uri", Pieces: uri(s.replicas())}}
	return login
}

// setPassword gives a role the password in a Secret, again whenever that Secret or the cause has changed. It returns
// nil until the Secret exists.
func setPassword(
	seen *rehook.Observed, wanted *rehook.Desired, s server, secret string, role variables, cause string,
) (*rehook.Task, error) {
	child := seen.Child(secrets.Named(secret))
	if child == nil {
		return nil, nil
	}
	var live struct {
		Metadata struct{ UID, ResourceVersion string }
	}
	if err := child.Decode(&live); err != nil {
		return nil, err
	}
	// In base64, no password can end the string that it stands in.
	before, after, _ := strings.Cut(passwordSQL, "PASSWORD_IN_BASE64")
	task := psql(wanted, "password-"+rehook.ShortHash([]any{live.Metadata, cause}), s, role,
		rehook.Text(before), rehook.SecretValue(secret, "password", rehook.Base64), rehook.Text(after))
	task.RepeatEvery = repairInterval
	return task, nil
}

// variables are psql's. A script quotes them as :'name' or :"name", so that they never become SQL.
type variables map[string]string

func psql(wanted *rehook.Desired, key string, s server, given variables, script ...rehook.Piece) *rehook.Task {
	command := []string{"psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		command = append(command, "--set="+name+"="+given[name])
	}
	return wanted.Exec(key, s.primaryPod(), container, command, script...)
}
