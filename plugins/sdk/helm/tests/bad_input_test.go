package tests

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"testing"

	"rehook.dev/helm/chart"
)

func TestAFailureNamesItsFileAndLine(t *testing.T) {
	helpers := "\n{{ define \"host\" }}{{ required \"give a host\" .Values.host }}{{ end }}{{ define \"loop\" }}{{ include \"loop\" . }}{{ end }}"
	for text, expected := range map[string]string{
		`{{ include "host" . }}`:                                     "shop/templates/_lib.tpl:2: give a host (reached from shop/templates/a.yaml:3)",
		`{{ .Values.no.such }}`:                                      "shop/templates/a.yaml:3: nil pointer evaluating interface {}.such, at .Values.no.such",
		`{{ tpl "{{ fail \"no\" }}" . }}`:                            "shop/templates/a.yaml:3: no",
		`{{ include "loop" . }}`:                                     "shop/templates/_lib.tpl:2: it does not end",
		`{{ range until 2000000000 }}{{ end }}`:                      "shop/templates/a.yaml:3: it does not end",
		`{{ range until 9999 }}{{ range until 9999 }}{{end}}{{end}}`: "shop/templates/a.yaml: it does not end",
		`{{ tpl .Values.again . }}`:                                  "shop/templates/a.yaml:3: it does not end",
		"a: b: c":                                                    "shop/templates/a.yaml: what it printed is no manifest",
	} {
		c := newCluster(t, files{"_lib.tpl": helpers, "a.yaml": "{{ if .Values.on }}\n\n" + text + "{{ end }}"})
		c.spec = chart.Table{"on": true, "again": "{{ tpl .Values.again . }}"}
		c.expectFailure("RenderFailed", expected)
	}
}

func archive(header tar.Header) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	entries := tar.NewWriter(zipped)
	entries.WriteHeader(&header)
	entries.Close()
	zipped.Close()
	return packed.String()
}

func TestABadChartIsRefusedAtBuildTime(t *testing.T) {
	for _, bad := range []struct{ name, text, expected string }{
		{"/Chart.yaml", "name: shop\nversion: 1.0.0\ndependencies: [{name: db, version: 1.x}]", "depends on db, which is not in its charts folder; run `helm dependency build chart`"},
		{"/Chart.yaml", "name: shop", "needs a name, and a version"},
		{"/values.yaml", "a: [", "chart/values.yaml"},
		{"a.yaml", "\n{{ nope }}", `shop/templates/a.yaml:2: function "nope" not defined`},
		{"/charts/db.tgz", "text", "no chart archive"},
		{"/charts/db.tgz", archive(tar.Header{Name: "db/../../x"}), "leaves the chart's folder"},
		{"/charts/db.tgz", archive(tar.Header{Name: "/etc/x"}), "leaves the chart's folder"},
		{"/charts/db.tgz", archive(tar.Header{Name: "db/x", Typeflag: tar.TypeSymlink, Linkname: "/etc"}), "is a link"},
		{"/charts/db.tgz", archive(tar.Header{Name: "db/x", Size: 1 << 40}), "larger than 64 MiB"},
	} {
		_, err := pack(files{bad.name: bad.text})
		mentions(t, fmt.Sprint(err), bad.expected)
	}
}
