package engine

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"
	yamlv3 "go.yaml.in/yaml/v3"
	"rehook.dev/helm/chart"
	"sigs.k8s.io/yaml"
)

// functions are sprig's, with Helm's own.
func functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	delete(all, "env")
	delete(all, "expandenv")
	until, untilStep := all["until"].(func(int) []int), all["untilStep"].(func(int, int, int) []int)
	maps.Copy(all, template.FuncMap{
		"toYaml": orNothing(toYAML), "mustToYaml": toYAML, "toYamlPretty": orNothing(toPrettyYAML),
		"toJson": orNothing(toJSON), "mustToJson": toJSON,
		"toToml": orNothing(toTOML), "mustToToml": toTOML,
		"fromYaml": tableFrom(fromYAML), "fromYamlArray": listFrom(fromYAML),
		"fromJson": tableFrom(json.Unmarshal), "fromJsonArray": listFrom(json.Unmarshal),
		"fromToml":      tableFrom(toml.Unmarshal),
		"getHostByName": func(string) string { return "" },
		"lookup":        func(_, _, _, _ string) (chart.Table, error) { return chart.Table{}, nil },
		"required": func(message string, value any) (any, error) {
			if value == nil || value == "" {
				return nil, errors.New(message)
			}
			return value, nil
		},
		"until": func(count int) ([]int, error) {
			if max(count, -count) > mostTicks {
				return nil, errEndless
			}
			return until(count), nil
		},
		"untilStep": func(start, stop, step int) ([]int, error) {
			if step != 0 && (stop-start)/step > mostTicks {
				return nil, errEndless
			}
			return untilStep(start, stop, step), nil
		},
	})
	return all
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func toPrettyYAML(value any) (string, error) {
	var text strings.Builder
	writer := yamlv3.NewEncoder(&text)
	writer.SetIndent(2)
	err := writer.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func toTOML(value any) (string, error) {
	text, err := toml.Marshal(value)
	return string(text), err
}

func fromYAML(text []byte, into any) error {
	return yaml.Unmarshal(text, into)
}

func orNothing(write func(any) (string, error)) func(any) string {
	return func(value any) string {
		if text, err := write(value); err == nil {
			return text
		}
		return ""
	}
}

// Charts test for the key Error, to learn whether a text was a map.
func tableFrom(read func([]byte, any) error) func(string) chart.Table {
	return func(text string) chart.Table {
		table := chart.Table{}
		if err := read([]byte(text), &table); err != nil {
			table["Error"] = err.Error()
		}
		return table
	}
}

func listFrom(read func([]byte, any) error) func(string) []any {
	return func(text string) []any {
		list := []any{}
		if err := read([]byte(text), &list); err != nil {
			return []any{err.Error()}
		}
		return list
	}
}
