package class_test

import (
	"cmp"
	"errors"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
)

func parse[T any](text string) (value T) {
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &value); err != nil {
		panic(err)
	}
	return value
}

const (
	gated  = `batches: [{replicas: 1, gates: [Finish]}, {replicas: 50%, bake: 5m}]`
	nights = `schedule: [{cron: "0 23 * * *", duration: 1h}]`
	chat   = `notify: [{name: chat, format: Slack, secretName: hook}]`
)

var prod = []class.Requirement{{Policy: "prod", ClassName: "standard"}}

func TestResolve(t *testing.T) {
	for name, c := range map[string]struct {
		class, spec string
		required    []class.Requirement
		request     class.Request
		// want is the strategy, apart from the style Rolling, or "own".
		want, warning, refusal string
	}{
		"no class":                     {spec: `strategy: {deadline: 1m}`, want: "own"},
		"own fields win":               {class: gated + `, deadline: 1h, interval: 1m`, spec: `className: standard, strategy: {batches: [{replicas: 2}], deadline: 1m}`, want: `batches: [{replicas: 2}], deadline: 1m, interval: 1m`},
		"the default style gives way":  {class: `style: Surge`, spec: `className: standard, strategy: {style: Rolling}`, want: `style: Surge`},
		"another style wins":           {class: `style: Surge`, spec: `className: standard, strategy: {style: Canary}`, want: `style: Canary`},
		"checks and receivers add up":  {class: `checks: [{name: a, at: Bake}], ` + chat, spec: `className: standard, strategy: {checks: [{name: b, at: End}]}`, want: `checks: [{name: a, at: Bake}, {name: b, at: End}], ` + chat},
		"own routing keeps the settle": {class: `routing: {settle: 1m}`, spec: `className: standard, strategy: {routing: {service: web}}`, want: `routing: {service: web, settle: 1m}`},
		"a check's name is taken":      {class: `checks: [{name: a, at: Bake}]`, spec: `className: standard, strategy: {checks: [{name: a, at: End}]}`, refusal: "both have a in strategy.checks"},
		"a receiver's name is taken":   {class: chat, spec: `className: standard, strategy: {` + chat + `}`, refusal: "both have chat in strategy.notify"},
		"a gate that cannot work":      {class: `rest: {gates: [Traffic]}`, spec: `className: standard, strategy: {deferTraffic: false}`, refusal: "Traffic gate"},
		"too large for the status":     {spec: `className: standard, targets: [{patch: ` + strings.Repeat("x", 129<<10) + `}]`, refusal: "128 is the most"},
		"a restart has one version": {
			class: `style: Surge, routing: {}, batches: [{weight: 10}], checks: [{name: a, at: Bake, compare: {}}]`,
			spec:  `action: Restart, className: standard`, want: `batches: [{replicas: 10%}]`,
		},

		"required with no className":        {class: gated, required: prod, want: gated},
		"required wins":                     {class: gated + `, onFailure: Rollback`, required: prod, spec: `className: lax, strategy: {batches: [{replicas: 100%}], onFailure: Pause, deadline: 1h}`, want: gated + `, onFailure: Rollback, deadline: 1h`, warning: "className, batches, onFailure"},
		"own batches cannot empty the rest": {class: `rest: {batchSize: 1, gates: [Start]}`, required: prod, spec: `strategy: {batches: [{replicas: 100%}]}`, want: `rest: {batchSize: 1, gates: [Start]}`, warning: "batches"},
		"own gates stay": {
			class: gated, required: prod, spec: `strategy: {batches: [{replicas: 1, gates: [Start]}], rest: {gates: [Finish]}}`, warning: "batches",
			want: `batches: [{replicas: 1, gates: [Finish, Start]}, {replicas: 50%, bake: 5m, gates: [Finish]}], rest: {gates: [Finish]}`,
		},
		"a second person stays":         {class: `approval: {}`, required: prod, spec: `strategy: {approval: {byOthers: true}}`, want: `approval: {byOthers: true}`, warning: "approval"},
		"smoking cannot be turned off":  {class: `checks: [{name: a, at: Smoke}]`, required: prod, spec: `strategy: {deferTraffic: false}`, want: `checks: [{name: a, at: Smoke}]`, warning: "deferTraffic"},
		"the Service is the release's":  {class: `routing: {settle: 1m}`, required: prod, spec: `strategy: {routing: {service: web, settle: 0s}}`, want: `routing: {service: web, settle: 1m}`, warning: "routing"},
		"an order of workloads is lost": {class: gated, required: prod, spec: `strategy: {batches: [{targets: [{name: db}]}]}`, refusal: "would lose that order"},
		"a schedule is lost":            {class: nights, required: prod, spec: `strategy: {schedule: [{cron: "0 9 * * *", duration: 1h}]}`, refusal: "both have a schedule"},
		"two classes are required":      {required: append([]class.Requirement{{Policy: "eu", ClassName: "strict"}}, prod...), refusal: "eu requires class strict and prod requires class standard"},
		"an override lets own win":      {class: gated + ", " + chat, required: prod, request: class.Request{Overridden: true}, spec: `strategy: {batches: [{replicas: 100%}]}`, want: `batches: [{replicas: 100%}], ` + chat},
		"scaling is free":               {class: gated, required: prod, spec: `action: Scale`, want: "own"},
		"so is going to the stable one": {class: gated, required: prod, request: class.Request{Direction: class.ToStable}, want: "own"},

		"a policy's way back only notifies": {class: gated + ", " + chat, spec: `className: standard`, request: class.Request{Direction: class.ToStable, ByPolicy: true}, want: chat},
		"and needs no class":                {spec: `className: gone`, request: class.Request{Direction: class.ToStable, ByPolicy: true}, want: "own", warning: "does not exist"},
		"nor does a hotfix":                 {required: []class.Requirement{{Policy: "prod", ClassName: "gone"}}, request: class.Request{Overridden: true}, want: "own", warning: "does not exist"},
		"a return has no schedule":          {class: gated + ", " + nights, spec: `className: standard`, request: class.Request{Direction: class.ToRecent}, want: gated},
		"a fast one has no waits": {
			class: gated + `, interval: 1m, checks: [{name: a, at: Bake}, {name: b, at: Smoke}]`, spec: `className: standard, revert: Fast`,
			request: class.Request{Direction: class.ToRecent}, want: `batches: [{replicas: 1}, {replicas: 50%}], checks: [{name: b, at: Smoke}]`,
		},
		"a required class says if it is fast": {class: gated, required: prod, spec: `revert: Fast`, request: class.Request{Direction: class.ToRecent}, want: gated},
		"whatever the release says":           {class: gated, required: []class.Requirement{{Policy: "prod", ClassName: "standard", Revert: api.RevertFast}}, request: class.Request{Direction: class.ToRecent}, want: `batches: [{replicas: 1}, {replicas: 50%}]`},
	} {
		t.Run(name, func(t *testing.T) {
			g, spec := NewWithT(t), parse[api.BatchReleaseSpec](c.spec)
			seen := class.Seen{Required: c.required, Classes: map[string]class.Class{"standard": {Name: "standard", Strategy: parse[api.Strategy](c.class)}}}
			c.request.Spec = &spec
			result, err := class.Resolve(c.request, seen)
			g.Expect(spec).To(Equal(parse[api.BatchReleaseSpec](c.spec)), "the spec is not changed")
			g.Expect(seen.Classes["standard"].Strategy).To(Equal(parse[api.Strategy](c.class)), "nor is the class")
			if c.refusal != "" {
				g.Expect(err).To(MatchError(ContainSubstring(c.refusal)))
				g.Expect(errors.As(err, new(class.Unusable))).To(BeFalse())
				return
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(result.Warning).To(And(HaveSuffix(c.warning), WithTransform(func(text string) bool { return text == "" }, Equal(c.warning == ""))))
			if c.want == "own" {
				g.Expect(result).To(And(HaveField("Strategy", BeNil()), HaveField("Class", BeNil())))
				return
			}
			want := parse[api.Strategy](c.want)
			want.Style = cmp.Or(want.Style, api.StyleRolling)
			g.Expect(yaml.Marshal(result.Strategy)).To(MatchYAML(must(yaml.Marshal(want))))
		})
	}
}

func must(text []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return text
}

func TestOnlyTheClassesOwnEntriesGetItsSecrets(t *testing.T) {
	spec := parse[api.BatchReleaseSpec](`className: standard, strategy: {checks: [{name: b}], notify: [{name: mine}]}`)
	result, err := class.Resolve(class.Request{Spec: &spec}, class.Seen{Required: prod, Classes: map[string]class.Class{
		"standard": {Name: "standard", Generation: 3, Strategy: parse[api.Strategy](`checks: [{name: a}], ` + chat)},
	}})
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(result.Class).To(Equal(&api.AppliedClass{Name: "standard", Generation: 3, RequiredBy: "prod", Checks: []string{"a"}, Receivers: []string{"chat"}}))
}

func TestAClassThatCannotBeUsedIsWaitedFor(t *testing.T) {
	valid := func([]api.Check) error { return nil }
	of := func(strategy string, validate func([]api.Check) error) class.Seen {
		rc := &api.ReleaseClass{Spec: api.ReleaseClassSpec{Strategy: parse[api.Strategy](strategy)}}
		rc.Name = "standard"
		return class.Seen{Required: prod, Classes: map[string]class.Class{rc.Name: class.Of(rc, validate)}}
	}
	for want, seen := range map[string]class.Seen{
		"does not exist":            {Required: prod},
		"strategy.schedule[0].cron": of(`schedule: [{cron: never, duration: 1h}]`, valid),
		"no such host":              of(``, func([]api.Check) error { return errors.New("no such host") }),
		"64 is the most":            of(`checks: [{name: `+strings.Repeat("x", 65<<10)+`}]`, valid),
	} {
		_, err := class.Resolve(class.Request{Spec: &api.BatchReleaseSpec{}}, seen)
		NewWithT(t).Expect(err).To(And(BeAssignableToTypeOf(class.Unusable("")), MatchError(ContainSubstring(want))))
	}
}

// A field that is added to Strategy must reach the release from either side.
func TestEveryFieldIsMerged(t *testing.T) {
	g := NewWithT(t)
	full := parse[api.Strategy](gated + `, rest: {bake: 1m}, interval: 1m, style: Surge, deferTraffic: true, routing: {settle: 1s}, maxInFlight: 1,
		deadline: 1m, tolerate: {pods: 1}, onFailure: Rollback, checks: [{name: a}], approval: {byOthers: true}, ` + nights + `, ` + chat)
	for field, value := range reflect.ValueOf(full).Fields() {
		g.Expect(value.IsZero()).To(BeFalse(), "give %s a value in this test", field.Name)
	}
	g.Expect(class.Class{Strategy: full}.Merge(api.Strategy{})).To(Equal(full))
	g.Expect(class.Class{}.Merge(full)).To(Equal(full))
	for _, c := range []struct{ class, own api.Strategy }{{class: full}, {own: full}} {
		merged, replaced, err := class.Class{Strategy: c.class}.Enforce(c.own)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(merged).To(Equal(full))
		g.Expect(replaced).To(BeEmpty())
	}
}
