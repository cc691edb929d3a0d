package dashboard_test

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/test/harness/fakefleet"
)

const web = "/releases/shop/web"

func with(br *api.BatchRelease, change func(*api.BatchRelease)) *api.BatchRelease {
	change(br)
	return br
}

func notStarted(br *api.BatchRelease) { br.Status = api.BatchReleaseStatus{} }

func TestAQuestionSaysWhatWillHappen(t *testing.T) {
	for _, c := range []struct {
		button string
		change func(*api.BatchRelease)
		want   string
	}{
		{"approve", func(br *api.BatchRelease) { br.Spec.Paused = true }, "Once it is resumed"},
		{"promote", func(br *api.BatchRelease) { br.Status.Freeze = &api.ActiveFreeze{Name: "holiday"} }, "overrides freeze holiday, and every later one"},
		{"cancel", func(*api.BatchRelease) {}, "to the stable template"},
		{"cancel", notStarted, "has changed nothing yet"},
		{"cancel", func(br *api.BatchRelease) { br.Spec.Action = api.ActionRestart }, "stops where it is"},
		{"cancel", func(br *api.BatchRelease) { br.Spec.Action = api.ActionScale }, "back to the size"},
		{"stop", func(*api.BatchRelease) {}, "New pods that serve stay"},
		{"stop", func(br *api.BatchRelease) { br.Spec.Action = api.ActionScale }, "keep the size"},
		{"stop", func(br *api.BatchRelease) { br.Spec.Strategy.Style = api.StyleSurge }, "of the current batch are removed"},
		{"stop", func(br *api.BatchRelease) { br.Status.Strategy = &api.Strategy{Style: api.StyleCanary} }, "The canary is removed"},
	} {
		v := visit(t, fakefleet.Of(with(fakefleet.AtGate("shop", "web"), c.change)))
		v.Expect(v.open(web).first("#" + c.button + "-button").attribute("data-effect")).To(ContainSubstring(c.want))
	}
}

func TestOnlyTheButtonsThatApplyAreThere(t *testing.T) {
	rollingBack := func(br *api.BatchRelease) {
		br.Status.Ending = &api.Ending{Result: api.ResultRolledBack, Reason: api.ReasonBadPods}
	}
	for name, c := range map[string]struct {
		release *api.BatchRelease
		want    string
	}{
		"baking":       {fakefleet.Baking("shop", "web"), "pause promote cancel stop"},
		"at a gate":    {fakefleet.AtGate("shop", "web"), "approve pause promote cancel stop"},
		"just opened":  {with(fakefleet.AtGate("shop", "web"), func(br *api.BatchRelease) { br.Spec.Approved = br.Status.WaitingFor }), "pause promote cancel stop"},
		"failed":       {fakefleet.Failed("shop", "web"), "retry skip cancel pause stop"},
		"frozen":       {fakefleet.Frozen("shop", "web"), "override cancel pause promote stop"},
		"a restart":    {with(fakefleet.Baking("shop", "web"), func(br *api.BatchRelease) { br.Spec.Action = api.ActionRestart }), "pause promote cancel"},
		"rolling back": {with(fakefleet.Baking("shop", "web"), rollingBack), "stop"},
		"stopping":     {with(fakefleet.Baking("shop", "web"), func(br *api.BatchRelease) { br.Spec.Cancel = api.CancelStop }), ""},
		"not started":  {with(fakefleet.Baking("shop", "web"), notStarted), "pause promote cancel"},
		"not valid":    {with(fakefleet.Failed("shop", "web"), func(br *api.BatchRelease) { br.Status.Batch().Reason = api.ReasonInvalidStrategy }), "cancel pause stop"},
		"finished":     {fakefleet.Succeeded("shop", "web", time.Minute), ""},
	} {
		v := visit(t, fakefleet.Of(c.release))
		var ids []string
		for _, b := range v.open(web).first("#buttons").all("button") {
			id := strings.TrimSuffix(b.attribute("id"), "-button")
			ids = append(ids, id)
			if id != "pause" {
				v.Expect(b.attribute("data-question")).NotTo(BeEmpty(), "%s cannot be undone", id)
			}
		}
		v.Expect(strings.Join(ids, " ")).To(Equal(c.want), name)
	}
}

func TestAButtonThatTheUserMayNotPressSaysWhy(t *testing.T) {
	without := func(verb, resource string) func(kube.Right) (bool, error) {
		return func(right kube.Right) (bool, error) { return right.Verb != verb || right.Resource != resource, nil }
	}
	for _, c := range []struct {
		change func(*api.BatchRelease)
		rights func(kube.Right) (bool, error)
		want   string
	}{
		{rights: without("approve", "batchreleases"), want: "Approve, Promote to all pods: you may not approve batchreleases in namespace shop."},
		{rights: without("patch", "deployments"), want: "Pause, Promote to all pods, Cancel and roll back, Stop here: you may not patch deployments in namespace shop."},
		{rights: without("override", "batchreleases")},
		{
			change: func(br *api.BatchRelease) { br.Status.Class = &api.AppliedClass{Name: "standard", RequiredBy: "all"} },
			rights: without("override", "batchreleases"), want: "Promote to all pods: you may not override batchreleases in namespace shop.",
		},
		{
			change: func(br *api.BatchRelease) {
				br.Status.Coauthors, br.Spec.Strategy.Approval = []string{"ana"}, &api.ApprovalRules{ByOthers: true}
			},
			want: "Approve, Promote to all pods: you are an author of this release, and only others may open its gates.",
		},
		{rights: func(right kube.Right) (bool, error) { return right.Name == "web", nil }},
		{rights: func(kube.Right) (bool, error) { return false, errors.New("the review has failed") }},
	} {
		br := fakefleet.AtGate("shop", "web")
		if c.change != nil {
			c.change(br)
		}
		cluster := fakefleet.Of(br)
		cluster.Rights = c.rights
		v := visit(t, cluster)
		v.Expect(v.open(web).first("#obstacles").text()).To(Equal(c.want))
	}
}

func TestAnOrderIsOnlyAboutWhatWasShown(t *testing.T) {
	for _, c := range []struct {
		button    string
		shown     func(namespace, name string) *api.BatchRelease
		meanwhile func(*api.BatchRelease)
		want      string
	}{
		{"approve", fakefleet.AtGate, func(br *api.BatchRelease) { br.Status.WaitingFor.Batch = 2 }, "is not waiting at the Finish gate of batch 1"},
		{"skip", fakefleet.Failed, func(br *api.BatchRelease) { br.Status.Batch().Number = 2 }, "has failed in batch 2, not 1"},
		{"retry", fakefleet.Failed, func(br *api.BatchRelease) { br.Spec.Retries, br.Status.ObservedRetries = 1, 1 }, "being retried already"},
		{"promote", fakefleet.Baking, func(br *api.BatchRelease) { br.Status = fakefleet.Failed("shop", "web").Status }, "has a failed batch"},
		{"promote", fakefleet.Baking, func(br *api.BatchRelease) { br.Status = fakefleet.Frozen("shop", "web").Status }, "stopped by freeze holiday meanwhile"},
		{"promote", fakefleet.Frozen, func(br *api.BatchRelease) { br.Status.Freeze.Name = "incident" }, "stopped by freeze incident meanwhile"},
		{"skip", fakefleet.Failed, func(br *api.BatchRelease) { br.Spec.Retries, br.Status.ObservedRetries = 1, 1 }, "has been retried meanwhile"},
		{"cancel", fakefleet.Baking, func(br *api.BatchRelease) { br.Status = fakefleet.Succeeded("shop", "web", 0).Status }, "has finished as Succeeded"},
		{"override", fakefleet.Frozen, func(*api.BatchRelease) {}, "An override needs a reason"},
	} {
		br := c.shown("shop", "web")
		v := visit(t, fakefleet.Of(br))
		order := v.open(web).first("#" + c.button + "-button").attribute("data-order")
		c.meanwhile(br)
		before := br.Spec.DeepCopy()
		v.Expect(v.send(http.MethodPost, "/steer", order)).To(HaveHTTPBody(ContainSubstring(c.want)))
		v.Expect(&br.Spec).To(Equal(before), c.button)
	}
}

func TestABadOrderIsNamed(t *testing.T) {
	br := fakefleet.Baking("shop", "web")
	v := visit(t, fakefleet.Of(br))
	const of = `"namespace": "shop", "name": "web", "uid": "shop/web"`
	for order, want := range map[string]string{
		``:                                      "cannot be read",
		`{"verb": "Pause"}`:                     "names no release",
		`{"verb": "Delete", ` + of + `}`:        `no verb "Delete"`,
		`{"verb": "Pause", "x": 1, ` + of + `}`: `unknown field "x"`,
		`{"verb": "Pause", "reason": "a\nb", ` + of + `}`:                               "must be one line",
		`{"verb": "Pause", "reason": "` + strings.Repeat("é", 257) + `", ` + of + `}`:   "has 257 characters, and may have 256",
		`{"verb": "Pause", "reason": "` + strings.Repeat("é", 50000) + `", ` + of + `}`: "too large",
	} {
		v.Expect(v.send(http.MethodPost, "/steer", order)).To(And(HaveHTTPStatus(http.StatusBadRequest), HaveHTTPBody(ContainSubstring(want))))
	}
	v.Expect(br.Spec.Paused).To(BeFalse())
}

func TestAGraphHasItsValuesAndItsBounds(t *testing.T) {
	compared := &api.Comparison{Targets: []api.TargetComparison{{Stable: api.RequestCounts{Bad: 2, Total: 100}}}}
	for _, c := range []struct {
		check      api.Check
		status     api.CheckStatus
		caption    string
		dots, rule []float64
		bad        int
	}{
		{
			api.Check{Prometheus: &api.PrometheusCheck{Max: new(2.0)}}, api.CheckStatus{Values: []float64{0, 2, 4}},
			"last 4, lowest 0, highest 4 max 2", []float64{94, 50, 6}, []float64{50}, 1,
		},
		{
			api.Check{JSON: &api.JSONCheck{Min: new(-1.0), Max: new(1.0)}}, api.CheckStatus{Values: []float64{0}},
			"last 0 max 1 min -1", []float64{50}, []float64{6, 94}, 0,
		},
		{
			api.Check{Compare: &api.CompareCheck{}}, api.CheckStatus{Values: []float64{0.04, 0.04}, Comparison: compared},
			"always 4% 1.5 × stable, 3% stable pods 2%", []float64{6, 6}, []float64{28, 50}, 0,
		},
		{api.Check{}, api.CheckStatus{Values: []float64{0, 0}}, "always 0", []float64{94, 94}, nil, 0},
		{
			api.Check{}, api.CheckStatus{Values: []float64{-math.MaxFloat64, math.MaxFloat64}},
			"last 1.7976931348623157e+308, lowest -1.7976931348623157e+308, highest 1.7976931348623157e+308", []float64{94, 6}, nil, 0,
		},
	} {
		br := fakefleet.Baking("shop", "web")
		c.check.Name, c.status.Name = "errors", "errors"
		br.Spec.Strategy.Checks, br.Status.Batch().Checks = []api.Check{c.check}, []api.CheckStatus{c.status}
		v := visit(t, fakefleet.Of(br))
		figure := v.open(web).first("figure")
		heights := func(element, attribute string) (all []float64) {
			for _, e := range figure.all(element) {
				height, err := strconv.ParseFloat(e.attribute(attribute), 64)
				v.Expect(err).NotTo(HaveOccurred())
				if e.attribute("class") != "axis" {
					all = append(all, height)
				}
			}
			return all
		}
		v.Expect(figure.first("figcaption").text()).To(Equal(c.caption))
		v.Expect(heights("circle", "cy")).To(Equal(c.dots), c.caption)
		v.Expect(heights("line", "y1")).To(Equal(c.rule), c.caption)
		v.Expect(figure.all(".bad")).To(HaveLen(c.bad), c.caption)
	}
}

func TestAReleaseWithNoStatusAndOneThatIsGone(t *testing.T) {
	v := visit(t, fakefleet.Of(with(fakefleet.Baking("shop", "web"), notStarted)))
	v.Expect(v.open(web).first("#message").text()).To(HavePrefix("Waiting for the operator"))
	v.Expect(v.open("/releases/shop/cart").first("main").text()).To(ContainSubstring("Namespace shop has no release of this name"))
}
