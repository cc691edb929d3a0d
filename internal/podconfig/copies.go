package podconfig

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Copies has the name of the copy of each original.
type Copies map[ID]string

// ParseCopies reads the annotation kiln.dev/config-copies. Of two entries for one original, the first counts.
func ParseCopies(text string) Copies {
	copies := Copies{}
	for _, entry := range slices.Backward(strings.Split(text, ",")) {
		original, name, assigned := strings.Cut(entry, "=")
		if kind, of, _ := strings.Cut(original, "/"); assigned && (Kind(kind) == ConfigMap || Kind(kind) == Secret) {
			copies[ID{Kind(kind), of}] = name
		}
	}
	return copies
}

// String is the inverse of ParseCopies.
func (c Copies) String() string {
	var entries []string
	for _, id := range c.Originals() {
		entries = append(entries, id.String()+"="+c[id])
	}
	return strings.Join(entries, ",")
}

// Originals lists the keys in order.
func (c Copies) Originals() []ID { return slices.SortedFunc(maps.Keys(c), ID.Compare) }

// Hash is the value of the label kiln.dev/config.
func (c Copies) Hash() string { return hash(c.String()) }

// Used is what a pod gets where its template names an original: the copy, if there is one.
func (c Copies) Used(original ID) ID { return original.Named(cmp.Or(c[original], original.Name)) }

// Needed lists, in order, what a pod cannot start without.
func (c Copies) Needed(references []Reference) (needed []ID) {
	for _, r := range references {
		if !r.Optional {
			needed = append(needed, c.Used(r.ID))
		}
	}
	slices.SortFunc(needed, ID.Compare)
	return slices.Compact(needed)
}

// Covers reports whether a policy's spec.config asks for copies of an original.
func Covers(config *api.Config, id ID) bool {
	if id.Kind == Secret {
		return config.CoversSecret(id.Name)
	}
	return config.CoversConfigMap(id.Name)
}

// OwnerLabel is the value of the label kiln.dev/copy-for. It goes by a workload's kind and name, which a restore keeps.
func OwnerLabel(workload string) string { return hash(workload) }

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:5])
}

// A Swap is a ConfigMap or Secret for which the pods of two templates get different copies.
type Swap struct {
	// Original is as the second template names it. From and To are the copies, and one is empty if pods get the original.
	Original ID
	From, To string
}

// Swaps compares the copies of two templates. An original that has a hash in its name is matched by its place.
func Swaps(before, after []Reference, from, to Copies) (swaps []Swap) {
	for _, r := range after {
		i := slices.IndexFunc(before, func(old Reference) bool { return old.ID == r.ID })
		if i < 0 {
			i = slices.IndexFunc(before, func(old Reference) bool { return old.Kind == r.Kind && old.Place == r.Place })
		}
		if i >= 0 && from[before[i].ID] != to[r.ID] && !slices.ContainsFunc(swaps, func(s Swap) bool { return s.Original == r.ID }) {
			swaps = append(swaps, Swap{r.ID, from[before[i].ID], to[r.ID]})
		}
	}
	return swaps
}

// Paths words a swap for a status. keys are those that differ, if that is known.
func (s Swap) Paths(keys []string) (paths []string) {
	switch {
	case s.From == "":
		return []string{s.Original.String() + " (now copied)"}
	case s.To == "":
		return []string{s.Original.String() + " (no longer copied)"}
	case len(keys) == 0:
		return []string{s.Original.String()}
	}
	for _, key := range keys {
		paths = append(paths, fmt.Sprintf("%s[%s]", s.Original, key))
	}
	return paths
}

// IsPath reports whether a path in a status is one of those.
func IsPath(path string) bool {
	return strings.HasPrefix(path, string(ConfigMap)+"/") || strings.HasPrefix(path, string(Secret)+"/")
}
