package survey

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"rehook.dev/helm/chart"
	"rehook.dev/helm/load"
	rehook "rehook.dev/sdk"
)

const (
	preserve           = "x-kubernetes-preserve-unknown-fields"
	deepest            = 7
	longestDescription = 400
	// The CRD must fit into etcd.
	mostBytes = 600 << 10
)

// parameter is a comment that names its value, as in `## @param image.tag The tag`.
var parameter = regexp.MustCompile(`(?m)^\s*#+ *@param +(\S+) +(?:\[.*?\] *)?(.*)$`)

// schemaOf gives the schema of a parent's spec. Every level keeps unknown fields, takes null, which removes a default,
// and has no default of its own, so that a new chart's defaults reach each release.
func schemaOf(c *chart.Chart, sources load.Sources) rehook.Schema {
	for depth := deepest; ; depth-- {
		schema := chartSchema(c, sources, depth)
		schema["type"] = "object"
		delete(schema, "nullable")
		if text, _ := json.Marshal(schema); len(text) <= mostBytes {
			return schema
		}
	}
}

func chartSchema(c *chart.Chart, sources load.Sources, depth int) chart.Table {
	schema := anything()
	var values yaml.Node
	if yaml.Unmarshal([]byte(sources[c]), &values) == nil && len(values.Content) > 0 {
		named := map[string]string{}
		for _, found := range parameter.FindAllStringSubmatch(sources[c], -1) {
			named["."+found[1]] = found[2]
		}
		addValues(schema, values.Content[0], "", named, depth)
	}
	var given chart.Table
	if json.Unmarshal([]byte(c.Schema), &given) == nil {
		addSchema(schema, given, given, depth)
	}
	return schema
}

func anything() chart.Table {
	return chart.Table{preserve: true, "nullable": true}
}

func property(schema chart.Table, key string) chart.Table {
	if schema["properties"] == nil {
		schema["properties"] = chart.Table{}
	}
	properties := schema["properties"].(chart.Table)
	if properties[key] == nil {
		properties[key] = anything()
	}
	return properties[key].(chart.Table)
}

func describe(schema chart.Table, text string) {
	if letters := []rune(strings.TrimSpace(text)); len(letters) > longestDescription {
		schema["description"] = string(letters[:longestDescription]) + "…"
	} else if len(letters) > 0 {
		schema["description"] = string(letters)
	}
}

// addValues gives no types: a default that is a string says nothing against a map.
func addValues(schema chart.Table, node *yaml.Node, path string, named map[string]string, depth int) {
	if node.Kind != yaml.MappingNode || depth == 0 {
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if key := pair[0]; key.Value != "<<" {
			field := property(schema, key.Value)
			describe(field, cmp.Or(named[path+"."+key.Value], prose(key.HeadComment), prose(key.LineComment+pair[1].LineComment)))
			addValues(field, pair[1], path+"."+key.Value, named, depth-1)
		}
	}
}

// prose gives a comment's last paragraph, from its `--` on if it has one.
func prose(comment string) string {
	var lines []string
	paragraphs := strings.Split(comment, "\n\n")
	for line := range strings.Lines(paragraphs[len(paragraphs)-1]) {
		line = strings.TrimSpace(strings.TrimLeft(line, "# "))
		if rest, isStart := strings.CutPrefix(line, "-- "); isStart {
			lines = []string{rest}
		} else if line != "" && !strings.HasPrefix(line, "@") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

// addSchema takes what a CRD can say. The hook checks the values against all of it.
func addSchema(schema, given, root chart.Table, depth int) {
	describe(schema, chart.At[string](given, "description"))
	if target, isLocal := strings.CutPrefix(chart.At[string](given, "$ref"), "#/"); isLocal && depth > 0 {
		addSchema(schema, chart.At[chart.Table](root, strings.Split(target, "/")...), root, depth-1)
	}
	switch type_ := chart.At[string](given, "type"); type_ {
	case "string", "integer", "number", "boolean":
		if schema["properties"] != nil {
			return
		}
		schema["type"] = type_
		delete(schema, preserve)
		for _, keyword := range []string{"minimum", "maximum", "minLength", "maxLength"} {
			if bound, isSet := given[keyword].(float64); isSet {
				schema[keyword] = bound
			}
		}
		if choices := chart.At[[]any](given, "enum"); len(choices) > 0 {
			schema["enum"] = append(slices.DeleteFunc(slices.Clone(choices), func(choice any) bool { return choice == nil }), nil)
		}
		return
	case "array":
		if schema["properties"] == nil {
			schema["type"], schema["items"] = type_, anything()
			delete(schema, preserve)
		}
		return
	case "object":
		schema["type"] = type_
	}
	if depth > 0 && schema[preserve] == true {
		for key, field := range chart.At[chart.Table](given, "properties") {
			addSchema(property(schema, key), chart.At[chart.Table](field), root, depth-1)
		}
	}
}
