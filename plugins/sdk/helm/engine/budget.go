package engine

import (
	"fmt"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

// The host would end a runaway too, but could not say in which file.
const (
	mostTicks = 100_000
	mostBytes = 64 << 20
	mostDepth = 100
	tplName   = "<tpl>"
)

var (
	errEndless = fmt.Errorf("it does not end: it went round over %d times; correct the loop or the value", mostTicks)
	errTooDeep = fmt.Errorf("it does not end: templates nest over %d deep; correct the include or the value", mostDepth)
	errTooLong = fmt.Errorf("it does not end: it wrote over %d MiB; correct the loop or the value", mostBytes>>20)
)

// A budget is what one render has used.
type budget struct{ ticks, bytes, depth int }

type output struct {
	text   strings.Builder
	budget *budget
}

// Write counts an empty write as a tick. See addTicks.
func (o *output) Write(text []byte) (int, error) {
	if text == nil {
		o.budget.ticks++
	}
	if o.budget.bytes += len(text); o.budget.bytes > mostBytes {
		return 0, errTooLong
	} else if o.budget.ticks > mostTicks {
		return 0, errEndless
	}
	return o.text.Write(text)
}

// addTicks makes each call and each round of a loop write, if only nothing, so that the output can stop it.
func addTicks(t *template.Template) {
	var visit func(list *parse.ListNode, ticks bool)
	visit = func(list *parse.ListNode, ticks bool) {
		if list == nil {
			return
		}
		for _, node := range list.Nodes {
			if branch := BranchOf(node); branch != nil {
				visit(branch.List, node.Type() == parse.NodeRange)
				visit(branch.ElseList, false)
			}
		}
		if ticks {
			list.Nodes = slices.Insert(list.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText}))
		}
	}
	if t.Tree != nil {
		visit(t.Root, true)
	}
}

// BranchOf gives nil unless the node is an if, a with or a range.
func BranchOf(node parse.Node) *parse.BranchNode {
	switch node := node.(type) {
	case *parse.IfNode:
		return &node.BranchNode
	case *parse.WithNode:
		return &node.BranchNode
	case *parse.RangeNode:
		return &node.BranchNode
	}
	return nil
}

func (e *Engine) execute(t *template.Template, data any) (string, error) {
	e.budget.depth++
	defer func() { e.budget.depth-- }()
	if e.budget.depth > mostDepth {
		return "", errTooDeep
	}
	out := &output{budget: &e.budget}
	err := t.Execute(out, data)
	return out.text.String(), err
}

// inclusion gives the two functions that run other templates of a set.
func (e *Engine) inclusion(set *template.Template) template.FuncMap {
	return template.FuncMap{
		"include": func(name string, data any) (string, error) {
			if found := set.Lookup(name); found != nil {
				return e.execute(found, data)
			}
			return "", fmt.Errorf("no template is named %q", name)
		},
		"tpl": func(text string, data any) (string, error) {
			if !strings.Contains(text, "{{") {
				return withoutBlanks(text), nil
			}
			// A copy of the set is dear, and needed only to keep the text's own definitions out of it.
			own := set
			if strings.Contains(text, "define") || strings.Contains(text, "block") {
				own = template.Must(set.Clone()).Option("missingkey=zero")
				own.Funcs(e.inclusion(own))
			}
			parsed, err := own.New(tplName).Parse(text)
			if err != nil {
				return "", err
			}
			if own == set {
				addTicks(parsed)
			} else {
				for _, each := range own.Templates() {
					if each.Tree != nil && each.ParseName == tplName {
						addTicks(each)
					}
				}
			}
			text, err = e.execute(parsed, data)
			return withoutBlanks(text), err
		},
	}
}
