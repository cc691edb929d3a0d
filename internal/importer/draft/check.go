package draft

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/egress"
)

const (
	maxChecks    = 16
	maxCheckName = 36 // leaves room for a number
	maxHeaders   = 16
	maxQuery     = 8192
	maxURL       = 2048
)

var (
	notInName  = regexp.MustCompile(`[^a-z0-9]+`)
	urlPattern = regexp.MustCompile(`^https?://[^/?#@\s]+([/?][^\s]*)?$`)
)

// Slug makes a short name that is valid for a check, or as the end of an object's name.
func Slug(text string) string {
	slug := strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return cmp.Or(strings.TrimRight(slug[:min(len(slug), maxCheckName)], "-"), "check")
}

// AddCheck has a check run in some batches, or says why Kiln would refuse it. A check that the policy has already only
// gets more batches.
func (p *Policy) AddCheck(c api.Check, batches []int32) error {
	if err := validate(c); err != nil {
		return err
	}
	checks, base := p.Strategy.Checks, Slug(c.Name)
	c.Name = base
	for n := 2; ; n++ {
		i := slices.IndexFunc(checks, func(other api.Check) bool { return other.Name == c.Name })
		if i < 0 {
			break
		}
		c.Batches = checks[i].Batches
		if reflect.DeepEqual(c, checks[i]) {
			checks[i].Batches = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Batches, batches))))
			return nil
		}
		c.Name = fmt.Sprintf("%s-%d", base, n)
	}
	if len(checks) == maxChecks {
		return fmt.Errorf("a policy has at most %d checks", maxChecks)
	}
	c.Batches = batches
	p.Strategy.Checks = append(p.Strategy.Checks, c)
	return nil
}

func validate(c api.Check) error {
	switch {
	case c.Prometheus != nil && strings.TrimSpace(c.Prometheus.Query) == "":
		return errors.New("it has no query")
	case c.Prometheus != nil && len(c.Prometheus.Query) > maxQuery, c.JSON != nil && len(c.JSON.Body) > maxQuery:
		return fmt.Errorf("its query is longer than %d characters", maxQuery)
	}
	if err := check.NewRunner(egress.Guard{}, nil, nil).ValidateOne(0, c); err != nil {
		return fmt.Errorf("Kiln would refuse its %s", strings.TrimPrefix(err.Error(), "strategy.checks[0].")) //nolint:staticcheck // Kiln is a name.
	}
	if endpoint := check.QueriedEndpoint(c); endpoint != nil {
		if len(endpoint.URL) > maxURL || !urlPattern.MatchString(endpoint.URL) {
			return errors.New("its address is not a plain http or https URL")
		}
		return validateHeaders(endpoint.Headers)
	}
	return nil
}

func validateHeaders(headers []api.Header) error {
	for i, h := range headers {
		if i == maxHeaders || !headerName.MatchString(h.Name) || h.Value == "" || len(h.Value) > maxHeaderValue ||
			slices.ContainsFunc(headers[:i], func(before api.Header) bool { return before.Name == h.Name }) {
			return fmt.Errorf("its header %q is empty, repeated or beyond the limits of a check", h.Name)
		}
	}
	return nil
}

// Mentions reports whether a text has a name, other than as a part of a longer one.
func Mentions(text, name string) bool {
	for i := 0; name != ""; i++ {
		found := strings.Index(text[i:], name)
		if found < 0 {
			return false
		}
		i += found
		if end := i + len(name); (i == 0 || !inName(text[i-1])) && (end == len(text) || !inName(text[end])) {
			return true
		}
	}
	return false
}

// inName leaves out the hyphen, since routers join names with it, as in shop-web-canary-80.
func inName(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
