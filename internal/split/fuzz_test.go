package split_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/split"
)

const fullSplit = "release\tweb-2\nweight\t10\nmirror\t5\nmatch\theader\tExact\tx-preview\tyes\tquery\tRegularExpression\tbeta\t1"

func splitsOf(annotation string) map[string]split.Split {
	return split.Splits(map[string]string{split.Key("web"): annotation})
}

func FuzzAnnotation(f *testing.F) {
	for _, annotation := range []string{fullSplit, "release\tweb-2\nmirror\t5", "weight\t101\nweight\t100\nmatch\theader\tExact\ta", ""} {
		f.Add(annotation)
	}
	f.Fuzz(func(t *testing.T, annotation string) {
		g, s := NewWithT(t), splitsOf(annotation)["web"]
		g.Expect(splitsOf(s.String())["web"]).To(Equal(s), "written and read again")
		g.Expect([]int32{s.Weight, s.Mirror}).To(HaveEach(And(BeNumerically(">=", 0), BeNumerically("<=", 100))))
		g.Expect(s.Match).NotTo(ContainElement(BeZero()), "an entry with no condition would select every request")
		if !s.HasNew {
			g.Expect(s).To(Equal(split.Split{Release: s.Release}))
		}
	})
}

// withinLimits reports whether the Gateway API allows so many rules, backends and filters, and such weights.
func withinLimits(rules []gatewayv1.HTTPRouteRule) bool {
	return len(rules) <= 16 && !slices.ContainsFunc(rules, func(r gatewayv1.HTTPRouteRule) bool {
		return len(r.BackendRefs) > 16 || len(r.Filters) > 16 ||
			slices.ContainsFunc(r.BackendRefs, func(b gatewayv1.HTTPBackendRef) bool { return *b.Weight < 0 || *b.Weight > 1_000_000 })
	})
}

func FuzzRules(f *testing.F) {
	for _, rules := range []string{
		`[{"backendRefs":[{"name":"web","port":80,"weight":3},{"name":"other","weight":10000}]}]`,
		`[{"backendRefs":[{"name":"web"}]},{"matches":[{"path":{"value":"/"},"headers":[{"name":"a","value":"1"}]}],"backendRefs":[{"name":"api"}]}]`,
		`[{"name":"a","filters":[{"type":"RequestMirror","requestMirror":{"backendRef":{"name":"log"}}}],"backendRefs":[{"name":"web"}]}]`,
		`[{"backendRefs":[{"name":"web-kiln-new","weight":7},{"name":"web-kiln-stable"}]},null]`,
	} {
		f.Add(rules, fullSplit, "weight\t100")
	}
	f.Fuzz(func(t *testing.T, rules, first, second string) {
		g := NewWithT(t)
		carry := func(rules []byte, splits map[string]split.Split) json.RawMessage {
			stored, err := split.Rules(api.KindHTTPRoute, "a", rules, splits)
			if err != nil {
				g.Expect(err.Error()).To(Or(ContainSubstring("rules"), ContainSubstring("match")), "the error says where to look")
			}
			return stored
		}
		carry([]byte(rules), splitsOf(first))

		// The rest holds for a route as the API server stores it, with none of the names that Kiln takes for its own.
		var own, after []gatewayv1.HTTPRouteRule
		if json.Unmarshal([]byte(rules), &own) != nil {
			return
		}
		for _, rule := range own {
			for i, b := range rule.BackendRefs {
				rule.BackendRefs[i].Weight = new(ptr.Deref(b.Weight, 1))
			}
		}
		sent, err := json.Marshal(own)
		g.Expect(err).NotTo(HaveOccurred())
		if !withinLimits(own) || strings.Contains(string(sent), "kiln-") {
			return
		}
		stored := carry(sent, splitsOf(first))
		g.Expect(json.Unmarshal(stored, &after)).To(Succeed())
		g.Expect(withinLimits(after)).To(BeTrue(), "%s", stored)
		g.Expect(carry(stored, nil)).To(MatchJSON(sent), "undone")
		g.Expect(carry(stored, splitsOf(second))).To(MatchJSON(carry(sent, splitsOf(second))), "split again")
	})
}
