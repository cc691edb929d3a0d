package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/view"
)

// format is the value of --output. Empty is text for people.
type format string

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "json|yaml" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("it must be json or yaml")
	}
	*f = format(value)
	return nil
}

// print writes one document of a stream. The empty format writes nothing.
func (f format) print(out io.Writer, value any, first bool) error {
	if f == "" {
		return nil
	}
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	if f == "json" {
		_, err := out.Write(escapeJSON(raw.Bytes()))
		return err
	}
	text, err := yaml.JSONToYAML(escapeControls(raw.Bytes()))
	if err != nil {
		return err
	}
	if !first {
		fmt.Fprintln(out, "---")
	}
	_, err = out.Write(text)
	return err
}

// escapeJSON spells out the characters that JSON allows in a string but a terminal may obey.
func escapeJSON(raw []byte) []byte {
	return escape(raw, func(r rune) bool { return !unicode.IsPrint(r) })
}

// escapeControls spells out what a YAML reader refuses. The YAML writer escapes them again.
func escapeControls(raw []byte) []byte {
	return escape(raw, func(r rune) bool { return r <= 0xFFFF && !unicode.IsPrint(r) })
}

func escape(raw []byte, needed func(rune) bool) []byte {
	var out []byte
	for _, r := range string(raw) {
		if r == '\n' || !needed(r) {
			out = append(out, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// typed is a release as kubectl get prints it.
func typed(br *api.BatchRelease) *api.BatchRelease {
	shown := *br
	shown.APIVersion, shown.Kind, shown.ManagedFields = api.GroupVersion.String(), "BatchRelease", nil
	return &shown
}

// typedFreeze is a freeze as kubectl get prints it.
func typedFreeze(f *api.ReleaseFreeze) *api.ReleaseFreeze {
	shown := *f
	shown.APIVersion, shown.Kind, shown.ManagedFields = api.GroupVersion.String(), "ReleaseFreeze", nil
	return &shown
}

// objectOf is the release or the policy of a snapshot as kubectl get prints it, or nil.
func objectOf(s view.Snapshot) metav1.Object {
	switch {
	case s.Policy != nil:
		shown := *s.Policy
		shown.APIVersion, shown.Kind, shown.ManagedFields = api.GroupVersion.String(), "ReleasePolicy", nil
		return &shown
	case s.Release != nil:
		return typed(s.Release)
	}
	return nil
}

// typedList is releases as kubectl get prints them.
func typedList(releases []*api.BatchRelease) api.BatchReleaseList {
	list := api.BatchReleaseList{Items: []api.BatchRelease{}}
	list.APIVersion, list.Kind = api.GroupVersion.String(), "BatchReleaseList"
	for _, br := range releases {
		list.Items = append(list.Items, *typed(br))
	}
	return list
}

func (e *env) print(value any) error { return e.output.print(e.Out, value, true) }
