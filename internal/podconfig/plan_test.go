package podconfig

import (
	"maps"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// world is one workload, on which each plan is carried out. An original has one key.
type world struct {
	Gomega
	Situation
	plan Plan
}

func configMap(name string) ID { return ID{ConfigMap, name} }

// newWorld has released the originals, which are given as NAME=VALUE.
func newWorld(t *testing.T, originals ...string) *world {
	w := &world{Gomega: NewWithT(t), Situation: Situation{
		Config: &api.Config{}, Workload: "Deployment.apps/web", UID: "web",
		Originals: map[ID]*Object{}, Copies: map[ID]*Object{}, Rejected: func(Copies) bool { return false },
	}}
	for _, original := range originals {
		name, value, _ := strings.Cut(original, "=")
		w.References = append(w.References, Reference{ID: configMap(name)})
		w.set(name, value)
	}
	return w.decide().succeed()
}

func (w *world) set(name, value string) *world {
	w.Originals[configMap(name)] = &Object{ID: configMap(name), Content: Content{Text: map[string]string{"key": value}}}
	return w
}

func (w *world) remove(name string) *world {
	delete(w.Originals, configMap(name))
	return w
}

func (w *world) decide() *world {
	w.Kept = []Copies{w.Stable}
	w.plan = Decide(w.Situation)
	for _, made := range w.plan.Create {
		made.Owner, w.Copies[made.ID] = w.UID, made
	}
	w.Present, w.Seen = w.plan.Want, w.plan.Seen
	w.MayHaveGoneBack = w.MayHaveGoneBack || !maps.Equal(w.Present, w.Stable)

	again := Decide(w.Situation)
	w.Expect(again.Want).To(Equal(w.plan.Want), "a second pass")
	w.Expect(again.Create).To(BeEmpty(), "a second pass")
	return w
}

func (w *world) succeed() *world {
	w.Stable, w.MayHaveGoneBack = w.Present, true
	return w.decide()
}

func (w *world) rollBack() *world {
	w.Present, w.MayHaveGoneBack = w.Stable, true
	return w.decide()
}

// expect says what a new pod gets for each reference.
func (w *world) expect(want string) *world {
	var got []string
	for _, r := range w.References {
		switch made := w.Copies[w.Present.Used(r.ID)]; {
		case w.Present[r.ID] == "":
			got = append(got, "live")
		case made == nil:
			got = append(got, "none")
		default:
			got = append(got, made.Text["key"])
		}
	}
	w.ExpectWithOffset(1, strings.Join(got, " ")).To(Equal(want))
	return w
}

func TestContentThatWasRolledBackStaysBackUntilAnOriginalChanges(t *testing.T) {
	w := newWorld(t, "a=1", "b=1").expect("1 1")
	w.set("a", "2").set("b", "2").decide().expect("2 2").rollBack().expect("1 1")
	w.Expect(w.plan.Undone).To(Equal([]ID{configMap("a"), configMap("b")}))
	w.remove("a").decide().set("a", "2").decide().expect("1 1")
	w.set("b", "3").decide().expect("2 3").rollBack().expect("1 1")
	w.set("b", "1").decide().expect("1 1")
	w.set("a", "1").decide().expect("1 1")
	w.Expect(w.plan.Undone).To(BeEmpty())

	w.Rejected = func(Copies) bool { return true }
	w.set("a", "2").decide().expect("1 1")
	w.Expect(w.plan.Undone).To(HaveLen(1))
}

func TestAChangeOfAnotherOriginalLeavesBehindWhatWasRolledBack(t *testing.T) {
	w := newWorld(t, "app=1", "ca=1").set("app", "2").decide().rollBack()
	w.set("ca", "2").decide().expect("1 2").succeed().expect("1 2")
	w.Expect(w.plan.Undone).To(ConsistOf(configMap("app")))
}

func TestAChangeWaitsWhileTheTemplateIsFixed(t *testing.T) {
	w := newWorld(t, "a=1")
	w.Fixed = true
	w.set("a", "2").decide().expect("1")
	w.Fixed = false
	w.decide().expect("2")
}

func TestATemplateThatNamesACopyWhichIsGoneGetsThePresentContent(t *testing.T) {
	w := newWorld(t, "a=1")
	w.Present = Copies{configMap("a"): "a-kiln-0000000000"}
	w.decide().expect("1")
}

func TestAnotherTemplateGetsThePresentContent(t *testing.T) {
	w := newWorld(t, "a=1").set("a", "2").decide().rollBack()
	w.MayHaveGoneBack = false
	w.decide().expect("2")
}

func TestAPrunedOriginalKeepsItsCopy(t *testing.T) {
	for _, optional := range []bool{false, true} {
		w := newWorld(t, "app-h1=1")
		w.References, w.MayHaveGoneBack = []Reference{{ID: configMap("app-h2"), Optional: optional}}, false
		w.set("app-h2", "2").remove("app-h1").decide().expect("2")
		w.Expect(w.plan.Delete).To(BeEmpty())
		w.References[0].ID = configMap("app-h1")
		w.rollBack().expect("1")
		w.Expect(w.plan).To(And(HaveField("Gone", HaveLen(1)), HaveField("Undone", BeEmpty()), HaveField("Delete", ConsistOf(HaveField("Original", "app-h2")))))
		w.Config = nil
		w.decide().expect("1")
	}
}

func TestAnOriginalThatIsMissing(t *testing.T) {
	w := newWorld(t, "a=1")
	w.References = append(w.References, Reference{ID: configMap("b")})
	w.set("a", "2").decide().expect("1 live")
	w.Expect(w.plan.Missing).To(ConsistOf(configMap("b")))

	w.References[1].Optional = true
	w.decide().succeed().expect("2 none")
	w.set("b", "1").decide().succeed().expect("2 1")
	w.remove("b").decide().expect("2 none").rollBack().expect("2 1")
}

func TestTurningItOffAndOn(t *testing.T) {
	w := newWorld(t, "a=1", "b=1", "kube-root-ca.crt=1").expect("1 1 live")
	w.Config.Exclude = []api.NamePattern{"b*"}
	w.decide().succeed().expect("1 live live")
	w.Config = nil
	w.decide().expect("live live live").rollBack().expect("1 live live")
	w.Config = &api.Config{}
	w.decide().expect("1 1 live")
}

func TestCopiesAreMendedAfterARestore(t *testing.T) {
	w := newWorld(t, "a=1", "b=1")
	delete(w.Copies, w.Present.Used(configMap("a")))
	w.Copies[w.Present.Used(configMap("b"))].Owner, w.Seen = "", nil
	w.decide().expect("1 1")
	w.Expect(w.plan).To(And(HaveField("Create", ConsistOf(HaveField("Original", "a"))), HaveField("Adopt", ConsistOf(HaveField("Original", "b")))))
}

func TestTheNameOfASecretsCopyTellsNothingAndOutlastsARestore(t *testing.T) {
	w, id := newWorld(t), ID{Secret, "db"}
	w.Config.Secrets, w.References = []api.NamePattern{"db"}, []Reference{{ID: id}}
	secret := func(uid types.UID) *Object {
		return &Object{ID: id, UID: uid, Content: Content{Binary: map[string][]byte{"password": []byte("abc")}}}
	}
	w.Expect(secret("1").copyName(w.Workload)).NotTo(Equal(secret("2").copyName(w.Workload)))
	w.Originals[id] = secret("1")
	released := w.decide().succeed().Present
	w.Originals[id] = secret("2")
	w.Expect(w.decide().Present).To(And(HaveLen(1), Equal(released)))
}

func TestLongNamesGiveValidAndDifferentCopies(t *testing.T) {
	long := strings.Repeat("a", 236) + "." + strings.Repeat("b", 15)
	w := newWorld(t, long+"1=x", long+"2=x").expect("x x")
	w.Expect(w.Copies).To(HaveLen(2))
	for id := range w.Copies {
		w.Expect(validation.IsDNS1123Subdomain(id.Name)).To(BeEmpty())
	}
	w.Expect(ParseCopies(w.Present.String())).To(Equal(w.Present))
}

func TestChangedKeys(t *testing.T) {
	before := Content{Text: map[string]string{"same": "1", "changed": "1", "dropped": ""}, Binary: map[string][]byte{"bytes": {1}, "sameBytes": {1}}}
	after := Content{Text: map[string]string{"same": "1", "changed": "2", "added": ""}, Binary: map[string][]byte{"bytes": {2}, "sameBytes": {1}}}
	NewWithT(t).Expect(before.ChangedKeys(after)).To(Equal([]string{"added", "bytes", "changed", "dropped"}))
}
