package main

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	rehook "rehook.dev/sdk"
)

var (
	//go:embed files/start.sh
	startScript string
	//go:embed files/backup.sh
	backupScript string
	//go:embed files/pg_hba.conf
	accessRules string
	//go:embed files/passwd
	passwd string
	//go:embed files/password.sql
	passwordSQL string
	//go:embed files/create.sql
	createSQL string
	//go:embed files/drop.sql
	dropSQL string
)

// The Pods depend on these, so a spec may not set them.
var fixedSettings = map[string]string{
	"listen_addresses":        "*",
	"port":                    fmt.Sprint(port),
	"unix_socket_directories": "/tmp",
	"data_directory":          "/data/pgdata",
	"hba_file":                "/files/pg_hba.conf",
	"ssl":                     "on",
	"ssl_cert_file":           "/tls/server/tls.crt",
	"ssl_key_file":            "/tls/server/tls.key",
	"ssl_ca_file":             "/tls/server/ca.crt",
}

var (
	settingName = regexp.MustCompile(`^[a-z_][a-z0-9_.]*$`)
	quoted      = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`)
)

// The ConfigMap is named by its content. So a change rolls the Pods, and one that restarts early keeps its old files.
func applyFiles(wanted *rehook.Desired, parent Postgres) (rehook.Ref, error) {
	settings, err := settingsFile(parent.Spec.Parameters)
	if err != nil {
		return rehook.Ref{}, err
	}
	data := object{"start.sh": startScript, "pg_hba.conf": accessRules, "passwd": passwd, "postgresql.conf": settings}
	name := parent.Name + "-" + rehook.ShortHash(data)[:10]
	wanted.Apply(manifest(configMaps, name, object{"data": data}))
	return configMaps.Named(name), nil
}

func settingsFile(parameters map[string]string) (string, error) {
	settings := map[string]string{"wal_keep_size": "256MB", "max_wal_size": "512MB", "timezone": "UTC"}
	for _, given := range slices.Sorted(maps.Keys(parameters)) {
		name := strings.ToLower(given)
		if _, isFixed := fixedSettings[name]; isFixed || !settingName.MatchString(name) {
			return "", rehook.Permanent("InvalidParameter", "remove %q from spec.parameters: it cannot be set", given)
		}
		settings[name] = parameters[given]
	}
	maps.Copy(settings, fixedSettings)
	var file strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&file, "%s = '%s'\n", name, quoted.Replace(settings[name]))
	}
	return file.String(), nil
}
