package podconfig

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kiln-operator/kiln/internal/objectname"
)

// Object is a ConfigMap or Secret.
type Object struct {
	ID
	Content
	UID             types.UID
	ResourceVersion string
	// These are set on a copy. Owner is empty after a restore.
	Original, Workload string
	Owner              types.UID
}

// Content is what a pod can see of an Object. A Secret has only Binary, and a Type.
type Content struct {
	Text   map[string]string
	Binary map[string][]byte
	Type   corev1.SecretType
}

// ChangedKeys lists, in order, the keys that other adds, drops or changes.
func (c Content) ChangedKeys(other Content) []string {
	return slices.DeleteFunc(sets.List(c.keys().Union(other.keys())), func(key string) bool {
		text, isText := c.Text[key]
		otherText, otherIsText := other.Text[key]
		binary, isBinary := c.Binary[key]
		otherBinary, otherIsBinary := other.Binary[key]
		return isText == otherIsText && isBinary == otherIsBinary && text == otherText && bytes.Equal(binary, otherBinary)
	})
}

func (c Content) keys() sets.Set[string] { return sets.KeySet(c.Text).Union(sets.KeySet(c.Binary)) }

// copyName is the same for the same content and workload. Whoever may read pods sees it, so that of a Secret depends on
// the Secret's UID too: otherwise a password could be found by trying.
func (o *Object) copyName(workload string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%q %q", workload, o.Name)
	if o.Kind == Secret {
		fmt.Fprintf(&text, " %q", o.UID)
	}
	for _, key := range slices.Sorted(maps.Keys(o.Text)) {
		fmt.Fprintf(&text, " %q=%q", key, o.Text[key])
	}
	for _, key := range slices.Sorted(maps.Keys(o.Binary)) {
		fmt.Fprintf(&text, " %q:%x", key, o.Binary[key])
	}
	return objectname.Suffixed(o.Name, "-kiln-"+hash(text.String()))
}

// absentName is that of a copy which is never made. A pod whose optional reference has it goes without, even if the
// original comes later.
func absentName(original ID) string { return objectname.Suffixed(original.Name, "-kiln-absent") }

// IsAbsent reports whether a copy's name is such a one.
func IsAbsent(name string) bool { return strings.HasSuffix(name, "-kiln-absent") }
