// Package source reads another tool's objects so that nothing in them can be dropped silently.
//
// A translation declares the fields that it knows in a struct, and binds that to an object. A field counts as imported
// only once its value has been asked for. Whatever is left at the end, declared or not, is a loss with its path.
package source

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"
)

// Severity is what a finding means for the import.
type Severity int

// The severities.
const (
	// Note is something that is imported, but works differently or leaves work to do.
	Note Severity = iota
	// Loss is something that has no equivalent. It fails the import, unless losses are allowed.
	Loss
	// Refusal is something that fails the import in any case.
	Refusal
)

// Finding is what there is to say about a field, or about a whole object if Path is empty.
type Finding struct {
	Severity Severity
	Object   string
	Path     string
	Text     string
}

func (f Finding) String() string {
	if f.Path == "" {
		return f.Object + ": " + f.Text
	}
	return f.Object + ": " + f.Path + ": " + f.Text
}

// Object is one object of the input.
type Object struct {
	Place
	metav1.TypeMeta
	Name, Namespace string
	findings        []Finding
}

// New wraps an object. The namespace is for one that names none.
func New(kind metav1.TypeMeta, document json.RawMessage, namespace string) *Object {
	o := &Object{TypeMeta: kind}
	o.Place = Place{&node{object: o, raw: document}}
	head := Peek[struct {
		Metadata struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"metadata"`
	}](o)
	o.Name, o.Namespace = head.Metadata.Name, cmp.Or(head.Metadata.Namespace, namespace)
	return o
}

func (o *Object) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + cmp.Or(o.Name, "without a name")
	}
	return fmt.Sprintf("%s %s/%s", o.Kind, o.Namespace, o.Name)
}

// Is reports whether the object has an API group and a kind.
func (o *Object) Is(group, kind string) bool {
	return o.GroupVersionKind().Group == group && o.Kind == kind
}

// In reports whether the object may be in a namespace. A manifest that names none may be in any.
func (o *Object) In(namespace string) bool {
	return o.Namespace == namespace || o.Namespace == "" || namespace == ""
}

// Bound reports whether a translation has taken the object on.
func (o *Object) Bound() bool { return o.node.opened }

// Findings returns all that was said about the object, and then a loss for each field that nothing has asked for.
func (o *Object) Findings() []Finding {
	findings := slices.Clone(o.findings)
	if o.Bound() {
		for _, path := range o.node.unread() {
			findings = append(findings, Finding{Loss, o.String(), path, noEquivalent})
		}
	}
	return findings
}

// Peek looks into an object without taking it on. Fields of the wrong type stay empty.
func Peek[T any](o *Object) (value T) {
	// An object that is only looked at is not judged: the API server does that.
	_ = strictjson.UnmarshalCaseSensitivePreserveInts(o.node.raw, &value)
	return value
}

// Input is all objects that are imported together, in their order.
type Input []*Object

// Find returns the object of a kind and name that may be in a namespace, or nil. One that names the namespace comes first.
func (in Input) Find(group, kind, namespace, name string) (found *Object) {
	for _, o := range in {
		if o.Is(group, kind) && o.Name == name && o.In(namespace) && (found == nil || o.Namespace == namespace) {
			found = o
		}
	}
	return found
}

// Equal reports whether two objects are written alike.
func (o *Object) Equal(other *Object) bool { return slices.Equal(o.node.raw, other.node.raw) }
