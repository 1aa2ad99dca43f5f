// A plugin that reports what must differ between calls. Tests add a file that sets early in init.
package main

import (
	"crypto/rand"
	"time"

	rehook "rehook.dev/sdk"
)

type Spec struct{}

var early any

func describe(plugin *rehook.Descriptor) error {
	plugin.Name, plugin.Version = "sample", "0.1.0"
	kind := rehook.Kind{APIVersion: "example.com/v1", Kind: "Sample", Plural: "samples"}
	plugin.ServesCRD(rehook.CRD{Kind: kind, Spec: Spec{}, Status: map[string]any{}})
	return nil
}

func reconcile(_ *rehook.Observed, wanted *rehook.Desired) error {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		return err
	}
	// The order of a map comes from the runtime's generator, as math/rand's numbers do.
	numbers := map[int]bool{}
	for number := range 100 {
		numbers[number] = true
	}
	var order []int
	for number := range numbers {
		order = append(order, number)
	}
	wanted.Status = map[string]any{"early": early, "secret": rand.Text(), "order": order, "time": time.Now().In(berlin)}
	wanted.AllowEmpty = true
	return nil
}

func init() {
	rehook.Register(rehook.Plugin{Describe: describe, Reconcile: reconcile})
}

func main() {}
