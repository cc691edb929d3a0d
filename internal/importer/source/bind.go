package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	strictjson "sigs.k8s.io/json"
)

// Bind takes an object on, and returns its fields.
//
// The fields of T are Values, Lists, Maps, and structs of those. Each has the name of its key with a capital first
// letter, unless a json tag gives the key. An embedded struct has its fields inline.
func Bind[T any](o *Object) *T {
	fields := new(T)
	bind(o.node, reflect.ValueOf(fields).Elem())
	o.node.visit()
	o.node.child("apiVersion").taken, o.node.child("kind").taken = true, true
	return fields
}

// Value is a field that is imported as a whole.
type Value[T any] struct{ Place }

func (v *Value[T]) fill(n *node) { v.node = n }

// Get accounts for the field, and returns its value or else zero. A key that T does not have is a loss, and a value of
// another type a refusal.
func (v Value[T]) Get() (value T) {
	v.Skip()
	if !v.node.present() {
		return value
	}
	unknown, err := strictjson.UnmarshalStrict(v.node.raw, &value)
	if err != nil {
		v.Refuse("%s", strings.TrimPrefix(err.Error(), "json: "))
		return *new(T)
	}
	for _, problem := range unknown {
		path := v.node.path
		if field, ok := errors.AsType[strictjson.FieldError](problem); ok {
			path = strings.Replace(path+"."+field.FieldPath(), ".[", "[", 1)
		}
		Place{&node{object: v.node.object, path: path}}.Lose(noEquivalent)
	}
	return value
}

// Or is Get with a default.
func (v Value[T]) Or(fallback T) T {
	if !v.Has() {
		return fallback
	}
	return v.Get()
}

// List is a field whose items are accounted for one by one.
type List[T any] struct {
	Place
	Items []T
}

func (l *List[T]) fill(n *node) {
	l.node = n
	if !n.opened && n.present() {
		var items []json.RawMessage
		if json.Unmarshal(n.raw, &items) != nil {
			l.Refuse("must be a list")
		}
		n.opened, n.taken = true, len(items) == 0
		for i, raw := range items {
			n.children = append(n.children, &node{object: n.object, parent: n, path: fmt.Sprintf("%s[%d]", n.path, i), raw: raw})
		}
	}
	l.Items = make([]T, len(n.children))
	for i, child := range n.children {
		bind(child, reflect.ValueOf(&l.Items[i]).Elem())
	}
}

// Map is a field whose entries are accounted for one by one. They are in the order of their keys.
type Map[T any] struct {
	Place
	Entries []Entry[T]
}

// Entry is a key of a Map, with its value.
type Entry[T any] struct {
	Key   string
	Value T
}

func (m *Map[T]) fill(n *node) {
	m.node = n
	n.open()
	n.taken = n.taken || len(n.byKey) == 0
	for _, key := range slices.Sorted(maps.Keys(n.byKey)) {
		entry := Entry[T]{Key: key}
		bind(n.byKey[key], reflect.ValueOf(&entry.Value).Elem())
		m.Entries = append(m.Entries, entry)
	}
}

func bind(n *node, v reflect.Value) {
	if field, ok := v.Addr().Interface().(interface{ fill(*node) }); ok {
		field.fill(n)
		return
	}
	n.open()
	for field, value := range v.Fields() {
		switch {
		case field.Type == reflect.TypeFor[Place]():
			value.Set(reflect.ValueOf(Place{n}))
		case field.Anonymous:
			bind(n, value)
		default:
			bind(n.child(cmp.Or(field.Tag.Get("json"), strings.ToLower(field.Name[:1])+field.Name[1:])), value)
		}
	}
}

// open splits an object into its fields.
func (n *node) open() {
	if n.opened || !n.present() {
		return
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(n.raw, &fields) != nil {
		Place{n}.Refuse("must be an object")
	}
	n.opened, n.byKey = true, map[string]*node{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		child := n.child(key)
		child.raw = fields[key]
		n.children, n.byKey[key] = append(n.children, child), child
	}
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][-A-Za-z0-9_]*$`)

func (n *node) child(key string) *node {
	if child := n.byKey[key]; child != nil {
		return child
	}
	path := fmt.Sprintf("%s[%q]", n.path, key)
	if plainKey.MatchString(key) {
		path = strings.TrimPrefix(n.path+"."+key, ".")
	}
	return &node{object: n.object, parent: n, path: path}
}
