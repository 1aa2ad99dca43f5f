package main

import (
	"embed"

	"rehook.dev/helm"
	rehook "rehook.dev/sdk"
)

// `rehook build` packs the folder chart into this one.
//
//go:embed .rehook/chart
var packed embed.FS

func init() {
	rehook.Register(helm.Plugin{
		Name:   "my-plugin",
		Kind:   rehook.Kind{APIVersion: "example.com/v1alpha1", Kind: "MyPlugin", Plural: "myplugins"},
		Packed: packed,
		// To change what the chart renders, add a PostRender function.
	}.Hooks())
}

// Go requires main, but it never runs.
func main() {}
