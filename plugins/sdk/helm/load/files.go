// Package load reads a chart from a folder or an archive. It runs at build time, and is no part of the module.
package load

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	mostBytes = 64 << 20
	mostDepth = 32
)

// Files are a chart's, by their paths within it.
type Files map[string][]byte

// A Reader holds all that it reads to one limit, archives within archives too.
type Reader struct{ spent int64 }

// Read takes a folder or a .tgz.
func (r *Reader) Read(source string) (Files, error) {
	file, err := os.Open(source)
	if err != nil {
		return nil, fmt.Errorf("%w; give a chart's folder, a .tgz, or oci://…", err)
	}
	defer file.Close()
	if about, err := file.Stat(); err != nil || !about.IsDir() {
		return r.archive(source, file)
	}
	if _, err := os.Stat(filepath.Join(source, "Chart.yaml")); err != nil {
		return nil, fmt.Errorf("%s has no Chart.yaml, so it is no chart", source)
	}
	rules, _ := os.ReadFile(filepath.Join(source, ".helmignore"))
	files := Files{}
	return files, r.folder(os.DirFS(source), ".", strings.Split(text(rules)+"\ntemplates/.?*\n.git/", "\n"), files)
}

// folder follows links, as Helm does.
func (r *Reader) folder(root fs.FS, folder string, ignored []string, files Files) error {
	if strings.Count(folder, "/") > mostDepth {
		return fmt.Errorf("%s is over %d folders deep; remove the link that leads in a circle", folder, mostDepth)
	}
	entries, err := fs.ReadDir(root, folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		about, err := fs.Stat(root, name)
		switch {
		case isIgnored(name, err == nil && about.IsDir(), ignored):
			continue
		case err != nil:
		case about.IsDir():
			err = r.folder(root, name, ignored, files)
		case !about.Mode().IsRegular():
			err = fmt.Errorf("%s is no regular file; remove it, or list it in .helmignore", name)
		default:
			if err = r.spend(about.Size()); err == nil {
				files[name], err = fs.ReadFile(root, name)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isIgnored(name string, isFolder bool, rules []string) bool {
	return slices.ContainsFunc(rules, func(rule string) bool {
		rule, isNegated := strings.CutPrefix(strings.TrimSpace(rule), "!")
		rule, wantsFolder := strings.CutSuffix(rule, "/")
		subject := name
		if !strings.Contains(rule, "/") {
			subject = path.Base(name)
		}
		matches, _ := path.Match(strings.TrimPrefix(rule, "/"), subject)
		return !strings.HasPrefix(rule, "#") && isNegated != (matches && (isFolder || !wantsFolder))
	})
}

func (r *Reader) archive(name string, packed io.Reader) (Files, error) {
	unreadable := func(err error) error {
		return fmt.Errorf("%s is no chart archive (%w); make one with `helm package`", name, err)
	}
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil, unreadable(err)
	}
	files, entries := Files{}, tar.NewReader(unpacked)
	for {
		entry, err := entries.Next()
		if err == io.EOF {
			return files, nil
		} else if err != nil {
			return nil, unreadable(err)
		} else if err := r.spend(entry.Size + 512); err != nil {
			return nil, err
		} else if entry.Typeflag == tar.TypeDir || entry.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		top, inner, _ := strings.Cut(strings.TrimPrefix(strings.ReplaceAll(entry.Name, `\`, "/"), "./"), "/")
		if entry.Typeflag != tar.TypeReg || !filepath.IsLocal(top) || !filepath.IsLocal(inner) {
			return nil, fmt.Errorf("%s has %q, which is a link or leaves the chart's folder; do not use this archive", name, entry.Name)
		}
		if files[path.Clean(inner)], err = io.ReadAll(entries); err != nil {
			return nil, unreadable(err)
		}
	}
}

func (r *Reader) spend(size int64) error {
	if r.spent += size; r.spent > mostBytes {
		return fmt.Errorf("the chart is larger than %d MiB; list what it does not need in .helmignore", mostBytes>>20)
	}
	return nil
}

func withoutMark(data []byte) []byte {
	return bytes.TrimPrefix(data, []byte("\uFEFF"))
}

func text(data []byte) string {
	return string(withoutMark(data))
}
