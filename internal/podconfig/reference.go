// Package podconfig says which ConfigMaps and Secrets a pod refers to, and which copies of them it should get. It is pure.
package podconfig

import (
	"fmt"
	"strings"
)

// Kind is ConfigMap or Secret, as kubectl spells it.
type Kind string

// The kinds.
const (
	ConfigMap Kind = "configmap"
	Secret    Kind = "secret"
)

// ID names a ConfigMap or Secret in a pod's namespace.
type ID struct {
	Kind Kind
	Name string
}

func (id ID) String() string { return string(id.Kind) + "/" + id.Name }

// Named is another object of the same kind.
func (id ID) Named(name string) ID { return ID{id.Kind, name} }

// Compare orders IDs as their text.
func (id ID) Compare(other ID) int { return strings.Compare(id.String(), other.String()) }

// A Reference is one place in a pod's spec that names a ConfigMap or Secret.
type Reference struct {
	ID
	Optional bool
	// Place is such as volumes[config]. It stays the same when only the name changes.
	Place string
}

// References lists those of a pod's spec, which is decoded JSON.
func References(spec map[string]any) (all []Reference) {
	walk(spec, func(r Reference) string {
		all = append(all, r)
		return r.Name
	})
	return all
}

// Redirect points the references of a pod's spec at their copies. config/admission/policies/config.yaml does the same.
func Redirect(spec map[string]any, copies Copies) {
	walk(spec, func(r Reference) string { return copies.Used(r.ID).Name })
}

// walk gives each reference the name that rename returns.
func walk(spec map[string]any, rename func(Reference) string) {
	visit := func(place string, parent map[string]any, kind Kind, source, nameField string) {
		holder, _ := parent[source].(map[string]any)
		if name, _ := holder[nameField].(string); name != "" {
			holder[nameField] = rename(Reference{ID{kind, name}, holder["optional"] == true, place})
		}
	}
	for _, volume := range items(spec, "volumes") {
		place := fmt.Sprintf("volumes[%v]", volume["name"])
		visit(place, volume, ConfigMap, "configMap", "name")
		visit(place, volume, Secret, "secret", "secretName")
		projected, _ := volume["projected"].(map[string]any)
		for i, source := range items(projected, "sources") {
			visit(fmt.Sprintf("%s.sources[%d]", place, i), source, ConfigMap, "configMap", "name")
			visit(fmt.Sprintf("%s.sources[%d]", place, i), source, Secret, "secret", "name")
		}
	}
	for _, list := range []string{"initContainers", "containers"} {
		for _, container := range items(spec, list) {
			for _, variable := range items(container, "env") {
				place := fmt.Sprintf("%s[%v].env[%v]", list, container["name"], variable["name"])
				from, _ := variable["valueFrom"].(map[string]any)
				visit(place, from, ConfigMap, "configMapKeyRef", "name")
				visit(place, from, Secret, "secretKeyRef", "name")
			}
			for i, from := range items(container, "envFrom") {
				place := fmt.Sprintf("%s[%v].envFrom[%d]", list, container["name"], i)
				visit(place, from, ConfigMap, "configMapRef", "name")
				visit(place, from, Secret, "secretRef", "name")
			}
		}
	}
}

func items(parent map[string]any, field string) (objects []map[string]any) {
	list, _ := parent[field].([]any)
	for _, item := range list {
		object, _ := item.(map[string]any)
		objects = append(objects, object)
	}
	return objects
}
