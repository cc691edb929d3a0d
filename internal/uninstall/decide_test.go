package uninstall

import (
	"bytes"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

func deployment(name string) api.TargetRef { return api.TargetRef{Kind: "Deployment", Name: name} }

func releaseOf(name string, phase api.Phase) api.BatchRelease {
	return api.BatchRelease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name + "-v2"},
		Spec:       api.BatchReleaseSpec{Targets: []api.Target{{TargetRef: deployment(name)}}},
		Status:     api.BatchReleaseStatus{Phase: phase},
	}
}

func TestRefusal(t *testing.T) {
	s := survey{
		releases: []api.BatchRelease{releaseOf("web", api.PhaseBaking), releaseOf("stopped", api.PhaseFinished)},
		workloads: []labelled{
			{namespace: "shop", ref: deployment("web"), hold: api.HoldHeld},
			{namespace: "other", ref: deployment("web"), hold: api.HoldHeld},
			{namespace: "shop", ref: deployment("stopped"), hold: api.HoldHeld},
			{namespace: "shop", ref: deployment("idle"), hold: api.HoldWatching},
		},
	}
	named := func(m mode) []string {
		list, _, _ := strings.Cut(s.refusal(m).Error(), ". ")
		return strings.Split(list, "; ")
	}
	stranded := []string{"deployment/web in namespace other is held", "deployment/stopped in namespace shop is held"}
	g := NewWithT(t)
	g.Expect(named(refuse)).To(Equal(append([]string{"release shop/web-v2 is unfinished", "deployment/web in namespace shop is held"}, stranded...)))
	g.Expect(named(rollBack)).To(Equal(stranded))
	g.Expect(s.refusal(handOver)).To(Succeed())
	g.Expect(survey{releases: s.releases[1:], workloads: s.workloads[3:]}.refusal(refuse)).To(Succeed())
}

func TestCancelMode(t *testing.T) {
	for name, c := range map[string]struct {
		release api.BatchRelease
		mode    mode
		want    api.CancelMode
	}{
		"update":      {mode: rollBack, want: api.CancelRollback},
		"handed over": {mode: handOver, want: api.CancelStop},
		"scale":       {api.BatchRelease{Spec: api.BatchReleaseSpec{Action: api.ActionScale}}, rollBack, api.CancelStop},
		"going back":  {api.BatchRelease{Spec: api.BatchReleaseSpec{Cancel: api.CancelRollback}}, handOver, ""},
		"deleted":     {api.BatchRelease{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}, handOver, ""},
	} {
		NewWithT(t).Expect(cancelMode(&c.release, c.mode)).To(Equal(c.want), name)
	}
}

func TestRemoteWorkloadsOfAnotherKilnAreLeft(t *testing.T) {
	s := survey{releases: []api.BatchRelease{releaseOf("web", api.PhaseBaking)}}
	for _, c := range []struct {
		labels map[string]string
		want   bool
	}{
		{nil, false},
		{map[string]string{api.LabelRelease: "web-v2", api.LabelRemote: "true"}, false},
		{map[string]string{api.LabelRelease: "web-v2"}, true},
		{map[string]string{api.LabelRelease: "theirs", api.LabelRemote: "true"}, true},
		{map[string]string{api.LabelPolicy: "theirs"}, true},
	} {
		NewWithT(t).Expect(s.belongsToAnother(metav1.ObjectMeta{Namespace: "shop", Labels: c.labels})).To(Equal(c.want), "%v", c.labels)
	}
}

func TestBadArguments(t *testing.T) {
	for arg, cause := range map[string]string{
		"--unfinished=Stop": "must be Refuse, Rollback or HandOver",
		"--namespaces=a,,b": `"" is not the name of a namespace`,
		"--helm-release=x":  "NAMESPACE/NAME/REVISION",
		"Rollback":          `unexpected argument "Rollback"`,
	} {
		var stderr bytes.Buffer
		_, err := parse([]string{arg}, &stderr)
		NewWithT(t).Expect(err).To(HaveOccurred())
		NewWithT(t).Expect(stderr.String()).To(ContainSubstring(cause))
	}
}

func TestAHandOverShipsNoChangeThatAFreezeStops(t *testing.T) {
	g, holiday := NewWithT(t), &api.ActiveFreeze{Name: "holiday", Reason: "nobody is on call"}
	s := survey{workloads: []labelled{{namespace: "shop", ref: api.TargetRef{Kind: "Deployment", Name: "web"}, hold: api.HoldWatching, freeze: holiday}}}
	g.Expect(s.refusal(handOver)).To(Succeed())
	s.workloads[0].hold = api.HoldHeld
	g.Expect(s.refusal(handOver)).To(MatchError(ContainSubstring("in spite of freeze holiday")))
}
