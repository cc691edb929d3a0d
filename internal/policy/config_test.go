package policy_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/policy"
)

var appConfig = podconfig.ID{Kind: podconfig.ConfigMap, Name: "app"}

func TestNoTargetIsReleasedBeforeAllHaveTheirCopies(t *testing.T) {
	g, w := NewWithT(t), newWorld(`config: {}`, "web", "db")
	w.apply("web", "v2")
	w.get("db").Config = &policy.Config{Changed: true, Outstanding: true}
	g.Expect(w.settle()).To(BeEmpty())
	w.get("db").Config.Problem, w.get("db").Config.Since = "a passing error", w.now.Add(time.Hour)
	g.Expect(w.settle()).To(BeEmpty())
	w.apply("db", "v2")
	w.get("db").Config = &policy.Config{}
	g.Expect(w.settle()).To(ConsistOf(HaveField("Spec.Targets", HaveLen(2))))
}

func TestConfigThatIsMissingHoldsEveryChangeButTheWayBack(t *testing.T) {
	g, w := NewWithT(t), newWorld(`config: {}`, "web")
	w.apply("web", "v2")
	w.get("web").Config = &policy.Config{Problem: "configmap/app does not exist", Since: w.now}
	g.Expect(w.decide().Wake).To(Equal(w.now.Add(time.Minute)))
	g.Expect(w.conditions()).To(ConsistOf("Reconciling/Pending"))
	g.Expect(w.settle()).To(BeEmpty())
	g.Expect(w.conditions()).To(ConsistOf("Stalled/ConfigBlocked"))
	w.apply("web", "v1")
	g.Expect(w.settle()).To(HaveLen(1))
}

func TestAPolicyIsStalledWhileAnOriginalHasContentThatWasRolledBack(t *testing.T) {
	g, w := NewWithT(t), newWorld(`config: {}`, "web")
	r := w.release("v2", "web")
	r.Status.Targets[0].Change = &api.Change{Paths: []string{"configmap/app[timeout]"}}
	w.finish(r, api.ResultRolledBack, api.ReasonCanceled)
	w.get("web").Config = &policy.Config{Undone: []podconfig.ID{appConfig}}
	g.Expect(w.decide().Status.Message).To(HaveSuffix("but configmap/app still has the later content; correct that, or change the pod template to release it again"))
	g.Expect(w.conditions()).To(ConsistOf("Stalled/RolledBack"))
	w.get("web").Config = &policy.Config{}
	w.decide()
	g.Expect(w.conditions()).To(ConsistOf("Ready/Watching"))
}

func TestANameInConfigThatHasNoEffectIsWarnedOf(t *testing.T) {
	g, w := NewWithT(t), newWorld(`config: {exclude: [ap*], secrets: [app]}`, "web")
	w.get("web").Config = &policy.Config{References: []podconfig.Reference{{ID: appConfig}}}
	g.Expect(w.decide().Status.Message).To(Equal("Watching deployment/web; warning: spec.config.secrets has app, but no pod template refers to such a secret"))
}

func TestAChangeOfConfigEndsOnlyThePolicysOwnReleaseOnItsWayForward(t *testing.T) {
	g, w := NewWithT(t), newWorld(`config: {}`, "web")
	r, web := w.release("v2", "web"), *w.get("web")
	web.Releases = []*api.BatchRelease{r}
	g.Expect(web.KeepsCopies(w.policy)).To(BeFalse())
	r.Status.Ending = &api.Ending{Result: api.ResultRolledBack}
	g.Expect(web.KeepsCopies(w.policy)).To(BeTrue())
	r.Status.Ending, r.OwnerReferences = nil, nil
	g.Expect(web.KeepsCopies(w.policy)).To(BeTrue())
}
