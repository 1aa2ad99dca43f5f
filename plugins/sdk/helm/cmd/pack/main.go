// Command pack is what rehook new and rehook build run, in a chart's project.
//
//	pack              packs the folder chart into .rehook/chart
//	pack SOURCE       first copies a chart there, and prints the config that its defaults need
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"rehook.dev/helm/load"
	"rehook.dev/helm/survey"
)

const folder = "chart"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	source, reader, sources := folder, &load.Reader{}, load.Sources{}
	if len(args) > 0 {
		source = args[0]
	}
	files, err := reader.Read(source)
	if err != nil {
		return err
	}
	chart, err := reader.Chart(source, files, sources)
	if err != nil {
		return err
	}
	result, err := survey.Run(chart, sources)
	if err != nil {
		return err
	}
	if len(args) > 0 {
		for name, data := range files {
			if err := write(filepath.Join(folder, name), data); err != nil {
				return err
			}
		}
		if result.NeedsCluster {
			fmt.Println("clusterScoped: true")
		}
	}
	return cmp.Or(writeJSON("chart.json", result.Packed), writeJSON("survey.json", result.Survey))
}

func writeJSON(name string, value any) error {
	var text bytes.Buffer
	writer := json.NewEncoder(&text)
	writer.SetEscapeHTML(false)
	if err := writer.Encode(value); err != nil {
		return err
	}
	return write(filepath.Join(".rehook/chart", name), text.Bytes())
}

func write(path string, data []byte) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666))
}
