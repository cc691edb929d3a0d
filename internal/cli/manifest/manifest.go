// Package manifest reads Kubernetes objects, and Kiln's among them, from a file as people save it.
package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	rawyaml "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

const maxSize = 32 << 20

// Contents is what a file holds, in its order.
type Contents struct {
	Releases        []*api.BatchRelease
	Policies        []*api.ReleasePolicy
	Classes         []*api.ReleaseClass
	ClusterPolicies []*api.ClusterReleasePolicy
	Freezes         []*api.ReleaseFreeze
	// Others names the objects that are not Kiln's.
	Others []string
}

// Append adds what another file holds.
func (c *Contents) Append(more Contents) {
	c.Releases, c.Policies = append(c.Releases, more.Releases...), append(c.Policies, more.Policies...)
	c.Classes, c.ClusterPolicies = append(c.Classes, more.Classes...), append(c.ClusterPolicies, more.ClusterPolicies...)
	c.Freezes, c.Others = append(c.Freezes, more.Freezes...), append(c.Others, more.Others...)
}

// Empty reports whether there is none of Kiln's objects.
func (c *Contents) Empty() bool {
	return len(c.Releases)+len(c.Policies)+len(c.Classes)+len(c.ClusterPolicies)+len(c.Freezes) == 0
}

// Read takes what Objects does. An unknown or repeated field in one of Kiln's objects is an error.
func Read(r io.Reader) (Contents, error) {
	var contents Contents
	if err := walk(r, contents.add); err != nil {
		return Contents{}, err
	}
	return contents, nil
}

// Objects returns the objects of any kind in YAML or JSON, in UTF-8 or UTF-16, with any number of documents and Lists.
func Objects(r io.Reader) ([]Object, error) {
	var objects []Object
	err := walk(r, func(object Object) error {
		objects = append(objects, object)
		return nil
	})
	return objects, err
}

func walk(r io.Reader, visit visitor) error {
	text, err := decodeText(r)
	if err != nil {
		return err
	}
	documents, err := split(text)
	if err != nil {
		return err
	}
	for i, document := range documents {
		if err := visit.one(document, metav1.TypeMeta{}); err != nil {
			return fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return nil
}

func decodeText(r io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxSize>>20)
	}
	// Without a byte-order mark, UTF-16 shows in the zero byte of its first character.
	fallback := transform.Transformer(transform.Nop)
	switch {
	case len(raw) >= 2 && raw[0] != 0 && raw[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(raw) >= 2 && raw[0] == 0 && raw[1] != 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(fallback), bytes.TrimPrefix(raw, []byte("\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("it is not text: %w", err)
	}
	// Files that were joined keep their marks at the start of a line.
	clean := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	clean = strings.ReplaceAll(clean, "\n\ufeff", "\n")
	for n, line := range strings.Split(clean, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d is neither UTF-8 nor UTF-16; save the file as UTF-8", n+1)
		}
	}
	return []byte(clean), nil
}

// split returns each document that is not empty, as JSON.
func split(text []byte) ([]json.RawMessage, error) {
	var documents []json.RawMessage
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for end := 0; ; {
		part, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		part = bytes.TrimSuffix(part, []byte("\n"))
		start := end + max(bytes.Index(text[end:], part), 0)
		end = min(start+len(part), len(text))
		found, err := toJSON(append(part, '\n'))
		if err != nil {
			return nil, diagnose(part, bytes.Count(text[:start], []byte("\n")), err)
		}
		documents = append(documents, found...)
	}
}

// pasted is what comes along when a manifest is copied from a page, and that the parser cannot name.
var pasted = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile("^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`^\s*/[/*]`), "is a comment that neither JSON nor YAML has; remove it, or start it with #"},
	{regexp.MustCompile(`^[^#"']*[:-] \{\{`), "has a value that begins with {{; put it in quotes, or render the template first"},
	{regexp.MustCompile(`^[^#"']*\x{a0}`), "has a no-break space; put a plain space in its place"},
}

// diagnose words the error of a part that has some lines before it in the file.
func diagnose(part []byte, before int, err error) error {
	// Behind as many empty lines, the parser counts lines as an editor does.
	if _, placed := toJSON(append(bytes.Repeat([]byte("\n"), before), part...)); placed != nil {
		err = placed
	}
	for n, line := range bytes.Split(part, []byte("\n")) {
		for _, p := range pasted {
			if p.pattern.Match(line) {
				return fmt.Errorf("%w (line %d %s)", err, before+n+1, p.cause)
			}
		}
	}
	return err
}

// toJSON converts what stands between two separators: a stream of JSON values, or one YAML document.
func toJSON(part []byte) ([]json.RawMessage, error) {
	if values, ok := jsonStream(part); ok {
		return values, nil
	}
	converted, err := yaml.YAMLToJSONStrict(part)
	if err != nil {
		return nil, err
	}
	// The conversion stops after one document, and would drop the rest unsaid.
	decoder := rawyaml.NewDecoder(bytes.NewReader(part))
	if decoder.Decode(&skipped{}) == nil && !errors.Is(decoder.Decode(&skipped{}), io.EOF) {
		return nil, errors.New("more text follows its end; part documents with a line of ---")
	}
	if string(converted) == "null" {
		return nil, nil
	}
	return []json.RawMessage{converted}, nil
}

type skipped struct{}

func (*skipped) UnmarshalYAML(*rawyaml.Node) error { return nil }

func jsonStream(part []byte) (values []json.RawMessage, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(part, []byte("---\n"))))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		if string(value) != "null" {
			values = append(values, value)
		}
	}
}
