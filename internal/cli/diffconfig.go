package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/workload/copies"
)

// configDiff is the change of one ConfigMap or Secret. Only a ConfigMap whose copies can be read has a Diff.
type configDiff struct {
	Name string `json:"name"`
	// Paths are as in a release's status, such as secret/db[password].
	Paths []string `json:"paths"`
	Diff  string   `json:"diff,omitempty"`
}

// diffOfConfig falls back on the keys that the release has recorded, which need no rights on the copies.
func diffOfConfig(ctx context.Context, store copies.Store, swap podconfig.Swap, change *api.Change) configDiff {
	d := configDiff{Name: swap.Original.String(), Paths: swap.Paths(nil)}
	if swap.From == "" || swap.To == "" {
		return d
	}
	from, to, err := store.Compare(ctx, swap)
	if err != nil {
		if change != nil {
			if recorded := slices.DeleteFunc(slices.Clone(change.Paths), func(path string) bool { return !strings.HasPrefix(path, d.Name+"[") }); len(recorded) > 0 {
				d.Paths = recorded
			}
		}
		return d
	}
	d.Paths = swap.Paths(from.ChangedKeys(to))
	if swap.Original.Kind == podconfig.ConfigMap {
		// A diff is written to memory, which does not fail.
		d.Diff, _ = difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
			FromFile: d.Name, FromDate: "copy " + swap.From, A: contentLines(from),
			ToFile: d.Name, ToDate: "copy " + swap.To, B: contentLines(to), Context: 3,
		})
	}
	return d
}

func contentLines(c podconfig.Content) []string {
	values := map[string]string{}
	maps.Copy(values, c.Text)
	for key, data := range c.Binary {
		values[key] = fmt.Sprintf("(binary, %d bytes, sha256 %.6x)", len(data), sha256.Sum256(data))
	}
	if len(values) == 0 {
		return nil
	}
	// A map of strings always encodes.
	lines, _ := yamlLines(values)
	return lines
}
