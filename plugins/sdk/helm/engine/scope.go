package engine

import (
	"encoding/base64"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"rehook.dev/helm/chart"
)

// Values is what templates know as .Values.
type Values chart.Table

// AsMap is for the functions that take only a plain map.
func (v Values) AsMap() chart.Table { return v }

// Files is what templates know as .Files.
type Files map[string][]byte

// Get gives "" for a file that does not exist.
func (f Files) Get(name string) string { return string(f[name]) }

// GetBytes gives nothing for a file that does not exist.
func (f Files) GetBytes(name string) []byte { return f[name] }

// Lines gives a file's lines, without their ends.
func (f Files) Lines(name string) []string {
	if len(f[name]) == 0 {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(f.Get(name), "\n"), "\n")
}

// Glob gives all files for a pattern that is malformed.
func (f Files) Glob(pattern string) Files {
	matcher, err := glob.Compile(pattern, '/')
	found := maps.Clone(f)
	maps.DeleteFunc(found, func(name string, _ []byte) bool { return err == nil && !matcher.Match(name) })
	return found
}

// AsConfig gives the data of a ConfigMap.
func (f Files) AsConfig() string {
	return f.asData(func(data []byte) string { return string(data) })
}

// AsSecrets gives the data of a Secret.
func (f Files) AsSecrets() string {
	return f.asData(base64.StdEncoding.EncodeToString)
}

func (f Files) asData(encode func([]byte) string) string {
	data := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		data[path.Base(name)] = encode(f[name])
	}
	return orNothing(toYAML)(data)
}

// Capabilities is what templates know as .Capabilities.
type Capabilities struct {
	KubeVersion *KubeVersion
	APIVersions APIVersions
	HelmVersion struct{ Version, GitCommit, GitTreeState, GoVersion string }
}

// A KubeVersion is the API server's.
type KubeVersion struct{ Version, GitVersion, Major, Minor string }

// String leaves out a vendor's suffix, which a range would take for a pre-release.
func (v *KubeVersion) String() string {
	return strings.FieldsFunc(v.Version+"-", func(r rune) bool { return r == '-' || r == '+' })[0]
}

// APIVersions lists those that every supported cluster has. Has knows the rest too.
type APIVersions []string

// isServed is a variable of the package, since the receiver of Has must be a plain list.
var isServed func(apiVersion, kind string) (bool, error)

// Has takes group/version, or group/version/Kind.
func (APIVersions) Has(name string) (bool, error) {
	kind := ""
	if folder, last := path.Split(name); folder != "" && last != "" && last[0] >= 'A' && last[0] <= 'Z' {
		name, kind = strings.TrimSuffix(folder, "/"), last
	}
	return isServed(name, kind)
}

// NewCapabilities takes a server's version, such as v1.34.3. served says whether it has a kind, or any for "".
func NewCapabilities(server string, served func(apiVersion, kind string) (bool, error)) *Capabilities {
	isServed = served
	numbers := append(strings.Split(strings.TrimPrefix(server, "v"), "."), "")
	all := &Capabilities{KubeVersion: &KubeVersion{server, server, numbers[0], numbers[1]}}
	all.HelmVersion.Version = "v4.2.0"
	for _, kind := range BuiltIn {
		all.APIVersions = append(all.APIVersions, kind.APIVersion)
	}
	slices.Sort(all.APIVersions)
	all.APIVersions = slices.Compact(all.APIVersions)
	return all
}

// fieldsOf turns structs into maps, as Helm shows Chart.yaml.
func fieldsOf(value any) any {
	switch reflected := reflect.ValueOf(value); reflected.Kind() {
	case reflect.Struct:
		table := chart.Table{}
		for field, inner := range reflected.Fields() {
			table[field.Name] = fieldsOf(inner.Interface())
		}
		return table
	case reflect.Slice:
		list := []any{}
		for _, item := range reflected.Seq2() {
			list = append(list, fieldsOf(item.Interface()))
		}
		return list
	}
	return value
}
