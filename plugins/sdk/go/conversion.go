package rehook

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
)

// A ConvertHook turns an object into another version of its kind.
type ConvertHook func(conversion *Conversion) error

// A Conversion is one object on its way to or from the hub, which is the version of its [CRD]'s Kind.
type Conversion struct {
	// Object is plain JSON, with numbers as [json.Number]. Change it in place: whatever is left alone carries over.
	// The host sets its apiVersion.
	Object map[string]any
	// From is the version that the object has, such as v1alpha1, and To the one that is wanted.
	From, To string

	seen *Observed
	host ConversionHost
}

// Config reads the Plugin's spec.config, as [Observed.Config] does.
func (c *Conversion) Config(into any) error {
	return c.seen.Config(into)
}

// Keep says that a field such as spec.legacy or spec.ports[].legacy is meant to have no place in the hub. The host
// keeps it either way, but a rehearsal takes it for an oversight without this.
func (c *Conversion) Keep(field string) {
	c.host.Keep(field)
}

// ConvertSpec converts the spec between the types of version and of the hub, if the object goes from or to that
// version. Tags such as minimum and pattern are not checked.
func ConvertSpec[Spoke, Hub any](c *Conversion, version string, toHub func(Spoke) Hub, fromHub func(Hub) Spoke) error {
	return convertPart(c, "spec", version, toHub, fromHub)
}

// ConvertStatus is as [ConvertSpec], for the status. The fields that the host writes carry over.
func ConvertStatus[Spoke, Hub any](c *Conversion, version string, toHub func(Spoke) Hub, fromHub func(Hub) Spoke) error {
	before, _ := c.Object["status"].(map[string]any)
	hosts := maps.Clone(before)
	maps.DeleteFunc(hosts, func(name string, _ any) bool { return name != "conditions" && name != "observedGeneration" })
	// The hook has yet to set a status.
	if len(hosts) == len(before) {
		return nil
	}
	if err := convertPart(c, "status", version, toHub, fromHub); err != nil {
		return err
	}
	status := map[string]any{}
	converted, _ := c.Object["status"].(map[string]any)
	maps.Copy(status, converted)
	maps.Copy(status, hosts)
	c.Object["status"] = status
	return nil
}

func convertPart[Spoke, Hub any](c *Conversion, part, version string, toHub func(Spoke) Hub, fromHub func(Hub) Spoke) error {
	switch {
	case c.Object[part] == nil:
	case c.From == version:
		return retype(c.Object, part, toHub)
	case c.To == version:
		return retype(c.Object, part, fromHub)
	}
	return nil
}

func retype[Before, After any](object map[string]any, part string, change func(Before) After) error {
	var before Before
	// As in a parent, no field of a status is required.
	if err := fit(object[part], reflect.TypeFor[Before](), part, part != "status"); err != nil {
		return Permanent("InvalidObject", "%v", err)
	}
	if err := convertExactly(object[part], &before); err != nil {
		return Permanent("InvalidObject", "%s: %v", part, err)
	}
	// A pointer, so that a MarshalJSON on one counts.
	var after any
	if err := convertExactly(new(change(before)), &after); err != nil {
		return noJSONForm("a "+part, err)
	}
	object[part] = after
	return nil
}

func convertExactly(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return decodeExactly(string(data), into)
}

// ConversionHost is as [Host], for a conversion. It and RunConvert are outside the compatibility promise.
type ConversionHost interface {
	APIVersion() string
	Keep(field string)
}

// RunConvert calls a convert hook as the module does, and gives the object's JSON.
func RunConvert(hook ConvertHook, host Host, request ConversionHost) (string, *Problem) {
	if hook == nil {
		return "", missingHook("convert")
	}
	seen := &Observed{host: host}
	return rewrite(seen, func(object map[string]any) (map[string]any, error) {
		from, _ := object["apiVersion"].(string)
		conversion := &Conversion{object, versionOf(from), versionOf(request.APIVersion()), seen, request}
		err := hook(conversion)
		return conversion.Object, err
	})
}

func versionOf(apiVersion string) string {
	return apiVersion[strings.LastIndex(apiVersion, "/")+1:]
}
