// Package random makes each of a chart's random values once.
//
// A value is known by its place: where it ends up, such as a key of a Secret. The order of the calls that draw them
// changes with the chart and its values, but places stay. To find them, the chart is first rendered with a marker for
// each draw. A ledger, which is kept in a Secret, then has the value of each place.
package random

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
	rehook "rehook.dev/sdk"
)

const (
	// mostIdle is how many values are kept for an earlier chart, or a switch that is off.
	mostIdle = 100
	// Finding the place of a value that is hashed or cut costs a render of its template.
	mostTraced = 16
)

// A Ledger has the values of one release.
type Ledger struct {
	// Stamp names the chart and the values for which the entries' sites hold.
	Stamp   string   `json:"stamp"`
	Entries []*Entry `json:"entries"`
	// Keys has the algorithm of each private key that the host generates, by its key in the Secret.
	Keys map[string]rehook.KeyAlgorithm `json:"keys,omitempty"`
	// Copies has the data of each of the release's Secrets that the chart looks up, by NAMESPACE/NAME.
	Copies map[string]chart.Table `json:"copies,omitempty"`
}

// An Entry is one value.
type Entry struct {
	Function string `json:"function"`
	// Site is the template that draws it, and which call that is.
	Site  string `json:"site"`
	Place string `json:"place,omitempty"`
	// Verbatim says that the place holds the value as it is.
	Verbatim bool `json:"verbatim,omitempty"`
	// Idle says that the chart does not draw it at present.
	Idle bool `json:"idle,omitempty"`
	// Value is the text, or the certificate.
	Value string `json:"value,omitempty"`
	// Key is a private key that was taken over, and KeyName one of [Ledger.Keys].
	Key     string `json:"key,omitempty"`
	KeyName string `json:"keyName,omitempty"`
	// Inputs is a hash of the arguments that the value follows from. It is empty for one that was taken over.
	Inputs string `json:"inputs,omitempty"`
}

// A Session renders a chart with the values of its ledger, and adds those that are new.
type Session struct {
	Ledger *Ledger
	// Render runs the chart, or only one template. It may do so more than once, and asks for the functions each time.
	Render func(only string, functions func() template.FuncMap) ([]engine.Object, error)
	// Current names the template that is being rendered.
	Current func() string
	// Live gives an object of the release as it is in the cluster, or a nil manifest.
	Live func(rehook.Ref) (engine.Object, error)
	// Generated gives one of [Ledger.Keys], or "" if the host has yet to make it.
	Generated func(name string) string
	// Seed is secret, and the same in each call for one parent.
	Seed []byte
	Now  time.Time

	// AwaitsKeys says that some of the output is made up, so that nothing but the ledger may be applied.
	AwaitsKeys bool
}

// Run gives the objects. stamp names the chart and its values.
func (s *Session) Run(stamp string) ([]engine.Object, error) {
	if s.Ledger.Stamp == stamp {
		known := &drawing{Session: s, bound: map[string]*Entry{}}
		for _, entry := range s.Ledger.Entries {
			if !entry.Idle {
				known.bound[entry.Site] = entry
			}
		}
		if objects, err := s.Render("", known.functions); err == nil && !known.isIncomplete {
			if holds, err := s.holds(known, objects); holds || err != nil {
				return objects, err
			}
		}
		s.AwaitsKeys = false
	}

	marking := &drawing{Session: s, isMarking: true}
	objects, err := s.Render("", marking.functions)
	if len(marking.draws) == 0 {
		return objects, err
	}
	// If a marker is what the chart failed on, the values are known by their sites alone.
	leaves := leavesOf(objects)
	s.locate(marking.draws, objects, leaves)
	bound, err := s.bind(marking.draws, leaves)
	if err != nil {
		return nil, err
	}
	s.Ledger.Stamp = stamp
	return s.Render("", (&drawing{Session: s, bound: bound, mayAdd: true}).functions)
}

// holds says whether each value is still in its place, and nobody has put another in its Secret.
func (s *Session) holds(known *drawing, objects []engine.Object) (bool, error) {
	if len(known.draws) == 0 {
		return true, nil
	}
	leaves := leavesOf(objects)
	for _, draw := range known.draws {
		entry := known.bound[draw.site]
		if !entry.Verbatim || !isPlain(entry.Function) {
			continue
		}
		leaf := leaves[entry.Place]
		if !strings.Contains(leaf.text, entry.Value) {
			return false, nil
		}
		if leaf.isSecret {
			if live, err := s.liveText(leaf, entry.Place); err != nil || (live != "" && !strings.Contains(live, entry.Value)) {
				return false, err
			}
		}
	}
	return true, nil
}

func (s *Session) locate(draws []*draw, objects []engine.Object, all leaves) {
	var inSecrets, others []*draw
	for _, draw := range draws {
		draw.place = all.holding(draw.marker(valuePart))
		if draw.isVerbatim = draw.place != ""; !draw.isVerbatim {
			draw.place = all.holding(draw.marker(keyPart))
		}
		makesSecret := func(object engine.Object) bool { return object.Source == draw.template && object.Is("Secret") }
		if draw.place == "" && slices.ContainsFunc(objects, makesSecret) {
			inSecrets = append(inSecrets, draw)
		} else if draw.place == "" {
			others = append(others, draw)
		}
	}
	s.trace(slices.Concat(inSecrets, others))
}

// trace finds the place that changes with a draw. Alone, a template may give other text than among the rest, so both
// sides of the comparison are rendered that way.
func (s *Session) trace(draws []*draw) {
	alone := func(template, varied string) leaves {
		objects, _ := s.Render(template, (&drawing{Session: s, isMarking: true, varied: varied}).functions)
		return leavesOf(objects)
	}
	usual := map[string]leaves{}
	for _, draw := range draws[:min(len(draws), mostTraced)] {
		if usual[draw.template] == nil {
			usual[draw.template] = alone(draw.template, "")
		}
		draw.place = usual[draw.template].differing(alone(draw.template, draw.site))
	}
}

// bind gives each draw its entry: that of its place, or else one whose place is gone, as when a key was renamed.
func (s *Session) bind(draws []*draw, leaves leaves) (map[string]*Entry, error) {
	bound, free := map[string]*Entry{}, slices.Clone(s.Ledger.Entries)
	isGone := func(e *Entry) bool { _, exists := leaves[e.Place]; return !exists }
	for _, fits := range []func(*draw, *Entry) bool{
		func(d *draw, e *Entry) bool { return d.place != "" && e.Place == d.place && e.Site == d.site },
		func(d *draw, e *Entry) bool { return d.place != "" && e.Place == d.place },
		func(d *draw, e *Entry) bool { return e.Site == d.site && isGone(e) && (!e.Idle || e.Place == "") },
		func(d *draw, e *Entry) bool {
			return d.place != "" && isGone(e) && !e.Idle && objectOf(e.Place) == objectOf(d.place)
		},
		// The chart still draws it, but takes what it has looked up.
		func(d *draw, e *Entry) bool { return d.place == "" && e.Site == d.site && !e.Idle },
	} {
		for _, d := range draws {
			at := slices.IndexFunc(free, func(e *Entry) bool { return isAlike(e.Function, d.function) && fits(d, e) })
			if bound[d.site] == nil && at >= 0 {
				bound[d.site] = free[at]
				free = slices.Delete(free, at, at+1)
			}
		}
	}
	for _, entry := range free {
		entry.Idle = true
	}
	expired := free[:max(0, len(free)-mostIdle)]
	s.Ledger.Entries = slices.DeleteFunc(s.Ledger.Entries, func(e *Entry) bool { return slices.Contains(expired, e) })

	for _, d := range draws {
		entry := bound[d.site]
		isNew := entry == nil
		if isNew {
			entry = s.add(d)
			bound[d.site] = entry
		}
		entry.Function, entry.Site, entry.Place, entry.Verbatim, entry.Idle = d.function, d.site, cmp.Or(d.place, entry.Place), d.isVerbatim, false
		// What is in the cluster wins. For a value that is made again at times, it may only be out of date.
		if isNew || (isPlain(d.function) && leaves[d.place].isSecret) {
			if err := s.takeLive(entry, d, leaves); err != nil {
				return nil, err
			}
		}
	}
	return bound, nil
}

func (s *Session) add(d *draw) *Entry {
	entry := &Entry{Function: d.function, Site: d.site}
	s.Ledger.Entries = append(s.Ledger.Entries, entry)
	return entry
}

// takeLive takes all the parts of a value that the chart uses, or none.
func (s *Session) takeLive(entry *Entry, d *draw, leaves leaves) error {
	found := map[part]string{}
	for _, part := range []part{valuePart, keyPart} {
		if place := leaves.holding(d.marker(part)); place != "" {
			live, err := s.liveText(leaves[place], place)
			if found[part] = extract(leaves[place].text, d.marker(part), live); found[part] == "" {
				return err
			}
		}
	}
	if len(found) > 0 {
		entry.Value, entry.Key = found[valuePart], found[keyPart]
	}
	return nil
}

func (s *Session) liveText(of leaf, place string) (string, error) {
	live, err := s.Live(of.object)
	if err != nil {
		return "", fmt.Errorf("cannot tell whether %s %s has a value to keep: %w", of.object.Kind, of.object.Name, err)
	} else if live.Manifest == nil {
		return "", nil
	}
	return leavesOf([]engine.Object{live})[place].text, nil
}
