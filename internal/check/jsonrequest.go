package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check/expression"
)

// A jsonRequest is an api.JSONRequest that has been parsed.
type jsonRequest struct {
	method    string
	url, body template
	value     expression.Expression
}

// parseJSONRequest returns errors that begin with the field at fault.
func parseJSONRequest(spec api.JSONRequest, known []placeholder) (r jsonRequest, err error) {
	r.method = cmp.Or(spec.Method, http.MethodGet)
	if r.url, err = parseURLTemplate(spec.URL, known); err != nil {
		return r, fmt.Errorf("url: %w", err)
	}
	if spec.Body != "" {
		r.method = http.MethodPost
		if r.body, err = parseBody(spec.Body, known); err != nil {
			return r, fmt.Errorf("body: %w", err)
		}
	}
	if r.value, err = expression.Compile(spec.Value); err != nil {
		return r, fmt.Errorf("value: %w", err)
	}
	return r, nil
}

func (r jsonRequest) used() used { return slices.Concat(r.url.used(), r.body.used()) }

// withoutPlaceholders returns an endpoint of the same server whose URL has no placeholders.
func withoutPlaceholders(endpoint api.Endpoint) api.Endpoint {
	if t, err := parseURLTemplate(endpoint.URL, inComparedJSON); err == nil {
		endpoint.URL = t.example()
	}
	return endpoint
}

// example is the text with 1 for each placeholder.
func (t template) example() string {
	var text strings.Builder
	for _, s := range t.slots {
		text.WriteString(s.before + "1")
	}
	return text.String() + t.tail
}

// parseURLTemplate allows no placeholder that could choose the server.
func parseURLTemplate(text string, known []placeholder) (template, error) {
	t, err := parseTemplate(text, known)
	if err != nil || len(t.slots) == 0 {
		return t, err
	}
	if _, rest, _ := strings.Cut(t.slots[0].before, "://"); !strings.ContainsAny(rest, "/?") {
		return template{}, errors.New("a placeholder can stand only in the path or the query")
	}
	for i := range t.slots {
		t.slots[i].escape = escapeInURL
	}
	return t, nil
}

// escapeInURL suits both a path and a query.
func escapeInURL(value string) (string, error) {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), nil
}

// parseBody accepts JSON with placeholders in its strings, and in place of numbers.
func parseBody(text string, known []placeholder) (template, error) {
	t, err := parseTemplate(text, known)
	if err != nil {
		return t, err
	}
	var inString, escaped bool
	for i, s := range t.slots {
		for _, c := range []byte(s.before) {
			inString = inString != (c == '"' && !escaped)
			escaped = c == '\\' && !escaped
		}
		switch {
		case escaped:
			return template{}, errors.New("a placeholder cannot follow a backslash")
		case inString:
			t.slots[i].escape = escapeInJSON
		case !s.name.isNumber():
			return template{}, fmt.Errorf("${%s} must stand inside a string", s.name)
		}
	}
	if err := json.Unmarshal([]byte(t.example()), new(json.RawMessage)); err != nil {
		return template{}, fmt.Errorf("is not JSON: %w", err)
	}
	return t, nil
}

func escapeInJSON(value string) (string, error) {
	quoted, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return string(quoted[1 : len(quoted)-1]), nil
}
