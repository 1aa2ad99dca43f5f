package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The interfaces and functions that only Rust's SDK has.
var rustOnly = []string{"served", "serve", "dry-run", "tags", "repositories", "directories-with"}

func TestEveryFunctionOfTheContractIsDeclared(t *testing.T) {
	declared := string(must(os.ReadFile("../internal/abi/imports_wasip1.go"))) + string(must(os.ReadFile("../exports_wasip1.go")))
	item := regexp.MustCompile(`(?m)^ *(?:interface ([\w-]+)|resource ([\w-]+)|([\w-]+): func)`)
	count := 0
	for _, file := range must(filepath.Glob("../../../../wit/*.wit")) {
		var within, resource string
		for _, match := range item.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			switch prefix := "rehook:plugin/" + within + "@0.1.0"; {
			case match[1] != "":
				within, resource = match[1], ""
			case match[2] != "":
				resource = "[method]" + match[2] + "."
			case slices.Contains(rustOnly, within) || slices.Contains(rustOnly, match[3]):
			default:
				count++
				name := resource + match[3] + "\n"
				if !strings.Contains(declared, prefix+" "+name) && !strings.Contains(declared, prefix+"#"+name) {
					t.Errorf("the SDK lacks %s %s", prefix, name)
				}
			}
		}
	}
	if count == 0 {
		t.Error("the contract was not found")
	}
}
