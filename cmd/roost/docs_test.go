package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/adrg/xdg"
)

func configurationPage(t *testing.T) string {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// Each flag of serve and dev has one row, with its variable and default, and there are no other rows.
func TestDocsListEverySetting(t *testing.T) {
	row := regexp.MustCompile("(?m)^\\| `--[^|]*\\|[^|]*\\|[^|]*\\|")
	for _, command := range newParser(new(commands)).Model.Children {
		if command.Name != "serve" && command.Name != "dev" {
			continue
		}
		_, section, _ := strings.Cut(configurationPage(t), "\n## Settings of `roost "+command.Name+"`")
		section, _, _ = strings.Cut(section, "\n## ")
		rows := row.FindAllString(section, -1)
		for _, flag := range command.Flags {
			if flag.Hidden {
				continue
			}
			want := fmt.Sprintf("| `--%s` | `%s` | ", flag.Name, strings.Join(flag.Envs, ","))
			if flag.Default != "" {
				want += "`" + strings.Replace(flag.Default, filepath.Join(xdg.StateHome, "roost"), "STATE", 1) + "` "
			}
			if i := slices.Index(rows, want+"|"); i >= 0 {
				rows = slices.Delete(rows, i, i+1)
			} else {
				t.Errorf("%s: no row starts with %s|", command.Name, want)
			}
		}
		for _, stale := range rows {
			t.Errorf("%s: no flag matches %s", command.Name, stale)
		}
	}
}

func TestDocsExampleFileIsAccepted(t *testing.T) {
	_, example, _ := strings.Cut(configurationPage(t), "```toml\n")
	example, _, _ = strings.Cut(example, "```")
	if s := mustParse(t, "--config", writeFile(t, example)); len(s.Join) != s.BootstrapExpect || s.NodeName == "" {
		t.Errorf("the example gives %+v", s)
	}
}
