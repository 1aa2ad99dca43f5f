package chart

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"

	"github.com/google/jsonschema-go/jsonschema"
)

// Validate checks resolved values against the values.schema.json of the chart and of each subchart.
func (c *Chart) Validate(values Table) error {
	if c.Schema != "" {
		if schema, err := c.resolvedSchema(); err != nil {
			slog.Warn("values.schema.json is not checked", "chart", c.Metadata.Name, "cause", err)
		} else if err := schema.Validate(values); err != nil {
			return fmt.Errorf("the values do not fit values.schema.json of %s: %w", c.Metadata.Name, err)
		}
	}
	for _, sub := range c.Subcharts {
		if err := sub.Validate(At[Table](values, sub.Metadata.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Chart) resolvedSchema() (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(c.Schema), &schema); err != nil {
		return nil, err
	}
	// Charts name many drafts, in many spellings, and the library takes only two.
	if schema.Schema != "https://json-schema.org/draft/2020-12/schema" {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	}
	return schema.Resolve(&jsonschema.ResolveOptions{Loader: func(address *url.URL) (*jsonschema.Schema, error) {
		return nil, fmt.Errorf("it refers to %s, and nothing is fetched", address)
	}})
}
