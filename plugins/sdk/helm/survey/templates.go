package survey

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
)

// In a flattened template, fork stands between two branches, and a hole for what an action prints.
const fork = "\x00"

var (
	hole       = regexp.MustCompile(`__hole(\d+)__`)
	inclusion  = regexp.MustCompile(`\b(?:include|template) "([^"]+)"`)
	valuePath  = regexp.MustCompile(`\.Values((?:\.\w+)+)`)
	variable   = regexp.MustCompile(`\$\w+`)
	word       = regexp.MustCompile(`[\w./-]+`)
	kindName   = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	lookupCall = regexp.MustCompile(`\blookup (?:"([^"]+)"|\(.*?\)|\S+) "(\w+)"`)
	testHook   = regexp.MustCompile(`helm\.sh/hook"?:\s*("test[\w-]*"|test[\w-]*\s*(\n|$))`)
	listKind   = regexp.MustCompile(`(?m)^kind: \w*List\b`)
	topLevel   = regexp.MustCompile(`(?m)^(apiVersion|kind):(.*)$`)
	inList     = regexp.MustCompile(`(?m)^[ -]*(apiVersion|kind):(.*)$`)
	afterFork  = regexp.MustCompile(`(\S)\x00+(apiVersion:|kind:|---)`)
	fileCall   = regexp.MustCompile(`\.Files\.(?:Glob|Get) "([^"]+)"`)
	pathInCall = regexp.MustCompile(`BasePath "(/[^"]+)"`)
)

var workloads = []string{"Deployment", "StatefulSet", "DaemonSet"}

// A flat template has all its branches one after the other.
type flat struct {
	text    string
	actions []string
	// code is all that is inside its braces.
	code string
	// prefix is where the values of its chart are, such as redis.
	prefix []string
}

func flatten(root *parse.ListNode, prefix []string) *flat {
	f := &flat{prefix: prefix}
	var text, code strings.Builder
	var visit func(*parse.ListNode)
	visit = func(list *parse.ListNode) {
		if list == nil {
			return
		}
		for _, node := range list.Nodes {
			if branch := engine.BranchOf(node); branch != nil {
				fmt.Fprintln(&code, branch.Pipe)
				text.WriteString(fork)
				visit(branch.List)
				text.WriteString(fork)
				visit(branch.ElseList)
				text.WriteString(fork)
			} else if literal, isText := node.(*parse.TextNode); isText {
				text.Write(literal.Text)
			} else {
				fmt.Fprintln(&code, node)
				if action, isAction := node.(*parse.ActionNode); !isAction || len(action.Pipe.Decl) == 0 {
					fmt.Fprintf(&text, "__hole%d__", len(f.actions))
					f.actions = append(f.actions, node.String())
				}
			}
		}
	}
	visit(root)
	f.text, f.code = afterFork.ReplaceAllString(strings.ReplaceAll(text.String(), "\r", ""), "$1\n$2"), code.String()
	// Only within a line does a fork still matter.
	f.text = regexp.MustCompile(`(?m)^\x00+|\x00+$`).ReplaceAllString(f.text, "")
	return f
}

// readTemplates reads each file, and what it includes. A library's other templates do not count.
func (s *surveyor) readTemplates(whole *chart.Chart) {
	seen := map[string]bool{}
	var read func(name, base string, prefix []string)
	read = func(name, base string, prefix []string) {
		found := s.engine.Template(name)
		if found == nil || found.Tree == nil || seen[base+" "+name] {
			return
		}
		seen[base+" "+name] = true
		f := flatten(found.Root, prefix)
		if path.Base(name) != "NOTES.txt" {
			if documents := engine.Documents(f.text); !s.readDocuments(f, documents) {
				return
			}
		}
		s.Draws = s.Draws || draws.MatchString(f.code)
		for _, call := range lookupCall.FindAllStringSubmatch(f.code, -1) {
			s.addNamed(&s.Lookups, []string{call[1]}, call[2])
		}
		for _, call := range inclusion.FindAllStringSubmatch(f.code, -1) {
			read(call[1], base, prefix)
		}
		for _, call := range pathInCall.FindAllStringSubmatch(f.code, -1) {
			read(base+call[1], base, prefix)
		}
	}
	whole.Walk(func(folder string, c *chart.Chart) {
		for _, name := range slices.Sorted(maps.Keys(c.Templates)) {
			if name = path.Join(folder, name); slices.Contains(s.engine.Files, name) {
				read(name, path.Join(folder, "templates"), strings.Split(folder, "/charts/")[1:])
				s.readPrintedFiles(name, c)
			}
		}
	})
}

// readPrintedFiles is for a template that has no object of its own, and prints those in some of the chart's files.
func (s *surveyor) readPrintedFiles(name string, c *chart.Chart) {
	found := s.engine.Template(name)
	if found == nil || found.Tree == nil {
		return
	}
	if f := flatten(found.Root, nil); !topLevel.MatchString(f.text) && path.Base(name) != "NOTES.txt" {
		for _, call := range fileCall.FindAllStringSubmatch(f.code, -1) {
			for _, data := range engine.Files(c.Files).Glob(call[1]) {
				s.readDocuments(&flat{}, engine.Documents(string(data)))
			}
		}
	}
}

// readDocuments gives false if they are all tests.
func (s *surveyor) readDocuments(f *flat, documents []string) bool {
	hasTest, hasOther := false, false
	for _, document := range documents {
		if testHook.MatchString(document) {
			hasTest = true
			continue
		}
		s.HasHooksOnDeletion = s.HasHooksOnDeletion || (strings.Contains(document, "helm.sh/hook") && onDeletion.MatchString(document))
		lines := topLevel
		if listKind.MatchString(f.text) {
			lines = inList
		}
		fields := map[string][]string{}
		for _, line := range lines.FindAllStringSubmatch(document, -1) {
			fields[line[1]] = append(fields[line[1]], s.wordsOf(f, line[2], line[1] == "kind")...)
		}
		for _, kind := range fields["kind"] {
			if len(fields["apiVersion"]) > 0 {
				hasOther = true
				s.addNamed(&s.kinds, fields["apiVersion"], kind)
			}
		}
		s.readRights(document, fields["kind"])
		s.readPrivileges(f, document)
	}
	return hasOther || !hasTest
}

// addNamed adds a kind in each of these words that is an apiVersion. One of Kubernetes' own needs none of them.
func (s *surveyor) addNamed(list *[]engine.Kind, words []string, name string) {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !apiVersionForm.MatchString(word) })
	isOwnGroup := func(apiVersion string) bool {
		group := engine.Group(apiVersion)
		return !strings.Contains(group, ".") || slices.ContainsFunc(engine.BuiltIn, func(k engine.Kind) bool { return engine.Group(k.APIVersion) == group })
	}
	builtIn := slices.IndexFunc(engine.BuiltIn, func(known engine.Kind) bool { return known.Kind.Kind == name })
	if builtIn >= 0 && (len(words) == 0 || slices.ContainsFunc(words, isOwnGroup)) {
		s.add(list, engine.BuiltIn[builtIn].APIVersion, name)
		return
	}
	for _, apiVersion := range slices.DeleteFunc(words, isOwnGroup) {
		s.add(list, apiVersion, name)
	}
}

// wordsOf gives what the rest of a line may come to: its own words, and those that its actions can reach.
func (s *surveyor) wordsOf(f *flat, line string, isKind bool) []string {
	line, _, _ = strings.Cut(line, " #")
	literal := hole.ReplaceAllString(line, " ")
	words, reached := word.FindAllString(literal, -1), ""
	for _, found := range hole.FindAllStringSubmatch(line, -1) {
		index, _ := strconv.Atoi(found[1])
		reached += s.reach(f, f.actions[index], 3)
	}
	if !isKind {
		return append(words, word.FindAllString(reached, -1)...)
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !kindName.MatchString(word) })
	// As in {{ if .Values.global }}Cluster{{ end }}Role.
	if len(words) > 1 && words[0] == "Cluster" {
		words[0] += words[1]
	}
	for _, known := range engine.BuiltIn {
		name := known.Kind.Kind
		isChoice := slices.Contains(workloads, name) && strings.Contains(f.code, strconv.Quote(name)) && reached != ""
		if isChoice || slices.Contains(word.FindAllString(reached, -1), name) {
			words = append(words, name)
		}
	}
	return words
}

// reach gives an action's text, with that of the templates, defaults and variables that it names.
func (s *surveyor) reach(f *flat, action string, depth int) string {
	text := action + " "
	if depth == 0 {
		return text
	}
	for _, found := range valuePath.FindAllStringSubmatch(action, -1) {
		text += chart.At[string](s.defaults, slices.Concat(f.prefix, strings.Split(found[1], ".")[1:])...) + " "
	}
	for _, call := range inclusion.FindAllStringSubmatch(action, -1) {
		if found := s.engine.Template(call[1]); found != nil && found.Tree != nil {
			text += s.reach(f, found.Root.String(), depth-1)
		}
	}
	for _, name := range variable.FindAllString(action, -1) {
		for line := range strings.Lines(f.code) {
			if strings.Contains(line, name+" := ") || strings.Contains(line, name+" = ") {
				text += s.reach(f, strings.Replace(line, name, "", 1), depth-1)
			}
		}
	}
	return text
}
