// Package objectname makes the names of the objects that Kiln creates for another object.
package objectname

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Suffixed appends a suffix to a name, and first shortens the name if the result would be too long.
func Suffixed(name, suffix string) string {
	return strings.TrimRight(name[:min(len(name), validation.DNS1123SubdomainMaxLength-len(suffix))], "-.") + suffix
}
