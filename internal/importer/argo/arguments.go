package argo

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// arguments has the values for the placeholders of an analysis.
type arguments map[string]value

type value struct {
	text string
	// live says that text is one of Kiln's placeholders.
	live bool
	// unknown says why there is no text.
	unknown string
}

// read adds arguments, each in the place of an earlier one with its name.
func (args arguments) read(t *translation, list []argument) {
	for _, arg := range list {
		name, from := arg.Name.Get(), arg.ValueFrom
		switch hash, field := from.PodTemplateHashValue.Get(), from.FieldRef.FieldPath.Get(); {
		case arg.Value.Has():
			args[name] = value{text: arg.Value.Get()}
		case hash == "Latest":
			args[name] = value{text: "${revision}", live: true}
		case hash == "Stable":
			args[name] = value{text: "${stableRevision}", live: true}
		case field == "metadata.name":
			args[name] = value{text: t.Meta.Name}
		case field == "metadata.namespace" && t.Meta.Namespace != "":
			args[name] = value{text: t.Meta.Namespace}
		case field == "metadata.namespace":
			args[name] = value{text: "${namespace}", live: true}
		case from.Has():
			from.Lose("a check cannot read a Secret's key or a changing field into its query")
			args[name] = value{unknown: "comes from a Secret or a changing field"}
		}
	}
}

var placeholder = regexp.MustCompile(`\{\{([^{}]*)\}\}`)

// expander fills in the arguments of one metric, and keeps the first reason why it could not.
type expander struct {
	args arguments
	err  error
	// all has every text that it has given.
	all strings.Builder
}

// query fills in a text in which Kiln's placeholders work.
func (e *expander) query(written string) string { return e.fill(written, true, nil) }

// plain fills in a text in which they do not.
func (e *expander) plain(written string) string { return e.fill(written, false, nil) }

func (e *expander) fill(written string, live bool, escape func(string) string) string {
	filled := placeholder.ReplaceAllStringFunc(written, func(found string) string {
		name, isArg := strings.CutPrefix(strings.TrimSpace(found[2:len(found)-2]), "args.")
		switch v, given := e.args[name]; {
		case !isArg || !given:
			e.fail(fmt.Errorf("%s has no value", found))
		case v.unknown != "":
			e.fail(fmt.Errorf("%s %s", found, v.unknown))
		case v.live && !live:
			e.fail(fmt.Errorf("%s is known only during a release, and Kiln fills that in only in a query", found))
		case escape != nil:
			return escape(v.text)
		default:
			return v.text
		}
		return ""
	})
	e.all.WriteString(filled + "\n")
	return filled
}

// count reads a number, which an argument may give.
func (e *expander) count(field either, most int32) int32 {
	written := field.Get()
	if written == nil {
		return 0
	}
	n, err := strconv.ParseInt(e.plain(written.String()), 10, 32)
	if err != nil || n < 0 || n > int64(most) {
		e.fail(fmt.Errorf("%s is not a number from 0 to %d", field.Path(), most))
		return 0
	}
	return int32(n)
}

func (e *expander) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}
