package template

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// A Difference is a field in which two templates differ. It has no values, which may be secret.
type Difference struct {
	// Path is such as spec.containers[app].env[MODE].
	Path string
	// Removed means that the second template lacks the field.
	Removed bool
}

// Diff lists how another template differs from this one, apart from its copies of config.
func (t Template) Diff(other Template) ([]Difference, error) {
	from, err := t.fields()
	if err != nil {
		return nil, err
	}
	to, err := other.fields()
	if err != nil {
		return nil, err
	}
	for _, fields := range []map[string]any{from, to} {
		SetConfigKeys(fields, "", "")
		SetConfigVolume(fields, "")
		prune(fields)
	}
	return slices.Concat(diff("metadata", from["metadata"], to["metadata"]), diff("spec", from["spec"], to["spec"])), nil
}

func diff(path string, from, to any) (found []Difference) {
	if reflect.DeepEqual(from, to) {
		return nil
	}
	before, after := children(path, from), children(path, to)
	_, isObject := from.(map[string]any)
	if to != nil {
		_, isObject = to.(map[string]any)
	}
	// A struct that comes or goes is one difference. Lists and maps are opened, since their entries have names.
	if isObject && (from == nil || to == nil) && !isMap(path) || len(before)+len(after) == 0 {
		return []Difference{{Path: path, Removed: to == nil}}
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, child := range slices.Sorted(maps.Keys(all)) {
		found = append(found, diff(child, before[child], after[child])...)
	}
	if len(found) == 0 {
		// Only the order differs.
		return []Difference{{Path: path}}
	}
	return found
}

func isMap(path string) bool {
	return path == "metadata.labels" || path == "metadata.annotations" || path == "spec.nodeSelector"
}

// children has the fields of an object, or the entries of a list in which each has a name, by their paths.
func children(path string, value any) map[string]any {
	found := map[string]any{}
	switch v := value.(type) {
	case map[string]any:
		format := "%s.%s"
		if isMap(path) {
			format = "%s[%s]"
		}
		for key, child := range v {
			found[fmt.Sprintf(format, path, key)] = child
		}
	case []any:
		for _, entry := range v {
			fields, _ := entry.(map[string]any)
			name, named := fields["name"].(string)
			if !named {
				return map[string]any{}
			}
			found[fmt.Sprintf("%s[%s]", path, name)] = entry
		}
	}
	return found
}
