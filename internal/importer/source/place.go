package source

import (
	"encoding/json"
	"fmt"
	"slices"
)

const noEquivalent = "has no equivalent in Kiln, or is not a field that the importer knows"

// node is a value in an object, or the place where one could have been.
type node struct {
	object *Object
	parent *node
	path   string
	raw    json.RawMessage
	// opened says that children has all fields or items of the value.
	opened   bool
	children []*node
	byKey    map[string]*node
	// visited says that the value or a part of it was asked about, and taken that all of it is accounted for.
	visited, taken bool
}

func (n *node) present() bool { return len(n.raw) > 0 && string(n.raw) != "null" }

func (n *node) visit() {
	for ; n != nil; n = n.parent {
		n.visited = true
	}
}

// unread lists the outermost paths that are not accounted for.
func (n *node) unread() (paths []string) {
	switch {
	case n.taken || !n.present():
		return nil
	case !n.visited || !n.opened:
		return []string{n.path}
	}
	for _, child := range n.children {
		paths = append(paths, child.unread()...)
	}
	return paths
}

// Place is where a field is, or would be. A struct that embeds it can speak of itself as a whole.
type Place struct{ node *node }

// Has reports whether the field is given. That accounts for an empty object such as `pause: {}`, but not for
// a value, which must be read.
func (p Place) Has() bool {
	p.node.visit()
	return p.node.present()
}

// Path is the field's path in its object.
func (p Place) Path() string { return p.node.path }

// Whole reports whether everything in the field is accounted for so far.
func (p Place) Whole() bool { return len(p.node.unread()) == 0 }

// Skip accounts for a field that says nothing about how to release, such as an object's status.
func (p Place) Skip() {
	p.node.visit()
	p.node.taken = true
}

// Note says how the imported field works differently, or what is left to do.
func (p Place) Note(format string, args ...any) { p.report(Note, format, args) }

// Lose says why the field, with all that is in it, is not imported as it stands.
func (p Place) Lose(format string, args ...any) {
	p.Skip()
	p.report(Loss, format, args)
}

// Refuse says why the field rules out any import.
func (p Place) Refuse(format string, args ...any) {
	p.Skip()
	p.report(Refusal, format, args)
}

func (p Place) report(severity Severity, format string, args []any) {
	o := p.node.object
	// A template is read once for each use.
	if f := (Finding{severity, o.String(), p.node.path, fmt.Sprintf(format, args...)}); !slices.Contains(o.findings, f) {
		o.findings = append(o.findings, f)
	}
}
