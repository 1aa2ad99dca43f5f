package random

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	mathrand "math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/google/uuid"
	"golang.org/x/crypto/bcrypt"
	rehook "rehook.dev/sdk"
)

// These give a value that follows from no argument, so one that exists is kept whatever its length.
var byLength = []string{"randAlphaNum", "randAlpha", "randNumeric", "randAscii"}

func isPlain(function string) bool {
	return slices.Contains(byLength, function) || function == "randBytes" || function == "uuidv4"
}

func isAlike(a, b string) bool {
	return a == b || (isPlain(a) && isPlain(b))
}

var sprigs = sync.OnceValue(sprig.TxtFuncMap)

// A draw is one call of a random function.
type draw struct {
	function, template, site, place string
	isVerbatim, isVaried            bool
}

type part string

const (
	valuePart part = "value"
	keyPart   part = "key"
)

// A marker is fit for a name, and is valid base64.
var anyMarker = regexp.MustCompile(`rq[0-9a-f]{12}zx`)

func (d *draw) marker(of part) string {
	sum := sha256.Sum256(fmt.Append(nil, d.site, of, d.isVaried))
	return fmt.Sprintf("rq%xzx", sum[:6])
}

// A drawing is one way to answer the random functions: with markers, or with the values of entries.
type drawing struct {
	*Session
	isMarking bool
	// varied is the site that gets another marker than usual.
	varied string
	// bound has the entries by site. A site that has none gets one if mayAdd, and otherwise a marker.
	bound                map[string]*Entry
	mayAdd, isIncomplete bool

	draws []*draw
	calls map[string]int
}

// Markers gives functions that draw nothing, for a survey of what a chart can make.
func Markers() template.FuncMap {
	return (&drawing{Session: &Session{Current: func() string { return "" }}, isMarking: true}).functions()
}

// next gives no entry if a marker is to stand for the value.
func (d *drawing) next(function string) (*draw, *Entry) {
	caller := d.Current() + " " + function
	d.calls[caller]++
	site := fmt.Sprint(caller, " ", d.calls[caller])
	drawn := &draw{function: function, template: d.Current(), site: site, isVaried: site == d.varied}
	if !slices.ContainsFunc(d.draws, func(earlier *draw) bool { return earlier.site == site }) {
		d.draws = append(d.draws, drawn)
	}
	if d.bound[site] == nil && d.mayAdd {
		d.bound[site] = d.add(drawn)
	}
	d.isIncomplete = d.isIncomplete || d.bound[site] == nil
	return drawn, d.bound[site]
}

// stream differs for each value, also from those of earlier calls, which all began with the same randomness.
func (d *drawing) stream(entry *Entry, inputs string) *mathrand.ChaCha8 {
	return mathrand.NewChaCha8(sha256.Sum256(fmt.Append(slices.Clone(d.Seed), entry.Site, entry.Place, entry.Value, inputs, len(d.Ledger.Entries))))
}

// text makes the value if there is none, or if it was made from other inputs. fits judges one that was taken over.
func (d *drawing) text(function string, inputs []any, fits func(string) bool, make func() (string, error)) (string, error) {
	drawn, entry := d.next(function)
	if entry == nil {
		return drawn.marker(valuePart), nil
	}
	hash := ""
	if inputs != nil {
		hash = rehook.ShortHash(inputs)
	}
	if entry.Value == "" || (entry.Inputs != hash && (entry.Inputs != "" || fits == nil || !fits(entry.Value))) {
		system := rand.Reader
		defer func() { rand.Reader = system }()
		rand.Reader = d.stream(entry, hash)
		value, err := make()
		if err != nil {
			return "", err
		}
		entry.Value = value
	}
	entry.Inputs = hash
	return entry.Value, nil
}

func dice() *mathrand.Rand {
	var seed [32]byte
	rand.Read(seed[:])
	return mathrand.New(mathrand.NewChaCha8(seed))
}

func (d *drawing) functions() template.FuncMap {
	d.calls = map[string]int{}
	hashed := func(function, prefix, password string) (string, error) {
		fits := func(old string) bool {
			hash, hasPrefix := strings.CutPrefix(old, prefix)
			return hasPrefix && bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
		}
		return d.text(function, []any{prefix, password}, fits, func() (string, error) {
			hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
			return prefix + string(hash), err
		})
	}
	all := template.FuncMap{
		"randBytes": func(count int) (string, error) {
			return d.text("randBytes", nil, nil, func() (string, error) { return sprigs()["randBytes"].(func(int) (string, error))(count) })
		},
		"uuidv4": func() (string, error) {
			return d.text("uuidv4", nil, nil, func() (string, error) {
				id, err := uuid.NewRandomFromReader(rand.Reader)
				return id.String(), err
			})
		},
		"randInt": func(from, below int) (int, error) {
			text, err := d.text("randInt", []any{from, below}, nil, func() (string, error) {
				return strconv.Itoa(from + dice().IntN(below-from)), nil
			})
			if number, notMarker := strconv.Atoi(text); notMarker == nil {
				return number, nil
			}
			return from, err
		},
		"shuffle": func(text string) (string, error) {
			letters := []rune(text)
			sorted := func(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
			// Charts shuffle random pieces into a password, so one that was taken over has other letters.
			return d.text("shuffle", []any{sorted(text)}, func(string) bool { return true }, func() (string, error) {
				dice().Shuffle(len(letters), func(a, b int) { letters[a], letters[b] = letters[b], letters[a] })
				return string(letters), nil
			})
		},
		"bcrypt":   func(password string) (string, error) { return hashed("bcrypt", "", password) },
		"htpasswd": func(user, password string) (string, error) { return hashed("htpasswd", user+":", password) },
		"encryptAES": func(password, text string) (string, error) {
			return d.text("encryptAES", []any{password, text}, nil, func() (string, error) {
				return sprigs()["encryptAES"].(func(string, string) (string, error))(password, text)
			})
		},
	}
	for _, name := range byLength {
		all[name] = func(length int) (string, error) {
			if length <= 0 {
				return "", nil
			}
			return d.text(name, nil, nil, func() (string, error) { return sprigs()[name].(func(int) string)(length), nil })
		}
	}
	d.addCertificates(all)
	return all
}
