package dashboard_test

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	. "github.com/onsi/gomega"
	"golang.org/x/net/html"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/track"
	"github.com/kiln-operator/kiln/test/harness/fakefleet"
)

func onlyIn(namespace string) func(kube.Right) (bool, error) {
	return func(right kube.Right) (bool, error) { return right.Namespace == namespace, nil }
}

func TestWhatWaitsForTheUserComesFirst(t *testing.T) {
	own := fakefleet.AtGate("shop", "own")
	own.Status.Author, own.Spec.Strategy.Approval = "ana", &api.ApprovalRules{ByOthers: true}
	cluster := fakefleet.Of(
		fakefleet.Succeeded("billing", "older", time.Hour), fakefleet.Succeeded("shop", "newer", time.Minute), fakefleet.Baking("shop", "bakes"),
		fakefleet.AtGate("shop", "gate"), fakefleet.Failed("shop", "failed"), fakefleet.AtGate("billing", "theirs"), fakefleet.Frozen("shop", "frozen"), own)
	cluster.Rights = onlyIn("shop")
	v := visit(t, cluster)

	page := v.open("/")
	v.Expect(page.texts("h2")).To(Equal([]string{"Waiting for you 2", "Waiting for others 3", "Running 1", "History 2"}))
	v.Expect(page.texts(".name")).To(Equal([]string{"failed", "gate", "theirs", "frozen", "own", "bakes", "newer", "older"}))
	v.Expect(page.first("#page").attribute("data-title")).To(Equal("(2) Releases · Kiln · prod"))
	v.Expect(page.first("#notes").text()).To(Equal("Releases are stopped by freeze holiday until it is deleted: Nobody is on call"))

	for query, want := range map[string][]string{
		"namespace=billing": {"theirs", "older"},
		"state=mine":        {"failed", "gate"},
		"state=AwaitingApproval&namespace=billing": {"theirs"},
		"q=REGISTRY/bakes:2":                       {"bakes"},
		"q=shop+ana":                               {"own"},
		"q=deployment/gate":                        {"gate"},
		"q=gate&state=history":                     nil,
		"namespace=gone":                           nil,
	} {
		page := v.open("/?" + query)
		v.Expect(page.texts(".name")).To(Equal(want), query)
		v.Expect(page.all("#no-match")).To(HaveLen(1-min(len(want), 1)), query)
	}
	v.Expect(v.open("/?namespace=gone").first("#namespace").texts("option")).To(Equal([]string{"All namespaces", "billing", "gone", "shop"}))
}

func TestALargeFleetCostsFewRowsAndFewQuestions(t *testing.T) {
	cluster := fakefleet.Fleet(2000)
	var questions atomic.Int32
	cluster.Rights = func(right kube.Right) (bool, error) {
		questions.Add(1)
		return onlyIn("team-3")(right)
	}
	v := visit(t, cluster)

	page := v.open("/?q=app")
	v.Expect(page.texts("h2")).To(Equal([]string{"Waiting for you 5", "Waiting for others 195", "Running 200", "History 1,600"}))
	v.Expect(page.all(".row")).To(HaveLen(5 + 3*25))
	v.Expect(questions.Load()).To(BeNumerically("<", 50), "one for each of 40 namespaces, and a few more")

	more := v.open(page.first("#history-more").attribute("href"))
	v.Expect(more.first("#history").all(".row")).To(HaveLen(125))
	v.Expect(more.first("#search").attribute("value")).To(Equal("app"))
	v.Expect(v.open("/?history=-1").first("#history").all(".row")).To(HaveLen(25))
	v.Expect(v.open("/?history=9223372036854775807").first("#history").all(".row")).To(HaveLen(1600))
}

func TestRightsOutlastAClusterThatIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fakefleet.Of(fakefleet.AtGate("shop", "ours"), fakefleet.AtGate("billing", "theirs"))
		cluster.Rights = onlyIn("shop")
		v := visit(t, cluster)
		mine := func() []string { return v.open("/").first("#mine").texts(".name") }
		v.Expect(mine()).To(ConsistOf("ours"))

		var failed atomic.Int32
		cluster.Rights = func(kube.Right) (bool, error) {
			failed.Add(1)
			return false, errors.New("no answer")
		}
		time.Sleep(time.Minute)
		v.Expect(mine()).To(ConsistOf("ours"))
		v.open("/releases/shop/ours")
		v.Expect(failed.Load()).To(BeEquivalentTo(1), "each could have kept the page waiting")

		cluster.Rights = onlyIn("billing")
		time.Sleep(10 * time.Second)
		v.Expect(mine()).To(ConsistOf("theirs"))
	})
}

func BenchmarkFleetOf2000(b *testing.B) {
	v := visit(b, fakefleet.Fleet(2000))
	for b.Loop() {
		v.Expect(v.send(http.MethodGet, "/view/?q=app", "").Code).To(Equal(http.StatusOK))
	}
}

func TestTroubleWithTheClusterIsSaid(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	for _, c := range []struct {
		broken     error
		lost, note string
	}{
		{nil, "^$", "you may not read releasepolicies"},
		{forbidden, "^$", "You may not watch releases"},
		{&url.Error{Err: errors.New("refused")}, "does not answer", "^$"},
		{apierrors.NewUnauthorized("expired"), "no longer accepts your credentials", "^$"},
	} {
		cluster := fakefleet.Of(fakefleet.Baking("shop", "web"))
		cluster.Broken, cluster.Unread = c.broken, []track.Unread{{Resource: "releasepolicies", Err: forbidden}}
		v := visit(t, cluster)
		page := v.open("/")
		v.Expect(page.first("#page").attribute("data-lost")).To(MatchRegexp(c.lost))
		v.Expect(page.first("#notes").text()).To(MatchRegexp(c.note))
		v.Expect(page.texts(".name")).To(ConsistOf("web"))
		v.Expect(v.open("/policies").texts("h2")).To(ConsistOf("Policies cannot be read"))
	}
}

func TestAFreezeThatCannotBeReadIsKnownByItsReleases(t *testing.T) {
	cluster := fakefleet.Of(fakefleet.Frozen("shop", "web"), fakefleet.Frozen("shop", "cart"))
	cluster.Rights = onlyIn("shop")
	v := visit(t, cluster)
	v.Expect(v.open("/freezes").first("main").text()).To(And(
		ContainSubstring("You may not list freezes"), ContainSubstring("holiday Nobody is on call 2 stopped Active")))
	v.Expect(v.open(v.open("/freezes").first(".row").first("a").attribute("href")).texts(".name")).To(ConsistOf("web", "cart"))
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{
		`<script>x()</script>`, `"><img src=x onerror=x()>`, `' onfocus='x()`, "</pre></textarea><!--", "javascript:x()", "a\u202eb\x1b[2J\x00", "{{.}}&amp;", "\xff",
	} {
		f.Add(seed)
	}
	shape := func(p part) (names []string) {
		for node := range p.Descendants() {
			if node.Type != html.TextNode {
				names = append(names, node.Data)
			}
			for _, a := range node.Attr {
				names = append(names, a.Key)
			}
		}
		return names
	}
	f.Fuzz(func(t *testing.T, text string) {
		// The same letters around both keep the texts from being empty, and from being found in one another.
		plain, odd := visit(t, fakefleet.Odd("qx")), visit(t, fakefleet.Odd("q"+text+"x"))
		for _, path := range []string{"/", "/releases/shop/web", "/policies", "/freezes"} {
			page := odd.open(path)
			odd.Expect(shape(page)).To(Equal(shape(plain.open(path))), path)
			odd.Expect(strings.ContainsFunc(page.text(), func(r rune) bool { return !unicode.IsPrint(r) })).To(BeFalse(), path)
			for _, link := range page.all("a") {
				odd.Expect(link.attribute("href")).To(MatchRegexp(`^/($|[a-z?])`))
			}
		}
	})
}
