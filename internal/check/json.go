package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/question"
)

var jsonKind = Kind{
	Field:    "json",
	Rights:   endpointRights,
	is:       func(check api.Check) bool { return check.JSON != nil },
	endpoint: func(check api.Check) *api.Endpoint { return &check.JSON.Endpoint },
	placeholders: func(check api.Check) (used, error) {
		request, err := parseJSONRequest(check.JSON.JSONRequest, inJSON)
		if err != nil {
			return nil, err
		}
		if err := request.url.used().validateAt(check.At); err != nil {
			return nil, fmt.Errorf("url: %w", err)
		}
		if err := request.body.used().validateAt(check.At); err != nil {
			return nil, fmt.Errorf("body: %w", err)
		}
		return request.used(), nil
	},
	validate: func(r *Runner, check api.Check) error {
		return r.validateEndpoint(withoutPlaceholders(check.JSON.Endpoint))
	},
	dependency: func(check api.Check) dependency { return credentialsOf(check.JSON.Endpoint) },
	ask:        askJSON,
}

func askJSON(ctx context.Context, r *Runner, q question.Question, _ func(string)) question.Answer {
	check := q.Check.JSON
	request, err := parseJSONRequest(check.JSONRequest, inJSON)
	if err != nil {
		return broken("%v", err)
	}
	return r.askEndpoint(ctx, q, withoutPlaceholders(check.Endpoint), func(ctx context.Context, s server, q question.Question) question.Answer {
		return askWithin(ctx, s, q, request, bounds{check.Min, check.Max})
	})
}

func (r jsonRequest) run(ctx context.Context, s server, v values, _ question.Window) reading {
	address, urlErr := r.url.render(v)
	body, bodyErr := r.body.render(v)
	if err := cmp.Or(urlErr, bodyErr); err != nil {
		return reading{trouble: broken("%v", err)}
	}
	request, err := http.NewRequestWithContext(ctx, r.method, address, strings.NewReader(body))
	if err != nil {
		return reading{trouble: broken("writing the request: %s", explain(err))}
	}
	request.Header.Set("Accept", "application/json")
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	result := reading{sent: r.method + " " + request.URL.RequestURI() + " " + body}
	switch result.samples, err = r.send(s, request); {
	case errors.Is(err, errThrottled):
		result.trouble = undecided("asking %s: %v", s.url.Host, err)
	case err != nil:
		result.trouble = broken("asking %s: %s", s.url.Host, explain(err))
	}
	return result
}

var errThrottled = errors.New(egress.StatusText(http.StatusTooManyRequests))

func (r jsonRequest) send(s server, request *http.Request) (samples []sample, err error) {
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	switch code := response.StatusCode; {
	case code == http.StatusTooManyRequests:
		return nil, errThrottled
	case code/100 != 2:
		return nil, errors.New(strings.TrimSuffix(egress.StatusText(code)+": "+r.complaint(body), ": "))
	case err != nil:
		return nil, err
	}
	var reply any
	if json.Unmarshal(body, &reply) != nil {
		return nil, errors.New("the reply is not JSON")
	}
	// Numbers that come with an error may be partial.
	if complaint := r.complaint(body); complaint != "" {
		return nil, errors.New("the reply has an error: " + complaint)
	}
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	numbers, err := r.value.Numbers(ctx, reply)
	if err != nil {
		return nil, fmt.Errorf("value: %w", err)
	}
	for _, number := range numbers {
		samples = append(samples, sample{value: ptr.Deref(number, 0), null: number == nil})
	}
	return samples, nil
}

// complaint is what a reply says in its field errors or error, where GraphQL, Datadog and many other APIs report one
// even with the status 200. A field that the check's value reads is data instead.
func (r jsonRequest) complaint(body []byte) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return ""
	}
	for _, name := range []string{"errors", "error"} {
		if text := errorText(fields[name]); text != "" && !r.value.Reads(name) {
			return text
		}
	}
	return ""
}

// errorText reads an error that is a string, an object, true, or a list that begins with one of those. Anything else is
// no error.
func errorText(raw json.RawMessage) string {
	const unexplained = "no reason given"
	var (
		list   []json.RawMessage
		object map[string]json.RawMessage
		text   string
	)
	if json.Unmarshal(raw, &list) == nil && len(list) > 0 {
		raw = list[0]
	}
	switch {
	case string(raw) == "true":
		return unexplained
	case json.Unmarshal(raw, &object) == nil && len(object) > 0:
		for _, name := range []string{"message", "detail", "reason", "title"} {
			if json.Unmarshal(object[name], &text) == nil && text != "" {
				return text
			}
		}
		return unexplained
	case json.Unmarshal(raw, &text) == nil:
		return text
	}
	return ""
}
