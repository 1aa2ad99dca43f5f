package chart

import (
	"fmt"
	"maps"
	"strings"
)

// A Table is a map of values.
type Table = map[string]any

// Copy is deep, since templates may change their values.
func Copy[T any](value T) T {
	var copied any = value
	switch value := copied.(type) {
	case Table:
		table := make(Table, len(value))
		for key, item := range value {
			table[key] = Copy(item)
		}
		copied = table
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = Copy(item)
		}
		copied = list
	}
	result, _ := copied.(T)
	return result
}

// At gives the value at a path of keys, or the zero value.
func At[T any](value any, keys ...string) T {
	for _, key := range keys {
		table, _ := value.(Table)
		value = table[key]
	}
	found, _ := value.(T)
	return found
}

func atPath(table Table, dotted string) any {
	return At[any](table, strings.Split(dotted, ".")...)
}

// nulls says whether a null removes a default now, or is kept for a later layer.
type nulls bool

const (
	spendNulls nulls = false
	keepNulls  nulls = true
)

// withDefaults gives a copy of the values, on top of those of the chart and its subcharts.
func (c *Chart) withDefaults(given Table, mode nulls) (Table, error) {
	values := Copy(given)
	return values, c.fill(values, mode)
}

func (c *Chart) fill(values Table, mode nulls) error {
	for key, fallback := range Copy(c.Values) {
		given, isGiven := values[key]
		inner := mode
		if isGiven && c.Subchart(key) != nil {
			inner = keepNulls
		}
		if inner == spendNulls {
			dropNulls(fallback)
		}
		switch {
		case !isGiven && (fallback != nil || mode == keepNulls):
			values[key] = fallback
		case given == nil && mode == spendNulls:
			delete(values, key)
		default:
			underlay(At[Table](given), At[Table](fallback), inner)
		}
	}
	for _, sub := range c.Subcharts {
		name := sub.Metadata.Name
		if _, isGiven := values[name]; !isGiven {
			values[name] = Table{}
		}
		own, isTable := values[name].(Table)
		if !isTable {
			return fmt.Errorf("the value %s is for a subchart, so it must be a map", name)
		}
		inheritGlobals(own, At[Table](values, "global"))
		if err := sub.fill(own, mode); err != nil {
			return err
		}
	}
	return nil
}

// underlay adds to top what it lacks.
func underlay(top, bottom Table, mode nulls) {
	if top == nil {
		return
	}
	for key, fallback := range bottom {
		switch given, isGiven := top[key]; {
		case !isGiven:
			top[key] = fallback
		case given == nil && fallback != nil && mode == spendNulls:
			delete(top, key)
		default:
			underlay(At[Table](given), At[Table](fallback), mode)
		}
	}
}

// A parent's globals win over a subchart's, unless only one of the two is a map.
func inheritGlobals(values, inherited Table) {
	if _, isGiven := values["global"]; !isGiven {
		values["global"] = Table{}
	}
	globals, isTable := values["global"].(Table)
	if !isTable {
		return
	}
	for key, value := range Copy(inherited) {
		own, isGiven := globals[key]
		table, ownTable := At[Table](value), At[Table](own)
		if !isGiven || (table == nil) == (ownTable == nil) {
			underlay(table, ownTable, keepNulls)
			globals[key] = value
		}
	}
}

func dropNulls(value any) {
	maps.DeleteFunc(At[Table](value), func(_ string, item any) bool {
		dropNulls(item)
		return item == nil
	})
}
